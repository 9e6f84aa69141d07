//! `modules.re`

mod matched;
mod syntax;

use std::cell::RefCell;
use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, OnceLock};

use fancy_regex::{Regex, RegexInput};

use self::matched::Match;
use self::syntax::{FLAGS, translate};
use super::Module;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::limits::{check_items, push_text};
use crate::template::values::{dict, generator, list, repr, text, tuple, type_name};
use crate::template::{Args, Error, Object, ObjectRepr, State, Value, call, function, method};

const CACHED_PATTERNS: usize = 256;

/// The methods of a pattern, each with the position of `flags` in the function of the same name.
const METHODS: [(&str, usize); 8] = [
    ("search", 2),
    ("match", 2),
    ("fullmatch", 2),
    ("findall", 2),
    ("finditer", 2),
    ("split", 3),
    ("sub", 4),
    ("subn", 4),
];

pub fn module() -> Module {
    let mut module = Module::new(
        "re",
        &[
            ("compile", |args| Pattern::from_args(&args, 1).map(Value::from_dyn_object)),
            ("escape", |args| Ok(syntax::escape(&args.text(0, "pattern")?).into())),
            ("purge", |_| Ok(().into())),
        ],
    );
    for (name, flags_at) in METHODS {
        let body = move |args: Args| {
            let mut rest = args.forward(name, 1);
            rest.positional.truncate(flags_at - 1);
            Pattern::from_args(&args, flags_at)?.method(&rest).map(Value::from)
        };
        module = module.with(name, function(name, body));
    }
    FLAGS
        .iter()
        .fold(module, |module, (long, short, bit)| module.with(long, *bit).with(short, *bit))
}

struct Pattern {
    source: String,
    flags: i64,
    regex: Regex,
    /// The same, required to reach the end of the text.
    whole: OnceLock<Result<Regex>>,
}

impl Pattern {
    fn from_args(args: &Args, flags_at: usize) -> Result<Arc<Self>> {
        thread_local! {
            static CACHE: RefCell<HashMap<(String, i64), Arc<Pattern>>> = RefCell::default();
        }
        if let Some(compiled) = args.required(0, "pattern")?.downcast_object() {
            return Ok(compiled);
        }
        let key =
            (args.text(0, "pattern")?, args.optional_integer(flags_at, "flags")?.unwrap_or(0));
        CACHE.with_borrow_mut(|cache| {
            if let Some(pattern) = cache.get(&key) {
                return Ok(pattern.clone());
            }
            if cache.len() >= CACHED_PATTERNS {
                cache.clear();
            }
            let (source, flags) = key.clone();
            let regex = compile(&source, flags, false)?;
            let pattern = Arc::new(Self { source, flags, regex, whole: OnceLock::new() });
            cache.insert(key, pattern.clone());
            Ok(pattern)
        })
    }

    fn find(
        self: &Arc<Self>,
        regex: &Regex,
        subject: &Arc<str>,
        at: usize,
        anchored: bool,
    ) -> Result<Option<Match>> {
        let input = RegexInput::new(&**subject).from_pos(at).anchored(anchored);
        let captures = regex.captures_input(input).map_err(|error| {
            Diagnostic::error(format!("could not match `{}`: {error}", self.source))
        })?;
        Ok(captures.map(|captures| Match {
            pattern: self.clone(),
            subject: subject.clone(),
            groups: captures.iter().map(|group| group.map(|it| it.range())).collect(),
        }))
    }

    /// Successive matches, at most `limit` unless that is zero. As in Python, an empty match may
    /// directly follow one that is not.
    fn find_all(
        self: &Arc<Self>,
        subject: &Arc<str>,
        mut at: usize,
        limit: usize,
    ) -> Result<Vec<Match>> {
        let mut matches = Vec::new();
        while at <= subject.len()
            && (limit == 0 || matches.len() < limit)
            && let Some(found) = self.find(&self.regex, subject, at, false)?
        {
            let range = found.range();
            let next_char = subject[range.end..].chars().next().map_or(1, char::len_utf8);
            at = range.end + if range.is_empty() { next_char } else { 0 };
            matches.push(found);
            check_items(matches.len())?;
        }
        Ok(matches)
    }

    fn method(self: &Arc<Self>, args: &Args) -> Result<Option<Value>> {
        let name = args.name.as_str();
        Ok(Some(match name {
            "search" | "match" | "fullmatch" => {
                let (subject, start) = window(args)?;
                let regex = match name {
                    "fullmatch" => {
                        let whole =
                            self.whole.get_or_init(|| compile(&self.source, self.flags, true));
                        whole.as_ref().map_err(Clone::clone)?
                    }
                    _ => &self.regex,
                };
                self.find(regex, &subject, start, name != "search")?.map(Value::from_object).into()
            }
            "findall" | "finditer" => {
                let (subject, start) = window(args)?;
                let matches = self.find_all(&subject, start, 0)?.into_iter();
                match name {
                    "findall" => list(matches.map(|found| found.summary())),
                    _ => generator(matches.map(Value::from_object)),
                }
            }
            "split" => self.split(args)?,
            "sub" => self.substitute(args)?.0.into(),
            "subn" => {
                self.substitute(args).map(|(text, count)| tuple([text.into(), count.into()]))?
            }
            _ => return Ok(None),
        }))
    }

    fn split(self: &Arc<Self>, args: &Args) -> Result<Value> {
        let subject = subject(args, 0)?;
        let (mut parts, mut copied) = (Vec::new(), 0);
        for found in self.find_all(&subject, 0, args.optional_count(1, "maxsplit")?.unwrap_or(0))? {
            parts.push(subject.get(copied..found.range().start).unwrap_or_default().into());
            parts.extend(found.subgroups(&().into()));
            copied = found.range().end;
        }
        parts.push(subject[copied..].into());
        Ok(list(parts))
    }

    fn substitute(self: &Arc<Self>, args: &Args) -> Result<(String, usize)> {
        let (replacement, subject) = (args.required(0, "repl")?, subject(args, 1)?);
        let matches = self.find_all(&subject, 0, args.optional_count(2, "count")?.unwrap_or(0))?;
        let (mut out, mut copied, count) = (String::new(), 0, matches.len());
        for found in matches {
            push_text(&mut out, subject.get(copied..found.range().start).unwrap_or_default())?;
            copied = found.range().end;
            match replacement.as_str() {
                Some(template) => found.expand(template, &mut out)?,
                None => push_text(
                    &mut out,
                    &text(&call(&replacement, &[Value::from_object(found)], &[])?),
                )?,
            }
        }
        push_text(&mut out, &subject[copied..])?;
        Ok((out, count))
    }

    /// The name and number of each named group.
    fn names(&self) -> impl Iterator<Item = (&str, usize)> {
        self.regex.capture_names().enumerate().filter_map(|(index, name)| Some((name?, index)))
    }
}

fn compile(source: &str, flags: i64, whole: bool) -> Result<Regex> {
    Regex::new(&translate(source, flags, whole)).map_err(|error| {
        Diagnostic::error(format!("`{source}` is not a valid regular expression: {error}"))
    })
}

fn subject(args: &Args, index: usize) -> Result<Arc<str>> {
    let value = args.required(index, "string")?;
    match value.to_str() {
        Some(text) => Ok(text),
        None => bail!("`{}` needs a str to search, not {}", args.name, type_name(&value)),
    }
}

/// The text up to `endpos`, and the offset of `pos` in it.
fn window(args: &Args) -> Result<(Arc<str>, usize)> {
    let offset =
        |text: &str, index| text.char_indices().nth(index).map_or(text.len(), |(at, _)| at);
    let mut text = subject(args, 0)?;
    if let Some(end) = args.optional_count(2, "endpos")? {
        text = text[..offset(&text, end)].into();
    }
    let start = offset(&text, args.optional_count(1, "pos")?.unwrap_or(0));
    Ok((text, start))
}

impl fmt::Debug for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "re.compile({})", repr(&self.source.as_str().into()))
    }
}

impl Object for Pattern {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(match key.as_str()? {
            "pattern" => self.source.as_str().into(),
            "flags" => (self.flags | syntax::UNICODE).into(),
            "groups" => (self.regex.captures_len() - 1).into(),
            "groupindex" => dict(self.names().map(|(name, index)| (name, index.into()))),
            _ => return None,
        })
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        name: &str,
        raw: &[Value],
    ) -> Result<Value, Error> {
        method(name, raw, |args| self.method(args))
    }
}

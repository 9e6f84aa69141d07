//! `re.Match`

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use super::Pattern;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::limits::push_text;
use crate::template::values::{dict, repr, tuple};
use crate::template::{Args, Error, Object, ObjectRepr, State, Value, method};

pub struct Match {
    pub(super) pattern: Arc<Pattern>,
    pub subject: Arc<str>,
    /// The bytes of each group that took part, the whole match first.
    pub groups: Vec<Option<Range<usize>>>,
}

impl Match {
    pub fn range(&self) -> Range<usize> {
        self.groups[0].clone().unwrap_or_default()
    }

    pub fn subgroups(&self, default: &Value) -> impl Iterator<Item = Value> {
        (1..self.groups.len())
            .map(|index| self.text(index).map_or_else(|| default.clone(), Value::from))
    }

    /// What `findall` lists: the match, its only group, or a tuple of its groups.
    pub fn summary(&self) -> Value {
        match self.groups.len() {
            count @ ..=2 => self.text(count - 1).unwrap_or_default().into(),
            _ => tuple(self.subgroups(&"".into())),
        }
    }

    /// Appends a replacement, in which `\1` and `\g<name>` stand for groups.
    pub fn expand(&self, mut template: &str, out: &mut String) -> Result<()> {
        while let Some((literal, rest)) = template.split_once('\\') {
            push_text(out, literal)?;
            let digits = rest.bytes().take(2).take_while(u8::is_ascii_digit).count();
            let named = rest.strip_prefix("g<").and_then(|rest| rest.split_once('>'));
            if let Some((group, after)) = named.or((digits > 0).then(|| rest.split_at(digits))) {
                let key = group.parse::<usize>().map_or_else(|_| group.into(), Value::from);
                push_text(out, self.text(self.index(&key)?).unwrap_or_default())?;
                template = after;
                continue;
            }
            let known = "\\abfnrtv".chars().zip("\\\x07\x08\x0c\n\r\t\x0b".chars());
            let (decoded, length) =
                match known.into_iter().find(|(letter, _)| rest.starts_with(*letter)) {
                    Some((_, decoded)) => (decoded, 1),
                    None if rest.starts_with(|c: char| !c.is_ascii_alphabetic()) => ('\\', 0),
                    None => bail!("the replacement has an unknown escape at `\\{rest}`"),
                };
            out.push(decoded);
            template = &rest[length..];
        }
        push_text(out, template)
    }

    fn text(&self, index: usize) -> Option<&str> {
        self.subject.get(self.groups[index].clone()?)
    }

    fn index(&self, key: &Value) -> Result<usize> {
        let index = match key.as_str() {
            Some(wanted) => self.pattern.names().find(|(name, _)| *name == wanted).map(|it| it.1),
            None => key.as_usize().filter(|index| *index < self.groups.len()),
        };
        index.ok_or_else(|| Diagnostic::error(format!("the pattern has no group {}", repr(key))))
    }

    fn group(&self, key: &Value) -> Result<Value> {
        Ok(self.text(self.index(key)?).into())
    }

    /// The start and end of a group in characters, or -1 for both.
    fn span(&self, index: usize) -> [Value; 2] {
        let chars = |offset: usize| Value::from(self.subject[..offset].chars().count());
        self.groups[index]
            .as_ref()
            .map_or([-1, -1].map(Value::from), |it| [it.start, it.end].map(chars))
    }

    fn method(&self, args: &Args) -> Result<Option<Value>> {
        let key = || args.get(0, "group").unwrap_or_else(|| 0.into());
        let span = || self.index(&key()).map(|index| self.span(index));
        let default = Value::from(args.get(0, "default"));
        Ok(Some(match args.name.as_str() {
            "group" if args.positional.len() > 1 => tuple(
                args.positional.iter().map(|key| self.group(key)).collect::<Result<Vec<_>>>()?,
            ),
            "group" => self.group(&key())?,
            "groups" => tuple(self.subgroups(&default)),
            "groupdict" => {
                let text = |index| self.text(index).map_or_else(|| default.clone(), Value::from);
                dict(self.pattern.names().map(|(name, index)| (name, text(index))))
            }
            "span" => tuple(span()?),
            "start" => span().map(|[start, _]| start)?,
            "end" => span().map(|[_, end]| end)?,
            "expand" => {
                let mut out = String::new();
                self.expand(&args.text(0, "template")?, &mut out)?;
                out.into()
            }
            _ => return Ok(None),
        }))
    }
}

impl fmt::Debug for Match {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (span, text) = (tuple(self.span(0)), repr(&self.text(0).into()));
        write!(f, "<re.Match object; span={span}, match={text}>")
    }
}

impl Object for Match {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.group(key).ok().or_else(|| match key.as_str()? {
            "string" => Some(self.subject.clone().into()),
            "re" => Some(Value::from_dyn_object(self.pattern.clone())),
            _ => None,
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

//! A Python model's `dbt.ref`, `dbt.source` and `dbt.config` calls, found without running Python.
//! As in dbt, their arguments must be literals.

use std::sync::Arc;

use serde_json::{Map, Value as Json};

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::Node;
use crate::project::context::Context;
use crate::template::{self, from_json};

const FUNCTIONS: [&str; 3] = ["ref", "source", "config"];
const DEEPEST: usize = 50;

/// Makes the file's calls on the context, as a template would.
pub fn render(context: &Arc<Context>, node: &Node) -> Result<()> {
    let code = &*node.file.text;
    let at = |byte| text::locate(&node.file.path, code, byte);
    let (calls, has_model) = scan(code).map_err(|byte| {
        Diagnostic::error(
            "the arguments of dbt.ref(), dbt.source() and dbt.config() must be literals",
        )
        .at(&at(byte))
        .hint("they are read without running the file, so write the value out")
    })?;
    for call in calls {
        let positional: Vec<_> = call.positional.iter().map(from_json).collect();
        let named: Vec<_> =
            call.named.iter().map(|(key, it)| (key.as_str(), from_json(it))).collect();
        template::call(&context.callable(call.function)?, &positional, &named)
            .map_err(|error| error.at(&at(call.start)))?;
    }
    if has_model || code.trim().is_empty() {
        return Ok(());
    }
    Err(Diagnostic::error("a Python model needs `def model(dbt, session):`")
        .hint("keep other Python files outside the models' folder, or list them in .dbtignore"))
}

#[derive(Debug, PartialEq)]
struct Call {
    function: &'static str,
    start: usize,
    positional: Vec<Json>,
    named: Map<String, Json>,
}

/// Also says whether `model` is defined. An error is the byte at which a literal was expected.
fn scan(code: &str) -> Result<(Vec<Call>, bool), usize> {
    let (mut cursor, mut calls, mut has_model) = (Cursor { code, at: 0 }, Vec::new(), false);
    cursor.scan(&mut calls, &mut has_model, 0)?;
    Ok((calls, has_model))
}

#[derive(Clone, Copy)]
struct Cursor<'a> {
    code: &'a str,
    at: usize,
}

struct Quoted<'a> {
    prefix: &'a str,
    /// Over what stands between the quotes.
    body: Cursor<'a>,
}

impl<'a> Cursor<'a> {
    fn rest(self) -> &'a str {
        &self.code[self.at..]
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken = self.rest().split(|c| !wanted(c)).next().unwrap_or_default();
        self.at += taken.len();
        taken
    }

    /// Moves past space and comments.
    fn skip(&mut self) -> &mut Self {
        loop {
            self.take_while(|c| c.is_whitespace() || c == '\\');
            if !self.rest().starts_with('#') {
                return self;
            }
            self.take_while(|c| c != '\n' && c != '\r');
        }
    }

    fn eat(&mut self, mark: char) -> bool {
        let is_next = self.skip().rest().starts_with(mark);
        self.at += usize::from(is_next);
        is_next
    }

    fn word(&mut self) -> &'a str {
        self.skip().take_while(|c| c.is_alphanumeric() || c == '_')
    }

    /// Moves past a string, if one is next. One that is never closed ends with its line.
    fn quoted(&mut self) -> Option<Quoted<'a>> {
        let mut ahead = *self;
        let prefix = ahead.word();
        let is_prefix = prefix.len() <= 2 && prefix.chars().all(|c| "rbfuRBFU".contains(c));
        let quotes = ["\"\"\"", "'''", "\"", "'"].into_iter();
        let quote = quotes.filter(|_| is_prefix).find(|quote| ahead.rest().starts_with(quote))?;
        let (start, bytes) = (ahead.at + quote.len(), self.code.as_bytes());
        let mut end = start;
        while end < bytes.len()
            && !bytes[end..].starts_with(quote.as_bytes())
            && (quote.len() > 1 || bytes[end] != b'\n')
        {
            end = (end + 1 + usize::from(bytes[end] == b'\\')).min(bytes.len());
        }
        self.at = (end + quote.len()).min(bytes.len());
        Some(Quoted { prefix, body: Self { code: &self.code[..end], at: start } })
    }

    fn scan(
        &mut self,
        calls: &mut Vec<Call>,
        has_model: &mut bool,
        depth: usize,
    ) -> Result<(), usize> {
        while let Some(next) = self.skip().rest().chars().next() {
            if let Some(Quoted { prefix, mut body }) = self.quoted() {
                // Only what is within an f-string's braces is code.
                while prefix.contains(['f', 'F']) && depth < DEEPEST && !body.rest().is_empty() {
                    body.take_while(|c| c != '{');
                    let is_field = body.take_while(|c| c == '{').len() % 2 == 1;
                    let (at, _) = (body.at, body.take_while(|c| is_field && c != '}'));
                    Self { code: &body.code[..body.at], at }.scan(calls, has_model, depth + 1)?;
                }
                continue;
            }
            let start = self.at;
            match self.word() {
                "" => self.at += next.len_utf8(),
                "def" => *has_model |= self.word() == "model",
                "dbt" => calls.extend(self.call(start)?),
                _ => {}
            }
        }
        Ok(())
    }

    /// Reads what follows `dbt`, if it is one of the calls.
    fn call(&mut self, start: usize) -> Result<Option<Call>, usize> {
        let name = if self.eat('.') { self.word() } else { "" };
        let Some(function) = FUNCTIONS.into_iter().find(|it| *it == name && self.eat('(')) else {
            return Ok(None);
        };
        let mut call = Call { function, start, positional: Vec::new(), named: Map::new() };
        self.items(')', |cursor| {
            let mut ahead = *cursor;
            let key = ahead.word();
            if ahead.eat('=') {
                *cursor = ahead;
                call.named.insert(key.to_owned(), cursor.literal(0)?);
            } else {
                call.positional.push(cursor.literal(0)?);
            }
            Ok(())
        })?;
        Ok(Some(call))
    }

    /// Reads up to `closer`, and says whether there was a comma.
    fn items(
        &mut self,
        closer: char,
        mut item: impl FnMut(&mut Self) -> Result<(), usize>,
    ) -> Result<bool, usize> {
        let mut has_comma = false;
        while !self.eat(closer) {
            item(self)?;
            if self.eat(',') {
                has_comma = true;
            } else if !self.rest().starts_with(closer) {
                return Err(self.at);
            }
        }
        Ok(has_comma)
    }

    fn literal(&mut self, depth: usize) -> Result<Json, usize> {
        let start = self.skip().at;
        if depth > DEEPEST {
            return Err(start);
        }
        // Strings that stand side by side are one.
        let parts: Vec<_> = std::iter::from_fn(|| self.quoted()).collect();
        if !parts.is_empty() {
            return parts
                .iter()
                .map(Quoted::text)
                .collect::<Option<String>>()
                .map(Json::from)
                .ok_or(start);
        }
        if self.eat('{') {
            let mut entries = Map::new();
            self.items('}', |cursor| {
                let key = crate::project::config::text(&cursor.literal(depth + 1)?);
                let value =
                    if cursor.eat(':') { cursor.literal(depth + 1)? } else { return Err(start) };
                entries.insert(key, value);
                Ok(())
            })?;
            return Ok(entries.into());
        }
        if let Some((_, closer)) = [('[', ']'), ('(', ')')].into_iter().find(|it| self.eat(it.0)) {
            let mut items = Vec::new();
            let has_comma =
                self.items(closer, |it| it.literal(depth + 1).map(|it| items.push(it)))?;
            let is_grouping = closer == ')' && !has_comma && items.len() == 1;
            return Ok(if is_grouping { items.remove(0) } else { items.into() });
        }
        match self.take_while(|c| c.is_alphanumeric() || "_.+-".contains(c)) {
            "True" => Ok(true.into()),
            "False" => Ok(false.into()),
            "None" => Ok(Json::Null),
            number => {
                let number = number.replace('_', "");
                let float = || number.parse().ok().and_then(serde_json::Number::from_f64);
                number.parse().ok().or_else(float).map(Json::Number).ok_or(start)
            }
        }
    }
}

impl Quoted<'_> {
    /// `None` for an f-string, or for an escape that makes no sense.
    fn text(&self) -> Option<String> {
        let mut body = self.body;
        if self.prefix.contains(['f', 'F']) {
            return None;
        }
        if self.prefix.contains(['r', 'R']) {
            return Some(body.rest().to_owned());
        }
        let mut text = body.take_while(|c| c != '\\').to_owned();
        while let Some(escaped) = body.rest().chars().nth(1) {
            body.at += 1 + escaped.len_utf8();
            match escaped {
                '\n' => {}
                'n' => text.push('\n'),
                'r' => text.push('\r'),
                't' => text.push('\t'),
                '\\' | '\'' | '"' => text.push(escaped),
                'x' | 'u' | 'U' => {
                    let length = if escaped == 'x' {
                        2
                    } else if escaped == 'u' {
                        4
                    } else {
                        8
                    };
                    text.push(char::from_u32(
                        u32::from_str_radix(body.rest().get(..length)?, 16).ok()?,
                    )?);
                    body.at += length;
                }
                other => text.extend(['\\', other]),
            }
            text += body.take_while(|c| c != '\\');
        }
        Some(text)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;
    use serde_json::json;

    use super::*;

    #[test]
    fn calls_are_found_in_code_and_f_strings_but_not_in_comments_or_text() {
        let code = r##"
"""dbt.ref('docstring'), it's "quoted" """
def model(dbt, session):  # dbt.ref('comment')
    dbt.config(
        materialized="incre" 'mental',  # why
        unique_key=("a",), meta={'n': -1_000, 'f': .5, "s": 'é\u00e9\n\d', 'r': r'\n', 'x': (None)},
    )
    a, b = "dbt.ref('text')", mydbt.ref('other')
    dbt.config.get(a)
    return session.sql(f"# it's {{dbt.ref('braces')}} {dbt.source('s', 't').alias}") or dbt \
        .ref('p', "m", v=2)
"##;
        let (calls, has_model) = scan(code).unwrap();
        let calls: Json =
            calls.iter().map(|it| json!([it.function, it.positional, it.named])).collect();
        let meta = json!({"n": -1000, "f": 0.5, "s": "éé\n\\d", "r": "\\n", "x": null});
        let config = json!({"materialized": "incremental", "unique_key": ["a"], "meta": meta});
        let expected = json!([["config", [], config], ["source", ["s", "t"], {}], ["ref", ["p", "m"], {"v": 2}]]);
        assert_eq!((calls, has_model), (expected, true));
    }

    #[test]
    fn anything_but_a_literal_is_refused_where_it_stands() {
        for (code, at) in [("dbt.ref(name)", 8), ("dbt.ref(f'{a}')", 8), ("dbt.ref('a' + b)", 12)] {
            assert_eq!(scan(code), Err(at), "{code}");
        }
        assert!(scan(&format!("dbt.config(a={}", "[".repeat(100_000))).is_err());
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..ProptestConfig::default() })]

        #[test]
        fn any_text_is_read_to_an_end(code in r#"(dbt\.ref\(|f?['"]{1,3}|\\u?|[{}\[\](),:=#é \n1a]){0,30}"#) {
            if let Err(at) = scan(&code) {
                prop_assert!(code.is_char_boundary(at));
            }
        }
    }
}

//! JSON to values and back, without rounding a number or copying text that has no escapes.

use std::borrow::Cow;
use std::sync::Arc;

use jiter::{Jiter, JiterError, Peek};
use serde_json::Value as Json;

use super::Value;
use crate::diagnostic::{Diagnostic, Location};
use crate::formats::text::locate;

pub const MAX_DEPTH: usize = 100;

/// A double gives back any decimal number of this many characters unchanged.
const SAFE_LENGTH: usize = 16;

#[derive(Debug)]
pub struct SyntaxError {
    cause: String,
    byte: usize,
}

impl From<JiterError> for SyntaxError {
    fn from(error: JiterError) -> Self {
        Self { cause: error.error_type.to_string(), byte: error.index }
    }
}

impl SyntaxError {
    /// `text` is what was parsed, and starts on `first_line` of `file`.
    pub fn locate(self, file: &Arc<str>, text: &str, first_line: u32) -> Diagnostic {
        let Location { line, column, .. } = locate(file, text, self.byte);
        let place =
            Location { file: file.clone(), line: line.map(|it| it + first_line - 1), column };
        let error = Diagnostic::error(format!("invalid JSON: {}", self.cause)).at(&place);
        let rest = text.get(self.byte..).unwrap_or_default().trim_start_matches('-');
        let starts = |words: &[&str]| words.iter().any(|word| rest.starts_with(word));
        if starts(&["NaN", "Infinity"]) {
            error.hint("JSON has no NaN or Infinity: write null instead")
        } else if starts(&["//", "/*", "#", "```"]) {
            error.hint("JSON has no comments or fences: remove this")
        } else if starts(&["'"]) {
            error.hint("JSON's strings take double quotes")
        } else if starts(&["{"]) || matches!(text.trim(), "[" | "{") {
            error.hint("JSON Lines has one whole record on each line: else set `format` to json")
        } else {
            error
        }
    }
}

type Parsed<T> = Result<T, SyntaxError>;

pub fn parse(text: &str) -> Parsed<Value<'_>> {
    let mut parser = Parser::new(text);
    let first = parser.tokens.peek()?;
    let value = parser.value(first, 0)?;
    parser.tokens.finish()?;
    Ok(value)
}

/// Hands over the items of a top-level list one at a time, or else each of the values that follow
/// one another in `text`, with the byte at which it starts.
pub fn each_value<'a, E>(
    text: &'a str,
    invalid: impl Fn(SyntaxError) -> E,
    mut receive: impl FnMut(usize, Value<'a>) -> Result<(), E>,
) -> Result<(), E> {
    let mut parser = Parser::new(text);
    let mut take = |parser: &mut Parser<'a>, next| {
        receive(parser.tokens.current_index(), parser.value(next, 0).map_err(&invalid)?)
    };
    while let Ok(next) = parser.tokens.peek() {
        if next != Peek::Array {
            take(&mut parser, next)?;
            continue;
        }
        let mut item = parser.tokens.known_array().map_err(|error| invalid(error.into()))?;
        while let Some(next) = item {
            take(&mut parser, next)?;
            item = parser.tokens.array_step().map_err(|error| invalid(error.into()))?;
        }
    }
    Ok(())
}

struct Parser<'a> {
    text: &'a str,
    tokens: Jiter<'a>,
}

impl<'a> Parser<'a> {
    fn new(text: &'a str) -> Self {
        Self { text, tokens: Jiter::new(text.as_bytes()) }
    }

    fn value(&mut self, next: Peek, depth: usize) -> Parsed<Value<'a>> {
        let (text, start) = (self.text, self.tokens.current_index());
        if depth > MAX_DEPTH {
            let cause = format!("it is nested more than {MAX_DEPTH} levels deep");
            return Err(SyntaxError { cause, byte: start });
        }
        Ok(match next {
            Peek::Null => self.tokens.known_null().map(|()| Value::Null)?,
            Peek::True | Peek::False => Value::Bool(self.tokens.known_bool(next)?),
            Peek::String => Value::Text(within(text, self.tokens.known_str()?)),
            Peek::Array => {
                let (mut items, mut item) = (Vec::new(), self.tokens.known_array()?);
                while let Some(next) = item {
                    items.push(self.value(next, depth + 1)?);
                    item = self.tokens.array_step()?;
                }
                Value::List(items)
            }
            Peek::Object => {
                let mut entries = Vec::with_capacity(if depth == 0 { 16 } else { 4 });
                let mut key = self.tokens.known_object()?.map(|key| within(text, key));
                while let Some(name) = key {
                    let next = self.tokens.peek()?;
                    entries.push((name, self.value(next, depth + 1)?));
                    key = self.tokens.next_key()?.map(|key| within(text, key));
                }
                Value::Object(entries)
            }
            _ => {
                self.tokens.known_number_bytes(next)?;
                number(&text[start..self.tokens.current_index()])
            }
        })
    }
}

/// The tokenizer lends a string only until the next token, though most lie in `text` itself.
fn within<'a>(text: &'a str, part: &str) -> Cow<'a, str> {
    let start = part.as_ptr().addr().wrapping_sub(text.as_ptr().addr());
    let same = text.get(start..).and_then(|rest| rest.get(..part.len()));
    same.map_or_else(|| Cow::Owned(part.to_owned()), Cow::Borrowed)
}

fn number(digits: &str) -> Value<'_> {
    if let Ok(integer) = digits.parse() {
        return Value::Int(integer);
    }
    match digits.parse::<f64>() {
        Ok(float) if digits.len() <= SAFE_LENGTH && float.is_finite() => Value::Float(float),
        _ => Value::Number(digits.into()),
    }
}

/// Compact JSON. With `sorted` keys, equal values give equal text.
pub fn write(value: &Value<'_>, sorted: bool) -> String {
    let mut text = String::new();
    write_into(&mut text, value, sorted);
    text
}

fn write_into(out: &mut String, value: &Value<'_>, sorted: bool) {
    let scalar = |out: &mut String, scalar: Json| out.push_str(&scalar.to_string());
    match value {
        Value::Null => out.push_str("null"),
        Value::Bool(value) => scalar(out, (*value).into()),
        Value::Int(value) => scalar(out, (*value).into()),
        Value::Float(value) => scalar(out, (*value).into()),
        Value::Number(digits) => out.push_str(digits),
        Value::Text(text) => scalar(out, (**text).into()),
        Value::List(items) => {
            out.push('[');
            for (index, item) in items.iter().enumerate() {
                out.extend((index > 0).then_some(','));
                write_into(out, item, sorted);
            }
            out.push(']');
        }
        Value::Object(entries) => {
            let mut entries: Vec<_> = entries.iter().collect();
            if sorted {
                entries.sort_by_key(|(key, _)| key);
            }
            out.push('{');
            for (index, (key, value)) in entries.into_iter().enumerate() {
                out.extend((index > 0).then_some(','));
                scalar(out, (**key).into());
                out.push(':');
                write_into(out, value, sorted);
            }
            out.push('}');
        }
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    #[test]
    fn every_digit_and_escape_survives() {
        let text = r#"{"a\n":[1,-2.5,123456789012345678901234567890,0.12345678901234567891,1e999],"":"é\u0000"}"#;
        assert_eq!(write(&parse(text).unwrap(), false), text);
    }

    #[test]
    fn deep_nesting_is_refused() {
        assert!(parse(&"[".repeat(100_000)).unwrap_err().cause.contains("levels deep"));
    }

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn it_accepts_what_serde_does(text in r#"([\[\]{}:,0-9. -]|"é?"|null|true){0,9}"#) {
            let ours = parse(&text).ok().map(|value| serde_json::from_str(&write(&value, false)).unwrap());
            prop_assume!(!text.contains("-0"));
            prop_assert_eq!(ours, serde_json::from_str::<Json>(&text).ok());
        }
    }
}

//! Conversion to and from JSON.

use std::fmt::Write;

use serde_json::Value as Json;

use super::compare::address;
use super::print::is_plain_mapping;
use super::{Number, collect, dict, entries, list, repr, to_text};
use crate::diagnostic::Result;
use crate::template::limits::{MAX_ITEMS, MAX_NESTING, MAX_TEXT_BYTES, check_text, repeat_text};
use crate::template::{Value, ValueKind, memory};

/// A deep copy, whose lists and dicts templates can change.
pub fn from_json(json: &Json) -> Value {
    match json {
        Json::Null => ().into(),
        Json::Bool(flag) => (*flag).into(),
        Json::Number(number) => match number.as_i128() {
            Some(integer) => Number::Int(integer).into(),
            None => number.as_f64().into(),
        },
        Json::String(text) => text.into(),
        Json::Array(items) => list(items.iter().map(from_json)),
        Json::Object(entries) => dict(entries.iter().map(|(key, value)| (key, from_json(value)))),
    }
}

/// Undefined becomes null, and so does a container inside itself. An object that is more than its
/// data, such as a relation or a date, becomes its text.
pub fn to_json(value: &Value) -> Json {
    let mut converter = Converter::default();
    let json = converter.convert(value);
    if converter.is_full() {
        memory::note_cut_short();
        return Json::Null;
    }
    json
}

#[derive(Default)]
struct Converter {
    path: Vec<Option<*const ()>>,
    /// A few lists that share their items can stand for billions of values.
    values: usize,
    bytes: usize,
    incomplete: bool,
}

impl Converter {
    fn is_full(&self) -> bool {
        self.values > 4 * MAX_ITEMS || self.bytes > MAX_TEXT_BYTES
    }

    fn convert(&mut self, value: &Value) -> Json {
        let address = address(value);
        let endless =
            self.path.len() > MAX_NESTING || address.is_some() && self.path.contains(&address);
        self.values += 1;
        if endless || self.is_full() {
            self.incomplete = true;
            return Json::Null;
        }
        self.path.push(address);
        let json = match (value.kind(), Number::of(value)) {
            (ValueKind::Undefined | ValueKind::None, _) => Json::Null,
            (ValueKind::Bool, _) => value.is_true().into(),
            (_, Some(number)) => match number {
                Number::Int(integer) => serde_json::Number::from_i128(integer).map(Json::from),
                _ => None,
            }
            .unwrap_or_else(|| number.to_float().into()),
            (ValueKind::Seq | ValueKind::Iterable, _) => {
                collect(value).unwrap_or_default().iter().map(|item| self.convert(item)).collect()
            }
            _ if is_plain_mapping(value) => (entries(value).unwrap_or_default().iter())
                .map(|(key, value)| (self.key(key), self.convert(value)))
                .collect(),
            _ => self.text(value).into(),
        };
        self.path.pop();
        json
    }

    fn key(&mut self, key: &Value) -> String {
        match key.kind() {
            ValueKind::None | ValueKind::Bool => self.convert(key).to_string(),
            _ => self.text(key),
        }
    }

    fn text(&mut self, value: &Value) -> String {
        let text = if self.bytes > MAX_TEXT_BYTES { String::new() } else { to_text(value) };
        self.bytes += text.len();
        text
    }
}

#[derive(Clone, Copy)]
pub struct JsonStyle {
    pub sort_keys: bool,
    pub indent: Option<usize>,
    /// Characters to escape besides those that Python always does.
    pub escape: &'static str,
}

/// Python's `json.dumps`.
pub fn dump_json(value: &Value, style: JsonStyle) -> Result<String> {
    let mut converter = Converter::default();
    let mut json = converter.convert(value);
    if converter.incomplete {
        bail!("this value contains itself, or is too large for JSON");
    }
    if style.sort_keys {
        json.sort_all_objects();
    }
    let mut out = String::new();
    style.write(&mut out, &json, 0)?;
    Ok(out)
}

impl JsonStyle {
    fn write(self, out: &mut String, json: &Json, depth: usize) -> Result<()> {
        let (brackets, members): (_, Vec<_>) = match json {
            Json::Array(items) => (['[', ']'], items.iter().map(|item| (None, item)).collect()),
            Json::Object(map) => {
                (['{', '}'], map.iter().map(|(key, it)| (Some(key), it)).collect())
            }
            scalar => {
                match scalar {
                    Json::String(text) => self.write_string(out, text),
                    Json::Number(_) => out.push_str(&repr(&from_json(scalar))),
                    _ => out.push_str(&scalar.to_string()),
                }
                return check_text(out.len());
            }
        };
        let line_break = |depth: usize, otherwise: &str| match self.indent {
            Some(width) => {
                repeat_text(" ", width.saturating_mul(depth)).map(|it| format!("\n{it}"))
            }
            None => Ok(otherwise.to_owned()),
        };
        out.push(brackets[0]);
        for (index, (key, member)) in members.iter().enumerate() {
            out.push_str(if index > 0 { "," } else { "" });
            out.push_str(&line_break(depth + 1, if index > 0 { " " } else { "" })?);
            if let Some(key) = key {
                self.write_string(out, key);
                out.push_str(": ");
            }
            self.write(out, member, depth + 1)?;
        }
        if !members.is_empty() {
            out.push_str(&line_break(depth, "")?);
        }
        out.push(brackets[1]);
        check_text(out.len())
    }

    fn write_string(self, out: &mut String, text: &str) {
        for c in Json::from(text).to_string().chars() {
            if c.is_ascii() && !self.escape.contains(c) {
                out.push(c);
            } else {
                c.encode_utf16(&mut [0; 2])
                    .iter()
                    .for_each(|unit| _ = write!(out, "\\u{unit:04x}"));
            }
        }
    }
}

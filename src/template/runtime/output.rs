//! Collects what a frame prints.

use crate::diagnostic::Result;
use crate::template::compile::python_literal;
use crate::template::limits::push_text;
use crate::template::source::Origin;
use crate::template::{Value, ValueKind, to_text};

/// What to keep besides the text.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Record {
    #[default]
    Text,
    /// Where each piece came from.
    Origins,
    /// The value that was printed, if it is the only piece.
    Value,
    /// Like `Value`, by dbt's rules for YAML.
    Native,
}

/// What one of the `as_*` filters asks for. They only have an effect on YAML values.
#[derive(Clone, Copy, Debug)]
pub enum Conversion {
    Text,
    Bool,
    Number,
    Native,
}

impl Conversion {
    pub fn from_filter(name: &str) -> Option<Self> {
        Some(match name {
            "as_text" => Self::Text,
            "as_bool" => Self::Bool,
            "as_number" => Self::Number,
            "as_native" => Self::Native,
            _ => return None,
        })
    }

    fn apply(self, text: &str) -> Result<Value> {
        let literal = |kind| python_literal(text).filter(|value| value.kind() == kind);
        Ok(match self {
            Self::Text => text.into(),
            Self::Native => python_literal(text).unwrap_or_else(|| text.into()),
            Self::Bool => match literal(ValueKind::Bool) {
                Some(value) => value,
                None => bail!("`as_bool` needs `True` or `False`, but got `{text}`"),
            },
            Self::Number => match literal(ValueKind::Number) {
                Some(value) => value,
                None => bail!("`as_number` needs a number, but got `{text}`"),
            },
        })
    }
}

#[derive(Debug, Default)]
pub struct Output {
    pub text: String,
    /// The first byte of each piece of `text`, with its origin.
    pub origins: Vec<(u32, Origin)>,
    record: Record,
    /// Where in `text` each open capture starts.
    captures: Vec<usize>,
    pieces: usize,
    last_value: Option<Value>,
    /// The latest request of an `as_*` filter, and the text it was made for.
    conversion: Option<(Conversion, String)>,
}

impl Output {
    pub fn new(record: Record) -> Self {
        Self { record, ..Self::default() }
    }

    pub fn literal(&mut self, text: &str, offset: u32) -> Result<()> {
        self.write(text, Origin::Literal(offset))
    }

    pub fn value(&mut self, value: &Value, text: &str, tag: u32, constant: bool) -> Result<()> {
        let keep = self.record == Record::Value || self.record == Record::Native && !constant;
        if keep && self.captures.is_empty() {
            self.last_value = Some(value.clone());
        }
        self.write(text, Origin::Tag(tag))
    }

    fn write(&mut self, text: &str, origin: Origin) -> Result<()> {
        if self.captures.is_empty() {
            self.pieces += 1;
            if self.record == Record::Origins && !text.is_empty() {
                self.origins.push((self.text.len() as u32, origin));
            }
        }
        push_text(&mut self.text, text)
    }

    pub fn begin_capture(&mut self) {
        self.captures.push(self.text.len());
    }

    pub fn end_capture(&mut self) -> String {
        self.text.split_off(self.captures.pop().unwrap_or(self.text.len()))
    }

    /// The result of an `as_*` filter. It is converted only if it turns out to be all the output.
    pub fn request(&mut self, conversion: Conversion, value: &Value) -> Value {
        if self.record != Record::Native {
            return value.clone();
        }
        let (_, text) = self.conversion.insert((conversion, to_text(value)));
        text.as_str().into()
    }

    pub fn into_value(self) -> Option<Value> {
        self.last_value.filter(|_| self.pieces == 1)
    }

    pub fn into_native(self) -> Result<Value> {
        match (self.last_value.filter(|_| self.pieces == 1), self.conversion) {
            (Some(value), Some((to, text))) if value.as_str() == Some(&text) => to.apply(&text),
            (Some(value), _) => Ok(value),
            (None, _) => Ok(self.text.into()),
        }
    }
}

//! Records as data files and APIs hold them: nested values that keep every digit.

mod column;
pub mod json;
mod path;
pub mod time;

use std::borrow::Cow;
use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

pub use self::column::Values;
pub use self::path::JsonPath;
use crate::warehouse::SqlType;

/// Text borrows from what was parsed wherever it can. Times are ISO text, and bytes are base64.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Value<'a> {
    #[default]
    Null,
    Bool(bool),
    Int(i64),
    Float(f64),
    /// The digits of a number that the two above might not hold exactly.
    Number(Cow<'a, str>),
    Text(Cow<'a, str>),
    List(Vec<Value<'a>>),
    Object(Vec<(Cow<'a, str>, Value<'a>)>),
}

/// The types that a loaded column can have.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum DataType {
    Text,
    Bigint,
    Double,
    Bool,
    Timestamp,
    Date,
    Time,
    Decimal { precision: u8, scale: u8 },
    Json,
    Binary,
}

impl DataType {
    pub const DECIMAL: Self = Self::Decimal { precision: 38, scale: 9 };
    pub const WHOLE_DECIMAL: Self = Self::Decimal { precision: 38, scale: 0 };

    pub const ALL: [Self; 10] = [
        Self::Text,
        Self::Bigint,
        Self::Double,
        Self::Bool,
        Self::Timestamp,
        Self::Date,
        Self::Time,
        Self::DECIMAL,
        Self::Json,
        Self::Binary,
    ];

    /// dlt's name for it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Text => "text",
            Self::Bigint => "bigint",
            Self::Double => "double",
            Self::Bool => "bool",
            Self::Timestamp => "timestamp",
            Self::Date => "date",
            Self::Time => "time",
            Self::Decimal { .. } => "decimal",
            Self::Json => "json",
            Self::Binary => "binary",
        }
    }

    /// The type that takes the values of a column of this SQL type, unless they are nested.
    pub fn from_sql(name: &str) -> Option<Self> {
        use SqlType::{BigInt, Integer, SmallInt, TinyInt};
        Some(match SqlType::parse(name) {
            SqlType::Decimal { precision, scale } => Self::Decimal { precision, scale },
            SqlType::Uuid => Self::Text,
            TinyInt | SmallInt | Integer | BigInt => Self::Bigint,
            SqlType::HugeInt => Self::WHOLE_DECIMAL,
            SqlType::Real => Self::Double,
            SqlType::Timestamp => Self::Timestamp,
            other => return Self::ALL.into_iter().find(|it| it.sql_type() == other),
        })
    }

    pub fn sql_type(self) -> SqlType {
        match self {
            Self::Text => SqlType::Text,
            Self::Bigint => SqlType::BigInt,
            Self::Double => SqlType::Double,
            Self::Bool => SqlType::Boolean,
            Self::Timestamp => SqlType::Instant,
            Self::Date => SqlType::Date,
            Self::Time => SqlType::Time,
            Self::Decimal { precision, scale } => SqlType::Decimal { precision, scale },
            Self::Json => SqlType::Json,
            Self::Binary => SqlType::Binary,
        }
    }
}

/// The standard SQL name.
impl fmt::Display for DataType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Text => "VARCHAR",
            Self::Bigint => "BIGINT",
            Self::Double => "DOUBLE",
            Self::Bool => "BOOLEAN",
            Self::Timestamp => "TIMESTAMP WITH TIME ZONE",
            Self::Date => "DATE",
            Self::Time => "TIME",
            Self::Decimal { precision, scale } => return write!(f, "DECIMAL({precision},{scale})"),
            Self::Json => "JSON",
            Self::Binary => "BLOB",
        })
    }
}

/// A column of a file or a query whose rows are flat, and its type if the source knows one.
pub type Field = (String, Option<DataType>);

impl<'a> Value<'a> {
    pub fn text(text: impl Into<Cow<'a, str>>) -> Self {
        Self::Text(text.into())
    }

    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    pub fn is_nested(&self) -> bool {
        matches!(self, Self::List(_) | Self::Object(_))
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Self::Text(text) = self { Some(text) } else { None }
    }

    /// A list's items; anything else has none.
    pub fn items(&self) -> &[Self] {
        if let Self::List(items) = self { items } else { &[] }
    }

    /// An object's entries; anything else has none.
    pub fn entries(&self) -> &[(Cow<'a, str>, Self)] {
        if let Self::Object(entries) = self { entries } else { &[] }
    }

    /// Of a key that is repeated, the last counts.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.entries().iter().rfind(|(name, _)| name == key).map(|(_, value)| value)
    }

    /// A copy that shares this one's text.
    pub fn borrowed(&self) -> Value<'_> {
        self.map_text(Cow::Borrowed)
    }

    pub fn owned(&self) -> Value<'static> {
        self.map_text(|text| Cow::Owned(text.to_owned()))
    }

    fn map_text<'s, 'b>(&'s self, map: fn(&'s str) -> Cow<'b, str>) -> Value<'b> {
        match self {
            Self::Null => Value::Null,
            Self::Bool(value) => Value::Bool(*value),
            Self::Int(value) => Value::Int(*value),
            Self::Float(value) => Value::Float(*value),
            Self::Number(digits) => Value::Number(map(digits)),
            Self::Text(text) => Value::Text(map(text)),
            Self::List(items) => Value::List(items.iter().map(|item| item.map_text(map)).collect()),
            Self::Object(entries) => Value::Object(
                entries.iter().map(|(key, value)| (map(key), value.map_text(map))).collect(),
            ),
        }
    }
}

impl From<&Json> for Value<'static> {
    fn from(value: &Json) -> Self {
        json::parse(&value.to_string()).map(|value| value.owned()).unwrap_or_default()
    }
}

impl From<&Value<'_>> for Json {
    fn from(value: &Value<'_>) -> Self {
        match value {
            Value::Number(digits) => Self::from(&**digits),
            other => serde_json::from_str(&json::write(other, false)).unwrap_or_default(),
        }
    }
}

/// Text as it is, and anything else as JSON.
impl fmt::Display for Value<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Text(text) => f.write_str(text),
            other => f.write_str(&json::write(other, false)),
        }
    }
}

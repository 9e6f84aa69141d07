//! Query results as plain values.

use std::fmt;

use jiff::{ZonedDateTime, civil};

use super::{SqlType, quote_identifier};

const COUNT: &str = "Count";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Table {
    pub columns: Vec<Column>,
    pub rows: Vec<Vec<Cell>>,
}

impl Table {
    /// The result of a statement that wrote rows.
    pub fn of_written(rows: u64) -> Self {
        let column = Column { name: COUNT.to_owned(), data_type: "BIGINT".to_owned() };
        Self { columns: vec![column], rows: vec![vec![Cell::Integer(rows.into())]] }
    }

    /// How many rows the statement wrote, if it is one that writes.
    pub fn written(&self) -> Option<u64> {
        self.count().filter(|_| matches!(&self.columns[..], [only] if only.name == COUNT))
    }

    /// The first value of the first row, as a count.
    pub fn count(&self) -> Option<u64> {
        self.rows.first()?.first()?.as_count()
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    pub name: String,
    /// As the warehouse spells it: `DECIMAL(18,3)`.
    pub data_type: String,
}

impl Column {
    pub fn sql_type(&self) -> SqlType {
        SqlType::parse(&self.data_type)
    }

    pub fn is_numeric(&self) -> bool {
        self.sql_type().is_numeric()
    }

    pub fn is_time(&self) -> bool {
        self.sql_type().is_time()
    }

    pub fn is_named(&self, name: &str) -> bool {
        self.name.eq_ignore_ascii_case(name)
    }
}

/// The columns' quoted names, with commas between.
pub fn column_list(columns: &[Column]) -> String {
    columns.iter().map(|column| quote_identifier(&column.name)).collect::<Vec<_>>().join(", ")
}

#[derive(Clone, Debug, PartialEq)]
pub enum Cell {
    Null,
    Bool(bool),
    Integer(i128),
    Float(f64),
    /// Exact digits.
    Decimal(String),
    Text(String),
    Date(civil::Date),
    Time(civil::Time),
    Timestamp(civil::DateTime),
    Instant(ZonedDateTime),
    Interval {
        months: i32,
        days: i32,
        micros: i64,
    },
    List(Vec<Cell>),
    Struct(Vec<(String, Cell)>),
}

impl Cell {
    /// Bytes are text, in which `\xAB` stands for any that is not plain ASCII.
    pub fn bytes(bytes: &[u8]) -> Self {
        let spell = |byte: &u8| match byte {
            b' '..=b'~' if !b"\\'\"".contains(byte) => char::from(*byte).to_string(),
            _ => format!("\\x{byte:02X}"),
        };
        Self::Text(bytes.iter().map(spell).collect())
    }

    /// Undoes [`Cell::bytes`].
    pub fn to_bytes(&self) -> Option<Vec<u8>> {
        let Self::Text(text) = self else { return None };
        let mut parts = text.split("\\x");
        let mut bytes = Vec::from(parts.next()?);
        for part in parts {
            let (digits, plain) = part.split_at_checked(2)?;
            bytes.push(u8::from_str_radix(digits, 16).ok()?);
            bytes.extend(plain.bytes());
        }
        Some(bytes)
    }

    /// The text to show, or `None` for NULL.
    pub fn into_text(self) -> Option<String> {
        match self {
            Self::Null => None,
            Self::Text(text) | Self::Decimal(text) => Some(text),
            other => Some(other.to_string()),
        }
    }

    pub fn as_count(&self) -> Option<u64> {
        match self {
            Self::Integer(number) => u64::try_from(*number).ok(),
            // PostgreSQL's sum of counts.
            Self::Decimal(digits) => digits.parse().ok(),
            _ => None,
        }
    }
}

/// Prints a value as DuckDB does.
impl fmt::Display for Cell {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Null => f.write_str("NULL"),
            Self::Bool(value) => value.fmt(f),
            Self::Integer(value) => value.fmt(f),
            Self::Float(value) if value.is_nan() => f.write_str("nan"),
            Self::Float(value) => write!(f, "{value:?}"),
            Self::Decimal(text) | Self::Text(text) => f.write_str(text),
            Self::Date(date) => date.fmt(f),
            Self::Time(time) => time.fmt(f),
            Self::Timestamp(at) => write!(f, "{} {}", at.date(), at.time()),
            Self::Instant(at) => write!(f, "{} {}{}", at.date(), at.time(), at.offset()),
            Self::Interval { months, days, micros } => write_interval(f, *months, *days, *micros),
            Self::List(items) => {
                let items: Vec<_> = items.iter().map(Self::to_string).collect();
                write!(f, "[{}]", items.join(", "))
            }
            Self::Struct(fields) => {
                let fields: Vec<_> =
                    fields.iter().map(|(name, value)| format!("'{name}': {value}")).collect();
                write!(f, "{{{}}}", fields.join(", "))
            }
        }
    }
}

fn write_interval(f: &mut fmt::Formatter<'_>, months: i32, days: i32, micros: i64) -> fmt::Result {
    let mut parts: Vec<_> = [(months / 12, "year"), (months % 12, "month"), (days, "day")]
        .into_iter()
        .filter(|(count, _)| *count != 0)
        .map(|(count, unit)| {
            format!("{count} {unit}{}", if count.unsigned_abs() == 1 { "" } else { "s" })
        })
        .collect();
    if micros != 0 || parts.is_empty() {
        let (sign, micros) = (if micros < 0 { "-" } else { "" }, micros.unsigned_abs());
        let seconds = micros / 1_000_000;
        let fraction = format!(".{:06}", micros % 1_000_000);
        parts.push(format!(
            "{sign}{:02}:{:02}:{:02}{}",
            seconds / 3600,
            seconds / 60 % 60,
            seconds % 60,
            fraction.trim_end_matches('0').trim_end_matches('.')
        ));
    }
    f.write_str(&parts.join(" "))
}

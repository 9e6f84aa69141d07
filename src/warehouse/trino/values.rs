//! Trino's types, and its JSON for their values.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::civil;
use jiff::fmt::temporal::DateTimeParser;
use jiter::JsonValue;

use crate::warehouse::{Cell, Column, MOST_DIGITS, SqlType, quote_identifier};

/// Iceberg has no small integers, JSON or intervals.
pub fn type_name(of: &SqlType) -> String {
    let name = match of {
        SqlType::Boolean => "boolean",
        SqlType::TinyInt | SqlType::SmallInt | SqlType::Integer => "integer",
        SqlType::BigInt => "bigint",
        SqlType::HugeInt => &format!("decimal({MOST_DIGITS},0)"),
        SqlType::Real => "real",
        SqlType::Double => "double",
        SqlType::Decimal { precision, scale } => &format!("decimal({precision},{scale})"),
        SqlType::Numeric | SqlType::Text | SqlType::Interval | SqlType::Json => "varchar",
        SqlType::Other(_) => "varchar",
        SqlType::Binary => "varbinary",
        SqlType::Date => "date",
        SqlType::Time => "time(6)",
        SqlType::Timestamp => "timestamp(6)",
        SqlType::Instant => "timestamp(6) with time zone",
        SqlType::Uuid => "uuid",
        SqlType::List(item) => &format!("array({})", type_name(item)),
        SqlType::Map(key, value) => &format!("map({}, {})", type_name(key), type_name(value)),
        SqlType::Struct(fields) => {
            let field = |(label, of): &(String, _)| {
                format!("{} {}", quote_identifier(label), type_name(of))
            };
            &format!("row({})", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
    };
    name.to_owned()
}

/// The rows of a page, or `None` if they do not fit its columns. Unlike `serde_json`, `jiter` reads
/// every double exactly.
pub fn rows(page: &[u8], columns: &[Column]) -> Option<Vec<Vec<Cell>>> {
    let JsonValue::Object(fields) = JsonValue::parse(page, false).ok()? else { return None };
    let types: Vec<_> = columns.iter().map(Column::sql_type).collect();
    let row = |row: &JsonValue| match row {
        JsonValue::Array(values) if values.len() == types.len() => {
            Some(values.iter().zip(&types).map(|(value, of)| cell(value, of)).collect())
        }
        _ => None,
    };
    match fields.iter().find(|(key, _)| key == "data") {
        None | Some((_, JsonValue::Null)) => Some(Vec::new()),
        Some((_, JsonValue::Array(rows))) => rows.iter().map(row).collect(),
        Some(_) => None,
    }
}

fn cell(value: &JsonValue, of: &SqlType) -> Cell {
    // What an anonymous row holds is not told.
    let inner = match of {
        SqlType::List(inner) | SqlType::Map(_, inner) => inner,
        _ => &SqlType::Text,
    };
    match (value, of) {
        (JsonValue::Null, _) => Cell::Null,
        (JsonValue::Bool(value), _) => Cell::Bool(*value),
        (JsonValue::Int(value), SqlType::Real | SqlType::Double) => Cell::Float(*value as f64),
        (JsonValue::Int(value), _) => Cell::Integer((*value).into()),
        (JsonValue::Float(value), _) => Cell::Float(*value),
        (JsonValue::Str(text), _) => {
            parse(text, of).unwrap_or_else(|| Cell::Text(text.to_string()))
        }
        (JsonValue::Array(values), SqlType::Struct(fields)) => {
            let field = |((name, of), value): (&(String, _), _)| (name.clone(), cell(value, of));
            Cell::Struct(fields.iter().zip(values.iter()).map(field).collect())
        }
        (JsonValue::Array(items), _) => {
            Cell::List(items.iter().map(|it| cell(it, inner)).collect())
        }
        (JsonValue::Object(entries), _) => Cell::Struct(
            entries.iter().map(|(key, it)| (key.to_string(), cell(it, inner))).collect(),
        ),
    }
}

/// `None` for what only its text holds exactly, such as picoseconds or the year 12000.
fn parse(text: &str, of: &SqlType) -> Option<Cell> {
    Some(match of {
        SqlType::Real | SqlType::Double => Cell::Float(text.parse().ok()?),
        SqlType::Decimal { .. } | SqlType::Numeric => Cell::Decimal(text.to_owned()),
        SqlType::Binary => Cell::bytes(&BASE64_STANDARD.decode(text).ok()?),
        SqlType::Date => Cell::Date(text.parse().ok()?),
        SqlType::Time => Cell::Time(text.parse().ok()?),
        SqlType::Timestamp => Cell::Timestamp(text.parse().ok()?),
        SqlType::Instant => {
            let (local, zone) = text.rsplit_once(' ')?;
            let zone = DateTimeParser::new().parse_time_zone(zone).ok()?;
            Cell::Instant(zone.to_zoned_datetime(local.parse().ok()?).ok()?)
        }
        SqlType::Interval => interval(text)?,
        _ => return None,
    })
}

/// `1-6` is years and months, and `2 03:04:05.000` days and a time. A sign applies to the whole.
fn interval(text: &str) -> Option<Cell> {
    let (sign, text) = text.strip_prefix('-').map_or((1, text), |rest| (-1, rest));
    let (months, days, time) = match (text.split_once('-'), text.split_once(' ')) {
        (Some((years, months)), _) => {
            let years = years.parse::<i32>().ok()?.checked_mul(12)?;
            (years.checked_add(months.parse().ok()?)?, 0, civil::Time::MIN)
        }
        (_, parts) => (0, parts?.0.parse::<i32>().ok()?, parts?.1.parse().ok()?),
    };
    let micros = i64::try_from(time.duration_since(civil::Time::MIN).as_micros()).ok()?;
    Some(Cell::Interval {
        months: sign * months,
        days: sign * days,
        micros: i64::from(sign) * micros,
    })
}

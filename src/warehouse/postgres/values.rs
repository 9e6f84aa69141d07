//! Values in PostgreSQL's text form.

use std::iter::Peekable;
use std::str::Chars;

use jiff::Timestamp;
use jiff::tz::{Offset, TimeZone};

use crate::warehouse::{Cell, SqlType};

/// What has no plain value, such as `infinity` or a date before Christ, stays text.
pub fn read(text: &str, of: &SqlType) -> Cell {
    let typed = match of {
        SqlType::Boolean => Some(Cell::Bool(text == "t")),
        SqlType::SmallInt | SqlType::Integer | SqlType::BigInt => {
            text.parse().ok().map(Cell::Integer)
        }
        SqlType::Real | SqlType::Double => text.parse().ok().map(Cell::Float),
        SqlType::Decimal { .. } | SqlType::Numeric => {
            text.ends_with(|c: char| c.is_ascii_digit()).then(|| Cell::Decimal(text.to_owned()))
        }
        SqlType::Date => text.parse().ok().map(Cell::Date),
        SqlType::Time => text.parse().ok().map(Cell::Time),
        SqlType::Timestamp => text.parse().ok().map(Cell::Timestamp),
        SqlType::Instant => instant(text),
        SqlType::Interval => interval(text),
        SqlType::Binary => bytes(text),
        SqlType::List(item) => {
            text.find('{').and_then(|at| array(&mut text[at..].chars().peekable(), item))
        }
        _ => None,
    };
    typed.unwrap_or_else(|| Cell::Text(text.to_owned()))
}

/// `-04:05:06.7`, in microseconds. Minutes and seconds may be left out.
fn clock(text: &str) -> Option<i64> {
    let (whole, fraction) = text.split_once('.').unwrap_or((text, ""));
    let mut micros: i64 = format!("{fraction:0<6}").parse().ok()?;
    for (count, seconds) in whole.trim_start_matches(['+', '-']).split(':').zip([3600, 60, 1]) {
        micros =
            micros.checked_add(count.parse::<i64>().ok()?.checked_mul(seconds * 1_000_000)?)?;
    }
    Some(if text.starts_with('-') { -micros } else { micros })
}

fn instant(text: &str) -> Option<Cell> {
    let seconds = clock(&text[text.rfind(['+', '-'])?..])? / 1_000_000;
    let zone = match Offset::from_seconds(seconds.try_into().ok()?).ok()? {
        Offset::UTC => TimeZone::UTC,
        offset => TimeZone::fixed(offset),
    };
    Some(Cell::Instant(text.parse::<Timestamp>().ok()?.to_zoned_datetime(zone)))
}

/// `1 year 2 mons -3 days +04:05:06.7`
fn interval(text: &str) -> Option<Cell> {
    let (mut months, mut days, mut micros, mut words) = (0, 0, 0, text.split(' '));
    while let Some(word) = words.next() {
        match words.next().map(|unit| unit.trim_end_matches('s')) {
            Some("year") => months += word.parse::<i32>().ok()? * 12,
            Some("mon") => months += word.parse::<i32>().ok()?,
            Some(_) => days = word.parse().ok()?,
            None => micros = clock(word).filter(|_| word.contains(':'))?,
        }
    }
    Some(Cell::Interval { months, days, micros })
}

fn bytes(text: &str) -> Option<Cell> {
    let digits = text.strip_prefix("\\x")?;
    let byte = |at| u8::from_str_radix(digits.get(at..at + 2)?, 16).ok();
    Some(Cell::bytes(&(0..digits.len()).step_by(2).map(byte).collect::<Option<Vec<_>>>()?))
}

/// `{1,NULL,"a \"b\""}`, or arrays of those.
fn array(rest: &mut Peekable<Chars<'_>>, of: &SqlType) -> Option<Cell> {
    let mut items = Vec::new();
    rest.next();
    while rest.next_if_eq(&'}').is_none() {
        let mut text = String::new();
        items.push(if rest.peek() == Some(&'{') {
            array(rest, of)?
        } else if rest.next_if_eq(&'"').is_some() {
            while let Some(c) = Some(rest.next()?).filter(|c| *c != '"') {
                text.push(if c == '\\' { rest.next()? } else { c });
            }
            read(&text, of)
        } else {
            rest.peek()?;
            text.extend(std::iter::from_fn(|| rest.next_if(|c| !matches!(c, ',' | '}'))));
            if text == "NULL" { Cell::Null } else { read(&text, of) }
        });
        rest.next_if_eq(&',');
    }
    Some(Cell::List(items))
}

/// The text that the server reads as this value in a column of that type, or `None` for NULL.
pub fn write(cell: Cell, of: &SqlType) -> Option<String> {
    Some(match (cell, of) {
        (Cell::List(items), SqlType::List(of)) => {
            let item = |item| match write(item, of) {
                Some(text) => format!("\"{}\"", text.replace('\\', r"\\").replace('"', "\\\"")),
                None => "NULL".to_owned(),
            };
            format!("{{{}}}", items.into_iter().map(item).collect::<Vec<_>>().join(","))
        }
        (nested @ (Cell::List(_) | Cell::Struct(_)), _) => json(&nested),
        (cell, SqlType::Binary) if cell.to_bytes().is_some() => {
            let digits = cell.to_bytes()?.into_iter().map(|byte| format!("{byte:02x}"));
            format!("\\x{}", digits.collect::<String>())
        }
        (cell, _) => cell.into_text()?,
    })
}

/// Numbers keep all their digits.
fn json(cell: &Cell) -> String {
    let quoted = |text: &str| serde_json::Value::from(text).to_string();
    match cell {
        Cell::Null => "null".to_owned(),
        Cell::Bool(_) | Cell::Integer(_) | Cell::Decimal(_) => cell.to_string(),
        Cell::Float(value) if value.is_finite() => cell.to_string(),
        Cell::List(items) => format!("[{}]", items.iter().map(json).collect::<Vec<_>>().join(",")),
        Cell::Struct(fields) => {
            let fields = fields.iter().map(|(name, it)| format!("{}:{}", quoted(name), json(it)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(","))
        }
        other => quoted(&other.to_string()),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_read_as_its_type() {
        let shown = |text, of| read(text, &SqlType::parse(of));
        assert_eq!(
            shown("-1 years -2 mons +3 days -04:05:06.7", "interval"),
            Cell::Interval { months: -14, days: 3, micros: -14_706_700_000 }
        );
        assert_eq!(shown("infinity", "date"), Cell::Text("infinity".into()));
        assert_eq!(shown("0044-03-15 BC", "date"), Cell::Text("0044-03-15 BC".into()));
        assert_eq!(shown(r"\x615c00", "bytea").to_bytes().unwrap(), b"a\\\0");
        let Cell::Instant(at) = shown("2024-01-01 00:00:00.5-03:30", "timestamptz") else {
            panic!()
        };
        assert_eq!(
            (at.timestamp().as_millisecond(), at.offset().seconds()),
            (1_704_079_800_500, -12_600)
        );
        assert_eq!(shown("[0:1][1:1]={{1},{NULL}}", "integer[]").to_string(), "[[1], [NULL]]");
    }

    #[test]
    fn arrays_come_back_as_they_were_written() {
        let texts = ["", "NULL", r#"a,"b"\{c}"#].map(|text| Cell::Text(text.into()));
        let (list, of) =
            (Cell::List([&texts[..], &[Cell::Null]].concat()), SqlType::parse("text[]"));
        assert_eq!(read(&write(list.clone(), &of).unwrap(), &of), list);
    }
}

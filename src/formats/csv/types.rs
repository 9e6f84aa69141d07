//! The types of a CSV file's columns: dbt's choice, except where that fails or loses data.

use std::borrow::Cow;

use jiff::civil;
use jiff::fmt::strtime;

use super::Options;
use super::dates::{Order, Spelt, is_like_date};
use crate::formats::records::time as iso;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ColumnType {
    Number {
        width: Width,
        decimal_separator: char,
    },
    Boolean,
    Date,
    Timestamp,
    /// A timestamp with an offset from UTC that is not zero.
    Instant,
    Text,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Width {
    Integer,
    Bigint,
    Hugeint,
    Double,
}

impl ColumnType {
    pub fn sql(self) -> &'static str {
        match self {
            Self::Number { width: Width::Integer, .. } => "integer",
            Self::Number { width: Width::Bigint, .. } => "bigint",
            Self::Number { width: Width::Hugeint, .. } => "hugeint",
            Self::Number { width: Width::Double, .. } => "double",
            Self::Boolean => "boolean",
            Self::Date => "date",
            Self::Timestamp => "timestamp",
            Self::Instant => "timestamptz",
            Self::Text => "text",
        }
    }

    pub(super) fn normalize<'a>(
        self,
        value: &'a str,
        order: Option<Order>,
        options: &Options,
    ) -> Option<Cow<'a, str>> {
        let trimmed = trim(value);
        match self {
            Self::Text => (!value.is_empty()).then_some(value.into()),
            _ if is_null(trimmed) => None,
            Self::Number { decimal_separator, .. } => plain_number(trimmed, decimal_separator),
            Self::Boolean => Some(trimmed.into()),
            Self::Date | Self::Timestamp | Self::Instant => {
                let declared = iso_moment(trimmed, options);
                let spelt = order.and_then(|order| Spelt::read(&declared, order));
                Some(spelt.map_or(declared, |spelt| spelt.iso().into()))
            }
        }
    }
}

/// One spelling for a value, whether its column is read as text or as its own type. NULL is empty.
pub fn plain_spelling(value: &str) -> Cow<'_, str> {
    let value = trim(value);
    match value.as_bytes() {
        [_, _, _, _, b'-', ..] => return value.into(),
        // Most numbers have no other spelling.
        [b'0'..=b'9', rest @ ..] => match rest.iter().position(|byte| !byte.is_ascii_digit()) {
            None => return value.into(),
            Some(at) if matches!(rest[at..], [b'.', b'1'..=b'9'] | [b'.', _, b'1'..=b'9']) => {
                return value.into();
            }
            Some(_) => {}
        },
        _ if value.starts_with(['-', '\u{2212}']) => {}
        [b't' | b'T', ..] if value.eq_ignore_ascii_case("true") => return "true".into(),
        [b'f' | b'F', ..] if value.eq_ignore_ascii_case("false") => return "false".into(),
        _ => return if is_null(value) { "" } else { value }.into(),
    }
    let number = |mark| plain_number(value, mark).filter(|number| width(number).is_some());
    fn without_zeros(number: &str) -> &str {
        match number.contains('.') && !number.contains(['e', 'E']) {
            true => number.trim_end_matches('0').trim_end_matches('.'),
            false => number,
        }
    }
    match number('.').or_else(|| number(',')) {
        Some(Cow::Borrowed(number)) => without_zeros(number).into(),
        Some(Cow::Owned(number)) => without_zeros(&number).to_owned().into(),
        None if is_like_date(value) => {
            let date = Order::BOTH.into_iter().find_map(|order| Spelt::read(value, order));
            date.map_or(value.into(), |date| date.iso().into())
        }
        None => value.into(),
    }
}

/// As `str::trim`, which is slow to find that most values have no padding.
pub fn trim(value: &str) -> &str {
    match value.as_bytes() {
        [b'!'..=b'~', .., b'!'..=b'~'] => value,
        _ => value.trim(),
    }
}

/// Whether a trimmed value is missing, in a column that is not one of text.
pub fn is_null(value: &str) -> bool {
    value.is_empty() || value.eq_ignore_ascii_case("null")
}

/// Respells a value in the declared `date_format` as ISO does, and leaves any other alone.
pub fn iso_moment<'a>(value: &'a str, options: &Options) -> Cow<'a, str> {
    let respell = |format: &String| {
        let parts = strtime::parse(format, value).ok()?;
        let spelt = match parts.hour() {
            None => parts.to_date().ok()?.to_string(),
            Some(_) if parts.offset().is_some() => parts.to_timestamp().ok()?.to_string(),
            Some(_) => parts.to_datetime().ok()?.to_string(),
        };
        Some(Cow::Owned(spelt))
    };
    options.date_format.as_ref().and_then(respell).unwrap_or(value.into())
}

/// Respells a number with a decimal point and no separators between its thousands.
pub fn plain_number(value: &str, decimal_separator: char) -> Option<Cow<'_, str>> {
    if value.bytes().all(|byte| byte.is_ascii_digit() || byte == b'.' && decimal_separator == '.') {
        return Some(value.into());
    }
    if let Some(size) = value.strip_prefix('\u{2212}').filter(|it| it.starts_with(char::is_numeric))
    {
        return Some(format!("-{}", plain_number(size, decimal_separator)?).into());
    }
    // A plain space also parts the digits of codes, but these spaces only those of numbers.
    let space = ['\u{a0}', '\u{202f}']
        .into_iter()
        .find(|space| !value.is_ascii() && value.contains(*space));
    let grouping = space.unwrap_or(if decimal_separator == ',' { '.' } else { ',' });
    if !value.contains(',') && !value.contains(grouping) {
        return Some(value.into());
    }
    let (whole, fraction) = value.split_once(decimal_separator).unwrap_or((value, ""));
    let mut groups = whole.trim_start_matches(['-', '+']).split(grouping);
    let leading = groups.next()?;
    let well_grouped = !whole.contains(grouping)
        || (1..=3).contains(&leading.len())
            && !leading.starts_with('0')
            && groups.all(|group| group.len() == 3);
    (well_grouped && !fraction.contains(grouping) && (grouping == ',' || !whole.contains(',')))
        .then(|| value.replace(grouping, "").replace(decimal_separator, ".").into())
}

pub fn width(number: &str) -> Option<Width> {
    let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
    // A leading zero or plus marks a postcode or a telephone number, rather than a quantity.
    match digits.as_bytes() {
        all if number.starts_with('+') && all.len() >= 7 && all.iter().all(u8::is_ascii_digit) => {
            return None;
        }
        [b'0', b'0'..=b'9', ..] => return None,
        [b'0'..=b'9' | b'.', ..] => {}
        _ => return None,
    }
    let (whole, rest) = digits.split_at(digits.bytes().take_while(u8::is_ascii_digit).count());
    let fraction_is = |wanted: fn(u8) -> bool| match rest.as_bytes() {
        [b'.', fraction @ ..] => fraction.iter().copied().all(wanted),
        other => other.is_empty(),
    };
    let is_short = (1..=9).contains(&whole.len());
    if fraction_is(|digit| digit == b'0') {
        if is_short {
            return Some(Width::Integer);
        }
        match number[..number.len() - rest.len()].parse::<i128>() {
            Ok(value) if i32::try_from(value).is_ok() => return Some(Width::Integer),
            Ok(value) if i64::try_from(value).is_ok() => return Some(Width::Bigint),
            Ok(_) => return Some(Width::Hugeint),
            Err(_) if rest.is_empty() => return None,
            Err(_) => {}
        }
    }
    let is_plain = is_short && fraction_is(|digit| digit.is_ascii_digit());
    (is_plain || number.parse::<f64>().is_ok_and(f64::is_finite)).then_some(Width::Double)
}

/// The forms that dbt reads: a date, then ` HH:MM:SS` or an ISO time after `T`.
pub fn moment(value: &str) -> Option<ColumnType> {
    let end = value.bytes().position(|byte| matches!(byte, b' ' | b'T'));
    let (date, time) = value.split_at(end.unwrap_or(value.len()));
    // `strptime` is slow, and needed only where zeros have been left out.
    if iso::date(date).is_none() {
        civil::Date::strptime("%Y-%m-%d", date).ok().filter(|_| date.find('-') == Some(4))?;
    }
    let Some(zoned) = time.strip_prefix('T') else {
        let is_time = || {
            time.len() == 9 && iso::time(&time[1..]).is_some()
                || civil::Time::strptime(" %H:%M:%S", time).is_ok()
        };
        return if time.is_empty() {
            Some(ColumnType::Date)
        } else {
            is_time().then_some(ColumnType::Timestamp)
        };
    };
    let (clock, offset) = zoned.split_at(zoned.find(['Z', '+', '-']).unwrap_or(zoned.len()));
    clock.parse::<civil::Time>().ok().filter(|_| clock.contains(':'))?;
    if !offset.is_empty() {
        value.parse::<jiff::Timestamp>().ok()?;
    }
    let is_utc = !offset.contains(|c: char| c.is_ascii_digit() && c != '0');
    Some(if is_utc { ColumnType::Timestamp } else { ColumnType::Instant })
}

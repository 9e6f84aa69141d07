//! The types of a CSV file's columns: dbt's choice, except where that fails or loses data.

use std::borrow::Cow;

use jiff::civil;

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

    pub(super) fn normalize(self, value: &str) -> Option<Cow<'_, str>> {
        match self {
            Self::Text => (!matches!(value, "" | "null" | "NULL" | "Null")).then_some(value.into()),
            _ if is_null(value) => None,
            Self::Number { decimal_separator, .. } => plain_number(value.trim(), decimal_separator),
            _ => Some(value.trim().into()),
        }
    }
}

fn is_null(value: &str) -> bool {
    value.trim().is_empty() || value.trim().eq_ignore_ascii_case("null")
}

/// Fails with the index of a value if the column reads as different numbers in two ways.
pub fn infer<'a>(
    values: impl Iterator<Item = &'a str> + Clone,
    decimal_separator: Option<char>,
    may_use_comma: bool,
) -> Result<ColumnType, usize> {
    let present = values.clone().filter(|value| !is_null(value)).map(str::trim);
    let numbers = |decimal_separator| {
        let widths = present.clone().map(|value| width(&plain_number(value, decimal_separator)?));
        let (mut widest, mut exact_as_double) = (Width::Integer, true);
        for (value, width) in present.clone().zip(widths) {
            widest = widest.max(width?);
            exact_as_double &= width? == Width::Double || value.len() <= 15;
        }
        (widest != Width::Double || exact_as_double)
            .then_some(ColumnType::Number { width: widest, decimal_separator })
    };
    let number = match decimal_separator {
        Some(declared) => numbers(declared),
        None => match values.clone().position(|value| value.contains(',')) {
            Some(row) if may_use_comma => match (numbers('.'), numbers(',')) {
                (Some(_), Some(_)) => return Err(row),
                (point, comma) => point.or(comma),
            },
            _ => numbers('.'),
        },
    };
    if let Some(number) = number {
        return Ok(number);
    }
    if present
        .clone()
        .all(|value| ["true", "false"].iter().any(|word| value.eq_ignore_ascii_case(word)))
    {
        return Ok(ColumnType::Boolean);
    }
    let moments = [ColumnType::Date, ColumnType::Timestamp, ColumnType::Instant];
    let widest = present.map(moment).try_fold(0, |widest, found| {
        Some(widest.max(moments.iter().position(|kind| Some(*kind) == found)?))
    });
    Ok(widest.map_or(ColumnType::Text, |index| moments[index]))
}

/// Respells a number with a decimal point and no separators between its thousands.
fn plain_number(value: &str, decimal_separator: char) -> Option<Cow<'_, str>> {
    let grouping = if decimal_separator == ',' { '.' } else { ',' };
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
    (well_grouped && !fraction.contains(grouping))
        .then(|| value.replace(grouping, "").replace(decimal_separator, ".").into())
}

fn width(number: &str) -> Option<Width> {
    let digits = number.strip_prefix(['-', '+']).unwrap_or(number);
    // A leading zero marks a code, such as a postcode, rather than a quantity.
    match digits.as_bytes() {
        [b'0', b'0'..=b'9', ..] => return None,
        [b'0'..=b'9' | b'.', ..] => {}
        _ => return None,
    }
    let whole =
        number.split_once('.').filter(|(_, fraction)| fraction.bytes().all(|digit| digit == b'0'));
    let whole = whole.map_or(number, |(whole, _)| whole);
    match whole.parse::<i128>() {
        Ok(value) if i32::try_from(value).is_ok() => Some(Width::Integer),
        Ok(value) if i64::try_from(value).is_ok() => Some(Width::Bigint),
        Ok(_) => Some(Width::Hugeint),
        Err(_) if digits.bytes().all(|digit| digit.is_ascii_digit()) => None,
        Err(_) => number.parse::<f64>().is_ok_and(f64::is_finite).then_some(Width::Double),
    }
}

/// The forms that dbt reads: a date, then ` HH:MM:SS` or an ISO time after `T`.
fn moment(value: &str) -> Option<ColumnType> {
    let (date, time) = value.split_at(value.find([' ', 'T']).unwrap_or(value.len()));
    if date.find('-') != Some(4) {
        return None;
    }
    civil::Date::strptime("%Y-%m-%d", date).ok()?;
    let Some(iso) = time.strip_prefix('T') else {
        let is_time = || civil::Time::strptime(" %H:%M:%S", time).is_ok();
        return if time.is_empty() {
            Some(ColumnType::Date)
        } else {
            is_time().then_some(ColumnType::Timestamp)
        };
    };
    let (clock, offset) = iso.split_at(iso.find(['Z', '+', '-']).unwrap_or(iso.len()));
    clock.parse::<civil::Time>().ok().filter(|_| clock.contains(':'))?;
    if !offset.is_empty() {
        value.parse::<jiff::Timestamp>().ok()?;
    }
    let is_utc = !offset.contains(|c: char| c.is_ascii_digit() && c != '0');
    Some(if is_utc { ColumnType::Timestamp } else { ColumnType::Instant })
}

//! Which type a value has, and which other types hold it with nothing lost.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;

use crate::formats::records::time::{self, DAY, SECOND};
use crate::formats::records::{DataType, Value, json};
use crate::ingest::schema::EXACT_AS_DOUBLE;

/// Unless a hint says so, a number is a time only from 1973 on: anything less is likely a count.
const EPOCH_SECONDS: std::ops::Range<f64> = 1e8..1e11;

/// A value as its column stores it. Times are microseconds, and dates are days.
#[derive(Debug, PartialEq)]
pub enum Scalar<'a> {
    Text(Cow<'a, str>),
    Int(i64),
    Float(f64),
    Bool(bool),
    Decimal(i128),
    Bytes(Vec<u8>),
}

/// The type of the column that this value would create. It always holds the value.
pub fn natural_type(value: &Value<'_>) -> DataType {
    match value {
        Value::Bool(_) => DataType::Bool,
        Value::Int(_) => DataType::Bigint,
        Value::Float(_) => DataType::Double,
        Value::Number(digits) if fraction(digits).is_some() => DataType::Double,
        Value::Text(text) if time::timestamp(text).is_some() => DataType::Timestamp,
        Value::List(_) | Value::Object(_) => DataType::Json,
        Value::Null | Value::Number(_) | Value::Text(_) => DataType::Text,
    }
}

pub fn coerce<'a>(value: &'a Value<'_>, to: DataType, is_hinted: bool) -> Option<Scalar<'a>> {
    match (to, value) {
        (DataType::Json, Value::Text(text)) => {
            json::parse(text).ok().map(|_| Scalar::Text(Cow::Borrowed(text)))
        }
        (DataType::Json, _) => Some(Scalar::Text(json::write(value, false).into())),
        (DataType::Text, _) => text(value).map(Scalar::Text),
        (DataType::Bigint, _) => integer(value).map(Scalar::Int),
        (DataType::Double, _) => double(value).map(Scalar::Float),
        (DataType::Bool, _) => boolean(value).map(Scalar::Bool),
        (DataType::Timestamp, _) => instant(value, is_hinted).map(Scalar::Int),
        (DataType::Date, _) => date(value).map(Scalar::Int),
        (DataType::Time, _) => time::time(value.as_str()?).map(Scalar::Int),
        (DataType::Binary, _) => BASE64_STANDARD.decode(value.as_str()?).ok().map(Scalar::Bytes),
        (DataType::Decimal { precision, scale }, _) => {
            let (digits, exponent) = significand(&text(value)?)?;
            let shift = u32::try_from(exponent.checked_add(scale.into())?).ok()?;
            let units = digits.checked_mul(10_i128.checked_pow(shift)?)?;
            (units.unsigned_abs() < 10_u128.pow(precision.into())).then_some(Scalar::Decimal(units))
        }
    }
}

/// Numbers and booleans are spelt as Python spells them, since dlt's rows hold them so.
fn text<'a>(value: &'a Value<'_>) -> Option<Cow<'a, str>> {
    Some(match value {
        Value::Text(text) | Value::Number(text) => Cow::Borrowed(text),
        Value::Bool(true) => "True".into(),
        Value::Bool(false) => "False".into(),
        Value::Int(number) => number.to_string().into(),
        Value::Float(number) => {
            let spelt = format!("{number:?}");
            let parts = spelt.split_once('e');
            let parts =
                parts.and_then(|(digits, power)| Some((digits, power.parse::<i32>().ok()?)));
            parts.map(|(digits, power)| format!("{digits}e{power:+03}")).unwrap_or(spelt).into()
        }
        Value::Null | Value::List(_) | Value::Object(_) => return None,
    })
}

/// A number as digits with no zeros at their end, and a power of ten. A leading zero marks a
/// code, which is no number.
fn significand(text: &str) -> Option<(i128, i32)> {
    let (number, power) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
    let (whole, fraction) = number.split_once('.').unwrap_or((number, ""));
    let (unsigned, fraction) =
        (whole.strip_prefix('-').unwrap_or(whole), fraction.trim_end_matches('0'));
    let mut all_digits = unsigned.bytes().chain(fraction.bytes());
    if unsigned.len() > 1 && unsigned.starts_with('0') || !all_digits.all(|b| b.is_ascii_digit()) {
        return None;
    }
    let mut digits: i128 = [whole, fraction].concat().parse().ok()?;
    let mut exponent = power.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
    while digits != 0 && digits % 10 == 0 {
        (digits, exponent) = (digits / 10, exponent.checked_add(1)?);
    }
    Some((digits, if digits == 0 { 0 } else { exponent }))
}

/// A number written with a point or an exponent, which its writer meant as a double.
fn fraction(digits: &str) -> Option<f64> {
    digits
        .contains(['.', 'e', 'E'])
        .then(|| digits.parse().ok())
        .flatten()
        .filter(|n: &f64| n.is_finite())
}

fn integer(value: &Value<'_>) -> Option<i64> {
    match value {
        Value::Int(number) => Some(*number),
        Value::Float(number) => {
            (number.fract() == 0.0 && number.abs() < i64::MAX as f64).then_some(*number as i64)
        }
        Value::Number(digits) => {
            let (digits, exponent) = significand(digits)?;
            digits.checked_mul(10_i128.checked_pow(exponent.try_into().ok()?)?)?.try_into().ok()
        }
        Value::Text(text) => text.parse().ok().filter(|number: &i64| number.to_string() == *text),
        _ => None,
    }
}

fn double(value: &Value<'_>) -> Option<f64> {
    match value {
        Value::Float(number) => Some(*number),
        Value::Int(number) => (number.unsigned_abs() <= EXACT_AS_DOUBLE).then_some(*number as f64),
        Value::Number(digits) => {
            fraction(digits).or_else(|| double(&Value::Int(digits.parse().ok()?)))
        }
        Value::Text(text) => {
            let (written, number) = (significand(text)?, text.parse::<f64>().ok()?);
            (significand(&format!("{number:e}"))? == written).then_some(number)
        }
        _ => None,
    }
}

fn boolean(value: &Value<'_>) -> Option<bool> {
    match value {
        Value::Bool(value) => Some(*value),
        Value::Text(word) => match word.to_ascii_lowercase().as_str() {
            "yes" | "true" | "t" | "y" | "1" => Some(true),
            "no" | "false" | "f" | "n" | "0" => Some(false),
            _ => None,
        },
        number => integer(number).filter(|bit| (0..=1).contains(bit)).map(|bit| bit == 1),
    }
}

fn instant(value: &Value<'_>, is_hinted: bool) -> Option<i64> {
    value.as_str().and_then(time::instant).or_else(|| {
        let seconds = double(value)?;
        let is_time = EPOCH_SECONDS.contains(&seconds)
            || is_hinted && seconds.abs() < EPOCH_SECONDS.end / 2.0;
        is_time.then(|| (seconds * SECOND as f64).round() as i64)
    })
}

/// Also `20240301`, and a timestamp at midnight.
fn date(value: &Value<'_>) -> Option<i64> {
    let text = text(value)?;
    if text.len() == 8 && text.is_ascii() {
        return time::date(&format!("{}-{}-{}", &text[..4], &text[4..6], &text[6..]));
    }
    time::instant(&text).filter(|micros| micros % DAY == 0).map(|micros| micros / DAY)
}

#[cfg(test)]
mod tests {
    use super::*;

    const PRICE: DataType = DataType::Decimal { precision: 5, scale: 2 };

    #[test]
    fn a_conversion_that_would_lose_something_is_refused() {
        for (written, to) in [
            (r#""007""#, DataType::Bigint),
            (r#""+49""#, DataType::Bigint),
            ("9223372036854775808", DataType::Bigint),
            ("9007199254740993", DataType::Double),
            (r#""01.5""#, DataType::Double),
            (r#""0.12345678901234567891""#, DataType::Double),
            (r#""nan""#, DataType::Double),
            ("5", DataType::Bool),
            ("7", DataType::Timestamp),
            (r#""2024-03-01T10:00:00Z""#, DataType::Date),
            ("1.005", PRICE),
            ("1000", PRICE),
            (r#""""#, PRICE),
        ] {
            assert_eq!(
                coerce(&json::parse(written).unwrap(), to, false),
                None,
                "{written} as {to}"
            );
        }
    }

    #[test]
    fn an_exact_conversion_is_made() {
        for (written, to, expected) in [
            ("1e16", DataType::Text, Scalar::Text("1e+16".into())),
            (r#""-0.50""#, PRICE, Scalar::Decimal(-50)),
            ("1e2", PRICE, Scalar::Decimal(10000)),
            (r#""2.50""#, DataType::Double, Scalar::Float(2.5)),
            ("19700102", DataType::Date, Scalar::Int(1)),
        ] {
            assert_eq!(coerce(&json::parse(written).unwrap(), to, false), Some(expected));
        }
    }
}

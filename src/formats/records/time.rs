//! ISO dates and times as numbers. Every string of every record may pass through here, so a
//! string that is not one is turned away within a few bytes.

use jiff::{Timestamp, civil};

pub const SECOND: i64 = 1_000_000;
pub const DAY: i64 = 86_400 * SECOND;

fn two_digits(bytes: &[u8]) -> Option<i64> {
    match bytes {
        [tens @ b'0'..=b'9', ones @ b'0'..=b'9'] => {
            Some(i64::from((tens - b'0') * 10 + (ones - b'0')))
        }
        _ => None,
    }
}

/// `2024-03-01`, as days since 1970.
pub fn date(text: &str) -> Option<i64> {
    let bytes @ [_, _, _, _, b'-', _, _, b'-', _, _] = text.as_bytes() else { return None };
    let year = two_digits(&bytes[..2])? * 100 + two_digits(&bytes[2..4])?;
    let (month, day) = (two_digits(&bytes[5..7])?, two_digits(&bytes[8..])?);
    let date = civil::Date::new(year as i16, month as i8, day as i8).ok().filter(|_| year > 0)?;
    Some(date.duration_since(civil::date(1970, 1, 1)).as_hours() / 24)
}

/// `10:20`, `10:20:30` or `10:20:30.123`, as microseconds since midnight.
pub fn time(text: &str) -> Option<i64> {
    let (clock, fraction) = text.as_bytes().split_at(text.len().min(8));
    let seconds = match clock {
        [_, _, b':', _, _] => 0,
        [_, _, b':', _, _, b':', seconds @ ..] => two_digits(seconds)?,
        _ => return None,
    };
    let micros = match fraction {
        [] => 0,
        [b'.' | b',', digits @ ..]
            if !digits.is_empty() && digits.iter().all(u8::is_ascii_digit) =>
        {
            let padded = digits.iter().chain(b"00000").take(6);
            padded.fold(0, |sum, digit| sum * 10 + i64::from(digit - b'0'))
        }
        _ => return None,
    };
    let (hours, minutes) = (two_digits(&clock[..2])?, two_digits(&clock[3..5])?);
    (hours < 24 && minutes < 60 && seconds < 60)
        .then_some((hours * 3600 + minutes * 60 + seconds) * SECOND + micros)
}

/// A date with a time, as microseconds since 1970. With no offset it is in UTC.
pub fn timestamp(text: &str) -> Option<i64> {
    let days = date(text.get(..10)?)?;
    let rest = text[10..].strip_prefix(['T', ' '])?;
    let zone = rest.bytes().position(|byte| matches!(byte, b'Z' | b'+' | b'-'));
    let (clock, zone) = rest.split_at(zone.unwrap_or(rest.len()));
    let offset = match zone.as_bytes() {
        [] | [b'Z'] => 0,
        [sign @ (b'+' | b'-'), digits @ ..] => {
            let minutes = match digits {
                [_, _] => 0,
                [_, _, b':', minutes @ ..] | [_, _, minutes @ ..] => two_digits(minutes)?,
                _ => return None,
            };
            let hours = two_digits(&digits[..2]).filter(|hours| *hours < 24 && minutes < 60)?;
            (hours * 60 + minutes) * if *sign == b'+' { 60 } else { -60 }
        }
        _ => return None,
    };
    Some(days * DAY + time(clock)? - offset * SECOND)
}

/// A timestamp, or the start of a date.
pub fn instant(text: &str) -> Option<i64> {
    timestamp(text).or_else(|| Some(date(text)? * DAY))
}

/// `2024-03-01T10:20:30Z`
pub fn spell(micros: i64) -> Option<String> {
    Timestamp::from_microsecond(micros).ok().map(|instant| instant.to_string())
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::test_runner::RngSeed;

    use super::*;

    proptest! {
        #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), ..Default::default() })]

        #[test]
        fn timestamps_read_as_jiff_reads_them(
            text in r"(19|20)[0-9]{2}-[01][0-9]-[0-3][0-9]T[0-2][0-9]:[0-5][0-9](:[0-5][0-9](\.[0-9]{1,6})?)?(Z|[+-][01][0-9](:?[0-5]0)?)"
        ) {
            let expected = text.parse::<Timestamp>().ok().map(Timestamp::as_microsecond);
            prop_assert_eq!(timestamp(&text), expected);
        }

        #[test]
        fn other_text_is_no_timestamp(tail in "[0-9:+.Zé-]{0,12}") {
            prop_assert_eq!(timestamp(&format!("2024-03-01T{tail}é")), None);
        }
    }
}

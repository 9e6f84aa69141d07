//! Dates, times and durations to and from text.

use jiff::civil::Time;
use jiff::fmt::strtime::{self, BrokenDownTime};
use jiff::fmt::temporal::Pieces;
use jiff::tz::Offset;

use super::{DAY, SECOND, Temporal, Zone};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::limits::push_text;

impl Temporal {
    /// `precision` is Python's `timespec`. A duration has no ISO form, and gives its `str`.
    pub fn isoformat(&self, separator: &str, precision: &str) -> String {
        let offset = self.zone().map(|zone| zone.offset_text(":")).unwrap_or_default();
        match self {
            Self::Date(date) => date.to_string(),
            Self::Time(time, _) => clock(*time, precision) + &offset,
            Self::DateTime(civil, _) => {
                format!("{}{separator}{}{offset}", civil.date(), clock(civil.time(), precision))
            }
            Self::Delta(micros) => {
                let time = super::shift(super::EPOCH, micros.rem_euclid(DAY)).unwrap_or_default();
                let clock = clock(time.time(), precision);
                let clock = clock.strip_prefix('0').unwrap_or(&clock);
                match micros.div_euclid(DAY) {
                    0 => clock.to_owned(),
                    days @ (1 | -1) => format!("{days} day, {clock}"),
                    days => format!("{days} days, {clock}"),
                }
            }
        }
    }

    pub fn repr(&self) -> String {
        let mut fields = self.fields();
        let mut parts: Vec<_> = if let Self::Delta(_) = self {
            fields.retain(|(_, value)| *value != 0);
            fields.iter().map(|(name, value)| format!("{name}={value}")).collect()
        } else {
            while fields.pop_if(|field| matches!(field, ("second" | "microsecond", 0))).is_some() {}
            fields.iter().map(|(_, value)| value.to_string()).collect()
        };
        parts.extend(self.zone().map(|zone| format!("tzinfo=<{zone}>")));
        let arguments = if parts.is_empty() { "0".to_owned() } else { parts.join(", ") };
        format!("datetime.{}({arguments})", self.type_name())
    }

    pub fn strftime(&self, format: &str) -> Result<String> {
        let (civil, zone) = (self.civil(), self.zone());
        let (mut out, mut rest) = (String::new(), format);
        while let Some(start) = rest.find('%') {
            push_text(&mut out, &rest[..start])?;
            let mut chars = rest[start + 1..].trim_start_matches(['-', '_', '0', '^', '#']).chars();
            chars.next();
            let directive = &rest[start..rest.len() - chars.as_str().len()];
            rest = chars.as_str();
            out.push_str(&match directive {
                "%f" => format!("{:06}", civil.subsec_nanosecond() / 1000),
                "%y" => format!("{:02}", civil.year() % 100),
                "%s" => self.instant().div_euclid(SECOND).to_string(),
                "%z" => zone.map(|zone| zone.offset_text("")).unwrap_or_default(),
                "%Z" => zone.map(Zone::abbreviation).unwrap_or_default(),
                "%c" | "%x" | "%X" => self.strftime(&in_c_locale(directive))?,
                // Like C's `strftime`, leave alone what is not understood.
                _ => strtime::format(directive, civil).unwrap_or_else(|_| directive.to_owned()),
            });
        }
        push_text(&mut out, rest)?;
        Ok(out)
    }
}

fn clock(time: Time, precision: &str) -> String {
    let micros = time.subsec_nanosecond() / 1000;
    let mut text =
        format!("{:02}:{:02}:{:02}.{micros:06}", time.hour(), time.minute(), time.second());
    text.truncate(match precision {
        "hours" => 2,
        "minutes" => 5,
        "milliseconds" => 12,
        "microseconds" => 15,
        "auto" if micros != 0 => 15,
        _ => 8,
    });
    text
}

fn in_c_locale(format: &str) -> String {
    format.replace("%c", "%a %b %e %H:%M:%S %Y").replace("%x", "%m/%d/%y").replace("%X", "%H:%M:%S")
}

fn zone_of(offset: Option<Offset>) -> Result<Option<Zone>> {
    offset.map(|offset| Zone::fixed(i128::from(offset.seconds()) * SECOND)).transpose()
}

pub fn strptime(text: &str, format: &str) -> Result<Temporal> {
    let mismatch = || Diagnostic::error(format!("`{text}` does not match the format `{format}`"));
    let format = in_c_locale(format);
    // Python's `%z` and `%Z` accept several spellings, where jiff wants to be told which.
    let spellings = [("%z", "UTC"), ("%:z", "GMT"), ("Z", "UTC")];
    let (mut parsed, offset) = (spellings.into_iter())
        .find_map(|(offset, name)| {
            let parsed =
                BrokenDownTime::parse(format.replace("%z", offset).replace("%Z", name), text)
                    .ok()?;
            let offset = if offset == "Z" { Some(Offset::UTC) } else { parsed.offset() };
            Some((parsed, offset))
        })
        .ok_or_else(mismatch)?;
    let date = parsed.to_date().or_else(|_| {
        parsed.set_year(parsed.year().or(Some(1900)))?;
        if parsed.day_of_year().is_none() {
            parsed.set_month(parsed.month().or(Some(1)))?;
            parsed.set_day(parsed.day().or(Some(1)))?;
        }
        parsed.set_weekday(None);
        parsed.to_date()
    });
    let time = (|| {
        parsed.set_hour(parsed.hour().or(Some(0)))?;
        parsed.set_minute(parsed.minute().or(Some(0)))?;
        parsed.set_second(parsed.second().or(Some(0)))?;
        parsed.to_time()
    })();
    match (date, time) {
        (Ok(date), Ok(time)) if date.year() >= 1 => {
            Ok(Temporal::DateTime(date.to_datetime(to_micros(time)), zone_of(offset)?))
        }
        _ => Err(mismatch()),
    }
}

/// `datetime.fromisoformat`
pub fn parse_iso(text: &str) -> Result<Temporal> {
    let Some(pieces) = Pieces::parse(text).ok().filter(|it| it.date().year() >= 1) else {
        bail!("`{text}` is not a date or time in ISO format");
    };
    let civil = pieces.date().to_datetime(to_micros(pieces.time().unwrap_or_default()));
    Ok(Temporal::DateTime(civil, zone_of(pieces.to_numeric_offset())?))
}

/// `time.fromisoformat`
pub fn parse_iso_time(text: &str) -> Result<Temporal> {
    match parse_iso(&format!("1900-01-01T{text}")) {
        Ok(moment) => Ok(Temporal::Time(moment.civil().time(), moment.zone().cloned())),
        Err(_) => bail!("`{text}` is not a time in ISO format"),
    }
}

fn to_micros(time: Time) -> Time {
    time.with().nanosecond(0).build().unwrap_or(time)
}

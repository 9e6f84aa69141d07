//! The attributes and methods of dates, times and durations.

use jiff::civil::DateTime;

use super::{DAY, SECOND, Temporal, Zone, micros};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::values::{Kind, Number, among, sequence};
use crate::template::{Args, Value};

pub const DATE_FIELDS: [&str; 3] = ["year", "month", "day"];
const TIME_FIELDS: [&str; 4] = ["hour", "minute", "second", "microsecond"];

/// The ordinal of 1 January 1970, when 1 January of year 1 is day 1.
const EPOCH_ORDINAL: i128 = 719_163;

pub fn methods(temporal: &Temporal) -> &'static str {
    match temporal {
        Temporal::Date(_) => {
            "ctime isocalendar isoformat isoweekday replace strftime timetuple toordinal weekday"
        }
        Temporal::Time(..) => "isoformat replace strftime tzname utcoffset",
        Temporal::DateTime(..) => {
            "astimezone ctime date dst isocalendar isoformat isoweekday replace strftime time \
            timestamp timetuple timetz toordinal tzname utcoffset weekday"
        }
        Temporal::Delta(_) => "total_seconds",
    }
}

impl Temporal {
    pub fn from_ordinal(ordinal: i64) -> Result<DateTime> {
        super::shift(super::EPOCH, (i128::from(ordinal) - EPOCH_ORDINAL) * DAY)
    }

    /// The names and values of the fields that this type has, in the constructor's order.
    pub(super) fn fields(&self) -> Vec<(&'static str, i64)> {
        let it = self.civil();
        let date =
            DATE_FIELDS.into_iter().zip([it.year().into(), it.month().into(), it.day().into()]);
        let micros = (it.subsec_nanosecond() / 1000).into();
        let time = TIME_FIELDS.into_iter().zip([
            it.hour().into(),
            it.minute().into(),
            it.second().into(),
            micros,
        ]);
        match *self {
            Self::Date(_) => date.collect(),
            Self::Time(..) => time.collect(),
            Self::DateTime(..) => date.chain(time).collect(),
            Self::Delta(micros) => vec![
                ("days", micros.div_euclid(DAY) as i64),
                ("seconds", (micros.rem_euclid(DAY) / SECOND) as i64),
                ("microseconds", micros.rem_euclid(SECOND) as i64),
            ],
        }
    }

    /// A value of the same type with some fields changed. The constructors use this too.
    pub fn replace(&self, args: &Args) -> Result<Self> {
        let mut fields = self.fields();
        for (index, (name, value)) in fields.iter_mut().enumerate() {
            *value = args.optional_integer(index, name)?.unwrap_or(*value);
        }
        let field = |name: &str, range: std::ops::RangeInclusive<i64>| match fields
            .iter()
            .find(|it| it.0 == name)
            .map_or(*range.start(), |it| it.1)
        {
            value if range.contains(&value) => Ok(value),
            value => bail!("{name} must be in {}..{}, not {value}", range.start(), range.end()),
        };
        let civil = DateTime::new(
            field("year", 1..=9999)? as i16,
            field("month", 1..=12)? as i8,
            field("day", 1..=31)? as i8,
            field("hour", 0..=23)? as i8,
            field("minute", 0..=59)? as i8,
            field("second", 0..=59)? as i8,
            field("microsecond", 0..=999_999)? as i32 * 1000,
        )
        .map_err(|_| Diagnostic::error("day is out of range for the month"))?;
        let zone = match args.given(fields.len(), "tzinfo") {
            Some(_) => Zone::argument(args, fields.len(), "tzinfo")?,
            None => self.zone().cloned(),
        };
        Ok(match self {
            Self::Date(_) => Self::Date(civil.date()),
            Self::Time(..) => Self::Time(civil.time(), zone),
            _ => Self::DateTime(civil, zone),
        })
    }

    pub(super) fn attribute(&self, name: &str) -> Option<Value> {
        if name == "tzinfo" && matches!(self, Self::Time(..) | Self::DateTime(..)) {
            return Some(self.zone().cloned().map(Value::from_object).into());
        }
        self.fields().into_iter().find(|field| field.0 == name).map(|field| field.1.into())
    }

    pub(super) fn method(&self, args: &Args) -> Result<Option<Value>> {
        if !among(methods(self), &args.name) {
            return Ok(None);
        }
        let (civil, zone) = (self.civil(), self.zone());
        let weekday = civil.weekday().to_monday_zero_offset();
        Ok(Some(match args.name.as_str() {
            "strftime" => self.strftime(&args.text(0, "format")?)?.into(),
            "ctime" => self.strftime("%c")?.into(),
            "isoformat" => {
                let has_separator = matches!(self, Self::DateTime(..));
                let separator = args.optional_text(0, "sep").filter(|_| has_separator);
                let precision = args.optional_text(has_separator.into(), "timespec");
                let (separator, precision) = (separator.as_deref(), precision.as_deref());
                self.isoformat(separator.unwrap_or("T"), precision.unwrap_or("auto")).into()
            }
            "replace" => self.replace(args)?.into(),
            "date" => Self::Date(civil.date()).into(),
            "time" => Self::Time(civil.time(), None).into(),
            "timetz" => Self::Time(civil.time(), zone.cloned()).into(),
            "weekday" => weekday.into(),
            "isoweekday" => (weekday + 1).into(),
            "isocalendar" => {
                let week = civil.date().iso_week_date();
                let fields = [week.year(), week.week().into(), (weekday + 1).into()];
                sequence(Kind::Named(&["year", "week", "weekday"]), fields.map(Value::from))
            }
            "timetuple" => {
                let names = &[
                    "tm_year", "tm_mon", "tm_mday", "tm_hour", "tm_min", "tm_sec", "tm_wday",
                    "tm_yday", "tm_isdst",
                ];
                let fields =
                    Self::DateTime(civil, None).fields().into_iter().take(6).map(|it| it.1);
                let summer = zone.map_or(-1, |zone| zone.is_summer().into());
                let rest = [weekday.into(), civil.day_of_year().into(), summer];
                sequence(Kind::Named(names), fields.chain(rest).map(Value::from))
            }
            "toordinal" => Number::Int(micros(civil).div_euclid(DAY) + EPOCH_ORDINAL).into(),
            "timestamp" => (self.instant() as f64 / SECOND as f64).into(),
            "total_seconds" => (self.position() as f64 / SECOND as f64).into(),
            "astimezone" => {
                let zone = Zone::argument(args, 0, "tz")?.unwrap_or_else(Zone::system);
                Self::at(self.instant(), Some(&zone))?.into()
            }
            name => zone.and_then(|zone| zone.describe(name)).into(),
        }))
    }
}

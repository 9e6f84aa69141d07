//! Time zones, which behave as pytz's do.

use std::fmt;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::{AmbiguousOffset, Offset, TimeZone};

use super::{SECOND, Temporal, micros};
use crate::diagnostic::Result;
use crate::template::values::{cast, type_name};
use crate::template::{Args, Error, Object, ObjectRepr, State, Value, method};

/// A zone together with one of its offsets. A datetime keeps that offset through arithmetic, and
/// only `localize`, `normalize` and `astimezone` choose another.
#[derive(Clone, Debug)]
pub struct Zone {
    rules: TimeZone,
    seconds: i32,
    abbreviation: Arc<str>,
    summer: bool,
}

impl Zone {
    /// As in pytz, a zone starts out at its oldest offset, local mean time to the minute.
    pub fn new(rules: TimeZone) -> Self {
        let is_fixed = rules.to_fixed_offset().is_ok();
        let mut zone =
            Self { rules, seconds: 0, abbreviation: "".into(), summer: false }.at(i128::MIN);
        if !is_fixed {
            zone.seconds = (zone.seconds + 30).div_euclid(60) * 60;
        }
        zone
    }

    pub fn named(name: &str) -> Result<Self> {
        match TimeZone::get(name) {
            Ok(rules) => Ok(Self::new(rules)),
            Err(_) => bail!("unknown time zone `{name}`"),
        }
    }

    pub fn fixed(micros: i128) -> Result<Self> {
        let seconds = i32::try_from(micros / SECOND).ok().filter(|it| it.unsigned_abs() < 86_400);
        match seconds.and_then(|seconds| Offset::from_seconds(seconds).ok()) {
            Some(offset) => Ok(Self::new(TimeZone::fixed(offset))),
            None => bail!("an offset from UTC must be less than a day"),
        }
    }

    pub fn utc() -> Self {
        Self::new(TimeZone::UTC)
    }

    pub fn system() -> Self {
        Self::new(TimeZone::system())
    }

    pub fn argument(args: &Args, index: usize, name: &str) -> Result<Option<Self>> {
        let zone = |value: Value| match cast::<Self>(&value) {
            Some(zone) => Ok(zone.clone()),
            None => bail!("`{name}` must be a time zone, not {}", type_name(&value)),
        };
        args.get(index, name).map(zone).transpose()
    }

    /// Ahead of UTC, in microseconds.
    pub fn offset(&self) -> i128 {
        i128::from(self.seconds) * SECOND
    }

    pub fn is_summer(&self) -> bool {
        self.summer
    }

    /// `+HH`, the separator, `MM`, and the seconds if there are any.
    pub fn offset_text(&self, separator: &str) -> String {
        let (sign, size) = (if self.seconds < 0 { '-' } else { '+' }, self.seconds.abs());
        let seconds =
            if size % 60 > 0 { format!("{separator}{:02}", size % 60) } else { String::new() };
        format!("{sign}{:02}{separator}{:02}{seconds}", size / 3600, size / 60 % 60)
    }

    pub fn abbreviation(&self) -> String {
        match self.rules.iana_name() {
            None if self.rules.to_fixed_offset().is_ok() => self.to_string(),
            _ => self.abbreviation.to_string(),
        }
    }

    /// The zone at the offset in force this many microseconds after the epoch.
    pub fn at(&self, instant: i128) -> Self {
        let (first, last) = (Timestamp::MIN.as_second(), Timestamp::MAX.as_second());
        let second = instant.div_euclid(SECOND).clamp(first.into(), last.into()) as i64;
        let info = self.rules.to_offset_info(Timestamp::from_second(second).unwrap_or_default());
        Self {
            rules: self.rules.clone(),
            seconds: info.offset().seconds(),
            abbreviation: info.abbreviation().into(),
            summer: info.dst().is_dst(),
        }
    }

    /// The zone at the offset in force when its clocks show `civil`. Around a change of the
    /// clocks, `summer` picks the side.
    pub fn localize(&self, civil: DateTime, summer: bool) -> Self {
        let assumed = match self.rules.to_ambiguous_timestamp(civil).offset() {
            AmbiguousOffset::Unambiguous { offset } => offset,
            AmbiguousOffset::Gap { before, after } | AmbiguousOffset::Fold { before, after } => {
                if summer {
                    before
                } else {
                    after
                }
            }
        };
        self.at(micros(civil) - i128::from(assumed.seconds()) * SECOND)
    }

    /// The answer of the method `name`, which a zone shares with its datetimes.
    pub fn describe(&self, name: &str) -> Option<Value> {
        Some(match name {
            "utcoffset" => Temporal::Delta(self.offset()).into(),
            "dst" => Temporal::Delta(i128::from(self.summer) * 3600 * SECOND).into(),
            "tzname" => self.abbreviation().into(),
            _ => return None,
        })
    }

    fn method(&self, args: &Args) -> Result<Option<Value>> {
        let moment = args.get(0, "dt");
        let localized = |civil| self.localize(civil, args.flag(1, "is_dst", false));
        Ok(match (args.name.as_str(), moment.as_ref().and_then(cast)) {
            ("localize", Some(&Temporal::DateTime(civil, None))) => {
                Some(Temporal::DateTime(civil, Some(localized(civil))).into())
            }
            ("localize", _) => bail!("`localize` needs a datetime without a time zone"),
            ("normalize", Some(moment @ Temporal::DateTime(_, Some(_)))) => {
                Some(Temporal::at(moment.instant(), Some(self))?.into())
            }
            ("normalize", _) => bail!("`normalize` needs a datetime with a time zone"),
            (name, Some(moment)) => localized(moment.civil()).describe(name),
            (name, None) => self.describe(name),
        })
    }
}

impl fmt::Display for Zone {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self.rules.iana_name() {
            Some(name) => f.write_str(name),
            None if self.seconds == 0 => f.write_str("UTC"),
            None => write!(f, "UTC{}", self.offset_text(":")),
        }
    }
}

impl Object for Zone {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        (key.as_str()? == "zone").then(|| self.to_string().into())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        name: &str,
        raw: &[Value],
    ) -> Result<Value, Error> {
        method(name, raw, |args| self.method(args))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

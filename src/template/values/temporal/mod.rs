//! Python's dates, times and durations, to the microsecond.

mod methods;
mod text;
mod zone;

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use jiff::SignedDuration;
use jiff::civil::{Date, DateTime, Time};
use jiff::tz::TimeZone;

pub use self::methods::{DATE_FIELDS, methods};
pub use self::text::{parse_iso, parse_iso_time, strptime};
pub use self::zone::Zone;
use super::{Arithmetic, Number, cast};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{DynObject, Error, Object, ObjectRepr, State, Value, method};

pub const SECOND: i128 = 1_000_000;
pub const DAY: i128 = 86_400 * SECOND;
pub const EPOCH: DateTime = DateTime::constant(1970, 1, 1, 0, 0, 0, 0);

#[derive(Clone, Debug)]
pub enum Temporal {
    Date(Date),
    Time(Time, Option<Zone>),
    DateTime(DateTime, Option<Zone>),
    /// In microseconds.
    Delta(i128),
}

pub fn date(date: Date) -> Value {
    Temporal::Date(date).into()
}

pub fn time(time: Time) -> Value {
    Temporal::Time(time, None).into()
}

/// The moment at which the clocks of `zone` show `civil`, or without a zone a naive datetime.
pub fn datetime(civil: DateTime, zone: Option<TimeZone>) -> Value {
    Temporal::DateTime(civil, zone.map(|zone| Zone::new(zone).localize(civil, false))).into()
}

pub fn timedelta(duration: SignedDuration) -> Value {
    Temporal::Delta(duration.as_micros()).into()
}

impl From<Temporal> for Value {
    fn from(temporal: Temporal) -> Self {
        Self::from_object(temporal)
    }
}

fn out_of_range<E>(_: E) -> Diagnostic {
    Diagnostic::error("this date or duration is out of range")
}

/// Microseconds from the epoch to `civil`, as if it were UTC.
fn micros(civil: DateTime) -> i128 {
    civil.duration_since(EPOCH).as_micros()
}

pub fn shift(civil: DateTime, micros: i128) -> Result<DateTime> {
    let duration = SignedDuration::from_micros(micros.try_into().map_err(out_of_range)?);
    civil.checked_add(duration).ok().filter(|it| it.year() >= 1).ok_or_else(|| out_of_range(()))
}

impl Temporal {
    /// A duration, rounded to the microsecond.
    pub fn delta(micros: Number) -> Result<Self> {
        let micros =
            micros.round(0).to_int().filter(|it| it.unsigned_abs() < 1_000_000_000 * DAY as u128);
        micros.map(Self::Delta).ok_or_else(|| out_of_range(()))
    }

    /// The moment this many microseconds after the epoch, in `zone` or else naive in local time.
    pub fn at(instant: i128, zone: Option<&Zone>) -> Result<Self> {
        let current = zone.cloned().unwrap_or_else(Zone::system).at(instant);
        let civil = shift(EPOCH, instant.saturating_add(current.offset()))?;
        Ok(Self::DateTime(civil, zone.and(Some(current))))
    }

    pub fn type_name(&self) -> &'static str {
        match self {
            Self::Date(_) => "date",
            Self::Time(..) => "time",
            Self::DateTime(..) => "datetime",
            Self::Delta(_) => "timedelta",
        }
    }

    /// The calendar and clock, with Python's defaults for whichever is missing.
    pub fn civil(&self) -> DateTime {
        match *self {
            Self::Date(date) => date.into(),
            Self::Time(time, _) => Date::constant(1900, 1, 1).to_datetime(time),
            Self::DateTime(civil, _) => civil,
            Self::Delta(_) => EPOCH,
        }
    }

    pub fn zone(&self) -> Option<&Zone> {
        match self {
            Self::Time(_, zone) | Self::DateTime(_, zone) => zone.as_ref(),
            Self::Date(_) | Self::Delta(_) => None,
        }
    }

    /// A number that orders values of one type, as long as all or none of them have a zone.
    fn position(&self) -> i128 {
        match self {
            Self::Delta(micros) => *micros,
            _ => micros(self.civil()) - self.zone().map_or(0, Zone::offset),
        }
    }

    /// Microseconds since the epoch. A naive datetime is in local time.
    fn instant(&self) -> i128 {
        let local = || Zone::system().localize(self.civil(), true).offset();
        micros(self.civil()) - self.zone().map_or_else(local, Zone::offset)
    }

    fn plus(&self, delta: i128) -> Result<Option<Self>> {
        Ok(Some(match self {
            Self::Date(_) => Self::Date(shift(self.civil(), delta.div_euclid(DAY) * DAY)?.date()),
            Self::DateTime(civil, zone) => Self::DateTime(shift(*civil, delta)?, zone.clone()),
            Self::Delta(micros) => Self::delta(Number::Int(micros + delta))?,
            Self::Time(..) => return Ok(None),
        }))
    }
}

/// `None` unless the two are of one type, and both naive or both aware.
pub fn order(left: &Temporal, right: &Temporal) -> Option<Ordering> {
    let alike =
        left.type_name() == right.type_name() && left.zone().is_some() == right.zone().is_some();
    alike.then(|| left.position().cmp(&right.position()))
}

/// `None` if the operator does not apply to these values.
pub fn calculate(left: &Value, operator: Arithmetic, right: &Value) -> Result<Option<Value>> {
    use Arithmetic::{Add, Divide, FloorDivide, Multiply, Remainder, Subtract};
    use Temporal::{Date, Delta, Time};
    let scale = |micros: &i128, factor: &Value| {
        let scaled =
            Number::of(factor).map(|factor| Number::Int(*micros).calculate(operator, factor));
        scaled.map(|micros| Temporal::delta(micros?)).transpose()
    };
    let result = match (cast::<Temporal>(left), operator, cast::<Temporal>(right)) {
        (Some(moment), Add, Some(Delta(delta))) | (Some(Delta(delta)), Add, Some(moment)) => {
            moment.plus(*delta)?
        }
        // A date ignores all but the whole days, before the sign is changed.
        (Some(date @ Date(_)), Subtract, Some(Delta(delta))) => {
            date.plus(-delta.div_euclid(DAY) * DAY)?
        }
        (Some(moment), Subtract, Some(Delta(delta))) => moment.plus(-delta)?,
        (Some(later), Subtract, Some(earlier)) if !matches!(later, Time(..)) => {
            order(later, earlier).map(|_| Delta(later.position() - earlier.position()))
        }
        (Some(Delta(left)), Divide | FloorDivide, Some(Delta(right))) => {
            return Ok(Some(Number::Int(*left).calculate(operator, Number::Int(*right))?.into()));
        }
        (Some(Delta(left)), Remainder, Some(Delta(right))) => scale(left, &(*right).into())?,
        (Some(Delta(micros)), Multiply | Divide | FloorDivide, None) => scale(micros, right)?,
        (None, Multiply, Some(Delta(micros))) => scale(micros, left)?,
        _ => None,
    };
    Ok(result.map(Value::from))
}

impl Object for Temporal {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.attribute(key.as_str()?)
    }

    fn is_true(self: &Arc<Self>) -> bool {
        !matches!(**self, Self::Delta(0))
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        name: &str,
        raw: &[Value],
    ) -> Result<Value, Error> {
        method(name, raw, |args| self.method(args))
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        order(self, other.downcast_ref()?)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.isoformat(" ", "auto"))
    }
}

//! Python's `Decimal`, which is how fractional numbers arrive from a query.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use super::Arithmetic;
use crate::template::{DynObject, Object, ObjectRepr, Value};

/// The significant digits that Python keeps of a result.
const PRECISION: i32 = 28;
/// Far beyond any double, and far from overflowing.
const MAX_EXPONENT: i32 = 1_000_000;

/// `digits` times ten to the power of `exponent`. Trailing zeros are significant.
#[derive(Clone, Copy, Debug)]
pub struct Decimal {
    digits: i128,
    exponent: i32,
}

/// The number written as `text`. NaN and the infinities become floats; other text stays text.
pub fn decimal(text: &str) -> Value {
    match Decimal::parse(text) {
        Some(decimal) => Value::from_object(decimal),
        None => text.parse::<f64>().map_or_else(|_| text.into(), Value::from),
    }
}

impl From<i128> for Decimal {
    fn from(digits: i128) -> Self {
        Self { digits, exponent: 0 }
    }
}

impl Decimal {
    fn new(digits: i128, exponent: i32) -> Option<Self> {
        (exponent.unsigned_abs() <= MAX_EXPONENT as u32).then_some(Self { digits, exponent })
    }

    pub fn parse(text: &str) -> Option<Self> {
        let (mantissa, exponent) = text.split_once(['e', 'E']).unwrap_or((text, "0"));
        let (whole, fraction) = mantissa.split_once('.').unwrap_or((mantissa, ""));
        let exponent =
            exponent.parse::<i32>().ok()?.checked_sub(fraction.len().try_into().ok()?)?;
        Self::new(format!("{whole}{fraction}").parse().ok()?, exponent)
    }

    pub fn to_float(self) -> f64 {
        match self.exponent {
            0 => self.digits as f64,
            exponent => format!("{}e{exponent}", self.digits).parse().unwrap_or(f64::NAN),
        }
    }

    pub fn to_int(self) -> Option<i128> {
        match self.exponent {
            0.. => self.digits_at(0),
            exponent => Some(power_of_ten(-exponent).map_or(0, |unit| self.digits / unit)),
        }
    }

    pub fn compare(self, other: Self) -> Ordering {
        match self.align(other) {
            Some((left, right, _)) => left.cmp(&right),
            None => self.to_float().total_cmp(&other.to_float()),
        }
    }

    /// `None` if the exact result is out of reach. The divisor must not be zero.
    pub fn calculate(self, operator: Arithmetic, other: Self) -> Option<Self> {
        let aligned = |apply: fn(i128, i128) -> Option<i128>| {
            let (left, right, exponent) = self.align(other)?;
            Self::new(apply(left, right)?, exponent)
        };
        let exact = match operator {
            Arithmetic::Add => aligned(i128::checked_add),
            Arithmetic::Subtract => aligned(i128::checked_sub),
            Arithmetic::Remainder => aligned(i128::checked_rem),
            Arithmetic::FloorDivide => aligned(i128::checked_div).map(|it| it.digits.into()),
            Arithmetic::Multiply => {
                Self::new(self.digits.checked_mul(other.digits)?, self.exponent + other.exponent)
            }
            Arithmetic::Divide => self.divide(other),
            Arithmetic::Power => {
                let power = other.to_int().filter(|it| other.compare((*it).into()).is_eq())?;
                let exponent = self.exponent.checked_mul(power.try_into().ok()?)?;
                Self::new(self.digits.checked_pow(power.try_into().ok()?)?, exponent)
            }
        }?;
        let excess = (exact.width() - PRECISION).max(0);
        Some(exact.round(-(exact.exponent + excess)))
    }

    /// Rounds or pads to `places` after the point. A tie goes to the even neighbour.
    pub fn round(self, places: i32) -> Self {
        let exponent = -places.clamp(-MAX_EXPONENT, MAX_EXPONENT);
        if exponent <= self.exponent {
            return self.digits_at(exponent).map_or(self, |digits| Self { digits, exponent });
        }
        let digits = power_of_ten(exponent - self.exponent).map_or(0, |unit| {
            let (kept, dropped) = (self.digits / unit, (self.digits % unit).abs());
            let away = dropped > unit / 2 || dropped == unit / 2 && kept % 2 != 0;
            kept + self.digits.signum() * i128::from(away)
        });
        Self { digits, exponent }
    }

    /// Long division, carried past the precision so that the result rounds correctly.
    fn divide(self, other: Self) -> Option<Self> {
        let mut quotient =
            Self::new(self.digits.checked_div(other.digits)?, self.exponent - other.exponent)?;
        let mut rest = self.digits % other.digits;
        while rest != 0 && quotient.width() <= PRECISION {
            rest = rest.checked_mul(10)?;
            quotient =
                Self::new(quotient.digits * 10 + rest / other.digits, quotient.exponent - 1)?;
            rest %= other.digits;
        }
        if rest == 0 {
            return Some(quotient);
        }
        // One more digit records that the division did not come out even.
        Self::new(
            quotient.digits.checked_mul(10)? + quotient.digits.signum(),
            quotient.exponent - 1,
        )
    }

    fn width(self) -> i32 {
        self.digits.unsigned_abs().checked_ilog10().map_or(1, |log| log as i32 + 1)
    }

    fn digits_at(self, exponent: i32) -> Option<i128> {
        self.digits.checked_mul(power_of_ten(self.exponent - exponent)?)
    }

    fn align(self, other: Self) -> Option<(i128, i128, i32)> {
        let exponent = self.exponent.min(other.exponent);
        Some((self.digits_at(exponent)?, other.digits_at(exponent)?, exponent))
    }
}

fn power_of_ten(exponent: i32) -> Option<i128> {
    10i128.checked_pow(exponent.try_into().ok()?)
}

impl fmt::Display for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let sign = if self.digits < 0 { "-" } else { "" };
        let magnitude = self.exponent + self.width() - 1;
        let scientific = self.exponent > 0 || magnitude < -6;
        let places = if scientific { self.width() - 1 } else { -self.exponent } as usize;
        let digits = format!("{:01$}", self.digits.unsigned_abs(), places + 1);
        let (whole, fraction) = digits.split_at(digits.len() - places);
        write!(f, "{sign}{whole}{}{fraction}", if places > 0 { "." } else { "" })?;
        if scientific { write!(f, "E{magnitude:+}") } else { Ok(()) }
    }
}

impl Object for Decimal {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.digits != 0
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(self.compare(*other.downcast_ref()?))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{self}")
    }
}

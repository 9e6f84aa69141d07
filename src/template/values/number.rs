//! Python's numbers. Integers have 128 bits here, where Python's have no limit.

use std::cmp::Ordering;

use super::decimal::Decimal;
use super::{Arithmetic, cast};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{Value, ValueKind};

#[derive(Clone, Copy, Debug)]
pub enum Number {
    Int(i128),
    Float(f64),
    Decimal(Decimal),
}

impl Number {
    /// As in Python, a bool is an integer too.
    pub fn of(value: &Value) -> Option<Self> {
        match value.kind() {
            ValueKind::Bool => Some(Self::Int(value.is_true().into())),
            ValueKind::Number => match i128::try_from(value.clone()) {
                Ok(integer) if value.is_integer() => Some(Self::Int(integer)),
                _ => f64::try_from(value.clone()).ok().map(Self::Float),
            },
            _ => cast(value).copied().map(Self::Decimal),
        }
    }

    pub fn to_float(self) -> f64 {
        match self {
            Self::Int(integer) => integer as f64,
            Self::Float(float) => float,
            Self::Decimal(decimal) => decimal.to_float(),
        }
    }

    /// The whole part, if it fits.
    pub fn to_int(self) -> Option<i128> {
        match self {
            Self::Int(integer) => Some(integer),
            Self::Float(float) => (float.abs() < i128::MAX as f64).then_some(float as i128),
            Self::Decimal(decimal) => decimal.to_int(),
        }
    }

    fn to_decimal(self) -> Option<Decimal> {
        match self {
            Self::Int(integer) => Some(integer.into()),
            Self::Float(_) => None,
            Self::Decimal(decimal) => Some(decimal),
        }
    }

    pub fn compare(self, other: Self) -> Option<Ordering> {
        match (self.to_decimal(), other.to_decimal()) {
            (Some(left), Some(right)) => Some(left.compare(right)),
            _ => self.to_float().partial_cmp(&other.to_float()),
        }
    }

    pub fn negated(self) -> Result<Self> {
        match self {
            Self::Float(float) => Ok(Self::Float(-float)),
            exact => Self::Int(0).calculate(Arithmetic::Subtract, exact),
        }
    }

    pub fn calculate(self, operator: Arithmetic, other: Self) -> Result<Self> {
        use Arithmetic::{Divide, FloorDivide, Power, Remainder};
        let (left, right) = (self.to_float(), other.to_float());
        let inverts = operator == Power && right < 0.0;
        if matches!(operator, Divide | FloorDivide | Remainder) && right == 0.0
            || inverts && left == 0.0
        {
            bail!("division by zero");
        }
        let float = || calculate_floats(left, operator, right);
        Ok(match (self, other) {
            (Self::Int(_), Self::Int(_)) if operator == Divide || inverts => Self::Float(float()),
            (Self::Int(left), Self::Int(right)) => {
                Self::Int(calculate_integers(left, operator, right).ok_or_else(|| {
                    Diagnostic::error("this integer would need more than 128 bits")
                })?)
            }
            _ => match self.to_decimal().zip(other.to_decimal()) {
                Some((left, right)) => (left.calculate(operator, right))
                    .or_else(|| Decimal::parse(&format!("{:e}", float())))
                    .map_or_else(|| Self::Float(float()), Self::Decimal),
                None => Self::Float(float()),
            },
        })
    }

    /// Python's `round` with a number of digits: a tie goes to the even neighbour.
    pub fn round(self, digits: i32) -> Self {
        match self {
            Self::Float(float) if digits >= 0 => Self::Float(
                format!("{float:.0$}", digits.min(400) as usize).parse().unwrap_or(float),
            ),
            Self::Float(float) => {
                let unit = 10f64.powi(digits.max(-308).abs());
                Self::Float((float / unit).round_ties_even() * unit)
            }
            Self::Int(integer) if digits < 0 => {
                Self::Int(Decimal::from(integer).round(digits).to_int().unwrap_or(integer))
            }
            Self::Int(_) => self,
            Self::Decimal(decimal) => Self::Decimal(decimal.round(digits)),
        }
    }

    pub fn method(self, name: &str) -> Option<Value> {
        match (name, self) {
            ("is_integer", Self::Float(float)) => Some((float.fract() == 0.0).into()),
            ("bit_length", Self::Int(it)) => Some((128 - it.unsigned_abs().leading_zeros()).into()),
            _ => None,
        }
    }
}

impl From<Number> for Value {
    fn from(number: Number) -> Self {
        match number {
            Number::Int(integer) => i64::try_from(integer).map_or(integer.into(), Self::from),
            Number::Float(float) => float.into(),
            Number::Decimal(decimal) => Self::from_object(decimal),
        }
    }
}

fn calculate_integers(left: i128, operator: Arithmetic, right: i128) -> Option<i128> {
    // Python's division rounds down, so a remainder has the sign of the divisor.
    let rounds_up = || Some(left.checked_rem(right)? != 0 && (left < 0) != (right < 0));
    match operator {
        Arithmetic::Add => left.checked_add(right),
        Arithmetic::Subtract => left.checked_sub(right),
        Arithmetic::Multiply => left.checked_mul(right),
        Arithmetic::Divide | Arithmetic::FloorDivide => {
            Some(left.checked_div(right)? - i128::from(rounds_up()?))
        }
        Arithmetic::Remainder => Some(left.checked_rem(right)? + right * i128::from(rounds_up()?)),
        Arithmetic::Power => left.checked_pow(right.try_into().ok()?),
    }
}

fn calculate_floats(left: f64, operator: Arithmetic, right: f64) -> f64 {
    let remainder = || match left % right {
        0.0 => 0f64.copysign(right),
        rest if (rest < 0.0) != (right < 0.0) => rest + right,
        rest => rest,
    };
    match operator {
        Arithmetic::Add => left + right,
        Arithmetic::Subtract => left - right,
        Arithmetic::Multiply => left * right,
        Arithmetic::Divide => left / right,
        Arithmetic::FloorDivide => ((left - remainder()) / right).round(),
        Arithmetic::Remainder => remainder(),
        Arithmetic::Power => left.powf(right),
    }
}

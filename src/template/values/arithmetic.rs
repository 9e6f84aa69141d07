//! The arithmetic operators, for each pair of types that has them.

use super::set::{difference, is_set};
use super::{Kind, Number, collect, join, printf, sequence, temporal, type_name};
use crate::diagnostic::Result;
use crate::template::Value;
use crate::template::limits::{check_items, repeat_text};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Arithmetic {
    Add,
    Subtract,
    Multiply,
    Divide,
    FloorDivide,
    Remainder,
    Power,
}

impl Arithmetic {
    pub fn apply(self, left: &Value, right: &Value) -> Result<Value> {
        if let (Some(left), Some(right)) = (Number::of(left), Number::of(right)) {
            return left.calculate(self, right).map(Value::from);
        }
        let result = match (self, left.as_str()) {
            (Self::Add, Some(_)) if right.as_str().is_some() => Some(join("", [left, right])?),
            (Self::Remainder, Some(format)) => Some(printf(format, right)?.into()),
            (Self::Add, _) => concatenate(left, right)?,
            (Self::Subtract, _) if is_set(left) && (is_set(right) || Kind::of(left).is_some()) => {
                Some(difference(left, right)?)
            }
            (Self::Multiply, _) => repeat(left, right)?.or(repeat(right, left)?),
            _ => None,
        };
        match result.map_or_else(|| temporal::calculate(left, self, right), |it| Ok(Some(it)))? {
            Some(result) => Ok(result),
            None => {
                let (symbol, left, right) = (self.symbol(), type_name(left), type_name(right));
                bail!("cannot apply `{symbol}` to {left} and {right}")
            }
        }
    }

    fn symbol(self) -> &'static str {
        match self {
            Self::Add => "+",
            Self::Subtract => "-",
            Self::Multiply => "*",
            Self::Divide => "/",
            Self::FloorDivide => "//",
            Self::Remainder => "%",
            Self::Power => "**",
        }
    }
}

pub fn negate(value: &Value) -> Result<Value> {
    if let Some(number) = Number::of(value) {
        return number.negated().map(Value::from);
    }
    match temporal::calculate(value, Arithmetic::Multiply, &Value::from(-1))? {
        Some(negated) => Ok(negated),
        None => bail!("cannot negate {}", type_name(value)),
    }
}

fn concatenate(left: &Value, right: &Value) -> Result<Option<Value>> {
    match Kind::of(left) {
        Some(kind @ (Kind::List | Kind::Tuple)) if Kind::of(right) == Some(kind) => {
            let (left, right) = (collect(left)?, collect(right)?);
            check_items(left.len() + right.len())?;
            Ok(Some(sequence(kind, left.into_iter().chain(right))))
        }
        _ => Ok(None),
    }
}

fn repeat(value: &Value, times: &Value) -> Result<Option<Value>> {
    let Some(Number::Int(times)) = Number::of(times) else { return Ok(None) };
    let times = usize::try_from(times.max(0)).unwrap_or(usize::MAX);
    Ok(match (value.as_str(), Kind::of(value)) {
        (Some(text), _) => Some(repeat_text(text, times)?.into()),
        (_, Some(kind @ (Kind::List | Kind::Tuple))) => {
            let items = collect(value)?;
            let length = items.len().saturating_mul(times);
            check_items(length)?;
            Some(sequence(kind, items.into_iter().cycle().take(length)))
        }
        _ => None,
    })
}

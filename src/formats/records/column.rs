//! A column of a flat file, held together so that its values need no memory of their own.

use super::Value;
use crate::warehouse::arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, Int64Array, StringArray,
};
use crate::warehouse::arrow::datatypes::DataType;
use crate::warehouse::{Cell, batch};

pub enum Values {
    Text(StringArray),
    /// Numbers that keep their digits, in case their column is text or a decimal.
    Digits(StringArray),
    Int(Int64Array),
    Float(Float64Array),
    Other(ArrayRef),
}

impl Values {
    pub fn of(array: &ArrayRef) -> Self {
        match array.data_type() {
            DataType::Utf8 => Self::Text(array.as_string().clone()),
            DataType::Int64 => Self::Int(array.as_primitive().clone()),
            DataType::Float64 => Self::Float(array.as_primitive().clone()),
            _ => Self::Other(ArrayRef::clone(array)),
        }
    }

    #[inline]
    pub fn get(&self, row: usize) -> Value<'_> {
        match self {
            Self::Text(texts) if texts.is_valid(row) => Value::text(texts.value(row)),
            Self::Digits(texts) if texts.is_valid(row) => {
                let digits = texts.value(row);
                let digits = digits.strip_prefix('+').unwrap_or(digits);
                digits.parse().map_or(Value::Number(digits.into()), Value::Int)
            }
            Self::Int(numbers) if numbers.is_valid(row) => Value::Int(numbers.value(row)),
            Self::Float(numbers) if numbers.is_valid(row) => Value::Float(numbers.value(row)),
            Self::Other(array) => value(batch::cell(array, row)),
            _ => Value::Null,
        }
    }

    /// A number as it prints, where that takes no parsing.
    #[inline]
    pub fn digits(&self, row: usize) -> Option<&str> {
        let Self::Digits(texts) = self else { return None };
        Some(texts.value(row)).filter(|it| matches!(it.as_bytes(), [b'0'..=b'9', ..]))
    }

    /// Without its first `rows`.
    pub fn after(&self, rows: usize) -> Self {
        let rest = |array: &dyn Array| array.slice(rows, array.len() - rows);
        match self {
            Self::Digits(texts) => Self::Digits(rest(texts).as_string().clone()),
            Self::Text(texts) => Self::of(&rest(texts)),
            Self::Int(numbers) => Self::of(&rest(numbers)),
            Self::Float(numbers) => Self::of(&rest(numbers)),
            Self::Other(array) => Self::of(&rest(array)),
        }
    }
}

fn value(cell: Cell) -> Value<'static> {
    match cell {
        Cell::Null => Value::Null,
        Cell::Bool(value) => Value::Bool(value),
        Cell::Integer(value) => i64::try_from(value)
            .map_or_else(|_| Value::Number(value.to_string().into()), Value::Int),
        Cell::Float(value) => Value::Float(value),
        Cell::Decimal(digits) => Value::Number(digits.into()),
        Cell::Text(text) => Value::text(text),
        Cell::Instant(instant) => Value::text(instant.timestamp().to_string()),
        Cell::List(items) => Value::List(items.into_iter().map(value).collect()),
        Cell::Struct(entries) => Value::Object(
            entries.into_iter().map(|(key, cell)| (key.into(), value(cell))).collect(),
        ),
        other => Value::text(other.to_string()),
    }
}

//! The quick way for flat files: a column at a time, where no value asks for a change of schema.

use super::array::Builder;
use super::coerce::{Scalar, coerce};
use super::sheet::Slot;
use crate::formats::records::time::DAY;
use crate::formats::records::{DataType, Values};
use crate::warehouse::arrow::array::{Array, ArrayRef, AsArray};
use crate::warehouse::arrow::datatypes::{
    DataType as ArrowType, Date32Type, Decimal128Type, TimeUnit, TimestampMicrosecondType,
};

/// The days since 1970 that are well within the years 1 to 9999.
const DAYS: std::ops::Range<i64> = -719_000..2_932_000;

/// The values as the slot's column stores them, and how many are not null. Gives nothing if one of
/// them needs a new column, a variant or a wider type.
pub fn convert(values: &Values, rows: usize, slot: &Slot) -> Option<(Option<Builder>, usize)> {
    let Some(column) = slot.column else {
        return (0..rows).all(|row| values.get(row).is_null()).then_some((None, 0));
    };
    let (mut builder, mut filled) = (Builder::new(column.data_type), 0);
    for row in 0..rows {
        if let Values::Other(array) = values
            && let Some(value) = as_stored(array, row, column.data_type)
        {
            builder.set(row, value);
        } else {
            let value = values.get(row);
            if value.is_null() {
                continue;
            }
            let value = coerce(&value, column.data_type, slot.is_hinted)?;
            builder.set(row, Some(value).filter(|value| !slot.is_first_long_integer(value))?);
        }
        filled += 1;
    }
    Some((Some(builder), filled))
}

/// Spares a time or a decimal the way through text, if it already has its column's type.
fn as_stored(array: &ArrayRef, row: usize, to: DataType) -> Option<Scalar<'static>> {
    match (array.data_type(), to) {
        _ if array.is_null(row) => None,
        (ArrowType::Date32, DataType::Date) => {
            let days = array.as_primitive::<Date32Type>().value(row).into();
            DAYS.contains(&days).then_some(Scalar::Int(days))
        }
        (ArrowType::Timestamp(TimeUnit::Microsecond, _), DataType::Timestamp) => {
            let micros = array.as_primitive::<TimestampMicrosecondType>().value(row);
            DAYS.contains(&(micros / DAY)).then_some(Scalar::Int(micros))
        }
        (own @ ArrowType::Decimal128(..), _) if *own == to.sql_type().arrow() => {
            Some(Scalar::Decimal(array.as_primitive::<Decimal128Type>().value(row)))
        }
        _ => None,
    }
}

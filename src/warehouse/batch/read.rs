//! Arrow arrays as plain values.

use crate::warehouse::arrow::array::{Array, ArrayRef, AsArray};
use crate::warehouse::arrow::datatypes::{
    DataType, Date32Type, Decimal128Type, Float32Type, Float64Type, Int8Type, Int16Type, Int32Type,
    Int64Type, IntervalMonthDayNanoType, IntervalUnit, Time64MicrosecondType, Time64NanosecondType,
    TimeUnit, TimestampMicrosecondType, TimestampMillisecondType, TimestampNanosecondType,
    TimestampSecondType, UInt8Type, UInt16Type, UInt32Type, UInt64Type,
};
use crate::warehouse::arrow::util::display::array_value_to_string;
use jiff::tz::TimeZone;
use jiff::{SignedDuration, civil};

use crate::warehouse::Cell;

pub const EPOCH: civil::DateTime = civil::datetime(1970, 1, 1, 0, 0, 0, 0);

/// A time that DuckDB and PostgreSQL have, and a clock has not.
pub const END_OF_DAY: &str = "24:00:00";

pub fn rows(columns: &[ArrayRef]) -> Vec<Vec<Cell>> {
    let row = |index| columns.iter().map(|column| cell(column, index)).collect();
    (0..columns.first().map_or(0, |column| column.len())).map(row).collect()
}

pub fn cell(array: &dyn Array, index: usize) -> Cell {
    macro_rules! value {
        ($type:ty) => {
            array.as_primitive::<$type>().value(index)
        };
    }
    let list = |items: &dyn Array| Cell::List((0..items.len()).map(|at| cell(items, at)).collect());
    if array.is_null(index) {
        return Cell::Null;
    }
    match array.data_type() {
        DataType::Null => Cell::Null,
        DataType::Boolean => Cell::Bool(array.as_boolean().value(index)),
        DataType::Int8 => Cell::Integer(value!(Int8Type).into()),
        DataType::Int16 => Cell::Integer(value!(Int16Type).into()),
        DataType::Int32 => Cell::Integer(value!(Int32Type).into()),
        DataType::Int64 => Cell::Integer(value!(Int64Type).into()),
        DataType::UInt8 => Cell::Integer(value!(UInt8Type).into()),
        DataType::UInt16 => Cell::Integer(value!(UInt16Type).into()),
        DataType::UInt32 => Cell::Integer(value!(UInt32Type).into()),
        DataType::UInt64 => Cell::Integer(value!(UInt64Type).into()),
        // HUGEINT, the type of an integer sum, arrives in this form.
        DataType::Decimal128(38, 0) => Cell::Integer(value!(Decimal128Type)),
        DataType::Decimal128(..) | DataType::Decimal64(..) | DataType::Decimal32(..) => {
            Cell::Decimal(printed(array, index))
        }
        // By way of text, so that 0.1 does not become 0.10000000149.
        DataType::Float32 => {
            Cell::Float(value!(Float32Type).to_string().parse().unwrap_or(f64::NAN))
        }
        DataType::Float64 => Cell::Float(value!(Float64Type)),
        DataType::Utf8 => Cell::Text(array.as_string::<i32>().value(index).to_owned()),
        DataType::Binary => Cell::bytes(array.as_binary::<i32>().value(index)),
        DataType::Date32 => {
            let since = SignedDuration::from_hours(i64::from(value!(Date32Type)) * 24);
            moment(since, |at| Cell::Date(at.date()))
                .unwrap_or_else(|| distant(array, index, since))
        }
        DataType::Time64(unit) => {
            let time = civil::Time::midnight().checked_add(match unit {
                TimeUnit::Nanosecond => SignedDuration::from_nanos(value!(Time64NanosecondType)),
                _ => SignedDuration::from_micros(value!(Time64MicrosecondType)),
            });
            time.map_or_else(|_| Cell::Text(END_OF_DAY.to_owned()), Cell::Time)
        }
        DataType::Timestamp(unit, zone) => {
            let since = match unit {
                TimeUnit::Second => SignedDuration::from_secs(value!(TimestampSecondType)),
                TimeUnit::Millisecond => {
                    SignedDuration::from_millis(value!(TimestampMillisecondType))
                }
                TimeUnit::Microsecond => {
                    SignedDuration::from_micros(value!(TimestampMicrosecondType))
                }
                TimeUnit::Nanosecond => SignedDuration::from_nanos(value!(TimestampNanosecondType)),
            };
            moment(since, |at| match zone.as_deref().zip(TimeZone::UTC.to_timestamp(at).ok()) {
                Some((zone, at)) => Cell::Instant(
                    at.to_zoned_datetime(TimeZone::get(zone).unwrap_or(TimeZone::UTC)),
                ),
                None => Cell::Timestamp(at),
            })
            .unwrap_or_else(|| distant(array, index, since))
        }
        DataType::Interval(IntervalUnit::MonthDayNano) => {
            let span = value!(IntervalMonthDayNanoType);
            Cell::Interval { months: span.months, days: span.days, micros: span.nanoseconds / 1000 }
        }
        DataType::List(_) => list(&array.as_list::<i32>().value(index)),
        DataType::FixedSizeList(..) => list(&array.as_fixed_size_list().value(index)),
        DataType::Struct(fields) => {
            let values = fields.iter().zip(array.as_struct().columns());
            Cell::Struct(
                values.map(|(field, values)| (field.name().clone(), cell(values, index))).collect(),
            )
        }
        DataType::Map(..) => {
            let entries = rows(array.as_map().value(index).columns()).into_iter();
            Cell::Struct(entries.map(|entry| (entry[0].to_string(), entry[1].clone())).collect())
        }
        DataType::Union(..) => cell(&array.as_union().value(index), 0),
        _ => Cell::Text(printed(array, index)),
    }
}

fn moment(since_epoch: SignedDuration, make: impl FnOnce(civil::DateTime) -> Cell) -> Option<Cell> {
    EPOCH.checked_add(since_epoch).ok().map(make)
}

/// DuckDB's calendar runs past the year 9999, and keeps its last value for `infinity`.
fn distant(array: &dyn Array, index: usize, since_epoch: SignedDuration) -> Cell {
    let endless = if since_epoch.is_negative() { "-infinity" } else { "infinity" };
    let printed =
        array_value_to_string(array, index).ok().filter(|text| !text.starts_with("ERROR"));
    Cell::Text(
        printed.map_or(endless.to_owned(), |text| text.trim_start_matches('+').replace('T', " ")),
    )
}

fn printed(array: &dyn Array, index: usize) -> String {
    array_value_to_string(array, index).unwrap_or_else(|error| format!("<{error}>"))
}

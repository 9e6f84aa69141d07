//! A query's result as the table that dbt's macros expect.

use jiff::SignedDuration;

use crate::formats::{json, output};
use crate::template::{self, Value};
use crate::warehouse::{Cell, Column, Table};

pub fn table_value(table: Table) -> Value {
    let value = |(cell, column): (Cell, &Column)| match cell {
        // Python has only doubles, and shows all the digits that widening adds.
        Cell::Float(value) if column.data_type == "FLOAT" => {
            cell_value(Cell::Float((value as f32).into()))
        }
        other => cell_value(other),
    };
    let rows = table
        .rows
        .into_iter()
        .map(|row| row.into_iter().zip(&table.columns).map(value).collect())
        .collect();
    template::table(table.columns.into_iter().map(|column| column.name).collect(), rows)
}

/// A value as dbt's tables hold it: fractions as decimals, and nested values as JSON.
fn cell_value(cell: Cell) -> Value {
    match cell {
        Cell::Null => Value::from(()),
        Cell::Bool(value) => value.into(),
        Cell::Integer(value) => {
            i64::try_from(value).map_or_else(|_| Value::from(value), Value::from)
        }
        Cell::Float(value) if value.is_finite() => template::decimal(&cell.to_string()),
        Cell::Float(value) => value.into(),
        Cell::Decimal(digits) => template::decimal(&digits),
        Cell::Text(text) => text.into(),
        Cell::Date(date) => template::date(date),
        Cell::Time(time) => template::time(time),
        Cell::Timestamp(at) => template::datetime(at, None),
        Cell::Instant(at) => template::datetime(at.datetime(), Some(at.time_zone().clone())),
        Cell::Interval { months, days, micros } => {
            let hours = (i64::from(months) * 30 + i64::from(days)) * 24;
            template::timedelta(
                SignedDuration::from_hours(hours) + SignedDuration::from_micros(micros),
            )
        }
        Cell::List(_) | Cell::Struct(_) => json::as_python_writes(&output::json(&cell)).into(),
    }
}

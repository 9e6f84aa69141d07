//! Plain values as Arrow arrays.

use std::ops::Neg;
use std::sync::Arc;

use jiff::{SignedDuration, civil};

use super::EPOCH;
use super::read::END_OF_DAY;
use crate::warehouse::arrow::array::{
    ArrayRef, BinaryArray, BooleanArray, Date32Array, Float64Array, Int64Array, ListArray,
    MapArray, RecordBatch, StringArray, StructArray,
};
use crate::warehouse::arrow::buffer::{NullBuffer, OffsetBuffer};
use crate::warehouse::arrow::compute::{CastOptions, cast_with_options};
use crate::warehouse::arrow::datatypes::DataType;
use crate::warehouse::arrow::error::ArrowError;
use crate::warehouse::{Cell, Column, SqlError};

type Result<T, E = ArrowError> = std::result::Result<T, E>;

/// Fails rather than lose a value that its column's array cannot hold.
pub fn from_rows(columns: &[Column], rows: &[Vec<Cell>]) -> Result<RecordBatch, SqlError> {
    let named = columns.iter().enumerate().map(|(index, column)| {
        let cells: Vec<_> = rows.iter().map(|row| &row[index]).collect();
        let array = array(&column.sql_type().arrow(), &cells)
            .map_err(|error| SqlError::new(format!("in the column `{}`: {error}", column.name)))?;
        Ok((&column.name, array, true))
    });
    RecordBatch::try_from_iter_with_nullable(named.collect::<Result<Vec<_>, SqlError>>()?)
        .map_err(SqlError::new)
}

fn array(wanted: &DataType, cells: &[&Cell]) -> Result<ArrayRef> {
    macro_rules! of {
        ($array:ty, $($pattern:pat => $value:expr),+) => {{
            let value = |cell: &&Cell| {
                let value = match cell {
                    Cell::Null => return Ok(None),
                    $($pattern => $value,)+
                    _ => None,
                };
                let misfit = || ArrowError::CastError(format!("{cell} is no {wanted}"));
                value.map(Some).ok_or_else(misfit)
            };
            Arc::new(cells.iter().map(value).collect::<Result<$array>>()?)
        }};
    }
    let micros = |span: SignedDuration| i64::try_from(span.as_micros()).ok();
    let nulls = || Some(cells.iter().map(|cell| **cell != Cell::Null).collect::<NullBuffer>());
    let built: ArrayRef = match wanted {
        DataType::Boolean => of!(BooleanArray, Cell::Bool(value) => Some(*value)),
        DataType::Int8 | DataType::Int16 | DataType::Int32 | DataType::Int64 => {
            of!(Int64Array, Cell::Integer(value) => i64::try_from(*value).ok())
        }
        DataType::Float32 | DataType::Float64 => {
            of!(Float64Array, Cell::Float(value) => Some(*value))
        }
        DataType::Binary => of!(BinaryArray, cell @ Cell::Text(_) => cell.to_bytes()),
        DataType::Date32 => of!(Date32Array, Cell::Date(date) => {
            i32::try_from(date.duration_since(EPOCH.date()).as_hours() / 24).ok()
        }, Cell::Text(text) => endless(text, i32::MAX)),
        DataType::Time64(_) => of!(
            Int64Array,
            Cell::Time(time) => micros(time.duration_since(civil::Time::MIN)),
            Cell::Text(text) => micros(SignedDuration::from_hours(24)).filter(|_| text == END_OF_DAY)
        ),
        DataType::Timestamp(..) => of!(
            Int64Array,
            Cell::Timestamp(at) => micros(at.duration_since(EPOCH)),
            Cell::Instant(at) => Some(at.timestamp().as_microsecond()),
            Cell::Text(text) => endless(text, i64::MAX)
        ),
        DataType::List(field) => {
            let items: Vec<_> = cells.iter().flat_map(|cell| items(cell)).collect();
            let offsets = OffsetBuffer::from_lengths(cells.iter().map(|it| self::items(it).len()));
            let items = array(field.data_type(), &items)?;
            Arc::new(ListArray::try_new(Arc::clone(field), offsets, items, nulls())?)
        }
        DataType::Struct(layout) => {
            let children = layout.iter().enumerate().map(|(index, field)| {
                let values = cells.iter().map(|cell| fields(cell).get(index));
                let values: Vec<_> = values.map(|it| it.map_or(&Cell::Null, |it| &it.1)).collect();
                array(field.data_type(), &values)
            });
            let children = children.collect::<Result<_>>()?;
            Arc::new(StructArray::try_new(layout.clone(), children, nulls())?)
        }
        DataType::Map(field, _) => {
            let pair = |(key, value): &(String, Cell)| {
                let both = [Cell::Text(key.clone()), value.clone()];
                Cell::Struct(both.map(|cell| (String::new(), cell)).into())
            };
            let pairs: Vec<_> = cells.iter().flat_map(|cell| fields(cell)).map(pair).collect();
            let pairs = array(field.data_type(), &pairs.iter().collect::<Vec<_>>())?;
            let offsets = OffsetBuffer::from_lengths(cells.iter().map(|cell| fields(cell).len()));
            let pairs = StructArray::from(pairs.to_data());
            Arc::new(MapArray::try_new(Arc::clone(field), offsets, pairs, nulls(), false)?)
        }
        _ => Arc::new(cells.iter().map(|it| (*it).clone().into_text()).collect::<StringArray>()),
    };
    cast_with_options(&built, wanted, &CastOptions { safe: false, ..CastOptions::default() })
}

/// As in DuckDB, the greatest value and its negative stand for the two infinities.
fn endless<T: Neg<Output = T>>(text: &str, greatest: T) -> Option<T> {
    match text {
        "infinity" => Some(greatest),
        "-infinity" => Some(-greatest),
        _ => None,
    }
}

fn items(cell: &Cell) -> &[Cell] {
    if let Cell::List(items) = cell { items } else { &[] }
}

fn fields(cell: &Cell) -> &[(String, Cell)] {
    if let Cell::Struct(fields) = cell { fields } else { &[] }
}

#[cfg(test)]
mod tests {
    use std::ops::ControlFlow;

    use serde_json::json;

    use crate::warehouse::{Relation, configure};

    #[test]
    fn rows_come_back_from_batches_as_they_were() {
        let warehouse = configure(json!({"type": "duckdb"}).as_object().unwrap()).unwrap();
        let mut connection = warehouse.connect().ok().unwrap();
        let setup = r"create table a as select true, 1::tinyint, 2::hugeint, 0.1::float,
            -12.50::decimal(10,2), 'a\x00\x5Cx'::blob, date '1969-12-31', time '01:02:03.5',
            timestamp '1960-01-01 00:00:00.000001', now(), interval '1 month 2 days 3 seconds',
            uuid(), '{}'::json, [1, null], {'a': ['b']}, map {1: 2.5};
            insert into a default values; create table b as from a limit 0";
        connection.execute(setup).unwrap();
        let mut batches = Vec::new();
        let keep = &mut |batch| {
            batches.push(batch);
            ControlFlow::Continue(())
        };
        connection.stream_batches("from a", keep).unwrap();
        connection.append_batches(&Relation::new("memory", "main", "b"), batches).unwrap();
        let [a, b] = ["from a", "from b"].map(|query| connection.query(query, 9).unwrap());
        assert_eq!(a, b);
    }
}

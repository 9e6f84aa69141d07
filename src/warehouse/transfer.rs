//! Copies a query's rows into a new table of any engine, a few batches at a time.

use std::ops::ControlFlow;

use super::arrow::array::RecordBatch;
use super::{
    Cell, Column, Connection, MOST_DIGITS, Relation, SqlError, SqlType, numbered, quote_identifier,
    table_of,
};

/// How much is read before it is written.
const HELD_BYTES: usize = 8 << 20;

pub struct Transferred {
    pub rows: u64,
    /// Each column whose type the destination lacks, and the type that it got instead.
    pub retyped: Vec<(Column, String)>,
}

/// Creates `table` and fills it with what `query` gives on the other connection.
pub fn copy(
    from: &mut dyn Connection,
    query: &str,
    to: &mut dyn Connection,
    table: &Relation,
) -> Result<Transferred, SqlError> {
    let (source, destination) = (from.dialect(), to.dialect());
    let columns = &numbered(from.describe(query)?);
    let names: Vec<_> = columns.iter().map(|column| quote_identifier(&column.name)).collect();
    let given = table_of(query, columns);
    let (mut layout, mut retyped) = (Vec::new(), Vec::new());
    for column in columns {
        let of = column.sql_type();
        let mut stored = (destination.type_name)(&of);
        if source.name == destination.name {
            stored = source.reading.stored_type(column);
        } else if of == SqlType::Numeric && SqlType::parse(&stored) == SqlType::Text {
            stored = (destination.type_name)(&sized(from, &given, column)?);
        }
        if !holds(&SqlType::parse(&stored), &of)
            || is_finer(&column.data_type) && !is_finer(&stored)
        {
            retyped.push((column.clone(), stored.clone()));
        }
        layout.push(format!("{} {stored}", quote_identifier(&destination.fit(&column.name))));
    }
    to.execute(&format!("create table {table} ({})", layout.join(", ")))?;

    // Batches hold these only as the engine prints them.
    let is_text = |it: &Column| {
        matches!(it.sql_type(), SqlType::Numeric | SqlType::Other(_))
            || it.sql_type() == SqlType::Timestamp && is_finer(&it.data_type)
    };
    let value = |(column, name): (&Column, &String)| match is_text(column) {
        true => source.reading.column_text(column),
        false => name.clone(),
    };
    let values = columns.iter().zip(&names).map(value).collect::<Vec<_>>().join(", ");
    // Only when it must, since Trino drops the order of a query within another.
    let query =
        if columns.iter().any(is_text) { &format!("select {values} from {given}") } else { query };
    Ok(Transferred { rows: pour(from, query, columns, to, table)?, retyped })
}

fn pour(
    from: &mut dyn Connection,
    query: &str,
    columns: &[Column],
    to: &mut dyn Connection,
    table: &Relation,
) -> Result<u64, SqlError> {
    let (mut held, mut bytes, mut rows, mut outcome) = (Vec::new(), 0, 0, Ok(()));
    let dialect = to.dialect();
    let mut take = |batch: RecordBatch| {
        (rows, bytes) = (rows + batch.num_rows() as u64, bytes + batch.get_array_memory_size());
        let named = columns.iter().zip(batch.columns());
        let named = named.map(|(column, array)| (dialect.fit(&column.name), array.clone(), true));
        held.push(RecordBatch::try_from_iter_with_nullable(named).map_err(SqlError::new)?);
        if bytes < HELD_BYTES {
            return Ok(());
        }
        bytes = 0;
        to.append_batches(table, std::mem::take(&mut held))
    };
    let read = from.stream_batches(query, &mut |batch| {
        outcome = take(batch);
        if outcome.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    outcome.and(read)?;
    to.append_batches(table, held).map(|()| rows)
}

/// Whether every value of the type `of` keeps its kind in a column of the type `stored`.
fn holds(stored: &SqlType, of: &SqlType) -> bool {
    match (stored, of) {
        (SqlType::List(stored), SqlType::List(of)) => holds(stored, of),
        _ => stored == of || stored.is_numeric() && of.is_numeric(),
    }
}

/// Whether the type is of times with more digits than microseconds have.
fn is_finer(data_type: &str) -> bool {
    let name = data_type.to_lowercase();
    let digits = name.split(['(', ')']).nth(1).and_then(|digits| digits.parse::<u8>().ok());
    name.starts_with("time") && (name.ends_with("_ns") || digits > Some(6))
}

/// The decimal that holds every value of a column of no fixed size, if any does.
fn sized(from: &mut dyn Connection, given: &str, column: &Column) -> Result<SqlType, SqlError> {
    let text = from.dialect().reading.column_text(column);
    let measured = from.query(
        &format!(
            "select max(length(split_part(digits, '.', 1))), \
                max(length(split_part(digits, '.', 2))),
                count(case when digits in ('NaN', 'Infinity') then 1 end)
            from (select ltrim({text}, '-') as digits from {given}) as printed"
        ),
        1,
    )?;
    let [whole, scale, not_numbers] = [0, 1, 2]
        .map(|at| measured.rows.first().map(|row| &row[at]).and_then(Cell::as_count).unwrap_or(0));
    let fits = not_numbers == 0 && whole + scale <= MOST_DIGITS.into();
    Ok(if fits {
        SqlType::Decimal { precision: MOST_DIGITS, scale: scale as u8 }
    } else {
        SqlType::Numeric
    })
}

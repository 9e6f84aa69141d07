//! Rows on their way from one connection to another, of any two engines.

use std::ops::ControlFlow;

use super::arrow::array::RecordBatch;
use super::{Connection, Relation, SqlError, quote_identifier};

/// How much is gathered for one append.
const CHUNK_BYTES: usize = 16 << 20;

/// Creates `table` and fills it with what `query` gives on the other connection.
pub fn copy(
    from: &mut dyn Connection,
    query: &str,
    to: &mut dyn Connection,
    table: &Relation,
) -> Result<(), SqlError> {
    let type_name = to.dialect().type_name;
    let columns: Vec<_> = (from.describe(query)?.iter())
        .map(|it| format!("{} {}", quote_identifier(&it.name), type_name(&it.sql_type())))
        .collect();
    to.execute(&format!("create table {table} ({})", columns.join(", ")))?;
    let (mut chunk, mut bytes, mut appended) = (Vec::new(), 0, Ok(()));
    from.stream_batches(query, &mut |batch: RecordBatch| {
        bytes += batch.get_array_memory_size();
        chunk.push(batch);
        if bytes >= CHUNK_BYTES {
            (bytes, appended) = (0, to.append_batches(table, std::mem::take(&mut chunk)));
        }
        if appended.is_ok() { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    })?;
    appended.and_then(|()| to.append_batches(table, chunk))
}

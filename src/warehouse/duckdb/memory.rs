//! Keeps a long series of appends from filling memory.
//!
//! DuckDB caches every block that it writes until it meets its limit, which by default is most of
//! the machine. Nothing makes it let go of them but a lower limit.

use parking_lot::RwLock;

/// Appends of less than this are not worth a look.
pub const LARGE_APPEND_BYTES: usize = 1 << 20;

const CACHED_BYTES: i64 = 48 << 20;

/// `working` is held for reading by every statement, so that none meets the lower limit.
pub fn relieve(connection: &duckdb::Connection, working: &RwLock<()>) -> duckdb::Result<()> {
    // A failure on the caller's own connection would end its transaction.
    let aside = connection.try_clone()?;
    aside.execute_batch("set write_buffer_row_group_count = 1")?;
    let Some(_alone) = working.try_write() else { return Ok(()) };
    let (cached, used, limit): (i64, i64, String) = aside.query_row(
        "select sum(if(tag = 'BASE_TABLE', memory_usage_bytes, 0))::bigint,
            sum(memory_usage_bytes)::bigint, current_setting('memory_limit')
        from duckdb_memory()",
        [],
        |row| row.try_into(),
    )?;
    if cached < CACHED_BYTES || !limit.contains('.') {
        return Ok(());
    }
    let lowered = used - cached + CACHED_BYTES / 4;
    aside.execute_batch(&format!("set memory_limit = '{lowered}b'"))?;
    // The limit is shown cut to one decimal. Half a step more keeps it from sinking each time.
    aside.execute_batch(&format!("set memory_limit = '{}'", limit.replace(' ', "5 ")))
}

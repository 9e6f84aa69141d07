//! One connection to DuckDB, and the catalog queries that it answers.
//!
//! The library gives rows only from a prepared statement, which DuckDB plans twice: to prepare it,
//! and to run it. On small tables planning is most of the work, so `fill` and `seek` go without.

use std::borrow::Cow;
use std::ops::ControlFlow;
use std::sync::Arc;

use duckdb::appender_params_from_iter;
use duckdb::arrow::array::{AsArray, RecordBatch};
use parking_lot::RwLock;

use super::errors::translate;
use super::held::{Busy, Held};
use super::{memory, types};
use crate::sql;
use crate::warehouse::{
    Catalogued, Cell, Column, Connection, Dialect, Interrupt, Listed, Relation, RelationKind,
    SqlError, Table, batch, quote_literal,
};

const RELATIONS: &str = "
    select database_name, schema_name, table_name as name, false as is_view, comment
    from duckdb_tables() where not internal
    union all
    select database_name, schema_name, view_name, true, comment
    from duckdb_views() where not internal";

pub struct DuckDbConnection {
    inner: duckdb::Connection,
    dialect: &'static Dialect,
    interrupt: Interrupt,
    files: Vec<Arc<Held>>,
    /// Held for reading while a statement runs. Declared last, so that the file stays attached
    /// until `inner` has closed.
    lease: Arc<RwLock<()>>,
}

impl DuckDbConnection {
    pub fn new(
        inner: duckdb::Connection,
        dialect: &'static Dialect,
        lease: Arc<RwLock<()>>,
        files: Vec<Arc<Held>>,
    ) -> Self {
        let handle = inner.interrupt_handle();
        Self { inner, dialect, interrupt: Arc::new(move || handle.interrupt()), files, lease }
    }
}

/// DuckDB 2.0.0 cannot parse `set session time zone`, which means the same without `session`.
fn respelt(statements: &str) -> Cow<'_, str> {
    sql::without_word(statements, &["set", "session", "time", "zone"], 1)
}

/// Only the slow way says which row of text is at fault. The transaction is lost in any case.
fn uncastable_row(mut appender: duckdb::Appender<'_>, batches: &[RecordBatch]) -> Option<SqlError> {
    let mut position = 0;
    for batch in batches {
        let columns = batch.columns().iter().map(|column| column.as_string_opt::<i32>());
        let mut columns: Vec<_> = columns.map(|it| Some(it?.iter())).collect::<Option<_>>()?;
        for _ in 0..batch.num_rows() {
            let row = columns.iter_mut().map(|column| column.next().flatten());
            if let Err(error) = appender.append_row(appender_params_from_iter(row)) {
                return Some(SqlError { position: Some(position), ..translate(&error) });
            }
            position += 1;
        }
    }
    None
}

/// Places an error in the query that followed `prefix`.
fn without_prefix(prefix: &str, error: SqlError) -> SqlError {
    SqlError { position: error.position.and_then(|at| at.checked_sub(prefix.len())), ..error }
}

fn listed(row: &[Cell]) -> Listed {
    let [database, schema, name] = [0, 1, 2].map(|index| row[index].to_string());
    let kind = if row[3] == Cell::Bool(true) { RelationKind::View } else { RelationKind::Table };
    Listed { relation: Relation::new(&database, &schema, &name), kind }
}

impl Connection for DuckDbConnection {
    fn dialect(&self) -> &'static Dialect {
        self.dialect
    }

    fn execute(&mut self, sql: &str) -> Result<(), SqlError> {
        let busy = Busy::with(&self.files, sql)?;
        let _working = self.lease.read();
        let outcome = self.inner.execute_batch(&respelt(sql)).map_err(|error| translate(&error));
        busy.end().and(outcome)
    }

    fn stream(
        &mut self,
        sql: &str,
        receive: &mut dyn FnMut(Table) -> ControlFlow<()>,
    ) -> Result<(), SqlError> {
        let busy = Busy::with(&self.files, sql)?;
        let lease = Arc::clone(&self.lease);
        let _working = lease.read();
        let mut run = || {
            let mut statement = self.inner.prepare(&respelt(sql))?;
            drop(statement.stream_arrow([])?);
            let columns: Vec<_> = (statement.column_names().into_iter().enumerate())
                .map(|(index, name)| Column {
                    name,
                    data_type: types::reported(&statement.column_logical_type(index)),
                })
                .collect();
            let mut flow = receive(Table { columns: columns.clone(), rows: Vec::new() });
            while flow.is_continue()
                && let Some(batch) = statement.step()?
            {
                flow =
                    receive(Table { columns: columns.clone(), rows: batch::rows(batch.columns()) });
            }
            Ok(())
        };
        let outcome = run().map_err(|error| translate(&error));
        busy.end().and(outcome)
    }

    fn fill(&mut self, sql: &str, table: &Relation) -> Result<Option<u64>, SqlError> {
        self.execute(sql)?;
        // The table is built, even if the counting is interrupted.
        Ok(self.query(&format!("select count(*) from {table}"), 1).ok().and_then(|it| it.count()))
    }

    fn seek(&mut self, query: &str) -> Result<Option<String>, SqlError> {
        const FOUND: &str = "dabble found ";
        // In full, since a user's macro of the same name would come first.
        let prefix = format!("select system.main.error(system.main.concat('{FOUND}', #1)) from (");
        let Err(error) = self.execute(&format!("{prefix}{query}\n)")) else { return Ok(None) };
        match error.message.strip_prefix(FOUND) {
            Some(value) => Ok(Some(value.to_owned())),
            None => Err(without_prefix(&prefix, error)),
        }
    }

    fn stream_arrays(
        &mut self,
        query: &str,
        receive: &mut dyn FnMut(RecordBatch) -> ControlFlow<()>,
    ) -> Result<(), SqlError> {
        let _busy = Busy::with(&self.files, query)?;
        let _working = self.lease.read();
        let mut run = || {
            let mut statement = self.inner.prepare(query)?;
            drop(statement.stream_arrow([])?);
            while let Some(arrays) = statement.step()?
                && receive(arrays.into()).is_continue()
            {}
            Ok(())
        };
        run().map_err(|error| translate(&error))
    }

    /// Whole numbers that lie close together, as most keys do, need a bit each and no hash table.
    fn quick_distinct_count(
        &mut self,
        table: &str,
        value: &str,
    ) -> Result<Option<String>, SqlError> {
        const MOST_BITS: i128 = 1 << 29;
        const MOST_BITS_A_ROW: i128 = 64;
        let span = format!(
            "select min({value}), max({value}), count(*) from {table}
            where typeof({value}) in ('INTEGER', 'BIGINT', 'UINTEGER')"
        );
        let [Cell::Integer(low), Cell::Integer(high), Cell::Integer(rows)] =
            self.query(&span, 1)?.rows.concat()[..]
        else {
            return Ok(None);
        };
        Ok((high - low < MOST_BITS.min(rows * MOST_BITS_A_ROW)).then(|| {
            format!(
                "bit_count(bitstring_agg(({value})::bigint, '{low}'::bigint, '{high}'::bigint))"
            )
        }))
    }

    fn begin_read_only(&mut self) -> Result<(), SqlError> {
        self.execute("begin transaction read only")
    }

    fn describe(&mut self, query: &str) -> Result<Vec<Column>, SqlError> {
        const PREFIX: &str = "describe (";
        let described = (self.query(&format!("{PREFIX}{query}\n)"), usize::MAX))
            .map_err(|error| without_prefix(PREFIX, error))?;
        let column =
            |row: &Vec<Cell>| Column { name: row[0].to_string(), data_type: row[1].to_string() };
        Ok(described.rows.iter().map(column).collect())
    }

    fn relations(&mut self, only: Option<&Relation>) -> Result<Vec<Listed>, SqlError> {
        let named = only.filter(|only| !only.identifier().is_empty());
        let filter = named.map_or("true".to_owned(), |relation| {
            format!("lower(name) = lower({})", quote_literal(relation.identifier()))
        });
        let found = self.query(&format!("from ({RELATIONS}) where {filter}"), usize::MAX)?;
        let mut found: Vec<_> = found.rows.iter().map(|row| listed(row)).collect();
        found.retain(|listed| only.is_none_or(|only| only.covers(&listed.relation)));
        Ok(found)
    }

    fn create_schema(&mut self, relation: &Relation) -> Result<(), SqlError> {
        match relation.schema() {
            // Every database has it.
            "main" => Ok(()),
            _ => self.execute(&format!("create schema if not exists {}", relation.sibling(""))),
        }
    }

    fn lists_every_database(&self) -> bool {
        true
    }

    fn catalog(&mut self) -> Result<Vec<Catalogued>, SqlError> {
        let sql = format!(
            "select r.*, c.column_name, c.data_type, c.comment
            from ({RELATIONS}) r join duckdb_columns() c
              on (r.database_name, r.schema_name, r.name) = (c.database_name, c.schema_name, c.table_name)
            order by 1, 2, 3, c.column_index"
        );
        let rows = self.query(&sql, usize::MAX)?.rows;
        let column = |row: &Vec<Cell>| {
            let column = Column { name: row[5].to_string(), data_type: row[6].to_string() };
            (column, row[7].clone().into_text())
        };
        let relation = |rows: &[Vec<Cell>]| Catalogued {
            listed: listed(&rows[0]),
            comment: rows[0][4].clone().into_text(),
            columns: rows.iter().map(column).collect(),
        };
        Ok(rows.chunk_by(|a, b| a[..3] == b[..3]).map(relation).collect())
    }

    fn stored_bytes(&mut self, table: &Relation) -> Result<Option<u64>, SqlError> {
        let sql = format!(
            "select count(distinct block)
                * (select block_size from pragma_database_size() where database_name = {})
            from (select unnest(list_append(additional_block_ids, block_id)) as block
                from pragma_storage_info({}))
            where block >= 0",
            quote_literal(table.database()),
            quote_literal(&table.to_string()),
        );
        Ok(self.query(&sql, 1)?.count())
    }

    fn referencing(&mut self, relation: &Relation) -> Result<Vec<Relation>, SqlError> {
        // DuckDB's foreign keys cannot leave their schema, nor form a cycle of several tables.
        let [database, schema, name] = relation.parts.each_ref().map(|part| quote_literal(part));
        let sql = format!(
            "with recursive keys as (
                select table_name, lower(referenced_table) as referenced from duckdb_constraints()
                where constraint_type = 'FOREIGN KEY' and lower(table_name) <> referenced
                  and lower(database_name) = lower({database}) and lower(schema_name) = lower({schema})
            ), reached(name, distance) as (
                select {name}, 0
                union
                select table_name, distance + 1 from keys join reached on referenced = lower(name)
            )
            select name from reached where distance > 0 group by name order by max(distance) desc"
        );
        let names = self.query(&sql, usize::MAX)?.rows;
        Ok(names.iter().map(|row| relation.sibling(&row[0].to_string())).collect())
    }

    fn append_batches(
        &mut self,
        relation: &Relation,
        batches: Vec<RecordBatch>,
    ) -> Result<(), SqlError> {
        let Some(layout) = batches.first().map(RecordBatch::schema) else { return Ok(()) };
        let columns: Vec<_> = layout.fields().iter().map(|field| field.name().as_str()).collect();
        let [database, schema, name] = &relation.parts;
        let bytes: usize = batches.iter().map(RecordBatch::get_array_memory_size).sum();
        if bytes >= memory::LARGE_APPEND_BYTES {
            // If memory cannot be given back, the append is no less right.
            let _ = memory::relieve(&self.inner, &self.lease);
        }
        let _busy = Busy::with(&self.files, "insert")?;
        let _working = self.lease.read();
        let open =
            || self.inner.appender_with_columns_to_catalog_and_db(name, database, schema, &columns);
        let append = || {
            let mut appender = open()?;
            batches.iter().try_for_each(|batch| appender.append_record_batch(batch.clone()))?;
            appender.flush()
        };
        append().map_err(|whole| {
            let located = open().ok().and_then(|appender| uncastable_row(appender, &batches));
            located.unwrap_or_else(|| translate(&whole))
        })
    }

    fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }
}

//! What every back end's connection does, and what it tells of its catalog.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::arrow::array::RecordBatch;
use super::{Cell, Column, Dialect, Relation, RelationKind, SqlError, Table, batch};

/// Stops the statement that a connection is running, from any thread.
pub type Interrupt = Arc<dyn Fn() + Send + Sync>;

/// How far a running statement has come.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct StatementProgress {
    /// From 0 to 1, once the engine can tell.
    pub share: Option<f32>,
    pub rows_read: u64,
}

/// Told `None` when a statement has ended.
pub type ProgressWatcher = Arc<dyn Fn(Option<StatementProgress>) + Send + Sync>;

/// Told who keeps a statement waiting, and `None` once nobody does.
pub type WaitWatcher = Arc<dyn Fn(Option<String>) + Send + Sync>;

/// Wherever SQL is passed it may be several statements, which end at the first that fails.
pub trait Connection: Send {
    fn dialect(&self) -> &'static Dialect;

    fn execute(&mut self, sql: &str) -> Result<(), SqlError>;

    /// Runs statements and hands over the last one's rows in batches, the first possibly empty.
    /// One that writes rows gives [`Table::of_written`].
    fn stream(
        &mut self,
        sql: &str,
        receive: &mut dyn FnMut(Table) -> ControlFlow<()>,
    ) -> Result<(), SqlError>;

    /// Runs statements that make and fill `table`, and gives its number of rows.
    fn fill(&mut self, sql: &str, _table: &Relation) -> Result<Option<u64>, SqlError> {
        Ok(self.query(sql, 1)?.count())
    }

    /// The first value of a query that seldom has a row, as text. On finding one, it may spoil the
    /// open transaction.
    fn seek(&mut self, query: &str) -> Result<Option<String>, SqlError> {
        Ok(self.query(query, 1)?.rows.first().and_then(|row| row.first()).map(Cell::to_string))
    }

    /// An aggregate that is `count(distinct value)` over `table` but far quicker, if there is one.
    fn quick_distinct_count(
        &mut self,
        _table: &str,
        _value: &str,
    ) -> Result<Option<String>, SqlError> {
        Ok(None)
    }

    /// Starts a transaction in which every write fails. `rollback` ends it.
    fn begin_read_only(&mut self) -> Result<(), SqlError>;

    /// The columns that a query would give, without running it.
    fn describe(&mut self, query: &str) -> Result<Vec<Column>, SqlError>;

    /// Every table and view, or just the one that `only` names. With no identifier it names a
    /// schema.
    fn relations(&mut self, only: Option<&Relation>) -> Result<Vec<Listed>, SqlError>;

    /// Makes the schema that `relation` belongs in, unless it exists.
    fn create_schema(&mut self, relation: &Relation) -> Result<(), SqlError> {
        self.execute(&format!("create schema if not exists {}", relation.sibling("")))
    }

    /// Whether [`Connection::relations`] leaves no database out.
    fn lists_every_database(&self) -> bool {
        false
    }

    /// The columns and comments of every table and view.
    fn catalog(&mut self) -> Result<Vec<Catalogued>, SqlError>;

    /// The room that a table takes on disk, if the engine tells.
    fn stored_bytes(&mut self, _table: &Relation) -> Result<Option<u64>, SqlError> {
        Ok(None)
    }

    /// The tables whose foreign keys lead to `relation`, at any distance, the farthest first.
    fn referencing(&mut self, _relation: &Relation) -> Result<Vec<Relation>, SqlError> {
        Ok(Vec::new())
    }

    /// Where views are bound, drops those that read `relation`, at any distance, and the foreign
    /// keys that point at it, all within the open transaction. They come in an order in which they
    /// can be made again. If it fails, nothing has been dropped.
    fn unbind_views(&mut self, _relation: &Relation) -> Result<Vec<UnboundView>, SqlError> {
        Ok(Vec::new())
    }

    /// The statements that give a relation of this name the grants and row policies that it has
    /// now.
    fn access(&mut self, _relation: &Relation) -> Result<String, SqlError> {
        Ok(String::new())
    }

    /// The statements that give a relation which takes this one's place what was added to this one
    /// after it was built: indexes, triggers and the like. They add nothing that it has already.
    fn additions(&mut self, _relation: &Relation) -> Result<String, SqlError> {
        Ok(String::new())
    }

    /// Why the user could build nothing in this schema. It fails if the target's database is
    /// missing.
    fn obstacle_to_building(&mut self, _schema: &str) -> Result<Option<String>, SqlError> {
        Ok(None)
    }

    /// Adds batches whose columns have the same names, each value cast to its column's type, text
    /// included. The relation's other columns get their defaults. An error's position is the index
    /// of the row at fault.
    fn append_batches(
        &mut self,
        relation: &Relation,
        batches: Vec<RecordBatch>,
    ) -> Result<(), SqlError>;

    /// The connection can be interrupted for as long as it lives.
    fn interrupt(&self) -> &Interrupt;

    /// Has `watcher` told of each later statement's progress, if the engine reports any.
    fn watch(&mut self, _watcher: ProgressWatcher) {}

    /// Has `watcher` told when a later statement waits for someone else's lock.
    fn watch_waits(&mut self, _watcher: WaitWatcher) {}

    /// Hands over a query's rows as batches, whose arrays are those of [`super::SqlType::arrow`].
    fn stream_batches(
        &mut self,
        query: &str,
        receive: &mut dyn FnMut(RecordBatch) -> ControlFlow<()>,
    ) -> Result<(), SqlError> {
        // A result's own header may leave out what a nested type holds.
        let (columns, mut outcome) = (self.describe(query)?, Ok(()));
        self.stream(query, &mut |table| match batch::from_rows(&columns, &table.rows) {
            Ok(batch) if batch.num_rows() == 0 => ControlFlow::Continue(()),
            Ok(batch) => receive(batch),
            Err(error) => {
                outcome = Err(error);
                ControlFlow::Break(())
            }
        })?;
        outcome
    }

    /// The same, but with whichever arrays the engine has at hand, as [`batch::cell`] reads them.
    fn stream_arrays(
        &mut self,
        query: &str,
        receive: &mut dyn FnMut(RecordBatch) -> ControlFlow<()>,
    ) -> Result<(), SqlError> {
        self.stream_batches(query, receive)
    }

    /// Collects the result of [`Connection::stream`], up to `limit` rows.
    fn query(&mut self, sql: &str, limit: usize) -> Result<Table, SqlError> {
        let mut all = Table::default();
        self.stream(sql, &mut |batch| {
            all.columns = batch.columns;
            all.rows.extend(batch.rows);
            if all.rows.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
        })?;
        all.rows.truncate(limit);
        Ok(all)
    }
}

#[derive(Clone)]
pub struct Listed {
    pub relation: Relation,
    pub kind: RelationKind,
}

pub struct UnboundView {
    pub relation: Relation,
    /// The statements that make it again, with its owner, grants and comments.
    pub definition: String,
}

pub struct Catalogued {
    pub listed: Listed,
    pub comment: Option<String>,
    pub columns: Vec<(Column, Option<String>)>,
}

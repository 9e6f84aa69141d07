//! What dynamic tables, streams, versions and physical config ask of each back end.

use super::{Column, Connection, Relation, SqlError};

/// The macros for indexes and grants, of every dialect.
pub const MACROS: &str = include_str!("macros.sql");

/// How a table's rows are to be laid out.
#[derive(Default)]
pub struct Layout {
    pub partition_by: Vec<PartitionKey>,
    pub clustered_by: Vec<String>,
    /// How many parts the hash of `clustered_by` divides the rows into.
    pub buckets: Option<u32>,
}

pub struct PartitionKey {
    pub column: String,
    /// `year`, `month`, `day` or `hour`, if it is by such periods of the column.
    pub period: Option<&'static str>,
}

impl Layout {
    pub(super) fn columns(&self) -> impl Iterator<Item = &String> {
        self.partition_by.iter().map(|key| &key.column).chain(&self.clustered_by)
    }
}

/// A digest is an aggregate whose values for two sets of rows add up, modulo 2^64, to its value for
/// both.
pub trait Lakehouse: Sync {
    /// A number for each row of a stored table. Later rows tend to have higher ones; nothing but
    /// speed depends on it.
    fn position(&self) -> &'static str;

    /// A digest of what rows hold in these columns.
    fn content_digest(&self, columns: &[Column]) -> String;

    /// The cheapest digest that differs after any write to these columns of a stored table.
    fn storage_digest(&self, columns: &[Column]) -> String;

    /// A query for what else decides the values that are read from these tables: the time zone,
    /// say.
    fn circumstances(&self, tables: &[&str]) -> String;

    /// A view's query, unless it cannot stand in the view's place.
    fn view_query(
        &self,
        connection: &mut dyn Connection,
        view: &Relation,
    ) -> Result<Option<String>, SqlError>;

    /// A join condition under which NULL equals NULL.
    fn same(&self, left: &str, right: &str) -> String {
        format!("{left} is not distinct from {right}")
    }

    /// A column's value as something that equals no other value, whatever its type or collation.
    fn comparable(&self, value: &str, _column: &Column) -> String {
        value.to_owned()
    }

    /// A query whose first column has the statements that give a copy of a table's rows, under the
    /// same name, the table's defaults, constraints and indexes.
    fn fittings(&self, _table: &Relation) -> Option<String> {
        None
    }

    fn has_materialized_views(&self) -> bool {
        true
    }

    /// The statements that make one and fill it.
    fn create_materialized_view(&self, view: &Relation, query: &str) -> String {
        format!("create materialized view {view} as (\n{query}\n)")
    }

    /// The engine's own record of a table's past, if it keeps one.
    fn snapshots(&self) -> Option<&dyn Snapshots> {
        None
    }

    /// Whether it has nothing like `grants`, `buckets`, or a type of index.
    fn lacks(&self, feature: &str) -> bool;

    /// The columns by which a new table's rows are put in order.
    fn sort_key<'a>(&self, _layout: &'a Layout) -> Vec<&'a String> {
        Vec::new()
    }

    /// The entries of a model's `properties` that stand for a layout.
    fn table_properties(&self, _layout: &Layout) -> Vec<(&'static str, String)> {
        Vec::new()
    }

    /// Partitions a table that has just been made, in the same transaction.
    fn partition(
        &self,
        _connection: &mut dyn Connection,
        _table: &Relation,
        _layout: &Layout,
    ) -> Result<(), SqlError> {
        Ok(())
    }

    /// Compacts a table, or the parts of it that hold rows meeting a condition. Says what it did.
    fn optimize(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
        condition: Option<&str>,
    ) -> Result<String, SqlError>;

    /// Applies one of a pool's settings to this connection. False if it would reach others too.
    fn set(
        &self,
        connection: &mut dyn Connection,
        key: &str,
        value: &str,
    ) -> Result<bool, SqlError>;
}

pub trait Snapshots {
    /// A query for the id of the table's present snapshot.
    fn current(&self, table: &Relation) -> String;

    /// The table as it was, to stand in a `from` clause.
    fn at_snapshot(&self, table: &Relation, id: i64) -> String;

    /// The same, at an instant that SQL gives.
    fn at_time(&self, table: &Relation, instant: &str) -> String;

    fn roll_back(&self, table: &Relation, id: i64) -> String;

    /// Stops the writes to a table that a dead client left running, and waits for them to end.
    fn stop_writes(
        &self,
        connection: &mut dyn Connection,
        table: &Relation,
    ) -> Result<(), SqlError>;
}

pub(super) fn first_text(
    connection: &mut dyn Connection,
    query: &str,
) -> Result<Option<String>, SqlError> {
    let rows = connection.query(query, 1)?.rows;
    Ok(rows.into_iter().flatten().next().and_then(super::Cell::into_text))
}

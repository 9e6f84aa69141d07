//! The database behind a project: one pair of traits, and everything that is dialect.

pub mod batch;
mod cancel;
mod dialect;
mod duckdb;
pub mod embedded;
pub mod lakehouse;
mod loading;
mod loan;
mod parcel;
pub mod postgres;
mod reading;
mod relation;
mod table;
pub mod transfer;
mod trino;
mod types;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use ::duckdb::arrow;
use arrow::array::RecordBatch;
use serde_json::{Map, Value as Json};

pub use self::cancel::Cancel;
pub use self::dialect::{Dialect, shorten};
pub use self::loading::Loading;
pub use self::loan::{DATABASE_VARIABLE, Loan};
pub use self::parcel::Parcel;
pub use self::reading::{Operator, Reading, numbered, table_of};
pub use self::relation::{Parts, Relation, RelationKind, quote_identifier, quote_literal};
pub use self::table::{Cell, Column, Table};
pub use self::types::{MOST_DIGITS, SqlType, struct_fields};
use crate::diagnostic::{Diagnostic, Result};

/// Makes a warehouse from one output of `profiles.yml`.
type Configure = fn(&Map<String, Json>) -> Result<Arc<dyn Warehouse>>;

/// Every supported target, by its `type`.
const BACK_ENDS: &[(&str, Configure)] = &[
    ("duckdb", duckdb::configure),
    ("postgres", postgres::configure),
    ("trino", trino::configure),
];

/// A configured database. Making one opens nothing.
pub trait Warehouse: Send + Sync {
    fn dialect(&self) -> &'static Dialect;

    /// The database and the schema in which relations live by default.
    fn home(&self) -> (&str, &str);

    /// One of dabble's own tables. On a server, where targets share a database and not their
    /// privileges, each has its own schema of them.
    fn own_table(&self, name: &str) -> Relation {
        let (database, schema) = self.home();
        let own = if self.is_remote() { format!("_dabble_{schema}") } else { "_dabble".to_owned() };
        Relation::new(database, &self.dialect().fit(&own), name)
    }

    /// Where it is, for people to read: a path, or `user@host:port/database`. It holds no secret.
    fn address(&self) -> String;

    /// The profile's keys that templates may read from `target`, beside the common ones.
    fn shown_keys(&self) -> &'static [&'static str];

    /// Does the slow part of the first [`Warehouse::connect`] that touches no file.
    fn warm_up(&self);

    /// False if connecting would create the database.
    fn exists(&self) -> bool;

    fn is_remote(&self) -> bool;

    fn connect(&self) -> Result<Box<dyn Connection>, ConnectError>;

    /// Lets other programs at the database, unless a connection is open.
    fn release(&self);

    /// Lets go of the database's file, if it has one, and keeps dabble off it while the loan lasts.
    fn lend(&self) -> Result<Loan, ConnectError> {
        Ok(Loan::default())
    }

    /// Grows whenever another program may have changed the database.
    fn epoch(&self) -> u64;

    /// How often its file has been deleted or replaced while in use, with what was written to it.
    fn losses(&self) -> u64 {
        0
    }
}

pub enum ConnectError {
    /// Another process holds the database. The text says which.
    Busy(String),
    Failed(Diagnostic),
}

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

    /// Starts a transaction in which every write fails. `rollback` ends it.
    fn begin_read_only(&mut self) -> Result<(), SqlError>;

    /// The columns that a query would give, without running it.
    fn describe(&mut self, query: &str) -> Result<Vec<Column>, SqlError>;

    /// Every table and view, or just the one that `only` names. With no identifier it names a schema.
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

    /// The statements that give a relation of this name the grants and row policies that it has now.
    fn access(&mut self, _relation: &Relation) -> Result<String, SqlError> {
        Ok(String::new())
    }

    /// Why the user could build nothing in this schema. It fails if the target's database is missing.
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

    /// Hands over a query's rows as batches, whose arrays are those of [`SqlType::arrow`].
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

#[derive(Clone, Debug)]
pub struct SqlError {
    pub message: String,
    pub hint: Option<String>,
    /// The byte of the SQL at fault.
    pub position: Option<usize>,
}

impl SqlError {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), hint: None, position: None }
    }
}

impl From<SqlError> for Diagnostic {
    fn from(error: SqlError) -> Self {
        error.hint.into_iter().fold(Self::error(error.message), Self::hint)
    }
}

/// Makes the warehouse that one output of `profiles.yml` describes.
pub fn configure(output: &Map<String, Json>) -> Result<Arc<dyn Warehouse>> {
    let wanted = output.get("type").and_then(Json::as_str);
    if let Some((_, configure)) = BACK_ENDS.iter().find(|(name, _)| Some(*name) == wanted) {
        return configure(output);
    }
    let supported: Vec<_> = BACK_ENDS.iter().map(|(name, _)| *name).collect();
    Err(Diagnostic::error(match wanted {
        Some(kind) => format!("targets of type `{kind}` are not supported"),
        None => "the target has no `type`".to_owned(),
    })
    .note(format!(
        "the supported types are {}; MotherDuck is duckdb with an `md:` path",
        supported.join(", ")
    ))
    .hint("add the output `local: {type: duckdb, path: local.duckdb}`; pass `--target local`")
    .suggest(wanted.unwrap_or_default(), supported.iter().copied()))
}

/// The cryptography of every TLS connection. This also makes it the process's default.
pub fn install_tls() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(deprecated, reason = "the other provider is minutes of C to compile")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if it has been done already.
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

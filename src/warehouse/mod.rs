//! The database behind a project: one pair of traits, and everything that is dialect.

mod cancel;
mod duckdb;
mod loan;
mod relation;
mod table;

use std::ops::ControlFlow;
use std::sync::Arc;

pub use ::duckdb::arrow;
use arrow::array::RecordBatch;
use serde_json::{Map, Value as Json};

pub use self::cancel::Cancel;
pub use self::loan::{DATABASE_VARIABLE, Loan};
pub use self::relation::{Parts, Relation, RelationKind, quote_identifier, quote_literal};
pub use self::table::{Cell, Column, Table};
use crate::diagnostic::{Diagnostic, Result};

/// A configured database. Making one opens nothing.
pub trait Warehouse: Send + Sync {
    fn dialect(&self) -> &'static Dialect;

    /// The database and the schema in which relations live by default.
    fn home(&self) -> (&str, &str);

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
}

pub struct Dialect {
    /// dbt's adapter type.
    pub name: &'static str,
    /// The Jinja macros that spell this dialect's SQL.
    pub macros: &'static str,
}

pub enum ConnectError {
    /// Another process holds the database. The text says which.
    Busy(String),
    Failed(Diagnostic),
}

/// Stops the statement that a connection is running, from any thread.
pub type Interrupt = Arc<dyn Fn() + Send + Sync>;

pub trait Connection: Send {
    fn execute(&mut self, sql: &str) -> Result<(), SqlError>;

    /// Runs statements and hands over the last one's rows in batches, the first possibly empty.
    fn stream(
        &mut self,
        sql: &str,
        receive: &mut dyn FnMut(Table) -> ControlFlow<()>,
    ) -> Result<(), SqlError>;

    /// Starts a transaction in which every write fails.
    fn begin_read_only(&mut self) -> Result<(), SqlError>;

    /// The columns that a query would give, without running it.
    fn describe(&mut self, query: &str) -> Result<Vec<Column>, SqlError>;

    /// Every table and view, or just the one that `only` names.
    fn relations(&mut self, only: Option<&Relation>) -> Result<Vec<Listed>, SqlError>;

    /// The columns and comments of every table and view.
    fn catalog(&mut self) -> Result<Vec<Catalogued>, SqlError>;

    /// The tables whose foreign keys lead to `relation`, at any distance, the farthest first.
    fn referencing(&mut self, relation: &Relation) -> Result<Vec<Relation>, SqlError>;

    /// Adds rows of text, each value cast to its column's type. An error comes with the index of
    /// the row at fault, where there is one.
    fn append(
        &mut self,
        relation: &Relation,
        rows: &mut dyn Iterator<Item = Vec<Option<std::borrow::Cow<'_, str>>>>,
    ) -> Result<(), (Option<usize>, SqlError)>;

    /// Adds batches whose columns have the same names, each value cast to its column's type. The
    /// relation's other columns get their defaults.
    fn append_batches(
        &mut self,
        relation: &Relation,
        batches: Vec<RecordBatch>,
    ) -> Result<(), SqlError>;

    /// The connection can be interrupted for as long as it lives.
    fn interrupt(&self) -> &Interrupt;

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

impl From<SqlError> for Diagnostic {
    fn from(error: SqlError) -> Self {
        error.hint.into_iter().fold(Self::error(error.message), Self::hint)
    }
}

/// Makes the warehouse that one output of `profiles.yml` describes.
pub fn configure(output: &Map<String, Json>) -> Result<Arc<dyn Warehouse>> {
    match output.get("type").and_then(Json::as_str) {
        Some("duckdb") => Ok(Arc::new(duckdb::DuckDb::new(output)?)),
        other => Err(Diagnostic::error(match other {
            Some(kind) => format!("targets of type `{kind}` are not supported, only `duckdb`"),
            None => "the target has no `type`".to_owned(),
        })
        .hint("add the output `local: {type: duckdb, path: local.duckdb}`; pass `--target local`")),
    }
}

/// The cryptography of every TLS connection. This also makes it the process's default.
pub fn install_tls() -> Arc<rustls::crypto::CryptoProvider> {
    #[expect(deprecated, reason = "the other provider is minutes of C to compile")]
    let provider = rustls::crypto::ring::default_provider();
    // This fails only if it has been done already.
    let _ = provider.clone().install_default();
    Arc::new(provider)
}

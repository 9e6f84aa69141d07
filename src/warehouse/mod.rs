//! The database behind a project: one pair of traits, and everything that is dialect.

pub mod batch;
mod cancel;
mod connection;
mod dialect;
mod duckdb;
pub mod embedded;
mod error;
pub mod lakehouse;
mod loading;
mod loan;
mod network;
mod parcel;
pub mod postgres;
mod reading;
mod relation;
mod table;
pub mod transfer;
mod trino;
mod types;

use std::sync::Arc;

pub use ::duckdb::arrow;
use serde_json::{Map, Value as Json};

pub use self::cancel::Cancel;
pub use self::connection::{
    Catalogued, Connection, Interrupt, Listed, ProgressWatcher, StatementProgress, UnboundView,
    WaitWatcher,
};
pub use self::dialect::{Dialect, random_tag, shorten};
pub use self::duckdb::ExternalFiles;
pub use self::duckdb::start_early as start_duckdb_early;
pub use self::error::SqlError;
pub use self::loading::Loading;
pub use self::loan::{DATABASE_VARIABLE, Loan};
pub use self::network::{http_client, install_tls};
pub use self::parcel::Parcel;
pub use self::reading::{Operator, Reading, numbered, table_of};
pub use self::relation::{Parts, Relation, RelationKind, quote_identifier, quote_literal};
pub use self::table::{Cell, Column, Table, column_list};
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

    /// One of dabble's own tables about this target.
    fn own_table(&self, name: &str) -> Relation {
        let (database, schema) = self.home();
        self.dialect().own_table(database, schema, name)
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

    /// Keeps the database from growing while it is held for long. Call it with no connection open.
    fn tidy(&self) {}

    /// Lets other programs at the database, unless a connection is open.
    fn release(&self);

    /// Lets go of the database's file, if it has one, and keeps dabble off it while the loan lasts.
    fn lend(&self) -> Result<Loan, ConnectError> {
        Ok(Loan::default())
    }

    /// Grows whenever another program may have changed the database.
    fn epoch(&self) -> u64;

    /// Whether its file has been deleted or replaced, so that nobody can connect until all have left.
    fn is_lost(&self) -> bool {
        false
    }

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

//! Rows as they were before a build. They are read afterwards, through a transaction that began
//! before it, so the build waits for no copy.

use std::collections::BTreeSet;
use std::sync::Arc;

use tempfile::TempDir;

use super::syntax::Syntax;
use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{Column, Relation, Table, quote_identifier, quote_literal};

/// The most rows of one relation that are compared unasked.
pub const MOST_ROWS: u64 = 200_000;

/// The types that come back from Parquet as they went in. The others go as text.
const PORTABLE: [&str; 7] =
    ["BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"];

pub struct Snapshot(pub Arc<Session>);

pub struct Baseline {
    /// Gives the rows, for as long as this lives.
    pub query: String,
    _folder: TempDir,
}

impl Snapshot {
    pub fn take(session: Arc<Session>, databases: &BTreeSet<&str>, home: &str) -> Result<Self> {
        // A transaction starts in each database only when it first looks into it.
        let visits = databases.iter().filter(|name| **name != home).chain([&home]);
        let visits: String =
            visits.map(|name| format!("use {}.main;", quote_identifier(name))).collect();
        session.with(|connection| {
            connection.begin_read_only().and_then(|()| connection.execute(&visits))
        })?;
        Ok(Self(session))
    }

    /// `None` if there were too many rows.
    pub fn keep(&self, relation: &Relation) -> Result<Option<Baseline>> {
        let columns = columns(&self.0, relation)?;
        let list = |cast_to: fn(&Column) -> &str| {
            let item = |column: &Column| match quote_identifier(&column.name) {
                name if PORTABLE.contains(&&*column.data_type) => name,
                name => format!("cast({name} as {}) as {name}", cast_to(column)),
            };
            columns.iter().map(item).collect::<Vec<_>>().join(", ")
        };
        let folder =
            TempDir::new().map_err(|it| Diagnostic::io("use", std::env::temp_dir(), it))?;
        let file = quote_literal(&folder.path().join("rows.parquet").to_string_lossy());
        let rows =
            format!("select {} from {relation} limit {}", list(|_| "varchar"), MOST_ROWS + 1);
        let copied = self.0.execute(&format!("copy ({rows}) to {file} (format parquet)"))?;
        let query =
            format!("select {} from read_parquet({file})", list(|column| &column.data_type));
        Ok(is_within_cap(&copied).then_some(Baseline { query, _folder: folder }))
    }
}

/// The same for the same columns and rows, in any order. `None` if there are too many rows.
pub fn digest(session: &Session, relation: &Relation) -> Result<Option<(Vec<Column>, Table)>> {
    let rows = format!("(from {relation} limit {}) as each_row", MOST_ROWS + 1);
    let sums =
        session.execute(&format!("select count(*), sum(hash(each_row::varchar)) from {rows}"))?;
    Ok(Some((columns(session, relation)?, sums)).filter(|(_, sums)| is_within_cap(sums)))
}

fn columns(session: &Session, relation: &Relation) -> Result<Vec<Column>> {
    Syntax(session).describe(&format!("select * from {relation}"))
}

fn is_within_cap(counted: &Table) -> bool {
    counted.count().is_some_and(|rows| rows <= MOST_ROWS)
}

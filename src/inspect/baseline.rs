//! Rows as they were before a build. They are read afterwards, so the build waits for no copy.

use std::collections::BTreeSet;
use std::sync::Arc;

use tempfile::TempDir;

use super::syntax::Syntax;
use crate::compile::Session;
use crate::diagnostic::Result;
use crate::formats::temporary_folder;
use crate::warehouse::embedded::{self, FileFormat};
use crate::warehouse::{Column, Relation, Table};

/// The most rows of one relation that are compared unasked.
pub const MOST_ROWS: u64 = 200_000;

/// A way back to the rows as they are when it is taken.
pub enum Snapshot {
    /// A transaction in which DuckDB goes on showing them.
    Transaction(Arc<Session>),
    /// A time by the clock of an engine that keeps its tables' earlier rows.
    Moment(String),
    /// There is none.
    Lost,
}

pub struct Baseline {
    /// Gives the rows, for as long as this lives.
    pub query: String,
    _folder: Option<TempDir>,
}

impl From<String> for Baseline {
    fn from(query: String) -> Self {
        Self { query, _folder: None }
    }
}

impl Snapshot {
    pub fn take(session: Arc<Session>, databases: &BTreeSet<&str>, home: &str) -> Result<Self> {
        let reading = session.dialect.reading;
        if !reading.is_duckdb() {
            let now = reading.clock().map(|clock| session.query(clock)).transpose()?;
            let now = now.and_then(|now| now.rows.concat().pop());
            return Ok(now.map_or(Self::Lost, |now| Self::Moment(now.to_string())));
        }
        let others = databases.iter().copied().filter(|name| *name != home);
        let visits = embedded::visit(others.chain([home]));
        session.with(|connection| {
            connection.begin_read_only().and_then(|()| connection.execute(&visits))
        })?;
        Ok(Self::Transaction(session))
    }
}

impl Baseline {
    /// Copies what a snapshot's transaction shows. `None` if there are too many rows.
    pub fn keep(session: &Session, relation: &Relation) -> Result<Option<Self>> {
        let [stored, restored] = embedded::through_parquet(&columns(session, relation)?);
        let folder = temporary_folder()?;
        let file = folder.path().join("rows.parquet");
        let rows = format!("select {stored} from {relation} limit {}", MOST_ROWS + 1);
        let copied = session.query(&FileFormat::Parquet.write(&rows, &file))?;
        let query = format!("select {restored} from {}", embedded::read_parquet(&file));
        Ok(is_within_cap(&copied).then_some(Self { query, _folder: Some(folder) }))
    }
}

/// Whether two sessions see the same columns and rows, in any order. False if there are too many.
/// The queries that read rows go through `ask`.
pub fn is_same(
    [old, new]: [&Session; 2],
    relation: &Relation,
    ask: impl Fn(&Session, &str) -> Result<Table>,
) -> Result<bool> {
    // Most saves change the rows, which the quick look is enough to show.
    for exact in [false, true] {
        let digest = embedded::digest(relation, MOST_ROWS + 1, exact);
        let sums = ask(new, &digest)?;
        if !is_within_cap(&sums) || ask(old, &digest)? != sums {
            return Ok(false);
        }
    }
    Ok(columns(old, relation)? == columns(new, relation)?)
}

fn columns(session: &Session, relation: &Relation) -> Result<Vec<Column>> {
    Syntax(session).describe(&format!("select * from {relation}"))
}

fn is_within_cap(counted: &Table) -> bool {
    counted.count().is_some_and(|rows| rows <= MOST_ROWS)
}

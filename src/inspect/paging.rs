//! Pages after the first. A join or a grouping may order its rows anew on each run, so pages that
//! were each read by themselves could repeat some rows and miss others.

use std::ops::ControlFlow;

use tempfile::TempDir;

use super::arrangement::Arrangement;
use super::source::{Row, Source, texts};
use crate::compile::Session;
use crate::diagnostic::Result;
use crate::formats::temporary_folder;
use crate::sql;
use crate::warehouse::embedded::{self, FileFormat};

/// How many of a server's rows are kept here, to page through without asking again.
const HELD_ROWS: usize = 20_000;

pub enum Paging {
    /// By running the query again, since it keeps its order.
    Direct,
    /// From a copy on disk.
    Spooled { _folder: TempDir, query: String },
    /// From the first rows of one run.
    Held(Vec<Row>),
    /// By having the server sort by every column.
    Ordered,
}

impl Paging {
    pub fn choose(source: &Source, session: &Session, arrangement: &Arrangement) -> Result<Self> {
        if !session.dialect.reading.is_duckdb() {
            return read(source, session, arrangement, 0, HELD_ROWS).map(Self::Held);
        }
        let query = source.select_text(session, arrangement, "");
        let statement = embedded::plan_statement(&query);
        let plan = session.query(&statement).map_err(|error| source.explain(&statement, error))?;
        if embedded::is_repeatable(&plan) {
            return Ok(Self::Direct);
        }
        let folder = temporary_folder()?;
        let file = folder.path().join("rows.parquet");
        source.copy(session, &query, &file, FileFormat::Parquet)?;
        let query = format!("select * from {}", embedded::read_parquet(&file));
        Ok(Self::Spooled { _folder: folder, query })
    }

    pub fn page(
        &mut self,
        source: &Source,
        session: &Session,
        arrangement: &Arrangement,
        (offset, limit): (usize, usize),
    ) -> Result<Vec<Row>> {
        if matches!(self, Self::Held(rows) if rows.len() == HELD_ROWS && offset + limit > HELD_ROWS)
        {
            *self = if has_own_order(source, arrangement) { Self::Direct } else { Self::Ordered };
        }
        let window = format!("offset {offset} limit {limit}");
        let statement = match self {
            Self::Direct => return read(source, session, arrangement, offset, limit),
            Self::Held(rows) => return Ok(rows.iter().skip(offset).take(limit).cloned().collect()),
            Self::Spooled { query, .. } => format!("{query} {window}"),
            Self::Ordered => {
                let reading = session.dialect.reading;
                let all = source.columns.iter().map(|column| reading.ordered(column).0);
                let joint =
                    if arrangement.sorted(&source.columns).is_some() { "," } else { "order by" };
                let order = all.collect::<Vec<_>>().join(", ");
                source.select_text(session, arrangement, &format!("{joint} {order} {window}"))
            }
        };
        Ok(source.run(session, &statement)?.rows.into_iter().map(texts).collect())
    }
}

/// Whether the order on show may be that of the user's own `order by`.
pub fn has_own_order(source: &Source, arrangement: &Arrangement) -> bool {
    arrangement.sorted(&source.columns).is_none() && sql::mentions(source.sql(), &["order"])
}

/// Runs the query for some of its rows.
pub fn read(
    source: &Source,
    session: &Session,
    arrangement: &Arrangement,
    offset: usize,
    limit: usize,
) -> Result<Vec<Row>> {
    if !source.must_run_bare(session, arrangement) {
        let window = format!("offset {offset} limit {limit}");
        let page = source.run(session, &source.select_text(session, arrangement, &window))?;
        return Ok(page.rows.into_iter().map(texts).collect());
    }
    let (mut rows, mut to_skip) = (Vec::new(), offset);
    let streamed = session.stream(source.sql(), &mut |batch| {
        let skipped = to_skip.min(batch.rows.len());
        to_skip -= skipped;
        rows.extend(batch.rows.into_iter().skip(skipped).take(limit - rows.len()).map(texts));
        if rows.len() < limit { ControlFlow::Continue(()) } else { ControlFlow::Break(()) }
    });
    streamed.map(|()| rows).map_err(|error| source.explain(source.sql(), error))
}

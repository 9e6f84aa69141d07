//! A result of any size, read a page at a time. It holds no connection between pages.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value as Json;
use tempfile::TempDir;

use super::arrangement::{Arrangement, Filter, as_text};
use crate::compile::{Compiled, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::sql;
use crate::warehouse::{Cell, Column, SqlError, Table, quote_identifier, quote_literal};

/// The steps of a plan that give the same rows in the same order each time.
#[rustfmt::skip]
const REPEATABLE: [&str; 10] = [
    "SEQ_SCAN", "TABLE_SCAN", "PROJECTION", "FILTER", "STREAMING_LIMIT", "LIMIT", "RANGE",
    "GENERATE_SERIES", "READ_PARQUET", "PARQUET_SCAN",
];

/// Each value as the warehouse prints it; `None` is NULL.
pub type Row = Vec<Option<String>>;

pub struct Source {
    pub columns: Vec<Column>,
    sql: String,
    /// What `sql` is a part of, and where in it.
    origin: Option<(Arc<Compiled>, usize)>,
    total: Mutex<Option<(Vec<Filter>, u64)>>,
    /// How pages after the first are read, for the arrangement that last needed any.
    paging: Mutex<Option<(Arrangement, Paging)>>,
}

enum Paging {
    /// By running the query again.
    Direct,
    /// From a copy on disk, since a join or a grouping may order its rows anew on each run.
    Spooled { _folder: TempDir, query: String },
}

impl Source {
    pub fn new(session: &Session, sql: String) -> Result<Self> {
        Self::described(session, sql, None)
    }

    /// The statement at `span` of compiled SQL. Its errors are placed in the user's files.
    pub fn compiled(
        session: &Session,
        compiled: &Arc<Compiled>,
        span: std::ops::Range<usize>,
    ) -> Result<Self> {
        let origin = Some((Arc::clone(compiled), span.start));
        Self::described(session, compiled.sql[span].to_owned(), origin)
    }

    /// The rows of a statement that must not, or cannot, be run again.
    pub fn holding(session: &Session, table: Table) -> Result<Self> {
        let value = |(cell, column): (Cell, &Column)| {
            let text = cell.into_text().map_or("null".to_owned(), |text| quote_literal(&text));
            let data_type = if column.is_numeric() { &column.data_type } else { "varchar" };
            format!("cast({text} as {data_type})")
        };
        let tuple = |row: Vec<Cell>| {
            row.into_iter().zip(&table.columns).map(value).collect::<Vec<_>>().join(", ")
        };
        // A first row of NULLs lets a result with no rows have columns.
        let rows = std::iter::once(vec![Cell::Null; table.columns.len()]).chain(table.rows);
        let rows = rows.map(tuple).collect::<Vec<_>>().join("), (");
        let names: Vec<_> = table.columns.iter().map(|it| quote_identifier(&it.name)).collect();
        Self::new(session, format!("from (values ({rows})) held({}) offset 1", names.join(", ")))
    }

    fn described(
        session: &Session,
        sql: String,
        origin: Option<(Arc<Compiled>, usize)>,
    ) -> Result<Self> {
        let (columns, total, paging) = Default::default();
        let mut source = Self { columns, sql, origin, total, paging };
        let statement = format!("describe select * from (\n{}\n)", source.sql);
        let described = session.run(&statement, usize::MAX);
        let column =
            |it: &Vec<Cell>| Column { name: it[0].to_string(), data_type: it[1].to_string() };
        source.columns = match described {
            Ok(table) => table.rows.iter().map(column).collect(),
            // Running off the end of the user's SQL, the parser stops at a bracket of ours.
            Err(error) if error.position == Some(statement.len() - 1) => {
                let message = "syntax error: the query ends too early".to_owned();
                let position = Some(statement.len() - 3);
                return Err(source.explain(&statement, SqlError { message, position, ..error }));
            }
            Err(error) => return Err(source.explain(&statement, error)),
        };
        Ok(source)
    }

    pub fn sql(&self) -> &str {
        &self.sql
    }

    /// A query for the rows that the filters keep, in any order.
    pub fn filtered(&self, arrangement: &Arrangement) -> String {
        Arrangement { sort: None, ..arrangement.clone() }.apply(&self.sql, &self.columns)
    }

    pub(super) fn explain(&self, statement: &str, error: SqlError) -> Diagnostic {
        let start = statement.find(&self.sql).unwrap_or_default();
        let position = error.position.and_then(|at| at.checked_sub(start));
        match &self.origin {
            Some((compiled, offset)) if position.is_none_or(|at| at <= self.sql.len()) => {
                let position = position.map(|at| at + offset);
                compiled.explain(&compiled.sql, SqlError { position, ..error })
            }
            _ => error.into(),
        }
    }

    /// A query for one expression of each column, over the arranged rows that `window` keeps.
    pub(super) fn select(
        &self,
        arrangement: &Arrangement,
        window: &str,
        expression: impl Fn(&Column) -> String,
    ) -> String {
        let named = |it: &Column| format!("{} as {}", expression(it), quote_identifier(&it.name));
        let list = self.columns.iter().map(named).collect::<Vec<_>>().join(", ");
        format!("select {list} from ({} {window})", arrangement.apply(&self.sql, &self.columns))
    }

    pub(super) fn select_text(&self, arrangement: &Arrangement, window: &str) -> String {
        self.select(arrangement, window, |column| as_text(&column.name))
    }

    fn run(&self, session: &Session, statement: &str) -> Result<Table> {
        session.run(statement, usize::MAX).map_err(|error| self.explain(statement, error))
    }

    pub fn page(
        &self,
        session: &Session,
        arrangement: &Arrangement,
        offset: usize,
        limit: usize,
    ) -> Result<Vec<Row>> {
        let mut paging = self.paging.lock();
        paging.take_if(|(known, _)| known != arrangement);
        if offset > 0 && paging.is_none() {
            *paging = Some((arrangement.clone(), self.plan_paging(session, arrangement)?));
        }
        let window = format!("limit {limit} offset {offset}");
        let statement = match &*paging {
            Some((_, Paging::Spooled { query, .. })) => format!("{query} {window}"),
            _ => self.select_text(arrangement, &window),
        };
        let rows: Vec<_> = self.run(session, &statement)?.rows.into_iter().map(texts).collect();
        if rows.len() < limit && (offset == 0 || !rows.is_empty()) {
            *self.total.lock() = Some((arrangement.filters.clone(), (offset + rows.len()) as u64));
        }
        Ok(rows)
    }

    fn plan_paging(&self, session: &Session, arrangement: &Arrangement) -> Result<Paging> {
        let query = self.select_text(arrangement, "");
        let statement = format!("explain (format json) {query}");
        let plan = session.execute(&statement).map_err(|error| self.explain(&statement, error))?;
        let plan = plan.rows.last().and_then(|row| row.last()?.to_string().parse().ok());
        if plan.is_some_and(|plan| is_repeatable(&plan)) {
            return Ok(Paging::Direct);
        }
        let folder =
            TempDir::new().map_err(|it| Diagnostic::io("use", std::env::temp_dir(), it))?;
        let file = folder.path().join("rows.parquet");
        self.copy(session, &query, &file, "format parquet")?;
        let query = format!("from read_parquet({})", quote_literal(&file.to_string_lossy()));
        Ok(Paging::Spooled { _folder: folder, query })
    }

    /// Has the warehouse write a query's rows to a file, and nothing else. Gives their number.
    pub(super) fn copy(
        &self,
        session: &Session,
        query: &str,
        file: &Path,
        options: &str,
    ) -> Result<u64> {
        if !sql::is_subquery(query) {
            return Err(Diagnostic::error("a filter must be one condition"));
        }
        let file = quote_literal(&file.to_string_lossy());
        let statement = format!("copy ({query}) to {file} ({options})");
        let copied = session.read_only(|connection| connection.query(&statement, 1));
        Ok(copied.map_err(|error| self.explain(&statement, error))?.count().unwrap_or_default())
    }

    /// The number of rows, if a page or [`Source::count`] has shown it.
    pub fn total(&self, arrangement: &Arrangement) -> Option<u64> {
        let total = self.total.lock();
        total.as_ref().filter(|(filters, _)| *filters == arrangement.filters).map(|it| it.1)
    }

    pub fn count(&self, session: &Session, arrangement: &Arrangement) -> Result<u64> {
        let rows = self.filtered(arrangement);
        let total = self.run(session, &format!("select count(*) from ({rows})"))?.count();
        Ok(self.total.lock().insert((arrangement.filters.clone(), total.unwrap_or_default())).1)
    }
}

/// The same SQL, unless it is a query with columns that only the warehouse can print in full.
pub fn exactly(session: &Session, sql: &str) -> String {
    const LOSSY: [&str; 4] = ["UHUGEINT", "BIGNUM", "BIT", "TIME WITH TIME ZONE"];
    let Some(span) = sql::statement_spans(sql).pop().filter(|_| sql::is_subquery(sql)) else {
        return sql.to_owned();
    };
    let (query, is_lossy) =
        (&sql[span], |column: &Column| LOSSY.iter().any(|name| column.data_type.contains(name)));
    let columns = session.with(|connection| connection.describe(query)).unwrap_or_default();
    let item = |(at, column): (usize, &Column)| {
        format!(
            "#{}{} as {}",
            at + 1,
            if is_lossy(column) { "::varchar" } else { "" },
            quote_identifier(&column.name)
        )
    };
    let list = columns.iter().enumerate().map(item).collect::<Vec<_>>().join(", ");
    if columns.iter().any(is_lossy) {
        format!("select {list} from ({query})")
    } else {
        sql.to_owned()
    }
}

pub(super) fn texts(row: Vec<Cell>) -> Row {
    row.into_iter().map(Cell::into_text).collect()
}

fn is_repeatable(steps: &Json) -> bool {
    steps.as_array().into_iter().flatten().all(|step| {
        let name =
            step["name"].as_str().unwrap_or_default().trim().to_uppercase().replace(' ', "_");
        REPEATABLE.contains(&&*name) && is_repeatable(&step["children"])
    })
}

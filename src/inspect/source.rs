//! A result of any size, read a page at a time. It holds no connection between pages.

use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;

use super::arrangement::{Arrangement, Filter};
use super::paging::{self, Paging};
use super::syntax::stand_in;
use crate::compile::{Compiled, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::sql;
use crate::warehouse::embedded::{self, FileFormat};
use crate::warehouse::{
    Cell, Column, SqlError, Table, column_list, numbered, quote_identifier, quote_literal,
};

/// Each value as the warehouse prints it; `None` is NULL.
pub type Row = Vec<Option<String>>;

pub struct Source {
    pub columns: Vec<Column>,
    sql: String,
    /// What `sql` is a part of, and where in it.
    origin: Option<(Arc<Compiled>, usize)>,
    /// The rows are in `sql` itself, which DuckDB reads whatever the target is.
    is_held: bool,
    total: Mutex<Option<(Vec<Filter>, u64)>>,
    /// How pages after the first are read, for the arrangement that last needed any.
    paging: Mutex<Option<(Arrangement, Paging)>>,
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

    /// A query that begins as the compiled SQL does.
    pub(super) fn within(session: &Session, compiled: &Arc<Compiled>, sql: String) -> Result<Self> {
        Self::described(session, sql, Some((Arc::clone(compiled), 0)))
    }

    /// The rows of a statement that must not, or cannot, be run again.
    pub fn holding(session: &Session, table: Table) -> Result<Self> {
        let own = stand_in(session)?;
        let session = own.as_deref().unwrap_or(session);
        let value = |(cell, column): (Cell, &Column)| {
            let text = cell.into_text().map_or("null".to_owned(), |text| quote_literal(&text));
            let data_type = match own {
                _ if !column.is_numeric() => "varchar",
                None => &column.data_type,
                Some(_) => &(session.dialect.type_name)(&column.sql_type()),
            };
            format!("cast({text} as {data_type})")
        };
        let tuple = |row: Vec<Cell>| {
            row.into_iter().zip(&table.columns).map(value).collect::<Vec<_>>().join(", ")
        };
        // A first row of NULLs lets a result with no rows have columns.
        let rows = std::iter::once(vec![Cell::Null; table.columns.len()]).chain(table.rows);
        let rows = rows.map(tuple).collect::<Vec<_>>().join("), (");
        let names = column_list(&table.columns);
        let query = format!("select * from (values ({rows})) held({names}) offset 1");
        Ok(Self { is_held: true, ..Self::new(session, query)? })
    }

    /// Does `work` on the session that can read these rows: `session` itself, unless they are held.
    pub fn on<T>(&self, session: &Session, work: impl FnOnce(&Session) -> Result<T>) -> Result<T> {
        let own = if self.is_held { stand_in(session)? } else { None };
        work(own.as_deref().unwrap_or(session))
    }

    fn described(
        session: &Session,
        sql: String,
        origin: Option<(Arc<Compiled>, usize)>,
    ) -> Result<Self> {
        const END: &str = "\n) as given";
        let (columns, total, paging) = Default::default();
        let mut source = Self { columns, sql, origin, is_held: false, total, paging };
        let statement = format!("select * from (\n{}{END}", source.sql);
        session.admit(&statement)?;
        let end = statement.len() - END.len();
        source.columns = match session.read_only(|connection| connection.describe(&statement)) {
            Ok(columns) => numbered(columns),
            // Running off the end of the user's SQL, the parser stops at a bracket of ours.
            Err(error) if error.position == Some(end + 1) => {
                let message = "syntax error: the query ends too early".to_owned();
                let position = Some(end - 1);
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
    pub fn filtered(&self, session: &Session, arrangement: &Arrangement) -> String {
        self.arranged(session, &Arrangement { sort: None, ..arrangement.clone() })
    }

    pub(super) fn arranged(&self, session: &Session, arrangement: &Arrangement) -> String {
        arrangement.apply(session.dialect.reading, &self.sql, &self.columns)
    }

    /// Whether the query would lose its order within any other.
    pub(super) fn must_run_bare(&self, session: &Session, arrangement: &Arrangement) -> bool {
        !session.dialect.reading.keeps_order()
            && arrangement.filters.is_empty()
            && paging::has_own_order(self, arrangement)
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
        session: &Session,
        arrangement: &Arrangement,
        window: &str,
        expression: impl Fn(&Column) -> String,
    ) -> String {
        let named = |it: &Column| format!("{} as {}", expression(it), quote_identifier(&it.name));
        let list = self.columns.iter().map(named).collect::<Vec<_>>().join(", ");
        format!("select {list} from ({} {window}) as arranged", self.arranged(session, arrangement))
    }

    /// The warehouse prints the values, unless a query around the sorted one would undo its order.
    pub(super) fn select_text(
        &self,
        session: &Session,
        arrangement: &Arrangement,
        window: &str,
    ) -> String {
        let reading = session.dialect.reading;
        match reading.keeps_order() {
            true => self.select(session, arrangement, window, |it| reading.column_text(it)),
            false => format!("{} {window}", self.arranged(session, arrangement)),
        }
    }

    pub(super) fn run(&self, session: &Session, statement: &str) -> Result<Table> {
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
        let rows = self.on(session, |session| {
            if offset > 0 && paging.is_none() {
                *paging = Some((arrangement.clone(), Paging::choose(self, session, arrangement)?));
            }
            match &mut *paging {
                Some((_, paging)) => paging.page(self, session, arrangement, (offset, limit)),
                None => paging::read(self, session, arrangement, offset, limit),
            }
        })?;
        if rows.len() < limit && (offset == 0 || !rows.is_empty()) {
            *self.total.lock() = Some((arrangement.filters.clone(), (offset + rows.len()) as u64));
        }
        Ok(rows)
    }

    /// Has the warehouse write a query's rows to a file, and nothing else. Gives their number.
    pub(super) fn copy(
        &self,
        session: &Session,
        query: &str,
        file: &Path,
        format: FileFormat,
    ) -> Result<u64> {
        if !sql::is_subquery(query) {
            return Err(Diagnostic::error("a filter must be one condition"));
        }
        let statement = format.write(query, file);
        let copied = session.read_only(|connection| connection.query(&statement, 1));
        Ok(copied.map_err(|error| self.explain(&statement, error))?.count().unwrap_or_default())
    }

    /// The number of rows, if a page or [`Source::count`] has shown it.
    pub fn total(&self, arrangement: &Arrangement) -> Option<u64> {
        let total = self.total.lock();
        total.as_ref().filter(|(filters, _)| *filters == arrangement.filters).map(|it| it.1)
    }

    pub fn count(&self, session: &Session, arrangement: &Arrangement) -> Result<u64> {
        let total = self.on(session, |session| {
            let rows = self.filtered(session, arrangement);
            Ok(self.run(session, &format!("select count(*) from ({rows}) as kept"))?.count())
        })?;
        Ok(self.total.lock().insert((arrangement.filters.clone(), total.unwrap_or_default())).1)
    }
}

/// The same SQL, unless it is a query with columns that only the warehouse can print in full.
pub fn exactly(session: &Session, sql: &str) -> String {
    let applies = session.dialect.reading.is_duckdb() && sql::is_subquery(sql);
    let in_full = sql::statement_spans(sql).pop().filter(|_| applies).and_then(|span| {
        let columns = session.with(|connection| connection.describe(&sql[span.clone()])).ok()?;
        embedded::in_full(&sql[span], &columns)
    });
    in_full.unwrap_or_else(|| sql.to_owned())
}

pub(super) fn texts(row: Vec<Cell>) -> Row {
    row.into_iter().map(Cell::into_text).collect()
}

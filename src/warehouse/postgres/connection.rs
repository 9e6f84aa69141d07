//! A connection in use: statements, and their results as plain values.

use std::ops::ControlFlow;
use std::pin::pin;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::TryStreamExt;
use tokio_postgres::error::SqlState;
use tokio_postgres::{SimpleQueryMessage, SimpleQueryRow};

use super::errors::{explain, lost};
use super::link::{self, Link};
use super::server::Connected;
use super::{DIALECT, Pool, access, additions, catalog, copy, values};
use crate::sql::{self, Effect};
use crate::warehouse::arrow::array::RecordBatch;
use crate::warehouse::{
    Catalogued, Cell, Column, Connection, Dialect, Interrupt, Listed, Relation, SqlError, SqlType,
    Table, UnboundView, WaitWatcher, quote_identifier, quote_literal,
};

const BATCH_ROWS: usize = 2048;

/// How long rows that trickle in are held back, and how long unwanted ones are read and dropped
/// before their query is cancelled instead.
const MOMENT: Duration = Duration::from_millis(50);

const MOST_IDLE: usize = 16;

/// `discard all`, but for the driver's own prepared statements.
const RESET: &str = "close all; set session authorization default; reset all; unlisten *;
    select pg_advisory_unlock_all(); discard temp; discard sequences";

const TYPE_NAMES: &str =
    "select format_type(id, nullif(m, -1)) from unnest($1::oid[], $2::int[]) t(id, m)";

type Receive<'a> = &'a mut dyn FnMut(Table) -> ControlFlow<()>;

pub struct PostgresConnection {
    /// Until it goes back to the pool.
    link: Option<Link>,
    pool: Arc<Pool>,
    pub database: String,
    interrupt: Interrupt,
    in_transaction: bool,
}

impl PostgresConnection {
    pub fn new(mut link: Link, pool: &Arc<Pool>, database: &str) -> Self {
        // Whoever had it before can no longer interrupt it.
        link.interrupted = Arc::default();
        let interrupted = Arc::clone(&link.interrupted);
        Self {
            link: Some(link),
            pool: Arc::clone(pool),
            database: database.to_owned(),
            interrupt: Arc::new(move || interrupted.notify_waiters()),
            in_transaction: false,
        }
    }

    fn run<T>(
        &mut self,
        work: impl AsyncFnOnce(&Connected) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        self.link.as_mut().ok_or_else(|| lost("it is closed"))?.run(work)
    }

    /// Any failure ends a PostgreSQL transaction, but a question that fails should not.
    fn asking<T>(
        &mut self,
        ask: impl FnOnce(&mut Self) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        if !self.in_transaction {
            return ask(self);
        }
        self.execute("savepoint question")?;
        let answer = ask(self);
        // A query that was cut short has failed too, though it gave all that was wanted.
        let ended = match answer.is_ok().then(|| self.execute("release question")) {
            Some(Ok(())) => Ok(()),
            _ => self.execute("rollback to question; release question"),
        };
        answer.and_then(|answer| ended.map(|()| answer))
    }

    fn columns(&mut self, query: &str) -> Result<Vec<Column>, SqlError> {
        let pool = Arc::clone(&self.pool);
        self.run(async |Connected { client, .. }| {
            let failed = |error| explain(query, &error);
            let statement = client.prepare(query).await.map_err(failed)?;
            let key =
                |column: &tokio_postgres::Column| (column.type_().oid(), column.type_modifier());
            let mut unnamed: Vec<_> = statement.columns().iter().map(key).collect();
            unnamed.retain(|key| !pool.type_names.lock().contains_key(key));
            if !unnamed.is_empty() {
                let (ids, modifiers): (Vec<_>, Vec<_>) = unnamed.iter().copied().unzip();

                let names = client.query(TYPE_NAMES, &[&ids, &modifiers]).await.map_err(failed)?;
                pool.type_names
                    .lock()
                    .extend(unnamed.into_iter().zip(names.iter().map(|row| row.get(0))));
            }
            let names = pool.type_names.lock();
            let column =
                |it| Column { data_type: names[&key(it)].clone(), name: it.name().to_owned() };
            Ok(statement.columns().iter().map(column).collect())
        })
    }

    /// Hands over the rows of one query.
    fn read(&mut self, query: &str, receive: Receive<'_>) -> Result<(), SqlError> {
        // Rows come as text with no word of their types, so those are asked for first.
        let columns = self.columns(query)?;
        let types: Vec<_> = columns.iter().map(Column::sql_type).collect();
        let mut hand_over = |rows| receive(Table { columns: columns.clone(), rows });
        self.run(async |connected| {
            let failed = |error| explain(query, &error);
            let mut messages =
                pin!(connected.client.simple_query_raw(query).await.map_err(failed)?);
            // A query whose rows are never wanted is run for its effects, and so to its end.
            let mut flow = hand_over(Vec::new());
            let (may_cut, mut is_cut) = (flow.is_continue(), false);
            let (mut rows, mut since) = (Vec::new(), Instant::now());
            loop {
                match messages.try_next().await {
                    Ok(Some(SimpleQueryMessage::Row(row))) if flow.is_continue() => {
                        rows.push(cells(&row, &types));
                        if rows.len() == BATCH_ROWS || since.elapsed() > MOMENT {
                            flow = hand_over(std::mem::take(&mut rows));
                            since = Instant::now();
                        }
                    }
                    Ok(Some(SimpleQueryMessage::Row(_)))
                        if may_cut && !is_cut && since.elapsed() > MOMENT =>
                    {
                        is_cut = true;
                        connected.cancel().await;
                    }
                    Ok(Some(_)) => {}
                    Ok(None) => break,
                    Err(error) if is_cut && error.code() == Some(&SqlState::QUERY_CANCELED) => {
                        return Ok(());
                    }
                    Err(error) => return Err(failed(error)),
                }
            }
            if is_cut {
                // The query ended by itself. This takes the late cancellation in the next one's
                // stead.
                let _ = link::execute(&connected.client, "select pg_sleep(0.25)").await;
            } else if !rows.is_empty() {
                let _ = hand_over(rows);
            }
            Ok(())
        })
    }

    /// Runs statements in one exchange, and gives the last one's rows as text, or their number.
    pub fn exchange(&mut self, sql: &str) -> Result<(Table, u64), SqlError> {
        let messages = self.tracking(sql, |this| {
            this.run(async |it| {
                it.client.simple_query(sql).await.map_err(|error| explain(sql, &error))
            })
        })?;
        let (mut table, mut last) = Default::default();
        for message in messages {
            match message {
                SimpleQueryMessage::RowDescription(columns) => {
                    let names = columns.iter().map(|column| column.name().to_owned());
                    let columns = names.map(|name| Column { name, data_type: "text".to_owned() });
                    table = Table { columns: columns.collect(), rows: Vec::new() };
                }
                SimpleQueryMessage::Row(row) => table.rows.push(cells(&row, &[])),
                SimpleQueryMessage::CommandComplete(rows) => {
                    last = (std::mem::take(&mut table), rows)
                }
                _ => {}
            }
        }
        Ok(last)
    }

    /// Follows whether a transaction is open, which the driver does not tell.
    fn tracking<T>(
        &mut self,
        sql: &str,
        run: impl FnOnce(&mut Self) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        let outcome = run(self);
        if let Some(open) =
            sql::leaves_transaction_open(sql).filter(|_| !sql.starts_with("rollback to "))
        {
            // After a failure there is no telling how far it came, and `rollback` must follow.
            self.in_transaction = open || outcome.is_err();
        }
        outcome
    }
}

/// Columns beyond `types` are text.
fn cells(row: &SimpleQueryRow, types: &[SqlType]) -> Vec<Cell> {
    let cell = |index| match row.try_get(index).ok().flatten() {
        Some(text) => values::read(text, types.get(index).unwrap_or(&SqlType::Text)),
        None => Cell::Null,
    };
    (0..row.len()).map(cell).collect()
}

impl Connection for PostgresConnection {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn execute(&mut self, sql: &str) -> Result<(), SqlError> {
        self.tracking(sql, |this| this.run(async |it| link::execute(&it.client, sql).await))
    }

    fn stream(&mut self, sql: &str, receive: Receive<'_>) -> Result<(), SqlError> {
        let spans = sql::statement_spans(sql);
        let span = spans.last().cloned().unwrap_or_default();
        let last = &sql[span.clone()];
        let effect = sql::effect(last);
        if effect == Effect::Reads {
            if spans.len() > 1 {
                self.execute(&sql[..span.start])?;
            }
            return self.asking(|this| this.read(last, receive)).map_err(|error| SqlError {
                position: error.position.map(|at| at + span.start),
                ..error
            });
        }
        let (table, count) = self.exchange(sql)?;
        let makes_table = sql::starts_with(last, "create") && sql::mentions(last, &["table"]);
        let writes = effect == Effect::WritesRows || makes_table || count > 0;
        let _ = receive(if writes && table.columns.is_empty() {
            Table::of_written(count)
        } else {
            table
        });
        Ok(())
    }

    fn begin_read_only(&mut self) -> Result<(), SqlError> {
        self.execute("begin isolation level repeatable read read only")
    }

    fn describe(&mut self, query: &str) -> Result<Vec<Column>, SqlError> {
        self.asking(|this| this.columns(query))
    }

    fn relations(&mut self, only: Option<&Relation>) -> Result<Vec<Listed>, SqlError> {
        catalog::relations(self, only)
    }

    fn create_schema(&mut self, relation: &Relation) -> Result<(), SqlError> {
        self.asking(|this| catalog::create_schema(this, relation))
    }

    fn lists_every_database(&self) -> bool {
        true
    }

    fn catalog(&mut self) -> Result<Vec<Catalogued>, SqlError> {
        catalog::all(self)
    }

    fn unbind_views(&mut self, relation: &Relation) -> Result<Vec<UnboundView>, SqlError> {
        self.asking(|this| catalog::unbind(this, relation))
    }

    fn stored_bytes(&mut self, table: &Relation) -> Result<Option<u64>, SqlError> {
        let name = quote_literal(&table.to_string());
        Ok(self.query(&format!("select pg_total_relation_size({name})"), 1)?.count())
    }

    fn access(&mut self, relation: &Relation) -> Result<String, SqlError> {
        access::of(self, relation)
    }

    fn additions(&mut self, relation: &Relation) -> Result<String, SqlError> {
        additions::of(self, relation)
    }

    fn obstacle_to_building(&mut self, schema: &str) -> Result<Option<String>, SqlError> {
        access::obstacle(self, &DIALECT.fit(schema))
    }

    fn append_batches(
        &mut self,
        relation: &Relation,
        batches: Vec<RecordBatch>,
    ) -> Result<(), SqlError> {
        let Some(layout) = batches.first().map(RecordBatch::schema) else { return Ok(()) };
        let names = layout.fields().iter().map(|field| quote_identifier(field.name()));
        let names = names.collect::<Vec<_>>().join(", ");
        self.run(async |it| copy::send(&it.client, relation, &names, &batches).await)
    }

    fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    fn watch_waits(&mut self, watcher: WaitWatcher) {
        self.link.iter_mut().for_each(|link| link.wait_watcher = Some(Arc::clone(&watcher)));
    }
}

impl Drop for PostgresConnection {
    fn drop(&mut self) {
        let Some(mut link) = self.link.take() else { return };
        link.wait_watcher = None;
        // Both end any transaction. Each keeps a warning out of the server's log in its own case.
        let rollback = if self.in_transaction { "rollback;" } else { "begin; rollback;" };
        let is_reusable = !link.is_spent
            && self.pool.idle.lock().len() < MOST_IDLE
            && link.execute_briefly(&format!("{rollback}{RESET}")).is_ok();
        if is_reusable && !link.is_spent { self.pool.idle.lock().push(link) } else { link.close() }
    }
}

//! A connection in use: its transaction, and what the user's own SQL may do on it.

use std::fmt::Display;
use std::ops::ControlFlow;
use std::sync::Arc;

use parking_lot::Mutex;

use super::Catalog;
use crate::diagnostic::Result;
use crate::sql::{self, Effect};
use crate::warehouse::{
    Cancel, Column, Connection, Dialect, Listed, Relation, RelationKind, SqlError, Table,
};

pub struct Session {
    inner: Mutex<Inner>,
    pub dialect: &'static Dialect,
    pub catalog: Arc<Catalog>,
    pub cancel: Cancel,
    /// The user's SQL may only read. What dabble itself builds is not affected.
    guarded: bool,
}

struct Inner {
    connection: Box<dyn Connection>,
    in_transaction: bool,
    refused_a_write: bool,
    ran_user_statements: bool,
    trusted: bool,
}

impl Session {
    pub fn new(
        connection: Box<dyn Connection>,
        catalog: &Arc<Catalog>,
        cancel: &Cancel,
        guarded: bool,
    ) -> Arc<Self> {
        cancel.watch(&*connection);
        let dialect = connection.dialect();
        let (in_transaction, refused_a_write, ran_user_statements, trusted) = Default::default();
        let inner =
            Inner { connection, in_transaction, refused_a_write, ran_user_statements, trusted };
        Arc::new(Self {
            inner: Mutex::new(inner),
            dialect,
            catalog: Arc::clone(catalog),
            cancel: cancel.clone(),
            guarded,
        })
    }

    /// Lends out the connection, unless the work has been cancelled.
    pub fn with<T>(
        &self,
        work: impl FnOnce(&mut dyn Connection) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        if self.cancel.is_cancelled() {
            return Err(SqlError::new("cancelled"));
        }
        crate::template::off_the_clock(|| work(&mut *self.inner.lock().connection))
    }

    /// Lends it out within a transaction in which every write fails.
    pub fn read_only<T>(
        &self,
        work: impl FnOnce(&mut dyn Connection) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        self.with(|connection| {
            connection.begin_read_only()?;
            let outcome = work(connection);
            let ended = connection.execute("rollback");
            outcome.and_then(|value| ended.map(|()| value))
        })
    }

    /// Runs a statement of dabble's own for its effect, which is quicker than [`Session::query`].
    pub fn execute(&self, statement: &str) -> Result<(), SqlError> {
        self.with(|connection| connection.execute(statement))
    }

    /// Runs a statement of dabble's own, and gives its rows or how many it wrote.
    pub fn query(&self, statement: &str) -> Result<Table, SqlError> {
        self.with(|connection| connection.query(statement, usize::MAX))
    }

    /// Runs the user's SQL, and collects up to `limit` rows.
    pub fn run(&self, sql: &str, limit: usize) -> Result<Table, SqlError> {
        Ok(self.as_user(sql, |connection| connection.query(sql, limit))?.unwrap_or_default())
    }

    /// [`Connection::seek`], for the user's SQL.
    pub fn seek(&self, sql: &str) -> Result<Option<String>, SqlError> {
        Ok(self.as_user(sql, |connection| connection.seek(sql))?.flatten())
    }

    /// Runs the user's SQL for its effects, which a query has only as its rows are read.
    pub fn run_to_end(&self, sql: &str) -> Result<(), SqlError> {
        self.stream(sql, &mut |_| ControlFlow::Continue(()))
    }

    /// Runs the user's SQL, and hands over its rows as they come.
    pub fn stream(
        &self,
        sql: &str,
        receive: &mut dyn FnMut(Table) -> ControlFlow<()>,
    ) -> Result<(), SqlError> {
        self.as_user(sql, |connection| connection.stream(sql, receive)).map(drop)
    }

    /// Counts what `work` runs through templates as dabble's own: comments and indexes on a node.
    pub fn trusting<T>(&self, work: impl FnOnce() -> T) -> T {
        self.inner.lock().trusted = true;
        let outcome = work();
        self.inner.lock().trusted = false;
        outcome
    }

    /// Fails if the session is guarded and `sql` could write.
    pub fn admit(&self, sql: &str) -> Result<(), SqlError> {
        if self.guarded && sql::effect(sql) > Effect::Reads {
            self.inner.lock().refused_a_write = true;
            let first_line = sql.trim().lines().next().unwrap_or_default();
            return Err(SqlError::new(format!(
                "this may only read, but `{first_line}` could write"
            )));
        }
        Ok(())
    }

    fn as_user<T>(
        &self,
        sql: &str,
        work: impl FnOnce(&mut dyn Connection) -> Result<T, SqlError>,
    ) -> Result<Option<T>, SqlError> {
        if self.inner.lock().trusted && sql::effect(sql) != Effect::Nothing {
            return self.with(work).map(Some);
        }
        self.admit(sql)?;
        let in_transaction = self.inner.lock().in_transaction;
        let leaves_open = sql::leaves_transaction_open(sql);
        match sql::effect(sql) {
            Effect::Nothing => return Ok(None),
            // A query can write too, as `nextval` does.
            Effect::Reads if self.guarded && !in_transaction => {
                return self.read_only(work).map(Some);
            }
            Effect::Reads | Effect::WritesRows => {}
            // Macros written for dbt commit, or begin, without knowing whether they need to.
            Effect::Other
                if leaves_open.is_some_and(|open| {
                    open == in_transaction || !self.dialect.has_transactions
                }) && sql::is_one_word(sql) =>
            {
                return Ok(None);
            }
            Effect::Other => {
                self.catalog.distrust();
                self.inner.lock().ran_user_statements = true;
            }
        }
        let value = self.with(work)?;
        self.inner.lock().in_transaction = leaves_open.unwrap_or(in_transaction);
        Ok(Some(value))
    }

    /// Opens a transaction, unless one is open or the user's SQL has no use for one.
    pub(super) fn begin_for_user(&self) -> Result<(), SqlError> {
        if self.guarded { Ok(()) } else { self.set_transaction(true, "begin") }
    }

    pub fn commit(&self) -> Result<(), SqlError> {
        self.set_transaction(false, "commit")
    }

    fn set_transaction(&self, open: bool, statement: &str) -> Result<(), SqlError> {
        if self.dialect.has_transactions && self.inner.lock().in_transaction != open {
            self.with(|connection| {
                // From inside a transaction, a listing would miss what others have since built.
                self.catalog.read(connection)?;
                connection.execute(statement)
            })?;
            self.inner.lock().in_transaction = open;
        }
        Ok(())
    }

    /// Commits all that `work` does, or none of it. Without transactions, it just does the work.
    pub fn atomically<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.set_transaction(true, "begin")?;
        let outcome = work().and_then(|value| Ok(self.commit().map(|()| value)?));
        if outcome.is_err() && self.dialect.has_transactions {
            let mut inner = self.inner.lock();
            // If this fails too, closing the connection rolls back, and that follows every failure.
            let _ = inner.connection.execute("rollback");
            inner.in_transaction = false;
        }
        outcome
    }

    /// Runs a statement of dabble's own that tidies up, even once the work has been cancelled.
    pub fn tidy(&self, statement: &str) {
        // What is left behind does no harm, and the failure that led here matters more.
        let _ = self.inner.lock().connection.execute(statement);
    }

    /// The columns of whatever can stand in a `from` clause.
    pub fn columns_of(&self, from: impl Display) -> Result<Vec<Column>, SqlError> {
        self.with(|connection| connection.describe(&format!("select * from {from}")))
    }

    /// Asks the warehouse itself, not the cache, for a relation or for all those of a schema.
    pub fn list(&self, only: &Relation) -> Result<Vec<Listed>, SqlError> {
        self.with(|connection| connection.relations(Some(only)))
    }

    pub fn find(&self, relation: &Relation) -> Result<Option<Listed>, SqlError> {
        self.with(|connection| self.catalog.find(connection, relation))
    }

    pub fn kind_of(&self, relation: &Relation) -> Result<Option<RelationKind>, SqlError> {
        Ok(self.find(relation)?.map(|listed| listed.kind))
    }

    /// Keeps the next node from taking over the connection, whose settings have been changed.
    pub(super) fn spoil(&self) {
        self.inner.lock().ran_user_statements = true;
    }

    pub fn refused_a_write(&self) -> bool {
        self.inner.lock().refused_a_write
    }

    /// Whether the next node could take the connection over without inheriting any state.
    pub fn is_pristine(&self) -> bool {
        let inner = self.inner.lock();
        !(inner.in_transaction || inner.refused_a_write || inner.ran_user_statements)
    }
}

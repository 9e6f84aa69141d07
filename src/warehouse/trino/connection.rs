//! One session with Trino, and the catalog queries that it answers.

use std::borrow::Cow;
use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use tokio::sync::Notify;

use super::client::Client;
use super::session::SessionState;
use super::statement::Statement;
use super::{DIALECT, append};
use crate::sql::{self, Effect};
use crate::warehouse::arrow::array::RecordBatch;
use crate::warehouse::{
    Catalogued, Cell, Column, Connection, Dialect, Interrupt, Listed, ProgressWatcher, Relation,
    RelationKind, SqlError, Table, quote_identifier, quote_literal,
};

pub struct TrinoConnection {
    client: Arc<Client>,
    session: SessionState,
    interrupted: Arc<Notify>,
    interrupt: Interrupt,
    watcher: Option<ProgressWatcher>,
    /// No query can write in Trino, so refusing all else does what a read-only transaction would,
    /// without two more statements.
    is_read_only: bool,
}

impl TrinoConnection {
    pub fn new(client: Arc<Client>) -> Self {
        let interrupted = Arc::new(Notify::new());
        let notify = Arc::clone(&interrupted);
        Self {
            session: SessionState::new(&client.profile),
            client,
            interrupted,
            interrupt: Arc::new(move || notify.notify_waiters()),
            watcher: None,
            is_read_only: false,
        }
    }

    fn run(
        &mut self,
        sql: &str,
        receive: &mut dyn FnMut(Table) -> ControlFlow<()>,
    ) -> Result<(), SqlError> {
        let writes = sql::effect(sql) > Effect::Reads;
        // Macros written for other warehouses begin and commit, which here would be an error.
        let is_idle_control = sql::leaves_transaction_open(sql).is_some_and(|opens| match opens {
            true => sql::starts_with(sql, "begin"),
            false => !self.session.is_in_transaction(),
        });
        if is_idle_control {
            self.is_read_only &= !sql::starts_with(sql, "rollback");
            return Ok(());
        }
        if writes && self.is_read_only {
            return Err(SqlError::new("cannot write in a read-only transaction"));
        }
        let (client, interrupt, watcher) =
            (&*self.client, &*self.interrupted, self.watcher.as_ref());
        Statement { client, session: &mut self.session, interrupt, watcher, sql, writes }
            .run(receive)
    }

    fn rows(&mut self, sql: &str) -> Result<Vec<Vec<Cell>>, SqlError> {
        let found = self.query(sql, usize::MAX);
        Ok(found.map_err(SqlError::unplaced)?.rows)
    }
}

/// The SQL with each `/*` within a comment made harmless. Trino's comments do not nest, and read as
/// if they did, `delete from t /* a/*.csv */ where ...` would lose its condition.
fn unnested(sql: &str) -> Cow<'_, str> {
    const ENCLOSURES: [(&str, &str); 4] = [("'", "'"), ("\"", "\""), ("--", "\n"), ("/*", "*/")];
    let (mut flat, mut at) = (Cow::Borrowed(sql), 0);
    while let Some(found) = sql[at..].find(['\'', '"', '-', '/']) {
        at += found;
        let Some((open, close)) = ENCLOSURES.iter().find(|it| sql[at..].starts_with(it.0)) else {
            at += 1;
            continue;
        };
        let start = at + open.len();
        at = sql[start..].find(close).map_or(sql.len(), |length| start + length + close.len());
        for (inner, _) in sql[start..at].match_indices("/*").filter(|_| *open == "/*") {
            flat.to_mut().replace_range(start + inner..=start + inner, " ");
        }
    }
    flat
}

/// A query for a catalog's relations and their kinds. An empty schema or name stands for any.
fn listing(catalog: &str, schema: &str, name: &str) -> String {
    let narrowed = |columns: [&str; 3]| {
        let given = columns.into_iter().zip([catalog, schema, name]).filter(|it| !it.1.is_empty());
        let equal = |(column, value): (_, &str)| {
            format!("{column} = {}", quote_literal(&value.to_lowercase()))
        };
        given.map(equal).collect::<Vec<_>>().join(" and ")
    };
    // The information schema calls a materialized view a table.
    format!(
        "select table_catalog, table_schema, table_name,
            if(name is null, table_type, 'MATERIALIZED VIEW') as kind
        from {}.information_schema.tables
        left join (select schema_name, name from system.metadata.materialized_views where {})
            on schema_name = table_schema and name = table_name
        where table_schema <> 'information_schema' and {}",
        quote_identifier(catalog),
        narrowed(["catalog_name", "schema_name", "name"]),
        narrowed(["table_catalog", "table_schema", "table_name"]),
    )
}

fn relation(row: &[Cell]) -> Relation {
    let [catalog, schema, name] = [0, 1, 2].map(|index| row[index].to_string());
    Relation::new(&catalog, &schema, &name)
}

fn listed(row: &[Cell]) -> Listed {
    let kind = match row[3].to_string().as_str() {
        "VIEW" => RelationKind::View,
        "MATERIALIZED VIEW" => RelationKind::MaterializedView,
        _ => RelationKind::Table,
    };
    Listed { relation: relation(row), kind }
}

impl Connection for TrinoConnection {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn execute(&mut self, sql: &str) -> Result<(), SqlError> {
        self.stream(sql, &mut |_| ControlFlow::Continue(()))
    }

    fn stream(
        &mut self,
        sql: &str,
        receive: &mut dyn FnMut(Table) -> ControlFlow<()>,
    ) -> Result<(), SqlError> {
        let sql = &*unnested(sql);
        let mut spans = sql::statement_spans(sql).into_iter().peekable();
        while let Some(span) = spans.next() {
            let start = span.start;
            let outcome = match spans.peek() {
                Some(_) => self.run(&sql[span], &mut |_| ControlFlow::Continue(())),
                None => self.run(&sql[span], receive),
            };
            outcome.map_err(|it| SqlError { position: it.position.map(|at| start + at), ..it })?;
        }
        Ok(())
    }

    fn begin_read_only(&mut self) -> Result<(), SqlError> {
        self.is_read_only = true;
        Ok(())
    }

    fn describe(&mut self, query: &str) -> Result<Vec<Column>, SqlError> {
        const PREFIX: &str = "select * from (";
        let none = self.query(&format!("{PREFIX}{query}\n) limit 0"), usize::MAX);
        none.map(|table| table.columns).map_err(|error| SqlError {
            position: error.position.and_then(|at| at.checked_sub(PREFIX.len())),
            ..error
        })
    }

    fn relations(&mut self, only: Option<&Relation>) -> Result<Vec<Listed>, SqlError> {
        let named = only.map(Relation::database).filter(|catalog| !catalog.is_empty());
        let catalog = named.unwrap_or(&self.client.profile.catalog);
        let (schema, name) = only.map_or(("", ""), |only| (only.schema(), only.identifier()));
        let sql = listing(catalog, schema, name);
        Ok(self.rows(&sql)?.iter().map(|row| listed(row)).collect())
    }

    fn obstacle_to_building(&mut self, _schema: &str) -> Result<Option<String>, SqlError> {
        let catalog = quote_identifier(&self.client.profile.catalog);
        self.rows(&format!("show schemas from {catalog}")).map(|_| None)
    }

    fn catalog(&mut self) -> Result<Vec<Catalogued>, SqlError> {
        let catalog = self.client.profile.catalog.to_lowercase();
        let tables = self.rows(&format!(
            "select tables.*, comment from ({}) as tables
            left join (select * from system.metadata.table_comments where catalog_name = {}) as notes
            on schema_name = table_schema and notes.table_name = tables.table_name order by 2, 3",
            listing(&catalog, "", ""),
            quote_literal(&catalog)
        ))?;
        let rows = self.rows(&format!(
            "select table_catalog, table_schema, table_name, column_name, data_type, comment
            from {}.information_schema.columns order by ordinal_position",
            quote_identifier(&catalog)
        ))?;
        let mut columns: HashMap<String, Vec<_>> = HashMap::new();
        for row in rows {
            let column = Column { name: row[3].to_string(), data_type: row[4].to_string() };
            columns
                .entry(relation(&row).key())
                .or_default()
                .push((column, row[5].clone().into_text()));
        }
        let entry = |row: &Vec<Cell>| Catalogued {
            listed: listed(row),
            comment: row[4].clone().into_text(),
            columns: columns.remove(&relation(row).key()).unwrap_or_default(),
        };
        Ok(tables.iter().map(entry).collect())
    }

    fn append_batches(
        &mut self,
        relation: &Relation,
        batches: Vec<RecordBatch>,
    ) -> Result<(), SqlError> {
        append::append(self, relation, &batches)
    }

    fn interrupt(&self) -> &Interrupt {
        &self.interrupt
    }

    fn watch(&mut self, watcher: ProgressWatcher) {
        self.watcher = Some(watcher);
    }
}

//! Batches into tables. Rows go straight into the real tables, inside the load's transaction, and
//! a merge then deletes those that they supersede: nothing is staged and copied.

pub mod bookkeeping;
mod marks;
pub mod merge;

use std::collections::HashMap;

use super::schema::{ColumnChange, SYSTEM_COLUMNS, Schema, Table, VALID_FROM, VALID_TO};
use crate::compile::{SchemaChange, Session};
use crate::diagnostic::Result;
use crate::project::ingest::Load;
use crate::warehouse::arrow::array::RecordBatch;
use crate::warehouse::{Relation, quote_identifier};

/// How much is gathered for one append.
const PENDING_BYTES: usize = 8 << 20;

pub struct Writer<'a> {
    pub changes: Vec<SchemaChange>,
    session: &'a Session,
    root: &'a Relation,
    load: &'a Load,
    stored: &'a Schema,
    /// The old rows are to go.
    starts_over: bool,
    /// The tables that this load has written to, as they now are.
    open: HashMap<String, Open>,
    pending_bytes: usize,
}

struct Open {
    table: Table,
    pending: Vec<RecordBatch>,
}

impl<'a> Writer<'a> {
    pub fn new(
        session: &'a Session,
        root: &'a Relation,
        load: &'a Load,
        stored: &'a Schema,
        starts_over: bool,
    ) -> Self {
        let (changes, open, pending_bytes) = Default::default();
        Self { changes, session, root, load, stored, starts_over, open, pending_bytes }
    }

    pub fn write(&mut self, schema: &Schema, batches: Vec<(String, RecordBatch)>) -> Result<()> {
        for (name, batch) in batches {
            self.pending_bytes += batch.get_array_memory_size();
            self.shape(&name, &schema.tables[&name])?.pending.push(batch);
        }
        if self.pending_bytes >= PENDING_BYTES { self.flush() } else { Ok(()) }
    }

    /// Appends what is left, and sees to the tables that got no rows.
    pub fn finish(&mut self, schema: &Schema) -> Result<()> {
        for (name, table) in &schema.tables {
            self.shape(name, table)?;
        }
        for name in self.stored.tables.keys().filter(|name| !schema.tables.contains_key(*name)) {
            self.session.execute(&format!("delete from {}", self.root.sibling(name)))?;
        }
        self.changes = schema.changes_since(self.stored);
        self.flush()
    }

    fn flush(&mut self) -> Result<()> {
        self.pending_bytes = 0;
        for (name, open) in self.open.iter_mut().filter(|(_, open)| !open.pending.is_empty()) {
            let (relation, batches) = (self.root.sibling(name), std::mem::take(&mut open.pending));
            self.session.with(|connection| connection.append_batches(&relation, batches))?;
        }
        Ok(())
    }

    /// Creates or alters a table so that it has these columns.
    fn shape(&mut self, name: &str, table: &Table) -> Result<&mut Open> {
        let relation = self.root.sibling(name);
        let stored = self.stored.tables.get(name);
        let now =
            self.open.get(name).map(|open| &open.table).or(stored.filter(|_| !self.starts_over));
        let statements = match now {
            Some(now) => table.changes_since(now).map(|change| alter(&relation, &change)).collect(),
            None => {
                let replace = if stored.is_some() { "or replace " } else { "" };
                vec![format!(
                    "create {replace}table {relation} ({})",
                    self.definitions(name, table)
                )]
            }
        };
        if !statements.is_empty() {
            self.flush()?;
            self.session.with(|connection| connection.execute(&statements.join(";\n")))?;
            self.open.remove(name);
        }
        let open = || Open { table: table.clone(), pending: Vec::new() };
        Ok(self.open.entry(name.to_owned()).or_insert_with(open))
    }

    fn definitions(&self, name: &str, table: &Table) -> String {
        let mut columns: Vec<_> =
            table.columns.iter().map(|(name, it)| (name.as_str(), it)).collect();
        columns.sort_by_key(|(column, _)| SYSTEM_COLUMNS.contains(column));
        let definitions = columns.into_iter().map(|(column, it)| {
            let is_required = SYSTEM_COLUMNS.contains(&column)
                && ![VALID_FROM, VALID_TO].contains(&column)
                || self.load.required(name).any(|required| required == column);
            let constraint = if is_required { " not null" } else { "" };
            format!("{} {}{constraint}", quote_identifier(column), it.data_type)
        });
        definitions.collect::<Vec<_>>().join(", ")
    }
}

fn alter(relation: &Relation, change: &ColumnChange<'_>) -> String {
    let (column, data_type) = (quote_identifier(change.name), change.to);
    match change.from {
        None => format!("alter table {relation} add column {column} {data_type}"),
        Some(_) => format!("alter table {relation} alter column {column} type {data_type}"),
    }
}

//! Gathers batches, and appends them to tables that it makes and alters to fit.

use std::collections::HashMap;
use std::sync::Arc;

use indexmap::IndexMap;

use super::journal::Scratch;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::DataType;
use crate::ingest::schema::{
    ColumnChange, EXACT_AS_DOUBLE, SYSTEM_COLUMNS, Schema, Table, VALID_FROM, VALID_TO,
};
use crate::ingest::site::Site;
use crate::warehouse::arrow::array::{ArrayRef, AsArray, RecordBatch, StringArray, new_null_array};
use crate::warehouse::arrow::compute::cast;
use crate::warehouse::arrow::datatypes::DataType as ArrowType;
use crate::warehouse::{Listed, Relation, RelationKind};

/// How much is gathered for one append.
const PENDING_BYTES: usize = 8 << 20;

pub struct Writer<'a> {
    pub site: Site<'a>,
    /// The tables as the load found them.
    pub stored: &'a Schema,
    /// The old rows are to go.
    pub starts_over: bool,
    /// Set where there are no transactions.
    pub scratch: Option<&'a Scratch>,
    /// How many values had a character replaced, since the engine cannot store it.
    pub mended: u64,
    /// Whether a view may be lost if it no longer fits a table.
    may_go: &'a dyn Fn(&Relation) -> bool,
    /// Where each table's new rows are, and the columns there.
    open: HashMap<String, (Relation, Table)>,
    pending: IndexMap<String, Vec<RecordBatch>>,
    pending_bytes: usize,
}

impl<'a> Writer<'a> {
    pub fn new(
        site: Site<'a>,
        stored: &'a Schema,
        starts_over: bool,
        scratch: Option<&'a Scratch>,
        may_go: &'a dyn Fn(&Relation) -> bool,
    ) -> Self {
        let (mended, open, pending, pending_bytes) = Default::default();
        Self { site, stored, starts_over, scratch, mended, may_go, open, pending, pending_bytes }
    }

    /// The table that holds this load's rows, if it is not the table itself.
    pub fn staged(&self, name: &str) -> Option<&Relation> {
        self.open.get(name).map(|(relation, _)| relation).filter(|_| self.scratch.is_some())
    }

    /// A table as it was, if its rows are to stay.
    pub fn kept(&self, name: &str) -> Option<&'a Table> {
        self.stored.tables.get(name).filter(|_| !self.starts_over)
    }

    /// `schema`, corrected, if `next` widens a column whose stored integers a double would round.
    /// Looking only now spares every other load a scan.
    pub fn forbid_rounding(&self, schema: &Schema, next: &Schema) -> Result<Option<Schema>> {
        let mut corrected = None;
        for (name, table) in &next.tables {
            let Some((kept, now)) = self.kept(name).zip(schema.tables.get(name)) else { continue };
            for change in table.changes_since(now) {
                if change.from != Some(DataType::Bigint) || !kept.columns.contains_key(change.name)
                {
                    continue;
                }
                let (column, relation) = (self.site.column(change.name), self.site.table(name));
                let found = self.site.query(&format!(
                    "select 1 from {relation}
                    where {column} not between -{EXACT_AS_DOUBLE} and {EXACT_AS_DOUBLE} limit 1"
                ))?;
                if !found.rows.is_empty() {
                    let tables = &mut corrected.get_or_insert_with(|| schema.clone()).tables;
                    tables[name].columns[change.name].has_long_integer = true;
                }
            }
        }
        Ok(corrected)
    }

    pub fn write(&mut self, schema: &Schema, batches: Vec<(String, RecordBatch)>) -> Result<()> {
        for (name, batch) in batches {
            self.pending_bytes += batch.get_array_memory_size();
            self.pending.entry(name).or_default().push(batch);
        }
        if self.pending_bytes >= PENDING_BYTES { self.flush(schema) } else { Ok(()) }
    }

    /// Appends what is left. In a transaction, it also sees to the tables that got no rows.
    pub fn finish(&mut self, schema: &Schema) -> Result<()> {
        self.flush(schema)?;
        if self.scratch.is_some() {
            return Ok(());
        }
        for (name, table) in &schema.tables {
            let (relation, own) = (self.shape(name, table)?, self.site.table(name));
            if relation != own {
                let finished = Listed { relation, kind: RelationKind::Table };
                self.site.session.swap_in_with_additions(&finished, &own, self.may_go)?;
            }
        }
        let mut unused = self.stored.tables.keys().filter(|it| !schema.tables.contains_key(*it));
        unused.try_for_each(|name| {
            self.site.execute(&format!("delete from {}", self.site.table(name)))
        })
    }

    fn flush(&mut self, schema: &Schema) -> Result<()> {
        self.pending_bytes = 0;
        for (name, batches) in std::mem::take(&mut self.pending) {
            let table = &schema.tables[&name];
            let relation = self.shape(&name, table)?;
            let batches = batches.iter().map(|batch| self.conform(batch, table));
            let batches = batches.collect::<Result<_>>()?;
            let appended = self.site.session.with(|it| it.append_batches(&relation, batches));
            appended
                .map_err(|error| Diagnostic::from(error).note(format!("while loading {name}")))?;
        }
        Ok(())
    }

    /// Gives a batch the columns and types that its table has gained since, under stored names.
    fn conform(&mut self, batch: &RecordBatch, table: &Table) -> Result<RecordBatch> {
        let dialect = self.site.session.dialect;
        let mut arrays = Vec::new();
        for (place, (name, column)) in table.columns.iter().enumerate() {
            let wanted = column.data_type.sql_type().arrow();
            let array = match batch.columns().get(place) {
                None => new_null_array(&wanted, batch.num_rows()),
                Some(array) if *array.data_type() != wanted => {
                    cast(array, &wanted).map_err(Diagnostic::error)?
                }
                Some(array) if wanted == ArrowType::Utf8 && !dialect.loading.holds_nul => {
                    self.without_nul(array, column.data_type)
                }
                Some(array) => Arc::clone(array),
            };
            arrays.push((dialect.fit(name), array, true));
        }
        RecordBatch::try_from_iter_with_nullable(arrays).map_err(Diagnostic::error)
    }

    /// One such value would otherwise fail every load from then on.
    fn without_nul(&mut self, array: &ArrayRef, data_type: DataType) -> ArrayRef {
        let (texts, nul) =
            (array.as_string::<i32>(), if data_type == DataType::Json { r"\u0000" } else { "\0" });
        if memchr::memmem::find(texts.value_data(), nul.as_bytes()).is_none() {
            return Arc::clone(array);
        }
        let mut mend = |text: &str| {
            // After an escaped backslash, `u0000` is only text.
            let pieces: Vec<_> = text.split(r"\\").map(|it| it.replace(nul, "\u{fffd}")).collect();
            let mended = pieces.join(r"\\");
            self.mended += u64::from(mended != text);
            mended
        };
        Arc::new(texts.iter().map(|text| text.map(&mut mend)).collect::<StringArray>())
    }

    /// Creates or alters the table that takes these rows, so that it has these columns.
    fn shape(&mut self, name: &str, table: &Table) -> Result<Relation> {
        let kept = self.kept(name).filter(|_| self.scratch.is_none());
        let relation = match (self.open.remove(name), kept) {
            (Some((relation, now)), _) => self.alter(relation, &now, table),
            (None, Some(kept)) => self.alter(self.site.table(name), kept, table),
            (None, None) => self.create(name, table),
        }?;
        self.open.insert(name.to_owned(), (relation.clone(), table.clone()));
        Ok(relation)
    }

    fn create(&self, name: &str, table: &Table) -> Result<Relation> {
        let (site, dialect) = (self.site, self.site.session.dialect);
        let (own, is_stored) = (site.table(name), self.stored.tables.contains_key(name));
        let (verb, relation) = match self.scratch {
            Some(scratch) => ("create", scratch.table(&self.open.len().to_string())),
            None if !is_stored => ("create", own),
            None if dialect.replaces_tables => ("create or replace", own),
            // Readers keep the old table, and are not held up, until this one takes its place.
            None => ("create", site.table(&format!("_dlt_new_{name}"))),
        };
        let definitions = table.in_stored_order().map(|(column, data_type)| {
            let is_required = SYSTEM_COLUMNS.contains(&column)
                && ![VALID_FROM, VALID_TO].contains(&column)
                || site.load.required(name).any(|required| required == column);
            let constraint = if is_required { " not null" } else { "" };
            format!("{} {}{constraint}", site.column(column), site.type_name(data_type))
        });
        let definitions = definitions.collect::<Vec<_>>().join(", ");
        site.execute(&format!("{verb} table {relation} ({definitions})")).map(|()| relation)
    }

    fn alter(&self, relation: Relation, now: &Table, table: &Table) -> Result<Relation> {
        let site = self.site;
        let changes: Vec<_> = table.changes_since(now).collect();
        let retypes = changes.iter().any(|change| change.from.is_some());
        let statement = |ColumnChange { name, from, to }: &ColumnChange<'_>| {
            let (column, data_type) = (site.column(name), site.type_name(*to));
            match from {
                None => format!("alter table {relation} add column {column} {data_type};"),
                Some(_) => {
                    format!("alter table {relation} alter column {column} type {data_type};")
                }
            }
        };
        let statements: String = changes.iter().map(statement).collect();
        match self.scratch {
            _ if changes.is_empty() => {}
            _ if !retypes => site.execute(&statements)?,
            None => {
                site.session.keeping_views(&relation, self.may_go, || site.execute(&statements))?
            }
            // Files that have been written cannot change their types.
            Some(_) => site.execute(&format!(
                "create or replace table {relation} as select {} from {relation}",
                table.select_from(site, now)
            ))?,
        }
        Ok(relation)
    }
}

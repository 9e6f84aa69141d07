//! Removes, or closes, the rows that a load supersedes.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::marks::{self, Marks, Reason};
use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::time;
use crate::ingest::Report;
use crate::ingest::ids::RowId;
use crate::ingest::normalize::{Job, Tally};
use crate::ingest::schema::{ID, LOAD_ID, PARENT_ID, Schema, VALID_TO};
use crate::project::ingest::{Disposition, Load, SEPARATOR};
use crate::warehouse::arrow::array::{ArrayRef, RecordBatch, StringArray};
use crate::warehouse::{Cell, Relation, quote_literal};

/// Under `scd2`, each stored version, and whether it is current.
pub fn versions(
    session: &Session,
    root: &Relation,
    load: &Load,
    stored: Option<&Schema>,
) -> Result<HashMap<RowId, bool>> {
    let mut versions = HashMap::new();
    let Some(stored) = stored else { return Ok(versions) };
    match (load.disposition == Disposition::Scd2, stored.column(&load.table, VALID_TO).is_some()) {
        (false, false) => return Ok(versions),
        (true, true) => {}
        _ => {
            return Err(Diagnostic::error(format!("{root} cannot change to or from `scd2`")).hint(
                "load into another `table_name`, or start over with `dabble ingest --full-refresh`",
            ));
        }
    }
    let query = format!("select {ID}, {VALID_TO} is null from {root}");
    session.with(|connection| {
        connection.stream(&query, &mut |batch| {
            for row in batch.rows {
                if let Some(id) = RowId::parse(&row[0].to_string()) {
                    *versions.entry(id).or_default() |= row[1] == Cell::Bool(true);
                }
            }
            ControlFlow::Continue(())
        })
    })?;
    Ok(versions)
}

pub struct Merge<'a> {
    pub session: &'a Session,
    pub root: &'a Relation,
    pub job: &'a Job<'a>,
    pub schema: &'a Schema,
    pub had_rows: bool,
    /// The new rows may be older than the stored ones.
    pub is_backfill: bool,
    /// Some of them may have been appended before.
    pub may_overlap: bool,
}

impl Merge<'_> {
    /// `is_partial` if some responses were ignored, so that a record's absence says nothing.
    pub fn apply(&self, tally: &Tally, is_partial: bool, report: &mut Report) -> Result<()> {
        let (load, root, table) = (self.job.load, self.root, self.marks());
        let Some(columns) = self.schema.tables.get(&load.table) else { return Ok(()) };
        let rows =
            |test| format!("(select * from {root} where {LOAD_ID} {test} '{}')", self.job.id);
        let marks = Marks {
            load,
            root: columns,
            old: self.had_rows.then(|| rows("<>")),
            new: rows("="),
            is_backfill: self.is_backfill,
        };
        let sent = root.sibling(&format!("_dlt_sent_{}", root.identifier()));
        let query = match load.disposition {
            Disposition::Scd2 if !tally.versions.is_empty() => {
                let is_whole = load.merge_key.is_empty() && load.incremental.is_none();
                marks.of_versions(&sent.to_string(), is_whole && !is_partial)
            }
            _ if tally.written == 0 => None,
            Disposition::Replace | Disposition::Scd2 => None,
            _ if load.appends() && self.may_overlap => marks.of_overlap(&self.identity(&marks)?),
            Disposition::Append => None,
            Disposition::Merge | Disposition::InsertOnly => marks.of_merge(),
        };
        let Some(query) = query else { return Ok(()) };
        if load.disposition == Disposition::Scd2 {
            self.session.execute(&format!("create table {sent} (id VARCHAR)"))?;
            let ids = StringArray::from_iter_values(tally.versions.iter().map(RowId::as_str));
            let batch = RecordBatch::try_from_iter([("id", Arc::new(ids) as ArrayRef)]);
            let batch = batch.map_err(Diagnostic::error)?;
            self.session.with(|connection| connection.append_batches(&sent, vec![batch]))?;
        }
        self.session.execute(&format!("create table {table} as {query}"))?;
        let mut counts = [0; Reason::COUNT];
        let counted = format!("select reason, count(*) from {table} group by reason");
        for row in self.session.execute(&counted)?.rows {
            counts[row[0].as_count().unwrap_or(0) as usize] = row[1].as_count().unwrap_or(0);
        }
        marks::account(report, counts);
        if load.disposition == Disposition::Scd2 {
            let now = quote_literal(&time::spell(self.job.id.micros()).unwrap_or_default());
            self.session.execute(&format!(
                "update {root} set {VALID_TO} = {now}
                where {VALID_TO} is null and {ID} in (select id from {table}); drop table {sent}"
            ))?;
        } else if counts.iter().any(|count| *count > 0) {
            self.delete_marked()?;
        }
        Ok(self.session.execute(&format!("drop table {table}")).map(drop)?)
    }

    /// A list of row ids, which never outlives the transaction.
    fn marks(&self) -> Relation {
        self.root.sibling(&format!("_dlt_marks_{}", self.root.identifier()))
    }

    /// The columns by which an appended record is known again. Without a key those are all that
    /// the stored rows have values in, since the source may have gained a field since.
    fn identity(&self, marks: &Marks<'_>) -> Result<Vec<String>> {
        let (None, Some(old)) = (marks.keyed_identity(), marks.old_in_range()) else {
            return Ok(marks.keyed_identity().unwrap_or_default());
        };
        let counts: String =
            marks.root.own_columns().map(|it| format!("count({}), ", marks.quote(it))).collect();
        let counts = self.session.execute(&format!("select {counts}0 from {old} a"))?.rows.concat();
        let filled = marks.root.own_columns().zip(counts).filter(|(_, n)| n.as_count() > Some(0));
        Ok(filled.map(|(name, _)| name.to_owned()).collect())
    }

    /// Follows parent ids, which every child has however it was loaded. Parents sort first.
    fn delete_marked(&self) -> Result<()> {
        let marks = self.marks();
        let mut names: Vec<_> = self.schema.tables.keys().collect();
        names.sort();
        for name in &names {
            let table = self.root.sibling(name);
            let is_root = **name == self.job.load.table;
            let link = if is_root { ID } else { PARENT_ID };
            let rows = format!("from {table} where {link} in (select id from {marks})");
            let prefix = format!("{name}{SEPARATOR}");
            if !is_root && names.iter().any(|other| other.starts_with(&prefix)) {
                self.session.execute(&format!("insert into {marks} (id) select {ID} {rows}"))?;
            }
            self.session.execute(&format!("delete {rows}"))?;
        }
        Ok(())
    }
}

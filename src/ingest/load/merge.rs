//! Finds the rows that a load supersedes and, in a transaction, removes or closes them.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use super::Writer;
use super::marks::{self, Marks, Reason};
use crate::diagnostic::{Diagnostic, Result};
use crate::ingest::Report;
use crate::ingest::ids::RowId;
use crate::ingest::normalize::{Job, Tally};
use crate::ingest::schema::{ID, LOAD_ID, PARENT_ID, Schema, Table, VALID_TO};
use crate::ingest::site::Site;
use crate::project::ingest::{Disposition, SEPARATOR};
use crate::warehouse::arrow::array::{ArrayRef, RecordBatch, StringArray};
use crate::warehouse::{Cell, Relation};

/// Under `scd2`, each stored version, and whether it is current.
pub fn versions(site: Site<'_>, stored: Option<&Schema>) -> Result<HashMap<RowId, bool>> {
    let (Site { session, root, load }, mut versions) = (site, HashMap::new());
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
    pub writer: &'a Writer<'a>,
    pub job: &'a Job<'a>,
    pub schema: &'a Schema,
    pub tally: &'a Tally,
    /// Some responses were ignored, so that a record's absence says nothing.
    pub is_partial: bool,
    /// Some of the new rows may have been appended before.
    pub may_overlap: bool,
}

impl Merge<'_> {
    /// Counts into `report` the rows that are to go, and gives the table of their ids, if any are.
    pub fn mark(&self, report: &mut Report) -> Result<Option<Relation>> {
        let (site, load, tally) = (self.writer.site, self.job.load, self.tally);
        let Some(root) = self.schema.tables.get(&load.table) else { return Ok(None) };
        let (old, new) = self.root_rows(root);
        let marks = Marks { site, root, old, new, is_backfill: report.is_backfill };
        let query = match load.disposition {
            Disposition::Scd2 if !tally.versions.is_empty() => {
                let is_whole = load.merge_key.is_empty() && load.incremental.is_none();
                marks.of_versions(&self.list("sent").to_string(), is_whole && !self.is_partial)
            }
            _ if tally.written == 0 => None,
            Disposition::Replace | Disposition::Scd2 => None,
            _ if load.appends() && self.may_overlap => marks.of_overlap(&identity(&marks)?),
            Disposition::Append => None,
            Disposition::Merge | Disposition::InsertOnly => marks.of_merge(),
        };
        let (Some(query), table) = (query, self.list("marks")) else { return Ok(None) };
        let create = || site.query(&format!("create table {table} as {query}"));
        let created = match load.disposition {
            Disposition::Scd2 => self.with_versions_sent(create),
            _ => create(),
        }?;
        if created.count() == Some(0) {
            return self.discard(&table).map(|()| None);
        }
        let mut counts = [0; Reason::COUNT];
        let counted = format!("select reason, count(*) from {table} group by reason");
        for row in site.query(&counted)?.rows {
            counts[row[0].as_count().unwrap_or(0) as usize] = row[1].as_count().unwrap_or(0);
        }
        marks::account(report, counts);
        if load.disposition != Disposition::Scd2 {
            self.mark_children(&table)?;
        }
        Ok(Some(table))
    }

    /// In a transaction: deletes the marked rows and their children, or under `scd2` closes them.
    pub fn apply(&self, marks: &Relation) -> Result<()> {
        let (site, marked) = (self.writer.site, format!("in (select id from {marks})"));
        if site.load.disposition == Disposition::Scd2 {
            let (root, now) = (site.root, site.instant(self.job.id.micros()));
            site.execute(&format!(
                "update {root} set {VALID_TO} = {now} where {VALID_TO} is null and {ID} {marked}"
            ))?;
        } else {
            for name in self.schema.tables.keys() {
                let link = if *name == site.load.table { ID } else { PARENT_ID };
                site.execute(&format!("delete from {} where {link} {marked}", site.table(name)))?;
            }
        }
        self.discard(marks)
    }

    /// The root's old rows, if it had any, and its new ones: each as something to select from.
    fn root_rows(&self, table: &Table) -> (Option<String>, String) {
        let (site, id) = (self.writer.site, self.job.id);
        let (root, kept) = (site.root, self.writer.kept(&site.load.table));
        if self.writer.scratch.is_none() {
            let rows = |test| format!("(select * from {root} where {LOAD_ID} {test} '{id}')");
            return (kept.map(|_| rows("<>")), rows("="));
        }
        let old =
            kept.map(|kept| format!("(select {} from {root})", table.select_from(site, kept)));
        let new = match self.writer.staged(&site.load.table) {
            Some(staged) => format!("(select {} from {staged})", table.select_from(site, table)),
            None => format!("({})", table.select_nothing(site)),
        };
        (old, new)
    }

    /// A list of row ids, which does not outlive the load.
    fn list(&self, name: &str) -> Relation {
        let site = self.writer.site;
        let beside = || site.table(&format!("_dlt_{name}_{}", site.load.table));
        self.writer.scratch.map_or_else(beside, |scratch| scratch.table(name))
    }

    /// Scratch tables go together, once the load is over.
    fn discard(&self, list: &Relation) -> Result<()> {
        match self.writer.scratch {
            Some(_) => Ok(()),
            None => self.writer.site.execute(&format!("drop table {list}")),
        }
    }

    fn with_versions_sent<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let (site, sent) = (self.writer.site, self.list("sent"));
        site.execute(&format!("create table {sent} (id varchar)"))?;
        let ids = StringArray::from_iter_values(self.tally.versions.iter().map(RowId::as_str));
        let batch = RecordBatch::try_from_iter([("id", Arc::new(ids) as ArrayRef)]);
        let batch = batch.map_err(Diagnostic::error)?;
        site.session.with(|connection| connection.append_batches(&sent, vec![batch]))?;
        let value = work()?;
        self.discard(&sent).map(|()| value)
    }

    /// Adds the ids of marked rows' children, where those have children in turn. It follows parent
    /// ids, which every child has however it was loaded. Parents sort first.
    fn mark_children(&self, marks: &Relation) -> Result<()> {
        let (writer, site) = (self.writer, self.writer.site);
        let mut names: Vec<_> = self.schema.tables.keys().collect();
        names.sort();
        for name in names.iter().filter(|name| ***name != site.load.table) {
            let prefix = format!("{name}{SEPARATOR}");
            let exists = writer.scratch.is_none() || writer.kept(name).is_some();
            let own = exists.then(|| site.table(name));
            let ids = own.iter().chain(writer.staged(name)).map(|table| {
                format!("select {ID} from {table} where {PARENT_ID} in (select id from {marks})")
            });
            let ids = ids.collect::<Vec<_>>().join(" union all ");
            if !ids.is_empty() && names.iter().any(|other| other.starts_with(&prefix)) {
                site.execute(&format!("insert into {marks} (id) {ids}"))?;
            }
        }
        Ok(())
    }
}

/// The columns by which an appended record is known again. Without a key those are all that the
/// stored rows have values in, since the source may have gained a field since.
fn identity(marks: &Marks<'_>) -> Result<Vec<String>> {
    let (None, Some(old)) = (marks.keyed_identity(), marks.old_in_range()) else {
        return Ok(marks.keyed_identity().unwrap_or_default());
    };
    let filled = marks.site.filled(&marks.root.own_columns().collect::<Vec<_>>(), &old)?;
    Ok(filled.into_iter().map(str::to_owned).collect())
}

//! Settles a load's new rows against the old ones, and against each other.

use std::collections::HashMap;
use std::ops::ControlFlow;
use std::sync::Arc;

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{DataType, time};
use crate::ingest::Report;
use crate::ingest::ids::RowId;
use crate::ingest::normalize::{Job, Tally};
use crate::ingest::schema::{ID, LOAD_ID, PARENT_ID, Schema, VALID_TO};
use crate::project::ingest::{Disposition, Load, SEPARATOR, convert_name};
use crate::warehouse::arrow::array::{ArrayRef, RecordBatch, StringArray};
use crate::warehouse::{Cell, Relation, quote_identifier, quote_literal};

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
}

impl Merge<'_> {
    /// `is_partial` if some responses were ignored, so that a record's absence says nothing.
    pub fn apply(&self, tally: &Tally, is_partial: bool, report: &mut Report) -> Result<()> {
        let is_needed = match self.job.load.disposition {
            Disposition::Append | Disposition::Replace => false,
            Disposition::Merge | Disposition::InsertOnly => tally.written > 0,
            Disposition::Scd2 => self.had_rows && !tally.versions.is_empty(),
        };
        if !is_needed {
            return Ok(());
        }
        self.session.execute(&format!("create table {} (id VARCHAR)", self.marks()))?;
        match self.job.load.disposition {
            Disposition::Scd2 => self.close_versions(tally, is_partial, report)?,
            _ => self.delete_superseded(report)?,
        }
        Ok(self.session.execute(&format!("drop table {}", self.marks())).map(drop)?)
    }

    /// A list of row ids, which never outlives the transaction.
    fn marks(&self) -> Relation {
        self.root.sibling(&format!("_dlt_marks_{}", self.root.identifier()))
    }

    fn count(&self, statement: &str) -> Result<u64> {
        Ok(self.session.execute(statement)?.count().unwrap_or(0))
    }

    /// Marks the root rows, known as `a`, that meet a condition and are not marked yet.
    fn mark(&self, condition: &str) -> Result<u64> {
        let (root, marks) = (self.root, self.marks());
        self.count(&format!(
            "insert into {marks} select {ID} from {root} a
            where {condition} and not exists (select 1 from {marks} where id = a.{ID})"
        ))
    }

    fn is_new(&self, row: &str) -> String {
        format!("{row}.{LOAD_ID} = '{}'", self.job.id)
    }

    /// Whether the row `a` shares a key with some row `b` that meets a condition.
    fn shares(&self, keys: &[&Vec<String>], condition: &str) -> String {
        let tests = keys.iter().filter(|key| !key.is_empty()).map(|key| {
            let equal = key.iter().map(|name| format!("a.{0} = b.{0}", quote_identifier(name)));
            let equal = equal.collect::<Vec<_>>().join(" and ");
            format!("exists (select 1 from {} b where {condition} and {equal})", self.root)
        });
        let tests: Vec<_> = tests.collect();
        if tests.is_empty() { "false".to_owned() } else { format!("({})", tests.join(" or ")) }
    }

    fn delete_superseded(&self, report: &mut Report) -> Result<()> {
        let (load, marks) = (self.job.load, self.marks());
        let (keys, is_new) = ([&load.primary_key, &load.merge_key], self.is_new("a"));
        let (repeated, mut replaced, mut deleted, mut known) = (self.mark_repeats()?, 0, 0, 0);
        let mut tombstones = 0;
        if load.disposition == Disposition::InsertOnly {
            let is_known = self.shares(&keys, &format!("not {}", self.is_new("b")));
            known = self.mark(&format!("{is_new} and {is_known}"))?;
        } else if self.had_rows {
            if let Some(is_deleted) = self.is_tombstone("b") {
                let wins = format!("not exists (select 1 from {marks} where id = b.{ID})");
                let deletes = format!("{} and {is_deleted} and {wins}", self.is_new("b"));
                deleted =
                    self.mark(&format!("not {is_new} and {}", self.shares(&keys, &deletes)))?;
            }
            let is_resent = self.shares(&keys, &self.is_new("b"));
            replaced = self.mark(&format!("not {is_new} and {is_resent}"))?;
        }
        if let Some(is_deleted) = self.is_tombstone("a") {
            tombstones = self.mark(&format!("{is_new} and {is_deleted}"))?;
        }
        let kept = report.new - repeated - known - tombstones;
        report.updated = replaced.min(kept);
        report.new = kept - report.updated;
        report.deleted = deleted + replaced - report.updated;
        report.skipped += repeated + known;
        if repeated + known + deleted + replaced + tombstones > 0 {
            self.delete_marked()
        } else {
            Ok(())
        }
    }

    /// Marks all but the newest version of each key that this load holds more than once.
    fn mark_repeats(&self) -> Result<u64> {
        let (load, root) = (self.job.load, self.root);
        if load.primary_key.is_empty() {
            return Ok(0);
        }
        let key = load.primary_key.iter().map(|name| quote_identifier(name));
        let (key, is_new) = (key.collect::<Vec<_>>().join(", "), self.is_new("a"));
        self.count(&format!(
            "insert into {} select {ID} from (
                select {ID}, row_number() over (partition by {key} order by {}) as _dlt_place
                from {root} a
                join (select {key} from {root} a where {is_new} group by {key} having count(*) > 1) r
                using ({key})
                where {is_new}
            ) ranked where _dlt_place > 1",
            self.marks(),
            self.newest_first()
        ))
    }

    /// By `dedup_sort`, then by the cursor, then by the order of arrival.
    fn newest_first(&self) -> String {
        let load = self.job.load;
        let hints = load.hints.iter().filter(|hint| hint.table == load.table);
        let hinted =
            hints.filter_map(|hint| Some((hint.column.clone(), hint.dedup_descending?, false)));
        let cursor = load.incremental.as_ref().and_then(|rule| {
            let names: Vec<_> = rule.cursor_path.keys()?.into_iter().map(convert_name).collect();
            Some((names.join(SEPARATOR), !rule.falls, true))
        });
        let mut terms = Vec::new();
        for (name, descending, is_cursor) in hinted.chain(cursor) {
            let Some(column) = self.schema.column(&load.table, &name) else { continue };
            let (name, order) = (quote_identifier(&name), if descending { "desc" } else { "asc" });
            if is_cursor && column.data_type == DataType::Text {
                // Numbers that are stored as text: of two without leading zeros, the longer is greater.
                let is_number = format!("trim({name}, '0123456789') = ''");
                terms.push(format!(
                    "case when {is_number} then length({name}) end {order} nulls last"
                ));
            }
            terms.push(format!("{name} {order} nulls last"));
        }
        terms.push(format!("{ID} desc"));
        terms.join(", ")
    }

    fn is_tombstone(&self, row: &str) -> Option<String> {
        let load = self.job.load;
        let hint = load.hints.iter().find(|hint| hint.hard_delete && hint.table == load.table)?;
        let is_flag = self.schema.column(&load.table, &hint.column)?.data_type == DataType::Bool;
        let test = if is_flag { "is true" } else { "is not null" };
        Some(format!("{row}.{} {test}", quote_identifier(&hint.column)))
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
                self.session.execute(&format!("insert into {marks} select {ID} {rows}"))?;
            }
            self.session.execute(&format!("delete {rows}"))?;
        }
        Ok(())
    }

    /// Closes the current versions that the source no longer has.
    fn close_versions(&self, tally: &Tally, is_partial: bool, report: &mut Report) -> Result<()> {
        let (load, root, marks) = (self.job.load, self.root, self.marks());
        let ids = StringArray::from_iter_values(tally.versions.iter().map(RowId::as_str));
        let batch = RecordBatch::try_from_iter([("id", Arc::new(ids) as ArrayRef)]);
        let batch = batch.map_err(Diagnostic::error)?;
        self.session.with(|connection| connection.append_batches(&marks, vec![batch]))?;

        let is_sent = |row| format!("exists (select 1 from {marks} where id = {row}.{ID})");
        let is_snapshot = load.merge_key.is_empty() && load.incremental.is_none() && !is_partial;
        let key = if load.merge_key.is_empty() { &load.primary_key } else { &load.merge_key };
        let in_scope =
            if is_snapshot { "true".to_owned() } else { self.shares(&[key], &is_sent("b")) };
        let now = quote_literal(&time::spell(self.job.id.micros()).unwrap_or_default());
        report.closed = self.count(&format!(
            "update {root} a set {VALID_TO} = {now}
            where {VALID_TO} is null and not {} and {in_scope}",
            is_sent("a")
        ))?;
        Ok(())
    }
}

//! What one load did.

use std::fmt;
use std::time::Duration;

use indicatif::HumanCount;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::backfill::Slice;
use super::ids::LoadId;
use super::normalize::Tally;
use crate::compile::SchemaChange;

/// How many names a line lists.
const LISTED: usize = 12;

/// Rows are those of the root table, except where a contract discarded them.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Report {
    pub load_id: String,
    /// Milliseconds since 1970.
    pub began: i64,
    /// How far `began`, which never repeats, was ahead of the clock: loads may start together.
    pub ahead: i64,
    pub elapsed: Duration,
    /// It was a step of a backfill, and so says nothing of how fresh the table is.
    pub is_backfill: bool,
    pub pages: u64,
    /// The records that the source gave.
    pub read: u64,
    pub new: u64,
    pub updated: u64,
    pub deleted: u64,
    /// Versions that `scd2` ended.
    pub closed: u64,
    /// Records that were already loaded, outside the cursor's range, or superseded within the load.
    pub skipped: u64,
    pub discarded_rows: u64,
    pub discarded_values: u64,
    pub changes: Vec<SchemaChange>,
    /// Tables, and keys in them that made no column because they were always null.
    pub only_null: Vec<(String, String)>,
    pub notes: Vec<String>,
}

impl Report {
    pub(super) fn new(id: LoadId, slice: Option<&Slice>) -> Self {
        Self {
            load_id: id.to_string(),
            began: id.0,
            ahead: (id.0 - Timestamp::now().as_millisecond()).max(0),
            is_backfill: slice.is_some(),
            ..Self::default()
        }
    }

    /// Sums up the steps of a backfill.
    pub fn add(&mut self, mut later: Self) {
        later.notes.retain(|note| !self.notes.contains(note));
        *self = Self {
            began: if self.began == 0 { later.began } else { self.began },
            ahead: if self.began == 0 { later.ahead } else { self.ahead },
            elapsed: self.elapsed + later.elapsed,
            pages: self.pages + later.pages,
            read: self.read + later.read,
            new: self.new + later.new,
            updated: self.updated + later.updated,
            deleted: self.deleted + later.deleted,
            skipped: self.skipped + later.skipped,
            discarded_rows: self.discarded_rows + later.discarded_rows,
            discarded_values: self.discarded_values + later.discarded_values,
            changes: std::mem::take(&mut self.changes).into_iter().chain(later.changes).collect(),
            notes: std::mem::take(&mut self.notes).into_iter().chain(later.notes).collect(),
            ..later
        };
    }

    pub(super) fn count(&mut self, tally: &Tally, pages: u64, ignored: u64, mended: u64) {
        (self.pages, self.read, self.new) = (pages, tally.read, tally.written);
        (self.discarded_rows, self.discarded_values) =
            (tally.discarded_rows, tally.discarded_values);
        self.skipped = tally.read - tally.offered;
        self.notes.extend((ignored > 0).then(|| format!("responses ignored: {ignored}")));
        let note = || format!("values whose NUL characters are stored as U+FFFD: {mended}");
        self.notes.extend((mended > 0).then(note));
    }

    pub fn began_at(&self) -> Timestamp {
        Timestamp::from_millisecond(self.began.saturating_sub(self.ahead)).unwrap_or_default()
    }

    pub fn finished_at(&self) -> Timestamp {
        self.began_at().checked_add(self.elapsed).unwrap_or_default()
    }

    /// `12 new, 3 updated`
    pub fn summary(&self) -> String {
        let counts = [
            (self.new, "new"),
            (self.updated, "updated"),
            (self.deleted, "deleted"),
            (self.closed, "closed"),
            (self.skipped, "skipped"),
            (
                self.discarded_rows,
                if self.discarded_rows == 1 { "row discarded" } else { "rows discarded" },
            ),
            (
                self.discarded_values,
                if self.discarded_values == 1 { "value discarded" } else { "values discarded" },
            ),
        ];
        let shown =
            counts.iter().enumerate().filter(|(place, (count, _))| *place == 0 || *count > 0);
        let parts = shown.map(|(_, (count, what))| format!("{} {what}", HumanCount(*count)));
        parts.collect::<Vec<_>>().join(", ")
    }
}

/// The summary, then a line for each thing that the user should know.
impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.summary())?;
        for change in &self.changes {
            write!(f, "\n{}: {}", change.table, change.kind)?;
        }
        for keys in self.only_null.chunk_by(|a, b| a.0 == b.0) {
            let names: Vec<_> = keys.iter().take(LISTED).map(|(_, name)| name.as_str()).collect();
            write!(f, "\n{}: seen only as null, so not created: {}", keys[0].0, names.join(", "))?;
            if keys.len() > LISTED {
                write!(f, " and {} more", keys.len() - LISTED)?;
            }
        }
        self.notes.iter().try_for_each(|note| write!(f, "\n{note}"))
    }
}

#[cfg(test)]
mod tests {
    use super::{LoadId, Report, Timestamp};

    #[test]
    fn an_id_that_is_ahead_of_the_clock_puts_no_load_in_the_future() {
        let id = LoadId(Timestamp::now().as_millisecond() + 60_000);
        assert!(Report::new(id, None).finished_at() <= Timestamp::now());
    }
}

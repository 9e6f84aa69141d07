//! A chunk of records to Arrow batches. It depends only on the chunk and on the schema so far.

mod array;
mod coerce;
mod columns;
mod rows;
mod sheet;

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use self::rows::{Link, Rows};
use super::cursor::{Cursor, Sieve};
use super::extract::Chunk;
use super::ids::{LoadId, RowId};
use super::schema::{Schema, Table};
use crate::diagnostic::Result;
use crate::formats::records::Value;
use crate::project::ingest::{Disposition, Load};
use crate::warehouse::arrow::array::RecordBatch;

/// What is the same for every chunk of a load.
pub struct Job<'a> {
    pub load: &'a Load,
    pub id: LoadId,
    /// Under `scd2`, each stored version, and whether it is current.
    pub versions: HashMap<RowId, bool>,
    /// The root table that a `replace` load takes the place of.
    pub replaced: Option<&'a Table>,
}

pub struct Normalized {
    /// The schema that the batches need, if it is not the one given.
    pub schema: Option<Schema>,
    pub batches: Vec<(String, RecordBatch)>,
    pub tally: Tally,
}

#[derive(Default)]
pub struct Tally {
    pub read: u64,
    /// The records that the cursor, and the versions already stored, let through.
    pub offered: u64,
    /// Rows of the root table.
    pub written: u64,
    pub discarded_rows: u64,
    pub discarded_values: u64,
    /// The source's own columns took the place of the stored ones.
    pub took_columns: bool,
    /// How far each series has come.
    pub cursors: BTreeMap<String, Cursor>,
    /// Under `scd2`, the versions that the source has.
    pub versions: HashSet<RowId>,
    /// Tables, and keys that were null in them.
    nulls: BTreeSet<(String, String)>,
}

impl Tally {
    pub fn add(&mut self, later: Self, load: &Load) {
        self.read += later.read;
        self.offered += later.offered;
        self.written += later.written;
        self.discarded_rows += later.discarded_rows;
        self.discarded_values += later.discarded_values;
        self.took_columns |= later.took_columns;
        self.versions.extend(later.versions);
        self.nulls.extend(later.nulls);
        for (series, cursor) in later.cursors {
            cursor.join_into(&mut self.cursors, series, load, true);
        }
    }

    /// The tables and keys for which no value has yet made a column.
    pub fn take_only_null(&mut self, schema: &Schema) -> Vec<(String, String)> {
        let nulls = std::mem::take(&mut self.nulls).into_iter();
        nulls.filter(|(table, name)| !schema.accounts_for(table, name)).collect()
    }
}

/// `earlier` holds the versions that this load has already met.
pub fn normalize(
    job: &Job<'_>,
    schema: &Schema,
    (number, chunk): (usize, &Chunk),
    earlier: &HashSet<RowId>,
) -> Result<Normalized> {
    // A source that declares its columns replaces them too, unless a contract guards them.
    let is_new = number == 0 && !chunk.fields().is_empty() && job.load.contract.allows_anything();
    let bare = job.replaced.filter(|_| is_new);
    let bare = bare.map(|_| Schema { names: schema.names.clone(), ..Schema::default() });
    let mut rows = Rows::new(job, bare.as_ref().unwrap_or(schema), number);
    let slots = rows.declare(chunk.fields())?;
    let mut sieve = chunk.series.window.as_ref().and_then(|window| Sieve::new(job.load, window));
    let is_whole = match chunk.columns() {
        Some((columns, count)) if sieve.is_none() && job.load.disposition != Disposition::Scd2 => {
            rows.add_columns(&slots, columns, count)?
        }
        _ => false,
    };
    if !is_whole {
        chunk.each_record(|record| {
            rows.tally.read += 1;
            let Some(sieve) = &mut sieve else { return add(&mut rows, job, &record, earlier) };
            sieve.pass(record, |record| add(&mut rows, job, record, earlier))
        })?;
    }

    let Rows { schema: needed, sheets, mut tally, .. } = rows;
    tally.took_columns = bare.is_some();
    tally.cursors.extend(sieve.and_then(Sieve::finish).map(|at| (chunk.series.key.clone(), at)));
    let mut batches = Vec::new();
    for sheet in sheets {
        let nulls = sheet.slots.iter().filter(|(_, slot)| slot.was_null && slot.column.is_none());
        tally.nulls.extend(nulls.map(|(name, _)| (sheet.name.clone(), name.clone())));
        batches.extend(sheet.finish(&needed)?);
    }
    let changed = if let Cow::Owned(changed) = needed { Some(changed) } else { None };
    // Mostly they are the columns that were there, and no other chunk need be done again.
    let schema = changed.filter(|changed| bare.is_none() || !changed.is_like(schema));
    Ok(Normalized { schema, batches, tally })
}

fn add(
    rows: &mut Rows<'_>,
    job: &Job<'_>,
    record: &Value<'_>,
    earlier: &HashSet<RowId>,
) -> Result<()> {
    if job.load.disposition != Disposition::Scd2 {
        return rows.add_record(record, Link::Root);
    }
    let id = RowId::of_content(record);
    let is_first = !earlier.contains(&id) && rows.tally.versions.insert(id);
    match job.versions.get(&id) {
        stored if !is_first || stored == Some(&true) => Ok(()),
        stored => rows.add_record(record, Link::Version { id, has_returned: stored.is_some() }),
    }
}

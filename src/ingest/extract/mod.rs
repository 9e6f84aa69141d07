//! Records out of APIs, files and databases, in chunks that can be normalized apart.

mod appended;
mod chunk;
mod files;
mod http;
mod postgres;
mod rest;
mod tables;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::Duration;

pub use self::appended::Appended;
pub use self::chunk::{Chunk, Series};
use super::backfill::Slice;
use super::meter::Meter;
use super::state::State;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::Value;
use crate::project::Options;
use crate::project::ingest::{Load, Origin};
use crate::warehouse::Cancel;

const CHECK_EVERY: Duration = Duration::from_millis(20);

pub struct Context<'a> {
    pub load: &'a Load,
    /// The step of a backfill, which takes the place of the cursor.
    pub slice: Option<&'a Slice>,
    pub state: &'a State,
    pub options: &'a Options,
    pub cancel: &'a Cancel,
    /// Set once a later stage has failed.
    pub abandoned: Cancel,
    pub meter: &'a Meter<'a>,
    /// The load adds to tables that exist.
    pub had_rows: bool,
}

#[derive(Default)]
pub struct Extracted {
    pub pages: u64,
    /// Responses that a response action ignored.
    pub ignored: u64,
    /// The digests of the files that were appended.
    pub files: BTreeMap<String, Appended>,
    pub holds: Holds,
    pub notes: Vec<String>,
}

/// The series whose cursors must stop short: at a value, or else where they are.
pub type Holds = BTreeMap<String, Option<Value<'static>>>;

impl Extracted {
    fn note_once(&mut self, mut notes: Vec<String>) {
        notes.retain(|note| !self.notes.contains(note));
        self.notes.extend(notes);
    }
}

/// Takes the chunks in order. It blocks while the later stages are behind.
pub type Sink<'s> = &'s mut dyn FnMut(Chunk) -> Result<()>;

pub fn extract(context: &Context<'_>, sink: Sink<'_>) -> Result<Extracted> {
    let extracted = match &context.load.origin {
        Origin::Files(files) => files::extract(context, files, sink),
        Origin::Database(query) => context.block_on(postgres::extract(context, query, sink)),
        Origin::Rest(rest) => context.block_on(rest::extract(context, rest, sink)),
    }?;
    Ok(Extracted { pages: context.meter.pages(), ..extracted })
}

impl Context<'_> {
    pub fn check(&self) -> Result<()> {
        self.cancel.check().and(self.abandoned.check())
    }

    /// A series whose records all get `columns`, and whose cursor is saved under `key`.
    fn series(&self, key: String, columns: Vec<(String, Value<'static>)>) -> Result<Arc<Series>> {
        Series::new(self.load, self.state.cursors.get(&key), self.slice, key, columns)
    }

    /// Runs network work on this thread, and drops it as soon as the load is cancelled.
    fn block_on<T>(&self, work: impl Future<Output = Result<T>>) -> Result<T> {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
        let runtime = runtime.map_err(Diagnostic::error)?;
        let cancelled = async {
            loop {
                self.check()?;
                tokio::time::sleep(CHECK_EVERY).await;
            }
        };
        let outcome = runtime.block_on(async {
            tokio::select! {
                outcome = work => outcome,
                outcome = cancelled => outcome,
            }
        });
        // Looking up a host name cannot be interrupted, and need not be waited for.
        runtime.shutdown_background();
        outcome
    }
}

/// `repo=org/one, year=2024`
fn series_key(values: &[(String, Value<'_>)]) -> String {
    values.iter().map(|(name, value)| format!("{name}={value}")).collect::<Vec<_>>().join(", ")
}

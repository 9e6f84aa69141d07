//! The threads of a load: one extracts, several normalize, and the caller's own writes.
//!
//! The first value of a key fixes its type, so the result must be that of reading in order. Chunks
//! are normalized against the schema as it stands and taken in order; the few that find it has
//! changed in the meantime are done again.

use std::collections::HashSet;
use std::num::NonZero;
use std::sync::Arc;
use std::thread;

use crossbeam_channel::{Receiver, Sender, bounded};
use parking_lot::Mutex;

use super::extract::{self, Chunk, Context, Extracted};
use super::load::Writer;
use super::normalize::{Job, Normalized, Tally, normalize};
use super::schema::Schema;
use crate::compile::Stage;
use crate::diagnostic::{Diagnostic, Result};

/// More would only wait for the one thread that writes.
const MAX_WORKERS: usize = 6;

/// How many chunks may wait for the writer. This is what bounds memory.
const QUEUE: usize = 12;

struct Attempt {
    chunk: Chunk,
    /// What it was normalized against.
    schema: Arc<Schema>,
    outcome: Result<Normalized>,
}

pub fn run(
    context: &Context<'_>,
    job: &Job<'_>,
    schema: Schema,
    writer: &mut Writer<'_>,
) -> Result<(Extracted, Arc<Schema>, Tally)> {
    let current = &Mutex::new(Arc::new(schema));
    let (to_workers, chunks) = bounded::<(usize, Chunk, Sender<Attempt>)>(QUEUE);
    let (to_writer, attempts) = bounded(QUEUE);
    thread::scope(|scope| {
        for _ in 0..thread::available_parallelism().map_or(1, NonZero::get).min(MAX_WORKERS) {
            let chunks = chunks.clone();
            scope.spawn(move || {
                for (number, chunk, reply) in chunks {
                    let schema = Arc::clone(&current.lock());
                    let outcome = normalize(job, &schema, (number, &chunk), &HashSet::new());
                    // If the writer has failed, nobody is waiting for this.
                    let _ = reply.send(Attempt { chunk, schema, outcome });
                }
            });
        }
        drop(chunks);
        let extractor = scope.spawn(move || {
            let mut numbers = 0..;
            let extracted = extract::extract(context, &mut |chunk| {
                let (reply, attempt) = bounded(1);
                let number = numbers.next().unwrap_or_default();
                let is_sent = to_writer.send(attempt).is_ok()
                    && to_workers.send((number, chunk, reply)).is_ok();
                if is_sent { context.check() } else { Err(stopped()) }
            });
            if extracted.is_ok() {
                context.meter.update(|progress| progress.stage = Stage::Normalize);
            }
            extracted
        });
        let written = write(context, job, current, attempts, writer);
        if written.is_err() {
            context.abandoned.cancel();
        }
        let extracted = extractor.join().unwrap_or_else(|_| Err(stopped()));
        let tally = written?;
        Ok((extracted?, Arc::clone(&current.lock()), tally))
    })
}

fn write(
    context: &Context<'_>,
    job: &Job<'_>,
    current: &Mutex<Arc<Schema>>,
    attempts: Receiver<Receiver<Attempt>>,
    writer: &mut Writer<'_>,
) -> Result<Tally> {
    let mut tally = Tally::default();
    for (number, attempt) in attempts.into_iter().enumerate() {
        let Attempt { chunk, schema: assumed, outcome } = attempt.recv().map_err(|_| stopped())?;
        let mut schema = Arc::clone(&current.lock());
        let repeats =
            outcome.as_ref().is_ok_and(|it| !it.tally.versions.is_disjoint(&tally.versions));
        let mut normalized = match Arc::ptr_eq(&assumed, &schema) && !repeats {
            true => outcome?,
            false => normalize(job, &schema, (number, &chunk), &tally.versions)?,
        };
        while let Some(next) = &normalized.schema
            && let Some(corrected) = writer.forbid_rounding(&schema, next)?
        {
            schema = Arc::new(corrected);
            *current.lock() = Arc::clone(&schema);
            normalized = normalize(job, &schema, (number, &chunk), &tally.versions)?;
        }
        if let Some(changed) = normalized.schema {
            schema = Arc::new(changed);
            *current.lock() = Arc::clone(&schema);
        }
        writer.write(&schema, normalized.batches)?;
        tally.add(normalized.tally, job.load);
        context.meter.update(|progress| progress.rows = tally.read);
    }
    Ok(tally)
}

fn stopped() -> Diagnostic {
    Diagnostic::error("a thread of this load stopped unexpectedly")
}

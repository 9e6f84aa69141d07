//! Stops Jinja that runs on and on. It counts the thread's own processor time, so that neither a
//! busy machine, a suspended process nor a slow query counts against a template.

use std::cell::Cell;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::time::{ClockId, clock_gettime};

use super::Mode;
use crate::diagnostic::Result;

/// Parsing holds up the answer to a save, so it gets less.
const WHILE_PARSING: Duration = Duration::from_secs(2);
const WHILE_RUNNING: Duration = Duration::from_secs(10);

/// A macro that has just run away is likely to do so for each node that calls it. For this long
/// after, it gets only this much time.
const REMEMBERED: Duration = Duration::from_secs(1);
const SECOND_CHANCE: Duration = Duration::from_millis(20);

/// Asking for processor time is a system call. Few templates run this long, and the others never do.
const BETWEEN_LOOKS: Duration = Duration::from_millis(5);

thread_local! {
    /// The loop turns and macro calls of the outermost running template.
    static TURNS: Cell<u64> = const { Cell::new(0) };
    static LIMIT: Cell<Duration> = const { Cell::new(WHILE_RUNNING) };
    static NEXT_LOOK: Cell<Option<Instant>> = const { Cell::new(None) };
    static STARTED: Cell<Option<Duration>> = const { Cell::new(None) };
    /// Time is up, and no program has been blamed yet.
    static IS_OVERDUE: Cell<bool> = const { Cell::new(false) };
}

/// When a program last ran out of time.
#[derive(Default)]
pub struct Runaway(Mutex<Option<Instant>>);

fn processor_time() -> Duration {
    clock_gettime(ClockId::ThreadCPUTime).try_into().unwrap_or_default()
}

pub fn reset() {
    TURNS.set(0);
    STARTED.set(None);
    IS_OVERDUE.set(false);
}

pub fn turns() -> u64 {
    TURNS.get()
}

pub fn take_turn(program: &Runaway, mode: Mode) -> Result<()> {
    let instant = Instant::now();
    if TURNS.replace(turns() + 1) == 0 {
        NEXT_LOOK.set(Some(instant + BETWEEN_LOOKS));
        LIMIT.set(if mode == Mode::Parse { WHILE_PARSING } else { WHILE_RUNNING });
    }
    if Some(instant) < NEXT_LOOK.get() {
        return Ok(());
    }
    NEXT_LOOK.set(Some(instant + BETWEEN_LOOKS));
    let now = processor_time();
    let spent = now.saturating_sub(STARTED.get().unwrap_or(now));
    STARTED.set(STARTED.get().or(Some(now)));
    let limit = LIMIT.get();
    let is_suspect = || program.0.lock().is_some_and(|then| then.elapsed() < REMEMBERED);
    if spent > limit || spent > SECOND_CHANCE && is_suspect() {
        IS_OVERDUE.set(true);
        bail!("this Jinja does not end within {limit:?}: is a loop endless?");
    }
    Ok(())
}

/// For a program that began at `first_turn` and has failed. The blame falls on the innermost one
/// that was running for most of the time, rather than on a helper that it happened to be in.
pub fn note_failure(program: &Runaway, first_turn: u64) {
    if first_turn <= turns() / 2 && IS_OVERDUE.replace(false) {
        *program.0.lock() = Some(Instant::now());
    }
}

/// Runs work that a template waits for, such as a query.
pub fn off_the_clock<T>(work: impl FnOnce() -> T) -> T {
    let Some(started) = STARTED.get() else { return work() };
    let (before, outcome) = (processor_time(), work());
    STARTED.set(Some(started + processor_time().saturating_sub(before)));
    outcome
}

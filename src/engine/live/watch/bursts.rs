//! Gathers the system's file events into bursts, each ending once its files are whole.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, Sender};
use notify::event::{AccessKind, CreateKind, ModifyKind, RemoveKind, RenameMode};
use notify::{Event, EventKind};

/// How long to wait for more: after a file was closed or moved into place, while one is briefly
/// absent or new, and for a program that has written to one and not closed it.
const AFTER_A_WHOLE_FILE: Duration = Duration::from_millis(2);
const MID_SAVE: Duration = Duration::from_millis(40);
const STILL_OPEN: Duration = Duration::from_secs(2);
const LONGEST_BURST: Duration = Duration::from_millis(500);

/// The files whose absence is more likely an editor's doing than that of its backups.
const SAVED_KINDS: [&str; 6] = ["sql", "yml", "yaml", "csv", "md", "py"];

#[derive(Default)]
pub struct Burst {
    pub paths: Vec<PathBuf>,
    /// Events were lost, so anything may have changed.
    pub is_incomplete: bool,
    /// The system would not watch a new folder.
    pub refusal: Option<notify::Error>,
}

#[derive(Clone, Copy)]
struct Change {
    due: Instant,
    is_open: bool,
}

#[derive(Default)]
struct Gatherer {
    changes: BTreeMap<PathBuf, Change>,
    /// When the burst began and when it ends, if nothing more comes.
    span: Option<(Instant, Instant)>,
    burst: Burst,
}

/// Runs until `events` closes. Only a system that `reports_closing` tells of open files.
pub fn gather(
    events: &Receiver<notify::Result<Event>>,
    bursts: &Sender<Burst>,
    reports_closing: bool,
) {
    let mut gatherer = Gatherer::default();
    loop {
        let next = match gatherer.deadline() {
            Some(deadline) if deadline <= Instant::now() => Err(RecvTimeoutError::Timeout),
            Some(deadline) => events.recv_deadline(deadline),
            None => events.recv().map_err(RecvTimeoutError::from),
        };
        match next {
            Ok(event) => gatherer.add(event, Instant::now(), reports_closing),
            Err(RecvTimeoutError::Timeout) => {
                gatherer.take(Instant::now()).into_iter().for_each(|burst| _ = bursts.send(burst))
            }
            Err(RecvTimeoutError::Disconnected) => return,
        }
    }
}

impl Gatherer {
    fn add(&mut self, event: notify::Result<Event>, now: Instant, reports_closing: bool) {
        let event = match event {
            Ok(event) => event,
            Err(error) if matches!(error.kind, notify::ErrorKind::MaxFilesWatch) => {
                self.burst.refusal = Some(error);
                return self.prolong(now);
            }
            Err(_) => return,
        };
        if event.need_rescan() {
            self.burst.is_incomplete = true;
            self.prolong(now);
        }
        for path in event.paths.into_iter().filter(|path| !is_the_databases(path)) {
            let wait = match event.kind {
                // Both halves of a rename have been reported already.
                EventKind::Modify(ModifyKind::Name(RenameMode::Both)) => continue,
                // A folder's date changes with its files, which are reported themselves.
                EventKind::Modify(ModifyKind::Metadata(_) | ModifyKind::Data(_))
                    if path.is_dir() =>
                {
                    continue;
                }
                EventKind::Modify(ModifyKind::Metadata(_)) if self.changes.contains_key(&path) => {
                    continue;
                }
                EventKind::Modify(ModifyKind::Data(_)) if reports_closing => STILL_OPEN,
                EventKind::Access(AccessKind::Close(_))
                | EventKind::Modify(ModifyKind::Name(RenameMode::To)) => AFTER_A_WHOLE_FILE,
                EventKind::Remove(RemoveKind::File)
                | EventKind::Modify(ModifyKind::Name(RenameMode::From))
                    if !is_saved_kind(&path) =>
                {
                    AFTER_A_WHOLE_FILE
                }
                EventKind::Create(CreateKind::File) if is_hidden(&path) => AFTER_A_WHOLE_FILE,
                _ => MID_SAVE,
            };
            self.changes.insert(path, Change { due: now + wait, is_open: wait == STILL_OPEN });
            self.prolong(now);
        }
    }

    fn prolong(&mut self, now: Instant) {
        self.span = Some((self.span.map_or(now, |(start, _)| start), now + AFTER_A_WHOLE_FILE));
    }

    /// An open file holds up nothing but itself.
    fn deadline(&self) -> Option<Instant> {
        let dues = |is_open| {
            self.changes.values().filter(move |it| it.is_open == is_open).map(|it| it.due)
        };
        match self.span {
            // While events keep coming there is no need to look at every file.
            Some((start, end)) if end > Instant::now() => Some(end.min(start + LONGEST_BURST)),
            Some((start, end)) => {
                Some(dues(false).fold(end, Instant::max).min(start + LONGEST_BURST))
            }
            None => dues(true).min(),
        }
    }

    fn take(&mut self, now: Instant) -> Option<Burst> {
        if self.deadline().is_some_and(|deadline| deadline > now) {
            return None;
        }
        self.span = None;
        let ready = self.changes.extract_if(.., |_, change| !change.is_open || change.due <= now);
        let paths: Vec<_> = ready.map(|(path, _)| path).collect();
        let burst = Burst { paths, ..std::mem::take(&mut self.burst) };
        (!burst.paths.is_empty() || burst.is_incomplete || burst.refusal.is_some()).then_some(burst)
    }
}

/// These change with every statement.
fn is_the_databases(path: &Path) -> bool {
    path.extension().is_some_and(|ending| ending == "duckdb" || ending == "wal")
}

fn is_saved_kind(path: &Path) -> bool {
    path.extension().is_some_and(|ending| SAVED_KINDS.iter().any(|kind| ending == *kind))
}

fn is_hidden(path: &Path) -> bool {
    path.file_name().is_some_and(|name| name.as_encoded_bytes().starts_with(b"."))
}

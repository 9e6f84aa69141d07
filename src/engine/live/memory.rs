//! What outlasts the workbench: unsaved text, the layout, and the queries that were run.

use std::fs::{self, File};
use std::path::Path;
use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Sender, unbounded};
use jiff::Timestamp;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::board::Board;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{Draft, Event, Layout, Level, PastQuery};
use crate::engine::spawn;
use crate::engine::store::Store;
use crate::sql;

const LAYOUT: &str = "layout.json";
const HISTORY: &str = "history.json";
pub const DRAFTS: &str = "drafts-";
const KEPT_QUERIES: usize = 500;

pub enum Note {
    Remember(Layout, Vec<Draft>),
    Ran {
        sql: String,
        succeeded: bool,
    },
    ListQueries,
    /// All that came before has been written once the thread has ended.
    Stop,
}

#[derive(Default, Serialize, Deserialize)]
struct Drafts {
    drafts: Vec<Draft>,
}

#[derive(Default, Serialize, Deserialize)]
struct History {
    queries: Vec<PastQuery>,
}

struct Memory {
    store: Store,
    board: Arc<Board>,
    /// Each workbench has a file of drafts, so that two on one project never undo each other.
    name: String,
    /// Held while that file exists, to tell other workbenches that its owner lives.
    lock: Option<File>,
    kept: (Layout, Vec<Draft>),
    is_failing: bool,
}

/// Sends what was remembered, then keeps the disk's slowness on a thread of its own.
pub fn start(store: Store, board: &Arc<Board>) -> (Sender<Note>, JoinHandle<()>) {
    let (name, board) = (format!("{DRAFTS}{}", Uuid::new_v4().simple()), Arc::clone(board));
    let mut memory =
        Memory { store, board, name, lock: None, kept: Default::default(), is_failing: false };
    memory.restore();
    let (notes, inbox) = unbounded();
    let thread = spawn("memory", move || {
        for note in inbox {
            match note {
                Note::Remember(layout, drafts) => memory.remember(layout, drafts),
                Note::Ran { sql, succeeded } => memory.record(sql, succeeded),
                Note::ListQueries => {
                    memory.board.send(Event::History(memory.read::<History>(HISTORY).queries));
                }
                Note::Stop => return,
            }
        }
    });
    (notes, thread)
}

/// Whether an open workbench keeps writing the file of this name.
pub fn is_kept_current(name: &str) -> bool {
    name.starts_with(DRAFTS) || name == LAYOUT
}

/// Sets how a project's workbench first opens.
pub fn preset_layout(project_dir: &Path, layout: &Layout) -> Result<()> {
    Store::of(project_dir).write(LAYOUT, layout)
}

impl Memory {
    fn read<T: DeserializeOwned + Default>(&self, name: &str) -> T {
        let content = self.store.read(name);
        content.inspect_err(|error| self.board.log(Level::Warning, error)).unwrap_or_default()
    }

    fn try_lock(&self, name: &str) -> Result<File> {
        let name = format!("{name}.lock");
        let (file, path) = (self.store.lock_file(&name)?, self.store.folder.join(&name));
        file.try_lock().map(|()| file).map_err(|error| Diagnostic::io("lock", &path, error))
    }

    fn remove(&self, name: &str) {
        for ending in ["json", "lock"] {
            // What is left behind only comes back as a draft.
            let _ = fs::remove_file(self.store.folder.join(format!("{name}.{ending}")));
        }
    }

    /// Takes over the drafts of every workbench that has ended.
    fn restore(&mut self) {
        let files = fs::read_dir(&self.store.folder).into_iter().flatten().flatten();
        let orphans: Vec<_> = files
            .filter_map(|file| Some(file.file_name().to_str()?.strip_suffix(".json")?.to_owned()))
            .filter(|name| name.starts_with(DRAFTS))
            .filter_map(|name| Some((self.try_lock(&name).ok()?, name)))
            .collect();
        let read = |(_, name): &(_, String)| self.read::<Drafts>(&format!("{name}.json")).drafts;
        let drafts: Vec<_> = orphans.iter().flat_map(read).collect();
        if self.write_drafts(drafts.clone()).is_ok() {
            orphans.iter().for_each(|(_, name)| self.remove(name));
        }
        self.kept.0 = self.read(LAYOUT);
        self.board.send(Event::Restored { layout: self.kept.0.clone(), drafts });
    }

    fn write_drafts(&mut self, drafts: Vec<Draft>) -> Result<()> {
        if drafts.is_empty() {
            self.remove(&self.name);
            self.lock = None;
        } else if drafts != self.kept.1 {
            self.store.prepare()?;
            if self.lock.is_none() {
                self.lock = Some(self.try_lock(&self.name)?);
            }
            self.store.write(&format!("{}.json", self.name), &Drafts { drafts: drafts.clone() })?;
        }
        self.kept.1 = drafts;
        Ok(())
    }

    fn remember(&mut self, layout: Layout, drafts: Vec<Draft>) {
        let failure = self.write_drafts(drafts).err();
        if std::mem::replace(&mut self.is_failing, failure.is_some()) != self.is_failing {
            self.board.send(Event::DraftsKept(!self.is_failing));
            if let Some(error) = failure {
                self.board.log(Level::Warning, format!("unsaved text is not being kept: {error}"));
            }
        }
        // A layout that cannot be written is not worth a warning.
        if layout != self.kept.0 && self.store.write(LAYOUT, &layout).is_ok() {
            self.kept.0 = layout;
        }
    }

    fn record(&self, sql: String, succeeded: bool) {
        // These statements hold credentials.
        if sql::effect(&sql) == sql::Effect::Other
            && sql::mentions(
                &sql,
                &["secret", "attach", "s3_secret_access_key", "motherduck_token"],
            )
        {
            return;
        }
        let (mut history, sql) = (self.read::<History>(HISTORY), sql.trim().to_owned());
        history.queries.retain(|past| past.sql != sql);
        history
            .queries
            .insert(0, PastQuery { sql, ran_at: Timestamp::now().as_second(), succeeded });
        history.queries.truncate(KEPT_QUERIES);
        if let Err(error) = self.store.write(HISTORY, &history) {
            self.board.log(Level::Warning, error);
        }
    }
}

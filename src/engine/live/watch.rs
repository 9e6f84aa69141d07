//! Hears of changed files, and waits just long enough for an editor to finish writing them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, unbounded};
use notify::event::{AccessKind, AccessMode, ModifyKind, RenameMode};
use notify::{EventKind, PollWatcher, RecursiveMode};

use super::board::Board;
use crate::engine::protocol::{FilePath, Level};
use crate::project::Loader;

/// The quiet that ends a burst: short after a file was closed or moved into place, and longer
/// while one may be half written or briefly absent.
const AFTER_A_WHOLE_FILE: Duration = Duration::from_millis(2);
const MID_WRITE: Duration = Duration::from_millis(40);
const LONGEST_BURST: Duration = Duration::from_millis(500);
const POLL_EVERY: Duration = Duration::from_millis(500);

pub struct Watcher {
    backend: Option<Box<dyn notify::Watcher + Send>>,
    folders: BTreeSet<(PathBuf, bool)>,
    /// Where open files lie that are no part of the project, such as saved queries.
    others: BTreeSet<PathBuf>,
    /// Where resources read files, and whether in the folders inside too.
    pub data: BTreeSet<(PathBuf, bool)>,
    sender: Sender<notify::Event>,
    changes: Receiver<notify::Event>,
}

impl Watcher {
    pub fn new() -> Self {
        let (sender, changes) = unbounded();
        let (folders, others, data) = Default::default();
        Self { backend: None, folders, others, data, sender, changes }
    }

    pub fn changes(&self) -> &Receiver<notify::Event> {
        &self.changes
    }

    /// Watches the folders that the project now has, and no others: `target/` is busy, and a
    /// virtual environment huge.
    pub fn follow(&mut self, loader: &Loader, board: &Board) {
        let globals = loader.globals();
        let project_dir = &globals.options.project_dir;
        let profiles = globals.target().file.as_deref().and_then(Path::parent).map(Path::to_owned);
        let flat = [project_dir.clone(), project_dir.join(globals.root().packages_folder())]
            .into_iter()
            .chain(profiles)
            .chain(self.others.clone());
        let mut folders: BTreeSet<_> = flat
            .map(|folder| (folder, false))
            .chain(loader.folders().into_iter().map(|folder| (folder, true)))
            .collect();
        let is_covered =
            |folder: &Path| folders.iter().any(|(it, all)| *all && folder.starts_with(it));
        let data: Vec<_> = self.data.iter().filter(|(it, _)| !is_covered(it)).cloned().collect();
        folders.extend(data);
        folders.retain(|(folder, _)| folder.is_dir());
        if folders == self.folders {
            return;
        }
        self.folders = folders;
        let started = notify::recommended_watcher(self.handler()).and_then(|native| self.watch_with(native)).or_else(|error| {
            board.log(Level::Warning, format!("checking for saves every {POLL_EVERY:?}, as the system cannot report them: {error}"));
            let config = notify::Config::default().with_poll_interval(POLL_EVERY).with_compare_contents(true);
            PollWatcher::new(self.handler(), config).and_then(|polling| self.watch_with(polling))
        });
        if let Err(error) = started {
            board.log(Level::Error, format!("saves in other editors will go unnoticed: {error}"));
        }
    }

    /// Watches an open file too, wherever it lies.
    pub fn include(&mut self, file: &Path, loader: &Loader, board: &Board) {
        let Some(folder) = file.parent() else { return };
        let covers = |(watched, recursive): &(PathBuf, bool)| {
            folder == watched || *recursive && folder.starts_with(watched)
        };
        if !self.folders.iter().any(covers) {
            self.others.insert(folder.to_owned());
            self.follow(loader, board);
        }
    }

    fn handler(&self) -> impl notify::EventHandler {
        let sender = self.sender.clone();
        move |event: notify::Result<notify::Event>| {
            let is_write = |event: &notify::Event| {
                !event.kind.is_access() || event.kind == CLOSED_AFTER_WRITING
            };
            // The database's own files change with every statement.
            let is_ours = |path: &PathBuf| {
                path.extension().is_some_and(|ending| ending == "duckdb" || ending == "wal")
            };
            if let Some(event) =
                event.ok().filter(|event| is_write(event) && !event.paths.iter().any(is_ours))
            {
                let _ = sender.send(event);
            }
        }
    }

    fn watch_with(
        &mut self,
        mut backend: impl notify::Watcher + Send + 'static,
    ) -> notify::Result<()> {
        for (folder, recursive) in &self.folders {
            backend.watch(
                folder,
                if *recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive },
            )?;
        }
        self.backend = Some(Box::new(backend));
        Ok(())
    }

    /// The paths of the burst that `first` begins, relative to the project where they lie in it.
    pub fn gather(&mut self, first: Option<notify::Event>, project_dir: &Path) -> Vec<FilePath> {
        let (mut next, mut paths, started) = (first, BTreeSet::new(), Instant::now());
        while let Some(event) = next {
            let is_whole = matches!(
                event.kind,
                CLOSED_AFTER_WRITING
                    | EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Both))
            );
            // After an overflow, anything may have changed.
            if event.need_rescan() {
                paths.extend(self.folders.iter().map(|(folder, _)| folder.clone()));
            }
            // A folder that was deleted and made again is a new one to the system.
            self.folders
                .retain(|(folder, _)| event.kind.is_access() || !event.paths.contains(folder));
            paths.extend(event.paths);
            let quiet = if is_whole { AFTER_A_WHOLE_FILE } else { MID_WRITE };
            next = (started.elapsed() < LONGEST_BURST)
                .then(|| self.changes.recv_timeout(quiet).ok())
                .flatten();
        }
        paths
            .iter()
            .map(|path| path.strip_prefix(project_dir).unwrap_or(path).to_string_lossy().into())
            .collect()
    }
}

const CLOSED_AFTER_WRITING: EventKind = EventKind::Access(AccessKind::Close(AccessMode::Write));

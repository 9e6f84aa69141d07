//! Decides which folders to watch, and tells of changes by the paths that the project uses.

mod bursts;

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, unbounded};
use notify::{Config, EventKindMask, PollWatcher, RecommendedWatcher, RecursiveMode, Watcher as _};
use walkdir::WalkDir;

use self::bursts::Burst;
use super::board::Board;
use crate::engine::protocol::{FilePath, Level};
use crate::engine::spawn;
use crate::project::Loader;

const POLL_EVERY: Duration = Duration::from_millis(500);

/// A folder, and whether those inside it count too.
type Folder = (PathBuf, bool);

pub struct Watcher {
    backend: Option<Box<dyn notify::Watcher + Send>>,
    is_polling: bool,
    /// What the project reads, whether or not it exists.
    wanted: BTreeSet<Folder>,
    /// A folder or a link has come or gone since the watches were last set.
    is_outdated: bool,
    /// Each symbolic link among the project's files, and where it leads.
    links: Vec<(PathBuf, PathBuf)>,
    /// Where open files lie that are no part of the project, such as saved queries.
    others: BTreeSet<PathBuf>,
    /// Where resources read files.
    pub data: BTreeSet<Folder>,
    sender: Sender<Burst>,
    changes: Receiver<Burst>,
}

impl Watcher {
    pub fn new() -> Self {
        let (sender, changes) = unbounded();
        let (backend, is_polling, wanted, is_outdated, links, others, data) = Default::default();
        Self { backend, is_polling, wanted, is_outdated, links, others, data, sender, changes }
    }

    pub fn changes(&self) -> &Receiver<Burst> {
        &self.changes
    }

    /// Watches the folders that the project now has, and no others: `target/` is busy, and a
    /// virtual environment huge. Call it before reading them, so that no save falls in between.
    pub fn follow(&mut self, loader: &Loader, board: &Board) {
        let globals = loader.globals();
        let project_dir = &globals.options.project_dir;
        let profiles = globals.target().file.as_deref().and_then(Path::parent).map(Path::to_owned);
        let flat = [project_dir.clone(), project_dir.join(globals.root().packages_folder())]
            .into_iter()
            .chain(profiles)
            .chain(self.others.clone());
        let wanted = (flat.map(|folder| (folder, false)))
            .chain(loader.folders().into_iter().map(|folder| (folder, true)))
            .chain(self.data.clone())
            .collect();
        if wanted == self.wanted && !self.is_outdated {
            return;
        }
        (self.wanted, self.is_outdated) = (wanted, false);
        let is_first = self.backend.is_none();
        let watched = self.watch_all(project_dir).or_else(|error| {
            if self.is_polling {
                return Err(error);
            }
            self.start_polling(&error, !is_first, board);
            self.watch_all(project_dir)
        });
        if let Err(error) = watched {
            board.log(Level::Error, format!("saves in other editors may go unnoticed: {error}"));
        }
    }

    /// Watches an open file too, wherever it lies.
    pub fn include(&mut self, file: &Path, loader: &Loader, board: &Board) {
        if let Some(folder) = file.parent().filter(|folder| !covers(&self.wanted, folder, false)) {
            self.others.insert(folder.to_owned());
            self.follow(loader, board);
        }
    }

    fn start_polling(&mut self, refusal: &notify::Error, is_incomplete: bool, board: &Board) {
        let news =
            format!("checking for saves every {POLL_EVERY:?}, as the system cannot report them");
        board.log(Level::Warning, format!("{news}: {refusal}"));
        // What the old backend had yet to tell is lost with it.
        let _ = self.sender.send(Burst { is_incomplete, ..Burst::default() });
        (self.backend, self.is_polling, self.is_outdated) = (None, true, true);
    }

    fn start(&self) -> notify::Result<Box<dyn notify::Watcher + Send>> {
        let ((events, inbox), bursts) = (unbounded(), self.sender.clone());
        let (handler, is_native) = (move |event| _ = events.send(event), !self.is_polling);
        spawn("watch", move || {
            bursts::gather(&inbox, &bursts, is_native && cfg!(target_os = "linux"))
        });
        let config =
            Config::default().with_event_kinds(EventKindMask::CORE | EventKindMask::ACCESS_CLOSE);
        // Polling must never compare contents: closing the database's file would drop our lock on it.
        Ok(match is_native {
            true => Box::new(RecommendedWatcher::new(handler, config)?),
            false => Box::new(PollWatcher::new(handler, config.with_poll_interval(POLL_EVERY))?),
        })
    }

    fn watch_all(&mut self, project_dir: &Path) -> notify::Result<()> {
        // A folder comes and goes in its parent, which may itself be yet to come.
        let parents = self.wanted.iter().flat_map(|(folder, _)| folder.ancestors().skip(1));
        let parents =
            parents.filter(|it| it.starts_with(project_dir)).map(|it| (it.to_owned(), false));
        self.watch(parents.chain(self.wanted.clone()).collect())?;
        self.links = self.wanted.iter().flat_map(links_in).collect();
        let behind_links = self.links.iter().filter_map(|(link, target)| match target.is_dir() {
            true => covers(&self.wanted, link, true).then(|| (link.clone(), true)),
            false => Some((target.parent()?.to_owned(), false)),
        });
        self.watch(behind_links.collect())
    }

    fn watch(&mut self, folders: BTreeSet<Folder>) -> notify::Result<()> {
        let started = self.backend.take().map_or_else(|| self.start(), Ok)?;
        let backend = self.backend.insert(started);
        let watched = backend.watched_paths()?;
        let is_watched = |(folder, all): &Folder| {
            let is_it = |it: &notify::WatchedPath| it.path == *folder;
            watched
                .iter()
                .any(|it| is_it(it) && (it.recursive_mode == RecursiveMode::Recursive || !all))
                || !all
                    && (folders.contains(&(folder.clone(), true))
                        || covers(&self.wanted, folder, true))
        };
        for (folder, all) in folders.iter().filter(|it| it.0.is_dir() && !is_watched(it)) {
            let mode = if *all { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            // A folder that has gone meanwhile is reported by its parent.
            backend.watch(folder, mode).or_else(|error| match error.kind {
                notify::ErrorKind::PathNotFound => Ok(()),
                _ => Err(error),
            })?;
        }
        Ok(())
    }

    /// The paths of `first` and of the bursts behind it, relative to the project where they lie in it.
    pub fn gather(
        &mut self,
        first: Option<Burst>,
        project_dir: &Path,
        board: &Board,
    ) -> Vec<FilePath> {
        let (waiting, mut paths) = (Vec::from_iter(self.changes.try_iter()), BTreeSet::new());
        for burst in first.into_iter().chain(waiting) {
            if let Some(refusal) = burst.refusal.filter(|_| !self.is_polling) {
                self.start_polling(&refusal, true, board);
            }
            if burst.is_incomplete {
                let inside = |(folder, _): &Folder| fs::read_dir(folder).into_iter().flatten();
                paths.extend(self.wanted.iter().flat_map(inside).flatten().map(|it| it.path()));
                paths.extend(self.wanted.iter().map(|(folder, _)| folder.clone()));
            }
            paths.extend(burst.paths);
        }
        let linked = self.links.iter().filter(|(_, target)| paths.contains(target));
        let linked: Vec<_> = linked.map(|(link, _)| link.clone()).collect();
        paths.extend(linked);
        self.is_outdated |=
            paths.iter().any(|path| fs::symlink_metadata(path).is_ok_and(|found| !found.is_file()));
        let relative = paths.iter().map(|path| path.strip_prefix(project_dir).unwrap_or(path));
        relative.filter(|path| *path != "").map(|path| path.to_string_lossy().into()).collect()
    }
}

/// Whether `folder` is among `folders`, or inside one; with all inside it, if `all`.
fn covers(folders: &BTreeSet<Folder>, folder: &Path, all: bool) -> bool {
    folders
        .iter()
        .any(|(it, deep)| if *deep { folder.starts_with(it) } else { !all && folder == it })
}

/// A broken link counts too, as its target may come back.
fn links_in((folder, all): &Folder) -> impl Iterator<Item = (PathBuf, PathBuf)> {
    let walk = WalkDir::new(folder).follow_links(true).max_depth(if *all { usize::MAX } else { 1 });
    walk.into_iter().filter_map(|entry| {
        let link = match entry {
            Ok(entry) => entry.path_is_symlink().then(|| entry.into_path())?,
            Err(error) => error.path().filter(|_| error.loop_ancestor().is_none())?.to_owned(),
        };
        let written = link.parent()?.join(fs::read_link(&link).ok()?);
        let broken = || Some(written.parent()?.canonicalize().ok()?.join(written.file_name()?));
        Some((link.clone(), link.canonicalize().ok().or_else(broken)?))
    })
}

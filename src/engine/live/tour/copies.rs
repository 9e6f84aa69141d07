//! Copies of a folder that keep each file's time, by which loads and builds know what is stale.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::{FlockOperation, fcntl_lock};
use rustix::io::Errno;
use walkdir::WalkDir;

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::live::memory;
use crate::project::ingest::glob;

const MOST_BYTES: u64 = 4 << 30;
const MOST_FILES: usize = 100_000;
/// `.env` has been read already, and its secrets are not spread.
const NEVER_COPIED: [&str; 4] = [".git", ".dabble", ".env", "logs"];

/// A folder's contents, parents first, by their paths within it.
pub struct Listing {
    root: PathBuf,
    pub entries: BTreeMap<PathBuf, Entry>,
}

#[derive(Clone, PartialEq)]
pub enum Entry {
    Folder,
    File { bytes: u64, modified: SystemTime },
    Link(PathBuf),
}

impl Entry {
    pub fn at(path: &Path) -> Option<Self> {
        Self::of(path, &path.symlink_metadata().ok()?)
    }

    /// `None` for a socket or a pipe.
    fn of(path: &Path, found: &fs::Metadata) -> Option<Self> {
        if found.is_file() {
            return Some(Self::File { bytes: found.len(), modified: found.modified().ok()? });
        }
        found.is_dir().then_some(Self::Folder).or_else(|| fs::read_link(path).ok().map(Self::Link))
    }
}

impl Listing {
    /// Links are followed, so that no write to the copy goes through one. Installed programs, which
    /// are large and which nothing edits, are linked instead.
    pub fn of_project(root: &Path, leave_out: &[String]) -> Result<Self> {
        let left_out: Vec<_> = leave_out.iter().filter_map(|pattern| glob(pattern).ok()).collect();
        let is_left_out = |inner: &Path| {
            // A database's log would be replayed into whichever database next took its name.
            let database = inner.to_str().and_then(|path| path.strip_suffix(".wal"));
            NEVER_COPIED.iter().any(|name| inner == Path::new(name))
                || left_out.iter().any(|it| it.is_match(database.map_or(inner, Path::new)))
        };
        let mut walk = WalkDir::new(root).min_depth(1).follow_links(true).into_iter();
        let (mut entries, mut total) = (BTreeMap::new(), 0);
        while let Some(found) = walk.next() {
            let found = match found {
                // A link that leads nowhere, or in a circle.
                Err(error) if error.path().is_some_and(Path::is_symlink) => continue,
                found => found.map_err(|error| too_much(&error.to_string()))?,
            };
            let (path, is_folder) = (found.path(), found.file_type().is_dir());
            let inner = path.strip_prefix(root).unwrap_or(path);
            let is_installed =
                is_folder && (path.ends_with("node_modules") || path.join("pyvenv.cfg").exists());
            let entry = match path.metadata() {
                _ if is_left_out(inner) => None,
                _ if is_installed => Some(Entry::Link(path.to_owned())),
                found => found.ok().and_then(|found| Entry::of(path, &found)),
            };
            match entry {
                Some(Entry::File { bytes, .. }) => total += bytes,
                None | Some(Entry::Link(_)) if is_folder => walk.skip_current_dir(),
                _ => {}
            }
            entries.extend(entry.map(|entry| (inner.to_owned(), entry)));
            if total > MOST_BYTES || entries.len() > MOST_FILES {
                let limit = format!("{} GB or {MOST_FILES} files", MOST_BYTES >> 30);
                return Err(too_much(&format!("it passes {limit} at {}", inner.display())));
            }
        }
        Ok(Self { root: root.to_owned(), entries })
    }

    /// Without what belongs to the workbench that is open on it.
    pub fn of_copy(root: &Path) -> Result<Self> {
        let mut listing = Self::of_all(root)?;
        listing.entries.retain(|path, _| {
            let name = path.to_string_lossy();
            !name.strip_prefix(".dabble/").is_some_and(memory::is_kept_current)
        });
        Ok(listing)
    }

    fn of_all(root: &Path) -> Result<Self> {
        let mut entries = BTreeMap::new();
        for found in WalkDir::new(root).min_depth(1) {
            let found = found.map_err(|error| Diagnostic::io("read", root, error))?;
            let inner = found.path().strip_prefix(root).unwrap_or(found.path());
            entries.extend(Entry::at(found.path()).map(|entry| (inner.to_owned(), entry)));
        }
        Ok(Self { root: root.to_owned(), entries })
    }
}

fn too_much(cause: &str) -> Diagnostic {
    Diagnostic::error(format!("could not copy the project for its tour: {cause}"))
        .hint("list what the tour can do without under its `leave_out`")
}

/// Writes a listing into a folder. A file that `shared`, which never changes, has too takes no room.
pub fn make(from: &Listing, to: &Path, shared: Option<&Path>) -> Result<()> {
    fs::create_dir_all(to).map_err(|error| Diagnostic::io("make", to, error))?;
    for (inner, entry) in &from.entries {
        let (source, copy) = (from.root.join(inner), to.join(inner));
        let is_same = |path: &PathBuf| Entry::at(path).as_ref() == Some(entry);
        let twin = || shared.map(|folder| folder.join(inner)).filter(is_same);
        let written = match entry {
            _ if is_same(&copy) => Ok(()),
            Entry::Folder => fs::create_dir(&copy),
            Entry::Link(target) => symlink(target, &copy),
            Entry::File { .. } if twin().is_some_and(|it| fs::hard_link(it, &copy).is_ok()) => {
                Ok(())
            }
            Entry::File { modified, .. } => copy_file(&source, &copy, *modified),
        };
        match written {
            // A scratch file that has gone since it was listed.
            Err(_) if !source.exists() => {}
            written => written.map_err(|error| Diagnostic::io("copy", inner, error))?,
        }
    }
    Ok(())
}

/// Makes a folder hold what the listing has, and nothing else.
pub fn restore(from: &Listing, to: &Path) -> Result<()> {
    let present = if to.exists() { Listing::of_all(to)?.entries } else { BTreeMap::new() };
    for (inner, entry) in present.iter().rev() {
        let path = to.join(inner);
        let removed = match entry {
            _ if from.entries.get(inner) == Some(entry) => Ok(()),
            Entry::Folder => fs::remove_dir_all(&path),
            _ => fs::remove_file(&path),
        };
        removed.map_err(|error| Diagnostic::io("delete", &path, error))?;
    }
    make(from, to, None)
}

fn copy_file(from: &Path, to: &Path, modified: SystemTime) -> io::Result<()> {
    let mut source = File::open(from)?;
    // DuckDB holds such a lock on a database for as long as it may write to it.
    if let Err(Errno::AGAIN | Errno::ACCESS) =
        fcntl_lock(&source, FlockOperation::NonBlockingLockShared)
    {
        return Err(io::Error::other("another program is writing to it"));
    }
    let mut copy = File::create_new(to)?;
    io::copy(&mut source, &mut copy)?;
    copy.set_modified(modified)?;
    copy.set_permissions(source.metadata()?.permissions())
}

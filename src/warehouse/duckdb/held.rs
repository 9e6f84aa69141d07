//! A database's file while it is attached, which someone may delete, replace or copy over.
//!
//! A file that was moved into place is safe, as DuckDB goes on writing to the one that it opened.
//! One that was copied there is that same file, and DuckDB's next write would corrupt it. So once
//! that is seen, the copy is moved to a file of its own; or, if a write was under way, set aside.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::file::{HEADER_BYTES, identity};
use crate::sql;
use crate::warehouse::SqlError;

/// Where the first header has the database's id, and the other two their checkpoint's number.
const ID_AT: u64 = 124;
const CHECKPOINT_AT: u64 = 8;

/// A copy that has not grown for this long is taken to be complete.
const QUIET: Duration = Duration::from_millis(300);

pub struct Held {
    path: String,
    identity: (u64, u64),
    /// Closing it drops the process's lock, so this must outlive the attachment.
    file: File,
    seen: Mutex<Seen>,
}

struct Seen {
    stamp: Stamp,
    /// Unset for a file that is not DuckDB's, and once it has been copied over.
    header: Option<Header>,
    /// How many statements that may write are running.
    writers: usize,
    fate: Fate,
}

#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Intact,
    Overwritten,
    /// It may hold blocks of both databases, each with a good checksum.
    Mixed,
}

/// A running statement.
pub struct Busy(Vec<Arc<Held>>);

impl Busy {
    /// Fails if it would read one database's blocks as another's.
    pub fn with(files: &[Arc<Held>], statement: &str) -> Result<Self, SqlError> {
        files.iter().try_for_each(|file| file.check())?;
        let reads = ["select", "from", "describe"].iter().any(|it| sql::starts_with(statement, it));
        let written = if reads { Vec::new() } else { files.to_vec() };
        written.iter().for_each(|file| file.seen.lock().writers += 1);
        Ok(Self(written))
    }

    /// Fails if what it wrote went into a copy.
    pub fn end(self) -> Result<(), SqlError> {
        self.0.iter().try_for_each(|file| file.check())
    }
}

impl Drop for Busy {
    fn drop(&mut self) {
        for file in &self.0 {
            file.fate();
            file.seen.lock().writers -= 1;
        }
    }
}

type Stamp = Option<(SystemTime, u64)>;

#[derive(Clone, Copy)]
struct Header {
    /// Zero in the files of old versions.
    id: u128,
    checkpoints: [u64; 2],
}

impl Header {
    fn of(file: &File) -> Option<Self> {
        fn bytes<const N: usize>(file: &File, at: u64) -> Option<[u8; N]> {
            let mut bytes = [0; N];
            file.read_exact_at(&mut bytes, at).ok().map(|()| bytes)
        }
        bytes(file, 8).filter(|magic| magic == b"DUCK")?;
        let checkpoint = |n| bytes(file, n * HEADER_BYTES + CHECKPOINT_AT).map(u64::from_le_bytes);
        let id = u128::from_le_bytes(bytes(file, ID_AT)?);
        Some(Self { id, checkpoints: [checkpoint(1)?, checkpoint(2)?] })
    }

    /// Whether DuckDB's own writes could have led here.
    fn follows(self, earlier: Self) -> bool {
        let is_no_older = self.checkpoints.iter().zip(earlier.checkpoints).all(|(a, b)| *a >= b);
        (self.id == earlier.id || earlier.id == 0) && is_no_older
    }
}

fn stamp(file: &File) -> Stamp {
    file.metadata().and_then(|found| Ok((found.modified()?, found.len()))).ok()
}

impl Held {
    /// For a file that has just been attached. Unset if it is no file.
    pub fn new(path: &str) -> Option<Self> {
        let file = File::open(path).ok()?;
        let identity = file.metadata().ok().map(|it| (it.dev(), it.ino()))?;
        let seen =
            Seen { stamp: stamp(&file), header: Header::of(&file), writers: 0, fate: Fate::Intact };
        Some(Self { path: path.to_owned(), identity, file, seen: seen.into() })
    }

    pub fn is_gone(&self) -> bool {
        self.fate() != Fate::Intact || self.is_moved()
    }

    fn is_moved(&self) -> bool {
        identity(&self.path) != Some(self.identity)
    }

    /// What the user must be told, if a copy over it could not be saved.
    pub fn damage(&self) -> Option<SqlError> {
        (self.fate() == Fate::Mixed).then(|| {
            SqlError::new(format!("{} was copied over while it was being written", self.path))
                .hint(format!("copy it again; the mixture of the two is {}.damaged", self.path))
        })
    }

    fn check(&self) -> Result<(), SqlError> {
        if self.fate() == Fate::Intact {
            return Ok(());
        }
        Err(self.damage().unwrap_or_else(|| {
            SqlError::new(format!("{} was copied over while it was in use", self.path))
                .hint("run it again")
        }))
    }

    /// Looks for a copy, and gets it out of DuckDB's way.
    fn fate(&self) -> Fate {
        let (mut seen, now) = (self.seen.lock(), stamp(&self.file));
        if std::mem::replace(&mut seen.stamp, now) != now
            && let Some(earlier) = seen.header
        {
            seen.header = Header::of(&self.file).filter(|header| header.follows(earlier));
            if seen.header.is_none() && !self.is_moved() {
                seen.fate = if seen.writers == 0 { Fate::Overwritten } else { Fate::Mixed };
                // If this fails the loss is still reported, and what was copied is where it was.
                let _ = self.move_out(seen.fate);
            }
        }
        seen.fate
    }

    fn move_out(&self, fate: Fate) -> io::Result<()> {
        // The log is of the database that was there before, and all that is left of its last writes.
        let log = format!("{}.wal", self.path);
        let _ = fs::rename(&log, format!("{log}.old"));
        if fate == Fate::Mixed {
            return fs::rename(&self.path, format!("{}.damaged", self.path));
        }
        let mut last = None;
        while std::mem::replace(&mut last, stamp(&self.file)) != last {
            std::thread::sleep(QUIET);
        }
        let path = fs::canonicalize(&self.path)?;
        let own = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        fs::copy(&path, &own)?;
        own.as_file().sync_all()?;
        Ok(own.persist(path).map(drop)?)
    }
}

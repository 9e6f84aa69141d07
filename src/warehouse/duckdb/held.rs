//! A database's file while it is attached, which someone may delete, replace or copy over.
//!
//! A file that was moved into place is safe, as DuckDB goes on writing to the one that it opened.
//! One that was copied there is that same file, and DuckDB's next write would corrupt it. So once
//! that is seen, the copy is moved to a file of its own.

use std::fs::{self, File};
use std::io;
use std::os::unix::fs::{FileExt, MetadataExt};
use std::path::Path;
use std::time::{Duration, SystemTime};

use parking_lot::Mutex;
use tempfile::NamedTempFile;

use super::file::{HEADER_BYTES, identity};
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
    is_overwritten: bool,
}

type Stamp = Option<(SystemTime, u64)>;

#[derive(Clone, Copy)]
struct Header {
    /// Zero in the files of old versions.
    id: u128,
    checkpoint: u64,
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
        Some(Self { id, checkpoint: checkpoint(1)?.max(checkpoint(2)?) })
    }

    /// Whether DuckDB's own writes could have led here.
    fn follows(self, earlier: Self) -> bool {
        (self.id == earlier.id || earlier.id == 0) && self.checkpoint >= earlier.checkpoint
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
        let seen = Seen { stamp: stamp(&file), header: Header::of(&file), is_overwritten: false };
        Some(Self { path: path.to_owned(), identity, file, seen: seen.into() })
    }

    pub fn is_gone(&self) -> bool {
        self.is_overwritten() || self.is_moved()
    }

    fn is_moved(&self) -> bool {
        identity(&self.path) != Some(self.identity)
    }

    /// Call it before each statement, which would read one database's blocks as another's.
    pub fn check(&self) -> Result<(), SqlError> {
        match self.is_overwritten() {
            true => {
                Err(SqlError::new(format!("{} was copied over while it was in use", self.path))
                    .hint("run it again"))
            }
            false => Ok(()),
        }
    }

    /// Saves the copy, if there is one.
    fn is_overwritten(&self) -> bool {
        let (mut seen, now) = (self.seen.lock(), stamp(&self.file));
        if std::mem::replace(&mut seen.stamp, now) != now
            && let Some(earlier) = seen.header
        {
            seen.header = Header::of(&self.file).filter(|header| header.follows(earlier));
            seen.is_overwritten = seen.header.is_none();
            if seen.is_overwritten && !self.is_moved() {
                // If this fails the loss is still reported, and what was copied is where it was.
                let _ = self.move_out();
            }
        }
        seen.is_overwritten
    }

    fn move_out(&self) -> io::Result<()> {
        let mut last = None;
        while std::mem::replace(&mut last, stamp(&self.file)) != last {
            std::thread::sleep(QUIET);
        }
        // The log is of the database that was there before.
        let _ = fs::remove_file(format!("{}.wal", self.path));
        let path = fs::canonicalize(&self.path)?;
        let own = NamedTempFile::new_in(path.parent().unwrap_or(Path::new(".")))?;
        fs::copy(&path, &own)?;
        own.as_file().sync_all()?;
        Ok(own.persist(path).map(drop)?)
    }
}

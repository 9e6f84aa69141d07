//! A data file as a stream of UTF-8, whatever its compression and declared encoding.

use std::fs::{self, File};
use std::io::{self, Read};
use std::os::unix::fs::MetadataExt;
use std::path::PathBuf;
use std::sync::Arc;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::diagnostic::{Diagnostic, Location, Result};

/// The most that one record, or one line, may take.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

/// The most columns that a file may have.
pub const MAX_COLUMNS: usize = 16_384;

/// A packed file may unpack to this much, or else to this many times its own size.
const ANY_UNPACKED_BYTES: u64 = 100 << 20;
const MAX_UNPACKED_RATIO: u64 = 200;

/// Differs after a file has been written to or replaced, even by a tool that keeps its dates.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Stamp {
    inode: u64,
    changed: (i64, i64),
    bytes: u64,
}

#[derive(Clone)]
pub struct DataFile {
    pub path: PathBuf,
    /// Its name in messages.
    pub shown: Arc<str>,
    /// Unset, it is UTF-8 or what a byte order mark declares.
    pub encoding: Option<&'static Encoding>,
}

impl DataFile {
    pub fn open(&self) -> Result<impl Read + use<>> {
        let file = File::open(&self.path).map_err(|error| self.unreadable(error))?;
        let bytes: Box<dyn Read> = match self.shown.to_ascii_lowercase().ends_with(".gz") {
            true => Box::new(Unpacking { input: MultiGzDecoder::new(file), room: self.room()? }),
            false => Box::new(file),
        };
        // UTF-8 passes through, so that its reader can refuse bad bytes rather than replace them.
        Ok(DecodeReaderBytesBuilder::new()
            .encoding(self.encoding.filter(|encoding| *encoding != encoding_rs::UTF_8))
            .utf8_passthru(true)
            .strip_bom(true)
            .bom_override(true)
            .build(bytes))
    }

    pub fn unreadable(&self, error: impl std::fmt::Display) -> Diagnostic {
        Diagnostic::io("read", &*self.shown, error).at(&Location::file(self.shown.clone()))
    }

    /// How many bytes it may unpack to.
    pub fn room(&self) -> Result<u64> {
        Ok(ANY_UNPACKED_BYTES.max(self.stamp()?.bytes.saturating_mul(MAX_UNPACKED_RATIO)))
    }

    pub fn stamp(&self) -> Result<Stamp> {
        let found = fs::metadata(&self.path).map_err(|error| self.unreadable(error))?;
        let changed = (found.ctime(), found.ctime_nsec());
        Ok(Stamp { inode: found.ino(), changed, bytes: found.len() })
    }

    /// Fails if the file has been written to since it had `stamp`.
    pub fn check_unchanged(&self, stamp: Stamp) -> Result<()> {
        if self.stamp()? == stamp {
            return Ok(());
        }
        Err(self.unreadable("it changed while it was being read").hint("run the command again"))
    }
}

/// Fails once more has come than there is `room` for.
pub struct Unpacking<R> {
    pub input: R,
    pub room: u64,
}

impl<R: Read> Read for Unpacking<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.input.read(buffer)?;
        self.room = self.room.checked_sub(count as u64).ok_or_else(unpacks_too_far)?;
        Ok(count)
    }
}

pub fn unpacks_too_far() -> io::Error {
    let megabytes = ANY_UNPACKED_BYTES >> 20;
    io::Error::other(format!(
        "it unpacks to over {megabytes} MB and over {MAX_UNPACKED_RATIO} times its size"
    ))
}

pub fn too_wide(file: &Arc<str>, line: u32) -> Diagnostic {
    Diagnostic::error(format!("this row has more than {MAX_COLUMNS} columns"))
        .at(&Location::line(file.clone(), line))
}

pub fn not_utf8(file: &Arc<str>, line: u32) -> Diagnostic {
    Diagnostic::error("this line is not valid UTF-8")
        .at(&Location::line(file.clone(), line))
        .hint("save the file as UTF-8, or set its `encoding`, such as windows-1252")
}

pub fn too_long(file: &Arc<str>, line: u32) -> Diagnostic {
    Diagnostic::error(format!("this record is longer than {} MB", MAX_RECORD_BYTES >> 20))
        .at(&Location::line(file.clone(), line))
}

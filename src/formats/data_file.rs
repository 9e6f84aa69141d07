//! A data file as a stream of UTF-8, whatever its compression and declared encoding.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Arc;
use std::time::SystemTime;

use encoding_rs::Encoding;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::read::MultiGzDecoder;

use crate::diagnostic::{Diagnostic, Location, Result};

/// The most that one record, or one line, may take.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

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
            true => Box::new(MultiGzDecoder::new(file)),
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

    /// Differs after the file has been written to.
    pub fn stamp(&self) -> Result<(SystemTime, u64)> {
        let stamp = |found: fs::Metadata| Ok::<_, io::Error>((found.modified()?, found.len()));
        fs::metadata(&self.path).and_then(stamp).map_err(|error| self.unreadable(error))
    }

    /// Fails if the file has been written to since it had `stamp`.
    pub fn check_unchanged(&self, stamp: (SystemTime, u64)) -> Result<()> {
        if self.stamp()? == stamp {
            return Ok(());
        }
        Err(self.unreadable("it changed while it was being read").hint("run the command again"))
    }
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

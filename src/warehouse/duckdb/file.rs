//! What can befall a database's file behind DuckDB's back. Nothing here opens a file that is
//! attached, since closing it again would drop the process's lock on it.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::{Duration, Instant};

use rustix::fs::{Access, access};
use rustix::io::Errno;

use crate::diagnostic::Diagnostic;
use crate::warehouse::ConnectError;

/// DuckDB begins a file by writing three headers, one after another.
pub const HEADER_BYTES: u64 = 4096;
/// After this long, nobody is about to write the rest.
const ABANDONED_AFTER: Duration = Duration::from_secs(2);

/// How long to wait for the connections to a lost file to close. They may be the waiter's own.
const CLOSING_TIME: Duration = Duration::from_secs(5);

/// DuckDB's own threshold, which it passes over whenever an older transaction is open.
const LONG_LOG_BYTES: u64 = 16 << 20;

/// Tells a file from any other that later takes its name.
pub fn identity(path: &str) -> Option<(u64, u64)> {
    fs::metadata(path).ok().map(|found| (found.dev(), found.ino()))
}

/// For a file that has gone while other connections still use it.
pub fn lost(path: &str, since: Instant) -> ConnectError {
    let news = format!("{path} was deleted or replaced while it was in use");
    match since.elapsed() < CLOSING_TIME {
        true => ConnectError::Busy(news),
        false => ConnectError::Failed(Diagnostic::error(news).hint("run it again")),
    }
}

pub fn is_read_only(path: &str) -> bool {
    matches!(access(path, Access::WRITE_OK), Err(Errno::ACCESS | Errno::ROFS))
}

pub fn has_long_log(path: &str) -> bool {
    fs::metadata(format!("{path}.wal")).is_ok_and(|log| log.len() > LONG_LOG_BYTES)
}

/// For a file that DuckDB has refused. If a crash or a full disk cut its making short, it holds no
/// data and is removed, and the caller is to try again.
pub fn clear_if_unfinished(path: &str) -> Option<ConnectError> {
    let found = fs::symlink_metadata(path).ok().filter(|found| found.is_file())?;
    let start = (found.len() < 3 * HEADER_BYTES).then(|| fs::read(path).ok())??;
    if !start.is_empty() && start.get(8..12) != Some(b"DUCK") {
        return None;
    }
    if found.modified().ok()?.elapsed().map_or(true, |age| age > ABANDONED_AFTER) {
        fs::remove_file(path).ok()?;
    }
    Some(ConnectError::Busy(format!("{path} is still being made")))
}

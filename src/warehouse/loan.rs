//! Leaves a database file to a command for as long as it runs.
//!
//! A lock on an empty file beside the database keeps every dabble from opening it, be it another
//! thread of this one or a workbench in another terminal. The lock ends with its process.

use std::fs::{self, File, TryLockError};
use std::os::unix::fs::MetadataExt;
use std::path::{self, Path, PathBuf};

use rustix::process::{FlockType, fcntl_getlk};

use super::ConnectError;
use crate::diagnostic::Diagnostic;

/// The environment variable in which a command finds the file that it was lent.
pub const DATABASE_VARIABLE: &str = "DABBLE_DATABASE";

#[derive(Default)]
pub struct Loan {
    /// Absolute. `None` if the database is not a local file.
    pub file: Option<PathBuf>,
    lock: Option<File>,
}

fn marker(database: &Path) -> PathBuf {
    database.with_added_extension("lent")
}

/// A command may well run dabble itself.
fn is_borrowed(database: &Path) -> bool {
    let borrowed = std::env::var_os(DATABASE_VARIABLE);
    borrowed.is_some_and(|borrowed| path::absolute(database).is_ok_and(|own| own == borrowed))
}

fn lent(path: &str) -> ConnectError {
    ConnectError::Busy(format!("{path} is held by a command that dabble is running"))
}

impl Loan {
    /// The caller must keep this process from opening the file meanwhile.
    pub(super) fn take(path: &str, is_open_here: bool) -> Result<Self, ConnectError> {
        if is_open_here {
            return Err(ConnectError::Busy(format!("{path} is held by a query")));
        }
        let failed = |error| ConnectError::Failed(Diagnostic::io("lock", path, error));
        let file = path::absolute(path).map_err(failed)?;
        let mut loan = Self { file: Some(file.clone()), lock: None };
        if !is_borrowed(&file) {
            let lock = File::create(marker(&file)).map_err(failed)?;
            match lock.try_lock() {
                Err(TryLockError::Error(error)) => return Err(failed(error)),
                // The last lender may have removed it since it was opened.
                Ok(()) if lock.metadata().map_err(failed)?.nlink() > 0 => loan.lock = Some(lock),
                _ => return Err(lent(path)),
            }
        }
        let holder = File::open(&file).ok().and_then(|database| {
            fcntl_getlk(database, &FlockType::WriteLock.into()).ok().flatten()
        });
        match holder.map(|lock| lock.pid) {
            None => Ok(loan),
            Some(Some(pid)) => Err(ConnectError::Busy(format!("{path} is held by PID {pid}"))),
            Some(None) => Err(ConnectError::Busy(format!("{path} is held by another process"))),
        }
    }

    /// Fails while the file at `path` is on loan to another.
    pub(super) fn respect(path: &str) -> Result<(), ConnectError> {
        let is_locked =
            |lock: File| matches!(lock.try_lock_shared(), Err(TryLockError::WouldBlock));
        let is_lent = File::open(marker(path.as_ref())).is_ok_and(is_locked);
        if is_lent && !is_borrowed(path.as_ref()) { Err(lent(path)) } else { Ok(()) }
    }
}

impl Drop for Loan {
    fn drop(&mut self) {
        if let (Some(file), Some(_)) = (&self.file, &self.lock) {
            // One that stays behind is not locked, and so in nobody's way.
            let _ = fs::remove_file(marker(file));
        }
    }
}

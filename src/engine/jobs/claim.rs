//! The lock that keeps the runs of one job apart, across all processes.

use std::fs::{self, File, TryLockError};
use std::path::Path;
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::store::Store;
use crate::project::dabble_yml::Job;

const FOLDER: &str = "locks";

/// The right to run a job, until this is dropped or its process ends.
pub struct Claim {
    pub job: Arc<Job>,
    lock: File,
}

/// Opens `.dabble/locks/NAME`.
pub(super) fn lock_file(project_dir: &Path, name: &str) -> Result<File> {
    let store = Store::of(project_dir);
    let (folder, name) = (store.folder.join(FOLDER), format!("{FOLDER}/{name}"));
    let make = |()| fs::create_dir_all(&folder).map_err(|it| Diagnostic::io("make", &folder, it));
    let opened = store.prepare().and_then(make).and_then(|()| store.lock_file(&name));
    opened.map_err(|error| error.hint("jobs keep their locks in .dabble/: make it writable"))
}

impl Claim {
    /// `None` while the job is running.
    pub fn try_take(project_dir: &Path, job: &Arc<Job>) -> Result<Option<Self>> {
        let lock = lock_file(project_dir, &format!("job-{}", job.name))?;
        match lock.try_lock() {
            Ok(()) => Ok(Some(Self { job: Arc::clone(job), lock })),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(error)) => Err(Diagnostic::io("lock", &job.name, error)),
        }
    }

    pub fn take(project_dir: &Path, job: &Arc<Job>) -> Result<Self> {
        Self::try_take(project_dir, job)?.ok_or_else(|| {
            Diagnostic::error(format!("the job `{}` is already running", job.name))
                .hint(format!("wait for it, or stop it with `dabble job cancel {}`", job.name))
        })
    }
}

impl Drop for Claim {
    fn drop(&mut self) {
        // Closing would not do while a child that is starting still has a copy of the file.
        let _ = self.lock.unlock();
    }
}

//! The folder `.dabble/tour`: the copy that a tour runs in, and a checkpoint before each step.

use std::fs::{self, File};
use std::io::ErrorKind;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::copies::{self, Listing};
use super::edits;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::Tour;
use crate::engine::store::Store;
use crate::project::{Options, stage};

const LOCK: &str = "tour.lock";

pub struct Stage {
    home: PathBuf,
    /// The copy.
    folder: PathBuf,
    checkpoints: PathBuf,
    tour: Arc<Tour>,
    /// Keeps a second workbench from clearing away this one's tour.
    _lock: File,
}

impl Stage {
    /// Copies nothing yet.
    pub fn reserve(home: &Path, tour: &Arc<Tour>) -> Result<Self> {
        let store = Store::of(home);
        store.prepare()?;
        let lock = store.lock_file(LOCK)?;
        lock.try_lock()
            .map_err(|_| Diagnostic::error("another workbench is giving a tour of this project"))?;
        let folder = home.join(stage::FOLDER);
        let checkpoints = folder.with_file_name("checkpoints");
        Ok(Self { home: home.to_owned(), folder, checkpoints, tour: Arc::clone(tour), _lock: lock })
    }

    pub fn set_up(&self) -> Result<()> {
        let project = Listing::of_project(&self.home, &self.tour.leave_out)?;
        self.clear()?;
        // In this order, so that a copy is never there without what its edits are told by.
        copies::make(&project, &self.checkpoint_folder(0), None)?;
        self.restore(0)
    }

    fn checkpoint_folder(&self, step: usize) -> PathBuf {
        self.checkpoints.join(step.to_string())
    }

    pub fn has_checkpoint(&self, step: usize) -> bool {
        self.checkpoint_folder(step).exists()
    }

    pub fn checkpoint(&self, step: usize) -> Result<()> {
        let (folder, draft) = (self.checkpoint_folder(step), self.checkpoints.join("draft"));
        [&folder, &draft].into_iter().try_for_each(|folder| remove(folder))?;
        let earlier = self.checkpoint_folder(step.saturating_sub(1));
        copies::make(&Listing::of_copy(&self.folder)?, &draft, Some(&earlier))?;
        fs::rename(&draft, &folder).map_err(|error| Diagnostic::io("move", &draft, error))
    }

    pub fn restore(&self, step: usize) -> Result<()> {
        copies::restore(&Listing::of_copy(&self.checkpoint_folder(step))?, &self.folder)
    }

    /// Also those of a tour that was killed. Gives the folder that they went to, if there are any.
    pub fn keep_edits(&self) -> Result<Option<String>> {
        let checkpoints = fs::read_dir(&self.checkpoints).into_iter().flatten().flatten();
        let checkpoints: Vec<_> = checkpoints.map(|entry| entry.path()).collect();
        edits::keep(&self.home, &self.folder, &checkpoints, &self.tour)
    }

    pub fn clear(&self) -> Result<()> {
        remove(&self.folder).and_then(|()| remove(&self.checkpoints))
    }

    pub fn options(&self, home: &Options) -> Options {
        let moved = |folder: &PathBuf| match *folder == self.home {
            true => self.folder.clone(),
            false => folder.clone(),
        };
        Options {
            project_dir: self.folder.clone(),
            profiles_dirs: home.profiles_dirs.iter().map(moved).collect(),
            target_path: None,
            export_dir: Some(self.home.clone()),
            ..home.clone()
        }
    }
}

fn remove(folder: &Path) -> Result<()> {
    match fs::remove_dir_all(folder) {
        Err(error) if error.kind() != ErrorKind::NotFound => {
            Err(Diagnostic::io("delete", folder, error))
        }
        _ => Ok(()),
    }
}

//! The files in `.dabble/`: each is JSON with a version, and none is needed to open the project.

use std::fs::{self, DirBuilder, File};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;

const VERSION: u32 = 1;

#[derive(Clone)]
pub struct Store {
    pub folder: PathBuf,
}

#[derive(Serialize, Deserialize)]
struct Versioned<T> {
    version: u32,
    #[serde(flatten)]
    content: T,
}

impl Store {
    pub fn of(project_dir: &Path) -> Self {
        Self { folder: project_dir.join(".dabble") }
    }

    /// The default, if there is no such file. One that makes no sense is set aside, not replaced.
    pub fn read<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let path = self.folder.join(name);
        let bytes = match fs::read(&path) {
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(T::default()),
            bytes => bytes.map_err(|error| Diagnostic::io("read", &path, error))?,
        };
        let why = match serde_json::from_slice::<Versioned<T>>(&bytes) {
            Ok(Versioned { version: VERSION, content }) => return Ok(content),
            Ok(Versioned { version, .. }) => format!("it has version {version}"),
            Err(error) => error.to_string(),
        };
        let aside = format!("{name}.unreadable");
        fs::rename(&path, self.folder.join(&aside))
            .map_err(|it| Diagnostic::io("move", &path, it))?;
        Err(Diagnostic::warning(format!("could not read .dabble/{name}: {why}"))
            .hint(format!("it is now .dabble/{aside}")))
    }

    /// Makes the folder, which queries and drafts make private and which git ignores.
    pub fn prepare(&self) -> Result<()> {
        let ignore = self.folder.join(".gitignore");
        if ignore.exists() {
            return Ok(());
        }
        let made = DirBuilder::new().recursive(true).mode(0o700).create(&self.folder);
        made.map_err(|error| Diagnostic::io("make", &self.folder, error))?;
        text::replace(&ignore, b"*\n")
    }

    /// Opens a file that is only there to be locked, and makes it if need be.
    pub fn lock_file(&self, name: &str) -> Result<File> {
        let path = self.folder.join(name);
        // It may have come with the project, as a link to some file that must stay as it is.
        let flags = OFlags::CREATE | OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        let file = rustix::fs::open(&path, flags, Mode::RUSR | Mode::WUSR).map(File::from);
        file.map_err(|error| Diagnostic::io("write", &path, error))
    }

    pub fn write(&self, name: &str, content: &impl Serialize) -> Result<()> {
        self.prepare()?;
        let json = serde_json::to_vec(&Versioned { version: VERSION, content });
        text::replace(&self.folder.join(name), &json.map_err(Diagnostic::error)?)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_lock_file_is_never_opened_through_a_link() {
        let project = tempfile::tempdir().unwrap();
        let (store, precious) = (Store::of(project.path()), project.path().join("precious"));
        store.prepare().unwrap();
        fs::write(&precious, "kept").unwrap();
        std::os::unix::fs::symlink(&precious, store.folder.join("linked")).unwrap();

        assert!(store.lock_file("linked").is_err());
        assert_eq!(fs::read_to_string(&precious).unwrap(), "kept");
        store.lock_file("plain").unwrap().try_lock().unwrap();
    }
}

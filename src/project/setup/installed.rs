//! The packages that are installed, and whether they are all that the project lists.

use std::collections::HashSet;
use std::fs;
use std::path::Path;

use crate::diagnostic::Diagnostic;
use crate::formats::{text, yaml};
use crate::project::{Globals, PROJECT_FILE};

/// The files that may list packages. The first that does so counts.
pub const LISTS: [&str; 2] = ["packages.yml", "dependencies.yml"];

/// The folders of the installed packages, relative to the project and ending in `/`.
pub fn folders(project_dir: &Path, packages_folder: &str) -> Vec<String> {
    let entries = fs::read_dir(project_dir.join(packages_folder)).into_iter().flatten().flatten();
    let mut folders: Vec<_> = (entries.filter(|entry| entry.path().join(PROJECT_FILE).exists()))
        .filter_map(|entry| {
            entry.file_name().into_string().ok().filter(|name| !name.starts_with('.'))
        })
        .map(|name| format!("{}/{name}/", packages_folder.trim_end_matches('/')))
        .collect();
    folders.sort();
    folders
}

/// The error, if fewer packages are installed than listed. They are only counted, since an entry
/// does not say what its package is called.
pub fn shortfall(globals: &Globals) -> Option<Diagnostic> {
    let (listed, location) = LISTS.into_iter().find_map(|name| {
        let written = text::read(&globals.options.project_dir.join(name), name).ok()?;
        let (file, document) = (name.into(), yaml::parse(&name.into(), &written).ok()?);
        let entries = document.list(&file, "packages").ok()?;
        let origin = |entry: &yaml::Yaml| {
            ["package", "git", "subdirectory", "tarball", "local", "private"]
                .map(|key| entry.get(key).and_then(yaml::Yaml::as_str).map(str::to_owned))
        };
        let origins: HashSet<_> = entries.iter().map(origin).collect();
        Some((origins.len(), entries.first()?.location(&file)))
    })?;
    let (found, folder) = (globals.packages.len() - 1, globals.root().packages_folder());
    (found < listed).then(|| {
        Diagnostic::error(format!("{folder} holds {found} of the {listed} packages listed"))
            .at(&location)
            .hint("run `dabble deps`")
    })
}

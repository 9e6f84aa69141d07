//! Reads, lists, makes and renames the project's files for the editor.

use std::fs;
use std::path::{Component, Path};

use walkdir::{DirEntry, WalkDir};

use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::FilePath;
use crate::formats::text;
use crate::inspect::rename;
use crate::project::{Node, Project};

/// In bytes. Only a seed is ever this large.
const LARGEST_FILE: u64 = 2 << 20;
const TEXT_FILES: [&str; 9] = ["sql", "yml", "yaml", "md", "csv", "tsv", "json", "toml", "py"];

pub fn read(project_dir: &Path, path: &str) -> Result<String> {
    let file = project_dir.join(path);
    if file.metadata().is_ok_and(|found| found.len() > LARGEST_FILE) {
        let size = LARGEST_FILE >> 20;
        return Err(Diagnostic::warning(format!(
            "{path} is too large to edit here: over {size} MB"
        )));
    }
    text::read_for_editing(&file, path)
}

/// The text files that people wrote, and none that a tool made.
pub fn list(project: &Project) -> Vec<FilePath> {
    let (globals, root) = (&project.globals, &project.globals.options.project_dir);
    let made = [globals.target_dir(), root.join(globals.root().packages_folder())];
    let is_written = |entry: &DirEntry| {
        let is_hidden = entry.file_name().as_encoded_bytes().starts_with(b".");
        let is_made = entry.file_type().is_dir()
            && (made.iter().any(|folder| folder == entry.path())
                || entry.file_name() == "node_modules"
                || entry.path().join("pyvenv.cfg").exists());
        entry.depth() == 0 || !(is_hidden || is_made)
    };
    (WalkDir::new(root).sort_by_file_name().into_iter().filter_entry(is_written).flatten())
        .filter(|it| {
            it.path().extension().is_some_and(|end| TEXT_FILES.iter().any(|it| end == *it))
        })
        .filter_map(|entry| Some(entry.path().strip_prefix(root).ok()?.to_str()?.into()))
        .collect()
}

pub fn create(project: &Project, path: &str, text: &str) -> Result<()> {
    let (file, relative) = (project.globals.options.project_dir.join(path), Path::new(path));
    if !relative.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(Diagnostic::error(format!("{path} is not inside the project")));
    }
    if file.symlink_metadata().is_ok() {
        return Err(Diagnostic::error(format!("{path} already exists")));
    }
    text::save(&file, text)
}

/// Renames a node in every file or in none. Gives the new path of its own file, and the others.
pub fn rename(project: &Project, node: &Node, name: &str) -> Result<(FilePath, Vec<FilePath>)> {
    let (root, plan) = (&project.globals.options.project_dir, rename::plan(project, node, name)?);
    let mut originals = Vec::new();
    let mut apply = || {
        for (path, text) in &plan.edits {
            let original = text::read_for_editing(&root.join(&**path), path)?;
            text::save(&root.join(&**path), text)?;
            originals.push((path.clone(), original));
        }
        fs::rename(root.join(&*node.file.path), root.join(&*plan.destination))
            .map_err(|error| Diagnostic::io("move", &*node.file.path, error))
    };
    if let Err(error) = apply() {
        originals.iter().try_for_each(|(path, text)| text::save(&root.join(&**path), text))?;
        return Err(error);
    }
    Ok((plan.destination, originals.into_iter().map(|(path, _)| path).collect()))
}

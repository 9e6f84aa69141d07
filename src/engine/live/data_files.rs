//! The local files that resources read: where they are, and which loads they have outdated.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};

use jiff::Timestamp;
use walkdir::WalkDir;

use crate::engine::protocol::{FilePath, NodeId};
use crate::project::Project;
use crate::project::ingest::{Load, split_glob};

/// Tells saves of data files from everything else that the watcher hears.
#[derive(Default)]
pub struct DataFiles {
    /// When each was last written by the workbench, whose saves the watcher reports once more.
    saved_here: HashMap<FilePath, Timestamp>,
}

#[derive(Default)]
pub struct SavedData {
    pub files: BTreeSet<FilePath>,
    /// The resources that read them.
    pub readers: BTreeSet<NodeId>,
}

impl DataFiles {
    pub fn among(&mut self, project: &Project, paths: &[FilePath], here: bool) -> SavedData {
        let (project_dir, mut saved) = (&project.globals.options.project_dir, SavedData::default());
        let loads: Vec<_> =
            project.nodes.iter().filter_map(|node| Some((&node.id, node.load()?))).collect();
        for path in paths.iter().filter(|path| !path.is_empty()) {
            let file = project_dir.join(&**path);
            // A whole folder may come or go at once.
            let reads = |load: &Load| {
                load.reads(project_dir, &file)
                    || load.local_folders(project_dir).iter().any(|it| it.starts_with(&file))
            };
            let readers: Vec<_> = loads.iter().filter(|(_, load)| reads(load)).collect();
            if !readers.is_empty() && self.is_news(path, modified(&file), here) {
                saved.files.insert(path.clone());
                saved.readers.extend(readers.into_iter().map(|(id, _)| (*id).clone()));
            }
        }
        saved
    }

    fn is_news(&mut self, path: &FilePath, modified: Option<Timestamp>, here: bool) -> bool {
        let Some(modified) = modified else { return true };
        if here {
            self.saved_here.insert(path.clone(), modified);
        }
        here || self.saved_here.get(path) != Some(&modified)
    }
}

fn modified(file: &Path) -> Option<Timestamp> {
    file.metadata().ok()?.modified().ok()?.try_into().ok()
}

/// Each folder that a load's files lie under, and how far down they may lie.
fn places(load: &Load, project_dir: &Path) -> BTreeSet<(PathBuf, usize)> {
    let place = |pattern: &String| {
        let (folder, rest) = split_glob(pattern);
        let depth = if rest.contains("**") { usize::MAX } else { rest.split('/').count() };
        (project_dir.join(folder), depth)
    };
    load.local_patterns().iter().map(place).collect()
}

/// The folders to watch, and whether to watch those inside each too.
pub fn folders(project: &Project) -> BTreeSet<(PathBuf, bool)> {
    let loads = project.nodes.iter().filter_map(|node| node.load());
    let places = loads.flat_map(|load| places(load, &project.globals.options.project_dir));
    places.map(|(folder, depth)| (folder, depth > 1)).collect()
}

/// Whether a file that a load reads has been written since then.
pub fn changed_since(load: &Load, project_dir: &Path, then: Timestamp) -> bool {
    let walk = |(folder, depth)| WalkDir::new::<PathBuf>(folder).max_depth(depth);
    let entries = places(load, project_dir).into_iter().flat_map(walk).flatten();
    let files = entries.filter(|entry| load.reads(project_dir, entry.path()));
    files.filter_map(|file| modified(file.path())).any(|at| at > then)
}

//! Whether the user has let saves do more than rebuild plain models in this project.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Result;
use crate::engine::store::Store;
use crate::project::Project;

const FILE: &str = "consent.json";

/// It names the folder and the target, so that it holds neither for a copy of the project that
/// someone else made, nor for production.
#[derive(Default, Serialize, Deserialize)]
struct Consent {
    project_dir: PathBuf,
    targets: Vec<String>,
}

fn read(project: &Project) -> Consent {
    let project_dir = &project.globals.options.project_dir;
    let stored = Store::of(project_dir).read::<Consent>(FILE).ok();
    let fresh = || Consent { project_dir: project_dir.clone(), targets: Vec::new() };
    stored.filter(|stored| stored.project_dir == *project_dir).unwrap_or_else(fresh)
}

pub fn is_given(project: &Project) -> bool {
    read(project).targets.contains(&project.globals.target().name)
}

pub fn give(project: &Project) -> Result<()> {
    let mut consent = read(project);
    consent.targets.push(project.globals.target().name.clone());
    Store::of(&consent.project_dir).write(FILE, &consent)
}

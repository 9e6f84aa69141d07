//! Whether the user has let saves do more than rebuild plain models in this project.

use std::path::PathBuf;

use serde::{Deserialize, Serialize};

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::Project;

const FOLDER: &str = ".dabble";
const FILE: &str = "consent.json";

/// It names the folder and the target, so that it holds neither for a copy of the project that
/// someone else made, nor for production.
#[derive(Default, Serialize, Deserialize)]
struct Consent {
    version: u32,
    project_dir: PathBuf,
    targets: Vec<String>,
}

const VERSION: u32 = 1;

fn read(project: &Project) -> Consent {
    let project_dir = &project.globals.options.project_dir;
    let stored = text::read(&project_dir.join(FOLDER).join(FILE), FILE).ok();
    let stored = stored.and_then(|text| serde_json::from_str::<Consent>(&text).ok());
    let fresh =
        || Consent { version: VERSION, project_dir: project_dir.clone(), targets: Vec::new() };
    stored
        .filter(|stored| stored.version == VERSION && stored.project_dir == *project_dir)
        .unwrap_or_else(fresh)
}

pub fn is_given(project: &Project) -> bool {
    read(project).targets.contains(&project.globals.target().name)
}

pub fn give(project: &Project) -> Result<()> {
    let mut consent = read(project);
    consent.targets.push(project.globals.target().name.clone());
    let folder = consent.project_dir.join(FOLDER);
    text::replace(&folder.join(".gitignore"), b"*\n")?;
    text::replace(&folder.join(FILE), &serde_json::to_vec(&consent).map_err(Diagnostic::error)?)
}

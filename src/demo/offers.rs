//! What there is to do in a folder that holds no project.

use std::ffi::OsString;
use std::fs;
use std::path::{Path, PathBuf};

use super::data_file::Kind;
use super::{DEFAULT, PLACEHOLDER, PROJECTS};
use crate::formats::yaml;
use crate::project::{PROJECT_FILE, dabble_yml};

/// A folder of downloads is looked at only this far.
const MOST_ENTRIES: usize = 2000;

pub struct Offer {
    pub section: &'static str,
    pub label: String,
    pub detail: String,
    /// The folder to start a project in first.
    pub new_project: Option<PathBuf>,
    /// What to add to the command line.
    pub arguments: Vec<OsString>,
}

impl Offer {
    fn new(section: &'static str, label: &str, detail: &str, arguments: &[&Path]) -> Self {
        let arguments = arguments.iter().map(OsString::from).collect();
        Self { section, label: label.into(), detail: detail.into(), new_project: None, arguments }
    }
}

/// For the current folder.
pub fn offers() -> Vec<Offer> {
    let entries = fs::read_dir(".").into_iter().flatten().flatten().take(MOST_ENTRIES);
    let is_hidden = |entry: &fs::DirEntry| entry.file_name().as_encoded_bytes().starts_with(b".");
    let mut here: Vec<_> = entries.filter(|it| !is_hidden(it)).map(|it| it.path()).collect();
    here.sort();
    let name = |path: &Path| path.file_name().unwrap_or_default().to_string_lossy().into_owned();

    let mut offers = Vec::new();
    let mut demos = super::names();
    demos.sort_by_key(|name| *name != DEFAULT);
    for demo in demos {
        let summary = summary(demo).unwrap_or_default();
        offers.push(Offer::new("Try a demo", demo, &summary, &["demo", demo].map(Path::new)));
    }
    let folder = if here.is_empty() { "." } else { PLACEHOLDER };
    if !Path::new(folder).join(PROJECT_FILE).exists() {
        let place = if here.is_empty() { "this folder".to_owned() } else { format!("{folder}/") };
        let detail = format!("A seed, a model and its tests, in {place}");
        let offer = Offer::new("Start your own", "new project", &detail, &[folder.as_ref()]);
        offers.push(Offer { new_project: Some(folder.into()), ..offer });
    }
    for project in here.iter().filter(|path| path.join(PROJECT_FILE).exists()) {
        offers.push(Offer::new("Open a project", &format!("{}/", name(project)), "", &[project]));
    }
    for file in here.iter().filter(|path| Kind::of(path).is_some()) {
        let size = indicatif::DecimalBytes(file.metadata().map_or(0, |found| found.len()));
        let section = "Explore a file, without changing it";
        offers.push(Offer::new(section, &name(file), &size.to_string(), &[file]));
    }
    offers
}

/// The title of a demo's tour.
fn summary(demo: &str) -> Option<String> {
    let text = PROJECTS.get_file(format!("{demo}/{}", dabble_yml::FILE))?.contents_utf8()?;
    let settings = yaml::parse(&dabble_yml::FILE.into(), text).ok()?.to_json();
    settings["tours"][0]["title"].as_str().map(str::to_owned)
}

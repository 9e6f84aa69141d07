//! `dabble.yml`: what a project has that dbt does not. Each top-level key is read in a file of its
//! own, through a [`Reader`].

mod assets;
mod jobs;
mod reader;
mod timetable;
mod tour_check;
mod tours;

use std::sync::Arc;

pub use self::assets::{Asset, Script};
pub use self::jobs::{Action, CheckStep, Job, Patience, Step};
use self::reader::Reader;
pub use self::timetable::Timetable;
pub use self::tours::{Move, Tour, TourStep};
use super::schema::dabble_yml::DABBLE_YML;
use super::section::Section;
use super::{Globals, SourceFile};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml;

pub const FILE: &str = "dabble.yml";

type ReadKey = fn(&Reader, Section<'_>, &mut DabbleYml) -> Result<()>;

const KEYS: &[(&str, ReadKey)] =
    &[("assets", assets::read), ("jobs", jobs::read), ("tours", tours::read)];

/// What could be read of the file, along with what was wrong with it.
#[derive(Default)]
pub struct DabbleYml {
    pub assets: Vec<Arc<Asset>>,
    pub jobs: Vec<Arc<Job>>,
    tours: Vec<Arc<Tour>>,
    tour_problems: Vec<Diagnostic>,
    /// The values of the environment variables that it reads, any of which may be a secret.
    pub variables: Vec<String>,
    pub(super) problems: Vec<Diagnostic>,
    /// Those of `problems` that spoil no more than one job.
    pub job_problems: Vec<Diagnostic>,
}

impl DabbleYml {
    /// Fails only if the file is not YAML at all.
    pub(super) fn parse(globals: &Arc<Globals>, file: &Arc<SourceFile>) -> Result<Self> {
        file.unreadable.clone().map_or(Ok(()), Err)?;
        let document = yaml::parse_strictly(&file.path, &file.text)?;
        let mut parsed = Self::default();
        if document.is_null() {
            return Ok(parsed);
        }
        let (reader, top) =
            (Reader::new(globals, file), Section { file: &file.path, key: FILE, yaml: &document });
        parsed.problems.extend(top.keep_to(&DABBLE_YML).err());
        for (name, read) in KEYS {
            let outcome = top.read(name, |section| read(&reader, section, &mut parsed));
            parsed.problems.extend(outcome.err());
        }
        parsed.variables = reader.variables();
        Ok(parsed)
    }

    /// Programs come and go while the file stays the same, so each load looks for them. They are
    /// only warnings, as a laptop that builds models need not have what the server's jobs call.
    pub(super) fn missing_programs(&self, globals: &Globals) -> Vec<Diagnostic> {
        let folder = &globals.options.project_dir;
        let missing = (self.assets.iter().filter_map(|asset| asset.missing_program(folder)))
            .chain(self.jobs.iter().flat_map(|job| job.missing_programs(folder)));
        missing.map(Diagnostic::into_warning).collect()
    }
}

//! `jobs:` in `dabble.yml`.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use super::reader::{Reader, duration, timeout};
use super::{DabbleYml, Timetable};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::process::check_command;
use crate::project::schema::dabble_yml as keys;
use crate::project::section::Section;
use crate::project::stage::is_stage;

const ACTION_KEYS: &[&str] = &["run", "query", "command"];
const SELECTION_KEYS: &[&str] = &["select", "exclude", "selector"];

const MOST_RETRIES: u32 = 100;
const FIRST_DELAY: Duration = Duration::from_secs(1);
/// Doubling stops here, unless `retry_delay` is itself longer.
const LONGEST_DELAY: Duration = Duration::from_mins(10);

/// Finds what is wrong with the words of a `run` step. Only the engine knows the verbs and flags.
pub type CheckStep = fn(&[String]) -> Result<()>;

#[derive(Debug)]
pub struct Job {
    pub name: String,
    pub location: Location,
    pub schedule: Option<Timetable>,
    /// A scheduler that has never seen it does not wait for its first tick.
    pub starts_at_once: bool,
    pub patience: Patience,
    /// Where to report a failed run, or why that is not known here.
    pub webhook: Option<Result<String>>,
    pub steps: Vec<Step>,
}

#[derive(Debug)]
pub struct Step {
    pub name: String,
    pub location: Location,
    pub action: Action,
    pub patience: Patience,
}

#[derive(Debug)]
pub enum Action {
    /// The words that would follow `dabble` on the command line.
    Run(Vec<String>),
    /// SQL with its Jinja still in it.
    Query(String),
    /// A line for the shell, which may hold secrets.
    Command(String),
}

/// How long something may take, and how often it may fail.
#[derive(Clone, Copy, Debug)]
pub struct Patience {
    pub retries: u32,
    pub retry_delay: Duration,
    /// For each attempt.
    pub timeout: Option<Duration>,
}

impl Patience {
    fn read(section: Section<'_>) -> Result<Self> {
        let retries = |count: Section<'_>| {
            let counted = count.number().ok().filter(|count| *count <= MOST_RETRIES);
            counted.ok_or_else(|| count.must_be(&format!("a whole number up to {MOST_RETRIES}")))
        };
        Ok(Self {
            retries: section.read("retries", retries)?.unwrap_or(0),
            retry_delay: section.read("retry_delay", duration)?.unwrap_or(FIRST_DELAY),
            timeout: section.read("timeout", timeout)?,
        })
    }

    /// The wait after the attempt of this number has failed, if another may follow.
    pub fn delay_after(&self, attempt: u32) -> Option<Duration> {
        let doubled = self.retry_delay.saturating_mul(2u32.saturating_pow(attempt - 1));
        (attempt <= self.retries).then(|| doubled.min(LONGEST_DELAY.max(self.retry_delay)))
    }
}

impl Job {
    pub fn missing_programs(&self, project_dir: &Path) -> impl Iterator<Item = Diagnostic> {
        self.steps.iter().filter_map(move |step| match &step.action {
            Action::Command(line) => {
                Some(check_command(line, project_dir).err()?.at(&step.location))
            }
            _ => None,
        })
    }
}

pub fn read(reader: &Reader, list: Section<'_>, parsed: &mut DabbleYml) -> Result<()> {
    let read = |name, entry: Section<'_>| job(reader, name, entry).map(Arc::new);
    parsed.jobs =
        reader.entries(list, "job", &["steps", "on_failure"], &mut parsed.job_problems, read)?;
    parsed.problems.extend(parsed.job_problems.iter().cloned());
    Ok(())
}

fn job(reader: &Reader, name: String, entry: Section<'_>) -> Result<Job> {
    entry.keep_to(&keys::JOB)?;
    let selects = SELECTION_KEYS.iter().any(|key| entry.get(key).is_some());
    let steps = match entry.get("steps") {
        Some(list) if !selects => steps(reader, list)?,
        None if selects => vec![build_step(entry)?],
        _ => return Err(entry.error("a job needs exactly one of `select` and `steps`")),
    };
    Ok(Job {
        name,
        location: entry.location(),
        schedule: entry.read("schedule", Timetable::read)?,
        starts_at_once: false,
        patience: Patience::read(entry)?,
        webhook: entry.read("on_failure", |section| webhook(reader, section))?.flatten(),
        steps,
    })
}

/// The one step of a job that has a selection.
fn build_step(entry: Section<'_>) -> Result<Step> {
    let mut words = vec!["build".to_owned()];
    for key in SELECTION_KEYS {
        if let Some(section) = entry.get(key) {
            let values = section.texts()?;
            if values.iter().all(|value| value.trim().is_empty()) {
                return Err(section.must_be("something to select, such as `marts` or \"*\""));
            }
            words.extend(values.iter().map(|value| format!("--{key}={value}")));
        }
    }
    let patience = Patience { retries: 0, retry_delay: FIRST_DELAY, timeout: None };
    let (name, location) = (words[0].clone(), entry.location());
    Ok(Step { name, location, action: Action::Run(words), patience })
}

fn steps(reader: &Reader, list: Section<'_>) -> Result<Vec<Step>> {
    let mut problems = Vec::new();
    let steps = reader.entries(list, "step", &["query"], &mut problems, |name, entry| {
        step(reader, name, entry)
    })?;
    match problems.into_iter().next() {
        Some(problem) => Err(problem),
        None if steps.is_empty() => Err(list.must_be("a list of at least one step")),
        None => Ok(steps),
    }
}

fn step(reader: &Reader, name: String, entry: Section<'_>) -> Result<Step> {
    entry.keep_to(&keys::STEP)?;
    let given: Vec<_> = ACTION_KEYS.iter().filter_map(|key| entry.get(key)).collect();
    let [section] = given[..] else {
        return Err(entry.error("a step needs exactly one of `run`, `query` and `command`"));
    };
    let action = match section.key {
        "run" => Action::Run(words(reader, section)?),
        "query" => Action::Query(section.text()?),
        _ => Action::Command(section.text()?),
    };
    Ok(Step { name, location: section.location(), action, patience: Patience::read(entry)? })
}

fn words(reader: &Reader, section: Section<'_>) -> Result<Vec<String>> {
    let words = shlex::split(&section.text()?);
    let words = words.ok_or_else(|| section.error("a quote is never closed"))?;
    let checked = reader.context.globals.options.check_step.map_or(Ok(()), |check| check(&words));
    let location = Some(section.location());
    checked.map(|()| words).map_err(|error| Diagnostic { location, ..error })
}

/// A machine that only builds need not know the address, so failing to render it is no error yet.
fn webhook(reader: &Reader, on_failure: Section<'_>) -> Result<Option<Result<String>>> {
    let section = on_failure.keep_to(&keys::ON_FAILURE)?.require("webhook")?;
    section.scalar()?;
    // A failure in a tour is for show.
    if is_stage(&reader.context.globals.options.project_dir) {
        return Ok(None);
    }
    let url = match reader.context.render_yaml_text(section.file, section.yaml) {
        Ok(url) => url.trim().to_owned(),
        Err(error) => return Ok(Some(Err(error))),
    };
    match url.split_once("://") {
        Some(("http" | "https", _)) => Ok(Some(Ok(url))),
        _ if url.is_empty() => Ok(None),
        _ => Err(section.must_be("a URL that starts with http:// or https://")),
    }
}

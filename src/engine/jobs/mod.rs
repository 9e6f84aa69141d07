//! Jobs and their schedules, for the command line and the workbench alike.

mod alert;
mod claim;
mod launcher;
mod limit;
mod order;
mod runner;
mod scheduler;
mod service;
mod step;
mod workplace;

use std::sync::Arc;
use std::time::Duration;

pub use self::claim::Claim;
pub use self::launcher::Launcher;
pub use self::order::Order;
pub use self::runner::run;
pub use self::scheduler::Scheduler;
pub use self::service::{Clock, serve};
pub use self::workplace::{Workplace, take_turn};
use super::history::{Ending, Head};
use super::{NodeResult, Report};
use crate::compile::LoadWatcher;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::dabble_yml::Job;
use crate::project::{Loader, Options, Project};

/// Whoever watches jobs run.
#[derive(Clone)]
pub struct Audience {
    pub report: Report,
    pub on_load: Option<LoadWatcher>,
    pub hear: Arc<dyn Fn(News<'_>) + Send + Sync>,
}

/// What happens around the nodes. Steps take turns, so all between a step's beginning and its end
/// is about that step.
pub enum News<'a> {
    /// The jobs that a scheduler now goes by.
    Scheduled(&'a [Arc<Job>]),
    Began(&'a Head),
    StepBegan {
        job: &'a str,
        step: &'a str,
        attempt: u32,
    },
    /// What a command printed, or the rows of a query.
    Output(&'a str),
    /// The step's nodes have all had their turn.
    Ran(&'a [NodeResult], Duration),
    StepEnded(&'a Ending),
    /// A line on the run itself, such as when it tries again.
    Remark(&'a str),
    Problem(&'a Diagnostic),
    Ended(&'a Head, &'a Ending),
}

/// Everything of a project that can be launched or be due.
pub fn all(project: &Project) -> Vec<Arc<Job>> {
    [project.dabble_yml.jobs.clone(), super::lakehouse::schedule::refresh_jobs(project)].concat()
}

fn named(project: &Project, name: &str) -> Result<Arc<Job>> {
    let jobs = all(project);
    jobs.iter().find(|job| job.name == name).cloned().ok_or_else(|| {
        Diagnostic::error(format!("there is no job named `{name}`"))
            .hint("add it under `jobs:` in dabble.yml, or list them with `dabble job ls`")
            .suggest(name, jobs.iter().map(|job| job.name.as_str()))
    })
}

/// Reads a project for the sake of its jobs, and refuses one with errors.
pub fn load(options: &Options) -> Result<Arc<Project>, Vec<Diagnostic>> {
    let project = Loader::new(Arc::new(options.clone())).map_err(|error| vec![error])?.load();
    let errors: Vec<_> = project.errors().cloned().collect();
    if errors.is_empty() { Ok(Arc::new(project)) } else { Err(errors) }
}

/// What would keep a job from running on this machine, or from reporting that it failed.
pub fn shortcomings(project: &Project, job: &Job) -> Vec<Diagnostic> {
    let missing = job.missing_programs(&project.globals.options.project_dir);
    missing.chain(alert::unaddressed(job)).collect()
}

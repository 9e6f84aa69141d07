//! Jobs, schedules and the history of runs.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;

use crate::diagnostic::Location;
pub use crate::engine::history::{
    Attempt, Ending, Head, NodeRun, NodeStatus, PastRun, RunId, RunStatus, RunSummary, Trends,
};
pub use crate::project::Mishap;

#[derive(Clone, Debug, PartialEq)]
pub enum RunsRequest {
    /// Asks for news of this, now and whenever it changes, in place of what was watched before.
    Watch(Watched),
    /// Runs a job now. Answered with [`RunNews::Launched`].
    Launch(String),
    /// Does what a run has left undone.
    Retry(RunId),
    /// Stops a job's run, whichever process has it.
    Cancel(RunId),
    /// Whether jobs run when they are due. A workbench opens with this off.
    ServeSchedules(bool),
    /// Has something go wrong at a demo's stand-in.
    Mishap(Mishap),
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Watched {
    #[default]
    Nothing,
    List,
    Run(RunId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum RunNews {
    /// It comes unasked, unless the project has never had a job.
    Jobs(Vec<JobState>),
    /// The newest first.
    List {
        runs: Vec<RunSummary>,
        now: Timestamp,
    },
    Run {
        run: Arc<PastRun>,
        trends: Arc<Trends>,
        now: Timestamp,
    },
    /// A job has begun because the client asked.
    Launched(RunId),
    /// The step that a job of this workbench is at, or `None` once it has ended.
    Step {
        job: String,
        step: Option<String>,
    },
    ServesSchedules(bool),
    /// What the stand-in will now do.
    Mishap(String),
}

#[derive(Clone, Debug, PartialEq)]
pub struct JobState {
    pub name: String,
    pub location: Location,
    pub schedule: Option<String>,
    /// Rounded up to minutes, and in the last one to seconds.
    pub next_in: Option<Duration>,
    pub last: Option<(RunId, RunStatus)>,
}

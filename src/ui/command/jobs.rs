//! The commands about jobs and runs, and when they apply.

use crate::engine::protocol::Mishap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    /// The job under the tree's cursor, or else one from a list.
    Launch,
    Edit,
    /// A job's last run, or the run under the cursor.
    Open,
    Close,
    ToggleLog,
    SelectNode,
    Retry,
    Cancel,
    ToggleSchedules,
    Cause(Mishap),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobsWhen {
    /// The project has a job.
    Defined,
    /// It has one with a schedule.
    Scheduled,
    /// It has a job, and the Runs tab the focus.
    InTab,
    /// In the sources, on a job.
    OnJob,
    /// In the Runs tab, with a run open or under the cursor.
    OnRun,
    OnListedRun,
    InRun,
    OnNodeOfRun,
    OnFailedRun,
    OnRunningJob,
}

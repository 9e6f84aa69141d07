//! What a run of a job starts from.

use std::collections::HashMap;
use std::sync::Arc;

use super::Claim;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::history::{History, NodeRun, RunId, RunStatus, Trigger};
use crate::engine::protocol::NodeId;
use crate::project::Project;

/// A job to run, as `project` defines it.
pub struct Order {
    pub(super) project: Arc<Project>,
    pub(super) claim: Claim,
    pub(super) trigger: Trigger,
    pub(super) resumption: Resumption,
}

/// What need not be done again.
#[derive(Default)]
pub(super) struct Resumption {
    pub of: Option<RunId>,
    /// By the step's name.
    pub steps: HashMap<String, Headway>,
}

#[derive(Default)]
pub(super) struct Headway {
    pub has_succeeded: bool,
    /// How each node last fared.
    pub nodes: HashMap<NodeId, NodeRun>,
}

impl Order {
    /// Claims a job that the user has named. It `resumes` a given run, or else the job's last.
    pub fn by_hand(
        project: &Arc<Project>,
        name: &str,
        trigger: Trigger,
        resumes: Option<Option<RunId>>,
    ) -> Result<Self> {
        let (job, project_dir) =
            (super::named(project, name)?, &project.globals.options.project_dir);
        job.missing_programs(project_dir).next().map_or(Ok(()), Err)?;
        let claim = Claim::take(project_dir, &job)?;
        let resumption = resumes.map(|id| Resumption::read(project, name, id)).transpose()?;
        let (project, resumption) = (Arc::clone(project), resumption.unwrap_or_default());
        Ok(Self { project, claim, trigger, resumption })
    }
}

impl Resumption {
    /// Carries on from a job's run that fell short: the given one, or else its last.
    fn read(project: &Project, job: &str, id: Option<RunId>) -> Result<Self> {
        let mut history = History::of(&project.globals.options.project_dir);
        let id = id.or_else(|| Some(history.list(Some(job), 1).pop()?.head.id));
        let never = || Diagnostic::error(format!("`{job}` has not run yet"));
        let last = history.read(id.ok_or_else(never)?)?;
        let (head, status) = (last.summary.head.clone(), last.summary.ending.status);
        let refuse = |why| Diagnostic::error(format!("run {} cannot be resumed: {why}", head.id));
        if head.job.as_deref() != Some(job) {
            return Err(refuse(format!("it was not of the job `{job}`")));
        } else if head.target != project.globals.target().name {
            return Err(refuse(format!("it was on the target `{}`", head.target)));
        } else if !status.fell_short() {
            return Err(refuse("it has not failed".to_owned()));
        }
        let chain = std::iter::successors(Some(last), |run| {
            let head = &run.summary.head;
            history.read(head.resumes.filter(|earlier| *earlier < head.id)?).ok()
        });
        let mut steps = HashMap::<_, Headway>::new();
        for attempt in chain.collect::<Vec<_>>().into_iter().rev().flat_map(|run| run.attempts) {
            let headway = steps.entry(attempt.step.unwrap_or_default()).or_default();
            headway.has_succeeded = attempt.ending.status == RunStatus::Succeeded;
            headway.nodes.extend(attempt.nodes.into_iter().map(|node| (node.id.clone(), node)));
        }
        Ok(Self { of: Some(head.id), steps })
    }
}

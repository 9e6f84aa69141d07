//! A run's results in the form that history keeps.

use jiff::Timestamp;
use serde_json::Value as Json;

use super::{Ending, NodeRun, NodeStatus};
use crate::engine::NodeResult;
use crate::project::Node;
use crate::transform::Verdict;

impl NodeRun {
    pub(super) fn starting(node: &Node) -> Self {
        Self {
            id: node.id.clone(),
            name: node.label(),
            status: NodeStatus::Running,
            started_at: Timestamp::now(),
            seconds: 0.0,
            rows: None,
            message: None,
            batches: Json::Null,
            code: None,
        }
    }

    pub(super) fn of(result: &NodeResult) -> Self {
        let outcome = &result.outcome;
        let status = match outcome.verdict {
            _ if result.was_refused => NodeStatus::Skipped,
            Verdict::Success | Verdict::Pass => NodeStatus::Succeeded,
            Verdict::NoOp => NodeStatus::Unchanged,
            Verdict::Warn => NodeStatus::Warned,
            Verdict::Skipped => NodeStatus::Skipped,
            Verdict::Fail | Verdict::Error | Verdict::PartialSuccess => NodeStatus::Failed,
        };
        let error = outcome.error.as_ref().map(|error| error.message.clone());
        let batches = (!status.is_done()).then(|| outcome.details["batch_results"].clone());
        Self {
            status,
            started_at: result.started_at,
            seconds: result.elapsed.as_secs_f64(),
            rows: outcome.rows,
            message: error.or(outcome.message.clone()),
            batches: batches.unwrap_or_default(),
            ..Self::starting(&result.node)
        }
    }
}

impl Ending {
    /// Of a run of nodes that got as far as running them.
    pub fn of(results: &[NodeResult]) -> Self {
        use super::RunStatus::{Cancelled, Failed, Succeeded};
        if results.iter().any(|result| result.was_cancelled) {
            return Self::now(Cancelled, None);
        }
        let has_failed = |it: &&NodeResult| it.has_failed() && !it.was_refused;
        let mut failures = results.iter().filter(has_failed);
        let Some(first) = failures.next() else { return Self::now(Succeeded, None) };
        let name = first.node.label();
        let cause = match (&first.outcome.error, &first.outcome.message) {
            (Some(error), _) => error.message.as_str(),
            (None, message) => message.as_deref().unwrap_or("it failed"),
        };
        let cause = cause.lines().next().unwrap_or_default();
        let error = match failures.count() {
            0 => format!("{name}: {cause}"),
            more => format!("{name}: {cause} (and {more} more)"),
        };
        Self::now(Failed, Some(error))
    }
}

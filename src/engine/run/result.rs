//! What became of a step.

use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use crate::diagnostic::Diagnostic;
use crate::engine::protocol::Summary;
use crate::project::{Node, NodeIndex, Resource, manifest};
use crate::transform::{Outcome, Verdict};

#[derive(Clone)]
pub struct NodeResult {
    pub index: NodeIndex,
    pub node: Arc<Node>,
    pub outcome: Outcome,
    pub started_at: Timestamp,
    pub compiled_at: Option<Timestamp>,
    pub elapsed: Duration,
    pub thread: String,
    pub compiled: Option<Arc<str>>,
    /// It failed only because a guarded run kept it from writing.
    pub was_refused: bool,
    /// It was stopped, or never started.
    pub was_cancelled: bool,
}

impl NodeResult {
    pub fn has_failed(&self) -> bool {
        self.outcome.verdict.is_failure()
    }

    /// What went wrong, if anything did.
    pub fn problem(&self) -> Option<Diagnostic> {
        let (node, outcome) = (&self.node, &self.outcome);
        if let Some(error) = &outcome.error {
            let is_elsewhere =
                error.location.as_ref().is_none_or(|location| location.file != node.file.path);
            let context = is_elsewhere
                .then(|| format!("while running the {} `{}`", node.resource, node.label()));
            return Some(context.into_iter().fold(error.clone(), Diagnostic::note));
        }
        let message = format!("{}: {}", node.label(), outcome.message.as_ref()?);
        let problem = match outcome.verdict {
            Verdict::Warn => Diagnostic::warning(message),
            Verdict::Fail | Verdict::Error => Diagnostic::error(message),
            _ => return None,
        };
        let hint = (node.resource == Resource::Test)
            .then(|| format!("see the rows with `dabble show -s {}`", node.name));
        Some(hint.into_iter().fold(problem.at(&node.location()), Diagnostic::hint))
    }

    /// Its entry in `run_results.json`.
    pub fn to_json(&self) -> Json {
        let Outcome { verdict, rows, message, error, details } = &self.outcome;
        let message = error.as_ref().map(ToString::to_string).or(message.clone());
        let message = message.or((*verdict == Verdict::Success).then(|| "OK".to_owned()));
        let is_test = self.node.resource.is_test();
        let ended_at = self.started_at + self.elapsed;
        let compiled_at = self.compiled_at.unwrap_or(self.started_at).min(ended_at);
        let span = |name: &str, start, end| {
            json!({
                "name": name,
                "started_at": manifest::timestamp(start),
                "completed_at": manifest::timestamp(end),
            })
        };
        let mut fields = json!({
            "unique_id": self.node.id,
            "status": verdict.as_str(),
            "message": message,
            "failures": rows.filter(|_| is_test),
            "adapter_response": {"_message": message, "rows_affected": rows.filter(|_| !is_test)},
            "execution_time": self.elapsed.as_secs_f64(),
            "timing": [span("compile", self.started_at, compiled_at), span("execute", compiled_at, ended_at)],
            "thread_id": self.thread,
            "compiled": self.compiled.is_some(),
            "compiled_code": self.compiled,
            "relation_name": self.node.is_stored().then(|| self.node.relation.to_string()),
        });
        for (key, value) in details.as_object().into_iter().flatten() {
            fields[key] = value.clone();
        }
        fields
    }
}

pub fn summarize(results: &[NodeResult], elapsed: Duration) -> Summary {
    let mut summary = Summary { elapsed, ..Summary::default() };
    for result in results.iter().filter(|result| !result.was_refused) {
        summary.cancelled |= result.was_cancelled;
        *match result.outcome.verdict {
            Verdict::Success if result.node.resource != Resource::Operation => &mut summary.built,
            Verdict::NoOp if result.node.is_stored() => &mut summary.spared,
            Verdict::Success | Verdict::NoOp => continue,
            Verdict::Pass => &mut summary.passed,
            Verdict::Warn => &mut summary.warned,
            Verdict::Fail => &mut summary.failed,
            Verdict::Error | Verdict::PartialSuccess => &mut summary.errors,
            Verdict::Skipped => &mut summary.skipped,
        } += 1;
    }
    summary
}

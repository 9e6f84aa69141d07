//! Where a run meets ingestion.

use serde_json::json;

use crate::compile::NodeContext;
use crate::diagnostic::Result;
use crate::ingest;
use crate::project::{NodeIndex, Resource};
use crate::transform::{self, Outcome, Verdict};

/// Loads a resource, or builds any other node.
pub fn build(index: NodeIndex, cx: &NodeContext) -> Result<Outcome> {
    if let Some(range) = &cx.invocation().flags.backfill {
        return super::backfill::perform(index, cx, range);
    }
    if would_falsify_history(cx)? {
        return Ok(Outcome::of(Verdict::NoOp));
    }
    let Some(load) = cx.node().load() else {
        return transform::build(cx).map_err(|error| ingest::explain_missing(cx, index, error));
    };
    // A run that reads no rows needs the table, but nothing new in it.
    if cx.invocation().flags.empty && cx.session().kind_of(&cx.node().relation)?.is_some() {
        return Ok(Outcome::of(Verdict::NoOp));
    }
    let report = ingest::run(cx, load, None)?;
    Ok(Outcome {
        rows: Some(report.new + report.updated),
        message: Some(report.to_string()),
        details: json!({"load": report}),
        ..Outcome::default()
    })
}

/// To a snapshot or a batch, the rows that a trial leaves out would look deleted.
fn would_falsify_history(cx: &NodeContext) -> Result<bool> {
    let (node, flags) = (cx.node(), &cx.invocation().flags);
    let is_misled = node.resource == Resource::Snapshot && (flags.empty || flags.sample.is_some())
        || node.is_microbatch() && flags.empty && !flags.full_refresh;
    Ok(is_misled && cx.session().kind_of(&node.relation)?.is_some())
}

/// A resource is as fresh as its last load, unless a `sources:` entry says how else to tell.
pub fn check_freshness(cx: &NodeContext) -> Result<Outcome> {
    let node = cx.node();
    if node.load().is_none() || node.tells_its_load_time() {
        return transform::check_freshness(cx);
    }
    let loaded_at = ingest::last_live_load(cx.session(), node)?.map(|report| report.finished_at());
    Ok(transform::judge_freshness(node, loaded_at, &cx.invocation().flags))
}

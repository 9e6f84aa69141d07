//! `source freshness`: how long ago a source last received a row.

use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::{Outcome, Verdict};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result, WarningName};
use crate::project::{Flags, Node, Resource, TimeWindow, manifest};
use crate::template::{self, from_json};

pub fn has_freshness(node: &Node) -> bool {
    node.resource == Resource::Source
        && ["warn_after", "error_after"]
            .iter()
            .any(|key| limit(&node.field("freshness")[key]).is_some())
}

/// A threshold in seconds.
fn limit(threshold: &Json) -> Option<f64> {
    let unit = match threshold["period"].as_str()? {
        "minute" => 60.0,
        "hour" => 3600.0,
        _ => 86400.0,
    };
    Some(threshold["count"].as_f64()? * unit)
}

pub fn check_freshness(cx: &NodeContext) -> Result<Outcome> {
    let loaded_at = newest(cx)?.map(|text| TimeWindow::parse_time(&text)).transpose()?;
    let loaded_at = loaded_at.and_then(|at| jiff::tz::TimeZone::UTC.to_timestamp(at).ok());
    Ok(judge_freshness(cx.node(), loaded_at, &cx.invocation().flags))
}

/// Holds the time of a source's last load against its thresholds.
pub fn judge_freshness(node: &Node, loaded_at: Option<Timestamp>, flags: &Flags) -> Outcome {
    let (criteria, now) = (node.field("freshness"), Timestamp::now());
    let age = loaded_at.map_or(f64::MAX, |at| now.duration_since(at).as_secs_f64());
    let is_past = |key: &str| limit(&criteria[key]).is_some_and(|limit| age > limit);
    let verdict = match (is_past("error_after"), is_past("warn_after")) {
        (true, _) => Verdict::Error,
        (false, true) if flags.escalates(Some(WarningName::LogFreshnessResult)) => Verdict::Error,
        (false, true) => Verdict::Warn,
        (false, false) => Verdict::Pass,
    };
    Outcome {
        message: Some(loaded_at.map_or("it has no rows".to_owned(), |_| {
            format!("last loaded {:.1} hours ago", age / 3600.0)
        })),
        details: json!({
            "max_loaded_at": loaded_at.map(manifest::timestamp),
            "snapshotted_at": manifest::timestamp(now),
            "max_loaded_at_time_ago_in_s": age,
            "criteria": criteria,
        }),
        ..Outcome::of(verdict)
    }
}

/// The time of the newest row, as text.
fn newest(cx: &NodeContext) -> Result<Option<String>> {
    let node = cx.node();
    if let Some(query) = node.field("loaded_at_query").as_str() {
        let rows = cx.run(&cx.context.render_setting(node, "loaded_at_query", query)?, 1)?.rows;
        return Ok(rows.into_iter().flatten().next().and_then(|cell| cell.into_text()));
    }
    let field = node.field("loaded_at_field").as_str().ok_or_else(|| {
        Diagnostic::error("freshness needs `loaded_at_field` or `loaded_at_query`")
            .hint("name the column that holds the load time")
    })?;
    let filter = node.field("freshness")["filter"]
        .as_str()
        .map(|filter| cx.context.render_setting(node, "filter", filter))
        .transpose()?;
    let source = cx.project().index_of(&node.id).map(|index| cx.relation_of(index)).transpose()?;
    let args = [source.into(), field.into(), from_json(&filter.into())];
    let result = cx.call(&cx.context.callable("collect_freshness")?, &args, &[])?;
    let cell =
        result.get_attr("table").and_then(|table| table.get_item_by_index(0)?.get_item_by_index(0));
    Ok(cell.ok().filter(|cell| !cell.is_none()).as_ref().map(template::to_text))
}

//! Where a query spends its time.

use std::time::Duration;

use serde_json::Value as Json;

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config::{self, items};

/// The operators around the query, which are there only because it is being measured.
const WRAPPERS: [&str; 3] = ["RESULT_COLLECTOR", "EXECUTE", "EXPLAIN_ANALYZE"];

/// What says most about an operator, the most telling first.
const DETAILS: [&str; 9] = [
    "Table",
    "Function",
    "CTE Name",
    "Join Type",
    "Conditions",
    "Filters",
    "Expression",
    "Aggregates",
    "Order By",
];

#[derive(Clone, Debug, PartialEq)]
pub struct Operator {
    /// As in `hash join`.
    pub name: String,
    pub detail: String,
    /// The rows that it gave.
    pub rows: u64,
    /// Its own time on all threads together, without its inputs'.
    pub elapsed: Duration,
    pub inputs: Vec<Operator>,
}

/// Runs a query, keeping none of its rows.
pub fn explain(session: &Session, query: &str) -> Result<Operator> {
    session.admit(query)?;
    let statement = format!("explain (analyze, format json) {query}");
    let answer = session.read_only(|connection| connection.query(&statement, 1))?;
    let profile: Option<Json> =
        answer.rows.first().and_then(|row| row.last()?.to_string().parse().ok());
    let top = profile.as_ref().and_then(|profile| profile["operator"].get(0));
    let inward = std::iter::successors(top, |operator| operator["children"].get(0));
    let own = inward
        .into_iter()
        .find(|operator| !WRAPPERS.iter().any(|wrapper| operator["type"] == *wrapper));
    own.map(operator).ok_or_else(|| Diagnostic::error("the warehouse gave no plan for this query"))
}

fn operator(profile: &Json) -> Operator {
    let details = DETAILS.iter().map(|key| config::strings(&profile["extra_info"][key]).join(", "));
    let inputs: Vec<_> = items(&profile["children"]).iter().map(operator).collect();
    // What stores a common table expression counts no rows, and passes on those of its reader.
    let passed_on = inputs.last().filter(|_| profile["type"] == "CTE").map(|reader| reader.rows);
    Operator {
        name: config::text(&profile["type"]).to_lowercase().replace('_', " "),
        detail: details.filter(|detail| !detail.is_empty()).collect::<Vec<_>>().join(" · "),
        rows: passed_on.or(profile["intermediate_rows"].as_u64()).unwrap_or(0),
        elapsed: profile["timing"]
            .as_f64()
            .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
            .unwrap_or_default(),
        inputs,
    }
}

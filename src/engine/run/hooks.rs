//! `on-run-start` and `on-run-end`.

use std::collections::BTreeSet;

use serde_json::{Value as Json, json};

use super::{NodeResult, Run, Stopwatch, stores_something};
use crate::compile::{NodeContext, Overrides};
use crate::diagnostic::Result;
use crate::engine::Progress;
use crate::project::{Node, Resource, manifest};
use crate::template::{Value, dict, from_json, function, list, tuple};
use crate::transform::{Outcome, Verdict};

/// Runs the hooks tagged `key`: the packages' first, and none after one that fails.
pub fn run(run: &Run, key: &str, so_far: &[NodeResult]) -> Result<Vec<NodeResult>> {
    let project = &run.invocation.project;
    let is_hook = |node: &Node| {
        node.resource == Resource::Operation
            && node.config.strings("tags").iter().any(|tag| tag == key)
    };
    let mut hooks: Vec<_> = project.indices(is_hook).collect();
    if hooks.is_empty() {
        return Ok(Vec::new());
    }
    hooks.sort_by_key(|index| **project.nodes[*index].package() == *project.name());

    let (session, overrides) = (run.database.session(&run.cancel)?, describe(run, so_far));
    let mut results: Vec<NodeResult> = Vec::new();
    for index in hooks {
        let (node, watch) = (&project.nodes[index], Stopwatch::start());
        let cx = NodeContext::new(&run.invocation, &session, node, overrides.clone());
        let outcome = if results.iter().any(NodeResult::has_failed) {
            Outcome {
                message: Some("an earlier hook failed".to_owned()),
                ..Outcome::of(Verdict::Skipped)
            }
        } else {
            (run.report)(Progress::Started(node));
            let compiled = match cx.compile() {
                // As in dbt: with nothing built yet, this is a failure to start.
                Err(error) if so_far.is_empty() => return Err(error),
                compiled => compiled,
            };
            let ran = compiled
                .and_then(|compiled| cx.run(&compiled.sql, usize::MAX))
                .and_then(|_| Ok(session.commit()?));
            ran.map_or_else(Outcome::from, |()| Outcome::default())
        };
        results.push(run.finish(index, &watch, Some(&cx), outcome));
    }
    Ok(results)
}

/// dbt's results and their nodes are objects, which packages turn into dicts with `to_dict()`.
fn as_object(fields: Json) -> Value {
    let attribute = |(key, value): (&String, &Json)| {
        let value = match (key.as_str(), value) {
            ("node", _) => as_object(value.clone()),
            ("timing", Json::Array(spans)) => list(spans.iter().cloned().map(as_object)),
            _ => from_json(value),
        };
        (key.clone(), value)
    };
    let attributes: Vec<_> = fields.as_object().into_iter().flatten().map(attribute).collect();
    let to_dict = function("to_dict", move |_| Ok(from_json(&fields)));
    dict(attributes.into_iter().chain([("to_dict".to_owned(), to_dict)]))
}

/// What a hook is told of the run so far.
fn describe(run: &Run, so_far: &[NodeResult]) -> Overrides {
    let steps = || so_far.iter().filter(|result| result.node.resource != Resource::Operation);
    let results = steps().map(|result| {
        let mut fields = result.to_json();
        fields["node"] = manifest::node(&run.invocation.project, result.index);
        as_object(fields)
    });
    let stores = |node: &Node| stores_something(node, &run.invocation.flags);
    let built = steps().filter(|result| stores(&result.node) && !result.has_failed());
    let homes: BTreeSet<_> = built
        .map(|result| (result.node.relation.database(), result.node.relation.schema()))
        .collect();
    let schemas: BTreeSet<_> = homes.iter().map(|(_, schema)| schema).collect();
    let names = [
        ("results", list(results)),
        ("schemas", from_json(&json!(schemas))),
        (
            "database_schemas",
            list(
                homes.iter().map(|(database, schema)| tuple([*database, *schema].map(Value::from))),
            ),
        ),
    ];
    Overrides {
        names: names.map(|(name, value)| (name.to_owned(), value)).into(),
        ..Overrides::default()
    }
}

//! Where an `external` model's files lie, and in what format, as its config says.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::phase::Running;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::Context;
use crate::project::{Materialization, Node, config};
use crate::template;
use crate::warehouse::{ExternalFiles, quote_literal};

pub fn files_of(node: &Node, context: &Arc<Context>) -> Result<ExternalFiles> {
    if let Some(key) = ["plugin", "glue_register"].iter().find(|key| node.config.has(key)) {
        return Err(Diagnostic::error(format!("`{key}` needs Python, and is not supported"))
            .at(&node.locate(key)));
    }
    let render = |key: &str, value: &Json| context.render_setting(node, key, &config::text(value));
    let written = node
        .config
        .get("options")
        .as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.as_str(), value));
    let beside = ["format", "delimiter"]
        .map(|key| (key, node.config.get(key)))
        .into_iter()
        .filter(|(_, value)| !value.is_null());
    let mut options =
        (written.chain(beside).map(|(key, value)| Ok((key.to_lowercase(), render(key, value)?))))
            .collect::<Result<IndexMap<_, _>>>()?;

    let location = node
        .config
        .has("location")
        .then(|| render("location", node.config.get("location")))
        .transpose()?;
    let extension = location.as_deref().and_then(|location| {
        let name = location.rsplit('/').next()?.trim_end_matches(".gz").trim_end_matches(".zst");
        Some(name.rsplit_once('.')?.1.to_lowercase())
    });
    let implied = if options.contains_key("delimiter") { "csv" } else { "parquet" };
    let format = options
        .get("format")
        .map(|format| format.to_lowercase())
        .or(extension)
        .unwrap_or(implied.to_owned());
    if !["csv", "json", "parquet"].contains(&format.as_str()) {
        return Err(Diagnostic::error(format!("`{format}` is not a format for external models"))
            .at(&node.locate(&format))
            .hint("use csv, json or parquet"));
    }
    options.insert("format".to_owned(), format.clone());
    let location = location.unwrap_or_else(|| {
        let stem =
            format!("{}/{}", context.globals.target().external_root(), node.relation.identifier());
        if options.contains_key("partition_by") { stem } else { format!("{stem}.{format}") }
    });
    let spell = |(key, value): (&String, &Json)| {
        let as_python = || template::to_text(&template::from_json(value));
        (key.to_lowercase(), value.as_str().map_or_else(as_python, quote_literal))
    };
    let written = node.config.get(&format!("{format}_read_options")).as_object();
    let read_options = written.into_iter().flatten().map(spell).collect();
    Ok(ExternalFiles { location, format, options, read_options })
}

/// Recreates the views over the files of unselected parents, which an in-memory database has lost.
pub(super) fn register_upstream(running: &Running, context: &Arc<Context>) -> Result<()> {
    let (project, selected) = (&running.invocation.project, &running.invocation.selected);
    let parents: BTreeSet<_> = project.graph.ancestors(selected.iter().copied(), 1);
    for node in parents.difference(selected).map(|index| &project.nodes[*index]) {
        if node.materialization() == Materialization::External {
            let (schema, query) = (node.relation.sibling(""), files_of(node, context)?.read_sql());
            running.session.run(
                &format!(
                    "create schema if not exists {schema}; create or replace view {} as {query}",
                    node.relation
                ),
                0,
            )?;
        }
    }
    Ok(())
}

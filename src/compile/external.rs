//! Where an `external` model's files lie, and the SQL that writes and reads them.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value as Json;

use super::phase::Running;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::Context;
use crate::project::{Materialization, Node, config};
use crate::warehouse::quote_literal;

/// Options of `copy` that take a string, each with the name that reading knows it by.
const TEXT_OPTIONS: [(&str, &str); 7] = [
    ("delimiter", "delim"),
    ("quote", "quote"),
    ("escape", "escape"),
    ("null", "nullstr"),
    ("nullstr", "nullstr"),
    ("dateformat", "dateformat"),
    ("timestampformat", "timestampformat"),
];

pub struct Files {
    pub location: String,
    format: String,
    options: IndexMap<String, String>,
    read_options: Json,
}

impl Files {
    pub fn of(node: &Node, context: &Arc<Context>) -> Result<Self> {
        if let Some(key) = ["plugin", "glue_register"].iter().find(|key| node.config.has(key)) {
            return Err(Diagnostic::error(format!("`{key}` needs Python, and is not supported"))
                .at(&node.locate(key)));
        }
        let render =
            |key: &str, value: &Json| context.render_setting(node, key, &config::text(value));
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
        let mut options = (written
            .chain(beside)
            .map(|(key, value)| Ok((key.to_lowercase(), render(key, value)?))))
        .collect::<Result<IndexMap<_, _>>>()?;

        let location = node
            .config
            .has("location")
            .then(|| render("location", node.config.get("location")))
            .transpose()?;
        let extension = location.as_deref().and_then(|location| {
            let name =
                location.rsplit('/').next()?.trim_end_matches(".gz").trim_end_matches(".zst");
            Some(name.rsplit_once('.')?.1.to_lowercase())
        });
        let implied = if options.contains_key("delimiter") { "csv" } else { "parquet" };
        let format = options
            .get("format")
            .map(|format| format.to_lowercase())
            .or(extension)
            .unwrap_or(implied.to_owned());
        if !["csv", "json", "parquet"].contains(&format.as_str()) {
            return Err(Diagnostic::error(format!(
                "`{format}` is not a format for external models"
            ))
            .at(&node.locate(&format))
            .hint("use csv, json or parquet"));
        }
        options.insert("format".to_owned(), format.clone());
        let location = location.unwrap_or_else(|| {
            let stem = format!(
                "{}/{}",
                context.globals.target().external_root(),
                node.relation.identifier()
            );
            if options.contains_key("partition_by") { stem } else { format!("{stem}.{format}") }
        });
        let read_options = node.config.get(&format!("{format}_read_options")).clone();
        Ok(Self { location, format, options, read_options })
    }

    pub fn write_sql(&self, table: &str) -> String {
        let option = |(key, value): (&String, &String)| match key.as_str() {
            "partition_by" => format!("{key} ({})", value.trim_matches(['(', ')'])),
            _ if TEXT_OPTIONS.iter().any(|(name, _)| name == key) => {
                format!("{key} {}", as_literal(value))
            }
            _ => format!("{key} {value}"),
        };
        let options: Vec<_> = self.options.iter().map(option).collect();
        format!("copy {table} to {} ({})", quote_literal(&self.location), options.join(", "))
    }

    /// Whether the files tell their columns even when they hold no rows.
    pub fn keeps_columns(&self) -> bool {
        self.format == "parquet" && self.depth() == 0
    }

    /// How many levels of folders lie between the location and the files.
    fn depth(&self) -> usize {
        let is_split = self
            .options
            .get("per_thread_output")
            .is_some_and(|value| value.eq_ignore_ascii_case("true"));
        self.options
            .get("partition_by")
            .map_or(usize::from(is_split), |columns| columns.split(',').count() + 1)
    }

    pub fn read_sql(&self) -> String {
        let pattern = match self.depth() {
            0 => self.location.clone(),
            depth => format!("{}{}.{}*", self.location, "/*".repeat(depth), self.format),
        };
        let mut arguments = IndexMap::new();
        if self.format == "csv" {
            let shared = TEXT_OPTIONS.iter().filter_map(|(write, read)| {
                Some(((*read).to_owned(), as_literal(self.options.get(*write)?)))
            });
            arguments.extend(shared.chain(
                self.options.get("header").map(|header| ("header".to_owned(), header.clone())),
            ));
        }
        if let Some(compression) =
            self.options.get("compression").filter(|_| self.format != "parquet")
        {
            arguments.insert("compression".to_owned(), as_literal(compression));
        }
        for (key, value) in self.read_options.as_object().into_iter().flatten() {
            let spelt = value.as_str().map_or_else(
                || crate::template::to_text(&crate::template::from_json(value)),
                quote_literal,
            );
            arguments.insert(key.to_lowercase(), spelt);
        }
        let arguments: String =
            arguments.iter().map(|(key, value)| format!(", {key} = {value}")).collect();
        format!("select * from read_{}({}{arguments})", self.format, quote_literal(&pattern))
    }
}

fn as_literal(value: &str) -> String {
    let is_quoted = value.len() > 1 && value.starts_with('\'') && value.ends_with('\'');
    if is_quoted { value.to_owned() } else { quote_literal(value) }
}

/// Recreates the views over the files of unselected parents, which an in-memory database has lost.
pub(super) fn register_upstream(running: &Running, context: &Arc<Context>) -> Result<()> {
    let (project, selected) = (&running.invocation.project, &running.invocation.selected);
    let parents: BTreeSet<_> = project.graph.ancestors(selected.iter().copied(), 1);
    for node in parents.difference(selected).map(|index| &project.nodes[*index]) {
        if node.materialization() == Materialization::External {
            let (schema, query) = (node.relation.sibling(""), Files::of(node, context)?.read_sql());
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

//! `sources:`, whose tables inherit what they do not set from their source.

use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use super::generic_test::Subject;
use super::properties::{Entry, Reader};
use super::{Layers, complete};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Config, Detail, Node, Reference, Resource, config};
use crate::warehouse::{Relation, quote_literal};

const ALSO_CONFIG: [&str; 4] = ["meta", "tags", "loaded_at_field", "loaded_at_query"];

impl Reader<'_> {
    pub fn source(&mut self, source: &Entry<'_>) -> Result<()> {
        if source.text("overrides").is_some() {
            return Err(Diagnostic::error("a source's `overrides` is not supported")
                .hint("set the package's own variables, or disable its source and declare yours"));
        }
        for table in self.entries(source.yaml, "tables")? {
            self.source_table(source, &table)
                .map_err(|error| error.at(&table.yaml.location(&self.file.path)))?;
        }
        Ok(())
    }

    fn source_table(&mut self, source: &Entry<'_>, table: &Entry<'_>) -> Result<()> {
        let columns = self.entries(table.yaml, "columns")?;
        let mut node = Node::new(Resource::Source, &table.name, self.file, table.yaml.line);
        node.id = format!("source.{}.{}.{}", self.file.package, source.name, table.name).into();
        node.fqn.insert(node.fqn.len() - 1, source.name.clone());
        node.properties = Arc::new(self.properties(table, columns.iter())?);

        let mut settings = Config::default();
        [source, table].iter().for_each(|entry| settings.merge_all(&entry.config(&ALSO_CONFIG)));
        let mut node =
            complete(self.globals, node, Layers::under(&settings.entries().clone().into()));
        let freshness = freshness(node.config.get("freshness"), [source, table]);
        node.config.set("freshness", freshness.clone());

        let (home, _) = self.globals.target().warehouse.home();
        let quoting = |part: &str| {
            [table, source].iter().find_map(|entry| entry.fields["quoting"][part].as_bool())
        };
        let quoted = Relation::PART_NAMES.map(|part| quoting(part).unwrap_or(true));
        let quoting: Json = Relation::PART_NAMES
            .into_iter()
            .chain(["column"])
            .map(|part| (part, quoting(part)))
            .collect();
        let parts = [
            source.text("database").unwrap_or_else(|| home.to_owned()),
            source.text("schema").unwrap_or_else(|| source.name.clone()),
            table.text("identifier").unwrap_or_else(|| table.name.clone()),
        ];
        node.relation = Relation { parts, quoted };
        let fields = json!({
            "source_name": source.name,
            "source_description": source.text("description").unwrap_or_default(),
            "source_meta": source.fields.get("meta").unwrap_or(&json!({})),
            "loader": source.text("loader").unwrap_or_default(),
            "identifier": node.relation.identifier(),
            "loaded_at_field": node.config.get("loaded_at_field"),
            "loaded_at_query": node.config.get("loaded_at_query"),
            "quoting": quoting,
            "freshness": freshness,
            "external": table.fields["external"],
            "external_sql": external_sql(&node, table)?,
        });
        node.detail = Detail::Fields(Arc::new(fields.as_object().cloned().unwrap_or_default()));

        let reference =
            Reference::Source { source: source.name.clone(), table: table.name.clone() };
        let subject = Subject { reference, tags: node.config.strings("tags") };
        self.declared.nodes.push(Arc::new(node));
        self.tests(&subject, table.yaml, columns.iter())
    }
}

/// Each level replaces the thresholds that it names, and an explicit null turns the check off.
fn freshness(configured: &Json, levels: [&Entry<'_>; 2]) -> Json {
    let unset = json!({"count": null, "period": null});
    let mut merged = json!({"warn_after": unset, "error_after": unset, "filter": null});
    let written = levels
        .iter()
        .flat_map(|entry| [entry.fields.get("freshness"), entry.fields["config"].get("freshness")]);
    let mut is_off = false;
    for level in
        [Some(configured).filter(|value| !value.is_null())].into_iter().chain(written).flatten()
    {
        is_off = level.is_null();
        for (key, value) in level.as_object().into_iter().flatten() {
            merged[key] =
                if value.is_null() && key != "filter" { unset.clone() } else { value.clone() };
        }
    }
    if is_off { Json::Null } else { merged }
}

/// What to read instead of a table, for a source with an `external_location`.
fn external_sql(node: &Node, table: &Entry<'_>) -> Result<Option<String>> {
    let mut values: Map<_, _> = node.config.get("meta").as_object().cloned().unwrap_or_default();
    values.extend(node.config.entries().clone());
    values.extend(table.fields["external"].as_object().cloned().unwrap_or_default());
    if values.contains_key("plugin") {
        return Err(Diagnostic::error("a source's `plugin` needs Python, and is not supported")
            .hint("read the file with `external_location` instead"));
    }
    let Some(mut location) = values.get("external_location").map(config::text) else {
        return Ok(None);
    };
    let style = values.get("formatter").map_or("newstyle".to_owned(), config::text);
    values.extend(
        Relation::PART_NAMES
            .iter()
            .zip(&node.relation.parts)
            .map(|(k, v)| ((*k).to_owned(), v.as_str().into())),
    );
    values.insert("name".to_owned(), (*node.name).into());
    for (key, value) in &values {
        let placeholders = match style.as_str() {
            "newstyle" => vec![format!("{{{key}}}")],
            "oldstyle" => vec![format!("%({key})s")],
            "template" => vec![format!("${{{key}}}"), format!("${key}")],
            _ => {
                return Err(Diagnostic::error(format!("`{style}` is not a formatter"))
                    .hint("use newstyle, oldstyle or template"));
            }
        };
        location = placeholders
            .iter()
            .fold(location, |text, placeholder| text.replace(placeholder, &config::text(value)));
    }
    if style == "newstyle" {
        location = location.replace("{{", "{").replace("}}", "}");
    }
    let is_sql = location.contains('(') || location.starts_with('\'');
    Ok(Some(if is_sql { location } else { quote_literal(&location) }))
}

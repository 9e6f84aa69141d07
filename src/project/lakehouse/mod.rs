//! The settings of dynamic tables, streams, clones, time travel and pools, and the edges that they
//! add to the graph. The names are dbt-clickzetta's.

mod physical;
mod pools;
mod streams;

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Duration;

pub use self::pools::{Pool, Pools};
pub use self::streams::Stream;
use super::section::Section;
use super::{
    Globals, Materialization, Node, NodeIndex, Project, Reference, Resource, config, duration,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::sql::Name;
use crate::warehouse::Relation;

/// What the ledger calls a table whose rows came from a stream.
const CONSUMER: &str = "stream consumer";

/// dbt-snowflake's names for the settings of a dynamic table, and ours.
const SNOWFLAKE_NAMES: [(&str, &str); 3] = [
    ("target_lag", "refresh_interval"),
    ("snowflake_warehouse", "refresh_vc"),
    ("cluster_by", "clustered_by"),
];

/// Reads a value of `time_travel`, which is zero if it turns all keeping off.
fn retention(text: &str) -> Option<Duration> {
    let is_off = ["0", "false", "off"].iter().any(|off| text.eq_ignore_ascii_case(off));
    if is_off { Some(Duration::ZERO) } else { duration::parse(text) }
}

pub(super) fn read_retention(section: Section<'_>) -> Result<Duration> {
    retention(&section.text()?)
        .ok_or_else(|| section.must_be("a length of time such as 7d, or false"))
}

impl Node {
    pub fn is_dynamic_table(&self) -> bool {
        self.materialization() == Materialization::DynamicTable
    }

    /// How often a dynamic table is refreshed, if at all.
    pub fn refresh_interval(&self) -> Option<Duration> {
        duration::parse(self.config.text("refresh_interval").filter(|_| self.is_dynamic_table())?)
    }

    /// For how long its earlier versions are kept, if it says.
    pub fn time_travel(&self) -> Option<Duration> {
        let configured = Some(self.config.get("time_travel")).filter(|it| !it.is_null());
        let configured = configured.and_then(|value| retention(&config::text(value)));
        self.load().and_then(|load| load.time_travel).or(configured)
    }

    /// Whether each build that changes its rows leaves a version.
    pub fn keeps_versions(&self) -> bool {
        let is_table = self.is_stored()
            && !matches!(self.materialization(), Materialization::View | Materialization::External);
        (is_table || self.load().is_some()) && self.time_travel().is_some_and(|it| !it.is_zero())
    }

    /// How another node would refer to it.
    fn reference(&self) -> Reference {
        match self.field("source_name").as_str() {
            Some(source) => {
                Reference::Source { source: source.into(), table: self.name.to_string() }
            }
            None => Reference::Ref {
                package: Some(self.package().to_string()),
                name: self.name.to_string(),
                version: self.properties.version.as_ref().map(config::text),
            },
        }
    }
}

/// Checks the settings of one node.
pub(super) fn check(node: &Node) -> Result<()> {
    let fault = |key: &str, message: String| Diagnostic::error(message).at(&node.locate(key));
    let written = |key| node.config.has(key).then(|| config::text(node.config.get(key)));
    if let Some(text) = written("time_travel").filter(|text| retention(text).is_none()) {
        return Err(fault("time_travel", format!("`time_travel` cannot be `{text}`"))
            .hint("write a length of time, such as 7d or 12h, or `false` to keep nothing"));
    }
    if let Some(text) = written("refresh_interval").filter(|_| node.is_dynamic_table())
        && node.refresh_interval().is_none_or(|interval| interval < Duration::from_secs(1))
    {
        return Err(fault("refresh_interval", format!("`refresh_interval` cannot be `{text}`"))
            .hint("write a second or more, as in '5 MINUTE', '1 HOUR' or '30s'")
            .note(
                "with none, it is refreshed by builds, and before the dynamic tables downstream",
            ));
    }
    // Its rows would go stale. A view is always current, and a custom materialization may read it.
    if node.resource == Resource::Model
        && matches!(node.materialization(), Materialization::Table | Materialization::Incremental)
        && written("refresh_interval").is_some()
    {
        let message = "only a dynamic table is refreshed by its `refresh_interval`".to_owned();
        return Err(fault("refresh_interval", message)
            .hint("write materialized='dynamic_table', or remove it and give a job a schedule"));
    }
    if node.materialization() == Materialization::Clone {
        if written("source").and_then(|source| Name::parse(&source)).is_none() {
            return Err(fault("source", "a clone needs the name of its `source`".to_owned())
                .hint("write source='schema.table'"));
        }
        // While a model is parsed, `ref()` and `source()` give its own relation.
        if !node.references.is_empty() && written("source") == Some(node.relation.to_string()) {
            return Err(fault(
                "source",
                "a clone's `source` cannot be a `ref()` or a `source()`".to_owned(),
            )
            .hint(
                "write the name alone, as in source='orders'; the clone waits for it all the same",
            ));
        }
        if written("at_version").is_some_and(|number| number.parse::<u32>().is_err()) {
            return Err(fault("at_version", "`at_version` must be a whole number".to_owned()));
        }
        if node.config.has("at_version") && node.config.has("at_timestamp") {
            return Err(fault(
                "at_version",
                "give `at_version` or `at_timestamp`, not both".into(),
            ));
        }
    }
    physical::check(node)
}

/// The table that `name` means, and the node that fills it. A name is a source's `source.table`, a
/// model's own, or the table's in the warehouse.
fn find_table<'a>(
    globals: &Globals,
    nodes: &'a [Arc<Node>],
    name: &Name,
) -> (Relation, Option<&'a Arc<Node>>) {
    let (database, schema) = globals.target().warehouse.home();
    let mut parts = [database, schema, ""].map(str::to_owned);
    let written = 3 - name.parts.len();
    parts[written..].clone_from_slice(&name.parts);
    let is_quoted = |at: usize| at < written || name.written.contains('"');
    let relation = Relation { parts, quoted: std::array::from_fn(is_quoted) }.folded();

    let tables = nodes.iter().filter(|node| {
        let is_source = node.resource == Resource::Source && !node.is_stream();
        node.config.is_enabled() && (node.is_stored() || is_source)
    });
    let (label, key) = (name.parts.join("."), relation.key());
    let labelled = tables.clone().find(|node| node.label() == label);
    let stored = || tables.clone().find(|node| node.relation.key() == key);
    // A bare name is a model's before it is a table's.
    let named =
        if name.parts.len() == 1 { labelled.or_else(stored) } else { stored().or(labelled) };
    let relation = named.map_or(relation, |node| node.relation.clone());
    // A seed or a load comes before a source that only describes its table.
    let filler = (tables.clone().filter(|node| node.relation.key() == relation.key()))
        .max_by_key(|node| node.is_stored() || node.load().is_some());
    let holds_child = |node: &&Arc<Node>| {
        node.relation.sibling("").covers(&relation)
            && node.load().is_some_and(|load| load.names_child(relation.identifier()))
    };
    let parent = || tables.filter(holds_child).max_by_key(|node| node.relation.identifier().len());
    let node = filler.or_else(parent);
    (relation, node)
}

/// Makes each stream and each clone wait for the node that fills its table, and turns layouts into
/// the engine's own config.
pub(super) fn attach(globals: &Globals, nodes: &mut [Arc<Node>]) {
    for index in 0..nodes.len() {
        physical::add_properties(globals, &mut nodes[index]);
        let node = &nodes[index];
        let name = match node.stream() {
            Some(Ok(stream)) => Some(stream.table),
            _ if node.materialization() == Materialization::Clone => {
                node.config.text("source").and_then(Name::parse)
            }
            _ => None,
        };
        let Some(name) = name else { continue };
        let (table, filler) = find_table(globals, nodes, &name);
        let reference = filler.map(|filler| filler.reference());
        let node = Arc::make_mut(&mut nodes[index]);
        if node.is_stream() {
            (node.relation, node.references) = (table, Vec::new());
        }
        node.references.extend(reference);
    }
}

impl Project {
    /// The table that a user's text names, and the node that fills it.
    pub fn find_table(&self, text: &str) -> Result<(Relation, Option<&Arc<Node>>)> {
        let name = Name::parse(text).ok_or_else(|| {
            Diagnostic::error(format!("`{text}` is not the name of a table"))
                .hint("write a model's name, or schema.table")
        })?;
        Ok(find_table(&self.globals, &self.nodes, &name))
    }

    /// What spans nodes, or depends on the target, and is wrong.
    pub(super) fn lakehouse_problems(&self) -> Vec<(NodeIndex, Diagnostic)> {
        [
            self.stream_problems(),
            self.pool_problems(),
            self.physical_problems(),
            self.snowflake_problems(),
        ]
        .concat()
    }

    /// One warning for each of dbt-snowflake's names that a dynamic table has in place of ours.
    fn snowflake_problems(&self) -> Vec<(NodeIndex, Diagnostic)> {
        let warn = |(theirs, ours): (&str, &str)| {
            let is_misled = |node: &Node| {
                node.is_dynamic_table() && node.config.has(theirs) && !node.config.has(ours)
            };
            let index = self.indices(is_misled).next()?;
            let warning = Diagnostic::warning(format!("`{theirs}` has no effect"))
                .at(&self.nodes[index].locate(theirs))
                .hint(format!("write `{ours}`"));
            Some((index, warning))
        };
        SNOWFLAKE_NAMES.into_iter().filter_map(warn).collect()
    }

    /// Whether building a node discards rows that earlier builds, recorded as `was`, had gathered.
    pub fn loses_history(&self, node: &Node, was: &str) -> bool {
        use Materialization::{Clone, Incremental, Snapshot};
        let now = node.materialization();
        (was == CONSUMER || matches!(Materialization::parse(was), Incremental | Snapshot))
            && node.is_stored()
            && (now.is_rebuildable() || now == Clone)
            && was != self.built_as(node)
            && !node.keeps_versions()
    }

    /// How a node's relation is made, for the ledger.
    pub fn built_as<'a>(&self, node: &'a Node) -> &'a str {
        if self.is_consumer(node) { CONSUMER } else { node.materialized() }
    }

    /// The materialized views whose rows follow from those of `steps`, where dabble has to see to it.
    pub fn materialized_views_after(&self, steps: &BTreeSet<NodeIndex>) -> BTreeSet<NodeIndex> {
        let is_one = |node: &Node| node.materialization() == Materialization::MaterializedView;
        let lakehouse = self.globals.target().warehouse.dialect().lakehouse();
        if lakehouse.has_materialized_views() || self.indices(is_one).next().is_none() {
            return BTreeSet::new();
        }
        let mut changed = steps.clone();
        let seeded = self.seeded_sources().into_iter().filter(|(seed, _)| steps.contains(seed));
        changed.extend(seeded.map(|(_, source)| source));
        for index in self.graph.order() {
            let node = &self.nodes[*index];
            let follows = is_one(node)
                || node.resource == Resource::Source && node.load().is_none()
                || node.is_ephemeral()
                || node.resource == Resource::Model
                    && node.materialization() == Materialization::View;
            if follows && self.graph.parents(*index).any(|parent| changed.contains(&parent)) {
                changed.insert(*index);
            }
        }
        self.indices(is_one).filter(|it| changed.contains(it) && !steps.contains(it)).collect()
    }
}

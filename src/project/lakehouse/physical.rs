//! `partition_by`, `clustered_by`, `buckets`, `indexes` and `grants`.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Globals, Materialization, Node, NodeIndex, Project, Resource, config};
use crate::warehouse::lakehouse::{Layout, PartitionKey};

const LAYOUT_KEYS: [&str; 3] = ["partition_by", "clustered_by", "buckets"];
const PERIODS: [&str; 4] = ["year", "month", "day", "hour"];
const MOST_BUCKETS: u32 = 1024;

/// PostgreSQL's methods, then ClickZetta's.
const INDEX_TYPES: [&str; 10] =
    ["btree", "hash", "gin", "gist", "spgist", "brin", "art", "bloomfilter", "inverted", "vector"];

impl Node {
    /// Whether it is a model whose table dabble lays out.
    fn has_layout(&self) -> bool {
        use Materialization::{Clone, DynamicTable, Incremental, Table};
        self.resource == Resource::Model
            && matches!(self.materialization(), Table | Incremental | DynamicTable | Clone)
            && LAYOUT_KEYS.iter().any(|key| self.config.has(key))
    }

    pub fn layout(&self) -> Option<Layout> {
        self.has_layout().then(|| read_layout(self).ok()).flatten()
    }
}

fn read_layout(node: &Node) -> Result<Layout> {
    let fault = |key: &str, message: String| Diagnostic::error(message).at(&node.locate(key));
    let key = |written: &String| {
        let Some((function, rest)) = written.split_once('(') else {
            return Ok(PartitionKey { column: written.trim().to_owned(), period: None });
        };
        let function = function.trim().to_lowercase();
        let period = PERIODS.into_iter().find(|period| function.trim_end_matches('s') == *period);
        let column = rest.trim_end().strip_suffix(')').filter(|_| period.is_some());
        let column = column.ok_or_else(|| {
            fault("partition_by", format!("`{written}` is not something to partition by")).hint(
                "write a column, or years(column), months(column), days(column) or hours(column)",
            )
        })?;
        Ok(PartitionKey { column: column.trim().to_owned(), period })
    };
    // A mapping is BigQuery's, which packages set for every target.
    let is_foreign = node.config.get("partition_by").is_object();
    let partition_by = if is_foreign { Vec::new() } else { node.config.strings("partition_by") };
    let partition_by = partition_by.iter().map(key).collect::<Result<_>>()?;
    let (clustered_by, mut buckets) = (node.config.strings("clustered_by"), None);
    if node.config.has("buckets") {
        buckets = config::text(node.config.get("buckets")).parse().ok();
        if !buckets.is_some_and(|count| (1..=MOST_BUCKETS).contains(&count)) {
            return Err(fault("buckets", format!("`buckets` must be from 1 to {MOST_BUCKETS}")));
        } else if clustered_by.is_empty() {
            return Err(fault("buckets", "`buckets` needs `clustered_by`".to_owned()));
        }
    }
    Ok(Layout { partition_by, clustered_by, buckets })
}

fn index_type(index: &Json) -> String {
    index["type"].as_str().unwrap_or("btree").to_lowercase()
}

pub(super) fn check(node: &Node) -> Result<()> {
    for index in config::items(node.config.get("indexes")) {
        if config::strings(&index["columns"]).is_empty() {
            return Err(Diagnostic::error("each of `indexes` needs `columns`")
                .at(&node.locate("indexes"))
                .hint("write indexes=[{'columns': ['order_id']}]"));
        }
        let kind = index_type(index);
        if !INDEX_TYPES.contains(&kind.as_str()) {
            return Err(Diagnostic::error(format!("`{kind}` is not a type of index"))
                .at(&node.locate("indexes"))
                .hint(format!("use one of {}", INDEX_TYPES.join(", ")))
                .suggest(&kind, INDEX_TYPES));
        }
    }
    if node.has_layout() { read_layout(node).map(drop) } else { Ok(()) }
}

/// Where the engine takes a layout as table properties, adds those that are not set already.
pub(super) fn add_properties(globals: &Globals, node: &mut Arc<Node>) {
    let lakehouse = globals.target().warehouse.dialect().lakehouse();
    for (name, value) in node.layout().iter().flat_map(|layout| lakehouse.table_properties(layout))
    {
        let mut properties = node.config.get("properties").as_object().cloned().unwrap_or_default();
        properties.entry(name).or_insert(value.into());
        Arc::make_mut(node).config.set("properties", properties);
    }
}

impl Project {
    /// One warning for each thing that is asked for and that the engine has nothing like.
    pub(super) fn physical_problems(&self) -> Vec<(NodeIndex, Diagnostic)> {
        let dialect = self.globals.target().warehouse.dialect();
        let mut askers = BTreeMap::<_, Vec<_>>::new();
        for (at, node) in self.nodes.iter().enumerate().filter(|(_, node)| node.is_stored()) {
            let has_grants = node.config.get("grants").as_object().is_some_and(|it| !it.is_empty());
            let indexes = config::items(node.config.get("indexes"));
            let asked = (indexes.iter().map(index_type))
                .chain(has_grants.then(|| "grants".to_owned()))
                .chain((node.has_layout() && node.config.has("buckets")).then(|| "buckets".into()));
            for feature in asked.filter(|feature| dialect.lakehouse().lacks(feature)) {
                let nodes = askers.entry(feature).or_default();
                nodes.extend(Some(at).filter(|at| nodes.last() != Some(at)));
            }
            if node.has_layout() && node.config.get("partition_by").is_object() {
                askers.entry("partition_by".to_owned()).or_default().push(at);
            }
        }
        let warn = |(feature, nodes): (String, Vec<NodeIndex>)| {
            let (key, what) = match feature.as_str() {
                "grants" | "buckets" => (feature.as_str(), format!("`{feature}`")),
                "partition_by" => ("partition_by", "`partition_by` as a mapping".to_owned()),
                _ => ("indexes", format!("an index of type `{feature}`")),
            };
            let (node, others) = (&self.nodes[nodes[0]], nodes.len() - 1);
            let warning = Diagnostic::warning(format!("{what} has no effect on {}", dialect.name));
            let more = (others > 0).then(|| format!("it is set on {others} more as well"));
            (nodes[0], more.into_iter().fold(warning.at(&node.locate(key)), Diagnostic::note))
        };
        askers.into_iter().map(warn).collect()
    }
}

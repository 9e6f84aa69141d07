//! Resources as nodes: each is a source table that is loaded before anything reads it.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use serde_json::json;

use super::{Declarations, Layers, complete};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml::Yaml;
use crate::project::context::{Context, Credentials};
use crate::project::ingest::{self, Load, LoadDetail};
use crate::project::{Detail, Globals, Node, Reference, Resource, SourceFile};
use crate::warehouse::Relation;

/// The tables that all of a source's loads write to.
const SHARED_TABLES: [&str; 2] = ["_dlt_loads", "_dlt_version"];

pub fn parse(
    globals: &Arc<Globals>,
    file: &Arc<SourceFile>,
    document: &Yaml,
) -> Result<Declarations> {
    let context = Context::new(globals, &file.package, Arc::new(Credentials));
    let node = |load: Arc<Load>| {
        let mut node = table_node(globals, file, &load, &load.name, &load.table);
        carry(&mut node, load);
        Arc::new(node)
    };
    let loads = ingest::parse(&context, &file.path, file.stem(), document)?;
    Ok(Declarations { nodes: loads.into_iter().map(node).collect(), ..Declarations::default() })
}

fn table_node(
    globals: &Arc<Globals>,
    file: &Arc<SourceFile>,
    load: &Load,
    name: &str,
    table: &str,
) -> Node {
    let source = &load.source;
    let mut node = Node::new(Resource::Source, name, file, load.location.line.unwrap_or(1));
    node.id = format!("source.{}.{}.{name}", file.package, source.name).into();
    node.fqn = vec![file.package.to_string(), source.name.clone(), name.to_owned()];
    let mut node = complete(globals, node, Layers::NONE);
    let warehouse = &globals.target().warehouse;
    let table = &warehouse.dialect().fit(table);
    node.relation = Relation::new(warehouse.home().0, &source.schema, table);
    let fields = json!({
        "source_name": source.name,
        "source_description": "",
        "source_meta": {},
        "loader": "dabble",
        "identifier": table,
        "loaded_at_field": null,
        "loaded_at_query": null,
        "freshness": null,
    });
    node.detail = Detail::Fields(Arc::new(fields.as_object().cloned().unwrap_or_default()));
    node
}

/// Makes a source's node the one that performs `load`.
fn carry(node: &mut Node, load: Arc<Load>) {
    let mut fields = node.fields().cloned().unwrap_or_default();
    if !load.freshness.is_null() {
        fields.insert("freshness".to_owned(), load.freshness.clone());
    }
    node.detail = Detail::Load(LoadDetail { load, fields: Arc::new(fields) });
}

fn reference_to(load: &Load) -> Reference {
    Reference::Source { source: load.source.name.clone(), table: load.name.clone() }
}

/// Joins loads with the `sources:` entries that describe them, and makes every other way of naming
/// their tables a node that waits for them.
pub fn attach(globals: &Arc<Globals>, nodes: &mut Vec<Arc<Node>>, problems: &mut Vec<Diagnostic>) {
    let mut loads: Vec<_> = nodes.extract_if(.., |node| node.load().is_some()).collect();
    if loads.is_empty() {
        return;
    }
    check_tables(&loads, problems);
    // A child table belongs to the resource with the longest name that starts its own.
    loads.sort_by_key(|node| std::cmp::Reverse(node.relation.identifier().len()));
    let owners = |is_near: &dyn Fn(&Node, &Load) -> bool, table: &str| {
        let near = loads.iter().filter_map(|node| Some((node, node.load()?)));
        let near = near.filter(|(node, load)| is_near(node, load));
        match SHARED_TABLES.contains(&table) {
            true => near.collect::<Vec<_>>(),
            false => near
                .filter(|(_, load)| load.table == table || load.names_child(table))
                .take(1)
                .collect(),
        }
    };

    let mut described = HashSet::new();
    for node in nodes.iter_mut().filter(|node| node.resource == Resource::Source) {
        let twin = loads.iter().find(|load| load.id == node.id);
        if let Some((twin, load)) = twin.and_then(|twin| Some((twin, twin.load()?))) {
            let node = Arc::make_mut(node);
            node.relation = twin.relation.clone();
            carry(node, Arc::clone(load));
            described.insert(node.id.clone());
            continue;
        }
        let is_near = |other: &Node, load: &Load| {
            *node.field("source_name") == load.source.name
                || other.relation.sibling("").key() == node.relation.sibling("").key()
        };
        let table = node.relation.identifier().to_lowercase();
        for (owner, load) in owners(&is_near, &table) {
            let node = Arc::make_mut(node);
            node.relation =
                owner.relation.sibling(&globals.target().warehouse.dialect().fit(&table));
            node.references.push(reference_to(load));
        }
    }

    let sources = nodes.iter().chain(&loads).filter(|node| node.resource == Resource::Source);
    let mut known: HashSet<_> = sources.map(|node| node.label()).collect();
    let mut implied = Vec::new();
    let referred = nodes.iter().flat_map(|node| &node.references).filter_map(|it| match it {
        Reference::Source { source, table } => Some((source.as_str(), table.as_str())),
        _ => None,
    });
    let deps = nodes.iter().filter_map(|node| node.asset()).flat_map(|it| &it.asset.deps);
    for (source, table) in referred.chain(deps.filter_map(|(dep, _)| dep.split_once('.'))) {
        let found = owners(&|_, load| load.source.name == *source, table);
        if let Some((owner, load)) = found.first()
            && known.insert(format!("{source}.{table}"))
        {
            let mut node = table_node(globals, &owner.file, load, table, table);
            node.references = found.iter().map(|(_, load)| reference_to(load)).collect();
            implied.push(Arc::new(node));
        }
    }
    loads.retain(|node| !described.contains(&node.id));
    loads.sort_by_key(|node| (node.file.path.clone(), node.line));
    nodes.splice(..0, loads.into_iter().chain(implied));
}

/// Two resources in one table would replace each other's rows.
fn check_tables(loads: &[Arc<Node>], problems: &mut Vec<Diagnostic>) {
    let mut owners = HashMap::new();
    for node in loads {
        if let Some(first) = owners.insert(node.relation.key(), node) {
            let (first, second, table) = (first.label(), node.label(), &node.relation);
            problems.push(
                Diagnostic::error(format!("`{first}` and `{second}` would both load {table}"))
                    .at(&node.location())
                    .hint("change the `table_name` of one, or join them with `for_each`"),
            );
        }
    }
}

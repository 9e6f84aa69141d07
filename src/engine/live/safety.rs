//! What a save may build by itself. It never destroys what cannot be rebuilt.

use std::collections::{BTreeMap, BTreeSet};

use super::provenance::Provenance;
use crate::compile::Session;
use crate::diagnostic::Result;
use crate::ingest;
use crate::project::{Materialization, Node, NodeIndex, Project, Resource};
use crate::warehouse::RelationKind;

/// Why a save leaves a node for the user to build.
pub struct Hold {
    pub reason: String,
    /// The user's consent would lift it.
    pub needs_consent: bool,
}

#[derive(Default)]
pub struct SavePlan {
    pub steps: BTreeSet<NodeIndex>,
    pub held: BTreeMap<NodeIndex, Hold>,
}

/// Whether building or testing does anything to a node.
pub fn is_step(node: &Node) -> bool {
    fills_a_relation(node) || node.resource.is_test() || node.resource == Resource::Asset
}

pub fn fills_a_relation(node: &Node) -> bool {
    node.is_stored() || node.load().is_some() || node.produces_a_table()
}

/// Adds the parents, at any distance, that are not in the warehouse, and the tests of those.
pub fn add_missing_parents(
    project: &Project,
    session: &Session,
    nodes: &mut BTreeSet<NodeIndex>,
) -> Result<()> {
    let seeded = project.seeded_sources();
    let (mut pending, mut seen): (Vec<_>, _) = (nodes.iter().copied().collect(), nodes.clone());
    while let Some(index) = pending.pop() {
        let seeds = seeded.iter().filter(|(_, source)| *source == index).map(|(seed, _)| *seed);
        for parent in
            project.graph.parents(index).chain(seeds).filter(|parent| seen.insert(*parent))
        {
            let node = &project.nodes[parent];
            if !fills_a_relation(node) {
                pending.push(parent);
            } else if session.kind_of(&node.relation)?.is_none() {
                let tests = project
                    .graph
                    .children(parent)
                    .filter(|child| project.nodes[*child].resource.is_test());
                let added: Vec<_> = tests.chain([parent]).collect();
                nodes.extend(&added);
                pending.extend(added);
            }
        }
    }
    Ok(())
}

pub fn plan(
    project: &Project,
    session: &Session,
    changed: &BTreeSet<NodeIndex>,
    has_consent: bool,
) -> Result<SavePlan> {
    let seeded = project.seeded_sources();
    let mut wanted = changed.clone();
    wanted
        .extend(seeded.iter().filter(|(seed, _)| changed.contains(seed)).map(|(_, source)| source));
    wanted.extend(project.graph.descendants(wanted.clone(), usize::MAX));
    add_missing_parents(project, session, &mut wanted)?;

    let provenance = Provenance::read_of(project, session, &wanted)?;
    let everywhere = project_needs_consent(project).filter(|_| !has_consent);
    let mut plan = SavePlan::default();
    for index in project.graph.order().iter().copied().filter(|index| wanted.contains(index)) {
        let node = &project.nodes[index];
        let waits_for = project.graph.parents(index).find(|parent| plan.held.contains_key(parent));
        let hold = |reason: String| Hold { reason, needs_consent: false };
        let consent = || {
            everywhere
                .clone()
                .or_else(|| node_needs_consent(project, node).filter(|_| !has_consent))
        };
        let held = if project.fault(index).is_some() {
            None
        } else if let Some(parent) = waits_for {
            Some(hold(format!("it waits for {}", project.nodes[parent].label())))
        } else if let Some(reason) = holds_history(project, session, &provenance, index)? {
            Some(hold(reason))
        } else {
            consent().filter(|_| is_step(node)).map(|reason| Hold { reason, needs_consent: true })
        };
        match held {
            Some(held) => drop(plan.held.insert(index, held)),
            None if is_step(node) || project.fault(index).is_some() => _ = plan.steps.insert(index),
            None => {}
        }
    }
    Ok(plan)
}

fn holds_history(
    project: &Project,
    session: &Session,
    provenance: &Provenance<'_>,
    index: NodeIndex,
) -> Result<Option<String>> {
    let node = &project.nodes[index];
    if let Some(load) = node.load() {
        let reason = if !load.replaces_from_local_files() {
            Some("a save runs only loads that replace a table from local files")
        } else {
            ingest::holds_history(session, node)?.then_some(
                "its table was filled in another way, and loading it now would replace those rows",
            )
        };
        return Ok(reason.map(str::to_owned));
    }
    if node.resource == Resource::Asset || node.is_python() {
        let what = if node.is_python() { "Python" } else { "a script" };
        return Ok(Some(format!("a save never runs {what}")));
    }
    if !node.is_stored() {
        return Ok(None);
    }
    if project.is_consumer(node) {
        return Ok(Some("a save never consumes a stream".to_owned()));
    }
    if node.materialization() == Materialization::Clone {
        return Ok(Some("a save never takes a clone".to_owned()));
    }
    if node.resource == Resource::Snapshot || node.materialization() == Materialization::Incremental
    {
        let what =
            if node.resource == Resource::Snapshot { "a snapshot" } else { "an incremental model" };
        return Ok(Some(format!("a save never builds {what}")));
    }
    if session.kind_of(&node.relation)? != Some(RelationKind::Table) {
        return Ok(None);
    }
    Ok(match provenance.of(index).map(|record| record.materialized) {
        Some(was)
            if was == node.materialized() || Materialization::parse(&was).is_rebuildable() =>
        {
            None
        }
        Some(was) => Some(format!(
            "its table was built as `{was}`, and building it now would replace those rows"
        )),
        None => Some(
            "something else made its table, and building it now would replace those rows"
                .to_owned(),
        ),
    })
}

fn project_needs_consent(project: &Project) -> Option<String> {
    let target = project.globals.target();
    if target.warehouse.is_remote() || target.name.to_lowercase().starts_with("prod") {
        return Some(format!("the target `{}` may be shared", target.name));
    }
    project
        .nodes
        .iter()
        .any(|node| node.resource == Resource::Operation)
        .then(|| "the project has on-run hooks".to_owned())
}

fn node_needs_consent(project: &Project, node: &Node) -> Option<String> {
    let (globals, name) = (&project.globals, node.label());
    let has = |key| node.config.hooks(key).next().is_some();
    let is_custom = globals.materialization(node.materialized(), false).is_some()
        || ["create_table_as", "create_view_as"].iter().any(|name| globals.is_overridden(name));
    if has("pre-hook") || has("post-hook") || node.config.has("sql_header") {
        Some(format!("{name} has hooks"))
    } else if node.materialization() == Materialization::External {
        Some(format!("{name} writes files"))
    } else {
        (node.is_stored() && is_custom)
            .then(|| format!("{name} is built by the project's own macros"))
    }
}

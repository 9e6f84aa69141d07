//! The edges of script assets: their `deps`, and those that the tables they produce imply.

use std::collections::{BTreeSet, HashMap};

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Node, NodeIndex, Project, Reference, Resource};

impl Project {
    /// The node that an entry of `deps` names. A bare name means a source only if nothing else has it.
    pub(super) fn resolve_dep(&self, dep: &str) -> Result<NodeIndex> {
        let reference = match dep.split_once('.') {
            Some((source, table)) => {
                Reference::Source { source: source.to_owned(), table: table.to_owned() }
            }
            None => Reference::model(dep, None),
        };
        if let Some(found) = self.names.find(&reference, self.name(), self) {
            return Ok(found);
        }
        let is_source = |node: &Node| node.resource == Resource::Source;
        let label = |index: &NodeIndex| self.nodes[*index].label();
        match &self.indices(|node| is_source(node) && *node.name == *dep).collect::<Vec<_>>()[..] {
            [only] => Ok(*only),
            [] if self.disabled.iter().any(|node| *node.name == *dep) => {
                Err(Diagnostic::error(format!("`{dep}` in `deps` is disabled")))
            }
            [] => {
                let named =
                    self.nodes.iter().filter(|it| it.resource.is_referable() || is_source(it));
                let names: Vec<_> =
                    named.flat_map(|it| [it.name.to_string(), it.label()]).collect();
                Err(Diagnostic::error(format!("`{dep}` in `deps` names nothing in the project"))
                    .hint("name a model, seed, snapshot, asset or source table")
                    .suggest(dep, names.iter().map(String::as_str)))
            }
            several => Err(Diagnostic::error(format!("several sources have a table `{dep}`"))
                .hint(format!(
                    "write one of {}",
                    several.iter().map(label).collect::<Vec<_>>().join(", ")
                ))),
        }
    }

    /// Other nodes may name a table that an asset produces. Whatever fills it then comes before the
    /// asset and whatever reads it after, unless `deps` already says the opposite.
    pub(super) fn order_around_assets(&self, parents: &mut [Vec<NodeIndex>]) {
        let mut namesakes: Option<HashMap<String, Vec<NodeIndex>>> = None;
        for (index, node) in self.nodes.iter().enumerate() {
            for table in node.asset().iter().flat_map(|detail| &detail.asset.produces) {
                let namesakes = namesakes.get_or_insert_with(|| self.by_table());
                for other in namesakes.get(&table.key()).into_iter().flatten() {
                    if *other != index {
                        self.order_around(index, *other, parents);
                    }
                }
            }
        }
    }

    fn by_table(&self) -> HashMap<String, Vec<NodeIndex>> {
        let mut by_table: HashMap<_, Vec<_>> = HashMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            if node.has_table() {
                by_table.entry(node.relation.key()).or_default().push(index);
            }
        }
        by_table
    }

    fn order_around(&self, asset: NodeIndex, namesake: NodeIndex, parents: &mut [Vec<NodeIndex>]) {
        let node = &self.nodes[namesake];
        let only_names_it = node.resource == Resource::Source
            && node.load().is_none()
            && node.references.is_empty();
        if !only_names_it && !upstream(parents, namesake).contains(&asset) {
            add_edge(parents, namesake, asset);
        }
        let before = upstream(parents, asset);
        if !before.contains(&namesake) {
            return add_edge(parents, asset, namesake);
        }
        for reader in 0..parents.len() {
            // A unit test reads its fixtures instead.
            let reads_it = parents[reader].contains(&namesake)
                && self.nodes[reader].resource != Resource::UnitTest;
            if reads_it && !before.contains(&reader) {
                add_edge(parents, asset, reader);
            }
        }
    }
}

fn add_edge(parents: &mut [Vec<NodeIndex>], parent: NodeIndex, child: NodeIndex) {
    if !parents[child].contains(&parent) {
        parents[child].push(parent);
    }
}

/// A node and all its ancestors.
fn upstream(parents: &[Vec<NodeIndex>], node: NodeIndex) -> BTreeSet<NodeIndex> {
    let (mut reached, mut pending) = (BTreeSet::from([node]), vec![node]);
    while let Some(next) = pending.pop() {
        pending.extend(parents[next].iter().filter(|parent| reached.insert(**parent)));
    }
    reached
}

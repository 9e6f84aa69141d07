//! Joins parsed nodes into a project: resolves their references, and checks what spans nodes.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::Arc;

use serde_json::Value as Json;

use super::Graph;
use super::names::{find_disabled, unknown};
use crate::diagnostic::{Diagnostic, WarningName};
use crate::project::{Globals, Node, NodeIndex, Project, Reference, Resource, SourceFile};

/// Some nodes have no table to stand in another's SQL.
fn check_readable(child: &Node, parent: &Node) -> Option<Diagnostic> {
    let name = &parent.name;
    if child.resource == Resource::Asset && parent.is_ephemeral() {
        let error = Diagnostic::error(format!("a script cannot read `{name}`, which is ephemeral"));
        return Some(error.hint("make it a view"));
    }
    if parent.resource != Resource::Asset || parent.produces_a_table() || child.code.is_none() {
        return None;
    }
    let line = child.file.text.lines().nth(child.locate(name).line? as usize - 1)?;
    (!line.contains("depends_on")).then(|| {
        Diagnostic::error(format!("the asset `{name}` has no `produces` for ref() to give")).hint(
            format!("add one; or only wait for it, with -- depends_on: {{{{ ref('{name}') }}}}"),
        )
    })
}

pub fn link(
    globals: Arc<Globals>,
    nodes: Vec<Arc<Node>>,
    groups: Vec<Json>,
    fixtures: Vec<Arc<SourceFile>>,
    problems: Vec<Diagnostic>,
) -> Project {
    let (enabled, disabled): (Vec<_>, _) =
        nodes.into_iter().partition(|node| node.config.is_enabled());
    let (faults, names, graph) = Default::default();
    let mut project = Project {
        globals,
        nodes: Vec::new(),
        disabled,
        graph,
        problems,
        groups,
        dabble_yml: Arc::default(),
        faults,
        names,
        fixtures,
    };
    let (tests, others): (Vec<_>, _) =
        enabled.into_iter().partition(|node| node.resource.is_test());
    others.into_iter().for_each(|node| project.add(node));
    for test in tests {
        project.add_test(test);
    }
    let mut parents: Vec<_> =
        (0..project.nodes.len()).map(|index| project.resolve_parents(index)).collect();
    project.order_around_assets(&mut parents);
    let (graph, cycles) = Graph::new(&parents);
    project.graph = graph;
    cycles.iter().for_each(|cycle| project.report_cycle(cycle));
    project.check_relations();
    for (index, problem) in project.lakehouse_problems() {
        project.report(index, problem);
    }
    project
}

impl Project {
    fn report(&mut self, node: NodeIndex, problem: Diagnostic) {
        if problem.is_error() {
            self.faults.entry(node).or_insert_with(|| problem.clone());
        }
        self.problems.push(problem);
    }

    fn add(&mut self, node: Arc<Node>) {
        let index = self.nodes.len();
        let is_twin = |other: &&NodeIndex| {
            let other = &self.nodes[**other];
            other.resource.is_referable()
                && node.resource.is_referable()
                && (other.package(), &other.properties.version)
                    == (node.package(), &node.properties.version)
        };
        let same_name = self.names.by_name.get(&node.name).into_iter().flatten();
        if let Some(first) =
            self.names.by_id(&node.id).or_else(|| same_name.into_iter().find(is_twin).copied())
        {
            let problem = Diagnostic::error(format!("the name `{}` is used twice", node.label()))
                .at(&node.location())
                .hint(format!(
                    "rename this {} or the one at {}",
                    node.resource,
                    self.nodes[first].location()
                ));
            return self.report(first, problem);
        }
        self.names.by_id.insert(node.id.clone(), index);
        if !node.resource.is_test() {
            self.names.by_name.entry(node.name.clone()).or_default().push(index);
        }
        node.problems.iter().for_each(|problem| self.report(index, problem.clone()));
        self.nodes.push(node);
    }

    /// As in dbt, a test of something that is absent or disabled is itself disabled.
    fn add_test(&mut self, test: Arc<Node>) {
        let is_dangling =
            |reference: &&Reference| self.names.find(reference, test.package(), self).is_none();
        let Some(dangling) = test.references.iter().find(is_dangling) else {
            return self.add(test);
        };
        if find_disabled(dangling, self).is_none() {
            let problem = unknown(dangling, self).at(&test.locate(dangling.name()));
            let message = format!("{}, so the test `{}` will not run", problem.message, test.name);
            self.problems
                .push(Diagnostic { message, ..problem }.named(WarningName::NodeNotFoundOrDisabled));
        }
        self.disabled.push(test);
    }

    /// In dbt's order: sources first.
    fn resolve_parents(&mut self, index: NodeIndex) -> Vec<NodeIndex> {
        let node = Arc::clone(&self.nodes[index]);
        let mut parents = Vec::new();
        for reference in &node.references {
            let problem = match self.resolve(reference, node.package()) {
                Ok(parent) if parents.contains(&parent) => None,
                // A foreign key may point at its own table.
                Ok(parent)
                    if parent == index
                        && node.constraints().any(|constraint| constraint.to.is_some()) =>
                {
                    None
                }
                Ok(parent) => {
                    parents.push(parent);
                    let parent = &self.nodes[parent];
                    self.check_access(&node, parent).or_else(|| check_readable(&node, parent))
                }
                Err(error) => Some(error),
            };
            if let Some(problem) = problem {
                self.report(index, problem.at(&node.locate(reference.name())));
            }
        }
        for (dep, location) in node.asset().iter().flat_map(|detail| &detail.asset.deps) {
            match self.resolve_dep(dep) {
                Ok(parent) if parents.contains(&parent) => {}
                Ok(parent) => parents.push(parent),
                Err(error) => self.report(index, error.at(location)),
            }
        }
        if let Some(group) = node
            .config
            .text("group")
            .filter(|group| self.groups.iter().all(|known| known["name"] != *group))
        {
            let problem = Diagnostic::error(format!("there is no group named `{group}`"))
                .hint("declare it under `groups:`");
            self.report(index, problem.at(&node.locate(group)));
        }
        parents.sort_by_key(|parent| self.nodes[*parent].resource != Resource::Source);
        parents
    }

    fn check_access(&self, child: &Node, parent: &Node) -> Option<Diagnostic> {
        if child.resource.is_test() || parent.resource != Resource::Model {
            return None;
        }
        let (access, group) = (parent.setting("access"), parent.config.text("group"));
        let restricted = || {
            self.globals
                .package(parent.package())
                .is_some_and(|owner| *owner.setting("restrict-access") == true)
        };
        let owner =
            if *access == "private" && (group.is_none() || group != child.config.text("group")) {
                format!("the group `{}`", group.unwrap_or_default())
            } else if *access != "public" && child.package() != parent.package() && restricted() {
                format!("the package `{}`", parent.package())
            } else {
                let date = parent.properties.deprecation_date.as_ref()?;
                return Some(
                    Diagnostic::warning(format!(
                        "`{}` has the deprecation date {date}",
                        parent.label()
                    ))
                    .named(WarningName::DeprecatedReference),
                );
            };
        Some(
            Diagnostic::error(format!("`{}` is private to {owner}", parent.label()))
                .hint("widen its `access`"),
        )
    }

    fn report_cycle(&mut self, cycle: &[NodeIndex]) {
        let path: Vec<_> =
            cycle.iter().chain(cycle.first()).map(|index| self.nodes[*index].label()).collect();
        let problem = Diagnostic::error(format!(
            "these refer to each other in a cycle: {}",
            path.join(" -> ")
        ))
        .hint("remove one of the references");
        for (position, index) in cycle.iter().enumerate() {
            let (node, next) = (&self.nodes[*index], cycle[(position + 1) % cycle.len()]);
            let mut deps = node.asset().into_iter().flat_map(|detail| &detail.asset.deps);
            let located = match deps.find(|(dep, _)| self.resolve_dep(dep) == Ok(next)) {
                Some((_, location)) => problem.clone().at(location),
                None => problem.clone().at(&node.locate(&self.nodes[next].name)),
            };
            if position == 0 {
                self.problems.push(located.clone());
            }
            self.faults.entry(*index).or_insert(located);
        }
    }

    fn check_relations(&mut self) {
        let mut owners = HashMap::new();
        for index in self.indices(Node::is_stored).collect::<Vec<_>>() {
            let node = &self.nodes[index];
            match owners.entry(node.relation.key()) {
                Entry::Vacant(free) => drop(free.insert(index)),
                Entry::Occupied(taken) => {
                    let first = &self.nodes[*taken.get()];
                    let problem = format!(
                        "`{}` and `{}` would both be built as {}",
                        first.name, node.name, node.relation
                    );
                    let problem = Diagnostic::error(problem)
                        .at(&node.location())
                        .hint("change the `alias` or `schema` of one");
                    self.faults.entry(*taken.get()).or_insert_with(|| problem.clone());
                    self.report(index, problem);
                }
            }
        }
    }
}

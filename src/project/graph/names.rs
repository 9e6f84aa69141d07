//! The node that a `ref()` or a `source()` means, or why there is none.

use std::path::Path;

use crate::project::ingest;
use std::collections::HashMap;
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::project::{Node, NodeIndex, Project, Reference, Resource, config};

#[derive(Default)]
pub struct Names {
    pub(super) by_id: HashMap<Arc<str>, NodeIndex>,
    /// Leaves out tests, which nothing refers to.
    pub(super) by_name: HashMap<Arc<str>, Vec<NodeIndex>>,
}

impl Names {
    pub fn by_id(&self, id: &str) -> Option<NodeIndex> {
        self.by_id.get(id).copied()
    }

    pub fn find(
        &self,
        reference: &Reference,
        from_package: &str,
        project: &Project,
    ) -> Option<NodeIndex> {
        if let Reference::Measure(_) = reference {
            return project.indices(|node| answers_to(node, reference)).next();
        }
        let named = self.by_name.get(reference.name())?.iter().copied();
        let root = project.globals.root();
        let prefers_own = root.setting("flags")["require_ref_prefers_node_package_to_root"] == true;
        let order =
            if prefers_own { [from_package, &root.name] } else { [&root.name, from_package] };
        named.filter(|index| answers_to(&project.nodes[*index], reference)).min_by_key(|index| {
            order
                .iter()
                .position(|package| **package == **project.nodes[*index].package())
                .unwrap_or(order.len())
        })
    }
}

fn answers_to(node: &Node, reference: &Reference) -> bool {
    let is_named = *node.name == *reference.name();
    match reference {
        Reference::Ref { package, version, .. } => {
            let own = node.properties.version.as_ref().map(config::text);
            let wanted = version
                .clone()
                .or_else(|| node.properties.latest_version.as_ref().map(config::text));
            is_named
                && node.resource.is_referable()
                && package.as_ref().is_none_or(|package| **package == **node.package())
                && own == wanted
        }
        Reference::Source { source, .. } => {
            is_named && node.resource == Resource::Source && node.field("source_name") == source
        }
        Reference::Metric(_) => is_named && node.resource == Resource::Metric,
        Reference::Measure(name) => {
            node.resource == Resource::SemanticModel
                && config::items(node.field("measures"))
                    .iter()
                    .any(|measure| measure["name"] == *name)
        }
    }
}

pub fn find_disabled<'a>(reference: &Reference, project: &'a Project) -> Option<&'a Arc<Node>> {
    project.disabled.iter().find(|node| answers_to(node, reference))
}

/// Why a reference leads nowhere.
pub fn unknown(reference: &Reference, project: &Project) -> Diagnostic {
    if let Some(disabled) = find_disabled(reference, project) {
        return Diagnostic::error(format!(
            "{reference} names a {} that is disabled",
            disabled.resource
        ))
        .hint(format!("enable {}, or remove the reference", disabled.file.path));
    }
    let labels = |wanted: fn(&Node) -> bool| -> Vec<_> {
        project.nodes.iter().filter(|node| wanted(node)).map(|node| node.label()).collect()
    };
    let (what, fix, name, known) = match reference {
        Reference::Source { source, table } => (
            "source",
            match project.problems.iter().find_map(unreadable_source_file) {
                Some(file) => format!("correct {file}, if that is where it is declared"),
                None => "declare it under `sources:` in a YAML file".to_owned(),
            },
            format!("{source}.{table}"),
            labels(|node| node.resource == Resource::Source),
        ),
        Reference::Ref { name, .. } => (
            "model, seed or snapshot",
            format!("create {name}.sql, or run `dabble deps` if it comes from a package"),
            name.clone(),
            labels(|node| node.resource.is_referable()),
        ),
        other => (
            "part of the semantic layer",
            "define it in YAML".to_owned(),
            other.name().to_owned(),
            Vec::new(),
        ),
    };
    Diagnostic::error(format!("{reference} names no {what}"))
        .hint(fix)
        .suggest(&name, known.iter().map(String::as_str))
}

fn unreadable_source_file(problem: &Diagnostic) -> Option<&str> {
    let file = &*problem.location.as_ref().filter(|_| problem.is_error())?.file;
    Path::new(file).starts_with(ingest::FOLDER).then_some(file)
}

//! Pairs what YAML says of nodes with the files that define them.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, WarningName};
use crate::project::parse::Patch;
use crate::project::{Globals, Node, Resource, SourceFile};

/// Finds the YAML that describes a file.
pub struct PatchIndex<'a> {
    by_stem: HashMap<&'a str, Vec<&'a Arc<Patch>>>,
    snapshots: Vec<Arc<Patch>>,
    /// Each file by its package and stem.
    defined: HashMap<(&'a str, &'a str), &'a Arc<SourceFile>>,
}

impl<'a> PatchIndex<'a> {
    pub fn new(
        patches: &[&'a Arc<Patch>],
        files: &'a [Arc<SourceFile>],
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let defined: HashMap<_, _> =
            files.iter().map(|file| ((&*file.package, file.stem()), file)).collect();
        let mut by_stem: HashMap<_, Vec<&Arc<Patch>>> = HashMap::with_capacity(patches.len());
        for patch in patches {
            let stem = patch
                .stems
                .iter()
                .find(|stem| defined.contains_key(&(&*patch.file.package, stem.as_str())));
            let same_stem = by_stem.entry(stem.unwrap_or(&patch.stems[0]).as_str()).or_default();
            let is_twin = |other: &&&Arc<Patch>| {
                (other.resource, &other.file.package) == (patch.resource, &patch.file.package)
            };
            if let Some(first) = same_stem.iter().find(is_twin) {
                problems.push(
                    Diagnostic::error(format!(
                        "the {} `{}` is described twice",
                        patch.resource, patch.name
                    ))
                    .at(&patch.location())
                    .hint(format!("merge this entry with the one at {}", first.location())),
                );
            }
            same_stem.push(patch);
        }
        let snapshots = patches.iter().filter(|patch| patch.resource == Resource::Snapshot);
        Self { by_stem, snapshots: snapshots.map(|patch| Arc::clone(patch)).collect(), defined }
    }

    pub fn for_file(
        &self,
        globals: &Globals,
        resource: Resource,
        file: &SourceFile,
    ) -> Vec<Arc<Patch>> {
        // A snapshot's name is known only once its file has been parsed.
        if resource == Resource::Snapshot {
            return self.snapshots.clone();
        }
        // dbt lets a seed be described under `models:`, and a package's node by another package.
        let fits = |patch: &&&Arc<Patch>| {
            patch.resource == resource || patch.resource.is_referable() && resource.is_referable()
        };
        let candidates = self.by_stem.get(file.stem()).into_iter().flatten().filter(fits);
        let own = candidates.clone().find(|patch| patch.file.package == file.package);
        // A package's YAML passes to a node that replaces one that the root project has disabled.
        let is_free = |patch: &&&Arc<Patch>| {
            self.defined.get(&(&*patch.file.package, file.stem())).is_none_or(|described| {
                let mut node = Node::new(patch.resource, file.stem(), described, 1);
                globals.root().configure(&mut node.config, node.resource, &node.fqn);
                !node.config.is_enabled()
            })
        };
        let foreign = || candidates.clone().find(is_free);
        own.or_else(foreign).map(|patch| Arc::clone(patch)).into_iter().collect()
    }
}

/// A unit test of a versioned model stands for one test of each version.
pub fn with_versions(node: &Arc<Node>, patches: &[&Arc<Patch>]) -> Vec<Arc<Node>> {
    let tested = node.references.first().filter(|_| node.resource == Resource::UnitTest);
    let of_model = tested
        .into_iter()
        .flat_map(|model| patches.iter().filter(|patch| patch.name == model.name()));
    let versions: Vec<_> = of_model.filter_map(|patch| patch.properties.version.as_ref()).collect();
    if versions.is_empty() {
        return vec![Arc::clone(node)];
    }
    versions.into_iter().filter_map(|version| node.for_version(version)).map(Arc::new).collect()
}

/// A warning for each patch that describes none of `nodes`.
pub fn unmatched(patches: &[&Arc<Patch>], nodes: &[Arc<Node>]) -> Vec<Diagnostic> {
    let defined: HashSet<_> = nodes.iter().map(|node| &*node.name).collect();
    let warn = |patch: &&Arc<Patch>| {
        let Patch { resource, name, .. } = &***patch;
        Diagnostic::warning(format!("there is no {resource} named `{name}` for these properties"))
            .named(WarningName::NoNodeForYamlKey)
            .at(&patch.location())
            .suggest(name, defined.iter().copied())
    };
    patches.iter().filter(|patch| !defined.contains(&*patch.name)).map(warn).collect()
}

//! A dbt project's files as typed nodes and their graph. Nothing here opens a connection.
//!
//! `setup` reads the settings, `files` the files, `parse` makes a `node` of each in a `context`,
//! and `graph` links them. `loader` takes those steps, and after a change only the ones needed.

pub mod config;
pub mod context;
pub mod dabble_yml;
pub mod duration;
mod files;
mod fingerprint;
mod fixture;
mod graph;
pub mod ingest;
pub mod lakehouse;
mod loader;
mod macros;
pub mod manifest;
mod node;
mod parse;
pub mod schema;
mod secrets;
mod section;
pub mod select;
mod setup;

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::Value as Json;

pub use self::config::{Config, Hook, Materialization};
pub use self::files::SourceFile;
pub use self::fingerprint::{hex, md5};
pub use self::graph::Graph;
use self::graph::Names;
pub use self::loader::Loader;
pub use self::node::{
    ColumnSpec, Constraint, Detail, GenericTest, Node, Reference, Resource, UnitTest,
};
pub use self::secrets::Secrets;
pub use self::setup::{
    CauseMishap, Flags, Globals, Mishap, Options, PROFILES_FILE, PROJECT_FILE, Package, Target,
    TimeWindow, WarningRules, require_project, stage,
};
use crate::diagnostic::{Diagnostic, Result};

/// A node's place in [`Project::nodes`] and in the graph.
pub type NodeIndex = usize;

/// What could be read of a project, along with what was wrong with it.
pub struct Project {
    pub globals: Arc<Globals>,
    pub nodes: Vec<Arc<Node>>,
    pub disabled: Vec<Arc<Node>>,
    pub graph: Graph,
    pub problems: Vec<Diagnostic>,
    /// Groups by name, as the manifest shows them.
    pub groups: Vec<Json>,
    pub dabble_yml: Arc<dabble_yml::DabbleYml>,
    /// For each node that cannot be built as it stands, the reason. These are among `problems`.
    faults: HashMap<NodeIndex, Diagnostic>,
    names: Names,
    fixtures: Vec<Arc<SourceFile>>,
}

impl Project {
    pub fn name(&self) -> &str {
        &self.globals.root().name
    }

    pub fn index_of(&self, id: &str) -> Option<NodeIndex> {
        self.names.by_id(id)
    }

    pub fn errors(&self) -> impl Iterator<Item = &Diagnostic> {
        self.problems.iter().filter(|problem| problem.is_error())
    }

    pub fn fault(&self, node: NodeIndex) -> Option<&Diagnostic> {
        self.faults.get(&node)
    }

    /// The node that `ref()` or `source()` means when called from `package`.
    pub fn resolve(&self, reference: &Reference, package: &str) -> Result<NodeIndex> {
        self.names.find(reference, package, self).ok_or_else(|| graph::unknown(reference, self))
    }

    /// The node that a generic test is about, among those that it reads.
    pub fn subject_of(&self, test: &Node) -> Option<NodeIndex> {
        self.resolve(&test.generic_test()?.subject, test.package()).ok()
    }

    /// Each seed that is also declared as a source, with that source. dbt draws no edge between
    /// them, but the seed must still be loaded first.
    pub fn seeded_sources(&self) -> Vec<(NodeIndex, NodeIndex)> {
        let keyed = |resource| {
            self.indices(move |node| node.resource == resource)
                .map(|index| (self.nodes[index].relation.key(), index))
        };
        let seeds: HashMap<_, _> = keyed(Resource::Seed).collect();
        keyed(Resource::Source)
            .filter_map(|(key, source)| Some((*seeds.get(&key)?, source)))
            .collect()
    }

    /// The indices of the nodes that satisfy `test`.
    pub fn indices(&self, test: impl Fn(&Node) -> bool) -> impl Iterator<Item = NodeIndex> {
        (0..self.nodes.len()).filter(move |index| test(&self.nodes[*index]))
    }
}

//! One run: its flags, its selection, and what its nodes have compiled for each other.

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use super::compiled::Fragment;
use super::{Compiled, LoadWatcher, cte_name};
use crate::diagnostic::Diagnostic;
use crate::project::select::State;
use crate::project::{Flags, NodeIndex, Project};
use crate::template::Value;
use crate::warehouse::Relation;

/// What a template has to say while it runs.
pub enum Message {
    Info(String),
    Warning(Diagnostic),
}

/// What the nodes of one run share.
pub struct Invocation {
    pub project: Arc<Project>,
    pub flags: Flags,
    pub selected: BTreeSet<NodeIndex>,
    pub deferral: Option<Deferral>,
    pub say: Arc<dyn Fn(Message) + Send + Sync>,
    pub on_load: Option<LoadWatcher>,
    /// Its place in history.
    pub run_id: Option<u64>,
    /// One value for the whole run, since packages write into it.
    pub(super) graph: OnceLock<Value>,
    pub(super) ephemerals: Mutex<HashMap<NodeIndex, Arc<Ephemeral>>>,
    told: Mutex<BTreeSet<String>>,
}

/// Reads unselected nodes from where an earlier invocation built them.
#[derive(Clone)]
pub struct Deferral {
    pub state: Arc<State>,
    /// Even those that exist in this target.
    pub always: bool,
}

pub(super) struct Ephemeral {
    pub(super) fragment: Fragment,
    pub(super) uses: Vec<NodeIndex>,
}

impl Invocation {
    /// One that selects nothing and says nothing.
    pub fn new(project: Arc<Project>) -> Self {
        let flags = project.globals.options.flags.clone();
        let (selected, on_load, graph, ephemerals, told) = Default::default();
        Self {
            project,
            flags,
            selected,
            deferral: None,
            say: Arc::new(drop),
            on_load,
            run_id: None,
            graph,
            ephemerals,
            told,
        }
    }

    /// For what is worth saying once in a run.
    pub(super) fn is_first_to_tell(&self, topic: String) -> bool {
        self.told.lock().insert(topic)
    }

    /// Whether this run builds a node that is stored under that name.
    pub fn builds(&self, relation: &Relation) -> bool {
        let (key, mut nodes) =
            (relation.key(), self.selected.iter().map(|index| &self.project.nodes[*index]));
        nodes.any(|node| node.is_stored() && node.relation.key() == key)
    }

    /// The SQL of each ephemeral model that was inlined, behind those that it uses in turn.
    pub fn inlined_ephemerals(&self) -> Vec<(NodeIndex, Arc<str>)> {
        let (cache, project) = (self.ephemerals.lock(), &self.project);
        let assemble = |(index, own): (&NodeIndex, &Arc<Ephemeral>)| {
            let mut used = BTreeSet::new();
            let mut unvisited = own.uses.clone();
            while let Some(next) = unvisited.pop() {
                if used.insert(next) {
                    unvisited.extend(cache.get(&next).iter().flat_map(|inner| &inner.uses));
                }
            }
            let ordered = project.graph.order().iter().filter(|other| used.contains(other));
            let cte = |other: &NodeIndex| {
                Some((cte_name(&project.nodes[*other]), cache.get(other)?.fragment.clone()))
            };
            let ctes: Vec<_> = ordered.filter_map(cte).collect();
            (*index, Compiled::assemble(project.nodes[*index].location(), &ctes, &own.fragment).sql)
        };
        cache.iter().map(assemble).collect()
    }
}

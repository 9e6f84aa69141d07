//! Which pool each step runs in.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::compile::lakehouse::enter_pool;
use crate::compile::{Invocation, Session};
use crate::diagnostic::Result;
use crate::engine::store::Store;
use crate::project::lakehouse::Pool;
use crate::project::{Node, Project, config};

const FILE: &str = "vcluster.json";

/// What `use_vcluster` last chose.
#[derive(Default, Serialize, Deserialize)]
struct Chosen {
    by_target: BTreeMap<String, String>,
}

/// Makes a pool that of the nodes that name none. With no name, that is the profile's again.
pub(super) fn choose(project: &Project, name: Option<&str>) -> Result<()> {
    let (store, target) =
        (Store::of(&project.globals.options.project_dir), project.globals.target());
    let mut chosen: Chosen = store.read(FILE).unwrap_or_default();
    match name {
        Some(name) => chosen.by_target.insert(target.name.clone(), name.to_owned()),
        None => chosen.by_target.remove(&target.name),
    };
    store.write(FILE, &chosen)
}

pub struct Assignment<'a> {
    project: &'a Project,
    default: Option<String>,
}

impl<'a> Assignment<'a> {
    pub fn of(project: &'a Project) -> Self {
        let target = project.globals.target();
        let chosen = || {
            let mut chosen: Chosen =
                Store::of(&project.globals.options.project_dir).read(FILE).ok()?;
            chosen.by_target.remove(&target.name).filter(|name| target.pools.find(name).is_ok())
        };
        let chosen = (!target.pools.all.is_empty()).then(chosen).flatten();
        Self { project, default: chosen.or_else(|| target.pools.default.clone()) }
    }

    /// Every build of a dynamic table is a refresh.
    pub fn pool(&self, node: &Node) -> Option<(&'a str, &'a Pool)> {
        let pools = &self.project.globals.target().pools;
        if pools.all.is_empty() {
            return None;
        }
        let keys =
            ["refresh_vc", "vcluster"].into_iter().skip(usize::from(!node.is_dynamic_table()));
        let own = keys.map(|key| node.config.get(key)).find(|name| !name.is_null());
        pools.find(&own.map(config::text).or_else(|| self.default.clone())?).ok()
    }

    /// Gives a session the settings of a node's pool.
    pub fn enter(
        &self,
        invocation: &Invocation,
        session: Arc<Session>,
        node: &Node,
    ) -> Result<Arc<Session>> {
        let entered =
            self.pool(node).map(|(name, pool)| enter_pool(invocation, &session, name, pool));
        entered.transpose().map(|_| session)
    }

    /// Whether a node may start while `running` says how many run in each pool.
    pub fn has_room(&self, node: &Node, running: &BTreeMap<String, usize>) -> bool {
        self.pool(node).is_none_or(|(name, pool)| {
            pool.threads.is_none_or(|most| running.get(name).is_none_or(|count| *count < most))
        })
    }
}

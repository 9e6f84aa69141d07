//! The profile's `vclusters`: named pools of compute, which models choose among.

use std::collections::BTreeMap;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{NodeIndex, Project, config};

#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Pool {
    /// How many of its nodes may be built at once.
    pub threads: Option<usize>,
    pub settings: Map<String, Json>,
}

#[derive(Clone, Default)]
pub struct Pools {
    /// By their names in lower case.
    pub all: BTreeMap<String, Pool>,
    /// The pool of nodes that name none.
    pub default: Option<String>,
}

impl Pools {
    /// Reads them from one output of `profiles.yml`.
    pub fn of(output: &Map<String, Json>) -> Result<Self> {
        let Some(written) = output.get("vclusters") else { return Ok(Self::default()) };
        let wrong = |message: String| {
            Diagnostic::error(message)
                .hint("write `vclusters: {large: {threads: 2, settings: {name: value}}}`")
        };
        let mut pools = Self::default();
        let written = written.as_object().ok_or_else(|| wrong("`vclusters` is no mapping".into()));
        for (name, pool) in written? {
            let mut pool = pool.clone();
            // `env_var` gives text.
            if let Some(threads) = pool["threads"].as_str().and_then(|it| it.parse::<usize>().ok())
            {
                pool["threads"] = threads.into();
            }
            let pool = serde_json::from_value::<Option<Pool>>(pool)
                .map_err(|error| wrong(format!("the vcluster `{name}` cannot be read: {error}")))?
                .unwrap_or_default();
            if pool.threads == Some(0) {
                return Err(wrong(format!("the vcluster `{name}` needs at least 1 thread")));
            }
            pools.all.insert(name.to_lowercase(), pool);
        }
        let default = output.get("vcluster").map(|name| pools.find(&config::text(name)));
        pools.default = default.transpose()?.map(|(name, _)| name.to_owned());
        Ok(pools)
    }

    pub fn find(&self, name: &str) -> Result<(&str, &Pool)> {
        let found = self.all.get_key_value(&name.to_lowercase());
        found.map(|(name, pool)| (name.as_str(), pool)).ok_or_else(|| {
            Diagnostic::error(format!("the target has no vcluster named `{name}`"))
                .hint("add it under `vclusters` in profiles.yml")
                .suggest(name, self.all.keys().map(String::as_str))
        })
    }
}

impl Project {
    /// A target with no pools at all builds a project that was written for one with some.
    pub(super) fn pool_problems(&self) -> Vec<(NodeIndex, Diagnostic)> {
        let (target, mut problems) = (self.globals.target(), Vec::new());
        for key in ["vcluster", "refresh_vc"] {
            for index in self.indices(|node| node.config.has(key)) {
                let node = &self.nodes[index];
                if target.pools.all.is_empty() {
                    let warning = Diagnostic::warning(format!(
                        "`{key}` has no effect: the target `{}` has no `vclusters`",
                        target.name
                    ));
                    problems.push((index, warning.at(&node.locate(key))));
                    break;
                }
                let unknown = target.pools.find(&config::text(node.config.get(key))).err();
                problems.extend(unknown.map(|error| (index, error.at(&node.locate(key)))));
            }
        }
        problems
    }
}

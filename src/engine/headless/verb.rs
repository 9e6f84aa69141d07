//! The commands that run selected nodes, and the nodes that each is for.

use crate::project::{Node, Resource};
use crate::transform;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verb {
    Build,
    Ingest,
    Backfill,
    Run,
    Test,
    Seed,
    Snapshot,
    Compile,
    Clone,
    Freshness,
}

impl Verb {
    pub const ALL: [Self; 10] = [
        Self::Build,
        Self::Ingest,
        Self::Backfill,
        Self::Run,
        Self::Test,
        Self::Seed,
        Self::Snapshot,
        Self::Compile,
        Self::Clone,
        Self::Freshness,
    ];

    /// dbt's `flags.WHICH`.
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub(super) fn covers(self, node: &Node) -> bool {
        match self {
            _ if node.code.as_ref().is_some_and(|code| code.text().trim().is_empty()) => false,
            Self::Build | Self::Run if node.resource == Resource::Asset => true,
            Self::Build | Self::Backfill => {
                node.is_stored()
                    || node.load().is_some()
                    || node.resource.is_test()
                    || matches!(node.resource, Resource::Exposure | Resource::SavedQuery)
            }
            Self::Ingest => node.load().is_some(),
            Self::Run => node.is_stored() && node.resource == Resource::Model,
            Self::Test => node.resource.is_test(),
            Self::Seed => node.resource == Resource::Seed,
            Self::Snapshot => node.resource == Resource::Snapshot,
            Self::Compile => {
                node.code.is_some() && !node.is_python() || node.resource == Resource::Seed
            }
            Self::Clone => node.is_stored(),
            Self::Freshness => transform::has_freshness(node),
        }
    }
}

//! What only the node of a script asset has.

use std::sync::Arc;

use super::{Detail, Node};
use crate::project::dabble_yml::Asset;
use crate::template::Template;

#[derive(Clone)]
pub struct AssetDetail {
    pub asset: Arc<Asset>,
    /// It is not the node's `code`, which stands for a query that is safe to preview.
    pub sql: Option<Arc<Template>>,
}

impl Node {
    pub fn asset(&self) -> Option<&AssetDetail> {
        if let Detail::Asset(detail) = &self.detail { Some(detail) } else { None }
    }

    pub fn is_command(&self) -> bool {
        self.asset().is_some_and(|detail| detail.asset.command_line().is_some())
    }

    /// What lists call an asset.
    pub fn script_kind(&self) -> &'static str {
        if self.is_command() { "command" } else { "script" }
    }

    /// Whether it is an asset that leaves a table under [`Node::relation`].
    pub fn produces_a_table(&self) -> bool {
        self.asset().is_some_and(|detail| !detail.asset.produces.is_empty())
    }
}

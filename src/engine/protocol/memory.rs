//! What outlasts the workbench.

use serde::{Deserialize, Serialize};

use super::{FilePath, NodeId};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct PastQuery {
    pub sql: String,
    /// In seconds since 1970.
    pub ran_at: i64,
    pub succeeded: bool,
}

/// Unsaved text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Draft {
    /// A file, or a scratch query's title.
    pub path: FilePath,
    pub text: String,
    /// What the file held when it was last read; `None` for a scratch query.
    pub base: Option<String>,
}

/// How the workbench was left.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Layout {
    pub selected: Option<NodeId>,
    pub tabs: Vec<FilePath>,
    pub active_tab: Option<FilePath>,
    /// The columns or rows that the tree, the graph and the editor have been given or denied.
    pub splits: [i16; 3],
    pub shows_compiled: bool,
    /// Only if the user picked one.
    pub theme: Option<String>,
}

//! What a load tells whoever watches a run.

use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};

use crate::project::Node;

/// Called from the load's own threads.
pub type LoadWatcher = Arc<dyn Fn(&Node, LoadEvent<'_>) + Send + Sync>;

pub enum LoadEvent<'a> {
    Progress(&'a LoadProgress),
    /// It has been committed.
    SchemaChanged(&'a SchemaChange),
}

/// The stages overlap. This is the earliest that is still at work.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stage {
    #[default]
    Extract,
    Normalize,
    Load,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct LoadProgress {
    pub stage: Stage,
    /// The responses of an API.
    pub pages: u64,
    /// Records normalized.
    pub rows: u64,
    pub elapsed: Duration,
    /// The requests that the API's rate limit still allows, if it says.
    pub rate_limit: Option<u64>,
    /// Why no request is being made, and for how much longer. Reported every second.
    pub waiting: Option<(String, Duration)>,
}

impl LoadProgress {
    pub fn rows_per_second(&self) -> u64 {
        (self.rows as f64 / self.elapsed.as_secs_f64().max(0.001)) as u64
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SchemaChange {
    pub table: String,
    #[serde(flatten)]
    pub kind: ChangeKind,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "change", rename_all = "snake_case")]
pub enum ChangeKind {
    NewTable { columns: usize },
    NewColumn { column: String, data_type: String },
    NewType { column: String, from: String, to: String },
}

/// `+ sector VARCHAR`
impl fmt::Display for ChangeKind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NewTable { columns: 1 } => write!(f, "+ new table of 1 column"),
            Self::NewTable { columns } => write!(f, "+ new table of {columns} columns"),
            Self::NewColumn { column, data_type } => write!(f, "+ {column} {data_type}"),
            Self::NewType { column, from, to } => write!(f, "~ {column} {from} -> {to}"),
        }
    }
}

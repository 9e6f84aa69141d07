//! The project and its nodes: what they are, and how they have fared.

use std::time::Duration;

use super::{ColumnInfo, FilePath, NodeId};
use crate::diagnostic::{Diagnostic, Location};
pub use crate::project::ingest::Traffic;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    pub project: String,
    pub target: String,
    /// The kind of warehouse, such as `duckdb`.
    pub engine: String,
    /// Where the warehouse is, unless it is a local file.
    pub server: Option<String>,
    pub traffic: Traffic,
    /// The folder that models go in.
    pub models_folder: String,
    /// Parents come before their children, unless they form a cycle.
    pub nodes: Vec<NodeOverview>,
    /// Everything that loading found wrong. One that belongs to a node is also in its state.
    pub problems: Vec<Diagnostic>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct NodeOverview {
    pub id: NodeId,
    /// A source's is `source.table`.
    pub name: String,
    pub kind: Kind,
    /// `view`, `table`, `incremental`, `ephemeral`, ...; empty for a source or an exposure.
    pub materialized: String,
    /// Where it is defined: the file to edit.
    pub location: Location,
    /// Where YAML describes it, if that is elsewhere.
    pub properties: Option<FilePath>,
    /// Its place in a tree: `["models", "staging"]`, `["seeds"]` or `["sources", "raw"]`.
    pub folder: Vec<String>,
    pub description: String,
    /// Indices into [`Overview::nodes`].
    pub parents: Vec<usize>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Source,
    Seed,
    Model,
    Snapshot,
    /// A script or a command that produces a table.
    Asset,
    /// One that produces none.
    Errand,
    Analysis,
    /// Also metrics, semantic models and saved queries: consumers that are never built.
    Exposure,
    /// Its parents are the nodes that it reads, the one that it is about first.
    Test,
    UnitTest,
}

/// What an [`Overview`] leaves out about a node.
#[derive(Clone, Debug, PartialEq)]
pub struct Details {
    pub node: NodeId,
    pub relation: Option<String>,
    /// Each setting that is not a default, with its value.
    pub config: Vec<(String, String)>,
    /// Each column that YAML lists, with its description.
    pub columns: Vec<(String, String)>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Stored {
    pub columns: Vec<ColumnInfo>,
    /// Unknown for a view, since counting runs its query.
    pub rows: Option<u64>,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct NodeState {
    pub status: Status,
    pub elapsed: Option<Duration>,
    /// The rows written, where known; for a test, the rows that failed.
    pub rows: Option<u64>,
    /// Why it is stale or was skipped, or how a unit test's rows differ. May span lines.
    pub reason: Option<String>,
    pub error: Option<Diagnostic>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Status {
    /// Nothing is stored; for a test, it has not run.
    #[default]
    Unbuilt,
    /// What is stored is older than the code.
    Stale,
    Queued,
    Running,
    /// Built and current, or passed.
    Ok,
    /// A test found rows, at the severity `warn`.
    Warn,
    /// A test found rows.
    Fail,
    /// It could not be read, compiled or run.
    Error,
    /// Something that it depends on failed.
    Skipped,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Summary {
    pub built: usize,
    pub passed: usize,
    pub warned: usize,
    pub failed: usize,
    pub errors: usize,
    pub skipped: usize,
    /// Left as they were, since there was nothing to do.
    pub spared: usize,
    pub elapsed: Duration,
    pub cancelled: bool,
}

//! Questions about data that take a while to answer, and their answers.

use std::sync::Arc;
use std::time::Duration;

use super::{Arrangement, FilePath, NodeId, Row, Rows, Subject};
use crate::diagnostic::{Diagnostic, Location};
pub use crate::inspect::chart::{Chart, Form, Series, Wish};
pub use crate::inspect::diff::Diff;
pub use crate::inspect::plan::Operator;
pub use crate::inspect::profile::{Profile, Suggestion};
pub use crate::inspect::timeline::Span;

#[derive(Clone, Debug, PartialEq)]
pub enum Probe {
    /// What the node's last rebuild did to its rows.
    Diff(NodeId),
    /// Compares at any size: what is stored with what `draft` gives, or with no draft, with what
    /// the node's SQL gives if that is newer, or else gave before the last save.
    Compare {
        node: NodeId,
        draft: Option<String>,
    },
    /// Compares a kept version of the node's table with what is stored.
    Version {
        node: NodeId,
        number: u32,
    },
    /// Of the rows on show.
    Profile(Subject, Arrangement),
    Chart(Subject, Arrangement, Wish),
    /// Of a node's SQL, or of the query on show.
    Plan(Subject),
    /// Of the last run.
    Timeline,
    Lineage {
        node: NodeId,
        column: String,
    },
    /// Of an editor's text, saved or not.
    Steps {
        path: FilePath,
        text: String,
    },
    /// From a row on show of `subject`, which are rows of `node`.
    Trace {
        subject: Subject,
        node: NodeId,
        row: Row,
        column: String,
    },
}

impl Probe {
    /// Whether it finds a [`Finding::Trail`]. One that does and one that does not can run at once.
    pub fn is_for_a_trail(&self) -> bool {
        matches!(self, Self::Steps { .. } | Self::Trace { .. })
    }
}

#[derive(Clone, Debug, PartialEq)]
pub enum Finding {
    /// With the first of the rows that differ.
    Diff(Box<Diff>, Arc<Rows>),
    Profile(Vec<(Profile, Vec<Suggestion>)>),
    Chart(Chart),
    Plan(Operator),
    Timeline(Vec<Span>),
    Lineage {
        start: LinkedColumn,
        upstream: Vec<LinkedColumn>,
        downstream: Vec<LinkedColumn>,
    },
    Trail(Vec<Stop>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct LinkedColumn {
    pub node: NodeId,
    pub column: String,
    pub is_unknown: bool,
}

/// A step of a model, or the rows of one node behind a traced row.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Stop {
    pub title: String,
    /// For [`Request::Browse`](super::Request::Browse).
    pub query: String,
    pub node: Option<NodeId>,
    /// The column to look at.
    pub column: Option<String>,
    pub location: Option<Location>,
    pub rows: Option<u64>,
    pub elapsed: Option<Duration>,
    pub facts: Vec<String>,
    pub doubts: Vec<Diagnostic>,
}

/// What a rebuild did to a node, in brief.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Delta {
    pub added: u64,
    pub removed: u64,
    pub changed: u64,
    pub has_other_columns: bool,
}

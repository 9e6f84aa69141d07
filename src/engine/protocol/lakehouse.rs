//! The built-in operations, the versions that are kept of tables, and the lag of dynamic tables.

use jiff::Timestamp;

use super::NodeId;
use crate::diagnostic::Result;

/// A relation is named as the user would: a model, a source's table, or `schema.table`.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    Optimize {
        relation: String,
        condition: Option<String>,
    },
    /// Given a `kind`, such as `view`, nothing else is dropped.
    Drop {
        relation: String,
        kind: Option<String>,
    },
    Undrop {
        relation: String,
    },
    Restore {
        relation: String,
        version: u32,
    },
    ShowHistory {
        schema: Option<String>,
    },
    UsePool {
        name: String,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum LakehouseRequest {
    /// Answered with [`LakehouseNews::Operated`].
    Operate(Operation),
    /// Builds the dynamic table of this name.
    Refresh(String),
    ListVersions(Shelf),
    ListPools,
}

/// Whose versions.
#[derive(Clone, Debug, PartialEq)]
pub enum Shelf {
    Of(NodeId),
    All,
    /// The latest of each table that is no longer there.
    Dropped,
}

#[derive(Clone, Debug, PartialEq)]
pub enum LakehouseNews {
    Operated(Result<String>),
    /// The newest first.
    Versions(Shelf, Result<Vec<KeptVersion>>),
    /// Each pool's name, and what it allows.
    Pools(Vec<(String, String)>),
    /// When each dynamic table was last known to be current.
    CurrentAt(Vec<(NodeId, Timestamp)>),
}

#[derive(Clone, Debug, PartialEq)]
pub struct KeptVersion {
    /// As `schema.table`.
    pub table: String,
    /// For an [`Operation`].
    pub relation: String,
    /// The node that has the table now, with which the version can be compared.
    pub node: Option<NodeId>,
    pub number: u32,
    /// In local time.
    pub since: String,
    pub cause: &'static str,
    /// Unknown for a view.
    pub rows: Option<u64>,
    /// For [`Request::Browse`](super::Request::Browse).
    pub query: String,
}

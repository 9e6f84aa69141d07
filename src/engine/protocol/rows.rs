//! The rows on show, and their export.

use std::time::Duration;

use super::{NodeId, QueryId, Request};
use crate::inspect::{Arrangement, Row};

pub const PAGE: usize = 600;

/// Whose rows.
#[derive(Clone, Debug, PartialEq)]
pub enum Subject {
    Node(NodeId),
    Query(QueryId),
}

/// Which rows: up to [`PAGE`] of them, from `offset` on.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Window {
    pub offset: usize,
    pub arrangement: Arrangement,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    pub columns: Vec<ColumnInfo>,
    pub window: Window,
    /// Control characters are still in.
    pub cells: Vec<Row>,
    /// How many there are in all. If that takes counting, the same rows come again with it.
    pub total: Option<u64>,
    /// Computed from the current SQL without storing anything.
    pub preview: bool,
    pub elapsed: Duration,
}

#[derive(Clone, Debug, PartialEq)]
pub struct ColumnInfo {
    pub name: String,
    pub data_type: String,
    pub numeric: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Destination {
    Clipboard,
    /// Its ending gives the format.
    File {
        path: String,
        replace: bool,
    },
}

#[derive(Clone, Debug, PartialEq)]
pub enum Exported {
    Text {
        text: String,
        rows: u64,
    },
    File {
        path: String,
        rows: u64,
    },
    /// Nothing was written, since the file exists. The request would replace it.
    Refused {
        path: String,
        retry: Box<Request>,
    },
}

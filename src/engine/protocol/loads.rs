//! What clients are told about ingestion.

use std::collections::HashMap;
use std::time::Duration;

use jiff::Timestamp;

use super::NodeId;
pub use crate::compile::{ChangeKind, LoadProgress, SchemaChange, Stage};
use crate::diagnostic::Result;
pub use crate::ingest::Report as LoadReport;

#[derive(Clone, Debug, PartialEq)]
pub enum LoadNews {
    /// Every resource of the project: after each load or survey, and as time passes.
    Resources(HashMap<NodeId, ResourceState>),
    /// The node's next state says how the load ended.
    Progress(NodeId, LoadProgress),
    /// It has been committed.
    SchemaChanged(SchemaChange),
    /// The newest first.
    Loads(NodeId, Result<Vec<LoadReport>>),
    /// The newest load's first.
    Schemas(NodeId, Result<Vec<(Timestamp, SchemaChange)>>),
    /// The paths of a new staging model and of its YAML.
    Staged(Result<[String; 2]>),
    /// What happened at the stand-in while its clock moved on.
    Advanced(Result<String>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum History {
    Loads,
    Schemas,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResourceState {
    /// The root table and then its children. Empty until it has been loaded.
    pub tables: Vec<LoadedTable>,
    /// Each series, of which the only one has no name, and its cursor.
    pub cursors: Vec<(String, String)>,
    /// How long ago the last load ended.
    pub age: Option<Duration>,
    /// `None` unless it has thresholds for that age.
    pub freshness: Option<Freshness>,
    /// What the last load did to the schema.
    pub changes: Vec<SchemaChange>,
    /// It reads from a demo's stand-in.
    pub is_synthetic: bool,
    /// That stand-in has days that pass, and mishaps.
    pub has_clock: bool,
}

#[derive(Clone, Debug, PartialEq)]
pub struct LoadedTable {
    pub name: String,
    pub rows: u64,
    /// A child table is a node only once something in the project names it.
    pub node: Option<NodeId>,
    /// Gives its rows.
    pub query: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Freshness {
    Fresh,
    /// Past `warn_after`.
    Late,
    /// Past `error_after`.
    Overdue,
}

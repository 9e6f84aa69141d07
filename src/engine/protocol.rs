//! What clients ask of the engine and what it tells them: plain data, with no behaviour behind it.

use std::sync::Arc;
use std::time::Duration;

use crate::diagnostic::{Diagnostic, Location, Result};

/// dbt's unique id, such as `model.shop.orders`.
pub type NodeId = Arc<str>;

/// A file's path relative to the project's folder, as in a [`Location`].
pub type FilePath = Arc<str>;

#[derive(Clone, Debug, PartialEq)]
pub enum Request {
    /// Builds and tests, as `dabble build` does. Missing parents are built first.
    Build {
        scope: Scope,
        full_refresh: bool,
    },
    Test {
        scope: Scope,
    },
    /// Makes `node` the one whose [`Event::Rows`] are sent: now, and whenever they change.
    Show {
        node: NodeId,
        limit: usize,
    },
    /// Runs scratch SQL, which may hold Jinja. Unless it `may_write`, SQL that would write is
    /// answered with [`Event::QueryWrites`] instead.
    Query {
        sql: String,
        may_write: bool,
    },
    /// Asks for an [`Event::File`]: now, and whenever the file changes on disk.
    Open {
        path: FilePath,
    },
    /// Ends what [`Request::Open`] began.
    Close {
        path: FilePath,
    },
    /// Writes a file and rebuilds what it affects.
    Save {
        path: FilePath,
        text: String,
    },
    /// Lets saves do what [`Event::NeedsConsent`] asked about, in this project from now on.
    Consent,
    /// Stops the current run and the current query.
    Cancel,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Everything,
    Node(NodeId),
    WithParents(NodeId),
    WithChildren(NodeId),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Event {
    /// The project as it is on disk: first at the start, then after each change.
    Project(Arc<Overview>),
    /// A node that has had no state yet is [`Status::Unbuilt`].
    States(Vec<(NodeId, NodeState)>),
    /// A save, here or in another editor, was about this node. Its rows follow unasked.
    Saved(NodeId),
    /// `cause` reads like "saved stg_orders.sql" or "build orders+".
    RunStarted {
        cause: String,
        steps: usize,
    },
    RunFinished(Summary),
    /// A node's rows; for a test, the rows that fail it. They stay current until the node's next
    /// [`Status::Queued`], [`Status::Running`] or [`Status::Error`].
    Rows {
        node: NodeId,
        rows: Result<Arc<Rows>>,
    },
    /// Locations in its diagnostics name the file [`SCRATCH`].
    QueryFinished(Result<Arc<Rows>>),
    QueryWrites {
        sql: String,
    },
    /// The columns and row count of a node's stored table or view; `None` if there is none.
    Stored(Vec<(NodeId, Option<Stored>)>),
    /// The text has `\n` line endings, whatever the file has.
    File {
        path: FilePath,
        text: Result<String>,
    },
    FileSaved {
        path: FilePath,
        outcome: Result<()>,
    },
    /// A save left nodes stale because building them needs the user's consent, for this reason.
    /// `None` once no node waits for it any more.
    NeedsConsent(Option<String>),
    /// Another process holds the database, as the text says; `None` once the wait is over.
    Waiting(Option<String>),
    Log {
        level: Level,
        text: String,
    },
}

/// The file name of SQL that was typed rather than read from a file.
pub const SCRATCH: &str = "<query>";

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Overview {
    pub project: String,
    pub target: String,
    /// The kind of warehouse, such as `duckdb`.
    pub engine: String,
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
    Analysis,
    /// Also metrics, semantic models and saved queries: consumers that are never built.
    Exposure,
    /// Its parents are the nodes that it tests.
    Test,
    UnitTest,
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
    pub elapsed: Duration,
    pub cancelled: bool,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Rows {
    pub columns: Vec<ColumnInfo>,
    /// Each value as the warehouse prints it; `None` is NULL. Control characters are still in.
    pub cells: Vec<Vec<Option<String>>>,
    /// There are more rows than these.
    pub truncated: bool,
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
pub struct Stored {
    pub columns: Vec<ColumnInfo>,
    /// Unknown for a view until it has been shown.
    pub rows: Option<u64>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Level {
    Info,
    Warning,
    Error,
}

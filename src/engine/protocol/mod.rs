//! What clients ask of the engine and what it tells them: plain data, with no behaviour behind it.

mod assist;
mod lakehouse;
mod loads;
mod memory;
mod nodes;
mod probe;
mod rows;
mod runs;
mod targets;
mod tour;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use self::assist::{Answer, Question};
pub use self::lakehouse::{KeptVersion, LakehouseNews, LakehouseRequest, Operation, Shelf};
pub use self::loads::{
    ChangeKind, Freshness, History, LoadNews, LoadProgress, LoadReport, LoadedTable, ResourceState,
    SchemaChange, Stage,
};
pub use self::memory::{Draft, Layout, PastQuery};
pub use self::nodes::{
    Details, Kind, NodeOverview, NodeState, Overview, Status, Stored, Summary, Traffic,
};
pub use self::probe::{
    Chart, Delta, Diff, Finding, Form, LinkedColumn, Operator, Probe, Profile, Series, Span, Stop,
    Suggestion, Wish,
};
pub use self::rows::{ColumnInfo, Destination, Exported, PAGE, Rows, Subject, Window};
pub use self::runs::{
    Attempt, Ending, Head, JobState, Mishap, NodeRun, NodeStatus, PastRun, RunId, RunNews,
    RunStatus, RunSummary, RunsRequest, Trends, Watched,
};
pub use self::targets::{StatementProgress, TargetNews, TargetRequest};
pub use self::tour::{Move, Place, Tour, TourNews, TourRequest, TourStep};
use crate::diagnostic::Result;
pub use crate::inspect::{Arrangement, Candidate, Checked, Definition, Filter, Row, Sort};

/// dbt's unique id, such as `model.shop.orders`.
pub type NodeId = Arc<str>;

/// A file's path relative to the project's folder, as in a diagnostic.
pub type FilePath = Arc<str>;

/// Chosen by the client, anew for each query.
pub type QueryId = u64;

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
    /// Asks for [`Event::Rows`]: now, and for a node whenever they change. One node and one query
    /// are on show at a time.
    Show {
        subject: Subject,
        window: Window,
    },
    /// Runs SQL, which may hold Jinja, from the editor's buffer `path`, and shows its rows. Unless
    /// it `may_write`, SQL that would write is answered with [`Event::QueryWrites`] instead.
    Query {
        id: QueryId,
        path: FilePath,
        sql: String,
        may_write: bool,
    },
    /// Shows the rows of a query that a [`Finding`] gave, in place of the query on show.
    Browse {
        id: QueryId,
        sql: String,
    },
    /// Asks for [`Event::Probed`], and withdraws any earlier probe of the same kind.
    Probe {
        ticket: u64,
        probe: Probe,
    },
    /// Withdraws the probe under way, unless it is for a trail.
    StopProbing,
    /// Writes a test into the node's YAML.
    AddTest {
        node: NodeId,
        column: Box<Profile>,
        test: Suggestion,
    },
    /// Writes out all the rows of what is on show. Answered with [`Event::Exported`].
    Export {
        subject: Subject,
        arrangement: Arrangement,
        to: Destination,
    },
    /// Asks about unsaved text, and withdraws any earlier question of the same kind.
    Assist {
        /// Comes back with the [`Event::Assisted`].
        ticket: u64,
        path: FilePath,
        text: String,
        question: Question,
    },
    /// Asks for [`Event::Details`].
    Describe(NodeId),
    /// Asks for [`Event::Selected`], with a selector in dbt's syntax.
    Select(String),
    /// Asks for [`Event::Files`].
    ListFiles,
    /// Asks for [`Event::History`].
    ListQueries,
    /// Keeps these for the next start, in place of what was kept before.
    Remember {
        layout: Layout,
        drafts: Vec<Draft>,
    },
    /// Writes a file that is not there yet. Answered with [`Event::Created`].
    Create {
        path: FilePath,
        text: String,
    },
    /// Renames a model or a seed, and every mention of it. Answered with [`Event::Renamed`].
    Rename {
        node: NodeId,
        name: String,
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
    /// Asks for [`LoadNews::Loads`] or [`LoadNews::Schemas`].
    ListHistory {
        resource: NodeId,
        history: History,
    },
    /// Writes a model over one of a resource's tables. Answered with [`LoadNews::Staged`].
    WriteStagingModel {
        resource: NodeId,
        table: String,
    },
    /// Moves a demo's clock on by a day, then builds the sources that go by it and their children.
    AdvanceDemo,
    Lakehouse(LakehouseRequest),
    Tour(TourRequest),
    Runs(RunsRequest),
    Targets(TargetRequest),
    /// Lets saves do what [`Event::NeedsConsent`] asked about, in this project from now on.
    Consent,
    /// Stops the current run, and whatever is reading or exporting rows.
    Cancel,
}

#[derive(Clone, Debug, PartialEq)]
pub enum Scope {
    Everything,
    Node(NodeId),
    WithParents(NodeId),
    WithChildren(NodeId),
    /// In dbt's syntax.
    Selector(String),
    /// The nodes that a past run left undone.
    LeftBy(RunId, Vec<NodeId>),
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
    /// For a test, the rows that fail it. A node's stay current until its next [`Status::Queued`],
    /// [`Status::Running`] or [`Status::Error`]. A query's diagnostics name the file [`SCRATCH`].
    Rows {
        subject: Subject,
        rows: Result<Arc<Rows>>,
    },
    QueryWrites(QueryId),
    /// Until it `is_final`, a fuller finding follows.
    Probed {
        ticket: u64,
        finding: Result<Finding>,
        is_final: bool,
    },
    /// A rebuilt node has been compared with what it was, or could not be. `None` withdraws them all.
    Deltas(Option<(NodeId, Option<Delta>)>),
    Loads(LoadNews),
    Targets(TargetNews),
    Lakehouse(LakehouseNews),
    Tour(TourNews),
    Runs(RunNews),
    Exported(Result<Exported>),
    Assisted {
        ticket: u64,
        answer: Answer,
    },
    Details(Details),
    Selected {
        selector: String,
        nodes: Result<Vec<NodeId>>,
    },
    /// The project's text files.
    Files(Vec<FilePath>),
    /// The newest first.
    History(Vec<PastQuery>),
    /// What was remembered. It comes before the first [`Event::Project`].
    Restored {
        layout: Layout,
        drafts: Vec<Draft>,
    },
    /// Whether the last drafts reached the disk, whenever that changes.
    DraftsKept(bool),
    Created(Result<FilePath>),
    /// The file's old path and its new one.
    Renamed(Result<(FilePath, FilePath)>),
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Info,
    Warning,
    Error,
}

//! A run as history keeps it: the entries of its file, and what they add up to.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use crate::engine::protocol::{Level, NodeId};

/// Counts up from 1 in each project.
pub type RunId = u64;

/// One line of a run's file.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Entry {
    Began(Head),
    Attempt {
        step: Option<String>,
        number: u32,
        at: Timestamp,
    },
    /// Of the last attempt. A node has one when it starts and one when it ends.
    Node(NodeRun),
    Log(LogLine),
    AttemptEnded(Ending),
    RetryAt(Timestamp),
    Ended(Ending, Tally),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Head {
    pub id: RunId,
    pub trigger: Trigger,
    /// A job's name, or words such as `build orders+`.
    pub title: String,
    pub job: Option<String>,
    /// The verb of a command, as `flags.WHICH` has it.
    pub verb: Option<String>,
    pub target: String,
    pub started_at: Timestamp,
    /// The failed run that this one carries on.
    pub resumes: Option<RunId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Trigger {
    Save,
    Key,
    Cli,
    Schedule,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum RunStatus {
    Running,
    Succeeded,
    Failed,
    Cancelled,
    /// Its process ended before it did.
    Crashed,
}

/// How something ended, or that it has not.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Ending {
    pub status: RunStatus,
    /// After a crash, the last sign of life.
    pub ended_at: Option<Timestamp>,
    pub error: Option<String>,
}

/// The nodes of a run, each by its last attempt.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Tally {
    pub succeeded: u64,
    pub failed: u64,
    pub skipped: u64,
    pub rows: u64,
    pub retries: u64,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct RunSummary {
    #[serde(flatten)]
    pub head: Head,
    #[serde(flatten)]
    pub ending: Ending,
    #[serde(flatten)]
    pub tally: Tally,
    /// Set while it waits to try again.
    pub retry_at: Option<Timestamp>,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct PastRun {
    #[serde(flatten)]
    pub summary: RunSummary,
    pub attempts: Vec<Attempt>,
    pub log: Vec<LogLine>,
    /// Whether the file says how it ended.
    #[serde(skip)]
    pub is_closed: bool,
}

/// One try at a job's step. A run that is no job has one, with no step.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attempt {
    pub step: Option<String>,
    pub number: u32,
    pub started_at: Timestamp,
    #[serde(flatten)]
    pub ending: Ending,
    pub nodes: Vec<NodeRun>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct NodeRun {
    pub id: NodeId,
    pub name: String,
    pub status: NodeStatus,
    pub started_at: Timestamp,
    pub seconds: f64,
    /// The rows written; for a test, the rows that failed.
    pub rows: Option<u64>,
    pub message: Option<String>,
    /// For a microbatch model that failed, dbt's `batch_results`.
    #[serde(default, skip_serializing_if = "Json::is_null")]
    pub batches: Json,
    /// In a job, a digest of its code and of all the code above it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub code: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum NodeStatus {
    Running,
    Succeeded,
    /// There was nothing to do.
    Unchanged,
    Warned,
    Failed,
    Skipped,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct LogLine {
    pub at: Timestamp,
    pub level: Level,
    pub text: String,
}

/// What [`NodeRun::code`] now is for each node.
pub type Digests = HashMap<NodeId, String>;

/// For each node, the seconds that it took when it succeeded, oldest first.
pub type Trends = HashMap<Arc<str>, Vec<f64>>;

impl Trigger {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

impl RunStatus {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    /// Whether it has ended with work left undone.
    pub fn fell_short(self) -> bool {
        !matches!(self, Self::Running | Self::Succeeded)
    }
}

impl NodeStatus {
    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }

    pub fn is_done(self) -> bool {
        matches!(self, Self::Succeeded | Self::Unchanged | Self::Warned)
    }
}

impl Ending {
    const NOT_YET: Self = Self { status: RunStatus::Running, ended_at: None, error: None };

    pub fn now(status: RunStatus, error: Option<String>) -> Self {
        Self { status, ended_at: Some(Timestamp::now()), error }
    }

    /// How long it took from `start`, or has taken by `now`.
    pub fn elapsed(&self, start: Timestamp, now: Timestamp) -> Duration {
        self.ended_at.unwrap_or(now).duration_since(start).try_into().unwrap_or_default()
    }
}

impl NodeRun {
    pub fn elapsed(&self) -> Duration {
        Duration::try_from_secs_f64(self.seconds).unwrap_or_default()
    }

    /// Whether it, or something that it reads, has been edited since it ran.
    pub fn is_outdated(&self, digests: &Digests) -> bool {
        self.code.as_ref().zip(digests.get(&self.id)).is_some_and(|(then, now)| then != now)
    }

    pub fn is_test(&self) -> bool {
        self.id.starts_with("test.") || self.id.starts_with("unit_test.")
    }
}

impl Tally {
    pub(super) fn count(&mut self, entry: &Entry) {
        match entry {
            // What failed or was skipped is about to be tried again.
            Entry::Attempt { number: 2.., .. } => {
                *self = Self { failed: 0, skipped: 0, retries: self.retries + 1, ..*self }
            }
            Entry::Node(node) => match node.status {
                NodeStatus::Running => {}
                NodeStatus::Failed => self.failed += 1,
                NodeStatus::Skipped => self.skipped += 1,
                NodeStatus::Succeeded | NodeStatus::Unchanged | NodeStatus::Warned => {
                    self.succeeded += 1;
                    let written = node.rows.filter(|_| !node.is_test());
                    self.rows = self.rows.saturating_add(written.unwrap_or(0));
                }
            },
            _ => {}
        }
    }
}

impl PastRun {
    /// Adds up a file. A line that makes no sense, as the last may not after a crash, is left out.
    pub(super) fn from_lines(bytes: &[u8]) -> Option<Self> {
        let lines = bytes.split(|byte| *byte == b'\n');
        let mut entries = lines.filter_map(|line| serde_json::from_slice(line).ok());
        let Some(Entry::Began(head)) = entries.next() else { return None };
        let summary =
            RunSummary { head, ending: Ending::NOT_YET, tally: Tally::default(), retry_at: None };
        let mut run = Self { summary, attempts: Vec::new(), log: Vec::new(), is_closed: false };
        let mut started = HashMap::new();
        entries.for_each(|entry| run.add(entry, &mut started));
        Some(run)
    }

    /// `started` has the place of each node of the last attempt.
    fn add(&mut self, entry: Entry, started: &mut HashMap<NodeId, usize>) {
        let summary = &mut self.summary;
        summary.tally.count(&entry);
        match (entry, self.attempts.last_mut()) {
            (Entry::Attempt { step, number, at }, _) => {
                let (ending, nodes) = (Ending::NOT_YET, Vec::new());
                self.attempts.push(Attempt { step, number, started_at: at, ending, nodes });
                summary.retry_at = None;
                started.clear();
            }
            (Entry::Node(node), Some(Attempt { nodes, .. })) => {
                let at = *started.entry(node.id.clone()).or_insert(nodes.len());
                match nodes.get_mut(at) {
                    Some(start) => *start = node,
                    None => nodes.push(node),
                }
            }
            (Entry::AttemptEnded(ending), Some(attempt)) => attempt.ending = ending,
            (Entry::Log(line), _) => self.log.push(line),
            (Entry::RetryAt(moment), _) => summary.retry_at = Some(moment),
            (Entry::Ended(ending, tally), _) => {
                summary.tally = tally;
                self.end(ending);
                self.is_closed = true;
            }
            (Entry::Began(_), _) | (_, None) => {}
        }
    }

    /// Also ends whatever was still under way.
    pub(super) fn end(&mut self, ending: Ending) {
        let last = self.attempts.last_mut();
        if let Some(attempt) = last.filter(|it| it.ending.status == RunStatus::Running) {
            attempt.ending = ending.clone();
        }
        let nodes = self.attempts.iter_mut().flat_map(|attempt| &mut attempt.nodes);
        for node in nodes.filter(|node| node.status == NodeStatus::Running) {
            node.seconds = ending.elapsed(node.started_at, node.started_at).as_secs_f64();
            (node.status, node.message) = (NodeStatus::Failed, Some("cut off".to_owned()));
        }
        (self.summary.ending, self.summary.retry_at) = (ending, None);
    }
}

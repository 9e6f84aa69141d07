//! Every run, in a file of its own that only grows.
//!
//! The process that runs holds a lock on the file, so any reader can tell a run that is under way
//! from one that crashed. Nothing here touches the warehouse.

mod journal;
mod model;
mod results;
mod retention;

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, BufRead, BufReader, Read, Seek, SeekFrom, Write};
use std::os::unix::fs::DirEntryExt;
use std::path::{Path, PathBuf};

use jiff::Timestamp;

pub use self::journal::Journal;
use self::model::Entry;
pub use self::model::{
    Attempt, Digests, Ending, Head, LogLine, NodeRun, NodeStatus, PastRun, RunId, RunStatus,
    RunSummary, Tally, Trends, Trigger,
};
use super::store::Store;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::NodeId;
use crate::project::{NodeIndex, Project, md5};

/// The version of the format is in the name.
const FOLDER: &str = "runs-v1";
/// The end of a file that is sure to hold its last entry.
const TAIL_BYTES: u64 = 32 << 10;

const TREND_POINTS: usize = 20;
/// How far back trends look.
const TREND_RUNS: usize = 200;
const TREND_BYTES: u64 = 16 << 20;

/// How far back the last results of tests are looked for.
const TESTED_RUNS: usize = 100;

pub struct History {
    folder: PathBuf,
    /// Runs that have ended, by their id and their file's inode.
    ended: HashMap<(RunId, u64), RunSummary>,
}

/// `ID.GROUP.jsonl`. Each group has room of its own, so that saves never push out a job's runs.
struct RunFile {
    id: RunId,
    group: String,
    inode: u64,
    path: PathBuf,
}

fn job_group(job: &str) -> String {
    format!("job-{job}")
}

fn cancel_marker(folder: &Path, id: RunId) -> PathBuf {
    folder.join(format!("{id}.cancel"))
}

/// Covers `nodes` and all above them.
pub fn digests(project: &Project, nodes: impl Iterator<Item = NodeIndex> + Clone) -> Digests {
    let mut wanted = project.graph.ancestors(nodes.clone(), usize::MAX);
    wanted.extend(nodes);
    let mut digests = Digests::new();
    for index in project.graph.order().iter().copied().filter(|it| wanted.contains(it)) {
        let parents = project.graph.parents(index);
        let above = parents.filter_map(|parent| digests.get(&project.nodes[parent].id));
        let mut parts: Vec<_> = above.map(String::as_str).collect();
        parts.sort_unstable();
        let digest = md5(&(parts.concat() + project.fingerprint(index)));
        digests.insert(project.nodes[index].id.clone(), digest);
    }
    digests
}

impl History {
    pub fn of(project_dir: &Path) -> Self {
        Self { folder: Store::of(project_dir).folder.join(FOLDER), ended: HashMap::new() }
    }

    /// How each test fared when it last ran on `target`.
    pub fn last_tests(&mut self, target: &str) -> HashMap<NodeId, NodeRun> {
        let runs = self.list(None, TESTED_RUNS).into_iter().rev();
        let runs = runs.filter(|run| run.head.target == target);
        let attempts =
            runs.filter_map(|run| self.read(run.head.id).ok()).flat_map(|it| it.attempts);
        let nodes = attempts.flat_map(|attempt| attempt.nodes);
        let tests = nodes.filter(|node| node.is_test() && node.status != NodeStatus::Skipped);
        tests.map(|test| (test.id.clone(), test)).collect()
    }

    /// The newest first.
    fn files(&self) -> Vec<RunFile> {
        let file = |entry: fs::DirEntry| {
            let name = entry.file_name().into_string().ok()?;
            let (id, group) = name.strip_suffix(".jsonl")?.split_once('.')?;
            let (group, inode, path) = (group.to_owned(), entry.ino(), entry.path());
            Some(RunFile { id: id.parse().ok()?, group, inode, path })
        };
        let entries = fs::read_dir(&self.folder).into_iter().flatten().flatten();
        let mut files: Vec<_> = entries.filter_map(file).collect();
        files.sort_unstable_by_key(|file| std::cmp::Reverse(file.id));
        files
    }

    /// The newest runs, of one job or of any kind.
    pub fn list(&mut self, job: Option<&str>, limit: usize) -> Vec<RunSummary> {
        let (files, group) = (self.files(), job.map(job_group));
        if self.ended.len() > 2 * files.len() {
            self.ended.clear();
        }
        let wanted = files.iter().filter(|file| group.as_ref().is_none_or(|it| *it == file.group));
        wanted.filter_map(|file| self.summary(file)).take(limit).collect()
    }

    fn summary(&mut self, file: &RunFile) -> Option<RunSummary> {
        if let Some(known) = self.ended.get(&(file.id, file.inode)) {
            return Some(known.clone());
        }
        let summary = file.read(TAIL_BYTES).ok()??.summary;
        if summary.ending.status != RunStatus::Running {
            self.ended.insert((file.id, file.inode), summary.clone());
        }
        Some(summary)
    }

    pub fn read(&self, id: RunId) -> Result<PastRun> {
        let file = self.files().into_iter().find(|file| file.id == id).ok_or_else(|| {
            Diagnostic::error(format!("history has no run {id}"))
                .hint("list them with `dabble runs`")
        })?;
        let run = file.read(u64::MAX).map_err(|error| Diagnostic::io("read", &file.path, error))?;
        run.ok_or_else(|| Diagnostic::io("read", &file.path, "it is damaged"))
    }

    /// How long each node of a run took in it and in the runs before it, on the same target.
    pub fn trends(&self, run: &PastRun) -> Trends {
        let (head, nodes) = (&run.summary.head, run.attempts.iter().flat_map(|it| &it.nodes));
        let mut trends: Trends = nodes.map(|node| (node.id.clone(), Vec::new())).collect();
        let mut budget = TREND_BYTES;
        for file in self.files().iter().filter(|file| file.id <= head.id).take(TREND_RUNS) {
            if budget == 0 || trends.values().all(|points| points.len() == TREND_POINTS) {
                break;
            }
            budget = budget.saturating_sub(file.bytes());
            let earlier = file.read(u64::MAX).ok().flatten();
            let earlier = earlier.filter(|it| it.summary.head.target == head.target);
            let nodes = earlier.iter().flat_map(|it| &it.attempts).flat_map(|it| &it.nodes);
            for node in nodes.rev().filter(|node| node.status == NodeStatus::Succeeded) {
                let points = trends.get_mut(&node.id).filter(|it| it.len() < TREND_POINTS);
                points.into_iter().for_each(|points| points.insert(0, node.seconds));
            }
        }
        trends
    }

    /// Asks whichever process is running a job to stop it.
    pub fn ask_to_cancel(&self, id: RunId) -> Result<()> {
        let marker = cancel_marker(&self.folder, id);
        fs::write(&marker, "").map_err(|error| Diagnostic::io("write", &marker, error))
    }

    /// Writes down that a job's last run crashed, if it did and nobody has yet.
    pub fn close_crashed(&self, job: &str) -> Option<PastRun> {
        let group = job_group(job);
        let file = self.files().into_iter().find(|file| file.group == group)?;
        let has_crashed = |it: &PastRun| !it.is_closed && it.summary.ending.status.fell_short();
        file.read(TAIL_BYTES).ok()?.filter(has_crashed)?;
        // Two schedulers that start together both find it, and only one is to say so.
        let _only_one = File::open(&self.folder).and_then(|it| it.lock().map(|()| it)).ok()?;
        let run = file.read(u64::MAX).ok()?.filter(has_crashed)?;
        let entry = Entry::Ended(run.summary.ending.clone(), run.summary.tally);
        // The last line may have been cut short.
        let line = format!("\n{}\n", serde_json::to_string(&entry).ok()?);
        File::options().append(true).open(&file.path).ok()?.write_all(line.as_bytes()).ok()?;
        Some(run)
    }
}

fn is_locked(file: &File) -> bool {
    matches!(file.try_lock_shared(), Err(TryLockError::WouldBlock))
}

impl RunFile {
    fn bytes(&self) -> u64 {
        fs::metadata(&self.path).map_or(0, |found| found.len())
    }

    /// Reads the first line and up to `tail` bytes of the end. `None` if there is no run in it.
    fn read(&self, tail: u64) -> io::Result<Option<PastRun>> {
        let file = File::open(&self.path)?;
        // Before reading, so that a run that ends meanwhile is not taken for one that crashed.
        let is_alive = is_locked(&file);
        let (found, mut reader, mut bytes) = (file.metadata()?, BufReader::new(file), Vec::new());
        let head = reader.read_until(b'\n', &mut bytes)? as u64;
        reader.seek(SeekFrom::Start(head.max(found.len().saturating_sub(tail))))?;
        reader.read_to_end(&mut bytes)?;
        let mut run = PastRun::from_lines(&bytes);
        if let Some(run) = run.as_mut().filter(|run| !run.is_closed && !is_alive) {
            let ended_at = Timestamp::try_from(found.modified()?).ok();
            let error = Some("its process ended before it did".to_owned());
            run.end(Ending { status: RunStatus::Crashed, ended_at, error });
        }
        Ok(run)
    }
}

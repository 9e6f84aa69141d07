//! Writes one run's file as it happens.

use std::collections::VecDeque;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::{FileExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use parking_lot::Mutex;
use rustix::fs::OFlags;

use super::model::{Digests, Entry};
use super::{
    Ending, Head, History, LogLine, NodeRun, RunId, Tally, Trigger, cancel_marker, job_group,
    retention,
};
use crate::compile::Message;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::Level;
use crate::engine::store::Store;
use crate::engine::{NodeResult, Progress, Report};
use crate::project::{Project, Secrets};

/// Holds the last id that was given out.
const COUNTER: &str = "last";

/// Once a run has logged this much, only the last lines of each attempt are kept.
const LOG_BYTES: usize = 1 << 20;
const LAST_LINES: usize = 100;
const LONGEST_TEXT: usize = 4000;

/// Keeps nothing until it has been started, nor if that failed: no run depends on its history.
#[derive(Default)]
pub struct Journal {
    project: OnceLock<Arc<Project>>,
    /// Looked for only once there is text to write, which most saves have none of.
    secrets: OnceLock<Secrets>,
    /// Of the nodes that a job's step is running.
    digests: Mutex<Digests>,
    open: Mutex<Option<Open>>,
}

struct Open {
    id: RunId,
    folder: PathBuf,
    file: File,
    unwritten: Vec<u8>,
    tally: Tally,
    logged_bytes: usize,
    last_lines: VecDeque<LogLine>,
    lines_left_out: u64,
}

impl Head {
    /// For a run that starts now. It gets its id from [`Journal::start`].
    pub fn new(project: &Project, trigger: Trigger, title: impl Into<String>) -> Self {
        let (title, target) = (title.into(), project.globals.target().name.clone());
        let (id, job, verb, resumes) = Default::default();
        Self { id, trigger, title, job, verb, target, started_at: Timestamp::now(), resumes }
    }
}

impl Journal {
    /// The error is a warning that the run will not be remembered.
    pub fn start(&self, project: &Arc<Project>, head: Head) -> Result<RunId> {
        let project_dir =
            &self.project.get_or_init(|| Arc::clone(project)).globals.options.project_dir;
        let history = History::of(project_dir);
        let group = match (&head.job, head.trigger) {
            (Some(job), _) => job_group(job),
            (None, Trigger::Save) => "save".to_owned(),
            (None, _) => "build".to_owned(),
        };
        let (id, file) = create(project_dir, &history, &group).map_err(|error| {
            Diagnostic::warning(format!("this run will not be kept in .dabble/: {error}"))
        })?;
        let (unwritten, tally, logged_bytes, last_lines, lines_left_out) = Default::default();
        let folder = history.folder;
        let mut open =
            Open { id, folder, file, unwritten, tally, logged_bytes, last_lines, lines_left_out };
        let (at, is_job) = (head.started_at, head.job.is_some());
        open.add(&Entry::Began(Head { id, title: shortened(head.title), ..head }));
        if !is_job {
            open.add(&Entry::Attempt { step: None, number: 1, at });
        }
        open.flush();
        *self.open.lock() = Some(open);
        Ok(id)
    }

    /// Replaces the project's secrets in text that is about to be kept, shown or sent.
    pub fn hide_secrets(&self, text: &str) -> String {
        match self.project.get() {
            Some(project) => self.secrets.get_or_init(|| Secrets::of(project)).hide(text),
            None => text.to_owned(),
        }
    }

    fn fit(&self, text: &str) -> String {
        shortened(self.hide_secrets(text))
    }

    fn with(&self, work: impl FnOnce(&mut Open)) {
        if let Some(open) = &mut *self.open.lock() {
            work(open);
        }
    }

    /// Takes note of all that goes to `report`.
    pub fn listen(self: &Arc<Self>, report: Report) -> Report {
        let journal = Arc::clone(self);
        Arc::new(move |progress| {
            journal.note(&progress);
            report(progress);
        })
    }

    pub fn expect_code(&self, digests: Digests) {
        *self.digests.lock() = digests;
    }

    pub fn node_run(&self, result: &NodeResult) -> NodeRun {
        NodeRun { code: self.digests.lock().get(&result.node.id).cloned(), ..NodeRun::of(result) }
    }

    fn note(&self, progress: &Progress<'_>) {
        match progress {
            // Tests are many and quick, so they cost no write of their own.
            Progress::Started(node) if !node.resource.is_test() => {
                self.with(|open| open.write(&Entry::Node(NodeRun::starting(node))))
            }
            Progress::Finished(result) => {
                let node = self.node_run(result);
                let node = NodeRun { message: node.message.map(|it| self.fit(&it)), ..node };
                let write = if node.is_test() { Open::add } else { Open::write };
                self.with(|open| write(open, &Entry::Node(node)));
                result.problem().inspect(|problem| self.problem(problem));
            }
            Progress::Message(Message::Info(text)) => self.log(Level::Info, text),
            Progress::Message(Message::Warning(warning)) => self.problem(warning),
            Progress::Waiting(Some(holder)) => {
                self.log(Level::Warning, &format!("waiting: {holder}"))
            }
            _ => {}
        }
    }

    pub fn problem(&self, problem: &Diagnostic) {
        let level = if problem.is_error() { Level::Error } else { Level::Warning };
        let notes = problem.notes.iter().map(|note| format!("\n{note}"));
        self.log(level, &notes.fold(problem.to_string(), |text, note| text + &note));
    }

    pub fn log(&self, level: Level, text: &str) {
        self.with(|open| open.log(LogLine { at: Timestamp::now(), level, text: self.fit(text) }));
    }

    pub fn begin_attempt(&self, step: &str, number: u32) {
        let (step, at) = (Some(step.to_owned()), Timestamp::now());
        self.with(|open| open.write(&Entry::Attempt { step, number, at }));
    }

    pub fn end_attempt(&self, ending: &Ending) {
        self.with(|open| {
            open.add_last_lines();
            open.write(&Entry::AttemptEnded(self.fit_ending(ending)));
        });
    }

    pub fn await_retry(&self, moment: Timestamp) {
        self.with(|open| open.write(&Entry::RetryAt(moment)));
    }

    /// See [`History::ask_to_cancel`].
    pub fn is_asked_to_cancel(&self) -> bool {
        self.open.lock().as_ref().is_some_and(|open| cancel_marker(&open.folder, open.id).exists())
    }

    fn fit_ending(&self, ending: &Ending) -> Ending {
        Ending { error: ending.error.as_deref().map(|error| self.fit(error)), ..*ending }
    }

    pub fn finish(&self, ending: &Ending) {
        let Some(mut open) = self.open.lock().take() else { return };
        open.add_last_lines();
        open.write(&Entry::Ended(self.fit_ending(ending), open.tally));
        let bytes = open.file.metadata().map_or(0, |found| found.len());
        if retention::is_sweep_due(open.id, bytes) {
            History { folder: open.folder, ended: Default::default() }.sweep();
        }
    }
}

/// Makes and locks the file of the next run.
fn create(project_dir: &Path, history: &History, group: &str) -> io::Result<(RunId, File)> {
    let mut options = File::options();
    options.read(true).write(true).create(true).truncate(false);
    // It may have come with the project, as a link to some file that must stay as it is.
    options.custom_flags(OFlags::NOFOLLOW.bits().cast_signed());
    let path = history.folder.join(COUNTER);
    let mut counter = options.open(&path).or_else(|error| match error.kind() {
        ErrorKind::NotFound => {
            Store::of(project_dir).prepare().map_err(io::Error::other)?;
            fs::create_dir_all(&history.folder).and_then(|()| options.open(&path))
        }
        _ => Err(error),
    })?;
    counter.lock()?;
    let mut digits = [0; 10];
    let counted = counter.read_exact(&mut digits).ok();
    let last = counted.and_then(|()| str::from_utf8(&digits).ok()?.parse().ok());
    let id = last.or_else(|| Some(history.files().first()?.id)).unwrap_or(0).saturating_add(1);
    counter.write_all_at(format!("{id:010}").as_bytes(), 0)?;
    let file = File::create_new(history.folder.join(format!("{id}.{group}.jsonl")))?;
    file.lock()?;
    Ok((id, file))
}

fn shortened(mut text: String) -> String {
    if text.len() > LONGEST_TEXT {
        text.truncate(text.floor_char_boundary(LONGEST_TEXT));
        text.push('…');
    }
    text
}

impl Open {
    fn add(&mut self, entry: &Entry) {
        self.tally.count(entry);
        // Plain data cannot fail to be written to memory.
        let _ = serde_json::to_writer(&mut self.unwritten, entry);
        self.unwritten.push(b'\n');
    }

    fn flush(&mut self) {
        // A full disk is no reason to stop what may not even need it.
        let _ = self.file.write_all(&self.unwritten);
        self.unwritten.clear();
    }

    fn write(&mut self, entry: &Entry) {
        self.add(entry);
        self.flush();
    }

    fn log(&mut self, line: LogLine) {
        if self.logged_bytes < LOG_BYTES {
            let before = self.unwritten.len();
            self.add(&Entry::Log(line));
            self.logged_bytes += self.unwritten.len() - before;
            return self.flush();
        }
        if self.last_lines.len() == LAST_LINES {
            self.last_lines.pop_front();
            self.lines_left_out += 1;
        }
        self.last_lines.push_back(line);
    }

    fn add_last_lines(&mut self) {
        let left_out = std::mem::take(&mut self.lines_left_out);
        if let Some(first) = self.last_lines.front().filter(|_| left_out > 0) {
            let text = format!("… {left_out} lines are left out");
            self.add(&Entry::Log(LogLine { at: first.at, level: Level::Warning, text }));
        }
        std::mem::take(&mut self.last_lines).into_iter().for_each(|it| self.add(&Entry::Log(it)));
    }
}

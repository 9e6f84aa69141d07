//! Reads history for the client, on a thread of its own. Other processes write to it too, so it is
//! looked at again and again for as long as any of it is on show.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::{RecvTimeoutError, Sender, unbounded};
use jiff::Timestamp;

use crate::engine::history::{History, RunId, RunStatus, RunSummary, Trends, Trigger};
use crate::engine::live::board::Board;
use crate::engine::protocol::{Event, JobState, Level, RunNews, Watched};
use crate::engine::spawn;
use crate::project::dabble_yml::Job;

const LISTED_RUNS: usize = 300;
/// How many of the newest runs are followed to their end.
const FOLLOWED_RUNS: usize = 50;
const WHILE_WATCHED: Duration = Duration::from_millis(200);
const FOR_JOBS_ALONE: Duration = Duration::from_secs(1);

pub enum Note {
    Watch(Watched),
    Jobs(Vec<Arc<Job>>),
    /// Something has just happened.
    Look,
}

struct Archive {
    history: History,
    board: Arc<Board>,
    watched: Watched,
    jobs: Vec<Arc<Job>>,
    sent_jobs: Vec<JobState>,
    sent_list: Option<Vec<RunSummary>>,
    /// Those of the watched run, while it is under way.
    trends: Option<Arc<Trends>>,
    /// The commands and scheduled runs that had ended at the last look.
    ended: Option<Vec<RunId>>,
    on_end: Sender<()>,
}

/// The thread ends with the last sender. `on_end` hears of runs that may be other processes'.
pub fn start(project_dir: &Path, board: &Arc<Board>, on_end: Sender<()>) -> Sender<Note> {
    let (history, board, (notes, inbox)) =
        (History::of(project_dir), Arc::clone(board), unbounded());
    let (watched, jobs, sent_jobs, sent_list, trends, ended) = Default::default();
    let mut archive =
        Archive { history, board, watched, jobs, sent_jobs, sent_list, trends, ended, on_end };
    spawn("archive", move || {
        loop {
            let patience = match archive.watched {
                Watched::Nothing if archive.jobs.is_empty() => Duration::MAX,
                Watched::Nothing => FOR_JOBS_ALONE,
                Watched::List | Watched::Run(_) => WHILE_WATCHED,
            };
            match inbox.recv_timeout(patience) {
                Err(RecvTimeoutError::Disconnected) => return,
                first => first.into_iter().chain(inbox.try_iter()).for_each(|it| archive.take(it)),
            }
            archive.look(Timestamp::now());
        }
    });
    notes
}

impl Archive {
    fn take(&mut self, note: Note) {
        match note {
            Note::Watch(watched) => {
                (self.watched, self.sent_list, self.trends) = (watched, None, None)
            }
            Note::Jobs(jobs) => self.jobs = jobs,
            Note::Look => {}
        }
    }

    fn send(&self, news: RunNews) {
        self.board.send(Event::Runs(news));
    }

    fn notice_endings(&mut self) {
        let is_over = |run: &RunSummary| {
            matches!(run.head.trigger, Trigger::Cli | Trigger::Schedule)
                && run.ending.status != RunStatus::Running
        };
        let runs = self.history.list(None, FOLLOWED_RUNS).into_iter();
        let ended: Vec<_> = runs.filter(is_over).map(|run| run.head.id).collect();
        if self.ended.as_ref().is_some_and(|known| ended.iter().any(|id| !known.contains(id))) {
            let _ = self.on_end.send(());
        }
        self.ended = Some(ended);
    }

    fn look(&mut self, now: Timestamp) {
        self.notice_endings();
        let jobs: Vec<_> = self.jobs.iter().map(|job| state(job, &mut self.history, now)).collect();
        if jobs != self.sent_jobs {
            self.send(RunNews::Jobs(jobs.clone()));
            self.sent_jobs = jobs;
        }
        match self.watched {
            Watched::Nothing => {}
            Watched::List => self.look_at_list(now),
            Watched::Run(id) => self.look_at_run(id, now),
        }
    }

    fn look_at_list(&mut self, now: Timestamp) {
        let runs = self.history.list(None, LISTED_RUNS);
        let is_moving = runs.iter().any(|run| run.ending.status == RunStatus::Running);
        if is_moving || self.sent_list.as_ref() != Some(&runs) {
            self.sent_list = Some(runs.clone());
            self.send(RunNews::List { runs, now });
        }
    }

    fn look_at_run(&mut self, id: RunId, now: Timestamp) {
        let read = self.history.read(id).inspect_err(|error| self.board.log(Level::Error, error));
        let is_over = !read.as_ref().is_ok_and(|it| it.summary.ending.status == RunStatus::Running);
        if is_over {
            (self.watched, self.trends) = (Watched::Nothing, None);
        }
        let Ok(run) = read else { return };
        let mut nodes = run.attempts.iter().flat_map(|attempt| &attempt.nodes);
        let known = self.trends.take().filter(|it| nodes.all(|node| it.contains_key(&node.id)));
        let trends = known.unwrap_or_else(|| Arc::new(self.history.trends(&run)));
        self.trends = Some(Arc::clone(&trends));
        self.send(RunNews::Run { run: Arc::new(run), trends, now });
    }
}

fn state(job: &Job, history: &mut History, now: Timestamp) -> JobState {
    let next = job.schedule.as_ref().and_then(|schedule| schedule.next_after(now));
    let rounded = |next: Timestamp| match next.duration_since(now).as_secs().unsigned_abs() + 1 {
        seconds @ ..60 => Duration::from_secs(seconds),
        seconds => Duration::from_mins(seconds.div_ceil(60)),
    };
    JobState {
        name: job.name.clone(),
        location: job.location.clone(),
        schedule: job.schedule.as_ref().map(ToString::to_string),
        next_in: next.map(rounded),
        last: history.list(Some(&job.name), 1).pop().map(|run| (run.head.id, run.ending.status)),
    }
}

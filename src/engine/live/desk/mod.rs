//! Jobs in the workbench: launching them, serving their schedules, and retrying past runs.

mod archive;
mod onlooker;

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, never, tick, unbounded};
use jiff::Timestamp;
use parking_lot::Mutex;

use self::archive::Note;
use super::build::Goal;
use super::{Live, Shared};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::history::{History, RunId, Trigger};
use crate::engine::jobs::{self, Launcher, Order, Workplace};
use crate::engine::protocol::{Event, Level, RunNews, RunsRequest, Scope};
use crate::project::Project;

const LOOK_EVERY: Duration = Duration::from_millis(250);

/// Each part is made when it is first needed, so that a project with no jobs pays for none.
#[derive(Default)]
pub struct Desk {
    archive: Option<Sender<Note>>,
    endings: Option<Receiver<()>>,
    /// With what its jobs need to know of the project on show.
    launcher: Option<(Launcher, Arc<Mutex<Shared>>)>,
    /// While schedules are served: the project as it last was without errors, and the beat.
    serving: Option<(Arc<Project>, Receiver<Instant>)>,
}

fn first_error(project: &Project) -> Result<()> {
    project.errors().next().cloned().map_or(Ok(()), Err)
}

impl Desk {
    pub fn beat(&self) -> Receiver<Instant> {
        self.serving.as_ref().map_or_else(never, |(_, beat)| beat.clone())
    }

    /// Tells when a run that may be another process's has ended.
    pub fn endings(&self) -> Receiver<()> {
        self.endings.clone().unwrap_or_else(never)
    }

    pub fn cancel(&self) {
        self.launcher.iter().for_each(|(launcher, _)| launcher.cancel_all());
    }

    /// Stops all jobs and schedules, and waits for them.
    pub fn close(&mut self, shared: &Shared) {
        self.launcher = None;
        if self.serving.take().is_some() {
            shared.board.send(Event::Runs(RunNews::ServesSchedules(false)));
        }
    }

    /// Takes note of the project as it now is.
    pub fn follow(&mut self, shared: &Shared) {
        let jobs = jobs::all(&shared.project);
        if !jobs.is_empty() || self.archive.is_some() {
            let _ = self.archive(shared).send(Note::Jobs(jobs));
        }
        self.launcher.iter().for_each(|(_, known)| *known.lock() = shared.clone());
        if let Some((project, _)) = &mut self.serving
            && first_error(&shared.project).is_ok()
        {
            *project = Arc::clone(&shared.project);
        }
    }

    fn archive(&mut self, shared: &Shared) -> &Sender<Note> {
        let project_dir = &shared.project.globals.options.project_dir;
        self.archive.get_or_insert_with(|| {
            let (on_end, endings) = unbounded();
            self.endings = Some(endings);
            archive::start(project_dir, &shared.board, on_end)
        })
    }

    fn launcher(&mut self, shared: &Shared) -> &mut Launcher {
        let archive = self.archive(shared).clone();
        let make = || {
            let workplace = Arc::new(Workplace::beside(&shared.project, &shared.writer));
            let known = Arc::new(Mutex::new(shared.clone()));
            (
                Launcher::new(
                    Arc::clone(&workplace),
                    onlooker::audience(&known, workplace, archive),
                ),
                known,
            )
        };
        &mut self.launcher.get_or_insert_with(make).0
    }

    pub fn serve_schedules(&mut self, shared: &Shared) {
        let Some((project, _)) = self.serving.clone() else { return };
        let launched = self.launcher(shared).serve_schedules(&project, Timestamp::now());
        launched.into_iter().for_each(|ended| await_job(shared, ended));
    }

    fn launch(&mut self, shared: &Shared, name: &str, resumes: Option<RunId>) -> Result<()> {
        let project = &shared.project;
        first_error(project).map_err(|error| error.hint("no job runs until this is put right"))?;
        let order = Order::by_hand(project, name, Trigger::Key, resumes.map(Some))?;
        await_job(shared, self.launcher(shared).launch(order));
        Ok(())
    }
}

/// Makes a job count among the engine's tasks, after which it takes stock and lets the file go.
fn await_job(shared: &Shared, ended: Receiver<()>) {
    shared.spawn("job", move |_| _ = ended.recv());
}

impl Live {
    pub(super) fn answer_about_runs(&mut self, request: RunsRequest) {
        if let Err(error) = self.try_answer_about_runs(request) {
            self.shared.board.log(Level::Error, error);
        }
    }

    fn try_answer_about_runs(&mut self, request: RunsRequest) -> Result<()> {
        let (shared, desk) = (&self.shared, &mut self.desk);
        let options = &shared.project.globals.options;
        match request {
            RunsRequest::Watch(watched) => _ = desk.archive(shared).send(Note::Watch(watched)),
            RunsRequest::Launch(name) => desk.launch(shared, &name, None)?,
            RunsRequest::Retry(id) => self.retry(id)?,
            RunsRequest::Cancel(id) => History::of(&options.project_dir).ask_to_cancel(id)?,
            RunsRequest::ServeSchedules(on) => {
                on.then(|| first_error(&shared.project)).transpose()?;
                desk.serving = on.then(|| (Arc::clone(&shared.project), tick(LOOK_EVERY)));
                shared.board.send(Event::Runs(RunNews::ServesSchedules(on)));
                desk.serve_schedules(shared);
            }
            RunsRequest::Mishap(mishap) => {
                let news = options.mishaps.map(|cause| cause(&options.project_dir, mishap));
                if let Some(news) = news.transpose()? {
                    shared.board.send(Event::Runs(RunNews::Mishap(news)));
                }
            }
        }
        Ok(())
    }

    fn retry(&mut self, id: RunId) -> Result<()> {
        let run = History::of(&self.project_dir()).read(id)?;
        let head = &run.summary.head;
        if let Some(job) = &head.job {
            return self.desk.launch(&self.shared, job, Some(id));
        }
        let is_a_build =
            |verb: &str| ["build", "ingest", "run", "test", "seed", "snapshot"].contains(&verb);
        let nodes = run.attempts.iter().flat_map(|attempt| &attempt.nodes);
        let nodes: Vec<_> =
            nodes.filter(|it| !it.status.is_done()).map(|it| it.id.clone()).collect();
        let obstacle = if head.target != self.shared.project.globals.target().name {
            format!("it was on the target `{}`", head.target)
        } else if !head.verb.as_deref().is_none_or(is_a_build) {
            "it was no build".to_owned()
        } else if nodes.is_empty() {
            "none of its nodes failed".to_owned()
        } else {
            self.begin(Goal::Build { scope: Scope::LeftBy(id, nodes), full_refresh: false });
            return Ok(());
        };
        Err(Diagnostic::error(format!("run {id} cannot be retried here: {obstacle}")))
    }
}

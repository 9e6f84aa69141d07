//! Shows a job's steps in the workbench, as if they were its own builds.

use std::sync::Arc;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use super::archive::Note;
use crate::engine::history::{Ending, Head, RunStatus, Trigger};
use crate::engine::jobs::{Audience, News, Workplace};
use crate::engine::live::board::Surveyed;
use crate::engine::live::{Shared, build, deltas, loads, reads, survey};
use crate::engine::protocol::{Event, Level, RunNews, Summary};
use crate::engine::{NodeResult, Progress, summarize};
use crate::project::Node;
use crate::warehouse::Cancel;

struct Onlooker {
    known: Arc<Mutex<Shared>>,
    workplace: Arc<Workplace>,
    archive: Sender<Note>,
    step: Mutex<Step>,
}

/// The step that has the turn.
#[derive(Default)]
struct Step {
    title: String,
    /// Its nodes, from when they are planned until they have run.
    planned: Option<Vec<Arc<Node>>>,
    has_run_nodes: bool,
}

pub fn audience(
    known: &Arc<Mutex<Shared>>,
    workplace: Arc<Workplace>,
    archive: Sender<Note>,
) -> Audience {
    let on_load = Some(loads::watcher(&known.lock().board));
    let (known, step) = (Arc::clone(known), Mutex::default());
    let watching = Arc::new(Onlooker { known, workplace, archive, step });
    let listening = Arc::clone(&watching);
    Audience {
        report: Arc::new(move |progress| watching.see(progress)),
        on_load,
        hear: Arc::new(move |news| listening.hear(news)),
    }
}

impl Onlooker {
    fn see(&self, progress: Progress<'_>) {
        let shared = self.known.lock().clone();
        match &progress {
            Progress::Message(_) | Progress::Waiting(_) => {}
            // What becomes of a node on another target says nothing of it on this one.
            _ if !self.workplace.is_on_show() => return,
            Progress::Planned(nodes) => {
                let mut step = self.step.lock();
                step.planned = Some(nodes.iter().copied().cloned().collect());
                deltas::forget(&shared);
                shared
                    .board
                    .send(Event::RunStarted { cause: step.title.clone(), steps: nodes.len() });
            }
            // The step keeps a catalog of its own.
            Progress::Finished(result) if !result.node.resource.is_test() => {
                shared.database.catalog.forget()
            }
            _ => {}
        }
        build::observe(&shared, &Cancel::default(), progress);
    }

    fn hear(&self, news: News<'_>) {
        let shared = self.known.lock().clone();
        let board = &shared.board;
        let at_step = |job: &str, step: Option<&str>| {
            let (job, step) = (job.to_owned(), step.map(str::to_owned));
            board.send(Event::Runs(RunNews::Step { job, step }));
        };
        match news {
            News::Scheduled(_) => {}
            News::Began(head) => {
                at_step(&head.title, Some("waiting"));
                if head.trigger == Trigger::Key {
                    board.send(Event::Runs(RunNews::Launched(head.id)));
                }
            }
            News::StepBegan { job, step, .. } => {
                *self.step.lock() = Step { title: format!("{job} · {step}"), ..Step::default() };
                at_step(job, Some(step));
            }
            // It is in the run's own log, and could flood this one.
            News::Output(_) => return,
            News::Ran(results, elapsed) => {
                if self.step.lock().planned.take().is_some() {
                    board.send(Event::RunFinished(summarize(results, elapsed)));
                    after_nodes(&shared, results);
                }
                self.step.lock().has_run_nodes = true;
            }
            News::StepEnded(_) => self.after_step(&shared),
            News::Remark(text) => board.log(Level::Info, text),
            News::Problem(problem) if problem.is_error() => board.log(Level::Error, problem),
            News::Problem(warning) => board.log(Level::Warning, warning),
            News::Ended(head, ending) => {
                at_step(&head.title, None);
                let level =
                    if ending.status == RunStatus::Failed { Level::Error } else { Level::Info };
                board.log(level, verdict(head, ending));
            }
        }
        let _ = self.archive.send(Note::Look);
    }

    fn after_step(&self, shared: &Shared) {
        let step = std::mem::take(&mut *self.step.lock());
        if let Some(nodes) = step.planned {
            shared.board.set(nodes.iter().map(|node| build::interrupted(node)).collect());
            shared
                .board
                .send(Event::RunFinished(Summary { cancelled: true, ..Summary::default() }));
        }
        // A command or a macro may have changed anything.
        if !step.has_run_nodes {
            shared.board.set_surveyed(Surveyed::BeforeAWrite);
        }
    }
}

fn verdict(head: &Head, ending: &Ending) -> String {
    let cause = ending.error.as_ref().map(|error| format!(": {error}")).unwrap_or_default();
    format!("run {} of {} {}{cause}", head.id, head.title, ending.status.name())
}

fn after_nodes(shared: &Shared, results: &[NodeResult]) {
    // The step read the project for itself, so its nodes may have other places in this one.
    let placed = |result: &NodeResult| {
        Some(NodeResult { index: shared.project.index_of(&result.node.id)?, ..result.clone() })
    };
    let results: Vec<_> = results.iter().filter_map(placed).collect();
    deltas::note_timeline(shared, &results);
    reads::show_again(shared, |id| results.iter().all(|result| result.node.id != *id));
    survey::after_run(shared, &results);
}

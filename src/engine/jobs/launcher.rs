//! Runs jobs side by side, each on a thread of its own.

use std::sync::Arc;
use std::thread::JoinHandle;

use crossbeam_channel::{Receiver, bounded};
use jiff::Timestamp;

use super::order::{Order, Resumption};
use super::{Audience, News, Scheduler, Workplace, runner};
use crate::engine::history::Trigger;
use crate::engine::{FIRST_THREAD, spawn};
use crate::project::Project;
use crate::warehouse::Cancel;

/// Dropping it stops its jobs, and waits for them.
pub struct Launcher {
    workplace: Arc<Workplace>,
    audience: Audience,
    /// Once schedules have been served.
    scheduler: Option<Scheduler>,
    running: Vec<(Cancel, JoinHandle<()>)>,
}

impl Launcher {
    pub fn new(workplace: Arc<Workplace>, audience: Audience) -> Self {
        Self { workplace, audience, scheduler: None, running: Vec::new() }
    }

    /// Gives a channel that closes when the run is over.
    pub fn launch(&mut self, order: Order) -> Receiver<()> {
        let (workplace, audience) = (Arc::clone(&self.workplace), self.audience.clone());
        let (running, ended) = bounded(0);
        self.spawn(move |stop| {
            runner::run(&workplace, &audience, order, stop);
            drop(running);
        });
        ended
    }

    fn spawn(&mut self, work: impl FnOnce(&Cancel) + Send + 'static) {
        self.running.retain(|(_, thread)| !thread.is_finished());
        let stop = Cancel::default();
        self.running.push((stop.clone(), spawn(FIRST_THREAD, move || work(&stop))));
    }

    /// Launches whatever is due at `now`.
    pub fn serve_schedules(&mut self, project: &Arc<Project>, now: Timestamp) -> Vec<Receiver<()>> {
        if self.scheduler.is_none() {
            self.report_crashes(project);
        }
        let mut launched = Vec::new();
        for claim in self.scheduler.get_or_insert_default().claim_due(project, now) {
            match claim {
                Ok(claim) => launched.push(self.launch(Order {
                    project: Arc::clone(project),
                    claim,
                    trigger: Trigger::Schedule,
                    resumption: Resumption::default(),
                })),
                Err(error) => (self.audience.hear)(News::Problem(&error)),
            }
        }
        launched
    }

    /// A crash should not go unreported until its job is next due.
    fn report_crashes(&mut self, project: &Arc<Project>) {
        let (project, audience) = (Arc::clone(project), self.audience.clone());
        self.spawn(move |stop| {
            for job in super::all(&project) {
                runner::report_crash(&project, &job, &audience, stop);
            }
        });
    }

    pub fn cancel_all(&self) {
        self.running.iter().for_each(|(stop, _)| stop.cancel());
    }
}

impl Drop for Launcher {
    fn drop(&mut self) {
        self.cancel_all();
        // A job that panicked has been reported, and history shows it as crashed.
        self.running.drain(..).for_each(|(_, thread)| drop(thread.join()));
    }
}

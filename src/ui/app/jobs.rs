//! Follows jobs and history, and carries out the commands about them.

use std::collections::BTreeMap;

use super::App;
use crate::engine::protocol::{JobState, Request, RunNews, RunStatus, RunsRequest, Watched};
use crate::ui::command::{Chore, Command, JobsWhen};
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;
use crate::ui::panes::tree::Item;
use crate::ui::popups::Listing;
use crate::ui::popups::picker::{Choice, Pick};
use crate::ui::settings::theme::Tone;

#[derive(Default)]
pub struct Jobs {
    pub serves_schedules: bool,
    /// The step that each of this workbench's running jobs is at.
    pub steps: BTreeMap<String, String>,
}

impl App {
    pub(super) fn on_run_news(&mut self, news: RunNews) {
        match news {
            RunNews::Jobs(jobs) => {
                let count = std::mem::replace(&mut self.project.jobs, jobs).len();
                if count != self.project.jobs.len() {
                    self.tree.rebuild(&self.project);
                }
            }
            RunNews::List { runs, now } => self.results.runs.take_list(runs, now),
            RunNews::Run { run, trends, now } => self.results.runs.take_run(run, trends, now),
            RunNews::Launched(id) => {
                self.results.runs.open(id, false);
                self.results.view = View::Runs;
            }
            RunNews::Step { job, step: Some(step) } => _ = self.jobs.steps.insert(job, step),
            RunNews::Step { job, step: None } => {
                self.jobs.steps.remove(&job);
                // Such as the news of an outage that the job has outlasted.
                self.notice.take_if(|(_, tone)| *tone == Tone::Text);
            }
            RunNews::ServesSchedules(on) => {
                self.jobs.serves_schedules = on;
                self.tell(match on {
                    true => "Jobs now run when they are due, until you quit",
                    false => "Schedules are off",
                });
            }
            RunNews::Mishap(news) => self.report(news),
        }
    }

    /// History is read only while it is on show.
    pub(super) fn settle_runs(&mut self) {
        let runs = &mut self.results.runs;
        let wanted = if self.results.view == View::Runs { runs.wanted() } else { Watched::Nothing };
        if std::mem::replace(&mut runs.watched, wanted) != wanted {
            self.ask_of_runs(RunsRequest::Watch(wanted));
        }
    }

    fn ask_of_runs(&mut self, request: RunsRequest) {
        self.send(Request::Runs(request));
    }

    fn pointed_job(&self) -> Option<&JobState> {
        let row = self.tree.current().filter(|_| self.focus == Pane::Sources)?;
        let Item::Job(job) = row.item else { return None };
        self.project.jobs.get(job)
    }

    pub(super) fn holds_of_jobs(&self, when: JobsWhen) -> bool {
        let runs = &self.results.runs;
        let in_tab = self.focus == Pane::Results && self.results.view == View::Runs;
        let run = runs.current().filter(|_| in_tab);
        match when {
            JobsWhen::Defined => !self.project.jobs.is_empty(),
            JobsWhen::Scheduled => self.project.jobs.iter().any(|job| job.schedule.is_some()),
            JobsWhen::InTab => in_tab && self.holds_of_jobs(JobsWhen::Defined),
            JobsWhen::OnJob => self.pointed_job().is_some(),
            JobsWhen::OnRun => run.is_some(),
            JobsWhen::OnListedRun => run.is_some() && runs.opened.is_none(),
            JobsWhen::InRun => in_tab && runs.opened.is_some(),
            JobsWhen::OnNodeOfRun => in_tab && runs.pointed_node().is_some(),
            JobsWhen::OnFailedRun => run.is_some_and(|run| run.ending.status.fell_short()),
            JobsWhen::OnRunningJob => run
                .is_some_and(|it| it.head.job.is_some() && it.ending.status == RunStatus::Running),
        }
    }

    pub(super) fn do_chore(&mut self, chore: Chore) {
        let (job, id) =
            (self.pointed_job().cloned(), self.results.runs.current().map(|it| it.head.id));
        let runs = &mut self.results.runs;
        match (chore, job, id) {
            (Chore::Launch, Some(job), _) => self.launch(&job.name),
            (Chore::Launch, None, _) => self.list_jobs(),
            (Chore::Edit, Some(job), _) => self.visit(&job.location),
            (Chore::Open, Some(JobState { last: None, name, .. }), _) => {
                self.tell(format!("{name} has not run yet"))
            }
            (Chore::Open, Some(JobState { last: Some((id, _)), .. }), _)
            | (Chore::Open, None, Some(id)) => {
                runs.open(id, false);
                self.perform(Command::Show(View::Runs));
            }
            (Chore::ToggleLog, _, Some(id)) => {
                runs.open(id, !runs.opened.as_ref().is_some_and(|opened| opened.shows_log))
            }
            (Chore::Close, ..) => runs.close(),
            (Chore::SelectNode, ..) => {
                let node = runs.pointed_node().and_then(|id| self.project.find(id));
                node.into_iter().for_each(|node| self.select(node));
            }
            (Chore::Retry, _, Some(id)) => self.ask_of_runs(RunsRequest::Retry(id)),
            (Chore::Cancel, _, Some(id)) => self.ask_of_runs(RunsRequest::Cancel(id)),
            (Chore::ToggleSchedules, ..) => {
                self.ask_of_runs(RunsRequest::ServeSchedules(!self.jobs.serves_schedules))
            }
            (Chore::Cause(mishap), ..) => self.ask_of_runs(RunsRequest::Mishap(mishap)),
            (Chore::Edit | Chore::Open | Chore::ToggleLog | Chore::Retry | Chore::Cancel, ..) => {}
        }
    }

    fn list_jobs(&mut self) {
        let choice = |job: &JobState| Choice {
            label: job.name.clone(),
            detail: job.schedule.clone().unwrap_or_default(),
            pick: Pick::Job(job.name.clone()),
        };
        self.pick("Run a job now", Listing::Short, self.project.jobs.iter().map(choice).collect());
    }

    pub(super) fn launch(&mut self, job: &str) {
        self.ask_of_runs(RunsRequest::Launch(job.to_owned()));
        self.perform(Command::Show(View::Runs));
    }
}

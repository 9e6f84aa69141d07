//! One run of a job: its steps in order, each tried as often as it and the job allow.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;

use super::order::{Headway, Order, Resumption};
use super::{Audience, News, Workplace, alert, limit};
use crate::diagnostic::Diagnostic;
use crate::engine::history::{Ending, Head, History, Journal, RunStatus};
use crate::engine::protocol::Level;
use crate::project::Project;
use crate::project::dabble_yml::{Job, Patience, Step};
use crate::project::duration::spell;
use crate::warehouse::Cancel;

pub(super) struct Runner<'a> {
    pub workplace: &'a Workplace,
    pub audience: &'a Audience,
    pub project: &'a Arc<Project>,
    pub job: &'a Job,
    pub journal: Arc<Journal>,
    pub head: Head,
}

pub fn run(workplace: &Workplace, audience: &Audience, order: Order, stop: &Cancel) -> Ending {
    let Order { project, claim, trigger, resumption } = order;
    report_crash(&project, &claim.job, audience, stop);
    let (job, journal) = (&*claim.job, Arc::new(Journal::default()));
    let head = Head::new(&project, trigger, &job.name);
    let mut head = Head { job: Some(job.name.clone()), resumes: resumption.of, ..head };
    let started = journal.start(&project, head.clone());
    head.id = *started.as_ref().unwrap_or(&0);
    let runner = Runner { workplace, audience, project: &project, job, journal, head };
    runner.tell(News::Began(&runner.head));
    started.err().iter().chain(&alert::unaddressed(job)).for_each(|it| runner.problem(it));

    let is_called_off = || runner.journal.is_asked_to_cancel();
    let ending = limit::until(stop, is_called_off, |cancel| runner.steps(resumption, cancel));
    workplace.release();
    let error = ending.error.map(|error| runner.journal.hide_secrets(&error));
    let ending = Ending::now(ending.status, error);
    if let (RunStatus::Failed, Some(Ok(url))) = (ending.status, &job.webhook) {
        match alert::send(url, project.name(), &runner.head, &ending, stop) {
            Ok(()) => runner.remark("the failure was reported to the webhook"),
            Err(warning) => runner.problem(&warning),
        }
    }
    runner.journal.finish(&ending);
    runner.tell(News::Ended(&runner.head, &ending));
    ending
}

/// A process that crashes tells nobody, so the next run or scheduler does.
pub(super) fn report_crash(project: &Project, job: &Job, audience: &Audience, stop: &Cancel) {
    let history = History::of(&project.globals.options.project_dir);
    let Some(run) = history.close_crashed(&job.name) else { return };
    let (head, ending) = (&run.summary.head, &run.summary.ending);
    let crash = Diagnostic::warning(format!("run {} of `{}` crashed", head.id, head.title));
    (audience.hear)(News::Problem(&crash.hint(format!("see `dabble runs {}`", head.id))));
    if let Some(Ok(url)) = &job.webhook
        && let Err(warning) = alert::send(url, project.name(), head, ending, stop)
    {
        (audience.hear)(News::Problem(&warning));
    }
}

/// Work that its timeout stopped has failed, rather than been cancelled.
fn within(cancel: &Cancel, patience: Patience, work: impl FnOnce(&Cancel) -> Ending) -> Ending {
    match (limit::within(cancel, patience.timeout, work), patience.timeout) {
        ((ending, true), Some(limit)) if ending.status != RunStatus::Succeeded => {
            Ending::now(RunStatus::Failed, Some(format!("timed out after {}", spell(limit))))
        }
        ((ending, _), _) => ending,
    }
}

impl Runner<'_> {
    pub fn tell(&self, news: News<'_>) {
        (self.audience.hear)(news);
    }

    pub fn problem(&self, problem: &Diagnostic) {
        self.journal.problem(problem);
        let message = self.journal.hide_secrets(&problem.message);
        self.tell(News::Problem(&Diagnostic { message, ..problem.clone() }));
    }

    fn remark(&self, text: &str) {
        self.journal.log(Level::Info, text);
        self.tell(News::Remark(&self.journal.hide_secrets(text)));
    }

    fn steps(&self, resumption: Resumption, cancel: &Cancel) -> Ending {
        let (mut steps, mut attempts) = (resumption.steps, HashMap::<_, u32>::new());
        self.reopen(&mut steps);
        let mut all = |cancel: &Cancel| {
            for step in &self.job.steps {
                let headway = steps.entry(step.name.clone()).or_default();
                if headway.has_succeeded {
                    continue;
                }
                let number = attempts.entry(&step.name).or_default();
                let what = format!("the step `{}`", step.name);
                let ending = self.persist(&what, step.patience, cancel, || {
                    *number += 1;
                    self.attempt(step, *number, headway, cancel)
                });
                headway.has_succeeded = ending.status == RunStatus::Succeeded;
                if !headway.has_succeeded {
                    let error = ending.error.map(|error| format!("{}: {error}", step.name));
                    return Ending { error, ..ending };
                }
            }
            Ending::now(RunStatus::Succeeded, None)
        };
        let (what, patience) = (format!("the job `{}`", self.job.name), self.job.patience);
        self.persist(&what, patience, cancel, || within(cancel, patience, &mut all))
    }

    /// A step whose code has been edited is to be done again, and so is whatever came after it.
    fn reopen(&self, steps: &mut HashMap<String, Headway>) {
        let mut stands = true;
        for step in &self.job.steps {
            let Some(headway) = steps.get_mut(&step.name) else { continue };
            // If the project cannot be read, the step will say why.
            stands = stands
                && headway.has_succeeded
                && self.is_outdated(step, headway).is_ok_and(|is_outdated| !is_outdated);
            headway.has_succeeded = stands;
        }
    }

    /// Tries until there is no failure, or no retry left.
    fn persist(
        &self,
        what: &str,
        patience: Patience,
        cancel: &Cancel,
        mut attempt: impl FnMut() -> Ending,
    ) -> Ending {
        let mut number = 0;
        loop {
            let ending = attempt();
            number += 1;
            let has_failed = ending.status == RunStatus::Failed;
            let Some(delay) = patience.delay_after(number).filter(|_| has_failed) else {
                return ending;
            };
            self.workplace.release();
            let (wait, retries) = (spell(delay), patience.retries);
            self.remark(&format!("trying {what} again in {wait} (retry {number} of {retries})"));
            self.journal.await_retry(Timestamp::now() + delay);
            if !limit::pause(cancel, delay) {
                return Ending::now(RunStatus::Cancelled, None);
            }
        }
    }

    fn attempt(&self, step: &Step, number: u32, headway: &mut Headway, cancel: &Cancel) -> Ending {
        let Ok(_turn) = self.workplace.take_turn(cancel) else {
            return Ending::now(RunStatus::Cancelled, None);
        };
        self.journal.begin_attempt(&step.name, number);
        self.tell(News::StepBegan { job: &self.job.name, step: &step.name, attempt: number });
        let ending = within(cancel, step.patience, |cancel| {
            self.perform(step, headway, cancel).unwrap_or_else(|errors| {
                if cancel.is_cancelled() {
                    return Ending::now(RunStatus::Cancelled, None);
                }
                errors.iter().for_each(|error| self.problem(&error.clone().at(&step.location)));
                Ending::now(RunStatus::Failed, errors.first().map(|error| error.message.clone()))
            })
        });
        let error = ending.error.map(|error| self.journal.hide_secrets(&error));
        let ending = Ending { error, ..ending };
        self.journal.end_attempt(&ending);
        self.tell(News::StepEnded(&ending));
        ending
    }
}

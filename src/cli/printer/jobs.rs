//! Jobs as text, around the lines of their nodes.

use std::sync::Arc;

use crossterm::style::Color;
use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::{Value as Json, json};

use super::{Level, Printer, lines};
use crate::engine::history::{Ending, Head, RunStatus};
use crate::engine::jobs::{Audience, News};
use crate::engine::summarize;
use crate::formats::words::duration;
use crate::project::dabble_yml::Job;

pub fn run_mark(status: RunStatus) -> (&'static str, Color) {
    match status {
        RunStatus::Running => ("▶", Color::Cyan),
        RunStatus::Succeeded => ("✔", Color::Green),
        RunStatus::Cancelled => ("-", Color::Yellow),
        RunStatus::Failed | RunStatus::Crashed => ("✘", Color::Red),
    }
}

/// As this machine's clock shows it.
pub fn local(moment: Timestamp) -> String {
    moment.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S %Z").to_string()
}

impl Printer {
    pub fn audience(self: &Arc<Self>) -> Audience {
        let printer = Arc::clone(self);
        let hear = Arc::new(move |news: News<'_>| printer.hear(news));
        Audience { report: self.reporter(), on_load: Some(self.load_watcher()), hear }
    }

    fn hear(&self, news: News<'_>) {
        match news {
            News::Scheduled(jobs) => self.timetable(jobs),
            News::Began(head) => {
                let resumes = head.resumes.map(|id| format!(", resuming run {id}"));
                let (job, id, began) = (&head.title, head.id, local(head.started_at));
                let line =
                    format!("{job}: run {id} began at {began}{}", resumes.unwrap_or_default());
                self.emit(Level::Info, "JobStarted", &line, json!(head));
            }
            News::StepBegan { job, step, attempt } => {
                let again = (attempt > 1).then(|| format!(" (attempt {attempt})"));
                let line = format!("▶ {job} · {step}{}", again.unwrap_or_default());
                let data = json!({"job": job, "step": step, "attempt": attempt});
                self.emit(Level::Info, "StepStarted", &self.paint(&line, Color::Cyan), data);
            }
            News::Output(text) => self.emit(Level::Data, "StepOutput", &lines(text), Json::Null),
            News::Ran(results, elapsed) => self.conclude(results, &summarize(results, elapsed)),
            News::StepEnded(_) => self.clear_bar(),
            News::Remark(text) => self.emit(Level::Warn, "Note", &lines(text), Json::Null),
            News::Problem(problem) => self.diagnostic(problem),
            News::Ended(head, ending) => self.job_ended(head, ending),
        }
    }

    fn timetable(&self, jobs: &[Arc<Job>]) {
        let now = Timestamp::now();
        let line = |job: &Arc<Job>| {
            let schedule = job.schedule.as_ref()?;
            let next = schedule.next_after(now).map(|next| format!(", next at {}", local(next)));
            Some(format!("{}: {schedule}{}", job.name, next.unwrap_or_default()))
        };
        match jobs.iter().filter_map(line).collect::<Vec<_>>() {
            none if none.is_empty() => self.info("no job has a `schedule` yet"),
            all => all.iter().for_each(|line| self.info(line)),
        }
        let mut schedules = jobs.iter().filter_map(|job| job.schedule.as_ref()).peekable();
        if schedules.peek().is_some() && schedules.all(|it| it.next_after(now).is_none()) {
            self.info("nothing will run until a schedule is changed");
        }
    }

    fn job_ended(&self, head: &Head, ending: &Ending) {
        let ((glyph, colour), status) = (run_mark(ending.status), ending.status.name());
        let took = duration(ending.elapsed(head.started_at, Timestamp::now()));
        let cause = ending.error.as_deref().map(|error| format!(": {}", lines(error)));
        let (glyph, job, id) = (self.paint(glyph, colour), &head.title, head.id);
        let line =
            format!("{glyph} {job}: run {id} {status} after {took}{}", cause.unwrap_or_default());
        let level = if ending.status.fell_short() { Level::Result } else { Level::Info };
        self.emit(level, "JobFinished", &line, json!({"job": job, "id": id, "ending": ending}));
        if ending.status.fell_short() {
            self.info(&format!("carry on from there with: dabble job run {job} --resume"));
        }
    }
}

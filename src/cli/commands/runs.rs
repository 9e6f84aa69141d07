//! `runs`, and how a command's own run gets into history.

use jiff::Timestamp;
use jiff::tz::TimeZone;
use serde_json::json;

use super::output::{print, table};
use super::{Client, Outcome};
use crate::cli::args::Report;
use crate::cli::printer::{local, run_mark};
use crate::cli::{Exit, Stopped};
use crate::engine::headless::Engine;
use crate::engine::history::{Attempt, Ending, History, PastRun, RunId, RunStatus, RunSummary};
use crate::formats::words::duration;
use crate::project::require_project;

fn unless_zero(count: u64) -> String {
    if count == 0 { String::new() } else { indicatif::HumanCount(count).to_string() }
}

fn status(ending: &Ending) -> String {
    format!("{} {}", run_mark(ending.status).0, ending.status.name())
}

impl Client<'_> {
    /// Puts the command in history, if it is one that runs something.
    pub fn remember(&self, engine: &mut Engine) {
        let started = engine.head().map(|head| self.journal.start(&engine.project, head));
        let started = started.transpose().inspect_err(|warning| self.printer.diagnostic(warning));
        engine.run_id = started.ok().flatten();
    }

    /// Ends the command's run, unless its results have.
    pub fn close_journal(&self, outcome: &Outcome) {
        let errors = outcome.as_ref().err().map_or(&[][..], |Stopped(errors)| errors);
        errors.iter().for_each(|error| self.journal.problem(error));
        let error = errors.first().map(|error| error.message.clone());
        self.journal.finish(&match outcome {
            Ok(Exit::Success) => Ending::now(RunStatus::Succeeded, None),
            _ if self.was_stopped() => Ending::now(RunStatus::Cancelled, None),
            _ => Ending::now(RunStatus::Failed, error),
        });
    }

    /// It can be read while the project cannot.
    pub fn history(&self) -> Result<History, Stopped> {
        let folder = self.options("runs")?.0.project_dir;
        require_project(&folder)?;
        Ok(History::of(&folder))
    }

    pub fn runs(
        &self,
        id: Option<RunId>,
        job: Option<&str>,
        limit: usize,
        output: Report,
    ) -> Outcome {
        self.printer.keep_stdout_clean(None);
        let (mut history, now) = (self.history()?, Timestamp::now());
        print(&match (id, output) {
            (Some(id), Report::Json) => format!("{:#}", json!(history.read(id)?)),
            (Some(id), Report::Text) => describe(&history.read(id)?, now),
            (None, Report::Json) => format!("{:#}", json!(history.list(job, limit))),
            (None, Report::Text) => list(&history.list(job, limit), job, now),
        })
    }
}

fn list(runs: &[RunSummary], job: Option<&str>, now: Timestamp) -> String {
    if runs.is_empty() {
        return match job {
            Some(job) => format!("There are no runs of a job named `{job}`."),
            None => "There are no runs yet.".to_owned(),
        };
    }
    let row = |RunSummary { head, ending, tally, .. }: &RunSummary| {
        [
            head.id.to_string(),
            status(ending),
            head.title.clone(),
            head.target.clone(),
            head.trigger.name(),
            local(head.started_at),
            duration(ending.elapsed(head.started_at, now)),
            unless_zero(tally.rows),
            unless_zero(tally.retries),
        ]
    };
    let names = ["id", "status", "run", "target", "trigger", "started", "took", "rows", "retries"];
    table(names, &["id", "took", "rows", "retries"], runs.iter().map(row))
}

fn describe(run: &PastRun, now: Timestamp) -> String {
    let RunSummary { head, ending, retry_at, .. } = &run.summary;
    let took = duration(ending.elapsed(head.started_at, now));
    let mut lines = vec![
        format!("run {}: {}", head.id, head.title),
        format!("{} after {took}", status(ending)),
        format!(
            "started {} by {}, on {}",
            local(head.started_at),
            head.trigger.name(),
            head.target
        ),
    ];
    lines.extend(head.resumes.map(|id| format!("it resumes run {id}")));
    lines.extend(retry_at.map(|moment| format!("it tries again at {}", local(moment))));
    lines.extend(ending.error.clone());
    let rows = run.attempts.iter().flat_map(|attempt| attempt_rows(attempt, now));
    let names = ["what", "status", "took", "rows", "note"];
    lines.extend([String::new(), table(names, &["took", "rows"], rows)]);
    let zone = TimeZone::system();
    lines.extend(run.log.iter().map(|line| {
        let time = line.at.to_zoned_datetime(zone.clone()).strftime("%H:%M:%S");
        format!("{time}  {}", line.text.replace('\n', "\n          "))
    }));
    lines.join("\n")
}

fn attempt_rows(attempt: &Attempt, now: Timestamp) -> impl Iterator<Item = [String; 5]> {
    let note = |text: &Option<String>| {
        text.as_deref().and_then(|it| it.lines().next()).unwrap_or_default().to_owned()
    };
    let Attempt { step, number, started_at, ending, nodes } = attempt;
    let own = step.as_ref().map(|step| {
        let name = if *number > 1 { format!("{step} (attempt {number})") } else { step.clone() };
        let error = if nodes.is_empty() { note(&ending.error) } else { String::new() };
        [
            name,
            ending.status.name(),
            duration(ending.elapsed(*started_at, now)),
            String::new(),
            error,
        ]
    });
    let indent = if step.is_some() { "  " } else { "" };
    own.into_iter().chain(nodes.iter().map(move |node| {
        let (name, rows) = (format!("{indent}{}", node.name), unless_zero(node.rows.unwrap_or(0)));
        [name, node.status.name(), duration(node.elapsed()), rows, note(&node.message)]
    }))
}

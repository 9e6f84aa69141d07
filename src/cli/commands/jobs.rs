//! `job` and `schedule`.

use std::sync::Arc;

use clap::Subcommand;
use jiff::Timestamp;
use serde_json::{Value as Json, json};

use super::output::{print, table};
use super::{Client, Outcome};
use crate::cli::args::Report;
use crate::cli::printer::local;
use crate::cli::{Exit, Stopped};
use crate::diagnostic::Diagnostic;
use crate::engine::headless::Settings;
use crate::engine::history::{RunId, RunStatus, Trigger};
use crate::engine::jobs::{self, Order, Workplace};
use crate::project::Project;
use crate::project::dabble_yml::Job;

#[derive(Subcommand)]
pub enum JobCommand {
    /// Run a job now
    Run {
        /// Its name in dabble.yml
        name: String,
        /// Carry on from where its last run failed, or the run with this id
        #[arg(long, value_name = "ID")]
        resume: Option<Option<RunId>>,
    },
    /// List the jobs, with their next times and last runs
    #[command(visible_alias = "list")]
    Ls {
        /// The format
        #[arg(long, value_enum, default_value_t)]
        output: Report,
    },
    /// Stop a job that another process is running
    Cancel {
        /// Its name in dabble.yml
        name: String,
    },
}

impl Client<'_> {
    pub fn job(&self, command: &JobCommand) -> Outcome {
        match command {
            JobCommand::Run { name, resume } => self.run_job(name, *resume),
            JobCommand::Ls { output } => self.list_jobs(*output),
            JobCommand::Cancel { name } => self.cancel_job(name),
        }
    }

    fn load_jobs(&self) -> Result<(Arc<Project>, Settings), Stopped> {
        let (options, settings) = self.options("build")?;
        Ok((jobs::load(&options).map_err(Stopped)?, settings))
    }

    fn run_job(&self, name: &str, resume: Option<Option<RunId>>) -> Outcome {
        let (stop, (project, settings)) = (self.stop(), self.load_jobs()?);
        let order = Order::by_hand(&project, name, Trigger::Cli, resume)?;
        let workplace = Workplace::new(&project, settings);
        Ok(match jobs::run(&workplace, &self.printer.audience(), order, stop).status {
            RunStatus::Succeeded => Exit::Success,
            RunStatus::Failed => Exit::NodeFailed,
            _ => Exit::CouldNotStart,
        })
    }

    fn list_jobs(&self, output: Report) -> Outcome {
        self.printer.keep_stdout_clean(None);
        let (project, now) = (self.load_jobs()?.0, Timestamp::now());
        let (all, mut history) = (jobs::all(&project), self.history()?);
        let shortcomings = all.iter().flat_map(|job| jobs::shortcomings(&project, job));
        shortcomings.for_each(|problem| self.printer.diagnostic(&problem));
        let listed = all.iter().map(|job| {
            let next = job.schedule.as_ref().and_then(|schedule| schedule.next_after(now));
            let steps: Vec<_> = job.steps.iter().map(|step| step.name.as_str()).collect();
            (job, next, steps, history.list(Some(&job.name), 1).pop())
        });
        let schedule = |job: &Job| job.schedule.as_ref().map(ToString::to_string);
        match output {
            Report::Json => {
                let entries = listed.map(|(job, next, steps, last)| {
                    json!({
                        "name": job.name,
                        "schedule": schedule(job),
                        "next_at": next,
                        "steps": steps,
                        "last_run": last,
                    })
                });
                print(&format!("{:#}", entries.collect::<Json>()))
            }
            Report::Text if all.is_empty() => print("There are no jobs. They go in dabble.yml."),
            Report::Text => {
                let rows = listed.map(|(job, next, steps, last)| {
                    let last = last.map(|it| {
                        let (status, began) = (it.ending.status.name(), local(it.head.started_at));
                        format!("{status} {began} (run {})", it.head.id)
                    });
                    let [schedule, next, last] =
                        [schedule(job), next.map(local), last].map(Option::unwrap_or_default);
                    [job.name.clone(), schedule, next, last, steps.join(", ")]
                });
                print(&table(["job", "schedule", "next", "last run", "steps"], &[], rows))
            }
        }
    }

    fn cancel_job(&self, name: &str) -> Outcome {
        let mut history = self.history()?;
        let last = history.list(Some(name), 1).pop();
        let run = last.filter(|run| run.ending.status == RunStatus::Running);
        let run = run.ok_or_else(|| Diagnostic::error(format!("no job `{name}` is running")))?;
        history.ask_to_cancel(run.head.id)?;
        self.printer.info(&format!("asked run {} of {name} to stop", run.head.id));
        Ok(Exit::Success)
    }

    pub fn schedule(&self) -> Outcome {
        let (stop, (project, settings)) = (self.stop(), self.load_jobs()?);
        jobs::serve(project, settings, &self.printer.audience(), &Timestamp::now, stop);
        self.printer.info("the scheduler has stopped");
        Ok(Exit::Success)
    }
}

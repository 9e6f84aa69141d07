//! The engine for one command: loads the project once, does one thing, and writes dbt's artifacts.

mod artifacts;
mod clean;
mod debugging;
mod docs;
mod list;
mod operations;
mod push;
mod queries;
mod retry;
mod steps;
mod verb;

use std::collections::BTreeSet;
use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

pub use self::clean::clean;
pub use self::docs::{DocsSettings, serve_docs};
pub use self::list::Listing;
pub use self::push::Pushed;
pub use self::queries::Shown;
pub use self::retry::Retry;
pub use self::verb::Verb;
use super::database::Database;
use super::history::RunId;
use super::run::{NodeResult, Run, Work, backfill};
use super::{Progress, Report, lakehouse, spawn};
use crate::compile::{Deferral, Invocation, LoadWatcher, Message};
use crate::diagnostic::{Diagnostic, Result, WarningName};
use crate::ingest;
use crate::project::select::{Selection, State};
use crate::project::{Loader, Node, NodeIndex, Options, Project};
use crate::warehouse::Cancel;

/// What one command needs besides the project's own [`Options`].
#[derive(Clone, Debug)]
pub struct Settings {
    /// The artifacts of an earlier invocation, to select by.
    pub state: Option<PathBuf>,
    /// Those to read unselected nodes from.
    pub defer_state: Option<PathBuf>,
    pub favor_state: bool,
    pub lock_timeout: Duration,
}

impl Default for Settings {
    fn default() -> Self {
        let lock_timeout = Duration::from_secs(30);
        Self { state: None, defer_state: None, favor_state: false, lock_timeout }
    }
}

pub struct Engine {
    pub project: Arc<Project>,
    pub on_load: Option<LoadWatcher>,
    /// Where to write the results of a freshness check, if not among the artifacts.
    pub freshness_file: Option<PathBuf>,
    /// Its place in history, which commands are told.
    pub run_id: Option<RunId>,
    /// The database is not let go after a run, as the next step of a job is about to need it.
    pub stays_open: bool,
    database: Database,
    state: Option<Arc<State>>,
    deferral: Option<Deferral>,
    cancel: Cancel,
    report: Report,
    started: Instant,
}

impl Engine {
    /// Loads the project. Its warnings are reported, and its errors keep the command from starting.
    pub fn open(
        options: Options,
        settings: &Settings,
        cancel: Cancel,
        report: Report,
    ) -> Result<Self, Vec<Diagnostic>> {
        let started = Instant::now();
        let connects = !matches!(options.flags.which.as_str(), "parse" | "list");
        let mut loader = Loader::new(Arc::new(options)).map_err(|error| vec![error])?;
        if connects {
            let warehouse = Arc::clone(&loader.globals().target().warehouse);
            spawn("warm-up", move || warehouse.warm_up());
        }
        let project = loader.load();
        // Freeing all that it holds would take longer than some commands do.
        std::mem::forget(loader);
        Self::over(project, settings, cancel, report).map(|engine| Self { started, ..engine })
    }

    pub(super) fn over(
        project: Project,
        settings: &Settings,
        cancel: Cancel,
        report: Report,
    ) -> Result<Self, Vec<Diagnostic>> {
        let (project, started) = (Arc::new(project), Instant::now());
        let warehouse = &project.globals.target().warehouse;
        let database = Database::new(warehouse, settings.lock_timeout, report.clone());
        let read = |folder: &Option<PathBuf>| {
            folder.as_deref().map(|folder| State::read(folder).map(Arc::new)).transpose()
        };
        let state = read(&settings.state).map_err(|error| vec![error])?;
        let deferred = if settings.defer_state == settings.state {
            Ok(state.clone())
        } else {
            read(&settings.defer_state)
        };
        let deferral = deferred
            .map_err(|error| vec![error])?
            .map(|state| Deferral { state, always: settings.favor_state });
        let engine = Self {
            project,
            on_load: None,
            freshness_file: None,
            run_id: None,
            stays_open: false,
            database,
            state,
            deferral,
            cancel,
            report,
            started,
        };

        // Someone who asked for rows has no use for the project's warnings.
        let wants_rows = engine.project.globals.options.flags.which == "show";
        let problems = engine
            .project
            .problems
            .iter()
            .filter(|problem| problem.is_error() || !wants_rows)
            .cloned();
        let errors: Vec<_> = problems.filter_map(|problem| engine.raise(problem).err()).collect();
        if errors.is_empty() {
            return Ok(engine);
        }
        Err(errors)
    }

    /// Reports a warning, unless it is or counts as an error.
    pub fn raise(&self, problem: Diagnostic) -> Result<()> {
        if let Some(warning) = self.project.globals.options.flags.judge(problem)? {
            (self.report)(Progress::Message(Message::Warning(warning)));
        }
        Ok(())
    }

    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    pub fn select(&self, selection: &Selection) -> Result<BTreeSet<NodeIndex>> {
        let selected = selection.apply(&self.project, self.state.as_deref())?;
        selected.warnings.into_iter().try_for_each(|warning| self.raise(warning))?;
        Ok(selected.nodes)
    }

    fn invocation(&self, selected: BTreeSet<NodeIndex>) -> Arc<Invocation> {
        let (mut invocation, report) =
            (Invocation::new(Arc::clone(&self.project)), self.report.clone());
        invocation.selected = selected;
        invocation.run_id = self.run_id;
        invocation.on_load.clone_from(&self.on_load);
        invocation.deferral.clone_from(&self.deferral);
        invocation.say = Arc::new(move |message| report(Progress::Message(message)));
        Arc::new(invocation)
    }

    pub fn run(&self, verb: Verb, selection: &Selection) -> Result<Vec<NodeResult>> {
        let mut steps = self.select(selection)?;
        self.narrow(verb, &mut steps);
        if steps.is_empty() {
            self.raise(
                Diagnostic::warning(format!("there is nothing for `{}` to do", verb.name()))
                    .named(WarningName::NothingToDo),
            )?;
        }
        self.run_steps(verb, steps, self.work(verb)?)
    }

    /// Keeps those of the selected nodes that the verb has work for.
    fn narrow(&self, verb: Verb, steps: &mut BTreeSet<NodeIndex>) {
        steps.retain(|index| verb.covers(&self.project.nodes[*index]));
        if let Some(range) = &self.project.globals.options.flags.backfill {
            let explained = backfill::narrow(&self.project, steps, range).into_iter();
            explained.for_each(|line| (self.report)(Progress::Message(Message::Info(line))));
        }
    }

    fn work(&self, verb: Verb) -> Result<Work> {
        Ok(match verb {
            Verb::Compile => Work::Compile,
            Verb::Freshness => Work::CheckFreshness,
            Verb::Clone => Work::CloneFrom(self.state.clone().ok_or_else(|| {
                Diagnostic::error("there is nothing to clone from")
                    .hint("pass the artifacts of an earlier run with `--state DIR`")
            })?),
            _ => Work::Build,
        })
    }

    fn run_steps(
        &self,
        verb: Verb,
        mut steps: BTreeSet<NodeIndex>,
        work: Work,
    ) -> Result<Vec<NodeResult>> {
        if matches!(work, Work::Build | Work::Resume(_)) {
            lakehouse::add_materialized_views(
                &self.project,
                &self.database,
                &self.cancel,
                &mut steps,
            )?;
        }
        let (database, cancel, report) =
            (self.database.clone(), self.cancel.clone(), self.report.clone());
        let run = Run {
            invocation: self.invocation(steps),
            work,
            database,
            guarded: false,
            urgent: None,
            spare: None,
            cancel,
            report,
        };
        let results = run.execute().inspect_err(|_| self.close())?;
        let ((), written) = rayon::join(
            || {
                run.record(&results);
                if !self.stays_open {
                    self.close();
                }
            },
            || match verb {
                Verb::Freshness => artifacts::write_freshness(self, &results),
                _ => artifacts::write_run(self, &run.invocation, &results, self.arguments()),
            },
        );
        // On a full or read-only disk, why the nodes failed says more.
        let has_failed = results.iter().any(NodeResult::has_failed);
        match written {
            Err(error) if has_failed => (self.report)(Progress::Message(Message::Warning(error))),
            written => written?,
        }
        Ok(results)
    }

    /// What `retry` needs to repeat this command.
    fn arguments(&self) -> Json {
        let options = &self.project.globals.options;
        let flags = &options.flags;
        json!({
            "which": flags.which,
            "vars": options.vars,
            "target": self.project.globals.target().name,
            "full_refresh": flags.full_refresh,
            "store_failures": flags.store_failures,
            "empty": flags.empty,
            "backfill": flags.backfill.as_ref().map(|range| &range.written),
        })
    }

    /// Writes everything to the database file, and lets go of it.
    pub fn close(&self) {
        self.database.warehouse.release();
    }

    /// Writes a first model over a resource's root table, and gives the paths of its two files.
    pub fn write_staging_model(&self, node: &Node) -> Result<[String; 2]> {
        let written = self.database.session(&self.cancel).and_then(|session| {
            ingest::write_staging_model(&self.project, &session, node, node.relation.identifier())
        });
        self.close();
        written
    }

    pub fn write_manifest(&self) -> Result<()> {
        artifacts::write_manifest(self, &[])
    }
}

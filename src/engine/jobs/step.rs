//! What each kind of step does.

use std::ops::ControlFlow;
use std::sync::Arc;

use super::News;
use super::order::Headway;
use super::runner::Runner;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::arguments::{SourceCommand, StepLine, Task, mapping};
use crate::engine::database::Database;
use crate::engine::headless::{Engine, Settings};
use crate::engine::history::{self, Ending, RunStatus};
use crate::engine::protocol::{Level, SCRATCH};
use crate::engine::shell::ShellCommand;
use crate::engine::spawn;
use crate::formats::output::aligned;
use crate::project::dabble_yml::{self, Action, Step};
use crate::project::{Loader, Options};
use crate::warehouse::{Cancel, Cell, Table};

const LOGGED_ROWS: usize = 20;
const VERDICT_COLUMN: &str = "ok";

/// Why a step could not do its work at all.
type Errors = Vec<Diagnostic>;

fn one(error: Diagnostic) -> Errors {
    vec![error]
}

impl Runner<'_> {
    pub fn perform(
        &self,
        step: &Step,
        headway: &mut Headway,
        cancel: &Cancel,
    ) -> Result<Ending, Errors> {
        let (options, settings) = (&self.project.globals.options, &self.workplace.settings);
        match &step.action {
            Action::Run(words) => {
                let line = StepLine::parse(words).map_err(one)?;
                let (options, settings) = line.apply(options, settings).map_err(one)?;
                let mut engine = self.engine(options, &settings, cancel)?;
                return self.task(&mut engine, &line.task, headway).map_err(one);
            }
            Action::Query(sql) => {
                let mut options = Options::clone(options);
                options.flags.which = "show".to_owned();
                self.query(&self.engine(options, settings, cancel)?, sql).map_err(one)?;
            }
            Action::Command(line) => self.command(&step.name, line, cancel).map_err(one)?,
        }
        Ok(Ending::now(RunStatus::Succeeded, None))
    }

    /// Whether code that the step has run has been edited since.
    pub fn is_outdated(&self, step: &Step, headway: &Headway) -> Result<bool> {
        let Action::Run(words) = &step.action else { return Ok(false) };
        let (options, settings) = (&self.project.globals.options, &self.workplace.settings);
        let (options, _) = StepLine::parse(words)?.apply(options, settings)?;
        let project = Loader::new(Arc::new(options))?.load();
        let ran = headway.nodes.keys().filter_map(|id| project.index_of(id));
        let digests = history::digests(&project, ran);
        Ok(headway.nodes.values().any(|node| node.is_outdated(&digests)))
    }

    /// Reads the project afresh, as a command would: an earlier step may have changed it.
    fn engine(
        &self,
        options: Options,
        settings: &Settings,
        cancel: &Cancel,
    ) -> Result<Engine, Errors> {
        let mut loader = Loader::new(Arc::new(options)).map_err(one)?;
        let warehouse = self.workplace.warehouse(loader.globals().target()).map_err(one)?;
        loader.use_warehouse(Arc::clone(&warehouse));
        spawn("warm-up", move || warehouse.warm_up());
        let mut project = loader.load();
        // What is wrong with some job is no reason to fail this one, which was read whole.
        let yml = Arc::clone(&project.dabble_yml);
        project.problems.retain(|problem| {
            let is_in_yml =
                problem.location.as_ref().is_some_and(|it| *it.file == *dabble_yml::FILE);
            !yml.job_problems.contains(problem) && (problem.is_error() || !is_in_yml)
        });
        let report = self.journal.listen(self.audience.report.clone());
        let mut engine = Engine::over(project, settings, cancel.clone(), report)?;
        engine.on_load.clone_from(&self.audience.on_load);
        (engine.run_id, engine.stays_open) = (Some(self.head.id), true);
        Ok(engine)
    }

    fn task(&self, engine: &mut Engine, task: &Task, headway: &mut Headway) -> Result<Ending> {
        if let Task::RunOperation { name, args } = task {
            engine.run_operation(name, &mapping("--args", args.as_deref())?)??;
        }
        if let Task::Source(SourceCommand::Freshness { output, .. }) = task {
            engine.freshness_file.clone_from(output);
        }
        let Some(verb) = task.verb() else { return Ok(Ending::of(&[])) };
        let (selection, journal) = (&engine.project.globals.options.flags.selection, &self.journal);
        let results = engine.resume(verb, selection, &headway.nodes, journal)?;
        self.tell(News::Ran(&results, engine.elapsed()));
        headway.nodes.extend(results.iter().map(|it| (it.node.id.clone(), journal.node_run(it))));
        Ok(Ending::of(&results))
    }

    fn output(&self, text: &str) {
        self.journal.log(Level::Info, text);
        self.tell(News::Output(&self.journal.hide_secrets(text)));
    }

    fn command(&self, name: &str, line: &str, cancel: &Cancel) -> Result<()> {
        let (globals, run_id) = (&self.project.globals, Some(self.head.id));
        let database = Database::new(
            &self.workplace.warehouse(globals.target())?,
            self.workplace.settings.lock_timeout,
            self.journal.listen(self.audience.report.clone()),
        );
        let command = ShellCommand { line, name, run_id, timeout: None };
        command.run(globals, &database, cancel, &mut |line| self.output(&line))
    }

    fn query(&self, engine: &Engine, sql: &str) -> Result<()> {
        let (mut shown, mut rows, mut first_bad) = (Table::default(), 0, None);
        let read = engine.read(sql, &mut |batch| {
            let verdict = batch.columns.iter().position(|it| it.is_named(VERDICT_COLUMN));
            shown.columns = batch.columns;
            for row in batch.rows {
                rows += 1;
                let bad = verdict.map(|at| &row[at]).filter(|cell| !is_true(cell));
                // The row at fault is worth seeing, however late it comes.
                let is_first_bad = bad.is_some() && first_bad.is_none();
                first_bad = first_bad.take().or(bad.map(|cell| format!("is {cell} in row {rows}")));
                shown.rows.extend((rows <= LOGGED_ROWS || is_first_bad).then_some(row));
            }
            ControlFlow::Continue(())
        });
        // The step's own line stands for the places in its SQL.
        let placed = |error: Diagnostic| Diagnostic {
            location: error.location.filter(|location| *location.file != *SCRATCH),
            ..error
        };
        read.map_err(placed)?;
        aligned(&shown).lines().for_each(|line| self.output(line));
        if rows > shown.rows.len() {
            self.output(&format!("… {rows} rows in all"));
        }
        let has_verdict = shown.columns.iter().any(|column| column.is_named(VERDICT_COLUMN));
        match first_bad.or((has_verdict && rows == 0).then(|| "has no rows".to_owned())) {
            Some(fault) => Err(Diagnostic::error(format!("`{VERDICT_COLUMN}` {fault}"))),
            None => Ok(()),
        }
    }
}

fn is_true(cell: &Cell) -> bool {
    matches!(cell, Cell::Bool(true) | Cell::Integer(1))
}

//! The verbs that run nodes and macros.

use std::path::Path;

use serde_json::{Map, Value as Json};

use super::{Client, Outcome};
use crate::cli::Exit;
use crate::engine::arguments::{self, SourceCommand, Task};
use crate::engine::headless::{Engine, Retry, Verb};
use crate::engine::history::Ending;
use crate::engine::{NodeResult, summarize};

impl Client<'_> {
    pub(super) fn task(&self, task: &Task) -> Outcome {
        match task {
            Task::Build { show: false, .. } => self.run(Verb::Build),
            Task::Build { show: true, .. } => self.run_and_show_seeds(Verb::Build),
            Task::Ingest(_) => self.run(Verb::Ingest),
            Task::Run(_) => self.run(Verb::Run),
            Task::Test(_) => self.run(Verb::Test),
            Task::Seed { show: false, .. } => self.run(Verb::Seed),
            Task::Seed { show: true, .. } => self.run_and_show_seeds(Verb::Seed),
            Task::Snapshot(_) => self.run(Verb::Snapshot),
            Task::Clone(_) => self.run(Verb::Clone),
            Task::Backfill(_) => self.run(Verb::Backfill),
            Task::Source(SourceCommand::Freshness { output, .. }) => {
                self.check_freshness(output.as_deref())
            }
            Task::RunOperation { name, args } => {
                let arguments = arguments::mapping("--args", args.as_deref())?;
                self.operation(&self.open("run-operation")?, name, &arguments)
            }
        }
    }

    pub(super) fn run(&self, verb: Verb) -> Outcome {
        let engine = self.open(&verb.name())?;
        Ok(self.conclude(&engine, &engine.run(verb, &self.flags.selection)?))
    }

    pub(super) fn conclude(&self, engine: &Engine, results: &[NodeResult]) -> Exit {
        let summary = summarize(results, engine.elapsed());
        self.printer.conclude(results, &summary);
        self.journal.finish(&Ending::of(results));
        match results.iter().any(NodeResult::has_failed) {
            _ if summary.cancelled => Exit::CouldNotStart,
            true => Exit::NodeFailed,
            false => Exit::Success,
        }
    }

    fn check_freshness(&self, output: Option<&Path>) -> Outcome {
        // Before the move into the project's folder.
        let output = output.map(arguments::resolve).transpose()?;
        let mut engine = self.open(&Verb::Freshness.name())?;
        engine.freshness_file = output;
        Ok(self.conclude(&engine, &engine.run(Verb::Freshness, &self.flags.selection)?))
    }

    pub(super) fn retry(&self, full_refresh: bool) -> Outcome {
        let (mut options, settings) = self.options("retry")?;
        options.flags.full_refresh = full_refresh;
        let retry = Retry::read(&mut options, settings.state.as_deref())?;
        let engine = self.open_with(options, &settings)?;
        match retry.operation() {
            Some((name, arguments)) => self.operation(&engine, name, &arguments),
            None => Ok(self.conclude(&engine, &retry.run(&engine)?)),
        }
    }

    fn operation(&self, engine: &Engine, name: &str, arguments: &Map<String, Json>) -> Outcome {
        let Err(error) = engine.run_operation(name, arguments)? else { return Ok(Exit::Success) };
        self.printer.diagnostic(&error);
        self.close_journal(&Err(error.into()));
        Ok(Exit::NodeFailed)
    }
}

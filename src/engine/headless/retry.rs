//! `dabble retry`: the last command again, for the nodes that did not succeed.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;

use super::{Engine, Verb};
use crate::diagnostic::{Diagnostic, Result, WarningName};
use crate::engine::NodeResult;
use crate::engine::run::{Batches, Work};
use crate::project::ingest::Backfill;
use crate::project::select::State;
use crate::project::{Loader, NodeIndex, Options, Resource, TimeWindow, config, manifest};

pub struct Retry {
    results: Json,
    /// A full refresh was asked of the retry itself, so no batch is kept.
    starts_afresh: bool,
}

impl Retry {
    /// Reads the last results, from `state` if given, and restores that command's options.
    pub fn read(options: &mut Options, state: Option<&Path>) -> Result<Self> {
        let target_dir = Loader::new(Arc::new(options.clone()))?.globals().target_dir();
        let results = State::artifact(state.unwrap_or(&target_dir), manifest::RUN_RESULTS_FILE)
            .map_err(|error| error.hint("there is nothing to retry until a command has run"))?;
        let (arguments, flags) = (&results["args"], &mut options.flags);
        let starts_afresh = flags.full_refresh;
        flags.which = config::text(&arguments["which"]);
        flags.full_refresh |= arguments["full_refresh"] == true;
        flags.store_failures |= arguments["store_failures"] == true;
        flags.empty |= arguments["empty"] == true;
        if let [Json::String(from), Json::String(to), step] = config::items(&arguments["backfill"])
        {
            flags.backfill = Some(Backfill::parse(from, to, step.as_str())?);
            flags.full_refresh = false;
        }
        options.target = options.target.take().or(arguments["target"].as_str().map(str::to_owned));
        for (name, value) in arguments["vars"].as_object().into_iter().flatten() {
            options.vars.entry(name).or_insert_with(|| value.clone());
        }
        Ok(Self { results, starts_afresh })
    }

    fn unfinished(&self) -> impl Iterator<Item = &Json> {
        let is_unfinished = |result: &&Json| {
            !["success", "pass", "warn", "no-op"].iter().any(|done| result["status"] == *done)
        };
        config::items(&self.results["results"]).iter().filter(is_unfinished)
    }

    /// The macro and its arguments, if what failed was a `run-operation`.
    pub fn operation(&self) -> Option<(&str, serde_json::Map<String, Json>)> {
        let arguments = &self.results["args"];
        self.unfinished().next()?;
        Some((
            arguments["macro"].as_str()?,
            arguments["args"].as_object().cloned().unwrap_or_default(),
        ))
    }

    pub fn run(&self, engine: &Engine) -> Result<Vec<NodeResult>> {
        let project = &engine.project;
        let verb = Verb::ALL
            .into_iter()
            .find(|verb| verb.name() == project.globals.options.flags.which)
            .unwrap_or(Verb::Compile);
        let steps = self
            .unfinished()
            .filter_map(|result| Some((project.index_of(result["unique_id"].as_str()?)?, result)));
        let steps: Vec<_> = steps
            .filter(|(index, _)| project.nodes[*index].resource != Resource::Operation)
            .collect();
        if steps.is_empty() {
            engine.raise(
                Diagnostic::warning("there is nothing to retry").named(WarningName::NothingToDo),
            )?;
        }
        let batches = steps.iter().map(|(index, result)| (*index, &result["batch_results"]));
        let work = resumed_work(engine, verb, batches.filter(|_| !self.starts_afresh))?;
        engine.run_steps(verb, steps.iter().map(|(index, _)| *index).collect(), work)
    }
}

/// The work of `verb`, less the batches that each node's `batch_results` say have succeeded.
pub(super) fn resumed_work<'a>(
    engine: &Engine,
    verb: Verb,
    batch_results: impl Iterator<Item = (NodeIndex, &'a Json)>,
) -> Result<Work> {
    let window = |pair: &Json| {
        let [start, end] = [0, 1].map(|index| TimeWindow::parse_time(pair[index].as_str()?).ok());
        Some(TimeWindow { start: start?, end: end? })
    };
    let failed_batches = |(index, batches): (_, &Json)| {
        // If none succeeded, a full refresh has yet to replace the table.
        let is_resumable = !config::items(&batches["successful"]).is_empty()
            || !engine.project.globals.options.flags.full_refresh;
        let [succeeded, failed] = ["successful", "failed"]
            .map(|key| config::items(&batches[key]).iter().filter_map(window).collect());
        (is_resumable && batches["failed"].is_array())
            .then_some((index, Batches { succeeded, failed }))
    };
    let batches: HashMap<_, _> = batch_results.filter_map(failed_batches).collect();
    Ok(match engine.work(verb)? {
        Work::Build if !batches.is_empty() => Work::Resume(batches),
        other => other,
    })
}

//! One run of selected nodes: schemas, hooks, the graph, and the record of what was built.

pub mod backfill;
mod command;
mod executor;
mod hooks;
mod load;
mod plan;
mod result;

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::Instant;

use jiff::Timestamp;

pub use self::load::check_freshness;
use self::plan::Plan;
pub use self::result::{NodeResult, summarize};
use super::database::Database;
use super::lakehouse::keeping;
use super::ledger::{self, Record};
use super::{Progress, Report};
use crate::compile::{Invocation, Message, NodeContext, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::select::State;
use crate::project::{Flags, Materialization, Node, NodeIndex, Resource, TimeWindow};
use crate::transform::{self, Outcome, Verdict};
use crate::warehouse::Cancel;

/// What to do to each node.
#[derive(Clone, Default)]
pub enum Work {
    #[default]
    Build,
    /// Builds, but of these microbatch models only the given batches.
    Resume(HashMap<NodeIndex, Batches>),
    Compile,
    CloneFrom(Arc<State>),
    CheckFreshness,
}

/// How an earlier run of a microbatch model ended.
#[derive(Clone)]
pub struct Batches {
    pub succeeded: Vec<TimeWindow>,
    pub failed: Vec<TimeWindow>,
}

pub struct Run {
    /// Its selected nodes are the steps.
    pub invocation: Arc<Invocation>,
    pub work: Work,
    pub database: Database,
    /// The user's own SQL may only read, and run hooks are left out.
    pub guarded: bool,
    /// Goes ahead of whatever else is ready.
    pub urgent: Option<NodeIndex>,
    /// Says whether a step that is ready would only make again what is there.
    pub spare: Option<Arc<dyn Fn(NodeIndex) -> bool + Send + Sync>>,
    pub cancel: Cancel,
    pub report: Report,
}

/// Measures one step.
struct Stopwatch(Timestamp, Instant);

impl Stopwatch {
    fn start() -> Self {
        Self(Timestamp::now(), Instant::now())
    }
}

fn stores_something(node: &Node, flags: &Flags) -> bool {
    node.is_stored()
        || node.produces_a_table()
        || node.resource == Resource::Test && transform::stores_failures(node, flags)
}

impl Run {
    /// Gives the results in the order in which they came. Fails only if the run cannot start.
    /// [`Run::record`] must follow, once whoever is waiting has been told.
    pub fn execute(&self) -> Result<Vec<NodeResult>> {
        let Invocation { project, selected, .. } = &*self.invocation;
        (self.report)(Progress::Planned(
            selected.iter().map(|index| &project.nodes[*index]).collect(),
        ));
        if selected.is_empty() {
            return Ok(Vec::new());
        }
        let has_hooks = !self.guarded && !matches!(self.work, Work::Compile);
        self.prepare(&*self.database.session(&self.cancel)?)?;
        let losses = self.database.warehouse.losses();
        let mut results =
            if has_hooks { hooks::run(self, "on-run-start", &[])? } else { Vec::new() };
        let may_start = !results.iter().any(NodeResult::has_failed)
            || project.globals.root().setting("flags")["skip_nodes_if_on_run_start_fails"] != true;
        let plan = Plan::new(project, selected, self.urgent);
        results.extend(executor::execute(self, &plan, may_start));
        if self.database.warehouse.losses() != losses {
            let file = self.database.warehouse.address();
            return Err(Diagnostic::error(format!(
                "{file} was deleted or replaced during the run"
            ))
            .hint("what was built went with it: run it again"));
        }
        if let Some(range) = &self.invocation.flags.backfill
            && !results.iter().any(NodeResult::has_failed)
        {
            backfill::forget(project, &*self.database.session(&self.cancel)?, range)?;
        }
        if has_hooks && !self.cancel.is_cancelled() {
            results.extend(hooks::run(self, "on-run-end", &results)?);
        }
        Ok(results)
    }

    /// The selected nodes that this run stores something for.
    fn stored(&self) -> impl Iterator<Item = &Arc<Node>> {
        let Invocation { project, selected, flags, .. } = &*self.invocation;
        let writes = !matches!(self.work, Work::Compile | Work::CheckFreshness);
        let stores = move |node: &&Arc<Node>| stores_something(node, flags);
        selected.iter().filter(move |_| writes).map(|index| &project.nodes[*index]).filter(stores)
    }

    fn prepare(&self, session: &Session) -> Result<()> {
        let mut seen = BTreeSet::new();
        for node in self.stored().filter(|node| seen.insert(node.relation.sibling("").to_string()))
        {
            // If this fails, so will the nodes in it, each with the reason.
            let _ = session.with(|connection| connection.create_schema(&node.relation));
        }
        if matches!(self.work, Work::Build | Work::Resume(_) | Work::CloneFrom(_)) {
            keeping::before_full_refresh(&self.invocation, session)?;
            keeping::before_replacements(&self.invocation, session)?;
        }
        // Noted beforehand, so that not even a crash can leave history marked as safe to replace.
        let project = &self.invocation.project;
        let holding_history = self.stored().filter(|node| {
            node.is_stored() && !Materialization::parse(project.built_as(node)).is_rebuildable()
        });
        let claim = |node: &Node| Record {
            materialized: project.built_as(node).to_owned(),
            fingerprint: String::new(),
            built_at: 0,
        };
        let claims: Vec<_> =
            holding_history.map(|node| (node.relation.clone(), claim(node))).collect();
        ledger::correct(&self.invocation.project.globals, session, &claims)
    }

    /// Notes in the warehouse what was built.
    pub fn record(&self, results: &[NodeResult]) {
        let Invocation { project, flags, .. } = &*self.invocation;
        let is_whole = !flags.empty && flags.sample.is_none();
        let record = |result: &NodeResult| Record {
            materialized: project.built_as(&result.node).to_owned(),
            fingerprint: if is_whole {
                project.fingerprint(result.index).to_owned()
            } else {
                String::new()
            },
            built_at: (result.started_at + result.elapsed).as_microsecond(),
        };
        let is_spared =
            |result: &NodeResult| self.spare.is_some() && result.outcome.verdict == Verdict::NoOp;
        let is_built = |result: &&NodeResult| {
            (result.outcome.verdict == Verdict::Success || is_spared(result))
                && matches!(self.work, Work::Build | Work::Resume(_))
        };
        let records: Vec<_> = results
            .iter()
            .filter(is_built)
            .filter_map(|result| Some((result.node.recorded_as()?, record(result))))
            .collect();
        if records.is_empty() {
            return;
        }
        // What was built before a cancellation is built all the same.
        let session = self.database.session(&Cancel::default());
        if let Err(error) =
            session.and_then(|session| ledger::write(&project.globals, &session, &records))
        {
            let warning = error.note("while recording what was built").into_warning();
            (self.report)(Progress::Message(Message::Warning(warning)));
        }
    }

    fn perform(&self, index: NodeIndex, cx: &NodeContext) -> Result<Outcome> {
        self.invocation.project.fault(index).cloned().map_or(Ok(()), Err)?;
        match &self.work {
            Work::Resume(batches) if batches.contains_key(&index) => {
                let Batches { succeeded, failed } = batches[&index].clone();
                keeping::with_versions(cx, &[cx.node()], || {
                    transform::build_batches(cx, Some(failed), &succeeded)
                })
            }
            Work::Build | Work::Resume(_) => {
                keeping::with_versions(cx, &[cx.node()], || load::build(index, cx))
            }
            Work::Compile => cx.compile().map(|_| Outcome::default()),
            Work::CloneFrom(state) => transform::clone_from(cx, state.relation(cx.node())),
            Work::CheckFreshness => load::check_freshness(cx),
        }
    }

    /// Makes a step's result, and reports it.
    fn finish(
        &self,
        index: NodeIndex,
        watch: &Stopwatch,
        cx: Option<&NodeContext>,
        mut outcome: Outcome,
    ) -> NodeResult {
        let node = Arc::clone(&self.invocation.project.nodes[index]);
        let was_cancelled = self.cancel.is_cancelled()
            && matches!(outcome.verdict, Verdict::Error | Verdict::Skipped);
        if was_cancelled {
            outcome = Outcome {
                message: Some("cancelled".to_owned()),
                details: outcome.details,
                ..Outcome::of(Verdict::Skipped)
            };
        }
        if cx.is_some_and(NodeContext::parent_failed) && !was_cancelled {
            outcome.verdict = Verdict::Skipped;
            outcome.message = Some("an ephemeral parent failed".to_owned());
        }
        outcome.error = outcome.error.map(|error| error.at(&node.location()));
        let result = NodeResult {
            index,
            node,
            started_at: watch.0,
            compiled_at: cx.and_then(NodeContext::compiled_at),
            elapsed: watch.1.elapsed(),
            thread: std::thread::current().name().unwrap_or_default().to_owned(),
            compiled: cx.and_then(NodeContext::compiled).map(|compiled| Arc::clone(&compiled.sql)),
            was_refused: outcome.error.is_some()
                && cx.is_some_and(|cx| cx.session().refused_a_write()),
            was_cancelled,
            outcome,
        };
        (self.report)(Progress::Finished(&result));
        result
    }
}

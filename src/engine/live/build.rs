//! The task that builds: from a goal to a selection, a run, and the states that follow from it.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::Instant;

use super::board::Surveyed;
use super::deltas::{self, Before};
use super::safety::{self, SavePlan};
use super::{Shared, loads, reads, survey};
use crate::compile::{Invocation, Session};
use crate::diagnostic::Result;
use crate::engine::history::{Ending, Head, Journal, RunId, RunStatus, Trigger};
use crate::engine::protocol::{Event, Level, NodeId, NodeState, Scope, Status};
use crate::engine::run::{NodeResult, Run, Work};
use crate::engine::{Progress, lakehouse, summarize};
use crate::formats::words::counted;
use crate::project::{Node, NodeIndex, Project};
use crate::transform::Verdict;
use crate::warehouse::Cancel;

pub enum Goal {
    /// Only finds out what the warehouse holds.
    Survey,
    Build {
        scope: Scope,
        full_refresh: bool,
    },
    Test {
        scope: Scope,
    },
    Save {
        cause: String,
        changed: BTreeSet<NodeId>,
        saved: Option<NodeId>,
    },
}

pub struct BuildTask {
    pub goal: Goal,
    pub has_consent: bool,
    pub cancel: Cancel,
}

impl BuildTask {
    /// Gives the nodes that a save had yet to build when it was stopped.
    pub fn run(self, shared: &Shared) -> BTreeSet<NodeId> {
        let results = self.try_run(shared);
        if let Some(error) = results.as_ref().err().filter(|_| !self.cancel.is_cancelled()) {
            shared.board.set_surveyed(Surveyed::Never);
            shared.board.log(Level::Error, error);
            shared
                .board
                .show_again(|_| true)
                .inspect(|showing| shared.board.deliver(showing, Err(error.clone())));
        }
        match (self.goal, results) {
            (Goal::Save { .. }, Ok(results)) => results
                .iter()
                .filter(|result| result.was_cancelled)
                .map(|result| result.node.id.clone())
                .collect(),
            (Goal::Save { changed, .. }, Err(_)) => changed,
            _ => BTreeSet::new(),
        }
    }

    fn try_run(&self, shared: &Shared) -> Result<Vec<NodeResult>> {
        let (project, board, started) = (&shared.project, &shared.board, Instant::now());
        if matches!(self.goal, Goal::Survey) && !shared.database.warehouse.exists() {
            return Ok(Vec::new());
        }
        let _only_writer = shared.take_turn(&self.cancel)?;
        // Comparing holds a connection to the old file while it waits for one to the new.
        if shared.database.warehouse.is_lost() {
            deltas::forget(shared);
        }
        shared.database.warehouse.tidy();
        let asking = super::targets::Asking::if_slow(shared);
        let session = shared.database.session(&self.cancel)?;
        if board.needs_survey(&shared.database) {
            survey::take_stock(shared, &session)?;
            if matches!(self.goal, Goal::Survey) {
                reads::show_again(shared, |_| true);
            }
        } else if !shared.database.catalog.is_reliable() {
            shared.database.catalog.forget();
        }
        drop(asking);
        let indices = |ids: &BTreeSet<NodeId>| {
            ids.iter().filter_map(|id| project.index_of(id)).collect::<BTreeSet<_>>()
        };
        let explicit = |verb: &str, scope: &Scope, wanted: fn(&Node) -> bool| -> Result<_> {
            let (label, mut steps) = select(project, scope)?;
            steps.retain(|index| wanted(&project.nodes[*index]));
            safety::add_missing_parents(project, &session, &mut steps)?;
            lakehouse::add_materialized_views(project, &shared.database, &self.cancel, &mut steps)?;
            Ok((format!("{verb} {label}"), SavePlan { steps, ..SavePlan::default() }))
        };
        let (cause, plan) = match &self.goal {
            Goal::Survey => return Ok(Vec::new()),
            Goal::Build { scope, .. } => explicit("build", scope, safety::is_step)?,
            Goal::Test { scope } => explicit("test", scope, |node| node.resource.is_test())?,
            Goal::Save { cause, changed, .. } => (
                cause.clone(),
                safety::plan(project, &session, &indices(changed), self.has_consent)?,
            ),
        };
        let before = self.note_before(shared, &session, &plan.steps);
        // A command waits for every connection to close.
        drop(session);
        announce_holds(shared, &plan);

        let journal = Arc::new(Journal::default());
        let run_id = self.remember(shared, &journal, &cause, &plan.steps);
        let mut run = self.prepare(shared, plan.steps, &journal, run_id);
        if let (Some(before), Goal::Save { .. }) = (before.clone(), &self.goal) {
            let cancel = self.cancel.clone();
            run.spare = Some(Arc::new(move |step| before.spares(step, &cancel)));
        }
        let steps = &run.invocation.selected;
        board.send(Event::RunStarted { cause, steps: steps.len() });
        let results = run.execute();
        deltas::note_timeline(shared, results.as_deref().unwrap_or_default());
        board.send(Event::RunFinished(summarize(
            results.as_deref().unwrap_or_default(),
            started.elapsed(),
        )));
        journal.finish(&match &results {
            Ok(results) => Ending::of(results),
            Err(_) if self.cancel.is_cancelled() => Ending::now(RunStatus::Cancelled, None),
            Err(error) => Ending::now(RunStatus::Failed, Some(error.message.clone())),
        });
        let results = results.inspect_err(|_| {
            board.set(steps.iter().map(|index| interrupted(&project.nodes[*index])).collect())
        })?;

        // What is on show but was not stored, such as a preview, may read what was.
        let is_unstored = |id: &NodeId| {
            !results.iter().any(|result| {
                result.node.id == *id
                    && result.outcome.verdict != Verdict::Skipped
                    && !result.was_refused
            })
        };
        let is_affected = |index: NodeIndex| match &self.goal {
            Goal::Save { changed, .. } if changed.contains(&project.nodes[index].id) => true,
            _ => !project.graph.ancestors([index], usize::MAX).is_disjoint(steps),
        };
        reads::show_again(shared, |id| {
            is_unstored(id) && project.index_of(id).is_some_and(is_affected)
        });
        run.record(&results);
        survey::after_run(shared, &results);
        if let Some(before) = before {
            let results = results.clone();
            shared.spawn("diff", move |_| before.compare(&results));
        }
        Ok(results)
    }

    /// `None` if the run changes no rows, or is not about any in particular.
    fn note_before(
        &self,
        shared: &Shared,
        session: &Session,
        steps: &BTreeSet<NodeIndex>,
    ) -> Option<Arc<Before>> {
        let project = &shared.project;
        let builds = steps.iter().any(|index| safety::fills_a_relation(&project.nodes[*index]));
        let cancel = builds.then(|| deltas::forget(shared))?;
        let changed = match &self.goal {
            Goal::Build { scope: Scope::Everything, .. } => return None,
            // The old rows are read through a transaction, which would hold the file.
            _ if steps.iter().any(|index| project.nodes[*index].is_command()) => return None,
            Goal::Save { changed, .. } => {
                changed.iter().filter_map(|id| project.index_of(id)).collect()
            }
            _ => BTreeSet::new(),
        };
        Before::note(shared, session, steps, &changed, &cancel).ok().map(Arc::new)
    }

    /// A folder that cannot be written to is no news after each save: the drafts have said so.
    fn remember(
        &self,
        shared: &Shared,
        journal: &Journal,
        cause: &str,
        steps: &BTreeSet<NodeIndex>,
    ) -> Option<RunId> {
        let is_save = matches!(self.goal, Goal::Save { .. });
        let head =
            Head::new(&shared.project, if is_save { Trigger::Save } else { Trigger::Key }, cause);
        (!steps.is_empty()).then(|| journal.start(&shared.project, head).ok())?
    }

    fn prepare(
        &self,
        shared: &Shared,
        steps: BTreeSet<NodeIndex>,
        journal: &Arc<Journal>,
        run_id: Option<RunId>,
    ) -> Run {
        let (project, observer) = (&shared.project, shared.clone());
        let cancel = self.cancel.clone();
        let report =
            journal.listen(Arc::new(move |progress| observe(&observer, &cancel, progress)));
        let (mut invocation, say) = (Invocation::new(Arc::clone(project)), report.clone());
        invocation.selected = steps;
        invocation.run_id = run_id;
        invocation.flags.full_refresh = matches!(self.goal, Goal::Build { full_refresh: true, .. });
        invocation.say = Arc::new(move |message| say(Progress::Message(message)));
        invocation.on_load = Some(loads::watcher(&shared.board));
        let urgent = match &self.goal {
            Goal::Save { saved: Some(saved), .. } => project.index_of(saved),
            _ => None,
        };
        Run {
            invocation: Arc::new(invocation),
            work: Work::Build,
            database: shared.database.clone(),
            guarded: matches!(self.goal, Goal::Save { .. }) && !self.has_consent,
            urgent,
            spare: None,
            cancel: self.cancel.clone(),
            report,
        }
    }
}

/// The nodes of a scope with their tests, and its name in dbt's syntax.
fn select(project: &Project, scope: &Scope) -> Result<(String, BTreeSet<NodeIndex>)> {
    let (id, upstream, downstream) = match scope {
        Scope::Everything => {
            return Ok(("everything".to_owned(), (0..project.nodes.len()).collect()));
        }
        Scope::Selector(text) => return Ok((text.clone(), project.select_typed(text)?)),
        Scope::LeftBy(run, ids) => {
            let nodes = ids.iter().filter_map(|id| project.index_of(id));
            return Ok((format!("what run {run} left"), nodes.collect()));
        }
        Scope::Node(id) => (id, false, false),
        Scope::WithParents(id) => (id, true, false),
        Scope::WithChildren(id) => (id, false, true),
    };
    let (graph, node) = (&project.graph, project.index_of(id));
    let depth = |wanted: bool| if wanted { usize::MAX } else { 0 };
    let mut nodes =
        &graph.ancestors(node, depth(upstream)) | &graph.descendants(node, depth(downstream));
    nodes.extend(node);
    // To build a table is to run the load that fills it.
    let table = node.filter(|index| loads::names_a_loaded_table(project, *index));
    nodes.extend(graph.ancestors(table, 1));
    let tests = graph
        .descendants(nodes.clone(), 1)
        .into_iter()
        .filter(|child| project.nodes[*child].resource.is_test());
    nodes.extend(tests);
    let (name, plus) =
        (node.map(|index| project.nodes[index].label()).unwrap_or_default(), |on: bool| {
            if on { "+" } else { "" }
        });
    Ok((format!("{}{name}{}", plus(upstream), plus(downstream)), nodes))
}

fn announce_holds(shared: &Shared, plan: &SavePlan) {
    let is_planned = |index| plan.steps.contains(&index) || plan.held.contains_key(&index);
    shared.board.withdraw_consent(|id| shared.project.index_of(id).is_some_and(is_planned));
    let mut states = Vec::new();
    for (index, hold) in &plan.held {
        let node = &shared.project.nodes[*index];
        if hold.needs_consent {
            shared.board.await_consent(&node.id, &hold.reason);
        }
        states.push(left_behind(shared, node, hold.reason.clone()));
    }
    shared.board.set(states);
}

/// The state of a node that is out of date, and that this run leaves so.
fn left_behind(shared: &Shared, node: &Node, reason: String) -> (NodeId, NodeState) {
    let status = if shared.board.status(&node.id) == Status::Unbuilt {
        Status::Unbuilt
    } else {
        Status::Stale
    };
    (node.id.clone(), NodeState { status, reason: Some(reason), ..NodeState::default() })
}

pub fn interrupted(node: &Node) -> (NodeId, NodeState) {
    (
        node.id.clone(),
        NodeState {
            status: Status::Stale,
            reason: Some("its run was stopped".to_owned()),
            ..NodeState::default()
        },
    )
}

pub fn observe(shared: &Shared, cancel: &Cancel, progress: Progress<'_>) {
    let board = &shared.board;
    let with_status =
        |node: &Node, status| (node.id.clone(), NodeState { status, ..NodeState::default() });
    match progress {
        Progress::Planned(steps) => {
            board.set(steps.iter().map(|node| with_status(node, Status::Queued)).collect())
        }
        Progress::Started(node) => board.set(vec![with_status(node, Status::Running)]),
        Progress::Message(message) => board.say(message),
        Progress::Waiting(holder) => board.send(Event::Waiting(holder)),
        Progress::Finished(result) => {
            let (id, state) = state_after(shared, result);
            // Here, so that the rows come before the node's tests and children start.
            if matches!(state.status, Status::Ok | Status::Warn | Status::Fail)
                && let Some(showing) = board.show_again(|shown| *shown == id)
            {
                reads::deliver(shared, &showing, reads::fetch(shared, &showing, cancel, true));
            }
            board.set(vec![(id, state)]);
        }
    }
}

fn state_after(shared: &Shared, result: &NodeResult) -> (NodeId, NodeState) {
    let (node, outcome) = (&result.node, &result.outcome);
    if result.was_cancelled {
        return interrupted(node);
    }
    if result.was_refused {
        let reason = format!("{} runs SQL that writes", node.label());
        shared.board.await_consent(&node.id, &reason);
        return left_behind(shared, node, reason);
    }
    let status = match outcome.verdict {
        Verdict::Success | Verdict::NoOp | Verdict::Pass => Status::Ok,
        Verdict::Warn => Status::Warn,
        Verdict::Fail => Status::Fail,
        Verdict::Error | Verdict::PartialSuccess => Status::Error,
        Verdict::Skipped => Status::Skipped,
    };
    // dbt's words for the usual rule say no more than the count.
    let reason = match (&outcome.message, outcome.rows) {
        (Some(words), Some(count)) if words.ends_with(" if != 0") => {
            Some(counted(count, "failure"))
        }
        (words, _) => words.clone(),
    };
    let elapsed =
        (!matches!(outcome.verdict, Verdict::Skipped | Verdict::NoOp)).then_some(result.elapsed);
    (
        node.id.clone(),
        NodeState { status, elapsed, rows: outcome.rows, reason, error: outcome.error.clone() },
    )
}

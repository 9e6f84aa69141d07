//! What a run does to each node's rows: it stops where they stay the same, and the rest are
//! compared once it is over.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;

use super::{Shared, loads, reads};
use crate::compile::{Invocation, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{Delta, Event, NodeId, Span, Status};
use crate::engine::run::NodeResult;
use crate::inspect::baseline::{self, Baseline, MOST_ROWS, Snapshot};
use crate::inspect::diff::{self, Diff};
use crate::inspect::{Reader, timeline};
use crate::project::NodeIndex;
use crate::transform::Verdict;
use crate::warehouse::{Cancel, RelationKind};

/// How long in all a run may spend finding out where it can stop.
const CHECKING_TIME: Duration = Duration::from_millis(300);
/// Nobody has asked for the comparisons, so they must not keep the database from others for long.
const COMPARING_TIME: Duration = Duration::from_secs(5);

/// What is known of the last run that built anything.
#[derive(Default)]
pub struct Aftermath {
    pub diffs: HashMap<NodeId, Result<Compared>>,
    pub timeline: Vec<Span>,
    /// Stops the comparing.
    pub cancel: Cancel,
}

#[derive(Clone)]
pub struct Compared {
    pub diff: Diff,
    /// What the diff's query reads.
    _baseline: Option<Arc<Baseline>>,
}

/// The warehouse and the states as they were before a run.
pub struct Before {
    shared: Shared,
    snapshot: Snapshot,
    /// Stops the comparing.
    cancel: Cancel,
    /// The steps whose relation held what their code gave before the save.
    were_current: BTreeSet<NodeIndex>,
    /// The steps that had a relation.
    existing: HashMap<NodeIndex, RelationKind>,
    /// The steps and ephemeral models whose own code is new, or that were not up to date.
    due: BTreeSet<NodeIndex>,
    steps: BTreeSet<NodeIndex>,
    checks: Mutex<Checks>,
}

#[derive(Default)]
struct Checks {
    is_same: HashMap<NodeIndex, bool>,
    spared: BTreeSet<NodeIndex>,
    spent: Duration,
}

/// Forgets the last run's comparisons, which are about to be out of date.
pub fn forget(shared: &Shared) -> Cancel {
    let mut aftermath = shared.aftermath.lock();
    std::mem::take(&mut aftermath.cancel).cancel();
    aftermath.diffs.clear();
    shared.board.send(Event::Deltas(None));
    aftermath.cancel.clone()
}

pub fn note_timeline(shared: &Shared, results: &[NodeResult]) {
    let is_step =
        |result: &&NodeResult| !matches!(result.outcome.verdict, Verdict::Skipped | Verdict::NoOp);
    let Some(first) = results.iter().filter(is_step).map(|result| result.started_at).min() else {
        return;
    };
    let time = |result: &NodeResult| {
        let start = result.started_at.duration_since(first).unsigned_abs();
        (result.index, start..start + result.elapsed)
    };
    shared.aftermath.lock().timeline =
        timeline::spans(&shared.project, &results.iter().filter(is_step).map(time).collect());
}

impl Before {
    pub fn note(
        shared: &Shared,
        session: &Session,
        steps: &BTreeSet<NodeIndex>,
        changed: &BTreeSet<NodeIndex>,
        cancel: &Cancel,
    ) -> Result<Self> {
        let (project, mut existing) = (&shared.project, HashMap::new());
        for index in steps.iter().copied().filter(|index| project.nodes[*index].is_stored()) {
            existing
                .extend(session.kind_of(&project.nodes[index].relation)?.map(|kind| (index, kind)));
        }
        let databases =
            existing.keys().map(|index| project.nodes[*index].relation.database()).collect();
        let snapshot = Snapshot::take(
            shared.database.open(cancel, true)?,
            &databases,
            shared.database.warehouse.home().0,
        )?;
        let is_behind =
            |index: &&NodeIndex| shared.board.status(&project.nodes[**index].id) != Status::Ok;
        let due = steps.iter().filter(is_behind).chain(changed).copied().collect();
        let were_current = steps.iter().filter(|index| !is_behind(index)).copied().collect();
        Ok(Self {
            shared: shared.clone(),
            snapshot,
            cancel: cancel.clone(),
            were_current,
            existing,
            due,
            steps: steps.clone(),
            checks: Mutex::default(),
        })
    }

    /// Whether a step, whose parents are done, was up to date and would read what it read before.
    pub fn spares(&self, step: NodeIndex, cancel: &Cancel) -> bool {
        let (node, checks) = (&self.shared.project.nodes[step], &mut *self.checks.lock());
        // Replacing a table drops those whose foreign keys lead to it.
        let is_there = || {
            self.shared
                .database
                .open(cancel, true)
                .is_ok_and(|session| matches!(session.kind_of(&node.relation), Ok(Some(_))))
        };
        // The tests of what was built are run, since the user is waiting to see them pass.
        let is_idle = |parent| !self.steps.contains(&parent) || checks.spared.contains(&parent);
        let is_spared = (node.is_stored() || self.shared.project.graph.parents(step).all(is_idle))
            && self.reads_the_same(step, checks, cancel)
            && (!node.is_stored() || is_there());
        checks.spared.extend(is_spared.then_some(step));
        is_spared
    }

    fn reads_the_same(&self, index: NodeIndex, checks: &mut Checks, cancel: &Cancel) -> bool {
        !self.due.contains(&index)
            && self
                .shared
                .project
                .graph
                .parents(index)
                .all(|parent| self.is_same(parent, checks, cancel))
    }

    fn is_same(&self, index: NodeIndex, checks: &mut Checks, cancel: &Cancel) -> bool {
        if let Some(known) = checks.is_same.get(&index) {
            return *known;
        }
        let project = &self.shared.project;
        let is_reloaded =
            |(seed, source): &(NodeIndex, NodeIndex)| *source == index && self.steps.contains(seed);
        let is_same = match self.steps.contains(&index) {
            true => {
                checks.spared.contains(&index)
                    || self.has_same_rows(index, checks, cancel).unwrap_or(false)
            }
            false
                if project.nodes[index].is_ephemeral()
                    || loads::names_a_loaded_table(project, index) =>
            {
                self.reads_the_same(index, checks, cancel)
            }
            false => {
                !self.due.contains(&index) && !project.seeded_sources().iter().any(is_reloaded)
            }
        };
        checks.is_same.insert(index, is_same);
        is_same
    }

    fn has_same_rows(
        &self,
        index: NodeIndex,
        checks: &mut Checks,
        cancel: &Cancel,
    ) -> Result<bool> {
        // On a server, finding out would take about as long as building.
        let Snapshot::Transaction(before) = &self.snapshot else { return Ok(false) };
        let (node, previous) = (&self.shared.project.nodes[index], &self.shared.previous);
        // Views below it would go on reading it under its old name.
        let has_moved = previous
            .index_of(&node.id)
            .is_none_or(|old| previous.nodes[old].relation.key() != node.relation.key());
        let allowed = CHECKING_TIME.saturating_sub(checks.spent);
        if has_moved || allowed.is_zero() || !self.existing.contains_key(&index) {
            return Ok(false);
        }
        let (now, started) = (self.shared.database.open(cancel, true)?, Instant::now());
        // A limit for each, since interrupting the old session loses the rows to compare with.
        let ask = |session: &Session, sql: &str| {
            Ok(reads::within(allowed, session, || session.query(sql))?)
        };
        let is_same = baseline::is_same([before, &now], &node.relation, ask).unwrap_or(false);
        checks.spent += started.elapsed();
        Ok(is_same)
    }

    /// Tells of each built node as soon as it is compared, tables first since they are quick to read.
    pub fn compare(&self, results: &[NodeResult]) {
        let is_built = |result: &&NodeResult| {
            result.node.is_stored()
                && matches!(result.outcome.verdict, Verdict::Success | Verdict::NoOp)
        };
        let mut built: Vec<_> = results.iter().filter(is_built).collect();
        let first = built.first().map(|result| result.index);
        built.sort_by_key(|it| {
            Some(it.index) != first && self.existing.get(&it.index) != Some(&RelationKind::Table)
        });
        let (shared, cancel, deadline) =
            (&self.shared, &self.cancel, Instant::now() + COMPARING_TIME);
        let Ok(now) = shared.database.open(cancel, true) else { return };
        let compare_all = || {
            for result in built {
                let compared = self.diff(result.index, &now).map_err(|error| {
                    match Instant::now() >= deadline {
                        true => on_request("comparing it would take a while"),
                        false => error,
                    }
                });
                let mut aftermath = shared.aftermath.lock();
                if cancel.is_cancelled() {
                    return;
                }
                let delta = compared.as_ref().ok().map(|it| delta(&it.diff));
                aftermath.diffs.insert(result.node.id.clone(), compared);
                shared.board.send(Event::Deltas(Some((result.node.id.clone(), delta))));
            }
        };
        reads::within(COMPARING_TIME, &now, || match &self.snapshot {
            Snapshot::Transaction(before) => reads::within(COMPARING_TIME, before, compare_all),
            _ => compare_all(),
        });
    }

    fn diff(&self, index: NodeIndex, now: &Arc<Session>) -> Result<Compared> {
        let (project, relation) =
            (&self.shared.project, &self.shared.project.nodes[index].relation);
        let checks = self.checks.lock();
        if checks.spared.contains(&index) || checks.is_same.get(&index) == Some(&true) {
            return Ok(Compared { diff: Diff::default(), _baseline: None });
        }
        if !self.existing.contains_key(&index) {
            return Err(Diagnostic::warning("it was built for the first time"));
        }
        let baseline = self.baseline(index, now)?;
        let diff = Diff::of(
            now,
            &baseline.query,
            &format!("select * from {relation}"),
            &diff::key_of(project, index),
        )?;
        Ok(Compared { diff, _baseline: Some(Arc::new(baseline)) })
    }

    fn baseline(&self, index: NodeIndex, now: &Arc<Session>) -> Result<Baseline> {
        let (relation, reading) = (&self.shared.project.nodes[index].relation, now.dialect.reading);
        match &self.snapshot {
            Snapshot::Transaction(before) => Baseline::keep(before, relation)?.ok_or_else(|| {
                on_request(&format!("it had over {MOST_ROWS} rows, so they were not kept"))
            }),
            Snapshot::Moment(moment)
                if self.existing[&index] == RelationKind::Table
                    && now.kind_of(relation)? == Some(RelationKind::Table) =>
            {
                Ok(format!("select * from {}", reading.as_of(relation, moment)).into())
            }
            _ => self.by_earlier_code(index, now)?.ok_or_else(|| {
                on_request(&format!("{} did not keep its earlier rows", reading.engine()))
            }),
        }
    }

    /// What a model's SQL from before the save gives, if that edit is all that has changed for it.
    fn by_earlier_code(&self, index: NodeIndex, now: &Arc<Session>) -> Result<Option<Baseline>> {
        let Shared { project, previous, .. } = &self.shared;
        let node = &project.nodes[index];
        let mut upstream = project.graph.ancestors([index], usize::MAX);
        upstream.remove(&index);
        let is_alone = node.code.is_some()
            && node.materialization().is_rebuildable()
            && self.due.contains(&index)
            && self.were_current.contains(&index)
            && upstream.is_disjoint(&self.steps);
        let Some(old) = previous.index_of(&node.id).filter(|_| is_alone) else { return Ok(None) };
        let reader = Reader::new(Invocation::new(Arc::clone(previous)), Arc::clone(now));
        Ok(Some(reader.rows_of(&previous.nodes[old])?.sql().to_owned().into()))
    }
}

fn on_request(why: &str) -> Diagnostic {
    Diagnostic::warning(why).hint("Enter compares it with what its SQL gave before the save")
}

fn delta(diff: &Diff) -> Delta {
    let Diff { added, removed, changed, .. } = *diff;
    Delta { added, removed, changed, has_other_columns: diff.has_other_columns() }
}

//! Finds out what the warehouse holds: which nodes are current, and their columns and row counts.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Duration;

use crossbeam_channel::{Sender, unbounded};

use super::board::{Board, Surveyed};
use super::loads::{self, Resources};
use super::provenance::Provenance;
use super::reads::{column_info, within};
use super::safety::fills_a_relation;
use super::{Shared, data_files};
use crate::compile::Session;
use crate::diagnostic::Result;
use crate::engine::database::Database;
use crate::engine::protocol::{Event, NodeState, Status, Stored};
use crate::engine::{NodeResult, spawn};
use crate::ingest;
use crate::project::{Node, NodeIndex, Project, Resource};
use crate::transform::Verdict;
use crate::transform::lakehouse::current_at;
use crate::warehouse::{Cancel, RelationKind};

/// Above this many relations, and one in this many nodes, one look at the whole catalog is quicker
/// than a look at each.
const FEW: usize = 20;

const REMOTE_COUNTING_TIME: Duration = Duration::from_secs(2);

/// Works out every node's state afresh.
pub fn take_stock(shared: &Shared, session: &Session) -> Result<()> {
    let (project, board) = (&shared.project, &shared.board);
    let epoch = shared.database.warehouse.epoch();
    shared.database.catalog.forget();
    let provenance = Provenance::read(project, session)?;
    // For each node, when the newest data in it or above it was built, and whether it is behind.
    let (mut built_at, mut is_behind) =
        (vec![0; project.nodes.len()], vec![false; project.nodes.len()]);
    let mut states = Vec::new();
    for index in project
        .graph
        .order()
        .iter()
        .copied()
        .filter(|index| !project.nodes[*index].resource.is_test())
    {
        let node = &project.nodes[index];
        let record = provenance.of(index);
        let inherited =
            project.graph.parents(index).map(|parent| built_at[parent]).max().unwrap_or(0);
        built_at[index] = record.as_ref().map_or(inherited, |record| record.built_at);
        let last_load = node.load().and_then(|_| ingest::last_live_load(session, node).ok()?);
        if let Some(last_load) = &last_load {
            built_at[index] = last_load.began_at().as_microsecond();
        }
        let has_newer_files = node.load().zip(last_load).is_some_and(|(load, last)| {
            data_files::changed_since(load, &project.globals.options.project_dir, last.began_at())
        });
        // A refresh that had nothing to do leaves the rows as old as they were, yet current.
        let checked_at = current_at(session, node).map_or(0, |at| at.as_microsecond());
        let newer = project.graph.parents(index).find(|parent| {
            is_behind[*parent] || built_at[*parent] > built_at[index].max(checked_at)
        });

        let (status, reason) = match (record, newer) {
            _ if has_relation(node) && session.kind_of(&node.relation)?.is_none() => {
                (Status::Unbuilt, None)
            }
            _ if has_newer_files => {
                (Status::Stale, Some("its files have changed since it was loaded".to_owned()))
            }
            (None, _) if node.resource == Resource::Asset => (Status::Unbuilt, None),
            (None, _) if node.is_stored() => {
                (Status::Stale, Some("it was built outside dabble".to_owned()))
            }
            (Some(record), _) if record.fingerprint != project.fingerprint(index) => {
                (Status::Stale, Some("it has changed since it was built".to_owned()))
            }
            (_, Some(parent)) => {
                (Status::Stale, Some(format!("{} has changed", project.nodes[parent].label())))
            }
            _ => (Status::Ok, None),
        };
        is_behind[index] = status == Status::Stale;
        // Why a build failed says more than that its table is old.
        let known = board.status(&node.id);
        let has_failed = known == Status::Error && status != Status::Ok;
        if project.fault(index).is_none() && known != status && !has_failed {
            states.push((node.id.clone(), NodeState { status, reason, ..NodeState::default() }));
        }
    }
    board.set(states);
    board.set_surveyed(Surveyed::AtEpoch(epoch));
    shared.surveyor.describe(shared, project.indices(has_relation).collect());
    Ok(())
}

fn has_relation(node: &Node) -> bool {
    node.has_table() && node.field("external_sql").is_null()
}

/// Brings up to date what lies downstream of a run without having been part of it.
pub fn after_run(shared: &Shared, results: &[NodeResult]) {
    let (project, board) = (&shared.project, &shared.board);
    let is_built = |result: &&NodeResult| {
        fills_a_relation(&result.node) && result.outcome.verdict == Verdict::Success
    };
    let mut built: BTreeSet<_> =
        results.iter().filter(is_built).map(|result| result.index).collect();
    let loaded = built.iter().flat_map(|index| loads::tables_of(project, *index));
    let filled: Vec<_> = project
        .seeded_sources()
        .into_iter()
        .filter(|(seed, _)| built.contains(seed))
        .map(|(_, source)| source)
        .chain(loaded)
        .collect();
    built.extend(&filled);
    let ran: BTreeSet<_> = results.iter().map(|result| result.index).collect();
    let downstream = project.graph.descendants(built.iter().copied(), usize::MAX);
    let current = |index: NodeIndex| {
        (project.nodes[index].id.clone(), NodeState { status: Status::Ok, ..NodeState::default() })
    };

    board.set(filled.into_iter().map(current).collect());
    for index in project
        .graph
        .order()
        .iter()
        .copied()
        .filter(|index| !ran.contains(index) && project.fault(*index).is_none())
    {
        let node = &project.nodes[index];
        let is_built = node.is_stored() || node.resource == Resource::Asset;
        if is_built && downstream.contains(&index) && board.status(&node.id) == Status::Ok {
            let reason = Some("what it reads has been rebuilt".to_owned());
            board.set(vec![(
                node.id.clone(),
                NodeState { status: Status::Stale, reason, ..NodeState::default() },
            )]);
        } else if !has_relation(node)
            && !is_built
            && !node.resource.is_test()
            && board.status(&node.id) != Status::Ok
        {
            // With nothing of its own stored, it is as current as its parents.
            let parents_are_current = project
                .graph
                .parents(index)
                .all(|parent| board.status(&project.nodes[parent].id) == Status::Ok);
            board.set(parents_are_current.then(|| current(index)).into_iter().collect());
        }
    }
    // A load also fills the sources that name its tables, and a new model may bring a new one.
    let nearby = project.graph.ancestors(built.iter().copied(), 1).into_iter().chain(downstream);
    built.extend(nearby.filter(|index| project.nodes[*index].resource == Resource::Source));
    shared.surveyor.describe(shared, built.into_iter().collect());
}

/// Describes relations on one thread, so that a later description always arrives later.
#[derive(Clone)]
pub struct Surveyor(Sender<Order>, Cancel);

struct Order {
    project: Arc<Project>,
    database: Database,
    resources: Resources,
    nodes: Vec<NodeIndex>,
    cancel: Cancel,
}

impl Surveyor {
    pub fn start(board: &Arc<Board>, done: &Sender<()>) -> Self {
        let ((orders, inbox), board, done) =
            (unbounded::<Order>(), Arc::clone(board), done.clone());
        spawn("survey", move || {
            for order in inbox {
                // Columns and counts are extras, and whatever is wrong shows where rows are read.
                let _ = order.fulfil(&board);
                let _ = done.send(());
            }
        });
        Self(orders, Cancel::default())
    }

    /// For good.
    pub fn stop(&self) {
        self.1.cancel();
    }

    pub fn describe(&self, shared: &Shared, nodes: Vec<NodeIndex>) {
        shared.tasks.fetch_add(1, Ordering::SeqCst);
        let _ = self.0.send(Order {
            project: Arc::clone(&shared.project),
            database: shared.database.clone(),
            resources: shared.resources.clone(),
            nodes,
            cancel: self.1.clone(),
        });
    }
}

impl Order {
    /// Nobody has asked for it, so a server is not kept long at it.
    fn count(&self, session: &Session, node: &Node) -> Option<u64> {
        let sql = format!("select count(*) from {}", node.relation);
        if !self.database.warehouse.is_remote() {
            return session.run(&sql, 1).ok()?.count();
        }
        let own = self.database.open(&self.cancel, true).ok()?;
        within(REMOTE_COUNTING_TIME, &own, || own.run(&sql, 1)).ok()?.count()
    }

    fn fulfil(&self, board: &Board) -> Result<()> {
        let session = self.database.open(&self.cancel, true)?;
        if self.resources.read(&self.project, &session, &self.nodes) {
            self.resources.announce(&self.project, board);
        }
        super::lakehouse::announce_lags(&self.project, &session, board);
        let whole = if self.nodes.len() > FEW.max(self.project.nodes.len() / FEW) {
            session.with(|connection| connection.catalog())?
        } else {
            Vec::new()
        };
        let mut whole: HashMap<_, _> =
            whole.into_iter().map(|entry| (entry.listed.relation.key(), entry.columns)).collect();
        for chunk in self.nodes.chunks(if self.database.warehouse.is_remote() { 1 } else { 200 }) {
            let mut described = Vec::new();
            for node in chunk
                .iter()
                .map(|index| &self.project.nodes[*index])
                .filter(|node| has_relation(node))
            {
                let stored = session.kind_of(&node.relation)?.and_then(|kind| {
                    let columns = match whole.remove(&node.relation.key()) {
                        Some(columns) => columns.into_iter().map(|(column, _)| column).collect(),
                        None => session
                            .with(|connection| {
                                connection.describe(&format!("select * from {}", node.relation))
                            })
                            .ok()?,
                    };
                    let is_counted = kind == RelationKind::Table && !node.is_stream();
                    let rows = is_counted.then(|| self.count(&session, node)).flatten();
                    Some(Stored { columns: columns.into_iter().map(column_info).collect(), rows })
                });
                described.push((node.id.clone(), stored));
            }
            board.send(Event::Stored(described));
        }
        Ok(())
    }
}

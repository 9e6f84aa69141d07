//! Ingestion as the workbench sees it: what each resource holds, and loads as they run.

use std::collections::HashMap;
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use super::board::Board;
use super::build::Goal;
use super::{Live, Shared};
use crate::compile::{LoadEvent, LoadWatcher, Session};
use crate::diagnostic::Result;
use crate::engine::protocol::{
    Event, Freshness, History, LoadNews, LoadedTable, NodeId, ResourceState, Scope,
};
use crate::ingest;
use crate::project::{Node, NodeIndex, Project, Resource};
use crate::transform::{self, Verdict};
use crate::warehouse::Cancel;

/// How often ages, which show in whole minutes, are brought up to date.
pub const AGEING: Duration = Duration::from_secs(20);
const LISTED_LOADS: u32 = 500;

/// Moves on the clock of a project's stand-in by some days, and says what happened meanwhile.
pub type AdvanceClock = fn(&Path, u32) -> Result<String>;

/// What was last read of each resource, by the key of its table, so that it can age while the
/// database is closed.
#[derive(Clone, Default)]
pub struct Resources(Arc<Mutex<HashMap<String, ingest::Status>>>);

impl Resources {
    /// Reads those of `nodes` that are resources, and says whether any is.
    pub fn read(&self, project: &Project, session: &Session, nodes: &[NodeIndex]) -> bool {
        let nodes = nodes.iter().map(|index| &project.nodes[*index]);
        let read = |node: &Arc<Node>| {
            // A state that cannot be read fails the next load, which says why.
            (node.relation.key(), ingest::status(session, node).unwrap_or_default())
        };
        let found: Vec<_> = nodes.filter(|node| node.load().is_some()).map(read).collect();
        let has_any = !found.is_empty();
        self.0.lock().extend(found);
        has_any
    }

    pub fn announce(&self, project: &Project, board: &Board) {
        // Locked until it is sent, so that a later state always arrives later.
        let (known, unloaded) = (self.0.lock(), ingest::Status::default());
        let state = |index: NodeIndex| {
            let node = &project.nodes[index];
            let status = known.get(&node.relation.key()).unwrap_or(&unloaded);
            (node.id.clone(), describe(project, index, status))
        };
        let states = project.indices(|node| node.load().is_some()).map(state).collect();
        board.send(Event::Loads(LoadNews::Resources(states)));
    }
}

fn describe(project: &Project, index: NodeIndex, status: &ingest::Status) -> ResourceState {
    let node = &project.nodes[index];
    let table = |(name, rows): &(String, u64)| {
        let relation = node.relation.sibling(name);
        let mut named = std::iter::once(index).chain(tables_of(project, index));
        let named = named.find(|it| project.nodes[*it].relation.key() == relation.key());
        LoadedTable {
            name: name.clone(),
            rows: *rows,
            node: named.map(|it| project.nodes[it].id.clone()),
            query: format!("select * from {relation}"),
        }
    };
    ResourceState {
        tables: status.tables.iter().map(table).collect(),
        cursors: status.cursors.clone(),
        age: status.age(),
        freshness: status.last_load.as_ref().and_then(|last| freshness(project, node, last)),
        changes: status.last_load.iter().flat_map(|last| last.changes.clone()).collect(),
        is_synthetic: node.load().is_some_and(|load| load.is_synthetic()),
        has_clock: node.load().is_some_and(|load| load.has_clock()),
    }
}

fn freshness(project: &Project, node: &Node, last: &ingest::Report) -> Option<Freshness> {
    if node.tells_its_load_time() || !transform::has_freshness(node) {
        return None;
    }
    let flags = &project.globals.options.flags;
    Some(match transform::judge_freshness(node, Some(last.finished_at()), flags).verdict {
        Verdict::Pass => Freshness::Fresh,
        Verdict::Warn => Freshness::Late,
        _ => Freshness::Overdue,
    })
}

/// Whether a node is only another name for a table that a resource loads.
pub fn names_a_loaded_table(project: &Project, index: NodeIndex) -> bool {
    let node = &project.nodes[index];
    node.resource == Resource::Source
        && node.load().is_none()
        && project.graph.parents(index).any(|parent| project.nodes[parent].load().is_some())
}

/// The other nodes that name a resource's tables.
pub fn tables_of(project: &Project, resource: NodeIndex) -> impl Iterator<Item = NodeIndex> {
    project.graph.children(resource).filter(|child| names_a_loaded_table(project, *child))
}

/// Passes on what a run's loads report.
pub fn watcher(board: &Arc<Board>) -> LoadWatcher {
    let board = Arc::clone(board);
    Arc::new(move |node, event| {
        board.send(Event::Loads(match event {
            LoadEvent::Progress(progress) => LoadNews::Progress(node.id.clone(), progress.clone()),
            LoadEvent::SchemaChanged(change) => LoadNews::SchemaChanged(change.clone()),
        }))
    })
}

impl Live {
    pub(super) fn list_history(&self, id: NodeId, history: History) {
        self.shared.spawn("history", move |shared| {
            shared.board.send(Event::Loads(match history {
                History::Loads => {
                    let read = |session: &_, node: &_| ingest::history(session, node, LISTED_LOADS);
                    LoadNews::Loads(id.clone(), with_resource(shared, &id, read))
                }
                History::Schemas => LoadNews::Schemas(
                    id.clone(),
                    with_resource(shared, &id, ingest::schema_history),
                ),
            }))
        });
    }

    /// The new files are then built as any others that are saved.
    pub(super) fn write_staging_model(&self, id: NodeId, table: String) {
        self.shared.spawn("staging", move |shared| {
            let written = with_resource(shared, &id, |session, node| {
                ingest::write_staging_model(&shared.project, session, node, &table)
            });
            shared.board.send(Event::Loads(LoadNews::Staged(written)));
        });
    }

    pub(super) fn advance_demo(&mut self) {
        let loads = self.shared.project.nodes.iter().filter_map(|node| node.load());
        let mut sources: Vec<_> = (loads.filter(|load| load.is_synthetic()))
            .map(|load| format!("source:{}+", load.source.name))
            .collect();
        sources.dedup();
        if sources.is_empty() {
            return;
        }
        let news = (self.advance_clock)(&self.project_dir(), 1);
        self.shared.board.send(Event::Loads(LoadNews::Advanced(news.clone())));
        if news.is_ok() {
            let scope = Scope::Selector(sources.join(" "));
            self.begin(Goal::Build { scope, full_refresh: false });
        }
    }
}

fn with_resource<T>(
    shared: &Shared,
    id: &str,
    work: impl FnOnce(&Session, &Node) -> Result<T>,
) -> Result<T> {
    let node = &shared.project.nodes[shared.index_of(id)?];
    work(&*shared.database.open(&Cancel::default(), true)?, node)
}

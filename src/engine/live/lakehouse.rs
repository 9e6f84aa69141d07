//! Versions, the built-in operations and the lag of dynamic tables, for the workbench.

use super::board::{Board, Surveyed};
use super::build::Goal;
use super::{Live, Shared, reads};
use crate::compile::Session;
use crate::compile::lakehouse::versions::{History, Version, local_time};
use crate::diagnostic::Result;
use crate::engine::lakehouse::operations;
use crate::engine::protocol::{
    Diff, Event, KeptVersion, LakehouseNews, LakehouseRequest, Operation, SCRATCH, Scope, Shelf,
};
use crate::inspect::{Reader, diff};
use crate::project::lakehouse::Pool;
use crate::project::{NodeIndex, Project};
use crate::transform::lakehouse::current_at;
use crate::warehouse::Cancel;

impl Live {
    pub(super) fn answer_lakehouse(&mut self, request: LakehouseRequest) {
        let Shared { project, board, .. } = self.shared.clone();
        let tell = move |news| board.send(Event::Lakehouse(news));
        match request {
            LakehouseRequest::Refresh(model) => match operations::dynamic_table(&project, &model) {
                Ok(index) => {
                    let scope = Scope::Node(project.nodes[index].id.clone());
                    self.begin(Goal::Build { scope, full_refresh: false });
                }
                Err(error) => tell(LakehouseNews::Operated(Err(error))),
            },
            LakehouseRequest::Operate(operation) => self.shared.spawn("operation", move |shared| {
                tell(LakehouseNews::Operated(operate(shared, &operation)));
                reads::show_again(shared, |_| true);
            }),
            LakehouseRequest::ListVersions(shelf) => self.shared.spawn("versions", move |shared| {
                tell(LakehouseNews::Versions(shelf.clone(), versions(shared, &shelf)));
            }),
            LakehouseRequest::ListPools => {
                let pools = project.globals.target().pools.all.iter();
                tell(LakehouseNews::Pools(
                    pools.map(|(name, it)| (name.clone(), allows(it))).collect(),
                ));
            }
        }
    }
}

fn allows(pool: &Pool) -> String {
    let threads = pool.threads.map(|threads| format!("{threads} at once"));
    let settings = pool.settings.keys().cloned();
    threads.into_iter().chain(settings).collect::<Vec<_>>().join(", ")
}

fn operate(shared: &Shared, operation: &Operation) -> Result<String> {
    let cancel = Cancel::default();
    let _only_writer = shared.take_turn(&cancel)?;
    let reader = Reader::new(reads::talkative(shared), shared.database.session(&cancel)?);
    let cx = reader.context(&shared.project.globals.inline_node(SCRATCH, "")?);
    let done = operations::perform(&cx, operation);
    shared.board.set_surveyed(Surveyed::BeforeAWrite);
    done
}

fn versions(shared: &Shared, shelf: &Shelf) -> Result<Vec<KeptVersion>> {
    if !shared.database.warehouse.exists() {
        return Ok(Vec::new());
    }
    let (project, session) = (&shared.project, shared.database.open(&Cancel::default(), true)?);
    let histories = match shelf {
        Shelf::Of(id) => {
            vec![History::of(&session, &project.nodes[shared.index_of(id)?].relation)?]
        }
        _ => History::of_project(project, &session)?,
    };
    let mut found = Vec::new();
    for history in histories {
        let (table, exists) = (&history.relation, session.kind_of(&history.relation)?.is_some());
        let node = project.find_table(&table.to_string())?.1;
        let node = node.filter(|node| exists && node.relation.key() == table.key());
        let describe = |version: &Version| KeptVersion {
            table: format!("{}.{}", table.schema(), table.identifier()),
            relation: table.to_string(),
            node: node.map(|node| node.id.clone()),
            number: version.number,
            since: local_time(version.since),
            cause: version.cause.as_str(),
            rows: version.rows(),
            query: format!("select * from {}", history.rows_of(&session, version)),
        };
        let wanted = if *shelf == Shelf::Dropped { usize::from(!exists) } else { usize::MAX };
        found.extend(history.versions().rev().take(wanted).map(describe));
    }
    found.sort_by(|a, b| b.since.cmp(&a.since));
    Ok(found)
}

/// What has become of a version's rows since.
pub fn compare(reader: &Reader, index: NodeIndex, number: u32) -> Result<Diff> {
    let (session, table) = (&reader.session, &reader.project().nodes[index].relation);
    let history = History::of(session, table)?;
    let then = history.rows_of(session, history.numbered(number)?);
    let [old, new] = [then, table.to_string()].map(|from| format!("select * from {from}"));
    Diff::of(session, &old, &new, &diff::key_of(reader.project(), index))
}

pub fn announce_lags(project: &Project, session: &Session, board: &Board) {
    let tables = project.nodes.iter().filter(|node| node.is_dynamic_table());
    let times = tables.filter_map(|node| Some((node.id.clone(), current_at(session, node)?)));
    let times: Vec<_> = times.collect();
    if !times.is_empty() {
        board.send(Event::Lakehouse(LakehouseNews::CurrentAt(times)));
    }
}

//! The jobs that fetch rows: a node's, a preview of them, or a scratch query's.

use std::sync::Arc;
use std::time::Instant;

use super::Shared;
use super::board::{Showing, Surveyed};
use crate::compile::{Invocation, Message, NodeContext, Overrides, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{ColumnInfo, Event, Level, NodeId, Rows, SCRATCH, Status};
use crate::project::{Node, Resource};
use crate::warehouse::{Cancel, Cell, Column, Table};

/// How many rows of a scratch query are kept.
const SCRATCH_ROWS: usize = 10_000;

pub fn show(shared: &Shared, showing: &Showing) {
    let is_current = shared.board.status(&showing.node) != Status::Stale;
    let rows = fetch(shared, showing, &showing.cancel, is_current);
    shared.board.deliver(showing, rows);
}

/// Fetches the rows on show once more, if they are those of a node that has `changed`.
pub fn show_again(shared: &Shared, changed: impl FnOnce(&NodeId) -> bool) {
    if let Some(showing) = shared.board.show_again(changed) {
        shared.spawn("show", move |shared| show(shared, &showing));
    }
}

/// The stored rows if they are `current`, and otherwise what the node's SQL gives now.
pub fn fetch(
    shared: &Shared,
    showing: &Showing,
    cancel: &Cancel,
    current: bool,
) -> Result<Arc<Rows>> {
    let project = &shared.project;
    let index = project
        .index_of(&showing.node)
        .ok_or_else(|| Diagnostic::warning("this is no longer in the project"))?;
    let node = &project.nodes[index];
    let unbuilt = || Diagnostic::warning(format!("{} is not in the warehouse yet", node.label()));
    if !shared.database.warehouse.exists() {
        return Err(unbuilt().hint("build it to see its rows"));
    }
    let session = shared.database.open(cancel, true)?;
    let (cx, started, wanted) =
        (context(shared, &session, node), Instant::now(), showing.limit.saturating_add(1));
    let exists =
        node.field("external_sql").is_string() || session.kind_of(&node.relation)?.is_some();
    let is_stored = (node.is_stored() || node.resource == Resource::Source) && exists;

    let (table, preview) = if is_stored && (current || node.code.is_none()) {
        (
            cx.run(&format!("select * from {} limit {wanted}", cx.relation_of(index)?), wanted)?,
            false,
        )
    } else if node.code.is_some() {
        project.fault(index).cloned().map_or(Ok(()), Err)?;
        let parents = project.graph.parents(index).map(|parent| &project.nodes[parent]);
        for parent in parents.filter(|parent| parent.is_stored()) {
            if session.kind_of(&parent.relation)?.is_none() {
                return Err(
                    unbuilt().hint(format!("build it, and {} will be built first", parent.label()))
                );
            }
        }
        (cx.preview(wanted)?, node.resource != Resource::Test)
    } else if matches!(node.resource, Resource::Seed | Resource::Source) {
        return Err(unbuilt());
    } else {
        return Ok(Arc::default());
    };
    let rows = into_rows(table, showing.limit, preview, started);
    if is_stored && !preview {
        shared.surveyor.describe(shared, vec![index], true);
    }
    Ok(rows)
}

/// A context in which an incremental model gives all its rows, and a test whole failing rows.
fn context(shared: &Shared, session: &Arc<Session>, node: &Arc<Node>) -> NodeContext {
    let (mut invocation, board) =
        (Invocation::new(Arc::clone(&shared.project)), Arc::clone(&shared.board));
    invocation.flags.store_failures = true;
    invocation.flags.full_refresh = true;
    if node.resource == Resource::Operation {
        invocation.say = Arc::new(move |message| match message {
            Message::Info(text) => board.log(Level::Info, text),
            Message::Warning(warning) => board.log(Level::Warning, warning),
        });
    }
    NodeContext::new(&Arc::new(invocation), session, node, Overrides::default())
}

pub fn query(shared: &Shared, sql: String, may_write: bool, cancel: &Cancel) {
    let turn = may_write.then(|| shared.take_turn(cancel)).transpose();
    let opened = turn.and_then(|turn| Ok((turn, shared.database.open(cancel, !may_write)?)));
    let (_turn, session) = match opened {
        Ok(opened) => opened,
        Err(error) => return shared.board.send(Event::QueryFinished(Err(error))),
    };
    let started = Instant::now();
    let rows = shared.project.globals.inline_node(SCRATCH, &sql).and_then(|node| {
        let table = context(shared, &session, &node).preview(SCRATCH_ROWS + 1)?;
        session.commit()?;
        Ok(into_rows(table, SCRATCH_ROWS, false, started))
    });
    if may_write {
        shared.board.set_surveyed(Surveyed::BeforeAWrite);
    }
    shared.board.send(match rows {
        Err(_) if session.refused_a_write() => Event::QueryWrites { sql },
        rows => Event::QueryFinished(cancel.check().and(rows)),
    });
}

pub fn column_info(column: Column) -> ColumnInfo {
    ColumnInfo { numeric: column.is_numeric(), name: column.name, data_type: column.data_type }
}

fn into_rows(table: Table, limit: usize, preview: bool, started: Instant) -> Arc<Rows> {
    Arc::new(Rows {
        columns: table.columns.into_iter().map(column_info).collect(),
        truncated: table.rows.len() > limit,
        cells: table
            .rows
            .into_iter()
            .take(limit)
            .map(|row| row.into_iter().map(Cell::into_text).collect())
            .collect(),
        preview,
        elapsed: started.elapsed(),
    })
}

//! The tasks that fetch rows: a node's, a preview of them, or a scratch query's.

use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, bounded};

use super::Shared;
use super::board::{Opened, Showing, Surveyed};
use crate::compile::{Invocation, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::lakehouse::around_statements;
use crate::engine::protocol::{
    ColumnInfo, Event, Level, NodeId, PAGE, QueryId, Rows, SCRATCH, Status, Subject,
};
use crate::engine::spawn;
use crate::inspect::trace::Tracer;
use crate::inspect::{Draft, Reader, Source};
use crate::project::Resource;
use crate::warehouse::{Cancel, Column};

/// How many rows are kept of a statement that cannot be run again for more.
const HELD_ROWS: usize = 10_000;
/// Nobody has asked for a count, so it must not keep the database from others for long.
const COUNTING_TIME: Duration = Duration::from_secs(10);

pub fn show(shared: &Shared, showing: &Showing) {
    let is_stale =
        matches!(&showing.subject, Subject::Node(id) if shared.board.status(id) == Status::Stale);
    deliver(shared, showing, fetch(shared, showing, &showing.cancel, !is_stale));
}

/// Fetches the rows on show once more, if they are those of a node that has `changed`.
pub fn show_again(shared: &Shared, changed: impl FnOnce(&NodeId) -> bool) {
    if let Some(showing) = shared.board.show_again(changed) {
        shared.spawn("show", move |shared| show(shared, &showing));
    }
}

/// Sends rows, and later sends them again with their number if that is not known yet.
pub fn deliver(shared: &Shared, showing: &Showing, rows: Result<Arc<Rows>>) {
    shared.board.deliver(showing, rows.clone());
    let Some(rows) = rows.ok().filter(|rows| rows.total.is_none()) else { return };
    let showing = showing.clone();
    shared.spawn("count", move |shared| {
        if let Some(total) = count(shared, &showing) {
            let rows = Rows { total: Some(total), ..Arc::unwrap_or_clone(rows) };
            shared.board.deliver(&showing, Ok(Arc::new(rows)));
        }
    });
}

fn count(shared: &Shared, showing: &Showing) -> Option<u64> {
    let session = shared.database.open(&showing.cancel, true).ok()?;
    let source = &showing.opened.get()?.source;
    within(COUNTING_TIME, &session, || source.count(&session, &showing.window.arrangement)).ok()
}

/// Once `limit` has passed, whatever `work` runs on the session fails.
pub fn within<T>(limit: Duration, session: &Session, work: impl FnOnce() -> T) -> T {
    let (overdue, (_working, ended)) = (Cancel::default(), bounded::<()>(0));
    // A session that has been cancelled needs no limit.
    let _ = session.with(|connection| {
        overdue.watch(connection);
        Ok(())
    });
    spawn("timer", move || {
        if ended.recv_timeout(limit) == Err(RecvTimeoutError::Timeout) {
            overdue.cancel();
        }
    });
    work()
}

/// Shows the rows of a query that dabble wrote.
pub fn browse(shared: &Shared, showing: &Showing, sql: String) {
    let rows = shared.reader(&showing.cancel).and_then(|reader| {
        let (started, source) = (Instant::now(), Source::new(&reader.session, sql)?);
        showing.opened.get_or_init(|| Opened { source, preview: false });
        page(&reader, showing, started)
    });
    deliver(shared, showing, rows);
}

/// For a node, the stored rows if they are `current`, and otherwise what its SQL gives now.
pub fn fetch(
    shared: &Shared,
    showing: &Showing,
    cancel: &Cancel,
    current: bool,
) -> Result<Arc<Rows>> {
    if let (Subject::Node(id), false) = (&showing.subject, shared.database.warehouse.exists()) {
        return Err(unbuilt(shared, id).hint("build it to see its rows"));
    }
    let (reader, started) = (shared.reader(cancel)?, Instant::now());
    match (&showing.subject, showing.opened.get()) {
        (_, Some(_)) => {}
        (Subject::Query(_), None) => {
            return Err(Diagnostic::warning("the last query gave no rows"));
        }
        (Subject::Node(id), None) => {
            if let Some(opened) = open(shared, &reader, id, current)? {
                showing.opened.get_or_init(|| opened);
            }
        }
    }
    page(&reader, showing, started)
}

fn page(reader: &Reader, showing: &Showing, started: Instant) -> Result<Arc<Rows>> {
    let window = showing.window.clone();
    let Some(Opened { source, preview }) = showing.opened.get() else {
        return Ok(Arc::new(Rows {
            total: Some(0),
            elapsed: started.elapsed(),
            ..Rows::default()
        }));
    };
    let cells = source.page(&reader.session, &window.arrangement, window.offset, PAGE)?;
    Ok(Arc::new(Rows {
        columns: source.columns.iter().cloned().map(column_info).collect(),
        total: source.total(&window.arrangement),
        window,
        cells,
        preview: *preview,
        elapsed: started.elapsed(),
    }))
}

fn unbuilt(shared: &Shared, id: &str) -> Diagnostic {
    let label = shared.index_of(id).map(|index| shared.project.nodes[index].label());
    label.map_or_else(
        |gone| gone,
        |label| Diagnostic::warning(format!("{label} is not in the warehouse yet")),
    )
}

/// `None` for a kind of node that has no rows.
fn open(shared: &Shared, reader: &Reader, id: &str, current: bool) -> Result<Option<Opened>> {
    let (project, session) = (&shared.project, &reader.session);
    let index = shared.index_of(id)?;
    let (node, cx) = (&project.nodes[index], reader.context(&project.nodes[index]));
    let exists =
        node.field("external_sql").is_string() || session.kind_of(&node.relation)?.is_some();
    let has_relation = node.has_table();
    if has_relation && exists && (current || node.code.is_none()) {
        let source = Source::new(session, format!("select * from {}", cx.relation_of(index)?))?;
        return Ok(Some(Opened { source, preview: false }));
    }
    if node.code.is_none() {
        return if has_relation { Err(unbuilt(shared, id)) } else { Ok(None) };
    }
    project.fault(index).cloned().map_or(Ok(()), Err)?;
    if let Some(parent) = reader.missing_parent(node)? {
        let hint = format!("build it, and {} will be built first", parent.label());
        return Err(unbuilt(shared, id).hint(hint));
    }
    // Where the whole rows cannot be found, the test's own will do.
    if node.generic_test().is_some()
        && let Ok(Some((_, offenders))) = Tracer::new(reader).and_then(|mut it| it.offenders(index))
    {
        return Ok(Some(Opened { source: Source::new(session, offenders)?, preview: false }));
    }
    let source = match reader.query(&cx.compile()?)? {
        Some(source) => source,
        None => Source::holding(session, cx.preview(HELD_ROWS)?)?,
    };
    Ok(Some(Opened { source, preview: node.resource != Resource::Test }))
}

/// Runs a draft's SQL and shows its rows. Says whether it worked, unless it was refused.
pub fn query(
    shared: &Shared,
    showing: &Showing,
    id: QueryId,
    draft: &Draft,
    may_write: bool,
) -> Option<bool> {
    let mut was_refused = false;
    let mut run = || {
        let _turn = may_write.then(|| shared.take_turn(&showing.cancel)).transpose()?;
        let session = shared.database.open(&showing.cancel, !may_write)?;
        let (reader, started) = (Reader::new(talkative(shared), session), Instant::now());
        let source = run_statements(shared, &reader, draft, may_write);
        was_refused = reader.session.refused_a_write();
        if may_write {
            shared.board.set_surveyed(Surveyed::BeforeAWrite);
        }
        if let Some(source) = source? {
            showing.opened.get_or_init(|| Opened { source, preview: false });
        }
        page(&reader, showing, started)
    };
    let rows = run();
    if rows.is_err() && was_refused {
        shared.board.answer(showing, Event::QueryWrites(id));
        return None;
    }
    let succeeded = rows.is_ok();
    deliver(shared, showing, rows);
    Some(succeeded)
}

fn run_statements(
    shared: &Shared,
    reader: &Reader,
    draft: &Draft,
    may_write: bool,
) -> Result<Option<Source>> {
    let cx = reader.context(&draft.node(SCRATCH, draft.text)?);
    let compiled = cx.compile()?;
    if !may_write && let Some(source) = reader.query(&compiled)? {
        return Ok(Some(source));
    }
    // A typo in the first word is no reason to ask for leave to write.
    reader.parse(&compiled)?;
    let mut table = around_statements(&cx, &compiled.sql, || {
        let table = cx.run(&compiled.sql, HELD_ROWS + 1)?;
        Ok(reader.session.commit().map(|()| table)?)
    })?;
    if table.rows.len() > HELD_ROWS {
        table.rows.truncate(HELD_ROWS);
        let text = format!("only the first {HELD_ROWS} rows are kept; run the query on its own");
        shared.board.log(Level::Warning, text);
    }
    (!table.columns.is_empty()).then(|| Source::holding(&reader.session, table)).transpose()
}

/// An invocation whose `log` and warnings reach the user.
pub fn talkative(shared: &Shared) -> Invocation {
    let (mut invocation, board) =
        (Invocation::new(Arc::clone(&shared.project)), Arc::clone(&shared.board));
    invocation.say = Arc::new(move |message| board.say(message));
    invocation
}

pub fn column_info(column: Column) -> ColumnInfo {
    ColumnInfo { numeric: column.is_numeric(), name: column.name, data_type: column.data_type }
}

//! Builds a model that reads streams, so that it is given each change exactly once.
//!
//! Each followed table is copied, and the changes are how that copy differs from the last one. The
//! offset is the name of the copy, and commits with the model's rows. Where there are no
//! transactions, the rows of a build that never committed its offset are taken back first.

use std::collections::HashMap;

use jiff::Timestamp;

use crate::compile::lakehouse::Note;
use crate::compile::lakehouse::stream::{Followed, Offset, Offsets, Undo};
use crate::compile::{NodeContext, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::words::counted;
use crate::project::{Materialization, Node};
use crate::transform::{Outcome, incremental, store};
use crate::warehouse::{Relation, RelationKind, column_list, quote_identifier, random_tag};

pub fn consume(cx: &NodeContext) -> Result<Outcome> {
    let streams = cx.project().streams_of(cx.node());
    let (node, session, flags) = (cx.node(), cx.session(), &cx.invocation().flags);
    let is_incremental = node.materialization() == Materialization::Incremental;
    let attempt = random_tag(8);
    let tags = |at: usize| ["rows", "new"].map(|what| format!("{what}{at}_{attempt}"));

    // Writing the note claims the offsets: any build that began earlier can no longer commit.
    let mut note = Offsets::read(session, node)?;
    note.prepare(session)?;
    let is_table =
        || Ok::<_, Diagnostic>(session.kind_of(&node.relation)? == Some(RelationKind::Table));
    let is_full_refresh = cx.is_full_refresh()?;
    let unfinished = note.value.undo.filter(|_| is_incremental && !is_full_refresh);
    // A plain table is replaced by the next build in any case.
    if !session.dialect.has_transactions && is_incremental && (unfinished.is_none() || !is_table()?)
    {
        note.value.undo =
            Some(if is_table()? { Undo::RollBack(snapshot(cx)?) } else { Undo::Drop });
    }
    let left_behind = note.value.litter.clone();
    note.value.litter.extend((0..streams.len()).flat_map(tags));
    note.write(session)?;
    unfinished.map_or(Ok(()), |undo| take_back(session, &node.relation, undo))?;
    sweep(session, &note, &left_behind);

    let starts_over = !is_table()? || is_full_refresh;
    let (undo, litter) = (note.value.undo, note.value.litter.clone());
    let mut may_have_committed = false;
    // A build of no rows, or of a sample, is given no changes, and so cannot lose any.
    let is_trial = flags.empty || flags.sample.is_some();
    let mut build = || {
        let (mut next, mut pinned, mut total) = (Offsets::default(), HashMap::new(), 0);
        for (at, index) in streams.iter().enumerate() {
            let (stream, [copy, changes]) = (&cx.project().nodes[*index], tags(at));
            let last = note.value.of(stream);
            // The count goes on when the stream is given another table.
            let version = note.value.streams.get(&*stream.id).map_or(0, |offset| offset.version);
            let old = last.filter(|_| !starts_over).map(|offset| note.annex(&offset.copy));
            let [new, given] = [&copy, &changes].map(|tag| note.annex(tag));
            let count = capture(cx, stream, old.as_ref(), [&new, &given], version + 1, is_trial)?;
            pinned.insert(*index, given);
            total += count;
            let offset = match is_trial {
                true => last.filter(|_| !starts_over).cloned(),
                false => Some(Offset {
                    table: stream.relation.key(),
                    copy,
                    version: version + u64::from(count > 0),
                    committed_at: Timestamp::now().as_microsecond(),
                }),
            };
            next.streams.extend(offset.map(|offset| (stream.id.to_string(), offset)));
        }
        let copies = note.value.streams.values().map(|offset| offset.copy.clone());
        next.litter = copies.chain((0..streams.len()).flat_map(tags)).collect();
        next.litter.retain(|tag| next.streams.values().all(|offset| offset.copy != *tag));

        cx.read_streams_from(pinned);
        let query = store::compile_query(cx)?;
        let mut commit = Some(next);
        let mut commit = |session: &Session| match commit.take() {
            Some(next) => {
                (note.value, may_have_committed) = (next, true);
                note.write(session)
            }
            None => Ok(()),
        };
        let rows = store::with_hooks(cx, RelationKind::Table, || {
            let rows = match is_incremental {
                true => incremental::write(cx, &query)?,
                false => store::replace(cx, RelationKind::Table, &query)?,
            };
            if session.dialect.has_transactions { commit(session) } else { Ok(()) }.map(|()| rows)
        })?;
        commit(session)?;
        let message = Some(format!("consumed {}", counted(total, "change")));
        Ok(Outcome { message, ..Outcome::built(rows) })
    };
    let outcome = build();
    // What is left undone here is done by the next build.
    if outcome.is_ok() {
        sweep(session, &note, &note.value.litter);
    } else if !may_have_committed {
        // Only while the claim stands, or this would take back another build's rows.
        if let Some(undo) = undo
            && note.write(session).is_ok()
            && take_back(session, &node.relation, undo).is_ok()
        {
            note.value.undo = None;
            let _ = note.write(session);
        }
        sweep(session, &note, &litter[left_behind.len()..]);
    }
    outcome
}

/// Copies the stream's table to `new`, and puts how that differs from `old` in `changes`.
fn capture(
    cx: &NodeContext,
    stream: &Node,
    old: Option<&Relation>,
    [new, changes]: [&Relation; 2],
    version: u64,
    is_trial: bool,
) -> Result<u64> {
    let (session, table) = (cx.session(), &stream.relation);
    let followed = Followed::by(session, stream)?;
    let limit = if is_trial { " where false" } else { "" };
    cx.execute(&format!("create table {new} as select * from {table}{limit}"))?;

    let key = column_list(&followed.key);
    let is_null = followed.key.iter().map(|it| quote_identifier(&it.name) + " is null");
    let is_null = is_null.collect::<Vec<_>>().join(" or ");
    let faulty = format!("select {key} from {new} group by {key} having count(*) > 1 or {is_null}");
    if let Some(row) = cx.query(&format!("{faulty} limit 1"))?.rows.first() {
        let value = row.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ");
        return Err(Diagnostic::error(format!(
            "the key of the stream `{}` must be unique and not null, but in {table} it is {value}",
            stream.label()
        ))
        .at(&stream.locate("stream:"))
        .hint("correct those rows, or give `key` a list of columns; no change is lost meanwhile"));
    }
    let old = old.filter(|_| !is_trial).map(ToString::to_string);
    let query = followed.changes(session, old.as_deref(), &new.to_string(), version)?;
    Ok(cx.query(&format!("create table {changes} as {query}"))?.count().unwrap_or(0))
}

fn snapshot(cx: &NodeContext) -> Result<i64> {
    let table = &cx.node().relation;
    super::keep::present_snapshot(cx.session(), table).ok_or_else(|| {
        Diagnostic::error(format!(
            "{table} has neither transactions nor snapshots, so a failed build could repeat changes"
        ))
        .hint("build the consumers of streams in an Iceberg catalog")
    })
}

/// Undoes whatever a build wrote that never committed its offsets.
fn take_back(session: &Session, table: &Relation, undo: Undo) -> Result<()> {
    let Some(snapshots) = session.dialect.lakehouse().snapshots() else { return Ok(()) };
    session.with(|connection| snapshots.stop_writes(connection, table))?;
    let listed = session.list(table)?;
    match (undo, listed.first().filter(|listed| listed.kind == RelationKind::Table)) {
        (Undo::Drop, Some(_)) => {
            session.execute(&format!("drop table {table}"))?;
            session.catalog.remove(table);
        }
        (Undo::RollBack(id), Some(_))
            if super::keep::present_snapshot(session, table) != Some(id) =>
        {
            session.execute(&snapshots.roll_back(table, id)).map_err(|error| {
                Diagnostic::from(error)
                    .note("while taking back the rows of a build that did not finish")
                    .hint("start over with `--full-refresh`")
            })?;
        }
        _ => {}
    }
    Ok(())
}

/// A table that stays is only litter, and is tried again.
fn sweep(session: &Session, note: &Note<Offsets>, tags: &[String]) {
    for tag in tags {
        let _ = session.execute(&format!("drop table if exists {}", note.annex(tag)));
    }
}

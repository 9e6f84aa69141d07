//! Extract, normalize, load: a resource's records become tables, as dlt would make them.
//!
//! The three stages stream into one transaction, which also holds the schema changes and the
//! cursor. A load that fails or is cancelled leaves nothing behind.

pub mod backfill;
mod cursor;
mod extract;
mod ids;
mod load;
mod meter;
mod normalize;
mod pipeline;
mod report;
mod schema;
mod staging;
mod state;
mod status;

use self::backfill::Slice;
use self::extract::Context;
use self::ids::LoadId;
use self::load::{Writer, bookkeeping, merge};
use self::meter::Meter;
use self::normalize::Job;
pub use self::report::Report;
use self::schema::{Schema, Table};
pub use self::staging::write_staging_model;
use self::state::State;
pub use self::status::{
    Status, explain_missing, history, holds_history, last_live_load, schema_history, status,
};
use crate::compile::{LoadEvent, NodeContext, Session, Stage};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Flags;
use crate::project::ingest::{Disposition, Load};
use crate::warehouse::{Cancel, Relation, RelationKind, quote_identifier};

/// Runs the load of the node that `cx` is for, or one `slice` of a backfill.
pub fn run(cx: &NodeContext, load: &Load, slice: Option<&Slice>) -> Result<Report> {
    let _turn = load.source.turn.lock();
    let meter = Meter::new(cx.node(), cx.invocation().on_load.as_ref());
    let (session, root) = (cx.session(), &cx.node().relation);
    let attempt = || {
        bookkeeping::prepare(session, root)?;
        session.atomically(|| transact(cx, load, slice, &meter))
    };
    let report = attempt().map_err(|error| without_secrets(error, &load.source.secrets))?;
    for change in &report.changes {
        session.catalog.record(&root.sibling(&change.table), RelationKind::Table);
        meter.tell(LoadEvent::SchemaChanged(change));
    }
    Ok(report)
}

/// As in dlt, a replace keeps the columns that the data no longer have, so models go on building.
fn left_empty(
    session: &Session,
    root: &Relation,
    load: &Load,
    kept: &Table,
) -> Result<Option<String>> {
    let columns: Vec<_> =
        kept.own_columns().filter(|name| load.hint(&load.table, name).is_none()).collect();
    let counts: String =
        columns.iter().map(|name| format!("count({}), ", quote_identifier(name))).collect();
    let counts = session.execute(&format!("select {counts}count(*) from {root}"))?.rows.concat();
    let empty: Vec<_> = columns
        .into_iter()
        .zip(counts)
        .filter(|(_, count)| count.as_count() == Some(0))
        .map(|(name, _)| name)
        .collect();
    Ok((!empty.is_empty()).then(|| {
        format!(
            "no longer in the data, and now NULL: {}; a full refresh drops such columns",
            empty.join(", ")
        )
    }))
}

fn transact(
    cx: &NodeContext,
    load: &Load,
    slice: Option<&Slice>,
    meter: &Meter<'_>,
) -> Result<Report> {
    let (session, root) = (&**cx.session(), &cx.node().relation);
    let earlier = State::read(session, root, load)?;
    // Synthetic rows never mix with real ones, and make way for them.
    let refreshes =
        refreshes(load, &cx.invocation().flags) || earlier.is_synthetic && !load.is_synthetic();
    let starts_over = refreshes || load.disposition == Disposition::Replace;
    let stored = Schema::read(session, root, !starts_over)?;
    let had_rows = !starts_over && !stored.tables.is_empty();
    if had_rows && load.is_synthetic() && !earlier.is_synthetic {
        return Err(Diagnostic::error(format!("{root} holds rows that are not the stand-in's"))
            .hint("discard them with `dabble ingest --full-refresh`, or use another `schema`"));
    }
    // A cursor speaks for rows, and must not outlive them.
    let mut state = if had_rows { earlier.clone() } else { earlier.restart() };
    let id = LoadId::after(earlier.last_load);

    let mut report = Report::new(id, slice);
    let mut schema = if refreshes { Schema::default() } else { stored.clone() };
    schema.names = state.names.clone();
    report.notes.extend(schema.follow_hints(load, starts_over));
    let versions = merge::versions(session, root, load, had_rows.then_some(&stored))?;
    let job = Job { load, id, versions };
    let mut writer = Writer::new(session, root, load, &stored, starts_over);
    let context = Context {
        load,
        slice,
        state: &state,
        options: &cx.project().globals.options,
        cancel: &session.cancel,
        abandoned: Cancel::default(),
        meter,
        had_rows,
    };
    let (extracted, schema, mut tally) = pipeline::run(&context, &job, schema, &mut writer)?;

    meter.update(|progress| progress.stage = Stage::Load);
    let is_partial = extracted.ignored > 0;
    if is_partial && tally.read == 0 {
        state = earlier;
    } else {
        writer.finish(&schema)?;
    }
    report.count(&tally, extracted.pages, extracted.ignored);
    report.notes.extend(extracted.notes);

    let (is_backfill, may_overlap) = (slice.is_some(), slice.is_some() || !state.ahead.is_empty());
    merge::Merge { session, root, job: &job, schema: &schema, had_rows, is_backfill, may_overlap }
        .apply(&tally, is_partial, &mut report)?;
    if let Some(kept) =
        stored.tables.get(&*load.table).filter(|_| starts_over && !refreshes && tally.read > 0)
    {
        report.notes.extend(left_empty(session, root, load, kept)?);
    }
    report.changes = writer.changes;
    report.only_null = tally.take_only_null(&schema);

    state.files.extend(extracted.files);
    state.advance(load, id, &schema, &report.only_null);
    state.move_cursors(load, tally.cursors, is_backfill);
    report.elapsed = meter.elapsed();
    state.write(session, root)?;
    bookkeeping::record(session, root, load, id, &schema, &report).map(|()| report)
}

/// `build --full-refresh` is about models, so it spares history that no source could give again.
fn refreshes(load: &Load, flags: &Flags) -> bool {
    let holds_history = load.disposition == Disposition::Scd2 || load.appends();
    load.full_refresh.unwrap_or(flags.full_refresh && (flags.which == "ingest" || !holds_history))
}

fn without_secrets(error: Diagnostic, secrets: &[String]) -> Diagnostic {
    let hide = |text| hide(text, secrets);
    let (message, hint) = (hide(error.message), error.hint.map(hide));
    Diagnostic { message, hint, notes: error.notes.into_iter().map(hide).collect(), ..error }
}

fn hide(text: String, secrets: &[String]) -> String {
    let present = secrets.iter().filter(|secret| !secret.is_empty());
    // JSON may echo a secret with its quotes, backslashes and slashes escaped.
    let spellings = present.flat_map(|secret| {
        let escaped = secret.replace('\\', "\\\\").replace('"', "\\\"");
        [secret.clone(), escaped.replace('/', "\\/"), escaped]
    });
    spellings.fold(text, |text, secret| text.replace(&secret, "*****"))
}

//! One load from start to commit: the same on every engine, but for how it commits.

use std::sync::Arc;
use std::time::Instant;

use super::backfill::Slice;
use super::extract::Context;
use super::ids::LoadId;
use super::load::Writer;
use super::load::bookkeeping::Entry;
use super::load::journal::{self, Journal, Plan, Scratch};
use super::load::merge::{self, Merge};
use super::meter::Meter;
use super::normalize::{Job, Tally};
use super::schema::{Schema, Table};
use super::site::Site;
use super::state::State;
use super::{Report, pipeline, refreshes, secrets};
use crate::compile::{LoadProgress, NodeContext, Stage};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::ingest::Disposition;
use crate::warehouse::{Cancel, Relation, RelationKind};

pub struct Attempt<'a> {
    pub cx: &'a NodeContext,
    pub site: Site<'a>,
    pub slice: Option<&'a Slice>,
    pub meter: &'a Meter<'a>,
}

/// A load whose rows have been written, to the real tables or to scratch ones.
struct Filled {
    schema: Arc<Schema>,
    state: State,
    journal: Journal,
}

impl Attempt<'_> {
    pub fn commit(&self) -> Result<Report> {
        let site @ Site { session, root, load } = self.site;
        if !session.dialect.has_transactions {
            let starts_over = refreshes(load, &self.cx.invocation().flags);
            return journal::run(site, starts_over, |earlier, scratch| {
                let Filled { mut state, journal, .. } = self.fill(earlier, Some(scratch))?;
                state.stamp.clone_from(&scratch.stamp);
                Ok((journal, state))
            });
        }
        let Filled { schema, journal, .. } = session.atomically(|| {
            site.take_turn(&format!("{} {}", root.schema(), load.source.name))?;
            let filled = self.fill(State::read(site)?, None)?;
            filled.state.write(site)?;
            filled.journal.entry.record(site).map(|()| filled)
        })?;
        for name in schema.tables.keys() {
            session.catalog.record(&site.table(name), RelationKind::Table);
        }
        Ok(journal.entry.report)
    }

    fn fill(&self, earlier: State, scratch: Option<&Scratch>) -> Result<Filled> {
        let Self { cx, site, slice, meter } = *self;
        let Site { session, root, load } = site;
        meter.update(|progress| *progress = LoadProgress::default());
        // Synthetic rows never mix with real ones, and make way for them.
        let refreshes =
            refreshes(load, &cx.invocation().flags) || earlier.is_synthetic && !load.is_synthetic();
        let starts_over = refreshes || load.disposition == Disposition::Replace;
        let stored = Schema::read(site, &earlier.spelling)?;
        // Children whose root has been dropped are of no use.
        let starts_over = starts_over || !stored.tables.contains_key(&load.table);
        if !starts_over && load.is_synthetic() && !earlier.is_synthetic {
            return Err(Diagnostic::error(format!(
                "{root} holds rows that are not the stand-in's"
            ))
            .hint("discard them with `dabble ingest --full-refresh`, or use another `schema`"));
        }
        // A cursor speaks for rows, and must not outlive them.
        let mut state = if starts_over { earlier.restart() } else { earlier.clone() };
        let (id, started) = (LoadId::after(earlier.last_load), Instant::now());

        let mut report = Report::new(id, slice);
        let mut schema = if refreshes { Schema::default() } else { stored.clone() };
        schema.names = state.names.clone();
        report.notes.extend(schema.follow_hints(load, starts_over));
        let versions = merge::versions(site, (!starts_over).then_some(&stored))?;
        let replaced = stored.tables.get(&load.table).filter(|_| starts_over && !refreshes);
        let job = Job { load, id, versions, replaced };
        let may_go = |view: &Relation| cx.invocation().builds(view);
        let mut writer = Writer::new(site, &stored, starts_over, scratch, &may_go);
        let context = Context {
            load,
            slice,
            state: &state,
            options: &cx.project().globals.options,
            cancel: &session.cancel,
            abandoned: Cancel::default(),
            meter,
            had_rows: !starts_over,
        };
        let (extracted, schema, mut tally) = pipeline::run(&context, &job, schema, &mut writer)?;

        meter.update(|progress| progress.stage = Stage::Load);
        let is_partial = extracted.ignored > 0;
        let changes_tables = !is_partial || tally.read > 0;
        if changes_tables {
            writer.finish(&schema)?;
            report.changes = schema.changes_since(&stored);
            report.notes.extend(state.spelling.learn(site, &schema));
        } else {
            state = earlier;
        }
        report.count(&tally, extracted.pages, extracted.ignored, writer.mended);
        let hide = |note| secrets::hide(note, &load.source.secrets);
        report.notes.extend(extracted.notes.into_iter().map(hide));
        if let Some((old, new)) = replaced.zip(schema.tables.get(&load.table)) {
            report.notes.extend(vanished(&writer, old, new, &tally)?);
        }

        let may_overlap = slice.is_some() || !state.ahead.is_empty();
        let merge = Merge {
            writer: &writer,
            job: &job,
            schema: &schema,
            tally: &tally,
            is_partial,
            may_overlap,
        };
        let marks = merge.mark(&mut report)?;
        let plan = match scratch {
            Some(_) => changes_tables.then(|| Plan::new(&writer, id, &schema, marks.as_ref())),
            None => marks.iter().try_for_each(|marks| merge.apply(marks)).map(|()| None)?,
        };

        report.only_null = tally.take_only_null(&schema);
        state.files.extend(extracted.files);
        state.advance(load, id, &schema, &report.only_null);
        state.move_cursors(load, tally.cursors, &extracted.holds, slice.is_some());
        report.elapsed = started.elapsed();
        let entry = Entry::new(site, &schema, report)?;
        Ok(Filled { schema, state, journal: Journal { plan, entry } })
    }
}

/// Names the columns that a replace no longer brings. Those of a source that declares its columns
/// have been dropped. As in dlt, the others stay: records may just happen to lack a key.
fn vanished(
    writer: &Writer<'_>,
    old: &Table,
    new: &Table,
    tally: &Tally,
) -> Result<Option<String>> {
    let Site { root, load, .. } = writer.site;
    let unhinted = old.own_columns().filter(|name| load.hint(&load.table, name).is_none());
    let (mut kept, dropped): (Vec<_>, Vec<_>) =
        unhinted.partition(|name| new.columns.contains_key(*name));
    if !dropped.is_empty() {
        return Ok(Some(format!("no longer in the data, and dropped: {}", dropped.join(", "))));
    }
    if tally.written == 0 || tally.took_columns {
        return Ok(None);
    }
    let filled =
        writer.site.filled(&kept, &writer.staged(&load.table).unwrap_or(root).to_string())?;
    kept.retain(|name| !filled.contains(name));
    Ok((!kept.is_empty()).then(|| {
        let names = kept.join(", ");
        format!("no longer in the data, and now NULL: {names}; a full refresh drops such columns")
    }))
}

//! Backfills: a node's steps in order, and a record of those done, so that a rerun resumes.
//!
//! A step can be repeated without harm, so it is noted after it has committed rather than with it.

use std::collections::{BTreeMap, BTreeSet};

use parking_lot::Mutex;
use serde_json::json;

use crate::compile::{NodeContext, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::ingest::{self, Report};
use crate::project::ingest::{Backfill, Load};
use crate::project::{NodeIndex, Project, Resource, TimeWindow};
use crate::transform::{self, Outcome, Verdict};
use crate::warehouse::{Relation, RelationKind, quote_literal};

/// How many names an explanation lists.
const LISTED: usize = 8;

/// Takes out of `selected` what has no part in a backfill, and gives a line for each reason.
pub fn narrow(
    project: &Project,
    selected: &mut BTreeSet<NodeIndex>,
    backfill: &Backfill,
) -> Vec<String> {
    let is_timed = backfill.window().is_some();
    let batched = selected.iter().filter(|it| is_timed && project.nodes[**it].is_microbatch());
    let read = project.graph.ancestors(batched.copied(), usize::MAX);
    let mut left_out = BTreeMap::<_, Vec<_>>::new();
    selected.retain(|index| {
        let node = &project.nodes[*index];
        let is_plain = node.materialization().is_rebuildable();
        let obstacle = match node.load() {
            Some(load) => ingest::backfill::obstacle(load),
            None if !node.is_stored() => return false,
            None if node.is_microbatch() => (!is_timed).then_some("batches are periods of time"),
            // Otherwise the batches would be built from stale rows.
            None if is_plain && node.resource == Resource::Model && read.contains(index) => None,
            None if is_plain => Some("`dabble build` makes these whole"),
            None => Some("neither a cursor load nor a microbatch model"),
        };
        obstacle.inspect(|why| left_out.entry(*why).or_default().push(node.label())).is_none()
    });
    let explain = |(why, names): (&str, Vec<_>)| {
        let more = (names.len() > LISTED).then(|| format!(" and {} more", names.len() - LISTED));
        let listed = names[..names.len().min(LISTED)].join(", ");
        format!("not backfilled ({why}): {listed}{}", more.unwrap_or_default())
    };
    left_out.into_iter().map(explain).collect()
}

pub fn perform(index: NodeIndex, cx: &NodeContext, backfill: &Backfill) -> Result<Outcome> {
    let steps = Steps { cx, backfill, fingerprint: cx.project().fingerprint(index) };
    match (cx.node().load(), backfill.window()) {
        (Some(load), _) => steps.load(load),
        (None, Some(window)) if cx.node().is_microbatch() => steps.build(window),
        (None, _) => transform::build(cx),
    }
}

/// Forgets a backfill that has succeeded, so that asking for it again does it again.
pub fn forget(project: &Project, session: &Session, backfill: &Backfill) -> Result<()> {
    let (table, request) = (table(project), quote_literal(&backfill.to_string()));
    if session.kind_of(&table)?.is_some() {
        session.execute(&format!("delete from {table} where request = {request}"))?;
    }
    Ok(())
}

/// One row for each step done. The version of its format is in its name.
fn table(project: &Project) -> Relation {
    project.globals.target().warehouse.own_table("backfills_v1")
}

struct Steps<'a> {
    cx: &'a NodeContext,
    backfill: &'a Backfill,
    fingerprint: &'a str,
}

/// How far the steps got.
struct Walk {
    total: usize,
    /// By an earlier run.
    resumed: usize,
    done: usize,
    error: Option<Diagnostic>,
}

impl Steps<'_> {
    fn load(&self, load: &Load) -> Result<Outcome> {
        let (cx, mut all) = (self.cx, Report::default());
        let slices = ingest::backfill::slices(cx, load, self.backfill)?;
        let era = || ingest::backfill::first_load(cx, load);
        let walk = self.walk(slices.len(), era, |step| {
            let slice = &slices[step];
            let place = format!("in the step from {} to {}", slice.from, slice.to);
            all.add(ingest::run(cx, load, Some(slice)).map_err(|error| error.note(place))?);
            Ok(())
        })?;
        Ok(Outcome {
            rows: Some(all.new + all.updated),
            message: Some(format!("{}: {all}", walk.summary("steps"))),
            details: json!({"load": all}),
            ..walk.into()
        })
    }

    fn build(&self, window: TimeWindow) -> Result<Outcome> {
        let (cx, mut rows) = (self.cx, 0);
        let batches = transform::batches_within(cx.node(), window)?;
        let exists = || Ok(cx.session().kind_of(&cx.node().relation)? == Some(RelationKind::Table));
        let era = || exists().map(i64::from);
        let walk = self.walk(batches.len(), era, |step| {
            rows += transform::build_batch(cx, &batches, step, exists()?)?;
            Ok(())
        })?;
        Ok(Outcome { rows: Some(rows), message: Some(walk.summary("batches")), ..walk.into() })
    }

    /// Takes the steps that are left, up to the first that fails. Those done earlier count only
    /// under the same code, and in the same `era`, which changes if the table starts over.
    fn walk(
        &self,
        total: usize,
        era: impl Fn() -> Result<i64>,
        mut take: impl FnMut(usize) -> Result<()>,
    ) -> Result<Walk> {
        let (session, table) = (self.cx.session(), table(self.cx.project()));
        create(session, &table)?;
        let request = quote_literal(&self.backfill.to_string());
        let subject = || -> Result<String> {
            let key = self.cx.node().relation.key();
            Ok(quote_literal(&format!("{key} {} {}", self.fingerprint, era()?)))
        };
        let reached = session.query(&format!(
            "select max(done) from {table} where request = {request} and subject = {}",
            subject()?
        ))?;
        let resumed = (reached.count().unwrap_or(0) as usize).min(total);
        let mut done = resumed;
        let outcome = (resumed..total).try_for_each(|step| -> Result<()> {
            take(step)?;
            done += 1;
            let row = format!("{request}, {}, {done}", subject()?);
            Ok(session.execute(&format!("insert into {table} values ({row})"))?)
        });
        Ok(Walk { total, resumed, done, error: outcome.err() })
    }
}

fn create(session: &Session, table: &Relation) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    if session.kind_of(table)?.is_none() {
        session.with(|connection| connection.create_schema(table))?;
        session.execute(&format!(
            "create table if not exists {table} (request varchar, subject varchar, done bigint)"
        ))?;
        session.catalog.record(table, RelationKind::Table);
    }
    Ok(())
}

impl Walk {
    /// `31 of 31 steps (12 done earlier)`
    fn summary(&self, noun: &str) -> String {
        let earlier = (self.resumed > 0).then(|| format!(" ({} done earlier)", self.resumed));
        format!("{} of {} {noun}{}", self.done, self.total, earlier.unwrap_or_default())
    }
}

impl From<Walk> for Outcome {
    fn from(Walk { done, error, .. }: Walk) -> Self {
        let verdict = match (&error, done) {
            (None, _) => Verdict::Success,
            (Some(_), 0) => Verdict::Error,
            (Some(_), _) => Verdict::PartialSuccess,
        };
        let error = error.map(|it| it.note("the same command, or `dabble retry`, resumes here"));
        Self { error, ..Self::of(verdict) }
    }
}

//! A load that is all or nothing, on an engine where each statement commits alone.
//!
//! The load fills scratch tables and writes a journal of what remains to do. Then it renames the
//! journal to a name made from the state that it started from. That is its commit: until then no
//! real table has changed, only one process can take the name, and whoever finds a journal under
//! it finishes that load before starting another. The new state is written last.

use serde::{Deserialize, Serialize};
use serde_json::json;
use xxhash_rust::xxh3::xxh3_64;

use super::bookkeeping::{self, Entry};
pub use super::publish::Plan;
use crate::diagnostic::{Diagnostic, Result};
use crate::ingest::Report;
use crate::ingest::site::Site;
use crate::ingest::state::State;
use crate::project::ingest::Origin;
use crate::warehouse::{Relation, quote_literal, random_tag};

/// The version of the format, which is in each journal's name.
const VERSION: u32 = 1;

/// How often a load starts again behind other processes, and how often it tries to publish.
const ATTEMPTS: usize = 4;

/// How much text one statement carries. Doubling its quotes leaves it under Trino's limit.
const PIECE_BYTES: usize = 400_000;

#[derive(Serialize, Deserialize)]
pub struct Journal {
    /// Unset if no table changes.
    pub plan: Option<Plan>,
    pub entry: Entry,
}

/// Names the tables of one attempt at a load.
pub struct Scratch {
    /// Where the journal goes once it is complete.
    claim: Relation,
    /// Tells this attempt from every other.
    pub stamp: String,
}

impl Scratch {
    pub fn table(&self, name: &str) -> Relation {
        self.claim.sibling(&format!("{}_{}_{name}", self.claim.identifier(), self.stamp))
    }
}

/// `fill` does a load from a state into scratch tables, and gives the journal and the next state.
/// One that `starts_over` may give up an earlier load that cannot be finished.
pub fn run(
    site: Site<'_>,
    starts_over: bool,
    fill: impl Fn(State, &Scratch) -> Result<(Journal, State)>,
) -> Result<Report> {
    for _ in 0..ATTEMPTS {
        let earlier = State::read(site)?;
        let base = earlier.last_load;
        if is_claimed(site, base)? {
            match finish(site, base) {
                // Nothing else could tell the same records, fetched again, from new ones.
                Ok(Some(report)) if takes_everything_again(site) && !starts_over => {
                    return Ok(report);
                }
                Err(_) if starts_over => {
                    site.execute(&format!("drop table {}", claim(site, base)))?
                }
                finished => _ = finished?,
            }
            continue;
        }

        let scratch = Scratch { claim: claim(site, base), stamp: random_tag(12) };
        let written = fill(earlier, &scratch).and_then(|(journal, state)| {
            write(site, &scratch, &journal, &state).map(|()| journal.entry.report)
        });
        let report = match written {
            Ok(report) => report,
            Err(error) => {
                sweep(site, |name| name.contains(&scratch.stamp));
                // Another process's load may have changed the tables, or swept away this one's.
                if is_overtaken(site, base).unwrap_or(false) {
                    continue;
                }
                return Err(error);
            }
        };
        // A failure here does not say whether the name was taken, nor by whom. The state will.
        let journal = scratch.table("journal");
        let renamed = site.execute(&format!("alter table {journal} rename to {}", scratch.claim));
        if renamed.is_ok() || is_claimed(site, base)? {
            finish(site, base)?;
        }
        let state = State::read(site)?;
        if state.stamp == scratch.stamp {
            return Ok(report);
        }
        sweep(site, |name| name.contains(&scratch.stamp));
        if state.last_load == base {
            renamed?;
        }
    }
    Err(Diagnostic::error(format!("other processes keep loading {}", site.root))
        .hint("try again when they have finished"))
}

fn takes_everything_again(Site { load, .. }: Site<'_>) -> bool {
    load.appends() && load.incremental.is_none() && !matches!(load.origin, Origin::Files(_))
}

/// What the names of all a resource's journals and scratch tables start with.
fn prefix(site: Site<'_>) -> String {
    format!("load_v{VERSION}_{:016x}_", xxh3_64(site.root.key().as_bytes()))
}

/// The journal of the one load that follows the load `base`.
fn claim(site: Site<'_>, base: i64) -> Relation {
    site.own_table(&format!("{}{base}", prefix(site)))
}

fn is_claimed(site: Site<'_>, base: i64) -> Result<bool> {
    Ok(!site.session.list(&claim(site, base))?.is_empty())
}

fn is_overtaken(site: Site<'_>, base: i64) -> Result<bool> {
    Ok(is_claimed(site, base)? || State::read(site)?.last_load != base)
}

/// The journal and the state are rows of text, in pieces.
fn write(site: Site<'_>, scratch: &Scratch, journal: &Journal, state: &State) -> Result<()> {
    let table = scratch.table("journal");
    let mut statements = vec![Vec::new()];
    for (kind, text) in [("journal", json!(journal)), ("state", json!(state))] {
        let text = text.to_string();
        let mut rest = text.as_str();
        while !rest.is_empty() {
            let (piece, after) = rest.split_at(rest.floor_char_boundary(PIECE_BYTES));
            if statements.iter().last().into_iter().flatten().map(String::len).sum::<usize>()
                + piece.len()
                > PIECE_BYTES
            {
                statements.push(Vec::new());
            }
            let (part, last) = (statements.len(), statements.len() - 1);
            statements[last].push(format!("('{kind}', {part}, {})", quote_literal(piece)));
            rest = after;
        }
    }
    for (number, rows) in statements.iter().enumerate() {
        let rows = rows.join(", ");
        site.execute(&match number {
            0 => format!(
                "create table {table} as select * from (values {rows}) v (kind, part, piece)"
            ),
            _ => format!("insert into {table} values {rows}"),
        })?;
    }
    Ok(())
}

/// Carries out the journal that follows `base`, and gives its report, unless another process has.
fn finish(site: Site<'_>, base: i64) -> Result<Option<Report>> {
    let mut outcome = publish(site, base);
    // It may have collided with a process that is doing the same.
    for _ in 1..ATTEMPTS {
        if outcome.is_err() && !site.session.cancel.is_cancelled() {
            outcome = match State::read(site) {
                Ok(state) if state.last_load != base => Ok(None),
                Ok(_) => publish(site, base),
                Err(_) => break,
            };
        }
    }
    let report = outcome.map_err(|error| {
        error
            .note("the rows are staged, and the next load puts them in place before it starts")
            .hint("if that can never succeed, start over with `dabble ingest --full-refresh`")
    })?;
    // Whatever started from that state, or an older one, can no longer commit.
    let stem = prefix(site).len();
    let started_from = |name: &str| name[stem..].split('_').next()?.parse::<i64>().ok();
    sweep(site, |name| started_from(name).is_some_and(|from| from <= base));
    Ok(report)
}

fn publish(site: Site<'_>, base: i64) -> Result<Option<Report>> {
    let table = claim(site, base);
    let pieces = format!("select piece from {table} where kind = 'journal' order by part");
    let text: String = site.query(&pieces)?.rows.iter().map(|row| row[0].to_string()).collect();
    // A slow process can take the name after its first owner is done with it.
    if State::read(site)?.last_load != base {
        return Ok(None);
    }
    let Journal { plan, entry } = serde_json::from_str(&text)
        .map_err(|error| Diagnostic::error(format!("{table} cannot be read: {error}")))?;
    plan.iter().try_for_each(|plan| plan.carry_out(site))?;
    entry.record(site)?;
    let (states, began) = (bookkeeping::states(site), entry.report.began);
    let key = quote_literal(&site.root.key());
    site.execute(&format!(
        "insert into {states} select {key}, {began}, part, piece from {table} where kind = 'state'"
    ))?;
    // Only the newest is ever read, and the next load deletes what this one fails to.
    let _ = State::forget_before(site, began);
    Ok(Some(entry.report))
}

/// Drops some of this resource's scratch tables. Those that it cannot, a later load will.
fn sweep(site: Site<'_>, is_spent: impl Fn(&str) -> bool) {
    let (schema, prefix) = (site.own_table(""), prefix(site));
    let listed = site.session.list(&schema);
    for found in listed.into_iter().flatten() {
        let name = found.relation.identifier();
        if name.starts_with(&prefix) && is_spent(name) {
            let _ = site.execute(&format!("drop table if exists {}", found.relation));
        }
    }
}

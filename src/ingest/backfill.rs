//! A backfill's steps, as values of one resource's cursor.

use jiff::civil::{DateTime, Time};

use super::site::Site;
use super::state::State;
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{Value, time};
use crate::project::ingest::{Backfill, Bounds, Disposition, Load};

/// The cursor values from `from` up to `to`, which one load takes.
pub struct Slice {
    pub from: Value<'static>,
    pub to: Value<'static>,
    /// Every slice but the last takes `to` too, since an API may leave out either end of a range.
    pub includes_to: bool,
}

/// Why a resource cannot be backfilled, if it cannot.
pub fn obstacle(load: &Load) -> Option<&'static str> {
    match load.disposition {
        _ if load.incremental.is_none() => Some("no cursor"),
        Disposition::Scd2 => Some("`scd2` versions can only be added at the end"),
        _ if load.disposition == Disposition::Replace || load.full_refresh == Some(true) => {
            Some("every load starts over")
        }
        _ => None,
    }
}

/// The steps, spelt as the source spells its cursor.
pub fn slices(cx: &NodeContext, load: &Load, backfill: &Backfill) -> Result<Vec<Slice>> {
    let Some(rule) = &load.incremental else { return Ok(Vec::new()) };
    let state = State::read(Site { session: cx.session(), root: &cx.node().relation, load })?;
    let saved = || state.cursors.values().next().map(|cursor| Value::from(&cursor.value));
    let example = rule.initial_value.clone().or_else(saved).map(|value| value.to_string());
    let example = example.as_deref();
    let mismatch = |kind| {
        let (path, example) = (&rule.cursor_path, example.unwrap_or_default());
        Diagnostic::error(format!("the cursor `{path}` has values like {example}, not {kind}"))
            .hint("give `--from` and `--to` as such values, or leave it out with `--exclude`")
    };
    let bounds: Vec<_> = match &backfill.bounds {
        Bounds::Numbers(_) if example.is_some_and(|it| it.parse::<f64>().is_err()) => {
            return Err(mismatch("numbers"));
        }
        Bounds::Times(_) if example.is_some_and(|it| time::instant(it).is_none()) => {
            return Err(mismatch("times"));
        }
        Bounds::Numbers(numbers) => numbers.iter().copied().map(Value::Int).collect(),
        Bounds::Times(times) => {
            let example = example.unwrap_or(&backfill.written.0);
            let are_dates = time::date(example).is_some()
                && times.iter().all(|at| at.time() == Time::midnight());
            let spell = |at: &DateTime| match are_dates {
                true => at.date().to_string(),
                false => spell_like(*at, example),
            };
            times.iter().map(spell).map(Value::text).collect()
        }
    };
    let slice = |(index, pair): (usize, &[Value<'static>])| Slice {
        from: pair[0].clone(),
        to: pair[1].clone(),
        includes_to: index + 2 < bounds.len(),
    };
    Ok(bounds.windows(2).enumerate().map(slice).collect())
}

/// With a space, or with no zone, only if the example is so.
fn spell_like(at: DateTime, example: &str) -> String {
    let clock = example.get(10..).unwrap_or_default();
    let separator = if clock.starts_with(' ') { ' ' } else { 'T' };
    let zone = if clock.is_empty() || clock.contains(['Z', '+', '-']) { "Z" } else { "" };
    format!("{}{separator}{}{zone}", at.date(), at.time())
}

/// The load that began a resource's tables, or 0 if there are none.
pub fn first_load(cx: &NodeContext, load: &Load) -> Result<i64> {
    let (session, root) = (cx.session(), &cx.node().relation);
    match session.kind_of(root)? {
        Some(_) => Ok(State::read(Site { session, root, load })?.first_load),
        None => Ok(0),
    }
}

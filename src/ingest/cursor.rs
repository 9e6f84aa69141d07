//! Cursors: which records are new, and how far a series has come.

use std::cmp::Ordering;
use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value as Json;

use super::backfill::Slice;
use super::ids::{Content, digest};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::Value;
use crate::formats::records::time::{self, DAY, SECOND};
use crate::project::ingest::{Disposition, Incremental, Load, OnMissing, Origin, convert_name};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Cursor {
    /// As the source spelt it.
    pub value: Json,
    /// Digests of the records that have been loaded at this very value.
    pub seen: BTreeSet<String>,
    /// The same, as dlt left them: digests of the primary key, if there is one.
    #[serde(default, skip_serializing_if = "BTreeSet::is_empty")]
    pub seen_by_dlt: BTreeSet<String>,
}

/// The range of cursor values that one series asks for.
pub struct Window {
    pub start: Option<Value<'static>>,
    pub end: Option<Value<'static>>,
    includes_start: bool,
    includes_end: bool,
    /// Where the last load stopped.
    pub last: Option<Value<'static>>,
    /// The records to drop at `start`.
    loaded: Cursor,
}

/// Instants and numbers compare by what they mean, however they are spelt.
fn compare(a: &Value<'_>, b: &Value<'_>) -> Option<Ordering> {
    fn both<T>(a: &Value<'_>, b: &Value<'_>, read: fn(&Value<'_>) -> Option<T>) -> Option<(T, T)> {
        Some((read(a)?, read(b)?))
    }
    let instants = || both(a, b, |value| time::instant(value.as_str()?));
    let wholes = || both(a, b, whole).map(|(a, b)| a.cmp(&b));
    let reals = || both(a, b, real).and_then(|(a, b)| a.partial_cmp(&b));
    let texts = || Some(a.as_str()?.cmp(b.as_str()?));
    instants().map(|(a, b)| a.cmp(&b)).or_else(wholes).or_else(reals).or_else(texts)
}

fn whole(value: &Value<'_>) -> Option<i128> {
    match value {
        Value::Int(number) => Some((*number).into()),
        Value::Number(digits) | Value::Text(digits) => digits.parse().ok(),
        _ => None,
    }
}

fn real(value: &Value<'_>) -> Option<f64> {
    match value {
        Value::Int(number) => Some(*number as f64),
        Value::Float(number) => Some(*number),
        Value::Number(digits) | Value::Text(digits) => digits.parse().ok(),
        _ => None,
    }
    .filter(|number| number.is_finite())
}

impl Incremental {
    /// `Greater` if the cursor reaches `a` after `b`.
    pub(super) fn order(&self, a: &Value<'_>, b: &Value<'_>) -> Result<Ordering> {
        let order = compare(a, b).ok_or_else(|| {
            let path = &self.cursor_path;
            Diagnostic::error(format!("the cursor `{path}` cannot be compared: {a} and {b}"))
                .hint("its values must be all times, all numbers or all text")
        })?;
        Ok(if self.falls { order.reverse() } else { order })
    }

    /// A path that leads nowhere may still be a column's name, such as `Updated At`.
    pub(super) fn value_in<'v, 'r>(&self, record: &'v Value<'r>) -> Option<&'v Value<'r>> {
        let path = &self.cursor_path;
        path.first(record).or_else(|| by_column(record, &convert_name(&path.to_string())))
    }

    /// `value`, moved back by `lag`: seconds for timestamps, days for dates, or else units.
    fn lagged(&self, value: &Value<'_>, lag: f64) -> Result<Value<'static>> {
        let back = if self.falls { -lag } else { lag };
        let shift =
            |micros: i64, unit: i64| time::spell(micros.checked_sub((back * unit as f64) as i64)?);
        let text = value.as_str().unwrap_or_default();
        let moved = match (time::timestamp(text), time::date(text), whole(value)) {
            (Some(micros), ..) => shift(micros, SECOND).map(Value::text),
            (_, Some(days), _) => {
                shift(days * DAY, DAY).and_then(|at| Some(Value::text(at.get(..10)?.to_owned())))
            }
            (.., Some(number)) if back.fract() == 0.0 => {
                number.saturating_sub(back as i128).try_into().ok().map(Value::Int)
            }
            _ => real(value).map(|number| Value::Float(number - back)),
        };
        moved.ok_or_else(|| {
            Diagnostic::error(format!("`lag` cannot move the cursor back from {value}"))
        })
    }

    /// Whether a record lies so far out that, in the declared `row_order`, none after it is wanted.
    pub(super) fn ends_series(&self, window: &Window, record: &Value<'_>) -> bool {
        let (Some(rise), Some(value)) = (self.rows_rise, self.cursor_path.first(record)) else {
            return false;
        };
        let (bound, beyond) = match rise == self.falls {
            true => (&window.start, Ordering::Less),
            false => (&window.end, Ordering::Greater),
        };
        bound.as_ref().is_some_and(|bound| self.order(value, bound).is_ok_and(|at| at == beyond))
    }
}

impl Window {
    pub fn new(load: &Load, rule: &Incremental, saved: Option<&Cursor>) -> Result<Self> {
        let first = Self {
            start: rule.initial_value.clone(),
            end: rule.end_value.clone(),
            includes_start: rule.includes_start,
            includes_end: rule.includes_end,
            last: rule.initial_value.clone(),
            loaded: Cursor::default(),
        };
        // A bounded load neither reads nor moves the cursor.
        let Some(saved) = saved.filter(|_| rule.end_value.is_none()) else { return Ok(first) };
        let last = Value::from(&saved.value);
        let mut start = last.clone();
        if let Some(lag) = rule.lag {
            start = rule.lagged(&last, lag)?;
            if let Some(initial) = &rule.initial_value
                && rule.order(&start, initial)?.is_lt()
            {
                start = initial.clone();
            }
        }
        let loaded = if deduplicates(load, rule) { saved.clone() } else { Cursor::default() };
        Ok(Self { start: Some(start), last: Some(last), loaded, ..first })
    }

    /// The window of one step of a backfill, which a falling cursor enters from above.
    pub fn of_slice(rule: &Incremental, slice: &Slice) -> Result<Self> {
        let mut ends = [(slice.from.clone(), true), (slice.to.clone(), slice.includes_to)];
        if rule.falls {
            ends.reverse();
        }
        let [(mut start, mut includes_start), (end, includes_end)] = ends;
        // A source whose ranges leave out their start is asked from just before it.
        if includes_start && !rule.includes_start {
            (start, includes_start) = (rule.lagged(&start, 1.0)?, false);
        }
        let (last, loaded) = (Some(start.clone()), Cursor::default());
        Ok(Self { start: Some(start), end: Some(end), includes_start, includes_end, last, loaded })
    }
}

/// A merge key deletes every row that shares it, so none of them may be held back.
fn deduplicates(load: &Load, rule: &Incremental) -> bool {
    rule.deduplicates
        && rule.lag.is_none()
        && load.disposition != Disposition::Scd2
        && (load.merge_key.is_empty() || load.appends())
}

impl Cursor {
    pub fn has_passed(&self, other: &Self, rule: &Incremental) -> bool {
        rule.order(&(&self.value).into(), &(&other.value).into()).is_ok_and(Ordering::is_gt)
    }

    /// Keeps the further of this cursor and the series' known one. At the same value, this one's
    /// records are added to those seen if it `adds`, and otherwise take their place.
    pub fn join_into(
        self,
        all: &mut BTreeMap<String, Self>,
        series: String,
        load: &Load,
        adds: bool,
    ) {
        let (Some(rule), entry) = (&load.incremental, all.entry(series)) else { return };
        let Entry::Occupied(mut known) = entry else {
            entry.or_insert(self);
            return;
        };
        match rule.order(&(&self.value).into(), &(&known.get().value).into()) {
            Ok(Ordering::Equal) if adds => known.get_mut().seen.extend(self.seen),
            Ok(Ordering::Equal | Ordering::Greater) => _ = known.insert(self),
            Ok(Ordering::Less) | Err(_) => {}
        }
    }
}

/// Passes the records of a chunk that lie in a window.
pub struct Sieve<'a, 'r> {
    load: &'a Load,
    rule: &'a Incremental,
    window: &'a Window,
    /// The records at the furthest value so far. Only the last such need digests.
    furthest: Vec<Value<'r>>,
}

impl<'a, 'r> Sieve<'a, 'r> {
    pub fn new(load: &'a Load, window: &'a Window) -> Option<Self> {
        Some(Self { load, rule: load.incremental.as_ref()?, window, furthest: Vec::new() })
    }

    /// Calls `keep` if the record is to be loaded.
    pub fn pass(
        &mut self,
        record: Value<'r>,
        keep: impl FnOnce(&Value<'r>) -> Result<()>,
    ) -> Result<()> {
        let (rule, path) = (self.rule, &self.rule.cursor_path);
        let Some(value) = self.rule.value_in(&record) else {
            return match rule.on_missing {
                OnMissing::Include => keep(&record),
                OnMissing::Exclude => Ok(()),
                OnMissing::Raise => Err(Diagnostic::error(format!(
                    "the cursor `{path}` is null or missing"
                ))
                .hint(
                    "correct `cursor_path`, or set `on_cursor_value_missing` to include or exclude",
                )),
            };
        };
        let against =
            |bound: Option<&Value<'_>>| bound.map(|bound| rule.order(value, bound)).transpose();
        let (start, end) =
            (against(self.window.start.as_ref())?, against(self.window.end.as_ref())?);
        let is_outside = |order, beyond, includes: bool| {
            order == Some(beyond) || order == Some(Ordering::Equal) && !includes
        };
        if is_outside(start, Ordering::Less, self.window.includes_start)
            || is_outside(end, Ordering::Greater, self.window.includes_end)
        {
            return Ok(());
        }
        if start != Some(Ordering::Equal) || !self.was_loaded(&record) {
            keep(&record)?;
        }
        let furthest = self.furthest.first().and_then(|record| self.rule.value_in(record));
        match rule.order(value, furthest.unwrap_or(value))? {
            Ordering::Less => return Ok(()),
            Ordering::Equal => {}
            Ordering::Greater => self.furthest.clear(),
        }
        self.furthest.push(record);
        Ok(())
    }

    /// Whole records are compared, so one that changed at the cursor's own value is not dropped.
    fn was_loaded(&self, record: &Value<'r>) -> bool {
        let Cursor { seen, seen_by_dlt, .. } = &self.window.loaded;
        let dlts_identity = || {
            let part = |name: &String| by_column(record, name).cloned().unwrap_or_default();
            match &self.load.primary_key[..] {
                [] => record.clone(),
                [name] => part(name),
                names => Value::List(names.iter().map(part).collect()),
            }
        };
        // dlt's digests were 15 bytes long before version 1.29.
        let digests = || [digest::<9>, digest::<15>].map(|digest| digest(&dlts_identity()));
        // Cursors that were saved by a merge, or by an earlier version, hold the exact digest.
        let is_seen = || {
            self.content(record).is_some_and(|it| seen.contains(&it))
                || seen.contains(&digest::<10>(record))
        };
        !seen.is_empty() && is_seen()
            || !seen_by_dlt.is_empty() && digests().iter().any(|it| seen_by_dlt.contains(it))
    }

    /// A file that is exported again may spell a row anew, which `append` would then double.
    fn content(&self, record: &Value<'_>) -> Option<String> {
        let is_needed = self.load.appends() && matches!(self.load.origin, Origin::Files(_));
        is_needed.then(|| format!("{:016x}", Content::of(record).0))
    }

    pub fn finish(self) -> Option<Cursor> {
        let value = self.rule.value_in(self.furthest.first()?)?.into();
        let records = self.furthest.iter().filter(|_| deduplicates(self.load, self.rule));
        let seen = records.map(|it| self.content(it).unwrap_or_else(|| digest::<10>(it)));
        Some(Cursor { value, seen: seen.collect(), ..Cursor::default() })
    }
}

pub fn by_column<'v, 'r>(record: &'v Value<'r>, column: &str) -> Option<&'v Value<'r>> {
    let mut entries = record.entries().iter();
    entries
        .find(|(key, value)| !value.is_null() && convert_name(key) == column)
        .map(|(_, value)| value)
}

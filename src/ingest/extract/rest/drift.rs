//! Records that change while a series is being paged, and how far its cursor may then go.
//!
//! A record can be edited just after its page was read, and another after that whose page is still
//! to come. A cursor at the second edit would pass over the first. So a cursor moves only to a
//! value that is known to have been there before the paging began.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_128;

use crate::diagnostic::Result;
use crate::formats::records::Value;
use crate::formats::records::time::{self, SECOND};
use crate::ingest::cursor::{Cursor, Window, by_column};
use crate::ingest::extract::http::Response;
use crate::project::ingest::{Incremental, Load, SEPARATOR};

/// How long before a response's date its records may have been read, or by a slower clock written.
const SETTLING: i64 = 60 * SECOND;

pub struct Drift<'a> {
    load: &'a Load,
    rule: &'a Incremental,
    window: &'a Window,
    /// The furthest value that an earlier load met.
    known: Option<Value<'static>>,
    /// When the paging began, in microseconds by the server's clock.
    began: i64,
    pub furthest: Option<Value<'static>>,
    /// The furthest of the values that were there by then.
    settled: Option<Value<'static>>,
    /// That, as it was after each page.
    after_page: Vec<Option<Value<'static>>>,
    /// No record so far has had an earlier value than one before it.
    is_in_order: bool,
    /// While that holds: the page that each key was on.
    pages: HashMap<u128, usize>,
    /// The first page that a record has left for a later one. Those behind it moved up, so that
    /// one may have slipped between two pages.
    disturbed: Option<usize>,
}

impl<'a> Drift<'a> {
    pub fn new(load: &'a Load, window: Option<&'a Window>, known: Option<&Cursor>) -> Option<Self> {
        let (began, furthest, settled, after_page, pages, disturbed) = Default::default();
        Some(Self {
            load,
            rule: load.incremental.as_ref()?,
            window: window?,
            known: known.map(|cursor| Value::from(&cursor.value)),
            began,
            furthest,
            settled,
            after_page,
            is_in_order: true,
            pages,
            disturbed,
        })
    }

    pub fn see(&mut self, response: &Response, records: &[&Value<'_>]) -> Result<()> {
        let (rule, page) = (self.rule, self.after_page.len());
        if page == 0 {
            self.began = response.time().as_microsecond() - SETTLING;
        }
        let against = |value: &Value<'_>, other: &Option<Value<'_>>| {
            other.as_ref().map(|other| rule.order(value, other)).transpose()
        };
        for record in records {
            let Some(value) = rule.value_in(record) else { continue };
            if against(value, &self.window.start)?.is_some_and(|order| order.is_lt()) {
                continue;
            }
            match against(value, &self.furthest)? {
                Some(order) if order.is_le() => self.is_in_order &= order.is_eq(),
                _ => self.furthest = Some(value.owned()),
            }
            if (page == 0 || self.is_settled(value))
                && against(value, &self.settled)?.is_none_or(|order| order.is_gt())
            {
                self.settled = Some(value.owned());
            }
            if self.is_in_order
                && let Some(key) = key_of(self.load, record)
                && let Some(earlier) = self.pages.insert(key, page).filter(|it| *it < page)
            {
                self.disturbed = Some(self.disturbed.map_or(earlier, |first| first.min(earlier)));
            }
        }
        self.after_page.push(self.settled.clone());
        Ok(())
    }

    fn is_settled(&self, value: &Value<'_>) -> bool {
        let is_known = |known| self.rule.order(value, known).is_ok_and(|order| order.is_le());
        self.known.as_ref().is_some_and(is_known)
            || match value.as_str().and_then(time::instant) {
                Some(at) => at < self.began,
                // A number has no time. But an edit changes no key, and leaves order only by
                // going to the end.
                None => self.rule.rows_rise == Some(true) || self.is_identity(),
            }
    }

    /// Whether a record with another cursor value is another record.
    fn is_identity(&self) -> bool {
        let key = &self.load.primary_key;
        self.rule.column().is_some_and(|column| key.contains(&column))
            || key.is_empty() && self.load.appends()
    }

    /// Set if the cursor must stop short of the furthest value: where, unless it must not move.
    pub fn hold(&self) -> Option<Option<Value<'static>>> {
        let safe = self.disturbed.map_or(&self.settled, |page| &self.after_page[page]);
        (!self.rule.falls && *safe != self.furthest).then(|| safe.clone())
    }
}

/// A digest of the record's primary key, if it has one.
fn key_of(load: &Load, record: &Value<'_>) -> Option<u128> {
    let part = |name: &String| {
        let value = name.split(SEPARATOR).try_fold(record, |inner, name| by_column(inner, name));
        value.map(|value| format!("{value}\0"))
    };
    let key: String = load.primary_key.iter().map(part).collect::<Option<_>>()?;
    (!key.is_empty()).then(|| xxh3_128(key.as_bytes()))
}

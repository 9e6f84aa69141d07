//! What a first response shows of where its records are, and of how its pages follow.

use super::paging::Page;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::{JsonPath, Value};
use crate::ingest::extract::http::shown;
use crate::project::ingest::{Counter, Paginator, Slot, convert_name, is_url};

const RECORD_KEYS: [&str; 13] = [
    "data", "items", "results", "records", "rows", "entries", "entities", "objects", "values",
    "value", "hits", "content", "payload",
];
const ASIDE_KEYS: [&str; 7] =
    ["meta", "metadata", "links", "_links", "errors", "warnings", "pagination"];
const PAGE_TOTALS: [&str; 5] = ["total_pages", "page_count", "last_page", "num_pages", "pages"];
const PAGE_NUMBERS: [&str; 3] = ["page", "current_page", "page_number"];
const RECORD_TOTALS: [&str; 4] = ["total", "total_count", "total_results", "count"];

const COMPLAINT_KEYS: [&str; 4] = ["error", "errors", "message", "detail"];
/// What else a body may hold that is nothing but a complaint.
const STATUS_KEYS: [&str; 8] = [
    "status",
    "status_code",
    "code",
    "ok",
    "success",
    "error_description",
    "error_code",
    "documentation_url",
];

/// How deep within objects things are looked for.
const DEPTH: usize = 3;

/// Everything in a body's objects but not in its lists, the shallowest first.
fn members_within<'v, 'a>(body: &'v Value<'a>, depth: usize) -> Vec<(Vec<&'v str>, &'v Value<'a>)> {
    let (mut found, mut next) = (vec![(Vec::new(), body)], 0);
    while let Some((path, value)) = found.get(next).filter(|(path, _)| path.len() < depth).cloned()
    {
        found.extend(value.entries().iter().map(|(key, it)| ([&path[..], &[&**key]].concat(), it)));
        next += 1;
    }
    found.split_off(1)
}

/// `is_entity` if the path ends in a placeholder, as that of a single thing does.
pub fn selector(body: &Value<'_>, is_entity: bool) -> JsonPath {
    if is_entity && body.get("id").is_some() { JsonPath::of_keys([]) } else { find_records(body) }
}

/// A list with a usual name, or else a list of objects in something that is not itself a record.
pub fn find_records(body: &Value<'_>) -> JsonPath {
    let mut lists = members_within(body, DEPTH);
    lists.retain(|(path, it)| {
        matches!(it, Value::List(_)) && !path.iter().any(|key| ASIDE_KEYS.contains(key))
    });
    let is_record = body.get("id").is_some();
    let is_usual = |key: &&str| RECORD_KEYS.contains(key);
    let named = lists.iter().find(|(path, _)| {
        if is_record { path[..] == ["data"] } else { path.last().is_some_and(is_usual) }
    });
    let others = || lists.iter().filter(|_| !is_record);
    let of_objects =
        || others().find(|(_, it)| matches!(it.items().first(), Some(Value::Object(_))));
    let empty = || others().find(|(_, it)| it.items().is_empty());
    let found = named.or_else(of_objects).or_else(empty);
    JsonPath::of_keys(found.into_iter().flat_map(|(path, _)| path.iter().copied()))
}

/// A first page that lacks the selector is a mistake or an error, not an empty source.
pub fn select<'v, 'a>(
    path: &JsonPath,
    body: &'v Value<'a>,
    is_first: bool,
) -> Result<Vec<&'v Value<'a>>> {
    if is_first && path.before_wildcard().all(body).is_empty() {
        let keys: Vec<_> = body.entries().iter().take(20).map(|(key, _)| &**key).collect();
        return Err(Diagnostic::error(format!("the `data_selector` `{path}` matches nothing"))
            .hint(format!("the keys at the top are: {}", keys.join(", "))));
    }
    let records = |found: &'v Value<'a>| match found {
        Value::List(items) => &items[..],
        Value::Null => &[],
        record => std::slice::from_ref(record),
    };
    Ok(path.all(body).into_iter().flat_map(records).collect())
}

/// Whether a body that came with a status of success reports a failure instead of `records`.
pub fn is_complaint(body: &Value<'_>, records: &[&Value<'_>]) -> bool {
    let says = |key: &&str| match body.get(key) {
        Some(Value::List(items)) => !items.is_empty(),
        Some(Value::Object(entries)) => !entries.is_empty(),
        Some(Value::Text(text)) => !text.is_empty(),
        other => other == Some(&Value::Bool(true)),
    };
    let is_status =
        |key: &str| [&COMPLAINT_KEYS[..], &STATUS_KEYS].concat().contains(&&*convert_name(key));
    let has_nothing_else =
        body.entries().iter().all(|(key, value)| is_status(key) || *value == Value::Null);
    has_nothing_else && COMPLAINT_KEYS.iter().any(says)
        || records.is_empty() && COMPLAINT_KEYS[..2].iter().any(says)
}

/// Lists of objects that stand beside the one that [`find_records`] takes.
pub fn other_lists<'v>(body: &'v Value<'_>, taken: &JsonPath) -> Vec<&'v str> {
    let Some(first) = taken.keys().and_then(|keys| keys.first().map(ToString::to_string)) else {
        return Vec::new();
    };
    let others =
        body.entries().iter().filter(|(key, _)| *key != first && !ASIDE_KEYS.contains(&&**key));
    others
        .filter(|(_, it)| matches!(it.items().first(), Some(Value::Object(_))))
        .map(|(key, _)| &**key)
        .collect()
}

pub fn says_there_is_more(page: &Page<'_>) -> bool {
    let is_flag =
        |key: &&str| ["has_more", "has_next_page", "has_next"].contains(&&*convert_name(key));
    page.is_wrapped
        && members_within(page.body, DEPTH + 1)
            .iter()
            .any(|(path, it)| **it == Value::Bool(true) && path.last().is_some_and(is_flag))
}

pub fn paginator(page: &Page<'_>) -> Result<Paginator> {
    if page.link("next").is_some() {
        return Ok(Paginator::HeaderLink { relation: "next".to_owned() });
    }
    let members = if page.is_wrapped { members_within(page.body, DEPTH) } else { Vec::new() };
    let name = |path: &[&str]| convert_name(path.last().unwrap_or(&""));
    let number = |names: &[&str]| {
        members.iter().find_map(|(path, value)| match value {
            Value::Int(number) if names.contains(&&*name(path)) => Some((path, *number)),
            _ => None,
        })
    };
    let onward = members.iter().filter(|(path, value)| {
        path.iter().any(|key| convert_name(key).split('_').any(|word| word == "next"))
            && matches!(value, Value::Int(_) | Value::Text(_))
            && value.as_str() != Some("")
    });
    let is_link = |text: &str| is_url(text) || text.starts_with(['/', '?']);
    if let Some((path, _)) = onward.clone().find(|(_, value)| value.as_str().is_some_and(is_link)) {
        return Ok(Paginator::JsonLink { path: JsonPath::of_keys(path.iter().copied()) });
    }
    if let Some((path, _)) = number(&PAGE_TOTALS) {
        let first = number(&PAGE_NUMBERS).map_or(1, |(_, page)| page);
        let total = Some(JsonPath::of_keys(path.iter().copied()));
        let counter = Counter::new(Slot::Param("page".to_owned()));
        return Ok(Paginator::Counter(Counter { first, base: first.min(1), total, ..counter }));
    }
    if let Some((path, _)) = onward.clone().next() {
        return Ok(Paginator::Cursor {
            path: JsonPath::of_keys(path.iter().copied()),
            slot: Slot::Param(cursor_param(path.last().unwrap_or(&""))),
            has_more: None,
            stops_when_empty: false,
        });
    }
    let announced = page.response.header("x-total-count").and_then(|total| total.parse().ok());
    let total = number(&RECORD_TOTALS).map(|(_, total)| total).or(announced);
    if says_there_is_more(page) || total.is_some_and(|total| total > page.records as i64) {
        let url = shown(&page.response.url);
        return Err(Diagnostic::error(format!(
            "{url} has more records than it sent, but does not show how to get them"
        ))
        .hint("name its `paginator`, or take only this page with `paginator: single_page`"));
    }
    Ok(Paginator::SinglePage)
}

/// `nextPageToken` goes back as `pageToken`, and a bare `next` as `cursor`.
fn cursor_param(key: &str) -> String {
    let mut rest = key.strip_prefix("next").unwrap_or(key).trim_start_matches(['_', '-']).chars();
    rest.next().map_or("cursor".to_owned(), |first| first.to_lowercase().chain(rest).collect())
}

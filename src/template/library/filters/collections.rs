//! Filters on lists and dicts.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use crate::diagnostic::Result;
use crate::template::library::{Filter, filter, test};
use crate::template::limits::{CallGuard, check_items, check_memory};
use crate::template::values::{
    Arithmetic, Comparison, Kind, collect, entries, equal, generator, hashable, item, iterate,
    join, length, list, sequence, sort_by_key, tuple,
};
use crate::template::{Args, Value};

pub const FILTERS: &[(&str, Filter)] = &[
    ("length count", |it, _| length(it).map(Value::from)),
    ("list", |it, _| collect(it).map(list)),
    ("join", |it, args| {
        join(&args.optional_text(0, "d").unwrap_or_default(), pluck(it, args.get(1, "attribute"))?)
    }),
    ("map", map),
    ("select", |it, args| select(it, args, false, true)),
    ("reject", |it, args| select(it, args, false, false)),
    ("selectattr", |it, args| select(it, args, true, true)),
    ("rejectattr", |it, args| select(it, args, true, false)),
    ("first", |it, _| Ok(iterate(it)?.next().unwrap_or_default())),
    ("last", |it, _| Ok(collect(it)?.pop().unwrap_or_default())),
    ("random", |it, _| {
        let items = collect(it)?;
        let index = (RandomState::new().hash_one(()) as usize).checked_rem(items.len());
        Ok(index.map(|index| items[index].clone()).unwrap_or_default())
    }),
    ("reverse", |it, _| match it.as_str() {
        Some(text) => Ok(text.chars().rev().collect::<String>().into()),
        None => Ok(generator(collect(it)?.into_iter().rev())),
    }),
    ("items", |it, _| Ok(generator(if it.is_undefined() { Vec::new() } else { pairs(it)? }))),
    ("sort", sort),
    ("dictsort", dictsort),
    ("unique", unique),
    ("groupby", groupby),
    ("min", |it, args| extreme(it, args, Comparison::Less)),
    ("max", |it, args| extreme(it, args, Comparison::Greater)),
    ("sum", |it, args| {
        let start = args.get(1, "start").unwrap_or_else(|| 0.into());
        let items = pluck(it, args.get(0, "attribute"))?;
        items.iter().try_fold(start, |sum, item| Arithmetic::Add.apply(&sum, item))
    }),
    ("batch", batch),
    ("slice", slice),
];

/// Follows an `attribute` argument such as `'a.b.0'`, or an integer. Without one it stays put.
fn follow(value: &Value, path: Option<&Value>) -> Result<Value> {
    // Each item's key may be a copy of it.
    check_memory()?;
    let Some(path) = path else { return Ok(value.clone()) };
    let Some(dotted) = path.as_str() else { return Ok(item(value, path)) };
    dotted.split('.').try_fold(value.clone(), |value, step| {
        if value.is_undefined() {
            bail!("cannot read `{dotted}`: there is nothing before `{step}`");
        }
        Ok(item(&value, &step.parse::<usize>().map_or_else(|_| step.into(), Value::from)))
    })
}

/// Like `follow`, with a `default` for what is missing.
fn follow_or(value: &Value, path: &Value, default: Option<&Value>) -> Result<Value> {
    match (follow(value, Some(path)), default) {
        (Ok(found), _) if !found.is_undefined() => Ok(found),
        (_, Some(default)) => Ok(default.clone()),
        (result, None) => result,
    }
}

fn pluck(items: &Value, path: Option<Value>) -> Result<Vec<Value>> {
    collect(items)?.iter().map(|item| follow(item, path.as_ref())).collect()
}

fn fold_case(key: Value, case_sensitive: bool) -> Value {
    match key.as_str() {
        Some(text) if !case_sensitive => text.to_lowercase().into(),
        _ => key,
    }
}

/// The key of an item, for a filter that takes `case_sensitive` and then `attribute`.
fn key(item: &Value, args: &Args) -> Result<Value> {
    let key = follow(item, args.get(1, "attribute").as_ref())?;
    Ok(fold_case(key, args.flag(0, "case_sensitive", false)))
}

fn pairs(mapping: &Value) -> Result<Vec<Value>> {
    Ok(entries(mapping)?.into_iter().map(|(key, value)| tuple([key, value])).collect())
}

/// Jinja's `map` and `select` take anything false, even none, for empty.
fn items_or_nothing(items: &Value) -> Result<Vec<Value>> {
    if items.is_true() { collect(items) } else { Ok(Vec::new()) }
}

fn map(items: &Value, args: &Args) -> Result<Value> {
    // `map('map', 'map', ...)` recurses.
    let _guard = CallGuard::enter()?;
    let items = items_or_nothing(items)?;
    let mapped: Result<Vec<_>> = match args.named.get("attribute") {
        Some(path) if args.positional.is_empty() => {
            let default = args.get(0, "default");
            items.iter().map(|item| follow_or(item, path, default.as_ref())).collect()
        }
        _ => {
            let name = args.text(0, "filter")?;
            let (filter, args) = (filter(&name)?, args.forward(&name, 1));
            items.iter().map(|item| check_memory().and_then(|()| filter(item, &args))).collect()
        }
    };
    mapped.map(generator)
}

fn select(items: &Value, args: &Args, by_attribute: bool, wanted: bool) -> Result<Value> {
    let path = by_attribute.then(|| args.required(0, "attribute")).transpose()?;
    let at = usize::from(by_attribute);
    let test = match args.optional_text(at, "test") {
        Some(name) => Some((test(&name)?, args.forward(&name, at + 1))),
        None => None,
    };
    let mut kept = Vec::new();
    for item in items_or_nothing(items)? {
        let subject = follow(&item, path.as_ref())?;
        let verdict = match &test {
            Some((test, args)) => test(&subject, args)?,
            None => subject,
        };
        kept.extend((verdict.is_true() == wanted).then_some(item));
    }
    Ok(generator(kept))
}

fn sort(items: &Value, args: &Args) -> Result<Value> {
    let paths: Vec<Option<Value>> = match args.optional_text(2, "attribute") {
        Some(paths) => paths.split(',').map(|path| Some(path.into())).collect(),
        None => vec![None],
    };
    let case_sensitive = args.flag(1, "case_sensitive", false);
    let key = |item: &Value| {
        let part = |path: &Option<_>| Ok(fold_case(follow(item, path.as_ref())?, case_sensitive));
        paths.iter().map(part).collect::<Result<Vec<_>>>().map(tuple)
    };
    sort_by_key(collect(items)?, args.flag(0, "reverse", false), key).map(list)
}

fn dictsort(mapping: &Value, args: &Args) -> Result<Value> {
    let part = match args.optional_text(1, "by").as_deref() {
        None | Some("key") => Value::from(0),
        Some("value") => Value::from(1),
        Some(other) => bail!("`dictsort` sorts by `key` or `value`, not `{other}`"),
    };
    let case_sensitive = args.flag(0, "case_sensitive", false);
    let key = |pair: &Value| Ok(fold_case(follow(pair, Some(&part))?, case_sensitive));
    sort_by_key(pairs(mapping)?, args.flag(2, "reverse", false), key).map(list)
}

fn unique(items: &Value, args: &Args) -> Result<Value> {
    let (mut seen, mut kept) = (HashSet::new(), Vec::new());
    for item in collect(items)? {
        if seen.insert(hashable(&key(&item, args)?)?) {
            kept.push(item);
        }
    }
    Ok(generator(kept))
}

fn groupby(items: &Value, args: &Args) -> Result<Value> {
    let (path, default) = (args.required(0, "attribute")?, args.get(1, "default"));
    let label = |item: &Value| follow_or(item, &path, default.as_ref());
    let key = |item: &Value| Ok(fold_case(label(item)?, args.flag(2, "case_sensitive", false)));
    let sorted = sort_by_key(collect(items)?, false, key)?;
    let groups =
        sorted.chunk_by(|a, b| matches!((key(a), key(b)), (Ok(a), Ok(b)) if equal(&a, &b)));
    let group = |members: &[Value]| {
        Ok(sequence(
            Kind::Named(&["grouper", "list"]),
            [label(&members[0])?, list(members.to_vec())],
        ))
    };
    groups.map(group).collect::<Result<Vec<_>>>().map(list)
}

fn extreme(items: &Value, args: &Args, beats: Comparison) -> Result<Value> {
    let mut items = collect(items)?.into_iter();
    let first = items.next().unwrap_or_default();
    items.try_fold(first, |best, item| {
        Ok(if beats.holds(&key(&item, args)?, &key(&best, args)?)? { item } else { best })
    })
}

/// Rows of a given length.
fn batch(items: &Value, args: &Args) -> Result<Value> {
    let (size, fill) = (args.count(0, "linecount")?.max(1), args.get(1, "fill_with"));
    let mut items = collect(items)?;
    if let Some(fill) = fill {
        check_items(size)?;
        items.resize(items.len().next_multiple_of(size), fill);
    }
    Ok(generator(items.chunks(size).map(|row| list(row.to_vec()))))
}

/// A given number of columns.
fn slice(items: &Value, args: &Args) -> Result<Value> {
    let (count, fill) = (args.count(0, "slices")?, args.get(1, "fill_with"));
    check_items(count)?;
    let mut items = collect(items)?.into_iter();
    let total = items.len();
    Ok(generator((0..count).map(|column| {
        let longer = column < total % count;
        let padding = fill.clone().filter(|_| !longer);
        list(items.by_ref().take(total / count + usize::from(longer)).chain(padding))
    })))
}

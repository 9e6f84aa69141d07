//! Dicts and namespaces.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;
use parking_lot::RwLock;

use super::set::{hashable, is_hashable};
use super::{Kind, cast, collect, compare, entries, repr, sequence, tuple, type_name, unpack};
use crate::diagnostic::Result;
use crate::template::limits::{check_items, dispose};
use crate::template::{Args, DynObject, Enumerator, Error, Object, ObjectRepr, State, Value};
use crate::template::{ValueKind, method};

pub const METHODS: &str = "clear copy fromkeys get items keys pop popitem setdefault update values";

pub struct Dict(RwLock<IndexMap<Value, Value>>);

/// A Python dict, which keeps its order and which templates can change in place.
pub fn dict<K: Into<Value>>(items: impl IntoIterator<Item = (K, Value)>) -> Value {
    let entries = items.into_iter().map(|(key, value)| (key.into(), value));
    Value::from_object(Dict(RwLock::new(entries.collect())))
}

/// A dict from keys and values in turn.
pub fn dict_literal(items: &[Value]) -> Result<Value> {
    let entries = items.chunks_exact(2).map(|pair| Ok((hashable(&pair[0])?, pair[1].clone())));
    Ok(dict(entries.collect::<Result<Vec<_>>>()?))
}

/// Python's `dict(mapping_or_pairs, **named)`.
pub fn dict_from_args(args: &Args) -> Result<Value> {
    entries_from_args(args).map(dict)
}

fn entries_from_args(args: &Args) -> Result<Vec<(Value, Value)>> {
    let entry =
        |pair: &Value| unpack(pair, 2).and_then(|it| Ok((hashable(&it[0])?, it[1].clone())));
    let mut all = match args.positional.first() {
        Some(mapping) if mapping.kind() == ValueKind::Map => entries(mapping)?,
        Some(pairs) => match super::table::keyed_entries(pairs) {
            Some(entries) => entries,
            None => collect(pairs)?.iter().map(entry).collect::<Result<_>>()?,
        },
        None => Vec::new(),
    };
    all.extend(args.named.iter().map(|(key, value)| (key.into(), value.clone())));
    Ok(all)
}

/// The methods that every mapping has.
pub fn read_method(mapping: &Value, args: &Args) -> Result<Option<Value>> {
    let view = |name, part: fn((Value, Value)) -> Value| {
        entries(mapping).map(|entries| sequence(Kind::View(name), entries.into_iter().map(part)))
    };
    Ok(Some(match args.name.as_str() {
        "get" => {
            let key = hashable(&args.required(0, "key")?)?;
            let found = mapping.as_object().and_then(|mapping| mapping.get_value(&key));
            found.unwrap_or_else(|| default(args))
        }
        "keys" => view("dict_keys", |(key, _)| key)?,
        "values" => view("dict_values", |(_, value)| value)?,
        "items" => view("dict_items", |(key, value)| tuple([key, value]))?,
        "copy" => dict(entries(mapping)?),
        "fromkeys" => {
            let keys = collect(&args.required(0, "keys")?)?;
            dict_literal(
                &keys.into_iter().flat_map(|key| [key, default(args)]).collect::<Vec<_>>(),
            )?
        }
        _ => return Ok(None),
    }))
}

fn default(args: &Args) -> Value {
    args.passed(1, "default").cloned().unwrap_or_else(|| ().into())
}

impl Dict {
    fn update(&self, more: Vec<(Value, Value)>) -> Result<Value> {
        let mut entries = self.0.write();
        entries.extend(more);
        check_items(entries.len()).map(Value::from)
    }

    fn change(&self, args: &Args) -> Result<Option<Value>> {
        let key = || hashable(&args.required(0, "key")?);
        Ok(Some(match args.name.as_str() {
            "update" => self.update(entries_from_args(args)?)?,
            "setdefault" => {
                let key = key()?;
                let mut entries = self.0.write();
                check_items(entries.len())?;
                entries.entry(key).or_insert_with(|| default(args)).clone()
            }
            "pop" => {
                let key = key()?;
                let removed = self.0.write().shift_remove(&key);
                match removed.or_else(|| args.passed(1, "default").cloned()) {
                    Some(value) => value,
                    None => bail!("the dict has no key {}", repr(&key)),
                }
            }
            "popitem" => match self.0.write().pop() {
                Some((key, value)) => tuple([key, value]),
                None => bail!("cannot pop from an empty dict"),
            },
            "clear" => {
                self.0.write().clear();
                ().into()
            }
            _ => return Ok(None),
        }))
    }
}

impl Drop for Dict {
    fn drop(&mut self) {
        dispose(std::mem::take(self.0.get_mut()).into_iter().flat_map(<[Value; 2]>::from));
    }
}

impl fmt::Debug for Dict {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<dict>")
    }
}

impl Object for Dict {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        is_hashable(key).then(|| self.0.read().get(key).cloned())?
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        let entries: Vec<_> = self.0.read().iter().map(|(k, v)| (k.clone(), v.clone())).collect();
        Enumerator::KeyValueIter(Box::new(entries.into_iter()))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.0.read().len())
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        name: &str,
        raw: &[Value],
    ) -> Result<Value, Error> {
        // A method wins over a key of the same name.
        method(name, raw, |args| match self.change(args)? {
            None => read_method(&Value::from_dyn_object(self.clone()), args),
            result => Ok(result),
        })
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(compare::custom_cmp(self, other))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&repr(&Value::from_dyn_object(self.clone())))
    }
}

/// The one thing whose attributes `{% set %}` can assign. It keeps them in a dict.
#[derive(Debug)]
pub struct Namespace(pub Value);

impl Object for Namespace {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.0.as_object()?.get_value(key)
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&repr(&Value::from_dyn_object(self.clone())))
    }
}

pub fn set_attribute(target: &Value, name: &Value, value: &Value) -> Result<Value> {
    match cast::<Namespace>(target).and_then(|namespace| cast::<Dict>(&namespace.0)) {
        Some(attributes) => attributes.update(vec![(name.clone(), value.clone())]),
        None => bail!("`set` can assign attributes of a namespace, not of {}", type_name(target)),
    }
}

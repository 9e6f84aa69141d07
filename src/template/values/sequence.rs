//! Lists, and the other sequences that differ from them only in name and in being read-only.

use std::cmp::Ordering;
use std::fmt;
use std::sync::Arc;

use parking_lot::RwLock;

use super::{cast, collect, compare, equal, repr, sort_by_key};
use crate::diagnostic::Result;
use crate::template::limits::{check_items, dispose};
use crate::template::{Args, DynObject, Enumerator, Error, Object, ObjectRepr, State, Value};
use crate::template::{ValueKind, call, method};

pub const METHODS: &str = "append clear copy count extend index insert pop remove reverse sort";

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    List,
    Tuple,
    /// A tuple whose items also have these names.
    Named(&'static [&'static str]),
    /// The result of `map`, `select` and the like. It is true even when empty.
    Generator,
    /// `dict_keys`, `dict_values` or `dict_items`.
    View(&'static str),
    Range(i64, i64, i64),
}

impl Kind {
    /// Which kind of sequence `value` acts as. One made by the host counts as a list.
    pub fn of(value: &Value) -> Option<Self> {
        match cast::<Sequence>(value).map(|sequence| sequence.kind) {
            Some(Self::Named(_)) => Some(Self::Tuple),
            Some(kind) => Some(kind),
            None if value.is_tuple() || super::table::is_tuple_like(value) => Some(Self::Tuple),
            None => (value.kind() == ValueKind::Seq).then_some(Self::List),
        }
    }
}

pub struct Sequence {
    kind: Kind,
    /// Never locked while other values are looked at, since one of them may be this very list.
    items: RwLock<Vec<Value>>,
}

pub fn sequence(kind: Kind, items: impl IntoIterator<Item = Value>) -> Value {
    Value::from_object(Sequence { kind, items: RwLock::new(items.into_iter().collect()) })
}

/// A Python list, which templates can change in place.
pub fn list(items: impl IntoIterator<Item = Value>) -> Value {
    sequence(Kind::List, items)
}

pub fn tuple(items: impl IntoIterator<Item = Value>) -> Value {
    sequence(Kind::Tuple, items)
}

pub fn generator(items: impl IntoIterator<Item = Value>) -> Value {
    sequence(Kind::Generator, items)
}

pub fn is_list(value: &Value) -> bool {
    Kind::of(value) == Some(Kind::List)
}

impl Sequence {
    pub fn items(&self) -> Vec<Value> {
        self.items.read().clone()
    }

    fn get(&self, index: usize) -> Option<Value> {
        self.items.read().get(index).cloned()
    }

    fn len(&self) -> usize {
        self.items.read().len()
    }

    fn change(&self, args: &Args) -> Result<Option<Value>> {
        match args.name.as_str() {
            "append" => self.insert(i64::MAX, vec![args.required(0, "item")?])?,
            "extend" => self.insert(i64::MAX, collect(&args.required(0, "items")?)?)?,
            "insert" => self.insert(args.integer(0, "index")?, vec![args.required(1, "item")?])?,
            "pop" => return self.take(args.optional_integer(0, "index")?.unwrap_or(-1)).map(Some),
            "remove" => {
                _ = self.take(position(&self.items(), &args.required(0, "item")?)? as i64)?
            }
            "clear" => self.items.write().clear(),
            "reverse" => self.items.write().reverse(),
            "sort" => {
                let key = |item: &Value| match args.get(0, "key") {
                    Some(key) => call(&key, std::slice::from_ref(item), &[]),
                    None => Ok(item.clone()),
                };
                let sorted = sort_by_key(self.items(), args.flag(1, "reverse", false), key)?;
                *self.items.write() = sorted;
            }
            _ => return Ok(None),
        }
        Ok(Some(().into()))
    }

    fn insert(&self, index: i64, more: Vec<Value>) -> Result<()> {
        let mut items = self.items.write();
        check_items(items.len() + more.len())?;
        let at = clamp_index(index, items.len());
        items.splice(at..at, more);
        Ok(())
    }

    fn take(&self, index: i64) -> Result<Value> {
        let mut items = self.items.write();
        let length = items.len() as i64;
        if !(-length..length).contains(&index) {
            bail!("cannot pop item {index} from a list of {length}");
        }
        Ok(items.remove(index.rem_euclid(length) as usize))
    }
}

/// A position that counts from the end if negative, brought within `0..=length`.
pub fn clamp_index(index: i64, length: usize) -> usize {
    let distance = usize::try_from(index.unsigned_abs()).unwrap_or(usize::MAX).min(length);
    if index < 0 { length - distance } else { distance }
}

fn position(items: &[Value], wanted: &Value) -> Result<usize> {
    match items.iter().position(|item| equal(item, wanted)) {
        Some(position) => Ok(position),
        None => bail!("{} is not in the list", repr(wanted)),
    }
}

/// The methods that every sequence has.
pub fn read_method(value: &Value, args: &Args) -> Result<Option<Value>> {
    Ok(Some(match args.name.as_str() {
        "copy" => list(collect(value)?),
        "count" => {
            let wanted = args.required(0, "item")?;
            collect(value)?.iter().filter(|item| equal(item, &wanted)).count().into()
        }
        "index" => {
            let items = collect(value)?;
            let start = clamp_index(args.optional_integer(1, "start")?.unwrap_or(0), items.len());
            let stop =
                clamp_index(args.optional_integer(2, "stop")?.unwrap_or(i64::MAX), items.len());
            (start + position(&items[start..stop.max(start)], &args.required(0, "item")?)?).into()
        }
        _ => return Ok(None),
    }))
}

impl Drop for Sequence {
    fn drop(&mut self) {
        dispose(std::mem::take(self.items.get_mut()));
    }
}

impl fmt::Debug for Sequence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{:?}>", self.kind)
    }
}

impl Object for Sequence {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match (self.kind, key.as_str()) {
            (Kind::Named(names), Some(name)) => self.get(names.iter().position(|it| *it == name)?),
            (_, Some(_)) => None,
            (_, None) => self.get(key.as_usize()?),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Iter(Box::new(Live { sequence: self.clone(), next: 0 }))
    }

    fn enumerator_len(self: &Arc<Self>) -> Option<usize> {
        Some(self.len())
    }

    fn is_true(self: &Arc<Self>) -> bool {
        self.kind == Kind::Generator || self.len() > 0
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State,
        name: &str,
        raw: &[Value],
    ) -> Result<Value, Error> {
        method(name, raw, |args| if self.kind == Kind::List { self.change(args) } else { Ok(None) })
    }

    fn custom_cmp(self: &Arc<Self>, other: &DynObject) -> Option<Ordering> {
        Some(compare::custom_cmp(self, other))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&repr(&Value::from_dyn_object(self.clone())))
    }
}

/// Follows a list while a loop appends to it or removes from it.
struct Live {
    sequence: Arc<Sequence>,
    next: usize,
}

impl Iterator for Live {
    type Item = Value;

    fn next(&mut self) -> Option<Value> {
        let item = self.sequence.get(self.next)?;
        self.next += 1;
        Some(item)
    }

    fn size_hint(&self) -> (usize, Option<usize>) {
        let left = self.sequence.len().saturating_sub(self.next);
        (left, Some(left))
    }
}

//! Sets, and what may go into them. Unlike Python's, they keep the order of insertion.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexSet;
use parking_lot::RwLock;

use super::mapping::{Dict, Namespace};
use super::{Kind, cast, collect, repr, type_name};
use crate::diagnostic::Result;
use crate::template::limits::{MAX_NESTING, check_items};
use crate::template::{Args, Enumerator, Error, Object, ObjectRepr, State, Value, method};

pub const METHODS: &str = "add clear copy difference difference_update discard intersection \
    intersection_update isdisjoint issubset issuperset pop remove symmetric_difference \
    symmetric_difference_update union update";

type Members = IndexSet<Value>;

#[derive(Debug)]
pub struct Set(RwLock<Members>);

pub fn set(items: &Value) -> Result<Value> {
    members(items).map(wrap)
}

fn wrap(members: Members) -> Value {
    Value::from_object(Set(RwLock::new(members)))
}

fn members(items: &Value) -> Result<Members> {
    collect(items)?.iter().map(hashable).collect()
}

/// Whether `value` is a set, or the keys or items of a dict, which act as one.
pub fn is_set(value: &Value) -> bool {
    cast::<Set>(value).is_some()
        || matches!(Kind::of(value), Some(Kind::View("dict_keys" | "dict_items")))
}

pub fn difference(left: &Value, right: &Value) -> Result<Value> {
    Ok(wrap(&members(left)? - &members(right)?))
}

pub fn is_subset(left: &Value, right: &Value) -> bool {
    matches!((members(left), members(right)), (Ok(left), Ok(right)) if left.is_subset(&right))
}

/// Whether `value` can be a key: nothing in it can change, and so nothing can contain itself.
pub fn is_hashable(value: &Value) -> bool {
    fn check(value: &Value, depth: usize) -> bool {
        match Kind::of(value) {
            Some(Kind::Tuple | Kind::Range(..)) if depth < MAX_NESTING => {
                collect(value).is_ok_and(|items| items.iter().all(|item| check(item, depth + 1)))
            }
            Some(_) => false,
            None => {
                let changes = cast::<Dict>(value).is_some() || cast::<Namespace>(value).is_some();
                !changes && value.as_object().is_none_or(|it| it.repr() != ObjectRepr::Iterable)
            }
        }
    }
    check(value, 0)
}

pub fn hashable(value: &Value) -> Result<Value> {
    if !is_hashable(value) {
        bail!("a {} cannot be the key of a dict or the member of a set", type_name(value));
    }
    Ok(value.clone())
}

impl Set {
    pub fn contains(&self, item: &Value) -> bool {
        is_hashable(item) && self.0.read().contains(item)
    }

    /// The result of `operation` on this set and each of the arguments in turn.
    fn combine(&self, operation: &str, args: &Args) -> Result<Option<Members>> {
        let operation: fn(&Members, &Members) -> Members = match operation {
            "union" | "update" | "copy" => |a, b| a | b,
            "intersection" => |a, b| a & b,
            "difference" => |a, b| a - b,
            "symmetric_difference" => |a, b| a ^ b,
            _ => return Ok(None),
        };
        let mut result = self.0.read().clone();
        for other in &args.positional {
            result = operation(&result, &members(other)?);
            check_items(result.len())?;
        }
        Ok(Some(result))
    }

    fn method(&self, args: &Args) -> Result<Option<Value>> {
        let item = || hashable(&args.required(0, "item")?);
        let relation = |holds: fn(&Members, &Members) -> bool| {
            let other = members(&args.required(0, "other")?)?;
            Ok(Some(holds(&self.0.read(), &other).into()))
        };
        match args.name.as_str() {
            "add" => {
                let item = item()?;
                check_items(self.0.write().insert_full(item).0)?;
            }
            name @ ("remove" | "discard") => {
                let item = item()?;
                if !self.0.write().shift_remove(&item) && name == "remove" {
                    bail!("{} is not in the set", repr(&item));
                }
            }
            "pop" => match self.0.write().shift_remove_index(0) {
                None => bail!("cannot pop from an empty set"),
                item => return Ok(item),
            },
            "clear" => self.0.write().clear(),
            "issubset" => return relation(Members::is_subset),
            "issuperset" => return relation(Members::is_superset),
            "isdisjoint" => return relation(Members::is_disjoint),
            name => match self.combine(name.trim_end_matches("_update"), args)? {
                Some(result) if name.ends_with("update") => *self.0.write() = result,
                result => return Ok(result.map(wrap)),
            },
        }
        Ok(Some(().into()))
    }
}

impl Object for Set {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Iterable
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Values(self.0.read().iter().cloned().collect())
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
        method(name, raw, |args| self.method(args))
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&repr(&Value::from_dyn_object(self.clone())))
    }
}

//! Equality, order and membership.

use std::cmp::Ordering;
use std::sync::Arc;

use super::mapping::{Dict, Namespace};
use super::print::is_plain_mapping;
use super::sequence::Sequence;
use super::set::{Set, is_set, is_subset};
use super::{Kind, Number, cast, collect, entries, temporal, type_name};
use crate::diagnostic::Result;
use crate::template::limits::MAX_NESTING;
use crate::template::{DynObject, Object, Value, ValueKind};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Comparison {
    Equal,
    NotEqual,
    Less,
    AtMost,
    Greater,
    AtLeast,
    In,
    NotIn,
}

impl Comparison {
    pub fn holds(self, left: &Value, right: &Value) -> Result<bool> {
        let ordered = |accept: fn(Ordering) -> bool| Ok(order(left, right, 0)?.is_some_and(accept));
        match self {
            Self::Equal => equal_within(left, right, 0),
            Self::NotEqual => equal_within(left, right, 0).map(|equal| !equal),
            Self::Less => ordered(Ordering::is_lt),
            Self::AtMost => ordered(Ordering::is_le),
            Self::Greater => ordered(Ordering::is_gt),
            Self::AtLeast => ordered(Ordering::is_ge),
            Self::In => contains(right, left),
            Self::NotIn => contains(right, left).map(|found| !found),
        }
    }
}

/// Python's `==`, for which containers nested too deeply to tell are unequal.
pub fn equal(left: &Value, right: &Value) -> bool {
    equal_within(left, right, 0).unwrap_or(false)
}

/// The identity of a container that can change.
pub fn address(value: &Value) -> Option<*const ()> {
    fn of<T: 'static>(value: &Value) -> Option<*const ()> {
        cast::<T>(value).map(|it| std::ptr::from_ref(it).cast())
    }
    [of::<Sequence>, of::<Dict>, of::<Set>, of::<Namespace>].iter().find_map(|of| of(value))
}

/// Python's `is`.
pub fn identical(left: &Value, right: &Value) -> bool {
    match (address(left), address(right)) {
        (None, None) => type_name(left) == type_name(right) && equal(left, right),
        (left, right) => left == right,
    }
}

/// Keeps minijinja's own comparison, which the host may use, from following a cycle for ever.
pub fn custom_cmp<T: Object + 'static>(left: &Arc<T>, right: &DynObject) -> Ordering {
    let (left, right) = (Value::from_dyn_object(left.clone()), Value::from(right));
    if equal(&left, &right) {
        return Ordering::Equal;
    }
    let order = order(&left, &right, 0).ok().flatten();
    order.unwrap_or_else(|| address(&left).cmp(&address(&right)))
}

fn descend(depth: usize) -> Result<usize> {
    if depth >= MAX_NESTING {
        bail!("these values are nested too deeply to compare");
    }
    Ok(depth + 1)
}

fn equal_within(left: &Value, right: &Value, depth: usize) -> Result<bool> {
    if let (Some(left), Some(right)) = (Number::of(left), Number::of(right)) {
        return Ok(left.compare(right) == Some(Ordering::Equal));
    }
    if left.as_object().is_none() || right.as_object().is_none() {
        return Ok(left == right);
    }
    if address(left).is_some_and(|left| address(right) == Some(left)) {
        return Ok(true);
    }
    if is_set(left) && is_set(right) {
        return Ok(left.len() == right.len() && is_subset(left, right));
    }
    let pairs: Vec<_> = match (Kind::of(left), Kind::of(right)) {
        (Some(left), Some(right)) if left != right => return Ok(false),
        (Some(_), Some(_)) if left.len() == right.len() => {
            collect(left)?.into_iter().zip(collect(right)?).map(|(a, b)| (a, Some(b))).collect()
        }
        (None, None) if is_plain_mapping(left) && is_plain_mapping(right) => {
            if left.len() != right.len() {
                return Ok(false);
            }
            let other = |key| right.as_object().and_then(|right| right.get_value(&key));
            entries(left)?.into_iter().map(|(key, value)| (value, other(key))).collect()
        }
        (None, None) if address(left).or(address(right)).is_none() => {
            return Ok(left.kind() != ValueKind::Iterable && left == right);
        }
        _ => return Ok(false),
    };
    for (left, right) in pairs {
        match right {
            Some(right) if equal_within(&left, &right, descend(depth)?)? => {}
            _ => return Ok(false),
        }
    }
    Ok(true)
}

/// `None` if neither comes first although their types compare, as with NaN.
fn order(left: &Value, right: &Value, depth: usize) -> Result<Option<Ordering>> {
    if let (Some(left), Some(right)) = (Number::of(left), Number::of(right)) {
        return Ok(left.compare(right));
    }
    if let (Some(left), Some(right)) = (left.as_str(), right.as_str()) {
        return Ok(Some(left.cmp(right)));
    }
    if is_set(left) && is_set(right) {
        let related = is_subset(left, right) || is_subset(right, left);
        return Ok(related.then(|| left.len().cmp(&right.len())));
    }
    if Kind::of(left).is_some() && Kind::of(left) == Kind::of(right) {
        let (left, right) = (collect(left)?, collect(right)?);
        for (left, right) in left.iter().zip(&right) {
            if !equal_within(left, right, descend(depth)?)? {
                return order(left, right, depth + 1);
            }
        }
        return Ok(Some(left.len().cmp(&right.len())));
    }
    let custom = match (cast(left), cast(right), left.as_object(), right.as_object()) {
        (Some(left), Some(right), ..) => temporal::order(left, right),
        (.., Some(object), Some(other)) if address(left).is_none() => object.custom_cmp(other),
        _ => None,
    };
    if custom.is_none() {
        bail!("cannot compare {} with {}", type_name(left), type_name(right));
    }
    Ok(custom)
}

fn contains(container: &Value, item: &Value) -> Result<bool> {
    if let Some(text) = container.as_str() {
        return match item.as_str() {
            Some(part) => Ok(text.contains(part)),
            None => bail!("only a str can be in a str, not {}", type_name(item)),
        };
    }
    match (cast::<Set>(container), container.as_object()) {
        (Some(set), _) => Ok(set.contains(item)),
        (_, Some(map)) if container.kind() == ValueKind::Map => Ok(map.get_value(item).is_some()),
        _ => Ok(collect(container)?.iter().any(|member| equal(member, item))),
    }
}

/// Python's `sorted`.
pub fn sort_by_key(
    items: Vec<Value>,
    reverse: bool,
    key: impl Fn(&Value) -> Result<Value>,
) -> Result<Vec<Value>> {
    let keys = items.iter().map(key).collect::<Result<Vec<_>>>()?;
    let before = if reverse { Comparison::Greater } else { Comparison::Less };
    let order = merge_sort(0..items.len(), &|a, b| before.holds(&keys[a], &keys[b]))?;
    Ok(order.into_iter().map(|index| items[index].clone()).collect())
}

/// The standard sort has no way to fail, and may panic on keys that are not totally ordered.
fn merge_sort(
    indices: std::ops::Range<usize>,
    before: &impl Fn(usize, usize) -> Result<bool>,
) -> Result<Vec<usize>> {
    if indices.len() < 2 {
        return Ok(indices.collect());
    }
    let middle = indices.start.midpoint(indices.end);
    let mut right = merge_sort(middle..indices.end, before)?.into_iter().peekable();
    let mut merged = Vec::with_capacity(indices.len());
    for left in merge_sort(indices.start..middle, before)? {
        while let Some(&next) = right.peek()
            && before(next, left)?
        {
            merged.extend(right.next());
        }
        merged.push(left);
    }
    merged.extend(right);
    Ok(merged)
}

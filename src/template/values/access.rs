//! Attributes, items, slices, methods and iteration.

use std::fmt;
use std::sync::Arc;

use super::decimal::Decimal;
use super::mapping::{self, Dict, Namespace};
use super::sequence::{self, Kind, Sequence};
use super::set::{self, Set};
use super::temporal::{self, Temporal};
use super::{Number, among, cast, list, string, tuple, type_name};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::limits::{MAX_ITEMS, check_items};
use crate::template::{Error, ErrorKind, Object, ObjectRepr, State, Value, ValueKind};
use crate::template::{method, raise};

/// `value[key]` or `value.key`, which Jinja treats alike. Undefined if there is no such thing.
pub fn item(value: &Value, key: &Value) -> Value {
    let found = value.get_item(key).unwrap_or_default();
    match key.as_str() {
        Some(name) if found.is_undefined() && has_method(value, name) => {
            Value::from_object(BoundMethod { receiver: value.clone(), name: name.to_owned() })
        }
        _ => found,
    }
}

fn has_method(value: &Value, name: &str) -> bool {
    let methods = match value.kind() {
        ValueKind::String => string::METHODS,
        _ if sequence::is_list(value) => sequence::METHODS,
        _ if cast::<Dict>(value).is_some() => mapping::METHODS,
        _ if cast::<Set>(value).is_some() => set::METHODS,
        _ => cast(value).map_or("", temporal::methods),
    };
    !name.is_empty() && among(methods, name)
}

pub fn is_callable(value: &Value) -> bool {
    let is_data = cast::<Decimal>(value).is_some()
        || cast::<Temporal>(value).is_some()
        || cast::<Namespace>(value).is_some();
    value.is_undefined() || value.kind() == ValueKind::Plain && !is_data
}

/// Tries the receiver's own methods, then a callable attribute, then the methods of its kind.
pub fn call_method(
    state: &mut State,
    receiver: &Value,
    name: &str,
    raw: &[Value],
) -> Result<Value, Error> {
    if let Some(text) = receiver.as_str() {
        return method(name, raw, |args| string::string_method(text, name, args));
    }
    let Some(object) = receiver.as_object() else {
        return method(name, raw, |_| Ok(Number::of(receiver).and_then(|it| it.method(name))));
    };
    // minijinja's `loop.cycle` divides by the number of its arguments.
    if name == "cycle" && raw.is_empty() && object.get_value_by_str("revindex0").is_some() {
        return Err(raise(Diagnostic::error("`cycle` needs something to cycle through")));
    }
    match object.call_method(state, name, raw) {
        Err(error) if error.kind() == ErrorKind::UnknownMethod => {}
        result => return result,
    }
    match object.get_value_by_str(name) {
        Some(attribute) if attribute.as_object().is_some() => attribute.call(state, raw),
        _ => method(name, raw, |args| match object.repr() {
            ObjectRepr::Map => mapping::read_method(receiver, args),
            ObjectRepr::Seq => sequence::read_method(receiver, args),
            _ => Ok(None),
        }),
    }
}

/// `xs.append`, not yet called.
struct BoundMethod {
    receiver: Value,
    name: String,
}

impl fmt::Debug for BoundMethod {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<built-in method {} of {} object>", self.name, type_name(&self.receiver))
    }
}

impl Object for BoundMethod {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, state: &mut State, args: &[Value]) -> Result<Value, Error> {
        call_method(state, &self.receiver, &self.name, args)
    }
}

/// The items of `value`, which may never end. Undefined has none.
pub fn iterate(value: &Value) -> Result<impl Iterator<Item = Value> + Send + Sync + use<>> {
    match value.try_iter() {
        Ok(items) if !value.is_none() => Ok(items),
        _ => bail!("cannot iterate over {}", type_name(value)),
    }
}

/// `value`, fit for minijinja to loop over: it would accept none, and not know a string's length.
pub fn loop_items(value: &Value) -> Result<Value> {
    match value.kind() {
        ValueKind::String => collect(value).map(tuple),
        _ => iterate(value).map(|_| value.clone()),
    }
}

pub fn collect(value: &Value) -> Result<Vec<Value>> {
    if let Some(sequence) = cast::<Sequence>(value) {
        return Ok(sequence.items());
    }
    let items: Vec<_> = iterate(value)?.take(MAX_ITEMS + 1).collect();
    check_items(items.len())?;
    Ok(items)
}

pub fn unpack(value: &Value, count: usize) -> Result<Vec<Value>> {
    let items = collect(value)?;
    if items.len() != count {
        bail!("expected {count} values to unpack, but got {}", items.len());
    }
    Ok(items)
}

/// The keys and values of a mapping.
pub fn entries(value: &Value) -> Result<Vec<(Value, Value)>> {
    let mapping = value.as_object().filter(|object| object.repr() == ObjectRepr::Map);
    match mapping.and_then(|mapping| mapping.try_iter_pairs()) {
        Some(entries) => Ok(entries.collect()),
        None => bail!("expected a dict, but got {}", type_name(value)),
    }
}

pub fn length(value: &Value) -> Result<usize> {
    match value.len() {
        Some(length) => Ok(length),
        None if value.is_undefined() => Ok(0),
        None => bail!("{} has no length", type_name(value)),
    }
}

pub fn slice(value: &Value, start: &Value, stop: &Value, step: &Value) -> Result<Value> {
    let bound = |bound: &Value| match Number::of(bound) {
        Some(Number::Int(index)) => {
            Ok(Some(index.clamp(-i64::MAX as i128, i64::MAX.into()) as i64))
        }
        _ if bound.is_none() => Ok(None),
        _ => bail!("a slice takes integers, not {}", type_name(bound)),
    };
    let (start, stop, step) = (bound(start)?, bound(stop)?, bound(step)?.unwrap_or(1));
    if step == 0 {
        bail!("the step of a slice cannot be zero");
    }
    if let Some(text) = value.as_str() {
        let chars: Vec<char> = text.chars().collect();
        return Ok(pick(&chars, start, stop, step).into_iter().collect::<String>().into());
    }
    if value.kind() != ValueKind::Seq {
        bail!("cannot slice {}", type_name(value));
    }
    let items = pick(&collect(value)?, start, stop, step);
    Ok(if Kind::of(value) == Some(Kind::Tuple) { tuple(items) } else { list(items) })
}

fn pick<T: Clone>(items: &[T], start: Option<i64>, stop: Option<i64>, step: i64) -> Vec<T> {
    // Backwards, the bounds are inclusive on the right instead: that is, shifted by one.
    let (length, shift) = (items.len() as i64, i64::from(step < 0));
    let place = |index: i64| {
        let index = if index < 0 { index + length } else { index };
        index.saturating_add(shift).clamp(0, length) as usize
    };
    let (low, high) = if step > 0 { (start, stop) } else { (stop, start) };
    let span = items.get(low.map_or(0, place)..high.map_or(items.len(), place)).unwrap_or_default();
    let stride = step.unsigned_abs() as usize;
    if step > 0 {
        span.iter().step_by(stride).cloned().collect()
    } else {
        span.iter().rev().step_by(stride).cloned().collect()
    }
}

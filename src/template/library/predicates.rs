//! Jinja's tests, as in `x is defined`.

use super::{Filter, find};
use crate::diagnostic::Result;
use crate::template::values::{
    Arithmetic, Comparison, Kind, Number, equal, identical, is_callable, iterate, string_method,
    text,
};
use crate::template::{Args, Value, ValueKind};

pub fn test(name: &str) -> Result<Filter> {
    find("test", &[TESTS], name)
}

const TESTS: &[(&str, Filter)] = &[
    ("defined", |it, _| is(!it.is_undefined())),
    ("undefined", |it, _| is(it.is_undefined())),
    ("none", |it, _| is(it.is_none())),
    ("string", |it, _| is(it.kind() == ValueKind::String)),
    ("mapping", |it, _| is(it.kind() == ValueKind::Map)),
    ("iterable", |it, _| is(iterate(it).is_ok())),
    ("sequence", |it, _| {
        let indexable = it.is_undefined() || it.len().is_some() && it.kind() != ValueKind::Iterable;
        is(indexable && !matches!(Kind::of(it), Some(Kind::Generator | Kind::View(_))))
    }),
    ("number", |it, _| is(Number::of(it).is_some())),
    ("integer", |it, _| is(it.is_integer())),
    ("float", |it, _| is(it.is_number() && !it.is_integer())),
    ("boolean", |it, _| is(it.kind() == ValueKind::Bool)),
    ("true", |it, _| is(identical(it, &true.into()))),
    ("false", |it, _| is(identical(it, &false.into()))),
    ("callable", |it, _| is(is_callable(it))),
    ("escaped", |it, _| is(it.is_safe())),
    ("sameas", |it, args| is(identical(it, &args.required(0, "other")?))),
    ("lower", |it, args| Ok(string_method(&text(it), "islower", args)?.into())),
    ("upper", |it, args| Ok(string_method(&text(it), "isupper", args)?.into())),
    ("odd", |it, _| leaves(it, &2.into(), 1)),
    ("even", |it, _| leaves(it, &2.into(), 0)),
    ("divisibleby", |it, args| leaves(it, &args.required(0, "num")?, 0)),
    ("eq equalto ==", |it, args| compare(it, Comparison::Equal, args)),
    ("ne !=", |it, args| compare(it, Comparison::NotEqual, args)),
    ("lt lessthan <", |it, args| compare(it, Comparison::Less, args)),
    ("le <=", |it, args| compare(it, Comparison::AtMost, args)),
    ("gt greaterthan >", |it, args| compare(it, Comparison::Greater, args)),
    ("ge >=", |it, args| compare(it, Comparison::AtLeast, args)),
    ("in", |it, args| compare(it, Comparison::In, args)),
    ("filter", |it, _| is(super::filter(&text(it)).is_ok())),
    ("test", |it, _| is(test(&text(it)).is_ok())),
];

fn is(holds: bool) -> Result<Value> {
    Ok(holds.into())
}

fn leaves(value: &Value, divisor: &Value, remainder: i64) -> Result<Value> {
    is(equal(&Arithmetic::Remainder.apply(value, divisor)?, &remainder.into()))
}

fn compare(value: &Value, comparison: Comparison, args: &Args) -> Result<Value> {
    is(comparison.holds(value, &args.required(0, "other")?)?)
}

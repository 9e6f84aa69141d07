//! The rows and columns of a table.

use std::collections::HashSet;
use std::fmt;
use std::sync::Arc;

use super::{data_type, nulls_last};
use crate::diagnostic::Result;
use crate::template::values::{dict, list, repr, sort_by_key, tuple};
use crate::template::{Args, Enumerator, Error, Object, ObjectRepr, State, Value, method};

#[derive(Debug)]
pub enum Role {
    Row,
    Column {
        name: Value,
        index: usize,
    },
    /// All the rows, or all the columns.
    List,
}

/// A sequence whose items may also have names.
#[derive(Debug)]
pub struct Keyed {
    pub role: Role,
    /// Empty if the items have no names.
    pub keys: Arc<[Value]>,
    pub values: Vec<Value>,
}

impl Keyed {
    pub fn entries(&self) -> impl Iterator<Item = (Value, Value)> {
        self.keys.iter().cloned().zip(self.values.iter().cloned())
    }

    fn named(&self, key: &Value) -> Option<Value> {
        Some(self.values[self.keys.iter().position(|it| it == key)?].clone())
    }

    pub fn pick(&self, positions: &[usize]) -> Vec<Value> {
        positions.iter().map(|at| self.values[*at].clone()).collect()
    }

    fn method(&self, args: &Args) -> Result<Option<Value>> {
        let values = || self.values.iter().cloned();
        let present = || values().filter(|value| !value.is_none());
        let sorted = |values| sort_by_key(values, false, |it| Ok(nulls_last(it))).map(list);
        let mut seen = HashSet::new();
        Ok(Some(match args.name.as_str() {
            "keys" if self.keys.is_empty() => ().into(),
            "keys" => tuple(self.keys.iter().cloned()),
            "values" => tuple(values()),
            "items" => tuple(self.entries().map(|(key, value)| tuple([key, value]))),
            "dict" => dict(self.entries()),
            "get" => self.named(&args.required(0, "key")?).or(args.get(1, "default")).into(),
            "values_distinct" => tuple(values().filter(|value| seen.insert(repr(value)))),
            "values_without_nulls" => tuple(present()),
            "values_sorted" => sorted(values().collect())?,
            "values_without_nulls_sorted" => sorted(present().collect())?,
            _ => return Ok(None),
        }))
    }
}

impl Object for Keyed {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Seq
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match (&self.role, key.as_str()) {
            (_, None) => self.values.get(key.as_usize()?).cloned(),
            (Role::Column { name, .. }, Some("name")) => Some(name.clone()),
            (Role::Column { index, .. }, Some("index")) => Some((*index).into()),
            (Role::Column { .. }, Some("data_type")) => {
                Some(data_type(self.values.iter().cloned()).into())
            }
            _ => self.named(key),
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Seq(self.values.len())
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
        let class = match self.role {
            Role::Row => "Row",
            Role::Column { .. } => "Column",
            Role::List => "MappedSequence",
        };
        let shown: Vec<_> = self.values.iter().take(5).map(repr).collect();
        let more = if self.values.len() > shown.len() { ", ..." } else { "" };
        write!(f, "<agate.{class}: ({}{more})>", shown.join(", "))
    }
}

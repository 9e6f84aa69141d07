//! What every template can use: filters, tests, global functions and `modules`.

mod datetime;
mod filters;
mod globals;
mod itertools;
mod predicates;
mod regex;

use std::fmt;
use std::sync::Arc;

pub use self::filters::filter;
pub use self::globals::globals;
pub use self::predicates::test;
use super::{Args, Error, Object, ObjectRepr, State, Value, function, raise};
use crate::diagnostic::{Diagnostic, Result};

/// A filter or a test: its input, then its arguments.
pub type Filter = fn(&Value, &Args) -> Result<Value>;

type Function = fn(Args) -> Result<Value>;

/// Looks `name` up in a table of filters or tests, where a row may have several names.
fn find(kind: &str, tables: &[&[(&str, Filter)]], name: &str) -> Result<Filter> {
    let rows = || tables.iter().copied().flatten();
    match rows().find(|(names, _)| names.split(' ').any(|it| it == name)) {
        Some((_, found)) => Ok(*found),
        None => Err(Diagnostic::error(format!("there is no {kind} `{name}`"))
            .suggest(name, rows().flat_map(|(names, _)| names.split(' ')))),
    }
}

/// A Python module or class. All threads share it, so unlike a dict it cannot change.
struct Module {
    name: &'static str,
    members: Vec<(&'static str, Value)>,
    /// What calling it does, if it is a class.
    constructor: Option<Function>,
}

impl Module {
    fn new(name: &'static str, functions: &[(&'static str, Function)]) -> Self {
        let members = functions.iter().map(|&(name, body)| (name, function(name, body))).collect();
        Self { name, members, constructor: None }
    }

    fn class(name: &'static str, new: Function, functions: &[(&'static str, Function)]) -> Self {
        Self { constructor: Some(new), ..Self::new(name, functions) }
    }

    fn with(mut self, name: &'static str, member: impl Into<Value>) -> Self {
        self.members.push((name, member.into()));
        self
    }

    fn nest(self, inner: Self) -> Self {
        self.with(inner.name, inner)
    }
}

impl From<Module> for Value {
    fn from(module: Module) -> Self {
        Self::from_object(module)
    }
}

impl fmt::Debug for Module {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<{} {}>", if self.constructor.is_some() { "class" } else { "module" }, self.name)
    }
}

impl Object for Module {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let key = key.as_str()?;
        self.members.iter().find(|(name, _)| *name == key).map(|(_, member)| member.clone())
    }

    fn call(self: &Arc<Self>, _: &mut State, args: &[Value]) -> Result<Value, Error> {
        let result = match self.constructor {
            Some(new) => new(Args::new(self.name, args)),
            None => Err(Diagnostic::error(format!("cannot call the module `{}`", self.name))),
        };
        result.map_err(raise)
    }
}

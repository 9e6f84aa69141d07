//! Functions and methods written in Rust: their arguments and their errors.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use super::values::{to_text, type_name};
use super::{Error, ErrorKind, Object, ObjectRepr, State, Value};
use crate::diagnostic::{Diagnostic, Result};

/// The arguments of one call. Each can be given by position or by name, as in Python.
#[derive(Clone, Debug, Default)]
pub struct Args {
    /// What is being called.
    pub name: String,
    pub positional: Vec<Value>,
    pub named: IndexMap<String, Value>,
}

impl Args {
    pub fn new(name: &str, raw: &[Value]) -> Self {
        let (positional, named) = split_named(raw);
        let named = named.map(|(key, value)| (to_text(&key), value)).collect();
        Self { name: name.to_owned(), positional: positional.to_vec(), named }
    }

    /// The argument at `index`, else the one called `name`, unless it is none or undefined.
    pub fn get(&self, index: usize, name: &str) -> Option<Value> {
        self.given(index, name).filter(|value| !value.is_none())
    }

    /// Like [`get`](Self::get), but an explicit none counts.
    pub fn given(&self, index: usize, name: &str) -> Option<Value> {
        self.passed(index, name).filter(|value| !value.is_undefined()).cloned()
    }

    /// Fails only if the argument was left out: it may well be none or undefined.
    pub fn required(&self, index: usize, name: &str) -> Result<Value> {
        match self.passed(index, name) {
            Some(value) => Ok(value.clone()),
            None => bail!("`{}` needs the argument `{name}`", self.name),
        }
    }

    pub fn text(&self, index: usize, name: &str) -> Result<String> {
        self.required(index, name).map(|value| to_text(&value))
    }

    pub fn optional_text(&self, index: usize, name: &str) -> Option<String> {
        self.get(index, name).map(|value| to_text(&value))
    }

    pub fn flag(&self, index: usize, name: &str, default: bool) -> bool {
        self.given(index, name).map_or(default, |value| value.is_true())
    }

    pub fn integer(&self, index: usize, name: &str) -> Result<i64> {
        self.to_integer(&self.required(index, name)?, name)
    }

    pub fn optional_integer(&self, index: usize, name: &str) -> Result<Option<i64>> {
        self.get(index, name).map(|value| self.to_integer(&value, name)).transpose()
    }

    /// An integer that counts something, so that a negative one means zero.
    pub fn optional_count(&self, index: usize, name: &str) -> Result<Option<usize>> {
        Ok(self.optional_integer(index, name)?.map(|count| count.try_into().unwrap_or(0)))
    }

    pub fn count(&self, index: usize, name: &str) -> Result<usize> {
        Ok(self.integer(index, name)?.try_into().unwrap_or(0))
    }

    /// The argument exactly as it was passed, even if it is undefined.
    pub fn passed(&self, index: usize, name: &str) -> Option<&Value> {
        self.positional.get(index).or_else(|| self.named.get(name))
    }

    /// The arguments from position `start` on, to be handed to `name`.
    pub fn forward(&self, name: &str, start: usize) -> Self {
        let positional = self.positional.get(start..).unwrap_or_default().to_vec();
        Self { name: name.to_owned(), positional, named: self.named.clone() }
    }

    fn to_integer(&self, value: &Value, name: &str) -> Result<i64> {
        match value.as_i64() {
            Some(integer) => Ok(integer),
            None if value.is_integer() => bail!("`{name}` of `{}` is too large", self.name),
            None => bail!("`{name}` of `{}` must be an int, not {}", self.name, type_name(value)),
        }
    }
}

/// minijinja passes the named arguments as one trailing value.
pub fn split_named(raw: &[Value]) -> (&[Value], impl Iterator<Item = (Value, Value)> + use<>) {
    let (positional, named) = match raw {
        [positional @ .., last] if last.is_kwargs() => (positional, last.as_object()),
        _ => (raw, None),
    };
    (positional, named.and_then(|named| named.try_iter_pairs()).into_iter().flatten())
}

/// Makes a Rust function callable from templates. Its errors come out of rendering whole.
pub fn function(
    name: &'static str,
    body: impl Fn(Args) -> Result<Value> + Send + Sync + 'static,
) -> Value {
    Value::from_object(Function { name, body: Box::new(body) })
}

/// The body of an [`Object::call_method`]. `body` gives `None` for a method that it lacks.
pub fn method(
    name: &str,
    raw: &[Value],
    body: impl FnOnce(&Args) -> Result<Option<Value>>,
) -> Result<Value, Error> {
    body(&Args::new(name, raw)).map_err(raise)?.ok_or_else(|| ErrorKind::UnknownMethod.into())
}

/// Carries a diagnostic through minijinja.
pub fn raise(diagnostic: Diagnostic) -> Error {
    Error::from(ErrorKind::InvalidOperation).with_source(diagnostic)
}

struct Function {
    name: &'static str,
    body: Box<dyn Fn(Args) -> Result<Value> + Send + Sync>,
}

impl fmt::Debug for Function {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<function {}>", self.name)
    }
}

impl Object for Function {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, _: &mut State, args: &[Value]) -> Result<Value, Error> {
        (self.body)(Args::new(self.name, args)).map_err(raise)
    }
}

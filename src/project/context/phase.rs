//! What differs between reading YAML, parsing a node and running it.

use std::sync::Arc;

use super::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{Args, Mode, Value};

/// What a template can do in one part of its life: being read as YAML, parsed, or run.
pub trait Phase: Send + Sync + 'static {
    /// Its own names, such as `ref` and `this`. A macro of the same name wins.
    fn lookup(self: Arc<Self>, _context: &Arc<Context>, _name: &str) -> Option<Value> {
        None
    }

    /// Names that win even over macros.
    fn overriding(&self, _name: &str) -> Option<Value> {
        None
    }

    /// Makes `name` one of those, for `context.update`.
    fn assign(&self, _name: String, _value: Value) {}

    /// Stands in for `var(name)` or `env_var(name)`.
    fn variable(&self, _function: &'static str, _name: &str) -> Option<Value> {
        None
    }

    /// Answers a call to `adapter` that needs the warehouse; `None` if there is no such method.
    fn adapter(
        self: Arc<Self>,
        _context: &Arc<Context>,
        _method: &str,
        _args: &Args,
    ) -> Option<Result<Value>> {
        None
    }

    fn mode(&self) -> Mode {
        Mode::Run
    }

    /// Hears of each macro that a node's own text calls.
    fn used_macro(&self, _id: &Arc<str>) {}

    fn log(&self, _text: String) {}

    fn warn(&self, _warning: Diagnostic) -> Result<()> {
        Ok(())
    }

    fn may_read_secrets(&self) -> bool {
        false
    }

    fn cancelled(&self) -> bool {
        false
    }
}

/// The phase of `profiles.yml` and `packages.yml`, the only files that may read secrets.
pub(in crate::project) struct Credentials;

impl Phase for Credentials {
    fn may_read_secrets(&self) -> bool {
        true
    }
}

/// The phase of all other YAML.
pub struct Settings;

impl Phase for Settings {}

//! dbt's dialect of Jinja, on stock minijinja.
//!
//! dbt projects lean on Python throughout: lists change in place, macros return values, `4 / 2`
//! prints `2.0`. minijinja supplies the parser, the virtual machine and [`Value`]. Of the rest:
//!
//! - `blocks` finds the macros in a file without parsing them;
//! - `compile` lowers minijinja's syntax tree to instructions that defer to `runtime`;
//! - `runtime` runs templates and macros, collects their output and traces their errors;
//! - `values` is Python's data model, and `library` the filters, tests and globals.

/// Returns early with an error [`Diagnostic`](crate::diagnostic::Diagnostic).
macro_rules! bail {
    ($($message:tt)*) => {
        return Err($crate::diagnostic::Diagnostic::error(format_args!($($message)*)))
    };
}

mod args;
mod blocks;
mod clock;
mod compile;
mod library;
mod limits;
mod memory;
mod render;
mod runtime;
mod source;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;

pub use minijinja::value::{DynObject, Enumerator, Object, ObjectRepr, ValueKind};
pub use minijinja::{Error, ErrorKind, State, Value};

pub use self::args::{Args, function, method, raise};
pub use self::blocks::{Block, BlockKind, blocks};
pub use self::clock::off_the_clock;
pub use self::limits::STACK_BYTES;
pub use self::memory::Metered;
pub use self::render::{Template, has_jinja};
pub use self::runtime::{Macro, call};
pub use self::source::SourceMap;
pub use self::values::{
    date, datetime, decimal, dict, from_json, list, table, time, timedelta, to_json, to_text,
    tuple, type_name,
};

/// The names that a template sees after its own locals and arguments.
pub trait Scope: Send + Sync + 'static {
    /// `None` falls through to the globals: `range`, `return`, `modules`, `tojson` and the like.
    fn lookup(self: Arc<Self>, name: &str) -> Option<Value>;

    /// Polled on each loop turn and macro call. True makes rendering fail.
    fn cancelled(&self) -> bool {
        false
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// An undefined value may be indexed and called, in the template's own text and in the macros
    /// that it is passed to.
    Parse,
    Run,
}

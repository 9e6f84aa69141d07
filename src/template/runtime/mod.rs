//! Runs compiled templates and macros.

mod failure;
mod frame;
mod macros;
mod op;
mod output;

use std::sync::{Arc, LazyLock};

use minijinja::value::Kwargs;
use minijinja::{Environment, UndefinedBehavior};

pub use self::failure::Return;
use self::frame::Frame;
pub use self::macros::Macro;
pub use self::op::Op;
pub use self::output::{Conversion, Output, Record};
use super::compile::Program;
use super::{Mode, Scope, State, Value, library};
use crate::diagnostic::Result;

pub fn run_template(
    program: &Arc<Program>,
    scope: &Arc<dyn Scope>,
    mode: Mode,
    record: Record,
) -> Result<Output> {
    let frame = Frame::new(program.clone(), program.main(), scope.clone(), Vec::new(), record);
    frame.run(mode).map_err(|error| failure::diagnose(&error))
}

/// Calls any callable from Rust. An error is placed in the innermost macro that was running.
pub fn call(callable: &Value, positional: &[Value], named: &[(&str, Value)]) -> Result<Value> {
    let mut args = positional.to_vec();
    if !named.is_empty() {
        args.push(named.iter().cloned().collect::<Kwargs>().into());
    }
    let mut state = environment(Mode::Run).empty_state();
    op::call(&mut state, callable, &args).map_err(|error| failure::diagnose(&error))
}

fn environment(mode: Mode) -> &'static Environment<'static> {
    static RUN: LazyLock<Environment> = LazyLock::new(|| {
        let mut environment = Environment::empty();
        // Otherwise each error, and so each `return()`, would take a snapshot of the variables.
        environment.set_debug(false);
        for (name, value) in library::globals() {
            environment.add_global(name, value);
        }
        environment
    });
    static PARSE: LazyLock<Environment> = LazyLock::new(|| {
        let mut environment = RUN.clone();
        environment.set_undefined_behavior(UndefinedBehavior::Chainable);
        environment
    });
    match mode {
        Mode::Parse => &PARSE,
        Mode::Run => &RUN,
    }
}

fn mode(state: &State) -> Mode {
    match state.undefined_behavior() {
        UndefinedBehavior::Chainable => Mode::Parse,
        _ => Mode::Run,
    }
}

//! One run of a template, a macro or a call body.

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use minijinja::AutoEscape;
use minijinja::machinery::{eval, make_string_output};
use parking_lot::Mutex;

use super::failure::{Return, trace};
use super::{Output, Record, environment};
use crate::diagnostic::Result;
use crate::template::compile::Program;
use crate::template::limits::{CallGuard, check_memory};
use crate::template::{Error, Mode, Object, Scope, State, Value, clock, raise};

/// The name, which no template can spell, under which a frame finds itself.
const FRAME: &str = "@frame";

/// minijinja sees this as the context: it resolves every name that is not a local.
pub struct Frame {
    pub program: Arc<Program>,
    unit: usize,
    pub scope: Arc<dyn Scope>,
    /// The value of each of the unit's names, or `None` for an argument that was left out.
    pub slots: Vec<Option<Value>>,
    pub output: Mutex<Output>,
}

impl Frame {
    pub fn new(
        program: Arc<Program>,
        unit: usize,
        scope: Arc<dyn Scope>,
        slots: Vec<Option<Value>>,
        record: Record,
    ) -> Arc<Self> {
        Arc::new(Self { program, unit, scope, slots, output: Mutex::new(Output::new(record)) })
    }

    pub fn current(state: &State) -> Arc<Self> {
        let frame = state.lookup(FRAME).and_then(|frame| frame.downcast_object());
        frame.expect("instructions only run in a frame")
    }

    /// An error is either a traced diagnostic or a [`Return`] for some macro to catch.
    pub fn run(self: Arc<Self>, mode: Mode) -> Result<Output, Error> {
        let _guard = CallGuard::enter().map_err(raise)?;
        let first_turn = clock::turns();
        self.poll(mode).map_err(raise)?;
        let instructions = &self.program.unit(self.unit).instructions;
        let root = Value::from_dyn_object(self.clone());
        // Output goes to the frame instead, where it is bounded and can be traced to its source.
        let mut unused = String::new();
        let unused = &mut make_string_output(&mut unused);
        let blocks = BTreeMap::new();
        let ran = eval(environment(mode), instructions, root, &blocks, unused, AutoEscape::None);
        match ran.and_then(|_| check_memory().map_err(raise)) {
            Ok(()) => Ok(std::mem::take(&mut *self.output.lock())),
            Err(error) if Return::carried_by(&error).is_some() && !self.is_template() => Err(error),
            Err(error) => {
                clock::note_failure(&self.program.runaway, first_turn);
                Err(trace(&error, &self.program))
            }
        }
    }

    pub fn poll(&self, mode: Mode) -> Result<()> {
        if self.scope.cancelled() {
            bail!("cancelled");
        }
        clock::take_turn(&self.program.runaway, mode)
    }

    fn is_template(&self) -> bool {
        self.program.macro_name.is_none() && self.unit == self.program.main()
    }
}

impl fmt::Debug for Frame {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.program.fmt(f)
    }
}

impl Object for Frame {
    fn get_value_by_str(self: &Arc<Self>, name: &str) -> Option<Value> {
        if name == FRAME {
            return Some(Value::from_dyn_object(self.clone()));
        }
        match self.program.unit(self.unit).names.iter().position(|it| *it == name) {
            Some(slot) => Some(self.slots[slot].clone().unwrap_or_default()),
            None => self.scope.clone().lookup(name),
        }
    }
}

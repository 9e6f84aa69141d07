//! Macros and the bodies of call blocks, as callable values.

use std::fmt;
use std::sync::{Arc, OnceLock};

use super::{Frame, Record, Return};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::args::split_named;
use crate::template::compile::{Program, Unit};
use crate::template::limits::dispose;
use crate::template::source::Source;
use crate::template::{Block, Error, Mode, Object, ObjectRepr, Scope, State, Value};
use crate::template::{dict, raise, tuple};

/// A macro, generic test or materialization, compiled on first use.
#[derive(Debug)]
pub struct Macro {
    name: Arc<str>,
    source: Source,
    program: OnceLock<Result<Arc<Program>>>,
}

impl Macro {
    pub fn new(file: Arc<str>, block: &Block) -> Self {
        let source = Source::new(file, block.line, block.text.clone());
        Self { name: block.name.as_str().into(), source, program: OnceLock::new() }
    }

    /// A callable whose body sees `scope`, and keeps it alive.
    pub fn bind(self: &Arc<Self>, scope: Arc<dyn Scope>) -> Value {
        Value::from_object(Bound { definition: self.clone(), scope })
    }

    fn program(&self) -> Result<&Arc<Program>> {
        let compile = || Program::compile(&self.source, Some(self.name.clone()));
        self.program.get_or_init(compile).as_ref().map_err(Clone::clone)
    }
}

struct Bound {
    definition: Arc<Macro>,
    scope: Arc<dyn Scope>,
}

impl fmt::Debug for Bound {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<macro {}>", self.definition.name)
    }
}

impl Object for Bound {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, state: &mut State, args: &[Value]) -> Result<Value, Error> {
        let program = self.definition.program().map_err(raise)?;
        let unit = program.main();
        let slots = bind(&self.definition.name, program.unit(unit), args).map_err(raise)?;
        // In dbt it is the undefined value that is forgiving, so it stays so inside the macro.
        let passes_undefined = slots.iter().flatten().any(Value::is_undefined);
        let mode = if passes_undefined { super::mode(state) } else { Mode::Run };
        let frame = Frame::new(program.clone(), unit, self.scope.clone(), slots, Record::Text);
        match frame.run(mode) {
            Ok(output) => Ok(output.text.into()),
            Err(error) => Return::carried_by(&error).cloned().ok_or(error),
        }
    }
}

/// The body of a call block, with the values of the names that it uses.
pub struct Caller {
    program: Arc<Program>,
    unit: usize,
    scope: Arc<dyn Scope>,
    mode: Mode,
    captured: Vec<Value>,
}

impl Caller {
    pub fn capture(state: &State, unit: usize) -> Value {
        let frame = Frame::current(state);
        let body = frame.program.unit(unit);
        let names = &body.names[body.parameters + body.implicit..];
        Value::from_object(Self {
            program: frame.program.clone(),
            unit,
            scope: frame.scope.clone(),
            mode: super::mode(state),
            captured: names.iter().map(|name| state.lookup(name).unwrap_or_default()).collect(),
        })
    }
}

impl Drop for Caller {
    fn drop(&mut self) {
        dispose(std::mem::take(&mut self.captured));
    }
}

impl fmt::Debug for Caller {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("<macro caller>")
    }
}

impl Object for Caller {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, _: &mut State, args: &[Value]) -> Result<Value, Error> {
        let Self { program, unit, scope, mode, captured } = &**self;
        let mut slots = bind("caller", program.unit(*unit), args).map_err(raise)?;
        slots.extend(captured.iter().cloned().map(Some));
        let frame = Frame::new(program.clone(), *unit, scope.clone(), slots, Record::Text);
        Ok(frame.run(*mode)?.text.into())
    }
}

/// Matches arguments to the declared and implicit parameters of `unit`.
fn bind(name: &str, unit: &Unit, args: &[Value]) -> Result<Vec<Option<Value>>> {
    let names = &unit.names[..unit.parameters + unit.implicit];
    let implicit = |name| (unit.parameters..names.len()).find(|slot| names[*slot] == name);
    let (positional, named) = split_named(args);
    let (positional, surplus) = positional.split_at(positional.len().min(unit.parameters));

    let mut slots: Vec<_> = positional.iter().cloned().map(Some).collect();
    slots.resize(names.len(), None);
    match implicit("varargs") {
        Some(slot) => slots[slot] = Some(tuple(surplus.to_vec())),
        None if surplus.is_empty() => {}
        None => {
            let (most, given) = (unit.parameters, unit.parameters + surplus.len());
            let plural = if most == 1 { "" } else { "s" };
            bail!("macro `{name}` takes at most {most} argument{plural}, but got {given}");
        }
    }

    let parameters = &names[..unit.parameters];
    let mut others = Vec::new();
    for (key, value) in named {
        let word = key.as_str().unwrap_or_default();
        let declared = parameters.iter().position(|it| *it == word);
        match declared.or_else(|| implicit("caller").filter(|_| word == "caller")) {
            Some(slot) if slots[slot].is_none() => slots[slot] = Some(value),
            _ if implicit("kwargs").is_some() => others.push((key, value)),
            Some(_) => bail!("macro `{name}` got two values for `{key}`"),
            None if word == "caller" => bail!("macro `{name}` has no `caller()` to run this block"),
            None => {
                return Err(Diagnostic::error(format!("macro `{name}` has no parameter `{key}`"))
                    .suggest(word, parameters.iter().copied()));
            }
        }
    }
    if let Some(slot) = implicit("kwargs") {
        slots[slot] = Some(dict(others));
    }
    Ok(slots)
}

//! The operations that compiled code calls on wherever Python and minijinja differ.

use std::ops::Range;
use std::sync::Arc;

use super::macros::Caller;
use super::{Conversion, Frame, mode};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::library::Filter;
use crate::template::limits::check_memory;
use crate::template::values::{self, Arithmetic, Comparison, type_name};
use crate::template::{Args, Error, ErrorKind, Mode, Object, State, Value, raise};

/// The compiler supplies each with the right number of operands.
#[derive(Debug)]
pub enum Op {
    /// Prints this part of the source.
    Text(Range<u32>),
    /// Prints the operand on behalf of the tag at this offset.
    Print {
        tag: u32,
        constant: bool,
    },
    BeginCapture,
    EndCapture,
    /// Fails if rendering was cancelled, or has run out of time.
    Poll,
    /// Whether the argument for this parameter was left out.
    IsOmitted(usize),
    /// Makes this unit, the body of a call block, callable.
    Caller(usize),
    /// Checks that the operand has exactly this many items.
    Unpack(usize),
    Attribute(Value),
    Item,
    Slice,
    Call,
    Method(Box<str>),
    /// A filter or a test. As in Jinja, an unknown one is harmless in a branch that is not taken.
    Filter(Box<str>, Result<Filter>),
    Convert(Conversion),
    Arithmetic(Arithmetic),
    Compare(Comparison),
    Compute(fn(&[Value]) -> Result<Value>),
}

impl Op {
    /// Turns any iterable into a list of bounded length.
    pub const COLLECT: Self = Self::Compute(|it| values::collect(&it[0]).map(Value::from));

    fn apply(&self, state: &State, operands: &[Value]) -> Result<Value> {
        let frame = || Frame::current(state);
        match self {
            Self::Text(range) => {
                let frame = frame();
                let text = &frame.program.source().code[range.start as usize..range.end as usize];
                frame.output.lock().literal(text, range.start).map(Value::from)
            }
            Self::Print { tag, constant } => {
                let text = values::text(&operands[0]);
                frame().output.lock().value(&operands[0], &text, *tag, *constant).map(Value::from)
            }
            Self::BeginCapture => {
                frame().output.lock().begin_capture();
                Ok(Value::UNDEFINED)
            }
            Self::EndCapture => Ok(frame().output.lock().end_capture().into()),
            Self::Convert(to) => Ok(frame().output.lock().request(*to, &operands[0])),
            Self::Poll => frame().poll(super::mode(state)).map(Value::from),
            Self::IsOmitted(slot) => Ok(frame().slots[*slot].is_none().into()),
            Self::Caller(unit) => Ok(Caller::capture(state, *unit)),
            Self::Unpack(count) => values::unpack(&operands[0], *count).map(Value::from),
            Self::Attribute(name) => Ok(values::item(&operands[0], name)),
            Self::Item => Ok(values::item(&operands[0], &operands[1])),
            Self::Slice => values::slice(&operands[0], &operands[1], &operands[2], &operands[3]),
            Self::Filter(name, filter) => {
                filter.clone()?(&operands[0], &Args::new(name, &operands[1..]))
            }
            Self::Arithmetic(operator) => operator.apply(&operands[0], &operands[1]),
            Self::Compare(operator) => operator.holds(&operands[0], &operands[1]).map(Value::from),
            Self::Compute(compute) => compute(operands),
            Self::Call | Self::Method(_) => unreachable!("calls may unwind with a `return`"),
        }
    }
}

impl Object for Op {
    fn call(self: &Arc<Self>, state: &mut State, operands: &[Value]) -> Result<Value, Error> {
        check_memory().map_err(raise)?;
        match (&**self, operands) {
            (Op::Attribute(_) | Op::Item | Op::Slice | Op::Call | Op::Method(_), [subject, ..])
                if subject.is_undefined() =>
            {
                forgive(state, ErrorKind::UndefinedError.into())
            }
            (Op::Call, [callee, args @ ..]) => call(state, callee, args),
            (Op::Method(name), [receiver, args @ ..]) => {
                match values::call_method(state, receiver, name, args) {
                    Err(error) if error.kind() == ErrorKind::UnknownMethod => {
                        let detail = format!("({}) has no `{name}`", type_name(receiver));
                        forgive(state, Error::new(ErrorKind::UnknownMethod, detail))
                    }
                    result => result,
                }
            }
            (op, _) => op.apply(state, operands).map_err(raise),
        }
    }
}

pub fn call(state: &mut State, callee: &Value, args: &[Value]) -> Result<Value, Error> {
    if callee.as_object().is_none() {
        return Err(raise(Diagnostic::error(format!("cannot call {}", type_name(callee)))));
    }
    callee.call(state, args)
}

/// While parsing, using something undefined is no error but gives another undefined value.
fn forgive(state: &State, error: Error) -> Result<Value, Error> {
    match mode(state) {
        Mode::Parse => Ok(Value::UNDEFINED),
        Mode::Run => Err(error),
    }
}

//! Writes the instructions of one unit.

use std::ops::Range;

use minijinja::machinery::{Instruction, Instructions, Span};

use super::Unit;
use crate::diagnostic::Diagnostic;
use crate::template::Value;
use crate::template::runtime::Op;
use crate::template::source::Source;

/// A construct that a `break` or `continue` inside it has to close on its way out.
pub enum Open {
    Loop { next_turn: u32, breaks: Vec<u32> },
    Scope,
    Capture,
}

pub struct Emitter<'s, 'u> {
    pub source: &'s Source,
    /// The call bodies finished so far.
    pub units: &'u mut Vec<Unit<'s>>,
    /// Every name that the unit reads.
    pub reads: Vec<&'s str>,
    pub open: Vec<Open>,
    instructions: Instructions<'s>,
    length: u32,
    span: Span,
}

impl<'s, 'u> Emitter<'s, 'u> {
    pub fn new(source: &'s Source, units: &'u mut Vec<Unit<'s>>) -> Self {
        Self {
            source,
            units,
            reads: Vec::new(),
            open: Vec::new(),
            instructions: Instructions::new("", &source.code),
            length: 0,
            // Only offsets are used, since minijinja's line numbers stop at 65,535.
            span: Span { start_line: 1, ..Span::default() },
        }
    }

    pub fn finish(self, names: Vec<&'s str>, parameters: usize, implicit: usize) -> Unit<'s> {
        Unit { instructions: self.instructions, names, parameters, implicit }
    }

    /// Sets the code to blame if one of the next instructions fails.
    pub fn blame(&mut self, code: Range<u32>) {
        (self.span.start_offset, self.span.end_offset) = (code.start, code.end);
    }

    pub fn code(&self, span: Span) -> &'s str {
        let range = span.start_offset as usize..span.end_offset as usize;
        self.source.code.get(range).unwrap_or_default()
    }

    pub fn error(&self, span: Span, message: &str) -> Diagnostic {
        Diagnostic::error(message).at(&self.source.locate(span.start_offset as usize))
    }

    pub fn add(&mut self, instruction: Instruction<'s>) -> u32 {
        self.length += 1;
        self.instructions.add_with_span(instruction, self.span)
    }

    pub fn constant(&mut self, value: impl Into<Value>) {
        self.add(Instruction::LoadConst(value.into()));
    }

    /// Starts an operation. Its operands come next, and then [`apply`](Self::apply).
    pub fn begin(&mut self, op: Op) {
        self.constant(Value::from_object(op));
    }

    pub fn apply(&mut self, operands: usize) {
        let count = u16::try_from(operands + 1).ok();
        if count.is_none() {
            self.constant(operands + 1);
        }
        self.add(Instruction::CallObject(count));
    }

    /// Replaces the value on top of the stack with the result of `op` on it.
    pub fn transform(&mut self, op: Op) {
        self.begin(op);
        self.add(Instruction::Swap);
        self.apply(1);
    }

    /// Runs an operation that has no operands.
    pub fn produce(&mut self, op: Op) {
        self.begin(op);
        self.apply(0);
    }

    /// Runs an operation that has no operands, for its effect alone.
    pub fn perform(&mut self, op: Op) {
        self.produce(op);
        self.add(Instruction::DiscardTop);
    }

    /// Adds a forward jump, whose target a later [`land`](Self::land) sets.
    pub fn jump(&mut self, kind: fn(u32) -> Instruction<'s>) -> u32 {
        self.add(kind(u32::MAX))
    }

    pub fn land(&mut self, jump: u32) {
        if let Some(
            Instruction::Jump(target)
            | Instruction::JumpIfFalse(target)
            | Instruction::JumpIfFalseOrPop(target)
            | Instruction::JumpIfTrueOrPop(target)
            | Instruction::Iterate(target),
        ) = self.instructions.get_mut(jump)
        {
            *target = self.length;
        }
    }
}

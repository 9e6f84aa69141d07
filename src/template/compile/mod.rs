//! From source text to instructions for minijinja's virtual machine.
//!
//! minijinja's own code generator would bring its own semantics, so its syntax tree is lowered
//! here instead. Jumps, locals and loops use the machine's instructions; whatever Python does
//! differently becomes a call to an [`Op`](super::runtime::Op).

mod emitter;
mod expressions;
mod literal;
mod patch;
mod statements;

use std::fmt;
use std::sync::Arc;

use minijinja::machinery::{Instructions, ast, parse};

use self::emitter::Emitter;
pub use self::literal::python_literal;
use super::Error;
use super::limits::MAX_CHAIN;
use super::source::Source;
use crate::diagnostic::{Diagnostic, Result};

/// Something that runs with locals and output of its own: a template, a macro or a call body.
pub struct Unit<'s> {
    pub instructions: Instructions<'s>,
    /// The names bound before it starts: its parameters, then its `implicit` ones, then those that
    /// a call body captures from around it.
    pub names: Vec<&'s str>,
    pub parameters: usize,
    /// How many of `varargs`, `kwargs` and `caller` the body mentions, and therefore accepts.
    pub implicit: usize,
}

type Units<'s> = Vec<Unit<'s>>;

self_cell::self_cell!(
    struct Compiled {
        owner: Arc<Source>,
        #[covariant]
        dependent: Units,
    }
);

/// A compiled template or macro, with the call bodies inside it.
pub struct Program {
    compiled: Compiled,
    pub macro_name: Option<Arc<str>>,
    pub runaway: super::clock::Runaway,
}

impl Program {
    /// With a `macro_name`, the source is the definition of that macro.
    pub fn compile(source: &Source, macro_name: Option<Arc<str>>) -> Result<Arc<Self>> {
        let build = |source: Source| {
            Compiled::try_new(Arc::new(source), |source| lower(source, macro_name.is_some()))
        };
        // Most text needs no patches. Long text is always checked, lest it be too deep to parse.
        let source = source.normalised();
        let unpatched = (source.code.len() <= 2 * MAX_CHAIN).then(|| build(source.clone()));
        let compiled = match unpatched {
            Some(Ok(compiled)) => compiled,
            _ => build(patch::patch(&source)?)?,
        };
        Ok(Arc::new(Self { compiled, macro_name, runaway: Default::default() }))
    }

    pub fn source(&self) -> &Arc<Source> {
        self.compiled.borrow_owner()
    }

    pub fn unit(&self, index: usize) -> &Unit<'_> {
        &self.compiled.borrow_dependent()[index]
    }

    /// The index of the outermost unit, which is the last to be finished.
    pub fn main(&self) -> usize {
        self.compiled.borrow_dependent().len() - 1
    }
}

impl fmt::Debug for Program {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<program {}>", self.source().file)
    }
}

fn lower(source: &Source, is_macro: bool) -> Result<Units<'_>> {
    let tree =
        parse(&source.code, "", Default::default()).map_err(|it| syntax_error(source, &it))?;
    let statements = match &tree {
        ast::Stmt::Template(template) => &template.children[..],
        other => std::slice::from_ref(other),
    };
    let mut units = Vec::new();
    let mut emitter = Emitter::new(source, &mut units);
    let main = match statements {
        [ast::Stmt::Macro(definition)] if is_macro => emitter.definition(definition, false)?,
        _ if is_macro => return Err(Diagnostic::error("expected one macro").at(&source.locate(0))),
        _ => {
            emitter.statements(statements)?;
            emitter.finish(Vec::new(), 0, 0)
        }
    };
    units.push(main);
    Ok(units)
}

fn syntax_error(source: &Source, error: &Error) -> Diagnostic {
    let detail = error.detail().map_or_else(|| error.kind().to_string(), str::to_owned);
    let message = detail
        .replace("end of variable block", "`}}`")
        .replace("end of block", "`%}`")
        .replace("identifier", "name")
        .replace("unknown statement", "unknown tag");
    let offset = error.range().map_or(0, |range| range.start);
    Diagnostic::error(format!("invalid Jinja: {message}")).at(&source.locate(offset))
}

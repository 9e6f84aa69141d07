//! What unwinds through minijinja as an error: diagnostics, and the values of `return()`.

use std::error::Error as _;
use std::fmt;

use crate::diagnostic::{Diagnostic, Location};
use crate::template::compile::Program;
use crate::template::{Error, ErrorKind, Value, raise};

/// A value on its way out of the nearest macro.
#[derive(Debug)]
pub struct Return(pub Value);

impl Return {
    pub fn unwind(self) -> Error {
        Error::from(ErrorKind::InvalidOperation).with_source(self)
    }

    pub fn carried_by(error: &Error) -> Option<&Value> {
        error.source()?.downcast_ref::<Self>().map(|it| &it.0)
    }
}

impl fmt::Display for Return {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("`return` can only be called inside a macro")
    }
}

impl std::error::Error for Return {}

pub fn diagnose(error: &Error) -> Diagnostic {
    match error.source() {
        Some(source) => source.downcast_ref().cloned().unwrap_or_else(|| Diagnostic::error(source)),
        None => error.detail().map_or_else(|| Diagnostic::error(error.kind()), Diagnostic::error),
    }
}

/// Adds the place where `error` leaves `program`. The result has no place as far as minijinja
/// knows, so that the calling frame attaches its own.
pub fn trace(error: &Error, program: &Program) -> Error {
    let source = program.source();
    let range = error.range().unwrap_or_default();
    let here = source.locate(range.start);
    let code = source.code.get(range).unwrap_or_default();
    let mut diagnostic = match (error.kind(), error.detail()) {
        (ErrorKind::UndefinedError, None) => Diagnostic::error(format!("`{code}` is undefined")),
        (ErrorKind::UnknownMethod, Some(detail)) => Diagnostic::error(format!("`{code}` {detail}")),
        _ => diagnose(error),
    };
    match &program.macro_name {
        Some(name) => {
            let note = format!("in macro `{name}` {}", frame_suffix(&here));
            // Recursion would otherwise repeat itself hundreds of times.
            if !diagnostic.notes.contains(&note) {
                diagnostic.notes.push(note);
            }
        }
        // A place in a macro is kept in the notes, and gives way to the place in the template.
        None => {
            let notes = &diagnostic.notes;
            (diagnostic.location)
                .take_if(|place| notes.iter().any(|note| note.ends_with(&frame_suffix(place))));
        }
    }
    raise(diagnostic.at(&here))
}

fn frame_suffix(place: &Location) -> String {
    format!("({}:{})", place.file, place.line.unwrap_or_default())
}

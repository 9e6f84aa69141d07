//! A statement's failure, before it has been placed in the user's files.

use crate::diagnostic::Diagnostic;

#[derive(Clone, Debug)]
pub struct SqlError {
    pub message: String,
    pub hint: Option<String>,
    /// The byte of the SQL at fault.
    pub position: Option<usize>,
}

impl SqlError {
    pub fn new(message: impl ToString) -> Self {
        Self { message: message.to_string(), hint: None, position: None }
    }

    #[must_use]
    pub fn hint(self, hint: impl Into<String>) -> Self {
        Self { hint: Some(hint.into()), ..self }
    }

    /// For a statement of dabble's own, whose bytes would be taken for the user's, or for rows.
    #[must_use]
    pub fn unplaced(self) -> Self {
        Self { position: None, ..self }
    }
}

impl From<SqlError> for Diagnostic {
    fn from(error: SqlError) -> Self {
        error.hint.into_iter().fold(Self::error(error.message), Self::hint)
    }
}

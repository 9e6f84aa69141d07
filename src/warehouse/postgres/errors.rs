//! PostgreSQL's errors in our terms.

use std::error::Error as _;

use tokio_postgres::Error;
use tokio_postgres::error::{ErrorPosition, Severity, SqlState};

use super::Server;
use crate::diagnostic::Diagnostic;
use crate::warehouse::SqlError;

/// Why no connection was made.
pub struct Refusal {
    pub diagnostic: Diagnostic,
    /// Another attempt may succeed.
    pub may_pass: bool,
}

impl From<Diagnostic> for Refusal {
    fn from(diagnostic: Diagnostic) -> Self {
        Self { diagnostic, may_pass: false }
    }
}

fn cause(error: &Error) -> String {
    match (error.as_db_error(), error.source()) {
        (Some(reported), _) => reported.message().to_owned(),
        (None, Some(source)) => source.to_string(),
        (None, None) => error.to_string(),
    }
}

pub fn refusal(server: &Server, error: &Error) -> Refusal {
    let cause = cause(error);
    let (hint, may_pass) = match error.code() {
        Some(&SqlState::INVALID_PASSWORD) => ("check the `user` and `password`", false),
        Some(&SqlState::INVALID_CATALOG_NAME) => ("create it, or correct `dbname`", false),
        Some(&SqlState::CANNOT_CONNECT_NOW) => ("try again once the server has started", true),
        Some(&SqlState::TOO_MANY_CONNECTIONS) => ("use fewer `threads`", true),
        Some(_) => ("check the `user` and `sslmode`, and the server's pg_hba.conf", false),
        None if cause.contains("password") => ("give the `password`", false),
        None if cause.contains("does not support TLS") => (
            "turn TLS on there; or, to send the password and rows in clear, \
            set `sslmode: disable`",
            false,
        ),
        None if cause.contains("certificate") => (
            "the certificate must name this `host`, and its authority be the system's or in a \
            target's `sslrootcert`; on a target, `sslmode: require` encrypts without checking",
            false,
        ),
        None if error.to_string().contains("TLS") => {
            ("check `sslmode`, and the server's `ssl` settings", false)
        }
        None => ("check the `host` and `port`, and that the server is running", true),
    };
    let diagnostic =
        Diagnostic::error(format!("could not connect to {server}: {cause}")).hint(hint);
    Refusal { diagnostic, may_pass }
}

pub fn lost(cause: &str) -> SqlError {
    let hint = "whatever had not been committed is undone; run the command again";
    SqlError::new(format!("the connection to PostgreSQL was lost: {cause}")).hint(hint)
}

/// An error that `sql` caused.
pub fn explain(sql: &str, error: &Error) -> SqlError {
    let Some(reported) = error.as_db_error() else {
        let is_io = error.source().is_some_and(|source| source.is::<std::io::Error>());
        return match cause(error) {
            cause if cause.contains("embedded null") => SqlError {
                position: sql.find('\0'),
                ..SqlError::new("PostgreSQL takes no NUL character")
            },
            cause if error.is_closed() || is_io => lost(&cause),
            cause => SqlError::new(cause),
        };
    };
    if matches!(reported.parsed_severity(), Some(Severity::Fatal | Severity::Panic)) {
        return lost(reported.message());
    }
    let advice = match *reported.code() {
        SqlState::INSUFFICIENT_PRIVILEGE => {
            reported.hint().or(Some("have its owner grant that to the target's `user` or `role`"))
        }
        SqlState::INVALID_SCHEMA_NAME => {
            Some("dabble makes a node's schema only if the user has CREATE on the database")
        }
        // The server suggests `cascade`, for a statement that is seldom the user's own.
        SqlState::DEPENDENT_OBJECTS_STILL_EXIST => Some("change or drop that first"),
        _ => reported.hint(),
    };
    // The server counts characters, from 1.
    let position = match reported.position() {
        Some(ErrorPosition::Original(place)) => {
            let at = sql.char_indices().nth((*place as usize).saturating_sub(1));
            Some(at.map_or(sql.len(), |(at, _)| at))
        }
        _ => None,
    };
    let hint = match (reported.detail(), advice) {
        (Some(detail), Some(advice)) => Some(format!("{}; {advice}", detail.trim_end_matches('.'))),
        (detail, advice) => detail.or(advice).map(str::to_owned),
    };
    SqlError { message: reported.message().to_owned(), hint, position }
}

/// An error from `copy`, placed at its row.
pub fn explain_copy(error: &Error) -> SqlError {
    let row = || {
        let (_, rest) =
            error.as_db_error()?.where_()?.rsplit_once("COPY ")?.1.split_once(", line ")?;
        let digits = rest.split(|c: char| !c.is_ascii_digit()).next()?;
        digits.parse::<usize>().ok()?.checked_sub(1)
    };
    SqlError { position: row(), ..explain("", error) }
}

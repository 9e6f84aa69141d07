//! DuckDB's errors, which it gives as JSON, in our terms.

use std::path::Path;

use serde::Deserialize;

use crate::diagnostic::Diagnostic;
use crate::warehouse::{ConnectError, SqlError};

/// Its tables are never what a misspelt name was meant to be.
const OWN_SCHEMA: &str = "_dabble.";

#[derive(Deserialize)]
struct Reported {
    exception_message: String,
    position: Option<String>,
}

pub fn translate(error: &duckdb::Error) -> SqlError {
    let text = match error {
        duckdb::Error::DuckDBFailure(_, Some(text)) => text.clone(),
        other => other.to_string(),
    };
    let reported = text.find('{').and_then(|at| serde_json::from_str::<Reported>(&text[at..]).ok());
    let (text, position) = match reported {
        Some(reported) => (reported.exception_message, reported.position),
        None => (text, None),
    };
    // The first line is the fault, and what follows is advice such as candidate names.
    let (message, advice) = text.trim().split_once('\n').unwrap_or((text.trim(), ""));
    let advice = advice.split("\nLINE ").next().unwrap_or_default().trim();
    SqlError {
        message: message.trim_end_matches('!').to_owned(),
        hint: (!advice.is_empty() && !advice.contains(OWN_SCHEMA)).then(|| advice.to_owned()),
        position: position.and_then(|position| position.parse().ok()),
    }
}

pub fn attaching(path: &str, error: &duckdb::Error) -> ConnectError {
    // What follows `?` may be a token.
    let path = path.split('?').next().unwrap_or_default();
    let SqlError { message, .. } = translate(error);
    if message.contains("Could not set lock") {
        let holder = message.split_once("is held in ").and_then(|(_, rest)| rest.split_once(')'));
        let holder = holder.map_or("another process".to_owned(), |(name, _)| format!("{name})"));
        return ConnectError::Busy(format!("{path} is held by {holder}"));
    }
    if message.contains("WAL does not match") {
        return ConnectError::Failed(
            Diagnostic::error(format!("{path}.wal belongs to another database than {path}"))
                .hint("put that database back, or move the .wal file away if it is not needed"),
        );
    }
    if let Some(busy) = super::file::clear_if_unfinished(path) {
        return busy;
    }
    let folder = Path::new(path).parent().filter(|_| !path.contains(':'));
    if let Some(folder) = folder.filter(|folder| *folder != Path::new("") && !folder.exists()) {
        let folder = folder.display();
        return ConnectError::Failed(
            Diagnostic::error(format!(
                "could not open the database {path}: the folder {folder} does not exist"
            ))
            .hint("create it, or correct the target's `path` in profiles.yml"),
        );
    }
    ConnectError::Failed(
        Diagnostic::error(format!("could not open the database {path}: {message}"))
            .hint("check the file, its permissions, and the target's `path` in profiles.yml"),
    )
}

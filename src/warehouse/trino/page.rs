//! One answer in the course of a statement, but for its rows.

use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::warehouse::{Column, SqlError, StatementProgress};

/// A longer list of the tokens that could have come next helps nobody.
const LONGEST_EXPECTATION: usize = 80;

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Page {
    pub next_uri: Option<String>,
    columns: Option<Vec<Heading>>,
    pub data: Option<IgnoredAny>,
    stats: Stats,
    pub error: Option<Reported>,
    pub update_type: Option<String>,
    pub update_count: Option<u64>,
}

#[derive(Deserialize)]
struct Heading {
    name: String,
    #[serde(rename = "type")]
    data_type: String,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
struct Stats {
    /// Until then, more splits may yet be found.
    scheduled: bool,
    total_splits: u64,
    completed_splits: u64,
    processed_rows: u64,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Reported {
    message: Option<String>,
    error_name: String,
    error_location: Option<Place>,
}

/// Both count from 1, and columns count characters.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Place {
    line_number: usize,
    column_number: usize,
}

impl Page {
    pub fn columns(&mut self) -> Option<Vec<Column>> {
        let column = |Heading { name, data_type }| Column { name, data_type };
        Some(self.columns.take()?.into_iter().map(column).collect())
    }

    pub fn progress(&self) -> StatementProgress {
        let Stats { scheduled, total_splits, completed_splits, processed_rows } = self.stats;
        let is_known = scheduled && total_splits > 0;
        let share = is_known.then(|| (completed_splits as f32 / total_splits as f32).min(1.0));
        StatementProgress { share, rows_read: processed_rows }
    }
}

impl Reported {
    pub fn translate(self, statement: &str) -> SqlError {
        let text = self.message.as_deref().unwrap_or(&self.error_name);
        // The line is that of the compiled SQL, which the user may never see.
        let bare = self.error_location.as_ref().and_then(|place| {
            text.strip_prefix(&format!("line {}:{}: ", place.line_number, place.column_number))
        });
        let text = bare.unwrap_or(text);
        let (message, hint) = match (self.error_name.as_str(), text.split_once(". Expecting: ")) {
            ("SYNTAX_ERROR", Some((fault, wanted))) => (
                format!("syntax error: {fault}"),
                (wanted.len() <= LONGEST_EXPECTATION).then(|| format!("Trino expected {wanted}")),
            ),
            ("SYNTAX_ERROR", None) => (format!("syntax error: {text}"), None),
            ("PERMISSION_DENIED", _) => {
                (text.to_owned(), Some("the target's user needs that privilege".to_owned()))
            }
            _ => (text.to_owned(), None),
        };
        let position = self.error_location.and_then(|place| place.byte_in(statement));
        SqlError { message, hint, position }
    }
}

impl Place {
    fn byte_in(&self, statement: &str) -> Option<usize> {
        let lines = statement.split_inclusive('\n').take(self.line_number.checked_sub(1)?);
        let start: usize = lines.map(str::len).sum();
        let before = statement[start..].chars().take(self.column_number.checked_sub(1)?);
        Some(start + before.map(char::len_utf8).sum::<usize>())
    }
}

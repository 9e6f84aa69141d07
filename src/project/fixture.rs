//! The rows that a unit test gives or expects, wherever and however they are written.

use std::sync::Arc;

use serde_json::Value as Json;

use super::{Project, SourceFile};
use crate::diagnostic::{Diagnostic, Result};

impl Project {
    /// A file under `tests/fixtures`.
    pub(super) fn fixture(&self, name: &str, package: &str) -> Option<&Arc<SourceFile>> {
        self.fixtures.iter().find(|file| file.stem() == name && *file.package == *package)
    }

    /// The `rows` of one `given` or `expect`: read from its fixture file, and parsed if CSV.
    pub fn fixture_rows(&self, written: &Json, package: &str) -> Result<Json> {
        let rows = match written["fixture"].as_str() {
            Some(name) => {
                let file = self.fixture(name, package).ok_or_else(|| {
                    Diagnostic::error(format!(
                        "there is no fixture named `{name}` under tests/fixtures"
                    ))
                })?;
                Json::from(&*file.text)
            }
            None => written["rows"].clone(),
        };
        match rows {
            Json::String(text) if written["format"] == "csv" => {
                csv_rows(&text).map_err(Diagnostic::error)
            }
            rows => Ok(rows),
        }
    }
}

fn csv_rows(text: &str) -> csv::Result<Json> {
    let mut reader = csv::ReaderBuilder::new()
        .flexible(true)
        .trim(csv::Trim::Headers)
        .from_reader(text.trim_start().as_bytes());
    let names = reader.headers()?.clone();
    let row = |record: csv::StringRecord| -> Json {
        let values = record.iter().map(|value| (!value.is_empty()).then_some(value));
        names.iter().zip(values).collect()
    };
    reader.records().map(|record| record.map(row)).collect()
}

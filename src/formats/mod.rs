//! Readers and writers of files.

pub mod csv;
pub mod data_file;
pub mod export;
pub mod json;
pub mod output;
pub mod parquet;
pub mod records;
pub mod text;
pub mod words;
pub mod xlsx;
pub mod yaml;

use tempfile::TempDir;

use crate::diagnostic::{Diagnostic, Result};

/// A folder for files that go when it is dropped.
pub fn temporary_folder() -> Result<TempDir> {
    TempDir::new().map_err(|error| Diagnostic::io("use", std::env::temp_dir(), error))
}

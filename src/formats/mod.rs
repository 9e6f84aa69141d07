//! Readers and writers of files.

pub mod csv;
pub mod export;
pub mod json;
pub mod output;
pub mod text;
pub mod yaml;

//! Readers and writers of files.

pub mod csv;
pub mod data_file;
pub mod export;
pub mod growth;
pub mod json;
pub mod output;
pub mod parquet;
pub mod records;
pub mod text;
pub mod xlsx;
pub mod yaml;

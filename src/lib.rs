//! dabble builds and tests dbt projects on embedded DuckDB, behind a live terminal workbench.
//!
//! `docs/architecture.md` is the map. A module uses only those in the groups above its own.

pub mod secrets;

pub mod diagnostic;
pub mod sql;

pub mod warehouse;

pub mod formats;
pub mod process;
pub mod server;
pub mod template;

pub mod project;

pub mod compile;
pub mod packages;

pub mod ingest;
pub mod inspect;
pub mod transform;

pub mod engine;

pub mod demo;

pub mod ui;

pub mod cli;

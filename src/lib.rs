//! dabble builds and tests dbt projects on embedded DuckDB, behind a live terminal workbench.
//!
//! `docs/architecture.md` is the map. A module uses only those declared above it here.

pub mod diagnostic;
pub mod template;

pub mod engine;

pub mod ui;

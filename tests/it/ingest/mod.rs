//! `dabble ingest`.

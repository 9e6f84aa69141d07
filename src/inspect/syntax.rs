//! Queries as DuckDB's syntax trees, and back. Its parser also reads most of other engines' SQL.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::warehouse::{Column, Connection, SqlError, embedded, numbered};

pub struct Syntax<'a>(pub &'a Session);

impl Syntax<'_> {
    fn ask<T>(&self, ask: impl FnOnce(&mut dyn Connection) -> Result<T, SqlError>) -> Result<T> {
        Ok(stand_in(self.0)?.as_deref().unwrap_or(self.0).with(ask)?)
    }

    /// The tree of the last statement, which must be a query.
    pub fn parse(&self, sql: &str) -> Result<Json> {
        let unreadable =
            |why| Diagnostic::error(format!("this query cannot be taken apart: {why}"));
        let mut tree = self.ask(|connection| embedded::parse(connection, sql))?;
        let last = tree["statements"].as_array_mut().and_then(Vec::pop);
        last.map(|mut statement| statement["node"].take())
            .ok_or_else(|| unreadable(tree["error_message"].as_str().unwrap_or("it is too deep")))
    }

    pub fn expression(&self, sql: &str) -> Result<Json> {
        Ok(self.parse(&format!("select {sql}"))?["select_list"][0].take())
    }

    pub fn print(&self, query: &Json) -> Result<String> {
        self.ask(|connection| embedded::print(connection, query))
    }

    pub fn describe(&self, sql: &str) -> Result<Vec<Column>> {
        Ok(self.0.with(|connection| connection.describe(sql))?)
    }

    /// The columns as a table of the query's rows would have them, with repeated names numbered.
    pub fn describe_as_table(&self, sql: &str) -> Result<Vec<Column>> {
        self.describe(&format!("select * from (\n{sql}\n) as given")).map(numbered)
    }

    /// `select <list> from <table>`, after the given common table expressions.
    pub fn select(&self, list: &str, table: &Json, ctes: &[Json]) -> Result<String> {
        let mut query = self.parse(&format!("select {list}"))?;
        query["from_table"] = table.clone();
        self.print(&within(ctes, query))
    }
}

/// A session with a DuckDB of dabble's own, unless `session` is with a DuckDB itself.
pub fn stand_in(session: &Session) -> Result<Option<Arc<Session>>> {
    let own = (!session.dialect.reading.is_duckdb()).then(embedded::connect).transpose()?;
    Ok(own.map(|connection| Session::new(connection, &Arc::default(), &session.cancel, true)))
}

/// A query's own common table expressions.
pub fn ctes(query: &Json) -> &[Json] {
    config::items(&query["cte_map"]["map"])
}

/// Makes a query stand alone, by giving it the common table expressions around it.
pub fn within(outer: &[Json], mut query: Json) -> Json {
    let mut all: Vec<Json> = Vec::new();
    for cte in outer.iter().chain(ctes(&query)) {
        all.retain(|earlier| !same_name(name(&earlier["key"]), name(&cte["key"])));
        all.push(cte.clone());
    }
    query["cte_map"]["map"] = all.into();
    query
}

/// The text of a field, or none if it is absent.
pub fn name(field: &Json) -> &str {
    field.as_str().unwrap_or_default()
}

pub fn names(field: &Json) -> impl Iterator<Item = &str> {
    config::items(field).iter().map(name)
}

pub fn same_name(a: &str, b: &str) -> bool {
    a.eq_ignore_ascii_case(b)
}

/// The place among `ctes` of the one that a table reference names.
pub fn cte_named(table: &Json, ctes: &[Json]) -> Option<usize> {
    let is_bare = table["type"] == "BASE_TABLE" && name(&table["schema_name"]).is_empty();
    ctes.iter().rposition(|cte| is_bare && same_name(name(&cte["key"]), name(&table["table_name"])))
}

/// Every object in a tree, the outer ones first, short of those inside subqueries.
pub fn expressions(tree: &Json) -> Vec<&Json> {
    match tree {
        Json::Array(items) => items.iter().flat_map(expressions).collect(),
        Json::Object(fields) => {
            let inner = fields.iter().filter(|(key, _)| *key != "subquery");
            std::iter::once(tree).chain(inner.flat_map(|(_, value)| expressions(value))).collect()
        }
        _ => Vec::new(),
    }
}

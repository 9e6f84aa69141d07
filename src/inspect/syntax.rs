//! Queries as the warehouse's own syntax trees, and back.

use serde_json::{Value as Json, json};

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::warehouse::{Column, quote_literal};

pub struct Syntax<'a>(pub &'a Session);

impl Syntax<'_> {
    fn apply(&self, function: &str, argument: &str) -> Result<String> {
        let answer = self.0.execute(&format!("select {function}({})", quote_literal(argument)))?;
        Ok(answer.rows.iter().flatten().map(ToString::to_string).collect())
    }

    /// The tree of the last statement, which must be a query.
    pub fn parse(&self, sql: &str) -> Result<Json> {
        let unreadable =
            |why| Diagnostic::error(format!("this query cannot be taken apart: {why}"));
        let text = self.apply("json_serialize_sql", sql)?;
        let mut tree: Json =
            text.parse().map_err(|error: serde_json::Error| unreadable(error.to_string()))?;
        let last = tree["statements"].as_array_mut().and_then(Vec::pop);
        last.map(|mut statement| statement["node"].take())
            .ok_or_else(|| unreadable(config::text(&tree["error_message"])))
    }

    pub fn expression(&self, sql: &str) -> Result<Json> {
        Ok(self.parse(&format!("select {sql}"))?["select_list"][0].take())
    }

    pub fn print(&self, query: &Json) -> Result<String> {
        self.apply(
            "json_deserialize_sql",
            &json!({"error": false, "statements": [{"node": query}]}).to_string(),
        )
    }

    pub fn describe(&self, sql: &str) -> Result<Vec<Column>> {
        Ok(self.0.with(|connection| connection.describe(sql))?)
    }

    /// The columns as a table of the query's rows would have them, with repeated names numbered.
    pub fn describe_as_table(&self, sql: &str) -> Result<Vec<Column>> {
        self.describe(&format!("select * from (\n{sql}\n)"))
    }

    /// `select <list> from <table>`, after the given common table expressions.
    pub fn select(&self, list: &str, table: &Json, ctes: &[Json]) -> Result<String> {
        let mut query = self.parse(&format!("select {list}"))?;
        query["from_table"] = table.clone();
        self.print(&within(ctes, query))
    }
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

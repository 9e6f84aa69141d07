//! How an engine spells the queries that look into data: pages, profiles, diffs, charts and plans.

use std::collections::HashSet;
use std::time::Duration;

use super::{
    Column, Connection, Relation, SqlError, SqlType, column_list, quote_identifier, quote_literal,
};

/// Each `value` is an expression, and what is given back is SQL. The defaults are standard SQL.
pub trait Reading: Sync {
    /// As in "it cannot be done on PostgreSQL".
    fn engine(&self) -> &'static str;

    /// It is DuckDB, so what [`embedded`](super::embedded) writes runs on it.
    fn is_duckdb(&self) -> bool {
        false
    }

    /// Whether a statement that gives rows can stand in a `from` clause.
    fn nests(&self, statement: &str) -> bool {
        !["show", "describe", "desc"].iter().any(|word| crate::sql::starts_with(statement, word))
    }

    /// Whether the rows of a subquery stay in its order.
    fn keeps_order(&self) -> bool {
        true
    }

    /// Whether values of the type can be grouped and sorted, and have a least and a greatest.
    fn is_ordered(&self, of: &SqlType) -> bool;

    /// A value as text, in full.
    fn text(&self, value: &str, _of: &SqlType) -> String {
        format!("cast({value} as varchar)")
    }

    /// The same, but equal to other text only byte for byte.
    fn exact_text(&self, value: &str, of: &SqlType) -> String {
        self.text(value, of)
    }

    /// The condition that a page shows `text` for the column.
    fn shows(&self, column: &Column, text: &str) -> String {
        let value = self.text(&quote_identifier(&column.name), &column.sql_type());
        format!("{value} = {}", quote_literal(text))
    }

    /// The seconds from 1970 to a date or a timestamp.
    fn seconds(&self, value: &str) -> String;

    /// Something to sort by, which depends on the values of a list but not on their size.
    fn scramble(&self, list: &str) -> String;

    /// What a `from` clause joins to give each row `count` times.
    fn repeat(&self, count: &str) -> String;

    /// The condition that a name in lower case cannot be written without quotes.
    fn is_reserved(&self, name: &str) -> String;

    /// The type that a query's column would have in a table.
    fn stored_type(&self, column: &Column) -> String {
        column.data_type.clone()
    }

    /// A query for the engine's clock, and no more, if it keeps the earlier rows of tables.
    fn clock(&self) -> Option<&'static str> {
        None
    }

    /// A table as it was at a `moment` of that clock.
    fn as_of(&self, relation: &Relation, moment: &str) -> String {
        format!("{relation} for timestamp as of timestamp {}", quote_literal(moment))
    }

    /// Each function's name and parameters.
    fn functions(&self, connection: &mut dyn Connection)
    -> Result<Vec<(String, String)>, SqlError>;

    /// Runs a query, keeping none of its rows. `None` if the engine gives no plan for it.
    fn plan(
        &self,
        connection: &mut dyn Connection,
        query: &str,
    ) -> Result<Option<Operator>, SqlError>;
}

impl dyn Reading {
    /// A column's values in a form that can be grouped and sorted, and the type of that.
    pub fn ordered(&self, column: &Column) -> (String, SqlType) {
        match (quote_identifier(&column.name), column.sql_type()) {
            (name, of) if self.is_ordered(&of) => (name, of),
            (name, of) => (self.text(&name, &of), SqlType::Text),
        }
    }

    pub fn column_text(&self, column: &Column) -> String {
        self.text(&quote_identifier(&column.name), &column.sql_type())
    }

    /// Where a number or a time lies along an axis.
    pub fn position(&self, value: &str, of: &SqlType) -> String {
        let number = if of.is_time() { &self.seconds(value) } else { value };
        format!("cast({number} as double precision)")
    }
}

/// Gives each repeated name a number, as DuckDB does by itself.
pub fn numbered(mut columns: Vec<Column>) -> Vec<Column> {
    let mut taken = HashSet::new();
    for column in &mut columns {
        let (base, mut number) = (column.name.clone(), 0);
        while !taken.insert(column.name.to_lowercase()) {
            number += 1;
            column.name = format!("{base}_{number}");
        }
    }
    columns
}

/// A query as an item of a `from` clause, in which `columns` name all of its own.
pub fn table_of(query: &str, columns: &[Column]) -> String {
    format!("(\n{query}\n) as given ({})", column_list(columns))
}

/// One step of a plan that has been run.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Operator {
    /// As in `hash join`.
    pub name: String,
    pub detail: String,
    /// The rows that it gave.
    pub rows: u64,
    /// Its own time on all threads together, without its inputs'.
    pub elapsed: Duration,
    pub inputs: Vec<Operator>,
}

/// Two columns of a query's rows, as text.
pub(super) fn pairs(
    connection: &mut dyn Connection,
    query: &str,
    [first, second]: [usize; 2],
) -> Result<Vec<(String, String)>, SqlError> {
    let rows = connection.query(query, usize::MAX)?.rows;
    Ok(rows.iter().map(|row| (row[first].to_string(), row[second].to_string())).collect())
}

/// The JSON in the last value of a statement's first row.
pub(super) fn json_answer(
    connection: &mut dyn Connection,
    statement: &str,
) -> Result<serde_json::Value, SqlError> {
    let rows = connection.query(statement, usize::MAX)?.rows;
    Ok(rows.first().and_then(|row| row.last()?.to_string().parse().ok()).unwrap_or_default())
}

/// What the fields `keys` of a plan's step say, each a text or a list of them.
pub(super) fn detail(step: &serde_json::Value, keys: &[&str]) -> String {
    let said = keys.iter().map(|key| {
        let items = step[key].as_array().map_or(std::slice::from_ref(&step[key]), Vec::as_slice);
        items.iter().filter_map(|item| item.as_str()).collect::<Vec<_>>().join(", ")
    });
    said.filter(|text| !text.is_empty()).collect::<Vec<_>>().join(" · ")
}

//! What only DuckDB does for those who inspect data: syntax trees, and files of rows.
//!
//! On another engine's target, a DuckDB of dabble's own does what needs none of the target's data.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use serde_json::{Map, Value as Json, json};

use super::reading::json_answer;
use super::{
    Column, ConnectError, Connection, Relation, SqlError, Table, Warehouse, duckdb,
    quote_identifier, quote_literal,
};
use crate::diagnostic::{Diagnostic, Result};

/// The steps of a plan that give the same rows in the same order each time.
#[rustfmt::skip]
const REPEATABLE: [&str; 10] = [
    "SEQ_SCAN", "TABLE_SCAN", "PROJECTION", "FILTER", "STREAMING_LIMIT", "LIMIT", "RANGE",
    "GENERATE_SERIES", "READ_PARQUET", "PARQUET_SCAN",
];

/// The types that come back from Parquet as they went in.
const PORTABLE: [&str; 7] =
    ["BOOLEAN", "INTEGER", "BIGINT", "DOUBLE", "VARCHAR", "DATE", "TIMESTAMP"];

/// The types that only DuckDB itself can print in full.
const LOSSY: [&str; 4] = ["UHUGEINT", "BIGNUM", "BIT", "TIME WITH TIME ZONE"];

/// A connection to the empty database in memory that this process keeps.
pub fn connect() -> Result<Box<dyn Connection>> {
    static OWN: LazyLock<Result<Arc<dyn Warehouse>>> =
        LazyLock::new(|| duckdb::configure(&Map::new()));
    connect_to(&*OWN.clone()?)
}

/// A connection to an empty database in memory that nobody else sees.
pub fn connect_apart() -> Result<Box<dyn Connection>> {
    connect_to(&*duckdb::configure(&Map::new())?)
}

/// A database of its own beside `file`, through which another engine's rows pass, and the name
/// for a table in it.
pub fn relay(file: &Path) -> Result<(Box<dyn Connection>, Relation), SqlError> {
    let path = file.with_extension("duckdb");
    let output = [("path", &*path.to_string_lossy()), ("database", "relay")];
    let output = Map::from_iter(output.map(|(key, value)| (key.to_owned(), value.into())));
    let connection = duckdb::configure(&output).and_then(|warehouse| connect_to(&*warehouse));
    Ok((connection.map_err(SqlError::new)?, Relation::new("relay", "main", "rows")))
}

fn connect_to(warehouse: &dyn Warehouse) -> Result<Box<dyn Connection>> {
    warehouse.connect().map_err(|error| match error {
        ConnectError::Busy(reason) => Diagnostic::error(reason),
        ConnectError::Failed(error) => error,
    })
}

/// The tree of each statement under `statements`, or else an `error_message`.
pub fn parse(connection: &mut dyn Connection, sql: &str) -> Result<Json, SqlError> {
    json_answer(connection, &format!("select json_serialize_sql({})", quote_literal(sql)))
}

pub fn print(connection: &mut dyn Connection, query: &Json) -> Result<String, SqlError> {
    let tree = json!({"error": false, "statements": [{"node": query}]}).to_string();
    let ask = format!("select json_deserialize_sql({})", quote_literal(&tree));
    Ok(connection.query(&ask, 1)?.rows.iter().flatten().map(ToString::to_string).collect())
}

/// Parses statements of any kind, without binding or running them.
pub fn syntax_error(
    connection: &mut dyn Connection,
    sql: &str,
) -> Result<Option<SqlError>, SqlError> {
    let answer = parse(connection, sql)?;
    let message = answer["error_message"].as_str().filter(|_| answer["error_type"] == "parser");
    let position = answer["position"].as_str().and_then(|position| position.parse().ok());
    Ok(message.map(|message| SqlError { position, ..SqlError::new(message) }))
}

pub const AGGREGATES: &str =
    "select distinct function_name from duckdb_functions() where function_type = 'aggregate'";

/// Plans a query without running it.
pub fn plan_statement(query: &str) -> String {
    format!("explain (format json) {query}")
}

/// Whether the answer to a [`plan_statement`] promises the same order on every run.
pub fn is_repeatable(answer: &Table) -> bool {
    fn are_all(steps: &Json) -> bool {
        steps.as_array().into_iter().flatten().all(|step| {
            let name = step["name"].as_str().unwrap_or_default().trim().to_uppercase();
            REPEATABLE.contains(&&*name.replace(' ', "_")) && are_all(&step["children"])
        })
    }
    let plan = answer.rows.last().and_then(|row| row.last()?.to_string().parse().ok());
    plan.is_some_and(|plan| are_all(&plan))
}

#[derive(Clone, Copy)]
pub enum FileFormat {
    Json,
    Parquet,
}

impl FileFormat {
    /// The statement that writes a query's rows to a file, and counts them.
    pub fn write(self, query: &str, file: &Path) -> String {
        let options = match self {
            Self::Json => "format json, array true",
            Self::Parquet => "format parquet",
        };
        format!("copy ({query}) to {} ({options})", quote_literal(&file.to_string_lossy()))
    }

    /// A column's values in a form that such a file holds in full.
    pub fn value(self, column: &Column) -> String {
        let name = quote_identifier(&column.name);
        match (self, &*column.data_type) {
            // JSON has no NaN or infinity, so those become text.
            (Self::Json, "DOUBLE" | "FLOAT") => {
                format!("if(isfinite({name}), {name}::varchar::json, to_json({name}::varchar))")
            }
            // Left alone, the widest integers would be rounded to doubles.
            (Self::Parquet, "HUGEINT" | "UHUGEINT") => format!("cast({name} as decimal(38, 0))"),
            _ => name,
        }
    }
}

/// The file's rows, to stand in a `from` clause. Left to itself, DuckDB would take the path for a
/// pattern, and a folder named `year=2024` for a column.
pub fn read_parquet(file: &Path) -> String {
    let path = quote_literal(&globset::escape(&file.to_string_lossy()));
    format!("read_parquet({path}, hive_partitioning = false)")
}

/// The select lists that put columns into Parquet, and that bring them back as they were.
pub fn through_parquet(columns: &[Column]) -> [String; 2] {
    let list = |cast_to: fn(&Column) -> &str| {
        let item = |column: &Column| match quote_identifier(&column.name) {
            name if PORTABLE.contains(&&*column.data_type) => name,
            name => format!("cast({name} as {}) as {name}", cast_to(column)),
        };
        columns.iter().map(item).collect::<Vec<_>>().join(", ")
    };
    [list(|_| "varchar"), list(|column| &column.data_type)]
}

/// Makes an open transaction start in these databases, which it does only on first looking in.
pub fn visit<'a>(databases: impl Iterator<Item = &'a str>) -> String {
    databases.map(|name| format!("use {}.main;", quote_identifier(name))).collect()
}

/// How many rows a relation has, up to `limit`, and a sum of their hashes. Only an `exact` one tells
/// apart values that compare as equal, such as 0.0 and -0.0; it takes several times as long.
pub fn digest(relation: &Relation, limit: u64, exact: bool) -> String {
    let rows = format!("(from {relation} limit {limit}) as each_row");
    let row = if exact { "each_row::varchar" } else { "each_row" };
    format!("select count(*), sum(hash({row})) from {rows}")
}

/// The query with text for each of its `columns` that would lose something on the way, if any
/// would.
pub fn in_full(query: &str, columns: &[Column]) -> Option<String> {
    let is_lossy = |column: &Column| LOSSY.iter().any(|name| column.data_type.contains(name));
    let item = |(at, column): (usize, &Column)| {
        let cast = if is_lossy(column) { "::varchar" } else { "" };
        format!("#{}{cast} as {}", at + 1, quote_identifier(&column.name))
    };
    let list = columns.iter().enumerate().map(item).collect::<Vec<_>>().join(", ");
    columns.iter().any(is_lossy).then(|| format!("select {list} from ({query})"))
}

/// Joins two versions of rows, aliased `old` and `new`, each with a `side` that is never NULL.
/// Gives their sizes, the joined rows that have each, the pairs, and the pairs that are not
/// `alike`.
pub fn join_counts([old, new]: &[String; 2], on: &str, alike: &str) -> String {
    // The limit is reached only by a key that multiplies rows, which could do so without end.
    format!(
        "with dabble_new as materialized ({new}),
        dabble_sizes as materialized (
            select (select count(*) from ({old})) as had, (select count(*) from dabble_new) as has
        )
        select (select had from dabble_sizes), (select has from dabble_sizes),
            count(was), count(now), count(was + now), count(was + now) filter (not alike)
        from (
            select old.side as was, new.side as now, {alike} as alike
            from ({old}) as old full join dabble_new as new on {on}
            limit (select had + has + 1 from dabble_sizes)
        )"
    )
}

/// A query for when the first and the last of the `loads` that brought a query's rows were made,
/// in seconds since 1970.
pub fn load_times(loads: &Relation, query: &str) -> String {
    format!(
        "select epoch_ms(min(inserted_at)) // 1000, epoch_ms(max(inserted_at)) // 1000
        from {loads} where load_id in (select _dlt_load_id from ({query}))"
    )
}

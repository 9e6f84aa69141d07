//! DuckDB's SQL for looking into data.

use std::time::Duration;

use serde_json::Value as Json;

use crate::warehouse::reading::{detail, json_answer, pairs};
use crate::warehouse::{Connection, Operator, Reading, SqlError, SqlType, quote_literal};

/// The operators around the query, which are there only because it is being measured.
const WRAPPERS: [&str; 3] = ["RESULT_COLLECTOR", "EXECUTE", "EXPLAIN_ANALYZE"];

/// What says most about an operator, the most telling first.
#[rustfmt::skip]
const DETAILS: [&str; 9] = [
    "Table", "Function", "CTE Name", "Join Type", "Conditions", "Filters", "Expression",
    "Aggregates", "Order By",
];

pub struct DuckDbReading;

impl Reading for DuckDbReading {
    fn engine(&self) -> &'static str {
        "DuckDB"
    }

    fn is_duckdb(&self) -> bool {
        true
    }

    fn nests(&self, _statement: &str) -> bool {
        true
    }

    fn is_ordered(&self, _of: &SqlType) -> bool {
        true
    }

    fn exact_text(&self, value: &str, _of: &SqlType) -> String {
        format!("{value}::varchar collate \"binary\"")
    }

    fn seconds(&self, value: &str) -> String {
        format!("epoch({value})")
    }

    fn scramble(&self, list: &str) -> String {
        format!("hash({list})")
    }

    fn repeat(&self, count: &str) -> String {
        format!("unnest(range({count})) as copy_of (place)")
    }

    fn is_reserved(&self, name: &str) -> String {
        format!(
            "exists (from duckdb_keywords() where keyword_name = {}
                and keyword_category in ('reserved', 'type_function'))",
            quote_literal(name)
        )
    }

    fn functions(
        &self,
        connection: &mut dyn Connection,
    ) -> Result<Vec<(String, String)>, SqlError> {
        // The parser knows `try_cast`, and the catalog does not.
        let all = "select function_name, coalesce(max(array_to_string(parameters, ', ')), '')
            from duckdb_functions() group by 1 union all select 'try_cast', '…'";
        pairs(connection, all, [0, 1])
    }

    fn plan(
        &self,
        connection: &mut dyn Connection,
        query: &str,
    ) -> Result<Option<Operator>, SqlError> {
        let profile = json_answer(connection, &format!("explain (analyze, format json) {query}"))?;
        let top = profile["operator"].get(0);
        let mut inward = std::iter::successors(top, |operator| operator["children"].get(0));
        Ok(inward.find(|it| !WRAPPERS.iter().any(|wrapper| it["type"] == *wrapper)).map(operator))
    }
}

fn operator(profile: &Json) -> Operator {
    let inputs: Vec<_> =
        profile["children"].as_array().into_iter().flatten().map(operator).collect();
    // What stores a common table expression counts no rows, and passes on those of its reader.
    let passed_on = inputs.last().filter(|_| profile["type"] == "CTE").map(|reader| reader.rows);
    let seconds = profile["timing"].as_f64().unwrap_or_default();
    Operator {
        name: profile["type"].as_str().unwrap_or_default().to_lowercase().replace('_', " "),
        detail: detail(&profile["extra_info"], &DETAILS),
        rows: passed_on.or(profile["intermediate_rows"].as_u64()).unwrap_or(0),
        elapsed: Duration::try_from_secs_f64(seconds).unwrap_or_default(),
        inputs,
    }
}

//! PostgreSQL's SQL for looking into data.

use std::time::Duration;

use serde_json::Value as Json;

use crate::warehouse::reading::{detail, json_answer, pairs};
use crate::warehouse::{Connection, Operator, Reading, SqlError, SqlType, quote_literal};

/// What says most about an operator, the most telling first.
#[rustfmt::skip]
const DETAILS: [&str; 12] = [
    "Relation Name", "Function Name", "CTE Name", "Index Name", "Join Type", "Hash Cond",
    "Merge Cond", "Index Cond", "Join Filter", "Filter", "Group Key", "Sort Key",
];

pub struct PostgresReading;

impl Reading for PostgresReading {
    fn engine(&self) -> &'static str {
        "PostgreSQL"
    }

    fn is_ordered(&self, of: &SqlType) -> bool {
        of.is_numeric()
            || of.is_time()
            || matches!(of, SqlType::Text | SqlType::Time | SqlType::Interval)
    }

    fn exact_text(&self, value: &str, _of: &SqlType) -> String {
        format!("{value}::text collate \"C\"")
    }

    fn seconds(&self, value: &str) -> String {
        format!("extract(epoch from {value})")
    }

    fn scramble(&self, list: &str) -> String {
        format!("md5(row({list})::text)")
    }

    fn repeat(&self, count: &str) -> String {
        format!("generate_series(1, {count}) as copy_of (place)")
    }

    fn is_reserved(&self, name: &str) -> String {
        let name = quote_literal(name);
        format!(
            "exists (select from pg_get_keywords() where word = {name} and catcode in ('R', 'T'))"
        )
    }

    fn functions(
        &self,
        connection: &mut dyn Connection,
    ) -> Result<Vec<(String, String)>, SqlError> {
        // Many are there only to implement a type or an operator.
        let all = "select proname, min(pg_get_function_arguments(oid)) from pg_proc
            where pg_function_is_visible(oid)
              and not (proargtypes::oid[] || prorettype) && '{internal, cstring}'::regtype[]::oid[]
              and coalesce(obj_description(oid, 'pg_proc'), '') not like 'implementation of %'
            group by 1";
        pairs(connection, all, [0, 1])
    }

    fn plan(
        &self,
        connection: &mut dyn Connection,
        query: &str,
    ) -> Result<Option<Operator>, SqlError> {
        let plans = json_answer(connection, &format!("explain (analyze, format json) {query}"))?;
        Ok(plans[0].get("Plan").map(operator))
    }
}

/// A step's figures are averages over the times that it ran.
fn total(step: &Json, key: &str) -> f64 {
    step[key].as_f64().unwrap_or(0.0) * step["Actual Loops"].as_f64().unwrap_or(1.0)
}

fn operator(step: &Json) -> Operator {
    let (inputs, millis) = (step["Plans"].as_array(), |step| total(step, "Actual Total Time"));
    let own = millis(step) - inputs.into_iter().flatten().map(millis).sum::<f64>();
    Operator {
        name: step["Node Type"].as_str().unwrap_or_default().to_lowercase(),
        detail: detail(step, &DETAILS),
        rows: total(step, "Actual Rows").round() as u64,
        elapsed: Duration::try_from_secs_f64(own / 1000.0).unwrap_or_default(),
        inputs: inputs.into_iter().flatten().map(operator).collect(),
    }
}

//! Data tests: a query whose rows are failures.

use super::{Outcome, Verdict, custom, store};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result, WarningName};
use crate::project::{Flags, Globals, Node, config};
use crate::template::{Value, from_json, to_text};
use crate::warehouse::{Cell, RelationKind};

const RULES: [&str; 3] = ["fail_calc", "warn_if", "error_if"];

/// Whether its failures are its rows, and one is too many.
pub(super) fn has_usual_rules(globals: &Globals, test: &Node) -> bool {
    !RULES.iter().any(|key| test.config.has(key)) && !globals.is_overridden("get_test_sql")
}

pub(super) fn seek(cx: &NodeContext, query: &str) -> Result<Option<String>> {
    cx.session().seek(query).map_err(|error| cx.explain(query, error))
}

/// The query for the rows that fail, which are stored first if they are to be.
fn failures_sql(cx: &NodeContext, sql: &str) -> Result<String> {
    let node = cx.node();
    let sql = sql.trim_end().trim_end_matches(';');
    let mut failures =
        cx.macro_sql("get_limit_subquery_sql", &[sql.into(), from_json(node.setting("limit"))])?;
    if stores_failures(node, &cx.invocation().flags) {
        store_failures(cx, &failures)?;
        failures = format!("select * from {}", node.relation);
    }
    Ok(failures)
}

/// The query for the number of failures, and whether that should warn and should fail.
pub(super) fn verdict_sql(cx: &NodeContext, sql: &str) -> Result<String> {
    let failures = failures_sql(cx, sql)?;
    let [fail_calc, warn_if, error_if] = RULES.map(|key| from_json(cx.node().setting(key)));
    cx.macro_sql("get_test_sql", &[failures.into(), fail_calc, warn_if, error_if, Value::from(())])
}

/// The rows of that query, as lower-case text.
fn verdict_rows(cx: &NodeContext) -> Result<Vec<Vec<String>>> {
    let Some(main) = custom::run(cx)? else {
        if has_usual_rules(&cx.project().globals, cx.node()) {
            let failures = failures_sql(cx, &cx.compile()?.sql)?;
            let query = format!(
                "select count(*) from (\n{failures}\n) as dbt_internal_test having count(*) > 0"
            );
            let count = seek(cx, &query)?;
            let is_bad = count.is_some().to_string();
            return Ok(vec![vec![count.unwrap_or("0".to_owned()), is_bad.clone(), is_bad]]);
        }
        let rows = cx.run(&verdict_sql(cx, &cx.compile()?.sql)?, 2)?.rows;
        return Ok(rows.iter().map(|row| row.iter().map(Cell::to_string).collect()).collect());
    };
    let items = |value: Value| value.try_iter().into_iter().flatten();
    let text = |value: Value| to_text(&value).to_lowercase();
    Ok(items(main.get_attr("table").unwrap_or_default())
        .map(|row| items(row).map(text).collect())
        .collect())
}

pub fn run(cx: &NodeContext) -> Result<Outcome> {
    let (node, verdicts) = (cx.node(), verdict_rows(cx)?);
    let [row] = verdicts.as_slice() else {
        return Err(Diagnostic::error("the test's `fail_calc` must give exactly one row")
            .hint("use an aggregate, such as count(*)"));
    };
    let count = row.first().and_then(|count| count.parse::<f64>().ok());
    let count = count.ok_or_else(|| {
        Diagnostic::error("the test's `fail_calc` did not give a number")
            .hint("wrap it in coalesce(..., 0)")
    })?;
    let holds = |index: usize| row.get(index).is_some_and(|verdict| verdict == "true");
    let is_strict = config::text(node.setting("severity")).eq_ignore_ascii_case("error");
    let (verdict, rule) = match (is_strict && holds(2), holds(1)) {
        (true, _) => (Verdict::Fail, "error_if"),
        (false, true) if cx.invocation().flags.escalates(Some(WarningName::LogTestResult)) => {
            (Verdict::Fail, "warn_if")
        }
        (false, true) => (Verdict::Warn, "warn_if"),
        (false, false) => (Verdict::Pass, ""),
    };
    let message = (verdict != Verdict::Pass).then(|| {
        let action = if verdict == Verdict::Fail { "fail" } else { "warn" };
        let results = if count == 1.0 { "result" } else { "results" };
        format!(
            "Got {count} {results}, configured to {action} if {}",
            config::text(node.setting(rule))
        )
    });
    Ok(Outcome { rows: Some(count.abs().ceil() as u64), message, ..Outcome::of(verdict) })
}

pub fn stores_failures(test: &Node, flags: &Flags) -> bool {
    test.config.flag("store_failures").unwrap_or(flags.store_failures)
}

fn store_failures(cx: &NodeContext, failures: &str) -> Result<()> {
    let node = cx.node();
    let kind = match node.config.text("store_failures_as") {
        None | Some("table") => RelationKind::Table,
        Some("view") => RelationKind::View,
        Some(other) => {
            return Err(Diagnostic::error(format!("`store_failures_as` cannot be `{other}`"))
                .hint("use table, view or ephemeral"));
        }
    };
    cx.session().admit(failures)?;
    cx.session().atomically(|| store::replace(cx, kind, failures))?;
    cx.session().catalog.record(&node.relation, kind);
    Ok(())
}

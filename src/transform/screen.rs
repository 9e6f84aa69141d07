//! Checks several built-in tests of one node in a single scan.
//!
//! It only ever clears a test. One that it does not clear is run on its own, so the test's macro
//! stays the one definition of its result.

use super::test::{has_usual_rules, seek, stores_failures};
use super::{Outcome, Verdict};
use crate::compile::NodeContext;
use crate::diagnostic::Result;
use crate::project::{Flags, Globals, Materialization, Node, config};
use crate::sql;
use crate::template::from_json;
use crate::warehouse::{RelationKind, SqlType};

/// With fewer rows, looking for a quick way to count distinct values costs more than it saves.
const MANY_ROWS: u64 = 50_000;

/// Whether finding no offending row is enough to know that a test passes.
pub fn can_be_screened(globals: &Globals, flags: &Flags, node: &Node) -> bool {
    let Some(test) =
        node.generic_test().filter(|test| test.namespace.is_none() && test.column.is_some())
    else {
        return false;
    };
    let is_literal = |value| !config::text(value).contains(['{', '(']);
    let is_plain = match test.name.as_str() {
        "not_null" | "unique" => test.arguments.len() == 1,
        "accepted_values" => {
            test.arguments.get("values").is_some_and(|values| values.is_array())
                && test.arguments.values().all(is_literal)
        }
        _ => false,
    };
    is_plain
        && !stores_failures(node, flags)
        && globals.materialization("test", true).is_none()
        && has_usual_rules(globals, node)
        && !node.config.has("where")
        && ![&test.macro_name(), "get_where_subquery"].iter().any(|it| globals.is_overridden(it))
}

/// Gives the outcome of the tests that pass. `written` is how many rows this run wrote to their
/// subject, if it did.
pub fn screen(tests: &[NodeContext], written: Option<u64>) -> Vec<Option<Outcome>> {
    let clean = find_clean(tests, written).unwrap_or_default();
    let passed = || Outcome { rows: Some(0), ..Outcome::of(Verdict::Pass) };
    (0..tests.len()).map(|index| (clean.get(index) == Some(&true)).then(passed)).collect()
}

/// Whether each test has no offending row.
fn find_clean(tests: &[NodeContext], written: Option<u64>) -> Result<Vec<bool>> {
    let (mut counts, mut table, mut has_bitmap) = (Vec::new(), String::new(), false);
    // Each column whose distinct values are counted the slow way, with the place of its count.
    let mut hashed = Vec::new();
    for cx in tests {
        let Some(test) = cx.node().generic_test() else { return Ok(Vec::new()) };
        // For the artifacts, and so that a test with wrong arguments is never cleared.
        cx.compile()?;
        let subject = cx.project().resolve(&test.subject, cx.node().package())?;
        table = cx.relation_of(subject)?.to_string();
        let column = test.column.as_deref().unwrap_or_default();
        counts.push(match test.name.as_str() {
            "not_null" => format!("count(*) - count({column})"),
            "unique" => {
                // An expression is the user's SQL, which must go through the session's guard.
                let is_name = column.trim_matches('"').chars().all(sql::is_word);
                let quick =
                    match is_name && may_be_large(cx, &cx.project().nodes[subject], written)? {
                        true => cx.session().with(|it| it.quick_distinct_count(&table, column))?,
                        false => None,
                    };
                has_bitmap |= quick.is_some();
                hashed.extend(quick.is_none().then_some((column, counts.len())));
                format!(
                    "count({column}) - {}",
                    quick.unwrap_or(format!("count(distinct {column})"))
                )
            }
            _ => {
                let quote = test.arguments.get("quote").map_or(true.into(), from_json);
                let args = [column.into(), from_json(&test.arguments["values"]), quote];
                let violation = cx.macro_sql("accepted_values_violation", &args)?;
                format!("count(case when {violation} then 1 end)")
            }
        });
    }
    let Some(cx) = tests.first().filter(|_| tests.len() > 1 || has_bitmap) else {
        return Ok(Vec::new());
    };
    // Grouping by the key is cheaper than counting its values, but cannot tell which test fails.
    if let ([(key, at)], false) = (&hashed[..], has_bitmap) {
        let mut faults: Vec<_> = counts.iter().map(|count| format!("{count} > 0")).collect();
        faults[*at] = format!("count({key}) > 1");
        let query = format!("select 1 from {table} group by {key} having {}", faults.join(" or "));
        if seek(cx, &query)?.is_none() {
            return Ok(vec![true; tests.len()]);
        }
    }
    let text = (cx.session().dialect.type_name)(&SqlType::Text);
    let listed: Vec<_> = counts.iter().map(|count| format!("cast({count} as {text})")).collect();
    let (listed, total) = (listed.join(" || ' ' || "), counts.join(" + "));
    Ok(match seek(cx, &format!("select {listed} from {table} having {total} > 0"))? {
        Some(counts) => counts.split(' ').map(|count| count == "0").collect(),
        None => vec![true; tests.len()],
    })
}

/// Whether it is a table, and not known to be small.
fn may_be_large(cx: &NodeContext, subject: &Node, written: Option<u64>) -> Result<bool> {
    Ok(match (subject.materialization(), written) {
        (Materialization::Table | Materialization::Seed, Some(rows)) => rows >= MANY_ROWS,
        (Materialization::View, _) if subject.is_stored() => false,
        _ => cx.session().kind_of(&subject.relation)? == Some(RelationKind::Table),
    })
}

//! An incremental model's rows whose whole `unique_key` is NULL. The key matches no stored row, so
//! each run would add them again; and as a value like any other, it would have unrelated rows
//! delete each other. So they are known by all their columns.

use super::staged::Staged;
use super::store::columns_of;
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{Column, Relation, quote_identifier};

const KEYED_STRATEGIES: [&str; 3] = ["default", "delete+insert", "merge"];

/// Gives the `staged` rows less the unkeyed ones that are stored already, if there are any such.
pub fn without_stored<'a>(
    cx: &'a NodeContext,
    strategy: &str,
    staged: &Relation,
) -> Result<Option<Staged<'a>>> {
    let (node, table) = (cx.node(), &cx.node().relation);
    let keys = node.config.strings("unique_key");
    let has_own_rules =
        ["merge_clauses", "merge_on_using_columns"].iter().any(|key| node.config.has(key));
    if keys.is_empty() || has_own_rules || !KEYED_STRATEGIES.contains(&strategy) {
        return Ok(None);
    }
    let is_unkeyed = format!("({})", each_null(&keys).join(" and "));
    let has_rows = |query: &str| -> Result<bool> {
        Ok(!cx.query(&format!("select 1 from ({query}) as found limit 1"))?.rows.is_empty())
    };
    let has_unkeyed = |rows| has_rows(&format!("select 1 as one from {rows} where {is_unkeyed}"));
    if !has_unkeyed(staged)? || !has_unkeyed(table)? {
        return Ok(None);
    }

    let (given, stored) = (columns_of(cx, staged)?, columns_of(cx, table)?);
    let shared = |new: &Column| stored.iter().find(|old| old.is_named(&new.name));
    let shared: Vec<_> = given.iter().filter_map(shared).collect();
    // Compared as the table holds them, and as text, since not every type has an equality.
    let as_stored =
        |it: &&Column| format!("cast({0} as {1}) as {0}", quote_identifier(&it.name), it.data_type);
    let as_stored = shared.iter().map(as_stored).collect::<Vec<_>>().join(", ");
    let text = |it: &&Column| {
        let text = cx.session().dialect.reading.column_text(it);
        format!("coalesce(cast(length({text}) as varchar) || ':' || {text}, '-')")
    };
    let text = shared.iter().map(text).collect::<Vec<_>>().join(" || ");
    let numbered = |rows| {
        format!(
            "select *, row_number() over (partition by dbt_text) as dbt_nth from (
                select *, {text} as dbt_text
                from (select {as_stored} from {rows} where {is_unkeyed}) as unkeyed
            ) as printed"
        )
    };
    let surplus = |rows, others| {
        format!(
            "select * from ({}) as a where not exists (select 1 from ({}) as b
            where a.dbt_text = b.dbt_text and a.dbt_nth = b.dbt_nth)",
            numbered(rows),
            numbered(others)
        )
    };
    let added = surplus(staged, table);
    if has_rows(&added)? && has_rows(&surplus(table, staged))? {
        let message = "rows whose `unique_key` is NULL differ from those stored, \
            and may be either new or changed";
        return Err(Diagnostic::error(message).at(&node.locate("unique_key")).hint(
            "add a column that tells them apart to `unique_key`; or give them a key with \
            `coalesce`, and rebuild with `--full-refresh`",
        ));
    }
    let names: Vec<_> = shared.iter().map(|column| quote_identifier(&column.name)).collect();
    let rest = format!(
        "select {as_stored} from {staged} where not {is_unkeyed}
        union all select {} from ({added}) as added",
        names.join(", ")
    );
    Staged::verbatim(cx, "__dbt_rest", &rest).map(Some)
}

/// In dbt, a lone key may be several columns with commas between.
fn each_null(keys: &[String]) -> Vec<String> {
    let parts = keys.iter().flat_map(|key| match key.contains(['(', '"', '\'']) {
        true => vec![key.as_str()],
        false => key.split(',').collect(),
    });
    parts.map(|part| format!("({part}) is null")).collect()
}

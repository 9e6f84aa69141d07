//! Incremental models: new rows are staged, the columns reconciled, and a strategy moves them in.

use super::staged::Staged;
use super::store::{self, columns_of, value};
use super::{Outcome, unkeyed};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::{ColumnChanges, ColumnValue, lacking};
use crate::template::{self, Value, dict, from_json, list};
use crate::warehouse::{Relation, RelationKind, SqlType, quote_identifier};

pub fn build(cx: &NodeContext) -> Result<Outcome> {
    let sql = store::compile_query(cx)?;
    store::with_hooks(cx, RelationKind::Table, || write(cx, &sql)).map(Outcome::built)
}

/// Whether the table is there to be added to.
pub fn continues(cx: &NodeContext) -> Result<bool> {
    Ok(cx.session().kind_of(&cx.node().relation)? == Some(RelationKind::Table)
        && !cx.is_full_refresh()?)
}

pub fn write(cx: &NodeContext, sql: &str) -> Result<Option<u64>> {
    let node = cx.node();
    // Looked up first, so that a misspelt strategy fails the first build rather than the second.
    let name = node.config.text("incremental_strategy").unwrap_or("default");
    let strategy =
        cx.context.incremental_strategy(name).map_err(|error| error.at(&node.locate(name)))?;
    if !continues(cx)? {
        return store::replace(cx, RelationKind::Table, sql);
    }
    let staged = Staged::new(cx, sql)?;
    let columns = reconcile(cx, &staged.relation)?;
    let rest = unkeyed::without_stored(cx, name, &staged.relation)?;
    let incoming = rest.as_ref().unwrap_or(&staged);
    let predicates =
        [node.config.strings("predicates"), node.config.strings("incremental_predicates")].concat();
    let arguments = dict([
        ("target_relation", value(&node.relation, RelationKind::Table)),
        ("temp_relation", value(&incoming.relation, RelationKind::Table)),
        ("unique_key", from_json(node.config.get("unique_key"))),
        ("dest_columns", columns),
        (
            "incremental_predicates",
            (!predicates.is_empty()).then(|| list(predicates.into_iter().map(Value::from))).into(),
        ),
    ]);
    cx.execute(&template::to_text(&cx.call(&strategy, &[arguments], &[])?))?;
    let rows = incoming.rows;
    rest.into_iter().chain([staged]).try_for_each(Staged::discard).map(|()| rows)
}

/// Applies `on_schema_change`, and gives the columns to write.
fn reconcile(cx: &NodeContext, staged: &Relation) -> Result<Value> {
    let node = cx.node();
    let [source, target] = [staged, &node.relation].map(|it| value(it, RelationKind::Table));
    cx.call_adapter("expand_target_column_types", &[source.clone(), target.clone()])?;
    let arguments = [from_json(node.setting("on_schema_change")), source, target];
    let chosen = cx.call(&cx.context.callable("process_schema_changes")?, &arguments, &[])?;
    let changes = ColumnChanges::between(columns_of(cx, staged)?, columns_of(cx, &node.relation)?);
    refuse_rounding(cx, staged, &changes)?;
    if chosen.as_str().is_none() && chosen.is_true() {
        return Ok(chosen);
    }
    // A merge leaves a column that the model no longer has as it is.
    if changes.removed.is_empty() || node.config.text("incremental_strategy") == Some("merge") {
        return Ok(ColumnValue::list(
            cx.session().dialect,
            lacking(&changes.old, &changes.removed),
        ));
    }
    Err(ColumnChanges { added: Vec::new(), retyped: Vec::new(), ..changes }.refusal(node))
}

/// A warehouse rounds a value to fit its column, or cuts the time off a date, and says nothing.
fn refuse_rounding(cx: &NodeContext, staged: &Relation, changes: &ColumnChanges) -> Result<()> {
    for column in &changes.retyped {
        let Some(old) = changes.old.iter().find(|old| old.is_named(&column.name)) else { continue };
        let name = quote_identifier(&column.name);
        let Some(is_changed) = changed_by_storing(cx, &name, column.sql_type(), &old.sql_type())?
        else {
            continue;
        };
        let search = format!("select {name} from {staged} where {is_changed} limit 1");
        if let Some(value) = cx.query(&search)?.rows.concat().first() {
            let stored = &old.data_type;
            let message = format!("the table's column {name} is {stored}, and would round {value}");
            return Err(Diagnostic::error(message)
                .hint("rebuild it with `--full-refresh`, or round the value in the model"));
        }
    }
    Ok(())
}

/// The condition that `value`, of the type `new`, would not stay as it is in a `stored` column.
fn changed_by_storing(
    cx: &NodeContext,
    value: &str,
    new: SqlType,
    stored: &SqlType,
) -> Result<Option<String>> {
    let has_fractions = new.is_numeric() && !new.is_whole();
    Ok(Some(match (stored, &new) {
        (_, SqlType::Text) if stored.is_numeric() || *stored == SqlType::Date => {
            let finest = match stored {
                SqlType::Date => SqlType::Timestamp,
                _ => SqlType::Decimal { precision: 38, scale: 12 },
            };
            let spelt = (cx.session().dialect.type_name)(&finest);
            let parsed = cx.macro_sql("safe_cast", &[value.into(), spelt.into()])?;
            let is_code = format!("({value} like '0_%' and {value} not like '0.%')");
            let is_code = stored.is_numeric().then_some(is_code);
            let faults = [changed_by_storing(cx, &parsed, finest, stored)?, is_code];
            faults.into_iter().flatten().collect::<Vec<_>>().join(" or ")
        }
        _ if stored.is_whole() && has_fractions => format!("{value} <> round({value})"),
        // A float is only near its digits, so it is let be.
        (SqlType::Decimal { scale, .. }, SqlType::Decimal { .. } | SqlType::Numeric) => {
            format!("{value} <> round({value}, {scale})")
        }
        (SqlType::Date, SqlType::Timestamp | SqlType::Instant) => {
            format!("{value} <> date_trunc('day', {value})")
        }
        _ => return Ok(None),
    }))
}

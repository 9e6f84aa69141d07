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
    if chosen.as_str().is_none() && chosen.is_true() {
        return Ok(chosen);
    }
    let changes = ColumnChanges::between(columns_of(cx, staged)?, columns_of(cx, &node.relation)?);
    refuse_rounding(cx, staged, &changes)?;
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
        let (name, new) = (quote_identifier(&column.name), column.sql_type());
        let has_fractions = new.is_numeric() && !new.is_whole();
        let is_changed = match old.sql_type() {
            stored if stored.is_whole() && has_fractions => format!("{name} <> round({name})"),
            // A float is only near its digits, so it is let be.
            SqlType::Decimal { scale, .. }
                if matches!(new, SqlType::Decimal { .. } | SqlType::Numeric) =>
            {
                format!("{name} <> round({name}, {scale})")
            }
            SqlType::Date if matches!(new, SqlType::Timestamp | SqlType::Instant) => {
                format!("{name} <> date_trunc('day', {name})")
            }
            _ => continue,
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

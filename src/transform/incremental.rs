//! Incremental models: new rows are staged, the columns reconciled, and a strategy moves them in.

use super::Outcome;
use super::staged::Staged;
use super::store::{self, columns_of, value};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::{ColumnChanges, ColumnValue, lacking};
use crate::template::{self, Value, dict, from_json, list};
use crate::warehouse::{Column, Relation, RelationKind, quote_identifier};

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
    let predicates =
        [node.config.strings("predicates"), node.config.strings("incremental_predicates")].concat();
    let arguments = dict([
        ("target_relation", value(&node.relation, RelationKind::Table)),
        ("temp_relation", value(&staged.relation, RelationKind::Table)),
        ("unique_key", from_json(node.config.get("unique_key"))),
        ("dest_columns", columns),
        (
            "incremental_predicates",
            (!predicates.is_empty()).then(|| list(predicates.into_iter().map(Value::from))).into(),
        ),
    ]);
    cx.execute(&template::to_text(&cx.call(&strategy, &[arguments], &[])?))?;
    let rows = staged.rows;
    staged.discard().map(|()| rows)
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

/// A warehouse rounds a fraction into a column of whole numbers, and says nothing.
fn refuse_rounding(cx: &NodeContext, staged: &Relation, changes: &ColumnChanges) -> Result<()> {
    let is_whole = |it: &&Column| it.sql_type().is_whole();
    let has_fractions = |it: &&Column| it.sql_type().is_numeric() && !is_whole(it);
    for column in changes.retyped.iter().filter(has_fractions) {
        if !changes.old.iter().filter(is_whole).any(|old| old.is_named(&column.name)) {
            continue;
        }
        let name = quote_identifier(&column.name);
        let search = format!("select {name} from {staged} where {name} <> round({name}) limit 1");
        if let Some(value) = cx.execute(&search)?.rows.concat().first() {
            let message =
                format!("the table's column {name} holds whole numbers, and would round {value}");
            return Err(Diagnostic::error(message)
                .hint("rebuild it with `--full-refresh`, or round the value in the model"));
        }
    }
    Ok(())
}

//! Incremental models: new rows are staged, the columns reconciled, and a strategy moves them in.

use super::Outcome;
use super::store::{self, Staged, columns_of, lacking, value};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::ColumnValue;
use crate::template::{self, Value, dict, from_json, list};
use crate::warehouse::{Column, Relation, RelationKind};

const STRATEGIES: [&str; 5] =
    ["append", "delete+insert", "merge", "insert_overwrite", "microbatch"];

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
    let strategy = strategy(cx)?;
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
        ("dest_columns", ColumnValue::list(columns)),
        (
            "incremental_predicates",
            (!predicates.is_empty()).then(|| list(predicates.into_iter().map(Value::from))).into(),
        ),
    ]);
    cx.execute(&template::to_text(&cx.call(&strategy, &[arguments], &[])?))?;
    let rows = staged.rows;
    staged.discard().map(|()| rows)
}

fn strategy(cx: &NodeContext) -> Result<Value> {
    let name = cx.node().config.text("incremental_strategy").unwrap_or("default");
    cx.context.callable(&format!("get_incremental_{}_sql", name.replace('+', "_"))).map_err(|_| {
        Diagnostic::error(format!("`{name}` is not an incremental strategy, and no macro `get_incremental_{name}_sql` defines it"))
            .at(&cx.node().locate(name))
            .hint(format!("use one of {}", STRATEGIES.join(", ")))
    })
}

/// Applies `on_schema_change`, and gives the columns to write.
fn reconcile(cx: &NodeContext, staged: &Relation) -> Result<Vec<Column>> {
    let node = cx.node();
    let (new, old) = (columns_of(cx, staged)?, columns_of(cx, &node.relation)?);
    let (added, removed) = (lacking(&new, &old), lacking(&old, &new));
    let is_retyped = |column: &&Column| {
        old.iter().any(|was| was.is_named(&column.name) && was.data_type != column.data_type)
    };
    let retyped: Vec<_> = new.iter().filter(is_retyped).cloned().collect();
    let refusal = |changes: &[(&str, &Vec<Column>)]| {
        let describe = |(what, columns): &(&str, &Vec<Column>)| {
            let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
            (!names.is_empty()).then(|| format!("{what} {}", names.join(", ")))
        };
        let changes: Vec<_> = changes.iter().filter_map(describe).collect();
        Diagnostic::error(format!(
            "the columns of `{}` no longer match its table: {}",
            node.name,
            changes.join("; ")
        ))
        .at(&node.location())
        .hint("rebuild it with `--full-refresh`, or set `on_schema_change`")
    };
    let this = value(&node.relation, RelationKind::Table);
    let alter = |added, removed| {
        cx.macro_sql(
            "alter_relation_add_remove_columns",
            &[this.clone(), ColumnValue::list(added), ColumnValue::list(removed)],
        )
    };
    match node.setting("on_schema_change").as_str().unwrap_or("ignore") {
        "fail" if [&added, &removed, &retyped].iter().any(|changed| !changed.is_empty()) => {
            return Err(refusal(&[
                ("added", &added),
                ("removed", &removed),
                ("retyped", &retyped),
            ]));
        }
        "append_new_columns" => drop(alter(added, Vec::new())?),
        "sync_all_columns" => {
            alter(added, removed)?;
            for column in retyped {
                cx.macro_sql(
                    "alter_column_type",
                    &[this.clone(), column.name.into(), column.data_type.into()],
                )?;
            }
        }
        // A merge leaves a column that the model no longer has as it is.
        _ if node.config.text("incremental_strategy") == Some("merge") => {
            return Ok(lacking(&old, &removed));
        }
        _ if removed.is_empty() => return Ok(old),
        _ => return Err(refusal(&[("removed", &removed)])),
    }
    Ok(new)
}

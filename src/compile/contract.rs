//! Model contracts: the columns that a model promises, and the constraints on its table.

use std::sync::Arc;

use super::phase::Running;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::{Context, Phase, RelationValue};
use crate::project::{ColumnSpec, Constraint, Node};
use crate::warehouse::Column;

/// Fails unless `sql` gives exactly the promised names and types, in any order.
pub fn check(running: &Running, sql: &str) -> Result<()> {
    let (node, session) = (&running.node, &running.session);
    if let Some(header) = node.config.text("sql_header") {
        session.run(header, 0)?;
    }
    let describe = |query: &str| {
        session
            .with(|connection| connection.describe(query))
            .map_err(|error| running.explain(query, error))
    };
    let promised = describe(&empty_select(node.properties.columns.iter())?)?;
    let given = describe(sql)?;

    let counterpart = |column: &Column, among: &[Column]| {
        among.iter().find(|other| other.is_named(&column.name)).cloned()
    };
    let broken = given.iter().filter_map(|column| match counterpart(column, &promised) {
        None => Some(format!("`{}` is not in the contract", column.name)),
        Some(promise) if session.dialect.is_same_type(&promise, column) => None,
        Some(promise) => Some(format!(
            "`{}` is {}, but the contract says {}",
            column.name, column.data_type, promise.data_type
        )),
    });
    let absent = promised.iter().filter(|promise| counterpart(promise, &given).is_none());
    let faults: Vec<_> = broken
        .chain(absent.map(|promise| format!("`{}` is missing from the model", promise.name)))
        .collect();
    if faults.is_empty() {
        return Ok(());
    }
    let contract = node.properties.file.as_ref().map_or("its YAML", |file| &file.path);
    Err(Diagnostic::error(format!("`{}` breaks its contract: {}", node.name, faults.join("; ")))
        .at(&node.location())
        .hint(format!("change the model, or its columns in {contract}")))
}

/// A query for one row of NULLs, in the names and types that `columns` promise.
pub fn empty_select<'a>(columns: impl Iterator<Item = &'a ColumnSpec>) -> Result<String> {
    let casts = columns
        .map(|column| Ok(format!("cast(null as {}) as {}", data_type(column)?, column.sql_name())));
    Ok(format!("select {}", casts.collect::<Result<Vec<_>>>()?.join(", ")))
}

fn data_type(column: &ColumnSpec) -> Result<&str> {
    column.data_type.as_deref().ok_or_else(|| {
        Diagnostic::error(format!(
            "the column `{}` has no `data_type`, which a contract needs",
            column.name
        ))
    })
}

/// What stands in brackets after `create table`.
pub fn table_definition(running: &Running, context: &Arc<Context>) -> Result<String> {
    let (node, dialect, mut lines) = (&running.node, running.session.dialect, Vec::new());
    let is_kept = |constraint: &&Constraint| {
        dialect.has_key_constraints
            || constraint.kind == "not_null" && constraint.columns.is_empty()
    };
    for dropped in node.constraints().filter(|it| !is_kept(it) && it.warn_unsupported) {
        let message = format!("{} cannot enforce the `{}` constraint", dialect.name, dropped.kind);
        running.warn(Diagnostic::warning(message).hint("check it with a data test instead"))?;
    }
    for column in &node.properties.columns {
        let constraints = column
            .constraints
            .iter()
            .filter(is_kept)
            .map(|constraint| constraint_sql(node, context, constraint));
        lines.push(format!(
            "{} {} {}",
            column.sql_name(),
            data_type(column)?,
            constraints.collect::<Result<Vec<_>>>()?.join(" ")
        ));
    }
    for constraint in node.properties.constraints.iter().filter(is_kept) {
        let name =
            constraint.name.as_ref().map(|name| format!("constraint {name} ")).unwrap_or_default();
        lines.push(name + &constraint_sql(node, context, constraint)?);
    }
    Ok(format!("(\n  {}\n)", lines.join(",\n  ")))
}

/// A model's own constraints name their columns, and a column's do not.
fn constraint_sql(node: &Node, context: &Arc<Context>, constraint: &Constraint) -> Result<String> {
    let listed = |names: &[String]| {
        if names.is_empty() { String::new() } else { format!("({})", names.join(", ")) }
    };
    let (columns, expression) =
        (listed(&constraint.columns), constraint.expression.as_deref().unwrap_or_default());
    Ok(match constraint.kind.as_str() {
        "not_null" if columns.is_empty() => format!("not null {expression}"),
        "not_null" => {
            format!("check ({} is not null)", constraint.columns.join(" is not null and "))
        }
        "unique" => format!("unique {expression} {columns}"),
        "primary_key" => format!("primary key {expression} {columns}"),
        "check" => format!("check ({expression})"),
        "custom" => expression.to_owned(),
        "foreign_key" => {
            let target = match &constraint.to {
                Some(call) if call.contains('(') => {
                    let target = RelationValue::from_value(&context.evaluate(node, call)?)?;
                    // A foreign key cannot name a database.
                    RelationValue { included: [false, true, true], ..target }.name()
                }
                Some(name) => name.clone(),
                None => expression.to_owned(),
            };
            let own =
                if columns.is_empty() { String::new() } else { format!("foreign key {columns} ") };
            format!("{own}references {target} {}", listed(&constraint.to_columns))
        }
        other => {
            return Err(Diagnostic::error(format!("`{other}` is not a type of constraint"))
                .hint("use not_null, unique, primary_key, foreign_key, check or custom"));
        }
    })
}

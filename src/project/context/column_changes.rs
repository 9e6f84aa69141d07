//! How the columns of a model's new rows differ from those of its table.

use super::ColumnValue;
use crate::diagnostic::Diagnostic;
use crate::project::Node;
use crate::template::{Value, dict, list};
use crate::warehouse::{Column, Dialect, SqlType};

pub struct ColumnChanges {
    pub new: Vec<Column>,
    pub old: Vec<Column>,
    pub added: Vec<Column>,
    pub removed: Vec<Column>,
    /// With their new types.
    pub retyped: Vec<Column>,
}

/// Those of `columns` whose names are not among `others`.
pub fn lacking(columns: &[Column], others: &[Column]) -> Vec<Column> {
    columns
        .iter()
        .filter(|column| !others.iter().any(|other| other.is_named(&column.name)))
        .cloned()
        .collect()
}

/// How many characters a column of text holds.
pub fn text_room(column: &Column) -> Option<u64> {
    let size = column.data_type.strip_suffix(')').and_then(|rest| rest.rsplit_once('('));
    let size = size.and_then(|(_, size)| size.parse().ok());
    (column.sql_type() == SqlType::Text).then_some(size.unwrap_or(u64::MAX))
}

impl ColumnChanges {
    pub fn between(new: Vec<Column>, old: Vec<Column>) -> Self {
        let is_retyped = |column: &&Column| {
            old.iter().any(|was| {
                was.is_named(&column.name)
                    && was.data_type != column.data_type
                    && text_room(column).zip(text_room(was)).is_none_or(|(new, old)| new > old)
            })
        };
        let retyped = new.iter().filter(is_retyped).cloned().collect();
        Self { added: lacking(&new, &old), removed: lacking(&old, &new), retyped, new, old }
    }

    pub fn is_empty(&self) -> bool {
        self.added.is_empty() && self.removed.is_empty() && self.retyped.is_empty()
    }

    pub fn refusal(&self, node: &Node) -> Diagnostic {
        let describe = |(what, columns): &(&str, &Vec<Column>)| {
            let names: Vec<_> = columns.iter().map(|column| column.name.as_str()).collect();
            (!names.is_empty()).then(|| format!("{what} {}", names.join(", ")))
        };
        let changes =
            [("added", &self.added), ("removed", &self.removed), ("retyped", &self.retyped)];
        let changes: Vec<_> = changes.iter().filter_map(describe).collect();
        Diagnostic::error(format!(
            "the columns of `{}` no longer match its table: {}",
            node.name,
            changes.join("; ")
        ))
        .at(&node.location())
        .hint("rebuild it with `--full-refresh`, or set `on_schema_change`")
    }

    /// What `check_for_schema_changes` gives.
    pub fn to_value(&self, dialect: &Dialect) -> Value {
        let new_type = |column: &Column| {
            dict([("column_name", (&column.name).into()), ("new_type", (&column.data_type).into())])
        };
        dict([
            ("schema_changed", (!self.is_empty()).into()),
            ("source_not_in_target", ColumnValue::list(dialect, self.added.clone())),
            ("target_not_in_source", ColumnValue::list(dialect, self.removed.clone())),
            ("source_columns", ColumnValue::list(dialect, self.new.clone())),
            ("target_columns", ColumnValue::list(dialect, self.old.clone())),
            ("new_target_types", list(self.retyped.iter().map(new_type))),
        ])
    }
}

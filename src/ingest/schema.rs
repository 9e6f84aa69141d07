//! The tables of one resource. The warehouse is their only record, so tables that dlt made can be
//! continued, and none is ever out of step with what is believed of it.

use std::collections::BTreeMap;

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use crate::compile::{ChangeKind, SchemaChange, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::DataType;
use crate::project::ingest::{Load, SEPARATOR};
use crate::warehouse::{Cell, Relation, RelationKind, quote_identifier};

pub const ID: &str = "_dlt_id";
pub const LOAD_ID: &str = "_dlt_load_id";
pub const PARENT_ID: &str = "_dlt_parent_id";
pub const LIST_INDEX: &str = "_dlt_list_idx";
pub const ROOT_ID: &str = "_dlt_root_id";
pub const VALID_FROM: &str = "_dlt_valid_from";
pub const VALID_TO: &str = "_dlt_valid_to";
pub const SYSTEM_COLUMNS: [&str; 7] =
    [ID, LOAD_ID, PARENT_ID, LIST_INDEX, ROOT_ID, VALID_FROM, VALID_TO];

/// Every integer up to this size is also a double.
pub const EXACT_AS_DOUBLE: u64 = 1 << 53;

#[derive(Clone, Default)]
pub struct Schema {
    pub tables: IndexMap<String, Table>,
    /// By table.
    pub names: BTreeMap<String, Names>,
}

#[derive(Clone, Default)]
pub struct Table {
    pub columns: IndexMap<String, Column>,
    /// This load creates it, so no contract limits its columns yet.
    pub is_new: bool,
}

#[derive(Clone, Copy, PartialEq)]
pub struct Column {
    pub data_type: DataType,
    /// It holds an integer that a double would round.
    pub has_long_integer: bool,
}

/// What keeps the names of colliding keys the same from one load to the next.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Names {
    /// The path of the key that each column was made for, where that is not the column's own name.
    pub origins: BTreeMap<String, String>,
    /// The name of each key that gave way to another, by its path.
    pub renamed: BTreeMap<String, String>,
}

pub struct ColumnChange<'a> {
    pub name: &'a str,
    /// Unset for a new column.
    pub from: Option<DataType>,
    pub to: DataType,
}

impl From<DataType> for Column {
    fn from(data_type: DataType) -> Self {
        Self { data_type, has_long_integer: false }
    }
}

impl Schema {
    /// The root table and its children. With `scan`, their integers are looked at too.
    pub fn read(session: &Session, root: &Relation, scan: bool) -> Result<Self> {
        let mut listed = session.with(|connection| connection.relations(None))?;
        let prefix = root.key() + SEPARATOR;
        listed
            .retain(|it| it.relation.key() == root.key() || it.relation.key().starts_with(&prefix));
        listed.sort_by_key(|it| it.relation.key());
        let (mut schema, mut other_roots) = (Self::default(), Vec::<String>::new());
        for found in listed {
            let (relation, key) = (&found.relation, found.relation.key());
            let mut table = Table::read(session, relation)?;
            let has =
                |column| found.kind == RelationKind::Table && table.columns.contains_key(column);
            if key == root.key() && !(has(ID) && has(LOAD_ID)) {
                return Err(Diagnostic::error(format!("{root} exists, but no load made it"))
                    .hint("drop or rename it, or give the resource another `table_name`"));
            } else if key != root.key() && !has(PARENT_ID) {
                other_roots.extend(has(LOAD_ID).then(|| key + SEPARATOR));
            } else if !other_roots.iter().any(|prefix| key.starts_with(prefix)) {
                if scan {
                    table.find_long_integers(session, relation)?;
                }
                schema.tables.insert(relation.identifier().to_ascii_lowercase(), table);
            }
        }
        Ok(schema)
    }

    /// Gives columns their hinted types if they are to be `refilled`, or else says which differ.
    pub fn follow_hints(&mut self, load: &Load, refilled: bool) -> Vec<String> {
        let mut notes = Vec::new();
        for hint in &load.hints {
            let table = self.tables.get_mut(&hint.table);
            let column = table.and_then(|table| table.columns.get_mut(&hint.column));
            match column.zip(hint.data_type) {
                Some((column, wanted)) if refilled => *column = wanted.into(),
                Some((column, wanted)) if column.data_type != wanted => notes.push(format!(
                    "{}.{} stays {} until `dabble ingest --full-refresh` makes it {wanted}",
                    hint.table, hint.column, column.data_type
                )),
                _ => {}
            }
        }
        notes
    }

    pub fn column(&self, table: &str, name: &str) -> Option<Column> {
        self.tables.get(table)?.columns.get(name).copied()
    }

    /// Whether a key has become a column, several columns or a child table.
    pub fn accounts_for(&self, table: &str, name: &str) -> bool {
        let covers = |stem: &str, name: &String| {
            name.strip_prefix(stem)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(SEPARATOR))
        };
        let mut columns = self.tables.get(table).into_iter().flat_map(|it| it.columns.keys());
        let child = format!("{table}{SEPARATOR}{name}");
        columns.any(|column| covers(name, column))
            || self.tables.keys().any(|it| covers(&child, it))
    }

    pub fn changes_since(&self, earlier: &Self) -> Vec<SchemaChange> {
        let describe = |ColumnChange { name, from, to }| {
            let (column, to) = (name.to_owned(), to.to_string());
            match from {
                None => ChangeKind::NewColumn { column, data_type: to },
                Some(from) => ChangeKind::NewType { column, from: from.to_string(), to },
            }
        };
        let mut changes = Vec::new();
        for (name, table) in &self.tables {
            let kinds = match earlier.tables.get(name) {
                Some(earlier) => table.changes_since(earlier).map(describe).collect(),
                None => vec![ChangeKind::NewTable { columns: table.own_columns().count() }],
            };
            changes
                .extend(kinds.into_iter().map(|kind| SchemaChange { table: name.clone(), kind }));
        }
        changes
    }
}

impl Table {
    /// The names of the columns that hold the source's data.
    pub fn own_columns(&self) -> impl Iterator<Item = &str> {
        self.columns.keys().map(String::as_str).filter(|name| !SYSTEM_COLUMNS.contains(name))
    }

    pub fn changes_since<'a>(&'a self, earlier: &Self) -> impl Iterator<Item = ColumnChange<'a>> {
        self.columns.iter().filter_map(|(name, column)| {
            let from = earlier.columns.get(name).map(|earlier| earlier.data_type);
            (from != Some(column.data_type)).then_some(ColumnChange {
                name,
                from,
                to: column.data_type,
            })
        })
    }

    pub fn read(session: &Session, relation: &Relation) -> Result<Self> {
        let query = format!("select * from {relation}");
        let described = session.with(|connection| connection.describe(&query))?;
        // The warehouse casts text to any type that is not one of ours.
        let columns = described.into_iter().map(|column| {
            let data_type = DataType::from_sql(&column.data_type).unwrap_or(DataType::Text);
            (column.name.to_ascii_lowercase(), data_type.into())
        });
        Ok(Self { columns: columns.collect(), is_new: false })
    }

    fn find_long_integers(&mut self, session: &Session, relation: &Relation) -> Result<()> {
        let integers: Vec<_> = (self.columns.iter_mut())
            .filter(|(name, column)| column.data_type == DataType::Bigint && *name != LIST_INDEX)
            .collect();
        if integers.is_empty() {
            return Ok(());
        }
        let bounds =
            integers.iter().map(|(name, _)| format!("min({0}), max({0})", quote_identifier(name)));
        let bounds = bounds.collect::<Vec<_>>().join(", ");
        let found = session.execute(&format!("select {bounds} from {relation}"))?.rows.concat();
        let is_long = |cell: &Cell| matches!(cell, Cell::Integer(n) if n.unsigned_abs() > EXACT_AS_DOUBLE.into());
        for ((_, column), bounds) in integers.into_iter().zip(found.chunks(2)) {
            column.has_long_integer = bounds.iter().any(is_long);
        }
        Ok(())
    }
}

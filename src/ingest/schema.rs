//! The tables of one resource. The warehouse is their only record, so tables that dlt made can be
//! continued, and none is ever out of step with what is believed of it.

use std::collections::{BTreeMap, HashMap};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};

use super::site::{Site, Spelling};
use crate::compile::{ChangeKind, SchemaChange};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::records::DataType;
use crate::project::ingest::{Load, SEPARATOR};
use crate::warehouse::{self, RelationKind};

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
    /// It is known to hold an integer that a double would round.
    pub has_long_integer: bool,
}

/// What keeps the names of colliding keys the same from one load to the next.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// The root table and its children, under their full names.
    pub fn read(site: Site<'_>, spelling: &Spelling) -> Result<Self> {
        let (Site { session, root, load }, dialect) = (site, site.session.dialect);
        let long_names: HashMap<_, _> =
            spelling.long_names.iter().map(|long| (dialect.fit(long), long)).collect();
        let full_name = |stored: &str| match long_names.get(stored) {
            Some(long) => (*long).clone(),
            None if stored == root.identifier() => load.table.clone(),
            None if dialect.tells_case_apart => stored.to_owned(),
            None => stored.to_ascii_lowercase(),
        };
        let listed = session.list(&root.sibling(""))?;
        let named = listed.into_iter().map(|it| (full_name(it.relation.identifier()), it));
        let named = named.filter(|(name, _)| *name == load.table || load.names_child(name));
        let (mut schema, mut other_roots) = (Self::default(), Vec::<String>::new());
        for (name, found) in named.collect::<BTreeMap<_, _>>() {
            let column = |column: warehouse::Column| {
                let key = (name.clone(), full_name(&column.name));
                let data_type = match spelling.json_columns.contains(&key) {
                    true => DataType::Json,
                    // The warehouse casts text to any type that is not one of ours.
                    false => DataType::from_sql(&column.data_type).unwrap_or(DataType::Text),
                };
                (key.1, data_type.into())
            };
            let described = session.columns_of(&found.relation)?;
            let table =
                Table { columns: described.into_iter().map(column).collect(), is_new: false };
            let has =
                |column| found.kind == RelationKind::Table && table.columns.contains_key(column);
            if name == load.table && !(has(ID) && has(LOAD_ID)) {
                return Err(Diagnostic::error(format!("{root} exists, but no load made it"))
                    .hint("drop or rename it, or give the resource another `table_name`"));
            } else if name != load.table && !has(PARENT_ID) {
                other_roots.extend(has(LOAD_ID).then(|| name + SEPARATOR));
            } else if !other_roots.iter().any(|prefix| name.starts_with(prefix)) {
                schema.tables.insert(name, table);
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

    /// Whether it has the same tables, columns in the same order, and names.
    pub fn is_like(&self, other: &Self) -> bool {
        let is_alike =
            |(a, b): ((_, &Table), (_, &Table))| a.0 == b.0 && a.1.columns.iter().eq(&b.1.columns);
        self.names == other.names
            && self.tables.len() == other.tables.len()
            && self.tables.iter().zip(&other.tables).all(is_alike)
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

    /// The system's columns come last.
    pub fn in_stored_order(&self) -> impl Iterator<Item = (&str, DataType)> {
        let mut columns: Vec<_> =
            self.columns.iter().map(|(name, it)| (name.as_str(), it.data_type)).collect();
        columns.sort_by_key(|(name, _)| SYSTEM_COLUMNS.contains(name));
        columns.into_iter()
    }

    /// A select list that gives these columns from a table that has the `earlier` ones.
    pub fn select_from(&self, site: Site<'_>, earlier: &Self) -> String {
        let value = |(name, column): (&String, &Column)| match earlier.columns.get(name) {
            Some(same) if same.data_type == column.data_type => site.column(name),
            found => {
                let value = found.map_or("null".to_owned(), |_| site.column(name));
                format!("{} as {}", site.cast(&value, column.data_type), site.column(name))
            }
        };
        self.columns.iter().map(value).collect::<Vec<_>>().join(", ")
    }

    /// A query with these columns and no rows.
    pub fn select_nothing(&self, site: Site<'_>) -> String {
        format!("select {} where false", self.select_from(site, &Self::default()))
    }
}

//! Where a resource's tables are, and how that engine spells their names and types.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::schema::Schema;
use crate::compile::Session;
use crate::diagnostic::Result;
use crate::formats::records::DataType;
use crate::project::Node;
use crate::project::ingest::Load;
use crate::warehouse::{Relation, Table, quote_identifier};

#[derive(Clone, Copy)]
pub struct Site<'a> {
    pub session: &'a Session,
    pub root: &'a Relation,
    pub load: &'a Load,
}

impl<'a> Site<'a> {
    /// Unset for a node that is no resource.
    pub fn of(session: &'a Session, node: &'a Node) -> Option<Self> {
        Some(Self { session, root: &node.relation, load: node.load()? })
    }

    pub fn table(&self, name: &str) -> Relation {
        self.root.sibling(&self.session.dialect.fit(name))
    }

    /// One of dabble's own tables, which whoever loads this schema finds, whatever their target's.
    pub fn own_table(&self, name: &str) -> Relation {
        self.session.dialect.own_table(self.root.database(), self.root.schema(), name)
    }

    pub fn column(&self, name: &str) -> String {
        quote_identifier(&self.session.dialect.fit(name))
    }

    pub fn columns<'n>(&self, names: impl IntoIterator<Item = &'n String>) -> String {
        names.into_iter().map(|name| self.column(name)).collect::<Vec<_>>().join(", ")
    }

    pub fn type_name(&self, data_type: DataType) -> String {
        (self.session.dialect.type_name)(&data_type.sql_type())
    }

    pub fn cast(&self, value: &str, data_type: DataType) -> String {
        format!("cast({value} as {})", self.type_name(data_type))
    }

    /// The time so many microseconds after 1970.
    pub fn instant(&self, micros: i64) -> String {
        self.session.dialect.instant(Timestamp::from_microsecond(micros).unwrap_or_default())
    }

    pub fn query(&self, statement: &str) -> Result<Table> {
        Ok(self.session.query(statement)?)
    }

    pub fn execute(&self, statements: &str) -> Result<()> {
        Ok(self.session.execute(statements)?)
    }

    /// Those of these columns that have a value in any of the `rows`.
    pub fn filled<'n>(&self, columns: &[&'n str], rows: &str) -> Result<Vec<&'n str>> {
        let counts: String =
            columns.iter().map(|name| format!("count({}), ", self.column(name))).collect();
        let counts = self.query(&format!("select {counts}count(*) from {rows} a"))?.rows.concat();
        let filled = columns.iter().zip(counts).filter(|(_, count)| count.as_count() > Some(0));
        Ok(filled.map(|(name, _)| *name).collect())
    }

    /// Waits for other processes' transactions of this name. Call it first in a transaction.
    pub fn take_turn(&self, name: &str) -> Result<()> {
        let key = (xxhash_rust::xxh3::xxh3_64(name.as_bytes()) >> 1) as i64;
        self.session.dialect.loading.take_turn.map_or(Ok(()), |spell| self.execute(&spell(key)))
    }
}

/// What the tables themselves cannot say, on an engine that lacks the means.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Spelling {
    /// The names that were shortened.
    pub long_names: BTreeSet<String>,
    /// Tables, and the columns in them whose text is JSON.
    pub json_columns: BTreeSet<(String, String)>,
}

impl Spelling {
    /// Takes note of these tables, and gives a line for each name that is newly shortened.
    pub fn learn(&mut self, site: Site<'_>, schema: &Schema) -> Vec<String> {
        let lacks_json = site.type_name(DataType::Json) == site.type_name(DataType::Text);
        self.json_columns.retain(|(table, _)| !schema.tables.contains_key(table));
        let mut notes = Vec::new();
        for (name, table) in &schema.tables {
            for long in table.columns.keys().chain([name]) {
                let short = site.session.dialect.fit(long);
                if short != *long && self.long_names.insert(long.clone()) {
                    notes.push(format!("{long} is too long a name, and is stored as {short}"));
                }
            }
            let json = table.columns.iter().filter(|(_, it)| it.data_type == DataType::Json);
            let json =
                json.filter(|_| lacks_json).map(|(column, _)| (name.clone(), column.clone()));
            self.json_columns.extend(json);
        }
        notes
    }
}

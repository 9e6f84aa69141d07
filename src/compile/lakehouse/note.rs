//! What dabble remembers about one relation: a table with one row of JSON.
//!
//! Each relation has its own, so that steps never contend for one, and an engine with no
//! transactions can still replace it in one statement.

use parking_lot::Mutex;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::json;

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::md5;
use crate::warehouse::{Relation, quote_literal};

const FORMAT: &str = "v1";

/// Two connections that both create the schema would collide.
static CREATING: Mutex<()> = Mutex::new(());

/// It is in the relation's database, since one transaction writes to both, and there is one for
/// each schema, since those who share a server do not share privileges.
fn schema_for(session: &Session, about: &Relation) -> Relation {
    let name = format!("_dabble_lakehouse_{}", about.schema().to_lowercase());
    Relation::new(about.database(), &session.dialect.fit(&name), "")
}

pub struct Note<T> {
    pub value: T,
    table: Relation,
    /// As it is stored, if it is.
    stored: Option<String>,
}

impl<T: Serialize + DeserializeOwned + Default> Note<T> {
    /// Call it outside any transaction.
    pub fn read(session: &Session, topic: &str, about: &Relation) -> Result<Self> {
        let readable =
            about.identifier().chars().filter(|c| c.is_ascii_alphanumeric() || *c == '_');
        let readable = readable.take(20).collect::<String>().to_lowercase();
        let name = format!("{topic}_{readable}_{}_{FORMAT}", &md5(&about.key())[..10]);
        Self::at(session, schema_for(session, about).sibling(&name))
    }

    /// Every note on a topic about the relations in the schema of `near`.
    pub fn all(session: &Session, topic: &str, near: &Relation) -> Result<Vec<Self>> {
        let schema = schema_for(session, near);
        let listed = session.list(&schema)?;
        let is_one = |table: &Relation| {
            table.identifier().starts_with(topic) && table.identifier().ends_with(FORMAT)
        };
        let tables = listed.into_iter().map(|listed| listed.relation).filter(is_one);
        tables.map(|table| Self::at(session, table)).collect()
    }

    fn at(session: &Session, table: Relation) -> Result<Self> {
        // The cached catalog would not know what another process has written.
        let stored = match session.query(&format!("select body from {table}")) {
            Ok(found) => {
                Some(found.rows.concat().iter().map(ToString::to_string).collect::<String>())
            }
            Err(_) if session.list(&table)?.is_empty() => None,
            Err(error) => return Err(error.into()),
        };
        let value = stored.as_deref().map(serde_json::from_str).transpose().map_err(|error| {
            Diagnostic::error(format!("dabble's own table {table} cannot be read: {error}"))
                .hint("drop it to start afresh")
        })?;
        Ok(Self { value: value.unwrap_or_default(), table, stored })
    }

    /// A table for rows that belong to the note.
    pub fn annex(&self, tag: impl std::fmt::Display) -> Relation {
        self.table.sibling(&format!("{}_{tag}", self.table.identifier()))
    }

    /// Makes sure that it can be written. Call it outside any transaction.
    pub fn prepare(&mut self, session: &Session) -> Result<()> {
        if self.stored.is_none() {
            let (table, blank) = (&self.table, json!(T::default()).to_string());
            let turn = CREATING.lock();
            session.with(|connection| connection.create_schema(table))?;
            drop(turn);
            let body = quote_literal(&blank);
            session
                .execute(&format!("create table {table} as select cast({body} as varchar) body"))?;
            self.stored = Some(blank);
        }
        Ok(())
    }

    /// Stores the value, unless someone else has stored another since it was read.
    pub fn write(&mut self, session: &Session) -> Result<()> {
        let (table, body) = (&self.table, json!(self.value).to_string());
        let [new, old] = [&body, self.stored.as_deref().unwrap_or_default()].map(quote_literal);
        let written = session.query(&format!("update {table} set body = {new} where body = {old}"));
        if written?.count() != Some(1) {
            return Err(Diagnostic::error("another run is building this too")
                .hint("run it again once that one has ended"));
        }
        self.stored = Some(body);
        Ok(())
    }
}

//! The warehouse's own record of how and from what each relation was last built.
//!
//! It tells a table that a save may replace from one that holds history, and a current relation
//! from a stale one. Its format's version is in the table's name.

use std::collections::HashMap;

use crate::compile::Session;
use crate::diagnostic::Result;
use crate::project::Globals;
use crate::warehouse::{Cell, Relation, quote_literal};

const SCHEMA: &str = "_dabble";
const TABLE: &str = "builds_v1";

#[derive(Clone, Debug)]
pub struct Record {
    pub materialized: String,
    /// Empty unless the relation holds all that the code of that fingerprint gives.
    pub fingerprint: String,
    /// Microseconds since 1970.
    pub built_at: i64,
}

fn table(globals: &Globals) -> Relation {
    Relation::new(globals.target().warehouse.home().0, SCHEMA, TABLE)
}

/// The records by [`Relation::key`].
pub fn read(globals: &Globals, session: &Session) -> Result<HashMap<String, Record>> {
    let table = table(globals);
    if session.kind_of(&table)?.is_none() {
        return Ok(HashMap::new());
    }
    let rows = session
        .execute(&format!("select relation, materialized, fingerprint, built_at from {table}"))?
        .rows;
    let entry = |row: Vec<Cell>| {
        let built_at = row[3].as_count().unwrap_or(0) as i64;
        (
            row[0].to_string(),
            Record { materialized: row[1].to_string(), fingerprint: row[2].to_string(), built_at },
        )
    };
    Ok(rows.into_iter().map(entry).collect())
}

pub fn write(globals: &Globals, session: &Session, records: &[(Relation, Record)]) -> Result<()> {
    if records.is_empty() {
        return Ok(());
    }
    let table = table(globals);
    let keys: Vec<_> = records.iter().map(|(relation, _)| quote_literal(&relation.key())).collect();
    let row = |(key, (_, record)): (&String, &(Relation, Record))| {
        let [materialized, fingerprint] =
            [&record.materialized, &record.fingerprint].map(|text| quote_literal(text));
        format!("({key}, {materialized}, {fingerprint}, {})", record.built_at)
    };
    let statements = format!(
        "begin;
        create schema if not exists {schema};
        create table if not exists {table} (relation text, materialized text, fingerprint text, built_at bigint);
        delete from {table} where relation in ({keys});
        insert into {table} values {rows};
        commit",
        schema = table.sibling(""),
        rows = keys.iter().zip(records).map(row).collect::<Vec<_>>().join(", "),
        keys = keys.join(", "),
    );
    session.with(|connection| connection.execute(&statements))?;
    session.catalog.record(&table, crate::warehouse::RelationKind::Table);
    Ok(())
}

//! The warehouse's own record of how and from what each relation was last built.
//!
//! It tells a table that a save may replace from one that holds history, and a current relation
//! from a stale one. Its format's version is in the table's name.

use std::collections::HashMap;

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::Globals;
use crate::warehouse::{Cell, Relation, RelationKind, SqlType, quote_literal};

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
    globals.target().warehouse.own_table(TABLE)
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

/// Writes only if there are records that could be wrong, so that a role which may not create them
/// can still build.
pub fn correct(globals: &Globals, session: &Session, records: &[(Relation, Record)]) -> Result<()> {
    if records.is_empty() || session.kind_of(&table(globals))?.is_none() {
        return Ok(());
    }
    write(globals, session, records)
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
    let rows = keys.iter().zip(records).map(row).collect::<Vec<_>>().join(", ");
    let (dialect, mut statements) = (session.dialect, Vec::new());
    // A server checks the privilege to create before it looks at what exists.
    if !globals.target().warehouse.is_remote() || session.kind_of(&table)?.is_none() {
        session.with(|connection| connection.create_schema(&table)).map_err(|error| {
            let schema = table.schema();
            Diagnostic::from(error).hint(format!("have the schema `{schema}` made for this user"))
        })?;
        let text = (dialect.type_name)(&SqlType::Text);
        statements.push(format!(
            "create table if not exists {table}
            (relation {text}, materialized {text}, fingerprint {text}, built_at bigint)"
        ));
    }
    statements.push(match dialect.has_transactions {
        true => format!(
            "begin; delete from {table} where relation in ({}); insert into {table} values {rows}; commit",
            keys.join(", ")
        ),
        false => format!(
            "merge into {table} using (values {rows}) as new (r, m, f, b) on relation = r
            when matched then update set materialized = m, fingerprint = f, built_at = b
            when not matched then insert values (r, m, f, b)"
        ),
    });
    session.with(|connection| connection.execute(&statements.join(";")))?;
    session.catalog.record(&table, RelationKind::Table);
    Ok(())
}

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
/// Naming more relations than this takes longer than reading all their records.
const MOST_NAMED: usize = 100;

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
pub type Records = HashMap<String, Record>;

pub fn read(globals: &Globals, session: &Session) -> Result<Records> {
    read_where(globals, session, "true")
}

/// The records of these relations, and maybe of others.
pub fn read_of(globals: &Globals, session: &Session, relations: &[Relation]) -> Result<Records> {
    if !(1..=MOST_NAMED).contains(&relations.len()) {
        return read(globals, session);
    }
    let keys: Vec<_> = relations.iter().map(|relation| quote_literal(&relation.key())).collect();
    read_where(globals, session, &format!("relation in ({})", keys.join(", ")))
}

/// The records of what may hold history. Every build asks, so this does without listing the
/// catalog, and gives none if they cannot be read.
pub fn read_history(globals: &Globals, session: &Session) -> Records {
    select(globals, session, "materialized not in ('table', 'view', 'seed')").unwrap_or_default()
}

fn read_where(globals: &Globals, session: &Session, condition: &str) -> Result<Records> {
    match session.kind_of(&table(globals))? {
        Some(_) => select(globals, session, condition),
        None => Ok(Records::new()),
    }
}

fn select(globals: &Globals, session: &Session, condition: &str) -> Result<Records> {
    let (columns, table) = ("relation, materialized, fingerprint, built_at", table(globals));
    let rows = session.query(&format!("select {columns} from {table} where {condition}"))?.rows;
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
    let text = (dialect.type_name)(&SqlType::Text);
    let create = format!(
        "create table if not exists {table}
        (relation {text}, materialized {text}, fingerprint {text}, built_at bigint)"
    );
    if !globals.target().warehouse.is_remote() {
        statements.extend([format!("create schema if not exists {}", table.sibling("")), create]);
    // A server checks the privilege to create before it looks at what exists.
    } else if session.kind_of(&table)?.is_none() {
        session.with(|connection| connection.create_schema(&table)).map_err(|error| {
            let schema = table.schema();
            Diagnostic::from(error).hint(format!("have the schema `{schema}` made for this user"))
        })?;
        session.execute(&create)?;
    }
    let statement = match dialect.has_transactions {
        true => {
            statements.push(format!("delete from {table} where relation in ({})", keys.join(", ")));
            format!("begin; {}; insert into {table} values {rows}; commit", statements.join(";"))
        }
        false => format!(
            "merge into {table} using (values {rows}) as new (r, m, f, b) on relation = r
            when matched then update set materialized = m, fingerprint = f, built_at = b
            when not matched then insert values (r, m, f, b)"
        ),
    };
    session.execute(&statement)?;
    session.catalog.record(&table, RelationKind::Table);
    Ok(())
}

//! The tables about loads: dlt's `_dlt_loads` and `_dlt_version`, and dabble's own.

use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Map, Value as Json, json};

use crate::compile::Session;
use crate::diagnostic::Result;
use crate::formats::records::DataType;
use crate::ingest::Report;
use crate::ingest::ids::{LoadId, digest};
use crate::ingest::schema::Schema;
use crate::project::ingest::{Load, SEPARATOR};
use crate::warehouse::{Relation, RelationKind, quote_literal};

const LOADS: &str = "_dlt_loads";
const VERSIONS: &str = "_dlt_version";

/// The version of dlt's format for schemas.
const ENGINE_VERSION: u32 = 11;

/// One row for each resource. The version of its format is in its name.
pub fn states(root: &Relation) -> Relation {
    Relation::new(root.database(), "_dabble", "load_state_v1")
}

/// One row for each load.
pub fn reports(root: &Relation) -> Relation {
    states(root).sibling("loads_v1")
}

/// Creates these tables ahead of the load, since transactions that each did so would conflict.
pub fn prepare(session: &Session, root: &Relation) -> Result<()> {
    static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _turn = ONE_AT_A_TIME.lock();
    let time = DataType::Timestamp;
    let tables = [
        (
            root.sibling(LOADS),
            format!(
                "load_id VARCHAR not null, schema_name VARCHAR, status BIGINT not null,
                inserted_at {time} not null, schema_version_hash VARCHAR"
            ),
        ),
        (
            root.sibling(VERSIONS),
            format!(
                "version BIGINT not null, engine_version BIGINT not null, inserted_at {time} not null,
                schema_name VARCHAR not null, version_hash VARCHAR not null, schema VARCHAR not null"
            ),
        ),
        (states(root), "relation VARCHAR, state VARCHAR".to_owned()),
        (reports(root), "relation VARCHAR, began BIGINT, report VARCHAR".to_owned()),
    ];
    let mut statements = String::new();
    for (table, columns) in &tables {
        if session.kind_of(table)?.is_none() {
            let schema = table.sibling("");
            statements += &format!(
                "create schema if not exists {schema}; create table if not exists {table} ({columns});"
            );
        }
    }
    if !statements.is_empty() {
        session.atomically(|| Ok(session.with(|connection| connection.execute(&statements))?))?;
        tables.iter().for_each(|(table, _)| session.catalog.record(table, RelationKind::Table));
    }
    Ok(())
}

pub fn insert(session: &Session, table: &Relation, values: &[&str]) -> Result<()> {
    let values: Vec<_> = values.iter().map(|value| quote_literal(value)).collect();
    Ok(session.execute(&format!("insert into {table} values ({})", values.join(", "))).map(drop)?)
}

pub fn record(
    session: &Session,
    root: &Relation,
    load: &Load,
    id: LoadId,
    schema: &Schema,
    report: &Report,
) -> Result<()> {
    let (name, now) = (&load.source.name, Timestamp::now().to_string());
    let newest = session.execute(&format!(
        "select version, version_hash, schema from {} where schema_name = {}
        order by inserted_at desc, version desc limit 1",
        root.sibling(VERSIONS),
        quote_literal(name)
    ))?;
    let newest = newest.rows.first();
    let mut hash = newest.map(|row| row[1].to_string()).unwrap_or_default();
    if newest.is_none() || !report.changes.is_empty() {
        let version = newest.and_then(|row| row[0].as_count()).unwrap_or(0) + 1;
        let earlier = newest.and_then(|row| serde_json::from_str(&row[2].to_string()).ok());
        let mut document = describe(earlier, load, schema);
        hash = digest::<32>(&(&document["tables"]).into());
        (document["version"], document["version_hash"]) = (version.into(), hash.as_str().into());
        let [version, engine] = [version, ENGINE_VERSION.into()].map(|number| number.to_string());
        let row = [&*version, &engine, &now, name, &hash, &document.to_string()];
        insert(session, &root.sibling(VERSIONS), &row)?;
    }
    insert(session, &root.sibling(LOADS), &[&id.to_string(), name, "0", &now, &hash])?;
    insert(session, &reports(root), &[&root.key(), &id.0.to_string(), &json!(report).to_string()])
}

/// The source's schema in dlt's format: the `earlier` one, with this resource's tables as they are.
fn describe(earlier: Option<Map<String, Json>>, load: &Load, schema: &Schema) -> Json {
    let mut document = json!({
        "version": 0,
        "version_hash": "",
        "engine_version": ENGINE_VERSION,
        "name": load.source.name,
        "tables": {},
        "settings": {"detections": ["iso_timestamp"]},
        "normalizers": {"names": "snake_case", "json": {"module": "dlt.common.normalizers.json.relational"}},
        "previous_hashes": [],
    });
    for (key, value) in earlier.into_iter().flatten() {
        if key != "tables" || value.is_object() {
            document[key] = value;
        }
    }
    for (name, table) in &schema.tables {
        let columns = table.columns.iter().map(|(column, it)| {
            let nullable = load.required(name).all(|required| required != column);
            let mut entry =
                json!({"name": column, "data_type": it.data_type.name(), "nullable": nullable});
            if let DataType::Decimal { precision, scale } = it.data_type {
                (entry["precision"], entry["scale"]) = (precision.into(), scale.into());
            }
            (column.clone(), entry)
        });
        let mut entry = json!({"name": name, "columns": columns.collect::<Map<_, _>>()});
        let above =
            schema.tables.keys().filter(|other| name.starts_with(&format!("{other}{SEPARATOR}")));
        match above.max() {
            Some(parent) => entry["parent"] = parent.as_str().into(),
            None => entry["resource"] = load.name.as_str().into(),
        }
        document["tables"][name] = entry;
    }
    document
}

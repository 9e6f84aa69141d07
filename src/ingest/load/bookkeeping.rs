//! The tables about loads: dlt's `_dlt_loads` and `_dlt_version`, and dabble's own.

use jiff::Timestamp;
use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json, json};

use crate::diagnostic::Result;
use crate::formats::records::DataType;
use crate::ingest::Report;
use crate::ingest::ids::digest;
use crate::ingest::schema::Schema;
use crate::ingest::site::Site;
use crate::project::ingest::{Load, SEPARATOR};
use crate::warehouse::{Relation, RelationKind, quote_literal};

const LOADS: &str = "_dlt_loads";
const VERSIONS: &str = "_dlt_version";

/// The version of dlt's format for schemas.
const ENGINE_VERSION: u32 = 11;

/// Changes to these shared tables would conflict.
static ONE_AT_A_TIME: Mutex<()> = Mutex::new(());

/// Each resource's state, in parts. The version of its format is in its name.
pub fn states(site: Site<'_>) -> Relation {
    site.own_table("load_state_v1")
}

/// One row for each load.
pub fn reports(site: Site<'_>) -> Relation {
    site.own_table("loads_v1")
}

/// Creates these tables ahead of the load, since transactions that each did so would conflict.
pub fn prepare(site: Site<'_>) -> Result<()> {
    let (session, time) = (site.session, site.type_name(DataType::Timestamp));
    let tables = [
        (
            site.table(LOADS),
            format!(
                "load_id varchar not null, schema_name varchar, status bigint not null,
                inserted_at {time} not null, schema_version_hash varchar"
            ),
        ),
        (
            site.table(VERSIONS),
            format!(
                "version bigint not null, engine_version bigint not null,
                inserted_at {time} not null, schema_name varchar not null,
                version_hash varchar not null, schema varchar not null"
            ),
        ),
        (states(site), "relation varchar, began bigint, part bigint, state varchar".to_owned()),
        (reports(site), "relation varchar, began bigint, report varchar".to_owned()),
    ];
    let _turn = ONE_AT_A_TIME.lock();
    let (mut schemas, mut statements) = (Vec::new(), String::new());
    for (table, columns) in &tables {
        if session.kind_of(table)?.is_none() {
            schemas.push(table.sibling(""));
            statements += &format!("create table if not exists {table} ({columns});");
        }
    }
    if statements.is_empty() {
        return Ok(());
    }
    schemas.dedup();
    let create = || {
        session.atomically(|| {
            site.take_turn("")?;
            session.with(|it| schemas.iter().try_for_each(|schema| it.create_schema(schema)))?;
            site.execute(&statements)
        })
    };
    // Where there are no turns to take, a failure may mean that another process got there first.
    create().or_else(|_| create())?;
    tables.iter().for_each(|(table, _)| session.catalog.record(table, RelationKind::Table));
    Ok(())
}

/// What one load adds to these tables.
#[derive(Serialize, Deserialize)]
pub struct Entry {
    pub report: Report,
    source: String,
    /// Microseconds since 1970.
    at: i64,
    schema_hash: String,
    /// The number and the text of a new version of the source's schema.
    version: Option<(u64, String)>,
}

impl Entry {
    pub fn new(site: Site<'_>, schema: &Schema, report: Report) -> Result<Self> {
        let source = site.load.source.name.clone();
        let newest = site.query(&format!(
            "select version, version_hash, schema from {} where schema_name = {}
            order by inserted_at desc, version desc limit 1",
            site.table(VERSIONS),
            quote_literal(&source)
        ))?;
        let newest = newest.rows.first();
        let mut schema_hash = newest.map(|row| row[1].to_string()).unwrap_or_default();
        let version = (newest.is_none() || !report.changes.is_empty()).then(|| {
            let version = newest.and_then(|row| row[0].as_count()).unwrap_or(0) + 1;
            let earlier = newest.and_then(|row| serde_json::from_str(&row[2].to_string()).ok());
            let mut document = describe(earlier, site.load, schema);
            schema_hash = digest::<32>(&(&document["tables"]).into());
            document["version"] = version.into();
            document["version_hash"] = schema_hash.as_str().into();
            (version, document.to_string())
        });
        Ok(Self { report, source, at: Timestamp::now().as_microsecond(), schema_hash, version })
    }

    pub fn record(&self, site: Site<'_>) -> Result<()> {
        let [source, hash, id, key] =
            [&self.source, &self.schema_hash, &self.report.load_id, &site.root.key()]
                .map(|text| quote_literal(text));
        let (at, began) = (site.instant(self.at), self.report.began);
        if let Some((version, document)) = &self.version {
            let document = quote_literal(document);
            let row = format!("{version}, {ENGINE_VERSION}, {at}, {source}, {hash}, {document}");
            let is_it = format!("t.version_hash = {hash} and t.inserted_at = {at}");
            insert(site, &site.table(VERSIONS), &row, &is_it)?;
        }
        let row = format!("{id}, {source}, 0, {at}, {hash}");
        insert(site, &site.table(LOADS), &row, &format!("t.load_id = {id}"))?;
        let row = format!("{key}, {began}, {}", quote_literal(&json!(self.report).to_string()));
        insert(site, &reports(site), &row, &format!("t.relation = {key} and t.began = {began}"))
    }
}

/// Outside a transaction this may be done twice, so it looks for a row `t` that `is_it`.
fn insert(site: Site<'_>, table: &Relation, row: &str, is_it: &str) -> Result<()> {
    if site.session.dialect.has_transactions {
        return site.execute(&format!("insert into {table} values ({row})"));
    }
    let _turn = ONE_AT_A_TIME.lock();
    site.execute(&format!(
        "merge into {table} t using (select 1 as one) n on {is_it}
        when not matched then insert values ({row})"
    ))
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
        "normalizers": {
            "names": "snake_case",
            "json": {"module": "dlt.common.normalizers.json.relational"},
        },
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

//! A project that stores data in every way there is, and a way to compare its states.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use crate::support::Project;

const FILES: &str = "
    === sources/s.yml
    schema: raw
    files: {base_path: data}
    resources:
      - {name: replaced, path: all.jsonl}
      - {name: appended, path: 'day_*.jsonl', write_disposition: append}
      - {name: cursored, path: all.jsonl, incremental: {cursor_path: day}}
      - {name: merged, path: all.jsonl, write_disposition: merge, primary_key: id}
      - name: upserted
        path: all.jsonl
        write_disposition: {disposition: merge, strategy: upsert}
        primary_key: id
      - name: inserted
        path: all.jsonl
        write_disposition: {disposition: merge, strategy: insert-only}
        primary_key: id
      - {name: versioned, path: all.jsonl, write_disposition: {disposition: merge, strategy: scd2}}
    === models/viewed.sql
    select id, day, amount, day::timestamp as seen_at from {{ source('s', 'merged') }}
    === models/tabled.sql
    {{ config(materialized='table', post_hook='update {{ this }} set amount = -amount') }}
    from {{ ref('viewed') }}
    === models/grown.sql
    {{ config(materialized='incremental', incremental_strategy='append') }}
    from {{ ref('viewed') }}
    {% if is_incremental() %} where day > (select max(day) from {{ this }}) {% endif %}
    === models/keyed.sql
    {{ config(materialized='incremental', unique_key='id') }}
    from {{ ref('tabled') }}
    === models/widened.sql
    {{ config(materialized='incremental', incremental_strategy='merge', unique_key='id',
        on_schema_change='append_new_columns') }}
    select * exclude (_dlt_id, _dlt_load_id) from {{ source('s', 'replaced') }}
    === snapshots/history.sql
    {% snapshot history %}
    {{ config(unique_key='id', strategy='timestamp', updated_at='seen_at') }}
    from {{ ref('viewed') }}
    {% endsnapshot %}";

/// A digest of each table's columns and rows. A load's child tables count as part of its table.
pub type State = BTreeMap<String, String>;

pub fn project() -> Project {
    let project = Project::new(FILES);
    write_day(&project, 1);
    project
}

/// Each day changes half of the records, adds as many, and brings a new column.
pub fn write_day(project: &Project, day: usize) {
    let record = |id: usize| {
        let (day, amount) = if id < 500 { (1, id) } else { (day, id * day) };
        let tags = format!(r#"[{{"tag": "{amount}"}}, {{"tag": "x"}}]"#);
        format!(
            r#"{{"id": {id}, "day": "2024-01-0{day}", "amount": {amount}, "only_{day}": 1, "tags": {tags}}}"#
        )
    };
    let records: Vec<_> = (0..500 + 500 * day).map(record).collect();
    project.write("data/all.jsonl", records.join("\n"));
    project.write(&format!("data/day_{day}.jsonl"), records.join("\n"));
    project.write("seeds/seeded.csv", format!("day\n{}", format!("{day}\n").repeat(1000)));
}

/// Reads a copy, since opening the file itself would tidy it up.
pub fn state(folder: &Path) -> State {
    let copy = tempfile::tempdir().unwrap();
    for name in ["p.duckdb", "p.duckdb.wal"].into_iter().filter(|it| folder.join(it).exists()) {
        fs::copy(folder.join(name), copy.path().join(name)).unwrap();
    }
    let database = duckdb::Connection::open(copy.path().join("p.duckdb")).unwrap();
    // What differs from run to run is left out, except for whether a version has ended.
    let listing = "select table_schema || '.' || table_name, string_agg(
            if(column_name = '_dlt_valid_to', '_dlt_valid_to is null', '\"' || column_name || '\"'),
            ', ' order by column_name)
        from information_schema.columns join information_schema.tables using (table_schema, table_name)
        where table_type = 'BASE TABLE' and table_schema not like '\\_%' escape '\\'
          and not starts_with(table_name, '_')
          and (not starts_with(column_name, '_') and column_name <> 'dbt_scd_id' or column_name = '_dlt_valid_to')
        group by 1 order by 1";
    let mut listing = database.prepare(listing).unwrap();
    let mut state = State::new();
    for table in listing.query_map([], |row| <(String, String)>::try_from(row)).unwrap() {
        let (table, columns) = table.unwrap();
        let digest =
            format!("select concat(count(*), ':', sum(hash({columns})), ' ') from {table}");
        let digest: String = database.query_row(&digest, [], |row| row.get(0)).unwrap();
        *state.entry(table.split("__").next().unwrap().to_owned()).or_default() += &digest;
    }
    state
}

/// Gives the number of tables that are new.
#[track_caller]
pub fn assert_old_or_new(found: &State, old: &State, new: &State, when: &str) -> usize {
    for table in found.keys().chain(old.keys()) {
        let [found, old, new] = [found, old, new].map(|state| state.get(table));
        assert!(
            found == old || found == new,
            "{when}: {table} is {found:?}, not {old:?} or {new:?}"
        );
    }
    found.iter().filter(|(table, digest)| old.get(*table) != Some(digest)).count()
}

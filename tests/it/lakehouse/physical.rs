use super::{Engine, Lake};

const ROWS: &str = "select * from (values
    (3, 'b', date '2024-02-01', 'red fox'), (1, 'a', date '2024-01-05', 'blue hen'), (2, 'b', date '2024-01-09', 'red hen')
) as t (id, kind, day, words)";

fn with_models(engine: Engine, models: &[(&str, &str)]) -> Lake {
    let lake = Lake::new(engine, "");
    for (name, config) in models {
        let sql = format!("{{{{ config({config}) }}}} {ROWS}");
        lake.write(&format!("models/{name}.sql"), sql.replace("SCHEMA", &lake.schema));
    }
    lake
}

const INDEXES: &str = "materialized='table', indexes=[
    {'columns': ['id'], 'unique': true}, {'columns': ['kind'], 'type': 'hash'},
    {'columns': ['id'], 'type': 'bloomfilter'}, {'columns': 'words', 'type': 'inverted'},
    {'columns': ['words'], 'type': 'vector'}]";

const PARTITIONED: [(&str, &str); 3] = [
    ("by_kind", "materialized='incremental', partition_by='KIND', clustered_by=['id'], buckets=2"),
    ("by_month", "materialized='table', partition_by=['months(day)']"),
    ("sorted", "materialized='table', clustered_by='id'"),
];

fn warnings(lake: &Lake) -> Vec<String> {
    let output = lake.run("run").expect(0);
    let lines = output.stderr.lines().chain(output.stdout.lines());
    lines.filter_map(|line| Some(line.strip_prefix("warning: ")?.to_owned())).collect()
}

#[test]
fn duckdb_sorts_and_indexes_and_names_once_what_it_lacks() {
    let granted = "materialized='table', grants={'select': ['analyst']}";
    let others = [("indexed", INDEXES), ("also_indexed", INDEXES), ("a", granted), ("b", granted)];
    let lake = with_models(Engine::DuckDb, &[&PARTITIONED[..], &others].concat());
    assert_eq!(
        warnings(&lake),
        [
            "an index of type `bloomfilter` has no effect on duckdb",
            "`buckets` has no effect on duckdb",
            "`grants` has no effect on duckdb",
            "an index of type `inverted` has no effect on duckdb",
            "an index of type `vector` has no effect on duckdb",
        ]
    );
    let stored = |table| lake.elsewhere(&format!("select id from SCHEMA.{table} order by rowid"));
    assert_eq!(["by_kind", "by_month", "sorted"].map(stored), ["1 | 2 | 3"; 3]);
    let indexes = "select is_unique from duckdb_indexes() where table_name = 'indexed' order by 1";
    assert_eq!(lake.elsewhere(indexes), "false | true");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn postgres_partitions_and_indexes() {
    let lake = with_models(Engine::Postgres, &[&PARTITIONED[..], &[("indexed", INDEXES)]].concat());
    lake.write("models/reader.sql", "select * from {{ ref('by_month') }}");
    lake.ok("run");
    assert_eq!(warnings(&lake), ["an index of type `vector` has no effect on postgres"]);
    let leaves = |table| {
        lake.elsewhere(&format!(
            "select count(*) from pg_partition_tree('SCHEMA.{table}') where isleaf"
        ))
    };
    // Two values and the default, in two buckets each; two months and the default.
    assert_eq!(["by_kind", "by_month"].map(leaves), ["6", "3"]);
    let apart = "select count(*), count(distinct tableoid) from SCHEMA.by_month";
    assert_eq!(lake.elsewhere(apart), "3,2");
    assert_eq!(lake.elsewhere("insert into SCHEMA.by_kind (id, kind) values (9, 'z'); select count(*) from SCHEMA.by_kind"), "7");
    assert_eq!(lake.elsewhere("select id from SCHEMA.sorted order by ctid"), "1 | 2 | 3");
    let methods = "select substring(indexdef from 'USING .*') from pg_indexes where tablename = 'indexed' order by 1";
    assert_eq!(
        lake.elsewhere(methods).replace('"', ""),
        "USING brin (id int4_bloom_ops) | USING btree (id) \
        | USING gin (to_tsvector('simple'::regconfig, words)) | USING hash (kind)"
    );
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn postgres_grants_and_revokes() {
    let config = "materialized='incremental', grants={'select': var('to'), 'insert': 'SCHEMA_a'}";
    let lake = with_models(Engine::Postgres, &[("t", config)]);
    lake.elsewhere("create role SCHEMA_a; create role SCHEMA_b");
    let held = |vars: &str| {
        lake.run_args(&["run", "--vars", &vars.replace("SCHEMA", &lake.schema)]).expect(0);
        lake.elsewhere(
            "select has_table_privilege('SCHEMA_a', 'SCHEMA.t', 'select'),
            has_table_privilege('SCHEMA_b', 'SCHEMA.t', 'select'),
            has_table_privilege('SCHEMA_a', 'SCHEMA.t', 'insert')",
        )
    };
    assert_eq!(held("{to: [SCHEMA_a]}"), "true,false,true");
    assert_eq!(held("{to: [SCHEMA_B]}"), "false,true,true");
    assert_eq!(held("{to: [public]}"), "true,true,true");
}

#[test]
#[ignore = "needs a Trino server"]
fn trino_partitions_and_names_once_what_it_lacks() {
    let indexed = "materialized='table', grants={'select': 'x'}, indexes=[{'columns': ['id']}]";
    let lake = with_models(Engine::Trino, &[&PARTITIONED[..], &[("indexed", indexed)]].concat());
    assert_eq!(
        warnings(&lake),
        ["an index of type `btree` has no effect on trino", "`grants` has no effect on trino"]
    );
    let made = |table| lake.elsewhere(&format!("show create table SCHEMA.{table}"));
    assert!(made("by_kind").contains("partitioning = ARRAY['kind','bucket(id, 2)']"));
    assert!(made("sorted").contains("sorted_by = ARRAY['id ASC NULLS FIRST']"));
    assert_eq!(lake.elsewhere(r#"select count(*) from SCHEMA."by_month$partitions""#), "2");
}

#[test]
fn wrong_layouts_are_placed() {
    for (config, code, message) in [
        ("partition_by='kinds'", 1, "did you mean `kind`?"),
        ("partition_by='weeks(day)'", 2, "`weeks(day)` is not something to partition by"),
        ("buckets=4", 2, "`buckets` needs `clustered_by`"),
        ("clustered_by='id', buckets=0", 2, "`buckets` must be from 1 to 1024"),
        ("indexes=[{'column': 'id'}]", 2, "each of `indexes` needs `columns`"),
        ("indexes=[{'columns': 'id', 'type': 'bloom_filter'}]", 2, "did you mean `bloomfilter`?"),
        ("partition_by={'field': 'day'}", 0, "as a mapping has no effect"),
    ] {
        let lake =
            with_models(Engine::DuckDb, &[("m", &format!("materialized='table', {config}"))]);
        lake.run("run").expect(code).says(message).says("models/m.sql:1");
    }
}

on!(optimizing_compacts_and_keeps_the_rows: duckdb postgres trino);
fn optimizing_compacts_and_keeps_the_rows(engine: Engine) {
    let lake = with_models(engine, &[("t", "materialized='incremental', partition_by='kind'")]);
    lake.ok("run");
    lake.ok("run");
    let output =
        lake.operate("optimize_table", "{relation: SCHEMA.t, where: \"kind = 'b'\"}").expect(0);
    match engine {
        Engine::DuckDb => drop(output.says("compacted the file; `where` has no effect")),
        Engine::Postgres => {
            let analyzed = "select sum(reltuples) from pg_class
                where relnamespace = 'SCHEMA'::regnamespace and relkind = 'r' and reltuples > 0";
            assert_eq!(lake.elsewhere(analyzed), "4.0");
        }
        Engine::Trino => {
            let files =
                r#"select kind, count(distinct "$path") from SCHEMA.t group by 1 order by 1"#;
            assert_eq!(lake.elsewhere(files), "a,2 | b,1");
        }
    }
    lake.operate("optimize_table", "{relation: t, where: kinds = 1}").expect(1).says("kinds");
    lake.edit(
        "models/t.sql",
        "partition_by",
        "post_hook='{{ optimize_table(this) }}', partition_by",
    );
    lake.run("run").expect(0).says("optimized");
    assert_eq!(lake.elsewhere("select count(*) from SCHEMA.t"), "9");
}

use jiff::Timestamp;

use super::{Engine, Lake};

const PRICES: &str = "
    === models/prices.sql
    {{ config(materialized='table', time_travel='7d') }} select {{ var('price', 1) }} as price
    === models/earlier.sql
    {{ config(materialized='clone', source='SCHEMA.prices', at_timestamp=var('at', none)) }}";

const LOG: &str = "
    === models/log.sql
    {{ config(materialized='incremental') }} select {{ var('n', 1) }} as n
    === models/plain.sql
    {{ config(materialized='table') }} select 1 as n";

fn run_with(lake: &Lake, line: &str, vars: &str) -> crate::support::Output {
    lake.run_args(&[&line.split(' ').collect::<Vec<_>>()[..], &["--vars", vars]].concat())
}

fn clone_at(lake: &Lake, at: impl std::fmt::Display) -> crate::support::Output {
    run_with(lake, "run --select earlier", &format!("{{at: \"{at}\"}}"))
}

on!(a_clone_holds_its_source_as_it_is_or_was: duckdb postgres trino);
fn a_clone_holds_its_source_as_it_is_or_was(engine: Engine) {
    let lake = Lake::new(engine, PRICES);
    let (cloned, before_all) =
        (|| lake.elsewhere("select * from SCHEMA.earlier"), Timestamp::now());
    lake.ok("run --select +earlier");
    let between = Timestamp::now();
    run_with(&lake, "run --select prices", "{price: 2}").expect(0);
    assert_eq!(cloned(), "1");
    clone_at(&lake, "current_timestamp()").expect(0);
    assert_eq!(cloned(), "2");
    clone_at(&lake, format!("'{}'", between.strftime("%Y-%m-%d %H:%M:%S%.f"))).expect(0);
    assert_eq!(cloned(), "1");
    clone_at(&lake, before_all).expect(1).says("nothing is kept").says("its versions start at");
    assert_eq!(cloned(), "1");

    lake.operate("restore_table", "{relation: prices, version: 1}").expect(0);
    assert_eq!(lake.elsewhere("select * from SCHEMA.prices"), "1");
    lake.operate("restore_table", "{relation: prices, version: 2}").expect(0);
    assert_eq!(lake.elsewhere("select * from SCHEMA.prices"), "2");
}

on!(a_time_that_is_not_known_is_an_error: duckdb postgres);
fn a_time_that_is_not_known_is_an_error(engine: Engine) {
    let lake = Lake::new(engine, PRICES);
    lake.ok("run --select prices");
    lake.ok("run --select prices");
    lake.elsewhere("update SCHEMA.prices set price = 5");
    let unknown = Timestamp::now();
    clone_at(&lake, unknown).expect(1).says("it was changed unrecorded");
    // What dabble itself runs is recorded.
    lake.rows("update {{ ref('prices') }} set price = 6");
    let known = Timestamp::now();
    lake.ok("run --select prices");
    clone_at(&lake, unknown).expect(1).says("is not known");
    clone_at(&lake, known).expect(0);
    assert_eq!(lake.elsewhere("select * from SCHEMA.earlier"), "6");
    clone_at(&lake, "2999-01-01").expect(1).says("has not come yet");
    clone_at(&lake, "last tuesday").expect(1).says("is not a time").says("earlier.sql:1");

    let listed = lake.operate("show_tables_history", "{schema: SCHEMA}").expect(0).stdout;
    let rows = listed.lines().filter(|line| line.contains(".prices"));
    let causes: Vec<_> = rows
        .map(|line| line.split_whitespace().find(|it| ["written", "found"].contains(it)).unwrap())
        .collect();
    assert_eq!(causes, ["written", "found", "written", "written"], "{listed}");
}

on!(what_a_full_refresh_or_a_drop_would_lose_is_kept: duckdb postgres trino);
fn what_a_full_refresh_or_a_drop_would_lose_is_kept(engine: Engine) {
    let lake = Lake::new(engine, LOG);
    let log = || lake.elsewhere("select n from SCHEMA.log order by n");
    lake.ok("run");
    run_with(&lake, "run --select log", "{n: 2}").expect(0);
    run_with(&lake, "run --full-refresh", "{n: 3}").expect(0);
    lake.operate("drop_object", "{relation: SCHEMA.log, type: table}").expect(0);
    lake.run_args(&["query", "select * from {{ ref('log') }}"]).expect(1);
    let listed = lake.operate("show_tables_history", "{schema: SCHEMA}").expect(0);
    assert!(!listed.says("before a full refresh").says("dropped").stdout.contains("plain"));

    lake.operate("undrop", "{relation: log}").expect(0);
    assert_eq!(log(), "3");
    lake.operate("undrop", "{relation: log}").expect(1).says("exists");
    lake.operate("restore_table", "{relation: log, version: 1}").expect(0);
    assert_eq!(log(), "1 | 2");
}

on!(views_and_tables_dropped_by_a_query_come_back: duckdb postgres);
fn views_and_tables_dropped_by_a_query_come_back(engine: Engine) {
    let lake = Lake::new(engine, "");
    lake.elsewhere(
        "create table SCHEMA.t as select 7 as n; create view SCHEMA.v as select * from SCHEMA.t",
    );
    lake.operate("drop_object", "{relation: SCHEMA.v}").expect(0);
    lake.rows(&format!("drop table if exists {}.t", lake.schema));
    lake.operate("undrop", "{relation: SCHEMA.t}").expect(0);
    lake.operate("undrop", "{relation: SCHEMA.v}").expect(0);
    assert_eq!(lake.elsewhere("update SCHEMA.t set n = 8; select * from SCHEMA.v"), "8");
    lake.operate("undrop", "{relation: SCHEMA.other}").expect(1).says("nothing is kept");
    lake.operate("drop_object", "{relation: 't; drop table v'}").expect(1).says("is not the name");
}

on!(a_load_comes_back_with_its_children_and_its_cursor: duckdb postgres trino);
fn a_load_comes_back_with_its_children_and_its_cursor(engine: Engine) {
    let lake = Lake::new(
        engine,
        "
        === sources/shop.yml
        name: shop
        schema: SCHEMA
        files: {base_path: .}
        resources: [{name: orders, path: orders.jsonl, primary_key: id, incremental: {cursor_path: id}}]",
    );
    let offer = |ids: &[u32]| {
        let record = |id| format!("{{\"id\": {id}, \"lines\": [{{\"n\": {id}}}]}}\n");
        lake.write("orders.jsonl", ids.iter().map(record).collect::<String>());
    };
    let loaded = || {
        lake.elsewhere(
            "select id, n from SCHEMA.orders o full join SCHEMA.orders__lines l
            on l._dlt_parent_id = o._dlt_id order by id",
        )
    };
    offer(&[1]);
    lake.ok("ingest");
    offer(&[3]);
    lake.ok("ingest --full-refresh");
    lake.operate("restore_table", "{relation: shop.orders, version: 1}").expect(0);
    assert_eq!(loaded(), "1,1");
    // The cursor of the full refresh would pass over 2.
    offer(&[2, 3]);
    lake.ok("ingest");
    assert_eq!(loaded(), "1,1 | 2,2 | 3,3");
}

on!(a_loaded_table_travels_in_time: duckdb postgres trino);
fn a_loaded_table_travels_in_time(engine: Engine) {
    let lake = Lake::new(engine, PRICES);
    std::fs::remove_file(lake.dir().join("models/prices.sql")).unwrap();
    let resources = "[{name: prices, path: prices.csv, time_travel: 7d}]";
    let source = format!(
        "{{name: shop, schema: {}, files: {{base_path: .}}, resources: {resources}}}",
        lake.schema
    );
    lake.write("sources/shop.yml", source);
    lake.write("prices.csv", "price\n1\n");
    lake.ok("ingest");
    let between = Timestamp::now();
    lake.write("prices.csv", "price\n2\n");
    lake.ok("ingest");
    clone_at(&lake, between).expect(0);
    assert_eq!(lake.elsewhere("select price from SCHEMA.earlier"), "1");
    lake.operate("restore_table", "{relation: shop.prices, version: 1}").expect(0);
    assert_eq!(lake.elsewhere("select price from SCHEMA.prices"), "1");
}

const COPIES: &str =
    "select count(*) from duckdb_tables() where regexp_matches(table_name, '^kept_.*_v1_')";

#[test]
fn versions_go_when_their_time_is_up() {
    let lake = Lake::new(Engine::DuckDb, &PRICES.replace("7d", "1 microsecond"));
    lake.ok("run --select prices");
    let first = Timestamp::now();
    run_with(&lake, "run --select prices", "{price: 2}").expect(0);
    clone_at(&lake, first).expect(1).says("nothing is kept");
    lake.operate("restore_table", "{relation: prices, version: 1}").expect(1).says("no version 1");
    lake.operate("show_tables_history", "{}").expect(0);
    assert_eq!(lake.elsewhere(COPIES), "1");
}

#[test]
fn what_is_kept_unasked_is_bounded_in_size() {
    let lake = Lake::new(Engine::DuckDb, &LOG.replace("as n\n", "as n from range(8000000)\n"));
    for _ in 0..4 {
        lake.ok("run --full-refresh --select log");
    }
    assert_eq!(lake.elsewhere(COPIES), "2");
    lake.operate("restore_table", "{relation: log, version: 1}").expect(1).says("no version 1");
}

#[test]
fn plain_tables_and_those_that_opt_out_keep_nothing() {
    let lake = Lake::new(
        Engine::DuckDb,
        &LOG.replace("'incremental'", "'incremental', time_travel=false"),
    );
    lake.ok("run");
    lake.ok("run --full-refresh");
    let schemas = "select count(*) from duckdb_schemas() where schema_name like '%lakehouse%'";
    assert_eq!(lake.elsewhere(schemas), "0");
    lake.edit("models/log.sql", "false", "'a week'");
    lake.run("run").expect(2).says("`time_travel` cannot be `a week`").says("log.sql:1");
}

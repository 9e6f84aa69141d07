//! What people do by accident loses nothing, and is explained.

use jiff::Timestamp;

use super::{AUDIT, Engine, Lake};

on!(an_incremental_model_that_loses_its_config_is_kept: duckdb postgres);
fn an_incremental_model_that_loses_its_config_is_kept(engine: Engine) {
    let lake = Lake::new(engine, "");
    lake.write("models/log.sql", "{{ config(materialized='incremental') }} select 1 as n");
    lake.ok("run");
    lake.ok("run");
    lake.write("models/log.sql", "select 2 as n");
    lake.run("run").expect(0).says("which was built as incremental");
    lake.ok("run");
    lake.operate("restore_table", "{relation: log, version: 2}").expect(1).says("no version 2");
    lake.operate("restore_table", "{relation: log, version: 1}").expect(0);
    assert_eq!(lake.elsewhere("select n from SCHEMA.log"), "1 | 1");
}

on!(a_table_has_no_rows_at_a_time_when_it_was_dropped: duckdb postgres);
fn a_table_has_no_rows_at_a_time_when_it_was_dropped(engine: Engine) {
    let lake = Lake::new(engine, "");
    lake.write(
        "models/t.sql",
        "{{ config(materialized='table', time_travel='7d') }} select 1 as n",
    );
    lake.ok("run");
    lake.rows(&format!("drop table {}.t", lake.schema));
    let config = format!("materialized='clone', source='t', at_timestamp='{}'", Timestamp::now());
    lake.write("models/earlier.sql", format!("{{{{ config({config}) }}}}"));
    lake.run("run").expect(1).says("is not known");
}

on!(an_undropped_table_has_its_keys_defaults_and_indexes: duckdb postgres);
fn an_undropped_table_has_its_keys_defaults_and_indexes(engine: Engine) {
    let lake = Lake::new(engine, "");
    lake.elsewhere(
        "create table SCHEMA.t (id integer primary key, \"It's\" varchar not null default 'x', n integer);
        create unique index by_n on SCHEMA.t (n); insert into SCHEMA.t values (1, 'a', 1)",
    );
    lake.operate("drop_object", "{relation: SCHEMA.t}").expect(0);
    let told = lake.operate("undrop", "{relation: SCHEMA.t}").expect(0).stdout;
    assert!(!told.contains("without"), "{told}");
    for row in ["1, 'b', 2", "2, null, 2", "2, 'b', 1"] {
        let insert = format!("insert into {}.t values ({row})", lake.schema);
        lake.run_args(&["query", &insert]).expect(1).says("onstraint");
    }
    lake.elsewhere("insert into SCHEMA.t (id) values (2)");
    assert_eq!(lake.elsewhere("select * from SCHEMA.t order by id"), "1,a,1 | 2,x,");
}

on!(dropped_views_and_schemas_come_back: duckdb postgres);
fn dropped_views_and_schemas_come_back(engine: Engine) {
    let lake = Lake::new(engine, "");
    lake.elsewhere(
        "create table SCHEMA.t as select 7 as n; create view SCHEMA.v as select * from SCHEMA.t",
    );
    lake.rows(&format!("drop view {}.v", lake.schema));
    lake.rows(&format!("drop schema {} cascade", lake.schema));
    lake.operate("undrop", "{relation: SCHEMA.t}").expect(0);
    lake.operate("undrop", "{relation: SCHEMA.v}").expect(0);
    assert_eq!(lake.elsewhere("select * from SCHEMA.v"), "7");
}

on!(a_table_that_a_view_needs_is_not_dropped: postgres);
fn a_table_that_a_view_needs_is_not_dropped(engine: Engine) {
    let lake = Lake::new(engine, "");
    lake.elsewhere("create table SCHEMA.t (n integer); create view SCHEMA.v as table SCHEMA.t");
    lake.operate("drop_object", "{relation: SCHEMA.t}").expect(1).says("drop that first");
    lake.operate("restore_table", "{relation: SCHEMA.t, version: 1}").expect(1).says("no version");
}

on!(a_drop_that_fails_keeps_no_version: duckdb postgres);
fn a_drop_that_fails_keeps_no_version(engine: Engine) {
    let (lake, history) = (Lake::new(engine, ""), "run-operation show_tables_history");
    lake.write(
        "models/t.sql",
        "{{ config(materialized='table', time_travel='7d') }} select 1 as n",
    );
    lake.write("models/u.sql", "{{ config(materialized='table') }} select 2 as n");
    lake.ok("run");
    let before = lake.ok(history);
    let query = |sql: &str| lake.run_args(&["query", &sql.replace("SCHEMA", &lake.schema)]);
    for table in ["t", "u"] {
        assert!(!query(&format!("drop view SCHEMA.{table}")).expect(1).stdout.contains("kept"));
    }
    assert_eq!(lake.ok(history), before);
    query("begin; drop table SCHEMA.u; commit; select no_such_column").expect(1);
    lake.operate("undrop", "{relation: u}").expect(0);
    assert_eq!(lake.elsewhere("select * from SCHEMA.u"), "2");
}

#[test]
fn only_an_object_of_the_named_type_is_dropped() {
    let lake = Lake::new(Engine::DuckDb, "");
    lake.write("models/t.sql", "{{ config(materialized='table') }} select 1 as n");
    lake.write("models/d.sql", "{{ config(materialized='dynamic_table') }} from {{ ref('t') }}");
    lake.ok("run");
    let drop =
        |name, kind| lake.operate("drop_object", &format!("{{relation: {name}, type: {kind}}}"));
    for kind in ["view", "dynamic_table", "stream"] {
        drop("t", kind).expect(1).says("is a table, and not of type");
    }
    assert_eq!(lake.elsewhere("select * from SCHEMA.t"), "1");
    drop("d", "dynamic_table").expect(0).says("dropped");
    drop("t", "TABLE").expect(0).says("dropped");
}

#[test]
fn a_stream_gives_an_update_that_a_collation_hides() {
    let lake = Lake::new(Engine::DuckDb, AUDIT);
    lake.elsewhere(
        "create table SCHEMA.orders (id integer, name varchar collate nocase, term interval);
        insert into SCHEMA.orders values (1, 'a', null), (2, 'b', '1 month'), (3, 'c', null)",
    );
    lake.ok("run");
    lake.elsewhere(
        "update SCHEMA.orders set name = 'A' where id = 1;
        delete from SCHEMA.orders where id = 2; insert into SCHEMA.orders values (2, 'b', '30 days')",
    );
    lake.ok("run");
    assert_eq!(lake.said("audit"), "consumed 4 changes");
}

#[test]
fn a_stream_that_is_given_another_table_counts_on() {
    let lake = Lake::new(Engine::DuckDb, AUDIT);
    lake.elsewhere(
        "create table SCHEMA.orders as select 1 id; create table SCHEMA.sales as select 2 id",
    );
    lake.ok("run");
    lake.edit("models/sources.yml", ".orders", ".sales");
    lake.ok("run");
    let versions = "select id, __commit_version from SCHEMA.audit order by id";
    assert_eq!(lake.elsewhere(versions), "1,1 | 2,2");
}

#[test]
fn settings_as_other_tools_spell_them_are_explained() {
    let lake = Lake::new(Engine::DuckDb, "");
    lake.write("models/t.sql", "select 1 as n");
    let parse = |config: &str| {
        lake.write("models/m.sql", format!("{{{{ config({config}) }}}} select 1 as n"));
        lake.run("parse")
    };
    parse("materialized='dynamic_table', target_lag='5 minutes'")
        .expect(0)
        .says("`target_lag` has no effect")
        .says("write `refresh_interval`");
    parse("materialized='dynamic_table', refresh_interval='DOWNSTREAM'")
        .expect(2)
        .says("with none");
    parse("materialized='table', refresh_interval='5 MINUTE'").expect(2).says("only a dynamic");
    parse("materialized='clone', source=ref('t')").expect(2).says("write the name alone");
}

//! SQL assets, jobs, Python models and the docs site's figures.

use super::Engine;

on_every_engine!(a_script_s_table_is_read_and_measured, a_job_retries_checks_and_resumes);

fn a_script_s_table_is_read_and_measured(engine: Engine) {
    let target = engine.project(
        "
        === scripts/make.sql
        drop table if exists {{ this }};
        create table {{ this }} as select 1 as id;
        insert into {{ this }} values (2);
        === models/total.sql
        {{ config(materialized='table') }} select sum(id) as total from {{ ref('made') }}
        === dabble.yml
        assets: [{name: made, sql: scripts/make.sql, produces: '{{ target.schema }}.ids'}]
        ",
    );
    target.ok("build");
    assert_eq!(target.rows("select * from $.total"), "3");
    target.ok("docs generate");
    let page = target.read("target/index.html");
    assert!(page.contains(r#""rows":2,"#));
    assert_eq!(page.contains(r#""bytes":null"#), engine == Engine::Trino);
}

fn a_job_retries_checks_and_resumes(engine: Engine) {
    let target = engine.project(
        r#"
        === models/input.sql
        {{ config(materialized='table') }} select 1 as id
        === models/total.sql
        {{ config(materialized='table') }} select sum(nope) as total from {{ ref('input') }}
        === dabble.yml
        jobs:
          - name: j
            steps:
              - {name: make, run: build, retries: 1, retry_delay: 0s}
              - {name: verify, query: "select total = 2 as ok from {{ ref('total') }}"}
              - {name: publish, command: echo $DABBLE_SCHEMA > published}
          - {name: writes, steps: [{name: s, query: "delete from {{ ref('total') }}"}]}
        "#,
    );
    assert!(target.run("job run j").expect(1).stdout.contains("make (attempt 2)"));
    target.edit("models/total.sql", "nope", "id");
    assert!(target.run("job run j --resume").expect(1).stdout.contains("`ok` is false"));
    target.edit("models/input.sql", "select 1", "select 2");
    target.ok("job run j --resume");
    assert_eq!(target.read("published").trim(), target.schema);
    target.run("job run writes").expect(1);
    assert_eq!(target.rows("select * from $.total"), "2");
}

fn python_adds_rows(engine: Engine) {
    let target = engine.project(
        r#"
        === models/input.sql
        select 1 as id, 'é' as item, date '2024-01-31' as day, cast(1.5 as decimal(5, 2)) as net
        === models/log.py
        def model(dbt, session):
            dbt.config(materialized="incremental")
            last = f"(select max(id) from {dbt.this})" if dbt.is_incremental else 0
            return dbt.ref("input").project(f"id + {last} as id, item, day, net")
        "#,
    );
    let python = std::env::var("DABBLE_TEST_PYTHON").expect("DABBLE_TEST_PYTHON is set");
    target.write(".env", format!("DABBLE_PYTHON={python}"));
    target.ok("build");
    target.ok("build");
    let rows = target.rows("select * from $.log order by id");
    assert_eq!(rows, "1,é,2024-01-31,1.50 | 2,é,2024-01-31,1.50");
    assert_eq!(target.relations(), "input | log");
}

#[test]
#[ignore = "needs a PostgreSQL server, and Python with duckdb"]
fn python_adds_rows_on_postgres() {
    python_adds_rows(Engine::Postgres);
}

#[test]
#[ignore = "needs a Trino server, and Python with duckdb"]
fn python_adds_rows_on_trino() {
    python_adds_rows(Engine::Trino);
}

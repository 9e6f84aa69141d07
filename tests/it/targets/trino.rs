//! What only Trino has: workers, table properties, and statements that outlive their client.

use std::process::Stdio;

use super::Engine;
use crate::support::Terminal;

/// Takes hours, and reads no table.
pub const ENDLESS: &str = "select sum(a * b % (c + 1)) from unnest(sequence(1, 10000)) x (a),
    unnest(sequence(1, 10000)) y (b), unnest(sequence(1, 10000)) z (c)";

#[test]
#[ignore = "needs a Trino server with a separate worker"]
fn the_worker_does_the_work() {
    let target = Engine::Trino.project(
        "
        === seeds/raw.csv
        shop,sold
        a,1
        a,2
        b,4
        === models/totals.sql
        {{ config(materialized='table', properties={'partitioning': \"array['shop']\"}) }}
        select shop, sum(sold) as sold from {{ ref('raw') }} group by 1",
    );
    target.ok("build");
    // Whoever ran a task of the model's statement, read rows, and is not the coordinator.
    let workers = target.rows(&format!(
        "select node_id, sum(physical_input_bytes) > 0, sum(physical_written_bytes) > 0
        from system.runtime.queries join system.runtime.tasks using (query_id)
        join system.runtime.nodes using (node_id)
        where not coordinator and query like 'create%{}%totals%' group by 1",
        target.schema
    ));
    assert_eq!(workers, "worker,true,true");
    assert_eq!(target.rows("select * from $.totals order by 1"), "a,3 | b,4");
    assert_eq!(target.rows("select count(*) from $.\"totals$partitions\""), "2");

    target.write(
        "models/totals.sql",
        "{{ config(materialized='table', on_table_exists='skip') }} select 1 as n",
    );
    target.ok("build -s totals");
    assert_eq!(target.rows("select count(*) from $.totals"), "2");
}

#[test]
#[ignore = "needs a Trino server"]
fn an_interrupt_stops_the_statement_on_the_server() {
    let target = Engine::Trino.project("");
    let sql = format!("{ENDLESS} where '{}' <> ''", target.schema);
    let mut child = target.command(&["query", &sql]).stderr(Stdio::null()).spawn().unwrap();
    let state = || {
        target.rows(&format!(
            "select coalesce(error_code, state) from system.runtime.queries
            where query like 'select sum%{}%'",
            target.schema
        ))
    };
    Terminal::eventually("it runs", || state() == "RUNNING");
    let id = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(id, rustix::process::Signal::INT).unwrap();
    assert!(!child.wait().unwrap().success());
    assert_eq!(state(), "USER_CANCELED");
}

#[test]
#[ignore = "needs a Trino server"]
fn the_cross_database_macros_agree_with_duckdbs() {
    let sql = "select
        {{ dbt.hash(\"'é'\") }}, {{ dbt.right(\"'abc'\", 2) }}, {{ dbt.right(\"'abc'\", 0) }},
        {{ dbt.split_part(\"'a-b-c'\", \"'-'\", -1) }}, {{ dbt.date(2024, 2, 9) }},
        {{ dbt.dateadd('hour', 25, \"date '2024-02-28'\") }},
        {{ dbt.dateadd('quarter', -1, \"date '2024-05-31'\") }},
        {% for part in ['year', 'month', 'week', 'day', 'hour'] %}
            {{ dbt.datediff(\"'2023-12-30 23:59:00'\", \"date '2024-01-01'\", part) }},
        {% endfor %}
        {{ dbt.last_day(\"date '2024-02-03'\", 'month') }},
        {{ dbt.safe_cast(\"'x'\", dbt.type_int()) }}, {{ dbt.cast(1.5, dbt.type_numeric()) }},
        {{ dbt.array_append(dbt.array_concat(dbt.array_construct(), dbt.array_construct([1])), 2) }},
        {{ dbt.listagg('cast(n as varchar)', \"'+'\", 'order by n desc', 2) }}, count(*),
        (select max(date_day) from ({{ dbt.date_spine('day', \"date '2024-01-01'\", \"date '2024-01-04'\") }}))
        from ({{ dbt.generate_series(20001) }}) as t (n)";
    let [ours, theirs] = [Engine::Trino, Engine::DuckDb].map(|engine| engine.project("").rows(sql));
    assert_eq!(ours, theirs);
}

#[test]
#[ignore = "needs a Trino server"]
fn debug_finds_out_a_missing_catalog() {
    let target = Engine::Trino.project("");
    target.write_profile("p", &serde_json::json!({"database": "nowhere"}));
    assert!(target.run("debug").expect(1).stderr.contains("'nowhere' does not exist"));
}

#[test]
#[ignore = "needs a Trino server"]
fn a_hook_runs_whatever_its_comment_holds() {
    let target = Engine::Trino.project(
        "=== models/m.sql
        {{ config(materialized='table', post_hook='/* a/*.csv */ delete from {{ this }} where n = 1') }}
        /* b/*.csv */ select * from (values 1, 2) t (n)",
    );
    target.ok("run");
    assert_eq!(target.rows("select * from $.m"), "2");
}

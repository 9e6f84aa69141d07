use std::io::{BufRead, BufReader};
use std::process::Stdio;

use proptest::prelude::Rng;
use proptest::test_runner::{RngAlgorithm, TestRng};

use super::{Engine, Lake};

const ORDERS: &str =
    "create table SCHEMA.orders (id integer, kind varchar, amount decimal(9, 2), note varchar);
    insert into SCHEMA.orders values (1, 'a', 10, 'x'), (2, 'b', 20, 'x'), (3, null, null, 'x')";

const TOTALS: &str = "
    === models/sources.yml
    sources: [{name: raw, schema: SCHEMA, tables: [{name: orders}]}]
    === models/staged.sql
    select id, upper(trim(kind)) as kind, amount, note from {{ source('raw', 'orders') }} where id > 0
    === models/totals.sql
    {{ config(materialized='dynamic_table', refresh_interval='5 MINUTE') }}
    select kind, count(*) as n, sum(amount) as total, min(amount) as least_amount, max(id) as last_id
    from {{ ref('staged') }} group by kind";

fn totals(lake: &Lake) -> String {
    lake.elsewhere("select * from SCHEMA.totals order by kind nulls last")
}

on!(new_rows_are_added_and_other_changes_recompute: duckdb postgres trino);
fn new_rows_are_added_and_other_changes_recompute(engine: Engine) {
    let lake = Lake::new(engine, TOTALS);
    let refresh = |change: &str| {
        if !change.is_empty() {
            lake.elsewhere(change);
        }
        lake.ok("run --select totals");
        lake.said("totals")
    };
    lake.elsewhere(ORDERS);
    lake.ok("run");
    assert_eq!(lake.said("totals"), "recomputed, because it is new");
    assert_eq!(refresh(""), "its inputs are unchanged");

    let gained =
        "insert into SCHEMA.orders values (4, 'a', 5, 'x'), (5, null, 7, 'x'), (6, 'c', null, 'x')";
    assert_eq!(refresh(gained), "incremental, from 3 new rows");
    assert_eq!(totals(&lake), "A,2,15.00,5.00,4 | B,1,20.00,20.00,2 | C,1,,,6 | ,2,7.00,7.00,5");

    // The count, the sum and the extremes of every column stay as they were.
    let swapped = "update SCHEMA.orders set amount = 30 - amount where id in (1, 2)";
    assert_eq!(refresh(swapped), "recomputed, because rows of its input were changed or deleted");
    assert_eq!(totals(&lake), "A,2,25.00,5.00,4 | B,1,10.00,10.00,2 | C,1,,,6 | ,2,7.00,7.00,5");

    let tampered = "delete from SCHEMA.totals where kind = 'B'";
    assert_eq!(refresh(tampered), "recomputed, because something else wrote to it");
    assert_eq!(lake.elsewhere("select count(*) from SCHEMA.totals"), "4");
}

on!(a_column_that_is_dropped_and_added_again_is_a_change: duckdb postgres trino);
fn a_column_that_is_dropped_and_added_again_is_a_change(engine: Engine) {
    let model =
        "{{ config(materialized='dynamic_table') }} select count(note) as n from SCHEMA.orders";
    let lake = Lake::new(engine, &format!("=== models/n.sql\n{model}"));
    lake.elsewhere(ORDERS);
    lake.ok("run");
    lake.elsewhere("alter table SCHEMA.orders drop column note; alter table SCHEMA.orders add column note varchar");
    lake.ok("run");
    assert_eq!(lake.elsewhere("select n from SCHEMA.n"), "0");
}

on!(it_says_why_it_recomputes: duckdb postgres);
fn it_says_why_it_recomputes(engine: Engine) {
    let lake = Lake::new(engine, TOTALS);
    let queries = [
        ("joined", "select a.id from SCHEMA.orders a join SCHEMA.orders b using (id)", "it joins"),
        ("mean", "select avg(amount) as m from SCHEMA.orders", "it uses `avg`"),
        (
            "floating",
            "select sum(amount::float8) as s from SCHEMA.orders",
            "`s` is a floating-point sum",
        ),
        ("dated", "select id, current_date as d from SCHEMA.orders", "it uses `current_date`"),
    ];
    for (name, query, _) in queries {
        let query = query.replace("SCHEMA", &lake.schema);
        lake.write(
            &format!("models/{name}.sql"),
            format!("{{{{ config(materialized='dynamic_table') }}}} {query}"),
        );
    }
    lake.elsewhere(ORDERS);
    lake.ok("run");
    lake.ok("run");
    assert_eq!(
        lake.statuses(),
        "dated:success floating:no-op joined:no-op mean:no-op staged:success totals:no-op"
    );

    lake.elsewhere("insert into SCHEMA.orders values (4, 'a', 5, 'x')");
    lake.edit("models/staged.sql", "id > 0", "id > 1");
    lake.ok("run");
    for (name, _, why) in queries {
        assert!(
            lake.said(name).starts_with(&format!("recomputed, because {why}")),
            "{}",
            lake.said(name)
        );
    }
    assert_eq!(lake.said("totals"), "recomputed, because its definition has changed");
    lake.ok("run --full-refresh");
    assert_eq!(lake.said("totals"), "recomputed, because a full refresh was asked for");
}

on!(a_failed_refresh_is_made_up_for_by_the_next: duckdb postgres trino);
fn a_failed_refresh_is_made_up_for_by_the_next(engine: Engine) {
    let lake = Lake::new(
        engine,
        "
        === models/n.sql
        {{ config(materialized='dynamic_table', post_hook='delete from SCHEMA.gate where cast(x as integer) = 0') }}
        select count(*) as n from SCHEMA.orders",
    );
    lake.elsewhere(&format!(
        "{ORDERS}; create table SCHEMA.gate as select cast('1' as varchar) as x"
    ));
    lake.ok("run");
    lake.elsewhere(
        "insert into SCHEMA.orders values (4, 'a', 5, 'x'); update SCHEMA.gate set x = 'shut'",
    );
    lake.run("run").expect(1);
    lake.elsewhere(
        "insert into SCHEMA.orders values (5, 'a', 5, 'x'); update SCHEMA.gate set x = '1'",
    );
    lake.operate("refresh_dynamic_table", "{model_name: n}").expect(0);
    assert_eq!(lake.elsewhere("select n from SCHEMA.n"), "5");
}

const SHAPES: [&str; 7] = [
    "select id, amount * 2 as twice from SCHEMA.orders where kind <> 'b'",
    "select * from {{ ref('d0') }} where id % 2 = 0",
    "select kind, count(*) as n, count(amount) as m, sum(amount) as s, min(note) as a, max(amount) as z
    from SCHEMA.orders group by 1",
    "select count(*) as n, sum(id) filter (where kind = 'a') as s, min(amount) as a from SCHEMA.orders",
    "with o as (select * from {{ ref('staged') }}), g as (
        select kind, id % 3 as third, sum(amount) as s from o group by kind, third
    ) select * from g",
    "select max(twice) as z, count(*) as n from {{ ref('d0') }}",
    "select o.id, d.n from SCHEMA.orders o join {{ ref('d2') }} d on o.kind = d.kind",
];

/// One statement of another program's, more often an insert than not.
fn random_change(random: &mut TestRng, next_id: &mut u32) -> String {
    let mut pick = |count: u32| random.next_u32() % count;
    let (victim, kind) = (pick(*next_id), pick(12));
    let mut row = || {
        *next_id += 1;
        let kind = ["'a'", "'b'", "'c'", "null"][pick(4) as usize];
        let amount =
            if pick(5) == 0 { "null".to_owned() } else { format!("{}.25", pick(40) as i32 - 20) };
        format!("({next_id}, {kind}, {amount}, 'n{}')", pick(9))
    };
    match kind {
        0 => format!("update SCHEMA.orders set amount = amount + 1 where id >= {victim}"),
        1 => format!("update SCHEMA.orders set kind = 'c', note = null where id = {victim}"),
        2 => format!("delete from SCHEMA.orders where id % 4 = {}", victim % 4),
        // As many rows as before.
        3 => format!(
            "delete from SCHEMA.orders where id = (select max(id) from SCHEMA.orders);
            insert into SCHEMA.orders values {}",
            row()
        ),
        4 => "delete from SCHEMA.orders".to_owned(),
        5 => format!("insert into SCHEMA.orders select * from SCHEMA.orders where id >= {victim}"),
        _ => format!("insert into SCHEMA.orders values {}, {}", row(), row()),
    }
}

on!(every_refresh_equals_a_recompute: duckdb postgres trino);
fn every_refresh_equals_a_recompute(engine: Engine) {
    let (rounds, shapes) =
        if engine == Engine::Trino { (4, &SHAPES[..3]) } else { (14, &SHAPES[..]) };
    let lake = Lake::new(engine, TOTALS);
    std::fs::remove_file(lake.dir().join("models/totals.sql")).unwrap();
    let mut differences = Vec::new();
    for (at, shape) in shapes.iter().enumerate() {
        let query = shape.replace("SCHEMA", &lake.schema);
        let config = "{{ config(materialized='dynamic_table') }}";
        lake.write(&format!("models/d{at}.sql"), format!("{config} {query}"));
        let [stored, fresh] =
            [format!("select * from {{{{ ref('d{at}') }}}}"), format!("select * from ({query}) q")];
        for (a, b) in [(&stored, &fresh), (&fresh, &stored)] {
            differences.push(format!("select 'd{at}' from (({a}) except all ({b})) x"));
        }
    }
    lake.elsewhere(ORDERS);
    let (mut random, mut next_id) = (TestRng::from_seed(RngAlgorithm::ChaCha, &[9; 32]), 3);
    let mut done = Vec::new();
    for round in 0..rounds {
        let changes = (0..1 + round % 2).map(|_| random_change(&mut random, &mut next_id));
        let changes = changes.collect::<Vec<_>>().join(";\n");
        lake.elsewhere(&changes);
        lake.ok("run");
        done.extend((0..shapes.len()).map(|at| (at, lake.said(&format!("d{at}")))));
        assert_eq!(lake.rows(&differences.join(" union all ")), "", "round {round}: {changes}");
    }
    // The last shape is a join.
    for at in 0..shapes.len().min(SHAPES.len() - 1) {
        let did = |what: &str| done.iter().any(|it| it.0 == at && it.1.starts_with(what));
        assert!(did("incremental") && did("recomputed"), "d{at} took only one way: {done:?}");
    }
}

on!(the_scheduler_refreshes_in_order_with_no_job_written: duckdb postgres trino);
fn the_scheduler_refreshes_in_order_with_no_job_written(engine: Engine) {
    let lake = Lake::new(
        engine,
        "
        === models/z_kept.sql
        {{ config(materialized='dynamic_table') }} select id from SCHEMA.orders where id > 1
        === models/a_counted.sql
        {{ config(materialized='dynamic_table', refresh_interval='1 SECOND') }}
        select count(*) as n from {{ ref('z_kept') }}",
    );
    lake.elsewhere(ORDERS);
    lake.ok("run");
    lake.elsewhere("insert into SCHEMA.orders values (4, 'a', 5, 'x')");
    let mut scheduler = lake.command(&["schedule"]).stdout(Stdio::piped()).spawn().unwrap();
    let lines = BufReader::new(scheduler.stdout.as_mut().unwrap()).lines().map(Result::unwrap);
    let said: Vec<_> = lines.filter(|line| line.contains("lag was")).take(4).collect();
    scheduler.kill().unwrap();
    scheduler.wait().unwrap();
    let expected = [
        ("z_kept", "from 1 new"),
        ("a_counted", "from 1 new"),
        ("z_kept", "unchanged"),
        ("a_counted", "unchanged"),
    ];
    let agrees =
        |(line, (name, what)): (&String, &(&str, &str))| line.contains(name) && line.contains(what);
    assert!(said.len() == 4 && said.iter().zip(&expected).all(agrees), "{said:#?}");
    assert_eq!(lake.elsewhere("select n from SCHEMA.a_counted"), "3");
}

const VIEWED: &str = "
    === models/base.sql
    {{ config(materialized='table') }} select * from SCHEMA.orders
    === models/summed.sql
    {{ config(materialized='materialized_view') }} select sum(amount) as total from {{ ref('base') }}";

on!(a_materialized_view_follows_its_builds: duckdb postgres trino);
fn a_materialized_view_follows_its_builds(engine: Engine) {
    let lake = Lake::new(engine, VIEWED);
    lake.elsewhere(ORDERS);
    lake.ok("run");
    lake.elsewhere("insert into SCHEMA.base values (4, 'a', 5, 'x')");
    lake.ok("run --select summed");
    assert_eq!(lake.elsewhere("select * from SCHEMA.summed"), "35.00");
    let native = match engine {
        Engine::DuckDb => None,
        Engine::Postgres => Some("select matviewname from pg_matviews where schemaname = 'SCHEMA'"),
        Engine::Trino => {
            Some("select name from system.metadata.materialized_views where schema_name = 'SCHEMA'")
        }
    };
    if let Some(listing) = native {
        assert_eq!([lake.said("summed"), lake.elsewhere(listing)], ["refreshed", "summed"]);
    }
    lake.edit("models/summed.sql", "sum(amount)", "max(amount)");
    lake.ok("run");
    assert_eq!(lake.elsewhere("select * from SCHEMA.summed"), "20.00");
}

#[test]
fn on_duckdb_a_materialized_view_is_refreshed_whenever_dabble_changes_an_input() {
    let lake = Lake::new(Engine::DuckDb, VIEWED);
    let total = || lake.elsewhere("select * from SCHEMA.summed");
    lake.elsewhere(ORDERS);
    lake.ok("run --select base");
    assert_eq!(lake.statuses(), "base:success", "one that was never built stays so");
    lake.ok("run");
    lake.elsewhere("insert into SCHEMA.orders values (4, 'a', 5, 'x')");
    lake.ok("run --select base");
    assert_eq!(total(), "35.00");
    lake.rows("delete from {{ ref('base') }} where id = 1");
    assert_eq!(total(), "25.00");
}

#[test]
fn wrong_settings_are_placed() {
    let lake = Lake::new(Engine::DuckDb, TOTALS);
    lake.operate("refresh_dynamic_table", "{model_name: staged}")
        .expect(1)
        .says("materialized as view");
    lake.operate("refresh_dynamic_table", "{model_name: total}")
        .expect(1)
        .says("did you mean `totals`?");
    lake.operate("refresh_dynamic_table", "{model: totals}")
        .expect(1)
        .says("has no argument `model`");
    lake.edit("models/totals.sql", "5 MINUTE", "5 MINUETS");
    lake.run("run")
        .expect(2)
        .says("`refresh_interval` cannot be `5 MINUETS`")
        .says("models/totals.sql:1");
}

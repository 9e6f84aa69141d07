//! A save never destroys what cannot be rebuilt.

use super::{Bench, ORDERS, RUN};
use crate::support::Project;

const EVENTS: &str = "
    === models/events.sql
    {{ config(materialized='incremental') }}
    select 1 as id, upper('old') as kind
    === snapshots/history.sql
    {% snapshot history %}
    {{ config(unique_key='id', strategy='check', check_cols='all') }}
    select 1 as id, upper('old') as kind
    {% endsnapshot %}
";

#[test]
fn incremental_models_and_snapshots_are_previewed_until_built() {
    for (path, name) in [("models/events.sql", "events"), ("snapshots/history.sql", "history")] {
        let mut bench = Bench::built(EVENTS);
        bench.project.edit(path, "old", "new");
        bench.sees("NEW").sees("a save never builds").sees("preview").sees(&format!("≈ {name}"));
        bench.press("b").sees("1 built").sees("2 rows");
        assert_eq!(bench.close().rows(&format!("select kind from {name} order by 1")), "NEW | OLD");
    }
}

#[test]
fn an_incremental_model_that_became_a_table_keeps_its_rows() {
    let project = Project::new(EVENTS);
    project.ok("build");
    project.ok("build");
    let mut bench = Bench::open(project);
    bench.project.edit("models/events.sql", "incremental", "table");
    bench.sees("was built as `incremental`");
    assert_eq!(bench.close().rows("select count(*) from events"), "2");
}

#[test]
fn a_table_that_something_else_made_is_left_alone() {
    let project = Project::new(ORDERS);
    project.rows("create table precious as select 7 as n");
    let mut bench = Bench::open(project);
    bench.write("models/precious.sql", "select 8 as n").sees("something else made its table");
    assert_eq!(bench.close().rows("from precious"), "7");
}

#[test]
fn hooks_writing_macros_and_production_wait_for_consent() {
    const WRITE: &str = "create table if not exists trace as select 1";
    let hook = format!("{{{{ config(post_hook='{WRITE}') }}}} select 1 as n");
    let query = format!("{{% do run_query('{WRITE}') %}} select 1 as n");
    let production = "p: {target: prod, outputs: {prod: {type: duckdb, path: prod.duckdb}}}";
    for (profile, sql, reason, trace) in [
        (None, &*hook, "trial has hooks", "trace"),
        (None, &*query, "trial runs SQL that writes", "trace"),
        (Some(production), "select 1 as n", "the target `prod` may be shared", "trial"),
    ] {
        let project = Project::new(ORDERS);
        profile.into_iter().for_each(|profile| project.write("profiles.yml", profile));
        let traces = format!("select count(*) from (show tables) where name = '{trace}'");
        let mut bench = Bench::open(project);
        bench.write("models/trial.sql", sql).sees("needs your consent");
        assert_eq!(bench.project.rows(&traces), "0", "{reason}");
        bench.press("a").sees("Allow it?").sees(reason).press("y").sees("✔ trial");
        let mut again = Bench::open(bench.close());
        again.write("models/trial.sql", &format!("{sql}, 2 as m")).sees("1 built");
        assert_eq!(again.close().rows(&traces), "1", "{reason}");
    }
}

#[test]
fn a_load_waits_for_a_build_and_never_runs_on_save() {
    let mut bench = Bench::open(Project::new(
        "
    === data/fruit.csv
    item
    apple
    === sources/shop.yml
    name: shop
    files: {base_path: data}
    resources: [{name: fruit, path: fruit.csv, write_disposition: append}]",
    ));
    bench.write("models/loud.sql", "select upper(item) from {{ source('shop', 'fruit') }}");
    bench.sees("○ loud").sees("╰ loud").press("L").sees("finished in").sees("○ loud");
    bench.press("rb").sees("APPLE");
}

#[test]
fn consent_is_no_longer_asked_for_once_the_hook_has_gone() {
    let mut bench = Bench::built(ORDERS);
    bench.write("models/trial.sql", "{{ config(post_hook='select 1') }} select 1");
    bench.sees("needs your consent").write("models/trial.sql", "select 1");
    bench.sees("✔ trial").sees_no("needs your consent");
}

#[test]
fn a_query_that_writes_asks_first_and_the_graph_then_shows_it() {
    let mut bench = Bench::built(ORDERS);
    bench.scratch("drop table totals").press(RUN).sees("Run it?");
    bench.press("n").sees_no("Run it?").sees("✔ totals");
    bench.press(RUN).sees("Run it?").press("y").sees("○ totals");
}

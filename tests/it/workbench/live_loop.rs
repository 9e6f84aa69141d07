//! What a save rebuilds, and what the screen says of it.

use std::fs;

use super::{Bench, ENTER, ORDERS, SAVE, SELECT_ALL};
use crate::support::Project;

const DOUBLED: &str = "select 1 as id, upper(item) as item from {{ ref('raw') }}";
const MENDED: &str = "select id, reverse(item) as item from {{ ref('raw') }}";
pub const ENDLESS: &str = "select sum(hash(range)) as total from range(1000000000000000)";

#[test]
fn a_typed_edit_turns_a_test_red_and_the_fix_turns_it_green() {
    let mut bench = Bench::built(ORDERS);
    bench.sees("select id, item").press("e").press(SELECT_ALL).press(DOUBLED).press(SAVE);
    bench.sees("APPLE").sees("Tests ✘1").sees("⊘ totals");
    bench.press(SELECT_ALL).paste(MENDED).press(SAVE);
    bench.sees("elppa").sees("Tests ✔1").sees("✔ totals");
    assert_eq!(bench.project.read("models/orders.sql"), MENDED);
}

#[test]
fn saves_elsewhere_count_by_write_by_rename_and_by_delete() {
    let mut bench = Bench::built(ORDERS);
    let models = bench.project.dir().join("models");
    bench.select("totals").write("models/orders.sql", DOUBLED).sees("APPLE").sees("Tests ✘1");
    bench.press("f").press(ENTER).sees("failing rows of").write("models/orders.tmp", MENDED);
    fs::rename(models.join("orders.tmp"), models.join("orders.sql")).unwrap();
    bench.sees("elppa").sees("Tests ✔1").sees("reverse(item)");
    fs::remove_file(models.join("orders.sql")).unwrap();
    bench.sees("✘ totals").write("models/orders.sql", MENDED).sees("✔ totals");
}

#[test]
fn comments_and_descriptions_rebuild_nothing() {
    let mut bench = Bench::built(ORDERS);
    let rebuilt = bench.rebuilt_by(|project| {
        project.edit("models/orders.sql", "select", "-- why\n{# how #} select");
        project.edit("models/schema.yml", "orders\n", "orders\n    description: All of them.\n");
    });
    assert_eq!(rebuilt, "");
}

#[test]
fn macros_yaml_vars_and_seeds_affect_the_nodes_that_use_them() {
    let mut bench = Bench::built(&format!(
        "{ORDERS}
    === dbt_project.yml
    name: p
    vars: {{rate: 2}}
    === macros/double.sql
    {{% macro double(x) %}}{{{{ x }}}} * 2{{% endmacro %}}
    === models/by_macro.sql
    select {{{{ double(1) }}}} as n
    === models/by_var.sql
    select {{{{ var('rate') }}}} as n"
    ));
    let as_table = "orders\n    config: {materialized: table}\n";
    for (path, old, new, expected) in [
        ("macros/double.sql", "* 2", "* 3", "by_macro"),
        ("dbt_project.yml", "rate: 2", "rate: 5", "by_var"),
        ("models/schema.yml", "orders\n", as_table, "orders"),
        ("seeds/raw.csv", "2,pear", "2,pear\n3,plum", "orders raw totals"),
    ] {
        assert_eq!(bench.rebuilt_by(|project| project.edit(path, old, new)), expected, "{path}");
    }
    assert_eq!(bench.close().rows("from by_macro, by_var, totals"), "3,5,3");
}

#[test]
fn missing_parents_are_built_first() {
    let mut bench = Bench::open(Project::new(ORDERS));
    bench.sees("is not in the warehouse yet");
    let edit = |project: &Project| project.edit("models/totals.sql", "count(*)", "count(id)");
    assert_eq!(bench.rebuilt_by(edit), "orders raw totals");
}

#[test]
fn the_newest_save_interrupts_and_old_rows_never_look_current() {
    let mut bench = Bench::built(ORDERS);
    let table = |sql| format!("{{{{ config(materialized='table') }}}} {sql}");
    bench.select("totals").sees("1 row ·").write("models/totals.sql", &table(ENDLESS));
    bench.sees("out of date · running").write("models/totals.sql", &table("select 6 * 7007 as n"));
    bench.sees("42042").sees("● live").sees_no("out of date");
}

#[test]
fn a_failed_build_points_at_the_users_line_and_keeps_the_table() {
    let mut bench = Bench::built(ORDERS);
    let broken =
        "{{ config(materialized='table') }}\n{#\n#}\nselect\n  nope\nfrom {{ ref('orders') }}";
    bench.write("models/totals.sql", broken).sees("at models/totals.sql:5:3").sees("nope  ◂");
    assert_eq!(bench.close().rows("from totals"), "2");
}

#[test]
fn the_file_is_free_when_idle_and_what_others_change_is_noticed() {
    let mut bench = Bench::built(ORDERS);
    bench.sees("apple").project.rows("drop table totals");
    bench.select("totals").sees("○ totals");
}

#[test]
fn a_held_file_is_named_and_waited_for() {
    let mut holder = Bench::built(ORDERS);
    holder.scratch(ENDLESS).press(super::RUN).sees("querying");
    let mut waiter = holder.project.open(&[], 160, 48);
    waiter.wait_for("waiting for the database");
    waiter.wait_for("(PID ");
    holder.press("\x03").sees("cancelled");
    waiter.wait_for("apple");
}

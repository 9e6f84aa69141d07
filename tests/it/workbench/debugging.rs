//! What changed, where it broke and why.

use super::{Bench, ENTER, ORDERS, SAVE, SELECT_ALL};
use crate::support::Project;

impl Bench {
    /// Replaces the text of the model that is selected at the start.
    fn retype(&mut self, sql: &str) -> &mut Self {
        self.sees("select id, item").press("e").press(SELECT_ALL).paste(sql)
    }
}

#[test]
fn a_planted_duplicate_is_traced_to_its_source_record_in_four_keys() {
    let project = Project::new(
        "
        === sources/shop.yml
        files: {}
        resources:
          - {name: people, path: people.csv}
        === people.csv
        id,name,remark
        1,ash,fine
        2,elm,the original
        2,oak,the planted one
        === models/staged.sql
        select id, upper(name) as name from {{ source('shop', 'people') }}
        === models/named.sql
        {{ config(materialized='table') }}
        with titled as (select id, 'Dr ' || name as title from {{ ref('staged') }})
        select * from titled order by title desc
        === models/schema.yml
        models:
          - {name: named, columns: [{name: id, data_tests: [unique]}]}",
    );
    let mut bench = Bench::open(project);
    bench.press("B").sees("failures");
    bench.press("f").sees("1 failure").press(ENTER).sees("Dr OAK").sees("Dr ELM");
    bench.press("U").sees("named · [staged] · shop.people");
    bench.press(".").sees("loaded on 2").sees("the planted one");
    assert!(!bench.terminal.text().contains("the original"));
}

#[test]
fn a_save_shows_what_it_did_to_each_node() {
    let mut bench = Bench::built(ORDERS);
    bench
        .retype("select id, upper(item) as item, 1 as fresh from {{ ref('raw') }} where id = 1")
        .press(SAVE);
    bench.sees("Diff -1 ~1 schema").leave_editor().press("~");
    bench
        .sees("0 added, 1 removed, 1 changed, by id")
        .sees("+ fresh INTEGER")
        .sees("apple → APPLE");
    bench.sees("+1 -1 ").press(ENTER).sees("rows that differ").sees("pear");
}

#[test]
fn a_rebuild_stops_where_the_rows_stay_the_same() {
    let project = Project::new(ORDERS);
    project.edit("models/totals.sql", "as orders", "as orders, uuid() as build");
    project.ok("build");
    let first = project.rows("from totals");
    let mut bench = Bench::open(project);
    bench
        .sees("✔ totals")
        .retype("select id + 0 as id, item from {{ ref('raw') }} order by id desc")
        .press(SAVE);
    bench.sees("Diff =").leave_editor().press("L").sees("1 built · 1 passed · 1 unaffected");
    assert_eq!(bench.project.rows("from totals"), first);

    bench
        .press("e")
        .press(SELECT_ALL)
        .paste("select id, 'fig' as item from {{ ref('raw') }}")
        .press(SAVE);
    bench.sees("2 built · 1 passed");
    assert_ne!(bench.project.rows("from totals"), first);
}

#[test]
fn a_large_model_is_compared_on_request() {
    let project =
        Project::new("=== models/big.sql\nselect range as id, 'item' as item from range(200002)");
    project.ok("build");
    let mut bench = Bench::open(project);
    bench.sees("200,002 rows").press("~").sees("did not rebuild");
    bench.project.edit("models/big.sql", "200002", "200005");
    bench.sees("so they were not kept").press(ENTER).sees("3 added, 0 removed").sees("200004");
}

#[test]
fn unsaved_text_is_stepped_through_and_warned_of() {
    let mut bench = Bench::built(ORDERS);
    bench.retype("with twice as (from {{ ref('raw') }}, range(2)),\njoined as (select r.item from {{ ref('raw') }} r\njoin twice using (id))\nfrom joined");
    bench.sees("`id` is gone, but used by unique_orders_id");
    bench.press("\x1b[1;3A").sees("joined · [result]");
    bench
        .press("\x1b[1;3A")
        .sees("[joined]")
        .sees("a join multiplies rows (+2), on line 3")
        .sees("4 rows");
}

#[test]
fn a_profile_filters_and_adds_a_test() {
    let mut bench = Bench::built(ORDERS);
    bench
        .sees("apple")
        .press("S")
        .sees("apple … pear")
        .press("j")
        .press(ENTER)
        .sees("add the test not_null");
    bench.press("j").press(ENTER).sees("Tests ✔1");
    assert!(
        bench
            .project
            .read("models/schema.yml")
            .ends_with("      - name: item\n        data_tests:\n          - unique\n")
    );
    bench.sees("+1 test").press("G").press(ENTER).sees("item = pear").sees("1 row ");
}

#[test]
fn a_chart_follows_a_save() {
    let mut bench = Bench::built(ORDERS);
    bench.sees("apple").press("V").sees("rows by item");
    bench.project.write(
        "models/orders.sql",
        "select id, date '2024-03-01' + id as day, id * 50 as price from {{ ref('raw') }}",
    );
    bench.sees("price by day").sees("2024-03-03").sees("100");
}

#[test]
fn lineage_plan_and_timeline_have_tabs() {
    let mut bench = Bench::built(ORDERS);
    bench.sees("apple").press("4l").press("I").sees("from  raw.item").sees("●  orders.item");
    bench.press("W").sees("2 rows  table scan");
    bench.press("B").sees("3 built").press("M").sees("critical path").sees("● raw");
}

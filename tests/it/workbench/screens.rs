//! Whole screens, and every kind of node on them.

use std::borrow::Cow;

use fancy_regex::Regex;

use super::{Bench, ORDERS};
use crate::support::{Project, Terminal};

/// The screen without timings, and without the padding that their width moves about.
fn masked(terminal: &Terminal) -> String {
    let timing = Regex::new(r"[ ─]*(<?\d+ms|\d+\.\ds)[ ─]*").unwrap();
    let mask = |line: &str| match timing.replace_all(line, " [time] ") {
        Cow::Owned(masked) => masked.replace('─', ""),
        Cow::Borrowed(line) => line.to_owned(),
    };
    terminal.text().split_inclusive('\n').map(mask).collect()
}

#[test]
fn the_shop_as_it_opens() {
    for (columns, rows) in [(80, 24), (160, 48)] {
        let shop = Project::empty();
        shop.ok("demo shop .");
        let mut terminal = shop.open(&[], columns, rows);
        terminal.wait_for("✔ stg_orders");
        terminal.wait_until("the first model's rows", |it| {
            it.text().lines().rev().nth(1).is_some_and(|line| line.contains("500 rows"))
        });
        terminal.press("/customer_metrics\r");
        for text in ["✔ customer_metrics", "5,000", "Customer_500", "with totals", "500 rows ·"]
        {
            terminal.wait_for(text);
        }
        insta::assert_snapshot!(format!("shop_{columns}x{rows}"), masked(&terminal));
    }
}

#[test]
fn every_kind_of_node_shows_what_it_has() {
    let mut bench = Bench::built(&format!(
        "{ORDERS}
    === models/passing.sql
    {{{{ config(materialized='ephemeral') }}}} select 'ephe' || 'meral rows' as a
    === models/growing.sql
    {{{{ config(materialized='incremental') }}}} select 'incre' || 'mental rows' as a
    === models/exported.sql
    {{{{ config(materialized='external', location='out.csv') }}}} select 'exter' || 'nal rows' as a
    === snapshots/history.sql
    {{% snapshot history %}}
    {{{{ config(unique_key='id', strategy='check', check_cols='all') }}}} select 1 as id
    {{% endsnapshot %}}
    === models/more.yml
    sources:
      - {{name: shop, schema: main, tables: [{{name: fruit, identifier: raw}}]}}
    exposures:
      - {{name: report, type: dashboard, owner: {{name: Ann}}, depends_on: [\"ref('totals')\"]}}
    unit_tests:
      - name: counts
        model: totals
        given: [{{input: \"ref('orders')\", rows: [{{id: 1}}]}}]
        expect: {{rows: [{{orders: 1}}]}}"
    ));
    for (name, label, kind, content) in [
        ("passing", "◇ passing", "ephemeral model", "ephemeral rows"),
        ("growing", "✔ growing", "incremental model", "incremental rows"),
        ("exported", "✔ exported", "external model", "external rows"),
        ("raw", "✔ raw", "╰ seed", "2  pear"),
        ("history", "✔ history", "╰ snapshot", "dbt_valid_from"),
        ("shop.fruit", "◆ shop.fruit", "╰ source", "2  pear"),
        ("report", "◇ report", "╰ exposure", "has no rows of its own"),
    ] {
        bench.select(name).sees(kind).sees(label).sees(content);
    }
    bench.select("totals").press("t").sees("✔ counts").sees("1 of 1 passed");
    bench.project.edit("models/more.yml", "orders: 1", "orders: 41");
    bench.sees("✘ counts").select("counts").press("r").sees("││ ✘ ");
}

//! Paging, sorting, filtering, copying and exporting, over the whole of a result.

use super::{Bench, ENTER, ORDERS, RUN, live_loop::ENDLESS};

impl Bench {
    /// Runs a query, and goes to its rows.
    fn querying(sql: &str, count: &str) -> Self {
        let mut bench = Self::built(ORDERS);
        bench.scratch(sql).press(RUN).sees(count).leave_editor().press("4z").sees_no("Graph");
        bench
    }
}

#[test]
fn any_row_of_a_huge_result_can_be_reached() {
    let mut bench =
        Bench::querying("select 'r' || range as r from range(20000000)", "20,000,000 rows");
    bench.press("G").sees("20000000  r19999999").answer("#", "1234567").sees("1234567  r1234566");
}

#[test]
fn sorts_and_filters_cover_rows_that_were_never_fetched() {
    let sql = "select n, 'r' || n as r from range(5000) t(n) group by all order by n";
    let mut bench = Bench::querying(sql, "5,000 rows");
    bench.press("G").sees("5000    4999  r4999").press("oo").sees("n ↓").sees(" 1    4999  r4999");
    bench.press("G").sees("5000       0  r0").answer("w", "n % 2 = 0").sees("2,500 rows");
    bench.answer("/", "R499").sees("5 rows").sees("4998  r4998").press("=").sees("1 row ·");
    bench.answer("w", "nope > 1").sees("nope").sees("out of date").press("\x1b").sees("1 row ·");
    bench.answer("w", "true); drop table totals; select (1").sees("may only read");
}

#[test]
fn every_type_is_shown_as_duckdb_prints_it() {
    let sql = "select uhugeint, date, time_tz, bit, map, '{\"a\":[1.10]}'::json as j from test_all_types() offset 1 limit 1";
    let mut bench = Bench::querying(sql, "1 row");
    for value in [
        "340282366920938463463374607431768211455",
        "5881580-07-10",
        "24:00:00-15:59:59",
        "10101",
        "{key1=",
    ] {
        bench.sees(value);
    }
    bench.press(ENTER).sees("Row 1").sees("    1.10 ");
}

#[test]
fn statements_that_are_no_queries_show_their_rows_too() {
    Bench::querying("explain select 1", "explain_value").sees("1 row");
}

#[test]
fn slow_rows_of_a_view_can_be_cancelled() {
    let mut bench = Bench::built(&format!("{ORDERS}\n    === models/slow.sql\n    {ENDLESS}"));
    bench
        .select("slow")
        .sees("╰ slow")
        .sees("x cancel")
        .press("x")
        .sees("▲ cancelled")
        .sees("● live");
}

#[test]
fn copies_go_through_the_terminal_and_exports_hold_every_row() {
    let sql = "select range as n, '=1+1' as text, 'nan'::double as odd from range(3000)";
    let mut bench = Bench::querying(sql, "3,000 rows");
    bench.press("ly").sees("Copied the value");
    assert!(bench.terminal.has_printed("\x1b]52;c;PTErMQ=="));
    for ending in ["csv", "json", "parquet", "md", "xlsx"] {
        bench
            .answer("X", &format!("out/a.{ending}"))
            .sees(&format!("Wrote 3,000 rows to out/a.{ending}"));
    }
    bench.answer("X", "a.pdf").sees("names no format").answer("w", "n < 2").sees("2 rows");
    bench.answer("X", "out/a.csv").sees("already exists").press("y").sees("Wrote 2 rows");
    let project = bench.close();
    assert_eq!(project.read("out/a.csv"), "n,text,odd\n0,'=1+1,nan\n1,'=1+1,nan\n");
    let json: serde_json::Value = serde_json::from_str(&project.read("out/a.json")).unwrap();
    assert_eq!(json[2999], serde_json::json!({"n": 2999, "text": "=1+1", "odd": "nan"}));
    assert_eq!(project.rows("select max(n) from 'out/a.parquet' where text = '=1+1'"), "2999");
    assert_eq!(project.read("out/a.md").lines().count(), 3002);
}

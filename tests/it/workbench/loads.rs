//! Ingestion in the workbench: the tree, running loads, history, staging and saved data files.

use std::sync::mpsc;

use super::{Bench, ENTER, SAVE, SELECT_ALL};
use crate::ingest::server::{Reply, Server};
use crate::support::Project;

fn api(server: &Server) -> String {
    format!(
        "
    === sources/api.yml
    client:
      base_url: {}
      paginator: header_link
      auth: {{type: bearer, token: \"{{{{ env_var('API_TOKEN', '') }}}}\"}}
    resources:
      - {{name: firms, endpoint: firms}}",
        server.url
    )
}

/// A file of orders, and a table for its root table, for its child table, and for another name.
fn orders(disposition: &str) -> String {
    format!(
        r#"
    === data/orders.jsonl
    {{"id": 1, "tags": ["a"]}}
    === sources/shop.yml
    files: {{base_path: data}}
    resources:
      - {{name: orders, path: "*.jsonl", write_disposition: {disposition}, primary_key: id}}
    === models/other.yml
    sources:
      - {{name: other, schema: shop, tables: [{{name: sales, identifier: orders}}]}}
    === models/ids.sql
    {{{{ config(materialized='table') }}}} select sum(id) from {{{{ source('shop', 'orders') }}}}
    === models/tags.sql
    {{{{ config(materialized='table') }}}} select max(value) from {{{{ source('shop', 'orders__tags') }}}}
    === models/sales.sql
    {{{{ config(materialized='table') }}}} select sum(id) from {{{{ source('other', 'sales') }}}}"#
    )
}

const NEW_ORDER: &str = r#"{"id": 7007, "tags": ["z"]}"#;

#[test]
fn the_demo_loads_once_in_sight_and_again_as_its_days_pass() {
    let project = Project::empty();
    let terminal = project.open(&["demo", "github", "."], 160, 60);
    let mut bench = Bench { terminal, project, sentinels: 0 };
    bench.sees("✔ Extract → ✔ Normalize → ✔ Load").sees("requests left").sees("● live");
    bench.sees("loaded just now").sees("fresh").sees("cursor 2024-06-");

    bench.project.ok("advance 2");
    bench.press("Z").sees("Schema change in issues: + priority VARCHAR").sees("● live");
    bench.select("github.issues").sees_no("Schema change").sees("+ priority VARCHAR");
    bench.press("K").sees("Schema history of github.issues").sees("+ new table of").press("q");
    bench.press("O").sees("Loads of github.issues").sees("repo=duckdb/duckdb").sees("updated");
    assert_eq!(bench.close().rows("select count(*) from raw._dlt_loads"), "4");
}

#[test]
fn a_cancelled_load_leaves_the_table_as_it_was() {
    let (_held, never) = mpsc::channel::<()>();
    let server = Server::start(move |request| match request.number {
        0 => Reply::json("[{'id': 1}]"),
        1 => Reply::json("[{'id': 2, 'sector': 'x'}, {'id': 3}]")
            .with("link: </firms?page=2>; rel=\"next\"")
            .with("x-ratelimit-remaining: 4321"),
        _ => Reply(never.recv().map(|()| String::new()).unwrap_or_default()),
    });
    let project = Project::new(&api(&server));
    project.ok("ingest");
    let mut bench = Bench::open(project);
    bench.select("api.firms").press("b").sees("Extract → ○ Normalize → ○ Load");
    bench.sees("2 rows · 1 page").sees("rows/s · 4,321 requests left");
    bench.press("x").sees("cancelled, and nothing was changed").sees("● live");
    assert_eq!(bench.close().rows("select columns('^[a-z]') from api.firms"), "1");
}

#[test]
fn a_rate_limit_is_counted_down_and_a_failure_shows_no_secret() {
    let server = Server::start(|request| match request.number {
        0 => Reply::text(403, "").with("x-ratelimit-remaining: 0").with("retry-after: 600"),
        _ => Reply::text(401, "hush-hush is \x1b[2J wrong"),
    });
    let mut bench = Bench::open(Project::new(&api(&server)).with_env("API_TOKEN", "hush-hush"));
    bench.sees("not loaded yet").press("N").sees("It has not been loaded yet: b loads it");
    bench.press("b").sees("resuming in 9:5").sees("the rate limit was reached");
    bench.press("x").sees("cancelled, and").sees("● live");
    bench.press("b").sees("failed, and nothing was changed").sees("401").sees("✘ Extract");
    assert!(!bench.terminal.has_printed("hush-hush"));
}

#[test]
fn one_key_stages_a_table_or_a_child_table() {
    let server = Server::start(|_| Reply::json("[{'id': 7007, 'tags': ['unusual']}]"));
    let project = Project::new(&api(&server));
    project.ok("ingest");
    let mut bench = Bench::open(project);
    bench.sees("◆ tags").press("1j").press(ENTER).sees("unusual").leave_editor();
    bench.press("N").sees("✔ stg_firms_tags").leave_editor().sees("● live");
    bench.select("api.firms").press("N").sees("✔ stg_firms ").sees("7007").leave_editor();
    assert!(bench.project.read("models/staging/stg_firms.yml").contains("[unique, not_null]"));
    bench.select("api.firms").press("N").sees("there is already a model named `stg_firms`");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_saved_file_reloads_a_replaced_table_and_all_that_reads_it() {
    let mut bench = Bench::built(&orders("replace"));
    let rebuilt = bench.rebuilt_by(|project| project.write("data/orders.jsonl", NEW_ORDER));
    assert_eq!(rebuilt, "ids sales shop.orders tags");
    assert_eq!(bench.rebuilt_by(|project| project.write("data/notes.txt", "")), "");
    assert_eq!(bench.close().rows("from ids, sales, tags"), "7007,7007,z");
}

#[test]
fn a_csv_saved_in_the_editor_is_loaded_once() {
    let mut bench = Bench::built(
        "
    === firms.csv
    id
    1
    === sources/local.yml
    files: {base_path: .}
    resources: [{name: firms, path: firms.csv}]
    === models/shout.sql
    select upper(columns('^[a-z]')::text) from {{ source('local', 'firms') }}",
    );
    bench.press("/firms.csv").sees("file │").press(ENTER).sees("F1 help");
    bench.press(SELECT_ALL).paste("id,sector\n1,steel\n");
    bench.press(SAVE).sees("+ sector VARCHAR").sees("STEEL").leave_editor();
    bench.rebuilt_by(|_| {});
    assert_eq!(bench.close().rows("select count(*) from local._dlt_loads"), "2");
}

#[test]
fn a_saved_file_only_marks_a_table_with_history_as_stale() {
    for disposition in ["append", "merge"] {
        let mut bench = Bench::built(&orders(disposition));
        bench.write("data/orders.jsonl", NEW_ORDER).sees("≈ shop.orders").sees("≈ tags");
        let project = bench.close();
        assert_eq!(project.rows("select id from shop.orders"), "1");

        let mut bench = Bench::open(project);
        bench.sees("≈ shop.orders").sees("≈ tags").select("shop.orders").press("d");
        bench.sees("✔ tags").sees_no("≈").sees("● live");
        assert_eq!(bench.close().rows("from ids"), "7008");
    }
}

#[test]
fn a_save_never_replaces_rows_that_were_appended() {
    let mut bench = Bench::built(&orders("append"));
    bench.project.edit("sources/shop.yml", "append", "replace");
    bench.sees("≈ shop.orders").select("shop.orders").sees("filled in another way");
    assert_eq!(bench.rebuilt_by(|it| it.write("data/orders.jsonl", NEW_ORDER)), "");
    assert_eq!(bench.close().rows("select id from shop.orders"), "1");
}

//! The GitHub demo, and projects started from data.

use super::assert_has;
use super::server::{Reply, Server};
use crate::support::Project;

#[test]
fn six_incremental_loads_fetch_only_what_changed_and_end_equal_to_one_full_load() {
    let (p, mut reports) = (Project::empty(), String::new());
    assert_has(&p.ok("demo github ."), &["6 built, 13 passed"]);
    assert_eq!(
        p.rows("select count(*), count(distinct user_login), count(distinct repo) from stg_issues"),
        "450,50,3"
    );
    for _ in 0..6 {
        let news = p.ok("advance");
        reports += &p.ok("ingest -s issues");
        let load = &p.artifact("run_results.json")["results"][0]["load"];
        assert_has(&news, &[&format!("{} new issues, {} edited", load["new"], load["updated"])]);
        // Each repository sends again the one issue that lies at its cursor.
        assert_eq!([&load["skipped"], &load["pages"]], [3, 3]);
    }
    assert_has(&reports, &["+ priority VARCHAR", "~ points BIGINT -> DOUBLE"]);
    let contents = || {
        let columns = p.rows("select column_name from (describe raw.issues) where column_name not like '_dlt%' order by 1");
        let list =
            columns.split(" | ").map(|name| format!("i.{name}")).collect::<Vec<_>>().join(", ");
        columns + &p.rows(&format!(
            "select {list}, l.name from raw.issues i left join raw.issues__labels l on _dlt_parent_id = i._dlt_id order by all"
        )) + &p.rows("select count(*) from raw.issues__labels")
    };
    let incremental = contents();
    p.ok("build --full-refresh");
    assert_eq!(p.rows("select count(distinct _dlt_load_id) from raw.issues"), "1");
    assert_eq!(incremental, contents());
    assert_has(&p.ok("source freshness"), &["2 passed"]);
}

#[test]
fn on_a_terminal_the_default_demo_loads_and_builds() {
    let folder = Project::empty();
    let mut terminal = folder.open(&["demo"], 160, 48);
    terminal.wait_for(" built");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
    let query = [
        "query",
        "--project-dir",
        "github-demo",
        "select sum(total_issues) from mart_repo_summary",
    ];
    assert_has(&folder.run_args(&query).expect(0).stdout, &["450"]);
}

#[test]
fn init_goes_from_a_file_or_an_api_to_a_built_model() {
    let p = Project::empty();
    p.write("My Orders.csv", "Order,Net Total\n1,2.5\n");
    p.run_args(&["init", "My Orders.csv"]).expect(0);
    assert_eq!(p.rows("select \"order\", net_total from stg_my_orders"), "1,2.5");
    let server = Server::start(|_| Reply::json("{'id': 4, 'topics': ['a']}"));
    p.ok(&format!("init {}/v1/thing?x=1", server.url));
    assert_eq!(server.log(), "/v1/thing?x=1");
    assert_eq!(p.rows("select id from stg_thing"), "4");
}

#[test]
fn init_carries_on_once_the_api_has_its_credentials() {
    let p = Project::empty();
    let server = Server::start(|it| match it.number {
        0 => Reply::text(401, ""),
        _ => Reply::json("[{'id': 4}]"),
    });
    let init = format!("init {}/orders", server.url);
    assert_has(&p.run(&init).expect(1).stdout, &["run this command again"]);
    p.edit("sources/orders.yml", "# auth", "auth");
    p.write(".env", "API_TOKEN=open-sesame");
    p.ok(&init);
    assert_eq!(p.rows("select id from stg_orders"), "4");
    assert_has(&p.run("init http://localhost:1/orders").expect(2).stderr, &["already exists"]);
}

#[test]
fn synthetic_rows_make_way_for_real_ones_but_not_the_reverse() {
    let p = Project::empty();
    p.ok("demo github .");
    let server = Server::start(|it| {
        Reply::json(&format!("[{{'id': {}, 'updated_at': '2024-01-02'}}]", it.number))
    });
    p.edit("sources/github.yml", "demo://github", &server.url);
    p.ok("ingest -s issues");
    p.edit("sources/github.yml", &server.url, "demo://github");
    assert_has(&p.run("ingest -s issues").expect(1).stderr, &["not the stand-in's"]);
    assert_eq!(p.rows("select count(*) from raw.issues"), "3");
}

#[test]
fn a_file_that_a_project_started_from_can_be_edited() {
    let p = Project::empty();
    p.write("t.csv", "id,name\n1,a\n2,b\n");
    let started = p.run("init t.csv").expect(0);
    assert!(!(started.stdout + &started.stderr).contains("warning"));
    p.edit("t.csv", "2,b", "2,c");
    p.ok("ingest");
    assert_has(&p.ok("diff stg_t"), &["0 added, 0 removed, 1 changed, by id"]);
    p.edit("t.csv", "name", "label");
    assert_has(&p.ok("ingest"), &["and dropped: name"]);
}

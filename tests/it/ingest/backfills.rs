//! `dabble backfill`.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;

use super::server::{Reply, Request, Server};
use super::{assert_has, resource, source};
use crate::support::Project;

const DAYS: &str = "backfill --from 2024-01-01 --to 2024-01-05 --step 1d";

/// One record at noon on each of nine days, from `since` up to `until`.
fn days(request: &Request) -> Reply {
    let records = (1..=9).map(|day| (day, format!("2024-01-0{day}T12:00:00Z")));
    let wanted = records.filter(|(_, at)| {
        request.param("since").is_none_or(|since| since <= *at)
            && request.param("until").is_none_or(|until| *at < until)
    });
    let spelt: Vec<_> = wanted.map(|(n, at)| format!("{{'n': {n}, 'ts': '{at}'}}")).collect();
    Reply::json(&format!("[{}]", spelt.join(",")))
}

fn api(server: &Server) -> Project {
    source(
        &format!("client: {{base_url: '{}', max_attempts: 1}}", server.url),
        "incremental: {cursor_path: ts, initial_value: '2024-01-04T00:00:00Z', \
        start_param: since, end_param: until}",
    )
}

fn numbers(project: &Project) -> String {
    project.rows("select n from raw.t order by n").replace(" | ", " ")
}

#[test]
fn a_failed_backfill_resumes_and_never_moves_the_cursor() {
    for again in [DAYS, "retry"] {
        let is_down = Arc::new(AtomicBool::new(true));
        let outage = Arc::clone(&is_down);
        let server = Server::start(move |request| {
            let fails =
                request.target.contains("since=2024-01-03") && outage.load(Ordering::SeqCst);
            if fails { Reply::text(500, "") } else { days(request) }
        });
        let p = api(&server);
        p.ok("ingest");
        let failed = p.run(DAYS).expect(1);
        assert_has(
            &(failed.stdout + &failed.stderr),
            &["2 of 4 steps", "from 2024-01-03T00:00:00Z"],
        );
        is_down.store(false, Ordering::SeqCst);
        assert_has(&p.ok(again), &["4 of 4 steps (2 done earlier): 1 new, 1 skipped"]);
        assert_eq!(server.requests().len(), 1 + 3 + 2);
        assert_eq!(numbers(&p), "1 2 3 4 5 6 7 8 9");

        assert_has(&p.ok(DAYS), &["4 of 4 steps: 0 new, 4 skipped"]);
        p.ok("ingest");
        assert!(server.log().ends_with("since=2024-01-09T12%3A00%3A00Z"), "{}", server.log());
        assert_eq!(numbers(&p), "1 2 3 4 5 6 7 8 9");
    }
}

#[test]
fn a_killed_backfill_resumes_unless_its_table_has_started_over() {
    for (between, said) in [("parse", "(2 done earlier)"), ("ingest --full-refresh", "4 steps:")] {
        let ((arrive, arrived), (release, released)) = (mpsc::channel(), mpsc::channel());
        let server = Server::start(move |request| {
            if request.number == 2 {
                arrive.send(()).unwrap();
                released.recv().unwrap()
            }
            days(request)
        });
        let p = api(&server);
        let mut child = p.command(&DAYS.split(' ').collect::<Vec<_>>()).arg("-q").spawn().unwrap();
        arrived.recv().unwrap();
        child.kill().unwrap();
        child.wait().unwrap();
        release.send(()).unwrap();
        p.ok(between);
        assert_has(&p.ok(DAYS), &[said]);
        p.ok("ingest");
        assert_eq!(numbers(&p), "1 2 3 4 5 6 7 8 9");
    }
}

#[test]
fn appended_records_land_once_whichever_load_brings_them_first() {
    let p = resource("incremental: {cursor_path: n, initial_value: 5}");
    p.loaded("{'n': 1} | {'n': 5, 'l': [1]} | {'n': 5, 'l': [1]} | {'n': 6}");
    // The source has since gained a field, a third record like two others, and later records.
    let records = [1, 4, 5, 5, 5, 6, 7, 8, 9].map(|n| format!(r#"{{"n": {n}, "f": 1, "l": [1]}}"#));
    p.write("t.jsonl", records.join("\n"));
    p.ok("backfill --from 2 --to 9");
    assert_eq!(numbers(&p), "4 5 5 5 6 7 8");
    assert_eq!(p.rows("select count(*) from raw.t__l"), "6");
    p.loaded("{'n': 7, 'f': 1} | {'n': 8, 'f': 1} | {'n': 9, 'f': 1}");
    assert_eq!(numbers(&p), "4 5 5 5 6 7 8 9");
}

#[test]
fn a_backfill_never_puts_an_older_version_in_place_of_a_newer() {
    let p = resource("primary_key: id, incremental: {cursor_path: n, initial_value: 5}");
    p.loaded("{'id': 1, 'n': 1} | {'id': 2, 'n': 2} | {'id': 2, 'n': 3} | {'id': 1, 'n': 7}");
    p.ok("backfill --from 0 --to 5 --step 1");
    assert_eq!(p.rows("select id, n from raw.t order by id"), "1,7 | 2,3");
}

#[test]
fn steps_that_split_a_merge_key_lose_none_of_its_rows() {
    for rule in ["", "range_start: open", "last_value_func: min"] {
        let p = resource(&format!("merge_key: k, incremental: {{cursor_path: n, {rule}}}"));
        p.write(
            "t.jsonl",
            (0..7).map(|n| format!("{{\"k\": 1, \"n\": {n}}}\n")).collect::<String>(),
        );
        p.ok("backfill --from 1 --to 6 --step 2");
        assert_eq!(numbers(&p), "1 2 3 4 5", "{rule}");
    }
}

#[test]
fn batches_follow_their_loads_and_other_nodes_are_explained() {
    let p = api(&Server::start(days));
    p.write_all(
        "
        === models/staged.sql
        {{ config(materialized='table', event_time='ts') }} select * from {{ source('s', 't') }}
        === models/daily.sql
        {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='ts',
            batch_size='day', begin='2024-01-01') }}
        select ts, if(n = {{ env_var('BAD', 0) }}, error('no'), n) as n from {{ ref('staged') }}
        === models/total.sql
        select sum(n) as n from {{ ref('daily') }}",
    );
    let failed = p.command(&DAYS.split(' ').collect::<Vec<_>>()).env("BAD", "3").output().unwrap();
    assert_has(&String::from_utf8_lossy(&failed.stdout), &["2 of 4 batches", "whole): total"]);
    p.ok(DAYS);
    assert_eq!(p.statuses(), "daily:success s:success staged:success");
    assert_eq!(p.rows("select n from daily order by n"), "1 | 2 | 3 | 4");
}

#[test]
fn a_range_that_makes_no_sense_is_refused() {
    let p = resource("incremental: {cursor_path: n, initial_value: 5}");
    for (flags, code, said) in [
        ("--from 3 --to 3", 2, "must come before"),
        ("--from 3 --to 2024-01-01", 2, "not of one kind"),
        ("--from 1 --to 3 --step 1d", 2, "a whole number above 0"),
        ("--from 2024-01-01 --to 2024-02-01 --step 0d", 2, "write 6h"),
        ("--from 2024-01-01 --to 2024-02-01 --step 1s", 2, "more than 100000 steps"),
        ("--from 2024-01-01 --to 2024-02-01", 1, "has values like 5, not times"),
    ] {
        let output = p.run(&format!("backfill {flags}")).expect(code);
        assert_has(&(output.stdout + &output.stderr), &[said]);
    }
}

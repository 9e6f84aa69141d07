//! `kill -9` at random moments. `DABBLE_TEST_KILLS` sets how many each test deals.

use std::collections::BTreeSet;
use std::fs;
use std::process::Stdio;
use std::time::Instant;

use super::warehouse::{self, assert_old_or_new, state};
use super::{Dice, setting};
use crate::support::Project;

/// Runs `line` again and again from the project's present database, killing it each time.
fn survives_kills(project: &Project, line: &str) {
    let (dir, mut dice) = (project.dir(), Dice::new());
    let database = dir.join("p.duckdb");
    let (start, old) = (fs::read(&database).ok(), state(&dir));
    let began = Instant::now();
    project.ok(line);
    let (mut usual, new) = (began.elapsed(), state(&dir));
    assert!(new.iter().all(|(table, digest)| old.get(table) != Some(digest)), "{old:?}\n{new:?}");
    let (mut kills, mut stages) = (0, BTreeSet::new());
    while kills < setting("DABBLE_TEST_KILLS", 4) {
        match &start {
            Some(bytes) => fs::write(&database, bytes).unwrap(),
            None => fs::remove_file(&database).unwrap(),
        }
        let mut command = project.command(&line.split(' ').collect::<Vec<_>>());
        let mut child = command.stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let delay = usual * dice.below(1000) as u32 / 1000;
        std::thread::sleep(delay);
        child.kill().unwrap();
        if child.wait().unwrap().code().is_some() {
            // It was over already, so the machine is quicker than it was.
            usual = delay;
            continue;
        }
        kills += 1;
        let when = format!("kill {kills}, after {delay:?}");
        stages.insert(assert_old_or_new(&state(&dir), &old, &new, &when));
        project.ok(line);
        assert_eq!(state(&dir), new, "{when}");
    }
    println!("{kills} kills of `{line}` left this many of {} tables new: {stages:?}", new.len());
}

fn on_day_two() -> Project {
    let project = warehouse::project();
    project.ok("build");
    warehouse::write_day(&project, 2);
    project
}

#[test]
fn a_killed_first_build_needs_no_clean_up() {
    survives_kills(&warehouse::project(), "build");
}

#[test]
fn a_killed_build_leaves_each_table_old_or_new() {
    survives_kills(&on_day_two(), "build");
}

#[test]
fn a_killed_full_refresh_leaves_each_table_old_or_new() {
    survives_kills(&on_day_two(), "build --full-refresh");
}

#[test]
fn a_killed_job_leaves_each_table_old_or_new_and_the_job_free_to_run() {
    let project = on_day_two();
    let steps = "[{name: load, run: ingest}, {name: rest, run: build}]";
    project.write("dabble.yml", format!("jobs: [{{name: all, steps: {steps}}}]"));
    survives_kills(&project, "job run all");
    assert!(!project.ok("runs --limit 1000").contains("running"));
}

#[test]
fn a_killed_stream_delivers_each_change_once() {
    let project = Project::new(
        "
        === models/sources.yml
        sources:
          - name: raw
            tables: [{name: changes, meta: {stream: {table: main._orders, key: id}}}]
        === models/audit.sql
        {{ config(materialized='incremental') }}
        select id, status, __change_type as change from {{ source('raw', 'changes') }}
        === models/tally.sql
        {{ config(materialized='incremental') }}
        select count(*) as changes from {{ source('raw', 'changes') }} having changes > 0",
    );
    project.rows("create table _orders as select range as id, 'new' as status from range(20000)");
    project.ok("run");
    project.rows(
        "update _orders set status = 'paid' where id % 2 = 0; delete from _orders where id % 5 = 0",
    );
    survives_kills(&project, "run");
}

//! Jobs and the Runs tab.

use super::{Bench, ENTER, ORDERS};
use crate::support::{Project, Terminal};

fn with_jobs(jobs: &str) -> Project {
    let project = Project::new(ORDERS);
    project.write("dabble.yml", jobs);
    project
}

#[test]
fn saves_and_keys_are_listed_and_a_failed_one_is_retried() {
    let mut bench = Bench::built(ORDERS);
    bench.press("J").sees("1 build");
    bench.write("models/late.sql", "from 'late.csv'").sees("✘ 2 saved late.sql");
    bench.write("late.csv", "id\n1\n").press("R").sees("✔ 3 build what run 2 left");
    bench.press(ENTER).sees("run 3 · build").press("L").sees("It logged nothing");
    assert!(bench.close().ok("runs").contains("key"));
}

#[test]
fn a_job_is_launched_watched_cancelled_and_resumed() {
    let mut bench = Bench::open(with_jobs(
        "jobs:
          - name: nightly
            schedule: {cron: '0 3 * * *'}
            steps:
              - {name: make, run: build}
              - {name: hold, command: 'echo holding on; until [ -e go ]; do sleep 0.02; done'}",
    ));
    bench.sees("schedules off").press("Jn").sees("Run a job now").press(ENTER);
    bench.sees("▶ hold").sees("✔ totals").press("L").sees("holding on");
    bench.press("x").sees("cancelled ·");
    bench.write("go", "").press("R").sees("resumes 1").sees("succeeded ·").sees("✔ nightly");
    assert_eq!(bench.close().rows("from totals"), "2");
}

#[test]
fn schedules_run_only_once_they_are_turned_on_and_follow_saves() {
    let job = |name| format!("jobs: [{{name: {name}, select: '*', schedule: {{every: 1s}}}}]");
    let mut bench = Bench::open(with_jobs(&job("first")));
    bench.sees("first").write("dabble.yml", &job("second")).sees("second").sees("schedules off");
    assert!(bench.project.ok("runs").contains("no runs yet"));
    bench.press(":schedules on").press(ENTER).sees("✔ second").sees("schedules on");
    bench.write("dabble.yml", &job("third"));
    Terminal::eventually("a run", || bench.project.ok("runs --job third").contains("succeeded"));
}

#[test]
fn the_graph_catches_up_when_another_process_s_run_ends() {
    let project = with_jobs("jobs: [{name: all, select: '*'}]");
    project.ok("build --exclude totals");
    let mut bench = Bench::open(project);
    bench.sees("✔ orders").project.ok("job run all");
    bench.sees("✔ totals");
}

#[test]
fn a_run_of_no_nodes_says_so() {
    let project = with_jobs("");
    project.ok("build -s nothing");
    Bench::open(project).press("J").sees("1 build").press(ENTER).sees("It ran no nodes");
}

#[test]
fn a_demo_with_no_clock_offers_no_next_day() {
    let project = Project::empty();
    project.ok("demo tennis .");
    let mut bench = Bench::open(project);
    bench.sees("✔ stg_players").sees("@ tour").sees_no("next day");
}

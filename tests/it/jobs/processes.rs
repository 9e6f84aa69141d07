//! Real processes: signals, crashes, and several at once.

use std::process::Command;

use super::{Background, WAITS, attempts, await_text, each, job, json};
use crate::ingest::server::{Reply, Server};
use crate::support::{Project, Terminal};

fn waiting_job(more: &str) -> Project {
    let steps = format!("- {{name: a, run: build}}\n- {{name: waits, command: '{WAITS}'}}");
    job(&format!("{more}\nsteps:\n{steps}"), "=== models/a.sql\nselect 1 as id")
}

fn await_end_of_child(project: &Project) {
    let pid = project.read("pid");
    Terminal::eventually("the child's end", || {
        let state = Command::new("ps").args(["-o", "stat=", "-p", pid.trim()]).output().unwrap();
        state.stdout.trim_ascii().first().is_none_or(|state| *state == b'Z')
    });
}

#[test]
fn a_running_job_can_be_read_but_not_doubled_and_stops_when_asked() {
    let project = waiting_job("");
    let mut first = Background::start(&project, "job run j");
    await_text(&project, "pid", "\n");
    assert_eq!(attempts(&project, 1), "a:succeeded[a] waits:running");
    assert!(project.run("job run j").expect(2).stderr.contains("already running"));
    project.ok("job cancel j");
    assert_eq!(first.finish(), Some(2));
    assert_eq!(each(&json(&project, "runs"), "status"), "cancelled");
}

#[test]
fn the_first_signal_stops_a_job_or_a_scheduler_and_its_children() {
    for (line, signal, code) in [("job run j", "INT", 2), ("schedule", "TERM", 0)] {
        let project = waiting_job("schedule: {every: 1s}\nretries: 5");
        let mut running = Background::start(&project, line);
        await_text(&project, "pid", "\n");
        assert_eq!(running.end_with(signal), Some(code));
        await_end_of_child(&project);
        assert_eq!(attempts(&project, 1), "a:succeeded[a] waits:cancelled");
    }
}

#[test]
fn the_file_is_free_and_a_signal_is_heard_while_a_retry_waits() {
    let project = job("steps: [{name: s, query: select nope, retries: 1, retry_delay: 1h}]", "");
    let mut running = Background::start(&project, "job run j");
    await_text(&project, "out", "again in 1h");
    project.run_args(&["query", "--lock-timeout", "0", "create table t (id int)"]).expect(0);
    assert_eq!(running.end_with("INT"), Some(2));
}

#[test]
fn a_killed_run_is_recorded_as_crashed_reported_once_and_resumed() {
    let server = Server::start(|_| Reply::text(200, ""));
    let project = waiting_job(&format!("on_failure: {{webhook: '{}'}}", server.url));
    let mut running = Background::start(&project, "job run j");
    await_text(&project, "pid", "\n");
    assert_eq!(running.end_with("KILL"), None);
    await_end_of_child(&project);
    assert_eq!(attempts(&project, 1), "a:succeeded[a] waits:crashed");

    let mut scheduler = Background::start(&project, "schedule");
    Terminal::eventually("the alert", || server.log().contains("\"status\":\"crashed\""));
    scheduler.end_with("TERM");
    project.write("go", "");
    project.ok("job run j --resume");
    assert_eq!(attempts(&project, 2), "waits:succeeded");
    assert_eq!(each(&json(&project, "runs"), "status"), "succeeded crashed");
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn two_schedulers_never_overlap_a_job_that_outlasts_its_interval() {
    let command = "mkdir alone && sleep 1.2 && rmdir alone";
    let project =
        job(&format!("schedule: {{every: 1s}}\nsteps: [{{name: s, command: {command}}}]"), "");
    let mut both = ["schedule"; 2].map(|line| Background::start(&project, line));
    await_text(&project, "out", "run 3 succeeded");
    both.iter_mut().for_each(|scheduler| assert_eq!(scheduler.end_with("TERM"), Some(0)));
    assert!(!each(&json(&project, "runs"), "status").contains("failed"));
}

#[test]
fn a_scheduler_follows_its_file_and_leaves_the_database_free() {
    let project = job("select: a", "=== models/a.sql\nselect 1 as id");
    let mut scheduler = Background::start(&project, "schedule");
    await_text(&project, "out", "no job has a `schedule`");
    project.edit("dabble.yml", "select: a", "select: a\n    schedule: {every: 1s}");
    await_text(&project, "out", "run 1 succeeded");
    assert_eq!(project.rows("from a"), "1");

    let good = project.read("dabble.yml");
    project.write("dabble.yml", format!("{good}  - {{name: typo, selct: a}}\n"));
    await_text(&project, "out", "the jobs stay as they were");
    let next = json(&project, "runs")[0]["id"].as_u64().unwrap() + 1;
    await_text(&project, "out", &format!("run {next} succeeded"));
    assert_eq!(scheduler.end_with("INT"), Some(0));
}

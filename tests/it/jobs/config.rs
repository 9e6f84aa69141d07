//! What is wrong with `dabble.yml` is said when it is loaded.

use super::{each, job, json};
use crate::support::Project;

#[test]
fn each_fault_has_its_line_and_a_way_out() {
    let select = |line: &str| format!("select: '*'\n{line}");
    let step = |fields: &str| format!("steps:\n- {{name: s, {fields}}}");
    for (lines, message, hint) in [
        (select("schedule: {cron: '61 * * * *'}"), "not a usable cron line", "five fields"),
        (select("schedule: {cron: '0 0 30 2 *'}"), "no day matches", "five fields"),
        (select("schedule: {cron: '0 0 0 * * *'}"), "needs 5 fields, and has 6", "five fields"),
        (
            select("schedule: {cron: '@daily', timezone: Europe/Berln}"),
            "time zone",
            "Europe/Berlin",
        ),
        (select("schedule: {every: 15}"), "a length of time", "10s"),
        (select("schedule: {every: 0s}"), "at least 1s", ""),
        (select("retrys: 2"), "not a key of `job`", "`retries`"),
        (select("retries: -1"), "a whole number", ""),
        (select("on_failure: {webhook: hooks.test/x}"), "http://", ""),
        (step("run: biuld"), "`biuld` is not something", "`build`"),
        (step("run: dbt run"), "`dbt` is not something", "leave out"),
        (step("run: run --selct a"), "--selct", "--select"),
        (step("run: run --sample never"), "not a window", "3 days"),
        (step("run: \"run -s 'a\""), "never closed", ""),
        (step("run: run, command: ls"), "exactly one of", ""),
    ] {
        let error = job(&lines, "").run("parse").expect(2).stderr;
        let is_helpful = ["dabble.yml:4", message, hint].iter().all(|part| error.contains(part));
        assert!(is_helpful, "{lines}\n{error}");
    }
    let twice =
        Project::new("=== dabble.yml\njobs:\n- {name: a, select: x}\n- {name: A, select: x}");
    assert!(twice.run("job ls").expect(2).stderr.contains("the one on line 2"));
}

#[test]
fn what_only_this_machine_lacks_stops_no_build() {
    let project = job(
        "on_failure: {webhook: \"{{ env_var('ALERT_URL') }}\"}
        steps:
        - {name: first, command: touch ran}
        - {name: publish, command: ./publish.sh}",
        "=== models/a.sql\nselect 1 as id",
    );
    let build = project.run("build").expect(0).stderr;
    assert!(build.contains("dabble.yml:6") && !build.contains("ALERT_URL"), "{build}");
    assert!(project.run("job run j").expect(2).stderr.contains("`./publish.sh` does not exist"));
    assert!(!project.dir().join("ran").exists());
    project.edit("dabble.yml", "./publish.sh", "'true'");
    assert!(project.run("job run j").expect(0).stderr.contains("`ALERT_URL` is not set"));
}

#[test]
fn an_error_does_not_quote_an_address_that_shares_its_line() {
    let project = job("select: '*'\non_failure: {webhook: 'https://hooks.test/s3cr3t', x: 1}", "");
    assert!(!project.run("parse").expect(2).stderr.contains("s3cr3t"));
}

#[test]
fn jobs_are_listed_with_their_next_times_and_last_runs() {
    let project = job(
        "select: [a]\nschedule: {every: \"{{ var('pace', '15m') }}\"}",
        "=== models/a.sql\nselect 1 as id",
    );
    project.ok("job run j");
    let jobs = json(&project, "job ls");
    assert_eq!(each(&jobs, "schedule"), "every 15m");
    let next: jiff::Timestamp = jobs[0]["next_at"].as_str().unwrap().parse().unwrap();
    assert_eq!((next.as_second() % 900, &jobs[0]["last_run"]["status"]), (0, &"succeeded".into()));
    assert!(project.ok("job ls").contains("(run 1)"));
    assert!(project.run("job run k").expect(2).stderr.contains("did you mean `j`"));
}

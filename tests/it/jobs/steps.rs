//! Steps, retries, timeouts, resuming and alerts.

use serde_json::Value as Json;

use super::{attempts, each, job, json};
use crate::ingest::server::{Reply, Server};
use crate::support::Project;

/// `b` cannot be built until there is a file `late.csv`.
const LATE: &str = "
    === models/a.sql
    {{ config(materialized='table') }} select 1 as id
    === models/b.sql
    {{ config(materialized='table') }} select id from {{ ref('a') }}, 'late.csv'
    === models/c.sql
    select * from {{ ref('b') }}
";

/// Fails this many times, and then succeeds.
fn flaky(failures: usize) -> String {
    format!("echo x >> tries; test $(wc -l < tries) -gt {failures}")
}

#[test]
fn a_step_takes_the_flags_of_the_command_line_over_those_of_its_job() {
    let project = job(
        "steps:
        - {name: one, run: \"run -s a --vars '{n: 1}'\"}
        - {name: two, run: run --exclude a --threads 1}
        - {name: three, run: \"run-operation say --args '{word: hello}'\"}
        - {name: four, run: run -s a --target other}",
        "
        === profiles.yml
        p:
          target: dev
          outputs:
            dev: {type: duckdb, path: p.duckdb}
            other: {type: duckdb, path: p.duckdb, schema: other}
        === models/a.sql
        select {{ var('n') }} as n, {{ var('m') }} as m
        === models/b.sql
        select {{ var('n') }} as n
        === macros/say.sql
        {% macro say(word) %}{{ print(word) }}{% endmacro %}
        ",
    );
    let output = project.run_args(&["job", "run", "j", "--vars", "{n: 7, m: 8}"]).expect(0);
    assert!(output.stdout.contains("hello"));
    assert_eq!(project.rows("select * from a, b, other.a"), "1,8,7,7,8");
}

#[test]
fn steps_and_jobs_retry_with_doubling_waits_and_repeat_no_success() {
    let lines = format!(
        "retries: 1\nretry_delay: 5ms\nsteps:
        - {{name: once, command: 'true'}}
        - {{name: flaky, command: '{}', retries: 2, retry_delay: 10ms}}",
        flaky(4)
    );
    let project = job(&lines, "");
    let said = project.run("job run j").expect(0).stderr;
    let waits = said.lines().filter_map(|line| line.split_once("again in ")?.1.split(' ').next());
    assert_eq!(Vec::from_iter(waits), ["10ms", "20ms", "5ms", "10ms"]);
    let failures = "flaky:failed ".repeat(4);
    assert_eq!(attempts(&project, 1), format!("once:succeeded {failures}flaky:succeeded"));
    assert_eq!(each(&json(&project, "runs"), "retries"), "4");
}

#[test]
fn a_failed_run_resumes_at_its_step_and_node_however_often() {
    let project = job(
        "steps:
        - {name: first, command: echo x >> firsts}
        - {name: build, run: build, retries: 1, retry_delay: 0s}
        - {name: last, command: test -e ready}",
        LATE,
    );
    assert!(project.run("job run j --resume").expect(2).stderr.contains("has not run yet"));
    project.run("job run j").expect(1);
    assert_eq!(attempts(&project, 1), "first:succeeded build:failed[a b c] build:failed[b c]");
    project.write("late.csv", "x\n1\n");
    project.run("job run j --resume").expect(1);
    assert_eq!(attempts(&project, 2), "build:succeeded[b c] last:failed");
    project.write("ready", "");
    project.ok("job run j --resume 2");
    assert_eq!(attempts(&project, 3), "last:succeeded");
    assert_eq!((&*project.read("firsts"), &*project.rows("from c")), ("x\n", "1"));
    assert!(project.run("job run j --resume").expect(2).stderr.contains("has not failed"));
}

#[test]
fn resuming_rebuilds_what_has_been_edited_and_what_reads_it() {
    let project = job(
        "steps:
        - {name: first, command: echo x >> firsts}
        - {name: early, run: run -s a other}
        - {name: look, query: from a}
        - {name: late, run: run -s b c}
        - {name: last, command: test -e ready}",
        LATE,
    );
    project.write("models/other.sql", "select 1");
    project.write("late.csv", "x\n1\n");
    project.run("job run j").expect(1);
    project.edit("models/a.sql", "select 1", "select 2");
    project.run("job run j --resume").expect(1);
    let expected = "early:succeeded[a] look:succeeded late:succeeded[b c] last:failed";
    assert_eq!(attempts(&project, 2), expected);
    assert_eq!((&*project.read("firsts"), &*project.rows("from c")), ("x\n", "2"));
    project.write("ready", "");
    project.ok("job run j --resume");
    assert_eq!(attempts(&project, 3), "last:succeeded");
    assert!(project.ok("runs --job other").contains("no runs of a job named `other`"));
}

#[test]
fn a_microbatch_model_resumes_at_the_batches_that_failed() {
    let project = job(
        "steps: [{name: s, run: run --event-time-start 2024-01-01 --event-time-end 2024-01-04}]",
        "
        === models/days.sql
        {{ config(materialized='incremental', incremental_strategy='microbatch',
            event_time='day', begin='2024-01-01', batch_size='day') }}
        {% set day = (model.batch.event_time_start | string)[:10] if model.batch else '' %}
        select timestamp '{{ day }}' as day, {{ var('run') }} as run
        {{ ', nope' if day == '2024-01-02' and var('run') == 1 else '' }}
        ",
    );
    project.run_args(&["job", "run", "j", "--vars", "{run: 1}"]).expect(1);
    project.run_args(&["job", "run", "j", "--resume", "--vars", "{run: 2}"]).expect(0);
    assert_eq!(project.rows("select run from days order by day"), "1 | 2 | 1");
}

#[test]
fn a_failed_hook_is_not_retried_into_a_success() {
    let project = job("select: a\nretries: 1\nretry_delay: 0s", LATE);
    project.write("dbt_project.yml", "name: p\non-run-end: [select nope]");
    project.run("job run j").expect(1);
}

#[test]
fn a_selection_of_nothing_fails() {
    let said = job("select: stagng", LATE).run("job run j").expect(1).stdout;
    assert!(said.contains("`stagng` selects nothing"), "{said}");
}

#[test]
fn a_timeout_stops_sql_and_commands_and_counts_as_a_failure() {
    let endless = "select count(*) from range(1000000000000) where range % 7 = 9";
    for (lines, expected) in [
        (
            "steps: [{name: s, command: sleep 600, timeout: 50ms, retries: 1, retry_delay: 0s}]",
            "s:failed s:failed",
        ),
        (&format!("steps: [{{name: s, query: '{endless}', timeout: 50ms}}]"), "s:failed"),
        ("timeout: 50ms\nsteps: [{name: s, command: sleep 600, retries: 9}]", "s:cancelled"),
    ] {
        let project = job(lines, "");
        assert!(project.run("job run j").expect(1).stdout.contains("timed out after 50ms"));
        assert_eq!(attempts(&project, 1), expected);
    }
}

#[test]
fn a_query_only_reads_and_fails_unless_every_ok_is_true() {
    for (sql, code, said) in [
        ("select 42 as answer", 0, "42"),
        ("select count(*) = 1 as OK from {{ ref('a') }}", 0, "true"),
        ("select range <> 5000 as ok from range(9000)", 1, "`ok` is false in row 5001"),
        ("select null::bool as ok", 1, "`ok` is NULL"),
        ("select true as ok where false", 1, "`ok` has no rows"),
        ("delete from {{ ref('a') }}", 1, "may only read"),
        ("select * from {{ ref('nope') }}", 1, "dabble.yml:5"),
    ] {
        let lines =
            format!("steps:\n- {{name: a, run: run -s a}}\n- {{name: q, query: \"{sql}\"}}");
        let project = job(&lines, LATE);
        project.run("job run j").expect(code);
        let shown = project.ok("runs 1");
        assert!(shown.contains(said), "{sql}\n{shown}");
        assert_eq!(project.rows("from a"), "1");
    }
}

#[test]
fn a_command_has_the_database_to_itself_between_other_steps() {
    let project = job(
        "steps:
        - {name: a, run: run -s a}
        - name: script
        ~ command: '\"$BINARY\" query \"insert into a values ($DABBLE_RUN_ID + 10)\"'
        - {name: check, query: 'select sum(id) = 12 as ok from a'}",
        LATE,
    );
    project.edit("dabble.yml", "~", " ");
    project.with_env("BINARY", env!("CARGO_BIN_EXE_dabble")).ok("job run j");
}

#[test]
fn only_a_final_failure_goes_to_the_webhook_and_no_secret_anywhere() {
    let server = Server::start(|it| Reply::text(if it.number == 0 { 503 } else { 200 }, ""));
    let lines = format!(
        "on_failure: {{webhook: \"{{{{ env_var('ALERT_URL') }}}}\"}}\nsteps:
        - {{name: leak, command: 'echo $ALERT_URL $API_TOKEN'}}
        - {{name: s, command: '{}', retries: 1, retry_delay: 0s}}",
        flaky(3)
    );
    let project = job(&lines, "")
        .with_env("ALERT_URL", &format!("{}/hush-hush", server.url))
        .with_env("API_TOKEN", "hush-hush-too");
    let output = project.run("job run j").expect(1);
    project.ok("job run j");
    let [refused, taken] = &server.requests()[..] else { panic!("{}", server.log()) };
    assert_eq!((&refused.body, &*taken.target), (&taken.body, "/hush-hush"));
    let alert: Json = serde_json::from_str(&taken.body).unwrap();
    assert_eq!(alert["text"], "p: run 1 of the job j failed: s: `s` exited with status 1");
    let kept = project.read(".dabble/runs-v1/1.job-j.jsonl");
    assert!(kept.contains("***** *****"), "{kept}");
    assert!(![kept, output.stdout, output.stderr].concat().contains("hush"));
}

#[test]
fn the_demo_rides_out_an_outage_and_stops_at_a_bad_record() {
    let project = Project::empty();
    project.ok("demo github .");
    project.edit("dabble.yml", "retry_delay: 2s", "retry_delay: 0s");
    project.ok("mishap outage");
    project.ok("job run hourly");
    let tries = attempts(&project, 2);
    let load = "load:failed[github.issues github.repositories] load:failed[github.issues] \
        load:succeeded[github.issues] staging";
    assert!(tries.starts_with(load) && tries.ends_with("publish:succeeded"), "{tries}");
    assert!(project.dir().join("target/published/github.duckdb").exists());

    project.ok("mishap deleted-user");
    assert!(project.run("build").expect(1).stdout.contains("not_null_stg_issues_user_login"));
    assert_eq!(project.rows("select count(*) from stg_issues where user_login is null"), "1");
}

#[test]
fn a_step_can_backfill_a_range_that_variables_give() {
    let project = job(
        "steps:\n- {name: s, run: \"backfill --from {{ var('from', 1) }} --to 4 --step 1\"}",
        "
        === sources/raw.yml
        files: {}
        resources: [{name: t, path: t.csv, primary_key: n, incremental: {cursor_path: n}}]
        === t.csv
        n,word
        1,a
        2,b
        3,c
        4,d
        === models/whole.sql
        select 1 as id
        ",
    );
    let output = project.run_args(&["job", "run", "j", "--vars", "{from: 2}"]).expect(0);
    assert!(output.stdout.contains("not backfilled"), "{}", output.stdout);
    assert_eq!(project.rows("select n from raw.t order by n"), "2 | 3");
    project.edit("dabble.yml", "--to 4", "--to 0");
    assert!(project.run("parse").expect(2).stderr.contains("dabble.yml:4"));
}

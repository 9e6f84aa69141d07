//! dbt's flags and variables: each does what it says, or is refused.

use std::io::Read;
use std::process::Stdio;

use serde_json::{Value as Json, json};

use crate::support::Project;

#[test]
fn engine_variables_win_and_empty_ones_are_unset() {
    let project = Project::new(
        "
        === profiles.yml
        p: {target: a, outputs: {a: {type: duckdb}, b: {type: duckdb}, c: {type: duckdb}}}",
    )
    .with_env("DBT_TARGET", "b")
    .with_env("DBT_THREADS", "");
    assert_eq!(project.rows("select '{{ target.name }}'"), "b");
    let project = project.with_env("DBT_ENGINE_TARGET", "c").with_env("DBT_LOG_FORMAT", "JSON");
    assert_eq!(project.rows("select '{{ target.name }}'"), "c");
    assert!(project.ok("parse").starts_with('{'));
    let project = project.with_env("DBT_ENGINE_FULL_REFRESH", "true");
    assert_eq!(project.ok("compile --inline {{flags.FULL_REFRESH}}"), "True\n");
}

#[test]
fn output_flags_choose_what_is_printed_and_written() {
    let project = Project::new(
        "
        === models/m.sql
        {{ print('printed') }} {{ log('detail') }} select 1",
    );
    let quiet = project
        .ok("run --no-print --no-write-json --log-level warn --log-path x --printer-width 9");
    assert_eq!(quiet, "");
    assert!(!project.dir().join("target/manifest.json").exists());
    assert!(!project.dir().join("target/run_results.json").exists());
    assert!(project.ok("-d run").starts_with("printed\ndetail\n"));
    assert_eq!(project.run("seed --log-level error").stderr, "");
    let project = project.with_env("DBT_PRINT", "false");
    assert_eq!([project.ok("run -q"), project.ok("run -q --print")], ["", "printed\n"]);
}

#[test]
fn a_no_form_wins_over_the_variable_and_the_project() {
    let project = Project::new(
        "
        === dbt_project.yml
        {name: p, flags: {fail_fast: true}}
        === models/a.sql
        select nope
        === models/b.sql
        select 1",
    )
    .with_env("DBT_FAIL_FAST", "1")
    .with_env("DBT_DEFER", "1");
    project.run("run --threads 1 --no-fail-fast --no-defer").expect(1);
    assert_eq!(project.statuses(), "a:error b:success");
}

#[test]
fn ls_takes_dbts_groups_of_types() {
    let project = Project::new(
        "
        === analyses/a.sql
        select 1
        === models/m_v2.sql
        select 1 as id
        === models/s.yml
        models: [{name: m, versions: [{v: 2}]}]
        unit_tests: [{name: u, model: m, given: [], expect: {rows: []}}]",
    );
    assert_eq!(project.ok("ls --resource-type default"), "p.m.v2\nunit_test:p.u_v2\n");
    assert_eq!(project.ok("ls --resource-type all").lines().count(), 3);
    assert_eq!(project.ok("ls -m m"), "p.m.v2\n");
    assert_eq!(project.ok("ls -s unit_test:p.u_v2"), "unit_test:p.u_v2\n");
}

#[test]
fn each_verb_takes_its_own_flags() {
    let project = Project::new("
        === seeds/s.csv
        word
        hello
        === models/m.sql
        select {{ run_query('select 7')[0][0] if execute }}
        === models/s.yml
        sources:
        - {name: main, tables: [{name: s, loaded_at_field: now(), freshness: {warn_after: {count: 1, period: day}}}]}");
    assert!(project.ok("build --show").contains("hello"));
    let compiled: Json = serde_json::from_str(&project.ok("compile -s m --output json")).unwrap();
    assert_eq!(compiled, json!({"node": "m", "compiled": "select 7"}));
    assert!(
        project.run("compile --no-introspect").expect(2).stderr.contains("needs the warehouse")
    );
    project.ok("docs generate --empty-catalog");
    assert_eq!(project.artifact("catalog.json")["nodes"], json!({}));
    project.ok("source freshness -o target/fresh.json");
    assert_eq!(project.artifact("fresh.json")["results"][0]["status"], "pass");
    assert!(project.ok("debug --connection").starts_with("connection"));
    assert_eq!(project.ok("debug --config-dir"), "[project]\n");
    project.ok("docs generate --static");
    assert_eq!(project.read("target/static_index.html"), project.read("target/index.html"));
    assert!(project.run("deps --add-package a/b@1").expect(2).stderr.contains("not supported"));
    project.write("../outside/file", "");
    project.write("dbt_project.yml", "name: p\nclean-targets: [../outside, ..]");
    project.run("clean --no-clean-project-files-only").expect(2);
    project.edit("dbt_project.yml", ", ..]", "]");
    project.ok("clean --no-clean-project-files-only");
    assert!(!project.dir().join("../outside").exists());
}

#[test]
fn retry_can_refresh_in_full() {
    let project =
        Project::new("=== models/m.sql\n{{ config(materialized='incremental') }} select 1 as a");
    project.ok("run");
    project.edit("models/m.sql", "1 as a", "2 as b");
    project.run("run").expect(1);
    project.ok("retry --full-refresh");
    assert_eq!(project.rows("select b from m"), "2");
}

#[test]
fn a_reader_that_stops_listening_is_no_failure() {
    let project = Project::new("");
    let mut command = project.command(&["query", "from range(1000000)", "--output", "csv"]);
    let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    child.stdout.take().unwrap().read_exact(&mut [0; 5]).unwrap();
    let output = child.wait_with_output().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), Vec::new()));
}

#[test]
fn init_prints_a_command_that_a_shell_can_run() {
    let output =
        Project::empty().run_args(&["init", "my proj-1", "--skip-profile-setup"]).expect(0);
    assert!(output.stdout.contains("cd 'my proj-1' && dabble"));
}

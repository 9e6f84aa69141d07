//! What is kept of runs, and what it survives.

use std::fs;

use super::{each, job, json};
use crate::support::Project;

const MODELS: &str = "
    === models/a.sql
    {{ config(materialized='table') }} {{ log('said aloud', info=true) if execute }} from range(3)
    === models/broken.sql
    select nope
";

#[test]
fn commands_that_run_nodes_are_kept_with_rows_and_logs_but_not_their_variables() {
    let project = Project::new(MODELS);
    assert_eq!(project.ok("runs").trim(), "There are no runs yet.");
    project.run_args(&["run", "-s", "a", "--vars", "{password: hunter22}"]).expect(0);
    ["ls", "parse", "compile", "show -s a"].into_iter().for_each(|line| drop(project.ok(line)));
    project.run("build").expect(1);
    let runs = json(&project, "runs");
    let columns = ["id", "title", "trigger", "status", "rows"].map(|key| each(&runs, key));
    assert_eq!(columns, ["2 1", "build run a", "cli cli", "failed succeeded", "3 3"]);
    assert_eq!(project.ok("runs").matches(" dev ").count(), 2);
    let shown = project.ok("runs 2");
    assert!(shown.contains("said aloud") && shown.contains("models/broken.sql:1"), "{shown}");
    assert!(!project.read(".dabble/runs-v1/1.build.jsonl").contains("hunter22"));
    project.write("dbt_project.yml", "name: [");
    assert_eq!(each(&json(&project, "runs --limit 1"), "id"), "2");
    assert!(project.run("runs 9").expect(2).stderr.contains("no run 9"));
}

#[test]
fn damage_loses_only_what_was_damaged() {
    let project = Project::new(MODELS);
    (0..3).for_each(|_| drop(project.ok("run -s a")));
    project.write(".dabble/runs-v1/1.build.jsonl", b"\xff\0garbage");
    project.edit(".dabble/runs-v1/2.build.jsonl", "{\"node\"", "{\"no");
    project.write(".dabble/runs-v1/last", "what?");
    project.ok("run -s a");
    assert_eq!(each(&json(&project, "runs"), "id"), "4 3 2");
    assert!(project.ok("runs 2").contains("succeeded"));
    assert!(project.run("runs 1").expect(2).stderr.contains("damaged"));
}

#[test]
fn a_folder_that_cannot_be_written_stops_no_build() {
    let project = Project::new(MODELS);
    // Permissions would not hold back a test that runs as root.
    project.write(".dabble", "");
    assert!(project.run("run -s a").expect(0).stderr.contains("will not be kept"));
    assert_eq!(project.rows("select count(*) from a"), "3");
}

#[test]
fn a_flood_of_output_keeps_its_start_and_its_end() {
    let project = job("steps: [{name: s, command: seq 100000 140000}]", "");
    project.ok("job run j");
    let size = fs::metadata(project.dir().join(".dabble/runs-v1/1.job-j.jsonl")).unwrap().len();
    let shown = project.ok("runs 1");
    assert!(["100000", "lines are left out", "140000"].iter().all(|it| shown.contains(it)));
    assert!(size < 1_100_000, "{size}");
    assert_eq!(each(&json(&project, "runs"), "status"), "succeeded");
}

#[test]
fn an_operation_is_kept_as_failed_with_its_cause_or_as_cancelled() {
    let project = Project::new(
        "
        === macros/m.sql
        {% macro fails() %}{{ exceptions.raise_compiler_error('no luck') }}{% endmacro %}
        {% macro endless() %}{{ print('begun') }}
        {% do run_query('select sum(hash(range)) from range(1000000000000)') %}{% endmacro %}
        ",
    );
    project.run("run-operation fails").expect(1);
    let mut endless = super::Background::start(&project, "run-operation endless");
    super::await_text(&project, "out", "begun");
    assert_eq!(endless.end_with("INT"), Some(2));
    let runs = json(&project, "runs");
    assert_eq!([each(&runs, "status"), each(&runs, "error")], ["cancelled failed", "null no luck"]);
}

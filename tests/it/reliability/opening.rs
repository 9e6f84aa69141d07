//! Merely opening a project, which anyone may have written, runs nothing and writes nothing.

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use super::{sh, workbench};
use crate::ingest::server::{Reply, Server};
use crate::support::Project;

/// Every file in the project and the home folder, but for the workbench's own notes.
fn files(project: &Project) -> BTreeMap<PathBuf, u64> {
    let all = walkdir::WalkDir::new(project.dir().parent().unwrap()).into_iter().flatten();
    all.filter(|it| it.file_type().is_file() && !it.path().iter().any(|part| part == ".dabble"))
        .map(|it| (it.path().to_owned(), xxhash_rust::xxh3::xxh3_64(&fs::read(it.path()).unwrap())))
        .collect()
}

/// Opens it, looks at each of `nodes`, and quits.
#[track_caller]
fn assert_untouched_by_a_look(project: &Project, nodes: &[&str]) {
    let (before, mut terminal) = (files(project), workbench(project));
    for node in nodes {
        terminal.press(&format!("/{node}\r"));
        terminal.wait_for(&format!("this is {node}"));
    }
    terminal.signal("TERM");
    terminal.finish();
    assert_eq!(files(project), before);
}

#[test]
fn no_hook_command_script_job_or_load_runs() {
    let server = Server::start(|_| Reply::json("[]"));
    for is_built in [false, true] {
        let project = Project::new("=== models/plain.sql\nselect 1 as n");
        if is_built {
            project.ok("build");
        }
        project.write_all(&format!(
            "
            === dbt_project.yml
            name: p
            on-run-start: \"copy (select 1) to 'start.csv'\"
            === packages.yml
            packages: []
            === dabble.yml
            assets:
              - {{name: shell, command: touch shell.txt}}
              - {{name: script, sql: script.sql}}
            jobs:
              - {{name: often, schedule: {{every: 1s}}, steps: [{{name: s, command: touch job.txt}}]}}
            === script.sql
            copy (select 1) to 'script.csv' -- this is script
            === sources/api.yml
            client: {{base_url: {}}}
            resources: [things]
            === models/hooked.sql
            {{{{ config(pre_hook=\"copy (select 1) to 'hook.csv'\") }}}} select 1 -- this is hooked
            === models/querying.sql
            {{% do run_query(\"copy (select 1) to 'query.csv'\") %}} select 1 -- this is querying
            === models/logging.sql
            from enable_logging(storage = 'file', storage_path = 'log.csv') -- this is logging
            === models/outside.sql
            {{{{ config(materialized='external') }}}} select 1 -- this is outside
            === models/snake.py
            open('python.txt', 'w')  # this is snake
            def model(dbt, session): pass",
            server.url
        ));
        assert_untouched_by_a_look(
            &project,
            &["hooked", "querying", "logging", "outside", "snake"],
        );
    }
    assert_eq!(server.log(), "");
}

#[test]
fn a_profile_that_would_write_or_load_code_waits_for_a_build() {
    let server = Server::start(|_| Reply::text(404, ""));
    for keys in [
        "attach: [{path: new.duckdb}]".to_owned(),
        "settings: {log_query_path: notes.txt}".to_owned(),
        "config_options: {log_query_path: notes.txt}".to_owned(),
        "secrets: [{type: http, bearer_token: abcdefgh, persistent: true}]".to_owned(),
        format!(
            "extensions: [{{name: theirs, repo: '{}'}}], config_options: {{autoinstall_known_extensions: false}}",
            server.url
        ),
    ] {
        let project = Project::new(
            "=== models/plain.sql\nselect 1 as n -- this is plain\n=== notes.txt\nmine",
        );
        project.ok("build");
        let target = format!("{{type: duckdb, path: p.duckdb, {keys}}}");
        project.write("profiles.yml", format!("p: {{outputs: {{default: {target}}}}}"));
        assert_untouched_by_a_look(&project, &["plain"]);
    }
    assert_eq!(server.log(), "");
}

#[test]
fn links_in_a_dabble_folder_that_came_with_the_project_harm_nothing() {
    let project =
        Project::new("=== models/plain.sql\nselect 1 -- this is plain\n=== ../precious\nmine");
    let names = "drafts-1.lock layout.json history.json consent.json";
    let plant = format!("for name in {names}; do ln -s ../../precious .dabble/$name; done");
    sh(&project, "", &format!("mkdir .dabble; echo '{{}}' > .dabble/drafts-1.json; {plant}"));
    assert_untouched_by_a_look(&project, &["plain"]);
}

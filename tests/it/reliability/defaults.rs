//! With no option set, nothing is doubled, dropped or changed in silence.

use super::{assert_has, said};
use crate::support::Project;

#[test]
fn a_trial_run_leaves_history_alone() {
    let project = Project::new(
        "
        === models/batched.sql
        {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='day',
            batch_size='year', begin='2024-01-01') }}
        select id, \"at\" as day from {{ ref('plain') }}
        === models/plain.sql
        select 1 as id, current_date::timestamp as \"at\"
        === snapshots/history.sql
        {% snapshot history %}
        {{ config(unique_key='id', strategy='check', check_cols='all', hard_deletes='invalidate') }}
        select id from {{ ref('plain') }}
        {% endsnapshot %}",
    );
    project.ok("build");
    project.ok("build --empty");
    assert_eq!(project.rows("select id, dbt_valid_to is null from history"), "1,true");
    assert_eq!(project.rows("select id from batched"), "1");
}

#[test]
fn an_incremental_model_does_not_round_into_its_old_column() {
    let project =
        Project::new("=== models/m.sql\n{{ config(materialized='incremental') }} select 1 as n");
    project.ok("run");
    project.edit("models/m.sql", "1 as", "2.0 as");
    project.ok("run");
    project.edit("models/m.sql", "2.0 as", "2.6 as");
    assert_has(&said(project.run("run").expect(1)), &["would round 2.6", "--full-refresh"]);
    assert_eq!(project.rows("from m order by n"), "1 | 2");
}

#[test]
fn a_key_written_twice_in_dabbles_own_files_is_an_error() {
    for (path, text) in [
        (
            "sources/s.yml",
            "files: {}\nresources: [{name: a, path: a.csv}]\nresources: [{name: b, path: b.csv}]",
        ),
        ("dabble.yml", "# two lists\njobs: [{name: a, select: a}]\njobs: [{name: b, select: b}]"),
    ] {
        let project = Project::new("");
        project.write(path, text);
        assert_has(&said(project.run("parse").expect(2)), &[&format!("{path}:3"), "twice"]);
    }
}

#[test]
fn a_seed_does_not_round_into_a_declared_column() {
    let project = Project::new(
        "
        === seeds/s.yml
        seeds: [{name: s, config: {column_types: {n: integer}}}]
        === seeds/s.csv
        n
        1
        2.0",
    );
    project.ok("seed");
    project.edit("seeds/s.csv", "2.0", "2.6");
    assert_has(&said(project.run("seed").expect(1)), &["would round 2.6", "seeds/s.csv:3"]);
    assert_eq!(project.rows("from s order by n"), "1 | 2");
}

#[test]
fn what_an_operation_writes_is_in_the_database_file_itself() {
    let project = Project::new(
        "=== macros/m.sql\n{% macro m() %}{% do run_query('create table t as select 1') %}{% endmacro %}",
    );
    project.ok("run-operation m");
    let files = std::fs::read_dir(project.dir()).unwrap().flatten();
    assert!(files.into_iter().all(|file| file.path().extension() != Some("wal".as_ref())));
    assert_eq!(project.rows("from t"), "1");
}

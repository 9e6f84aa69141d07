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
    for (first, fitting, finer, rows) in [
        ("1", "2.0", "2.6", "1 | 2"),
        ("1", "'2'", "'2.6'", "1 | 2"),
        ("1", "'0'", "'007'", "0 | 1"),
        ("1.5", "'0.50'", "'2.56'", "0.5 | 1.5"),
        ("date '2024-01-01'", "'2024-01-02'", "'2024-01-02 12:00'", "2024-01-01 | 2024-01-02"),
        ("1.5", "2.50", "2.56", "1.5 | 2.5"),
        (
            "date '2024-01-01'",
            "timestamp '2024-01-02'",
            "timestamp '2024-01-02 12:00:00'",
            "2024-01-01 | 2024-01-02",
        ),
    ] {
        for policy in ["ignore", "append_new_columns"] {
            let project = Project::new("");
            let run = |value| {
                let config = format!("materialized='incremental', on_schema_change='{policy}'");
                project.write(
                    "models/m.sql",
                    format!("{{{{ config({config}) }}}} select {value} as n"),
                );
                project.run("run")
            };
            [first, fitting].into_iter().for_each(|value| _ = run(value).expect(0));
            let shown = finer.trim_start_matches("timestamp ").trim_matches('\'');
            assert_has(
                &said(run(finer).expect(1)),
                &[&format!("would round {shown}"), "--full-refresh"],
            );
            assert_eq!(project.rows("from m order by n"), rows);
        }
    }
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

#[test]
fn rows_with_no_key_are_not_doubled_by_a_merge_or_a_snapshot() {
    for key in ["primary_key: id", "merge_key: id"] {
        let project = Project::new(&format!(
            "=== t.csv\nid,n\n1,1\n,2\n=== sources/s.yml\nfiles: {{}}\n\
            resources: [{{name: t, path: t.csv, write_disposition: merge, {key}}}]"
        ));
        assert_has(&said(project.run("ingest").expect(1)), &["`id` is null"]);
    }
    let project = Project::new(
        "
        === snapshots/s.sql
        {% snapshot s %}{{ config(unique_key='id', strategy='check', check_cols='all') }}
        from (values (1, 1), (null, 2)) t (id, n)
        {% endsnapshot %}",
    );
    (0..2).for_each(|_| _ = project.ok("snapshot"));
    project.edit("snapshots/s.sql", "2))", "2), (null, 3), (null, 4))");
    assert_has(&said(project.run("snapshot").expect(1)), &["not unique"]);
    assert_eq!(project.rows("select id, n from s order by n"), "1,1 | ,2");
}

#[test]
fn a_hook_whose_comment_has_no_end_is_not_skipped() {
    for comment in ["/* from data/*.csv */", "/* unclosed"] {
        let project = Project::new(&format!(
            "=== models/m.sql\n{{{{ config(post_hook='{comment} delete from t') }}}} select 1"
        ));
        assert_has(&said(project.run("run").expect(1)), &["in the hook"]);
    }
}

//! What second and third builds do: incrementals, snapshots, files, and contracts.

use crate::support::Project;

/// A project whose model `m` has `config`, and reads the rows that [`build`] gives it.
fn model(config: &str) -> Project {
    let project = Project::new(
        "=== models/input.sql\n{{ config(materialized='table', event_time='day') }} {{ var('rows') }}",
    );
    project
        .write("models/m.sql", format!("{{{{ config({config}) }}}} from {{{{ ref('input') }}}}"));
    project
}

fn snapshot(config: &str) -> Project {
    let project = model("enabled=false");
    project.write(
        "snapshots/s.yml",
        format!(
            "snapshots: [{{name: s, relation: ref('input'), config: {{unique_key: id, {config}}}}}]"
        ),
    );
    project
}

#[track_caller]
fn build(project: &Project, columns: &str, rows: &str, more: &[&str], code: i32) -> String {
    let vars = format!("rows: \"from (values {rows}) t({columns})\"");
    project.write("dbt_project.yml", format!("name: p\nvars: {{{vars}}}"));
    project.run_args(&[&["build"], more].concat()).expect(code).stderr
}

#[test]
fn each_strategy_moves_the_new_rows_in_its_own_way() {
    for (config, expected) in [
        ("incremental_strategy='append', unique_key='id'", "1,a,1 | 2,a,2 | 2,a,20 | 3,,3 | 4,,40"),
        ("unique_key='id'", "1,a,1 | 2,a,20 | 3,,3 | 4,,40"),
        (
            "unique_key=['id', 'part'], incremental_predicates=['n > 2']",
            "1,a,1 | 2,a,2 | 2,a,20 | 3,,3 | 4,,40",
        ),
        (
            "incremental_strategy='merge', unique_key=['id', 'part']",
            "1,a,1 | 2,a,20 | 3,,3 | 4,,40",
        ),
        (
            "incremental_strategy='merge', unique_key='id', merge_exclude_columns=['n']",
            "1,a,1 | 2,a,2 | 3,,3 | 4,,40",
        ),
        ("incremental_strategy='insert_overwrite', partition_by='part'", "2,a,20 | 4,,40"),
        (
            "incremental_strategy='insert_overwrite', partition_by=['part', 'id']",
            "1,a,1 | 2,a,20 | 3,,3 | 4,,40",
        ),
    ] {
        let project = model(&format!("materialized='incremental', {config}"));
        build(&project, "id, part, n", "(1, 'a', 1), (2, 'a', 2), (3, null, 3)", &[], 0);
        build(&project, "id, part, n", "(2, 'a', 20), (4, null, 40)", &[], 0);
        assert_eq!(project.rows("from m order by all"), expected, "{config}");
    }
}

#[test]
fn changed_columns_follow_on_schema_change() {
    for (mode, code, expected) in [
        ("ignore", 1, "1,a"),
        ("fail", 1, "1,a"),
        ("append_new_columns", 0, "1,a, | 2,,b"),
        ("sync_all_columns", 0, "1, | 2,b"),
    ] {
        let project = model(&format!("materialized='incremental', on_schema_change='{mode}'"));
        build(&project, "id, old", "(1, 'a')", &[], 0);
        build(&project, "id, new", "(2, 'b')", &[], code);
        assert_eq!(project.rows("from m order by id"), expected, "{mode}");
        build(&project, "id, new", "(2, 'b')", &["--full-refresh"], 0);
        assert_eq!(project.rows("from m"), "2,b");
    }
}

#[test]
fn a_failed_incremental_run_undoes_its_deletes_and_its_new_columns() {
    let project =
        model("materialized='incremental', unique_key='id', on_schema_change='append_new_columns'");
    build(&project, "id, n", "(1, 1)", &[], 0);
    build(&project, "id, n, extra", "(1, 'not a number', 2)", &[], 1);
    assert_eq!(project.rows("from m"), "1,1");
}

#[test]
fn a_failed_batch_leaves_its_own_rows_and_retry_fills_it() {
    let project = model(
        "materialized='incremental', incremental_strategy='microbatch', event_time='day', batch_size='day', begin='2024-01-01'",
    );
    project.edit("models/m.sql", "from", "select day, n::int as n from");
    let days = |values: [&str; 3]| {
        format!(
            "(date '2024-01-01', '{}'), (date '2024-01-02', '{}'), (date '2024-01-03', '{}')",
            values[0], values[1], values[2]
        )
    };
    let window = ["--event-time-start", "2024-01-01", "--event-time-end", "2024-01-04"];
    build(&project, "day, n", &days(["1", "2", "3"]), &window, 0);
    build(&project, "day, n", &days(["10", "bad", "30"]), &window, 1);
    assert_eq!(project.statuses(), "input:success m:partial success");
    assert_eq!(project.rows("select n from m order by day"), "10 | 2 | 30");
    project.rows("update input set n = '99'");
    project.ok("retry");
    assert_eq!(project.rows("select n from m order by day"), "10 | 99 | 30");
    let batches = &project.artifact("run_results.json")["results"][0]["batch_results"];
    assert_eq!(batches["successful"].as_array().unwrap().len(), 3);
}

#[test]
fn a_snapshot_keeps_every_version() {
    let first = "(1, 'a', date '2024-01-01'), (2, 'b', date '2024-01-01')";
    let second = "(1, 'A', date '2024-02-01')";
    let history = "select id, v, valid_to is null from s order by id, dbt_valid_from, 3";
    for (config, expected) in [
        ("strategy: timestamp, updated_at: day", "1,a,false | 1,A,true | 2,b,true"),
        (
            "strategy: check, check_cols: [v], hard_deletes: invalidate",
            "1,a,false | 1,A,true | 2,b,false",
        ),
        (
            "strategy: check, check_cols: all, hard_deletes: new_record",
            "1,a,false | 1,A,true | 2,b,false | 2,b,true",
        ),
    ] {
        let project =
            snapshot(&format!("snapshot_meta_column_names: {{dbt_valid_to: valid_to}}, {config}"));
        for rows in [first, second, second] {
            build(&project, "id, v, day", rows, &[], 0);
        }
        assert_eq!(project.rows(history), expected, "{config}");
    }
}

#[test]
fn a_snapshot_refuses_two_changes_to_one_key_and_stays_as_it_was() {
    let project = snapshot("strategy: check, check_cols: all");
    build(&project, "id, v", "(1, 'a')", &[], 0);
    assert!(
        build(&project, "id, v, extra", "(1, 'b', 0), (1, 'c', 0)", &[], 1)
            .contains("1 has several rows")
    );
    assert_eq!(
        project.rows("select * exclude (dbt_scd_id, dbt_updated_at, dbt_valid_from) from s"),
        "1,a,"
    );
}

#[test]
fn external_models_write_files_and_sources_read_them() {
    let project = model("materialized='external', location='out/m.csv', delimiter='|'");
    project.write("models/s.yml", "sources: [{name: files, meta: {external_location: 'out/{name}.csv'}, tables: [{name: m}]}]");
    build(&project, "id, v", "(1, 'a')", &[], 0);
    assert_eq!(project.read("out/m.csv"), "id|v\n1|a\n");
    assert_eq!(project.rows("from m, {{ source('files', 'm') }} as file"), "1,a,1,a");
    project.edit("models/m.sql", "from", "select error('no') from");
    build(&project, "id, v", "(2, 'b')", &[], 1);
    assert_eq!(project.read("out/m.csv"), "id|v\n1|a\n");
}

#[test]
fn a_users_materialization_runs_in_one_transaction() {
    let project = model("materialized='ledger'");
    project.write("macros/ledger.sql", "
        {% materialization ledger, default %}
          {% if load_relation(this) is none %}{% do run_query(create_table_as(false, this, sql ~ ' limit 0')) %}{% endif %}
          {% call statement('main') %}insert into {{ this }} {{ sql }}{% endcall %}
          {% if run_query('select min(id) from ' ~ this)[0][0] < 0 %}{{ exceptions.raise_compiler_error('negative') }}{% endif %}
        {% endmaterialization %}");
    for (rows, code) in [("(1)", 0), ("(2)", 0), ("(-1)", 1)] {
        build(&project, "id", rows, &[], code);
    }
    assert_eq!(project.rows("from m order by id"), "1 | 2");
}

#[test]
fn a_broken_contract_or_constraint_keeps_the_old_table() {
    let project = model("materialized='table', contract={'enforced': true}");
    project.write("models/s.yml", "models: [{name: m, columns: [{name: id, data_type: int, constraints: [{type: primary_key}]}]}]");
    build(&project, "id", "(1)", &[], 0);
    assert!(
        build(&project, "id", "('x')", &[], 1)
            .contains("`id` is VARCHAR, but the contract says INTEGER")
    );
    build(&project, "id", "(2), (2)", &[], 1);
    assert_eq!(project.rows("from m"), "1");
}

#[test]
fn empty_and_sample_narrow_what_a_model_reads() {
    let (project, rows) =
        (model("materialized='table'"), "(date '2024-01-01'), (date '2024-03-01')");
    build(&project, "day", rows, &["--sample", "{start: 2024-02-01, end: 2024-04-01}"], 0);
    assert_eq!(project.rows("from m"), "2024-03-01");
    build(&project, "day", rows, &["--empty"], 0);
    assert_eq!(project.rows("select count(*) from m"), "0");
}

//! What takes transactions or DuckDB itself. `targets` has what holds on every engine.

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
fn a_failed_incremental_run_undoes_its_deletes_and_its_new_columns() {
    let project =
        model("materialized='incremental', unique_key='id', on_schema_change='append_new_columns'");
    build(&project, "id, n", "(1, 1)", &[], 0);
    build(&project, "id, n, extra", "(1, 'not a number', 2)", &[], 1);
    assert_eq!(project.rows("from m"), "1,1");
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

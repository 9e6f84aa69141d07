//! `--select`, `--exclude`, selectors and state.

use crate::support::Project;

fn project() -> Project {
    Project::new("
        === profiles.yml
        p:
          target: dev
          outputs:
            dev: {type: duckdb, path: p.duckdb, schema: dev}
            prod: {type: duckdb, path: p.duckdb, schema: prod}
        === macros/one.sql
        {% macro one() %}1{% endmacro %}
        === models/staging/a.sql
        {{ config(tags=['daily']) }} select {{ one() }} as id -- {{ source('raw', 't') }}
        === models/staging/b.sql
        select 1 as id
        === models/marts/c.sql
        {{ config(materialized='table', tags='daily') }} from {{ ref('a') }}
        === models/marts/d.sql
        select c.id from {{ ref('c') }} c, {{ ref('b') }}
        === tests/both.sql
        from {{ ref('a') }}, {{ ref('c') }} limit 0
        === models/s.yml
        sources: [{name: raw, tables: [{name: t}]}]
        models: [{name: a, columns: [{name: id, tests: [{unique: {name: key}}]}]}]
        exposures: [{name: board, type: dashboard, owner: {name: BI}, depends_on: [ref('d')]}]
        === selectors.yml
        selectors:
          - name: nightly
            definition:
              union:
                - {method: tag, value: daily, children: true, children_depth: 1, indirect_selection: empty}
                - exclude: [{resource_type: test}, a]")
}

#[track_caller]
fn listed(project: &Project, selection: &str) -> String {
    let mut names: Vec<_> =
        project.ok(&format!("ls --output name {selection}")).lines().map(str::to_owned).collect();
    names.sort();
    names.join(" ")
}

#[test]
fn the_syntax_selects_as_dbt_does() {
    let project = project();
    for (selection, expected) in [
        ("-s b+", "b board d"),
        ("-s 1+d --resource-type model", "b c d"),
        ("-s +c --exclude key", "a both c raw.t"),
        ("-s @c --resource-type model", "a b c d"),
        ("-s tag:daily,config.materialized:table", "both c"),
        ("-s staging.* --exclude test_type:singular", "a b key"),
        ("-s models/marts/d.sql b.sql", "b d"),
        ("-s source:raw+1 --indirect-selection empty", "a raw.t"),
        ("-s 1+exposure:board", "board d"),
        ("-s test_name:unique", "key"),
        ("-s a --indirect-selection cautious", "a key"),
        ("-s a c --indirect-selection cautious", "a both c key"),
        ("-s c --indirect-selection buildable", "both c"),
        ("--selector nightly", "c d"),
    ] {
        assert_eq!(listed(&project, selection), expected, "{selection}");
    }
    assert!(project.run("ls -s tags:daily").expect(2).stderr.contains("did you mean `tag`"));
}

#[test]
fn state_finds_changes_and_defer_reads_the_rest_from_production() {
    let project = project();
    project.ok("build --target prod --target-path prod");
    let changed =
        |aspect: &str| listed(&project, &format!("-s {aspect} --state prod --resource-type model"));
    assert_eq!(changed("state:modified"), "");
    assert_eq!(changed("result:success,marts"), "c d");

    project.edit("models/marts/d.sql", "c.id", "c.id + 1 as id");
    project.ok("run -s state:modified --state prod --defer");
    assert_eq!(project.rows("select schema_name, view_name, (from dev.d) from duckdb_views() where schema_name = 'dev'"), "dev,d,2");

    project.edit("macros/one.sql", "1", "2");
    project.edit(
        "models/s.yml",
        "models: [",
        "models: [{name: b, config: {materialized: table}}, ",
    );
    project.write("models/e.sql", "select 1");
    assert_eq!(changed("state:modified"), "a b d e");
    assert_eq!(changed("state:modified.macros,state:old"), "a");
    assert_eq!(changed("state:new"), "e");

    project.ok("clone --state prod -s c");
    assert_eq!(project.rows("from dev.c"), "1");
}

#[test]
fn what_dbt_spells_differently_in_its_manifest_is_not_modified() {
    let project = Project::new(
        r#"
        === models/par.sql
        {{ config(materialized='incremental', incremental_strategy='microbatch', event_time='at', batch_size='day', begin='2024-01-01') }}
        select 1 as id
        === models/kid.sql
        {{ config(materialized='table', contract={'enforced': true}) }} select id from {{ ref('par') }}
        === models/s.yml
        models:
        - {name: kid, columns: [{name: id, data_type: int, constraints: [{type: foreign_key, to: "ref('par')", to_columns: [id]}]}]}
        unit_tests:
        - {name: u, model: kid, given: [{input: "ref('par')", format: csv, rows: "id\n1"}], expect: {rows: [{id: 1}]}}"#,
    );
    project.ok("parse");
    let mut manifest = project.artifact("manifest.json");
    manifest["nodes"]["model.p.par"]["config"]["begin"] = "2024-01-01T00:00:00".into();
    manifest["nodes"]["model.p.kid"]["columns"]["id"]["constraints"][0]["to"] =
        r#""p"."main"."par""#.into();
    manifest["unit_tests"]["unit_test.p.kid.u"]["given"][0]["rows"] =
        serde_json::json!([{"id": "1"}]);
    project.write("old/manifest.json", manifest.to_string());
    let modified =
        || project.ok("ls -s state:modified --state old --output name --indirect-selection empty");
    assert_eq!(modified(), "");
    project.edit("models/s.yml", r"id\n1", r"id\n2");
    project.edit("models/s.yml", "to_columns: [id]", "to_columns: [other]");
    assert_eq!(modified(), "kid\nu\n");
}

//! Config, naming, the order of a run, and what a failure leaves.

use crate::support::Project;

const CHAIN: &str = "
    === models/a.sql
    select {{ var('id', 1) }} as id
    === models/b.sql
    {{ config(materialized='table') }} from {{ ref('a') }}
    === models/c.sql
    from {{ ref('b') }}
    === models/other.sql
    select 1 as id
    === models/s.yml
    models:
      - name: a
        columns: [{name: id, data_tests: [not_null, unique]}]";

#[test]
fn a_failure_skips_only_what_depends_on_it() {
    let project = Project::new(CHAIN);
    project.run_args(&["build", "--vars", "{id: nope}"]).expect(1);
    assert_eq!(
        project.statuses(),
        "a:error b:skipped c:skipped not_null_a_id:skipped other:success unique_a_id:skipped"
    );
}

#[test]
fn a_failed_test_holds_back_what_is_downstream_until_retried() {
    let project = Project::new(CHAIN);
    project.edit("models/a.sql", "{{ var('id', 1) }}", "null");
    project.run("build").expect(1);
    assert_eq!(
        project.statuses(),
        "a:success b:skipped c:skipped not_null_a_id:fail other:success unique_a_id:pass"
    );
    project.rows("create or replace view a as select 5 as id");
    project.ok("retry");
    assert_eq!(project.statuses(), "b:success c:success not_null_a_id:pass");
}

#[test]
fn fail_fast_starts_nothing_more() {
    let project = Project::new(CHAIN);
    project.write("models/a.sql", "select nope");
    project.run("run --fail-fast --threads 1").expect(1);
    assert_eq!(project.statuses(), "a:error b:skipped c:skipped other:skipped");
}

#[test]
fn a_failed_hook_takes_the_new_table_with_it() {
    let project =
        Project::new("=== models/m.sql\n{{ config(materialized='table') }} select 1 as id");
    project.ok("run");
    project.write(
        "models/m.sql",
        "{{ config(materialized='view', post_hook='select nope') }} select 2 as id",
    );
    project.run("run").expect(1);
    assert_eq!(
        project.rows(
            "select id, (select count(*) from duckdb_tables() where table_name = 'm') from m"
        ),
        "1,1"
    );
}

#[test]
fn config_layers_follow_dbts_order() {
    let project = Project::new("
        === dbt_project.yml
        name: p
        models:
          p: {+materialized: table, +schema: top, +tags: one, deep: {+schema: folder, materialized: view}}
          pack: {+schema: by_root}
        === models/deep/from_folder.sql
        select 1
        === models/deep/from_yaml.sql
        select 1
        === models/deep/from_file.sql
        {{ config(schema='file', tags=['three'], alias='renamed') }} select 1
        === models/deep/s.yml
        models:
          - {name: from_yaml, config: {schema: yaml}}
          - {name: from_file, config: {schema: yaml, tags: [two]}}
        === dbt_packages/pack/dbt_project.yml
        name: pack
        === dbt_packages/pack/models/theirs.sql
        {{ config(schema='by_package') }} select 1");
    project.ok("run");
    assert_eq!(
        project.rows(
            "select schema_name, view_name from duckdb_views() where not internal order by 1"
        ),
        "main_by_root,theirs | main_file,renamed | main_folder,from_folder | main_yaml,from_yaml"
    );
    assert_eq!(
        project.artifact("manifest.json")["nodes"]["model.p.from_file"]["tags"],
        serde_json::json!(["one", "two", "three"])
    );
}

#[test]
fn profiles_are_found_in_dbts_order() {
    let profile =
        |file: &str| format!("p: {{outputs: {{default: {{type: duckdb, path: {file}.duckdb}}}}}}");
    let project = Project::new("");
    let database = |args: &[&str]| {
        project
            .run_args(&[&["compile", "--inline", "{{ target.database }}"], args].concat())
            .expect(0)
            .stdout
    };
    assert_eq!(database(&[]), "p\n");
    project.write("../.dbt/profiles.yml", profile("home"));
    assert_eq!(database(&[]), "home\n");
    project.write("profiles.yml", profile("own"));
    assert_eq!(database(&[]), "own\n");
    project.write("../elsewhere/profiles.yml", profile("flag"));
    assert_eq!(database(&["--profiles-dir", "../elsewhere"]), "flag\n");
}

#[test]
fn the_profile_attaches_and_configures() {
    let project = Project::new("
        === .env
        DBT_TARGET=memory
        ZONE=Asia/Tokyo
        === profiles.yml
        p:
          target: absent
          outputs:
            memory:
              type: duckdb
              attach: [{path: kept.duckdb, alias: kept}]
              settings: {TimeZone: \"{{ env_var('ZONE') }}\"}
              extensions: [parquet]
        === models/m.sql
        {{ config(database='kept', materialized='table') }} select current_setting('TimeZone') as zone");
    project.ok("run");
    assert_eq!(project.rows("from kept.m"), "Asia/Tokyo");
}

#[test]
fn overrides_of_built_in_macros_apply() {
    let project = Project::new("
        === macros/overrides.sql
        {% macro generate_schema_name(custom, node) %}{{ custom or node.name ~ '_home' }}{% endmacro %}
        {% macro duckdb__create_view_as(relation, sql) %}create view {{ relation }} as select *, 'mine' as via from ({{ sql }}){% endmacro %}
        {% macro default__test_unique(model, column_name) %}select 1{% endmacro %}
        {% macro ref(name) %}{{ return(builtins.ref(name).include(database=false)) }}{% endmacro %}
        {% materialization table, default %}
          {% do log('wrapped ' ~ this.name, info=true) %}{{ return(dbt.materialization_table_default()) }}
        {% endmaterialization %}
        === models/m.sql
        select 1 as id
        === models/t.sql
        {{ config(materialized='table') }} select '{{ ref('m') }}' as name
        === models/s.yml
        models: [{name: m, columns: [{name: id, tests: [unique, not_null]}]}]");
    for _ in 0..2 {
        assert!(project.ok("run").contains("wrapped t"));
    }
    assert_eq!(project.rows("from m_home.m, t_home.t"), r#"1,mine,"""m_home"".""m""""#);
    project.run("test").expect(1);
    assert_eq!(project.statuses(), "not_null_m_id:pass unique_m_id:fail");
}

#[test]
fn a_seed_read_through_a_source_is_loaded_first() {
    let project = Project::new(
        "
        === seeds/z.csv
        id
        7
        === models/s.yml
        sources: [{name: raw, schema: main, tables: [{name: z}]}]
        === models/a.sql
        from {{ source('raw', 'z') }}",
    );
    project.ok("build --threads 4");
    assert_eq!(project.rows("from a"), "7");
}

#[test]
fn seeds_take_declared_types_and_name_the_row_that_does_not_fit() {
    let project = Project::new("
        === seeds/s.yml
        seeds: [{name: s, config: {encoding: windows-1252, column_types: {code: text, day: date}}}]");
    project.write("seeds/s.csv", b"code,day,name\n1.0,2024-01-31,M\xfcller\n");
    project.ok("seed");
    project.write("seeds/s.csv", "code,day,name\n1,2024-01-31,a\n\n2,soon,b\n");
    assert!(project.run("seed").expect(1).stderr.contains("seeds/s.csv:4"));
    assert_eq!(project.rows("from s"), "1.0,2024-01-31,Müller");
}

#[test]
fn versions_groups_and_access() {
    let project = Project::new(
        "
        === models/s.yml
        groups: [{name: finance, owner: {name: Finance}}]
        models:
          - name: dim
            latest_version: 1
            config: {group: finance}
            columns: [{name: v, tests: [not_null]}]
            versions: [{v: 1}, {v: 2, config: {access: private}}]
        === models/dim_v1.sql
        select 1 as v
        === models/dim_v2.sql
        select 2 as v
        === models/latest.sql
        from {{ ref('dim') }}",
    );
    project.ok("build");
    assert_eq!(project.rows("from latest"), "1");
    assert_eq!(project.ok("ls -s version:prerelease --output name"), "dim.v2\nnot_null_dim_v2_v\n");
    project.write("models/latest.sql", "from {{ ref('dim', v=2) }}");
    assert!(project.run("parse").expect(2).stderr.contains("private to the group `finance`"));
}

#[test]
fn run_hooks_see_the_results_and_a_disabled_package_has_none() {
    let project = Project::new("
        === dbt_project.yml
        name: p
        on-run-start: create table seen (what text)
        on-run-end: \"insert into seen values ('{{ results[0].to_dict().status }} {{ results[0].node.name }} {{ schemas[0] }}')\"
        models: {pack: {+enabled: false}}
        === dbt_packages/pack/dbt_project.yml
        name: pack
        on-run-start: select nope
        === .dbtignore
        dbt_packages
        draft*
        === dbt_packages/pack/macros/m.sql
        {% macro version() %}'{{ builtins.ref.config.dependencies.pack.project_name }}'{% endmacro %}
        === models/draft.sql
        not sql
        === models/m.sql
        select {{ pack.version() }} as v");
    project.ok("run");
    assert_eq!(project.rows("from seen, m"), "success m main,pack");
}

#[test]
fn progress_is_live_on_a_terminal_and_ctrl_c_keeps_the_old_table() {
    let project =
        Project::new("=== models/slow.sql\n{{ config(materialized='table') }} select 1 as n");
    project.ok("run");
    project.edit("models/slow.sql", "1 as n", "sum(hash(range)) as n from range(1000000000000)");
    let mut terminal = project.open(&["run"], 100, 24);
    terminal.wait_until("the running model", |terminal| {
        terminal.text().contains("0/1") && terminal.text().contains("slow")
    });
    terminal.press("\x03");
    terminal.wait_for("cancelled after");
    assert_eq!(terminal.finish(), 2);
    assert_eq!(project.rows("from slow"), "1");
}

#[test]
fn what_is_built_stays_though_a_macro_began_a_transaction() {
    let project = Project::new(
        "
        === macros/ask.sql
        {% macro ask() %}{% call statement('asked', fetch_result=true) %} select 1 {% endcall %}{% endmacro %}
        === models/plain.sql
        {{ ask() }} select 1 as n
        === models/hooked.sql
        {{ config(materialized='table', post_hook=after_commit('{{ ask() }} insert into {{ this }} values (3)')) }}
        select 2 as n",
    );
    project.ok("run");
    assert_eq!(project.rows("from plain union all from hooked order by n"), "1 | 2 | 3");
}

#[test]
fn a_seed_that_may_be_misread_is_pointed_out_and_can_be_settled() {
    let project = Project::new("=== seeds/s.csv\nWho,,What\nid,name,n\n1,a,2");
    assert!(project.ok("seed --warn-error").contains("set `skip_rows`"));
    project.write("dbt_project.yml", "name: p\nseeds: {+skip_rows: 1}");
    project.ok("seed");
    assert_eq!(project.rows("select id + n from s"), "3");
}

#[test]
fn headers_and_hooks_may_set_the_session_time_zone() {
    let project = Project::new(
        "
        === models/headed.sql
        {{ config(materialized='table', sql_header=\"SET SESSION TIME ZONE 'Asia/Tokyo';\") }}
        select current_setting('TimeZone') as zone, 'set session time zone' as words
        === models/hooked.sql
        {{ config(materialized='table', pre_hook=\"set session time zone 'Europe/Oslo'\") }}
        select current_setting('TimeZone') as zone, '' as words",
    );
    project.ok("run");
    assert_eq!(project.rows("from headed"), "Asia/Tokyo,set session time zone");
    assert_eq!(project.rows("select zone from hooked"), "Europe/Oslo");
}

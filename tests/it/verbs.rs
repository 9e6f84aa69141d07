//! The commands that print data, and the smaller ones.

use crate::support::Project;

#[test]
fn query_prints_each_format_with_text_kept_as_text() {
    let project = Project::new("");
    let sql = "select {{ 1 + 1 }} as n, '=SUM(A1)' as s, null as s, 1.50 as d, chr(27) || '[31m' as e, [date '2024-01-31'] as l";
    let output = |format| project.run_args(&["query", sql, "--output", format]).expect(0).stdout;
    insta::assert_snapshot!(output("table"), @r#"
    n  s         s        d  e           l
    ─  ────────  ────  ────  ──────────  ────────────
    2  =SUM(A1)  NULL  1.50  \u{1b}[31m  [2024-01-31]
    "#);
    assert_eq!(output("csv"), "n,s,s,d,e,l\n2,'=SUM(A1),,1.50,\x1b[31m,[2024-01-31]\n");
    insta::assert_snapshot!(output("json"), @r#"
    [
      {"n":2,"s":"=SUM(A1)","s_1":null,"d":1.5,"e":"\u001b[31m","l":["2024-01-31"]}
    ]
    "#);
    insta::assert_snapshot!(project.run_args(&["query", "select nope"]).expect(1).stderr, @r#"
    error: Referenced column "nope" was not found because the FROM clause is missing
     --> <query>:1:8
      |
    1 | select nope
      |        ^^^^
    "#);
}

#[test]
fn show_and_compile_build_nothing() {
    let project = Project::new("=== models/m.sql\nfrom range({{ 2 * 5 }})");
    let shown: serde_json::Value =
        serde_json::from_str(&project.ok("show -s m --limit 2 --output json")).unwrap();
    assert_eq!(shown, serde_json::json!({"node": "m", "show": [{"range": 0}, {"range": 1}]}));
    assert_eq!(project.ok("compile -s m"), "from range(10)\n");
    assert_eq!(project.read("target/compiled/p/models/m.sql").trim(), "from range(10)");
    assert_eq!(project.rows("show tables"), "");
}

#[test]
fn run_operation_passes_arguments_and_reports_failure() {
    let project = Project::new("
        === macros/add.sql
        {% macro add(a, b=1) %}{{ print(run_query('select ' ~ a ~ ' + ' ~ b)[0][0]) }}{% endmacro %}");
    assert_eq!(
        project.run_args(&["run-operation", "add", "--args", "{a: 2}"]).expect(0).stdout,
        "3\n"
    );
    assert!(project.run("run-operation ad").expect(1).stderr.contains("did you mean `add`"));
}

#[test]
fn json_logs_are_one_object_a_line() {
    let project = Project::new("=== models/m.sql\nselect nope");
    let log = project.run("run --log-format json").expect(1).stdout;
    let events: Vec<serde_json::Value> =
        log.lines().map(|line| serde_json::from_str(line).unwrap()).collect();
    assert_eq!(events[0]["data"]["node_info"]["node_status"], "error");
    assert_eq!(
        events[1]["data"]["location"],
        serde_json::json!({"file": "models/m.sql", "line": 1, "column": 8})
    );
}

#[test]
fn docs_generate_describes_what_was_built() {
    let project = Project::new(
        "
        === models/m.sql
        {{ config(persist_docs={'columns': true}) }} select 1 as id
        === models/docs.md
        {% docs id %}It's the key.{% enddocs %}
        === models/s.yml
        models: [{name: m, columns: [{name: id, description: \"{{ doc('id') }}\"}]}]",
    );
    project.ok("run");
    project.ok("docs generate");
    assert_eq!(
        project.artifact("catalog.json")["nodes"]["model.p.m"]["columns"]["id"],
        serde_json::json!({"type": "INTEGER", "index": 1, "name": "id", "comment": "It's the key."})
    );
}

#[test]
fn debug_checks_the_connection() {
    let project = Project::new("");
    assert!(project.ok("debug").contains("connection  ok: duckdb"));
    project.write(
        "profiles.yml",
        "p: {outputs: {default: {type: duckdb, path: no/such/folder.duckdb}}}",
    );
    let said = project.run("debug").expect(1).stderr;
    assert!(said.contains("no/such/folder.duckdb") && said.contains("no/such does not exist"));
}

#[test]
fn clean_never_deletes_sources_or_the_database() {
    let project = Project::new("=== models/m.sql\nselect 1");
    project.ok("run");
    for precious in ["models", "p.duckdb", "..", "."] {
        project.write("dbt_project.yml", format!("name: p\nclean-targets: [target, {precious}]"));
        assert!(project.run("clean").expect(2).stderr.contains("nothing was deleted"));
    }
    assert!(project.dir().join("target").exists());
    project.write("dbt_project.yml", "name: p");
    project.ok("clean");
    assert!(!project.dir().join("target").exists());
}

#[test]
fn a_missing_table_is_never_taken_for_one_of_dabbles_own() {
    let project = Project::new("=== models/m.sql\nselect 1");
    project.ok("run");
    assert!(!project.run_args(&["query", "from builds"]).expect(1).stderr.contains("_dabble"));
}

#[test]
fn compiling_a_model_writes_its_ephemeral_parents() {
    let project = Project::new(
        "
        === models/a.sql
        {{ config(materialized='ephemeral') }} select 1
        === models/b.sql
        {{ config(materialized='ephemeral') }} from {{ ref('a') }}
        === models/m.sql
        from {{ ref('b') }}",
    );
    project.ok("compile -s m");
    assert_eq!(project.read("target/compiled/p/models/a.sql").trim(), "select 1");
    assert!(project.read("target/compiled/p/models/b.sql").contains("with __dbt__cte__a as"));
}

#[test]
fn the_last_hook_hears_of_audit_schemas_and_both_timings() {
    let project = Project::new("
        === dbt_project.yml
        name: p
        on-run-end: \"{{ print(schemas ~ results[0].timing | map(attribute='name') | list) if results }}\"
        === tests/t.sql
        {{ config(store_failures=true) }} select 1 as a where false");
    assert_eq!(project.ok("test -q"), "['main_dbt_test__audit']['compile', 'execute']\n");
}

#[test]
fn rare_types_are_printed_whole() {
    let values = "'340282366920938463463374607431768211455'::uhugeint, 12::bignum, '0101'::bit, \
        '10:00:00+02'::timetz, date '12000-01-02', 'infinity'::date, '-infinity'::timestamp";
    assert_eq!(
        Project::new("").rows(&format!("select {values};")),
        "340282366920938463463374607431768211455,12,0101,10:00:00+02,12000-01-02,infinity,-infinity"
    );
}

//! Seeds, views and tables, and all that a build does around them.

use super::Engine;

on_every_engine!(
    seeds_keep_their_values_and_a_bad_one_keeps_the_table,
    a_model_changes_kind_under_the_views_that_read_it,
    an_error_is_on_the_users_line_and_the_table_stays,
    a_broken_contract_keeps_the_old_table,
    empty_and_sample_narrow_what_a_model_reads,
    hooks_run_around_a_model_and_comments_reach_the_catalog,
    a_hook_that_is_a_query_runs_to_its_end,
    long_names_stay_apart,
    a_users_materialization_has_dbts_adapter,
    freshness_and_clone_read_the_target,
);

fn seeds_keep_their_values_and_a_bad_one_keeps_the_table(engine: Engine) {
    let p = engine.project(
        r#"
        === seeds/s.csv
        id,big,share,is_on,day,at,note,price
        1,9007199254740993,0.1,true,1999-12-31,2024-01-02 03:04:05.5,"it's \N ""é""",-10000.05
        2,,,,,,,
        === seeds/s.yml
        seeds: [{name: s, config: {column_types: {price: "decimal(10,2)"}}}]
        "#,
    );
    let expected = r#"1,9007199254740993,0.1,true,1999-12-31,2024-01-02 03:04:05.5,"it's \N ""é""",-10000.05 | 2,,,,,,,"#;
    p.ok("seed");
    assert_eq!(p.rows("select * from $.s order by id"), expected);
    p.edit("seeds/s.csv", "2,,,,,,,", "2,,,,,,,dear");
    let error = p.run("seed").expect(1).stderr;
    // Trino does not say which row it could not cast.
    assert!(
        error.contains("dear") && (engine == Engine::Trino || error.contains("s.csv:3")),
        "{error}"
    );
    assert_eq!([p.rows("select * from $.s order by id"), p.relations()], [expected, "s"]);
    p.write("seeds/s.csv", "other\nx\n");
    p.ok("seed");
    assert_eq!([p.rows("select other from $.s"), p.relations()], ["x", "s"]);
}

fn a_model_changes_kind_under_the_views_that_read_it(engine: Engine) {
    let p = engine.project(
        "
        === models/m.sql
        {{ config(materialized=var('kind')) }} select {{ var('n') }} as n
        === models/near.sql
        select n from {{ ref('m') }}
        === models/far.sql
        select n * 10 as n from {{ ref('near') }}
        ",
    );
    for (n, kind) in ["view", "table", "table", "view", "view"].iter().enumerate() {
        let vars = format!("{{kind: {kind}, n: {n}}}");
        p.run_args(&["run", "--vars", &vars, "-s", if n == 0 { "m+" } else { "m" }]).expect(0);
        p.write("dbt_project.yml", format!("name: p\nvars: {vars}"));
        assert_eq!(p.rows("select n from $.far"), (n * 10).to_string());
    }
    assert_eq!(p.relations(), "far | m | near");
}

fn an_error_is_on_the_users_line_and_the_table_stays(engine: Engine) {
    let p = engine.project(
        "
        === models/m.sql
        {{ config(materialized='table') }}
        {% set greeting = 'héllo wörld' %}
        select '{{ greeting * 9 }}' as a,
            1 as n
        ",
    );
    p.ok("run");
    assert_eq!(
        p.artifact("run_results.json")["results"][0]["adapter_response"]["rows_affected"],
        1
    );
    p.edit("models/m.sql", "1 as n", "missing as n");
    for kind in ["table", "view"] {
        p.edit("models/m.sql", "table", kind);
        let error = p.run("run").expect(1).stderr;
        assert!(error.contains("models/m.sql:4:5"), "{error}");
    }
    assert_eq!([p.rows("select n from $.m"), p.relations()], ["1", "m"]);
}

fn a_broken_contract_keeps_the_old_table(engine: Engine) {
    let p = engine.project(
        "
        === models/m.yml
        models:
          - name: m
            constraints: [{type: primary_key, name: its_key, columns: [id]}]
            columns:
              - {name: id, data_type: int, constraints: [{type: not_null}]}
              - {name: v, data_type: varchar(9)}
        ",
    );
    let p = p.with_input();
    p.model("m", "materialized='table', contract={'enforced': true}");
    let warnings = p.build("v, id", "('a', 1)", &[], 0);
    assert_eq!(warnings.contains("cannot enforce the `primary_key`"), engine == Engine::Trino);
    p.build("v, id", "('b', 2)", &[], 0);
    let error = p.build("v, id", "('c', 'x')", &[], 1);
    assert!(error.to_lowercase().contains("but the contract says integer"), "{error}");
    p.build("v, id", "('d', 4), ('e', null)", &[], 1);
    assert_eq!([p.rows("select * from $.m"), p.relations()], ["2,b", "input | m"]);
}

fn empty_and_sample_narrow_what_a_model_reads(engine: Engine) {
    let p = engine.project("").with_input();
    p.model("m", "materialized='table'");
    p.edit("models/m.sql", "select *", "select a.day from {{ ref('input') }} a union select day");
    let rows = "(date '2024-01-01'), (date '2024-03-01')";
    p.build("day", rows, &["--sample", "{start: 2024-02-01, end: 2024-04-01}"], 0);
    assert_eq!(p.rows("select * from $.m"), "2024-03-01");
    p.build("day", rows, &["--empty"], 0);
    assert_eq!(p.rows("select count(*) from $.m"), "0");
}

fn hooks_run_around_a_model_and_comments_reach_the_catalog(engine: Engine) {
    let p = engine.project(
        r#"
        === dbt_project.yml
        name: p
        on-run-start: create table {{ target.schema }}.trail as select 0 as step
        on-run-end: insert into {{ target.schema }}.trail values (3)
        models: {+persist_docs: {relation: true, columns: true}}
        === models/m.sql
        {{ config(materialized='table', pre_hook="insert into {{ this.schema }}.trail values (1)",
            post_hook=after_commit("insert into {{ this.schema }}.trail select n from {{ this }}")) }}
        select 2 as n
        === models/v.sql
        select n from {{ ref('m') }}
        === models/docs.yml
        models:
          - {name: m, description: "It's; \\ one", columns: [{name: n, description: Two}]}
          - {name: v, description: A view, columns: [{name: n, description: Also two}]}
        "#,
    );
    p.ok("run");
    assert_eq!(p.rows("select step from $.trail order by 1"), "0 | 1 | 2 | 3");
    let listed = "select column_name from {{ ref('m').information_schema('columns') }}
        where table_schema = '{{ target.schema }}' and table_name = 'm'";
    assert_eq!(p.rows(listed), "n");
    p.ok("docs generate");
    let catalog = p.artifact("catalog.json");
    let facts = |name: &str| {
        let node = &catalog["nodes"][format!("model.p.{name}")];
        let (whole, column) = (&node["metadata"], &node["columns"]["n"]);
        let facts = [&whole["type"], &whole["comment"], &column["type"], &column["comment"]];
        facts.map(|fact| fact.as_str().unwrap().to_lowercase())
    };
    assert_eq!(facts("m"), ["base table", r"it's; \ one", "integer", "two"]);
    assert_eq!(facts("v"), ["view", "a view", "integer", "also two"]);
}

fn a_hook_that_is_a_query_runs_to_its_end(engine: Engine) {
    let p = engine.project("").with_input();
    p.model("m", "post_hook='select sum(cast(word as integer)) from {{ this }}'");
    assert!(p.build("word", "('shut')", &[], 1).contains("in the hook"));
}

fn long_names_stay_apart(engine: Engine) {
    let (p, long) = (engine.project(""), "n".repeat(70));
    for (end, n) in [("a", 1), ("b", 10)] {
        let config = "{{ config(materialized='incremental') }}";
        p.write(&format!("models/{long}{end}.sql"), format!("{config} select {n} as n"));
        let config = "{{ config(materialized='ephemeral') }}";
        p.write(&format!("models/{long}_{end}.sql"), format!("{config} select {n}00 as n"));
    }
    let parts =
        ["a", "b", "_a", "_b"].map(|end| format!("select n from {{{{ ref('{long}{end}') }}}}"));
    p.write(
        "models/total.sql",
        format!("select sum(n) as n from ({}) t", parts.join(" union all ")),
    );
    p.ok("run");
    p.ok("run");
    assert_eq!(p.rows("select n from $.total"), "1122");
}

fn a_users_materialization_has_dbts_adapter(engine: Engine) {
    let p = engine.project(
        "
        === macros/mine.sql
        {% materialization mine, default %}
          {% set next = make_intermediate_relation(this).incorporate(type='table') %}
          {% set staged = make_temp_relation(this, '__rows') %}
          {% do run_query(create_table_as(true, staged, sql)) %}
          {% if adapter.get_columns_in_relation(next) %}{{ exceptions.raise_compiler_error('left') }}{% endif %}
          {% call statement('main') %}{{ create_table_as(false, next, 'select * from ' ~ staged) }}{% endcall %}
          {% do adapter.truncate_relation(staged) %}
          {% do drop_relation(staged) %}
          {% do drop_relation_if_exists(load_relation(this)) %}
          {% do adapter.rename_relation(next, this) %}
          {% set price = adapter.get_columns_in_relation(this)[0] %}
          {% do log([price.name, price.data_type | lower | replace('numeric', 'decimal') | replace(' ', ''),
            adapter.check_schema_exists(database, schema), list_relations_without_caching(this) | length], true) %}
          {% do adapter.commit() %}
          {{ return({'relations': [this]}) }}
        {% endmaterialization %}
        ",
    );
    let p = p.with_input();
    p.model("m", "materialized='mine'");
    p.build("price", "(1)", &[], 0);
    p.build("price", "(cast(2.5 as decimal(4, 2)))", &["-s", "input"], 0);
    let said = p.ok("run -s m");
    assert!(said.contains("['price', 'decimal(4,2)', True, 2]"), "{said}");
    assert_eq!([p.rows("select * from $.m"), p.relations()], ["2.50", "input | m"]);
}

fn freshness_and_clone_read_the_target(engine: Engine) {
    let p = engine.project(
        "
        === models/m.sql
        {{ config(materialized='table') }}
        select {{ current_timestamp() }} as lately, timestamp '2020-01-01 00:00:00' as long_ago
        === models/sources.yml
        sources:
          - name: s
            schema: '{{ target.schema }}'
            config: {freshness: {error_after: {count: 2, period: day}}}
            tables:
              - {name: fresh, identifier: m, config: {loaded_at_field: lately}}
              - {name: stale, identifier: m, config: {loaded_at_field: long_ago}}
        ",
    );
    p.ok("run");
    p.run("source freshness").expect(1);
    let results = p.artifact("sources.json")["results"].as_array().unwrap().clone();
    let mut statuses: Vec<_> =
        results.iter().map(|it| format!("{} {}", it["unique_id"], it["status"])).collect();
    statuses.sort();
    assert_eq!(statuses, [r#""source.p.s.fresh" "pass""#, r#""source.p.s.stale" "error""#]);

    p.write("state/manifest.json", p.read("target/manifest.json"));
    p.write_profile("p", &serde_json::json!({"schema": format!("{}_copy", p.schema)}));
    p.ok("clone --state state");
    p.ok("clone --state state --full-refresh");
    assert_eq!(p.rows("select long_ago from {{ ref('m') }}"), "2020-01-01 00:00:00");
}

//! Data tests, unit tests and source freshness.

use crate::support::Project;

#[test]
fn tests_count_their_failures_and_follow_their_config() {
    let project = Project::new("
        === models/m.sql
        from (values (1, 'a'), (1, 'it''s'), (2, null), (2, 'x'), (9, null)) t(id, kind)
        === models/parent.sql
        from (values (1), (2)) t(id)
        === tests/generic/below.sql
        {% test below(model, column_name, most) %}{{ config(severity='warn') }} from {{ model }} where {{ column_name }} > {{ most }}{% endtest %}
        === tests/singular.sql
        from {{ ref('m') }} where id = 9;
        === models/s.yml
        models:
          - name: m
            columns:
              - name: id
                data_tests:
                  - unique: {name: repeated}
                  - not_null: {name: present}
                  - relationships: {name: orphans, arguments: {to: ref('parent'), field: id}}
                  - below: {name: warned, most: 1}
                  - unique: {name: filtered, config: {where: id > 2}}
              - name: kind
                tests:
                  - accepted_values: {name: unknown, values: [a, it's]}
                  - not_null: {name: tolerated, config: {error_if: '> 2', warn_if: '> 2'}}
                  - not_null: {name: limited, config: {limit: 1}}
                  - not_null: {name: summed, config: {fail_calc: sum(id), store_failures: true}}");
    project.ok("run");
    project.run("test").expect(1);
    assert_eq!(
        project.statuses(),
        "filtered:pass limited:fail orphans:fail present:pass repeated:fail singular:fail summed:fail tolerated:pass unknown:fail warned:warn"
    );
    let results = project.artifact("run_results.json");
    let failures = |name: &str| {
        let is_it =
            |result: &&serde_json::Value| result["unique_id"].as_str().unwrap().contains(name);
        results["results"].as_array().unwrap().iter().find(is_it).unwrap()["failures"]
            .as_u64()
            .unwrap()
    };
    assert_eq!(
        ["repeated", "orphans", "unknown", "limited", "summed", "warned"].map(failures),
        [2, 1, 1, 1, 11, 3]
    );
    assert_eq!(project.rows("from main_dbt_test__audit.summed order by id"), "2, | 9,");
    project.ok("test -s warned");
    project.run("test -s warned --warn-error").expect(1);
}

#[test]
fn generic_tests_get_dbts_ids() {
    let project = Project::new("
        === dbt_project.yml
        name: jaffle_shop
        === models/orders.sql
        select 1
        === models/customers.sql
        select 1
        === models/s.yml
        models:
          - name: orders
            columns: [{name: customer_id, tests: [{relationships: {to: ref('customers'), field: customer_id}}]}]");
    assert_eq!(
        project.ok("ls --resource-type test --output json --output-keys unique_id"),
        "{\"unique_id\":\"test.jaffle_shop.relationships_orders_customer_id__customer_id__ref_customers_.c6ec7f58f2\"}\n"
    );
}

#[test]
fn a_unit_test_runs_before_its_model_and_shows_the_difference() {
    let project = Project::new(
        "
        === models/input.sql
        select 1 as id, 10 as amount
        === models/m.sql
        select id, amount * {{ var('factor', 2) }} as doubled from {{ ref('input') }}
        {% if is_incremental() %}where id > (select max(id) from {{ this }}){% endif %}
        === tests/fixtures/given.csv
        id,amount
        1,5
        2,6
        === models/s.yml
        unit_tests:
          - name: only_new_rows
            model: m
            overrides: {macros: {is_incremental: true}, vars: {factor: 3}}
            given:
              - {input: ref('input'), format: csv, fixture: given}
              - {input: this, format: sql, rows: select 1 as id}
            expect: {rows: [{doubled: 18}]}",
    );
    project.ok("build");
    project.edit("models/m.sql", "amount *", "amount +");
    let said = project.run("build").expect(1).stderr;
    assert!(said.contains("got             9") && said.contains("expected       18"), "{said}");
    assert_eq!(project.statuses(), "input:success m:skipped only_new_rows:fail");
}

#[test]
fn freshness_is_judged_by_the_newest_row() {
    let project = Project::new("
        === models/s.yml
        sources:
          - name: main
            config:
              loaded_at_field: loaded
              freshness: {warn_after: {count: 1, period: hour}, error_after: {count: 1, period: day}}
            tables: [{name: new}, {name: late}, {name: old}, {name: exempt, config: {freshness: null}}]");
    for (table, hours) in [("new", 0), ("late", 2), ("old", 48)] {
        project.rows(&format!(
            "create table \"{table}\" as select now() - interval {hours} hour as loaded"
        ));
    }
    project.run("source freshness").expect(1);
    let results = project.artifact("sources.json");
    let mut verdicts: Vec<_> = results["results"]
        .as_array()
        .unwrap()
        .iter()
        .map(|result| format!("{} {}", result["unique_id"], result["status"]))
        .collect();
    verdicts.sort();
    assert_eq!(
        verdicts.join(", ").replace(['"'], "").replace("source.p.main.", ""),
        "late warn, new pass, old error"
    );
}

#[test]
fn no_macro_in_the_database_can_make_a_failing_test_pass() {
    let project = Project::new(
        "
        === models/m.sql
        {{ config(post_hook=['create macro error(x) as null', 'create macro concat(a, b) as null']) }}
        from (values (1), (1)) t(id)
        === tests/singular.sql
        from {{ ref('m') }}
        === models/s.yml
        models:
          - name: m
            columns: [{name: id, data_tests: [unique: {name: repeated}, not_null: {name: present}]}]",
    );
    project.ok("run");
    project.run("test").expect(1);
    assert_eq!(project.statuses(), "present:pass repeated:fail singular:fail");
}

#[test]
fn one_repeated_key_among_many_is_found_whatever_its_type_and_range() {
    let keys = [
        ("close", "range - 30000"),
        ("narrow", "range::int"),
        ("highest", "9223372036854775807 - range"),
        ("lowest", "-9223372036854775807 - 1 + range"),
        ("apart", "range * 1000000007"),
        ("gaps", "if(range % 5 = 1, null, range * 3)"),
        ("fractions", "range / 4"),
        ("words", "'k' || range"),
    ];
    let list = keys.map(|(name, key)| format!("{key} as {name}")).join(", ");
    let columns =
        keys.map(|(name, _)| format!("{{name: {name}, data_tests: [unique]}}")).join(", ");
    let project = Project::new(&format!(
        "
        === models/m.sql
        {{{{ config(materialized='table') }}}}
        select {list}, null::int as nothing from (from range(60000) union all select 59999 where {{{{ var('repeats') }}}})
        === models/s.yml
        models: [{{name: m, columns: [{columns}, {{name: nothing, data_tests: [unique]}}]}}]"
    ));
    for (repeats, code, failures) in [("false", 0, 0), ("true", 1, keys.len())] {
        for verb in ["build", "test"] {
            project.run_args(&[verb, "--vars", &format!("repeats: {repeats}")]).expect(code);
            assert_eq!(project.statuses().matches(":fail").count(), failures, "{verb} {repeats}");
        }
    }
}

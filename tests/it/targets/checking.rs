//! Data tests, unit tests and `dabble debug`.

use super::Engine;

on_every_engine!(
    data_tests_count_their_failures_alone_or_fused,
    a_unit_test_compares_typed_rows,
    debug_reaches_the_engine,
);

fn data_tests_count_their_failures_alone_or_fused(engine: Engine) {
    let p = engine.project(
        r#"
        === models/tests.yml
        models:
          - name: input
            columns:
              - name: id
                data_tests:
                  - unique: {name: a}
                  - not_null: {name: b}
                  - relationships: {name: c, arguments: {to: ref('input'), field: parent}, config: {severity: warn}}
              - name: kind
                data_tests:
                  - accepted_values: {name: d, arguments: {values: [x, "it's"]}}
                  - not_null: {name: e, config: {where: id > 1, store_failures: true}}
        === tests/f.sql
        select * from {{ ref('input') }} where id > 100
        "#,
    );
    let p = p.with_input();
    p.build("id, parent, kind", "(1, 2, null), (2, 1, 'it''s')", &[], 0);
    assert_eq!(p.statuses(), "a:pass b:pass c:pass d:pass e:pass f:pass input:success");
    p.build("id, parent, kind", "(1, 1, 'x'), (1, 1, 'y'), (101, 1, null)", &[], 1);
    assert_eq!(p.statuses(), "a:fail b:pass c:warn d:fail e:fail f:fail input:success");
    assert_eq!(p.rows(&format!("select id from {}_dbt_test__audit.e", p.schema)), "101");
}

fn a_unit_test_compares_typed_rows(engine: Engine) {
    let p = engine.project(
        r#"
        === models/m.sql
        select day, sum(price) as total, max(note) as note from {{ ref('input') }} group by day
        === models/m.yml
        unit_tests:
          - name: u
            model: m
            given:
              - input: ref('input')
                format: csv
                rows: "day,price,note\n2024-01-01,1.25,it's\n2024-01-01,1.25,\n2024-01-02,,\n"
            expect:
              rows: [{day: 2024-01-01, total: 2.5, note: it's}, {day: 2024-01-02, total: null}]
        "#,
    );
    let p = p.with_input();
    p.build("day, price, note", "(date '2000-01-01', cast(1 as decimal(6, 2)), 'a')", &[], 0);
    assert_eq!(p.statuses(), "input:success m:success u:pass");
    p.edit("models/m.yml", "total: 2.5", "total: 25");
    p.run("test").expect(1);
    assert_eq!(p.statuses(), "u:fail");
}

fn debug_reaches_the_engine(engine: Engine) {
    let p = engine.project("");
    let (said, kind) = (p.ok("debug"), p.output["type"].as_str().unwrap());
    assert!(said.contains(&format!("ok: {kind} ")), "{said}");
    assert!(p.output["password"].as_str().is_none_or(|password| !said.contains(password)));
    let shown =
        p.run_args(&["compile", "--inline", "{{ target.type }} {{ target.password is defined }}"]);
    assert!(shown.expect(0).stdout.contains(&format!("{kind} False")));
}

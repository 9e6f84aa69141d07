//! `dabble push`, from DuckDB to each engine and back.

use serde_json::json;

use super::{Engine, Target};
use crate::support::Project;

on_every_engine!(
    values_and_types_survive_the_way_there_and_back,
    the_ends_of_time_survive_or_fail_the_push,
    nothing_is_overwritten_unasked_or_by_a_push_that_fails,
);

/// Its default target is `here`. `there` is the engine's, and `back` is another DuckDB.
fn project(engine: Engine, files: &str) -> Target {
    let target = engine.project(files);
    let file = |path| json!({"type": "duckdb", "path": path});
    let outputs =
        json!({"here": file("here.duckdb"), "there": target.output, "back": file("back.duckdb")});
    target.write("profiles.yml", json!({"p": {"target": "here", "outputs": outputs}}).to_string());
    target
}

fn rows_on(project: &Project, target: &str, sql: &str) -> String {
    let csv = project.run_args(&["query", "--target", target, "--output", "csv", sql]).expect(0);
    csv.stdout.lines().skip(1).collect::<Vec<_>>().join(" | ")
}

fn the_ends_of_time_survive_or_fail_the_push(engine: Engine) {
    let target = project(
        engine,
        "
        === models/dates.sql
        select day::date as day, day::timestamp as naive, day::timestamptz as instant
        from (values ('-infinity'), ('infinity')) t (day)
        === models/clocks.sql
        select time '24:00:00' as clock
        === models/lists.sql
        select ['infinity'::date] as days, [time '24:00:00'] as clocks",
    );
    target.ok("build");
    for (model, expected) in [
        ("dates", "-infinity,-infinity,-infinity | infinity,infinity,infinity"),
        ("clocks", "24:00:00"),
        ("lists", "[infinity],[24:00:00]"),
    ] {
        let pushed = target.run(&format!("push --to there -s {model}"));
        // Trino has no such values.
        if pushed.expect(i32::from(engine == Engine::Trino)).code == 0 {
            target.ok(&format!("push --target there --to back -s {model}"));
            let all = format!("select * from {{{{ ref('{model}') }}}} order by 1");
            assert_eq!(["there", "back"].map(|it| rows_on(&target, it, &all)), [expected; 2]);
        }
    }
}

fn values_and_types_survive_the_way_there_and_back(engine: Engine) {
    let target = project(
        engine,
        r#"
        === models/kinds.sql
        {{ config(materialized='table') }}
        select 1 as id, true as yes, (-9223372036854775807)::bigint as big, 0.1::float as single,
            2.638344616030823e-256 as tiny, '-inf'::double as endless,
            (-12345678901234567890.0123456789)::decimal(38, 10) as exact,
            e'it''s "é😀"\\\n\t,' as "select", '' as blank, '\x00\xFF\x5C'::blob as bytes,
            date '1969-12-31' as day, time '01:02:03.000004' as clock,
            timestamp '1960-01-01 00:00:00.000001' as naive,
            timestamptz '2024-06-01 12:00:00.5+02' as instant,
            'ff63de88-fa23-44f9-9e62-693e5e79f056'::uuid as token,
            ['a, b', null, 'NULL', ''] as words, [date '2020-01-01'] as days
        union all by name select 2 as id
        === models/nested.sql
        select {'a': [1, 2], 'b': '\xFF'::blob} as pair, map {'k': 1.5} as lookup,
            interval '1 month' as span, 170141183460469231731687303715884105::hugeint as huge"#,
    );
    target.ok("build");
    let warnings = target.run("push --to there").expect(0).stderr;
    target.ok("push --target there --to back");
    let kinds = "select typeof(columns(*)), columns(*)::varchar from kinds order by id";
    assert_eq!(rows_on(&target, "back", kinds), target.rows(kinds));

    let nested = |list| rows_on(&target, "back", &format!("select {list} from nested"));
    assert_eq!(nested("huge + 1, span::interval"), "170141183460469231731687303715884106,1 month");
    assert_eq!(nested("pair.a[-1]::int + 0, lookup['k']::double"), "2,1.5");
    let warned = ["kinds.", "nested.pair", "nested.span"].map(|column| warnings.contains(column));
    assert_eq!(warned, [false, engine == Engine::Postgres, engine == Engine::Trino], "{warnings}");
}

fn nothing_is_overwritten_unasked_or_by_a_push_that_fails(engine: Engine) {
    let target = project(
        engine,
        "
        === models/a.sql
        {{ config(materialized='table') }} select {{ var('n') }} as n
        === models/b.sql
        select if(range < {{ var('good', 9) }}, n, error('unreadable')) as n
        from {{ ref('a') }}, range(3)",
    );
    let build = |vars| target.run_args(&["build", "--vars", vars]).expect(0);
    let there = || {
        let sums = "select (select sum(n) from {{ ref('a') }}), sum(n) from {{ ref('b') }}";
        let all = "select count(*) from information_schema.tables
            where table_schema = '{{ target.schema }}'";
        [sums, all].map(|sql| rows_on(&target, "there", sql))
    };
    target.write("dbt_project.yml", "name: p\nvars: {n: 1}");
    assert!(target.run("push --to there").expect(2).stderr.contains("not built yet"));
    build("{n: 1}");
    assert!(target.ok("push --to there").contains("3 rows"));

    build("{n: 2, good: 1}");
    assert!(target.run("push -s a --to there").expect(2).stderr.contains("--replace"));
    assert!(target.run("push --to there --replace").expect(1).stderr.contains("unreadable"));
    assert_eq!(there(), ["1,3", "2"]);
    target.ok("push -s a --to there --replace");
    assert_eq!(there(), ["2,3", "2"]);
}

#[test]
fn two_targets_may_share_a_file_but_not_a_table() {
    let project = Project::new(
        "
        === profiles.yml
        p:
          target: dev
          outputs:
            dev: {type: duckdb, path: p.duckdb}
            prod: {type: duckdb, path: ./p.duckdb, schema: prod}
        === models/a.sql
        select range as n, '2020-01-01 00:00:00.123456789'::timestamp_ns as fine from range(5000)",
    );
    project.ok("build");
    assert!(project.run("push --to dev --replace").expect(2).stderr.contains("the same table"));
    assert!(project.run("push --to prd").expect(2).stderr.contains("dev, prod"));
    project.ok("push --to prod");
    let copied = project.rows("select sum(n), min(fine)::varchar from prod.a");
    assert_eq!(copied, "12497500,2020-01-01 00:00:00.123456789");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn long_column_names_stay_apart() {
    let long = "n".repeat(63);
    let model = format!("=== models/m.sql\nselect 1 as {long}a, 2 as {long}b");
    let target = project(Engine::Postgres, &model);
    target.ok("build");
    target.ok("push --to there");
    assert_eq!(target.psql("table $.m"), "1|2");
}

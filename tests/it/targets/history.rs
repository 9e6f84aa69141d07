//! What second and third builds do to incremental models and snapshots.

use super::Engine;

on_every_engine!(
    each_strategy_moves_the_new_rows_in_its_own_way,
    a_key_that_is_partly_null_matches_itself,
    rows_with_no_key_are_neither_repeated_nor_lost,
    changed_columns_follow_on_schema_change,
    a_failed_incremental_run_deletes_nothing,
    a_failed_batch_leaves_its_own_rows_and_retry_fills_it,
    a_snapshot_keeps_every_version,
    a_snapshot_refuses_two_changes_to_one_key,
);

fn each_strategy_moves_the_new_rows_in_its_own_way(engine: Engine) {
    let (all, newest) = ("1,a,1 | 2,a,2 | 2,a,20 | 3,,3 | 4,,40", "1,a,1 | 2,a,20 | 3,,3 | 4,,40");
    let cases = [
        ("incremental_strategy='append', unique_key='id'", all),
        ("unique_key='id'", newest),
        (
            "incremental_strategy='delete+insert', unique_key=['id', 'part'], incremental_predicates=['n > 2']",
            all,
        ),
        ("incremental_strategy='merge', unique_key=['id', 'part']", newest),
        (
            "incremental_strategy='merge', unique_key='id', merge_exclude_columns=['n']",
            "1,a,1 | 2,a,2 | 3,,3 | 4,,40",
        ),
        ("incremental_strategy='insert_overwrite', partition_by='part'", "2,a,20 | 4,,40"),
        ("incremental_strategy='insert_overwrite', partition_by=['part', 'id']", newest),
    ];
    let p = engine.project("").with_input();
    for (index, (config, _)) in cases.iter().enumerate() {
        p.model(&format!("m{index}"), &format!("materialized='incremental', {config}"));
    }
    p.build("id, part, n", "(1, 'a', 1), (2, 'a', 2), (3, null, 3)", &[], 0);
    p.build("id, part, n", "(2, 'a', 20), (4, null, 40)", &[], 0);
    for (index, (config, expected)) in cases.iter().enumerate() {
        assert_eq!(
            p.rows(&format!("select * from $.m{index} order by id, n")),
            *expected,
            "{config}"
        );
    }
    assert_eq!(p.relations(), "input | m0 | m1 | m2 | m3 | m4 | m5 | m6");
}

fn a_key_that_is_partly_null_matches_itself(engine: Engine) {
    let p = engine.project("").with_input();
    let config = "materialized='incremental', unique_key=['id', 'part'], incremental_strategy";
    p.model("merged", &format!("{config}='merge'"));
    p.model("replaced", &format!("{config}='delete+insert'"));
    p.build("id, part, n", "(1, 'a', 1), (1, null, 2), (null, null, 3)", &[], 0);
    p.build("id, part, n", "(1, null, 20), (2, 'b', 40), (null, null, 3)", &[], 0);
    for model in ["merged", "replaced"] {
        let rows = p.rows(&format!("select * from $.{model} order by n"));
        assert_eq!(rows, "1,a,1 | ,,3 | 1,,20 | 2,b,40", "{model}");
    }
}

fn rows_with_no_key_are_neither_repeated_nor_lost(engine: Engine) {
    let p = engine.project("").with_input();
    let config = "materialized='incremental', incremental_strategy";
    p.model("merged", &format!("{config}='merge', unique_key='id'"));
    p.model("replaced", &format!("{config}='delete+insert', unique_key=['id', 'id + 1']"));
    let holds = |expected| {
        for model in ["merged", "replaced"] {
            assert_eq!(p.rows(&format!("select * from $.{model} order by n")), expected, "{model}");
        }
    };
    for _ in 0..2 {
        p.build("id, n", "(1, 1), (null, 2), (null, 3)", &[], 0);
    }
    holds("1,1 | ,2 | ,3");
    p.build("id, n", "(1, 0), (null, 2), (null, 3), (null, 3), (null, 4)", &[], 0);
    p.build("id, n", "(2, 5), (null, 3)", &[], 0);
    let all = "1,0 | ,2 | ,3 | ,3 | ,4 | 2,5";
    holds(all);
    let refusal = p.build("id, n", "(3, 6), (null, 7)", &[], 1);
    assert!(refusal.contains("either new or changed"), "{refusal}");
    holds(all);
    assert_eq!(p.relations(), "input | merged | replaced");
}

fn changed_columns_follow_on_schema_change(engine: Engine) {
    let cases = [("ignore", "1,a,1"), ("fail", "1,a,1"), ("append_new_columns", "1,a,1, | 2,,2,b")];
    let p = engine.project("").with_input();
    for mode in ["ignore", "fail", "append_new_columns", "sync_all_columns"] {
        p.model(mode, &format!("materialized='incremental', on_schema_change='{mode}'"));
    }
    p.write("models/reader.sql", "select id from {{ ref('sync_all_columns') }}");
    p.build("id, was, n", "(1, 'a', 1)", &[], 0);
    // Trino casts nothing by itself that could lose digits.
    p.edit("models/append_new_columns.sql", "*", "id, now, cast(n as integer) as n");
    let (columns, row) = ("id, now, n", "(2, 'b', cast(2 as decimal(4, 1)))");
    assert!(p.build(columns, row, &[], 1).contains("no longer match its table"));
    for (mode, expected) in cases {
        assert_eq!(p.rows(&format!("select * from $.\"{mode}\" order by id")), expected, "{mode}");
    }
    // On Trino a retyped column moves to the end.
    assert_eq!(p.rows("select id, now, n from $.sync_all_columns order by id"), "1,,1.0 | 2,b,2.0");
    assert_eq!(p.rows("select * from $.sync_all_columns limit 1").split(',').count(), 3);
    p.build(columns, row, &["--full-refresh", "-s", "fail"], 0);
    assert_eq!(p.rows("select * from $.fail"), "2,b,2.0");
    assert_eq!(
        p.relations(),
        "append_new_columns | fail | ignore | input | reader | sync_all_columns"
    );
}

fn a_failed_incremental_run_deletes_nothing(engine: Engine) {
    let p = engine.project("").with_input();
    p.model(
        "m",
        "materialized='incremental', unique_key='id', incremental_strategy='delete+insert'",
    );
    p.build("id, n", "(1, 1)", &[], 0);
    p.build("id, n", "(1, 'not a number')", &[], 1);
    assert_eq!([p.rows("select * from $.m"), p.relations()], ["1,1", "input | m"]);
}

fn a_failed_batch_leaves_its_own_rows_and_retry_fills_it(engine: Engine) {
    let p = engine.project("").with_input();
    p.model(
        "m",
        "materialized='incremental', incremental_strategy='microbatch', event_time='day',
        batch_size='day', begin='2024-01-01'",
    );
    p.edit("models/m.sql", "*", "day, cast(n as integer) as n");
    let days = |[a, b, c]: [&str; 3]| {
        format!(
            "(date '2024-01-01', '{a}'), (date '2024-01-02', '{b}'), (date '2024-01-03', '{c}')"
        )
    };
    let window = ["--event-time-start", "2024-01-01", "--event-time-end", "2024-01-04"];
    p.build("day, n", &days(["1", "2", "3"]), &window, 0);
    p.build("day, n", &days(["10", "bad", "30"]), &window, 1);
    assert_eq!(p.statuses(), "input:success m:partial success");
    assert_eq!(p.rows("select n from $.m order by day"), "10 | 2 | 30");
    p.rows("update $.input set n = '99'");
    p.ok("retry");
    assert_eq!(p.rows("select n from $.m order by day"), "10 | 99 | 30");
    let batches = &p.artifact("run_results.json")["results"][0]["batch_results"];
    assert_eq!(batches["successful"].as_array().unwrap().len(), 3);
}

fn snapshot(name: &str, config: &str) -> String {
    format!(
        "snapshots: [{{name: {name}, relation: ref('input'), config: {{unique_key: id, {config}}}}}]"
    )
}

fn a_snapshot_keeps_every_version(engine: Engine) {
    let cases = [
        ("strategy: timestamp, updated_at: day", "1,a,false | 1,A,true | 2,b,true"),
        (
            "strategy: check, check_cols: [v], hard_deletes: invalidate",
            "1,a,false | 1,A,true | 2,b,false",
        ),
        (
            "strategy: check, check_cols: all, hard_deletes: new_record",
            "1,a,false | 1,A,true | 2,b,false | 2,b,true",
        ),
    ];
    let p = engine.project("").with_input();
    for (index, (config, _)) in cases.iter().enumerate() {
        let config = format!("snapshot_meta_column_names: {{dbt_valid_to: valid_to}}, {config}");
        p.write(&format!("snapshots/s{index}.yml"), snapshot(&format!("s{index}"), &config));
    }
    let unkeyed = "(null, 'n', date '2024-01-01')";
    let first = format!("(1, 'a', date '2024-01-01'), (2, 'b', date '2024-01-01'), {unkeyed}");
    let second = format!("(cast(1 as bigint), 'A', date '2024-02-01'), {unkeyed}");
    for rows in [&first, &second, &second] {
        p.build("id, v, day", rows, &[], 0);
    }
    for (index, (config, expected)) in cases.iter().enumerate() {
        let history = format!(
            "select id, v, valid_to is null from $.s{index} order by id, dbt_valid_from, 3"
        );
        assert_eq!(p.rows(&history), format!("{expected} | ,n,true"), "{config}");
    }
    assert_eq!(p.relations(), "input | s0 | s1 | s2");
}

fn a_snapshot_refuses_two_changes_to_one_key(engine: Engine) {
    let p = engine.project("").with_input();
    p.write("snapshots/s.yml", snapshot("s", "strategy: check, check_cols: all"));
    p.build("id, v", "(1, 'a')", &[], 0);
    assert!(p.build("id, v", "(1, 'b'), (1, 'c')", &[], 1).contains("1 has several rows"));
    assert_eq!(
        [p.rows("select id, v, dbt_valid_to from $.s"), p.relations()],
        ["1,a,", "input | s"]
    );
}

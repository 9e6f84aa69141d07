//! What lands, and what each disposition does to it.

use super::{assert_has, resource};

#[test]
fn colliding_keys_both_survive_under_names_that_do_not_depend_on_their_order() {
    let [one, other] = [resource("write_disposition: append"), resource("")];
    one.loaded("{'userId': 1, 'user_id': 2, 'Größe': 3, 'Grüße': 4, '价格': 5, '_dlt_id': 6}");
    other.loaded("{'user_id': 2, 'userId': 1}");
    one.loaded("{'userId': 7}");
    let query = "select user_id, columns('user_id_.*') from raw.t";
    assert_eq!([one.rows(query), other.rows(query)], ["2,1 | ,7", "2,1"]);
    assert_eq!(
        one.rows("select größe, grüße, 价格, columns('_dlt_id_.*') from raw.t limit 1"),
        "3,4,5,6"
    );
}

#[test]
fn no_conversion_loses_information() {
    let p = resource("write_disposition: append");
    p.loaded("{'n': 1, 'b': true, 'long': 9007199254740993, 'w': 1}");
    let report =
        p.loaded("{'n': '007', 'b': 5, 'long': 0.5, 'w': 0.5} | {'n': 99999999999999999999}");
    assert_has(&report, &["t: + n__v_text VARCHAR", "t: ~ w BIGINT -> DOUBLE"]);
    assert_eq!(
        p.rows("select n, n__v_text, b__v_bigint, long, long__v_double, w from raw.t"),
        "1,,,9007199254740993,,1.0 | ,007,5,,0.5,0.5 | ,99999999999999999999,,,,"
    );
}

#[test]
fn a_type_that_changes_late_in_a_big_file_is_handled_as_if_read_in_order() {
    let p = resource("primary_key: id, write_disposition: merge");
    let record = |id| {
        let n = match id {
            1500 => "0.5",
            2500 => "'x', 'late': [1]",
            _ => "1",
        };
        format!("{{'id': {}, 'n': {n}, 'pad': '{}'}}", id % 3999, "x".repeat(4000))
    };
    p.loaded(&(0..4000).map(record).collect::<Vec<_>>().join("\n"));
    assert_eq!(
        p.rows(
            "select count(*), sum(n), max(n__v_text), (select count(*) from raw.t__late) from raw.t"
        ),
        "3999,3997.5,x,1"
    );
}

#[test]
fn a_merge_keeps_the_newest_version_of_a_key_with_only_its_children() {
    for strategy in ["delete-insert", "upsert"] {
        let p = resource(&format!(
            "primary_key: id, write_disposition: {{disposition: merge, strategy: {strategy}}},
            incremental: {{cursor_path: v}}, columns: {{gone: {{hard_delete: true}}}}"
        ));
        p.loaded(
            "{'id': 1, 'v': 1, 'l': [{'m': ['old']}]} | {'id': 3, 'v': 1, 'l': [{'m': ['gone']}]}",
        );
        let report = p.loaded(
            "{'id': 1, 'v': 10, 'l': [{'m': ['new']}]} | {'id': 1, 'v': 9, 'l': [{'m': ['late']}]} \
            | {'id': 2, 'v': 5, 's': 'a'} | {'id': 2, 'v': 5, 's': 'b'} | {'id': 3, 'v': 2, 'gone': true}",
        );
        assert_has(&report, &["1 new, 1 updated, 1 deleted, 2 skipped"]);
        assert_eq!(p.rows("select id, v, s from raw.t order by id"), "1,10, | 2,5,b");
        assert_eq!(p.rows("select value from raw.t__l__m"), "new");
    }
}

#[test]
fn an_appended_table_with_children_can_go_on_to_be_merged() {
    let p = resource("primary_key: id, write_disposition: append");
    p.loaded("{'id': 1, 'l': ['a']} | {'id': 2, 'l': ['b']}");
    p.edit("sources/s.yml", "append", "merge");
    p.loaded("{'id': 1, 'l': ['c']}");
    assert_eq!(p.rows("select value from raw.t__l order by 1"), "b | c");
    p.edit("sources/s.yml", "merge", "{disposition: merge, strategy: insert-only}");
    p.loaded("{'id': 1, 'l': ['d']} | {'id': 3, 'l': ['e']}");
    assert_eq!(p.rows("select value from raw.t__l order by 1"), "b | c | e");
}

#[test]
fn scd2_with_a_cursor_closes_only_the_keys_that_changed() {
    let p = resource(
        "primary_key: id, incremental: {cursor_path: v}, write_disposition: {disposition: merge, strategy: scd2}",
    );
    p.loaded("{'id': 1, 'v': 1} | {'id': 2, 'v': 2}");
    p.loaded("{'id': 2, 'v': 3} | {'id': 2, 'v': 3}");
    p.ok("build --full-refresh");
    assert_eq!(
        p.rows("select id, v, _dlt_valid_to is null from raw.t order by v"),
        "1,1,true | 2,2,false | 2,3,true"
    );
}

#[test]
fn a_failed_load_changes_nothing_and_blocks_nothing() {
    for disposition in ["replace", "merge", "append"] {
        let p = resource(&format!("primary_key: id, write_disposition: {disposition}"));
        p.loaded("{'id': 1}");
        let good = format!("{{'id': 5, 'new': '{}'}}\n", "x".repeat(4000)).repeat(3000);
        for (bad, says) in [("{'id': 2,", "invalid JSON"), ("{'id': null}", "`id` is null")] {
            assert_has(&p.load(&(good.clone() + bad)).expect(1).stderr, &["t.jsonl:3001", says]);
        }
        assert_eq!(p.columns("t"), "id BIGINT");
        assert_eq!(p.rows("select id, (select count(*) from raw._dlt_loads) from raw.t"), "1,1");
        p.loaded("{'id': 2}");
        assert_eq!(p.rows("select max(id) from raw.t"), "2");
    }
}

#[test]
fn contracts_discard_or_refuse_and_the_report_says_so() {
    let p = resource(
        "write_disposition: append, schema_contract: {columns: discard_value, data_type: discard_row}",
    );
    p.loaded("{'n': 1}");
    assert_has(
        &p.loaded("{'n': 2, 'x': 1} | {'n': 0.5}"),
        &["1 new, 1 row discarded, 1 value discarded"],
    );
    p.edit("sources/s.yml", "discard_value", "freeze");
    assert_has(
        &p.load("{'n': 3, 'x': 1}").expect(1).stderr,
        &["refuses the new column `t.x`", "t.jsonl:1"],
    );
    assert_eq!(p.rows("select * exclude (_dlt_id, _dlt_load_id) from raw.t"), "1 | 2");
}

#[test]
fn a_table_that_no_load_made_is_left_alone() {
    let p = resource("");
    p.run_args(&["query", "create schema raw; create table raw.t as select 7 as mine"]).expect(0);
    assert_has(&p.load("{'a': 1}").expect(1).stderr, &["no load made it"]);
    assert_eq!(p.rows("from raw.t"), "7");
}

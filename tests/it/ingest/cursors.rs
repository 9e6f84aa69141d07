//! Which records an incremental load takes.

use std::io::Read;

use base64::Engine;

use super::resource;

#[test]
fn cursors_compare_as_instants_or_numbers() {
    for (older, first, newer) in [
        ("2024-03-01T12:30:00+03:00", "2024-03-01T12:00:00+02:00", "2024-03-01T11:00:00Z"),
        ("2024-03-01T09:59:59Z", "2024-03-01T10:00:00Z", "2024-03-01T10:00:00.5Z"),
        ("8", "9", "10"),
    ] {
        let p = resource("incremental: {cursor_path: at}");
        p.loaded(&format!("{{'n': 1, 'at': '{first}'}}"));
        p.loaded(&format!("{{'n': 0, 'at': '{older}'}} | {{'n': 1, 'at': '{first}'}} | {{'n': 2, 'at': '{newer}'}}"));
        assert_eq!(p.rows("select n from raw.t"), "1 | 2", "{first}");
    }
}

#[test]
fn a_record_that_changes_at_the_cursors_own_value_is_taken_each_time() {
    let p = resource("primary_key: id, incremental: {cursor_path: at}");
    for state in ["a", "b", "a"] {
        p.loaded(&format!("{{'id': 1, 'at': 5, 'state': '{state}'}}"));
        assert_eq!(p.rows("select state from raw.t"), state);
    }
}

#[test]
fn a_merge_key_at_the_cursor_loses_none_of_its_rows() {
    let p = resource("merge_key: day, incremental: {cursor_path: day}");
    p.loaded("{'day': 1, 'n': 1}");
    p.loaded("{'day': 1, 'n': 1} | {'day': 1, 'n': 2}");
    assert_eq!(p.rows("select n from raw.t order by n"), "1 | 2");
}

#[test]
fn the_cursor_goes_with_its_rows() {
    let p = resource("incremental: {cursor_path: at}");
    p.loaded("{'at': 5}");
    p.run_args(&["query", "drop table raw.t"]).expect(0);
    p.loaded("{'at': 3}");
    assert_eq!(p.rows("select \"at\" from raw.t"), "3");
    p.loaded("{'at': 1}");
    p.ok("ingest --full-refresh");
    assert_eq!(p.rows("select \"at\" from raw.t"), "1");
}

#[test]
fn a_table_and_cursor_that_dlt_left_are_continued() {
    // As dlt 1.31 writes it after appending the record with the key 2.
    let state = r#"{"sources": {"s": {"resources": {"t": {"incremental": {"at":
        {"last_value": "2024-01-02T00:00:00Z", "unique_hashes": ["Tp44cKMYfAuJ"]}}}}}}}"#;
    let mut packed = Vec::new();
    flate2::read::ZlibEncoder::new(state.as_bytes(), Default::default())
        .read_to_end(&mut packed)
        .unwrap();
    let packed = base64::prelude::BASE64_STANDARD.encode(packed);
    let p = resource("write_disposition: append, primary_key: id, incremental: {cursor_path: at}");
    let tables = format!(
        "create schema raw;
        create table raw.t as select 2::bigint as id, '1.5' as _dlt_load_id, 'a' as _dlt_id;
        create table raw._dlt_pipeline_state as select '{packed}' as state, '1.5' as _dlt_load_id;
        create table raw._dlt_loads as
            select '1.5' as load_id, 's' as schema_name, 0 as status, now() as inserted_at, '' as schema_version_hash"
    );
    p.run_args(&["query", &tables]).expect(0);
    p.loaded("{'id': 1, 'at': '2024-01-01T00:00:00Z'} | {'id': 2, 'at': '2024-01-02T00:00:00Z'} | {'id': 3, 'at': '2024-01-02T00:00:00Z'}");
    assert_eq!(p.rows("select id from raw.t"), "2 | 3");
}

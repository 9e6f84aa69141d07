//! Which records an incremental load takes.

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

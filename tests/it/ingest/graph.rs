//! Resources as nodes, and mistakes in their files.

use super::{assert_has, resource, source};

#[test]
fn models_wait_for_the_load_with_or_without_a_sources_entry() {
    let p = resource("");
    p.write("t.jsonl", r#"{"id": 1, "tags": ["a", "b"]}"#);
    p.write("models/m.sql", "select count(*) as n from {{ source('s', 't__tags') }}");
    p.ok("build -s +m");
    assert_eq!(p.rows("from m"), "2");
    p.write(
        "models/s.yml",
        "sources:\n- {name: s, tables: [{name: t, columns: [{name: id, data_tests: [unique]}]}, {name: t__tags}]}",
    );
    p.write("t.jsonl", r#"{"id": 1, "tags": ["a"]}"#);
    assert_has(&p.ok("build"), &["2 built, 1 passed"]);
    assert_eq!(p.rows("from m"), "1");
    p.write("t.jsonl", "{");
    assert_has(&p.run("build").expect(1).stdout, &["skipped: s.t failed"]);
}

#[test]
fn a_model_that_reads_a_column_seen_only_as_null_is_told_the_hint() {
    let p = resource("");
    p.write("models/m.sql", "select closed_at from {{ source('s', 't') }}");
    assert_has(
        &p.loaded("{'id': 1, 'closedAt': null}"),
        &["seen only as null, so not created: closed_at"],
    );
    assert_has(
        &p.run("run").expect(1).stderr,
        &["columns: {closed_at: {data_type: text}}", "sources/s.yml:5"],
    );
}

#[test]
fn a_mistake_in_a_source_file_names_its_line_and_no_secret() {
    let client = "client: {base_url: 'http://localhost'}";
    for (origin, settings, says) in [
        ("files: {}", "path: a.csv, primary_kee: id", ["s.yml:5", "did you mean `primary_key`?"]),
        (
            "files: {}",
            "path: a.csv, write_disposition: mrege",
            ["s.yml:5", "did you mean `merge`?"],
        ),
        (
            "client: {base_url: 'http://localhost', auth: {tokn: hunter2}}",
            "",
            ["s.yml:3", "`token`?"],
        ),
        (client, "endpoint: 'a/{repo}'", ["s.yml:5", "nothing fills"]),
        (client, "endpoint: 'a/{resources.t.id}'", ["s.yml:5", "cycle"]),
        ("database: 'postgresql://me:hunter2@host:port/db'", "", ["s.yml:3", "cannot be read"]),
    ] {
        let error = source(origin, settings).run("ingest").expect(2).stderr;
        assert_has(&error, &says);
        assert!(!error.contains("hunter2"), "{error}");
    }
}

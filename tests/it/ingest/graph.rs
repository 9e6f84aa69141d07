//! Resources as nodes, and mistakes in their files.

use std::sync::Arc;

use dabble::compile::Session;
use dabble::ingest;
use dabble::project::{Loader, Options};
use dabble::warehouse::Cancel;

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
    assert_has(&p.ok("build -s *"), &["2 built, 1 passed"]);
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

#[test]
fn the_library_tells_what_has_been_loaded_and_from_where() {
    let p = resource("write_disposition: replace, incremental: {cursor_path: n}");
    let (dir, database) = (p.dir(), p.dir().join("p.duckdb"));
    p.write(
        "profiles.yml",
        format!("p: {{target: t, outputs: {{t: {{type: duckdb, path: {database:?}}}}}}}"),
    );
    p.loaded("{'n': 1}");
    p.loaded("{'n': 2, 'l': [1, 2], 'sector': 'a'}");
    let options = Options {
        project_dir: dir.clone(),
        profiles_dirs: vec![dir.clone()],
        ..Options::default()
    };
    let project = Loader::new(Arc::new(options)).unwrap().load();
    let connection = project.globals.target().warehouse.connect().ok().unwrap();
    let session = Session::new(connection, &Arc::default(), &Cancel::default(), true);
    let node = &project.nodes[0];

    let status = ingest::status(&session, node).unwrap();
    assert_eq!(
        format!("{:?} {:?}", status.tables, status.cursors),
        r#"[("t", 1), ("t__l", 2)] [("", "2")]"#
    );
    assert!(status.age().is_some());
    assert_eq!(ingest::history(&session, node, 10).unwrap().len(), 2);
    assert_eq!(
        ingest::schema_history(&session, node).unwrap()[0].1.kind.to_string(),
        "+ sector VARCHAR"
    );
    let load = node.load().unwrap();
    assert!(load.replaces_from_local_files());
    assert!(load.reads(&dir, &dir.join("t.jsonl")) && !load.reads(&dir, &dir.join("u.jsonl")));
    let [model, _] = ingest::write_staging_model(&project, &session, node, "t__l").unwrap();
    assert_has(&p.read(&model), &["_dlt_parent_id", "source('s', 't__l')"]);
    assert!(ingest::write_staging_model(&project, &session, node, "t__l").is_err());
}

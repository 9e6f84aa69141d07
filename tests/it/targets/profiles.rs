//! Targets that are refused, or that cannot be reached from a test.

use std::io::{Read, Write};
use std::sync::mpsc;

use crate::support::Project;

const TOKEN: &str = "made-up.token";

fn with_output(output: &str) -> Project {
    let project =
        Project::new("=== dbt_project.yml\nname: p\nprofile: p\n=== models/m.sql\nselect 1");
    project.write("profiles.yml", format!("p:\n  target: t\n  outputs:\n    t: {{{output}}}"));
    project
}

/// DuckDB may then neither download the extension nor load it.
fn on_motherduck(keys: &str) -> Project {
    with_output(&format!("type: duckdb, config_options: {{enable_external_access: false}}, {keys}"))
}

#[test]
fn another_type_is_told_the_supported_ones_and_a_way_on() {
    for kind in ["snowflake", "bigquery", "clickzetta"] {
        let error = with_output(&format!("type: {kind}")).run("build").expect(2).stderr;
        for part in [
            kind,
            "duckdb, postgres, trino",
            "MotherDuck",
            "{type: duckdb, path:",
            "profiles.yml:4",
        ] {
            assert!(error.contains(part), "{error}");
        }
    }
}

#[test]
fn a_misspelt_type_is_told_the_right_one() {
    let error = with_output("type: postgresql").run("parse").expect(2).stderr;
    assert!(error.contains("did you mean `postgres`"), "{error}");
}

#[test]
fn a_faulty_postgres_target_names_its_key() {
    for (keys, expected) in [
        ("dbname: d", "no `schema`"),
        ("schema: s", "no `dbname`"),
        ("dbname: d, schema: s, port: 99999", "`port` cannot be `99999`"),
        ("dbname: d, schema: s, sslmode: verify_full", "did you mean `verify-full`"),
        ("dbname: d, schema: s, ssl_mode: require", "did you mean `sslmode`"),
        ("dbname: d, schema: s, passwd: x", "did you mean `password`"),
        ("dbname: d, schema: s, sslmode: verify-ca", "`sslrootcert`"),
        ("dbname: d, schema: s, sslcert: c.pem", "needs an `sslkey`"),
    ] {
        let project = with_output(&format!("type: postgres, host: 127.0.0.1, user: u, {keys}"));
        let error = project.run("parse").expect(2).stderr;
        assert!(error.contains(expected) && error.contains("profiles.yml:4"), "{error}");
    }
}

#[test]
fn a_server_that_never_answers_is_given_up_on() {
    let silent = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let project = with_output(&format!(
        "type: postgres, host: 127.0.0.1, port: {}, user: u, dbname: d, schema: s, connect_timeout: 1, retries: 0",
        silent.local_addr().unwrap().port()
    ));
    assert!(project.run("run").expect(2).stderr.contains("did not answer within 1s"));
}

#[test]
fn a_server_on_another_machine_is_told_nothing_in_clear_unless_that_is_asked_for() {
    // It declines TLS, and keeps what it is sent after that.
    let listener = std::net::TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, (sent, received)) = (listener.local_addr().unwrap().port(), mpsc::channel());
    std::thread::spawn(move || {
        for mut stream in listener.incoming().flatten() {
            let mut message = [0; 512];
            if stream.read(&mut message).unwrap() == 8 {
                stream.write_all(b"N").unwrap();
                let _ = stream.read(&mut message);
            }
            sent.send(String::from_utf8_lossy(&message).into_owned()).unwrap();
        }
    });
    // The resolver reads this name as 127.0.0.1, but dabble does not know it for this machine's.
    const ELSEWHERE: &str = "'0x7f000001'";
    for (host, mode, is_clear) in
        [(ELSEWHERE, "", false), (ELSEWHERE, ", sslmode: disable", true), ("127.0.0.1", "", true)]
    {
        let keys = format!("host: {host}, port: {port}, user: ann, dbname: d{mode}");
        let target = with_output(&format!("type: postgres, {keys}, schema: s, retries: 0"));
        let source = format!("database: {{{keys}}}\nresources: [{{name: t, table: t}}]");
        for project in [target, Project::new(&format!("=== sources/s.yml\n{source}"))] {
            let error = project.run("build").stderr;
            assert_eq!(error.contains("set `sslmode: disable`"), !is_clear, "{keys}: {error}");
            assert_eq!(received.recv().unwrap().contains("ann"), is_clear, "{keys}");
            received.try_iter().for_each(drop);
        }
    }
}

#[test]
fn a_trino_that_is_stopped_is_a_failure_to_start() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let project = with_output(&format!(
        "type: trino, host: 127.0.0.1, port: {port}, user: u, database: d, schema: s, retries: 0"
    ));
    assert!(project.run("run").expect(2).stderr.contains("could not connect to Trino"));
}

#[test]
fn motherduck_without_a_token_is_refused_rather_than_logged_in_to() {
    for keys in
        ["path: 'md:shop'", "path: 'md:shop?motherduck_token='", "attach: [{path: 'md:shop'}]"]
    {
        let project = on_motherduck(keys);
        project.ok("parse");
        assert!(project.run("run").expect(2).stderr.contains("MOTHERDUCK_TOKEN"), "{keys}");
    }
}

#[test]
fn a_motherduck_token_is_found_and_never_shown() {
    for project in [
        on_motherduck("path: 'md:shop'").with_env("MOTHERDUCK_TOKEN", TOKEN),
        on_motherduck(&format!("path: 'md:shop?motherduck_token={TOKEN}'")),
        on_motherduck(&format!("path: 'md:shop', motherduck_token: {TOKEN}")),
        on_motherduck(&format!("path: 'md:shop', settings: {{motherduck_token: {TOKEN}}}")),
        on_motherduck(&format!("path: 'md:shop', attach: [{{path: 'md:b?token={TOKEN}'}}]")),
    ] {
        project.write("models/m.sql", "{{ config(meta={'seen': target | string}) }}");
        project.ok("parse");
        let manifest = project.read("target/manifest.json");
        assert!(manifest.contains("'path': 'md:shop'") && !manifest.contains(TOKEN));
        let failed = project.run("debug").expect(1);
        let said = failed.stdout + &failed.stderr;
        assert!(
            said.contains("shop.main") && said.contains("disabled") && !said.contains(TOKEN),
            "{said}"
        );
    }
}

#[test]
fn an_error_in_the_profile_does_not_quote_its_secrets() {
    for output in [
        format!("type: postgres, password: {TOKEN}"),
        format!("type: duckdb, path: 'md:a?motherduck_token={TOKEN}', attach: 1"),
        format!("type: snowflake, password: {TOKEN}"),
        format!("type: postgres, password: {TOKEN}, ["),
    ] {
        let error = with_output(&output).run("parse").expect(2).stderr;
        assert!(error.contains("profiles.yml:4") && !error.contains(TOKEN), "{error}");
    }
}

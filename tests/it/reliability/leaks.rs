//! Secrets are planted wherever one can stand, and then searched for wherever text ends up.

use std::fs;
use std::net::TcpListener;

use super::{said, sh, workbench};
use crate::ingest::server::{Reply, Server};
use crate::support::Project;

/// Every secret starts so.
const MARK: &str = "hunter2";

/// The files in which the user wrote them.
const THEIR_OWN: [&str; 4] = ["profiles.yml", ".env", "dabble.yml", "sources"];

const VERBS: [&str; 14] = [
    "build",
    "build --debug --log-format json",
    "retry",
    "ingest --record",
    "compile",
    "debug",
    "source freshness",
    "docs generate",
    "ls --output json",
    "show -s settings",
    "job run all",
    "runs",
    "runs 1 --output json",
    "runs 2",
];

/// Runs every verb, and looks at what they print and at every file that they leave.
#[track_caller]
fn assert_no_leak(project: &Project, verbs: &[&str]) -> String {
    let mut all = String::new();
    for line in verbs {
        let said = said(project.run(line));
        assert!(!said.contains(MARK), "`{line}` leaks:\n{said}");
        assert!(!said.contains("Usage:"), "`{line}` is no command");
        all += &said;
    }
    let files = walkdir::WalkDir::new(project.dir().join("..")).into_iter().flatten();
    for file in files.filter(|it| it.file_type().is_file()) {
        let is_theirs = file.path().iter().any(|part| THEIR_OWN.iter().any(|it| part == *it));
        let found = memchr::memmem::find(&fs::read(file.path()).unwrap(), MARK.as_bytes());
        assert!(is_theirs || found.is_none(), "{} leaks", file.path().display());
    }
    all
}

/// A port on which nothing will answer.
fn closed_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

const COMMON: &str = "
    === .env
    DBT_ENV_SECRET_A=hunter2-from-dot-env
    === models/settings.sql
    {{ log(target, true) }} select $${{ target }} {{ invocation_args_dict }}$$ as s
    === dabble.yml
    jobs: [{name: all, select: '*'}]";

#[test]
fn no_secret_of_a_source_or_a_job_is_shown_or_kept() {
    // The worst server: it repeats all that it was sent.
    let server = Server::start(|request| match request.target.as_str() {
        "/token" => Reply::json("{'access_token': 'hunter2-granted'}"),
        target if target.contains("good") => Reply::json("[{'id': 1}]"),
        _ => Reply::text(400, &format!("{} {}", request.head.replace("\r\n", " "), request.body)),
    });
    let (url, port) = (&server.url, closed_port());
    let login = url.replace("://", "://me:hunter2-in-url@");
    let project = Project::new(COMMON).with_env("PLAIN", "hunter2-from-plain-variable");
    for (name, origin) in [
        (
            "bearer",
            format!(
                "base_url: {url}, auth: {{type: bearer, token: \"{{{{ env_var('PLAIN') }}}}\"}}"
            ),
        ),
        (
            "query",
            format!(
                "base_url: {url}, auth: {{type: api_key, name: k, location: query, api_key: hunter2 a/b}}"
            ),
        ),
        (
            "basic",
            format!(
                "base_url: {url}, auth: {{type: http_basic, username: me, password: hunter2-basic}}"
            ),
        ),
        ("header", format!("base_url: {url}, headers: {{X-Api-Key: hunter2-header}}")),
        ("ordinary", format!("base_url: {url}, headers: {{X-Tenant-Code: hunter2-of-a-tenant}}")),
        ("short", format!("base_url: {url}, headers: {{X-Team: hunter2}}")),
        ("coded", format!("base_url: '{url}/?code=hunter2x0123456789abcdef'")),
        ("login", format!("base_url: '{login}'")),
        ("address", format!("base_url: '{url}/?access_token=hunter2-in-query'")),
        (
            "closed",
            format!("base_url: 'http://me:hunter2-closed@127.0.0.1:{port}', max_attempts: 1"),
        ),
        (
            "oauth",
            format!(
                "base_url: {url}, auth: {{type: oauth2_client_credentials, access_token_url: {url}/token, \
            client_id: me, client_secret: hunter2-client}}"
            ),
        ),
    ] {
        let resources = "[{name: good, endpoint: good}, {name: bad, endpoint: bad}]";
        project.write(
            &format!("sources/{name}.yml"),
            format!("client: {{{origin}}}\nresources: {resources}"),
        );
    }
    project.write_all(&format!(
        "
        === sources/download.yml
        files: {{base_path: '{login}'}}
        resources:
          - {{name: good, path: 'good.json?sig=hunter2-signed'}}
          - {{name: bad, path: 'bad.csv?sig=hunter2-signed'}}
        === sources/postgres.yml
        database: postgresql://me:hunter2-postgres@127.0.0.1:{port}/db
        resources: [{{name: t, table: t}}]
        === dabble.yml
        assets:
          - {{name: echo, command: \"echo {{{{ env_var('DBT_ENV_SECRET_A') }}}}; exit 1\"}}
        jobs:
          - name: all
            on_failure: {{webhook: '{url}/hooks/hunter2-hook'}}
            select: '*'"
    ));
    let all = assert_no_leak(&project, &VERBS);
    assert!(all.contains("*****") && server.log().contains("hunter2-in-query"), "{all}");
    let reports: Vec<_> =
        server.requests().into_iter().filter(|it| it.target.contains("hooks")).collect();
    assert!(!reports.is_empty() && reports.iter().all(|it| !it.body.contains(MARK)));

    let mut terminal = workbench(&project);
    terminal.press("B");
    terminal.wait_for("12 built");
    terminal.press("!z");
    terminal.wait_for("*****");
    terminal.press("L");
    terminal.wait_for("finished in");
    terminal.press("z");
    for name in ["bearer.bad", "address.good", "download.good", "postgres.t"] {
        terminal.press(&format!("/{name}\rO"));
        terminal.wait_for(name.split('.').next().unwrap());
    }
    terminal.signal("TERM");
    terminal.finish();
    assert!(!terminal.has_printed(MARK));
    assert_no_leak(&project, &[]);
}

#[test]
fn what_a_server_repeats_is_neither_quoted_nor_recorded() {
    let server = Server::start(|request| match request.target.as_str() {
        "/echo" => Reply::json("[{'tenant': 'hunter2-of-a-tenant'}]"),
        _ => Reply::text(404, &request.head.replace("\r\n", " ")),
    });
    let project = Project::new(&format!(
        "
        === sources/s.yml
        client:
          base_url: {}
          auth: {{type: bearer, token: Zq7}}
          headers: {{X-Tenant-Code: hunter2-of-a-tenant, X-Team: Zq8, Accept: text/x-plain}}
        resources:
          - {{name: echo, endpoint: echo}}
          - {{name: bad, endpoint: bad}}
          - name: ignored
            endpoint: {{path: bad, response_actions: [{{status_code: 404, action: ignore}}]}}",
        server.url
    ));
    let said = said(project.run("ingest --record").expect(1));
    assert!(said.contains("text/x-plain") && !said.contains("Zq"), "{said}");
    let found = "grep -rlE 'hunter2|Zq[78]' .dabble .dabble-recordings target || true";
    assert_eq!(sh(&project, "", found), "");
    assert_ne!(sh(&project, "", "grep -rl x-plain .dabble-recordings"), "");
}

#[test]
fn a_profiles_short_password_and_headers_are_hidden_and_its_names_are_not() {
    let server = Server::start(|request| {
        let team = request.head.lines().find(|line| line.contains("x-team"));
        Reply::text(401, &format!("Zq7 {}", team.unwrap()))
    });
    let port = server.url.rsplit(':').next().unwrap();
    let project = Project::new("=== models/m.sql\nselect 1");
    let keys = format!("host: 127.0.0.1, port: {port}, database: d, schema: s, http_scheme: http");
    let write = |login: &str| {
        let target = format!("type: trino, method: ldap, {keys}, {login}");
        project.write("profiles.yml", format!("p:\n  outputs:\n    default: {{{target}}}\n"));
    };
    write("user: me, password: Zq7, http_headers: {X-Team: hunter2}");
    let said = assert_no_leak(&project, &["build", "debug", "runs 1"]);
    assert!(said.contains("***** x-team: *****") && !said.contains("Zq7"), "{said}");

    write("user: analytics_etl, password: analytics");
    project.write("models/m.sql", "{{ config(alias=target.user) }} select 1");
    project.ok("parse");
    assert_eq!(project.artifact("manifest.json")["nodes"]["model.p.m"]["alias"], "analytics_etl");
}

#[test]
fn no_secret_of_a_profile_is_shown_or_kept() {
    let port = closed_port();
    let remote = format!("host: 127.0.0.1, port: {port}, user: me, database: d, schema: s");
    let offline = "config_options: {autoinstall_known_extensions: false}";
    for target in [
        "type: duckdb, path: p.duckdb, secrets: [{type: http, bearer_token: hunter2-token}]"
            .to_owned(),
        "type: duckdb, secrets: [{type: http, no_such_key: \"hunter2'quoted\"}]".to_owned(),
        "type: duckdb, secrets: hunter2-misplaced".to_owned(),
        "type: duckdb, settings: {s3_secret_access_key: hunter2-setting}, ".to_owned() + offline,
        "type: duckdb, settings: {threads: \"{{ env_var('DBT_ENV_SECRET_A') }}\"}".to_owned(),
        format!(
            "type: duckdb, {offline}, attach: [{{path: 'postgresql://me:hunter2-url@127.0.0.1:{port}/d', type: postgres}}]"
        ),
        format!(
            "type: duckdb, {offline}, attach: [{{path: 'host=127.0.0.1 port={port} password=hunter2-dsn', alias: a, type: postgres}}]"
        ),
        format!("type: postgres, {remote}, password: hunter2-postgres, retries: 0"),
        format!("type: trino, {remote}, method: ldap, password: hunter2-trino, retries: 0"),
        "type: duckdb, password: \"hunter2-unclosed".to_owned(),
    ] {
        let project = Project::new(COMMON);
        project.write("profiles.yml", format!("p:\n  outputs:\n    default: {{{target}}}\n"));
        assert_no_leak(&project, &["build", "debug", "job run all", "runs 1"]);
    }
}

#[test]
fn a_mistake_beside_a_secret_does_not_quote_it() {
    for (path, text) in [
        (".env", "A=hunter2 with spaces"),
        (
            "packages.yml",
            "packages: [{git: 'https://hunter2-token@127.0.0.1:1/x.git', revision: [}]",
        ),
        (
            "dabble.yml",
            "jobs: [{name: j, on_failure: {webhook: 'http://127.0.0.1:1/hunter2'}, selcet: a}]",
        ),
        ("sources/s.yml", "client: {auth: {type: baerer, token: hunter2}}"),
    ] {
        let project = Project::new("");
        project.write(path, text);
        for line in ["build", "deps", "job run j"] {
            let said = said(project.run(line));
            assert!(!said.contains(MARK), "{line}\n{said}");
        }
    }
}

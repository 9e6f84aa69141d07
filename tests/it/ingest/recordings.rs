//! `--record` and `--replay`.

use std::fs;
use std::process::Command;
use std::sync::Arc;
use std::sync::atomic::{AtomicU32, Ordering};

use super::server::{Reply, Server};
use super::{api, assert_has, files_with, source};
use crate::support::Project;

const FOLDER: &str = ".dabble-recordings";

/// Records 1 to `count` in pages of two, behind OAuth and a key that its links repeat.
fn guarded() -> (Project, Server, Arc<AtomicU32>) {
    let count = Arc::new(AtomicU32::new(3));
    let now = Arc::clone(&count);
    let server = Server::start(move |request| {
        if request.target == "/token" {
            return Reply::json("{'access_token': 'granted-sesame'}");
        }
        let first: u32 = request.param("since").map_or(1, |it| it.parse().unwrap());
        let (last, key) = (now.load(Ordering::SeqCst), request.param("appid").unwrap());
        let page: Vec<_> = (first..=last).take(2).map(|n| format!("{{'n': {n}}}")).collect();
        let next = (first + 1 < last).then(|| format!("'?appid={key}&since={}'", first + 2));
        let next = next.unwrap_or("null".to_owned());
        Reply::json(&format!("{{'data': [{}], 'next': {next}}}", page.join(",")))
            .with("set-cookie: id=baked-sesame")
            .with("x-seen: Bearer granted-sesame")
    });
    let client = "client:
  base_url: \"{{ env_var('URL') }}\"
  auth: {type: oauth2_client_credentials, access_token_url: \"{{ env_var('URL') }}/token\",
    client_id: me, client_secret: \"{{ env_var('SECRET') }}\"}";
    let settings = "incremental: {cursor_path: n, start_param: since}, \
        endpoint: {params: {appid: \"{{ env_var('APP') }}\", state: \"{{ var('state', 'all') }}\"}}";
    let p = source(client, settings);
    p.write(".env", format!("URL={}\nSECRET=open-sesame\nAPP=application-sesame\n", server.url));
    (p, server, count)
}

/// What a presenter has on the day: no credentials, and an empty warehouse.
fn travel(p: &Project) {
    for file in [".env", "p.duckdb"] {
        fs::remove_file(p.dir().join(file)).unwrap();
    }
}

fn replayed(p: &Project) -> String {
    assert_has(&p.ok("ingest --replay"), &["replayed from the recording of"]);
    let rows =
        p.run_args(&["query", "--replay", "--output", "csv", "select n from raw.t order by n"]);
    rows.expect(0).stdout.lines().skip(1).collect()
}

#[test]
fn recorded_loads_play_in_order_without_network_or_credentials() {
    let (p, server, count) = guarded();
    p.ok("ingest --record");
    count.store(6, Ordering::SeqCst);
    p.ok("ingest --record");
    assert_eq!(files_with(&p.dir().join(FOLDER), "sesame"), [""; 0]);
    let git = |args: &[&str]| Command::new("git").args(args).current_dir(p.dir()).output().unwrap();
    git(&["init", "-q"]);
    let untracked = String::from_utf8(git(&["status", "--short"]).stdout).unwrap();
    assert!(untracked.contains("sources") && !untracked.contains(FOLDER), "{untracked}");

    travel(&p);
    let requests = server.requests().len();
    assert_eq!([(); 3].map(|()| replayed(&p)), ["123", "123456", "123456"]);
    p.ok("ingest --replay --full-refresh");
    assert_has(&p.ok("backfill --replay --from 2 --to 4"), &["0 new"]);
    assert_eq!(replayed(&p), "123456");
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn a_recording_covers_what_was_loaded_without_one() {
    for recorded_before in [false, true] {
        let (p, _server, count) = guarded();
        p.ok(if recorded_before { "ingest --record" } else { "ingest" });
        count.store(5, Ordering::SeqCst);
        p.ok("ingest");
        count.store(6, Ordering::SeqCst);
        assert_has(&p.ok("ingest --record"), &["1 new"]);
        travel(&p);
        assert_eq!(replayed(&p), "123456");
    }
}

#[test]
fn what_was_not_recorded_or_cannot_be_read_is_a_clear_error() {
    let (p, server, _) = guarded();
    let refusal =
        |args: &[&str]| p.run_args(&[&["ingest", "--replay"], args].concat()).expect(1).stderr;
    assert_has(&refusal(&[]), &["has no response to GET", "/t", "--record"]);
    assert!(server.requests().is_empty());
    p.ok("ingest --record");
    assert_has(&refusal(&["--vars", "state: open"]), &["has no response to"]);

    let [responses, index] =
        ["\"status\"", "\"takes\""].map(|text| files_with(&p.dir().join(FOLDER), text).remove(0));
    let whole = p.read(&responses);
    p.write(&responses, &whole[..whole.len() - 1]);
    assert_has(&refusal(&[]), &["cannot be read: unexpected end"]);
    p.edit(&index, "\"version\":1", "\"version\":2");
    assert_has(&refusal(&[]), &["has version 2"]);
    p.ok("ingest --record");
    p.ok("ingest --replay");
}

#[test]
fn settings_that_only_look_secret_are_not_masked_in_the_data() {
    let server = Server::start(|_| Reply::json("[{'created': 'the-organization'}]"));
    let endpoint =
        "endpoint: {path: 't?sort_key=created', params: {org: \"{{ env_var('ORG') }}\"}}";
    let p = api(&server, "", endpoint).with_env("ORG", "the-organization");
    p.ok("ingest --record");
    p.ok("ingest --replay");
    assert_eq!(p.rows("select created from raw.t"), "the-organization");
}

#[test]
fn the_workbench_replays_and_says_so() {
    let (p, server, _) = guarded();
    p.ok("ingest --record");
    travel(&p);
    let requests = server.requests().len();
    let mut terminal = p.open(&["--replay"], 100, 30);
    terminal.wait_for("replaying");
    terminal.wait_for("● live");
    terminal.press("b");
    terminal.wait_for("3 new");
    assert_eq!(server.requests().len(), requests);
}

#[test]
fn children_ignored_responses_and_files_are_replayed() {
    let server = Server::start(|request| match request.target.as_str() {
        "/posts" => Reply::json("[{'id': 'a'}, {'id': 'gone'}]"),
        "/posts/a" => Reply::json("[{'n': 1}]"),
        "/f.csv" => Reply::text(200, "n\n2\n"),
        _ => Reply::text(404, ""),
    });
    let p = source(
        &format!("client: {{base_url: '{}'}}", server.url),
        "endpoint: {path: 'posts/{resources.posts.id}', data_selector: $,
          response_actions: [{status_code: 404, action: ignore}]}}\n  - {name: posts",
    );
    let files =
        format!("schema: raw\nfiles: {{}}\nresources: [{{name: f, path: '{}/f.csv'}}]", server.url);
    p.write("sources/f.yml", files);
    p.ok("ingest --record");
    let requests = server.requests().len();
    fs::remove_file(p.dir().join("p.duckdb")).unwrap();
    assert_has(&p.ok("ingest --replay"), &["responses ignored: 1"]);
    assert_eq!(p.rows("select t.n, f.n from raw.t, raw.f"), "1,2");
    assert_eq!(server.requests().len(), requests);
}

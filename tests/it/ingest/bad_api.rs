//! An API that misbehaves: the load is complete, or it fails whole.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::json;

use super::server::{Reply, Request, Server};
use super::{api, assert_has, files_with, source};

const OPEN: &str = "HTTP/1.1 200 OK\r\nconnection: close\r\n";

fn send(mut stream: TcpStream, text: &str) {
    let _ = stream.write_all(text.as_bytes());
}

/// Writes for as long as the client listens.
fn pour(mut stream: TcpStream, start: &str, piece: &str, pause: Duration) {
    let _ = write!(stream, "{OPEN}\r\n{start}");
    while stream.write_all(piece.as_bytes()).is_ok() {
        std::thread::sleep(pause);
    }
}

type Fault = fn(TcpStream);

/// Each with the client's settings, and what is said if it lasts.
const FAULTS: [(Fault, &str, &str); 10] = [
    (|mut it| _ = it.read(&mut [0]), "timeout: 1", "timed out"),
    (|it| pour(it, "[", " ", Duration::from_millis(20)), "timeout: 0.5", "timed out"),
    (drop, "", "the connection to"),
    (|it| send(it, "HTTP/1.1 200"), "", "the connection to"),
    (|it| send(it, &format!("{OPEN}content-length: 99\r\n\r\n[]")), "", "the connection to"),
    (
        |it| send(it, &format!("{OPEN}transfer-encoding: chunked\r\n\r\n2\r\n[]\r\n")),
        "",
        "the connection to",
    ),
    (|it| send(it, &Reply::text(502, "").0), "", "502 Bad Gateway"),
    (|it| send(it, &Reply::text(202, "{}").0), "", "not ready"),
    (|it| send(it, &Reply::text(429, "").with("retry-after: 0").0), "", "rate limit"),
    (|it| send(it, &Reply::text(403, "").with("x-ratelimit-remaining: 0").0), "", "rate limit"),
];

#[test]
fn a_fault_between_pages_is_outlasted_or_else_changes_nothing() {
    let check = |(fault, client, said): (Fault, &str, &str)| {
        let left = Arc::new(AtomicUsize::new(0));
        let faults = Arc::clone(&left);
        let server = Server::start_raw(move |request, stream| {
            let spend = |left: usize| left.checked_sub(1);
            let reply = match (request.param("page"), request.param("since")) {
                (Some(_), _)
                    if faults.fetch_update(Ordering::SeqCst, Ordering::SeqCst, spend).is_ok() =>
                {
                    return fault(stream);
                }
                (Some(_), _) => Reply::json("[{'n': 3}]"),
                (_, Some(_)) => {
                    Reply::json("[{'n': 2, 'l': [1]}]").with("link: <?page=2>; rel=next")
                }
                _ => Reply::json("[{'n': 1}]"),
            };
            send(stream, &reply.0);
        });
        let settings = "incremental: {cursor_path: n, start_param: since}";
        let p = api(&server, "max_attempts: 2", settings);
        p.ok("ingest");
        p.edit("sources/s.yml", "max_attempts: 2", &format!("max_attempts: 2, {client}"));
        left.store(2, Ordering::SeqCst);
        assert_has(&p.run("ingest").expect(1).stderr, &[said]);
        let tables = "select table_name from duckdb_tables() where table_name like 't%'";
        assert_eq!([p.rows("select n from raw.t"), p.rows(tables)], ["1", "t"]);
        p.edit("sources/s.yml", "max_attempts: 2", "max_attempts: 9");
        left.store(1, Ordering::SeqCst);
        p.ok("ingest");
        assert_eq!(p.rows("select n from raw.t order by n"), "1 | 2 | 3", "{said}");
    };
    std::thread::scope(|scope| {
        FAULTS.into_iter().for_each(|it| _ = scope.spawn(move || check(it)))
    });
}

#[test]
fn what_is_past_a_limit_or_only_a_part_is_refused() {
    fn keys(count: usize) -> Vec<String> {
        (0..count).map(|n| format!("\"k{n}\": [1]")).collect()
    }
    let cases: [(Fault, &str); 8] = [
        (|it| send(it, &format!("{OPEN}content-length: 999999999\r\n\r\n")), "more than 256 MB"),
        (|it| pour(it, "[", &" ".repeat(1 << 20), Duration::ZERO), "more than 256 MB"),
        (|it| send(it, &format!("{OPEN}\r\n[{}0]", "0,".repeat(10_000_000))), "10000000 values"),
        (|it| send(it, &format!("{OPEN}\r\n{}", "[".repeat(100_000))), "100 levels"),
        (
            |it| send(it, &format!("{OPEN}\r\n[{{{}}}]", keys(2001).join(",").replace("[1]", "1"))),
            "2000 columns",
        ),
        (|it| send(it, &format!("{OPEN}\r\n[{{{}}}]", keys(1001).join(","))), "1000 tables"),
        (|it| send(it, &format!("{OPEN}\r\n[1, 2")), "invalid JSON"),
        (|it| send(it, &Reply::text(206, "[1]").0), "only a part"),
    ];
    for (answer, said) in cases {
        let server = Server::start_raw(move |_, stream| answer(stream));
        assert_has(&api(&server, "", "").run("ingest").expect(1).stderr, &[said]);
        assert_eq!(server.requests().len(), 1);
    }
}

#[test]
fn pages_that_never_end_fail_the_load() {
    for records in [["", ""], ["1", "2"]] {
        let server = Server::start(move |Request { number, .. }| {
            Reply::json(&format!(
                "{{'data': [{}], 'cursors': {{'next': {number}}}}}",
                records[number % 2]
            ))
        });
        let p = api(&server, "", "endpoint: {paginator: cursor}");
        assert_has(&p.run("ingest").expect(1).stderr, &["1000th in a row with nothing new"]);
    }
}

#[test]
fn tokens_that_expire_under_parallel_series_are_renewed() {
    // Only the newest token is good, and only for six requests.
    let state = Mutex::new((0, 0));
    let server = Server::start(move |request| {
        let (token, uses) = &mut *state.lock();
        if request.target == "/token" {
            (*token, *uses) = (*token + 1, 0);
            return Reply::json(&format!("{{'access_token': 'token{token}.'}}"));
        }
        if *uses == 6 || !request.head.contains(&format!("token{token}.")) {
            return Reply::text(401, "");
        }
        *uses += 1;
        Reply::json("[{'id': 1}]")
    });
    let client = format!(
        "concurrency: 3, max_attempts: 1, auth: {{type: oauth2_client_credentials, \
        access_token_url: '{}/token', client_id: i, client_secret: s}}",
        server.url
    );
    let p = api(&server, &client, "for_each: {n: {from: 1, to: 30}}, endpoint: 't/{n}'");
    assert_has(&p.ok("ingest"), &["30 new"]);
}

/// Six records in pages of two. As the second page is asked for, records 1 and then 6 are edited.
#[test]
fn records_edited_during_the_paging_arrive_by_the_next_load() {
    type Spell = fn(u32) -> serde_json::Value;
    let (times, numbers): (Spell, Spell) =
        (|day| json!(format!("2024-01-{day}T00:00:00Z")), |n| json!(n));
    let orders = ["id", "rising", "falling"];
    let cases = orders.into_iter().flat_map(|it| {
        [
            (it, times, "merge"),
            (it, numbers, "merge"),
            (it, times, "append"),
            (it, numbers, "append"),
        ]
    });
    for (order, spell, disposition) in cases {
        let server = Server::start(move |request| {
            let mut records: Vec<_> = (1..=6).map(|id| (id, 10 + id)).collect();
            if request.number > 0 {
                (records[0].1, records[5].1) = (21, 22);
            }
            let since = request.param("since").unwrap_or_default();
            records.retain(|(_, at)| spell(*at).to_string().trim_matches('"') >= since.as_str());
            match order {
                "rising" => records.sort_by_key(|(_, at)| *at),
                "falling" => records.sort_by_key(|(_, at)| 99 - at),
                _ => {}
            }
            let page: usize = request.param("page").unwrap().parse().unwrap();
            let page = records.iter().skip(page * 2).take(2);
            let page: Vec<_> =
                page.map(|(id, at)| json!({"id": id, "v": spell(*at), "n": at})).collect();
            let date = if request.number == 0 { "Sat, 20 Jan" } else { "Tue, 23 Jan" };
            Reply::json(&json!(page).to_string()).with(&format!("date: {date} 2024 00:00:00 GMT"))
        });
        let settings = format!(
            "primary_key: id, write_disposition: {disposition}, endpoint: {{paginator: page_number}}, \
            incremental: {{cursor_path: v, start_param: since}}"
        );
        let p = api(&server, "", &settings);
        p.ok("ingest");
        p.ok("ingest");
        let case = format!("{order} {} {disposition}", spell(10));
        let newest =
            "select max(n), count(*) = count(distinct n) from raw.t group by id order by id";
        assert_eq!(p.rows(newest).replace(",true", ""), "21 | 12 | 13 | 14 | 15 | 22", "{case}");
        // Once all is quiet, the cursor catches up.
        p.ok("ingest");
        let last = server.requests().pop().unwrap().param("since").unwrap();
        assert!(last.contains("22"), "{case}: {last}");
    }
}

#[test]
fn secrets_in_auth_blocks_and_urls_appear_nowhere() {
    let server = Server::start(|request| match request.target.as_str() {
        "/token" => Reply::json("{'access_token': 'granted-sesame'}"),
        target if target.contains(".csv") => Reply::text(200, "a\n1\n"),
        _ => Reply::text(401, request.head.replace("user-agent: dabble", "").trim()),
    });
    let (url, host) = (&server.url, server.url.trim_start_matches("http://"));
    let from_env = "{{ env_var('API_KEY') }}";
    let oauth =
        format!("type: oauth2_client_credentials, access_token_url: '{url}/token', client_id: i");
    for (origin, settings) in [
        (format!("client: {{base_url: 'http://me:open%2Fsesame@{host}'}}"), ""),
        (format!("client: {{base_url: '{url}?key=open%2Fsesame'}}"), ""),
        (format!("client: {{base_url: \"{url}/bot{from_env}\"}}"), ""),
        (format!("client: {{base_url: '{url}'}}"), "endpoint: 't?sig=sesame'"),
        (
            format!("client: {{base_url: '{url}'}}"),
            "endpoint: {params: {access_token: 'a sesame&'}}",
        ),
        (format!("client: {{base_url: '{url}', headers: {{Cookie: id=sesame}}}}"), ""),
        (format!("client: {{base_url: '{url}', auth: {{{oauth}, client_secret: sesame}}}}"), ""),
        (
            format!("files: {{base_path: \"{url}/{from_env}\"}}"),
            "path: t.csv, write_disposition: append",
        ),
    ] {
        let p = source(&origin, settings).with_env("API_KEY", "long-sesame-key");
        let output = p.run("build --record --log-format json");
        let said = output.stdout + &output.stderr;
        assert_has(&said, &[if origin.starts_with("files") { "1 new" } else { "it said" }]);
        // The second is `me:open/sesame` in base64.
        for secret in ["sesame", "bWU6b3Blbi9zZXNhbWU"] {
            assert!(!said.contains(secret), "{said}");
            let mut files = files_with(&p.dir(), secret);
            files.retain(|file| !file.ends_with("s.yml"));
            assert_eq!(files, [""; 0], "{origin}");
        }
    }
}

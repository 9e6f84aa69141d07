//! REST sources.

use std::io::{BufRead, BufReader};
use std::process::{Command, Stdio};

use super::server::{Reply, Server};
use super::{api, assert_has};
use crate::support::Project;

#[test]
fn each_paginator_named_or_detected_reaches_the_last_page() {
    let link = "link: </t?a=1,2>; rel=\"next\", </z>; rel=\"last\"";
    let post = "method: POST, json: {q: 1}, paginator: {type: cursor, cursor_path: c, cursor_body_path: v.after}";
    for (endpoint, header, extra, log) in [
        ("paginator: header_link", link, "", "/t /t?a=1,2"),
        ("", link, "", "/t /t?a=1,2"),
        ("paginator: {type: json_link, next_url_path: p.n}", "a: b", ", 'p': {'n': '/u'}", "/t /u"),
        ("", "a: b", ", 'links': {'next': '/u'}", "/t /u"),
        ("paginator: header_cursor", "next: c1", "", "/t /t?cursor=c1"),
        ("paginator: cursor", "a: b", ", 'cursors': {'next': 'c 1'}", "/t /t?cursor=c+1"),
        ("", "a: b", ", 'nextPageToken': 'c1'", "/t /t?pageToken=c1"),
        (post, "a: b", ", 'c': 7", r#"/t{"q":1} /t{"q":1,"v":{"after":7}}"#),
        (
            "paginator: {type: offset, limit: 50}",
            "a: b",
            ", 'total': 2",
            "/t?offset=0&limit=50 /t?limit=50&offset=1",
        ),
        (
            "paginator: {type: page_number, base_page: 1}",
            "a: b",
            ", 'total': 2",
            "/t?page=1 /t?page=2",
        ),
        ("", "a: b", ", 'total_pages': 2", "/t /t?page=2"),
    ] {
        let server = Server::start(move |request| match request.number {
            0 => Reply::json(&format!("{{'data': [{{'id': 1}}]{extra}}}")).with(header),
            _ => Reply::json("{'data': [{'id': 2}], 'total': 2, 'total_pages': 2}"),
        });
        let p = api(&server, "", &format!("endpoint: {{{endpoint}}}"));
        assert_has(&p.ok("ingest"), &["2 new"]);
        assert_eq!(server.log(), log);
    }
}

#[test]
fn credentials_are_sent_but_never_to_another_origin() {
    for (auth, sent) in [
        ("{type: bearer, token: sesame}", "authorization: Bearer sesame"),
        ("{type: api_key, name: X-Key, api_key: sesame}", "x-key: sesame"),
        ("{type: api_key, name: k, api_key: sesame, location: query}", "/t?k=sesame"),
        ("{type: http_basic, username: me, password: sesame}", "authorization: Basic bWU6c2VzYW1l"),
    ] {
        let other = Server::start(|request| {
            Reply::json(&format!("[{}]", request.number))
                .with(["link: </last>; rel=next", "a: b"][request.number])
        });
        let abroad = other.url.clone();
        let server = Server::start(move |it| {
            Reply::text(302, "").with(&format!("location: {abroad}{}", it.target))
        });
        api(&server, &format!("auth: {auth}, headers: {{X-Own: sesame}}"), "").ok("ingest");
        assert_has(&server.requests()[0].head, &[sent, "x-own: sesame"]);
        assert_eq!(other.log(), "/t /last");
        assert!(
            other
                .requests()
                .iter()
                .all(|it| !it.head.contains("sesame") && !it.head.contains("authorization"))
        );
    }
}

#[test]
fn an_oauth_token_is_fetched_and_renewed() {
    let server = Server::start(|request| match &*request.target {
        "/token" => Reply::json(&format!("{{'access_token': 'token{}'}}", request.number)),
        _ if request.head.contains("Bearer token2") => Reply::json("[{'id': 1}]"),
        _ => Reply::text(401, ""),
    });
    let url = &server.url;
    let auth = format!(
        "auth: {{type: oauth2_client_credentials, access_token_url: '{url}/token', client_id: i, client_secret: s}}"
    );
    api(&server, &auth, "").ok("ingest");
    let ask = "/tokengrant_type=client_credentials&client_id=i&client_secret=s";
    assert_eq!(server.log(), format!("{ask} /t {ask} /t"));
}

#[test]
fn each_parent_has_its_own_cursor() {
    let server = Server::start(|request| match (&*request.target, request.number) {
        ("/posts", _) => Reply::json("[{'id': 'a'}, {'id': 'b'}, {'id': 'gone'}]"),
        (target, _) if target.contains("gone") => Reply::text(404, ""),
        (target, _) if target.contains("/a/") => Reply::json("[{'id': 1, 'at': 100}]"),
        (_, number) => Reply::json(&format!("[{{'id': {number}, 'at': {number}}}]")),
    });
    let p = api(
        &server,
        "",
        "primary_key: id, include_from_parent: [id], endpoint: {path: 'posts/{resources.posts.id}/c',
          incremental: {cursor_path: at, start_param: since}, response_actions: [{status_code: 404, action: ignore}]}}
  - {name: posts, selected: false",
    );
    p.ok("ingest");
    p.ok("ingest");
    assert_has(&server.log(), &["/posts/a/c?since=100 /posts/b/c?since=2 /posts/gone/c"]);
    assert_eq!(p.rows("select _posts_id, \"at\" from raw.t order by id"), "a,100 | b,2 | b,6");
}

#[test]
fn passing_failures_and_rate_limits_are_waited_out() {
    let server = Server::start(|request| match request.number {
        0 => Reply::text(503, ""),
        1 => Reply(Reply::json("[{'id': 9}]").0.replace("9}]", "")),
        2 => Reply::text(403, "You have exceeded a secondary rate limit"),
        3 => Reply::text(403, "").with("x-ratelimit-remaining: 0").with("x-ratelimit-reset: 1"),
        _ => Reply::json("[{'id': 1}]"),
    });
    let p = api(&server, "", "");
    assert_has(
        &p.run("ingest").expect(0).stderr,
        &["the rate limit was reached; trying again in 0:01"],
    );
    assert_eq!(p.rows("select id from raw.t"), "1");
}

#[test]
fn a_wait_can_be_cancelled() {
    let server = Server::start(|_| Reply::text(429, "").with("retry-after: 3000"));
    let p = api(&server, "", "");
    let mut child =
        p.command(&["ingest"]).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap();
    let said = BufReader::new(child.stderr.take().unwrap()).lines().next().unwrap().unwrap();
    Command::new("kill").args(["-INT", &child.id().to_string()]).status().unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(2));
    assert_has(&said, &["trying again in"]);
}

#[test]
fn a_bad_response_is_a_clear_error_that_changes_nothing() {
    type Bad = fn() -> Reply;
    let cases: [(Bad, &str); 7] = [
        (|| Reply::text(401, "bad token sesame"), "401 Unauthorized"),
        (|| Reply::text(200, "<html>Sign in</html>"), "is an HTML page"),
        (|| Reply::json("{'data': [\n{'id': }"), "on line 2 of page 1"),
        (|| Reply(Reply::json("{'data': [22]}").0.replace("22]}", "")), "the connection to"),
        (|| Reply::json("{'state': 'busy'}"), "matches nothing"),
        (|| Reply::json("{'data': [2], 'next': '/t'}"), "goes in a circle"),
        (|| Reply::json("{'data': [2], 'has_more': true}"), "more records than it sent"),
    ];
    for (bad, says) in cases {
        let server =
            Server::start(
                move |it| if it.number == 0 { Reply::json("{'data': [1]}") } else { bad() },
            );
        let p = api(
            &server,
            "auth: {type: api_key, api_key: sesame, location: query}",
            "endpoint: {data_selector: data}",
        );
        p.ok("ingest");
        let error = p.run("ingest").expect(1).stderr;
        assert_has(&error, &[says]);
        assert!(
            !(error + &p.read("target/run_results.json") + &p.read("target/manifest.json"))
                .contains("sesame")
        );
        assert_eq!(p.rows("select value from raw.t"), "1");
    }
}

#[test]
fn an_ignored_response_never_empties_a_table() {
    let server =
        Server::start(|it| if it.number == 0 { Reply::json("[1]") } else { Reply::text(404, "") });
    let p = api(&server, "", "endpoint: {response_actions: [{status_code: 404, action: ignore}]}");
    p.ok("ingest");
    assert_has(&p.ok("ingest --full-refresh"), &["responses ignored: 1"]);
    assert_eq!(p.rows("select value from raw.t"), "1");
}

#[test]
fn a_failure_sent_as_a_success_keeps_the_rows() {
    for (endpoint, failure) in [
        ("data_selector: data", "{'data': null, 'errors': [{'message': 'no'}]}"),
        ("", "{'error': 'slow down'}"),
        ("", "{'message': 'slow down', 'documentationUrl': '/d'}"),
    ] {
        let server = Server::start(move |it| {
            Reply::json(["{'data': [{'id': 1}], 'errors': []}", failure][it.number])
        });
        let p = api(&server, "", &format!("endpoint: {{{endpoint}}}"));
        p.ok("ingest");
        let output = p.run("ingest").expect(1);
        assert_has(&(output.stdout + &output.stderr), &["reported a failure", "it said"]);
        assert_eq!(p.rows("select id from raw.t"), "1");
    }
}

#[test]
fn offsets_reach_each_record_once_whether_pages_are_capped_or_filtered() {
    for (cap, shown, count) in [(7, 1, "95,95"), (10, 2, "48,48")] {
        let server = Server::start(move |request| {
            let digits = request.target.split("offset=").nth(1).unwrap().split('&').next();
            let offset: usize = digits.unwrap().parse().unwrap();
            let ids = (offset..95).take(cap).filter(|id| id % shown == 0);
            Reply::json(&format!(
                "[{}]",
                ids.map(|id| format!("{{'id': {id}}}")).collect::<Vec<_>>().join(",")
            ))
        });
        let p = api(&server, "", "endpoint: {paginator: {type: offset, limit: 10}}");
        p.ok("ingest");
        assert_eq!(p.rows("select count(*), count(distinct id) from raw.t"), count);
    }
}

#[test]
fn records_that_are_announced_but_out_of_reach_fail_the_load() {
    for (endpoint, header, body) in [
        ("", "x-total-count: 95", "[{'id': 1}]"),
        (
            "data_selector: data.t.nodes",
            "a: b",
            "{'data': {'t': {'nodes': [{'id': 1}], 'pageInfo': {'hasNextPage': true}}}}",
        ),
        (
            "paginator: {type: cursor, cursor_path: nxt}",
            "a: b",
            "{'data': [{'id': 1}], 'next': 'c', 'has_more': true}",
        ),
    ] {
        let server = Server::start(move |_| Reply::json(body).with(header));
        let output = api(&server, "", &format!("endpoint: {{{endpoint}}}")).run("ingest").expect(1);
        assert_has(&(output.stdout + &output.stderr), &["has more"]);
    }
}

#[test]
fn a_secret_is_written_neither_to_a_message_nor_to_a_source() {
    let server = Server::start(|_| Reply::text(401, r#"{"e": "ses\/ame"}"#));
    let output = api(&server, "auth: {type: bearer, token: ses/ame}", "").run("ingest").expect(1);
    assert_has(&(output.stdout + &output.stderr), &[r#"{"e": "*****"}"#]);

    let (server, p) = (Server::start(|_| Reply::json("[{'id': 1}]")), Project::empty());
    p.ok(&format!("init {}/t?state=all&api_key=sesame", server.url));
    assert_eq!(server.log(), "/t?state=all&api_key=sesame");
    assert!(!p.read("sources/t.yml").contains("sesame"));
}

#[test]
fn an_empty_page_short_of_the_total_is_never_passed_over_in_silence() {
    let reply = |request: &super::server::Request| {
        let records = if request.number == 0 { "{'id': 1}" } else { "" };
        Reply::json(&format!("{{'data': [{records}], 'total_pages': 2, 'total': 2}}"))
    };
    let output = api(&Server::start(reply), "", "").run("ingest").expect(1);
    assert_has(&(output.stdout + &output.stderr), &["may count from 0"]);
    let named = api(&Server::start(reply), "", "endpoint: {paginator: {type: offset, limit: 1}}");
    assert_has(&named.run("ingest").expect(1).stderr, &["short of its total of 2"]);
    named.edit("sources/s.yml", "limit: 1", "limit: 1, stop_after_empty_page: false");
    named.ok("ingest");
}

//! Loads give the same tables on every engine, and on a server survive cuts and company.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::Stdio;
use std::sync::atomic::{AtomicIsize, Ordering};
use std::sync::{Arc, mpsc};
use std::thread;

use serde_json::json;

use super::{Engine, Target};
use crate::ingest::server::{Reply, Server};
use crate::support::Terminal;

on_every_engine!(
    a_merge_swaps_records_with_their_children_as_the_schema_grows,
    every_type_and_long_names_survive_a_second_load,
    scd2_keeps_every_version,
    a_replaced_file_brings_its_columns_and_keeps_its_views,
    a_backfill_doubles_nothing,
);

fn declare(target: &Target, origin: &str, settings: &str) {
    let (schema, resource) = (&target.schema, format!("{{name: t, {settings}}}"));
    target.write("sources/s.yml", format!("schema: {schema}\n{origin}\nresources: [{resource}]"));
}

/// A project that loads `t.jsonl` into `$.t`.
fn resource(engine: Engine, settings: &str) -> Target {
    let target = engine.project("");
    declare(&target, "files: {}", &format!("path: t.jsonl, {settings}"));
    target
}

/// Records are written with `'` for `"`, and ` | ` between them.
fn supply(target: &Target, records: &str) {
    target.write("t.jsonl", records.replace('\'', "\"").replace(" | ", "\n"));
}

#[track_caller]
fn load(target: &Target, records: &str, said: &str) {
    supply(target, records);
    let output = target.ok("ingest");
    assert!(output.contains(said), "{output}");
}

fn a_merge_swaps_records_with_their_children_as_the_schema_grows(engine: Engine) {
    let settings =
        "primary_key: id, incremental: {cursor_path: v}, columns: {gone: {hard_delete: true}}";
    let t = resource(engine, settings);
    let record = |id, v, more| format!("{{'id': {id}, 'v': {v}, 'l': [{{'m': [{v}]}}]{more}}}");
    load(
        &t,
        &[record(1, 1, ", 'x': 1"), record(2, 2, ""), record(3, 3, ", 'x': 3")].join(" | "),
        "3 new",
    );
    let second = [
        record(3, 3, ", 'x': 3"),
        record(1, 5, ", 'x': 0.5"),
        record(1, 4, ""),
        record(2, 6, ", 'gone': true"),
        record(4, 7, ""),
    ];
    load(&t, &second.join(" | "), "1 new, 1 updated, 1 deleted, 2 skipped");
    let joined = "select id, x, m.value from $.t t
        full join $.t__l l on l._dlt_parent_id = t._dlt_id
        full join $.t__l__m m on m._dlt_parent_id = l._dlt_id order by 1";
    assert_eq!(t.rows(joined), "1,0.5,5 | 3,3.0,3 | 4,,7");
    let records = "select count(*), count(distinct schema_version_hash) from $._dlt_loads
        where load_id in (select _dlt_load_id from $.t) and status = 0
        and schema_version_hash in (select version_hash from $._dlt_version)";
    assert_eq!(t.rows(records), "2,2");
    assert_eq!(t.relations(), "_dlt_loads | _dlt_version | t | t__l | t__l__m");
}

fn every_type_and_long_names_survive_a_second_load(engine: Engine) {
    let hints = ["date", "time", "decimal", "json", "binary"]
        .map(|it| format!("a_{it}: {{data_type: {it}}}"));
    let t =
        resource(engine, &format!("write_disposition: append, columns: {{{}}}", hints.join(", ")));
    let long = "größe".repeat(20);
    let record = |n| {
        format!(
            "{{'n': {n}, 'a_date': '2024-02-29', 'a_time': '01:02:03.5', 'a_decimal': '0.1', \
            'a_json': {{'k': [1]}}, 'a_binary': 'YWI=', 'ts': '2024-01-01T01:00:00.000001+01:00', \
            'ok': true, '{long}1': 1, '{long}2': 2, '{long}3': [{{'{long}': 3}}]}}"
        )
    };
    load(&t, &record("9007199254740993"), "1 new");
    supply(&t, &record("0.5"));
    let second = t.ok("ingest");
    assert!(second.contains("+ n__v_double") && second.matches(": +").count() == 1, "{second}");
    assert_eq!(
        t.rows("select n, a_date, a_time, a_decimal, ts, ok from $.t where n is not null"),
        "9007199254740993,2024-02-29,01:02:03.5,0.100000000,2024-01-01 00:00:00.000001+00,true"
    );
    let row = t.rows("select * from $.t where n is null").replace(' ', "");
    assert!(row.contains(r#"{""k"":[1]}"#) && row.contains(",true,1,2,"), "{row}");
    t.write(
        "models/m.sql",
        format!("select count(*) as n from {{{{ source('s', 't__{long}3') }}}}"),
    );
    t.ok("run");
    assert_eq!(t.rows("select n from $.m"), "2");
}

fn scd2_keeps_every_version(engine: Engine) {
    let t = resource(engine, "write_disposition: {disposition: merge, strategy: scd2}");
    load(&t, "{'id': 1, 'x': 1} | {'id': 2, 'x': 2}", "2 new");
    load(&t, "{'id': 1, 'x': 1.5} | {'id': 2, 'x': 2}", "1 new, 1 closed");
    load(&t, "{'id': 1, 'x': 1}", "1 new, 2 closed");
    let versions = "select id, x, _dlt_valid_to is null from $.t order by id, _dlt_valid_from";
    assert_eq!(t.rows(versions), "1,1.0,false | 1,1.5,false | 1,1.0,true | 2,2.0,false");
}

fn a_replaced_file_brings_its_columns_and_keeps_its_views(engine: Engine) {
    let t = engine.project("=== models/v.sql\nselect id from {{ source('s', 't') }}");
    declare(&t, "files: {}", "path: t.csv");
    t.write("t.csv", "id,code,gone\n1,x,2\n");
    t.ok("build");
    t.write("t.csv", "id,code\n2,7\n");
    assert!(t.ok("ingest").contains("dropped: gone"));
    assert_eq!(t.rows("select code + 1 from $.t join $.v using (id)"), "8");
    t.write("t.csv", "id,code\n");
    t.ok("ingest");
    assert_eq!(t.rows("select count(code) from $.t"), "0");
}

fn a_backfill_doubles_nothing(engine: Engine) {
    let t = resource(engine, "incremental: {cursor_path: n, initial_value: 3}");
    load(&t, "{'n': 1} | {'n': 2} | {'n': 3} | {'n': 3} | {'n': 4}", "3 new");
    assert!(t.ok("backfill --from 2 --to 5").contains("1 new, 4 skipped"));
    assert_eq!(t.rows("select n from $.t order by n"), "2 | 3 | 3 | 4");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn postgres_takes_text_with_a_nul_and_says_so() {
    let t = resource(Engine::Postgres, "max_table_nesting: 0");
    load(&t, r"{'a': 'x\u0000', 'j': ['\u0000', '\\u0000']}", "stored as U+FFFD: 2");
    assert_eq!(t.psql("select a, j->>0, j->>1 from $.t"), "x\u{fffd}|\u{fffd}|\\u0000");
}

/// Stands before the server, and goes dead in place of passing on a client's `nth` write.
/// Gives its port, and what hears of that.
fn relay(target: &Target, nth: isize) -> (u16, mpsc::Receiver<()>) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let (port, server) =
        (listener.local_addr().unwrap().port(), target.output["port"].as_u64().unwrap());
    let ((cut, heard), left) = (mpsc::channel(), Arc::new(AtomicIsize::new(nth)));
    let writes = regex_of_writes();
    thread::spawn(move || {
        for mut client in listener.incoming().flatten() {
            let mut server = TcpStream::connect(("127.0.0.1", server as u16)).unwrap();
            let (mut back, mut answers) =
                (client.try_clone().unwrap(), server.try_clone().unwrap());
            [&client, &server].iter().for_each(|it| it.set_nodelay(true).unwrap());
            thread::spawn(move || std::io::copy(&mut answers, &mut back));
            let (cut, left, writes) = (cut.clone(), Arc::clone(&left), writes.clone());
            thread::spawn(move || {
                let mut buffer = vec![0; 1 << 16];
                while let Ok(count @ 1..) = client.read(&mut buffer) {
                    let is_write =
                        writes.is_match(&*String::from_utf8_lossy(&buffer[..count])).unwrap();
                    let cost = isize::from(is_write);
                    if left.fetch_sub(cost, Ordering::SeqCst) - cost <= 0 {
                        let _ = cut.send(());
                        break;
                    }
                    let _ = server.write_all(&buffer[..count]);
                }
                [client, server].iter().for_each(|it| _ = it.shutdown(Shutdown::Both));
            });
        }
    });
    (port, heard)
}

fn regex_of_writes() -> fancy_regex::Regex {
    "(?i)(create|alter|drop|insert|merge|delete|copy) |commit\0".parse().unwrap()
}

/// Each round's load is cut at a later write than the last, until one gets through.
fn cut_at_writes(engine: Engine, disposition: &str, first: isize, stride: usize) {
    let settings = format!(
        "write_disposition: {disposition}, primary_key: id, incremental: {{cursor_path: v}}"
    );
    let t = resource(engine, &settings);
    let tables = || t.rows("select v from $.t union all select -value from $.t__l order by 1");
    let stage = |v: isize| {
        supply(&t, &format!("{{'id': 1, 'v': {v}, 'l': [{v}], 'new{v}': 1}}"));
        let kept = if disposition == "append" { 1..=v } else { v..=v };
        let spell = |values: Vec<isize>| {
            values.iter().map(isize::to_string).collect::<Vec<_>>().join(" | ")
        };
        (spell(kept.clone().rev().map(|v| -v).collect()), spell(kept.collect()))
    };
    let mut old = stage(1);
    t.ok("ingest");
    for (round, nth) in (2..).zip((first..).step_by(stride)) {
        let (new, (port, heard)) = (stage(round), relay(&t, nth));
        t.write_profile("p", &json!({"port": port}));
        let mut child =
            t.command(&["ingest"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap();
        let mut was_cut = false;
        while !was_cut && child.try_wait().unwrap().is_none() {
            was_cut = heard.recv_timeout(std::time::Duration::from_millis(20)).is_ok();
        }
        // Every other one is killed, and the rest find their connection gone.
        if round % 2 == 0 {
            let _ = child.kill();
        }
        let has_succeeded = child.wait().unwrap().success();
        t.write_profile("p", &json!({}));
        let found = tables();
        let mixes =
            [(&new, &new), (&old, &old), (&old, &new)].map(|(a, b)| format!("{} | {}", a.0, b.1));
        let allowed = if has_succeeded {
            1
        } else if engine == Engine::Postgres {
            2
        } else {
            3
        };
        assert!(mixes[..allowed].contains(&found), "cut at write {nth}: {found}");

        t.ok("ingest");
        assert_eq!(tables(), mixes[0], "after a cut at write {nth}");
        if has_succeeded && !was_cut {
            assert!(round > 3, "the relay cut too little");
            break;
        }
        old = new;
    }
    let own = "select table_name from information_schema.tables where table_schema = '_dabble_$'";
    let own = t.rows(&(own.replace('$', &t.schema) + " and table_name like 'load_v%'"));
    assert_eq!(own, "", "scratch tables are left");
    assert_eq!(t.rows("select count(*) - count(distinct load_id) from $._dlt_loads"), "0");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_load_on_postgres_can_be_cut_at_any_write() {
    ["append", "merge"].iter().for_each(|it| cut_at_writes(Engine::Postgres, it, 1, 1));
}

/// `DABBLE_TEST_STRIDE=1` leaves out no write, and takes minutes.
fn stride() -> usize {
    std::env::var("DABBLE_TEST_STRIDE").map_or(6, |it| it.parse().unwrap())
}

#[test]
#[ignore = "needs a Trino server"]
fn an_append_on_trino_can_be_cut_at_any_write() {
    cut_at_writes(Engine::Trino, "append", stride() as isize, stride());
}

#[test]
#[ignore = "needs a Trino server"]
fn a_merge_on_trino_can_be_cut_at_any_write() {
    cut_at_writes(Engine::Trino, "merge", stride() as isize, stride());
}

/// Both have begun from the same cursor, or one is waiting for the other, before either goes on.
fn two_processes_load_once(engine: Engine) {
    let (asked, held) = mpsc::channel();
    let server = Server::start_raw(move |_, stream| asked.send(stream).unwrap());
    let t = engine.project("");
    declare(
        &t,
        &format!("client: {{base_url: '{}', timeout: 600}}", server.url),
        "incremental: {cursor_path: n}",
    );
    for (records, expected) in [("[{'n': 1}]", "1"), ("[{'n': 1}, {'n': 2}]", "1 | 2")] {
        let mut children = [(); 2].map(|()| t.command(&["ingest", "-q"]).spawn().unwrap());
        let mut streams = vec![held.recv().unwrap()];
        match engine {
            Engine::Trino => streams.push(held.recv().unwrap()),
            _ => Terminal::eventually("the other waits", || {
                let waits = "select count(*) from pg_stat_activity where wait_event = 'advisory'";
                t.psql(&format!("{waits} and datname = current_database()")) == "1"
            }),
        }
        while children.iter_mut().any(|child| child.try_wait().unwrap().is_none()) {
            streams
                .drain(..)
                .for_each(|mut it| it.write_all(Reply::json(records).0.as_bytes()).unwrap());
            streams.extend(held.recv_timeout(std::time::Duration::from_millis(20)));
        }
        assert!(children.iter_mut().all(|child| child.wait().unwrap().success()));
        assert_eq!(t.rows("select n from $.t order by n"), expected);
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn two_processes_load_once_on_postgres() {
    two_processes_load_once(Engine::Postgres);
}

#[test]
#[ignore = "needs a Trino server"]
fn two_processes_load_once_on_trino() {
    two_processes_load_once(Engine::Trino);
}

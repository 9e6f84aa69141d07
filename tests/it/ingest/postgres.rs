//! PostgreSQL as a source. `.ci/with-servers` starts a server for these tests.

use std::process::Command;

use super::{assert_has, source};

const ORIGIN: &str = "database: \"{{ env_var('DATABASE_URL') }}\"";

fn url() -> String {
    std::env::var("DABBLE_TEST_POSTGRES").expect("run this through .ci/with-servers")
}

fn psql(sql: &str) {
    assert!(Command::new("psql").args(["-qX", &url(), "-c", sql]).status().unwrap().success());
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_table_lands_exactly_and_is_followed_by_its_cursor() {
    psql(
        r#"create table "Orders" (id int, net numeric(30, 10), free numeric, "seenAt" timestamptz,
            day date, code text, tags text[], raw bytea, paid bool);
        insert into "Orders" values
            (1, 12345678901234567890.0123456789, 0.1234567890123, '2024-03-01 12:00:00.123456+02',
             '2024-03-01', '2024-01-01T00:00', '{a,b}', 'xy', true)"#,
    );
    let p =
        source(ORIGIN, "table: public.Orders, primary_key: id, incremental: {cursor_path: seenAt}")
            .with_env("DATABASE_URL", &url());
    p.ok("ingest");
    assert_eq!(
        p.rows("select net, free__v_text, epoch_us(seen_at), day, code, tags->>1, decode(raw), paid from raw.t"),
        "12345678901234567890.0123456789,0.1234567890123,1709287200123456,2024-03-01,2024-01-01T00:00,b,xy,true"
    );
    psql(
        r#"insert into "Orders" (id, "seenAt") values (2, '2024-01-01Z'), (3, '2024-03-01 11:00Z')"#,
    );
    assert_has(&p.ok("ingest"), &["1 new, 1 skipped"]);
    assert_eq!(p.rows("select id from raw.t order by id"), "1 | 3");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_query_loads_and_its_failures_are_clear() {
    let p = source(ORIGIN, "query: 'select 10 / (3 - n) as n from generate_series(1, 2) n;'")
        .with_env("DATABASE_URL", &url());
    p.ok("ingest");
    p.edit("sources/s.yml", "(1, 2)", "(1, 3)");
    assert_has(&p.run("ingest").expect(1).stderr, &["division by zero"]);
    let p = p.with_env("DATABASE_URL", &url().replace("@", "wrong@"));
    let error = p.run("ingest").expect(1).stderr;
    assert!(
        error.contains("password authentication failed") && !error.contains("wrong"),
        "{error}"
    );
    assert_eq!(p.rows("select n from raw.t"), "5 | 10");
}

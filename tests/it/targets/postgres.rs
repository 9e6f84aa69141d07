//! What only PostgreSQL has: bound views, privileges, and a connection that can be lost.

use std::process::{Child, Stdio};

use serde_json::json;

use super::harness::wait_until;
use super::{Engine, Target};

const SLEEPERS: &str =
    "from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'";

/// A built table `m`, of the columns `a` and `b`.
fn table() -> Target {
    let p = Engine::Postgres
        .project("=== models/m.sql\n{{ config(materialized='table') }} select 1 as a, 2 as b");
    p.ok("run");
    p
}

/// Starts a build of `m` that never ends, and waits until the server is at it.
fn endless_build(p: &Target) -> Child {
    p.edit("models/m.sql", "2 as b", "3 as b from pg_sleep(600)");
    let child = p.command(&["run"]).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
    wait_until(|| p.psql(&format!("select count(*) {SLEEPERS}")) == "1");
    child
}

/// Makes a role that may log in and nothing more, and makes it the target's user.
fn become_new_role(p: &Target) -> String {
    let role = format!("{}_role", p.schema);
    p.psql(&format!("create role {role} login password 'its-secret'"));
    p.write_profile("p", &json!({"user": role, "password": "its-secret"}));
    role
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn what_others_made_on_a_table_survives_its_rebuild() {
    let p = table();
    let role = format!("{}_reader", p.schema);
    p.psql(&format!(
        r#"create role {role}; grant usage on schema {0} to {role}; grant select on $.m to {role};
        create view "Near" with (security_barrier) as select a, b from $.m;
        alter view "Near" owner to {role}; grant select (a) on "Near" to public;
        comment on view "Near" is 'it''s near'; comment on column "Near".a is 'first';
        create materialized view far as select n.a + m.b as total from "Near" n, $.m;
        create index far_total on far (total)"#,
        p.schema
    ));
    let described = r#"select relname, relowner::regrole, reloptions, relacl, obj_description(oid),
        col_description(oid, 1), (select attacl from pg_attribute where (attrelid, attnum) = (oid, 1))
        from pg_class where relname in ('m', 'Near', 'far', 'far_total') order by 1"#;
    let before = p.psql(described);
    p.edit("models/m.sql", "1 as a", "0 as first, 10 as a");
    p.ok("run");
    assert_eq!([p.psql(described), p.psql("table far")], [before, "12".to_owned()]);

    p.edit("models/m.sql", "10 as a", "20 as renamed");
    let error = p.run("run").expect(1).stderr;
    assert!(error.contains(r#""public"."Near" depends on"#), "{error}");
    assert_eq!([p.psql("table far"), p.psql("table $.m"), p.relations()], ["12", "0|10|2", "m"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn indexes_triggers_and_publications_survive_rebuilds_and_the_models_own_follow_it() {
    let p = table();
    let own = "indexes=[{'columns': ['a']}], post_hook=['create index early on {{ this }} (a, a)',
        after_commit('create index late on {{ this }} (a, a, a)')]";
    p.edit("models/m.sql", "'table'", &format!("'table', {own}"));
    p.ok("run");
    p.psql(
        r#"alter table $.m add primary key (a), add check (a < 9), replica identity full;
        create unique index "By b" on $.m (b) where b > 0;
        create trigger same before update on $.m for each row
            execute function suppress_redundant_updates_trigger();
        create publication whole for table $.m; create publication part for table $.m (a) where (a > 0)"#,
    );
    let described = "select pg_get_constraintdef(oid) from pg_constraint where conrelid = '$.m'::regclass
        union all select regexp_replace(indexdef, '\"?[0-9a-f]{32}\"?', '') from pg_indexes where tablename = 'm'
        union all select pg_get_triggerdef(oid) from pg_trigger
        union all select relreplident::text from pg_class where relname = 'm'
        union all select t::text from pg_publication_tables t order by 1";
    let before = p.psql(described);
    for _ in 0..2 {
        p.ok("run");
        assert_eq!(p.psql(described), before);
    }

    p.edit("models/m.sql", own, "tags=[]");
    p.edit("models/m.sql", ", 2 as b", "");
    p.ok("run");
    let indexes = "select indexname from pg_indexes where tablename = 'm' order by 1";
    assert_eq!(p.psql(indexes), "late | m_pkey");
    p.edit("models/m.sql", "1 as a", "1 as a union all select 1");
    assert!(p.run("run").expect(1).stderr.contains("no longer fits"));
    assert_eq!(p.psql("table $.m"), "1");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn an_index_survives_a_load_that_replaces_its_table() {
    let p = Engine::Postgres.project(
        "=== t.csv\nn\n1\n=== sources/s.yml\nfiles: {}\nresources: [{name: t, path: t.csv}]",
    );
    p.ok("ingest");
    p.psql("create index by_n on s.t (n)");
    p.write("t.csv", "n,m\n2,3\n");
    p.ok("ingest");
    assert_eq!(p.psql("select m, indexname from s.t, pg_indexes where tablename = 't'"), "3|by_n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_build_that_waits_for_a_reader_says_so() {
    let p = table();
    let read = format!("select pg_sleep(600) from {}.m", p.schema);
    let mut reader = p.command(&["query", &read]).stderr(Stdio::null()).spawn().unwrap();
    wait_until(|| p.psql(&format!("select count(*) {SLEEPERS}")) == "1");
    let (id, log) = (p.psql(&format!("select pid {SLEEPERS}")), p.dir().join("log"));
    let log = std::fs::File::create(log).unwrap();
    let mut build =
        p.command(&["run"]).stdout(log.try_clone().unwrap()).stderr(log).spawn().unwrap();
    wait_until(|| p.read("log").contains(&format!("waiting: PostgreSQL's process {id} (dabble")));
    p.psql(&format!("select pg_cancel_backend({id})"));
    assert!(build.wait().unwrap().success() && !reader.wait().unwrap().success());
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_column_can_go_if_the_views_that_read_it_are_rebuilt() {
    let p = table();
    p.write("models/v.sql", "select * from {{ ref('m') }}");
    p.write("models/w.sql", "select * from {{ ref('v') }}");
    p.ok("run");
    p.edit("models/m.sql", "1 as a,", "");
    assert!(p.run("run -s m v").expect(1).stderr.contains("select it too"));
    assert_eq!(p.psql("table $.w"), "1|2");
    p.ok("run");
    assert_eq!(p.psql("table $.w"), "2");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn tables_that_share_views_are_swapped_side_by_side() {
    let p = Engine::Postgres.project("");
    let parts: Vec<_> = (0..12).map(|n| format!("select n from {{{{ ref('t{n}') }}}}")).collect();
    for n in 0..12 {
        p.write(
            &format!("models/t{n}.sql"),
            "{{ config(materialized='table') }} select {{ var('n') }} as n",
        );
        p.write(&format!("models/v{n}.sql"), parts[n..].join(" union all "));
    }
    for n in 1..4 {
        let selection = if n == 3 { "config.materialized:table" } else { "p" };
        p.run_args(&["run", "--threads", "8", "--vars", &format!("n: {n}"), "-s", selection])
            .expect(0);
        assert_eq!(p.psql("select sum(n) from $.v0"), (12 * n).to_string());
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_foreign_key_holds_through_a_rebuild_of_its_target() {
    let p = Engine::Postgres.project(
        "
        === models/contracts.yml
        models:
          - {name: parent, columns: [{name: id, data_type: int, constraints: [{type: primary_key}]}]}
          - name: child
            columns:
              - name: id
                data_type: int
                constraints: [{type: foreign_key, to: ref('parent'), to_columns: [id]}]
        ",
    );
    let p = p.with_input();
    for name in ["parent", "child"] {
        p.model(name, "materialized='table', contract={'enforced': true}");
    }
    p.build("id", "(1)", &[], 0);
    p.build("id", "(1), (2)", &["-s", "+parent"], 0);
    assert!(p.build("id", "(3)", &["-s", "+parent"], 1).contains("violates foreign key"));
    p.build("id", "(3)", &[], 0);
    assert_eq!(
        p.psql("select id, (select count(*) from pg_constraint where contype = 'f') from $.child"),
        "3|1"
    );
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn longer_text_widens_an_incremental_column() {
    let p = Engine::Postgres.project("=== models/v.sql\nselect * from {{ ref('m') }}").with_input();
    p.model("m", "materialized='incremental', on_schema_change='fail'");
    for row in ["('ab'::varchar(2))", "('abcd'::varchar(4))", "('a'::varchar(1))"] {
        p.build("t", row, &[], 0);
    }
    assert_eq!(p.psql("table $.v order by 1"), "a | ab | abcd");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn an_interrupt_stops_the_statement_on_the_server() {
    let p = table();
    let child = endless_build(&p);
    let pid = rustix::process::Pid::from_child(&child);
    rustix::process::kill_process(pid, rustix::process::Signal::INT).unwrap();
    assert!(!child.wait_with_output().unwrap().status.success());
    assert_eq!(p.psql(&format!("select count(*) {SLEEPERS}")), "0");
    assert_eq!([p.psql("table $.m"), p.relations()], ["1|2", "m"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn the_statement_of_a_killed_build_stops_on_the_server() {
    let p = table();
    let mut child = endless_build(&p);
    child.kill().and_then(|()| child.wait()).unwrap();
    wait_until(|| p.psql(&format!("select count(*) {SLEEPERS}")) == "0");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_lost_connection_is_named_and_the_old_table_is_whole() {
    let p = table();
    let child = endless_build(&p);
    assert_eq!(p.psql("table $.m"), "1|2", "readers do not wait for a build");
    p.psql(&format!("select pg_terminate_backend(pid) {SLEEPERS}"));
    let output = child.wait_with_output().unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert!(error.contains("the connection to PostgreSQL was lost"), "{error}");
    assert_eq!(output.status.code(), Some(1));
    assert_eq!([p.psql("table $.m"), p.relations()], ["1|2", "m"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_refused_login_says_why_and_shows_no_password() {
    let p = table();
    for (changes, cause) in [
        (json!({"password": "not-the-one"}), "password authentication failed"),
        (json!({"password": ""}), "give the `password`"),
        (json!({"dbname": "nowhere"}), "correct `dbname`"),
        (json!({"role": "nobody"}), r#"role "nobody" does not exist"#),
    ] {
        p.write_profile("p", &changes);
        for (verb, code) in [("debug", 1), ("run", 2)] {
            let output = p.run(verb).expect(code);
            let (said, password) =
                (output.stdout + &output.stderr, p.output["password"].as_str().unwrap());
            assert!(
                said.contains(cause) && !said.contains("not-the-one") && !said.contains(password),
                "{said}"
            );
        }
    }
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_role_builds_with_no_more_than_its_own_schema() {
    let p = table();
    p.psql(&format!("drop schema _dabble_{} cascade", p.schema));
    let role = become_new_role(&p);
    p.edit("models/m.sql", "2 as b", "3 as b");
    let error = p.run("run").expect(1).stderr;
    assert!(error.contains("permission denied for schema") && error.contains("grant"), "{error}");
    assert_eq!(p.psql("table $.m"), "1|2");

    // Nor does it own the view.
    p.psql(&format!(
        "alter schema {} owner to {role}; alter table $.m owner to {role}; create view theirs as table $.m",
        p.schema
    ));
    p.write("models/i.sql", "{{ config(materialized='incremental') }} select 1 as n");
    assert!(p.run("run").expect(0).stderr.contains("while recording what was built"));
    assert_eq!(p.psql("table theirs"), "1|3");
    p.edit("models/m.sql", "3 as b", "4 as c");
    assert!(p.run("run").expect(1).stderr.contains("must be owner of view theirs"));
    assert_eq!([p.psql("table theirs"), p.relations()], ["1|3", "i | m"]);
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn connections_are_used_again_with_nothing_left_on_them() {
    let p = Engine::Postgres.project(
        r#"
        === models/a.sql
        {{ config(materialized='table', pre_hook="set search_path = elsewhere; create temp table t()") }}
        select pg_backend_pid() as pid
        === models/b.sql
        {{ config(materialized='table') }}
        select pid = pg_backend_pid() as is_same, current_setting('search_path') as path, to_regclass('t')
        from {{ ref('a') }}
        "#,
    );
    p.write_profile("p", &json!({"search_path": "one,two", "threads": 1}));
    p.ok("run");
    assert_eq!(p.psql("table $.b"), "t|one,two|");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_preview_of_endless_rows_ends() {
    let p =
        Engine::Postgres.project("=== models/m.sql\nselect generate_series(1, 1e15::bigint) as n");
    assert_eq!(p.ok("show -s m --limit 2 --output csv"), "n\n1\n2\n");
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn a_seed_holds_what_the_server_would_make_of_its_text() {
    let numbers =
        ["0", "-0.00", "0.00001", "10000", "-123456789.123456789", "99999999999999999999"];
    let cases: [(&str, &[&str]); 11] = [
        ("numeric", &numbers),
        ("numeric(30,2)", &numbers),
        ("real", &["0.1", "-1e-30"]),
        ("smallint", &["-32768", "7"]),
        ("date", &["0001-01-01", "2000-01-01", "9999-12-31"]),
        ("timestamp", &["1900-01-01 00:00:00.000001", "2024-02-29 23:59:59"]),
        ("timestamptz", &["2024-06-01 12:00:00"]),
        ("jsonb", &["[1]", "true"]),
        ("bytea", &[r"\xdeadbeef"]),
        ("inet", &["192.0.2.1/24"]),
        ("text[]", &[r"{a\\b}", "{c\td}"]),
    ];
    let p = Engine::Postgres.project("");
    p.psql(&format!("alter database {} set timezone = 'Asia/Kolkata'", p.schema));
    for (index, (kind, values)) in cases.iter().enumerate() {
        let rows: String =
            values.iter().enumerate().map(|(at, it)| format!("{at},{it}\n")).collect();
        p.write(&format!("seeds/s{index}.csv"), format!("N,V\n{rows}"));
        let config = json!({"column_types": {"V": kind}, "quote_columns": false});
        let seeds = json!({"seeds": [{"name": format!("s{index}"), "config": config}]});
        p.write(&format!("seeds/s{index}.yml"), seeds.to_string());
    }
    p.ok("seed");
    for (index, (kind, values)) in cases.iter().enumerate() {
        let cast = format!("select v::{kind} from unnest(array['{}']) v", values.join("', '"));
        assert_eq!(
            p.psql(&format!("select v from $.s{index} order by n")),
            p.psql(&cast),
            "{kind}"
        );
    }
}

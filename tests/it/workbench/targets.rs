//! Switching target, and working on a server.

use std::net::TcpListener;

use serde_json::{Value as Json, json};

use super::{Bench, ENTER, ORDERS, RUN, SAVE, SELECT_ALL};
use crate::support::{Project, Terminal};
use crate::targets::{ENDLESS, Engine, Target};

/// Built on its DuckDB target `dev`, beside which it has `others`.
fn bench(mut others: Json) -> Bench {
    let project = Project::new(ORDERS);
    others["dev"] = json!({"type": "duckdb", "path": "p.duckdb"});
    project.write("profiles.yml", json!({"p": {"target": "dev", "outputs": others}}).to_string());
    project.ok("build");
    let mut bench = Bench::open(project);
    bench.sees("apple");
    bench
}

impl Bench {
    fn switch_to(&mut self, target: &str) -> &mut Self {
        self.press(":").press("another target").press(ENTER).sees("Targets");
        self.press(target).press(ENTER).sees_no("Targets")
    }
}

#[test]
fn nothing_of_one_target_shows_on_another() {
    let mut bench = bench(json!({
        "other": {"type": "duckdb", "path": "p.duckdb", "schema": "other"},
        "snow": {"type": "snowflake"},
    }));
    bench.switch_to("snow").sees("not supported").sees("dev·duckdb");
    bench.switch_to("other").sees("other·duckdb").sees("not in the warehouse yet").sees_no("✔");
    // The editor shows the text before it is built.
    bench.write("seeds/raw.csv", "id,item\n1,quince\n").sees("quince").sees("✔");
    bench.switch_to("dev").sees("dev·duckdb").sees("apple").sees_no("REMOTE");
    let project = bench.close();
    assert_eq!(
        project.rows("select item from other.raw union all (from main.raw select item)"),
        "quince | apple | pear"
    );
}

#[test]
fn a_server_that_never_answers_holds_up_nothing() {
    let silent = TcpListener::bind("127.0.0.1:0").unwrap();
    let output = |kind| {
        json!({
            "type": kind, "host": "127.0.0.1", "port": silent.local_addr().unwrap().port(),
            "user": "u", "password": "", "database": "d", "schema": "s", "connect_timeout": 600,
        })
    };
    let mut bench = bench(json!({"lake": output("trino"), "warm": output("postgres")}));
    for (target, kind) in [("lake", "trino"), ("warm", "postgres")] {
        bench
            .switch_to(target)
            .sees(&format!("REMOTE {target}·{kind}"))
            .sees_no("apple")
            .press("B");
        let _held = silent.accept().unwrap();
        bench.sees("waiting for the database");
        let sql = format!("select 1 as id, 'on {target}' as item");
        bench.press("e").press(SELECT_ALL).paste(&sql).press(SAVE).leave_editor();
        Terminal::eventually("it is saved", || bench.project.read("models/orders.sql") == sql);
        bench.switch_to("dev").sees("dev·duckdb").sees("preview");
    }
    bench.switch_to("lake").sees("REMOTE").press("q");
    assert_eq!(bench.terminal.finish(), 0);
}

fn on_a_server(engine: Engine) -> (Bench, Target) {
    let server = engine.project("");
    let mut bench = bench(json!({"prod": server.output}));
    bench.switch_to("prod").sees("REMOTE prod").sees("not in the warehouse yet");
    (bench, server)
}

/// Builds, previews a save that is not yet allowed, allows it, and sees what it changed.
fn a_save_needs_consent_and_is_compared(engine: Engine) -> (Bench, Target) {
    let (mut bench, server) = on_a_server(engine);
    bench.press("B").sees("3 built").sees("pear");
    let sql = "select id, upper(item) as item from {{ ref('raw') }} where id = 1";
    bench.press("e").press(SELECT_ALL).paste(sql).press(SAVE).leave_editor();
    bench.sees("APPLE").sees("needs your consent");
    assert_eq!(server.rows("select count(*) from $.orders"), "2");
    bench.press("a").sees("may be shared").press("y").sees("2 built");
    bench.press("e").press(SELECT_ALL).paste(&sql.replace("upper", "reverse")).press(SAVE);
    bench.sees("elppa").leave_editor().press("~").sees("APPLE → elppa");
    bench.scratch("delete from {{ ref('raw') }}").press(RUN).sees("write").press("n");
    assert_eq!(server.rows("select count(*) from $.raw"), "2");
    (bench, server)
}

#[test]
#[ignore = "needs a PostgreSQL server"]
fn it_works_on_postgres() {
    let (mut bench, server) = a_save_needs_consent_and_is_compared(Engine::Postgres);
    bench.scratch("show server_encoding").press(RUN).sees("UTF8");
    let sleeping = || {
        server.psql("select count(*) from pg_stat_activity where datname = current_database() and wait_event = 'PgSleep'")
    };
    bench.scratch("select pg_sleep(3600)").press(RUN).leave_editor();
    Terminal::eventually("it runs", || sleeping() == "1");
    bench.press("x").sees("cancelled");
    Terminal::eventually("it has stopped", || sleeping() == "0");
}

#[test]
#[ignore = "needs a Trino server"]
fn it_works_on_trino() {
    let (mut bench, server) = a_save_needs_consent_and_is_compared(Engine::Trino);
    bench.scratch("show catalogs").press(RUN).sees("system");
    bench.scratch(&format!("{ENDLESS} where '{}' <> ''", server.schema)).press(RUN);
    bench.sees("rows read").leave_editor().press("x").sees("cancelled").sees_no("rows read");
    let running = format!(
        "select count(*) from system.runtime.queries
        where state = 'RUNNING' and query like '%unnest%{}%' and query not like '%runtime%'",
        server.schema
    );
    Terminal::eventually("it has stopped", || server.rows(&running) == "0");
}

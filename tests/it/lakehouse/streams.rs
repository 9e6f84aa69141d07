use std::process::Stdio;
use std::time::Duration;

use super::{AUDIT, Engine, Lake};

const ORDERS: &str = "create table SCHEMA.orders (id integer, status varchar);
    insert into SCHEMA.orders values (1, 'new'), (2, 'new'), (3, null)";

const CHANGE: &str = "update SCHEMA.orders set status = 'paid' where id = 3;
    delete from SCHEMA.orders where id = 2; insert into SCHEMA.orders values (4, 'new')";

const FIRST: &str = "1,INSERT,1,new | 1,INSERT,2,new | 1,INSERT,3,";
const SECOND: &str = "2,DELETE,2,new | 2,UPDATE_AFTER,3,paid | 2,UPDATE_BEFORE,3, | 2,INSERT,4,new";

fn delivered(lake: &Lake, table: &str) -> String {
    lake.elsewhere(&format!(
        "select __commit_version, __change_type, id, status from SCHEMA.{table}
        where __commit_timestamp is not null order by 1, 3, 2"
    ))
}

on!(each_consumer_gets_each_change_once: duckdb postgres trino);
fn each_consumer_gets_each_change_once(engine: Engine) {
    let lake = Lake::new(engine, AUDIT);
    lake.write_all(
        "
        === models/passed_on.sql
        {{ config(materialized='ephemeral') }} select * from {{ source('raw', 'changes') }} as c
        === models/latest.sql
        {{ config(materialized='table') }} select * from {{ ref('passed_on') }}",
    );
    lake.elsewhere(ORDERS);
    lake.ok("run");
    lake.elsewhere(CHANGE);
    lake.ok("run --select audit");
    assert_eq!(lake.said("audit"), "consumed 4 changes");
    // Looking consumes nothing, and shows what the consumer that is behind has yet to get.
    assert_eq!(lake.rows("select count(*) from {{ source('raw', 'changes') }}"), "4");
    assert!(lake.ok("show --select latest").contains("UPDATE_BEFORE"));
    lake.ok("run");
    assert_eq!(delivered(&lake, "audit"), format!("{FIRST} | {SECOND}"));
    assert_eq!(delivered(&lake, "latest"), SECOND);
}

on!(a_failed_or_killed_build_neither_loses_nor_repeats_a_change: duckdb postgres trino);
fn a_failed_or_killed_build_neither_loses_nor_repeats_a_change(engine: Engine) {
    let lake = Lake::new(engine, AUDIT);
    let kill = || {
        let mut command = lake.command(&["run", "--vars", "{stall: true}"]);
        let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
        let lines = std::io::BufRead::lines(std::io::BufReader::new(child.stdout.take().unwrap()));
        let mut lines = lines.map(Result::unwrap);
        assert!(lines.any(|line| line.contains("written")));
        child.kill().unwrap();
        child.wait().unwrap();
    };
    lake.elsewhere(ORDERS);
    kill();
    lake.ok("run");
    lake.elsewhere(CHANGE);
    lake.run_args(&["run", "--vars", "{fail: true}"]).expect(1);
    assert_eq!(delivered(&lake, "audit"), FIRST);
    kill();
    lake.ok("run");
    assert_eq!(delivered(&lake, "audit"), format!("{FIRST} | {SECOND}"));
}

on!(kills_at_any_moment_leave_a_log_that_replays_to_the_table: duckdb postgres trino);
fn kills_at_any_moment_leave_a_log_that_replays_to_the_table(engine: Engine) {
    let lake = Lake::new(engine, AUDIT);
    lake.elsewhere(ORDERS);
    let started = std::time::Instant::now();
    lake.ok("run");
    // The moments only spread the kills over a build. Any moment at all must do.
    let (whole, rounds): (Duration, u32) =
        (started.elapsed(), if engine == Engine::Trino { 4 } else { 20 });
    for round in 1..=rounds {
        lake.elsewhere(&format!(
            "insert into SCHEMA.orders values ({round} + 10, 'new');
            update SCHEMA.orders set status = 's{round}' where id = 1"
        ));
        let mut child = lake.command(&["run"]).stdout(Stdio::null()).spawn().unwrap();
        std::thread::sleep(whole * (round + rounds / 2) / (rounds + rounds / 3));
        child.kill().unwrap();
        child.wait().unwrap();
    }
    lake.ok("run");
    let replayed = "select id, status,
        sum(case when __change_type in ('INSERT', 'UPDATE_AFTER') then 1 else -1 end) as n
        from SCHEMA.audit group by 1, 2";
    assert_eq!(
        lake.elsewhere(&format!("select * from ({replayed}) r where n <> 0 order by id")),
        lake.elsewhere("select id, status, 1 from SCHEMA.orders order by id")
    );
}

on!(starting_over_trials_and_new_columns: duckdb postgres);
fn starting_over_trials_and_new_columns(engine: Engine) {
    let lake = Lake::new(engine, AUDIT);
    lake.edit(
        "models/audit.sql",
        "select *",
        "select id, status, __change_type, __commit_version, __commit_timestamp",
    );
    lake.elsewhere(ORDERS);
    lake.ok("run --empty");
    lake.ok("run");
    lake.elsewhere(CHANGE);
    lake.ok("run --empty");
    lake.ok("compile");
    lake.elsewhere("alter table SCHEMA.orders add column extra json");
    lake.ok("run");
    assert_eq!(delivered(&lake, "audit"), format!("{FIRST} | {SECOND}"));

    lake.elsewhere("insert into SCHEMA.orders values (4, 'again', null)");
    lake.run("run").expect(1).says("must be unique and not null").says("it is 4");
    lake.elsewhere("delete from SCHEMA.orders where status = 'again'");
    lake.ok("run --full-refresh");
    assert_eq!(delivered(&lake, "audit"), "3,INSERT,1,new | 3,INSERT,3,paid | 3,INSERT,4,new");
    if engine == Engine::DuckDb {
        let tables = "select count(*) from duckdb_tables() where table_name like 'stream%'";
        assert_eq!(lake.elsewhere(tables), "2", "only the offsets and one copy stay");
    }
}

#[test]
fn a_stream_waits_for_its_load_and_passes_over_renewed_stamps() {
    let lake = Lake::new(Engine::DuckDb, &AUDIT.replace("SCHEMA.orders", "shop.orders"));
    lake.write_all(
        "
        === sources/shop.yml
        {name: shop, schema: landed, files: {base_path: .}, resources: [{name: orders, path: orders.csv}]}
        === orders.csv
        id,status
        1,new
        2,new",
    );
    lake.ok("build --select +audit");
    lake.edit("orders.csv", "2,new", "2,paid");
    lake.ok("build");
    let expected =
        "1,INSERT,1,new | 1,INSERT,2,new | 2,UPDATE_AFTER,2,paid | 2,UPDATE_BEFORE,2,new";
    assert_eq!(delivered(&lake, "audit"), expected);
}

#[test]
fn wrong_streams_and_consumers_are_placed() {
    let lake = Lake::new(Engine::DuckDb, AUDIT);
    lake.run("run")
        .expect(1)
        .says("the stream `raw.changes` follows the table")
        .says("sources.yml:5");
    lake.elsewhere(ORDERS);
    lake.edit("models/sources.yml", "key: id", "key: ids");
    lake.run("run").expect(1).says("the key `ids` is no column").says("did you mean `id`?");
    lake.edit("models/sources.yml", "key: ids", "keys: id");
    lake.run("run").expect(2).says("`keys` is not a key of `stream`");
    lake.edit("models/sources.yml", "keys", "key");
    lake.edit("models/audit.sql", "'incremental'", "'view'");
    lake.run("run").expect(2).says("could not commit its offset").says("audit.sql:2");
}

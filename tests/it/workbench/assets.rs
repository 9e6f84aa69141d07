//! Scripts run when they are asked to, and commands get the file although the workbench reads it.

use super::Bench;
use crate::support::Project;

const FILES: &str = "
    === models/orders.sql
    {{ config(materialized='table') }}
    select 'apple' as item
    === scripts/log.sql
    create table if not exists {{ this }} (item text);
    insert into {{ this }} from {{ ref('orders') }};
    === dabble.yml
    assets:
      - {name: logged, sql: scripts/log.sql, produces: main.log}
";

#[test]
fn a_save_never_runs_a_script() {
    let mut bench = Bench::built(FILES);
    bench.write("models/orders.sql", "{{ config(materialized='table') }} select 'pear' as item");
    bench.sees("pear");
    bench.write("scripts/log.sql", "insert into {{ this }} values ('plum')");
    bench.sees("values ('plum')").sees("a save never runs a script");
    bench.press("b").sees("2 rows");
    assert_eq!(bench.close().rows("from log"), "apple | plum");
}

#[test]
fn reads_wait_while_a_command_has_the_file() {
    let project = Project::new(FILES).with_env("DABBLE", env!("CARGO_BIN_EXE_dabble"));
    project.ok("build");
    project.write("dabble.yml", "assets: [{name: rewrite, deps: [orders], command: sh it.sh}]");
    project.write(
        "it.sh",
        "until test -e go; do sleep 0.05; done\n\
         $DABBLE query --lock-timeout 0 \"update orders set item = 'quince'\"",
    );
    let mut bench = Bench::open(project);
    bench.sees("apple").select("rewrite").sees("It produces no table").press("b");
    while !bench.project.dir().join("p.duckdb.lent").exists() {
        std::thread::yield_now();
    }
    bench.select("orders").sees("held by a command").write("go", "").sees("quince");
}

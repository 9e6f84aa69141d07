//! The workbench, the scheduler, builds and another DuckDB client take turns on one project.

use std::process::Stdio;

use super::warehouse::{self, state};
use super::{setting, workbench};
use crate::support::Terminal;

#[test]
fn they_take_turns_and_nothing_is_loaded_twice() {
    let (alone, shared) = (warehouse::project(), warehouse::project());
    shared.write("dabble.yml", "jobs: [{name: all, schedule: {every: 5s}, select: '*'}]");
    let mut scheduler = shared.open(&["schedule", "--lock-timeout", "600"], 160, 50);
    let mut terminal = workbench(&shared);
    for day in 1..=setting("DABBLE_TEST_ROUNDS", 2) as usize {
        warehouse::write_day(&alone, day);
        alone.ok("build");
        // The other client holds the file while the data change, so every run sees one whole day.
        let client = std::cell::RefCell::new(None);
        Terminal::eventually("the client gets its turn", || {
            client.replace(duckdb::Connection::open(shared.dir().join("p.duckdb")).ok());
            client.borrow().is_some()
        });
        let client = client.take().unwrap();
        warehouse::write_day(&shared, day);
        let start = |_| {
            let mut command = shared.command(&["build", "--lock-timeout", "600"]);
            command.stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
        };
        let builds = [0, 1].map(start);
        terminal.press("B");
        terminal.wait_for("waiting for the database");
        scheduler.wait_for("is held by");
        client.execute_batch("create or replace table _theirs as select 1 as n").unwrap();
        drop(client);
        for build in builds {
            let output = build.wait_with_output().unwrap();
            assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        }
        terminal.wait_for("● live");
    }
    Terminal::eventually("a scheduled run succeeds", || shared.ok("runs --job all").contains('✔'));
    for mut process in [scheduler, terminal] {
        process.signal("TERM");
        process.finish();
    }
    assert_eq!(state(&shared.dir()), state(&alone.dir()));
    assert_eq!(shared.rows("from _theirs"), "1");
}

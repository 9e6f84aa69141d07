//! Script assets: their place in the graph, their transaction, and the commands' turn at the file.

use std::io::{BufRead, BufReader};
use std::process::Stdio;

use crate::support::Project;

/// A load, a script that adds a column to its table, and a model that reads the column.
const PLAYERS: &str = "
    === profiles.yml
    p: {target: dev, outputs: {dev: {type: duckdb, path: p.duckdb, threads: 4}}}
    === data/players.csv
    id,first,last
    1,Player,001
    === sources/atp.yml
    name: atp
    schema: raw
    files: {base_path: data}
    resources: [{name: players, path: players.csv}]
    === scripts/name.sql
    alter table {{ this }} add column if not exists name text;
    update {{ this }} set name = first || '{{ var('gap', ' ') }}' || last;
    === models/names.sql
    {{ config(materialized='table') }}
    select name from {{ source('atp', 'players') }}
    === dabble.yml
    assets:
      - {name: named, deps: [players], sql: scripts/name.sql, produces: raw.players}
";

fn with_assets(assets: &str) -> Project {
    let project = Project::new(PLAYERS).with_env("DABBLE", env!("CARGO_BIN_EXE_dabble"));
    project.write("dabble.yml", project.read("dabble.yml") + assets);
    project
}

#[test]
fn whatever_reads_a_produced_table_runs_after_the_asset() {
    let project = with_assets("");
    project.write("models/by_ref.sql", "select name from {{ ref('named') }}");
    for _ in 0..2 {
        project.ok("build");
        assert_eq!(project.rows("from names union all from by_ref"), "Player 001 | Player 001");
    }
    assert_eq!(project.ok("ls -s named+ --output name"), "named\nby_ref\nnames\n");

    // Without `deps`, it still follows the load of its table.
    project.edit("dabble.yml", "deps: [players], ", "");
    assert_eq!(project.ok("ls -s +named --output name"), "named\natp.players\n");
    project.ok("run -s assets --vars {\"gap\":\"-\"}");
    assert_eq!(project.statuses(), "named:success");
    assert_eq!(project.rows("select name from raw.players"), "Player-001");
}

#[test]
fn a_script_that_fails_changes_nothing_and_names_its_line() {
    let project = with_assets("");
    project.ok("build");
    project.write(
        "scripts/name.sql",
        "begin;\ndelete from {{ this }};\ncommit;\n\nselect\n  nope from {{ this }};",
    );
    let failed = project.run("run").expect(1);
    assert!((failed.stdout + &failed.stderr).contains("scripts/name.sql:6:3"));
    assert_eq!(project.statuses(), "named:error names:skipped");
    assert_eq!(project.rows("select name from raw.players"), "Player 001");

    project.write("scripts/name.sql", "drop table {{ this }}");
    let failed = project.run("run").expect(1);
    assert!((failed.stdout + &failed.stderr).contains("`named` did not produce"));
    assert_eq!(project.rows("select count(*) from raw.players"), "1");
}

#[test]
fn a_command_has_the_file_to_itself_while_other_nodes_wait() {
    let project = with_assets(
        "  - {name: copy, deps: [names], command: sh copy.sh, produces: out.copied}\n  \
           - {name: again, deps: [names], command: $DABBLE query 'from names'}\n",
    );
    project.write(
        "copy.sh",
        "echo \"$DABBLE_DATABASE in run ${#DABBLE_RUN_ID}\"\n\
         $DABBLE query --lock-timeout 0 'create or replace table out.copied as from names'",
    );
    project.write("models/after.sql", "from {{ ref('copy') }}");
    for number in 0..12 {
        project.write(&format!("models/other_{number}.sql"), "from {{ ref('names') }}");
    }
    let said = project.ok("build");
    assert!(said.contains("copy: [project]/p.duckdb in run "), "{said}");
    assert!(!said.contains("in run 0"), "{said}");
    assert_eq!(project.rows("from after"), "Player 001");
    assert!(!project.dir().join("p.duckdb.lent").exists());
}

#[test]
fn a_command_fails_by_its_status_or_its_timeout() {
    let project = with_assets(
        "  - {name: bad, command: 'echo $DBT_ENV_SECRET_A $API_TOKEN refused; exit 7'}\n  \
           - {name: slow, command: sleep 600, timeout: 50ms}\n  \
           - {name: later, deps: [bad], command: touch ran}\n",
    );
    let project = project.with_env("DBT_ENV_SECRET_A", "hunter2").with_env("API_TOKEN", "abcdefgh");
    let failed = project.run("build -s bad+ slow").expect(1);
    let said = failed.stdout + &failed.stderr;
    for expected in
        ["exited with status 7", "dabble.yml:3", "***** ***** refused", "timed out after 50ms"]
    {
        assert!(said.contains(expected), "{expected}: {said}");
    }
    assert_eq!(project.statuses(), "bad:error later:skipped slow:error");
    project.ok("build -s later --empty");
    assert!(!project.dir().join("ran").exists());
}

#[test]
fn another_dabble_keeps_off_the_file_and_a_killed_one_takes_its_command_along() {
    let project = with_assets("  - {name: hold, command: sh hold.sh}\n");
    project.write("hold.sh", "trap 'touch stopped; exit' TERM\nsleep 600 &\necho holding\nwait");
    let mut build =
        project.command(&["build", "-s", "hold"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(build.stdout.take().unwrap()).lines();
    assert!(lines.any(|line| line.unwrap().contains("holding")));

    let refused = project.run_args(&["query", "--lock-timeout", "0", "select 1"]);
    assert!(refused.stderr.contains("held by a command"), "{}", refused.stderr);
    build.kill().unwrap();
    build.wait().unwrap();
    while !project.dir().join("stopped").exists() {
        std::thread::yield_now();
    }
    assert_eq!(project.rows("select 1"), "1");
}

#[test]
fn slips_are_reported_at_load_with_their_line() {
    for (entry, code, message) in [
        ("{name: a, sql: scripts/nope.sql}", 2, "the script `scripts/nope.sql` does not exist"),
        ("{name: a, sql: models/names.sql}", 2, "lies among the project's models"),
        ("{name: a, sql: select 1}", 2, "the path of a .sql file"),
        ("{name: a, command: no-such-program}", 0, "is not on the PATH"),
        ("{name: a, command: 'true', deps: [nmaes]}", 2, "did you mean `names`?"),
        ("{name: a, command: 'true', deps: [a]}", 2, "cycle: a -> a"),
        ("{name: a, command: 'true', produces: raw.}", 2, "a table's name"),
        ("{name: a, command: 'true', dep: [names]}", 2, "did you mean `deps`?"),
        ("{name: a}", 2, "exactly one of `sql` and `command`"),
        ("{name: names, command: 'true'}", 2, "is used twice"),
    ] {
        let parsed = with_assets(&format!("  - {entry}\n")).run("parse").expect(code);
        let said = parsed.stdout + &parsed.stderr;
        assert!(said.contains(message) && said.contains("dabble.yml:3"), "{entry}: {said}");
    }

    let project = with_assets("  - {name: a, command: 'true'}\n");
    project.write("models/m.sql", "select 1\nfrom {{ ref('a') }}");
    assert!(project.run("parse").expect(2).stderr.contains("has no `produces`"));
    project.write("models/m.sql", "-- depends_on: {{ ref('a') }}\nselect 1");
    project.ok("build -s +m");
    assert_eq!(project.statuses(), "a:success m:success");
}

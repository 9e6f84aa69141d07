//! A disk that is full or read-only, and files that vanish or rot.

use std::fs;
use std::process::Stdio;

use super::warehouse::{self, assert_old_or_new, state};
use super::{assert_has, script, settles, sh, workbench};
use crate::support::{Project, Terminal};

/// Its table takes long enough to build for a test to act meanwhile: until the file `go` exists.
const WAITING: &str = "
    === models/first.sql
    {{ config(materialized='table') }} select 1 as n
    === models/second.sql
    {{ config(materialized='table') }}
    {% if execute %}{{ log('waiting', true) }}{% for _ in modules.itertools.count() %}
      {% if run_query(\"select sleep_ms(20), count(*) from glob('go')\")[0][1] %}{% break %}{% endif %}
    {%- endfor %}{% endif %}
    from {{ ref('first') }}";

#[test]
#[ignore = "needs Linux's user namespaces"]
fn a_full_disk_fails_the_run_and_loses_nothing() {
    let project = warehouse::project();
    project.ok("build");
    warehouse::write_day(&project, 2);
    let (old, start) = (state(&project.dir()), fs::read(project.dir().join("p.duckdb")).unwrap());
    project.ok("build");
    let (new, mut failures) = (state(&project.dir()), 0);
    for free in [0, 16, 100, 300, 600, 1000, 3000] {
        fs::write(project.dir().join("p.duckdb"), &start).unwrap();
        let steps = format!(
            "mkdir -p ../small; mount -t tmpfs -o size=64m none ../small; cp -r . ../small
            cd ../small; head -c {free}k /dev/zero > room; cat /dev/zero > filler 2>&- || rm room
            $DABBLE build || echo exit $?
            rm -rf ../full; mkdir ../full; cp p.duckdb* ../full
            rm filler; $DABBLE build > /dev/null; cp p.duckdb ../project"
        );
        let (said, when) = (sh(&project, "unshare -Urm", &steps), format!("with {free} KB free"));
        let found = state(&project.dir().join("../full"));
        assert_old_or_new(&found, &old, &new, &when);
        if said.contains("exit ") {
            assert_has(&said, &["No space left on device"]);
            failures += 1;
        } else {
            assert_eq!(found, new, "{when}");
        }
        assert_eq!(state(&project.dir()), new, "{when}");
    }
    assert!(failures > 2);
}

#[test]
#[ignore = "needs Linux's user namespaces"]
fn a_save_on_a_full_disk_keeps_both_the_file_and_the_typed_text() {
    let project = Project::new("=== models/a.sql\nselect 1 as n");
    let steps = "mkdir ../small; mount -t tmpfs -o size=1m none ../small; cp -r . ../small
        cd ../small; cat /dev/zero > filler 2>&-; sh -c 'echo $$ > ../project/pid; exec $DABBLE'
        cp models/a.sql ../project/after.sql";
    let mut terminal = Terminal::start(&script(&project, "unshare -Urm", steps), 160, 50);
    terminal.wait_for("select 1 as n");
    terminal.press("e\x01\x1b[200~select 2 as typed\x1b[201~\x13");
    terminal.wait_for("No space left on device");
    terminal.wait_for("select 2 as typed");
    sh(&project, "", "kill $(cat pid)");
    terminal.finish();
    assert_eq!(project.read("after.sql"), "select 1 as n\n");
}

/// Root may write anywhere, so it gives up that right.
fn without_privileges() -> &'static str {
    if rustix::process::geteuid().is_root() {
        "setpriv --bounding-set=-all --inh-caps=-all"
    } else {
        ""
    }
}

#[test]
fn a_read_only_folder_can_be_read_and_says_why_it_cannot_be_built() {
    let project =
        Project::new("=== models/a.sql\n{{ config(materialized='table') }} select 6 * 7007 as n");
    project.ok("build");
    let before = fs::read(project.dir().join("p.duckdb")).unwrap();
    for lock in ["chmod a-w .", "chmod -R a-w ."] {
        sh(&project, "", lock);
        let said = sh(&project, without_privileges(), "$DABBLE build || echo exit $?");
        assert_has(&said, &["exit ", "✘ a"]);
        assert!(said.contains("Permission denied") || said.contains("read-only"), "{said}");
        assert_has(&sh(&project, without_privileges(), "$DABBLE query 'from a'"), &["42042"]);
        let open = script(&project, without_privileges(), "exec $DABBLE");
        let mut terminal = Terminal::start(&open, 160, 50);
        terminal.wait_for("42042");
        terminal.press("q");
        assert_eq!(terminal.finish(), 0);
    }
    assert!(fs::read(project.dir().join("p.duckdb")).unwrap() == before);
    sh(&project, "", "chmod -R u+w .");
}

#[test]
fn a_run_whose_database_is_deleted_or_replaced_does_not_claim_success() {
    let other =
        Project::new("=== models/theirs.sql\n{{ config(materialized='table') }} select 7 as n");
    other.ok("build");
    let replace = format!("cp {} new; mv new p.duckdb", other.dir().join("p.duckdb").display());
    let overwrite = format!("cp {} p.duckdb", other.dir().join("p.duckdb").display());
    for (act, tables) in [("rm p.duckdb", ""), (&*replace, "theirs"), (&*overwrite, "theirs")] {
        let project = Project::new(WAITING);
        let (log, mut command) = (project.dir().join("log"), project.command(&["build"]));
        command.stdout(fs::File::create(&log).unwrap()).stderr(Stdio::piped());
        let child = command.spawn().unwrap();
        Terminal::eventually("it waits", || project.read("log").contains("waiting"));
        sh(&project, "", &format!("{act}; touch go"));
        let output = child.wait_with_output().unwrap();
        assert!(!output.status.success());
        assert_has(&String::from_utf8_lossy(&output.stderr), &["p.duckdb was deleted or replaced"]);
        assert_eq!(project.rows("show tables"), tables);
        project.ok("build");
        assert_eq!(project.rows("from second"), "1");
    }
}

#[test]
fn the_workbench_builds_in_the_file_that_is_there_now() {
    let table = |n| format!("{{{{ config(materialized='table') }}}} select {n} as n");
    let project = Project::new(
        "=== models/child.sql\n{{ config(materialized='table') }} from {{ ref('a') }}",
    );
    project.write("models/a.sql", table(1));
    project.ok("build");
    sh(&project, "", "cp p.duckdb backup");
    let mut terminal = workbench(&project);
    for (value, act) in [(7007, "rm p.duckdb"), (8008, "cp backup new; mv new p.duckdb")] {
        // The file is held for a while after a save.
        project.write("models/a.sql", table(value * 10));
        terminal.wait_for(&format!("{value}0"));
        terminal.wait_for("● live");
        sh(&project, "", act);
        project.write("models/a.sql", table(value));
        settles(&project, "from a, child", &format!("{value},{value}"));
    }
}

#[test]
fn a_backup_that_is_copied_over_the_open_database_is_not_written_over() {
    let table = |n| format!("{{{{ config(materialized='table') }}}} select {n} as n");
    let project = Project::new("");
    project.write("models/a.sql", table(1));
    project.ok("build");
    project.rows("create table kept as select hash(range) as n from range(500000)");
    sh(&project, "", "cp p.duckdb backup");
    project.rows("delete from kept");
    let mut terminal = workbench(&project);
    project.write("models/a.sql", table(70070));
    terminal.wait_for("1 built");
    terminal.wait_for("● live");
    sh(&project, "", "cp backup p.duckdb");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
    // The last write of the save may have been under way.
    sh(&project, "", "if [ -e p.duckdb.damaged ]; then cp backup p.duckdb; fi");
    assert_eq!(
        project.rows("select a.n, count(distinct kept.n) from a, kept group by 1"),
        "1,500000"
    );
}

#[test]
fn a_copy_that_a_running_statement_writes_into_is_not_left_to_be_read() {
    let project = Project::new("");
    project.rows("create table kept as select hash(range) as n from range(500000)");
    sh(&project, "", "cp p.duckdb backup; mkfifo rows");
    project.rows("delete from kept");
    // Opening the pipe waits until the statement has.
    let steps = "$DABBLE query \"create table t as from read_csv('rows', columns={n: int}, \
        auto_detect=false)\" & exec 3> rows; cp backup p.duckdb; echo 1 >&3; exec 3>&-
        wait $! || true; ls";
    let said = sh(&project, "", steps);
    assert_has(&said, &["p.duckdb.damaged", "copy it again"]);
    assert!(!project.dir().join("p.duckdb.wal").exists());
    assert_eq!(project.rows("show tables"), "");
}

/// As when the very first build is killed, or fills the disk, within its first three writes.
#[test]
fn a_database_that_was_never_finished_is_made_anew() {
    let project = Project::new("=== models/a.sql\nselect 1 as n");
    project.ok("build");
    for bytes in [0, 4096, 8192] {
        sh(&project, "", &format!("truncate -s {bytes} p.duckdb; touch -t 202401010000 p.duckdb"));
        project.ok("build");
        assert_eq!(project.rows("from a"), "1");
    }
}

#[test]
fn a_corrupt_dabble_folder_costs_no_data_and_stops_nothing() {
    for damage in [
        "for name in layout history consent drafts-1; do head -c 99 /dev/urandom > .dabble/$name.json; done",
        "for file in $(find .dabble -type f); do head -c 99 /dev/urandom > $file; done",
        "for file in $(find .dabble -type f); do rm $file; mkdir $file; done",
        "echo '{\"version\": 99}' > .dabble/layout.json; : > .dabble/drafts-1.json",
        "rm -r .dabble; echo text > .dabble",
    ] {
        let project = Project::new(
            "=== sources/s.yml\nfiles: {}\nresources: [{name: t, path: t.csv, write_disposition: append}]\n\
            === t.csv\nn\n42042\n=== models/a.sql\nselect n from {{ source('s', 't') }}\n=== .dabble/.gitignore\n*",
        );
        project.ok("build");
        sh(&project, "", damage);
        project.ok("build");
        let mut terminal = workbench(&project);
        terminal.wait_for("42042");
        terminal.press("q");
        assert_eq!(terminal.finish(), 0, "{damage}");
        assert_eq!(project.rows("from a"), "42042", "{damage}");
    }
}

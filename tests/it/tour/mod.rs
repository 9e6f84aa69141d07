//! Tours, played on a pseudo-terminal.

mod demos;

use crate::support::{Project, Terminal};

const NEXT: &str = " ";
const BACK: &str = "\x7f";

/// The incremental model holds a row that nothing could rebuild.
const LEDGER: &str = "
    === models/prices.sql
    select 'tea' as item, 1001 as price
    === models/history.sql
    {{ config(materialized='incremental') }}
    select * from {{ ref('prices') }}
    === models/total.sql
    select 'sum is ' || sum(price) as total from {{ ref('history') }}
    === dabble.yml
    tours:
      - name: ledger
        steps:
          - {say: As it is., do: [{select: total}]}
          - say: A new price.
            do:
              - edit: {file: models/prices.sql, replace: '1001', with: '2002'}
          - say: It is added.
            do: [{build: history+}, {select: total}]
          - say: A new model.
            do:
              - create: {file: models/extra.sql, text: \"select upper('made') as it\"}
";

/// Waits until the step of this number has been played.
#[track_caller]
fn arrive(terminal: &mut Terminal, step: usize) {
    let dots = format!("╰ {}", "●".repeat(step));
    terminal.wait_until(&format!("step {step}"), |terminal| {
        let text = terminal.text();
        text.contains(&format!("╭─ {step}/"))
            && [" ", "○"].iter().any(|next| text.contains(&format!("{dots}{next}")))
    });
}

#[track_caller]
fn go(terminal: &mut Terminal, keys: &str, step: usize, shown: &str) {
    terminal.press(keys);
    arrive(terminal, step);
    let screen = terminal.text();
    assert!(
        screen.contains(shown) && !screen.contains("✘ dabble.yml"),
        "no {shown:?} in:\n{screen}"
    );
}

fn ledger() -> (Project, Terminal) {
    let project = Project::new(LEDGER);
    project.ok("build");
    project.ok("build");
    let mut terminal = project.open(&["tour"], 120, 40);
    go(&mut terminal, "", 1, "sum is 2002");
    (project, terminal)
}

#[track_caller]
fn assert_untouched(project: &Project) {
    assert_eq!(project.read("models/prices.sql"), "select 'tea' as item, 1001 as price\n");
    assert_eq!(project.rows("from total"), "sum is 2002");
    assert!(!project.dir().join("models/extra.sql").exists());
}

#[test]
fn stepping_back_undoes_files_and_data() {
    let (project, mut terminal) = ledger();
    go(&mut terminal, &NEXT.repeat(2), 3, "sum is 4004");
    go(&mut terminal, NEXT, 4, "MADE");
    go(&mut terminal, BACK, 3, "sum is 4004");
    assert!(!terminal.text().contains("extra"));
    go(&mut terminal, &BACK.repeat(2), 1, "sum is 2002");
    go(&mut terminal, &NEXT.repeat(2), 3, "sum is 4004");
    go(&mut terminal, "^", 1, "sum is 2002");
    assert_untouched(&project);

    go(&mut terminal, NEXT, 2, "2002 as price");
    terminal.press("Q");
    terminal.wait_for_no("A new price.");
    terminal.wait_for("1001 as price");
    terminal.press("q");
    assert_eq!(terminal.finish(), 0);
    assert_untouched(&project);
    assert!(!project.dir().join(".dabble/tour/stage").exists());
    assert!(!project.dir().join(".dabble/tour-edits").exists());
}

/// Leaves the script at the second step, and saves a price of the presenter's own.
fn stray(terminal: &mut Terminal) {
    go(terminal, NEXT, 2, "2002 as price");
    terminal.press("@");
    terminal.wait_for("Off the script");
    terminal.press("e\x01\x1b[200~select 'mine' as item, 7 * 1111 as price\x1b[201~\x13");
    terminal.wait_for("7777");
}

#[test]
fn the_presenter_can_leave_and_rejoin_and_keeps_their_edits() {
    let (project, mut terminal) = ledger();
    stray(&mut terminal);
    terminal.press("\x0e\x01\x1b[200~select 'unsaved'\x1b[201~\x1b");
    terminal.wait_for_no("Esc leave");
    go(&mut terminal, "@", 2, "2002 as price");
    assert!(terminal.text().contains("kept in .dabble/tour-edits"));
    go(&mut terminal, NEXT, 3, "sum is 4004");
    assert!(project.read(".dabble/tour-edits/models/prices.sql").contains("'mine'"));
    assert_eq!(project.read(".dabble/tour-edits/unsaved/scratch 1.sql"), "select 'unsaved'");
}

#[test]
fn a_kill_loses_neither_the_project_nor_the_presenters_edits() {
    let (project, mut terminal) = ledger();
    stray(&mut terminal);
    terminal.signal("KILL");
    terminal.finish();
    assert_untouched(&project);

    let mut terminal = project.open(&["tour", "ledger"], 120, 40);
    go(&mut terminal, "", 1, "sum is 2002");
    assert!(project.read(".dabble/tour-edits/models/prices.sql").contains("'mine'"));
}

#[test]
fn unsaved_text_waits_in_the_project_while_a_tour_is_given() {
    let project = Project::new(LEDGER);
    project.ok("build");
    let mut terminal = project.open(&[], 120, 40);
    terminal.wait_for("1001 as price");
    terminal.press("e\x1b[200~/* not yet saved */\x1b[201~\x1b");
    terminal.wait_for("prices.sql ●");
    terminal.wait_for_no("Esc leave");
    go(&mut terminal, "@", 1, "sum is 1001");
    go(&mut terminal, NEXT, 2, "2002 as price");
    assert!(!terminal.text().contains("not yet saved"));
    terminal.press("Q");
    terminal.wait_for("not yet saved");
}

#[test]
fn a_step_may_leave_text_unsaved_for_the_next() {
    let project = Project::new(LEDGER);
    project.edit(
        "dabble.yml",
        "{select: total}",
        "{open: models/total.sql}, {type: '/* draft */'}",
    );
    let mut terminal = project.open(&["tour"], 120, 40);
    go(&mut terminal, "", 1, "/* draft */");
    go(&mut terminal, NEXT, 2, "2002 as price");
}

#[test]
fn a_link_in_the_project_is_not_written_through() {
    let project = Project::new(LEDGER);
    let (link, outside) = (project.dir().join("models/prices.sql"), project.dir().join("../p.sql"));
    std::fs::rename(&link, &outside).unwrap();
    std::os::unix::fs::symlink(&outside, &link).unwrap();
    project.ok("build");
    let mut terminal = project.open(&["tour"], 120, 40);
    arrive(&mut terminal, 1);
    go(&mut terminal, NEXT, 2, "2002 as price");
    assert!(project.read("../p.sql").contains("1001"));
}

#[test]
fn a_tour_is_refused_where_it_could_write_outside_its_copy() {
    let outside = "p: {target: dev, outputs: {dev: {type: duckdb, path: ../shared.duckdb}}}";
    let model = "{{ config(materialized='external', location='../out.parquet') }} select 1 as id";
    for (path, text) in [("profiles.yml", outside), ("models/out.sql", model)] {
        let project = Project::new(LEDGER);
        project.write(path, text);
        let mut terminal = project.open(&["tour"], 160, 40);
        terminal.wait_for("a tour runs in a copy of the project, but");
        assert!(!project.dir().join(".dabble/tour").exists());
    }
}

#[test]
fn a_move_that_fails_says_where_it_is_written() {
    let project = Project::new(LEDGER);
    project.edit("models/prices.sql", "1001", "5");
    let mut terminal = project.open(&["tour"], 120, 40);
    arrive(&mut terminal, 1);
    terminal.press(&NEXT.repeat(2));
    terminal.wait_for("dabble.yml:7: models/prices.sql holds `1001` 0 times");
    arrive(&mut terminal, 2);

    project.edit("dabble.yml", "{select: total}", "{press: zom}");
    project.open(&["tour"], 120, 40).wait_for("did you mean `zoom`?");
}

#[test]
fn a_faulty_tour_is_explained_and_stops_no_build() {
    for (old, new, cause) in [
        ("{build: history+}", "{biuld: history+}", "did you mean `build`?"),
        ("models/extra.sql", "../extra.sql", "a path inside the project"),
        ("say: A new price.", "title: A new price.", "`step` needs `say`"),
        ("{select: total}", "select", "a list of entries"),
        ("{select: total}", "{select: }", "`select` needs a value"),
    ] {
        let project = Project::new(LEDGER);
        project.edit("dabble.yml", old, new);
        project.ok("build");
        let said = project.run("tour").expect(2).stderr;
        assert!(said.contains(cause) && said.contains("dabble.yml:"), "{said}");
    }
    assert!(Project::new("").run("tour").expect(2).stderr.contains("has no tour"));
    assert!(Project::new(LEDGER).run("tour other").expect(2).stderr.contains("ledger"));
}

#[test]
fn a_name_that_the_project_lacks_is_found_before_the_tour_starts() {
    for (wrong, told) in [
        ("{select: totl}", "did you mean `total`?"),
        ("{build: totl}", "totl"),
        ("{open: total.sql}", "there is no file total.sql"),
    ] {
        let project = Project::new(LEDGER);
        project.edit("dabble.yml", "{select: total}", wrong);
        let parsed = project.run("parse").expect(0);
        let said = parsed.stdout + &parsed.stderr;
        assert!(said.contains(told) && said.contains("dabble.yml:4"), "{said}");
        let mut terminal = project.open(&["tour"], 120, 40);
        terminal.wait_for("Not possible");
        terminal.wait_for(told);
    }
}

#[test]
fn quitting_a_tour_asks_first() {
    let (_project, mut terminal) = ledger();
    terminal.press("q");
    terminal.wait_for("The tour is at step 1 of 4.");
    terminal.press("y");
    assert_eq!(terminal.finish(), 0);
}

#[test]
fn a_stray_key_changes_no_text_on_show() {
    let (_project, mut terminal) = ledger();
    go(&mut terminal, NEXT, 2, "2002 as price");
    terminal.press("9\r\x1b[200~pasted\x1b[201~e7");
    terminal.wait_for("select 'tea' as item, 72002 as price");
}

#[test]
fn a_caption_waits_for_the_step_before_it() {
    let project = Project::new(LEDGER);
    let job = "jobs: [{name: slow, steps: [{name: wait, command: sh wait.sh}]}]\ntours:";
    let gate = project.dir().join("gate");
    project.write("wait.sh", format!("until [ -e '{}' ]; do sleep 0.05; done", gate.display()));
    project.edit("dabble.yml", "tours:", job);
    project.edit("dabble.yml", "{select: total}", "{press: [run-job, choose]}");
    let mut terminal = project.open(&["tour"], 120, 40);
    terminal.wait_for("slow · wait");
    terminal.press(NEXT);
    terminal.wait_for("◌○○");
    assert!(terminal.text().contains("As it is."), "{}", terminal.text());
    project.write("gate", "");
    go(&mut terminal, "", 2, "A new price.");
}

#[test]
fn a_step_warns_when_the_recording_has_run_out() {
    let project = Project::new(
        "
        === sources/github.yml
        client: {base_url: 'demo://github'}
        resources:
          - name: issues
            endpoint: repos/duckdb/duckdb/issues
            incremental: {cursor_path: updated_at, start_param: since}
            primary_key: id
        === dabble.yml
        tours:
          - name: days
            leave_out: ['*.duckdb']
            steps:
              - {say: First., do: [{build: '*'}]}
              - {say: Second., do: [{build: '*'}]}
              - {say: Third., do: [{build: '*'}]}
        ",
    );
    for line in ["ingest --record", "advance", "ingest --record"] {
        project.ok(line);
    }
    let mut terminal = project.open(&["tour", "--replay"], 120, 40);
    for (step, keys) in [(1, ""), (2, NEXT), (3, NEXT)] {
        go(&mut terminal, keys, step, "replaying");
        let screen = terminal.text();
        assert_eq!(screen.contains("github.issues has nothing new"), step == 3, "{screen}");
    }
}

#[test]
fn rejoining_brings_back_the_rows_that_the_caption_is_about() {
    for moves in ["{select: total}", "{query: \"select 'sum is ' || 1001 as it\"}"] {
        let project = Project::new(LEDGER);
        project.edit("dabble.yml", "{select: total}", moves);
        project.ok("build");
        let mut terminal = project.open(&["tour"], 120, 40);
        go(&mut terminal, "", 1, "sum is 1001");
        terminal.press("@r/nothing\r");
        terminal.wait_for("No rows");
        terminal.press("@");
        terminal.wait_for("sum is 1001");
    }
}

//! Each demo's tour. `shown.txt` has a line for each step: what must be on the screen for its
//! caption to be true.

use std::collections::BTreeMap;
use std::fs;

use super::{BACK, NEXT, go};
use crate::docs::repository;
use crate::support::Project;

/// Forwards to the end, and then back to the start.
fn play(demo: &str, shown: &[&str]) {
    let folder = Project::empty();
    let mut terminal = folder.open(&["demo", demo, "--tour", "--theme", "projector"], 100, 30);
    for (step, text) in (1..).zip(shown) {
        go(&mut terminal, if step == 1 { "" } else { NEXT }, step, text);
    }
    assert!(terminal.text().contains("Q end"), "{demo} has more steps than shown.txt");
    for (index, text) in shown.iter().enumerate().rev().skip(1) {
        go(&mut terminal, BACK, index + 1, text);
    }
    terminal.press("\x11");
    terminal.wait_for("The tour is at step");
    terminal.press("y");
    assert_eq!(terminal.finish(), 0);
    let edits = folder.dir().join(format!("{demo}-demo/.dabble/tour-edits"));
    let kept = walkdir::WalkDir::new(&edits).into_iter().flatten();
    let kept: Vec<_> = kept.map(|it| (fs::read_to_string(it.path()).ok(), it)).collect();
    assert!(!edits.exists(), "the tour's own edits were taken for the presenter's: {kept:?}");
}

#[test]
fn a_demo_is_built_when_its_tour_ends() {
    let folder = Project::empty();
    let mut terminal = folder.open(&["demo", "shop", "--tour"], 100, 30);
    go(&mut terminal, "", 1, "○ stg_orders");
    terminal.press("Q");
    terminal.wait_for("8 built  ✔ 15");
}

#[test]
fn a_tour_that_needs_the_stand_in_is_not_replayed() {
    let folder = Project::empty();
    let mut terminal = folder.open(&["demo", "--tour", "--replay"], 100, 30);
    terminal.wait_for("`advance` changes the stand-in API");
    terminal.wait_for("without `--replay`");
}

#[test]
fn every_demo_has_a_tour_that_plays_to_its_end_and_back() {
    let listed = fs::read_to_string(repository().join("tests/it/tour/shown.txt")).unwrap();
    let shown: BTreeMap<_, _> = listed.split("=== ").filter_map(|it| it.split_once('\n')).collect();
    let folders = fs::read_dir(repository().join("demo")).unwrap().flatten();
    let demos = folders.map(|folder| folder.file_name().into_string().unwrap());
    std::thread::scope(|scope| {
        for demo in demos.filter(|name| name != "starter") {
            let lines = shown.get(&*demo).unwrap_or_else(|| panic!("shown.txt lacks {demo}"));
            scope.spawn(move || play(&demo, &lines.lines().collect::<Vec<_>>()));
        }
    });
}

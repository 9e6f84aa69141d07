//! Each demo's tour, with what must be on the screen for each caption to be true.

use super::{BACK, NEXT, go};
use crate::support::Project;

const SHOWN: &[(&str, &[&str])] = &[
    (
        "github",
        &[
            "write_disposition: merge",
            "480 new",
            "duckdb/duckdb",
            "✔ 13",
            "3 changed",
            "+ priority VARCHAR",
        ],
    ),
    (
        "shop",
        &[
            "○ stg_orders",
            "8 built  ✔ 15",
            "500 distinct",
            "daily_revenue by order_date",
            "[totals]",
            "319 changed",
            "\"amont\" not found",
            "114.00",
            "325111.45",
        ],
    ),
];

/// Forwards to the end, and then back to the start.
fn play(demo: &str) {
    let (folder, (_, shown)) = (Project::empty(), SHOWN.iter().find(|it| it.0 == demo).unwrap());
    let mut terminal = folder.open(&["demo", demo, "--tour", "--theme", "projector"], 100, 30);
    for (step, text) in (1..).zip(*shown) {
        go(&mut terminal, if step == 1 { "" } else { NEXT }, step, text);
    }
    terminal.wait_for("Q end");
    for (index, text) in shown.iter().enumerate().rev().skip(1) {
        go(&mut terminal, BACK, index + 1, text);
    }
    terminal.press("\x11");
    assert_eq!(terminal.finish(), 0);
    assert!(!folder.dir().join(format!("{demo}-demo/.dabble/tour-edits")).exists());
}

#[test]
fn shop() {
    play("shop");
}

#[test]
fn github() {
    play("github");
}

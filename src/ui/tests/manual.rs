//! Keeps the manual's table of keys the same as the registry.

use std::fmt::Write;

use crate::ui::command::{self, GROUPS};

const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/docs/workbench.md");
const MARKER: &str = "<!-- Generated from src/ui/command/registry.rs. Update with `UPDATE_DOCS=1 cargo test manual`. -->\n";

#[test]
fn the_manual_lists_every_key() {
    let manual = std::fs::read_to_string(MANUAL).unwrap();
    let mut expected = manual.split_inclusive(MARKER).next().unwrap().to_owned();
    for group in GROUPS {
        writeln!(
            expected,
            "\n### {}\n\n| Keys | Command | Name |\n| --- | --- | --- |",
            group.title
        )
        .unwrap();
        for binding in group.bindings {
            let keys: Vec<_> = binding.default_keys().map(|key| format!("`{key}`")).collect();
            writeln!(expected, "| {} | {} | `{}` |", keys.join(" "), binding.name, binding.id)
                .unwrap();
        }
    }
    if std::env::var_os("UPDATE_DOCS").is_some() {
        return std::fs::write(MANUAL, expected).unwrap();
    }
    assert!(
        manual == expected,
        "run `UPDATE_DOCS=1 cargo test manual` to update docs/workbench.md"
    );
}

#[test]
fn every_key_in_the_registry_can_be_pressed() {
    command::bindings()
        .flat_map(|binding| binding.default_keys())
        .for_each(|name| _ = super::key_named(name));
}

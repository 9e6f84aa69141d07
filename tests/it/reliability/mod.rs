//! The promises of docs/reliability.md: nothing lost, nothing misread, nothing leaked.

mod crashes;
mod defaults;
mod disk;
mod files;
mod leaks;
mod limits;
mod opening;
mod parsers;
mod terminal;
mod text;
mod together;
mod warehouse;
mod watcher;

use std::process::Command;

use crate::support::{Output, Project, Terminal};

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

fn said(output: Output) -> String {
    output.stdout + &output.stderr
}

/// A number from the environment, with which a test runs longer or differently.
fn setting(name: &str, default: u64) -> u64 {
    std::env::var(name).map_or(default, |value| value.parse().unwrap())
}

/// SplitMix64, so that a seed names one sequence on every machine.
struct Dice(u64);

impl Dice {
    fn new() -> Self {
        Self(setting("DABBLE_TEST_SEED", 1))
    }

    fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.0 ^ (self.0 >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ (mixed >> 31)) % bound as u64) as usize
    }
}

fn workbench(project: &Project) -> Terminal {
    let mut terminal = project.open(&[], 160, 50);
    terminal.wait_for("● live");
    terminal
}

/// A shell script in the project's folder and environment, in which `$DABBLE` is the binary.
/// `wrapper` is a command line that runs the shell, such as `unshare --user`.
fn script(project: &Project, wrapper: &str, text: &str) -> Command {
    let dabble = project.command(&[]);
    let mut command = Command::new("env");
    command.args(wrapper.split_whitespace()).args(["sh", "-c", text]);
    command.current_dir(project.dir()).env_clear().env("DABBLE", dabble.get_program());
    command.envs(dabble.get_envs().map(|(name, value)| (name, value.unwrap())));
    command
}

/// Runs a script that must succeed, and gives all that it printed.
#[track_caller]
fn sh(project: &Project, wrapper: &str, text: &str) -> String {
    let output = script(project, wrapper, &format!("exec 2>&1; set -e; {text}")).output().unwrap();
    let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    assert!(output.status.success(), "{text}\n{printed}");
    printed
}

/// Waits until a query gives these rows. It can run only while the workbench is idle.
#[track_caller]
fn settles(project: &Project, sql: &str, expected: &str) {
    let last = std::cell::RefCell::new(String::new());
    let waited = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
        Terminal::eventually("it settles", || {
            let output = project.run_args(&["query", "--output", "csv", sql]);
            let rows = output.stdout.lines().skip(1).collect::<Vec<_>>().join(" | ");
            last.replace(rows + &output.stderr);
            *last.borrow() == expected
        });
    }));
    assert!(waited.is_ok(), "{sql}\n    gives {}\n  and not {expected}", last.borrow());
}

//! A terminal that closes in the middle of work.

use std::io::{Read, Write};

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use super::workbench;
use crate::support::{Project, Terminal};

#[test]
fn a_closed_terminal_ends_the_workbench_and_keeps_the_table_and_the_typed_text() {
    let project =
        Project::new("=== models/a.sql\n{{ config(materialized='table') }} select 6 * 7007 as n");
    project.ok("build");
    let pty =
        native_pty_system().openpty(PtySize { rows: 50, cols: 160, ..PtySize::default() }).unwrap();
    let mut command = CommandBuilder::new(env!("CARGO_BIN_EXE_dabble"));
    command.cwd(project.dir());
    command.env_clear();
    command.env("HOME", project.dir().join(".."));
    command.env("COLORFGBG", "15;0");
    let mut child = pty.slave.spawn_command(command).unwrap();
    let (mut output, mut input) =
        (pty.master.try_clone_reader().unwrap(), pty.master.take_writer().unwrap());
    drop(pty.slave);
    let mut screen = vt100::Parser::new(50.try_into().unwrap(), 160.try_into().unwrap(), 0);
    let mut wait_for = |text: &str| {
        while !screen.screen().contents().contains(text) {
            let mut buffer = [0; 4096];
            let count = output.read(&mut buffer).unwrap();
            assert!(count > 0, "it ended before {text:?}");
            screen.process(&buffer[..count]);
        }
    };
    wait_for("42042");
    project.edit("models/a.sql", "6 * 7007 as n", "sum(hash(range)) from range(1000000000000000)");
    wait_for("running");
    input.write_all(b"\x0e\x1b[200~select 'not yet saved'\x1b[201~").unwrap();
    wait_for("not yet saved");
    drop((output, input, pty.master));

    let child = std::cell::RefCell::new(&mut child);
    Terminal::eventually("it ends", || child.borrow_mut().try_wait().unwrap().is_some());
    assert_eq!(project.rows("from a"), "42042");
    workbench(&project).wait_for("not yet saved");
}

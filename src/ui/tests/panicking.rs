//! A panic gives the terminal back before it is reported. No input causes one, so the test's own
//! executable stands in for the workbench.

use std::io::Read;

use portable_pty::{CommandBuilder, PtySize, native_pty_system};

use crate::ui::terminal::{Screen, input};

const IS_CHILD: &str = "DABBLE_TEST_PANICS";

#[test]
fn a_panic_is_reported_on_the_shells_screen() {
    if std::env::var_os(IS_CHILD).is_some() {
        let (inputs, _listener) = crossbeam_channel::unbounded();
        input::watch_process(&inputs).unwrap();
        let _screen = Screen::open(true).unwrap();
        panic!("on purpose");
    }
    let pty = native_pty_system().openpty(PtySize::default()).unwrap();
    let mut command = CommandBuilder::new(std::env::current_exe().unwrap());
    command.args(["a_panic_is_reported_on_the_shells_screen", "--nocapture"]);
    command.env(IS_CHILD, "1");
    command.env("RUST_BACKTRACE", "0");
    let mut child = pty.slave.spawn_command(command).unwrap();
    drop(pty.slave);
    let mut printed = Vec::new();
    pty.master.try_clone_reader().unwrap().read_to_end(&mut printed).unwrap();
    assert!(!child.wait().unwrap().success());
    let mut terminal = vt100::Parser::default();
    terminal.process(&printed);
    let screen = terminal.screen();
    assert!(String::from_utf8_lossy(&printed).contains("\x1b[?1049h"));
    assert!(!(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste()));
    // In raw mode a line feed would not return to the start of the line.
    assert!(screen.contents().contains("\non purpose\n"), "{}", screen.contents());
}

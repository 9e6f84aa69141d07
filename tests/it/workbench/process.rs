//! The terminal is given back as it was found.

use super::{Bench, ORDERS};
use crate::support::{Project, Terminal};

fn is_restored(terminal: &Terminal) -> bool {
    let screen = terminal.screen();
    !(screen.alternate_screen() || screen.hide_cursor() || screen.bracketed_paste())
        && screen.mouse_protocol_mode() == vt100::MouseProtocolMode::None
}

#[test]
fn quitting_and_signals_restore_the_terminal() {
    for signal in [None, Some("TERM"), Some("HUP"), Some("INT")] {
        let Bench { terminal, .. } = &mut Bench::open(Project::new(ORDERS));
        assert!(!terminal.is_cooked() && terminal.has_printed("\x1b[?1049h"));
        match signal {
            Some(signal) => terminal.signal(signal),
            None => terminal.press("q"),
        }
        assert_eq!(terminal.finish(), 0);
        assert!(is_restored(terminal) && terminal.is_cooked(), "{signal:?}");
    }
}

#[test]
fn suspending_restores_the_terminal_and_continuing_takes_it_again() {
    let mut bench = Bench::built(ORDERS);
    bench.sees("apple").press("\x1a").terminal.wait_until("the shell's screen", is_restored);
    // A signal that comes before the process has stopped would be lost.
    bench.terminal.wait_until_stopped();
    assert!(bench.terminal.is_cooked());
    bench.terminal.signal("CONT");
    bench.sees("apple").press("e").leave_editor();
}

//! Ctrl+C and SIGTERM.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;

use crate::engine;
use crate::warehouse::Cancel;

/// The first Ctrl+C stops the work cleanly, and the second stops the process.
pub fn cancel_on_signal() -> Cancel {
    let (cancel, signalled) = (Cancel::default(), Arc::new(AtomicBool::new(false)));
    // Without these handlers a signal ends the process at once, which loses nothing committed.
    for signal in [SIGINT, SIGTERM] {
        let _ = signal_hook::flag::register_conditional_default(signal, Arc::clone(&signalled));
        let _ = signal_hook::flag::register(signal, Arc::clone(&signalled));
    }
    if let Ok(mut signals) = Signals::new([SIGINT, SIGTERM]) {
        let cancel = cancel.clone();
        engine::spawn("signals", move || signals.forever().for_each(|_| cancel.cancel()));
    }
    cancel
}

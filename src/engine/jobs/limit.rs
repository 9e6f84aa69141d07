//! Work and waits that end early.

use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, bounded};

use crate::warehouse::Cancel;

const CHECK_EVERY: Duration = Duration::from_millis(25);

/// Gives `work` a switch of its own, which trips with `outer` or once it `is_over`.
pub fn until<T>(
    outer: &Cancel,
    is_over: impl Fn() -> bool + Sync,
    work: impl FnOnce(&Cancel) -> T,
) -> T {
    let (inner, (working, ended)) = (Cancel::default(), bounded::<()>(0));
    thread::scope(|scope| {
        scope.spawn(|| {
            while !outer.is_cancelled() && !is_over() {
                if ended.recv_timeout(CHECK_EVERY) != Err(RecvTimeoutError::Timeout) {
                    return;
                }
            }
            inner.cancel();
        });
        let _working = working;
        work(&inner)
    })
}

/// Also says whether it was the `timeout` that stopped the work.
pub fn within<T>(
    outer: &Cancel,
    timeout: Option<Duration>,
    work: impl FnOnce(&Cancel) -> T,
) -> (T, bool) {
    let Some(timeout) = timeout else { return (work(outer), false) };
    let started = Instant::now();
    let is_over = || started.elapsed() >= timeout;
    until(outer, is_over, |inner| (work(inner), inner.is_cancelled() && !outer.is_cancelled()))
}

/// False if the wait was cancelled.
pub fn pause(cancel: &Cancel, length: Duration) -> bool {
    let started = Instant::now();
    while !cancel.is_cancelled() && started.elapsed() < length {
        thread::sleep(length.saturating_sub(started.elapsed()).min(CHECK_EVERY));
    }
    !cancel.is_cancelled()
}

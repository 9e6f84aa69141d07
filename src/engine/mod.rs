//! Turns requests into runs: selects, plans, executes and watches.

pub mod protocol;

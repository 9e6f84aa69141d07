//! Turns requests into runs. A save, a key and a verb all become a selection, a plan, and then
//! the same run.

pub mod arguments;
mod database;
pub mod headless;
pub mod history;
pub mod jobs;
mod lakehouse;
mod ledger;
pub mod live;
pub mod protocol;
mod run;
mod shell;
mod store;

use std::sync::Arc;
use std::thread::{self, JoinHandle};

pub use self::run::{NodeResult, summarize};
use crate::compile::Message;
use crate::project::Node;
use crate::template::STACK_BYTES;

/// What a run tells whoever is watching, from the thread that it happens on.
pub enum Progress<'a> {
    Planned(Vec<&'a Arc<Node>>),
    Started(&'a Arc<Node>),
    Finished(&'a NodeResult),
    Message(Message),
    /// Another process holds the database, as the text says; `None` once the wait is over.
    Waiting(Option<String>),
}

pub type Report = Arc<dyn Fn(Progress<'_>) + Send + Sync>;

/// Results name their thread, and dbt's count from this one.
pub const FIRST_THREAD: &str = "Thread-1";

/// A thread with room for the deepest macros that templates are allowed.
fn thread_builder(name: &str) -> thread::Builder {
    thread::Builder::new().name(name.to_owned()).stack_size(STACK_BYTES)
}

pub fn spawn<T: Send + 'static>(
    name: &str,
    work: impl FnOnce() -> T + Send + 'static,
) -> JoinHandle<T> {
    thread_builder(name).spawn(work).expect("the system can start a thread")
}

/// Gives the threads that parse files the same room. Call it before loading a project.
pub fn prepare_threads() {
    // This fails only when it has already been done.
    let _ = rayon::ThreadPoolBuilder::new().stack_size(STACK_BYTES).build_global();
}

//! One switch that stops a piece of work, the SQL that it is running included.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;

use super::Connection;
use crate::diagnostic::{Diagnostic, Result};

const INTERRUPT_EVERY: Duration = Duration::from_millis(5);

#[derive(Clone, Default)]
pub struct Cancel(Arc<Shared>);

#[derive(Default)]
struct Shared {
    cancelled: AtomicBool,
    connections: Mutex<Vec<Weak<dyn Fn() + Send + Sync>>>,
}

impl Cancel {
    pub fn cancel(&self) {
        if self.0.cancelled.swap(true, Ordering::SeqCst) {
            return;
        }
        // An interrupt that lands between two statements is forgotten, so it is repeated for as
        // long as a connection lives.
        let shared = Arc::clone(&self.0);
        thread::spawn(move || {
            loop {
                let mut connections = shared.connections.lock();
                connections
                    .retain(|weak| weak.upgrade().inspect(|interrupt| interrupt()).is_some());
                if connections.is_empty() {
                    return;
                }
                drop(connections);
                thread::sleep(INTERRUPT_EVERY);
            }
        });
    }

    pub fn is_cancelled(&self) -> bool {
        self.0.cancelled.load(Ordering::SeqCst)
    }

    pub fn check(&self) -> Result<()> {
        if self.is_cancelled() { Err(Diagnostic::error("cancelled")) } else { Ok(()) }
    }

    pub fn watch(&self, connection: &dyn Connection) {
        self.0.connections.lock().push(Arc::downgrade(connection.interrupt()));
    }
}

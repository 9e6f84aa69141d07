//! Connections to the project's warehouse, waiting for it while another process has it.

use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{RecvTimeoutError, bounded};

use super::{Progress, Report};
use crate::compile::{Catalog, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{Cancel, ConnectError, Connection, ProgressWatcher, Warehouse};

const RETRY_EVERY: Duration = Duration::from_millis(50);

#[derive(Clone)]
pub struct Database {
    pub warehouse: Arc<dyn Warehouse>,
    pub catalog: Arc<Catalog>,
    /// How long to wait for another process to let go.
    patience: Duration,
    report: Report,
    watchers: Option<Watchers>,
}

/// Makes a watcher for each new connection.
pub type Watchers = Arc<dyn Fn() -> ProgressWatcher + Send + Sync>;

impl Database {
    pub fn new(warehouse: &Arc<dyn Warehouse>, patience: Duration, report: Report) -> Self {
        Self {
            warehouse: Arc::clone(warehouse),
            catalog: Arc::default(),
            patience,
            report,
            watchers: None,
        }
    }

    pub fn watched_by(self, watchers: Watchers) -> Self {
        Self { watchers: Some(watchers), ..self }
    }

    /// Whether any session or any copy of this is left.
    pub fn has_other_users(&self) -> bool {
        Arc::strong_count(&self.catalog) > 1
    }

    /// A session in which the user's SQL may do anything.
    pub fn session(&self, cancel: &Cancel) -> Result<Arc<Session>> {
        self.open(cancel, false)
    }

    /// If `guarded`, the user's SQL may only read.
    pub fn open(&self, cancel: &Cancel, guarded: bool) -> Result<Arc<Session>> {
        let mut connection = self.patiently(cancel, || self.connect(cancel))?;
        self.watchers.iter().for_each(|watchers| connection.watch(watchers()));
        let report = self.report.clone();
        connection.watch_waits(Arc::new(move |holder| report(Progress::Waiting(holder))));
        Ok(Session::new(connection, &self.catalog, cancel, guarded))
    }

    /// A server that does not answer is waited for only until the work is cancelled.
    fn connect(&self, cancel: &Cancel) -> Result<Box<dyn Connection>, ConnectError> {
        if !self.warehouse.is_remote() {
            return self.warehouse.connect();
        }
        let (warehouse, (answer, answered)) = (Arc::clone(&self.warehouse), bounded(1));
        super::spawn("connect", move || _ = answer.send(warehouse.connect()));
        loop {
            cancel.check().map_err(ConnectError::Failed)?;
            match answered.recv_timeout(RETRY_EVERY) {
                Err(RecvTimeoutError::Timeout) => {}
                answer => {
                    return answer.map_err(|it| ConnectError::Failed(Diagnostic::error(it)))?;
                }
            }
        }
    }

    /// Tries again for as long as the database is busy.
    pub fn patiently<T>(
        &self,
        cancel: &Cancel,
        attempt: impl Fn() -> Result<T, ConnectError>,
    ) -> Result<T> {
        let mut waiting_since = None;
        let outcome = loop {
            let holder = match cancel.check().map_err(ConnectError::Failed).and_then(|()| attempt())
            {
                Ok(value) => break Ok(value),
                Err(ConnectError::Failed(error)) => break Err(error),
                Err(ConnectError::Busy(holder)) => holder,
            };
            let since = waiting_since.get_or_insert_with(|| {
                (self.report)(Progress::Waiting(Some(holder.clone())));
                Instant::now()
            });
            if since.elapsed() >= self.patience {
                break Err(Diagnostic::error(format!(
                    "gave up after {:?}: {holder}",
                    self.patience
                ))
                .hint("close that program, or wait longer with `--lock-timeout SECONDS`"));
            }
            thread::sleep(RETRY_EVERY);
        };
        if waiting_since.is_some() {
            (self.report)(Progress::Waiting(None));
        }
        outcome
    }
}

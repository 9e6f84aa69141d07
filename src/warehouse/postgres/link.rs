//! One connection of the asynchronous driver, driven by whichever thread is using it.

use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use tokio::runtime::{Builder, Runtime};
use tokio::sync::Notify;
use tokio::time::timeout;
use tokio_postgres::Client;

use super::errors::{Refusal, explain, lost};
use super::server::{Connected, Server};
use super::waits;
use crate::diagnostic::Diagnostic;
use crate::warehouse::{SqlError, WaitWatcher};

/// How long the server has for a statement that does no work, or to stop one that does.
const PATIENCE: Duration = Duration::from_secs(10);

/// A request to cancel that arrives ahead of its statement is forgotten.
const CANCEL_EVERY: Duration = Duration::from_millis(200);

pub struct Link {
    connected: Connected,
    runtime: Runtime,
    server: Arc<Server>,
    /// The server's process that serves it.
    process: i32,
    pub wait_watcher: Option<WaitWatcher>,
    pub interrupted: Arc<Notify>,
    /// A request to cancel may still be on its way, so no other work may take it over.
    pub is_spent: bool,
    is_abandoned: bool,
}

impl Link {
    pub fn open(server: &Arc<Server>) -> Result<Self, Refusal> {
        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(Diagnostic::error)?;
        let connected = runtime.block_on(server.connect())?;
        let (server, (process, wait_watcher, interrupted, is_spent, is_abandoned)) =
            (Arc::clone(server), Default::default());
        let mut link = Self {
            connected,
            runtime,
            server,
            process,
            wait_watcher,
            interrupted,
            is_spent,
            is_abandoned,
        };
        link.process = link.own_process().map_err(Diagnostic::from)?;
        Ok(link)
    }

    fn own_process(&mut self) -> Result<i32, SqlError> {
        self.briefly(async |client| {
            let rows = client.query_typed("select pg_backend_pid()", &[]).await;
            let rows = rows.map_err(|error| explain("", &error))?;
            Ok(rows.first().and_then(|row| row.try_get(0).ok()).unwrap_or_default())
        })
    }

    /// Does `work`, and has the server cancel it upon an interrupt.
    pub fn run<T>(
        &mut self,
        work: impl AsyncFnOnce(&Connected) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        if self.is_abandoned {
            return Err(lost("the server does not answer"));
        }
        let waits = waits::watch(&self.server, self.process, self.wait_watcher.as_ref());
        let Self { connected, runtime, interrupted, is_spent, is_abandoned, .. } = self;
        let cancel = async {
            interrupted.notified().await;
            *is_spent = true;
            let insist = async {
                loop {
                    connected.cancel().await;
                    tokio::time::sleep(CANCEL_EVERY).await;
                }
            };
            timeout(PATIENCE, insist).await
        };
        runtime.block_on(async {
            tokio::select! {
                outcome = pin!(work(connected)) => outcome,
                never = waits => match never {},
                _ = cancel => {
                    *is_abandoned = true;
                    Err(lost("the server does not answer"))
                }
            }
        })
    }

    pub fn execute_briefly(&mut self, sql: &str) -> Result<(), SqlError> {
        self.briefly(async |client| execute(client, sql).await)
    }

    fn briefly<T>(
        &mut self,
        work: impl AsyncFnOnce(&Client) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        self.run(async |Connected { client, .. }| match timeout(PATIENCE, work(client)).await {
            Ok(outcome) => outcome,
            Err(_) => Err(lost("the server does not answer")),
        })
    }

    /// Says goodbye, which keeps a complaint out of the server's log.
    pub fn close(self) {
        let Connected { client, task, .. } = self.connected;
        drop(client);
        let _ = self.runtime.block_on(async { timeout(CANCEL_EVERY, task).await });
    }
}

impl Connected {
    pub(super) async fn cancel(&self) {
        // If the request fails, the statement just goes on.
        let _ = self.client.cancel_token().cancel_query(self.connector.clone()).await;
    }
}

pub async fn execute(client: &Client, sql: &str) -> Result<(), SqlError> {
    client.batch_execute(sql).await.map_err(|error| explain(sql, &error))
}

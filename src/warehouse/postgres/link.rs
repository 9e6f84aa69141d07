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
use crate::diagnostic::Diagnostic;
use crate::warehouse::SqlError;

/// How long the server has for a statement that does no work, or to stop one that does.
const PATIENCE: Duration = Duration::from_secs(10);

/// A request to cancel that arrives ahead of its statement is forgotten.
const CANCEL_EVERY: Duration = Duration::from_millis(200);

pub struct Link {
    connected: Connected,
    runtime: Runtime,
    pub interrupted: Arc<Notify>,
    /// A request to cancel may still be on its way, so no other work may take it over.
    pub is_spent: bool,
    is_abandoned: bool,
}

impl Link {
    pub fn open(server: &Server) -> Result<Self, Refusal> {
        let runtime =
            Builder::new_current_thread().enable_all().build().map_err(Diagnostic::error)?;
        let connected = runtime.block_on(server.connect())?;
        let (interrupted, is_spent, is_abandoned) = Default::default();
        Ok(Self { connected, runtime, interrupted, is_spent, is_abandoned })
    }

    /// Does `work`, and has the server cancel it upon an interrupt.
    pub fn run<T>(
        &mut self,
        work: impl AsyncFnOnce(&Connected) -> Result<T, SqlError>,
    ) -> Result<T, SqlError> {
        if self.is_abandoned {
            return Err(lost("the server does not answer"));
        }
        let Self { connected, runtime, interrupted, is_spent, is_abandoned } = self;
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
                _ = cancel => {
                    *is_abandoned = true;
                    Err(lost("the server does not answer"))
                }
            }
        })
    }

    pub fn execute_briefly(&mut self, sql: &str) -> Result<(), SqlError> {
        self.run(async |Connected { client, .. }| {
            match timeout(PATIENCE, execute(client, sql)).await {
                Ok(outcome) => outcome,
                Err(_) => Err(lost("the server does not answer")),
            }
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

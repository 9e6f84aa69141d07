//! Says who is in the way of a statement that waits for a lock. The server tells nothing of that to
//! the connection itself, so another asks.

use std::convert::Infallible;
use std::time::Duration;

use tokio_postgres::types::Type;

use super::server::Server;
use crate::warehouse::WaitWatcher;

const FIRST_LOOK: Duration = Duration::from_secs(2);
const LONGEST_PAUSE: Duration = Duration::from_secs(30);

/// What was last said, which is taken back once the statement has ended.
struct Told<'a> {
    watcher: &'a WaitWatcher,
    holder: Option<String>,
}

impl Told<'_> {
    fn set(&mut self, holder: Option<String>) {
        if self.holder != holder {
            (self.watcher)(holder.clone());
            self.holder = holder;
        }
    }
}

impl Drop for Told<'_> {
    fn drop(&mut self) {
        self.set(None);
    }
}

/// Watches the server's process `id` until this is dropped.
pub async fn watch(server: &Server, id: i32, watcher: Option<&WaitWatcher>) -> Infallible {
    let Some(watcher) = watcher else { return std::future::pending().await };
    let (mut told, mut pause) = (Told { watcher, holder: None }, FIRST_LOOK);
    loop {
        tokio::time::sleep(pause).await;
        told.set(holder(server, id).await);
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}

/// If the question fails, the statement just goes on.
async fn holder(server: &Server, id: i32) -> Option<String> {
    // Not its query, which may hold anything.
    const QUESTION: &str = "select format('PostgreSQL''s process %s (%s) holds a lock', pid,
        concat_ws(', ', usename, nullif(application_name, ''), state))
        from pg_stat_activity where pid = any(pg_blocking_pids($1)) order by pid limit 1";
    let connected = server.connect().await.ok()?;
    connected
        .client
        .query_typed(QUESTION, &[(&id, Type::INT4)])
        .await
        .ok()?
        .first()?
        .try_get(0)
        .ok()
}

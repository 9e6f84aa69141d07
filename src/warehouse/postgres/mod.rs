//! PostgreSQL, over a pool of connections.

mod access;
mod additions;
mod catalog;
mod connection;
mod copy;
mod errors;
mod lakehouse;
mod link;
mod partitions;
mod profile;
mod reading;
mod server;
mod tls;
mod types;
mod values;
mod waits;

use std::collections::HashMap;
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::Mutex;
use serde_json::{Map, Value as Json};

use self::connection::PostgresConnection;
pub use self::errors::explain;
use self::link::Link;
use self::profile::Profile;
pub use self::server::Server;
use super::{ConnectError, Connection, Dialect, Loading, Warehouse};
use crate::diagnostic::{Diagnostic, Result};

static DIALECT: Dialect = Dialect {
    name: "postgres",
    macros: include_str!("macros.sql"),
    has_transactions: true,
    has_temporary_tables: true,
    replaces_tables: false,
    binds_views: true,
    longest_name: 63,
    tells_case_apart: true,
    splits_type_sizes: true,
    has_key_constraints: true,
    needs_subquery_alias: true,
    renames_by_full_name: false,
    information_schema_home: None,
    time_literal_prefix: "",
    type_name: types::name,
    loading: LOADING,
    reading: &reading::PostgresReading,
    lakehouse: &lakehouse::PostgresLakehouse,
};

const LOADING: Loading = Loading {
    // The planner has no statistics of new rows, and would take them for one and loop over it.
    // And a load may sit out a rate limit in its transaction.
    take_turn: Some(|key| {
        format!(
            "set transaction isolation level read committed;
            set local enable_nestloop = off; set local jit = off;
            set local idle_in_transaction_session_timeout = 0;
            select pg_advisory_xact_lock({key})"
        )
    }),
    bytewise: " collate \"C\"",
    holds_nul: false,
};

struct Postgres {
    profile: Profile,
    pool: Arc<Pool>,
}

#[derive(Default)]
struct Pool {
    idle: Mutex<Vec<Link>>,
    /// The server's names for types, by their id and modifier.
    type_names: Mutex<HashMap<(u32, i32), String>>,
    /// The epoch, and whether any work has begun in it.
    epoch: Mutex<(u64, bool)>,
}

pub fn configure(output: &Map<String, Json>) -> Result<Arc<dyn Warehouse>> {
    Ok(Arc::new(Postgres { profile: Profile::parse(output)?, pool: Arc::default() }))
}

impl Postgres {
    fn link(&self) -> Result<Link> {
        let setup = self.profile.setup();
        // The setup also finds out a connection that died while it was idle.
        while let Some(mut link) = { self.pool.idle.lock().pop() } {
            if link.execute_briefly(&setup).is_ok() {
                return Ok(link);
            }
        }
        let mut attempt = 0;
        let mut link = loop {
            match Link::open(&self.profile.server) {
                Err(refusal) if refusal.may_pass && attempt < self.profile.retries => {
                    thread::sleep(Duration::from_secs(attempt.min(10)));
                    attempt += 1;
                }
                opened => break opened.map_err(|refusal| refusal.diagnostic)?,
            }
        };
        link.execute_briefly(&setup).map_err(|error| {
            Diagnostic::from(error).note("while applying the target's `role` and `search_path`")
        })?;
        Ok(link)
    }
}

impl Warehouse for Postgres {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn home(&self) -> (&str, &str) {
        (self.profile.server.database(), &self.profile.schema)
    }

    fn address(&self) -> String {
        self.profile.server.to_string()
    }

    fn shown_keys(&self) -> &'static [&'static str] {
        &["host", "port", "user", "dbname", "role", "search_path", "sslmode", "connect_timeout"]
    }

    fn warm_up(&self) {}

    fn exists(&self) -> bool {
        true
    }

    fn is_remote(&self) -> bool {
        true
    }

    fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        let link = self.link().map_err(ConnectError::Failed)?;
        let (epoch, has_begun) = &mut *self.pool.epoch.lock();
        *epoch += u64::from(!std::mem::replace(has_begun, true));
        Ok(Box::new(PostgresConnection::new(link, &self.pool, self.home().0)))
    }

    fn release(&self) {
        self.pool.epoch.lock().1 = false;
        let idle = std::mem::take(&mut *self.pool.idle.lock());
        idle.into_iter().for_each(Link::close);
    }

    fn epoch(&self) -> u64 {
        self.pool.epoch.lock().0
    }
}

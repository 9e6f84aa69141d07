//! Trino, over its HTTP protocol, for tables in an Iceberg catalog.

mod append;
mod client;
mod connection;
mod lakehouse;
mod page;
mod plan;
mod profile;
mod reading;
mod session;
mod statement;
#[cfg(test)]
mod tests;
mod values;

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use parking_lot::Mutex;
use serde_json::{Map, Value as Json};

use self::client::Client;
use self::connection::TrinoConnection;
use self::profile::Profile;
use super::{ConnectError, Connection, Dialect, Warehouse};
use crate::diagnostic::Result;

pub static DIALECT: Dialect = Dialect {
    name: "trino",
    macros: include_str!("macros.sql"),
    has_transactions: false,
    has_temporary_tables: false,
    replaces_tables: true,
    binds_views: false,
    // The Hive metastore's limit, which is the least among Iceberg's catalogs.
    longest_name: 128,
    tells_case_apart: false,
    splits_type_sizes: true,
    has_key_constraints: false,
    needs_subquery_alias: false,
    renames_by_full_name: true,
    information_schema_home: None,
    time_literal_prefix: "timestamp ",
    type_name: values::type_name,
    loading: super::Loading::STANDARD,
    reading: &reading::TrinoReading,
    lakehouse: &lakehouse::TrinoLakehouse,
};

struct Trino {
    profile: Arc<Profile>,
    /// Made by the first connection. They all share its sockets.
    client: Mutex<Option<Arc<Client>>>,
    /// The server has taken a statement since the last work ended.
    has_answered: AtomicBool,
}

pub fn configure(output: &Map<String, Json>) -> Result<Arc<dyn Warehouse>> {
    let (client, has_answered) = Default::default();
    Ok(Arc::new(Trino { profile: Arc::new(Profile::parse(output)?), client, has_answered }))
}

impl Trino {
    fn client(&self) -> Result<Arc<Client>> {
        let mut slot = self.client.lock();
        let client = match slot.take() {
            Some(client) => client,
            None => Arc::new(Client::new(&self.profile)?),
        };
        Ok(Arc::clone(slot.insert(client)))
    }
}

impl Warehouse for Trino {
    fn dialect(&self) -> &'static Dialect {
        &DIALECT
    }

    fn home(&self) -> (&str, &str) {
        (&self.profile.catalog, &self.profile.schema)
    }

    fn address(&self) -> String {
        let Profile { user, catalog, .. } = &*self.profile;
        let user = user.as_ref().map_or(String::new(), |user| format!("{user}@"));
        format!("{user}{}/{catalog}", self.profile.url.authority())
    }

    fn shown_keys(&self) -> &'static [&'static str] {
        &["method", "host", "port", "user", "cert", "prepared_statements_enabled"]
    }

    fn warm_up(&self) {
        // The first connection meets any error again, and reports it.
        let _ = self.client();
    }

    fn exists(&self) -> bool {
        true
    }

    fn is_remote(&self) -> bool {
        true
    }

    /// The server has no login. One statement finds out a stopped server or a wrong password before
    /// every node does.
    fn connect(&self) -> Result<Box<dyn Connection>, ConnectError> {
        let mut connection = TrinoConnection::new(self.client().map_err(ConnectError::Failed)?);
        if !self.has_answered.load(Ordering::Relaxed) {
            connection.execute("select 1").map_err(|it| ConnectError::Failed(it.into()))?;
            self.has_answered.store(true, Ordering::Relaxed);
        }
        Ok(Box::new(connection))
    }

    fn release(&self) {
        self.has_answered.store(false, Ordering::Relaxed);
    }

    fn epoch(&self) -> u64 {
        0
    }
}

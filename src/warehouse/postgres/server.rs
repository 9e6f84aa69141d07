//! Reaching a server, whether it is a target or a source.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use tokio_postgres::config::{Host, SslMode as Negotiation};
use tokio_postgres::error::SqlState;
use tokio_postgres::{Client, Config};
use tokio_postgres_rustls::MakeRustlsConnect;

use super::errors::{Refusal, refusal};
use super::tls::{Check, Roots, Tls};
use crate::diagnostic::Diagnostic;
use crate::warehouse::network::is_loopback;

const SOURCE_TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Clone, Copy, PartialEq)]
pub enum SslMode {
    Disable,
    /// TLS only if the server insists.
    Allow,
    /// TLS unless the server will not have it.
    Prefer,
    Require,
}

pub struct Server {
    config: Config,
    mode: SslMode,
    tls: Tls,
}

pub struct Connected {
    pub client: Client,
    /// For the second connection that cancels a statement.
    pub(super) connector: MakeRustlsConnect,
    /// Ends once the client has been dropped and the server has been told.
    pub(super) task: tokio::task::JoinHandle<Result<(), tokio_postgres::Error>>,
}

impl Server {
    pub(super) fn new(config: Config, mode: SslMode, tls: Tls) -> Self {
        let is_socket = config.get_hostaddrs().is_empty()
            && config.get_hosts().iter().all(|host| matches!(host, Host::Unix(_)));
        Self { config, mode: if is_socket { SslMode::Disable } else { mode }, tls }
    }

    /// A source needs verified TLS unless that is disabled. On this machine it has none unless that
    /// is required.
    pub fn source(mut config: Config) -> Self {
        config.connect_timeout(*config.get_connect_timeout().unwrap_or(&SOURCE_TIMEOUT));
        let mode = match config.get_ssl_mode() {
            Negotiation::Disable => SslMode::Disable,
            Negotiation::Prefer if is_local(&config) => SslMode::Disable,
            _ => SslMode::Require,
        };
        Self::new(config, mode, Tls { check: Check::Name(Roots::System), identity: None })
    }

    pub(super) fn database(&self) -> &str {
        self.config.get_dbname().unwrap_or_default()
    }

    /// The connection is served by a task of the current runtime.
    pub async fn connect(&self) -> Result<Connected, Refusal> {
        // The driver's own limit ends with the TCP handshake, and applies to each host.
        let each = self.config.get_connect_timeout().copied();
        let limit = each.map_or(Duration::MAX, |each| each * self.config.get_hosts().len() as u32);
        tokio::time::timeout(limit, self.negotiate()).await.unwrap_or_else(|_| {
            let diagnostic = Diagnostic::error(format!("{self} did not answer within {limit:?}"))
                .hint("check the host and port, or raise `connect_timeout`");
            Err(Refusal { diagnostic, may_pass: true })
        })
    }

    async fn negotiate(&self) -> Result<Connected, Refusal> {
        let unused = Tls { check: Check::Nothing, identity: None };
        let tls = if self.mode == SslMode::Disable { &unused } else { &self.tls };
        let connector = tls.connector()?;
        let attempt = async |negotiation| {
            let mut config = self.config.clone();
            let (client, connection) =
                config.ssl_mode(negotiation).connect(connector.clone()).await?;
            Ok(Connected { client, connector: connector.clone(), task: tokio::spawn(connection) })
        };
        let (first, second) = match self.mode {
            SslMode::Disable => (Negotiation::Disable, None),
            SslMode::Allow => (Negotiation::Disable, Some(Negotiation::Require)),
            SslMode::Prefer => (Negotiation::Prefer, Some(Negotiation::Disable)),
            SslMode::Require => (Negotiation::Require, None),
        };
        // This is how `pg_hba.conf` turns a kind of connection down.
        let is_barred = |error: &tokio_postgres::Error| {
            error.code() == Some(&SqlState::INVALID_AUTHORIZATION_SPECIFICATION)
        };
        let outcome = match (attempt(first).await, second) {
            (Err(error), Some(second)) if is_barred(&error) => attempt(second)
                .await
                .map_err(|later| if later.code().is_some() { later } else { error }),
            (outcome, _) => outcome,
        };
        outcome.map_err(|error| refusal(self, &error))
    }
}

/// Whether nothing that is sent leaves this machine.
pub(super) fn is_local(config: &Config) -> bool {
    let is_here = |host: &Host| match host {
        Host::Tcp(name) => is_loopback(name),
        Host::Unix(_) => true,
    };
    config.get_hosts().iter().all(is_here) && config.get_hostaddrs().iter().all(IpAddr::is_loopback)
}

fn host_name(host: &Host) -> String {
    match host {
        Host::Tcp(name) => name.clone(),
        Host::Unix(folder) => folder.display().to_string(),
    }
}

/// `user@host:port/database`
impl fmt::Display for Server {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hosts: Vec<_> = self.config.get_hosts().iter().map(host_name).collect();
        let (user, port) = (self.config.get_user(), self.config.get_ports().first());
        let (user, port) = (user.unwrap_or_default(), port.unwrap_or(&5432));
        write!(f, "{user}@{}:{port}/{}", hosts.join(","), self.database())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_source_goes_in_clear_only_to_this_machine_or_when_told_to() {
        for (address, is_clear) in [
            ("host=localhost", true),
            ("host=/run/postgresql,::1", true),
            ("host=db.invalid sslmode=disable", true),
            ("host=db.invalid", false),
            ("host=localhost,db.invalid", false),
            ("hostaddr=192.0.2.1", false),
            ("host=localhost hostaddr=192.0.2.1", false),
            ("host=localhost sslmode=require", false),
        ] {
            let wanted = if is_clear { SslMode::Disable } else { SslMode::Require };
            assert!(Server::source(address.parse().unwrap()).mode == wanted, "{address}");
        }
    }
}

//! dbt-postgres's profile keys.

use std::env;
use std::path::PathBuf;
use std::str::FromStr;
use std::sync::Arc;
use std::time::Duration;

use serde_json::{Map, Value as Json};
use tokio_postgres::Config;

use super::server::{Server, SslMode, is_local};
use super::tls::{Check, Roots, Tls};
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{quote_identifier, quote_literal};

/// Fixes how values are spelt, and that a backslash in a literal is only a backslash. A server that
/// is able to also stops the statement of a client that has been killed.
const SETUP: &str =
    "set datestyle = 'ISO'; set intervalstyle = 'postgres'; set bytea_output = 'hex';
    set extra_float_digits = 3; set standard_conforming_strings = on;
    do 'begin set client_connection_check_interval = 2000;
    exception when undefined_object or invalid_parameter_value then null; end'";

#[rustfmt::skip]
const KEYS: [&str; 18] = [
    "host", "port", "user", "password", "pass", "dbname", "database", "schema", "role",
    "search_path", "connect_timeout", "retries", "keepalives_idle", "application_name", "sslmode",
    "sslrootcert", "sslcert", "sslkey",
];

pub struct Profile {
    pub server: Arc<Server>,
    pub schema: String,
    pub retries: u64,
    role: Option<String>,
    search_path: Option<String>,
}

struct Keys<'a>(&'a Map<String, Json>);

impl Keys<'_> {
    fn text(&self, key: &str) -> Option<String> {
        let value = self.0.get(key).filter(|value| !value.is_null())?;
        let text = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        Some(text).filter(|text| !text.is_empty())
    }

    /// Other tools' keys are let be, but to ignore `ssl_mode` would be to connect in the clear.
    fn refuse_misspelt(&self) -> Result<()> {
        for key in self.0.keys().filter(|key| !KEYS.contains(&key.as_str())) {
            let distance = |known| strsim::damerau_levenshtein(&key.to_lowercase(), known);
            if KEYS.into_iter().any(|known| distance(known) <= key.len() / 3) {
                let error = Diagnostic::error(format!("a postgres target has no key `{key}`"));
                return Err(error.suggest(key, KEYS.into_iter().filter(|known| *known != "pass")));
            }
        }
        Ok(())
    }

    /// As in libpq, a variable stands in for a key that is left out.
    fn text_or_variable(&self, key: &str) -> Option<String> {
        let variable = || env::var(format!("PG{}", key.to_uppercase())).ok();
        self.text(key).or_else(variable).filter(|text| !text.is_empty())
    }

    fn required(&self, key: &str) -> Result<String> {
        self.text(key).ok_or_else(|| {
            Diagnostic::error(format!("the target has no `{key}`"))
                .hint("a postgres target needs host, user, dbname and schema")
        })
    }

    fn number<T: FromStr>(&self, key: &str, default: T) -> Result<T> {
        self.text(key).map_or(Ok(default), |text| {
            text.trim().parse().map_err(|_| {
                Diagnostic::error(format!("the target's `{key}` cannot be `{text}`"))
                    .hint("give a whole number")
            })
        })
    }

    /// The file that a key names, or else libpq's usual one if that exists.
    fn file(&self, key: &str, usual: &str) -> Option<PathBuf> {
        let home = env::home_dir().unwrap_or_default();
        match self.text_or_variable(key) {
            Some(path) => Some(path.strip_prefix("~/").map_or((&path).into(), |it| home.join(it))),
            None => Some(home.join(".postgresql").join(usual)).filter(|path| path.exists()),
        }
    }

    fn tls(&self, is_local: bool) -> Result<(SslMode, Tls)> {
        const MODES: [&str; 6] =
            ["disable", "allow", "prefer", "require", "verify-ca", "verify-full"];
        let roots = self.file("sslrootcert", "root.crt");
        let roots = roots.map(|it| if it == *"system" { Roots::System } else { Roots::File(it) });
        // libpq's `prefer` hands the password to whoever answers, in clear if they like.
        let is_lenient = is_local && !matches!(roots, Some(Roots::System));
        let usual = if is_lenient { "prefer" } else { "verify-full" };
        let named = self.text_or_variable("sslmode");
        let (mode, check) = match (named.as_deref().unwrap_or(usual), roots) {
            ("disable", _) => (SslMode::Disable, Check::Nothing),
            ("allow", _) => (SslMode::Allow, Check::Nothing),
            ("prefer", _) => (SslMode::Prefer, Check::Nothing),
            ("require", None) => (SslMode::Require, Check::Nothing),
            ("require" | "verify-ca", Some(Roots::File(roots))) => {
                (SslMode::Require, Check::Issuer(roots))
            }
            ("verify-full", roots) => {
                (SslMode::Require, Check::Name(roots.unwrap_or(Roots::System)))
            }
            (mode @ ("require" | "verify-ca"), _) => {
                return Err(Diagnostic::error(format!(
                    "`sslmode: {mode}` cannot rest on the system's authorities, \
                    which certify anyone"
                ))
                .hint("name your authority's file in `sslrootcert`, or use `verify-full`"));
            }
            (other, _) => {
                return Err(Diagnostic::error(format!("`sslmode` cannot be `{other}`"))
                    .hint(format!("use one of {}", MODES.join(", ")))
                    .suggest(other, MODES));
            }
        };
        let identity =
            match (self.file("sslcert", "postgresql.crt"), self.file("sslkey", "postgresql.key")) {
                (Some(_), None) => return Err(Diagnostic::error("`sslcert` needs an `sslkey`")),
                (certificate, key) => certificate.zip(key),
            };
        Ok((mode, Tls { check, identity }))
    }
}

impl Profile {
    pub fn parse(output: &Map<String, Json>) -> Result<Self> {
        let (keys, mut config) = (Keys(output), Config::new());
        keys.refuse_misspelt()?;
        for host in keys.required("host")?.split(',') {
            config.host(host.trim());
        }
        config.port(keys.number("port", 5432)?).user(keys.required("user")?);
        config.dbname(keys.text("database").map_or_else(|| keys.required("dbname"), Ok)?);
        config.application_name(keys.text("application_name").as_deref().unwrap_or("dabble"));
        if let Some(password) = keys.text("pass").or_else(|| keys.text_or_variable("password")) {
            config.password(password);
        }
        if let seconds @ 1.. = keys.number("connect_timeout", 10_u32)? {
            config.connect_timeout(Duration::from_secs(seconds.into()));
        }
        // A server that has vanished is noticed within minutes, where the system would take hours.
        let idle = Some(keys.number("keepalives_idle", 0_u16)?).filter(|seconds| *seconds > 0);
        config.keepalives_idle(Duration::from_secs(idle.unwrap_or(60).into()));
        config.keepalives_interval(Duration::from_secs(10));
        let (mode, tls) = keys.tls(is_local(&config))?;
        Ok(Self {
            server: Arc::new(Server::new(config, mode, tls)),
            schema: keys.required("schema")?,
            retries: keys.number("retries", 1)?,
            role: keys.text("role"),
            search_path: keys.text("search_path"),
        })
    }

    /// The statements that start each use of a connection.
    pub fn setup(&self) -> String {
        let role = self.role.iter().map(|role| match role.chars().all(crate::sql::is_word) {
            true => format!("; set role {role}"),
            false => format!("; set role {}", quote_identifier(role.trim_matches('"'))),
        });
        let path = (self.search_path.iter()).map(|path| {
            format!("; select set_config('search_path', {}, false)", quote_literal(path))
        });
        [SETUP.to_owned()].into_iter().chain(role).chain(path).collect()
    }
}

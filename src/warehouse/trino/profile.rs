//! dbt-trino's profile keys.

use std::net::IpAddr;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jiff::tz::TimeZone;
use reqwest::Url;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue};
use serde_json::{Map, Value as Json};

use crate::diagnostic::{Diagnostic, Result};
use crate::secrets::{is_plain_header, longest_first, may_name_secret};
use crate::warehouse::network::is_loopback;

const DEFAULT_RETRIES: u32 = 3;

pub struct Profile {
    /// The only origin that is ever sent anything.
    pub url: Url,
    /// Whose privileges apply. A token may stand for it.
    pub user: Option<String>,
    pub catalog: String,
    pub schema: String,
    /// Those that every request carries.
    pub headers: HeaderMap,
    /// What no message may repeat.
    pub secrets: Vec<String>,
    pub session_properties: Vec<(String, String)>,
    pub roles: Vec<(String, String)>,
    pub trust: Trust,
    pub retries: u32,
}

/// Which certificates the server may present.
pub enum Trust {
    System,
    /// Those signed by one in this PEM file.
    File(String),
    Any,
}

/// Reads keys so that no error quotes a value, which might be a password.
struct Keys<'a>(&'a Map<String, Json>);

impl Keys<'_> {
    fn get(&self, key: &str) -> Option<&Json> {
        self.0.get(key).filter(|value| !value.is_null())
    }

    fn optional(&self, key: &str) -> Result<Option<String>> {
        self.get(key).map(|value| scalar(key, value)).transpose()
    }

    fn required(&self, key: &str) -> Result<String> {
        let given = self.optional(key)?.filter(|text| !text.is_empty());
        given.ok_or_else(|| Diagnostic::error(format!("a trino target needs `{key}`")))
    }

    fn pairs(&self, key: &str) -> Result<Vec<(String, String)>> {
        let pair = |(name, value): (&String, _)| Ok((name.clone(), scalar(key, value)?));
        match self.get(key) {
            None => Ok(Vec::new()),
            Some(Json::Object(fields)) => fields.iter().map(pair).collect(),
            Some(_) => Err(invalid(key, "a mapping")),
        }
    }

    fn list(&self, key: &str) -> Result<Vec<String>> {
        match self.get(key) {
            None => Ok(Vec::new()),
            Some(Json::Array(items)) => items.iter().map(|item| scalar(key, item)).collect(),
            Some(_) => Err(invalid(key, "a list")),
        }
    }
}

fn scalar(key: &str, value: &Json) -> Result<String> {
    match value {
        Json::String(text) => Ok(text.clone()),
        Json::Number(_) | Json::Bool(_) => Ok(value.to_string()),
        _ => Err(invalid(key, "made of plain values")),
    }
}

fn invalid(key: &str, wanted: &str) -> Diagnostic {
    Diagnostic::error(format!("the target's `{key}` must be {wanted}"))
}

impl Profile {
    pub fn parse(output: &Map<String, Json>) -> Result<Self> {
        let keys = Keys(output);
        let (user, authorization, mut secrets) = identity(&keys)?;
        let url = url(&keys, if authorization.is_some() { "https" } else { "http" })?;
        let zone = keys.optional("timezone")?;
        let zone = zone.or_else(|| TimeZone::system().iana_name().map(str::to_owned));
        let tags = Some(keys.list("client_tags")?.join(",")).filter(|tags| !tags.is_empty());
        let own = [
            ("authorization", authorization),
            ("x-trino-user", user.clone()),
            ("x-trino-source", Some("dabble".to_owned())),
            ("x-trino-time-zone", zone),
            ("x-trino-client-tags", tags),
            // Without the first, the server rounds times to milliseconds.
            ("x-trino-client-capabilities", Some("PARAMETRIC_DATETIME,PATH".to_owned())),
        ];
        let own = own.into_iter().filter_map(|(name, value)| Some((name.to_owned(), value?)));
        let mut headers = HeaderMap::new();
        let written = keys.pairs("http_headers")?;
        for (name, value) in own.chain(written.clone()) {
            let header = HeaderName::try_from(&name).ok().zip(HeaderValue::try_from(&value).ok());
            let (header, sent) = header.ok_or_else(|| {
                Diagnostic::error(format!(
                    "the target gives `{name}` a value that HTTP does not allow"
                ))
            })?;
            if may_name_secret(&name) {
                secrets.push(value);
            }
            headers.insert(header, sent);
        }
        if !secrets.is_empty() && url.scheme() == "http" && !url.host_str().is_some_and(is_loopback)
        {
            let host = url.authority();
            let message = format!("credentials are never sent over plain HTTP, as to {host}");
            return Err(Diagnostic::error(message).hint("set `http_scheme: https`"));
        }
        secrets.extend(written.into_iter().filter(|it| !is_plain_header(&it.0)).map(|it| it.1));
        longest_first(&mut secrets);
        Ok(Self {
            url,
            user,
            catalog: keys.required("catalog").or_else(|_| keys.required("database"))?,
            schema: keys.required("schema")?,
            headers,
            secrets,
            session_properties: keys.pairs("session_properties")?,
            roles: keys.pairs("roles")?,
            trust: match keys.optional("cert")? {
                Some(flag) if flag.eq_ignore_ascii_case("false") => Trust::Any,
                Some(file) if !file.eq_ignore_ascii_case("true") => Trust::File(file),
                _ => Trust::System,
            },
            retries: (keys.optional("retries")?)
                .map_or(Ok(DEFAULT_RETRIES), |count| count.parse())
                .map_err(|_| invalid("retries", "a whole number"))?,
        })
    }
}

/// The user, the `Authorization` header, and the secrets that it is made of.
fn identity(keys: &Keys) -> Result<(Option<String>, Option<String>, Vec<String>)> {
    match keys.optional("method")?.as_deref().unwrap_or("none") {
        "none" => Ok((Some(keys.required("user")?), None, Vec::new())),
        "ldap" | "password" => {
            let (user, password) = (keys.required("user")?, keys.required("password")?);
            let pair = BASE64_STANDARD.encode(format!("{user}:{password}"));
            let user = keys.optional("impersonation_user")?.unwrap_or(user);
            Ok((Some(user), Some(format!("Basic {pair}")), vec![pair, password]))
        }
        "jwt" => {
            // A token that was read from a file ends in a line break.
            let token = keys.required("jwt_token")?.trim().to_owned();
            Ok((keys.optional("user")?, Some(format!("Bearer {token}")), vec![token]))
        }
        other => Err(Diagnostic::error(format!("the Trino `method` {other} is not supported"))
            .hint("use `none`, `ldap` with a `password`, or `jwt` with a `jwt_token`")),
    }
}

fn url(keys: &Keys, default_scheme: &str) -> Result<Url> {
    let host = keys.required("host")?;
    let (scheme, host) = match host.split_once("://") {
        Some((scheme, host)) => (Some(scheme.to_owned()), host.trim_end_matches('/')),
        None => (keys.optional("http_scheme")?, host.as_str()),
    };
    let scheme = scheme.map_or(default_scheme.to_owned(), |scheme| scheme.to_lowercase());
    if scheme != "http" && scheme != "https" {
        return Err(invalid("http_scheme", "http or https"));
    }
    let port: u16 = keys.required("port")?.parse().map_err(|_| invalid("port", "a port number"))?;
    let is_bare_ipv6 = matches!(host.parse(), Ok(IpAddr::V6(_)));
    let host = if is_bare_ipv6 { &format!("[{host}]") } else { host };
    let url = Url::parse(&format!("{scheme}://{host}:{port}/v1/statement")).ok();
    url.filter(|_| !host.contains(['@', '/', '\\', '?', '#']))
        .ok_or_else(|| invalid("host", "a host name, without a port, a path or a user"))
}

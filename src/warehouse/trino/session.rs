//! What `use`, `set session` and the like change. The client keeps it all, and sends it back.

use std::collections::BTreeMap;

use reqwest::header::{HeaderMap, HeaderValue};

use super::profile::Profile;

/// Settings with one value: the header that carries it, and the one by which the server sets it.
const SINGLE: [(&str, &str); 4] = [
    (CATALOG, "x-trino-set-catalog"),
    (SCHEMA, "x-trino-set-schema"),
    ("x-trino-path", "x-trino-set-path"),
    (TRANSACTION, "x-trino-started-transaction-id"),
];

/// Those with `name=value` entries, and also the header by which the server removes one.
const KEYED: [(&str, &str, Option<&str>); 3] = [
    (PROPERTY, "x-trino-set-session", Some("x-trino-clear-session")),
    (ROLE, "x-trino-set-role", None),
    ("x-trino-prepared-statement", "x-trino-added-prepare", Some("x-trino-deallocated-prepare")),
];

const CATALOG: &str = "x-trino-catalog";
const SCHEMA: &str = "x-trino-schema";
const PROPERTY: &str = "x-trino-session";
const ROLE: &str = "x-trino-role";
const TRANSACTION: &str = "x-trino-transaction-id";
/// Tells the server that this client could keep a transaction's id.
const NO_TRANSACTION: &str = "NONE";

/// Each header's whole value, by its name and the name of its entry.
pub struct SessionState(BTreeMap<(&'static str, String), String>);

impl SessionState {
    pub fn new(profile: &Profile) -> Self {
        let mut state = Self(BTreeMap::new());
        state.set(CATALOG, &profile.catalog);
        state.set(SCHEMA, &profile.schema);
        state.set(TRANSACTION, NO_TRANSACTION);
        let encoded =
            |text: &str| form_urlencoded::byte_serialize(text.as_bytes()).collect::<String>();
        for (name, value) in &profile.session_properties {
            state.add(PROPERTY, &format!("{name}={}", encoded(value)));
        }
        for (catalog, role) in &profile.roles {
            let is_spelt = matches!(role.as_str(), "ALL" | "NONE") || role.starts_with("ROLE{");
            let role = if is_spelt { role } else { &format!("ROLE{{{role}}}") };
            state.add(ROLE, &format!("{catalog}={}", encoded(role)));
        }
        state
    }

    fn set(&mut self, header: &'static str, value: &str) {
        self.0.insert((header, String::new()), value.to_owned());
    }

    fn add(&mut self, header: &'static str, entry: &str) {
        let name = entry.split('=').next().unwrap_or_default();
        self.0.insert((header, name.to_owned()), entry.to_owned());
    }

    pub fn is_in_transaction(&self) -> bool {
        self.0[&(TRANSACTION, String::new())] != NO_TRANSACTION
    }

    /// Takes in the changes that any page of a result may bring.
    pub fn absorb(&mut self, response: &HeaderMap) {
        let values = |header| response.get_all(header).iter().filter_map(|it| it.to_str().ok());
        for (header, setter) in SINGLE {
            values(setter).for_each(|value| self.set(header, value));
        }
        for (header, setter, remover) in KEYED {
            values(setter).for_each(|entry| self.add(header, entry));
            for name in remover.into_iter().flat_map(values) {
                self.0.remove(&(header, name.to_owned()));
            }
        }
        if response.contains_key("x-trino-clear-transaction-id") {
            self.set(TRANSACTION, NO_TRANSACTION);
        }
    }

    /// Fails with the name of a header whose value HTTP cannot carry.
    pub fn headers(&self) -> Result<HeaderMap, &'static str> {
        let mut headers = HeaderMap::new();
        for ((header, _), value) in &self.0 {
            headers.append(*header, HeaderValue::try_from(value).map_err(|_| *header)?);
        }
        Ok(headers)
    }
}

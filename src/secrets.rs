//! The values that no message, log or artifact may show.

use std::cmp::Reverse;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::RwLock;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

/// Environment variables whose names start so hold secrets.
pub const PREFIX: &str = "DBT_ENV_SECRET";

/// A name that has one of these among its words holds a secret.
const WORDS: [&str; 15] = [
    "authorization",
    "cookie",
    "token",
    "secret",
    "secrets",
    "sig",
    "signature",
    "password",
    "passwd",
    "pass",
    "key",
    "apikey",
    "credentials",
    "webhook",
    "dsn",
];

/// Hiding shorter values would blot out ordinary words.
pub const SHORTEST: usize = 6;

/// The longest first.
static KNOWN: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let secret = std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(PREFIX));
    let mut known = Vec::new();
    learn(&mut known, secret.filter_map(|(_, value)| value.into_string().ok()));
    known.into()
});

pub fn is_secret_name(name: &str) -> bool {
    let name = name.to_lowercase();
    name.ends_with("password") || name.split(['_', '-']).any(|word| WORDS.contains(&word))
}

fn learn(known: &mut Vec<String>, secrets: impl IntoIterator<Item = String>) {
    for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
        // SQL and JSON may echo a secret with its quotes escaped, and a log line by line.
        let quoted = Json::from(&*secret).to_string();
        known.extend([secret.replace('\'', "''"), quoted[1..quoted.len() - 1].to_owned()]);
        known.extend(secret.lines().filter(|line| line.len() >= SHORTEST).map(str::to_owned));
        known.push(secret);
    }
    longest_first(known);
}

/// Puts secrets in the order for [`hide`], as one may hold another.
pub fn longest_first(secrets: &mut Vec<String>) {
    secrets.sort_by(|a, b| (Reverse(a.len()), a).cmp(&(Reverse(b.len()), b)));
    secrets.dedup();
}

pub fn keep_secret(secret: &str) {
    learn(&mut KNOWN.write(), [secret.to_owned()]);
}

/// Learns the passwords, tokens and keys of a target, those within its addresses too.
pub fn learn_from_profile(target: &Json) {
    let (mut secrets, mut plain) = (Vec::new(), Vec::new());
    sort_out("", target, &mut secrets, &mut plain);
    // A password that is also the user's name or the database's is shown anyway.
    secrets.retain(|secret| secret.len() >= SHORTEST && !plain.contains(&&**secret));
    learn(&mut KNOWN.write(), secrets);
}

fn sort_out<'a>(key: &str, value: &'a Json, secrets: &mut Vec<String>, plain: &mut Vec<&'a str>) {
    match value {
        Json::String(text) if is_secret_name(key) => secrets.push(text.clone()),
        Json::String(text) => {
            plain.push(text);
            secrets.extend(in_address(text));
        }
        Json::Array(items) => items.iter().for_each(|item| sort_out(key, item, secrets, plain)),
        Json::Object(fields) => {
            fields.iter().for_each(|(key, it)| sort_out(key, it, secrets, plain))
        }
        _ => {}
    }
}

/// The secrets of `scheme://user:password@host?token=x` and of `user=u password=x`, in each
/// spelling that they travel in.
pub fn in_address(text: &str) -> Vec<String> {
    let decoded = |part| percent_decode_str(part).decode_utf8_lossy().into_owned();
    let host = text.split_once("://").and_then(|(_, rest)| rest.split(['?', '#', ' ']).next());
    let login = host.and_then(|host| Some(host.rsplit_once('@')?.0));
    // A login with no password is a token.
    let password = login.map(|login| login.split_once(':').map_or(login, |(_, it)| it));
    let pairs = text.split(['?', '&', ';', ' ', ':']).filter_map(|pair| pair.split_once('='));
    let named = pairs.filter(|(name, _)| is_secret_name(name));
    let parts = password.into_iter().chain(named.map(|(_, value)| value.trim_matches('\'')));
    let spellings = parts.flat_map(|part| [part.to_owned(), decoded(part)]);
    let header = login.map(|login| BASE64_STANDARD.encode(decoded(login)));
    spellings.chain(header).filter(|secret| secret.len() >= SHORTEST).collect()
}

pub fn without_secrets(text: String) -> String {
    hide(text, &KNOWN.read())
}

/// Blots out each of `secrets`, which must be [`longest_first`].
pub fn hide(text: String, secrets: &[String]) -> String {
    let blot = |text: String, secret: &String| match text.contains(secret) {
        true => text.replace(secret, "*****"),
        false => text,
    };
    secrets.iter().fold(text, blot)
}

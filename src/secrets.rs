//! The values that no message, log or artifact may show.

use std::cmp::Reverse;
use std::sync::LazyLock;

use base64::prelude::{BASE64_STANDARD, Engine};
use parking_lot::RwLock;
use percent_encoding::percent_decode_str;
use serde_json::Value as Json;

/// Environment variables whose names start so hold secrets.
pub const PREFIX: &str = "DBT_ENV_SECRET";

/// A name that holds one of these, however its words are joined, is a secret's.
const PARTS: [&str; 13] = [
    "token",
    "secret",
    "password",
    "passwd",
    "passphrase",
    "apikey",
    "accesskey",
    "privatekey",
    "authoriz",
    "authentic",
    "cookie",
    "signature",
    "credential",
];

/// So is one of these alone. Among other words, as in `sort_key`, it may be.
const WORDS: [&str; 7] = ["key", "appid", "auth", "sig", "pass", "webhook", "dsn"];

/// Headers that say only how to answer, and any whose name ends in `-version`.
const PLAIN_HEADERS: [&str; 8] = [
    "accept",
    "accept-charset",
    "accept-encoding",
    "accept-language",
    "cache-control",
    "content-type",
    "prefer",
    "user-agent",
];

/// A shorter value may be part of any word, so it is hidden only where it stands alone.
pub const SHORT: usize = 6;

/// A value that only may be a secret is taken for one from this length.
pub const SHORTEST_DOUBTFUL: usize = 12;

/// The longest first.
static KNOWN: LazyLock<RwLock<Vec<String>>> = LazyLock::new(|| {
    let secret = std::env::vars_os().filter(|(name, _)| name.to_string_lossy().starts_with(PREFIX));
    let mut known = Vec::new();
    learn(&mut known, secret.filter_map(|(_, value)| value.into_string().ok()));
    known.into()
});

/// Whether a key, a header, a parameter or a variable of this name surely holds a secret.
pub fn names_secret(name: &str) -> bool {
    let joined = name.to_lowercase().replace(['_', '-'], "");
    PARTS.iter().any(|part| joined.contains(part)) || is_word(name)
}

pub fn may_name_secret(name: &str) -> bool {
    let last_hump = name.rfind(|c: char| c.is_ascii_uppercase()).map(|at| &name[at..]);
    names_secret(name) || name.split(|c: char| !c.is_alphanumeric()).chain(last_hump).any(is_word)
}

fn is_word(word: &str) -> bool {
    WORDS.iter().any(|known| known.eq_ignore_ascii_case(word))
}

/// Any other header may grant access, whatever it is called.
pub fn is_plain_header(name: &str) -> bool {
    let name = name.to_lowercase();
    PLAIN_HEADERS.contains(&&*name) || name.ends_with("-version")
}

fn learn(known: &mut Vec<String>, secrets: impl IntoIterator<Item = String>) {
    for secret in secrets.into_iter().filter(|secret| !secret.is_empty()) {
        // SQL and JSON may echo a secret with its quotes escaped, and a log line by line.
        let quoted = Json::from(&*secret).to_string();
        known.extend([secret.replace('\'', "''"), quoted[1..quoted.len() - 1].to_owned()]);
        known.extend(secret.lines().filter(|line| line.len() >= SHORT).map(str::to_owned));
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
    // A password that is in the user's name or the database's is shown anyway, and templates
    // need those as they are.
    secrets.retain(|secret| !plain.iter().any(|text| places(text, secret).next().is_some()));
    learn(&mut KNOWN.write(), secrets);
}

fn sort_out<'a>(key: &str, value: &'a Json, secrets: &mut Vec<String>, plain: &mut Vec<&'a str>) {
    match value {
        Json::String(text) if may_name_secret(key) => secrets.push(text.clone()),
        Json::Number(digits) if names_secret(key) => secrets.push(digits.to_string()),
        Json::String(text) => match in_address(text) {
            within if within.is_empty() => plain.push(text),
            within => secrets.extend(within),
        },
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
    // A login with no password is a token, unless it is as short as `git`.
    let token = login.filter(|login| login.len() >= SHORT);
    let password = login.and_then(|login| Some(login.split_once(':')?.1)).or(token);
    let pairs = text.split(['?', '&', ';', ' ', ':']).filter_map(|pair| pair.split_once('='));
    let named = pairs.filter(|(name, _)| may_name_secret(name));
    let parts = password.into_iter().chain(named.map(|(_, value)| value.trim_matches('\'')));
    let spellings = parts.flat_map(|part| [part.to_owned(), decoded(part)]);
    let header = login.map(|login| BASE64_STANDARD.encode(decoded(login)));
    spellings.chain(header).filter(|secret| !secret.is_empty()).collect()
}

pub fn without_secrets(text: String) -> String {
    hide(text, &KNOWN.read())
}

/// Blots out each of `secrets`, which must be [`longest_first`].
pub fn hide(text: String, secrets: &[String]) -> String {
    secrets.iter().fold(text, |text, secret| {
        let (mut blotted, mut done) = (String::new(), 0);
        for start in places(&text, secret) {
            blotted.extend([&text[done..start], "*****"]);
            done = start + secret.len();
        }
        if done == 0 { text } else { blotted + &text[done..] }
    })
}

/// Where `text` shows a secret.
fn places<'a>(text: &'a str, secret: &'a str) -> impl Iterator<Item = usize> + 'a {
    let stands_alone = |start: &usize| {
        let (before, after) = (&text[..*start], &text[start + secret.len()..]);
        let follows_escape = matches!(before.as_bytes(), [.., b'%', _, _] | [.., b'\\', _]);
        (follows_escape || !before.ends_with(char::is_alphanumeric))
            && !after.starts_with(char::is_alphanumeric)
    };
    let found = text.match_indices(secret).map(|(start, _)| start);
    found.filter(move |start| secret.len() >= SHORT || !secret.is_empty() && stands_alone(start))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_short_secret_is_hidden_only_where_it_stands_alone() {
        let hidden = hide("pin, spin, pins, a%20pin, me:pin@host".into(), &["pin".into()]);
        assert_eq!(hidden, "*****, spin, pins, a%20*****, me:*****@host");
    }

    #[test]
    fn names_are_known_however_their_words_are_joined() {
        for name in ["X-Api-Key", "api_key", "apiKey", "PGPASSWORD", "pass", "appid"] {
            assert!(names_secret(name), "{name}");
        }
        for name in ["sort_key", "X-Auth", "licenseKey", "SLACK_WEBHOOK"] {
            assert!(may_name_secret(name) && !names_secret(name), "{name}");
        }
        for name in ["sslkey", "author", "passenger", "keyword"] {
            assert!(!may_name_secret(name), "{name}");
        }
    }
}

//! A source file's Jinja, and which of its values are credentials.

use std::sync::Arc;

use reqwest::Url;
use serde_json::Value as Json;

use super::KINDS;
use crate::diagnostic::Result;
use crate::formats::yaml::{Shape, Yaml};
use crate::project::config;
use crate::project::context::{Context, Phase};
use crate::project::ingest::{Traffic, is_url};
use crate::secrets::{SHORTEST_DOUBTFUL, is_plain_header, may_name_secret, names_secret};
use crate::template::Value;

/// Keys that say where or how, whatever else is in their names.
const SETTING_ENDINGS: [&str; 6] =
    ["_url", "path", "_param", "_expiration", "cursor_key", "next_key"];
const AUTH_SETTINGS: [&str; 7] =
    ["type", "name", "location", "username", "scope", "audience", "grant_type"];

/// So many letters and digits in a row are no word, number or date.
const SHORTEST_CODE: usize = 16;

/// What part of the file a value is in.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Zone {
    Tables,
    Request,
    Headers,
    Auth,
}

impl Zone {
    fn enter(self, key: &str) -> Self {
        self.max(match key {
            "incremental" => return Self::Tables,
            "headers" if self == Self::Request => Self::Headers,
            "auth" if self == Self::Request => Self::Auth,
            _ if KINDS.contains(&key) || ["endpoint", "path"].contains(&key) => Self::Request,
            _ => Self::Tables,
        })
    }
}

/// A replay sends nothing, so it does without the variables that requests are made from.
struct Offline;

impl Phase for Offline {
    fn may_read_secrets(&self) -> bool {
        true
    }

    fn variable(&self, function: &'static str, name: &str) -> Option<Value> {
        (function == "env_var" && std::env::var_os(name).is_none()).then(|| "(unset)".into())
    }
}

/// A document, and the values in it that its source keeps to itself.
pub struct Rendered {
    pub document: Yaml,
    pub secrets: Vec<String>,
    pub unquotable: Vec<String>,
}

pub struct Renderer<'a> {
    pub context: &'a Arc<Context>,
    pub file: &'a Arc<str>,
}

impl Renderer<'_> {
    pub fn render(&self, document: &Yaml) -> Result<Rendered> {
        let (mut secrets, mut unquotable) = (Vec::new(), Vec::new());
        let rendered = map_scalars(Zone::Tables, "", document, &mut |zone, key, yaml| {
            let rendered = self.scalar(zone, key, yaml)?;
            if zone >= Zone::Request {
                let (written, text) = (config::text(&yaml.to_json()), config::text(&rendered));
                secrets.extend(secrets_in_address(&written, &text));
                if is_secret(zone, key, &written, &text) {
                    // A server that echoes `Bearer abc` may echo only `abc`.
                    let token = text.split_once(' ').map(|(_, token)| token.to_owned());
                    secrets.extend(
                        token.filter(|it| names_secret(key) || it.len() >= SHORTEST_DOUBTFUL),
                    );
                    secrets.push(text);
                } else {
                    unquotable.extend(codes_in(&text).map(str::to_owned));
                    let is_own_header = zone == Zone::Headers && !is_plain_header(key);
                    unquotable.extend(is_own_header.then_some(text));
                }
            }
            Ok(rendered)
        })?;
        Ok(Rendered { document: rendered, secrets, unquotable })
    }

    /// The document as it is on any machine and any day: it has no credentials, and only `var` is
    /// rendered.
    pub fn portable(&self, document: &Yaml) -> Result<Yaml> {
        map_scalars(Zone::Tables, "", document, &mut |zone, key, yaml| {
            let written = config::text(&yaml.to_json());
            match written.contains("var(") && !written.contains("env_var") {
                _ if is_secret(zone, key, "", &written) => Ok(Json::Null),
                true => self.scalar(zone, key, yaml),
                false => Ok(yaml.to_json()),
            }
        })
    }

    fn scalar(&self, zone: Zone, key: &str, yaml: &Yaml) -> Result<Json> {
        let Context { globals, package, .. } = &**self.context;
        let rendered = self.context.render_yaml(self.file, yaml, &[]);
        if rendered.is_ok() || zone == Zone::Tables {
            return rendered;
        } else if globals.options.traffic != Traffic::Replay {
            return match globals.options.project_dir.join(Traffic::RECORDINGS).exists() {
                true => rendered.map_err(|it| {
                    it.note("`--replay` uses the recording, and needs no credentials")
                }),
                false => rendered,
            };
        }
        let offline = Context::new(globals, package, Arc::new(Offline));
        let rendered = offline.render_yaml(self.file, yaml, &[])?;
        let is_address = key == "base_url" || key == "base_path";
        let is_valid = config::text(&rendered).parse::<Url>().is_ok();
        Ok(if is_address && !is_valid { "https://unset.invalid".into() } else { rendered })
    }
}

fn map_scalars(
    zone: Zone,
    key: &str,
    yaml: &Yaml,
    map: &mut dyn FnMut(Zone, &str, &Yaml) -> Result<Json>,
) -> Result<Yaml> {
    let value = match &yaml.value {
        Shape::Scalar(_) => return Ok(from_json(yaml.line, &map(zone, key, yaml)?)),
        Shape::List(items) => Shape::List(
            items.iter().map(|item| map_scalars(zone, key, item, map)).collect::<Result<_>>()?,
        ),
        Shape::Map(entries) => Shape::Map(
            (entries.iter())
                .map(|(key, it)| Ok((key.clone(), map_scalars(zone.enter(key), key, it, map)?)))
                .collect::<Result<_>>()?,
        ),
    };
    Ok(Yaml { line: yaml.line, value })
}

fn from_json(line: u32, json: &Json) -> Yaml {
    let value = match json {
        Json::Array(items) => Shape::List(items.iter().map(|item| from_json(line, item)).collect()),
        Json::Object(entries) => Shape::Map(
            entries.iter().map(|(key, value)| (key.clone(), from_json(line, value))).collect(),
        ),
        scalar => Shape::Scalar(scalar.clone()),
    };
    Yaml { line, value }
}

fn is_secret(zone: Zone, key: &str, written: &str, text: &str) -> bool {
    if zone == Zone::Tables || SETTING_ENDINGS.iter().any(|ending| key.ends_with(ending)) {
        return false;
    }
    // Some APIs take their key as the user's name.
    let is_doubtful = match key {
        "username" => !text.contains('@'),
        _ if zone == Zone::Headers && !is_plain_header(key) => true,
        _ => may_name_secret(key) || zone >= Zone::Headers && written.contains("env_var"),
    };
    names_secret(key)
        || zone == Zone::Auth && !AUTH_SETTINGS.contains(&key)
        || is_doubtful && text.len() >= SHORTEST_DOUBTFUL
}

/// The parts of a parameter or a path that look like keys, as that of `?code=` does.
fn codes_in(text: &str) -> impl Iterator<Item = &str> {
    let is_code = |part: &&str| {
        let is_mixed = |run: &str| {
            run.contains(|c: char| c.is_ascii_digit()) && run.contains(char::is_alphabetic)
        };
        part.split(['-', '_']).any(|run| run.len() >= SHORTEST_CODE && is_mixed(run))
            || part.parse::<uuid::Uuid>().is_ok()
    };
    text.split(|c: char| !c.is_ascii_alphanumeric() && !"-_".contains(c)).filter(is_code)
}

/// Those within a URL or a path: in its user part, in its query, or put anywhere by a variable.
fn secrets_in_address(written: &str, text: &str) -> Vec<String> {
    let names = written.split("env_var").skip(1).filter_map(|it| it.split(['\'', '"']).nth(1));
    let mut secrets: Vec<_> =
        names.filter(|it| may_name_secret(it)).filter_map(|it| std::env::var(it).ok()).collect();
    secrets.retain(|secret| secret.len() >= SHORTEST_DOUBTFUL || secret == text);
    let query = text.split_once('?').map_or("", |(_, query)| query);
    let pairs = form_urlencoded::parse(query.as_bytes());
    let pairs = pairs
        .filter(|(name, value)| is_secret(Zone::Request, name, "", value) && !value.contains('{'));
    secrets.extend(pairs.map(|(_, value)| value.into_owned()));
    if let Some(url) = is_url(text).then(|| text.parse::<Url>().ok()).flatten() {
        let user = Some(url.username()).filter(|name| name.len() >= SHORTEST_DOUBTFUL);
        let decode = |it| percent_encoding::percent_decode_str(it).decode_utf8_lossy().into_owned();
        secrets.extend(url.password().or(user).map(decode));
    }
    secrets
}

//! dbt-duckdb's profile keys, and the statements that they stand for.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Map, Value as Json};

use super::held::Held;
use super::{MEMORY, file, motherduck};
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{quote_identifier, quote_literal};

const IN_MEMORY: &str = ":memory:";

/// Keys that stand for Python code, which there is none to run.
const UNSUPPORTED: [&str; 4] = ["plugins", "filesystems", "module_paths", "remote"];

/// Settings with which DuckDB writes files of the profile's choosing, or loads anyone's code.
const ACTING_SETTINGS: [&str; 5] = [
    "log_query_path",
    "logging_storage",
    "profile_output",
    "profiling_output",
    "allow_unsigned_extensions",
];

#[derive(Deserialize)]
#[serde(default)]
pub struct Profile {
    path: String,
    pub schema: String,
    database: String,
    attach: Vec<Attachment>,
    settings: Map<String, Json>,
    config_options: Map<String, Json>,
    extensions: Vec<Extension>,
    secrets: Vec<Map<String, Json>>,
    motherduck_token: Option<String>,
    /// Set if any of the databases is there.
    #[serde(skip)]
    motherduck: Option<motherduck::Options>,
}

impl Default for Profile {
    fn default() -> Self {
        Self {
            path: IN_MEMORY.to_owned(),
            schema: "main".to_owned(),
            database: String::new(),
            attach: Vec::new(),
            settings: Map::new(),
            config_options: Map::new(),
            extensions: Vec::new(),
            secrets: Vec::new(),
            motherduck_token: None,
            motherduck: None,
        }
    }
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Extension {
    Named(String),
    From { name: String, repo: String },
}

#[derive(Clone, Default, Deserialize)]
#[serde(default)]
pub struct Attachment {
    pub path: String,
    alias: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    secret: Option<String>,
    read_only: bool,
    options: Map<String, Json>,
    /// Its file, once it is attached.
    #[serde(skip)]
    pub held: Option<Arc<Held>>,
}

impl Profile {
    pub fn parse(output: &Map<String, Json>) -> Result<Self> {
        if let Some(key) = UNSUPPORTED.iter().find(|key| output.contains_key(**key)) {
            return Err(Diagnostic::error(format!("the profile key `{key}` is not supported"))
                .hint("it needs dbt-duckdb's Python; use a target without it"));
        }
        let given = output.iter().filter(|(_, value)| !value.is_null());
        let given = Json::Object(given.map(|(key, value)| (key.clone(), value.clone())).collect());
        let mut profile: Self = serde_json::from_value(given)
            .map_err(|error| Diagnostic::error(format!("the target is not valid: {error}")))?;
        if profile.database.is_empty() {
            profile.database = database_name(&profile.path).to_owned();
        }
        if profile.attachments().iter().any(Attachment::is_motherduck) {
            profile.motherduck = Some(profile.take_motherduck_options());
        }
        Ok(profile)
    }

    fn take_motherduck_options(&mut self) -> motherduck::Options {
        let mut options = motherduck::Options::from_environment();
        self.settings
            .extend(self.motherduck_token.take().map(|it| ("token".to_owned(), it.into())));
        options.take_from_settings(&mut self.config_options);
        options.take_from_settings(&mut self.settings);
        let paths = self.attach.iter_mut().map(|it| &mut it.path).chain([&mut self.path]);
        paths
            .filter(|path| motherduck::is_path(path))
            .for_each(|path| options.take_from_path(path));
        options
    }

    pub fn uses_motherduck(&self) -> bool {
        self.motherduck.is_some()
    }

    pub fn database(&self) -> &str {
        &self.database
    }

    /// What follows `?` may be a token.
    pub fn shown_path(&self) -> &str {
        self.path.split('?').next().unwrap_or_default()
    }

    pub fn file(&self) -> Option<&str> {
        (self.path != IN_MEMORY).then_some(&self.path)
    }

    pub fn attachments(&self) -> Vec<Attachment> {
        // `database` may name one of the attached databases instead of the main file.
        let elsewhere = self.attach.iter().any(|attachment| attachment.name() == self.database);
        let main = Attachment {
            path: self.path.clone(),
            alias: (!elsewhere).then(|| self.database.clone()),
            ..Attachment::default()
        };
        let is_instance = main.is_in_memory() && main.name() == MEMORY;
        (!is_instance).then_some(main).into_iter().chain(self.attach.iter().cloned()).collect()
    }

    pub fn instance_options(&self) -> impl Iterator<Item = (&str, String)> {
        let spill = self.file().filter(|file| !is_remote(file));
        let spill = spill.map(|file| ("temp_directory", format!("{file}.tmp")));
        spill.into_iter().chain(self.config_options.iter().map(|(k, v)| (k.as_str(), text(v))))
    }

    pub fn settings(&self) -> impl Iterator<Item = (&str, String)> {
        self.settings.iter().map(|(key, value)| (key.as_str(), text(value)))
    }

    /// Whether connecting does more than open what is there, and so must wait to be asked for.
    pub fn acts_when_opened(&self) -> bool {
        let is_foreign = |extension: &Extension| match extension {
            Extension::Named(name) => name.contains(['/', '.']),
            Extension::From { name, repo } => name.contains(['/', '.']) || repo != "core",
        };
        let is_new =
            |it: &Attachment| !it.path.contains([':', '=']) && file::identity(&it.path).is_none();
        let mut keys = self.settings.keys().chain(self.config_options.keys());
        self.extensions.iter().any(is_foreign)
            || self.attach.iter().any(is_new)
            || self.secrets.iter().any(|secret| secret.get("persistent") == Some(&Json::Bool(true)))
            || keys.any(|key| ACTING_SETTINGS.iter().any(|it| key.eq_ignore_ascii_case(it)))
    }

    pub fn start_statements(&self) -> Result<Vec<String>> {
        let extensions = self.extensions.iter().filter_map(|extension| {
            let (name, from) = match extension {
                Extension::Named(name) => (name, String::new()),
                Extension::From { name, repo } if repo.contains('/') => {
                    (name, format!(" from {}", quote_literal(repo)))
                }
                Extension::From { name, repo } => {
                    (name, format!(" from {}", quote_identifier(repo)))
                }
            };
            let built_in = matches!(name.as_str(), "json" | "parquet" | "icu" | "autocomplete");
            let name = quote_literal(name);
            (!built_in).then(|| format!("install {name}{from}; load {name}"))
        });
        let secrets = self.secrets.iter().enumerate().map(|(index, secret)| {
            let name =
                secret.get("name").map_or_else(|| format!("_dbt_secret_{}", index + 1), text);
            let persistent = secret.get("persistent") == Some(&Json::Bool(true));
            let fields =
                secret.iter().filter(|(key, _)| !matches!(key.as_str(), "name" | "persistent"));
            format!(
                "create or replace {} secret {} ({})",
                if persistent { "persistent" } else { "" },
                quote_identifier(&name),
                fields.map(|(key, value)| option(key, value)).collect::<Vec<_>>().join(", ")
            )
        });
        let motherduck =
            self.motherduck.as_ref().map(motherduck::Options::statements).transpose()?;
        Ok(extensions.chain(motherduck.into_iter().flatten()).chain(secrets).collect())
    }
}

impl Attachment {
    pub fn name(&self) -> &str {
        self.alias.as_deref().unwrap_or_else(|| database_name(&self.path))
    }

    pub fn is_motherduck(&self) -> bool {
        motherduck::is_path(&self.path)
    }

    pub fn is_in_memory(&self) -> bool {
        self.path == IN_MEMORY
    }

    pub fn is_gone(&self) -> bool {
        self.held.as_ref().is_some_and(|held| held.is_gone())
    }

    pub fn statement(&self) -> String {
        let named = [("type", &self.kind), ("secret", &self.secret)].into_iter();
        let options: Vec<_> = named
            .filter_map(|(key, value)| Some(format!("{key} {}", quote_literal(value.as_ref()?))))
            .chain(
                (self.read_only || file::is_read_only(&self.path)).then(|| "read_only".to_owned()),
            )
            .chain(self.options.iter().map(|(key, value)| option(key, value)))
            .collect();
        let options =
            if options.is_empty() { String::new() } else { format!("({})", options.join(", ")) };
        // MotherDuck refuses an alias for a database of one's own, even its very name.
        let is_bare = self.is_motherduck() && self.name() == database_name(&self.path);
        let alias =
            if is_bare { String::new() } else { format!("as {}", quote_identifier(self.name())) };
        format!("attach {} {alias} {options}", quote_literal(&self.path))
    }
}

pub fn is_remote(path: &str) -> bool {
    motherduck::is_path(path) || path.contains("://")
}

/// The name under which DuckDB would open `path`.
fn database_name(path: &str) -> &str {
    if path == IN_MEMORY {
        return MEMORY;
    }
    let file = path.split('?').next().and_then(|path| path.rsplit(['/', '\\', ':']).next());
    file.and_then(|file| file.split('.').find(|part| !part.is_empty())).unwrap_or("my_db")
}

pub fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

fn option(key: &str, value: &Json) -> String {
    format!("{} {}", quote_identifier(key), literal(value))
}

fn literal(value: &Json) -> String {
    match value {
        Json::String(text) => quote_literal(text),
        Json::Array(items) => {
            format!("[{}]", items.iter().map(literal).collect::<Vec<_>>().join(", "))
        }
        Json::Object(fields) => {
            let fields =
                fields.iter().map(|(k, v)| format!("{}: {}", quote_literal(k), literal(v)));
            format!("map {{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        other => other.to_string(),
    }
}

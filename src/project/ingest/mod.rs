//! `sources/*.yml`: what to ingest, in the words of dlt's declarative config.

mod backfill;
mod naming;
mod parse;
mod rest;

use std::any::Any;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use encoding_rs::Encoding;
use parking_lot::Mutex;
use serde_json::{Map, Value as Json};

pub use self::backfill::{Backfill, Bounds};
pub use self::naming::{SEPARATOR, convert_name};
pub(super) use self::parse::{is_source_file, parse};
pub use self::rest::{Auth, Client, Counter, Endpoint, Ignored, Paginator, Slot};
use crate::diagnostic::{Location, Result};
use crate::formats::csv;
use crate::formats::records::{DataType, JsonPath, Value};

pub const FOLDER: &str = "sources";

pub const STAND_IN: &str = "demo://";

/// Starts the built-in server that `demo://NAME` stands for, given that name and the project's
/// folder. Gives its URL, and what keeps it running.
pub type StandIns = fn(&str, &Path) -> Result<(String, Box<dyn Any + Send>)>;

/// Where the responses to HTTP requests come from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Traffic {
    #[default]
    Live,
    /// From the network, and they are kept.
    Record,
    /// From those that were kept.
    Replay,
}

impl Traffic {
    /// The folder where responses are kept.
    pub const RECORDINGS: &str = ".dabble-recordings";

    pub fn label(self) -> Option<&'static str> {
        match self {
            Self::Live => None,
            Self::Record => Some("recording"),
            Self::Replay => Some("replaying"),
        }
    }
}

/// What the resources of one file share.
pub struct Source {
    pub name: String,
    pub schema: String,
    /// Values that no message or recording may show.
    pub secrets: Vec<String>,
    /// Others that are sent and might grant access. Records may hold them, so they are hidden only
    /// where a server's answer is quoted.
    pub unquotable: Vec<String>,
    /// Held during a load. A source's loads take turns, as they share a rate limit and a history.
    pub turn: Mutex<()>,
}

/// One resource: where its records come from, and how they land.
pub struct Load {
    pub source: Arc<Source>,
    pub name: String,
    pub location: Location,
    /// The name of its root table.
    pub table: String,
    pub origin: Origin,
    /// One entry for each series of requests or files: the placeholders' values.
    pub for_each: Vec<Vec<(String, Value<'static>)>>,
    pub disposition: Disposition,
    /// Converted names, as are all names of columns here.
    pub primary_key: Vec<String>,
    pub merge_key: Vec<String>,
    pub hints: Vec<Hint>,
    pub contract: Contract,
    pub max_nesting: i32,
    pub incremental: Option<Incremental>,
    /// Overrides `--full-refresh`.
    pub full_refresh: Option<bool>,
    /// For how long earlier versions of its tables are kept.
    pub time_travel: Option<std::time::Duration>,
    /// dbt's `warn_after` and `error_after`.
    pub freshness: Json,
    /// Differs whenever the settings do.
    pub digest: String,
    /// What recordings are found by. It differs when the requests do, credentials aside.
    pub request_digest: String,
}

pub enum Origin {
    Rest(Box<Rest>),
    Files(Files),
    Database(Box<Query>),
}

pub struct Rest {
    pub client: Arc<Client>,
    pub endpoint: Endpoint,
    /// The resource for each of whose records it makes requests.
    pub parent: Option<Arc<Load>>,
    pub include_from_parent: Vec<String>,
    /// How many series of requests may be under way.
    pub concurrency: usize,
}

pub struct Files {
    /// Paths from the project's folder, which may be globs; or URLs. They may hold placeholders.
    pub patterns: Vec<String>,
    /// For URLs.
    pub client: Arc<Client>,
    /// Unset, each file's extension decides.
    pub format: Option<Format>,
    pub csv: csv::Options,
    pub encoding: Option<&'static Encoding>,
    pub sheet: Option<String>,
    pub data_selector: Option<JsonPath>,
    pub repeated_rows: Option<RepeatedRows>,
}

/// What `append` does with a file that starts with all the rows of an earlier one.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum RepeatedRows {
    Skip,
    Keep,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Csv,
    Tsv,
    Json,
    JsonLines,
    Parquet,
    Xlsx,
}

impl Format {
    pub const EXTENSIONS: [(&str, Self); 7] = [
        ("csv", Self::Csv),
        ("tsv", Self::Tsv),
        ("json", Self::Json),
        ("jsonl", Self::JsonLines),
        ("ndjson", Self::JsonLines),
        ("parquet", Self::Parquet),
        ("xlsx", Self::Xlsx),
    ];

    /// The format that a file's name declares.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        let (_, extension) = name.trim_end_matches(".gz").rsplit_once('.')?;
        Self::EXTENSIONS.iter().find(|(known, _)| *known == extension).map(|(_, format)| *format)
    }
}

pub struct Query {
    pub connection: tokio_postgres::Config,
    pub sql: String,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Disposition {
    Append,
    Replace,
    /// Swaps whole records: dlt's `delete-insert` and `upsert`.
    Merge,
    /// Adds only the records whose key is new.
    InsertOnly,
    Scd2,
}

/// What the source file says of one column.
#[derive(Clone, Debug)]
pub struct Hint {
    pub table: String,
    pub column: String,
    pub data_type: Option<DataType>,
    pub required: bool,
    pub hard_delete: bool,
    /// Whether the greatest value picks among the versions of a key, if this column picks.
    pub dedup_descending: Option<bool>,
}

#[derive(Clone, Copy, Debug, Default)]
pub struct Contract {
    pub tables: Mode,
    pub columns: Mode,
    pub data_type: Mode,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Mode {
    #[default]
    Evolve,
    Freeze,
    DiscardRow,
    DiscardValue,
}

pub struct Incremental {
    pub cursor_path: JsonPath,
    pub initial_value: Option<Value<'static>>,
    pub end_value: Option<Value<'static>>,
    pub lag: Option<f64>,
    pub on_missing: OnMissing,
    /// The cursor follows the least value, not the greatest.
    pub falls: bool,
    pub includes_start: bool,
    pub includes_end: bool,
    /// Whether records arrive in rising order, if their order is known.
    pub rows_rise: Option<bool>,
    /// Whether records already loaded at the cursor's own value are dropped.
    pub deduplicates: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum OnMissing {
    Raise,
    Include,
    Exclude,
}

/// A resource's node, or the `sources:` entry that describes it.
#[derive(Clone)]
pub struct LoadDetail {
    pub load: Arc<Load>,
    /// As the manifest has them.
    pub fields: Arc<Map<String, Json>>,
}

pub fn is_url(path: &str) -> bool {
    path.contains("://")
}

/// The names between braces, as in `repos/{repo}/issues`.
pub fn placeholders(text: &str) -> impl Iterator<Item = &str> {
    let names = text.split('{').skip(1).filter_map(|rest| Some(rest.split_once('}')?.0));
    names.filter(|name| {
        name.starts_with(|c: char| c.is_alphabetic() || c == '_')
            && name.chars().all(|c| c.is_alphanumeric() || "_.-@$[]".contains(c))
    })
}

impl Incremental {
    /// The column in which the cursor's value lands, if its path is a plain one.
    pub fn column(&self) -> Option<String> {
        let names: Vec<_> = self.cursor_path.keys()?.into_iter().map(convert_name).collect();
        Some(names.join(SEPARATOR))
    }
}

impl Contract {
    pub fn allows_anything(self) -> bool {
        [self.tables, self.columns, self.data_type] == [Mode::Evolve; 3]
    }
}

impl Load {
    /// Whether loading it calls nothing and loses nothing that its files do not hold.
    pub fn replaces_from_local_files(&self) -> bool {
        self.disposition == Disposition::Replace
            && matches!(&self.origin, Origin::Files(files) if !files.patterns.iter().any(|p| is_url(p)))
    }

    /// The local files that it reads, as globs from the project's folder.
    pub fn local_patterns(&self) -> Vec<String> {
        let Origin::Files(files) = &self.origin else { return Vec::new() };
        let series = self.for_each.iter().flat_map(|values| files.patterns_for(values));
        series.filter(|pattern| !is_url(pattern)).collect()
    }

    /// The folders to watch for those files.
    pub fn local_folders(&self, project_dir: &Path) -> Vec<PathBuf> {
        let patterns = self.local_patterns();
        patterns.iter().map(|pattern| project_dir.join(split_glob(pattern).0)).collect()
    }

    /// Whether it reads the file at `path`, which is absolute.
    pub fn reads(&self, project_dir: &Path, path: &Path) -> bool {
        self.local_patterns().iter().any(|pattern| {
            let (folder, rest) = split_glob(pattern);
            let inner = path.strip_prefix(project_dir.join(folder));
            inner.is_ok_and(|inner| glob(rest).is_ok_and(|glob| glob.is_match(inner)))
        })
    }

    /// A stand-in's files never change, but its API does from day to day.
    pub fn has_clock(&self) -> bool {
        self.is_synthetic() && matches!(self.origin, Origin::Rest(_))
    }

    /// Whether its records are a stand-in's.
    pub fn is_synthetic(&self) -> bool {
        match &self.origin {
            Origin::Rest(rest) => rest.client.base_url.starts_with(STAND_IN),
            Origin::Files(files) => files.client.base_url.starts_with(STAND_IN),
            Origin::Database(_) => false,
        }
    }

    /// Whether a record that is sent twice lands twice.
    pub fn appends(&self) -> bool {
        match self.disposition {
            Disposition::Append => true,
            Disposition::Merge | Disposition::InsertOnly => {
                self.primary_key.is_empty() && self.merge_key.is_empty()
            }
            Disposition::Replace | Disposition::Scd2 => false,
        }
    }

    /// The columns of one of its tables that need a value in every row.
    pub fn required(&self, table: &str) -> impl Iterator<Item = &str> {
        let keys =
            self.primary_key.iter().chain(&self.merge_key).filter(move |_| table == self.table);
        let hints = self.hints.iter().filter(move |hint| hint.required && hint.table == table);
        keys.chain(hints.map(|hint| &hint.column)).map(String::as_str)
    }

    pub fn hint(&self, table: &str, column: &str) -> Option<&Hint> {
        self.hints.iter().find(|hint| hint.table == table && hint.column == column)
    }

    /// Whether `table` is named as one of its child tables would be.
    pub fn names_child(&self, table: &str) -> bool {
        table.strip_prefix(&self.table).is_some_and(|rest| rest.starts_with(SEPARATOR))
    }
}

impl Files {
    pub fn patterns_for(&self, values: &[(String, Value<'_>)]) -> Vec<String> {
        let fill = |pattern: &String| {
            values.iter().fold(pattern.clone(), |pattern, (name, value)| {
                pattern.replace(&format!("{{{name}}}"), &value.to_string())
            })
        };
        self.patterns.iter().map(fill).collect()
    }
}

/// The folder that a pattern starts with, and the rest.
pub fn split_glob(pattern: &str) -> (&str, &str) {
    let plain = pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len());
    pattern.split_at(pattern[..plain].rfind('/').map_or(0, |slash| slash + 1))
}

pub fn glob(pattern: &str) -> Result<globset::GlobMatcher, globset::Error> {
    Ok(globset::GlobBuilder::new(pattern).literal_separator(true).build()?.compile_matcher())
}

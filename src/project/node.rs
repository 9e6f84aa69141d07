//! One thing in a project's graph.

use std::fmt;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use super::assets::AssetDetail;
use super::config::{self, Config, Materialization};
use super::files::SourceFile;
use super::ingest::{Load, LoadDetail};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::text::line_of;
use crate::template::{self, Args, Template};
use crate::warehouse::Relation;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, clap::ValueEnum)]
#[value(rename_all = "snake_case")]
pub enum Resource {
    Source,
    Seed,
    Model,
    Snapshot,
    Asset,
    Analysis,
    Test,
    UnitTest,
    Exposure,
    Metric,
    SemanticModel,
    SavedQuery,
    /// An `on-run-start` or `on-run-end` hook, or SQL that was typed.
    #[value(skip)]
    Operation,
}

impl Resource {
    /// dbt's `resource_type`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Source => "source",
            Self::Seed => "seed",
            Self::Model => "model",
            Self::Snapshot => "snapshot",
            Self::Asset => "asset",
            Self::Analysis => "analysis",
            Self::Test => "test",
            Self::UnitTest => "unit_test",
            Self::Exposure => "exposure",
            Self::Metric => "metric",
            Self::SemanticModel => "semantic_model",
            Self::SavedQuery => "saved_query",
            Self::Operation => "operation",
        }
    }

    /// The sections of `dbt_project.yml` that configure it.
    pub(super) fn config_keys(self) -> &'static [&'static str] {
        match self {
            Self::Source => &["sources"],
            Self::Seed => &["seeds"],
            Self::Model => &["models"],
            Self::Snapshot => &["snapshots"],
            Self::Analysis => &["analyses"],
            Self::Test => &["data_tests", "tests"],
            Self::UnitTest => &["unit_tests"],
            Self::Exposure => &["exposures"],
            Self::Metric => &["metrics"],
            Self::SemanticModel => &["semantic-models"],
            Self::SavedQuery => &["saved-queries"],
            Self::Asset | Self::Operation => &[],
        }
    }

    /// Whether `ref()` can name it.
    pub fn is_referable(self) -> bool {
        matches!(self, Self::Seed | Self::Model | Self::Snapshot | Self::Asset)
    }

    pub fn is_test(self) -> bool {
        matches!(self, Self::Test | Self::UnitTest)
    }
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.as_str().replace('_', " "))
    }
}

#[derive(Clone)]
pub struct Node {
    pub id: Arc<str>,
    pub resource: Resource,
    pub name: Arc<str>,
    pub fqn: Vec<String>,
    pub file: Arc<SourceFile>,
    /// Where its definition starts in `file`.
    pub line: u32,
    pub config: Config,
    /// Where it is stored, if it is stored at all.
    pub relation: Relation,
    pub code: Option<Arc<Template>>,
    pub references: Vec<Reference>,
    /// The ids of the macros that its own text called while being parsed.
    pub macros: Vec<Arc<str>>,
    pub properties: Arc<Properties>,
    pub detail: Detail,
    pub problems: Vec<Diagnostic>,
    pub(super) fingerprint: OnceLock<String>,
}

#[derive(Clone, Default)]
pub enum Detail {
    #[default]
    None,
    GenericTest(Arc<GenericTest>),
    UnitTest(Arc<UnitTest>),
    /// The fields of a source, an exposure or a part of the semantic layer, as the manifest has them.
    Fields(Arc<Map<String, Json>>),
    /// A source table that dabble itself loads.
    Load(LoadDetail),
    Asset(AssetDetail),
}

pub struct GenericTest {
    pub name: String,
    pub namespace: Option<String>,
    /// Unrendered, and without `model`.
    pub arguments: Map<String, Json>,
    pub column: Option<String>,
    pub subject: Reference,
}

pub struct UnitTest {
    pub given: Vec<Json>,
    pub expect: Json,
    pub overrides: Json,
    /// Which versions of the model to test: `include` or `exclude`.
    pub versions: Json,
}

/// What YAML says of a node besides its config and its tests.
#[derive(Clone, Default)]
pub struct Properties {
    pub file: Option<Arc<SourceFile>>,
    pub description: String,
    pub columns: Vec<ColumnSpec>,
    pub constraints: Vec<Constraint>,
    pub version: Option<Json>,
    pub latest_version: Option<Json>,
    pub deprecation_date: Option<String>,
    pub time_spine: Json,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ColumnSpec {
    pub name: String,
    pub description: String,
    pub meta: Map<String, Json>,
    pub data_type: Option<String>,
    pub constraints: Vec<Constraint>,
    pub quote: Option<bool>,
    pub config: Map<String, Json>,
    pub tags: Vec<String>,
}

impl ColumnSpec {
    /// The name as SQL spells it.
    pub fn sql_name(&self) -> String {
        if self.quote == Some(true) {
            crate::warehouse::quote_identifier(&self.name)
        } else {
            self.name.clone()
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Constraint {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: Option<String>,
    pub expression: Option<String>,
    #[serde(default = "yes")]
    pub warn_unenforced: bool,
    #[serde(default = "yes")]
    pub warn_unsupported: bool,
    /// A `ref()` or `source()` call.
    pub to: Option<String>,
    #[serde(default)]
    pub to_columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
}

fn yes() -> bool {
    true
}

/// One node's way of naming another.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    Ref {
        package: Option<String>,
        name: String,
        version: Option<String>,
    },
    Source {
        source: String,
        table: String,
    },
    Metric(String),
    /// The semantic model that has this measure.
    Measure(String),
}

impl Reference {
    pub fn model(name: &str, version: Option<&Json>) -> Self {
        Self::Ref { package: None, name: name.to_owned(), version: version.map(config::text) }
    }

    /// Reads the arguments of a call to `ref` or `source`.
    pub fn from_call(function: &str, args: &Args) -> Result<Self> {
        let version =
            args.named.get("version").or(args.named.get("v")).filter(|value| !value.is_none());
        let version = version.map(template::to_text);
        let names: Option<Vec<_>> =
            args.positional.iter().map(|name| name.as_str().map(str::to_owned)).collect();
        match (function, names.as_deref()) {
            ("ref", Some([name])) => Ok(Self::Ref { package: None, name: name.clone(), version }),
            ("ref", Some([package, name])) => {
                Ok(Self::Ref { package: Some(package.clone()), name: name.clone(), version })
            }
            ("source", Some([source, table])) => {
                Ok(Self::Source { source: source.clone(), table: table.clone() })
            }
            ("source", _) => Err(Diagnostic::error("source() takes two names")
                .hint("quote them, as in source('raw', 'orders')")),
            _ => Err(Diagnostic::error("ref() takes a name, or a package and a name")
                .hint("quote the name, as in ref('orders')")),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Ref { name, .. } | Self::Metric(name) | Self::Measure(name) => name,
            Self::Source { table, .. } => table,
        }
    }
}

/// As the user would write it.
impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ref { package, name, version } => {
                let package =
                    package.as_ref().map(|package| format!("'{package}', ")).unwrap_or_default();
                let version =
                    version.as_ref().map(|v| format!(", version='{v}'")).unwrap_or_default();
                write!(f, "ref({package}'{name}'{version})")
            }
            Self::Source { source, table } => write!(f, "source('{source}', '{table}')"),
            Self::Metric(name) => write!(f, "metric('{name}')"),
            Self::Measure(name) => write!(f, "measure '{name}'"),
        }
    }
}

impl Node {
    pub(super) fn new(resource: Resource, name: &str, file: &Arc<SourceFile>, line: u32) -> Self {
        let fqn = std::iter::once(&*file.package).chain(file.folders()).chain([name]);
        Self {
            id: format!("{}.{}.{name}", resource.as_str(), file.package).into(),
            resource,
            name: name.into(),
            fqn: fqn.map(str::to_owned).collect(),
            file: Arc::clone(file),
            line,
            config: Config::default(),
            relation: Relation::new("", "", ""),
            code: None,
            references: Vec::new(),
            macros: Vec::new(),
            properties: Arc::default(),
            detail: Detail::None,
            problems: Vec::new(),
            fingerprint: OnceLock::new(),
        }
    }

    pub fn package(&self) -> &Arc<str> {
        &self.file.package
    }

    pub fn location(&self) -> Location {
        Location::line(self.file.path.clone(), self.line)
    }

    /// Where `word` first stands in its definition, quoted for preference; or else its start.
    pub fn locate(&self, word: &str) -> Location {
        let text = &*self.file.text;
        let start: usize =
            text.split_inclusive('\n').take(self.line as usize - 1).map(str::len).sum();
        let quoted = ['\'', '"']
            .iter()
            .filter_map(|quote| text[start..].find(&format!("{quote}{word}{quote}")));
        let Some(at) = quoted.min().map(|at| at + 1).or_else(|| text[start..].find(word)) else {
            return self.location();
        };
        let before = &text[..start + at];
        let column = before.rsplit('\n').next().unwrap_or_default().chars().count() as u32 + 1;
        Location::point(self.file.path.clone(), line_of(text, start + at), column)
    }

    /// The name that people know it by.
    pub fn label(&self) -> String {
        match (self.resource, &self.properties.version) {
            (Resource::Source, _) => {
                format!("{}.{}", self.field("source_name").as_str().unwrap_or_default(), self.name)
            }
            (Resource::UnitTest, Some(version)) => {
                format!("{}_v{}", self.name, config::text(version))
            }
            (_, Some(version)) => format!("{}.v{}", self.name, config::text(version)),
            _ => self.name.to_string(),
        }
    }

    /// A setting, or else dbt's default for it.
    pub fn setting(&self, key: &str) -> &Json {
        let set = self.config.entries().get(key);
        set.or_else(|| config::defaults(self.resource).get(key)).unwrap_or(&Json::Null)
    }

    pub fn fields(&self) -> Option<&Map<String, Json>> {
        match &self.detail {
            Detail::Fields(fields) | Detail::Load(LoadDetail { fields, .. }) => Some(fields),
            _ => None,
        }
    }

    pub fn field(&self, key: &str) -> &Json {
        self.fields().and_then(|fields| fields.get(key)).unwrap_or(&Json::Null)
    }

    /// The resource that building it loads.
    pub fn load(&self) -> Option<&Arc<Load>> {
        if let Detail::Load(detail) = &self.detail { Some(&detail.load) } else { None }
    }

    pub fn materialized(&self) -> &str {
        self.setting("materialized").as_str().unwrap_or_default()
    }

    pub fn materialization(&self) -> Materialization<'_> {
        Materialization::parse(self.materialized())
    }

    pub fn is_ephemeral(&self) -> bool {
        self.resource == Resource::Model && self.materialization() == Materialization::Ephemeral
    }

    pub fn is_microbatch(&self) -> bool {
        self.materialization() == Materialization::Incremental
            && self.config.text("incremental_strategy") == Some("microbatch")
    }

    pub fn is_python(&self) -> bool {
        self.file.path.ends_with(".py")
    }

    /// Whether building it leaves something under [`Node::relation`].
    pub fn is_stored(&self) -> bool {
        self.resource.is_referable() && self.resource != Resource::Asset && !self.is_ephemeral()
    }

    /// Whether a source has a column or a query that says when it was loaded.
    pub fn tells_its_load_time(&self) -> bool {
        ["loaded_at_field", "loaded_at_query"].iter().any(|key| !self.field(key).is_null())
    }

    pub fn generic_test(&self) -> Option<&GenericTest> {
        if let Detail::GenericTest(test) = &self.detail { Some(test) } else { None }
    }

    pub fn constraints(&self) -> impl Iterator<Item = &Constraint> {
        let of_columns = self.properties.columns.iter().flat_map(|column| &column.constraints);
        self.properties.constraints.iter().chain(of_columns)
    }
}

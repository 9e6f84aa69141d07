//! One thing in a project's graph.

mod asset;
mod properties;
mod reference;
mod resource;

use std::sync::{Arc, OnceLock};

use serde_json::{Map, Value as Json};

pub use self::asset::AssetDetail;
pub use self::properties::{ColumnSpec, Constraint, Properties};
pub use self::reference::Reference;
pub use self::resource::Resource;
use super::config::{self, Config, Materialization};
use super::files::SourceFile;
use super::ingest::{Load, LoadDetail};
use crate::diagnostic::{Diagnostic, Location};
use crate::formats::text::line_of;
use crate::template::Template;
use crate::warehouse::Relation;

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

    /// Whether [`Node::relation`] names something, whoever fills it.
    pub fn has_table(&self) -> bool {
        self.is_stored() || self.resource == Resource::Source || self.produces_a_table()
    }

    /// The name under which its builds are recorded, if they are. An asset may share its table.
    pub fn recorded_as(&self) -> Option<Relation> {
        match self.resource {
            Resource::Asset => Some(Relation::new("", "_asset", &self.name)),
            _ => self.is_stored().then(|| self.relation.clone()),
        }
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

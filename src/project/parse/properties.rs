//! A YAML file of properties: patches for nodes defined elsewhere, and the nodes it defines itself.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value as Json};

use super::generic_test::Subject;
use super::{Layers, complete, loads};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::yaml::{self, Yaml};
use crate::project::context::{Context, Settings};
use crate::project::files::{Role, SourceFile};
use crate::project::node::Properties;
use crate::project::{ColumnSpec, Config, Globals, Node, Reference, Resource, config, ingest};
use crate::template::Template;

/// These are rendered later, for a node, or are not dbt's Jinja at all.
const UNRENDERED: &[&str] = &[
    "tests",
    "data_tests",
    "pre_hook",
    "post_hook",
    "pre-hook",
    "post-hook",
    "loaded_at_query",
    "filter",
    "query_params",
];

/// All that one YAML file says.
#[derive(Default)]
pub struct Declarations {
    pub nodes: Vec<Arc<Node>>,
    pub patches: Vec<Arc<Patch>>,
    pub groups: Vec<Json>,
    pub problems: Vec<Diagnostic>,
}

/// What YAML says of a model, a seed, a snapshot, an analysis or a singular test.
pub struct Patch {
    pub resource: Resource,
    pub name: String,
    /// The names of the files that may define it.
    pub stems: Vec<String>,
    pub file: Arc<SourceFile>,
    pub line: u32,
    pub config: Json,
    pub properties: Arc<Properties>,
    /// Why the entry could not be read. It makes the node a broken one.
    pub problem: Option<Diagnostic>,
}

impl Patch {
    pub fn location(&self) -> Location {
        Location::line(self.file.path.clone(), self.line)
    }
}

/// Reads one file into its [`Declarations`].
pub struct Reader<'a> {
    pub globals: &'a Arc<Globals>,
    pub file: &'a Arc<SourceFile>,
    pub context: Arc<Context>,
    pub declared: Declarations,
}

/// One named item of a list such as `models:`, both as written and as rendered.
pub struct Entry<'a> {
    pub yaml: &'a Yaml,
    pub name: String,
    pub fields: Json,
}

impl Entry<'_> {
    /// Its `config`, with the given keys from beside it laid underneath.
    pub fn config(&self, also: &[&str]) -> Json {
        let mut config = Config::default();
        for key in also.iter().filter(|key| !self.fields[**key].is_null()) {
            config.merge(key, self.fields[*key].clone());
        }
        config.merge_all(&self.fields["config"]);
        config.entries().clone().into()
    }

    pub fn text(&self, key: &str) -> Option<String> {
        self.fields.get(key).filter(|value| !value.is_null()).map(config::text)
    }
}

impl Declarations {
    /// Fails only if the file is not YAML at all.
    pub fn parse(globals: &Arc<Globals>, file: &Arc<SourceFile>) -> Result<Self> {
        file.unreadable.clone().map_or(Ok(()), Err)?;
        let document = yaml::parse(&file.path, &file.text)?;
        if ingest::is_source_file(&file.path, &document) {
            return loads::parse(globals, file, &yaml::parse_strictly(&file.path, &file.text)?);
        }
        if file.role == Role::Ingest {
            return Ok(Self::default());
        }
        if document.entries().is_empty() && !document.is_null() {
            return Err(Diagnostic::error("expected sections such as `models:` or `sources:`")
                .at(&document.location(&file.path)));
        }
        let context = Context::new(globals, &file.package, Arc::new(Settings));
        let mut reader = Reader { globals, file, context, declared: Self::default() };
        for (section, _) in document.entries() {
            if let Err(error) = reader.section(&document, section) {
                reader.declared.problems.push(error);
            }
        }
        Ok(reader.declared)
    }
}

impl Reader<'_> {
    fn section(&mut self, document: &Yaml, section: &str) -> Result<()> {
        type Read<'r> = fn(&mut Reader<'r>, &Entry<'_>) -> Result<()>;
        let (read, patched): (Read<'_>, _) = match section {
            "models" => {
                (|reader, entry| reader.patch(Resource::Model, entry), Some(Resource::Model))
            }
            "seeds" => (|reader, entry| reader.patch(Resource::Seed, entry), Some(Resource::Seed)),
            "snapshots" => {
                (|reader, entry| reader.patch(Resource::Snapshot, entry), Some(Resource::Snapshot))
            }
            "analyses" => (|reader, entry| reader.patch(Resource::Analysis, entry), None),
            "data_tests" => (|reader, entry| reader.patch(Resource::Test, entry), None),
            "sources" => (Self::source, None),
            "unit_tests" => (Self::unit_test, None),
            "exposures" => (Self::exposure, None),
            "metrics" => (Self::metric, None),
            "semantic_models" => (Self::semantic_model, None),
            "saved_queries" => (Self::saved_query, None),
            "groups" => (Self::group, None),
            "functions" => (
                |_, _| Err(Diagnostic::warning("`functions` are not supported, and are not built")),
                None,
            ),
            // Any other key may be there to hold anchors.
            _ => return Ok(()),
        };
        for yaml in document.list(&self.file.path, section)? {
            let Err(error) = self.entry(yaml).and_then(|entry| read(self, &entry)) else {
                continue;
            };
            let problem = error.at(&yaml.location(&self.file.path));
            match patched.zip(yaml.get("name").and_then(Yaml::as_str)) {
                Some((resource, name)) => {
                    let broken =
                        Patch { problem: Some(problem), ..self.blank_patch(resource, name, yaml) };
                    self.declared.patches.push(Arc::new(broken));
                }
                None => self.declared.problems.push(problem),
            }
        }
        Ok(())
    }

    pub fn entry<'y>(&self, yaml: &'y Yaml) -> Result<Entry<'y>> {
        let fields = self.context.render_yaml(&self.file.path, yaml, UNRENDERED)?;
        let name =
            fields.get("name").or(fields.get("v")).filter(|name| !name.is_null()).ok_or_else(
                || {
                    Diagnostic::error("this entry has no `name`")
                        .at(&yaml.location(&self.file.path))
                        .hint("start it with `- name: ...`")
                },
            )?;
        Ok(Entry { yaml, name: config::text(name), fields })
    }

    pub fn entries<'y>(&self, parent: &'y Yaml, key: &str) -> Result<Vec<Entry<'y>>> {
        parent.list(&self.file.path, key)?.iter().map(|yaml| self.entry(yaml)).collect()
    }

    pub fn add(&mut self, node: Node, config: &Json) {
        self.declared.nodes.push(Arc::new(complete(self.globals, node, Layers::under(config))));
    }

    fn blank_patch(&self, resource: Resource, name: &str, yaml: &Yaml) -> Patch {
        Patch {
            resource,
            name: name.to_owned(),
            stems: vec![name.to_owned()],
            file: Arc::clone(self.file),
            line: yaml.line,
            config: Json::Null,
            properties: Arc::default(),
            problem: None,
        }
    }

    fn patch(&mut self, resource: Resource, entry: &Entry<'_>) -> Result<()> {
        const ALSO_CONFIG: [&str; 4] = ["meta", "docs", "access", "group"];
        let columns = self.entries(entry.yaml, "columns")?;
        let versions = self.entries(entry.yaml, "versions")?;
        if versions.is_empty() {
            let properties = Arc::new(self.properties(entry, columns.iter())?);
            self.tests(&Subject::new(&entry.name, None), entry.yaml, columns.iter())?;
            let config = entry.config(&ALSO_CONFIG);
            if let Some(relation) =
                entry.text("relation").filter(|_| resource == Resource::Snapshot)
            {
                let mut node = Node::new(resource, &entry.name, self.file, entry.yaml.line);
                let code = format!("select * from {{{{ {relation} }}}}");
                node.code = Some(Arc::new(Template::new(self.file.path.clone(), node.line, code)));
                self.add(Node { properties, ..node }, &config);
            } else {
                let patch = Patch {
                    config,
                    properties,
                    ..self.blank_patch(resource, &entry.name, entry.yaml)
                };
                self.declared.patches.push(Arc::new(patch));
            }
            return Ok(());
        }

        let number =
            |version: &&Entry<'_>| (version.name.parse::<f64>().ok(), version.name.clone());
        let newest = versions
            .iter()
            .max_by(|a, b| number(a).partial_cmp(&number(b)).unwrap_or(std::cmp::Ordering::Equal));
        let latest =
            entry.fields.get("latest_version").or(newest.map(|newest| &newest.fields["v"]));
        for version in &versions {
            let listed = version.yaml.list(&self.file.path, "columns")?;
            let (own, rules): (Vec<_>, Vec<_>) =
                listed.iter().partition(|column| column.get("name").is_some());
            let own =
                own.into_iter().map(|column| self.entry(column)).collect::<Result<Vec<_>>>()?;
            let rule = rules.first().map_or(Json::Null, |rule| rule.to_json());
            let (included, excluded) =
                (config::strings(&rule["include"]), config::strings(&rule["exclude"]));
            let inherited = columns.iter().filter(|column| {
                (rule["include"].is_null()
                    || included
                        .iter()
                        .any(|name| ["all", "*", &column.name].contains(&name.as_str())))
                    && !excluded.contains(&column.name)
                    && own.iter().all(|own| own.name != column.name)
            });
            let all_columns = inherited.chain(&own);

            let (shared, own) = (
                self.properties(entry, all_columns.clone())?,
                self.properties(version, [].iter())?,
            );
            let properties = Properties {
                description: if own.description.is_empty() {
                    shared.description
                } else {
                    own.description
                },
                constraints: if own.constraints.is_empty() {
                    shared.constraints
                } else {
                    own.constraints
                },
                deprecation_date: own.deprecation_date.or(shared.deprecation_date),
                version: Some(version.fields["v"].clone()),
                latest_version: latest.cloned(),
                ..shared
            };
            let has_tests =
                ["tests", "data_tests"].iter().any(|key| version.yaml.get(key).is_some());
            let tested = if has_tests { version.yaml } else { entry.yaml };
            self.tests(
                &Subject::new(&entry.name, Some(&version.fields["v"])),
                tested,
                all_columns,
            )?;

            let mut stems = vec![
                version
                    .text("defined_in")
                    .unwrap_or_else(|| format!("{}_v{}", entry.name, version.name)),
            ];
            stems.extend(
                (latest.map(config::text).as_ref() == Some(&version.name))
                    .then(|| entry.name.clone()),
            );
            let mut config = Config::default();
            [entry, version].iter().for_each(|layer| config.merge_all(&layer.config(&ALSO_CONFIG)));
            let (config, properties) = (config.entries().clone().into(), Arc::new(properties));
            let blank = self.blank_patch(resource, &entry.name, version.yaml);
            self.declared.patches.push(Arc::new(Patch { stems, config, properties, ..blank }));
        }
        Ok(())
    }

    pub fn properties<'e>(
        &self,
        entry: &Entry<'_>,
        columns: impl Iterator<Item = &'e Entry<'e>>,
    ) -> Result<Properties> {
        let column = |column: &Entry<'_>| {
            let config = column.config(&["meta", "tags"]);
            Ok(ColumnSpec {
                name: column.name.clone(),
                description: column.text("description").unwrap_or_default(),
                meta: config["meta"].as_object().cloned().unwrap_or_default(),
                data_type: column.text("data_type"),
                constraints: self.typed(column, "constraints")?,
                quote: config::flag(&column.fields["quote"]),
                tags: config::strings(&config["tags"]),
                config: config.as_object().cloned().unwrap_or_default(),
            })
        };
        Ok(Properties {
            file: Some(Arc::clone(self.file)),
            description: entry.text("description").unwrap_or_default(),
            columns: columns.map(column).collect::<Result<_>>()?,
            constraints: self.typed(entry, "constraints")?,
            deprecation_date: entry.text("deprecation_date"),
            time_spine: entry.fields["time_spine"].clone(),
            ..Properties::default()
        })
    }

    fn typed<T: DeserializeOwned + Default>(&self, entry: &Entry<'_>, key: &str) -> Result<T> {
        let Some(written) = entry.yaml.get(key) else { return Ok(T::default()) };
        T::deserialize(&entry.fields[key]).map_err(|error| {
            Diagnostic::error(format!("`{key}` is not valid: {error}"))
                .at(&written.location(&self.file.path))
        })
    }

    fn group(&mut self, entry: &Entry<'_>) -> Result<()> {
        let mut fields: Map<_, _> = entry.fields.as_object().cloned().unwrap_or_default();
        fields.extend([
            ("unique_id".to_owned(), format!("group.{}.{}", self.file.package, entry.name).into()),
            ("resource_type".to_owned(), "group".into()),
            ("package_name".to_owned(), (*self.file.package).into()),
            ("original_file_path".to_owned(), self.file.path_in_package().into()),
        ]);
        self.declared.groups.push(fields.into());
        Ok(())
    }

    /// The references in calls such as `ref('orders')`, which YAML holds without braces.
    pub fn references_in(&self, node: &Node, calls: &[String]) -> Result<Vec<Reference>> {
        let code: String = calls
            .iter()
            .map(|call| format!("{{{{ {} }}}}", call.trim_matches(['{', '}', ' '])))
            .collect();
        let code = Some(Arc::new(Template::new(self.file.path.clone(), node.line, code)));
        let recorded = super::Recorder::record(
            self.globals,
            Node { code, ..node.clone() },
            super::render_code,
        );
        recorded.problems.into_iter().next().map_or(Ok(recorded.references), Err)
    }
}

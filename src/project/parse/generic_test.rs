//! Tests that YAML attaches to a node or a column, named as dbt names them.

use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use super::properties::{Entry, Reader};
use super::{Layers, complete};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml::{Shape, Yaml};
use crate::project::context::{Context, RelationValue};
use crate::project::node::Properties;
use crate::project::{Config, Detail, GenericTest, Node, Reference, Resource, config, md5};
use crate::template::{self, Template};
use crate::warehouse::quote_identifier;

/// Settings that may stand among a test's arguments.
const SETTINGS: [&str; 14] = [
    "severity",
    "tags",
    "enabled",
    "where",
    "limit",
    "warn_if",
    "error_if",
    "fail_calc",
    "store_failures",
    "store_failures_as",
    "meta",
    "database",
    "schema",
    "alias",
];

/// What is being tested.
pub struct Subject {
    pub reference: Reference,
    /// Its tests inherit these.
    pub tags: Vec<String>,
}

impl Subject {
    pub fn new(name: &str, version: Option<&Json>) -> Self {
        Self { reference: Reference::model(name, version), tags: Vec::new() }
    }
}

impl Reader<'_> {
    /// Adds the tests listed under `owner` and under each of its columns.
    pub fn tests<'e>(
        &mut self,
        subject: &Subject,
        owner: &Yaml,
        columns: impl Iterator<Item = &'e Entry<'e>>,
    ) -> Result<()> {
        for (yaml, column) in
            columns.map(|column| (column.yaml, Some(column))).chain([(owner, None)])
        {
            for key in ["data_tests", "tests"] {
                for written in yaml.list(&self.file.path, key)? {
                    match self.test(subject, column, written) {
                        Ok(node) => self.declared.nodes.push(Arc::new(node)),
                        Err(error) => self
                            .declared
                            .problems
                            .push(error.at(&written.location(&self.file.path))),
                    }
                }
            }
        }
        Ok(())
    }

    fn test(&self, subject: &Subject, column: Option<&Entry<'_>>, written: &Yaml) -> Result<Node> {
        let (kind, body) = match (&written.value, written.get("test_name").and_then(Yaml::as_str)) {
            (_, Some(kind)) => (kind, written.entries()),
            (Shape::Scalar(Json::String(kind)), _) => (kind.as_str(), [].as_slice()),
            (Shape::Map(entries), _) if entries.len() == 1 => {
                (entries[0].0.as_str(), entries[0].1.entries())
            }
            _ => {
                return Err(Diagnostic::error(
                    "a test is a name, or one name with its arguments under it",
                )
                .hint("indent the arguments further than the test's name"));
            }
        };
        let (mut arguments, mut settings, mut custom_name) = (Map::new(), Config::default(), None);
        let mut description = String::new();
        for (key, value) in body {
            let render = || self.context.render_yaml(&self.file.path, value, &[]);
            match key.as_str() {
                "test_name" => {}
                "name" => custom_name = Some(config::text(&render()?)),
                "description" => description = config::text(&render()?),
                "config" => settings.merge_all(&render()?),
                "arguments" => arguments.extend(
                    value.entries().iter().map(|(key, value)| (key.clone(), value.to_json())),
                ),
                key if SETTINGS.contains(&key) => settings.merge(key, render()?),
                _ => drop(arguments.insert(key.clone(), value.to_json())),
            }
        }
        if arguments.contains_key("model") {
            return Err(Diagnostic::error(
                "a test cannot be given `model`: that is the node under test",
            ));
        }
        let mut tags = subject.tags.clone();
        if let Some(column) = column {
            let quoted = config::flag(&column.fields["quote"]) == Some(true);
            let name = if quoted { quote_identifier(&column.name) } else { column.name.clone() };
            arguments.entry("column_name").or_insert(name.into());
            tags.extend(config::strings(&column.config(&["tags"])["tags"]));
        }
        if !tags.is_empty() {
            settings.merge("tags", tags.into());
        }

        let (namespace, name) =
            kind.split_once('.').map_or((None, kind), |(package, name)| (Some(package), name));
        let test = GenericTest {
            name: name.to_owned(),
            namespace: namespace.map(str::to_owned),
            column: column.and(arguments.get("column_name")).map(config::text),
            arguments,
            subject: subject.reference.clone(),
        };
        let name = custom_name.unwrap_or_else(|| {
            let (full, short) = test.generated_names();
            if let Some(short) = short.filter(|_| !settings.has("alias")) {
                settings.set("alias", short);
            }
            full
        });
        let mut node = Node::new(Resource::Test, &name, self.file, written.line);
        node.id = format!("{}.{}", node.id, test.id_suffix(&name)).into();
        let call = format!("{{{{ {}(**_dbt_generic_test_kwargs) }}}}", test.macro_name());
        node.code = Some(Arc::new(Template::new(self.file.path.clone(), node.line, call)));
        node.detail = Detail::GenericTest(Arc::new(test));
        if !description.is_empty() {
            node.properties = Arc::new(Properties { description, ..Properties::default() });
        }
        let over = settings.entries().clone().into();
        let mut node = complete(self.globals, node, Layers { under: &Json::Null, over: &over });
        node.references.push(subject.reference.clone());
        Ok(node)
    }
}

/// Runs the test's macro for the references and settings that it has.
pub fn render(context: &Arc<Context>, node: &Node, test: &GenericTest) -> Result<()> {
    // These two are most of a project's tests, and have neither.
    if matches!(test.name.as_str(), "not_null" | "unique")
        && test.arguments.len() == 1
        && test.column.is_some()
    {
        return context.callable(&test.macro_name()).map(|found| context.note_macro(&found));
    }
    context
        .render_generic_test(node, test, RelationValue::new(node.relation.clone(), None).into())
        .map(drop)
}

impl GenericTest {
    /// Its full name, and a shorter one for its table if that is too long.
    fn generated_names(&self) -> (String, Option<String>) {
        let prefix =
            self.namespace.as_ref().map(|package| format!("{package}_")).unwrap_or_default();
        let stem = match &self.subject {
            Reference::Source { source, table } => {
                format!("{prefix}source_{}_{source}_{table}", self.name)
            }
            Reference::Ref { name, version: Some(version), .. } => {
                format!("{prefix}{}_{name}_v{version}", self.name)
            }
            other => format!("{prefix}{}_{}", self.name, other.name()),
        };
        let mut arguments: Vec<_> = self.arguments.iter().collect();
        arguments.sort_by_key(|(key, _)| *key);
        let values = arguments.into_iter().flat_map(|(_, value)| match value {
            Json::Object(fields) => fields.values().collect(),
            Json::Array(items) => items.iter().collect(),
            lone => vec![lone],
        });
        let full = format!(
            "{stem}_{}",
            values.map(|value| as_word(&python_text(value))).collect::<Vec<_>>().join("__")
        );
        let short = (full.len() >= 64)
            .then(|| format!("{}_{}", stem.chars().take(30).collect::<String>(), md5(&full)));
        (full, short)
    }

    /// The manifest's `test_metadata`.
    pub fn metadata(&self) -> Json {
        let mut arguments = self.arguments.clone();
        arguments.insert(
            "model".to_owned(),
            format!("{{{{ get_where_subquery({}) }}}}", self.subject).into(),
        );
        json!({"name": self.name, "kwargs": arguments, "namespace": self.namespace})
    }

    /// The same ten digits as dbt's, so that its artifacts and ours can be compared.
    fn id_suffix(&self, name: &str) -> String {
        fn canonical(value: &Json) -> Json {
            match value {
                Json::Array(items) => items.iter().map(canonical).collect(),
                Json::Object(fields) => {
                    let mut sorted: Map<_, _> =
                        fields.iter().map(|(key, value)| (key.clone(), canonical(value))).collect();
                    sorted.sort_keys();
                    sorted.into()
                }
                scalar => python_text(scalar).into(),
            }
        }
        md5(&format!("{name}{}", python_text(&canonical(&self.metadata()))))[22..].to_owned()
    }
}

fn python_text(value: &Json) -> String {
    value.as_str().map_or_else(|| template::to_text(&template::from_json(value)), str::to_owned)
}

/// Turns each run of characters that a name cannot hold into one underscore.
fn as_word(text: &str) -> String {
    let is_plain = |c: &char| c.is_ascii_alphanumeric() || *c == '_';
    let characters: Vec<_> = text.chars().collect();
    let runs = characters.chunk_by(|a, b| !is_plain(a) && !is_plain(b));
    runs.map(|run| if is_plain(&run[0]) { run[0] } else { '_' }).collect()
}

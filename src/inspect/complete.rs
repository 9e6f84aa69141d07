//! What could be typed at a place in a draft.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;

use parking_lot::Mutex;

use super::{Draft, Reader};
use crate::project::{Node, Resource, config};
use crate::sql::{self, Input, Outline, jinja};
use crate::warehouse::{Column, quote_identifier};

const KEYWORDS: &str = "select from where group order by having qualify limit join left right full \
    inner cross using union all distinct with case when then else end and not null between like \
    ilike exists over partition filter asc desc exclude replace cast interval true false integer \
    bigint double decimal varchar boolean date timestamp";
const JINJA: &str = "ref source config var env_var this target is_incremental run_query log \
    adapter execute endif endfor endmacro";
const YAML: &str = "models sources seeds tables columns name description config data_tests \
    arguments unique not_null accepted_values relationships values field materialized unit_tests";

#[derive(Clone, Debug, PartialEq)]
pub struct Candidate {
    pub label: String,
    /// A column's type, a function's parameters, or what kind of thing it is.
    pub detail: String,
    /// What to write.
    pub text: String,
}

fn plain(label: impl Into<String>, detail: impl Into<String>) -> Candidate {
    let label = label.into();
    Candidate { text: label.clone(), label, detail: detail.into() }
}

fn words(list: &'static str, detail: &'static str) -> impl Iterator<Item = Candidate> {
    list.split_whitespace().map(move |word| plain(word, detail))
}

fn column(Column { name, data_type }: Column) -> Candidate {
    let is_bare = name.chars().all(sql::is_word)
        && !name.starts_with(char::is_numeric)
        && !["select", "from", "where", "group", "order", "end", "limit", "table", "to", "desc"]
            .contains(&&*name.to_lowercase());
    let text = if is_bare { name.clone() } else { quote_identifier(&name) };
    Candidate { label: name, detail: data_type.to_lowercase(), text }
}

fn source_name(node: &Node) -> String {
    config::text(node.field("source_name"))
}

impl Draft<'_> {
    /// The most likely come first, whatever of the word has been typed. Without a `reader`
    /// there are no columns and no functions.
    pub fn complete(&self, at: usize, reader: impl FnOnce() -> Option<Reader>) -> Vec<Candidate> {
        let start = sql::word_at(self.text, at).start;
        let qualifier = (self.text[..start].ends_with('.'))
            .then(|| &self.text[sql::word_at(self.text, start - 1)]);
        let mut candidates = match self.arguments(at) {
            Some(names) => names,
            None if jinja::is_in_code(self.text, at) => self.macros(qualifier),
            None if self.is_yaml() => self.yaml_names(start, reader),
            None => self.sql_names(at, qualifier, reader),
        };
        let mut seen = HashSet::new();
        candidates.retain(|candidate| seen.insert(candidate.text.clone()));
        candidates
    }

    fn nodes(&self, wanted: fn(Resource) -> bool) -> impl Iterator<Item = &Node> {
        self.project.nodes.iter().map(|node| &**node).filter(move |node| wanted(node.resource))
    }

    fn referable(&self) -> impl Iterator<Item = &Node> {
        self.nodes(Resource::is_referable).filter(|node| *node.file.path != *self.path)
    }

    /// What the draft's file read when it was last saved.
    fn saved_parents(&self) -> impl Iterator<Item = &Node> {
        let saved = self.project.indices(|node| *node.file.path == *self.path);
        saved.flat_map(|it| self.project.graph.parents(it)).map(|it| &*self.project.nodes[it])
    }

    /// The names that fit, if `at` is between the quotes of a call.
    fn arguments(&self, at: usize) -> Option<Vec<Candidate>> {
        let (call, position) = jinja::calls(self.text).find_map(|call| {
            let position =
                call.arguments.iter().position(|it| (it.start..=it.end).contains(&at))?;
            Some((call, position))
        })?;
        let sources = self.nodes(|resource| resource == Resource::Source);
        Some(match (call.function, position) {
            ("ref", _) => self.referable().map(|it| plain(&*it.name, it.materialized())).collect(),
            ("source", 0) => sources.map(|node| plain(source_name(node), "source")).collect(),
            ("source", _) => sources
                .filter(|node| source_name(node) == self.text[call.arguments[0].clone()])
                .map(|node| plain(&*node.name, "table"))
                .collect(),
            _ => (self.project.globals.root().setting("vars").as_object().into_iter().flatten())
                .map(|(name, value)| plain(name, config::text(value)))
                .collect(),
        })
    }

    fn macros(&self, package: Option<&str>) -> Vec<Candidate> {
        let (globals, own) = (&self.project.globals, self.project.name());
        let mut macros: Vec<_> = (globals.macros.all())
            .filter(|it| *it.package == *package.unwrap_or(own) && !it.block.name.contains("__"))
            .map(|definition| {
                let signature = definition.block.text.split("%}").next().unwrap_or_default();
                let parameters = signature.find('(').map_or("macro", |at| &signature[at..]);
                plain(&definition.block.name, parameters.trim_end_matches([' ', '-']))
            })
            .collect();
        macros.sort_by(|a, b| a.label.cmp(&b.label));
        if package.is_some() {
            return macros;
        }
        let packages = globals.packages.iter().skip(1).map(|it| plain(&*it.name, "package"));
        words(JINJA, "dbt").chain(macros).chain(packages).collect()
    }

    /// The columns of the node that was last named, the nodes, and YAML's own words.
    fn yaml_names(&self, start: usize, reader: impl FnOnce() -> Option<Reader>) -> Vec<Candidate> {
        let mut named = self.text[..start].lines().rev().filter_map(|it| it.split_once("name:"));
        let node = named.find_map(|(_, name)| self.referable().find(|it| *it.name == *name.trim()));
        let columns = node
            .and_then(|node| self.columns(&reader()?, &format!("select * from {}", call(node))));
        let columns = columns.into_iter().flatten().map(|it| plain(it.name, "column"));
        let nodes = self.referable().map(|node| plain(&*node.name, node.materialized()));
        if self.text[..start].trim_end().ends_with("name:") {
            columns.chain(nodes).collect()
        } else {
            words(YAML, "").chain(columns).collect()
        }
    }

    fn sql_names(
        &self,
        at: usize,
        qualifier: Option<&str>,
        reader: impl FnOnce() -> Option<Reader>,
    ) -> Vec<Candidate> {
        let outline = Outline::at(self.text, at);
        let name = |span: &Range<usize>| self.text[span.clone()].trim_matches('"');
        if outline.is_in_prose {
            return Vec::new();
        }
        if outline.wants_relation {
            let ctes = outline.ctes.iter().filter(|cte| cte.end <= at);
            let nodes = self.referable().chain(self.nodes(|it| it == Resource::Source));
            let nodes = nodes.map(|node| Candidate {
                text: call(node),
                ..plain(node.label(), node.resource.as_str())
            });
            return ctes.map(|cte| plain(name(&cte.name), "cte")).chain(nodes).collect();
        }
        let reader = reader();
        let is_meant = |input: &&Input| {
            qualifier.is_none_or(|qualifier| name(&input.name).eq_ignore_ascii_case(qualifier))
        };
        let columns = (outline.inputs.iter().filter(is_meant))
            .filter_map(|input| self.input_columns(reader.as_ref()?, &outline, input))
            .flatten()
            .map(column);
        if qualifier.is_some() {
            return columns.collect();
        }
        // The columns come before the `from` that brings them, so they may be typed first.
        let likely =
            (self.saved_parents().filter(|_| outline.inputs.is_empty())).filter_map(|parent| {
                self.columns(reader.as_ref()?, &format!("select * from {}", call(parent)))
            });
        let columns = columns.chain(likely.flatten().map(column));
        let inputs = outline.inputs.iter().map(|input| (&input.name, "table"));
        let local = (inputs.chain(outline.aliases.iter().map(|alias| (alias, "alias"))))
            .filter(|(span, _)| name(span).chars().all(sql::is_word))
            .filter(|(span, _)| !(span.start..=span.end).contains(&at))
            .map(|(span, kind)| plain(name(span), kind));
        let functions = reader.iter().flat_map(functions);
        columns.chain(local).chain(words(KEYWORDS, "")).chain(functions).collect()
    }

    /// Binds the input alone, or else behind the common table expressions that come before it.
    fn input_columns(&self, reader: &Reader, outline: &Outline, it: &Input) -> Option<Vec<Column>> {
        let query = format!("\nselect * from {} as input", &self.text[it.relation.clone()]);
        let earlier = outline.ctes.iter().rfind(|cte| cte.end <= it.relation.start);
        let prefix = earlier.filter(|_| !self.text[it.relation.start..].starts_with("{{"));
        let prefix = prefix.map_or("", |cte| &self.text[outline.statement.start..cte.end]);
        self.columns(reader, &format!("{prefix}{query}"))
    }

    fn columns(&self, reader: &Reader, query: &str) -> Option<Vec<Column>> {
        let compiled = reader.context(&self.node(self.path, query).ok()?).compile().ok()?;
        Some(reader.query(&compiled).ok()??.columns)
    }
}

/// The tag that stands for a node in SQL.
fn call(node: &Node) -> String {
    match node.resource {
        Resource::Source => format!("{{{{ source('{}', '{}') }}}}", source_name(node), node.name),
        _ => format!("{{{{ ref('{}') }}}}", node.name),
    }
}

fn functions(reader: &Reader) -> Vec<Candidate> {
    static BY_ENGINE: Mutex<BTreeMap<&str, Vec<Candidate>>> = Mutex::new(BTreeMap::new());
    let (session, dialect) = (&reader.session, reader.session.dialect);
    if let Some(known) = BY_ENGINE.lock().get(dialect.name) {
        return known.clone();
    }
    let Ok(mut all) = session.with(|connection| dialect.reading.functions(connection)) else {
        return Vec::new();
    };
    all.retain(|(name, _)| name.starts_with(|first: char| first.is_ascii_lowercase()));
    all.sort_by(|(a, _), (b, _)| (a.len(), a).cmp(&(b.len(), b)));
    let function = |(name, parameters)| plain(name, format!("({parameters})"));
    // Parsers know `coalesce`, and catalogs do not.
    let all: Vec<_> = words("coalesce", "(…)").chain(all.into_iter().map(function)).collect();
    BY_ENGINE.lock().insert(dialect.name, all.clone());
    all
}

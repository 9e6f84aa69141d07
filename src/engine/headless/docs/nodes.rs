//! What the page says of each node. It has the code as written, never as compiled, and nothing of
//! a source's client or a command's line, since any of those may hold a secret.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::markdown::to_html;
use crate::compile::{Invocation, NodeContext, Overrides, Session};
use crate::diagnostic::Result;
use crate::engine::headless::Engine;
use crate::engine::history::{History, NodeRun};
use crate::engine::ledger::{self, Record};
use crate::engine::protocol::NodeId;
use crate::engine::run::check_freshness;
use crate::project::{ColumnSpec, Node, NodeIndex, Project, Resource, config};
use crate::warehouse::{Catalogued, RelationKind};
use crate::{ingest, transform};

/// What the warehouse has to tell.
pub struct Holdings {
    pub catalog: HashMap<String, Catalogued>,
    ledger: HashMap<String, Record>,
    tests: HashMap<NodeId, NodeRun>,
    session: Arc<Session>,
    invocation: Arc<Invocation>,
}

impl Holdings {
    pub fn read(engine: &Engine) -> Result<Self> {
        let session = engine.database.open(&engine.cancel, true)?;
        let catalog = session.with(|connection| connection.catalog())?.into_iter();
        let globals = &engine.project.globals;
        Ok(Self {
            tests: History::of(&globals.options.project_dir).last_tests(&globals.target().name),
            catalog: catalog.map(|entry| (entry.listed.relation.key(), entry)).collect(),
            ledger: ledger::read(globals, &session)?,
            invocation: engine.invocation(BTreeSet::new()),
            session,
        })
    }

    fn of(&self, node: &Node) -> Option<&Catalogued> {
        self.catalog.get(&node.relation.key()).filter(|_| node.has_table())
    }

    /// A figure that the warehouse will not give is left out.
    fn measure(&self, node: &Arc<Node>, fields: &mut Json) {
        let (session, relation) = (&self.session, &node.relation);
        fields["missing"] = (node.has_table() && self.of(node).is_none()).into();
        // Counting a view would run it.
        if self.of(node).is_some_and(|entry| entry.listed.kind != RelationKind::View) {
            let counted = session.query(&format!("select count(*) from {relation}"));
            fields["rows"] = json!(counted.ok().and_then(|table| table.count()));
            fields["bytes"] = json!(session.with(|it| it.stored_bytes(relation)).ok().flatten());
        }
        let record = node.recorded_as().and_then(|name| self.ledger.get(&name.key()));
        let built = record.map(|record| record.built_at / 1000).filter(|at| *at > 0);
        let loaded = node.load().and_then(|_| ingest::last_live_load(session, node).ok()?);
        fields["modified"] = json!(built.or(loaded.map(|load| load.began_at().as_millisecond())));
        if transform::has_freshness(node) && self.of(node).is_some() {
            let cx = NodeContext::new(&self.invocation, session, node, Overrides::default());
            fields["freshness"] = check_freshness(&cx).map_or(json!({"status": "unknown"}), |it| {
                let limits = ["warn_after", "error_after"].map(|key| &it.details["criteria"][key]);
                let (status, at) = (it.verdict.as_str(), &it.details["max_loaded_at"]);
                json!({"status": status, "at": at, "limits": limits})
            });
        }
    }
}

/// The project's `__overview__` docs block.
pub fn overview(project: &Project) -> Option<String> {
    let text = project.globals.macros.doc("__overview__", &[project.name()])?;
    Some(to_html(&project.globals, text))
}

fn is_shown(node: &Node) -> bool {
    let has_a_page = !node.resource.is_test() && node.resource != Resource::Operation;
    has_a_page && node.setting("docs")["show"] != false
}

pub fn describe(
    engine: &Engine,
    selected: &BTreeSet<NodeIndex>,
    holdings: Option<&Holdings>,
) -> Result<Json> {
    let project = &engine.project;
    let shown: Vec<_> =
        selected.iter().copied().filter(|it| is_shown(&project.nodes[*it])).collect();
    let position: HashMap<_, _> =
        shown.iter().enumerate().map(|(at, index)| (*index, at)).collect();
    let mut seeds: HashMap<_, Vec<_>> = HashMap::new();
    for (seed, source) in project.seeded_sources() {
        seeds.entry(source).or_default().push(seed);
    }
    let entry = |index: &NodeIndex| {
        engine.cancel.check()?;
        let node = &project.nodes[*index];
        let parents =
            project.graph.parents(*index).chain(seeds.remove(index).into_iter().flatten());
        let tests = project.graph.children(*index).filter_map(|child| {
            let mut test = test(project, *index, child)?;
            if let Some(last) = holdings.and_then(|it| it.tests.get(&project.nodes[child].id)) {
                test["last"] =
                    json!({"status": last.status, "at": last.started_at.as_millisecond()});
            }
            Some(test)
        });
        let code = node.code.as_ref().or_else(|| node.asset()?.sql.as_ref());
        let mut fields = json!({
            "id": node.id,
            "name": node.label(),
            "resource": node.resource.as_str(),
            "kind": kind(node),
            "folder": folder(project, node),
            "path": node.file.path,
            "relation": node.has_table().then(|| node.relation.parts.join(".")),
            "description": to_html(&project.globals, &node.properties.description),
            "tags": node.config.strings("tags"),
            "parents": parents.filter_map(|parent| position.get(&parent)).collect::<Vec<_>>(),
            "columns": columns(project, node, holdings.and_then(|it| it.of(node))),
            "tests": tests.collect::<Json>(),
            "code": code.map(|code| code.text().trim()),
        });
        holdings.inspect(|holdings| holdings.measure(node, &mut fields));
        Ok(fields)
    };
    shown.iter().map(entry).collect()
}

fn kind(node: &Node) -> String {
    match node.resource {
        Resource::Model if node.is_python() => format!("python {}", node.materialized()),
        Resource::Model => node.materialized().to_owned(),
        Resource::Asset => node.script_kind().to_owned(),
        other => other.to_string(),
    }
}

fn folder(project: &Project, node: &Node) -> String {
    let package = Some(&**node.package()).filter(|package| *package != project.name());
    let folders = node.file.folders().filter(|_| node.is_stored() || node.is_ephemeral());
    match node.resource {
        Resource::Source => config::text(node.field("source_name")),
        _ => package.into_iter().chain(folders).collect::<Vec<_>>().join("/"),
    }
}

/// The stored columns, and then those that only YAML knows of.
fn columns(project: &Project, node: &Node, stored: Option<&Catalogued>) -> Json {
    let key = |spec: &'_ ColumnSpec| spec.name.to_lowercase();
    let mut specs: indexmap::IndexMap<_, _> =
        node.properties.columns.iter().map(|spec| (key(spec), spec)).collect();
    let entry = |name: &str, data_type: Option<&str>, description: &str| {
        json!({
            "name": name,
            "type": data_type,
            "description": to_html(&project.globals, description),
        })
    };
    let mut columns = Vec::new();
    for (column, comment) in stored.iter().flat_map(|entry| &entry.columns) {
        let written = specs.shift_remove(&column.name.to_lowercase()).map(|it| &it.description);
        let description = written.filter(|it| !it.is_empty()).or(comment.as_ref());
        columns.push(entry(&column.name, Some(&column.data_type), description.map_or("", |it| it)));
    }
    columns
        .extend(specs.values().map(|it| entry(&it.name, it.data_type.as_deref(), &it.description)));
    columns.into()
}

/// `child`, if it is a test of `parent`.
fn test(project: &Project, parent: NodeIndex, child: NodeIndex) -> Option<Json> {
    let node = Some(&project.nodes[child]).filter(|node| node.resource.is_test())?;
    let warns = node.config.text("severity").is_some_and(|it| it.eq_ignore_ascii_case("warn"));
    let Some(generic) = node.generic_test() else {
        let kind = if node.resource == Resource::UnitTest { "unit" } else { "singular" };
        return Some(json!({"name": node.label(), "kind": kind, "warns": warns}));
    };
    (project.subject_of(node) == Some(parent))
        .then(|| json!({"name": generic.name, "column": generic.column, "warns": warns}))
}

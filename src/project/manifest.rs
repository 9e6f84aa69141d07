//! Nodes in the form of dbt's `manifest.json`, which is also how templates see them.

use std::collections::HashMap;
use std::sync::Arc;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use rayon::prelude::*;
use serde_json::{Map, Value as Json, json};

use super::context::DBT_VERSION;
use super::{Detail, Globals, Node, NodeIndex, Project, Reference, Resource};

pub const FILE: &str = "manifest.json";
pub const RUN_RESULTS_FILE: &str = "run_results.json";
pub const FRESHNESS_FILE: &str = "sources.json";

/// The sections that hold nodes, and which of them holds a resource.
const SECTIONS: [&str; 8] = [
    "nodes",
    "sources",
    "exposures",
    "metrics",
    "semantic_models",
    "saved_queries",
    "unit_tests",
    ASSETS,
];
/// dbt would refuse a manifest that had them among its `nodes`.
const ASSETS: &str = "assets";

pub fn section(resource: Resource) -> &'static str {
    match resource {
        Resource::Source => "sources",
        Resource::Exposure => "exposures",
        Resource::Metric => "metrics",
        Resource::SemanticModel => "semantic_models",
        Resource::SavedQuery => "saved_queries",
        Resource::UnitTest => "unit_tests",
        Resource::Asset => ASSETS,
        _ => "nodes",
    }
}

/// The `metadata` that every artifact starts with. `schema` reads like `manifest/v12`.
pub fn metadata(globals: &Globals, schema: &str) -> Json {
    json!({
        "dbt_schema_version": format!("https://schemas.getdbt.com/dbt/{schema}.json"),
        "dbt_version": DBT_VERSION,
        "generated_at": timestamp(Timestamp::now()),
        "invocation_id": globals.invocation_id,
        "invocation_started_at": timestamp(globals.started_at),
        "env": custom_environment(),
    })
}

/// The environment variables that the user has marked for artifacts.
pub fn custom_environment() -> Json {
    let marked = |(name, value): (std::ffi::OsString, std::ffi::OsString)| {
        Some((
            name.to_str()?.strip_prefix("DBT_ENV_CUSTOM_ENV_")?.to_owned(),
            value.into_string().ok()?,
        ))
    };
    std::env::vars_os().filter_map(marked).collect()
}

pub fn timestamp(at: Timestamp) -> String {
    format!("{at:.6}")
}

/// A node as far as it is known before the project is linked.
pub fn draft(globals: &Globals, node: &Node) -> Json {
    let (file, properties) = (&node.file, &node.properties);
    let config = node.config.with_defaults(node.resource);
    let mut fields = Map::with_capacity(48);
    let mut set = |key: &str, value: Json| drop(fields.insert(key.to_owned(), value));
    set("name", json!(node.name));
    set("resource_type", json!(node.resource.as_str()));
    set("package_name", json!(node.package()));
    set("path", json!(file.path_in_folder()));
    set("original_file_path", json!(file.path_in_package()));
    set("unique_id", json!(node.id));
    set("fqn", json!(node.fqn));
    set("description", json!(properties.description));
    for key in ["tags", "meta", "group", "docs", "contract", "access"] {
        config.get(key).into_iter().for_each(|value| set(key, value.clone()));
    }
    set("config", config.into());
    if !node.relation.identifier().is_empty() {
        set("database", json!(node.relation.database()));
        set("schema", json!(node.relation.schema()));
        let stores_failures = node.config.flag("store_failures") == Some(true);
        let exists = node.has_table() || stores_failures;
        set("relation_name", json!(exists.then(|| node.relation.to_string())));
        set(
            "columns",
            properties.columns.iter().map(|column| (column.name.clone(), json!(column))).collect(),
        );
        let patch = properties.file.as_ref().filter(|_| node.resource != Resource::Source);
        set(
            "patch_path",
            json!(patch.map(|patch| format!("{}://{}", patch.package, patch.path_in_package()))),
        );
    }
    if matches!(section(node.resource), "nodes" | ASSETS) {
        set("alias", json!(node.relation.identifier()));
        set("raw_code", json!(node.code.as_ref().map_or("", |code| code.text().trim())));
        set("language", json!(if node.is_python() { "python" } else { "sql" }));
        let checksum =
            node.generic_test().is_none().then(|| file.checksum(&globals.options.project_dir));
        set(
            "checksum",
            json!({"name": checksum.map_or("none", |_| "sha256"), "checksum": checksum.unwrap_or_default()}),
        );
    }
    if node.resource == Resource::Model {
        set("constraints", json!(properties.constraints));
        set("time_spine", properties.time_spine.clone());
        set("version", json!(properties.version));
        set("latest_version", json!(properties.latest_version));
        set("deprecation_date", json!(properties.deprecation_date.as_deref().map(with_offset)));
    }
    if node.resource != Resource::Source {
        let (mut refs, mut sources, mut metrics) = (Vec::new(), Vec::new(), Vec::new());
        for reference in &node.references {
            match reference {
                Reference::Ref { package, name, version } => {
                    refs.push(json!({"name": name, "package": package, "version": version}))
                }
                Reference::Source { source, table } => sources.push(json!([source, table])),
                Reference::Metric(name) => metrics.push(json!([name])),
                Reference::Measure(_) => {}
            }
        }
        set("refs", refs.into());
        set("sources", sources.into());
        set("metrics", metrics.into());
        set("depends_on", json!({"macros": node.macros, "nodes": []}));
    }
    match &node.detail {
        Detail::GenericTest(test) => {
            set("column_name", json!(test.column));
            set("test_metadata", test.metadata());
        }
        Detail::UnitTest(test) => {
            set("model", json!(node.references.first().map(Reference::name)));
            set("given", json!(test.given));
            set("expect", test.expect.clone());
            set("overrides", test.overrides.clone());
        }
        Detail::Fields(_) | Detail::Load(_) => {
            node.fields().into_iter().flatten().for_each(|(key, value)| set(key, value.clone()));
        }
        Detail::None | Detail::Asset(_) => {}
    }
    fields.into()
}

pub fn node(project: &Project, index: NodeIndex) -> Json {
    let node = &project.nodes[index];
    let mut fields = draft(&project.globals, node);
    if node.resource != Resource::Source {
        fields["depends_on"]["nodes"] = ids(project, project.graph.parents(index));
    }
    if node.resource == Resource::Model {
        fields["primary_key"] = json!(project.keys(index).concat());
    }
    if let Detail::UnitTest(test) = &node.detail {
        let with_rows = |written: &Json| {
            let mut filled = written.clone();
            // A fixture that cannot be read is reported when the test runs.
            if let (Some(fields), Ok(rows)) =
                (filled.as_object_mut(), project.fixture_rows(written, node.package()))
            {
                fields.insert("rows".to_owned(), rows);
            }
            filled
        };
        fields["given"] = test.given.iter().map(with_rows).collect();
        fields["expect"] = with_rows(&test.expect);
    }
    if node.generic_test().is_some() {
        let subject = project.subject_of(node).map(|subject| &project.nodes[subject]);
        let attached = subject.filter(|subject| subject.resource != Resource::Source);
        fields["attached_node"] = json!(attached.map(|attached| &attached.id));
        fields["group"] = json!(attached.and_then(|attached| attached.config.text("group")));
    }
    fields
}

/// A date or a time in full. As in dbt, one with no offset is local.
fn with_offset(written: &str) -> String {
    let local = written.parse::<DateTime>().ok().filter(|_| written.parse::<Timestamp>().is_err());
    let local = local.and_then(|at| TimeZone::system().to_zoned_datetime(at).ok());
    local.map_or(written.to_owned(), |at| at.strftime("%Y-%m-%dT%H:%M:%S%:z").to_string())
}

fn ids(project: &Project, nodes: impl Iterator<Item = NodeIndex>) -> Json {
    nodes.map(|index| json!(project.nodes[index].id)).collect()
}

fn groups(project: &Project) -> Json {
    project
        .groups
        .iter()
        .map(|group| (super::config::text(&group["unique_id"]), group.clone()))
        .collect()
}

/// What templates see as `graph`.
pub fn graph(project: &Project) -> Json {
    let mut graph: Json = SECTIONS.iter().map(|section| (*section, json!({}))).collect();
    for (index, each) in project.nodes.iter().enumerate() {
        graph[section(each.resource)][&*each.id] = node(project, index);
    }
    graph["groups"] = groups(project);
    graph["functions"] = json!({});
    graph
}

/// The whole file. `compiled` has the SQL of the nodes that were compiled.
pub fn render(project: &Project, compiled: &HashMap<NodeIndex, Arc<str>>) -> String {
    let globals = &project.globals;
    // Each node becomes text at once, so that the whole is never held as a tree.
    let entry = |index: NodeIndex| {
        let mut fields = node(project, index);
        if let Some(sql) = compiled.get(&index) {
            fields["compiled"] = true.into();
            fields["compiled_code"] = json!(sql);
        }
        format!("{}:{fields}", json!(project.nodes[index].id))
    };
    let is_written = |name: &&str| *name != ASSETS || !project.dabble_yml.assets.is_empty();
    let sections = SECTIONS.into_iter().filter(is_written).map(|name| {
        let members: Vec<_> = project.indices(|node| section(node.resource) == name).collect();
        format!(
            "\"{name}\":{{{}}}",
            members.into_par_iter().map(entry).collect::<Vec<_>>().join(",")
        )
    });

    let mut metadata = metadata(globals, "manifest/v12");
    metadata["project_name"] = json!(project.name());
    metadata["adapter_type"] = json!(globals.target().warehouse.dialect().name);
    metadata["dabble_version"] = json!(env!("CARGO_PKG_VERSION"));
    let macros = globals.macros.all().filter_map(|found| {
        let path = found.file.as_ref()?.path_in_package();
        let fields = json!({
            "name": found.block.name, "resource_type": "macro", "package_name": found.package,
            "path": path, "original_file_path": path, "unique_id": found.id,
            "macro_sql": found.block.text,
        });
        Some((found.id.to_string(), fields))
    });
    let by_node = |relatives: &dyn Fn(NodeIndex) -> Json| -> Json {
        project
            .nodes
            .iter()
            .enumerate()
            .map(|(index, node)| (node.id.to_string(), relatives(index)))
            .collect()
    };
    let rest = [
        ("macros", macros.collect()),
        ("docs", json!({})),
        ("selectors", json!({})),
        ("groups", groups(project)),
        (
            "disabled",
            project
                .disabled
                .iter()
                .map(|node| (node.id.to_string(), json!([draft(globals, node)])))
                .collect(),
        ),
        ("parent_map", by_node(&|index| ids(project, project.graph.parents(index)))),
        ("child_map", by_node(&|index| ids(project, project.graph.children(index)))),
    ];
    let rest = rest.map(|(name, value)| format!("\"{name}\":{value}"));
    format!(
        "{{\"metadata\":{metadata},{},{}}}",
        sections.collect::<Vec<_>>().join(","),
        rest.join(",")
    )
}

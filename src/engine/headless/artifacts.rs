//! The files under `target/`, in dbt's formats.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::path::{Component, Path, PathBuf};

use serde_json::{Map, Value as Json, json};
use walkdir::WalkDir;

use super::Engine;
use crate::compile::Invocation;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::NodeResult;
use crate::formats::text;
use crate::project::{Node, NodeIndex, Resource, config, manifest};
use crate::warehouse::{Catalogued, RelationKind};

fn write(engine: &Engine, name: &str, contents: &str) -> Result<PathBuf> {
    let path = engine.project.globals.target_dir().join(name);
    text::replace(&path, contents.as_bytes()).map(|()| path)
}

fn writes_json(engine: &Engine) -> bool {
    !engine.project.globals.options.flags.no_write_json
}

pub fn write_manifest(engine: &Engine, results: &[NodeResult]) -> Result<()> {
    if !writes_json(engine) {
        return Ok(());
    }
    let compiled = results
        .iter()
        .filter_map(|result| Some((result.index, result.compiled.clone()?)))
        .collect();
    write(engine, manifest::FILE, &manifest::render(&engine.project, &compiled)).map(drop)
}

pub fn write_run(
    engine: &Engine,
    invocation: &Invocation,
    results: &[NodeResult],
    arguments: Json,
) -> Result<()> {
    write_results(engine, results.iter().map(NodeResult::to_json).collect(), arguments)?;
    write_manifest(engine, results)?;
    let folder = engine.project.globals.target_dir().join("compiled");
    let steps = results.iter().filter_map(|result| Some((result.index, result.compiled.clone()?)));
    for (index, sql) in invocation.inlined_ephemerals().into_iter().chain(steps) {
        let path = folder.join(compiled_path(&engine.project.nodes[index]));
        let write = || fs::write(&path, sql.as_bytes());
        let written = write().or_else(|_| {
            fs::create_dir_all(path.parent().unwrap_or(&folder)).and_then(|()| write())
        });
        written.map_err(|error| Diagnostic::io("write", &path, error))?;
    }
    Ok(())
}

pub fn write_results(engine: &Engine, results: Json, arguments: Json) -> Result<()> {
    if !writes_json(engine) {
        return Ok(());
    }
    let metadata = manifest::metadata(&engine.project.globals, "run-results/v6");
    let artifact = json!({
        "metadata": metadata,
        "results": results,
        "elapsed_time": engine.elapsed().as_secs_f64(),
        "args": arguments,
    });
    write(engine, manifest::RUN_RESULTS_FILE, &artifact.to_string()).map(drop)
}

/// Under the path of its file; and below that by its own name, if the file may hold several nodes.
fn compiled_path(node: &Node) -> PathBuf {
    let mut path = Path::new(&**node.package()).join(node.file.path_in_package());
    if *node.name != *node.file.stem() && node.properties.version.is_none()
        || !node.file.path.ends_with(".sql")
    {
        let name =
            if node.generic_test().is_some() { node.relation.identifier() } else { &node.name };
        path.push(format!("{name}.sql"));
    }
    confined(&path)
}

/// `path` without the parts that could lead out of the folder that it is joined to.
fn confined(path: &Path) -> PathBuf {
    path.components().filter(|part| matches!(part, Component::Normal(_))).collect()
}

pub fn write_freshness(engine: &Engine, results: &[NodeResult]) -> Result<()> {
    let entry = |result: &NodeResult| {
        let mut fields = result.to_json();
        if result.outcome.error.is_some() {
            fields["status"] = "runtime error".into();
        }
        fields
    };
    let checked: Json = results
        .iter()
        .filter(|result| result.node.resource == Resource::Source)
        .map(entry)
        .collect();
    let metadata = manifest::metadata(&engine.project.globals, "sources/v3");
    let artifact = json!({"metadata": metadata, "results": checked, "elapsed_time": engine.elapsed().as_secs_f64()});
    match &engine.freshness_file {
        Some(path) => text::replace(path, artifact.to_string().as_bytes())?,
        None if writes_json(engine) => {
            drop(write(engine, manifest::FRESHNESS_FILE, &artifact.to_string())?)
        }
        None => {}
    }
    write_manifest(engine, &[])
}

/// Copies the project's `asset-paths`, such as the images that descriptions link to.
pub fn copy_assets(engine: &Engine) -> Result<()> {
    let globals = &engine.project.globals;
    let project_dir = &globals.options.project_dir;
    for folder in config::strings(globals.root().setting("asset-paths")) {
        let files = WalkDir::new(project_dir.join(&folder))
            .into_iter()
            .flatten()
            .filter(|entry| entry.file_type().is_file());
        for file in files.collect::<Vec<_>>() {
            let contents = fs::read(file.path())
                .map_err(|error| Diagnostic::io("read", file.path(), error))?;
            let inner = confined(file.path().strip_prefix(project_dir).unwrap_or(file.path()));
            text::replace(&globals.target_dir().join(inner), &contents)?;
        }
    }
    Ok(())
}

pub fn write_catalog(
    engine: &Engine,
    selected: &BTreeSet<NodeIndex>,
    catalog: Vec<Catalogued>,
) -> Result<PathBuf> {
    let by_key: HashMap<_, _> =
        catalog.into_iter().map(|entry| (entry.listed.relation.key(), entry)).collect();
    let section = |wanted: fn(&Node) -> bool| -> Map<_, _> {
        let nodes =
            selected.iter().map(|index| &engine.project.nodes[*index]).filter(|node| wanted(node));
        nodes
            .filter_map(|node| {
                Some((node.id.to_string(), catalog_entry(node, by_key.get(&node.relation.key())?)))
            })
            .collect()
    };
    let artifact = json!({
        "metadata": manifest::metadata(&engine.project.globals, "catalog/v1"),
        "nodes": section(Node::is_stored),
        "sources": section(|node| node.resource == Resource::Source),
        "errors": null,
    });
    write(engine, "catalog.json", &artifact.to_string())
}

fn catalog_entry(node: &Node, entry: &Catalogued) -> Json {
    let [database, schema, name] = &entry.listed.relation.parts;
    let kind = if entry.listed.kind == RelationKind::View { "VIEW" } else { "BASE TABLE" };
    let columns = entry.columns.iter().zip(1..).map(|((column, comment), index)| {
        let fields = json!({
            "type": column.data_type,
            "index": index,
            "name": column.name,
            "comment": comment,
        });
        (column.name.clone(), fields)
    });
    json!({
        "unique_id": node.id,
        "metadata": {
            "type": kind, "database": database, "schema": schema, "name": name,
            "comment": entry.comment, "owner": null,
        },
        "columns": columns.collect::<Map<_, _>>(),
        "stats": {"has_stats": {
            "id": "has_stats", "label": "Has Stats?", "value": false, "include": false,
            "description": "Indicates whether there are statistics for this table",
        }},
    })
}

//! The copy of a project that a tour runs in, and the rule that keeps its writes inside it.

use std::path::{Component, Path};

use serde_json::{Map, Value as Json};

use crate::diagnostic::{Diagnostic, Result};
use crate::project::Project;

/// Within the project's own folder.
pub const FOLDER: &str = ".dabble/tour/stage";

/// By its path, so that it also holds for a `dabble` that one of the project's commands starts.
pub fn is_stage(project_dir: &Path) -> bool {
    project_dir.ends_with(FOLDER)
}

/// Fails unless all that this output of `profiles.yml` writes to is copied with the project.
pub fn check_output(name: &str, output: &Map<String, Json>) -> Result<()> {
    let attached = output.get("attach").and_then(Json::as_array).into_iter().flatten();
    let written = attached.filter(|it| it["read_only"] != true).map(|it| &it["path"]);
    let places = ["path", "external_root"].iter().filter_map(|key| output.get(*key));
    let is_local = output.get("type").is_some_and(|kind| kind == "duckdb");
    if is_local && places.chain(written).all(stays_inside) {
        return Ok(());
    }
    Err(Diagnostic::error(format!(
        "a tour runs in a copy of the project, but the target `{name}` writes outside its folder"
    ))
    .hint("add the output `tour: {type: duckdb, path: tour.duckdb}`, and pass `--target tour`"))
}

/// The same, for the target in use and for the models that write files.
pub fn check(project: &Project) -> Result<()> {
    let target = project.globals.target();
    check_output(&target.name, &target.output)?;
    match project.nodes.iter().find(|node| !stays_inside(node.config.get("location"))) {
        None => Ok(()),
        Some(node) => Err(Diagnostic::error(format!(
            "a tour runs in a copy of the project, but {} writes outside its folder",
            node.label()
        ))
        .at(&node.location())
        .hint("give it a `location` inside the project")),
    }
}

fn stays_inside(place: &Json) -> bool {
    let is_inner = |part| matches!(part, Component::Normal(_) | Component::CurDir);
    place.as_str().is_none_or(|path| {
        // A colon marks a URL or a service, and DuckDB reads `~` as the home folder.
        let is_elsewhere = path.contains(':') || path.starts_with('~');
        path == ":memory:" || !is_elsewhere && Path::new(path).components().all(is_inner)
    })
}

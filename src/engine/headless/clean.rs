//! `dabble clean`

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Loader, Options, config};

/// Deletes the project's `clean-targets`, and gives those that existed.
pub fn clean(options: Options, also_outside: bool) -> Result<Vec<PathBuf>> {
    let loader = Loader::new(Arc::new(options))?;
    let globals = loader.globals();
    let listed = Some(globals.root().setting("clean-targets")).filter(|listed| !listed.is_null());
    let project_dir = &globals.options.project_dir;
    let targets = listed.map_or(vec![globals.target_dir()], |listed| {
        config::strings(listed).iter().map(|path| project_dir.join(path)).collect()
    });
    let existing: Vec<_> = targets.iter().filter_map(|path| path.canonicalize().ok()).collect();

    let database = globals
        .target()
        .output
        .get("path")
        .and_then(Json::as_str)
        .map(|path| project_dir.join(path));
    let sources = globals.root().source_folders().map(|folder| project_dir.join(folder));
    let precious: Vec<_> = sources.filter_map(|path| path.canonicalize().ok()).collect();
    let root =
        project_dir.canonicalize().map_err(|error| Diagnostic::io("read", project_dir, error))?;
    let database = database.and_then(|path| path.canonicalize().ok());
    for path in &existing {
        let fault = if root.starts_with(path) || !also_outside && !path.starts_with(&root) {
            "is not inside the project"
        } else if precious
            .iter()
            .any(|kept| kept.starts_with(path) || path.starts_with(kept) && *kept != root)
        {
            "holds the project's own files"
        } else if database.as_ref().is_some_and(|database| database.starts_with(path)) {
            "holds the database"
        } else {
            continue;
        };
        return Err(Diagnostic::error(format!(
            "{} {fault}, so nothing was deleted",
            path.display()
        ))
        .hint("take it out of `clean-targets`"));
    }
    for path in &existing {
        let removed =
            if path.is_dir() { std::fs::remove_dir_all(path) } else { std::fs::remove_file(path) };
        removed.map_err(|error| Diagnostic::io("delete", path, error))?;
    }
    Ok(existing)
}

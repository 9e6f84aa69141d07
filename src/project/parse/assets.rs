//! Script assets as nodes.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::{Layers, complete};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::dabble_yml::{self, Asset, Script};
use crate::project::files::Files;
use crate::project::node::{AssetDetail, Properties};
use crate::project::{Detail, Globals, Node, Resource, SourceFile};
use crate::template::Template;
use crate::warehouse::Relation;

/// The assets' nodes, each kept for as long as its entry and its script are the same.
#[derive(Default)]
pub struct Assets(HashMap<String, Arc<Node>>);

impl Assets {
    /// The SQL files, which lie wherever `dabble.yml` says.
    fn scripts(&self) -> impl Iterator<Item = &Path> {
        self.0.values().filter_map(|node| match &node.asset()?.asset.script {
            Script::Sql(path) => Some(Path::new(&**path)),
            Script::Command { .. } => None,
        })
    }

    /// The folders that hold scripts, other than the project's own.
    pub fn folders(&self) -> impl Iterator<Item = PathBuf> {
        let folders = self.scripts().filter_map(Path::parent);
        folders.filter(|folder| *folder != Path::new("")).map(Path::to_owned)
    }

    pub fn are_touched_by(&self, paths: &[Arc<str>]) -> bool {
        self.scripts().any(|script| paths.iter().any(|path| script.starts_with(&**path)))
    }

    pub fn load(
        &mut self,
        globals: &Arc<Globals>,
        files: &Files,
        assets: &[Arc<Asset>],
    ) -> Vec<Arc<Node>> {
        let node = |asset: &Arc<Asset>| {
            let file = file_of(globals, files, asset);
            let is_current = |known: &&Arc<Node>| {
                known.asset().is_some_and(|detail| Arc::ptr_eq(&detail.asset, asset))
                    && file.as_ref().is_ok_and(|file| file.text == known.file.text)
                    && known.problems.is_empty()
            };
            let known = self.0.get(&asset.name).filter(is_current).cloned();
            known.unwrap_or_else(|| Arc::new(parse(globals, asset, file)))
        };
        let nodes: Vec<_> = assets.iter().map(node).collect();
        self.0 = nodes.iter().map(|node| (node.name.to_string(), Arc::clone(node))).collect();
        nodes
    }
}

/// The file that someone who wants to change the asset would open.
fn file_of(globals: &Globals, files: &Files, asset: &Asset) -> Result<Arc<SourceFile>> {
    let Script::Sql(path) = &asset.script else {
        return Ok(files.get(dabble_yml::FILE).cloned().unwrap_or_else(|| blank(globals)));
    };
    let fault = |message: String| Diagnostic::error(message).at(&asset.script_location);
    let on_disk = globals.options.project_dir.join(&**path);
    if !on_disk.is_file() {
        return Err(fault(format!("the script `{path}` does not exist"))
            .hint("paths start at the project's folder"));
    }
    if files.get(path).is_some() {
        return Err(fault(format!("`{path}` lies among the project's models, tests or macros"))
            .hint("move it to a folder of its own, such as scripts/"));
    }
    let sql = text::read(&on_disk, path)?;
    Ok(Arc::new(SourceFile::unlisted(globals.root(), Arc::clone(path), sql.into())))
}

fn blank(globals: &Globals) -> Arc<SourceFile> {
    Arc::new(SourceFile::unlisted(globals.root(), dabble_yml::FILE.into(), "".into()))
}

fn parse(globals: &Arc<Globals>, asset: &Arc<Asset>, file: Result<Arc<SourceFile>>) -> Node {
    let problem = file.as_ref().err().cloned();
    let file = file.unwrap_or_else(|_| blank(globals));
    let sql = (*file.path != *dabble_yml::FILE)
        .then(|| Arc::new(Template::new(file.path.clone(), 1, file.text.clone())));
    let line = asset.location.line.filter(|_| sql.is_none()).unwrap_or(1);
    let mut node = Node::new(Resource::Asset, &asset.name, &file, line);
    node.fqn = [&*file.package, "assets", &asset.name].map(str::to_owned).into();
    node.properties =
        Arc::new(Properties { description: asset.description.clone(), ..Properties::default() });
    node.problems.extend(problem);
    node.code.clone_from(&sql);
    let mut node = complete(globals, node, Layers::under(&asset.settings));
    node.code = None;
    node.relation = asset.produces.first().cloned().unwrap_or_else(|| Relation::new("", "", ""));
    node.detail = Detail::Asset(AssetDetail { asset: Arc::clone(asset), sql });
    node
}

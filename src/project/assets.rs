//! Script assets as nodes, and their place in the graph.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::dabble_yml::{self, Asset, Script};
use super::files::Files;
use super::node::Properties;
use super::parse::{Layers, complete};
use super::{Detail, Globals, Node, NodeIndex, Project, Reference, Resource, SourceFile};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::template::Template;
use crate::warehouse::Relation;

#[derive(Clone)]
pub struct AssetDetail {
    pub asset: Arc<Asset>,
    /// It is not the node's `code`, which stands for a query that is safe to preview.
    pub sql: Option<Arc<Template>>,
}

impl Node {
    pub fn asset(&self) -> Option<&AssetDetail> {
        if let Detail::Asset(detail) = &self.detail { Some(detail) } else { None }
    }

    pub fn is_command(&self) -> bool {
        self.asset().is_some_and(|detail| detail.asset.command_line().is_some())
    }

    /// What lists call an asset.
    pub fn script_kind(&self) -> &'static str {
        if self.is_command() { "command" } else { "script" }
    }

    /// Whether it is an asset that leaves a table under [`Node::relation`].
    pub fn produces_a_table(&self) -> bool {
        self.asset().is_some_and(|detail| !detail.asset.produces.is_empty())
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
}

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

impl Project {
    /// The node that an entry of `deps` names. A bare name means a source only if nothing else has it.
    pub(super) fn resolve_dep(&self, dep: &str) -> Result<NodeIndex> {
        let reference = match dep.split_once('.') {
            Some((source, table)) => {
                Reference::Source { source: source.to_owned(), table: table.to_owned() }
            }
            None => Reference::model(dep, None),
        };
        if let Some(found) = self.names.find(&reference, self.name(), self) {
            return Ok(found);
        }
        let is_source = |node: &Node| node.resource == Resource::Source;
        let label = |index: &NodeIndex| self.nodes[*index].label();
        match &self.indices(|node| is_source(node) && *node.name == *dep).collect::<Vec<_>>()[..] {
            [only] => Ok(*only),
            [] if self.disabled.iter().any(|node| *node.name == *dep) => {
                Err(Diagnostic::error(format!("`{dep}` in `deps` is disabled")))
            }
            [] => {
                let named =
                    self.nodes.iter().filter(|it| it.resource.is_referable() || is_source(it));
                let names: Vec<_> =
                    named.flat_map(|it| [it.name.to_string(), it.label()]).collect();
                Err(Diagnostic::error(format!("`{dep}` in `deps` names nothing in the project"))
                    .hint("name a model, seed, snapshot, asset or source table")
                    .suggest(dep, names.iter().map(String::as_str)))
            }
            several => Err(Diagnostic::error(format!("several sources have a table `{dep}`"))
                .hint(format!(
                    "write one of {}",
                    several.iter().map(label).collect::<Vec<_>>().join(", ")
                ))),
        }
    }

    /// Other nodes may name a table that an asset produces. Whatever fills it then comes before the
    /// asset and whatever reads it after, unless `deps` already says the opposite.
    pub(super) fn order_around_assets(&self, parents: &mut [Vec<NodeIndex>]) {
        let mut namesakes: Option<HashMap<String, Vec<NodeIndex>>> = None;
        for (index, node) in self.nodes.iter().enumerate() {
            for table in node.asset().iter().flat_map(|detail| &detail.asset.produces) {
                let namesakes = namesakes.get_or_insert_with(|| self.by_table());
                for other in namesakes.get(&table.key()).into_iter().flatten() {
                    if *other != index {
                        self.order_around(index, *other, parents);
                    }
                }
            }
        }
    }

    fn by_table(&self) -> HashMap<String, Vec<NodeIndex>> {
        let mut by_table: HashMap<_, Vec<_>> = HashMap::new();
        for (index, node) in self.nodes.iter().enumerate() {
            if node.has_table() {
                by_table.entry(node.relation.key()).or_default().push(index);
            }
        }
        by_table
    }

    fn order_around(&self, asset: NodeIndex, namesake: NodeIndex, parents: &mut [Vec<NodeIndex>]) {
        let node = &self.nodes[namesake];
        let only_names_it = node.resource == Resource::Source
            && node.load().is_none()
            && node.references.is_empty();
        if !only_names_it && !upstream(parents, namesake).contains(&asset) {
            add_edge(parents, namesake, asset);
        }
        let before = upstream(parents, asset);
        if !before.contains(&namesake) {
            return add_edge(parents, asset, namesake);
        }
        for reader in 0..parents.len() {
            // A unit test reads its fixtures instead.
            let reads_it = parents[reader].contains(&namesake)
                && self.nodes[reader].resource != Resource::UnitTest;
            if reads_it && !before.contains(&reader) {
                add_edge(parents, asset, reader);
            }
        }
    }
}

fn add_edge(parents: &mut [Vec<NodeIndex>], parent: NodeIndex, child: NodeIndex) {
    if !parents[child].contains(&parent) {
        parents[child].push(parent);
    }
}

/// A node and all its ancestors.
fn upstream(parents: &[Vec<NodeIndex>], node: NodeIndex) -> BTreeSet<NodeIndex> {
    let (mut reached, mut pending) = (BTreeSet::from([node]), vec![node]);
    while let Some(next) = pending.pop() {
        pending.extend(parents[next].iter().filter(|parent| reached.insert(**parent)));
    }
    reached
}

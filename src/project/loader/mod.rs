//! Reads a project, and after a change reads again only what the change touches.

mod patches;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use self::patches::{PatchIndex, unmatched, with_versions};
use super::dabble_yml::DabbleYml;
use super::files::{Files, IGNORE_FILE, Role, SourceFile};
use super::macros::Macros;
use super::parse::{self, Assets, Declarations, Patch, loads};
use super::setup::installed;
use super::{
    Globals, Node, Options, PROFILES_FILE, PROJECT_FILE, Project, Target, graph, lakehouse,
};
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::Warehouse;

const CODE_ROLES: [Role; 5] = [Role::Model, Role::Seed, Role::Snapshot, Role::Analysis, Role::Test];

pub struct Loader {
    globals: Arc<Globals>,
    files: Option<Files>,
    /// The files that any node may use. When one changes, every node is parsed again.
    shared: Option<Vec<Arc<SourceFile>>>,
    yaml_files: HashMap<Arc<str>, ParsedYaml>,
    units: HashMap<Arc<str>, Unit>,
    assets: Assets,
    dabble_yml: Option<(Arc<SourceFile>, Arc<DabbleYml>)>,
}

#[derive(Clone)]
struct ParsedYaml {
    file: Arc<SourceFile>,
    /// While the file is not valid YAML, what it said when it last was.
    declared: Arc<Declarations>,
    error: Option<Diagnostic>,
}

/// The nodes of one file, and what they were made from.
#[derive(Clone)]
struct Unit {
    file: Arc<SourceFile>,
    patches: Vec<Arc<Patch>>,
    nodes: Vec<Arc<Node>>,
}

impl Loader {
    /// Reads `dbt_project.yml` and the profile, without which there is no project.
    pub fn new(options: Arc<Options>) -> Result<Self> {
        Ok(Self {
            globals: Arc::new(Globals::read(options)?),
            files: None,
            shared: None,
            yaml_files: HashMap::new(),
            units: HashMap::new(),
            assets: Assets::default(),
            dabble_yml: None,
        })
    }

    pub fn globals(&self) -> &Arc<Globals> {
        &self.globals
    }

    /// The folders whose files make up the project.
    pub fn folders(&self) -> Vec<PathBuf> {
        let folders =
            Files::unread(&self.globals.packages).folders().into_iter().map(PathBuf::from);
        let folders = folders.chain(self.assets.folders());
        folders.map(|folder| self.globals.options.project_dir.join(folder)).collect()
    }

    /// Whether a change to `path` calls for a new loader.
    pub fn is_setup_file(&self, path: &Path) -> bool {
        let folder = self.globals.options.project_dir.join(self.globals.root().packages_folder());
        [PROJECT_FILE, PROFILES_FILE, IGNORE_FILE].iter().any(|name| path.ends_with(name))
            || installed::LISTS.iter().any(|name| path.ends_with(name))
            || path == folder
            || path.parent() == Some(&folder)
    }

    /// Keeps the open warehouse of an earlier loader, if the target is still the same.
    pub fn inherit_target(&mut self, earlier: &Self) {
        let (old, new) = (earlier.globals.target(), self.globals.target());
        if (&old.name, &old.output) == (&new.name, &new.output) {
            Arc::make_mut(&mut self.globals).target = Some(Arc::clone(old));
        }
    }

    /// Reaches the target through a warehouse that is already open.
    pub fn use_warehouse(&mut self, warehouse: Arc<dyn Warehouse>) {
        let target = Target { warehouse, ..Target::clone(self.globals.target()) };
        Arc::make_mut(&mut self.globals).target = Some(Arc::new(target));
    }

    /// Takes note of changed files or folders, and says whether the project is any different.
    pub fn refresh(&mut self, paths: &[Arc<str>]) -> bool {
        let project_dir = &self.globals.options.project_dir;
        self.files
            .as_mut()
            .is_none_or(|files| files.refresh(project_dir, paths.iter().map(|path| &**path)))
            || self.assets.are_touched_by(paths)
    }

    pub fn load(&mut self) -> Project {
        let files = (self.files.take()).unwrap_or_else(|| {
            Files::scan(&self.globals.options.project_dir, &self.globals.packages)
        });
        self.index_macros(&files);
        let yaml_files = self.parse_yaml(&files);
        let mut problems = Vec::from_iter(installed::shortfall(&self.globals));
        problems.extend(self.globals.root().unsupported());
        problems.extend(self.globals.macros.problems.iter().cloned());
        problems.extend(
            yaml_files
                .iter()
                .flat_map(|parsed| parsed.error.iter().chain(&parsed.declared.problems))
                .cloned(),
        );

        let dabble_yml = self.parse_dabble_yml(&files, &mut problems);

        let patches: Vec<_> =
            yaml_files.iter().flat_map(|parsed| &parsed.declared.patches).collect();
        let mut nodes = self.parse_code(&files, &patches, &mut problems);
        for node in yaml_files.iter().flat_map(|parsed| &parsed.declared.nodes) {
            nodes.extend(with_versions(node, &patches));
        }
        let hooks =
            self.globals.packages.iter().flat_map(|package| parse::hooks(&self.globals, package));
        nodes.extend(hooks.map(Arc::new));
        nodes.extend(self.assets.load(&self.globals, &files, &dabble_yml.assets));
        loads::attach(&self.globals, &mut nodes, &mut problems);
        lakehouse::attach(&self.globals, &mut nodes);

        // A file that could not be read may hold the nodes that a path is meant for.
        if !problems.iter().any(Diagnostic::is_error) {
            problems.extend(self.globals.root().unused_paths(&nodes));
        }

        let groups = yaml_files.iter().flat_map(|parsed| parsed.declared.groups.clone()).collect();
        let fixtures = files.with_role(&[Role::Fixture]);
        self.files = Some(files);
        let project = graph::link(Arc::clone(&self.globals), nodes, groups, fixtures, problems);
        let mut project = Project { dabble_yml, ..project };
        project.problems.extend(project.tour_warnings());
        project
    }

    /// While the file is not valid YAML, gives what it said when it last was.
    fn parse_dabble_yml(
        &mut self,
        files: &Files,
        problems: &mut Vec<Diagnostic>,
    ) -> Arc<DabbleYml> {
        match files.with_role(&[Role::DabbleYml]).pop() {
            None => self.dabble_yml = None,
            Some(file) if self.dabble_yml.as_ref().is_some_and(|it| Arc::ptr_eq(&it.0, &file)) => {}
            Some(file) => match DabbleYml::parse(&self.globals, &file) {
                Ok(parsed) => self.dabble_yml = Some((file, Arc::new(parsed))),
                Err(error) => problems.push(error),
            },
        }
        let parsed = self.dabble_yml.as_ref().map(|(_, it)| Arc::clone(it)).unwrap_or_default();
        problems.extend(parsed.problems.iter().cloned());
        problems.extend(parsed.missing_programs(&self.globals));
        parsed
    }

    fn index_macros(&mut self, files: &Files) {
        let shared = files.with_role(&[Role::Macro, Role::Docs, Role::Fixture]);
        if self.shared.as_ref().is_some_and(|old| are_same(old, &shared)) {
            return;
        }
        let macros = Macros::index(
            &files.with_role(&[Role::Macro, Role::Docs]),
            self.globals.target().warehouse.dialect(),
        );
        Arc::make_mut(&mut self.globals).macros = Arc::new(macros);
        self.shared = Some(shared);
        self.yaml_files.retain(|_, parsed| parsed.error.is_some());
        self.units.clear();
        self.dabble_yml = None;
    }

    fn parse_yaml(&mut self, files: &Files) -> Vec<ParsedYaml> {
        let parse = |file: Arc<SourceFile>| match self.yaml_files.get(&file.path) {
            Some(known) if Arc::ptr_eq(&known.file, &file) => known.clone(),
            known => match Declarations::parse(&self.globals, &file) {
                Ok(declared) => ParsedYaml { file, declared: Arc::new(declared), error: None },
                Err(error) => {
                    let declared =
                        known.map(|known| Arc::clone(&known.declared)).unwrap_or_default();
                    ParsedYaml { file, declared, error: Some(error) }
                }
            },
        };
        let parsed: Vec<_> =
            files.with_role(&[Role::Properties, Role::Ingest]).into_par_iter().map(parse).collect();
        self.yaml_files =
            parsed.iter().map(|parsed| (parsed.file.path.clone(), parsed.clone())).collect();
        parsed
    }

    fn parse_code(
        &mut self,
        files: &Files,
        patches: &[&Arc<Patch>],
        problems: &mut Vec<Diagnostic>,
    ) -> Vec<Arc<Node>> {
        let files = files.with_role(&CODE_ROLES);
        let index = PatchIndex::new(patches, &files, problems);
        let parse = |file: &Arc<SourceFile>| {
            let resource = file.role.resource()?;
            let patches = index.for_file(&self.globals, resource, file);
            let known = self.units.get(&file.path);
            if let Some(known) = known.filter(|known| {
                Arc::ptr_eq(&known.file, file) && are_same(&known.patches, &patches)
            }) {
                return Some(known.clone());
            }
            let patch = |name: &str| {
                patches
                    .iter()
                    .find(|patch| patch.stems.iter().any(|stem| stem == name))
                    .map(Arc::as_ref)
            };
            let mut nodes = parse::parse_file(&self.globals, file, resource, patch);
            // A typo in the Jinja hides a node's references, but should not tear it from the graph.
            for (node, before) in nodes.iter_mut().zip(known.iter().flat_map(|known| &known.nodes))
            {
                if node.problems.iter().any(Diagnostic::is_error) {
                    node.references.clone_from(&before.references);
                }
            }
            Some(Unit {
                file: Arc::clone(file),
                patches,
                nodes: nodes.into_iter().map(Arc::new).collect(),
            })
        };
        let units: Vec<_> = files.par_iter().filter_map(parse).collect();
        let nodes: Vec<_> = units.iter().flat_map(|unit| unit.nodes.clone()).collect();

        problems.extend(unmatched(patches, &nodes));
        self.units = units.into_iter().map(|unit| (unit.file.path.clone(), unit)).collect();
        nodes
    }
}

fn are_same<T>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

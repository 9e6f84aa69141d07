//! Reads a project, and after a change reads again only what the change touches.

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rayon::prelude::*;

use super::assets::Assets;
use super::context::{Context, Globals, Settings};
use super::dabble_yml::DabbleYml;
use super::files::{Files, IGNORE_FILE, Role, SourceFile};
use super::macros::Macros;
use super::package::{PROJECT_FILE, Package};
use super::parse::{self, Patch, Schema};
use super::profile::{PROFILES_FILE, Target};
use super::{Node, Options, Project, Resource, installed, link, loads};
use crate::diagnostic::{Diagnostic, Result, WarningName};
use crate::warehouse::Warehouse;

const CODE_ROLES: [Role; 5] = [Role::Model, Role::Seed, Role::Snapshot, Role::Analysis, Role::Test];

pub struct Loader {
    globals: Arc<Globals>,
    files: Option<Files>,
    /// The files that any node may use. When one changes, every node is parsed again.
    shared: Option<Vec<Arc<SourceFile>>>,
    schemas: HashMap<Arc<str>, ParsedSchema>,
    units: HashMap<Arc<str>, Unit>,
    assets: Assets,
    dabble_yml: Option<(Arc<SourceFile>, Arc<DabbleYml>)>,
}

#[derive(Clone)]
struct ParsedSchema {
    file: Arc<SourceFile>,
    /// While the file is not valid YAML, what it said when it last was.
    schema: Arc<Schema>,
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
        let folder = &options.project_dir;
        let credentials = Context::for_credentials(Arc::clone(&options))?;
        let mut globals = Globals::clone(&credentials.globals);
        let (file, raw) = Package::read_raw(folder, "")?;
        let name = Package::name_in(&file, &raw, &credentials)?;
        let profile = raw
            .get("profile")
            .map(|profile| credentials.render_yaml_text(&file, profile))
            .transpose()?;
        globals.target = Some(Arc::new(Target::load(
            &options,
            &name,
            profile.as_deref().unwrap_or(&name),
            &credentials,
        )?));

        let settings = |globals: &Globals| {
            Context::new(&Arc::new(globals.clone()), &"".into(), Arc::new(Settings))
        };
        let root = Arc::new(Package::new(String::new(), file, raw, &settings(&globals))?);
        globals.packages.push(Arc::clone(&root));
        let context = settings(&globals);
        for installed in installed::folders(folder, root.packages_folder()) {
            let (file, raw) = Package::read_raw(folder, &installed)?;
            globals.packages.push(Arc::new(Package::new(installed, file, raw, &context)?));
        }
        let (flags, configured) =
            (&mut Arc::make_mut(&mut globals.options).flags, root.setting("flags"));
        flags.fail_fast |= configured["fail_fast"] == true && !flags.no_fail_fast;
        flags.no_write_json |= configured["write_json"] == false;
        // What the command line says of warnings replaces all that the project says.
        if !flags.warn_error && flags.warning_rules.is_none() {
            flags.warn_error = configured["warn_error"] == true;
            flags.warning_rules = root.warning_rules()?;
        }
        Ok(Self {
            globals: Arc::new(globals),
            files: None,
            shared: None,
            schemas: HashMap::new(),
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
        let schemas = self.parse_schemas(&files);
        let mut problems = Vec::from_iter(installed::shortfall(&self.globals));
        problems.extend(self.globals.root().unsupported());
        problems.extend(self.globals.macros.problems.iter().cloned());
        problems.extend(
            schemas
                .iter()
                .flat_map(|parsed| parsed.error.iter().chain(&parsed.schema.problems))
                .cloned(),
        );

        let dabble_yml = self.parse_dabble_yml(&files, &mut problems);

        let patches: Vec<_> = schemas.iter().flat_map(|parsed| &parsed.schema.patches).collect();
        let mut nodes = self.parse_code(&files, &patches, &mut problems);
        for node in schemas.iter().flat_map(|parsed| &parsed.schema.nodes) {
            nodes.extend(with_versions(node, &patches));
        }
        let hooks =
            self.globals.packages.iter().flat_map(|package| parse::hooks(&self.globals, package));
        nodes.extend(hooks.map(Arc::new));
        nodes.extend(self.assets.load(&self.globals, &files, &dabble_yml.assets));
        loads::attach(&self.globals, &mut nodes, &mut problems);
        super::lakehouse::attach(&self.globals, &mut nodes);

        // A file that could not be read may hold the nodes that a path is meant for.
        if !problems.iter().any(Diagnostic::is_error) {
            problems.extend(self.globals.root().unused_paths(&nodes));
        }

        let groups = schemas.iter().flat_map(|parsed| parsed.schema.groups.clone()).collect();
        let fixtures = files.with_role(&[Role::Fixture]);
        self.files = Some(files);
        let project = link::link(Arc::clone(&self.globals), nodes, groups, fixtures, problems);
        Project { dabble_yml, ..project }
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
        self.schemas.retain(|_, parsed| parsed.error.is_some());
        self.units.clear();
        self.dabble_yml = None;
    }

    fn parse_schemas(&mut self, files: &Files) -> Vec<ParsedSchema> {
        let parse = |file: Arc<SourceFile>| match self.schemas.get(&file.path) {
            Some(known) if Arc::ptr_eq(&known.file, &file) => known.clone(),
            known => match Schema::parse(&self.globals, &file) {
                Ok(schema) => ParsedSchema { file, schema: Arc::new(schema), error: None },
                Err(error) => {
                    let schema = known.map(|known| Arc::clone(&known.schema)).unwrap_or_default();
                    ParsedSchema { file, schema, error: Some(error) }
                }
            },
        };
        let parsed: Vec<_> =
            files.with_role(&[Role::Properties, Role::Ingest]).into_par_iter().map(parse).collect();
        self.schemas =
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

        let defined: HashSet<_> = nodes.iter().map(|node| &*node.name).collect();
        problems.extend(patches.iter().filter(|patch| !defined.contains(&*patch.name)).map(
            |patch| {
                Diagnostic::warning(format!(
                    "there is no {} named `{}` for these properties",
                    patch.resource, patch.name
                ))
                .named(WarningName::NoNodeForYamlKey)
                .at(&patch.location())
                .suggest(&patch.name, defined.iter().copied())
            },
        ));
        self.units = units.into_iter().map(|unit| (unit.file.path.clone(), unit)).collect();
        nodes
    }
}

/// Finds the YAML that describes a file.
struct PatchIndex<'a> {
    by_stem: HashMap<&'a str, Vec<&'a Arc<Patch>>>,
    snapshots: Vec<Arc<Patch>>,
    /// Each file by its package and stem.
    defined: HashMap<(&'a str, &'a str), &'a Arc<SourceFile>>,
}

impl<'a> PatchIndex<'a> {
    fn new(
        patches: &[&'a Arc<Patch>],
        files: &'a [Arc<SourceFile>],
        problems: &mut Vec<Diagnostic>,
    ) -> Self {
        let defined: HashMap<_, _> =
            files.iter().map(|file| ((&*file.package, file.stem()), file)).collect();
        let mut by_stem: HashMap<_, Vec<&Arc<Patch>>> = HashMap::with_capacity(patches.len());
        for patch in patches {
            let stem = patch
                .stems
                .iter()
                .find(|stem| defined.contains_key(&(&*patch.file.package, stem.as_str())));
            let same_stem = by_stem.entry(stem.unwrap_or(&patch.stems[0]).as_str()).or_default();
            let is_twin = |other: &&&Arc<Patch>| {
                (other.resource, &other.file.package) == (patch.resource, &patch.file.package)
            };
            if let Some(first) = same_stem.iter().find(is_twin) {
                problems.push(
                    Diagnostic::error(format!(
                        "the {} `{}` is described twice",
                        patch.resource, patch.name
                    ))
                    .at(&patch.location())
                    .hint(format!("merge this entry with the one at {}", first.location())),
                );
            }
            same_stem.push(patch);
        }
        let snapshots = patches.iter().filter(|patch| patch.resource == Resource::Snapshot);
        Self { by_stem, snapshots: snapshots.map(|patch| Arc::clone(patch)).collect(), defined }
    }

    fn for_file(
        &self,
        globals: &Globals,
        resource: Resource,
        file: &SourceFile,
    ) -> Vec<Arc<Patch>> {
        // A snapshot's name is known only once its file has been parsed.
        if resource == Resource::Snapshot {
            return self.snapshots.clone();
        }
        // dbt lets a seed be described under `models:`, and a package's node by another package.
        let fits = |patch: &&&Arc<Patch>| {
            patch.resource == resource || patch.resource.is_referable() && resource.is_referable()
        };
        let candidates = self.by_stem.get(file.stem()).into_iter().flatten().filter(fits);
        let own = candidates.clone().find(|patch| patch.file.package == file.package);
        // A package's YAML passes to a node that replaces one that the root project has disabled.
        let is_free = |patch: &&&Arc<Patch>| {
            self.defined.get(&(&*patch.file.package, file.stem())).is_none_or(|described| {
                let mut node = Node::new(patch.resource, file.stem(), described, 1);
                globals.root().configure(&mut node.config, node.resource, &node.fqn);
                !node.config.is_enabled()
            })
        };
        let foreign = || candidates.clone().find(is_free);
        own.or_else(foreign).map(|patch| Arc::clone(patch)).into_iter().collect()
    }
}

/// A unit test of a versioned model stands for one test of each version.
fn with_versions(node: &Arc<Node>, patches: &[&Arc<Patch>]) -> Vec<Arc<Node>> {
    let tested = node.references.first().filter(|_| node.resource == Resource::UnitTest);
    let of_model = tested
        .into_iter()
        .flat_map(|model| patches.iter().filter(|patch| patch.name == model.name()));
    let versions: Vec<_> = of_model.filter_map(|patch| patch.properties.version.as_ref()).collect();
    if versions.is_empty() {
        return vec![Arc::clone(node)];
    }
    versions.into_iter().filter_map(|version| node.for_version(version)).map(Arc::new).collect()
}

fn are_same<T>(a: &[Arc<T>], b: &[Arc<T>]) -> bool {
    a.len() == b.len() && a.iter().zip(b).all(|(a, b)| Arc::ptr_eq(a, b))
}

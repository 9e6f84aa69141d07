//! One `dbt_project.yml`: the user's own, or an installed package's.

use std::path::Path;
use std::sync::Arc;

use clap::ValueEnum;
use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Location, Result, WarningName};
use crate::formats::text;
use crate::formats::yaml::{self, Shape, Yaml};
use crate::project::WarningRules;
use crate::project::config::{Config, strings};
use crate::project::context::Context;
use crate::project::files::Role;
use crate::project::node::{Node, Resource};
use crate::warehouse::{Parts, Relation};

pub const PROJECT_FILE: &str = "dbt_project.yml";

/// These are rendered later, for a node.
const UNRENDERED: &[&str] = &[
    "vars",
    "on-run-start",
    "on-run-end",
    "query-comment",
    "pre-hook",
    "post-hook",
    "pre_hook",
    "post_hook",
    "loaded_at_query",
];

/// Each key that lists folders, with its default. A file belongs to the first that can take it.
const SEARCHED: [(&str, &str, Role); 7] = [
    ("macro-paths", "macros", Role::Macro),
    ("test-paths", "tests", Role::Test),
    ("snapshot-paths", "snapshots", Role::Snapshot),
    ("analysis-paths", "analyses", Role::Analysis),
    ("model-paths", "models", Role::Model),
    ("seed-paths", "seeds", Role::Seed),
    ("docs-paths", "models", Role::Docs),
];

/// Fails unless `folder` is a project's.
pub fn require_project(folder: &Path) -> Result<()> {
    if folder.join(PROJECT_FILE).exists() {
        return Ok(());
    }
    let message = format!("{} is not a project: it has no {PROJECT_FILE}", folder.display());
    Err(Diagnostic::error(message)
        .hint("pass `--project-dir`, start one with `dabble init`, or try `dabble demo`"))
}

pub struct Package {
    pub name: Arc<str>,
    /// Relative to the root project: empty for that, and otherwise ending in `/`.
    pub folder: String,
    pub file: Arc<str>,
    pub(in crate::project) raw: Yaml,
    settings: Json,
}

impl Package {
    pub(in crate::project) fn read_raw(
        project_dir: &Path,
        folder: &str,
    ) -> Result<(Arc<str>, Yaml)> {
        let file: Arc<str> = format!("{folder}{PROJECT_FILE}").into();
        let raw = yaml::parse(&file, &text::read(&project_dir.join(&*file), &file)?)?;
        Ok((file, raw))
    }

    pub(in crate::project) fn name_in(
        file: &Arc<str>,
        raw: &Yaml,
        context: &Arc<Context>,
    ) -> Result<String> {
        let name = raw.get("name").ok_or_else(|| {
            Diagnostic::error("the project has no name")
                .at(&Location::file(file.clone()))
                .hint("add `name: my_project`")
        })?;
        context.render_yaml_text(file, name)
    }

    pub(in crate::project) fn new(
        folder: String,
        file: Arc<str>,
        raw: Yaml,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let name = Self::name_in(&file, &raw, context)?.into();
        let settings = context.render_yaml(&file, &raw, UNRENDERED)?;
        Ok(Self { name, folder, file, raw, settings })
    }

    /// A warning about a key that would change what dbt does, but does nothing here.
    pub(in crate::project) fn unsupported(&self) -> Option<Diagnostic> {
        let warning = Diagnostic::warning("`query-comment` is not supported, and has no effect");
        Some(warning.at(&self.raw.get("query-comment")?.location(&self.file)))
    }

    pub(in crate::project) fn warning_rules(&self) -> Result<Option<WarningRules>> {
        const KEY: &str = "warn_error_options";
        let written = self.raw.get("flags").and_then(|flags| flags.get(KEY));
        let parse = |written: &Yaml| {
            WarningRules::parse(&self.settings["flags"][KEY])
                .map_err(|error| error.at(&written.location(&self.file)))
        };
        written.filter(|written| !written.is_null()).map(parse).transpose()
    }

    /// A warning for each path that has settings but leads to no node.
    pub(in crate::project) fn unused_paths(&self, nodes: &[Arc<Node>]) -> Vec<Diagnostic> {
        let mut warnings = Vec::new();
        // A project that has no models yet has nothing to misspell.
        if nodes.iter().all(|node| node.resource != Resource::Model) {
            return warnings;
        }
        for resource in Resource::value_variants() {
            for key in resource.config_keys() {
                let Some(section) = self.raw.get(key) else { continue };
                let nodes = nodes.iter().filter(|node| node.resource == *resource);
                let fqns: Vec<_> = nodes.map(|node| &node.fqn[..]).collect();
                self.find_unused(key, section, &fqns, &mut warnings);
            }
        }
        warnings
    }

    /// `fqns` are what is left of the names of the nodes under `level`.
    fn find_unused(&self, path: &str, level: &Yaml, fqns: &[&[String]], out: &mut Vec<Diagnostic>) {
        for (name, inner) in level.entries().iter().filter(|entry| is_folder(entry)) {
            let path = format!("{path}.{name}");
            let below = fqns.iter().filter_map(|fqn| fqn.strip_prefix(std::slice::from_ref(name)));
            let below: Vec<_> = below.collect();
            if below.is_empty() && !inner.entries().iter().all(is_folder) {
                let known = fqns.iter().filter_map(|fqn| Some(fqn.first()?.as_str()));
                let warning =
                    Diagnostic::warning(format!("the configuration path `{path}` is unused"));
                let warning = warning.named(WarningName::UnusedResourceConfigPath);
                out.push(warning.at(&inner.location(&self.file)).suggest(name, known));
            } else {
                self.find_unused(&path, inner, &below, out);
            }
        }
    }

    pub fn setting(&self, key: &str) -> &Json {
        &self.settings[key]
    }

    /// The folders to search, relative to the package, each with what it is searched for.
    pub(in crate::project) fn searched(&self) -> impl Iterator<Item = (String, Role)> {
        SEARCHED.into_iter().flat_map(|(key, default, role)| {
            let listed = self.settings.get(key).map_or_else(|| vec![default.to_owned()], strings);
            listed.into_iter().map(move |path| {
                (path.trim_start_matches("./").trim_end_matches('/').to_owned(), role)
            })
        })
    }

    pub fn source_folders(&self) -> impl Iterator<Item = String> {
        self.searched().map(|(folder, _)| folder)
    }

    pub fn packages_folder(&self) -> &str {
        self.settings["packages-install-path"].as_str().unwrap_or("dbt_packages")
    }

    pub fn quoting(&self) -> Parts<bool> {
        Relation::PART_NAMES.map(|part| self.settings["quoting"][part].as_bool().unwrap_or(true))
    }

    /// A variable as `package` sees it: one scoped to that package wins.
    pub(in crate::project) fn var(&self, name: &str, package: &str) -> Option<&Json> {
        let vars = &self.settings["vars"];
        vars[package].get(name).or_else(|| vars.get(name))
    }

    /// The `on-run-start` or `on-run-end` statements.
    pub(in crate::project) fn hooks(&self, key: &str) -> &[Yaml] {
        match self.raw.get(key) {
            Some(Yaml { value: Shape::List(hooks), .. }) => hooks,
            Some(hook) => std::slice::from_ref(hook),
            None => &[],
        }
    }

    /// Merges the settings along a node's path, the outermost first.
    pub(in crate::project) fn configure(
        &self,
        config: &mut Config,
        resource: Resource,
        fqn: &[String],
    ) {
        let section = resource.config_keys().iter().find_map(|key| self.settings[key].as_object());
        let mut names = fqn.iter();

        let levels = std::iter::successors(section, |level| level.get(names.next()?)?.as_object());
        for (key, value) in levels.flatten() {
            // Without a `+`, a mapping is a folder.
            match key.strip_prefix('+') {
                Some(key) => config.merge(key.trim(), value.clone()),
                None if !value.is_object() => config.merge(key, value.clone()),
                None => {}
            }
        }
    }
}

fn is_folder((key, value): &(String, Yaml)) -> bool {
    !key.starts_with('+') && matches!(value.value, Shape::Map(_))
}

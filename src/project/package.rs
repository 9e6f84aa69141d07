//! One `dbt_project.yml`: the user's own, or an installed package's.

use std::path::Path;
use std::sync::Arc;

use serde_json::Value as Json;

use super::config::{Config, strings};
use super::context::Context;
use super::files::Role;
use super::node::Resource;
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::text;
use crate::formats::yaml::{self, Shape, Yaml};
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

pub struct Package {
    pub name: Arc<str>,
    /// Relative to the root project: empty for that, and otherwise ending in `/`.
    pub folder: String,
    pub file: Arc<str>,
    pub(super) raw: Yaml,
    settings: Json,
}

impl Package {
    pub(super) fn read_raw(project_dir: &Path, folder: &str) -> Result<(Arc<str>, Yaml)> {
        let file: Arc<str> = format!("{folder}{PROJECT_FILE}").into();
        let raw = yaml::parse(&file, &text::read(&project_dir.join(&*file), &file)?)?;
        Ok((file, raw))
    }

    pub(super) fn name_in(file: &Arc<str>, raw: &Yaml, context: &Arc<Context>) -> Result<String> {
        let name = raw.get("name").ok_or_else(|| {
            Diagnostic::error("the project has no name")
                .at(&Location::file(file.clone()))
                .hint("add `name: my_project`")
        })?;
        context.render_yaml_text(file, name)
    }

    pub(super) fn new(
        folder: String,
        file: Arc<str>,
        raw: Yaml,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let name = Self::name_in(&file, &raw, context)?.into();
        let settings = context.render_yaml(&file, &raw, UNRENDERED)?;
        Ok(Self { name, folder, file, raw, settings })
    }

    /// Warnings about keys that would change what dbt does, but do nothing here.
    pub(super) fn unsupported(&self) -> Vec<Diagnostic> {
        let warn_options = self.raw.get("flags").and_then(|flags| flags.get("warn_error_options"));
        let escalates =
            |options: &&Yaml| ["error", "include"].iter().any(|key| options.get(key).is_some());
        let found = [
            ("query-comment", self.raw.get("query-comment")),
            ("warn_error_options", warn_options.filter(escalates)),
        ];
        let warn = |(key, written): (&str, Option<&Yaml>)| {
            Some(
                Diagnostic::warning(format!("`{key}` is not supported, and has no effect"))
                    .at(&written?.location(&self.file)),
            )
        };
        found.into_iter().filter_map(warn).collect()
    }

    pub fn setting(&self, key: &str) -> &Json {
        &self.settings[key]
    }

    /// The folders to search, relative to the package, each with what it is searched for.
    pub(super) fn searched(&self) -> impl Iterator<Item = (String, Role)> {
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
    pub(super) fn var(&self, name: &str, package: &str) -> Option<&Json> {
        let vars = &self.settings["vars"];
        vars[package].get(name).or_else(|| vars.get(name))
    }

    /// The `on-run-start` or `on-run-end` statements.
    pub(super) fn hooks(&self, key: &str) -> &[Yaml] {
        match self.raw.get(key) {
            Some(Yaml { value: Shape::List(hooks), .. }) => hooks,
            Some(hook) => std::slice::from_ref(hook),
            None => &[],
        }
    }

    /// Merges the settings along a node's path, the outermost first.
    pub(super) fn configure(&self, config: &mut Config, resource: Resource, fqn: &[String]) {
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

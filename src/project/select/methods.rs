//! The selection methods: what `tag:`, `path:` and the rest match.

use std::cmp::Ordering;
use std::path::Path;

use globset::GlobBuilder;
use serde_json::Value as Json;

use super::{Nodes, State};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Node, Project, Resource, config};

const METHODS: [&str; 21] = [
    "fqn",
    "tag",
    "path",
    "file",
    "package",
    "config",
    "group",
    "access",
    "version",
    "resource_type",
    "test_type",
    "test_name",
    "source",
    "exposure",
    "metric",
    "semantic_model",
    "saved_query",
    "unit_test",
    "state",
    "result",
    "source_status",
];

pub fn search(
    project: &Project,
    state: Option<&State>,
    method: &str,
    value: &str,
) -> Result<Nodes> {
    let (method, key) = method.split_once('.').unwrap_or((method, ""));
    let pattern = wildcard(value)?;
    let those = |test: &dyn Fn(&Node) -> bool| Ok(project.indices(test).collect());
    let state = || {
        state.ok_or_else(|| {
            Diagnostic::error(format!("`{method}:` compares with an earlier run"))
                .hint("pass its artifacts with `--state DIR`")
        })
    };
    match method {
        "fqn" => {
            let fqn = Fqn::new(value)?;
            // As in dbt, a bare name never means a source; but to `ingest` it can mean nothing else.
            let takes_sources = project.globals.options.flags.which == "ingest";
            // A job that selects everything must not leave out the loads.
            let is_taken = |node: &Node| {
                takes_sources
                    || node.resource != Resource::Source
                    || value == "*" && node.load().is_some()
            };
            those(&|node| is_taken(node) && fqn.matches(node))
        }
        "tag" => those(&|node| node.config.strings("tags").iter().any(|tag| pattern(tag))),
        "path" => {
            let absolute = Path::new(value).strip_prefix(&project.globals.options.project_dir).ok();
            let wanted = absolute
                .and_then(Path::to_str)
                .unwrap_or(value)
                .trim_start_matches("./")
                .trim_end_matches('/');
            let glob = GlobBuilder::new(wanted)
                .literal_separator(true)
                .build()
                .map_err(Diagnostic::error)?
                .compile_matcher();
            let holds = |file: &str| Path::new(file).ancestors().any(|path| glob.is_match(path));
            those(&|node| {
                holds(&node.file.path)
                    || node.properties.file.as_ref().is_some_and(|file| glob.is_match(&*file.path))
            })
        }
        "file" => those(&|node| {
            pattern(node.file.stem()) || node.file.path.rsplit('/').next().is_some_and(&pattern)
        }),
        "package" => those(&|node| {
            pattern(node.package()) || value == "this" && **node.package() == *project.name()
        }),
        "config" => those(&|node| {
            let mut keys = key.split('.');
            let setting = keys
                .next()
                .map(|first| keys.fold(node.setting(first), |inner: &Json, key| &inner[key]));
            let is_wanted = |item: &Json| {
                let text = config::text(item);
                pattern(&text)
                    || (item.is_boolean() || key == "severity") && text.eq_ignore_ascii_case(value)
            };
            setting.is_some_and(|setting| config::items(setting).iter().any(is_wanted))
        }),
        "group" => those(&|node| node.config.text("group").is_some_and(&pattern)),
        "access" => {
            those(&|node| node.resource == Resource::Model && *node.setting("access") == value)
        }
        "version" => {
            those(&|node| node.resource == Resource::Model && version_status(node) == value)
        }
        "resource_type" => those(&|node| node.resource.as_str() == value),
        "test_type" => those(&|node| match value {
            "generic" | "schema" => node.generic_test().is_some(),
            "singular" => node.resource == Resource::Test && node.generic_test().is_none(),
            "data" => node.resource == Resource::Test,
            _ => node.resource == Resource::UnitTest && value == "unit",
        }),
        "test_name" => those(&|node| match node.generic_test() {
            Some(test) => pattern(&test.name),
            None => node.resource == Resource::UnitTest && pattern(&node.name),
        }),
        "source" => {
            // The forms are `source`, `source.table` and `package.source.table`.
            let whole = wildcard(&match value.split('.').count() {
                1 => format!("*.{value}.*"),
                2 => format!("*.{value}"),
                _ => value.to_owned(),
            })?;
            those(&|node| {
                node.resource == Resource::Source
                    && whole(&format!("{}.{}", node.package(), node.label()))
            })
        }
        "exposure" | "metric" | "semantic_model" | "saved_query" | "unit_test" => those(&|node| {
            node.resource.as_str() == method
                && [node.name.to_string(), node.label()]
                    .iter()
                    .any(|name| pattern(name) || pattern(&format!("{}.{name}", node.package())))
        }),
        "state" => state()?.compare(project, value),
        "result" => state()?.with_result(project, value),
        "source_status" => state()?.fresher(project),
        _ => Err(Diagnostic::error(format!("`{method}` is not a selection method"))
            .hint(format!("use one of {}", METHODS.join(", ")))
            .suggest(method, METHODS)),
    }
}

fn wildcard(pattern: &str) -> Result<impl Fn(&str) -> bool + use<>> {
    let glob = pattern.contains(['*', '?', '[']).then(|| GlobBuilder::new(pattern).build());
    let glob = glob.transpose().map_err(Diagnostic::error)?.map(|glob| glob.compile_matcher());
    let exact = pattern.to_owned();
    Ok(move |text: &str| glob.as_ref().map_or(text == exact, |glob| glob.is_match(text)))
}

/// A node's name, or the start of its dotted path with or without the package.
struct Fqn<F> {
    written: String,
    whole: F,
}

impl Fqn<()> {
    fn new(written: &str) -> Result<Fqn<impl Fn(&str) -> bool>> {
        Ok(Fqn { written: written.to_owned(), whole: wildcard(written)? })
    }
}

impl<F: Fn(&str) -> bool> Fqn<F> {
    fn matches(&self, node: &Node) -> bool {
        let is_version = || {
            node.properties.version.is_some()
                && node.label().replace('.', "_") == self.written.replace('.', "_")
        };
        let leads_to = |path: &str| {
            (self.whole)(path)
                || path.strip_prefix(&self.written).is_some_and(|rest| rest.starts_with('.'))
        };
        let path = node.fqn.join(".");
        *node.name == self.written
            || is_version()
            || leads_to(&path)
            || leads_to(&path[node.package().len() + 1..])
    }
}

fn version_status(node: &Node) -> &'static str {
    let key = |version: &Json| (config::text(version).parse::<f64>().ok(), config::text(version));
    let both = node.properties.version.as_ref().zip(node.properties.latest_version.as_ref());
    match both.and_then(|(own, latest)| key(own).partial_cmp(&key(latest))) {
        Some(Ordering::Less) => "old",
        Some(Ordering::Equal) => "latest",
        Some(Ordering::Greater) => "prerelease",
        None => "none",
    }
}

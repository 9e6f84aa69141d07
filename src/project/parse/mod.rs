//! Files to nodes: runs each node's Jinja once, to learn its references and its config.

mod assets;
mod code;
mod consumers;
mod generic_test;
pub mod loads;
mod properties;
mod python;
mod recorder;
mod sources;
mod unit_test;
mod validate;

use std::sync::Arc;

use serde_json::Value as Json;

pub use self::assets::Assets;
pub use self::code::{hooks, parse_file};
pub use self::properties::{Declarations, Patch};
use self::recorder::Recorder;
use super::context::{Context, naming};
use super::{Globals, Node, Resource};
use crate::diagnostic::Result;
use crate::template::Mode;

/// The settings that YAML lays under and over those of a node's own `config()` calls.
#[derive(Clone, Copy)]
struct Layers<'a> {
    under: &'a Json,
    over: &'a Json,
}

impl<'a> Layers<'a> {
    const NONE: Self = Self::under(&Json::Null);

    const fn under(settings: &'a Json) -> Self {
        Self { under: settings, over: &Json::Null }
    }
}

/// Gives a node its config, references and relation. What goes wrong goes into its `problems`.
fn complete(globals: &Arc<Globals>, mut node: Node, layers: Layers<'_>) -> Node {
    if let Some(package) = globals.package(node.package()) {
        package.configure(&mut node.config, node.resource, &node.fqn);
    }
    // As in dbt, a folder's materialization is meant for its SQL.
    if node.is_python() {
        node.config.set("materialized", "table");
    }
    node.config.merge_all(layers.under);
    let is_named = node.resource.is_referable()
        || matches!(node.resource, Resource::Test | Resource::Analysis | Resource::Operation);
    if is_named {
        node.relation = naming::default_relation(globals, &node);
        node = Recorder::record(globals, node, render_code);
    }
    node.config.merge_all(layers.over);
    // The root project has the last word on what it installs.
    if globals.root().name != *node.package() {
        globals.root().configure(&mut node.config, node.resource, &node.fqn);
    }
    if node.config.has("pre-hook")
        || node.config.has("post-hook")
        || node.constraints().next().is_some()
    {
        node = Recorder::record(globals, node, render_settings);
    }
    if is_named {
        let context = Context::new(globals, node.package(), Arc::new(Recorder::default()));
        match naming::relation(&context, &node) {
            Ok(relation) => node.relation = relation,
            Err(error) => node.problems.push(error.at(&node.location())),
        }
    }
    validate::settle(&mut node);
    node
}

fn render_code(context: &Arc<Context>, node: &Node) -> Result<()> {
    match (node.generic_test(), &node.code) {
        (Some(test), _) => generic_test::render(context, node, test),
        (None, _) if node.is_python() => python::render(context, node),
        (None, Some(code)) => code.render(&context.scope(), Mode::Parse).map(drop),
        (None, None) => Ok(()),
    }
}

/// Hooks and foreign keys refer to nodes too.
fn render_settings(context: &Arc<Context>, node: &Node) -> Result<()> {
    for hook in node.config.hooks("pre-hook").chain(node.config.hooks("post-hook")) {
        context.render_setting(node, "hook", &hook.sql)?;
    }
    let targets = node.constraints().filter_map(|constraint| constraint.to.as_ref());
    targets.filter(|to| to.contains('(')).try_for_each(|to| context.evaluate(node, to).map(drop))
}

impl Globals {
    /// Makes a node of SQL that was typed rather than saved. `file` names it in errors.
    pub fn inline_node(self: &Arc<Self>, file: &str, sql: &str) -> Result<Arc<Node>> {
        let node = code::inline(self, file, sql);
        node.problems
            .iter()
            .find(|problem| problem.is_error())
            .cloned()
            .map_or(Ok(Arc::new(node)), Err)
    }
}

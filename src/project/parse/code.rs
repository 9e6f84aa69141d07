//! Nodes that are a file, or a block of one: models, seeds, snapshots, analyses, singular tests.

use std::sync::Arc;

use super::{Layers, Patch, complete};
use crate::project::files::{Role, SourceFile};
use crate::project::{Config, Globals, Hook, Node, Package, Resource, config};
use crate::template::{self, BlockKind, Template};

impl Role {
    /// What a file in this role defines.
    pub(in crate::project) fn resource(self) -> Option<Resource> {
        match self {
            Self::Model => Some(Resource::Model),
            Self::Seed => Some(Resource::Seed),
            Self::Snapshot => Some(Resource::Snapshot),
            Self::Analysis => Some(Resource::Analysis),
            Self::Test => Some(Resource::Test),
            _ => None,
        }
    }
}

/// The nodes that a file defines. `patch` finds the YAML for a name.
pub fn parse_file<'a>(
    globals: &Arc<Globals>,
    file: &Arc<SourceFile>,
    resource: Resource,
    patch: impl Fn(&str) -> Option<&'a Patch>,
) -> Vec<Node> {
    let finish = |name: &str, line: u32, code: Option<Template>| {
        let patch = patch(name);
        let mut node = Node::new(resource, patch.map_or(name, |patch| &patch.name), file, line);
        node.code = code.map(Arc::new);
        node.problems.extend(file.unreadable.clone());
        match resource {
            Resource::Analysis => node.fqn.insert(1, "analysis".to_owned()),
            Resource::Snapshot => node.fqn.insert(node.fqn.len() - 1, file.stem().to_owned()),
            _ => {}
        }
        if let Some(patch) = patch {
            node.properties = Arc::clone(&patch.properties);
            node.problems.extend(patch.problem.clone());
        }
        if let Some(version) = node.properties.version.as_ref().map(config::text) {
            node.id = format!("{}.v{version}", node.id).into();
            node.fqn.push(format!("v{version}"));
        }
        complete(globals, node, patch.map_or(Layers::NONE, |patch| Layers::under(&patch.config)))
    };
    match resource {
        Resource::Seed => vec![finish(file.stem(), 1, None)],
        Resource::Snapshot => match template::blocks(&file.path, &file.text) {
            Ok(blocks) => (blocks.into_iter().filter(|block| block.kind == BlockKind::Snapshot))
                .map(|block| {
                    finish(
                        &block.name,
                        block.line,
                        Some(Template::new(file.path.clone(), block.body_line, block.body)),
                    )
                })
                .collect(),
            Err(error) => {
                vec![Node { problems: vec![error], ..Node::new(resource, file.stem(), file, 1) }]
            }
        },
        _ => vec![finish(
            file.stem(),
            1,
            Some(Template::new(file.path.clone(), 1, file.text.clone())),
        )],
    }
}

/// A package's `on-run-start` and `on-run-end` hooks, each tagged with its key.
pub fn hooks(globals: &Arc<Globals>, package: &Package) -> Vec<Node> {
    let file = Arc::new(SourceFile::unlisted(package, package.file.clone(), "".into()));
    let mut nodes = Vec::new();
    for key in ["on-run-start", "on-run-end"] {
        for (index, written) in package.hooks(key).iter().enumerate() {
            let name = format!("{}-{key}-{index}", package.name);
            let mut node = Node::new(Resource::Operation, &name, &file, written.line);
            node.fqn.insert(1, "hooks".to_owned());
            node.config.merge("tags", key.into());
            // Disabling a package's models disables its hooks.
            let mut as_model = Config::default();
            for owner in [package, globals.root()] {
                owner.configure(&mut as_model, Resource::Model, &node.fqn);
            }
            node.config.set("enabled", as_model.is_enabled());
            let sql = Hook::new(&written.to_json()).sql;
            node.code = Some(Arc::new(Template::new(file.path.clone(), written.line, sql)));
            nodes.push(complete(globals, node, Layers::NONE));
        }
    }
    nodes
}

pub fn inline(globals: &Arc<Globals>, path: &str, sql: &str) -> Node {
    let file = Arc::new(SourceFile::unlisted(globals.root(), path.into(), sql.into()));
    let mut node = Node::new(Resource::Operation, "inline_query", &file, 1);
    node.code = Some(Arc::new(Template::new(file.path.clone(), 1, file.text.clone())));
    complete(globals, node, Layers::NONE)
}

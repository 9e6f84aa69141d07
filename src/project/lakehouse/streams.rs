//! Source tables that give the changes of another table, and the models that consume them.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Materialization, Node, NodeIndex, Project, Resource, config};
use crate::sql::Name;

pub struct Stream {
    pub table: Name,
    pub key: Vec<String>,
}

impl Node {
    /// Its [`Node::relation`] is then the table that it follows.
    pub fn is_stream(&self) -> bool {
        self.resource == Resource::Source && self.config.get("meta")["stream"].is_object()
    }

    pub fn stream(&self) -> Option<Result<Stream>> {
        self.is_stream().then(|| {
            read(&self.config.get("meta")["stream"]).map_err(|message| {
                Diagnostic::error(message)
                    .at(&self.locate("stream:"))
                    .hint("write `stream: {table: raw.orders, key: order_id}`")
            })
        })
    }
}

fn read(settings: &Json) -> Result<Stream, String> {
    let mut keys = settings.as_object().into_iter().flat_map(|settings| settings.keys());
    if let Some(unknown) = keys.find(|key| !["table", "key"].contains(&key.as_str())) {
        return Err(format!("`{unknown}` is not a key of `stream`"));
    }
    let table = settings["table"].as_str().and_then(Name::parse);
    let table = table.ok_or("a stream needs the name of its `table`")?;
    let key = config::strings(&settings["key"]);
    if key.is_empty() {
        return Err("a stream needs the `key` that tells its table's rows apart".to_owned());
    }
    Ok(Stream { table, key })
}

impl Project {
    /// The streams that a model reads, by itself or through ephemeral models.
    pub fn streams_of(&self, node: &Node) -> BTreeSet<NodeIndex> {
        let Some(index) = self.index_of(&node.id).filter(|_| node.is_stored()) else {
            return BTreeSet::new();
        };
        let mut reached = self.past_ephemerals(index, |at| self.graph.parents(at).collect());
        reached.retain(|parent| self.nodes[*parent].is_stream());
        reached
    }

    pub fn is_consumer(&self, node: &Node) -> bool {
        !self.streams_of(node).is_empty()
    }

    pub fn consumers_of(&self, stream: NodeIndex) -> BTreeSet<NodeIndex> {
        let mut reached = self.past_ephemerals(stream, |at| self.graph.children(at).collect());
        reached.retain(|child| self.nodes[*child].is_stored());
        reached
    }

    fn past_ephemerals(
        &self,
        start: NodeIndex,
        neighbours: impl Fn(NodeIndex) -> Vec<NodeIndex>,
    ) -> BTreeSet<NodeIndex> {
        let (mut reached, mut pending) = (BTreeSet::new(), neighbours(start));
        while let Some(next) = pending.pop() {
            if reached.insert(next) && self.nodes[next].is_ephemeral() {
                pending.extend(neighbours(next));
            }
        }
        reached
    }

    pub(super) fn stream_problems(&self) -> Vec<(NodeIndex, Diagnostic)> {
        let mut problems = Vec::new();
        for stream in self.indices(Node::is_stream) {
            problems
                .extend(self.nodes[stream].stream().and_then(Result::err).map(|it| (stream, it)));
            for consumer in self.consumers_of(stream) {
                let node = &self.nodes[consumer];
                let commits_once = matches!(
                    node.materialization(),
                    Materialization::Table | Materialization::Incremental
                ) && !node.is_microbatch()
                    && !node.is_python()
                    && self.globals.materialization(node.materialized(), true).is_none();
                if !commits_once {
                    let name = &self.nodes[stream].name;
                    let problem = Diagnostic::error(format!(
                        "`{}` reads the stream `{name}`, but could not commit its offset \
                         with its rows",
                        node.label()
                    ))
                    .hint("use the built-in `incremental` (not microbatch) or `table`, in SQL");
                    problems.push((consumer, problem.at(&node.locate(name))));
                }
            }
        }
        problems
    }
}

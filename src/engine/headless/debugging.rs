//! The commands that ask what an edit would change, and where a column's values come from.

use std::sync::Arc;

use super::Engine;
use crate::compile::Invocation;
use crate::diagnostic::{Diagnostic, Result};
use crate::inspect::Reader;
use crate::inspect::diff::Diff;
use crate::inspect::lineage::{Lineage, Link};
use crate::project::{Node, NodeIndex, Resource};
use crate::warehouse::Table;

impl Engine {
    pub fn reader(&self) -> Result<Reader> {
        let mut invocation = Invocation::new(Arc::clone(&self.project));
        invocation.deferral.clone_from(&self.deferral);
        Ok(Reader::new(invocation, self.database.open(&self.cancel, true)?))
    }

    /// A model, seed or snapshot by its name or unique id, or a source as `source.table`.
    fn named(&self, name: &str) -> Result<NodeIndex> {
        let (project, has_rows) = (&self.project, |node: &Node| {
            node.resource.is_referable() || node.resource == Resource::Source
        });
        let labels: Vec<_> =
            project.indices(has_rows).map(|index| (project.nodes[index].label(), index)).collect();
        let matching: Vec<_> = labels
            .iter()
            .filter(|(label, index)| label == name || *project.nodes[*index].id == *name)
            .collect();
        match matching[..] {
            [(_, index)] => Ok(*index),
            [] => Err(Diagnostic::error(format!("the project has no model `{name}`"))
                .suggest(name, labels.iter().map(|(label, _)| label.as_str()))),
            _ => {
                let ids: Vec<_> =
                    matching.iter().map(|(_, index)| &*project.nodes[*index].id).collect();
                Err(Diagnostic::error(format!("several nodes are named `{name}`"))
                    .hint(format!("name one of {}", ids.join(", "))))
            }
        }
    }

    /// What building a model would change, and the first `limit` rows of that.
    pub fn diff(&self, model: &str, key: &[String], limit: usize) -> Result<(Diff, Table)> {
        let (index, reader) = (self.named(model)?, self.reader()?);
        let diff = Diff::pending(&reader, index, key)?;
        let rows = match diff.added + diff.removed + diff.changed > 0 && limit > 0 {
            true => reader.session.run(&diff.query, limit)?,
            false => Table::default(),
        };
        Ok((diff, rows))
    }

    /// `path` is `MODEL.COLUMN`, either of which may hold dots.
    pub fn lineage(&self, path: &str, downstream: bool) -> Result<Vec<Link>> {
        let splits =
            path.rmatch_indices('.').map(|(at, _)| Ok((self.named(&path[..at])?, &path[at + 1..])));
        let (node, column) = splits
            .reduce(|found: Result<_>, other| found.or_else(|error| other.or(Err(error))))
            .unwrap_or_else(|| {
                Err(Diagnostic::error(format!("`{path}` names no column"))
                    .hint("write MODEL.COLUMN"))
            })?;
        let reader = self.reader()?;
        let mut lineage = Lineage::new(&reader);
        let start = lineage.column(node, column)?;
        if downstream { lineage.downstream(&start) } else { lineage.upstream(&start) }
    }
}

//! `ls`.

use std::io::{BufWriter, Write};

use serde_json::Value as Json;

use super::output::written;
use super::{Client, Outcome};
use crate::cli::args::Listing;
use crate::cli::printer::lines;
use crate::diagnostic::{Diagnostic, WarningName};
use crate::engine::arguments::Selecting;
use crate::formats::output::DataOutput;
use crate::project::{NodeIndex, Project, Resource, manifest};

/// What `ls --output json` prints of each node, unless told otherwise.
const LISTED_KEYS: [&str; 10] = [
    "name",
    "resource_type",
    "package_name",
    "original_file_path",
    "unique_id",
    "alias",
    "source_name",
    "config",
    "tags",
    "depends_on",
];

impl Client<'_> {
    pub fn list(&self, selecting: &Selecting, listing: Listing, keys: &[String]) -> Outcome {
        let mut selection = selecting.selection();
        if !selecting.models.is_empty() {
            selection.resource_types = vec![Resource::Model];
        }
        self.printer.keep_stdout_clean(None);
        let engine = self.open("list")?;
        let project = &engine.project;
        let mut nodes: Vec<_> = engine.select(&selection)?.into_iter().collect();
        nodes.retain(|index| {
            project.nodes[*index].resource != Resource::Analysis
                || !selection.resource_types.is_empty()
        });
        if nodes.is_empty() {
            engine.raise(
                Diagnostic::warning("there is nothing to list").named(WarningName::NoNodesSelected),
            )?;
        }
        nodes.sort_by_key(|index| &project.nodes[*index].id);
        let mut out = BufWriter::new(DataOutput::open());
        written(
            nodes
                .iter()
                .try_for_each(|index| {
                    writeln!(out, "{}", lines(&entry(project, *index, listing, keys)))
                })
                .and_then(|()| out.flush()),
        )
    }
}

fn entry(project: &Project, index: NodeIndex, listing: Listing, keys: &[String]) -> String {
    let node = &project.nodes[index];
    match listing {
        Listing::Selector if matches!(manifest::section(node.resource), "nodes" | "assets") => {
            node.fqn.join(".")
        }
        Listing::Selector => {
            format!("{}:{}.{}", node.resource.as_str(), node.package(), node.label())
        }
        Listing::Name => node.label(),
        Listing::Path => node.file.path_in_package().to_owned(),
        Listing::Json => {
            let fields = manifest::node(project, index);
            let wanted = if keys.is_empty() {
                LISTED_KEYS.to_vec()
            } else {
                keys.iter().map(String::as_str).collect()
            };
            let field = |key: &str| {
                Some((
                    key.to_owned(),
                    key.split('.').try_fold(&fields, |inner, key| inner.get(key))?.clone(),
                ))
            };
            wanted.into_iter().filter_map(field).collect::<Json>().to_string()
        }
    }
}

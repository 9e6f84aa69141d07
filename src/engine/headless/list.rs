//! `dabble ls`: the selected nodes, one line for each.

use clap::ValueEnum;
use serde_json::Value as Json;

use super::Engine;
use crate::diagnostic::{Diagnostic, Result, WarningName};
use crate::engine::arguments::Selecting;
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

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Listing {
    #[default]
    Selector,
    Name,
    Path,
    Json,
}

impl Engine {
    /// As in dbt, `--models` means only models, and analyses are left out unless asked for by type.
    pub fn list(
        &self,
        selecting: &Selecting,
        listing: Listing,
        keys: &[String],
    ) -> Result<impl Iterator<Item = String>> {
        let (project, mut selection) = (&self.project, selecting.selection());
        if !selecting.models.is_empty() {
            selection.resource_types = vec![Resource::Model];
        }
        let mut nodes = Vec::from_iter(self.select(&selection)?);
        if selection.resource_types.is_empty() {
            nodes.retain(|index| project.nodes[*index].resource != Resource::Analysis);
        }
        if nodes.is_empty() {
            let warning = Diagnostic::warning("there is nothing to list");
            self.raise(warning.named(WarningName::NoNodesSelected))?;
        }
        nodes.sort_by_key(|index| &project.nodes[*index].id);
        Ok(nodes.into_iter().map(move |index| entry(project, index, listing, keys)))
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

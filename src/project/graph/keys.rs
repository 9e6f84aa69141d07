//! The columns that a project says tell a node's rows apart.

use crate::project::{Constraint, NodeIndex, Project, config};

impl Project {
    /// The one key that a constraint names, or else each that is tested to be unique. Those also
    /// tested for NULLs hide the others.
    pub fn keys(&self, node: NodeIndex) -> Vec<Vec<&str>> {
        let properties = &self.nodes[node].properties;
        let is_key = |constraint: &Constraint| constraint.kind == "primary_key";
        if let Some(declared) = properties.constraints.iter().find(|constraint| is_key(constraint))
        {
            return vec![declared.columns.iter().map(String::as_str).collect()];
        }
        if let Some(column) = properties.columns.iter().find(|it| it.constraints.iter().any(is_key))
        {
            return vec![vec![&column.name]];
        }
        let tests = self.graph.children(node).filter_map(|child| self.nodes[child].generic_test());
        let unique = tests.clone().filter_map(|test| match test.name.as_str() {
            "unique" => Some(vec![test.column.as_deref()?]),
            "unique_combination_of_columns" => {
                config::items(test.arguments.get("combination_of_columns")?)
                    .iter()
                    .map(|column| column.as_str())
                    .collect()
            }
            _ => None,
        });
        let is_present = |column: &&str| {
            tests
                .clone()
                .any(|test| test.name == "not_null" && test.column.as_deref() == Some(column))
        };
        let (sure, others): (Vec<_>, _) = unique.partition(|key| key.iter().all(is_present));
        if sure.is_empty() { others } else { sure }
    }
}

//! The order of a run, as plain data: what each node waits for.

use std::collections::BTreeSet;

use crate::project::{NodeIndex, Project, Resource};

/// It covers every node of the project, since two steps may be linked through one that is not a step.
pub struct Plan {
    pub is_step: Vec<bool>,
    /// The nodes that wait for each node.
    pub followers: Vec<Vec<NodeIndex>>,
    /// Of the nodes that are ready, the lowest goes first.
    pub rank: Vec<usize>,
}

impl Plan {
    pub fn new(project: &Project, steps: &BTreeSet<NodeIndex>, urgent: Option<NodeIndex>) -> Self {
        let (graph, count) = (&project.graph, project.nodes.len());
        let mut plan = Self {
            is_step: (0..count).map(|index| steps.contains(&index)).collect(),
            followers: (0..count).map(|index| graph.children(index).collect()).collect(),
            rank: vec![1; count],
        };
        for index in graph.order() {
            plan.rank[*index] =
                1 + graph.parents(*index).map(|parent| plan.rank[parent]).max().unwrap_or(0);
        }
        urgent.into_iter().for_each(|index| plan.rank[index] = 0);
        for (seed, source) in project.seeded_sources() {
            plan.followers[seed].push(source);
        }
        // With nothing to build, one failed test must not keep another from running.
        if steps.iter().any(|index| project.nodes[*index].resource.is_referable()) {
            steps.iter().for_each(|index| plan.add_gate(project, *index));
        }
        plan
    }

    /// Makes a test hold back what its failure should spare.
    fn add_gate(&mut self, project: &Project, test: NodeIndex) {
        let graph = &project.graph;
        let is_gated = |index: &NodeIndex| project.nodes[*index].resource.is_referable();
        let parents: Vec<_> = graph.parents(test).collect();
        match (project.nodes[test].resource, parents.as_slice()) {
            // A unit test runs before its model, but needs the model's parents for their types.
            (Resource::UnitTest, [model]) => {
                self.followers[*model].retain(|follower| *follower != test);
                // As in dbt, a model's unit tests run in turn and stop at the first failure.
                let is_later = |other: &NodeIndex| {
                    *other > test
                        && self.is_step[*other]
                        && project.nodes[*other].resource == Resource::UnitTest
                };
                let next = graph.children(*model).filter(is_later).min();
                self.followers[test].push(next.unwrap_or(*model));
                graph.parents(*model).for_each(|parent| self.followers[parent].push(test));
            }
            (Resource::Test, [parent]) => {
                self.followers[test].extend(graph.children(*parent).filter(is_gated))
            }
            // A test of several nodes holds back only what is downstream of them all.
            (Resource::Test, several) => {
                let below = several.iter().map(|parent| graph.descendants([*parent], usize::MAX));
                let shared = below.reduce(|a, b| &a & &b).unwrap_or_default();
                self.followers[test].extend(shared.into_iter().filter(is_gated));
            }
            _ => {}
        }
    }
}

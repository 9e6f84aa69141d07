//! Which nodes depend on which. It never holds a cycle.

mod assets;
mod keys;
mod link;
mod names;

use std::collections::{BTreeSet, HashMap, VecDeque};

use petgraph::Direction;
use petgraph::algo::{kosaraju_scc, toposort};
use petgraph::graph::{DiGraph, node_index};

pub use self::link::link;
pub use self::names::{Names, unknown};
use super::NodeIndex;

#[derive(Default)]
pub struct Graph {
    /// Edges lead from parent to child.
    edges: DiGraph<(), ()>,
    order: Vec<NodeIndex>,
}

impl Graph {
    /// Also returns the cycles, each from child to parent, whose edges were left out.
    fn new(parents: &[Vec<NodeIndex>]) -> (Self, Vec<Vec<NodeIndex>>) {
        let mut edges = DiGraph::with_capacity(parents.len(), parents.len());
        parents.iter().for_each(|_| _ = edges.add_node(()));
        // petgraph lists neighbours from the last added.
        for (child, parents) in parents.iter().enumerate().rev() {
            edges.extend_with_edges(
                parents.iter().rev().map(|parent| (*parent as u32, child as u32)),
            );
        }
        let mut cycles = Vec::new();
        loop {
            if let Ok(order) = toposort(&edges, None) {
                let order = order.into_iter().map(|node| node.index()).collect();
                return (Self { edges, order }, cycles);
            }
            for component in kosaraju_scc(&edges) {
                let members: BTreeSet<_> = component.iter().map(|node| node.index()).collect();
                let Some(cycle) = shortest_cycle(&members, parents) else { continue };
                cycles.push(cycle);
                edges.retain_edges(|graph, edge| {
                    let ends = graph.edge_endpoints(edge);
                    !ends.is_some_and(|(from, to)| {
                        members.contains(&from.index()) && members.contains(&to.index())
                    })
                });
            }
        }
    }

    /// Every node, parents before their children.
    pub fn order(&self) -> &[NodeIndex] {
        &self.order
    }

    pub fn parents(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> + Clone {
        self.neighbours(node, Direction::Incoming)
    }

    pub fn children(&self, node: NodeIndex) -> impl Iterator<Item = NodeIndex> + Clone {
        self.neighbours(node, Direction::Outgoing)
    }

    /// What lies upstream of `nodes`, up to `depth` edges away.
    pub fn ancestors(
        &self,
        nodes: impl IntoIterator<Item = NodeIndex>,
        depth: usize,
    ) -> BTreeSet<NodeIndex> {
        self.reach(nodes, depth, Direction::Incoming)
    }

    pub fn descendants(
        &self,
        nodes: impl IntoIterator<Item = NodeIndex>,
        depth: usize,
    ) -> BTreeSet<NodeIndex> {
        self.reach(nodes, depth, Direction::Outgoing)
    }

    fn neighbours(
        &self,
        node: NodeIndex,
        direction: Direction,
    ) -> impl Iterator<Item = NodeIndex> + Clone {
        self.edges.neighbors_directed(node_index(node), direction).map(|node| node.index())
    }

    fn reach(
        &self,
        from: impl IntoIterator<Item = NodeIndex>,
        depth: usize,
        direction: Direction,
    ) -> BTreeSet<NodeIndex> {
        let (mut reached, mut frontier) = (BTreeSet::new(), from.into_iter().collect::<Vec<_>>());
        for _ in 0..depth {
            let next = frontier.iter().flat_map(|node| self.neighbours(*node, direction));
            frontier = next.filter(|node| reached.insert(*node)).collect();
            if frontier.is_empty() {
                break;
            }
        }
        reached
    }
}

/// The shortest way from the first of `members` back to itself.
fn shortest_cycle(
    members: &BTreeSet<NodeIndex>,
    parents: &[Vec<NodeIndex>],
) -> Option<Vec<NodeIndex>> {
    let start = *members.first()?;
    let (mut came_from, mut queue) = (HashMap::new(), VecDeque::from([start]));
    while let Some(node) = queue.pop_front() {
        for parent in parents[node].iter().filter(|parent| members.contains(parent)) {
            if *parent == start {
                let mut cycle: Vec<_> =
                    std::iter::successors(Some(node), |node| came_from.get(node).copied())
                        .collect();
                cycle.reverse();
                return Some(cycle);
            }
            came_from.entry(*parent).or_insert_with(|| {
                queue.push_back(*parent);
                node
            });
        }
    }
    None
}

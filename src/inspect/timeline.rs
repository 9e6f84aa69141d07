//! When each step of a run was at work, and the chain of steps that decided its length.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;
use std::time::Duration;

use crate::project::{NodeIndex, Project};

#[derive(Clone, Debug, PartialEq)]
pub struct Span {
    pub node: Arc<str>,
    /// Since the first step began.
    pub time: Range<Duration>,
    pub is_critical: bool,
}

/// In the order in which they began. The critical path is the longest chain of steps that wait for
/// each other: however many threads there are, the run takes that long.
pub fn spans(project: &Project, times: &BTreeMap<NodeIndex, Range<Duration>>) -> Vec<Span> {
    let own = |node| times.get(&node).map_or(Duration::ZERO, |time| time.end - time.start);
    // For each node, the length of the longest chain that ends in it, and the node before.
    let mut chains = vec![(Duration::ZERO, None); project.nodes.len()];
    for node in project.graph.order().iter().copied() {
        let before = project.graph.parents(node).max_by_key(|parent| chains[*parent].0);
        chains[node] =
            (before.map_or(Duration::ZERO, |parent| chains[parent].0) + own(node), before);
    }
    let last = times.keys().copied().max_by_key(|node| chains[*node].0);
    let path: Vec<_> =
        std::iter::successors(last, |node| chains[*node].1).take(chains.len()).collect();
    let span = |(node, time): (&NodeIndex, &Range<Duration>)| Span {
        node: project.nodes[*node].id.clone(),
        time: time.clone(),
        is_critical: path.contains(node),
    };
    let mut spans: Vec<_> = times.iter().map(span).collect();
    spans.sort_by_key(|span| span.time.start);
    spans
}

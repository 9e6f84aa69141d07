//! What the engine has said about the project, indexed so that no frame has to search it.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::sync::Arc;

use super::parts::{prose, text};
use super::settings::theme::Tone;
use crate::diagnostic::{Diagnostic, Location};
use crate::engine::protocol::{
    Delta, JobState, Kind, NodeId, NodeOverview, NodeState, Overview, ResourceState, Status,
    Stored, Traffic,
};

static UNBUILT: NodeState =
    NodeState { status: Status::Unbuilt, elapsed: None, rows: None, reason: None, error: None };

/// Nodes are addressed by their index in the overview, which holds until the next [`Self::load`].
#[derive(Default)]
pub struct Project {
    pub overview: Arc<Overview>,
    pub loaded: bool,
    /// Every node but the tests, which belong to the nodes that they test.
    pub drawn: Vec<usize>,
    /// The tests that warn, fail or cannot run.
    pub failing: BTreeSet<usize>,
    /// What loading found wrong, and every node's error, each once; errors come first.
    pub problems: Vec<Problem>,
    /// What the last run did to each node that it built, where that could be told.
    pub deltas: HashMap<NodeId, Option<Delta>>,
    pub resources: HashMap<NodeId, ResourceState>,
    pub jobs: Vec<JobState>,
    /// When each dynamic table was last known to be current.
    pub current_at: HashMap<NodeId, jiff::Timestamp>,
    /// The message and the place of each of `problems`.
    listed: HashSet<(String, Option<Location>)>,
    index: HashMap<NodeId, usize>,
    links: Vec<Links>,
    states: HashMap<NodeId, NodeState>,
    stored: HashMap<NodeId, Stored>,
    /// The rows of the views that have been shown since they were last built.
    counted: HashMap<NodeId, u64>,
}

#[derive(Clone, Default)]
pub struct Links {
    pub parents: Vec<usize>,
    /// Without the tests.
    pub children: Vec<usize>,
    /// In ascending order.
    pub tests: Vec<usize>,
}

pub struct Problem {
    pub diagnostic: Diagnostic,
    pub node: Option<usize>,
}

impl Project {
    /// Says whether the nodes are other than they were.
    pub fn load(&mut self, overview: Arc<Overview>) -> bool {
        let is_reshaped = self.overview.nodes != overview.nodes;
        (self.overview, self.loaded) = (overview, true);
        if is_reshaped {
            self.index_nodes();
        }
        self.collect_problems();
        is_reshaped
    }

    fn index_nodes(&mut self) {
        let nodes = &self.overview.nodes;
        self.index = nodes.iter().enumerate().map(|(at, node)| (node.id.clone(), at)).collect();
        self.drawn = (0..nodes.len()).filter(|&at| !is_test(nodes[at].kind)).collect();
        self.links = vec![Links::default(); nodes.len()];
        for (at, node) in nodes.iter().enumerate() {
            for &parent in &node.parents {
                let drawn = nodes.get(parent).is_some_and(|parent| !is_test(parent.kind));
                if !drawn || self.links[at].parents.contains(&parent) {
                    continue;
                }
                self.links[at].parents.push(parent);
                let Links { children, tests, .. } = &mut self.links[parent];
                if is_test(node.kind) { tests } else { children }.push(at);
            }
        }
        self.states.retain(|id, _| self.index.contains_key(id));
        self.stored.retain(|id, _| self.index.contains_key(id));
        self.failing = (0..self.links.len()).filter(|&node| self.is_failing_test(node)).collect();
    }

    pub fn set_states(&mut self, states: Vec<(NodeId, NodeState)>) {
        let mut has_lost_an_error = false;
        for (id, state) in states {
            let node = self.find(&id);
            match (&self.states.get(&id).unwrap_or(&UNBUILT).error, &state.error) {
                (None, Some(error)) if node.is_some() => self.add_problem(error, node),
                (before, now) => has_lost_an_error |= before != now,
            }
            if matches!(state.status, Status::Queued | Status::Unbuilt | Status::Stale) {
                self.counted.remove(&id);
            }
            self.states.insert(id, state);
            match node {
                Some(node) if self.is_failing_test(node) => self.failing.insert(node),
                Some(node) => self.failing.remove(&node),
                None => continue,
            };
        }
        if has_lost_an_error {
            self.collect_problems();
        }
    }

    pub fn set_stored(&mut self, id: NodeId, stored: Option<Stored>) {
        match stored {
            Some(stored) => self.stored.insert(id, stored),
            None => self.stored.remove(&id),
        };
    }

    pub fn set_count(&mut self, id: NodeId, rows: u64) {
        self.counted.insert(id, rows);
    }

    fn is_failing_test(&self, node: usize) -> bool {
        self.is_test(node)
            && matches!(self.state(node).status, Status::Warn | Status::Fail | Status::Error)
    }

    fn collect_problems(&mut self) {
        let mut errors: Vec<_> = (self.states.iter())
            .filter_map(|(id, state)| Some((state.error.clone()?, Some(self.find(id)?))))
            .collect();
        errors.sort_by_key(|&(_, node)| node);
        errors.extend(self.overview.problems.iter().map(|problem| (problem.clone(), None)));
        (self.problems, self.listed) = Default::default();
        errors.iter().for_each(|(diagnostic, node)| self.add_problem(diagnostic, *node));
    }

    fn add_problem(&mut self, diagnostic: &Diagnostic, node: Option<usize>) {
        if self.listed.insert((diagnostic.message.clone(), diagnostic.location.clone())) {
            let rank = |it: &Problem| (!it.diagnostic.is_error(), it.node.unwrap_or(usize::MAX));
            let problem = Problem { diagnostic: diagnostic.clone(), node };
            let at = self.problems.partition_point(|other| rank(other) <= rank(&problem));
            self.problems.insert(at, problem);
        }
    }

    pub fn find(&self, id: &str) -> Option<usize> {
        self.index.get(id).copied()
    }

    pub fn node(&self, node: usize) -> &NodeOverview {
        &self.overview.nodes[node]
    }

    pub fn links(&self, node: usize) -> &Links {
        &self.links[node]
    }

    pub fn state(&self, node: usize) -> &NodeState {
        self.states.get(&self.node(node).id).unwrap_or(&UNBUILT)
    }

    pub fn stored(&self, node: usize) -> Option<&Stored> {
        self.stored.get(&self.node(node).id)
    }

    pub fn resource(&self, node: usize) -> Option<&ResourceState> {
        self.resources.get(&self.node(node).id)
    }

    pub fn is_replaying(&self) -> bool {
        self.overview.traffic == Traffic::Replay
    }

    pub fn is_test(&self, node: usize) -> bool {
        is_test(self.node(node).kind)
    }

    pub fn has_rows(&self, node: usize) -> bool {
        !matches!(self.node(node).kind, Kind::Errand | Kind::Exposure | Kind::UnitTest)
    }

    pub fn row_count(&self, node: usize) -> Option<u64> {
        let counted = self.counted.get(&self.node(node).id).copied();
        self.stored(node).and_then(|stored| stored.rows).or(counted).or(self.state(node).rows)
    }

    /// How a node is stored, or else what it is: `view`, `seed`, `source`.
    pub fn kind_name(&self, node: usize) -> &str {
        let node = self.node(node);
        match node.kind {
            Kind::Model | Kind::Asset | Kind::Errand => &node.materialized,
            Kind::Source if !node.materialized.is_empty() => &node.materialized,
            Kind::Source => "source",
            Kind::Seed => "seed",
            Kind::Snapshot => "snapshot",
            Kind::Analysis => "analysis",
            Kind::Exposure => "exposure",
            Kind::Test => "test",
            Kind::UnitTest => "unit test",
        }
    }

    /// The node that stands for `node` in the graph and the tree: itself, or the one that it tests.
    pub fn subject(&self, node: usize) -> Option<usize> {
        if !self.is_test(node) {
            return Some(node);
        }
        self.links(node).parents.first().copied()
    }

    /// The tests of a node in brief: how many fail, or else warn, or else have passed.
    pub fn test_tally(&self, node: usize) -> Option<(String, Tone)> {
        let tests = &self.links(node).tests;
        let tally = |glyph, tone, wanted: &[Status]| {
            let count = tests.iter().filter(|&&at| wanted.contains(&self.state(at).status)).count();
            (count > 0).then(|| (format!("{glyph}{count}"), tone))
        };
        tally('✘', Tone::Error, &[Status::Fail, Status::Error])
            .or_else(|| tally('▲', Tone::Warning, &[Status::Warn]))
            .or_else(|| tally('✔', Tone::Success, &[Status::Ok]))
            .or_else(|| (!tests.is_empty()).then(|| (format!("○{}", tests.len()), Tone::Faint)))
    }

    /// Whether a node is being rebuilt, and so has no diff yet.
    pub fn awaits_delta(&self, id: &str) -> bool {
        self.states.get(id).is_some_and(|it| matches!(it.status, Status::Queued | Status::Running))
    }

    /// What the last run did to a node's rows, as in `+2 -1 ~5`.
    pub fn delta_mark(&self, node: usize) -> Option<(String, Tone)> {
        let delta = (*self.deltas.get(&self.node(node).id)?)?;
        let counts = [('+', delta.added), ('-', delta.removed), ('~', delta.changed)];
        let counts = counts
            .iter()
            .filter(|(_, rows)| *rows > 0)
            .map(|(sign, rows)| format!("{sign}{}", text::short_count(*rows)));
        let parts: Vec<_> =
            counts.chain(delta.has_other_columns.then(|| "schema".to_owned())).collect();
        Some(if parts.is_empty() {
            ("=".to_owned(), Tone::Muted)
        } else {
            (parts.join(" "), Tone::Warning)
        })
    }

    /// The number of problems, in the tone of the worst.
    pub fn problem_tally(&self) -> Option<(usize, Tone)> {
        let worst = &self.problems.first()?.diagnostic;
        Some((self.problems.len(), prose::severity(worst).1))
    }
}

fn is_test(kind: Kind) -> bool {
    matches!(kind, Kind::Test | Kind::UnitTest)
}

/// A status in words, as glyphs and colours say it elsewhere.
pub fn status_name(status: Status) -> &'static str {
    match status {
        Status::Unbuilt => "not built",
        Status::Stale => "stale",
        Status::Queued => "queued",
        Status::Running => "running",
        Status::Ok => "ok",
        Status::Warn => "warning",
        Status::Fail | Status::Error => "failed",
        Status::Skipped => "skipped",
    }
}

/// The glyph of a status. `tick` turns the spinner.
pub fn status_mark(status: Status, tick: usize) -> (&'static str, Tone) {
    match status {
        Status::Unbuilt => ("○", Tone::Muted),
        Status::Stale => ("≈", Tone::Warning),
        Status::Queued => ("◌", Tone::Accent),
        Status::Running => (["◐", "◓", "◑", "◒"][tick % 4], Tone::Accent),
        Status::Ok => ("✔", Tone::Success),
        Status::Warn => ("▲", Tone::Warning),
        Status::Fail | Status::Error => ("✘", Tone::Error),
        Status::Skipped => ("⊘", Tone::Muted),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::ui::tests::fixtures;

    #[test]
    fn problems_keep_the_order_of_their_nodes_however_they_come_and_go() {
        let mut project = Project::default();
        project.load(fixtures::shop().into());
        let mut set = |node: usize, message: Option<&str>| {
            let state = NodeState { error: message.map(Diagnostic::error), ..NodeState::default() };
            project.set_states(vec![(project.node(node).id.clone(), state)]);
            project.problems.iter().map(|it| it.diagnostic.message.clone()).collect::<String>()
        };
        assert_eq!(set(2, Some("c")), "c");
        assert_eq!(set(0, Some("a")), "ac");
        assert_eq!(set(3, Some("a")), "ac");
        assert_eq!(set(1, Some("b")), "abc");
        assert_eq!(set(0, None), "bca");
    }
}

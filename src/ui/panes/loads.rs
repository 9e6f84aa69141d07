//! The loads under way, and the words for what resources hold.

use std::time::{Duration, Instant};

use crate::engine::protocol::{
    ChangeKind, Freshness, LoadProgress, NodeId, NodeState, ResourceState, SchemaChange, Status,
};
use crate::ui::parts::text;
use crate::ui::settings::theme::Tone;

/// How long loads stay on show after their run, since most are over too soon to be read.
const LINGER: Duration = Duration::from_secs(8);
/// From this width on, a load takes one line instead of two.
const WIDE: usize = 116;

/// The loads of the latest run that had any.
#[derive(Default)]
pub struct Loads {
    transfers: Vec<Transfer>,
    /// The schema changes that the footer announces, until a key or the next run.
    pub announced: Vec<String>,
    pub clear_at: Option<Instant>,
}

pub struct Transfer {
    pub node: NodeId,
    pub progress: LoadProgress,
    pub ending: Option<Ending>,
}

pub enum Ending {
    /// With what it did, such as `12 new, 3 updated`.
    Loaded(String),
    Failed,
    Cancelled,
}

impl Loads {
    pub fn advance(&mut self, node: NodeId, progress: LoadProgress) {
        let transfer = Transfer { node, progress, ending: None };
        match self.transfers.iter_mut().find(|it| it.node == transfer.node) {
            Some(known) => *known = transfer,
            None => self.transfers.push(transfer),
        }
    }

    /// Takes note of a state that a node's step ended in.
    pub fn end(&mut self, node: &str, state: &NodeState) {
        let Some(transfer) = self.transfers.iter_mut().find(|it| *it.node == *node) else { return };
        let report = state.reason.as_deref().unwrap_or_default();
        transfer.ending = Some(match state.status {
            Status::Ok => Ending::Loaded(text::first_line(report).to_owned()),
            Status::Error => Ending::Failed,
            _ => Ending::Cancelled,
        });
    }

    pub fn linger(&mut self, now: Instant) {
        self.clear_at = (!self.transfers.is_empty()).then(|| now + LINGER);
    }

    /// Gives the room back at once, unless their run is still going on.
    pub fn dismiss(&mut self) {
        self.announced.clear();
        if self.clear_at.take().is_some() {
            self.transfers.clear();
        }
    }

    pub fn settle(&mut self, now: Instant) {
        if self.clear_at.take_if(|at| *at <= now).is_some() {
            self.transfers.clear();
        }
    }

    pub fn lines_for_each(width: usize) -> usize {
        if width < WIDE { 2 } else { 1 }
    }

    pub fn len(&self) -> usize {
        self.transfers.len()
    }

    /// As many as there is room for, in their order. Those that went well give way first.
    pub fn shown(&self, room: usize) -> Vec<&Transfer> {
        let mut ranked: Vec<_> = self.transfers.iter().enumerate().collect();
        ranked.sort_by_key(|(_, transfer)| match transfer.ending {
            None => 0,
            Some(Ending::Failed | Ending::Cancelled) => 1,
            Some(Ending::Loaded(_)) => 2,
        });
        ranked.truncate(room);
        ranked.sort_by_key(|(at, _)| *at);
        ranked.into_iter().map(|(_, transfer)| transfer).collect()
    }
}

/// A line under a resource in the tree.
#[derive(Clone, Copy, PartialEq)]
pub enum Note {
    LastLoad,
    Cursor,
    /// One of its [`news`].
    Change(usize),
    MoreChanges(usize),
}

pub fn notes(resource: &ResourceState) -> Vec<Note> {
    const MOST: usize = 3;
    let changes = news(resource).count();
    let listed = if changes > MOST { MOST - 1 } else { changes };
    std::iter::once(Note::LastLoad)
        .chain((!resource.cursors.is_empty()).then_some(Note::Cursor))
        .chain((0..listed).map(Note::Change))
        .chain((changes > listed).then_some(Note::MoreChanges(changes - listed)))
        .collect()
}

/// What the last load did to tables that were there before it.
pub fn news(resource: &ResourceState) -> impl Iterator<Item = &SchemaChange> {
    resource.changes.iter().filter(|change| alters_a_table(change))
}

pub fn alters_a_table(change: &SchemaChange) -> bool {
    !matches!(change.kind, ChangeKind::NewTable { .. })
}

/// The greatest of a resource's cursors.
pub fn furthest_cursor(resource: &ResourceState) -> Option<&str> {
    let values = resource.cursors.iter().map(|(_, value)| value.as_str());
    values.max_by(|a, b| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) => a.total_cmp(&b),
        _ => a.cmp(b),
    })
}

pub fn freshness_name(freshness: Freshness) -> (&'static str, Tone) {
    match freshness {
        Freshness::Fresh => ("fresh", Tone::Success),
        Freshness::Late => ("late", Tone::Warning),
        Freshness::Overdue => ("overdue", Tone::Error),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cursors_that_are_numbers_compare_as_numbers() {
        let cursors = ["9", "10"].map(|value| (String::new(), value.to_owned())).into();
        assert_eq!(furthest_cursor(&ResourceState { cursors, ..Default::default() }), Some("10"));
    }
}

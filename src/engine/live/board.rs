//! What the workbench has been told, shared by the jobs that tell it more.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::sync::Arc;
use std::time::Duration;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::diagnostic::Result;
use crate::engine::Progress;
use crate::engine::database::Database;
use crate::engine::protocol::{Event, Level, NodeId, NodeState, Rows, Status};
use crate::project::Project;
use crate::warehouse::Cancel;

/// How many rows follow a save, until the client asks for another number.
const FIRST_PAGE: usize = 200;

pub struct Board {
    events: Sender<Event>,
    inner: Mutex<Inner>,
}

#[derive(Default)]
struct Inner {
    statuses: HashMap<NodeId, Status>,
    showing: Option<Showing>,
    /// With the reason for each.
    awaiting_consent: BTreeMap<NodeId, String>,
    surveyed: Surveyed,
}

/// When the states were last worked out from the warehouse.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Surveyed {
    #[default]
    Never,
    AtEpoch(u64),
    /// Before a query that may have made, changed or dropped anything.
    BeforeAWrite,
}

/// One request for a node's rows. A newer one cancels it.
#[derive(Clone)]
pub struct Showing {
    pub node: NodeId,
    pub limit: usize,
    pub cancel: Cancel,
}

impl Board {
    pub fn new(events: Sender<Event>) -> Self {
        Self { events, inner: Mutex::default() }
    }

    pub fn send(&self, event: Event) {
        // The client has gone, and the engine is about to hear of it.
        let _ = self.events.send(event);
    }

    pub fn log(&self, level: Level, text: impl Display) {
        self.send(Event::Log { level, text: text.to_string() });
    }

    /// The project's database, waited for as long as it takes. Nothing is known of it yet.
    pub fn database(self: &Arc<Self>, project: &Project) -> Database {
        self.set_surveyed(Surveyed::Never);
        self.withdraw_consent(|_| true);
        let board = Arc::clone(self);
        let report = move |progress: Progress<'_>| {
            if let Progress::Waiting(holder) = progress {
                board.send(Event::Waiting(holder));
            }
        };
        Database::new(&project.globals.target().warehouse, Duration::MAX, Arc::new(report))
    }

    pub fn status(&self, node: &str) -> Status {
        self.inner.lock().statuses.get(node).copied().unwrap_or_default()
    }

    pub fn set(&self, states: Vec<(NodeId, NodeState)>) {
        if !states.is_empty() {
            let mut inner = self.inner.lock();
            inner.statuses.extend(states.iter().map(|(node, state)| (node.clone(), state.status)));
            self.send(Event::States(states));
        }
    }

    /// Makes `node` the one on show, and stops fetching rows for any earlier request.
    pub fn show(&self, node: NodeId, limit: Option<usize>) -> Showing {
        let mut inner = self.inner.lock();
        let earlier = inner.showing.take().inspect(|earlier| earlier.cancel.cancel());
        let limit =
            limit.or(earlier.filter(|earlier| earlier.node == node).map(|earlier| earlier.limit));
        inner
            .showing
            .insert(Showing { node, limit: limit.unwrap_or(FIRST_PAGE), cancel: Cancel::default() })
            .clone()
    }

    /// A fresh request for the node on show, if that is one whose rows have `changed`.
    pub fn show_again(&self, changed: impl FnOnce(&NodeId) -> bool) -> Option<Showing> {
        // Unlocked meanwhile, so that `changed` may ask for statuses.
        let node = self.inner.lock().showing.as_ref()?.node.clone();
        let node = Some(node).filter(changed)?;
        let mut inner = self.inner.lock();
        let showing = inner.showing.as_mut().filter(|showing| showing.node == node)?;
        std::mem::take(&mut showing.cancel).cancel();
        Some(showing.clone())
    }

    /// Cancelled as soon as other rows are asked for.
    pub fn showing_cancel(&self) -> Cancel {
        self.inner.lock().showing.as_ref().map(|showing| showing.cancel.clone()).unwrap_or_default()
    }

    pub fn stop_showing(&self) {
        self.showing_cancel().cancel();
    }

    /// Sends rows, unless newer ones have been asked for.
    pub fn deliver(&self, showing: &Showing, rows: Result<Arc<Rows>>) {
        let _in_order = self.inner.lock();
        if !showing.cancel.is_cancelled() {
            self.send(Event::Rows { node: showing.node.clone(), rows });
        }
    }

    pub fn await_consent(&self, node: &NodeId, reason: &str) {
        let mut inner = self.inner.lock();
        inner.awaiting_consent.insert(node.clone(), reason.to_owned());
        self.send(Event::NeedsConsent(Some(reason.to_owned())));
    }

    /// Stops asking on behalf of the nodes that are `settled`, and gives those that were waiting.
    pub fn withdraw_consent(&self, settled: impl Fn(&NodeId) -> bool) -> BTreeSet<NodeId> {
        let waiting = &mut self.inner.lock().awaiting_consent;
        let withdrawn: BTreeSet<_> = waiting.keys().filter(|id| settled(id)).cloned().collect();
        if !withdrawn.is_empty() {
            waiting.retain(|id, _| !withdrawn.contains(id));
            self.send(Event::NeedsConsent(waiting.values().next().cloned()));
        }
        withdrawn
    }

    /// Whether something other than a build has changed the database since the last survey.
    pub fn is_outdated(&self, database: &Database) -> bool {
        self.needs_survey(database) && self.inner.lock().surveyed != Surveyed::Never
    }

    pub fn needs_survey(&self, database: &Database) -> bool {
        let now = Surveyed::AtEpoch(database.warehouse.epoch());
        self.inner.lock().surveyed != now
    }

    pub fn set_surveyed(&self, surveyed: Surveyed) {
        self.inner.lock().surveyed = surveyed;
    }
}

//! What the workbench has been told, shared by the tasks that tell it more.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::fmt::Display;
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use crossbeam_channel::Sender;
use parking_lot::Mutex;

use crate::compile::Message;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::Progress;
use crate::engine::database::Database;
use crate::engine::protocol::{Event, Level, NodeId, NodeState, Rows, Status, Subject, Window};
use crate::inspect::Source;
use crate::project::Project;
use crate::warehouse::Cancel;

pub struct Board {
    events: Sender<Event>,
    inner: Mutex<Inner>,
    /// The workbench has gone on to another warehouse.
    is_retired: Mutex<bool>,
}

#[derive(Default)]
struct Inner {
    statuses: HashMap<NodeId, Status>,
    node: Option<Showing>,
    query: Option<Showing>,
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

/// One request for rows. A newer one cancels it.
#[derive(Clone)]
pub struct Showing {
    pub subject: Subject,
    pub window: Window,
    pub cancel: Cancel,
    /// Shared with the requests for other pages of the same result.
    pub opened: Arc<OnceLock<Opened>>,
    is_answered: bool,
}

pub struct Opened {
    pub source: Source,
    pub preview: bool,
}

impl Inner {
    fn slot(&mut self, subject: &Subject) -> &mut Option<Showing> {
        match subject {
            Subject::Node(_) => &mut self.node,
            Subject::Query(_) => &mut self.query,
        }
    }

    fn show(&mut self, subject: Subject, window: Option<Window>) -> Showing {
        let slot = self.slot(&subject);
        let earlier = slot.take().inspect(|earlier| earlier.cancel.cancel());
        let earlier = earlier.filter(|earlier| earlier.subject == subject);
        let window = window.or_else(|| Some(earlier.as_ref()?.window.clone())).unwrap_or_default();
        // To ask for the same rows of a node again is to ask whether they have changed.
        let opened = earlier
            .filter(|earlier| earlier.window != window || matches!(subject, Subject::Query(_)))
            .map(|earlier| earlier.opened)
            .unwrap_or_default();
        let cancel = Cancel::default();
        slot.insert(Showing { subject, window, cancel, opened, is_answered: false }).clone()
    }
}

impl Board {
    pub fn new(events: Sender<Event>) -> Self {
        Self { events, inner: Mutex::default(), is_retired: Mutex::default() }
    }

    /// A blank board. This one says no more about its warehouse.
    pub fn successor(&self) -> Arc<Self> {
        *self.is_retired.lock() = true;
        Arc::new(Self::new(self.events.clone()))
    }

    pub fn send(&self, event: Event) {
        let is_retired = self.is_retired.lock();
        if *is_retired && event.is_about_the_warehouse() {
            return;
        }
        // The client has gone, and the engine is about to hear of it.
        let _ = self.events.send(event);
    }

    pub fn log(&self, level: Level, text: impl Display) {
        self.send(Event::Log { level, text: text.to_string() });
    }

    pub fn say(&self, message: Message) {
        match message {
            Message::Info(text) => self.log(Level::Info, text),
            Message::Warning(warning) => self.log(Level::Warning, warning),
        }
    }

    /// The project's database, waited for as long as it takes. Nothing is known of it yet.
    pub fn database(self: &Arc<Self>, project: &Project) -> Database {
        let board = Arc::clone(self);
        let report = move |progress: Progress<'_>| {
            if let Progress::Waiting(holder) = progress {
                board.send(Event::Waiting(holder));
            }
        };
        Database::new(&project.globals.target().warehouse, Duration::MAX, Arc::new(report))
            .watched_by(super::targets::watchers(self))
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

    /// Puts `subject` on show, and stops fetching rows for the request that this replaces.
    /// Without a `window`, it keeps the one that it had.
    pub fn show(&self, subject: Subject, window: Option<Window>) -> Showing {
        self.inner.lock().show(subject, window)
    }

    /// A fresh request for the node on show, if that is one whose rows have `changed`.
    pub fn show_again(&self, changed: impl FnOnce(&NodeId) -> bool) -> Option<Showing> {
        // Unlocked meanwhile, so that `changed` may ask for statuses.
        let subject = self.inner.lock().node.as_ref()?.subject.clone();
        let is_changed = matches!(&subject, Subject::Node(node) if changed(node));
        let mut inner = self.inner.lock();
        let is_still_shown = inner.node.as_ref()?.subject == subject;
        (is_changed && is_still_shown).then(|| inner.show(subject, None))
    }

    pub fn showing(&self, subject: &Subject) -> Option<Showing> {
        self.inner.lock().slot(subject).clone().filter(|showing| showing.subject == *subject)
    }

    /// Stops all fetching, and tells whoever still waits for rows.
    pub fn stop_showing(&self) {
        let Inner { node, query, .. } = &mut *self.inner.lock();
        for showing in node.iter_mut().chain(query) {
            showing.cancel.cancel();
            if !std::mem::replace(&mut showing.is_answered, true) {
                let rows = Err(Diagnostic::warning("cancelled"));
                self.send(Event::Rows { subject: showing.subject.clone(), rows });
            }
        }
    }

    /// Otherwise a build that is still ending would start the node's query again.
    pub fn forget_node_on_show(&self) {
        if let Some(showing) = self.inner.lock().node.take() {
            showing.cancel.cancel();
        }
    }

    pub fn deliver(&self, showing: &Showing, rows: Result<Arc<Rows>>) {
        self.answer(showing, Event::Rows { subject: showing.subject.clone(), rows });
    }

    /// Sends the answer to a request, unless a newer one has been made.
    pub fn answer(&self, showing: &Showing, event: Event) {
        let mut inner = self.inner.lock();
        if let Some(current) = inner.slot(&showing.subject)
            && !showing.cancel.is_cancelled()
        {
            current.is_answered = true;
            self.send(event);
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
        // A survey of a database that is not there settles nothing, and would begin again for ever.
        self.needs_survey(database)
            && self.inner.lock().surveyed != Surveyed::Never
            && database.warehouse.exists()
    }

    pub fn needs_survey(&self, database: &Database) -> bool {
        let now = Surveyed::AtEpoch(database.warehouse.epoch());
        self.inner.lock().surveyed != now
    }

    pub fn set_surveyed(&self, surveyed: Surveyed) {
        self.inner.lock().surveyed = surveyed;
    }
}

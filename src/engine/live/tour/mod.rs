//! The engine's part in a tour: it moves to a copy of the project, and starts again there from a
//! checkpoint whenever the presenter steps back. The project itself is only ever read.

mod copies;
mod edits;
mod stage;

use std::sync::Arc;
use std::sync::atomic::Ordering;

use crossbeam_channel::{Receiver, Sender, select};

use self::stage::Stage;
use super::Live;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{Event, Level, Place, Request, TourNews, TourRequest};
use crate::project::{self, Loader, Options};
use crate::warehouse::{Cancel, Warehouse};

/// What outlasts each start of the engine.
pub struct Director {
    home: Arc<Options>,
    events: Sender<Event>,
    stage: Option<Stage>,
    /// Where the engine goes once it has stopped.
    next: Option<Place>,
    /// The ticket of a [`TourRequest::Settle`] that has yet to be answered.
    unsettled: Option<u64>,
    owes_a_build: bool,
}

/// An engine that has been told to stop.
pub struct Stopping {
    pub warehouse: Arc<dyn Warehouse>,
    /// Disconnected once its last task has ended.
    pub tasks_done: Receiver<()>,
}

impl Director {
    pub fn new(home: Arc<Options>, events: Sender<Event>) -> Self {
        Self { home, events, stage: None, next: None, unsettled: None, owes_a_build: false }
    }

    pub fn is_moving(&self) -> bool {
        self.next.is_some()
    }

    /// Whether the engine is back in the project, and has yet to build it as was asked.
    pub fn take_owed_build(&mut self) -> bool {
        self.stage.is_none() && std::mem::take(&mut self.owes_a_build)
    }

    fn tell(&self, news: TourNews) {
        let _ = self.events.send(Event::Tour(news));
    }

    pub(super) fn answer(&mut self, live: &Live, request: TourRequest) {
        let outcome = match (request, &self.stage) {
            (TourRequest::List(name), _) => {
                let tours = live.shared.project.dabble_yml.tours_named(name.as_deref());
                return self.tell(TourNews::Offered(tours));
            }
            (TourRequest::Go(place), _) => {
                return match self.prepare(live, &place) {
                    Ok(()) => self.next = Some(place),
                    Err(error) => self.tell(TourNews::Refused(error)),
                };
            }
            (TourRequest::Settle(ticket), _) => return self.unsettled = Some(ticket),
            (TourRequest::BuildAfterwards, _) => return self.owes_a_build = true,
            (TourRequest::KeepEdits, _) => self.keep_edits(),
            (TourRequest::Checkpoint(step), Some(stage)) => {
                // A database and its log can be copied while nothing writes to them.
                live.shared.take_turn(&Cancel::default()).and_then(|_turn| stage.checkpoint(step))
            }
            (TourRequest::Checkpoint(_), None) => Ok(()),
        };
        outcome.unwrap_or_else(|error| live.shared.board.log(Level::Error, error));
    }

    pub(super) fn notice_rest(&mut self, live: &Live) {
        let is_idle = |_: &mut u64| live.shared.tasks.load(Ordering::SeqCst) == 0;
        if let Some(ticket) = self.unsettled.take_if(is_idle) {
            self.tell(TourNews::Settled(ticket));
        }
    }

    /// Finds what would keep a move from working, while the engine can still stay where it is.
    fn prepare(&mut self, live: &Live, place: &Place) -> Result<()> {
        match (place, &self.stage) {
            (Place::Start(tour), None) => {
                live.setup_error.clone().map_or(Ok(()), Err)?;
                live.shared.project.tour_faults(tour).into_iter().next().map_or(Ok(()), Err)?;
                project::stage::check(&live.shared.project)?;
                self.stage = Some(Stage::reserve(&self.home.project_dir, tour)?);
                Ok(())
            }
            (Place::Before(step), Some(stage)) if stage.has_checkpoint(*step) => Ok(()),
            (Place::Home, _) => Loader::new(Arc::clone(&self.home)).map(drop),
            _ => Err(Diagnostic::error("the tour cannot go there")),
        }
    }

    /// Gives the project to start the engine on next, unless the client has gone.
    pub fn move_on(&mut self, old: Stopping, requests: &Receiver<Request>) -> Option<Loader> {
        let Some(place) = self.next.take().filter(|_| old.has_ended(requests)) else {
            // What cannot be cleared away now is cleared by the next tour.
            let _ = self.strike();
            return None;
        };
        old.warehouse.release();
        drop(old);
        let arrived = self.go(&place);
        self.tell(TourNews::Moved(arrived.as_ref().map(drop).map_err(Diagnostic::clone)));
        arrived.ok().or_else(|| {
            let _ = self.strike();
            enter(Arc::clone(&self.home)).ok()
        })
    }

    fn go(&mut self, place: &Place) -> Result<Loader> {
        self.unsettled = None;
        self.keep_edits()?;
        match (place, &self.stage) {
            (Place::Start(_), Some(stage)) => stage.set_up()?,
            (Place::Before(step), Some(stage)) => stage.restore(*step)?,
            _ => self.strike()?,
        }
        let staged = self.stage.as_ref().map(|stage| Arc::new(stage.options(&self.home)));
        enter(staged.unwrap_or_else(|| Arc::clone(&self.home)))
    }

    fn keep_edits(&self) -> Result<()> {
        let kept = self.stage.as_ref().map(Stage::keep_edits).transpose()?.flatten();
        kept.into_iter().for_each(|folder| self.tell(TourNews::Kept(folder)));
        Ok(())
    }

    /// Deletes the copy, but only once the presenter's edits are safe.
    fn strike(&mut self) -> Result<()> {
        let kept = self.keep_edits();
        self.stage.take().map_or(Ok(()), |stage| kept.and_then(|()| stage.clear()))
    }
}

impl Stopping {
    /// Relative paths would lead a task that lingered into the wrong folder, so this waits for all.
    fn has_ended(&self, requests: &Receiver<Request>) -> bool {
        loop {
            select! {
                recv(self.tasks_done) -> task => if task.is_err() { return true },
                recv(requests) -> request => if request.is_err() { return false },
            }
        }
    }
}

fn enter(options: Arc<Options>) -> Result<Loader> {
    let folder = &options.project_dir;
    std::env::set_current_dir(folder).map_err(|error| Diagnostic::io("enter", folder, error))?;
    Loader::new(options)
}

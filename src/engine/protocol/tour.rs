//! What a client that plays a tour asks for, and is told.

use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Result};
pub use crate::project::dabble_yml::{Move, Tour, TourStep};

#[derive(Clone, Debug, PartialEq)]
pub enum TourRequest {
    /// Asks for [`TourNews::Offered`]: the tour of this name, or else all.
    List(Option<String>),
    /// Answered with [`TourNews::Moved`] or [`TourNews::Refused`]. Until then the client must
    /// send nothing, as it could not know which folder a request would reach.
    Go(Place),
    /// Builds the project itself when the next tour ends, which will have built only its copy.
    BuildAfterwards,
    /// Sets aside what the presenter has edited, before a step can change it.
    KeepEdits,
    /// Keeps the files and the data as they stand before this step.
    Checkpoint(usize),
    /// Asks for [`TourNews::Settled`], once all that was asked for earlier has been done.
    Settle(u64),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Place {
    /// A new copy of the project.
    Start(Arc<Tour>),
    /// That copy, as it was at a checkpoint.
    Before(usize),
    /// The project itself.
    Home,
}

#[derive(Clone, Debug, PartialEq)]
pub enum TourNews {
    Offered(Result<Vec<Arc<Tour>>>),
    /// The engine has started again, and all that it said before is void. After an error it is at
    /// [`Place::Home`].
    Moved(Result<()>),
    /// Nothing has changed.
    Refused(Diagnostic),
    Settled(u64),
    /// The presenter's edits have been set aside in this folder of the project.
    Kept(String),
}

//! The profile's targets, and what a server is doing.

use super::{Event, LakehouseNews};
pub use crate::warehouse::StatementProgress;

#[derive(Clone, Debug, PartialEq)]
pub enum TargetRequest {
    /// Asks for [`TargetNews::Listed`].
    List,
    /// Stops all work, and opens the project under this target. Nothing is built.
    Switch(String),
}

#[derive(Clone, Debug, PartialEq)]
pub enum TargetNews {
    /// Each one's name and type.
    Listed(Vec<(String, String)>),
    /// The last [`Event::Project`] is of another warehouse: all earlier states and rows are void.
    Entered,
    /// Of the slow statement that has run the longest; `None` once there is none.
    Progress(Option<StatementProgress>),
}

impl Event {
    /// Whether it would mislead, were it to arrive after [`TargetNews::Entered`].
    pub fn is_about_the_warehouse(&self) -> bool {
        use Event::*;
        matches!(self, States(_) | Stored(_) | Loads(_) | Rows { .. } | QueryWrites(_))
            || matches!(self, RunStarted { .. } | RunFinished(_) | Deltas(_) | Probed { .. })
            || matches!(self, NeedsConsent(_) | Waiting(_) | Targets(_))
            || matches!(self, Lakehouse(LakehouseNews::CurrentAt(_) | LakehouseNews::Versions(..)))
    }
}

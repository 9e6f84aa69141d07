//! Where a tour has got to.

use std::collections::BTreeMap;
use std::sync::Arc;

use ratatui::layout::Size;

use super::panes::geometry::{Pane, Splits};
use super::panes::results::View;
use super::parts::text;
use crate::diagnostic::Diagnostic;
use crate::engine::protocol::{
    Arrangement, FilePath, NodeId, NodeState, Place, Subject, Tour, TourStep,
};

/// The columns of the caption's box that hold no text.
pub const CAPTION_MARGINS: usize = 4;

pub struct Touring {
    pub tour: Arc<Tour>,
    /// The step that is being played, or that last was.
    pub at: usize,
    /// The step that the presenter has asked for.
    pub wanted: usize,
    /// The furthest step that has begun since the presenter last stepped back.
    pub reached: usize,
    pub phase: Phase,
    /// The presenter has left the script, and its keys mean what they usually do.
    pub is_away: bool,
    /// The presenter has pressed other keys since the step.
    pub is_touched: bool,
    /// The editor takes no typing until the presenter turns to it, so a stray key does no harm.
    pub guards_editor: bool,
    /// The cursors that each resource had before the step replayed a load of it.
    pub replayed: BTreeMap<NodeId, Vec<(String, String)>>,
    /// Files or data are no longer as the script left them.
    pub is_changed: bool,
    /// Why the step could not be played to its end.
    pub fault: Option<Diagnostic>,
    /// One for each step that has a checkpoint before it.
    pub marks: Vec<Mark>,
    /// The ticket of the last request to settle, and whether it has been answered.
    pub settling: (u64, bool),
}

#[derive(Clone, Debug, PartialEq)]
pub enum Phase {
    /// The engine is starting again, and nothing on the screen can be acted on.
    Moving(Place),
    /// It has, and is reading the project.
    Arriving,
    /// The step's move of this number comes next.
    Playing(usize),
    Resting,
}

/// What the workbench showed before a step, as far as a checkpoint does not hold it.
#[derive(Clone)]
pub struct Mark {
    pub selected: Option<NodeId>,
    pub focus: Pane,
    pub view: View,
    pub filter: Option<(String, Vec<NodeId>)>,
    pub splits: Splits,
    pub zoomed: bool,
    pub file: Option<FilePath>,
    pub rows: RowsOnShow,
    pub tests: Vec<(NodeId, NodeState)>,
    /// The step built or tested something.
    pub has_run: bool,
}

/// How the Rows tab differs from the selection's rows as they first appear.
#[derive(Clone, Default, PartialEq)]
pub struct RowsOnShow {
    pub query: Option<Subject>,
    pub arrangement: Arrangement,
    pub cell: (usize, usize),
}

impl Touring {
    pub fn new(tour: Arc<Tour>) -> Self {
        let (selected, view, filter, splits, zoomed, file, rows, tests, has_run) =
            Default::default();
        Self {
            phase: Phase::Moving(Place::Start(Arc::clone(&tour))),
            tour,
            at: 0,
            wanted: 0,
            reached: 0,
            is_away: false,
            is_touched: false,
            guards_editor: true,
            replayed: BTreeMap::new(),
            is_changed: false,
            fault: None,
            marks: vec![Mark {
                selected,
                focus: Pane::Graph,
                view,
                filter,
                splits,
                zoomed,
                file,
                rows,
                tests,
                has_run,
            }],
            settling: (0, true),
        }
    }

    /// The step whose caption shows. It does not run ahead of one that is still being played.
    pub fn captioned(&self) -> usize {
        self.reached.min(self.wanted)
    }

    pub fn step(&self) -> &TourStep {
        &self.tour.steps[self.captioned()]
    }

    pub fn is_at_the_end(&self) -> bool {
        self.captioned() + 1 == self.tour.steps.len()
    }

    pub fn is_moving(&self) -> bool {
        matches!(self.phase, Phase::Moving(_))
    }

    /// The step from which to play again in order to show the wanted one. A diff, a failure or a
    /// timeline is there only after the run that made it.
    pub fn way_back(&self) -> usize {
        let marks = &self.marks[..self.marks.len().min(self.wanted + 1)];
        marks.iter().rposition(|mark| mark.has_run).unwrap_or_default()
    }

    /// The rows of the caption's box: the same for every step, so that the panes stand still.
    pub fn height(&self, screen: Size) -> u16 {
        let room = usize::from(screen.width).saturating_sub(CAPTION_MARGINS);
        let lines = self.tour.steps.iter().map(|step| text::wrap(&step.caption, room).len());
        let rows = if self.is_away { 1 } else { 2 + lines.max().unwrap_or(0).clamp(2, 4) as u16 };
        rows.min(screen.height / 2)
    }
}

//! Steps through a model, and traces a row back to its sources.

use super::App;
use crate::diagnostic::Result;
use crate::engine::protocol::{FilePath, Finding, Level, Probe, Subject};
use crate::ui::command::When;
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::Trail;

/// A trail that has been asked for, and is not yet complete.
pub struct Sought {
    ticket: u64,
    text: Option<(FilePath, u64)>,
    is_begun: bool,
}

impl App {
    pub(super) fn trace(&mut self) {
        let Some((grid, subject)) = self.results.grid().zip(self.sheet_subject()) else { return };
        let node = match &subject {
            Subject::Node(id) => Some(id.clone()),
            Subject::Query(_) => {
                self.results.trail.as_ref().and_then(|trail| trail.stop().node.clone())
            }
        };
        let Some(node) = node else { return self.tell("Only a node's rows can be traced") };
        let Some(((column, _), row)) = grid.current().zip(grid.row(grid.cursor.at)) else { return };
        let ticket = self.probe(Probe::Trace {
            subject,
            node,
            row: row.clone(),
            column: column.name.clone(),
        });
        self.sought = Some(Sought { ticket, text: None, is_begun: false });
    }

    /// The editor's text, as a trail through it would know it.
    pub(super) fn stepped_text(&self) -> Option<(FilePath, u64)> {
        self.editor.active().map(|buffer| (buffer.path.clone(), buffer.document.revision))
    }

    /// Goes along the trail; with none, or with one through older text, starts at the cursor.
    pub(super) fn step(&mut self, by: isize) {
        let text = self.stepped_text();
        if let Some(trail) = self
            .results
            .trail
            .as_ref()
            .filter(|it| it.text == text || it.text.is_none() && self.focus != Pane::Editor)
        {
            return self.go_to_stop(trail.at.saturating_add_signed(by).min(trail.stops.len() - 1));
        }
        let Some(buffer) = self.editor.active().filter(|_| self.holds(When::Sql)) else { return };
        let ticket =
            self.probe(Probe::Steps { path: buffer.path.clone(), text: buffer.document.text() });
        self.sought = Some(Sought { ticket, text, is_begun: false });
    }

    pub(super) fn on_trail(&mut self, ticket: u64, finding: Result<Finding>, is_final: bool) {
        let Some(sought) = self.sought.take_if(|sought| sought.ticket == ticket) else { return };
        let (text, is_begun) = (sought.text.clone(), sought.is_begun);
        self.sought = (!is_final).then_some(Sought { is_begun: true, ..sought });
        let stops = match finding {
            Ok(Finding::Trail(stops)) if !stops.is_empty() => stops,
            Ok(_) => return,
            Err(error) => return self.log(Level::Warning, error.to_string()),
        };
        if is_begun {
            return self.results.trail.iter_mut().for_each(|trail| trail.stops.clone_from(&stops));
        }
        let line = self.editor.active().map_or(0, |buffer| buffer.document.cursor().0 as u32 + 1);
        let start = match text {
            Some(_) => stops
                .iter()
                .rposition(|stop| stop.location.as_ref().is_some_and(|at| at.line <= Some(line)))
                .unwrap_or(0),
            None => 1.min(stops.len() - 1),
        };
        self.results.trail = Some(Trail { stops, at: start, text });
        self.go_to_stop(start);
    }

    fn go_to_stop(&mut self, at: usize) {
        let Some(mut trail) = self.results.trail.take() else { return };
        trail.at = at;
        let stop = trail.stop();
        self.move_selection(stop.node.as_ref().and_then(|id| self.project.find(id)));
        if let Some(location) = stop
            .location
            .as_ref()
            .filter(|at| trail.text.as_ref().is_some_and(|(path, _)| at.file == *path))
        {
            self.open(location);
        }
        let kind = if trail.text.is_some() { "step" } else { "trace" };
        self.browse(format!("{kind} {} of {}", at + 1, trail.stops.len()), stop.query.clone());
        self.wanted_column.clone_from(&stop.column);
        self.results.trail = Some(trail);
    }
}

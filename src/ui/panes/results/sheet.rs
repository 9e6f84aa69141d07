//! The rows of one node or query, and whether they can be trusted.

use std::sync::Arc;
use std::time::Instant;

use super::grid::Grid;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{Arrangement, Kind, PAGE, Rows, Status, Window};
use crate::ui::parts::prose::{self, Line};
use crate::ui::project::{Project, status_mark, status_name};
use crate::ui::settings::theme::Tone;

/// Another page is asked for when the rows in view come this near the end of one.
const LOOKAHEAD: usize = 60;

#[derive(Default)]
pub struct Sheet {
    /// The last rows that arrived, which outlive a failure.
    pub grid: Option<Grid>,
    /// Something has happened since the rows or the error arrived.
    pub superseded: bool,
    /// The rows that were last asked for, and when, until they come.
    pub window: Window,
    pub awaited_since: Option<Instant>,
    error: Option<Diagnostic>,
}

impl Sheet {
    pub fn receive(&mut self, rows: Result<Arc<Rows>>) {
        if rows.as_ref().is_ok_and(|rows| rows.window.arrangement != self.window.arrangement) {
            return;
        }
        (self.superseded, self.awaited_since) = (false, None);
        self.error = rows.map(|rows| self.grid = Some(Grid::new(rows, self.grid.as_ref()))).err();
    }

    /// Sorts or filters anew, from the first row.
    pub fn arrange(&mut self, change: impl FnOnce(&mut Arrangement)) {
        change(&mut self.window.arrangement);
        (self.window.offset, self.superseded) = (0, true);
        self.grid.iter_mut().for_each(|grid| grid.cursor.at = 0);
    }

    pub fn is_arranged(&self) -> bool {
        self.window.arrangement != Arrangement::default()
    }

    /// Moves the window if the rows in view are about to leave it, and says so.
    pub fn follow_cursor(&mut self) -> bool {
        let Some(grid) = self.grid.as_ref().filter(|_| !self.superseded) else { return false };
        let (visible, offset) = (grid.cursor.visible(), self.window.offset);
        let end = grid.rows.total.map_or(usize::MAX, |total| total as usize);
        let wanted = visible.start.saturating_sub(LOOKAHEAD)..end.min(visible.end + LOOKAHEAD);
        if wanted.start < offset || wanted.end > offset + PAGE {
            self.window.offset =
                visible.start.saturating_sub(PAGE.saturating_sub(visible.len()) / 2);
        }
        self.window.offset != offset
    }

    /// What is wrong with `node`, or else with fetching these rows.
    pub fn error<'a>(
        &'a self,
        project: &'a Project,
        node: Option<usize>,
    ) -> Option<&'a Diagnostic> {
        let own = self.error.as_ref().filter(|_| !self.superseded);
        node.and_then(|node| project.state(node).error.as_ref()).or(own)
    }

    /// Why the rows are out of date, in a word, if they are.
    pub fn outdated(&self, project: &Project, node: Option<usize>) -> Option<&'static str> {
        let fresh = !self.superseded && self.error.is_none();
        // A preview comes from the current SQL, however old the stored table is.
        let preview = self.grid.as_ref()?.rows.preview;
        match node.map(|node| project.state(node).status) {
            Some(Status::Stale | Status::Skipped) if fresh && preview => None,
            Some(Status::Unbuilt | Status::Ok | Status::Warn | Status::Fail) | None => {
                (!fresh).then_some(if self.superseded { "loading" } else { "failed" })
            }
            Some(status) => Some(status_name(status)),
        }
    }

    /// What to read before the rows: an error, or the reason for the node's state.
    pub fn banner(&self, project: &Project, node: Option<usize>, width: usize) -> Vec<Line> {
        let room = width.saturating_sub(prose::MARGINS);
        if let Some(error) = self.error(project, node) {
            return prose::diagnostic(error, room);
        }
        let Some(node) = node else { return Vec::new() };
        let state = project.state(node);
        if let Some(reason) = &state.reason {
            let (glyph, tone) = status_mark(state.status, 0);
            return prose::paragraph((&format!("{glyph} "), tone), (reason, Tone::Text), room);
        }
        match project.node(node) {
            node if node.kind == Kind::Exposure && !node.description.is_empty() => {
                prose::plain(&node.description, Tone::Text, room)
            }
            _ => Vec::new(),
        }
    }
}

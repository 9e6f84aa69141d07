//! After each message, brings all that follows from the state up to date.

use ratatui::layout::Size;

use super::{App, Effect};
use crate::engine::protocol::Request;
use crate::ui::panes::geometry::{Geometry, Pane, extent};
use crate::ui::panes::results::{Trail, View};

const STEP_GUTTER: usize = 15;

impl App {
    /// Brings sizes and scrolling up to date, so that drawing has nothing left to decide.
    pub(super) fn settle(&mut self) {
        self.loads.settle(self.now);
        self.lay_out();
        let [tree, graph, editor, results] =
            Pane::ALL.map(|pane| extent(self.geometry.inner(pane)));
        self.tree.cursor.settle(self.tree.rows.len(), tree.1);
        self.graph.settle(&self.project, graph);
        self.settle_lens();
        self.settle_runs();
        self.results.settle(&self.project, self.subject, results);
        self.layers.iter_mut().for_each(|layer| layer.settle(&self.geometry));
        let source = (self.source_width().saturating_sub(self.step_gutter()), editor.1);
        if let Some(compiled) = &mut self.editor.compiled {
            self.effects.extend(compiled.buffer.highlight_job().map(Effect::Highlight));
        }
        if let Some(buffer) = self.editor.active_mut() {
            buffer.document.settle(source);
            self.effects.extend(buffer.highlight_job().map(Effect::Highlight));
        }
        for path in std::mem::take(&mut self.editor.closed) {
            if self.editor.buffer(&path).is_none() {
                self.send(Request::Close { path });
            }
        }
        if self.results.sheet_mut().follow_cursor() {
            self.request_sheet();
        }
        self.settle_assistance();
        if self.memory.due.take_if(|due| *due <= self.now).is_some() {
            self.remember();
        }
    }

    fn lay_out(&mut self) {
        let rows = self.graph.wanted_rows();
        let caption = self.tour.as_ref().map_or(0, |touring| touring.height(self.size));
        let size = Size { height: self.size.height - caption, ..self.size };
        self.geometry = Geometry::new(size, self.focus, self.zoomed, rows, self.splits);
        self.geometry.insert_caption(caption);
        // A run's timeline shows its loads too, and needs the room.
        let is_in_run = self.results.view == View::Runs && self.results.runs.opened.is_some();
        self.geometry.make_room_for_loads(if is_in_run { 0 } else { self.loads.len() });
    }

    /// The columns of the editor that the compiled SQL leaves to the source.
    pub fn source_width(&self) -> usize {
        let width = extent(self.geometry.inner(Pane::Editor)).0;
        if self.shows_compiled() { width / 2 } else { width }
    }

    /// The steps of the editor's text, while the user is going through them.
    pub fn steps(&self) -> Option<&Trail> {
        self.results.trail.as_ref().filter(|it| it.text.is_some() && it.text == self.stepped_text())
    }

    /// The columns of the editor that the steps' rows and times take.
    pub fn step_gutter(&self) -> usize {
        self.steps().map_or(0, |_| STEP_GUTTER)
    }
}

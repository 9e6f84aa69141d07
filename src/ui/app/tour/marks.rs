//! Notes what the workbench shows between steps, and returns to it.

use crate::ui::app::App;
use crate::ui::tour::{Mark, RowsOnShow};

impl App {
    pub(super) fn rows_on_show(&self) -> RowsOnShow {
        RowsOnShow {
            query: self.sheet_subject().filter(|_| self.results.query.is_some()),
            arrangement: self.results.sheet().0.window.arrangement.clone(),
            cell: self.results.grid().map(|grid| (grid.cursor.at, grid.column)).unwrap_or_default(),
        }
    }

    pub(super) fn mark(&self) -> Mark {
        let project = &self.project;
        let tests = (0..project.overview.nodes.len()).filter(|node| project.is_test(*node));
        Mark {
            selected: self.selected_id().cloned(),
            focus: self.focus,
            view: self.results.view,
            filter: self.filter.clone(),
            splits: self.splits,
            zoomed: self.zoomed,
            file: self.editor.active().map(|buffer| buffer.path.clone()),
            rows: self.rows_on_show(),
            tests: tests
                .map(|it| (project.node(it).id.clone(), project.state(it).clone()))
                .collect(),
            has_run: false,
        }
    }

    pub(super) fn return_to(&mut self, mark: &Mark) {
        self.layers.clear();
        (self.filter, self.splits) = (mark.filter.clone(), mark.splits);
        self.redraw_graph();
        self.move_selection(mark.selected.as_ref().and_then(|id| self.project.find(id)));
        if self.rows_on_show() != mark.rows {
            self.results.clear();
            self.request_rows();
        }
        if let Some(file) = mark.file.clone().filter(|file| self.editor.buffer(file).is_some()) {
            self.editor.activate(Some(file));
        }
        (self.focus, self.zoomed) = (mark.focus, mark.zoomed);
        self.guard_editor();
        self.results.view = mark.view;
        self.tour.iter_mut().for_each(|touring| touring.is_touched = false);
    }
}

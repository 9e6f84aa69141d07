//! Opens, saves, runs and closes what is in the editor.

use std::sync::Arc;

use super::{App, Effect};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::engine::protocol::{FilePath, Kind, Level, Request, Rows, SCRATCH};
use crate::ui::editor::document::Place;
use crate::ui::geometry::Pane;
use crate::ui::layer::Decision;
use crate::ui::results::View;
use crate::ui::text;

/// How much of a statement is quoted when asking whether to run it.
const QUOTED_SQL: usize = 240;

/// The latest query.
pub struct Query {
    pub running: bool,
    /// The buffer that its text came from, and where in it that starts.
    path: FilePath,
    start: Place,
}

impl Query {
    /// Moves a diagnostic from the query's text to the buffer's.
    fn locate(&self, mut error: Diagnostic) -> Diagnostic {
        if let Some(location) = error.location.as_mut().filter(|it| &*it.file == SCRATCH) {
            let shift = |number: Option<u32>, by: usize| Some(number?.saturating_add(by as u32));
            if location.line == Some(1) {
                location.column = shift(location.column, self.start.1);
            }
            location.line = shift(location.line, self.start.0);
            location.file = self.path.clone();
        }
        error
    }
}

impl App {
    pub(super) fn open(&mut self, location: &Location) {
        if self.editor.open(&location.file) {
            self.send(Request::Open { path: location.file.clone() });
        }
        self.editor.active_mut().into_iter().for_each(|buffer| buffer.jump(location));
    }

    pub(super) fn on_file(&mut self, path: &str, text: Result<String>) {
        let Some(buffer) = self.editor.buffer(path) else { return };
        let known = buffer.conflict;
        buffer.receive(text);
        if buffer.conflict && !known {
            self.log(Level::Warning, format!("{path} changed on disk; your unsaved text is kept"));
        }
    }

    pub(super) fn save(&mut self) {
        let Some(buffer) = self.editor.active() else { return };
        let path = buffer.path.clone();
        if buffer.conflict {
            let text = format!(
                "{path} changed on disk while you were editing it. Replace it with your text?"
            );
            self.ask("Overwrite the newer file?", text, Decision::Overwrite(path));
        } else {
            self.write_file(path);
        }
    }

    pub(super) fn write_file(&mut self, path: FilePath) {
        if let Some(buffer) = self.editor.buffer(&path) {
            let text = buffer.begin_save();
            self.send(Request::Save { path, text });
        }
    }

    pub(super) fn on_file_saved(&mut self, path: &str, outcome: Result<()>) {
        if let Some(buffer) = self.editor.buffer(path) {
            buffer.finish_save(outcome.is_ok());
        }
        if let Err(error) = outcome {
            self.log(Level::Error, error.to_string());
        }
    }

    pub(super) fn close_tab(&mut self) {
        let Some(buffer) = self.editor.active() else { return };
        let path = buffer.path.clone();
        if buffer.dirty {
            let text = format!("The unsaved text in {path} will be lost.");
            self.ask("Discard it?", text, Decision::Discard(path));
        } else {
            self.discard(&path);
        }
    }

    pub(super) fn discard(&mut self, path: &str) {
        self.editor.close(path);
        if self.query.take_if(|query| !query.running && &*query.path == path).is_some() {
            self.results.query = None;
        }
        if self.editor.active().is_none() {
            self.open_selected();
        }
    }

    pub(super) fn quit(&mut self) {
        let unsaved: Vec<_> = self.editor.unsaved().map(|buffer| buffer.name()).collect();
        if unsaved.is_empty() {
            return self.effects.push(Effect::Quit);
        }
        let text = format!("The unsaved text in {} will be lost.", unsaved.join(", "));
        self.ask("Quit without saving?", text, Decision::Quit);
    }

    /// Starts a query on the selection.
    pub(super) fn new_scratch(&mut self) {
        let relation = self.subject.map(|node| self.project.node(node)).and_then(|node| {
            match (node.kind, node.name.split_once('.')) {
                (Kind::Source, Some((source, table))) => {
                    Some(format!("source('{source}', '{table}')"))
                }
                (Kind::Model | Kind::Seed | Kind::Snapshot, _) => {
                    Some(format!("ref('{}')", node.name))
                }
                _ => None,
            }
        });
        let sql = relation.map(|relation| format!("select *\nfrom {{{{ {relation} }}}}\n"));
        self.editor.open_scratch(&sql.unwrap_or_default());
        self.set_focus(Pane::Editor);
    }

    pub(super) fn run_query(&mut self) {
        let Some(buffer) = self.editor.active_mut() else { return };
        let document = &buffer.document;
        let sql = document.selected_text().unwrap_or_else(|| document.text());
        if sql.trim().is_empty() {
            return;
        }
        let start = document.selection().map_or((0, 0), |selection| selection.start);
        self.query = Some(Query { running: false, path: buffer.path.clone(), start });
        buffer.query_error = None;
        self.send_query(sql, false);
    }

    pub(super) fn send_query(&mut self, sql: String, may_write: bool) {
        self.query.iter_mut().for_each(|query| query.running = true);
        self.results.query.get_or_insert_default().superseded = true;
        self.results.view = View::Rows;
        self.zoomed &= self.focus == Pane::Results;
        self.send(Request::Query { sql, may_write });
    }

    pub(super) fn on_query_finished(&mut self, rows: Result<Arc<Rows>>) {
        let Some(query) = &mut self.query else { return };
        query.running = false;
        let rows = rows.map_err(|error| query.locate(error));
        let Some(buffer) = self.editor.buffer(&query.path) else {
            return self.results.query = None;
        };
        buffer.query_error = rows.as_ref().err().cloned();
        // The user may have turned to a node since.
        if let Some(sheet) = &mut self.results.query {
            sheet.receive(rows);
        }
    }

    pub(super) fn on_query_writes(&mut self, sql: String) {
        self.query.iter_mut().for_each(|query| query.running = false);
        self.results.query = None;
        let text =
            format!("This query changes the database:\n\n{}", text::fit(sql.trim(), QUOTED_SQL));
        self.ask("Run it?", text, Decision::RunWriting(sql));
    }
}

//! Runs queries, and sorts, filters, copies and exports rows.

use std::sync::Arc;

use super::App;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{
    Arrangement, Destination, Exported, FilePath, Filter, Level, QueryId, Request, Rows, SCRATCH,
    Sort, Subject,
};
use crate::formats::export::Layout;
use crate::sql;
use crate::ui::command::Part;
use crate::ui::panes::editor::document::{Place, after};
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;
use crate::ui::parts::prose::Line;
use crate::ui::parts::text;
use crate::ui::popups::{Content, Decision, Layer, pages};
use crate::ui::settings::theme::Tone;

/// The latest query.
pub struct Query {
    pub running: bool,
    /// The buffer that its text came from, and where in it that starts.
    pub path: FilePath,
    start: Place,
    id: QueryId,
    sql: String,
    /// What its rows are, if dabble wrote it.
    title: Option<String>,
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
    /// Runs the selected text, or else the statement at the cursor or the whole buffer.
    pub(super) fn run_query(&mut self, one_statement: bool) {
        let Some(buffer) = self.editor.active_mut() else { return };
        let (document, whole) = (&buffer.document, buffer.document.text());
        let (start, sql) = match document.selection() {
            Some(selection) if !one_statement => (selection.start, document.text_in(selection)),
            _ if one_statement => {
                let span = sql::statement_at(&whole, document.cursor_byte());
                (after((0, 0), &whole[..span.start]), whole[span].to_owned())
            }
            _ => ((0, 0), whole),
        };
        if sql.trim().is_empty() {
            return;
        }
        let id = self.query.as_ref().map_or(0, |query| query.id);
        self.query =
            Some(Query { running: false, path: buffer.path.clone(), start, id, sql, title: None });
        self.results.trail = None;
        (buffer.query_error, self.editor.completion) = (None, None);
        self.send_query(false);
    }

    /// Shows the rows of a query that came with a finding.
    pub(super) fn browse(&mut self, title: String, sql: String) {
        let id = self.query.as_ref().map_or(0, |query| query.id) + 1;
        self.send(Request::Browse { id, sql: sql.clone() });
        self.query = Some(Query {
            running: true,
            path: SCRATCH.into(),
            start: (0, 0),
            id,
            sql,
            title: Some(title),
        });
        (self.results.query, self.results.trail) = (Some(Default::default()), None);
        self.results.view = View::Rows;
    }

    pub fn query_title(&self) -> &str {
        self.query.as_ref().and_then(|query| query.title.as_deref()).unwrap_or("query")
    }

    pub(super) fn send_query(&mut self, may_write: bool) {
        let Some(query) = &mut self.query else { return };
        (query.running, query.id) = (true, query.id + 1);
        let (id, path, sql) = (query.id, query.path.clone(), query.sql.clone());
        self.results.query.get_or_insert_default().arrange(|it| *it = Arrangement::default());
        if !matches!(self.results.view, View::Profile | View::Chart | View::Plan) {
            self.results.view = View::Rows;
        }
        self.zoomed &= self.focus == Pane::Results;
        self.send(Request::Query { id, path, sql, may_write });
    }

    pub(super) fn on_query_writes(&mut self, id: QueryId) {
        let Some(query) = self.query.as_mut().filter(|query| query.id == id) else { return };
        (query.running, self.results.query) = (false, None);
        let sql = vec![Line::plain(query.sql.trim(), Tone::Strong), Line::plain("", Tone::Text)];
        self.ask_showing(
            "Run it?",
            "This may change the database or write files:",
            sql,
            Decision::RunWriting,
        );
    }

    pub(super) fn on_rows(&mut self, subject: Subject, rows: Result<Arc<Rows>>) {
        match subject {
            Subject::Node(id) if self.selected_id() == Some(&id) => {
                let is_all =
                    |it: &&Arc<Rows>| !it.preview && it.window.arrangement.filters.is_empty();
                let is_test = self.selected_test().is_some();
                if let Some(total) = rows.iter().find(is_all).and_then(|rows| rows.total)
                    && !is_test
                    && self.results.node.is_some_and(|node| self.project.has_rows(node))
                {
                    self.project.set_count(id, total);
                }
                self.results.stored.receive(rows);
            }
            Subject::Query(id) => {
                let Some(query) = self.query.as_mut().filter(|query| query.id == id) else {
                    return;
                };
                let rows = rows.map_err(|error| query.locate(error));
                if std::mem::take(&mut query.running)
                    && let Some(buffer) = self.editor.buffer(&query.path)
                {
                    buffer.query_error = rows.as_ref().err().cloned();
                }
                // The user may have turned to a node since.
                if let Some(sheet) = &mut self.results.query {
                    sheet.receive(rows);
                }
            }
            Subject::Node(_) => return,
        }
        self.go_to_wanted_column();
        self.probes.version += u64::from(matches!(self.results.view, View::Profile | View::Chart));
        self.refresh_record();
    }

    pub(super) fn go_to_wanted_column(&mut self) {
        let Some(grid) = self.results.grid_mut() else { return };
        let name = self.wanted_column.take();
        let found = grid.rows.columns.iter().position(|it| Some(&it.name) == name.as_ref());
        grid.column = found.unwrap_or(grid.column);
    }

    /// Whose rows the Rows tab shows.
    pub(super) fn sheet_subject(&self) -> Option<Subject> {
        match self.results.query {
            Some(_) => Some(Subject::Query(self.query.as_ref()?.id)),
            None => self.selected_id().cloned().map(Subject::Node),
        }
    }

    pub(super) fn request_sheet(&mut self) {
        let Some(subject) = self.sheet_subject() else { return };
        let sheet = self.results.sheet_mut();
        sheet.awaited_since.get_or_insert(self.now);
        let window = sheet.window.clone();
        self.send(Request::Show { subject, window });
    }

    pub(super) fn arrange(&mut self, change: impl FnOnce(&mut Arrangement)) {
        // Asking for other rows of a query would interrupt it.
        if !(self.results.query.is_some() && self.query.as_ref().is_some_and(|it| it.running)) {
            self.results.sheet_mut().arrange(change);
            self.request_sheet();
        }
    }

    pub(super) fn can_unarrange(&self) -> bool {
        let in_rows = self.focus == Pane::Results && self.results.view == View::Rows;
        in_rows && self.results.sheet().0.is_arranged()
    }

    pub(super) fn sort(&mut self) {
        let column = self.results.grid().and_then(|grid| grid.rows.columns.get(grid.column));
        let Some(column) = column.map(|column| column.name.clone()) else { return };
        self.arrange(|arrangement| {
            let before = arrangement.sort.take().filter(|sort| sort.column == column);
            if !before.as_ref().is_some_and(|sort| sort.descending) {
                arrangement.sort = Some(Sort { column, descending: before.is_some() });
            }
        });
    }

    pub(super) fn filter_by_value(&mut self) {
        let Some((column, value)) = self.results.grid().and_then(|it| it.current()) else { return };
        let filter =
            Filter::Equals { column: column.name.clone(), value: value.map(str::to_owned) };
        self.arrange(|arrangement| arrangement.filters.push(filter));
    }

    pub(super) fn show_record(&mut self) {
        let Some(grid) = self.results.grid() else { return };
        let title = format!("Row {}", text::count(grid.cursor.at as u64 + 1));
        self.layers.push(Layer::new(title, Content::Record, pages::record(grid)));
    }

    pub(super) fn refresh_record(&mut self) {
        if let Some(old) = self.layers.pop_if(|layer| matches!(layer.content, Content::Record)) {
            self.show_record();
            self.layers.last_mut().into_iter().for_each(|layer| layer.scroll = old.scroll);
        }
    }

    pub(super) fn copy_rows(&mut self, part: Part) {
        let Some(grid) = self.results.grid() else { return };
        match (part, grid.current(), grid.row(grid.cursor.at)) {
            (Part::Value, Some((_, value)), _) => {
                self.copy(value.unwrap_or_default().into(), "the value")
            }
            (Part::Row, _, Some(row)) => self.copy(Layout::Tsv.line(row), "the row"),
            (Part::All, ..) => self.export(Destination::Clipboard),
            _ => {}
        }
    }

    pub(super) fn export(&mut self, to: Destination) {
        let Some(subject) = self.sheet_subject() else { return };
        let arrangement = self.results.sheet().0.window.arrangement.clone();
        self.start_export(Request::Export { subject, arrangement, to });
    }

    pub(super) fn start_export(&mut self, request: Request) {
        if std::mem::replace(&mut self.is_exporting, true) {
            return self.log(Level::Warning, "another export is still running".to_owned());
        }
        self.send(request);
    }

    pub(super) fn on_exported(&mut self, outcome: Result<Exported>) {
        self.is_exporting = false;
        match outcome {
            Ok(Exported::Text { text, rows }) => self.copy(text, &text::counted(rows, "row")),
            Ok(Exported::File { path, rows }) => {
                self.report(format!("Wrote {} to {path}", text::counted(rows, "row")));
            }
            Ok(Exported::Refused { path, retry }) => {
                self.ask(
                    "Replace it?",
                    format!("{path} already exists."),
                    Decision::Export(*retry),
                );
            }
            Err(error) => self.log(Level::Error, format!("nothing was exported: {error}")),
        }
    }
}

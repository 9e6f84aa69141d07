//! Takes in what the engine says.

use super::{App, Run};
use crate::engine::protocol::{Event, Level, NodeId, NodeState, Status, Summary};
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;
use crate::ui::parts::text;
use crate::ui::popups::{Content, Layer, pages};
use crate::ui::project::{status_mark, status_name};
use crate::ui::settings::theme::Tone;

impl App {
    pub(super) fn on_event(&mut self, event: Event) {
        match event {
            Event::Project(overview) => self.load(overview),
            Event::States(states) => self.on_states(states),
            Event::Saved(id) => self.follow_save(id),
            Event::RunStarted { cause, steps } => {
                self.results.log.add(("▶", Tone::Accent), cause.clone(), Tone::Strong);
                self.forget_loads();
                self.run = Some(Run { cause, steps, done: 0 });
            }
            Event::RunFinished(summary) => self.on_run_finished(summary),
            Event::Rows { subject, rows } => self.on_rows(subject, rows),
            Event::QueryWrites(id) => self.on_query_writes(id),
            Event::Probed { ticket, finding, is_final } => {
                self.on_probed(ticket, finding, is_final)
            }
            Event::Deltas(delta) => self.on_delta(delta),
            Event::Loads(news) => self.on_load_news(news),
            Event::Tour(news) => self.on_tour_news(news),
            Event::Runs(news) => self.on_run_news(news),
            Event::Targets(news) => self.on_target_news(news),
            Event::Lakehouse(news) => self.on_lakehouse_news(news),
            Event::Exported(outcome) => self.on_exported(outcome),
            Event::Assisted { ticket, answer } => self.on_assisted(ticket, answer),
            Event::Details(details) => {
                let Some(node) = self.project.find(&details.node) else { return };
                let lines = pages::details(&self.project, node, &details);
                self.layers.push(Layer::new(&self.project.node(node).name, Content::Page, lines));
            }
            Event::Selected { selector, nodes } => self.on_selected(selector, nodes),
            Event::Files(files) => self.on_files(files),
            Event::History(queries) => self.list_queries(queries),
            Event::Restored { layout, drafts } => self.restore(layout, drafts),
            Event::DraftsKept(kept) => self.memory.is_failing = !kept,
            Event::Created(outcome) => self.on_created(outcome),
            Event::Renamed(outcome) => self.on_renamed(outcome),
            Event::Stored(tables) => {
                let changed: Vec<_> = tables.iter().map(|(id, _)| id.clone()).collect();
                tables.into_iter().for_each(|(id, stored)| self.project.set_stored(id, stored));
                self.tree.refresh(&self.project, &changed);
            }
            Event::File { path, text } => self.on_file(&path, text),
            Event::FileSaved { path, outcome } => self.on_file_saved(&path, outcome),
            Event::NeedsConsent(reason) => self.consent = reason,
            Event::Waiting(holder) => self.waiting = holder,
            Event::Log { level, text } => self.log(level, text),
        }
    }

    fn on_states(&mut self, states: Vec<(NodeId, NodeState)>) {
        let (mut selection_changed, mut selection_broke) = (false, false);
        for (id, state) in &states {
            let Some(node) = self.project.find(id) else { continue };
            let before = self.project.state(node);
            if self.results.node == Some(node) {
                self.results.stored.superseded |= supersedes_rows(state.status);
                selection_changed = true;
                selection_broke |= state.error.is_some() && state.error != before.error;
            }
            if is_pending(before.status) && !is_pending(state.status) {
                self.run.iter_mut().for_each(|run| run.done += 1);
                self.loads.end(id, state);
                self.log_step(node, state);
            }
        }
        self.project.set_states(states);
        if selection_changed {
            self.confirm_rows();
        }
        if selection_broke {
            self.show_error();
        }
    }

    /// Brings the selection's error into view, in the panes where the user is not at work.
    fn show_error(&mut self) {
        if self.focus != Pane::Results {
            self.results.view = View::Rows;
        }

        let file = self.results.node.map(|node| &self.project.node(node).location.file);
        let in_view = self.editor.active().map(|buffer| &buffer.path) == file;
        if in_view && !self.is_typing() {
            self.open_selected();
        }
    }

    fn log_step(&mut self, node: usize, state: &NodeState) {
        let outcome = match state.status {
            // Passing tests would drown the rest, and the others are steps that never ran.
            Status::Ok if self.project.is_test(node) || state.elapsed.is_none() => return,
            Status::Unbuilt | Status::Stale => return,
            Status::Ok => None,
            status => Some(status_name(status).to_owned()),
        };
        // A load's report says more than its count of rows.
        let is_loaded = state.status == Status::Ok && self.project.resource(node).is_some();
        let is_refreshed =
            state.status == Status::Ok && self.project.kind_name(node) == "dynamic_table";
        let report =
            state.reason.as_deref().filter(|_| is_loaded || is_refreshed).map(text::first_line);
        let facts = [
            Some(self.project.node(node).name.clone()),
            state.error.as_ref().map(ToString::to_string).or(outcome),
            report.map(str::to_owned).or(state.rows.map(|rows| text::counted(rows, "row"))),
            state.elapsed.map(text::duration),
        ];
        let line = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
        self.results.log.add(status_mark(state.status, 0), line, Tone::Text);
    }

    fn on_run_finished(&mut self, summary: Summary) {
        let counts = [
            (summary.built, "built"),
            (summary.passed, "passed"),
            (summary.warned, "warned"),
            (summary.failed, "failed"),
            (summary.errors, "could not run"),
            (summary.skipped, "skipped"),
            (summary.spared, "unaffected"),
        ];
        let verb = if summary.cancelled { "cancelled after" } else { "finished in" };
        let line =
            counts.iter().filter(|(count, _)| *count > 0).fold(
                format!("{verb} {}", text::duration(summary.elapsed)),
                |line, (count, word)| format!("{line} · {count} {word}"),
            );
        self.log(Level::Info, line);
        self.loads.linger(self.now);
        (self.run, self.last_run) = (None, Some(summary));
        self.confirm_rows();
        self.probes.version += 1;
        self.recheck();
    }

    /// Asks again for rows that were put in doubt by a step that then left the table as it was.
    fn confirm_rows(&mut self) {
        let status = self.results.node.map(|node| self.project.state(node).status);
        let settled = self.run.is_none() && status.is_some_and(|status| !supersedes_rows(status));
        let sheet = &self.results.stored;
        if settled && sheet.superseded && sheet.awaited_since.is_none() {
            self.request_rows();
        }
    }
}

fn is_pending(status: Status) -> bool {
    matches!(status, Status::Queued | Status::Running)
}

fn supersedes_rows(status: Status) -> bool {
    is_pending(status) || status == Status::Error
}

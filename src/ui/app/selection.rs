//! The one selection that all panes share.

use std::sync::Arc;
use std::time::Duration;

use super::App;
use crate::diagnostic::{Location, Result};
use crate::engine::protocol::{Kind, Level, NodeId, Overview, Request, Subject};
use crate::ui::panes::editor::is_yaml;
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;

/// A key in the editor counts as typing for this long.
const TYPING_PAUSE: Duration = Duration::from_secs(3);

impl App {
    pub(super) fn selected_id(&self) -> Option<&NodeId> {
        self.results.node.map(|node| &self.project.node(node).id)
    }

    pub(super) fn subject_id(&self) -> Option<NodeId> {
        self.subject.map(|node| self.project.node(node).id.clone())
    }

    pub(super) fn subject_name(&self) -> Option<String> {
        self.subject.map(|node| self.project.node(node).name.clone())
    }

    pub(super) fn selected_test(&self) -> Option<usize> {
        self.results.node.filter(|&node| self.project.is_test(node))
    }

    /// Selects where a motion has led, if that is anywhere new.
    pub(super) fn move_selection(&mut self, node: Option<usize>) {
        if let Some(node) = node.filter(|&node| Some(node) != self.results.node) {
            self.select(node);
        }
    }

    /// Shows a node in every pane.
    pub(super) fn select(&mut self, node: usize) {
        self.point_at(node);
        self.open_selected();
    }

    /// Shows a test's rows beside the SQL that gave them: its own, or else the tested node's.
    pub(super) fn select_failing(&mut self, test: usize) {
        self.point_at(test);
        let is_declared = is_yaml(&self.project.node(test).location.file);
        match self.subject.filter(|_| is_declared && self.project.state(test).error.is_none()) {
            Some(subject) => {
                self.open(&Location::file(self.project.node(subject).location.file.clone()))
            }
            None => self.open_selected(),
        }
    }

    /// Shows a node in every pane but the editor.
    fn point_at(&mut self, node: usize) {
        self.results.query = None;
        if self.results.node.replace(node) != Some(node) {
            self.results.clear();
            self.request_rows();
        }
        let own_test = self.subject.is_some_and(|it| self.project.links(it).tests.contains(&node));
        if !own_test {
            let subject = self.project.subject(node);
            if std::mem::replace(&mut self.subject, subject) != subject {
                self.results.tests.cursor.at = 0;
            }
        }
        self.reveal_subject();
    }

    fn reveal_subject(&mut self) {
        if let Some(subject) = self.subject {
            self.graph.select(&self.project, subject);
            self.tree.reveal(&self.project, subject);
        }
    }

    /// Opens the selection's file: at its error if that is there, or else at its definition.
    pub(super) fn open_selected(&mut self) {
        let Some(node) = self.results.node else { return };
        let defined = &self.project.node(node).location;
        let error =
            self.project.state(node).error.as_ref().and_then(|error| error.location.as_ref());
        let mut location = error.filter(|it| it.file == defined.file).unwrap_or(defined).clone();
        // A model is its whole file, in which the cursor stays where the user left it.
        location.line.take_if(|line| *line == 1 && location.column.is_none());
        // Line numbers are those of the file on disk, and the user's place in unsaved text is dear.
        let unsaved = self.editor.buffer(&location.file).is_some_and(|buffer| buffer.dirty);
        self.open(&if unsaved { Location::file(location.file) } else { location });
    }

    pub(super) fn request_rows(&mut self) {
        let Some(subject) = self.selected_id().cloned().map(Subject::Node) else { return };
        self.results.stored.awaited_since.get_or_insert(self.now);
        self.send(Request::Show { subject, window: self.results.stored.window.clone() });
    }

    pub(super) fn redraw_graph(&mut self) {
        self.graph.load(&self.project, self.filter.as_ref().map(|(_, nodes)| &nodes[..]));
        self.reveal_subject();
    }

    pub(super) fn on_selected(&mut self, selector: String, nodes: Result<Vec<NodeId>>) {
        let is_new = self.filter.as_ref().is_none_or(|(old, _)| *old != selector);
        match nodes {
            Ok(nodes) => self.filter = Some((selector, nodes)),
            Err(error) => return self.log(Level::Warning, error.to_string()),
        }
        self.redraw_graph();
        if is_new && !self.subject.is_some_and(|node| self.graph.members.contains(&node)) {
            self.move_selection(self.graph.members.first().copied());
        }
    }

    /// Whether changing the editor's text or place would pull it from under the user's fingers.
    pub(super) fn is_typing(&self) -> bool {
        let recent = self.last_typed.is_some_and(|at| self.now.duration_since(at) < TYPING_PAUSE);
        self.focus == Pane::Editor && (recent || self.editor.active().is_some_and(|it| it.dirty))
    }

    pub(super) fn follow_save(&mut self, id: NodeId) {
        let Some(node) = self.project.find(&id) else { return self.awaited = Some(id) };
        let file = &self.project.node(node).location.file;
        // The engine has dropped whatever it was fetching.
        self.results.stored.awaited_since = None;
        if !self.is_typing() {
            self.select(node);
        } else if self.editor.active().is_some_and(|buffer| buffer.path == *file) {
            self.point_at(node);
        } else {
            // The engine has turned to the saved node; turn it back.
            return self.request_rows();
        }
        if self.results.view == View::Problems {
            self.results.view = View::Rows;
        }
    }

    /// Takes a new project, in which every index means something else.
    pub(super) fn load(&mut self, overview: Arc<Overview>) {
        let before =
            [self.results.node, self.subject].map(|it| Some(self.project.node(it?).id.clone()));
        let is_first = !self.project.loaded;
        if self.project.load(overview) {
            [self.results.node, self.subject] = before.map(|id| self.project.find(&id?));
            self.tree.load(&self.project);
            self.redraw_graph();
        }
        if let Some((selector, _)) = &self.filter {
            self.send(Request::Select(selector.clone()));
        }
        if is_first {
            self.resume_work();
        }
        self.recheck();
        if let Some(id) = self.awaited.take_if(|id| self.project.find(id).is_some()) {
            self.follow_save(id);
        }
        if self.results.node.is_none() {
            let drawn = || self.project.drawn.iter().copied();
            let model = drawn().find(|&node| self.project.node(node).kind == Kind::Model);
            match self.subject.or(model).or_else(|| drawn().next()) {
                Some(node) if self.is_typing() || is_first && self.editor.active().is_some() => {
                    self.point_at(node)
                }
                Some(node) => self.select(node),
                None => self.results.clear(),
            }
        }
    }
}

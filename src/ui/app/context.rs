//! Which commands apply right now, and by which keys.

use super::App;
use crate::ui::command::{self, Binding, Command, When, key};
use crate::ui::editor::highlight::Language;
use crate::ui::editor::{Buffer, Origin};
use crate::ui::geometry::Pane;
use crate::ui::layer::Content;
use crate::ui::results::View;

impl App {
    pub(super) fn holds(&self, when: When) -> bool {
        let popup = self.layers.last().map(|layer| &layer.content);
        let buffer = self.editor.active();
        let editing = self.focus == Pane::Editor;
        let in_results = |view| self.focus == Pane::Results && self.results.view == view;
        match when {
            When::Always => true,
            When::Asked => matches!(popup, Some(Content::Question { .. })),
            When::Picking => matches!(popup, Some(Content::Picker(_))),
            When::Reading => matches!(popup, Some(Content::Help | Content::Text(_))),
            When::Typing => self.holds(When::Picking) || self.holds(When::In(Pane::Editor)),
            _ if popup.is_some() => false,
            When::Working => true,
            When::Browsing => !editing,
            When::In(pane) => self.focus == pane,
            When::OnNode => matches!(self.focus, Pane::Sources | Pane::Graph),
            When::OnTest => in_results(View::Tests) && self.results.test().is_some(),
            When::OnValue => in_results(View::Rows) && self.current_value().is_some(),
            When::OnError => {
                matches!(self.focus, Pane::Graph | Pane::Results) && self.error_location().is_some()
            }
            When::Selected => self.results.node.is_some(),
            When::Detoured => {
                !editing
                    && (self.zoomed
                        || self.results.query.is_some()
                        || self.selected_test().is_some())
            }
            // Ctrl+C copies where there is something to copy.
            When::Busy => {
                let busy = self.run.is_some() || self.is_querying() || self.waiting.is_some();
                busy && !self.holds(When::TextSelected)
            }
            When::ConsentNeeded => self.consent.is_some(),
            When::TestsFailing => !self.project.failing.is_empty() && !in_results(View::Tests),
            When::Problems => !self.project.problems.is_empty() && !in_results(View::Problems),
            When::File => buffer.is_some_and(|buffer| buffer.origin == Origin::File),
            When::WorthSaving => editing || buffer.is_some_and(|buffer| buffer.dirty),
            When::Sql => {
                buffer.is_some_and(|it| it.is_editable() && it.language() == Some(Language::Sql))
            }
            When::EditingSql => editing && self.holds(When::Sql),
            When::EditingScratch => editing && buffer.is_some_and(Buffer::is_scratch),
            When::SeveralTabs => {
                self.focus == Pane::Results || editing && self.editor.tabbed().len() > 1
            }
            When::TextSelected => {
                editing && buffer.is_some_and(|it| it.document.selection().is_some())
            }
        }
    }

    /// The command that the key of this name runs.
    pub(super) fn command_for(&self, name: &str) -> Option<Command> {
        if key::writes(name) && self.holds(When::Typing) {
            return None;
        }
        let mut bound = command::bindings().filter(|binding| binding.keys().any(|key| key == name));
        bound.find(|binding| self.holds(binding.when)).map(|binding| binding.command)
    }

    /// The first of a binding's keys that would run it.
    pub(super) fn key_of(&self, binding: &Binding) -> Option<&'static str> {
        binding.keys().find(|key| self.command_for(key) == Some(binding.command))
    }

    pub fn key_for(&self, command: Command) -> Option<&'static str> {
        command::bindings().filter(|it| it.command == command).find_map(|it| self.key_of(it))
    }

    /// The keys to offer, each with its word, the most useful first.
    pub fn hints(&self) -> Vec<(&'static str, &'static str)> {
        let mut hints: Vec<_> = command::bindings()
            .filter_map(|binding| {
                let hint = binding.hint.as_ref().filter(|hint| self.holds(hint.when))?;
                Some((hint.rank, self.key_of(binding)?, hint.word))
            })
            .collect();
        hints.sort_unstable();
        hints.into_iter().map(|(_, key, word)| (key, word)).collect()
    }
}

//! Which commands apply right now, and by which keys.

use super::App;
use crate::ui::command::{self, Binding, Command, JobsWhen, When, key};
use crate::ui::panes::editor::highlight::Language;
use crate::ui::panes::editor::vim::Mode;
use crate::ui::panes::editor::{Buffer, Origin};
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;
use crate::ui::popups::Content;

impl App {
    pub(super) fn holds(&self, when: When) -> bool {
        let popup = self.layers.last().map(|layer| &layer.content);
        let buffer = self.editor.active();
        let editing = self.is_editing();
        let completion = self.editor.completion.as_ref().filter(|it| it.chosen().is_some());
        let vim = self.editor.vim.as_ref().filter(|_| editing);
        let in_results = |view| self.focus == Pane::Results && self.results.view == view;
        match when {
            When::Always => true,
            When::Asked => matches!(popup, Some(Content::Question(_))),
            When::Picking => matches!(popup, Some(Content::Picker(..))),
            When::Reading => matches!(popup, Some(Content::Page | Content::Record)),
            When::ReadingRecord => matches!(popup, Some(Content::Record)),
            When::Prompting => matches!(popup, Some(Content::Prompt(_))),
            When::PromptingFor(ask) => matches!(popup, Some(Content::Prompt(it)) if it.ask == ask),
            When::Typing => [When::Picking, When::Prompting, When::In(Pane::Editor)]
                .map(|it| self.holds(it))
                .contains(&true),
            When::OnRecord => self.holds(When::ReadingRecord) || self.holds(When::OnValue),
            When::Touring => self.takes_cues(),
            When::OnScript => self.takes_cues() && self.tour.as_ref().is_some_and(|it| !it.is_away),
            When::OffScript => self.takes_cues() && !self.holds(When::OnScript),
            _ if popup.is_some() => false,
            When::BeforeATour => self.tour.is_none(),
            When::Working => true,
            When::Browsing => !editing,
            When::In(Pane::Editor) => editing,
            When::In(pane) => self.focus == pane,
            When::OnNode => {
                matches!(self.focus, Pane::Sources | Pane::Graph)
                    && !self.holds_of_jobs(JobsWhen::OnJob)
            }
            When::OnTest => in_results(View::Tests) && !self.results.tests.is_empty(),
            When::OnRows => in_results(View::Rows) && self.results.grid().is_some(),
            When::OnValue => {
                in_results(View::Rows)
                    && self.results.grid().is_some_and(|grid| grid.current().is_some())
                    && self.error_location().is_none()
            }
            When::InTab(view) => in_results(view),
            When::OnTrail => self.results.trail.is_some(),
            When::Differs => {
                let mark = self.subject.and_then(|node| self.project.delta_mark(node));
                mark.is_some() && self.results.view != View::Diff
            }
            When::Completing => completion.is_some(),
            When::ChoosingCompletion => completion.is_some_and(|it| it.is_engaged),
            When::Jumped => editing && self.assistance.can_go_back(),
            When::Unsaved => buffer.is_some_and(|it| it.dirty && !it.is_scratch()),
            When::Conflict => buffer.is_some_and(|buffer| buffer.conflict),
            When::ShowingCompiled => self.shows_compiled(),
            When::VimNormal => vim.is_some_and(|vim| !vim.is_inserting()),
            When::VimBusy => {
                vim.is_some_and(|it| it.mode != Mode::Normal || !it.pending.is_empty())
            }
            When::Scratch => buffer.is_some_and(Buffer::is_scratch),
            When::OnError => {
                matches!(self.focus, Pane::Graph | Pane::Results) && self.error_location().is_some()
            }
            When::Selected => self.results.node.is_some() && !self.holds_of_jobs(JobsWhen::OnJob),
            When::OfJobs(when) => self.holds_of_jobs(when),
            When::OnResource => self.selected_resource().is_some(),
            When::OnChildTable => self.pointed_table().is_some(),
            When::InDemoWithClock => {
                !self.project.is_replaying()
                    && self.project.resources.values().any(|it| it.has_clock)
            }
            When::EditorOnDisplay => self.focus == Pane::Editor && !editing,
            When::InDemo => self.project.resources.values().any(|it| it.is_synthetic),
            When::Detoured => {
                !editing
                    && (self.zoomed
                        || self.can_unarrange()
                        || self.focus == Pane::Graph && self.filter.is_some()
                        || self.results.query.is_some()
                        || self.focus == Pane::Results && self.results.view.is_lens()
                        || self.selected_test().is_some())
            }
            // Ctrl+C copies where there is something to copy.
            When::Busy => {
                let busy =
                    self.is_animated() || self.waiting.is_some() || self.server_progress.is_some();
                busy && !self.holds(When::TextSelected)
                    && !self.holds_of_jobs(JobsWhen::OnRunningJob)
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

    /// Whether keys go to the editor's text.
    pub fn is_editing(&self) -> bool {
        self.focus == Pane::Editor && !self.tour.as_ref().is_some_and(|it| it.guards_editor)
    }

    pub fn shows_compiled(&self) -> bool {
        let is_sql = |buffer: &Buffer| buffer.language() == Some(Language::Sql);
        self.editor.compiled.is_some() && self.editor.active().is_some_and(is_sql)
    }

    /// The command that the key of this name runs.
    pub(super) fn command_for(&self, name: &str) -> Option<Command> {
        self.binding_for(name).map(|binding| binding.command)
    }

    fn binding_for(&self, name: &str) -> Option<&'static Binding> {
        if key::writes(name) && self.holds(When::Typing) {
            return None;
        }
        self.settings.keymap.bound_to(name).find(|binding| self.holds(binding.when))
    }

    /// The first of a binding's keys that would run it.
    pub(super) fn key_of(&self, binding: &Binding) -> Option<&'static str> {
        let runs_it =
            |key: &&str| self.binding_for(key).is_some_and(|found| found.id == binding.id);
        self.settings.keymap.keys(binding).find(runs_it)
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

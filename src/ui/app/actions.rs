//! What each command does.

use super::{App, Effect};
use crate::diagnostic::Location;
use crate::engine::protocol::{ColumnInfo, Request, Scope};
use crate::ui::command::{Command, GROUPS, Reach};
use crate::ui::geometry::Pane;
use crate::ui::layer::{Choice, Content, Decision, Layer, Picker, Target};
use crate::ui::results::View;
use crate::ui::results::grid::NULL;
use crate::ui::theme::Tone;

impl App {
    pub(super) fn perform(&mut self, command: Command) {
        match command {
            Command::Move(motion) => self.go(self.focus, motion),
            Command::Edit(edit) => self.edit(edit),
            Command::Focus(pane) => self.set_focus(pane),
            Command::NextPane => self.set_focus(self.focus.next()),
            Command::PreviousPane => self.set_focus(self.focus.previous()),
            Command::Show(view) => self.show(view),
            Command::NextTab => self.turn_tab(1),
            Command::PreviousTab => self.turn_tab(-1),
            Command::Zoom => self.zoomed = !self.zoomed,
            Command::Back => self.back(),
            Command::Toggle => self.tree.toggle(&self.project),
            Command::ShowFailingRows => {
                self.results.test().into_iter().for_each(|test| self.select(test));
                self.results.view = View::Rows;
            }
            Command::ShowValue => {
                let Some((column, value)) = self.current_value() else { return };
                let title = format!("{} · {}", column.name, column.data_type.to_lowercase());
                self.layers
                    .push(Layer::new(title, Content::Text(value.unwrap_or(NULL).to_owned())));
            }
            Command::GoToError => self.go_to_error(),
            Command::Build(reach) => {
                let Some(scope) = self.scope(reach) else { return };
                self.send(Request::Build { scope, full_refresh: false });
            }
            Command::Test(reach) => {
                let Some(scope) = self.scope(reach) else { return };
                self.send(Request::Test { scope });
                self.results.view = View::Tests;
            }
            Command::FullRefresh => self.full_refresh(),
            Command::Cancel => self.send(Request::Cancel),
            Command::ReviewConsent => {
                let Some(reason) = &self.consent else { return };
                let text = format!("{reason}\n\nLet saves do this in this project from now on?");
                self.ask("Allow it?", text, Decision::Consent);
            }
            Command::Save => self.save(),
            Command::RunQuery => self.run_query(),
            Command::NewScratch => self.new_scratch(),
            Command::CloseTab => self.close_tab(),
            Command::Find => self.pick("Find a node", self.node_choices()),
            Command::Palette => self.pick("Commands", self.command_choices()),
            Command::Help => self.layers.push(Layer::new("Help", Content::Help)),
            Command::SwitchTheme => {
                self.themes.switch();
                self.notice = Some((format!("Theme: {}", self.themes.current().name), Tone::Text));
            }
            Command::Suspend => self.effects.push(Effect::Suspend),
            Command::Quit => self.quit(),
            Command::Accept => self.accept(),
            Command::Dismiss => _ = self.layers.pop(),
        }
    }

    pub(super) fn set_focus(&mut self, pane: Pane) {
        if self.focus != Pane::Editor {
            self.came_from = self.focus;
        }
        self.focus = pane;
    }

    fn show(&mut self, view: View) {
        self.results.view = view;
        self.set_focus(Pane::Results);
        let failure =
            self.results.tests.iter().position(|test| self.project.failing.contains(test));
        if let (View::Tests, Some(at)) = (view, failure) {
            self.results.test_cursor.at = at;
        }
    }

    fn turn_tab(&mut self, by: isize) {
        let pane = if self.focus == Pane::Editor { Pane::Editor } else { Pane::Results };
        let tabs = self.tabs(pane);
        let active = tabs.iter().position(|tab| tab.active).unwrap_or_default();
        self.choose_tab(pane, (active + tabs.len()).saturating_add_signed(by) % tabs.len());
    }

    pub(super) fn choose_tab(&mut self, pane: Pane, index: usize) {
        match pane {
            Pane::Editor => self.editor.choose_tab(index),
            Pane::Results => self.results.view = View::ALL[index],
            Pane::Sources | Pane::Graph => {}
        }
    }

    /// Undoes the innermost step away from the graph.
    fn back(&mut self) {
        if self.focus == Pane::Editor {
            (self.focus, self.zoomed) = (self.came_from, false);
        } else if self.results.query.is_some() {
            self.results.query = None;
        } else if let Some((test, subject)) = self.selected_test().zip(self.subject) {
            self.select(subject);
            let tests = &self.project.links(subject).tests;
            self.results.test_cursor.at =
                tests.iter().position(|&at| at == test).unwrap_or_default();
            self.results.view = View::Tests;
        } else if self.zoomed {
            self.zoomed = false;
        } else {
            (self.focus, self.results.view) = (Pane::Graph, View::Rows);
        }
    }

    pub(super) fn current_value(&self) -> Option<(&ColumnInfo, Option<&str>)> {
        self.results.sheet().0.grid.as_ref()?.current()
    }

    pub(super) fn error_location(&self) -> Option<&Location> {
        self.results.error(&self.project)?.location.as_ref()
    }

    fn go_to_error(&mut self) {
        let Some(location) = self.error_location().cloned() else { return };
        if self.results.view == View::Problems {
            self.move_selection(
                self.results.problem(&self.project).and_then(|problem| problem.node),
            );
        }
        self.open(&location);
        self.set_focus(Pane::Editor);
    }

    fn scope(&self, reach: Reach) -> Option<Scope> {
        let id = self.subject.or(self.results.node).map(|node| self.project.node(node).id.clone());
        match reach {
            Reach::Node => id.map(Scope::Node),
            Reach::Parents => id.map(Scope::WithParents),
            Reach::Children => id.map(Scope::WithChildren),
            Reach::Everything => Some(Scope::Everything),
        }
    }

    fn full_refresh(&mut self) {
        let Some((node, scope)) = self.subject.zip(self.scope(Reach::Node)) else { return };
        let text = format!(
            "{} will be built from nothing. Stored rows that its sources no longer have will be lost.",
            self.project.node(node).name
        );
        self.ask(
            "Full refresh?",
            text,
            Decision::Send(Request::Build { scope, full_refresh: true }),
        );
    }

    fn pick(&mut self, title: &str, choices: Vec<Choice>) {
        self.layers.push(Layer::new(title, Content::Picker(Picker::new(choices))));
    }

    fn node_choices(&self) -> Vec<Choice> {
        let project = &self.project;
        let tests = (0..project.overview.nodes.len()).filter(|&node| project.is_test(node));
        let choice = |node| Choice {
            label: project.node(node).name.clone(),
            detail: project.kind_name(node).to_owned(),
            target: Target::Node(project.node(node).id.clone()),
        };
        project.drawn.iter().copied().chain(tests).map(choice).collect()
    }

    fn command_choices(&self) -> Vec<Choice> {
        (GROUPS.iter().filter(|group| group.in_palette).flat_map(|group| group.bindings))
            .filter(|binding| self.holds(binding.when) && binding.command != Command::Palette)
            .map(|binding| Choice {
                label: binding.name.to_owned(),
                detail: self.key_of(binding).unwrap_or_default().to_owned(),
                target: Target::Command(binding.command),
            })
            .collect()
    }

    fn accept(&mut self) {
        match self.layers.pop().map(|layer| layer.content) {
            Some(Content::Question { if_yes, .. }) => self.carry_out(if_yes),
            Some(Content::Picker(picker)) => match picker.chosen() {
                Some(Target::Command(command)) => self.perform(*command),
                Some(Target::Node(id)) => {
                    self.project.find(id).into_iter().for_each(|it| self.select(it))
                }
                None => {}
            },
            Some(Content::Help | Content::Text(_)) | None => {}
        }
    }

    fn carry_out(&mut self, decision: Decision) {
        match decision {
            Decision::Quit => self.effects.push(Effect::Quit),
            Decision::Send(request) => self.send(request),
            Decision::Consent => {
                self.consent = None;
                self.send(Request::Consent);
            }
            Decision::Overwrite(path) => self.write_file(path),
            Decision::Discard(path) => self.discard(&path),
            Decision::RunWriting(sql) => self.send_query(sql, true),
        }
    }
}

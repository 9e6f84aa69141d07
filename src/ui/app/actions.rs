//! What each command does.

use super::{App, Effect};
use crate::diagnostic::Location;
use crate::engine::protocol::{Request, Scope};
use crate::ui::command::{Command, Reach};
use crate::ui::panes::editor::Compiled;
use crate::ui::panes::geometry::{Pane, Splits};
use crate::ui::panes::results::View;
use crate::ui::popups::{Content, Decision, Listing};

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
                let test = self.results.tests.current(&self.project);
                test.into_iter().for_each(|test| self.select_failing(test));
                self.results.view = View::Rows;
            }
            Command::ShowRecord => self.show_record(),
            Command::ShowDetails => {
                let request = self.selected_id().cloned().map(Request::Describe);
                self.effects.extend(request.map(Effect::Send));
            }
            Command::ShowLineage => self.show_lineage(),
            Command::Trace => self.trace(),
            Command::Step(by) => self.step(by),
            Command::Act => self.act(),
            Command::NextChartForm => self.next_chart_form(),
            Command::Sort => self.sort(),
            Command::FilterByValue => self.filter_by_value(),
            Command::Freeze => self.results.thawed ^= true,
            Command::Copy(part) => self.copy_rows(part),
            Command::SwitchGraph => {
                self.graph.prefer_next_view();
                self.redraw_graph();
            }
            Command::Resize { columns, rows } => self.resize(match self.focus {
                Pane::Graph => [columns, rows, 0],
                Pane::Editor => [columns, 0, rows],
                Pane::Results => [columns, 0, -rows],
                Pane::Sources => [columns, -rows, 0],
            }),
            Command::ResetLayout => self.splits = Splits::default(),
            Command::Ask(ask) => self.prompt(ask),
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
            Command::ShowHistory(history) => self.list_history(history),
            Command::WriteStagingModel => self.write_staging_model(),
            Command::QueryTable => self.query_table(),
            Command::AdvanceDemo => self.send(Request::AdvanceDemo),
            Command::Tour(cue) => self.cue(cue),
            Command::Jobs(chore) => self.do_chore(chore),
            Command::KeepUp(upkeep) => self.keep_up(upkeep),
            Command::Cancel => self.send(Request::Cancel),
            Command::ReviewConsent => {
                let Some(reason) = &self.consent else { return };
                let text = format!("{reason}\n\nLet saves do this in this project from now on?");
                self.ask("Allow it?", text, Decision::Consent);
            }
            Command::Save => self.save(),
            Command::RunQuery => self.run_query(false),
            Command::RunStatement => self.run_query(true),
            Command::History => self.send(Request::ListQueries),
            Command::Compare => self.compare(),
            Command::ToggleCompiled => {
                self.editor.compiled = self.editor.compiled.is_none().then(|| Compiled::new(""));
                self.recheck();
            }
            Command::ScrollCompiled(rows) => {
                self.editor.compiled.iter_mut().for_each(|compiled| compiled.scroll(rows));
            }
            Command::EditProperties => self.edit_properties(),
            Command::EditElsewhere => self.edit_elsewhere(),
            Command::Complete => self.complete(None),
            Command::AcceptCompletion => self.accept_completion(),
            Command::DismissCompletion => self.editor.completion = None,
            Command::GoToDefinition => self.ask_for_definition(),
            Command::GoBack => self.go_back(),
            Command::FindAgain { forwards } => self.find_again(forwards),
            Command::ReplaceAll => self.replace_all(),
            Command::NormalMode => {
                self.editor.completion = None;
                self.editor.escape_in_vim();
            }
            Command::ClearLine => _ = self.edit_prompt(|line| line.replace("")),
            Command::NewScratch => self.new_scratch(&self.starter_query()),
            Command::CloseTab => self.close_tab(),
            Command::Find => self.find_anything(),
            Command::Palette => self.list_commands(),
            Command::Help => self.show_help(),
            Command::SwitchTheme => {
                self.themes.switch();
                self.tell(format!("Theme: {}", self.themes.current().name));
            }
            Command::PickTarget => self.list_targets(),
            Command::PickTheme => self.list_themes(),
            Command::Suspend => self.effects.push(Effect::Suspend),
            Command::Quit => self.quit(),
            Command::Accept => self.accept(),
            Command::Dismiss => self.dismiss(),
        }
    }

    pub(super) fn set_focus(&mut self, pane: Pane) {
        if self.focus != Pane::Editor {
            self.came_from = self.focus;
        }
        self.focus = pane;
        if pane == Pane::Editor {
            self.hand_over_editor();
        }
    }

    fn show(&mut self, view: View) {
        self.results.view = view;
        self.set_focus(Pane::Results);
        if view == View::Tests {
            self.results.tests.go_to_first_failure(&self.project);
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
        } else if self.can_unarrange() {
            self.arrange(|arrangement| {
                if arrangement.filters.pop().is_none() {
                    arrangement.sort = None;
                }
            });
        } else if self.focus == Pane::Results && self.results.view.is_lens() {
            self.results.view = View::Rows;
        } else if self.results.query.is_some() {
            self.results.query = None;
        } else if let Some((test, subject)) = self.selected_test().zip(self.subject) {
            self.select(subject);
            let tests = &self.project.links(subject).tests;
            self.results.tests.cursor.at =
                tests.iter().position(|&at| at == test).unwrap_or_default();
            self.results.view = View::Tests;
        } else if self.zoomed {
            self.zoomed = false;
        } else if self.focus == Pane::Graph && self.filter.take().is_some() {
            self.redraw_graph();
        } else {
            (self.focus, self.results.view) = (Pane::Graph, View::Rows);
        }
    }

    pub(super) fn resize(&mut self, by: Splits) {
        self.splits = std::array::from_fn(|at| self.geometry.splits[at].saturating_add(by[at]));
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
            Reach::Everything => Some(match &self.filter {
                Some((selector, _)) => Scope::Selector(selector.clone()),
                None => Scope::Everything,
            }),
        }
    }

    fn full_refresh(&mut self) {
        let Some((node, scope)) = self.subject.zip(self.scope(Reach::Node)) else { return };
        let text = format!(
            "{} will be built from nothing. Rows that only it holds are kept as a version, for a time.",
            self.project.node(node).name
        );
        self.ask(
            "Full refresh?",
            text,
            Decision::Send(Request::Build { scope, full_refresh: true }),
        );
    }

    fn accept(&mut self) {
        if self.accept_in_search() {
            return;
        }
        match self.layers.pop().map(|layer| layer.content) {
            Some(Content::Question(if_yes)) => self.carry_out(if_yes),
            Some(Content::Picker(picker, _)) => {
                picker.chosen().into_iter().for_each(|it| self.choose(it))
            }
            Some(Content::Prompt(prompt)) => self.answer(prompt.ask, prompt.line.text().trim()),
            Some(Content::Page | Content::Record) | None => {}
        }
    }

    fn dismiss(&mut self) {
        if let Some(Content::Picker(_, Listing::Themes(before))) =
            self.layers.pop().map(|it| it.content)
        {
            self.themes.current = before;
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
            Decision::RunWriting => self.send_query(true),
            Decision::Export(request) => self.start_export(request),
        }
    }
}

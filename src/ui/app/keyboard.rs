//! Sends each key to a command, or else to whatever is being typed.

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use super::App;
use crate::ui::command::{Ask, Command, When, key};
use crate::ui::panes::editor::completion;
use crate::ui::panes::editor::document::Edit;
use crate::ui::panes::editor::vim::Mode;
use crate::ui::panes::geometry::Pane;
use crate::ui::parts::cursor::Motion;
use crate::ui::popups::Content;
use crate::ui::popups::picker::Picker;

impl App {
    pub(super) fn on_key(&mut self, key: KeyEvent) {
        self.notice = None;
        self.loads.dismiss();
        let editing = self.holds(When::In(Pane::Editor));
        if editing {
            self.last_typed = Some(self.now);
        }
        let unshifted = KeyEvent { modifiers: key.modifiers - KeyModifiers::SHIFT, ..key };
        if let Some(command) = self.command_for(&key::name(key)) {
            self.perform(command);
        } else if let Some(character) = key::typed(key) {
            self.type_character(character);
        } else if key.modifiers == KeyModifiers::ALT && self.holds(When::VimBusy) {
            // Esc and a key that follows it at once arrive as one.
            self.on_key(KeyCode::Esc.into());
            self.on_key(key.code.into());
        } else if let Some(Command::Move(motion)) = self.command_for(&key::name(unshifted))
            && let Some(buffer) = self.editor.active_mut().filter(|_| editing)
        {
            buffer.document.go(motion, true);
        }
        self.try_on_theme();
    }

    fn picker(&mut self) -> Option<&mut Picker> {
        match &mut self.layers.last_mut()?.content {
            Content::Picker(picker, _) => Some(picker),
            _ => None,
        }
    }

    fn type_character(&mut self, character: char) {
        if self.holds(When::VimNormal) {
            let register = self.editor.clipboard.clone();
            let command = self.editor.press_in_vim(character);
            if character == 'y' && self.editor.clipboard != register {
                self.copy(self.editor.clipboard.clone(), "the text");
            }
            return command.into_iter().for_each(|command| self.perform(command));
        }
        self.paste(character.encode_utf8(&mut [0; 4]));
        let buffer = self.editor.active().filter(|_| self.holds(When::In(Pane::Editor)));
        if let Some(least) = buffer.and_then(|buffer| completion::trigger(&buffer.document)) {
            self.complete(Some(least));
        }
    }

    /// Takes text, wherever text is being typed.
    pub(super) fn paste(&mut self, text: &str) {
        let one_line = || text.replace(char::is_control, " ");
        if let Some(picker) = self.picker() {
            picker.retype(|typed| *typed += &one_line());
        } else if !self.edit_prompt(|line| line.insert(&one_line()))
            && self.holds(When::In(Pane::Editor))
            && let Some(buffer) = self.editor.active_mut()
        {
            buffer.change(|document| document.insert(text));
            self.last_typed = Some(self.now);
        }
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        let in_vim = match edit {
            Edit::Newline => Some('j'),
            Edit::DeleteBack => Some('h'),
            Edit::DeleteForward => Some('x'),
            _ => None,
        };
        if let Some(key) = in_vim.filter(|_| self.holds(When::VimNormal)) {
            return self.type_character(key);
        }
        match self.picker() {
            Some(picker) if edit == Edit::DeleteWord => picker.retype(String::clear),
            Some(picker) => picker.retype(|typed| _ = typed.pop()),
            None => {
                if !self.edit_prompt(|line| line.edit(edit, &mut String::new(), "")) {
                    self.editor.edit(edit);
                }
            }
        }
        if matches!(edit, Edit::Cut | Edit::Copy) {
            self.copy(self.editor.clipboard.clone(), "the text");
        }
    }

    /// Moves in the top popup or the completions, or else in `pane`.
    pub(super) fn go(&mut self, pane: Pane, motion: Motion) {
        let vertical = matches!(motion, Motion::Up | Motion::Down);
        let is_finding = [Ask::Search, Ask::Replace].map(|ask| self.holds(When::PromptingFor(ask)));
        if vertical && is_finding.contains(&true) {
            return self.find_again(motion == Motion::Down);
        }
        if self.holds(When::ReadingRecord) && matches!(motion, Motion::Left | Motion::Right) {
            self.results.go(if motion == Motion::Left { Motion::Up } else { Motion::Down });
            return self.refresh_record();
        }
        if let Some(layer) = self.layers.last_mut() {
            return layer.go(motion);
        }
        if let Some(mut open) =
            self.editor.completion.take().filter(|it| vertical && it.chosen().is_some())
        {
            open.cursor.go(motion);
            open.is_engaged = true;
            return self.editor.completion = Some(open);
        }
        let arrows =
            [(Motion::Left, 'h'), (Motion::Down, 'j'), (Motion::Up, 'k'), (Motion::Right, 'l')];
        let is_visual =
            self.editor.vim.as_ref().is_some_and(|it| matches!(it.mode, Mode::Visual { .. }));
        if let Some((_, key)) =
            arrows.iter().find(|it| it.0 == motion && is_visual && pane == Pane::Editor)
        {
            return self.type_character(*key);
        }
        match pane {
            Pane::Sources => {
                self.tree.go(&self.project, motion);
                self.move_selection(self.tree.node());
            }
            Pane::Graph => self.move_selection(self.graph.step(motion)),
            Pane::Editor => {
                if let Some(buffer) = self.editor.active_mut() {
                    buffer.document.go(motion, false);
                }
            }
            Pane::Results => self.results.go(motion),
        }
    }
}

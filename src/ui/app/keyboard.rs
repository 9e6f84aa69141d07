//! Sends each key to a command, or else to whatever is being typed.

use crossterm::event::{KeyEvent, KeyModifiers};

use super::App;
use crate::ui::command::{Command, When, key};
use crate::ui::cursor::Motion;
use crate::ui::editor::document::Edit;
use crate::ui::geometry::Pane;
use crate::ui::layer::{Content, Picker};

impl App {
    pub(super) fn on_key(&mut self, key: KeyEvent) {
        self.notice = None;
        let editing = self.holds(When::In(Pane::Editor));
        if editing {
            self.last_typed = Some(self.now);
        }
        let unshifted = KeyEvent { modifiers: key.modifiers - KeyModifiers::SHIFT, ..key };
        if let Some(command) = self.command_for(&key::name(key)) {
            self.perform(command);
        } else if let Some(character) = key::typed(key) {
            self.write(character.encode_utf8(&mut [0; 4]));
        } else if let Some(Command::Move(motion)) = self.command_for(&key::name(unshifted))
            && let Some(buffer) = self.editor.active_mut().filter(|_| editing)
        {
            buffer.document.go(motion, true);
        }
    }

    fn picker(&mut self) -> Option<&mut Picker> {
        match &mut self.layers.last_mut()?.content {
            Content::Picker(picker) => Some(picker),
            _ => None,
        }
    }

    /// Takes typed or pasted text.
    pub(super) fn write(&mut self, text: &str) {
        if let Some(picker) = self.picker() {
            picker.retype(|typed| typed.extend(text.chars().filter(|it| !it.is_control())));
        } else if self.holds(When::In(Pane::Editor))
            && let Some(buffer) = self.editor.active_mut()
        {
            buffer.change(|document| document.insert(text));
            self.last_typed = Some(self.now);
        }
    }

    pub(super) fn edit(&mut self, edit: Edit) {
        match self.picker() {
            Some(picker) if edit == Edit::DeleteWord => picker.retype(String::clear),
            Some(picker) => picker.retype(|typed| _ = typed.pop()),
            None => self.editor.edit(edit),
        }
    }

    /// Moves in the top popup, or else in `pane`.
    pub(super) fn go(&mut self, pane: Pane, motion: Motion) {
        if let Some(layer) = self.layers.last_mut() {
            return layer.go(motion);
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

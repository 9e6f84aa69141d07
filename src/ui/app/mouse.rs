//! Clicks focus and select, dragging selects text, and the wheel moves.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::App;
use crate::ui::command::Command;
use crate::ui::cursor::Motion;
use crate::ui::geometry::{Pane, extent};
use crate::ui::layer::{Content, PROMPT_ROWS};
use crate::ui::tabs;

const WHEEL_ROWS: usize = 3;

impl App {
    pub(super) fn on_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        let Some(pane) = self.geometry.pane_at(at) else { return };
        match mouse.kind {
            MouseEventKind::ScrollUp => self.wheel(pane, Motion::Up),
            MouseEventKind::ScrollDown => self.wheel(pane, Motion::Down),
            MouseEventKind::Down(MouseButton::Left) if self.layers.is_empty() => {
                self.click(pane, at)
            }
            MouseEventKind::Down(MouseButton::Left) => self.click_popup(at),
            MouseEventKind::Drag(MouseButton::Left) if self.layers.is_empty() => {
                let cell = within(self.geometry.inner(Pane::Editor), at);
                if let (Pane::Editor, Some((x, y)), Some(buffer)) =
                    (self.focus, cell, self.editor.active_mut())
                {
                    buffer.document.click(x, y, true);
                }
            }
            _ => {}
        }
    }

    fn wheel(&mut self, pane: Pane, motion: Motion) {
        // Where each step selects another node, one at a time is enough.
        let selects = self.layers.is_empty() && matches!(pane, Pane::Sources | Pane::Graph);
        (0..if selects { 1 } else { WHEEL_ROWS }).for_each(|_| self.go(pane, motion));
    }

    fn click(&mut self, pane: Pane, at: Position) {
        self.notice = None;
        self.set_focus(pane);
        let outer = self.geometry.outer(pane);
        if let Some((x, 0)) = within(outer, at) {
            let placed = tabs::place(&self.tabs(pane), extent(outer).0);
            if let Some((index, _)) = placed.into_iter().find(|(_, columns)| columns.contains(&x)) {
                self.choose_tab(pane, index);
            }
        }
        let Some((x, y)) = within(self.geometry.inner(pane), at) else { return };
        match pane {
            Pane::Sources => {
                let before = self.tree.cursor.at;
                let hit = self.tree.cursor.click(y);
                if hit && (self.tree.cursor.at == before || self.tree.node().is_none()) {
                    self.tree.toggle(&self.project);
                }
                self.move_selection(self.tree.node());
            }
            Pane::Graph => self.move_selection(self.graph.node_at(x, y)),
            Pane::Editor => {
                if let Some(buffer) = self.editor.active_mut() {
                    buffer.document.click(x, y, false);
                }
            }
            Pane::Results => self.results.click(x, y),
        }
    }

    fn click_popup(&mut self, at: Position) {
        let Some(layer) = self.layers.last_mut() else { return };
        let row = within(layer.inner(), at).and_then(|(_, y)| y.checked_sub(PROMPT_ROWS));
        if !layer.area.contains(at) {
            self.perform(Command::Dismiss);
        } else if let Content::Picker(picker) = &mut layer.content
            && row.is_some_and(|row| picker.cursor.click(row))
        {
            self.perform(Command::Accept);
        }
    }
}

/// A screen position as a cell of `area`.
fn within(area: Rect, at: Position) -> Option<(usize, usize)> {
    area.contains(at).then(|| ((at.x - area.x).into(), (at.y - area.y).into()))
}

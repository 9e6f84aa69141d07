//! Clicks focus and select, dragging selects text or moves a border, and the wheel moves.

use crossterm::event::{MouseButton, MouseEvent, MouseEventKind};
use ratatui::layout::{Position, Rect};

use super::App;
use crate::ui::command::Command;
use crate::ui::panes::geometry::{Pane, extent};
use crate::ui::panes::tabs;
use crate::ui::parts::cursor::Motion;
use crate::ui::popups::{Content, PROMPT_ROWS};

const WHEEL_ROWS: usize = 3;

impl App {
    pub(super) fn on_mouse(&mut self, mouse: MouseEvent) {
        let at = Position::new(mouse.column, mouse.row);
        if self.drag_border(mouse.kind, at) {
            return;
        }
        let Some(pane) = self.geometry.pane_at(at) else { return };
        let cell = within(self.geometry.inner(Pane::Editor), at);
        let gutter = self.step_gutter();
        let on_compiled =
            self.layers.is_empty() && cell.is_some_and(|(x, _)| x >= self.source_width());
        match mouse.kind {
            MouseEventKind::ScrollUp if on_compiled => self.perform(Command::ScrollCompiled(-3)),
            MouseEventKind::ScrollDown if on_compiled => self.perform(Command::ScrollCompiled(3)),
            MouseEventKind::ScrollLeft => self.go(pane, Motion::Left),
            MouseEventKind::ScrollRight => self.go(pane, Motion::Right),
            MouseEventKind::ScrollUp => self.wheel(pane, Motion::Up),
            MouseEventKind::ScrollDown => self.wheel(pane, Motion::Down),
            MouseEventKind::Down(MouseButton::Left) if self.layers.is_empty() => {
                self.click(pane, at)
            }
            MouseEventKind::Down(MouseButton::Left) => self.click_popup(at),
            MouseEventKind::Drag(MouseButton::Left) if self.layers.is_empty() => {
                if let (Pane::Editor, Some((x, y)), Some(buffer)) =
                    (self.focus, cell, self.editor.active_mut())
                {
                    buffer.document.click(x.saturating_sub(gutter), y, true);
                }
            }
            _ => {}
        }
    }

    /// Says whether the mouse has moved a border between panes.
    fn drag_border(&mut self, kind: MouseEventKind, at: Position) -> bool {
        let along = |split| if split == 0 { at.x } else { at.y };
        match (kind, self.dragged) {
            (MouseEventKind::Down(MouseButton::Left), _) => {
                let [tree, graph, editor, _] = Pane::ALL.map(|pane| self.geometry.outer(pane));
                let holds = |edge: u16, at: u16| at == edge || at + 1 == edge;
                let split = [
                    holds(tree.right(), at.x) && at.y >= tree.y,
                    holds(graph.bottom(), at.y) && at.x >= graph.x,
                    holds(editor.bottom(), at.y) && at.x >= editor.x,
                ];
                let split = split.iter().position(|is_held| *is_held);
                self.dragged = split.filter(|_| !self.zoomed).map(|split| (split, along(split)));
            }
            (MouseEventKind::Drag(MouseButton::Left), Some((split, from))) => {
                let by = along(split) as i16 - from as i16;
                self.resize(std::array::from_fn(|it| if it == split { by } else { 0 }));
                self.dragged = Some((split, along(split)));
                return true;
            }
            _ => {}
        }
        false
    }

    fn wheel(&mut self, pane: Pane, motion: Motion) {
        // Where each step selects another node, one at a time is enough.
        let selects = self.layers.is_empty() && matches!(pane, Pane::Sources | Pane::Graph);
        (0..if selects { 1 } else { WHEEL_ROWS }).for_each(|_| self.go(pane, motion));
    }

    fn click(&mut self, pane: Pane, at: Position) {
        (self.notice, self.editor.completion) = (None, None);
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
                let x = x.saturating_sub(self.step_gutter());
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
        } else if let Content::Picker(picker, _) = &mut layer.content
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

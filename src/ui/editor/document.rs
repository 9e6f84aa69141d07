//! Text being edited: tui-textarea's cursor, selection and history, seen through a window.

use std::ops::{ControlFlow, Range};

use tui_textarea::{CursorMove, TextArea};

use crate::ui::cursor::{Motion, scroll_to};
use crate::ui::text;

const INDENT: usize = 4;
const UNDO_STEPS: usize = 1000;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Newline,
    Indent,
    Outdent,
    DeleteBack,
    DeleteForward,
    DeleteWord,
    Undo,
    Redo,
    SelectAll,
    Cut,
    Copy,
    Paste,
}

/// A row, and a column in characters, both from 0.
pub type Place = (usize, usize);

pub struct Document {
    area: TextArea<'static>,
    /// The first column and row in view.
    pub scroll: (usize, usize),
    height: usize,
    /// The cursor has jumped, so the window should show what follows it.
    jumped: bool,
}

/// One glyph of a line, where it is drawn.
pub struct Cell {
    pub bytes: Range<usize>,
    pub column: usize,
    pub x: Range<usize>,
}

/// The cells of a line, with tabs expanded, for as long as they are `wanted`.
pub fn cells(line: &str, wanted: impl Fn(&Cell) -> bool) -> Vec<Cell> {
    let (mut cells, mut column, mut x) = (Vec::new(), 0, 0);
    text::glyphs(line, |glyph| {
        let source = &line[glyph.bytes.clone()];
        let width = if source == "\t" { INDENT - x % INDENT } else { glyph.width };
        let cell = Cell { bytes: glyph.bytes, column, x: x..x + width };
        (column, x) = (column + source.chars().count(), x + width);
        if !wanted(&cell) {
            return ControlFlow::Break(());
        }
        cells.push(cell);
        ControlFlow::Continue(())
    });
    cells
}

/// The lines of `text`, such that joining them gives it back exactly.
pub fn split(text: &str) -> Vec<String> {
    text.split('\n').map(str::to_owned).collect()
}

impl Document {
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::new(split(text));
        area.set_tab_length(INDENT as u8);
        area.set_max_histories(UNDO_STEPS);
        area.set_undo_coalescing(true);
        Self { area, scroll: (0, 0), height: 0, jumped: false }
    }

    /// Takes another text, keeping the cursor where it can and forgetting the history.
    pub fn replace(&mut self, lines: Vec<String>) {
        self.area.set_lines(lines, self.cursor());
    }

    pub fn lines(&self) -> &[String] {
        self.area.lines()
    }

    pub fn text(&self) -> String {
        self.lines().join("\n")
    }

    pub fn cursor(&self) -> Place {
        self.area.cursor()
    }

    pub fn cursor_x(&self) -> usize {
        let (row, column) = self.cursor();
        cells(&self.lines()[row], |cell| cell.column < column).last().map_or(0, |cell| cell.x.end)
    }

    pub fn selection(&self) -> Option<Range<Place>> {
        self.area.selection_range().map(|(start, end)| start..end).filter(|it| !it.is_empty())
    }

    pub fn selected_text(&self) -> Option<String> {
        let Range { start, end } = self.selection()?;
        let lines = (start.0..=end.0).map(|row| {
            let from = if row == start.0 { start.1 } else { 0 };
            let to = if row == end.0 { end.1 } else { usize::MAX };
            self.lines()[row].chars().take(to).skip(from).collect::<String>()
        });
        Some(lines.collect::<Vec<_>>().join("\n"))
    }

    /// The columns before the text: a mark, the line number and a gap.
    pub fn gutter(&self) -> usize {
        self.lines().len().max(10).ilog10() as usize + 4
    }

    fn set_selecting(&mut self, selecting: bool) {
        match (selecting, self.area.is_selecting()) {
            (true, false) => self.area.start_selection(),
            (false, true) => self.area.cancel_selection(),
            _ => {}
        }
    }

    fn move_to(&mut self, (row, column): Place) {
        let narrow = |number| u16::try_from(number).unwrap_or(u16::MAX);
        self.area.move_cursor(CursorMove::Jump(narrow(row), narrow(column)));
    }

    pub fn jump(&mut self, place: Place) {
        self.set_selecting(false);
        self.move_to(place);
        self.jumped = true;
    }

    /// Moves to a cell of the pane.
    pub fn click(&mut self, x: usize, y: usize, selecting: bool) {
        let row = (self.scroll.1 + y).min(self.lines().len() - 1);
        let (line, x) = (&self.lines()[row], self.scroll.0 + x.saturating_sub(self.gutter()));
        let before = cells(line, |cell| cell.x.end <= x).last().map_or(0, |cell| cell.bytes.end);
        let column = line[..before].chars().count();
        self.set_selecting(selecting);
        self.move_to((row, column));
    }

    pub fn go(&mut self, motion: Motion, selecting: bool) {
        self.set_selecting(selecting);
        let (row, column) = self.cursor();
        let moves: &[CursorMove] = match motion {
            Motion::Up | Motion::PageUp => &[CursorMove::Up],
            Motion::Down | Motion::PageDown => &[CursorMove::Down],
            Motion::Left => &[CursorMove::Back],
            Motion::Right => &[CursorMove::Forward],
            Motion::WordLeft => &[CursorMove::WordBack],
            Motion::WordRight => &[CursorMove::WordForward],
            Motion::Home if column == self.indentation(row).len() => &[CursorMove::Head],
            Motion::Home => return self.move_to((row, self.indentation(row).len())),
            Motion::End => &[CursorMove::End],
            Motion::Top => &[CursorMove::Top, CursorMove::Head],
            Motion::Bottom => &[CursorMove::Bottom, CursorMove::End],
        };
        let times =
            if matches!(motion, Motion::PageUp | Motion::PageDown) { self.height } else { 1 };
        (0..times).flat_map(|_| moves).for_each(|&step| self.area.move_cursor(step));
    }

    fn indentation(&self, row: usize) -> &str {
        let line = &self.lines()[row];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    pub fn insert(&mut self, text: &str) {
        let mut characters = text.chars();
        match (characters.next(), characters.next()) {
            // Characters typed one by one are undone together.
            (Some(character), None) => self.area.insert_char(character),
            // Terminals paste line breaks as carriage returns.
            _ => drop(self.area.insert_str(text.replace("\r\n", "\n").replace('\r', "\n"))),
        }
    }

    pub fn edit(&mut self, edit: Edit, clipboard: &mut String) {
        if let (Edit::Cut | Edit::Copy, Some(text)) = (edit, self.selected_text()) {
            *clipboard = text;
        }
        match edit {
            Edit::Newline => self.break_line(),
            Edit::Indent if self.selection().is_none() => _ = self.area.insert_tab(),
            Edit::Indent | Edit::Outdent => self.shift_lines(edit == Edit::Indent),
            Edit::DeleteBack => _ = self.area.delete_char(),
            Edit::DeleteForward => _ = self.area.delete_next_char(),
            Edit::DeleteWord => _ = self.area.delete_word(),
            Edit::Undo => _ = self.area.undo(),
            Edit::Redo => _ = self.area.redo(),
            Edit::SelectAll => self.area.select_all(),
            Edit::Cut => _ = self.area.cut(),
            Edit::Copy => self.area.cancel_selection(),
            Edit::Paste => self.insert(clipboard),
        }
    }

    /// The new line is indented like this one, and further after an opening bracket.
    fn break_line(&mut self) {
        let (row, column) = self.selection().map_or(self.cursor(), |selection| selection.start);
        let kept: String = self.indentation(row).chars().take(column).collect();
        let opens = self.lines()[row].chars().take(column).last() == Some('(');
        self.area.insert_str(format!("\n{kept}{}", " ".repeat(if opens { INDENT } else { 0 })));
    }

    /// Indents or outdents the lines of the selection, or else the cursor's.
    fn shift_lines(&mut self, inwards: bool) {
        let selection = self.selection();
        let Range { start, end } = selection.clone().unwrap_or(self.cursor()..self.cursor());
        let last = if end.1 == 0 && end.0 > start.0 { end.0 - 1 } else { end.0 };
        let shift = |row: usize| match (inwards, self.indentation(row)) {
            (true, _) => " ".repeat(INDENT) + &self.lines()[row],
            (false, tabbed) if tabbed.starts_with('\t') => self.lines()[row][1..].to_owned(),
            (false, spaces) => self.lines()[row][spaces.len().min(INDENT)..].to_owned(),
        };
        let shifted: Vec<_> = (start.0..=last).map(shift).collect();
        // Rows beyond the reach of `move_to` would be replaced in the wrong place.
        if shifted == self.lines()[start.0..=last] || last > u16::MAX.into() {
            return;
        }
        let removed = self.lines()[start.0].len().saturating_sub(shifted[0].len());
        self.select_rows(start.0, last);
        self.area.insert_str(shifted.join("\n"));
        match selection {
            Some(_) => self.select_rows(start.0, last),
            None => self.move_to((start.0, start.1.saturating_sub(removed))),
        }
    }

    fn select_rows(&mut self, first: usize, last: usize) {
        self.set_selecting(false);
        self.move_to((first, 0));
        self.set_selecting(true);
        self.move_to((last, 0));
        self.area.move_cursor(CursorMove::End);
    }

    /// Scrolls to the cursor in a pane of this size.
    pub fn settle(&mut self, (width, height): (usize, usize)) {
        if height == 0 {
            return;
        }
        self.height = height;
        let (row, x, length) = (self.cursor().0, self.cursor_x(), self.lines().len());
        let margin = if std::mem::take(&mut self.jumped) { height / 3 } else { 1 };
        let width = width.saturating_sub(self.gutter());
        // Starting from the left edge when that shows the cursor keeps line starts in view.
        let left = if x + 1 < width { 0 } else { self.scroll.0 };
        self.scroll = (
            scroll_to(left, x..x + 1, usize::MAX, width, 1),
            scroll_to(self.scroll.1, row..row + 1, length, height, margin),
        );
    }
}

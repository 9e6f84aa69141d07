//! Text being edited: tui-textarea's lines, cursor and selection, seen through a window.

use std::ops::{ControlFlow, Range, RangeInclusive};

use tui_textarea::{CursorMove, TextArea};

use super::history::{Change, History};
use crate::ui::parts::cursor::{Motion, scroll_to};
use crate::ui::parts::text;

const INDENT: usize = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Edit {
    Newline,
    Indent,
    Outdent,
    DeleteBack,
    DeleteForward,
    DeleteWord,
    Comment,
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
    history: History,
    /// Grows with every change to the text.
    pub revision: u64,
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

/// Where `text` ends if it starts at `start`.
pub fn after(start: Place, text: &str) -> Place {
    match text.rsplit_once('\n') {
        Some((_, last)) => (start.0 + text.matches('\n').count(), last.chars().count()),
        None => (start.0, start.1 + text.chars().count()),
    }
}

impl Document {
    pub fn new(text: &str) -> Self {
        let mut area = TextArea::new(split(text));
        area.set_max_histories(0);
        let history = History::default();
        Self { area, history, revision: 0, scroll: (0, 0), height: 0, jumped: false }
    }

    /// Takes another text in one step that can be undone, keeping the cursor where it can.
    pub fn replace(&mut self, text: &str) {
        let cursor = self.cursor();
        self.splice((0, 0)..self.line_end(self.lines().len() - 1), text);
        self.history.seal();
        self.move_to(cursor);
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
        self.selection().map(|selection| self.text_in(selection))
    }

    pub fn text_in(&self, Range { start, end }: Range<Place>) -> String {
        let lines = (start.0..=end.0).map(|row| {
            let from = if row == start.0 { start.1 } else { 0 };
            let to = if row == end.0 { end.1 } else { usize::MAX };
            self.lines()[row].chars().take(to).skip(from).collect::<String>()
        });
        lines.collect::<Vec<_>>().join("\n")
    }

    pub fn line_end(&self, row: usize) -> Place {
        (row, self.lines()[row].chars().count())
    }

    /// The cursor's line, up to the cursor.
    pub fn before_cursor(&self) -> String {
        self.text_in((self.cursor().0, 0)..self.cursor())
    }

    /// Where the cursor is in [`Self::text`].
    pub fn cursor_byte(&self) -> usize {
        let above = self.lines()[..self.cursor().0].iter().map(|line| line.len() + 1);
        above.sum::<usize>() + self.before_cursor().len()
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

    pub fn move_to(&mut self, (row, column): Place) {
        let row = row.min(self.lines().len() - 1);
        let column = column.min(self.line_end(row).1);
        let narrow = |number| u16::try_from(number).unwrap_or(u16::MAX);
        // A jump reaches only so far, and the rest is walked.
        let beyond = |number: usize| 0..number.saturating_sub(u16::MAX.into());
        self.area.move_cursor(CursorMove::Jump(narrow(row), 0));
        beyond(row).for_each(|_| self.area.move_cursor(CursorMove::Down));
        let walked = if beyond(row).is_empty() {
            self.area.move_cursor(CursorMove::Jump(narrow(row), narrow(column)));
            beyond(column)
        } else {
            0..column
        };
        walked.for_each(|_| self.area.move_cursor(CursorMove::Forward));
    }

    /// Selects from `anchor` to `head`, where the cursor goes.
    pub fn select(&mut self, anchor: Place, head: Place) {
        self.set_selecting(false);
        self.move_to(anchor);
        self.set_selecting(anchor != head);
        self.move_to(head);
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
        self.history.seal();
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

    pub fn indentation(&self, row: usize) -> &str {
        let line = &self.lines()[row];
        &line[..line.len() - line.trim_start_matches([' ', '\t']).len()]
    }

    /// Replaces a range, and leaves the cursor after the new text. Every edit comes through here.
    pub fn splice(&mut self, range: Range<Place>, text: &str) {
        let (removed, cursor) = (self.text_in(range.clone()), self.cursor());
        if removed == text {
            return self.select(range.end, range.end);
        }
        self.write(range.clone(), text);
        self.history.record(Change { start: range.start, removed, inserted: text.into(), cursor });
    }

    fn write(&mut self, range: Range<Place>, text: &str) {
        self.select(range.start, range.end);
        self.area.insert_str(text);
        self.set_selecting(false);
        self.revision += 1;
    }

    /// Types or pastes over the selection.
    pub fn insert(&mut self, text: &str) {
        // Terminals paste line breaks as carriage returns.
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let (row, column) = self.cursor();
        let closes_a_block = text == ")" && self.lines()[row].trim().is_empty();
        let start = if closes_a_block { column.saturating_sub(INDENT) } else { column };
        self.splice(self.selection().unwrap_or((row, start)..(row, column)), &text);
    }

    /// `comment` is what starts a comment in this text's language.
    pub fn edit(&mut self, edit: Edit, clipboard: &mut String, comment: &str) {
        if let (Edit::Cut | Edit::Copy, Some(text)) = (edit, self.selected_text()) {
            *clipboard = text;
        }
        let step = if comment == "#" { INDENT / 2 } else { INDENT };
        match edit {
            Edit::Newline => self.break_line(step),
            Edit::Indent if self.selection().is_none() => {
                self.insert(&" ".repeat(step - self.cursor().1 % step));
            }
            Edit::Indent => self.rewrite_lines(|line| " ".repeat(step) + line),
            Edit::Outdent => self.rewrite_lines(|line| {
                let spaces = line.len() - line.trim_start_matches(' ').len();
                line.strip_prefix('\t').unwrap_or(&line[spaces.min(step)..]).to_owned()
            }),
            Edit::Comment => self.toggle_comment(comment),
            Edit::DeleteBack => self.delete(CursorMove::Back),
            Edit::DeleteForward => self.delete(CursorMove::Forward),
            Edit::DeleteWord => self.delete(CursorMove::WordBack),
            Edit::Undo => {
                let Some(change) = self.history.undo() else { return };
                self.write(change.start..after(change.start, &change.inserted), &change.removed);
                self.move_to(change.cursor);
            }
            Edit::Redo => {
                let Some(change) = self.history.redo() else { return };
                self.write(change.start..after(change.start, &change.removed), &change.inserted);
            }
            Edit::SelectAll => self.select((0, 0), self.line_end(self.lines().len() - 1)),
            Edit::Cut => self.insert(""),
            Edit::Copy => self.set_selecting(false),
            Edit::Paste => self.insert(clipboard),
        }
    }

    /// Deletes the selection, or else as far as a motion leads.
    fn delete(&mut self, motion: CursorMove) {
        let range = self.selection().unwrap_or_else(|| {
            let from = self.cursor();
            self.set_selecting(false);
            self.area.move_cursor(motion);
            let to = self.cursor();
            self.move_to(from);
            from.min(to)..from.max(to)
        });
        self.splice(range, "");
    }

    /// The new line is indented like this one, and further after what opens a block.
    fn break_line(&mut self, step: usize) {
        let (row, column) = self.selection().map_or(self.cursor(), |selection| selection.start);
        let kept: String = self.indentation(row).chars().take(column).collect();
        let before = self.text_in((row, 0)..(row, column));
        let blocks = [before.ends_with(['(', ':']), before.trim_start().starts_with("- ")];
        let depth = blocks.into_iter().filter(|opens| *opens).count();
        self.insert(&format!("\n{kept}{}", " ".repeat(depth * step)));
    }

    /// The rows of the selection, or else the cursor's.
    fn rows(&self) -> RangeInclusive<usize> {
        let Range { start, end } = self.selection().unwrap_or(self.cursor()..self.cursor());
        start.0..=if end.1 == 0 && end.0 > start.0 { end.0 - 1 } else { end.0 }
    }

    fn rewrite_lines(&mut self, rewrite: impl Fn(&str) -> String) {
        let (rows, was_selecting, cursor) =
            (self.rows(), self.selection().is_some(), self.cursor());
        let (first, last) = (*rows.start(), *rows.end());
        let from_end = self.line_end(cursor.0).1 - cursor.1;
        let lines: Vec<_> = self.lines()[rows].iter().map(|line| rewrite(line)).collect();
        self.splice((first, 0)..self.line_end(last), &lines.join("\n"));
        if was_selecting {
            self.select((first, 0), self.line_end(last));
        } else {
            self.move_to((first, self.line_end(first).1.saturating_sub(from_end)));
        }
    }

    fn toggle_comment(&mut self, mark: &str) {
        let written = || self.rows().filter(|&row| !self.lines()[row].trim().is_empty());
        let is_comment = written().all(|row| self.lines()[row].trim_start().starts_with(mark));
        let margin = written().map(|row| self.indentation(row).len()).min().unwrap_or_default();
        self.rewrite_lines(|line| match line.split_once(mark) {
            _ if line.trim().is_empty() => line.to_owned(),
            Some((indent, rest)) if is_comment => {
                format!("{indent}{}", rest.strip_prefix(' ').unwrap_or(rest))
            }
            _ => format!("{}{mark} {}", &line[..margin], &line[margin..]),
        });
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

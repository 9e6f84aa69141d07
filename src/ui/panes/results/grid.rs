//! Rows as a table: the widths of its columns, and a cursor on one cell.

use std::sync::Arc;

use crate::engine::protocol::{ColumnInfo, PAGE, Row, Rows};
use crate::ui::parts::cursor::{Cursor, Motion};
use crate::ui::parts::text;

const WIDEST_COLUMN: usize = 40;
const WIDEST_NUMBER: usize = 42;
/// A long type name is cut rather than allowed to widen its column beyond this.
const WIDEST_TYPE: usize = 14;
const SLIVER: usize = 7;
/// Each value has a space on either side.
pub const PADDING: usize = 2;
pub const NULL: &str = "NULL";

pub struct Grid {
    pub rows: Arc<Rows>,
    pub cursor: Cursor,
    pub column: usize,
    /// The lines above the first row: names, and types where there is room.
    pub header: usize,
    /// The first column stays while the others scroll.
    frozen: bool,
    widths: Vec<usize>,
    /// In less room a column is left out: a sliver says nothing, and the start of a number misleads.
    least_widths: Vec<usize>,
    first_column: usize,
    room: usize,
}

/// A column in view.
pub struct Column {
    pub index: usize,
    pub x: usize,
    /// Without padding. The last column may get less than it needs.
    pub width: usize,
}

impl Grid {
    /// Keeps the place in `previous`, as far as the columns are the same.
    pub fn new(rows: Arc<Rows>, previous: Option<&Self>) -> Self {
        let previous = previous.filter(|old| old.rows.columns == rows.columns);
        // Columns do not shrink and jump about while the user scrolls.
        let scrolled = previous.filter(|old| old.rows.window.offset + rows.window.offset > 0);
        let sort = rows.window.arrangement.sort.as_ref();
        let measure = |(at, column): (usize, &ColumnInfo)| {
            let values = rows.cells.iter().map(|row| value(row, at).unwrap_or(NULL));
            let arrow = if sort.is_some_and(|sort| sort.column == column.name) { 2 } else { 0 };
            let least = (text::width(&column.name).min(WIDEST_COLUMN) + arrow)
                .max(text::width(&column.data_type).min(WIDEST_TYPE))
                .max(scrolled.map_or(0, |old| old.widths[at]));
            // Half a number would be another number.
            let widest = if column.numeric { WIDEST_NUMBER } else { WIDEST_COLUMN };
            let values = values.map(|it| text::width(&text::fit(it, widest))).max().unwrap_or(0);
            let width = values.max(least);
            (width, width.min(SLIVER).max(if column.numeric { values } else { 0 }))
        };
        let (widths, least_widths) = rows.columns.iter().enumerate().map(measure).unzip();
        let (cursor, column, first_column) =
            previous.map(|old| (old.cursor, old.column, old.first_column)).unwrap_or_default();
        Self {
            rows,
            cursor,
            column,
            header: 0,
            frozen: false,
            widths,
            least_widths,
            first_column,
            room: 0,
        }
    }

    /// A row of the whole result, if it is among those that have arrived.
    pub fn row(&self, at: usize) -> Option<&Row> {
        self.rows.cells.get(at.checked_sub(self.rows.window.offset)?)
    }

    /// How many rows are known to exist.
    pub fn length(&self) -> usize {
        let arrived = self.rows.window.offset + self.rows.cells.len();
        self.rows.total.map_or(arrived, |total| total as usize)
    }

    /// The column and the value under the cursor.
    pub fn current(&self) -> Option<(&ColumnInfo, Option<&str>)> {
        Some((self.rows.columns.get(self.column)?, value(self.row(self.cursor.at)?, self.column)))
    }

    pub fn go(&mut self, motion: Motion) {
        let last = self.widths.len().saturating_sub(1);
        match motion {
            Motion::Left | Motion::WordLeft => self.column = self.column.saturating_sub(1),
            Motion::Right | Motion::WordRight => self.column = last.min(self.column + 1),
            Motion::Home => self.column = 0,
            Motion::End => self.column = last,
            _ => self.cursor.go(motion),
        }
    }

    pub fn click(&mut self, x: usize, y: usize) {
        let clicked = self.columns().take_while(|column| column.x <= x).last();
        self.column = clicked.map_or(self.column, |column| column.index);
        if let Some(y) = y.checked_sub(self.header) {
            self.cursor.click(y);
        }
    }

    /// The columns taken by row numbers.
    pub fn gutter(&self) -> usize {
        let last = self.length().min(self.rows.window.offset + PAGE).max(self.cursor.visible().end);
        last.max(1).ilog10() as usize + 1 + PADDING
    }

    /// The columns in view if scrolling starts at `first`, and all those after them.
    fn from(&self, first: usize) -> impl Iterator<Item = usize> {
        (self.frozen && first > 0).then_some(0).into_iter().chain(first..self.widths.len())
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        let mut x = self.gutter();
        self.from(self.first_column).map_while(move |index| {
            let width = self.widths[index];
            let column = Column { index, x, width: width.min(self.room.checked_sub(x + PADDING)?) };
            x += width + PADDING;
            (column.width >= self.least_widths[index] || index == self.column).then_some(column)
        })
    }

    /// Whether columns have scrolled away behind the frozen one.
    pub fn hides_columns_behind_the_first(&self) -> bool {
        self.frozen && self.first_column > 1
    }

    pub fn settle(&mut self, width: usize, height: usize, may_freeze: bool) {
        self.room = width;
        self.header = if height >= 4 { 2 } else { 1 };
        self.frozen = may_freeze && self.widths.first().is_some_and(|first| first * 3 <= width);
        self.cursor.settle(self.length(), height.saturating_sub(self.header));
        let fits = |first: &usize| {
            let shown = self.from(*first).take_while(|index| *index <= self.column);
            self.gutter() + shown.map(|index| self.widths[index] + PADDING).sum::<usize>() <= width
        };
        self.first_column = (self.first_column..self.column).find(fits).unwrap_or(self.column);
    }
}

pub fn value(row: &[Option<String>], column: usize) -> Option<&str> {
    row.get(column)?.as_deref()
}

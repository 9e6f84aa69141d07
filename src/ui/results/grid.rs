//! Rows as a table: the widths of its columns, and a cursor on one cell.

use std::sync::Arc;

use crate::engine::protocol::{ColumnInfo, Rows};
use crate::ui::cursor::{Cursor, Motion};
use crate::ui::text;

const WIDEST_COLUMN: usize = 40;
/// A long type name is cut rather than allowed to widen its column beyond this.
const WIDEST_TYPE: usize = 14;
/// Each value has a space on either side.
pub const PADDING: usize = 2;
pub const NULL: &str = "NULL";

pub struct Grid {
    pub rows: Arc<Rows>,
    pub cursor: Cursor,
    pub column: usize,
    /// The lines above the first row: names, and types where there is room.
    pub header: usize,
    widths: Vec<usize>,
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
        let measure = |(at, column): (usize, &ColumnInfo)| {
            let values = rows.cells.iter().map(|row| value(row, at).unwrap_or(NULL));
            let widths =
                values.chain([&*column.name]).map(|it| text::width(&text::fit(it, WIDEST_COLUMN)));
            widths.fold(text::width(&column.data_type).min(WIDEST_TYPE), usize::max)
        };
        let widths = rows.columns.iter().enumerate().map(measure).collect();
        let (cursor, column, first_column) = (previous
            .filter(|old| old.rows.columns == rows.columns))
        .map(|old| (old.cursor, old.column, old.first_column))
        .unwrap_or_default();
        Self { rows, cursor, column, header: 0, widths, first_column, room: 0 }
    }

    /// The column and the value under the cursor.
    pub fn current(&self) -> Option<(&ColumnInfo, Option<&str>)> {
        let row = self.rows.cells.get(self.cursor.at)?;
        Some((self.rows.columns.get(self.column)?, value(row, self.column)))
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
        self.rows.cells.len().max(1).ilog10() as usize + 1 + PADDING
    }

    pub fn columns(&self) -> impl Iterator<Item = Column> {
        let mut x = self.gutter();
        self.widths.iter().enumerate().skip(self.first_column).map_while(move |(index, &width)| {
            let column = Column { index, x, width: width.min(self.room.checked_sub(x + PADDING)?) };
            x += width + PADDING;
            // A sliver of a column says nothing.
            (column.width >= width.min(4)).then_some(column)
        })
    }

    pub fn settle(&mut self, width: usize, height: usize) {
        self.room = width;
        self.header = if height >= 4 { 2 } else { 1 };
        self.cursor.settle(self.rows.cells.len(), height.saturating_sub(self.header));
        let fits = |first: &usize| {
            let widths = self.widths[*first..=self.column].iter().map(|width| width + PADDING);
            self.gutter() + widths.sum::<usize>() <= width
        };
        self.first_column = (self.first_column..self.column).find(fits).unwrap_or(self.column);
    }
}

pub fn value(row: &[Option<String>], column: usize) -> Option<&str> {
    row.get(column)?.as_deref()
}

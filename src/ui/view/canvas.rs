//! A clipped, scrollable part of the screen. All text goes through it, and comes out harmless.

use std::ops::{ControlFlow, Range};

use ratatui::buffer::{Buffer, Cell};
use ratatui::layout::{Position, Rect};
use ratatui::style::Style;
use ratatui::widgets::{Block, BorderType, Widget};

use crate::ui::parts::prose::{self, Line};
use crate::ui::parts::text;
use crate::ui::settings::theme::Theme;

/// Pieces of one line.
pub type Spans = Vec<(String, Style)>;

pub fn width(spans: &[(String, Style)]) -> usize {
    spans.iter().map(|(text, _)| text::width(text)).sum()
}

/// Joins groups of spans, skipping the empty ones.
pub fn join(groups: impl IntoIterator<Item = Spans>, between: &str, style: Style) -> Spans {
    let groups: Vec<_> = groups.into_iter().filter(|group| !group.is_empty()).collect();
    groups.join(&(between.to_owned(), style))
}

pub struct Canvas<'a> {
    buffer: &'a mut Buffer,
    area: Rect,
    scroll: (usize, usize),
}

impl<'a> Canvas<'a> {
    pub fn new(buffer: &'a mut Buffer, area: Rect) -> Self {
        Self { area: area.intersection(buffer.area), buffer, scroll: (0, 0) }
    }

    /// What lies right of `x` and below `y`, showing content from `scroll` on.
    pub fn window(&mut self, (x, y): (usize, usize), scroll: (usize, usize)) -> Canvas<'_> {
        let (x, y) = (x.min(self.width()) as u16, y.min(self.height()) as u16);
        let Rect { x: left, y: top, width, height } = self.area;
        let area = Rect::new(left + x, top + y, width - x, height - y);
        Canvas { buffer: self.buffer, area, scroll }
    }

    /// The leftmost `columns`.
    pub fn left(&mut self, columns: usize) -> Canvas<'_> {
        let area = Rect { width: columns.min(self.width()) as u16, ..self.area };
        Canvas { buffer: self.buffer, area, scroll: self.scroll }
    }

    pub fn width(&self) -> usize {
        self.area.width.into()
    }

    pub fn height(&self) -> usize {
        self.area.height.into()
    }

    pub fn columns(&self) -> Range<usize> {
        self.scroll.0..self.scroll.0 + self.width()
    }

    pub fn rows(&self) -> Range<usize> {
        self.scroll.1..self.scroll.1 + self.height()
    }

    /// Where a cell is on the screen, if it is in view.
    pub fn position(&self, x: usize, y: usize) -> Option<Position> {
        (self.columns().contains(&x) && self.rows().contains(&y)).then(|| {
            let (x, y) = ((x - self.scroll.0) as u16, (y - self.scroll.1) as u16);
            Position::new(self.area.x + x, self.area.y + y)
        })
    }

    fn cell(&mut self, x: usize, y: usize) -> Option<&mut Cell> {
        self.buffer.cell_mut(self.position(x, y)?)
    }

    pub fn clear(&mut self, style: Style) {
        for position in self.area.positions() {
            self.buffer[position].reset();
        }
        self.buffer.set_style(self.area, style);
    }

    pub fn border(&mut self, style: Style) {
        Block::bordered()
            .border_type(BorderType::Rounded)
            .border_style(style)
            .render(self.area, self.buffer);
    }

    /// Only for a widget that holds none of the user's text.
    pub fn widget(&mut self, widget: impl Widget) {
        widget.render(self.area, self.buffer);
    }

    /// Restyles cells, keeping their text.
    pub fn tint(&mut self, columns: Range<usize>, y: usize, style: Style) {
        for x in columns {
            self.cell(x, y).into_iter().for_each(|cell| _ = cell.set_style(style));
        }
    }

    /// Writes text, and returns the column after it, or after as much as was in view.
    pub fn put(&mut self, mut x: usize, y: usize, text: &str, style: Style) -> usize {
        let end = self.columns().end;
        text::glyphs(text, |glyph| {
            if x + glyph.width > end {
                return ControlFlow::Break(());
            }
            if let Some(cell) = self.cell(x, y).filter(|_| glyph.width > 0) {
                // Text takes the background that it finds, but not a border's dimness.
                cell.modifier = ratatui::style::Modifier::empty();
                cell.set_symbol(glyph.symbol).set_style(style);
            }
            x += glyph.width;
            ControlFlow::Continue(())
        });
        x
    }

    /// Writes text that ends at the column `end`, and returns where it starts.
    pub fn put_right(&mut self, end: usize, y: usize, text: &str, style: Style) -> usize {
        let x = end.saturating_sub(text::width(text));
        self.put(x, y, text, style);
        x
    }

    /// Writes spans, cutting them with an ellipsis at the column `end`.
    pub fn spans(&mut self, columns: Range<usize>, y: usize, spans: &[(String, Style)]) -> usize {
        spans.iter().fold(columns.start, |x, (text, style)| {
            self.put(x, y, &text::fit(text, columns.end.saturating_sub(x)), *style)
        })
    }

    pub fn prose(&mut self, top: usize, lines: &[Line], theme: &Theme) {
        for (y, Line { lead, text }) in (top..self.height()).zip(lines) {
            let x = self.put(prose::MARGINS / 2, y, &lead.0, theme.tone(lead.1));
            self.put(x, y, &text.0, theme.tone(text.1));
        }
    }

    /// Says, in the middle, why there is nothing to see.
    pub fn placeholder(&mut self, message: &str, theme: &Theme) {
        let message = text::fit(message, self.width());
        let x = self.width().saturating_sub(text::width(&message)) / 2;
        self.put(x, self.height().saturating_sub(1) / 2, &message, theme.muted);
    }
}

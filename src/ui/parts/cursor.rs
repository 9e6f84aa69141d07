//! Moving through a list, and scrolling to keep up.

use std::ops::Range;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Motion {
    Up,
    Down,
    Left,
    Right,
    WordLeft,
    WordRight,
    PageUp,
    PageDown,
    Home,
    End,
    Top,
    Bottom,
}

impl Motion {
    /// Where this leads from `at`, in a vertical list whose last place is `last`.
    pub fn apply(self, at: usize, last: usize, page: usize) -> usize {
        let to = match self {
            Self::Up => at.saturating_sub(1),
            Self::Down => at + 1,
            Self::PageUp => at.saturating_sub(page.max(1)),
            Self::PageDown => at + page.max(1),
            Self::Home | Self::Top => 0,
            Self::End | Self::Bottom => last,
            Self::Left | Self::Right | Self::WordLeft | Self::WordRight => at,
        };
        to.min(last)
    }
}

/// A place in a list, and the window that shows it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Cursor {
    pub at: usize,
    top: usize,
    length: usize,
    height: usize,
}

impl Cursor {
    pub fn go(&mut self, motion: Motion) {
        self.at = motion.apply(self.at, self.length.saturating_sub(1), self.height);
    }

    /// Moves to the window's row `y`, and says whether the list has an item there.
    pub fn click(&mut self, y: usize) -> bool {
        let item = self.visible().nth(y);
        self.at = item.unwrap_or(self.at);
        item.is_some()
    }

    /// Catches up with the size of the list and of its window.
    pub fn settle(&mut self, length: usize, height: usize) {
        (self.length, self.height) = (length, height);
        self.at = self.at.min(length.saturating_sub(1));
        self.top = scroll_to(self.top, self.at..self.at + 1, length, height, 1);
    }

    pub fn visible(&self) -> Range<usize> {
        self.top..self.length.min(self.top + self.height)
    }
}

/// The offset nearest to `offset` at which a `window` on `length` cells shows `wanted`, with up to
/// `margin` cells on either side.
pub fn scroll_to(
    offset: usize,
    wanted: Range<usize>,
    length: usize,
    window: usize,
    margin: usize,
) -> usize {
    let margin = margin.min(window.saturating_sub(wanted.len()) / 2);
    (offset.max((wanted.end + margin).saturating_sub(window)))
        .min(wanted.start.saturating_sub(margin))
        .min(length.saturating_sub(window))
}

//! What has happened in this workbench, newest last.

use std::collections::VecDeque;

use crate::ui::parts::cursor::Motion;
use crate::ui::parts::prose::{self, Line};
use crate::ui::settings::theme::Tone;

const KEPT: usize = 5000;

#[derive(Default)]
pub struct Log {
    entries: VecDeque<Line>,
    /// How many entries lie below the window. At 0 the window follows new ones.
    pub below: usize,
}

impl Log {
    pub fn add(&mut self, (glyph, glyph_tone): (&str, Tone), text: String, tone: Tone) {
        if self.entries.len() == KEPT {
            self.entries.pop_front();
        }
        self.entries
            .push_back(Line { lead: (format!("{glyph} "), glyph_tone), text: (text, tone) });
        if self.below > 0 {
            self.below = (self.below + 1).min(self.entries.len() - 1);
        }
    }

    pub fn go(&mut self, motion: Motion, (width, height): (usize, usize)) {
        // Scrolling up stops when the first entries fill the window.
        let mut lines = 0;
        let first_page = self.entries.iter().take_while(|entry| {
            lines += entry.wrap(width.saturating_sub(prose::MARGINS)).len();
            lines <= height
        });
        let last = self.entries.len().saturating_sub(first_page.count().max(1));
        self.below = last - motion.apply(last.saturating_sub(self.below), last, height);
    }

    /// The lines in a window of this size.
    pub fn lines(&self, (width, height): (usize, usize)) -> Vec<Line> {
        let entries = self.entries.iter().rev().skip(self.below);
        let mut lines: Vec<_> = entries
            .flat_map(|entry| entry.wrap(width.saturating_sub(prose::MARGINS)).into_iter().rev())
            .take(height)
            .collect();
        lines.reverse();
        lines
    }
}

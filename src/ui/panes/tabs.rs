//! The tabs in a pane's top border, placed once for both drawing and clicking.

use std::ops::Range;

use crate::ui::parts::text;
use crate::ui::settings::theme::Tone;

/// The corner and the pane's number come before the first tab.
const START: usize = 3;

pub struct Tab {
    pub title: String,
    /// Such as a dirty mark or a count of failures.
    pub badge: Option<(String, Tone)>,
    pub active: bool,
}

impl Tab {
    /// The title of a pane that has no other tabs.
    pub fn only(title: &str) -> Vec<Self> {
        vec![Self { title: title.to_owned(), badge: None, active: true }]
    }

    fn width(&self) -> usize {
        let badge = self.badge.as_ref().map_or(0, |(badge, _)| text::width(badge) + 1);
        text::width(&self.title) + badge + 2
    }
}

/// The index and the columns of each tab that shows in a border `room` wide. The active one does.
pub fn place(tabs: &[Tab], room: usize) -> Vec<(usize, Range<usize>)> {
    let active = tabs.iter().position(|tab| tab.active).unwrap_or_default();
    let needs =
        |first: usize| tabs[first..=active].iter().map(|tab| tab.width() + 1).sum::<usize>();
    let first = (0..active).find(|&first| START + needs(first) <= room).unwrap_or(active);
    let mut x = START;
    let columns = tabs.iter().enumerate().skip(first).map(|(index, tab)| {
        let columns = x..x + tab.width();
        x = columns.end + 1;
        (index, columns)
    });
    columns.take_while(|(index, columns)| *index <= active || columns.end < room).collect()
}

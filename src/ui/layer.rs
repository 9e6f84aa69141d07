//! Popups. They form a stack, and the top one gets the keys.

use std::cmp::Reverse;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};
use ratatui::layout::{Margin, Rect};

use super::command::{self, Command};
use super::cursor::{Cursor, Motion};
use super::geometry::extent;
use super::prose::{self, Line};
use super::theme::Tone;
use crate::engine::protocol::{FilePath, NodeId, Request};

/// The most matches that a picker lists.
const MATCHES: usize = 200;
/// The rows of a picker above its list: what is typed, and a rule.
pub const PROMPT_ROWS: usize = 2;
const PICKER_ROWS: usize = 16;

pub struct Layer {
    pub title: String,
    pub content: Content,
    /// With its border.
    pub area: Rect,
    /// What it says, wrapped to its width.
    pub lines: Vec<Line>,
    pub scroll: usize,
    /// The screen area that `area` and `lines` were fitted to.
    fitted_to: Option<Rect>,
}

pub enum Content {
    Help,
    Text(String),
    Question { text: String, if_yes: Decision },
    Picker(Picker),
}

/// What a question asks leave to do.
pub enum Decision {
    Quit,
    Send(Request),
    Consent,
    Overwrite(FilePath),
    Discard(FilePath),
    RunWriting(String),
}

impl Layer {
    pub fn new(title: impl Into<String>, content: Content) -> Self {
        let title = title.into();
        Self { title, content, area: Rect::ZERO, lines: Vec::new(), scroll: 0, fitted_to: None }
    }

    pub fn inner(&self) -> Rect {
        self.area.inner(Margin::new(1, 1))
    }

    pub fn go(&mut self, motion: Motion) {
        let height = extent(self.inner()).1;
        match &mut self.content {
            Content::Picker(picker) => picker.cursor.go(motion),
            _ => {
                self.scroll =
                    motion.apply(self.scroll, self.lines.len().saturating_sub(height), height)
            }
        }
    }

    pub fn settle(&mut self, body: Rect) {
        if self.fitted_to.replace(body) != Some(body) {
            self.fit(body);
        }
        let height = extent(self.inner()).1;
        self.scroll = self.scroll.min(self.lines.len().saturating_sub(height));
        if let Content::Picker(picker) = &mut self.content {
            picker.cursor.settle(picker.matches.len(), height.saturating_sub(PROMPT_ROWS));
        }
    }

    fn fit(&mut self, body: Rect) {
        let width =
            body.width.min(if matches!(self.content, Content::Question { .. }) { 64 } else { 76 });
        let room = usize::from(width).saturating_sub(2 + prose::MARGINS);
        self.lines = match &self.content {
            Content::Help => command::help(room),
            Content::Text(text) => prose::plain(text, Tone::Text, room),
            Content::Question { text, .. } => {
                let lines = prose::plain(text, Tone::Text, room);
                [prose::blank()].into_iter().chain(lines).chain([prose::blank()]).collect()
            }
            Content::Picker(_) => Vec::new(),
        };
        let rows = match &self.content {
            Content::Picker(picker) => PROMPT_ROWS + picker.choices.len().clamp(1, PICKER_ROWS),
            _ => self.lines.len().max(1),
        };
        let height = (rows + 2).min(body.height.into()) as u16;
        let (x, y) = (body.x + (body.width - width) / 2, body.y + (body.height - height) / 3);
        self.area = Rect { x, y, width, height };
    }
}

/// A list narrowed by fuzzy matching.
pub struct Picker {
    pub typed: String,
    pub choices: Vec<Choice>,
    /// The best first.
    pub matches: Vec<Match>,
    pub cursor: Cursor,
    matcher: Matcher,
}

pub struct Choice {
    pub label: String,
    pub detail: String,
    pub target: Target,
}

#[derive(Clone)]
pub enum Target {
    Node(NodeId),
    Command(Command),
}

pub struct Match {
    pub choice: usize,
    /// The glyphs of the label that matched.
    pub glyphs: Vec<u32>,
}

impl Picker {
    /// Earlier choices win among equal matches.
    pub fn new(choices: Vec<Choice>) -> Self {
        let (matcher, cursor) = (Matcher::new(Config::DEFAULT), Cursor::default());
        let mut picker =
            Self { typed: String::new(), choices, matches: Vec::new(), cursor, matcher };
        picker.retype(|_| {});
        picker
    }

    pub fn retype(&mut self, change: impl FnOnce(&mut String)) {
        change(&mut self.typed);
        let pattern = Pattern::parse(&self.typed, CaseMatching::Ignore, Normalization::Smart);
        let (mut scratch, mut ranked) = (Vec::new(), Vec::new());
        for (at, Choice { label, .. }) in self.choices.iter().enumerate() {
            if let Some(score) =
                pattern.score(Utf32Str::new(label, &mut scratch), &mut self.matcher)
            {
                ranked.push((*label != self.typed, Reverse(score), at));
            }
        }
        ranked.sort_unstable();
        let locate = |&(_, _, choice): &(_, _, usize)| {
            let mut glyphs = Vec::new();
            let label = Utf32Str::new(&self.choices[choice].label, &mut scratch);
            pattern.indices(label, &mut self.matcher, &mut glyphs);
            Match { choice, glyphs }
        };
        self.matches = ranked.iter().take(MATCHES).map(locate).collect();
        self.cursor = Cursor::default();
    }

    pub fn chosen(&self) -> Option<&Target> {
        self.matches.get(self.cursor.at).map(|found| &self.choices[found.choice].target)
    }
}

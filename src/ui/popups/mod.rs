//! Popups and prompts. They form a stack, and the top one gets the keys.

pub mod load_history;
pub mod pages;
pub mod picker;

use ratatui::layout::{Margin, Rect};

use self::picker::Picker;
use super::command::Ask;
use super::panes::editor::document::{Document, Place};
use super::panes::geometry::{Geometry, extent};
use super::parts::cursor::Motion;
use super::parts::prose::{self, Line};
use crate::engine::protocol::{FilePath, Request};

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
    paragraphs: Vec<Line>,
    /// The screen area that `area` and `lines` were fitted to.
    fitted_to: Option<Rect>,
}

pub enum Content {
    Page,
    /// The row under the grid's cursor.
    Record,
    Question(Decision),
    Picker(Picker, Listing),
    /// One line, in place of the footer.
    Prompt(Box<Prompt>),
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Listing {
    Everything,
    Commands,
    Queries,
    Targets,
    /// It takes only the rows that it needs.
    Short,
    /// Moving tries each on. This is the one to go back to.
    Themes(usize),
}

pub struct Prompt {
    pub ask: Ask,
    pub line: Document,
    /// What to show while the line is empty.
    pub example: &'static str,
    /// Such as `2 of 5`.
    pub status: String,
    /// Where the editor's cursor was when it opened.
    pub origin: Place,
}

/// What a question asks leave to do.
pub enum Decision {
    Quit,
    Send(Request),
    Consent,
    Overwrite(FilePath),
    Discard(FilePath),
    RunWriting,
    Export(Request),
}

impl Layer {
    pub fn new(title: impl Into<String>, content: Content, paragraphs: Vec<Line>) -> Self {
        let (title, (area, lines, scroll, fitted_to)) = (title.into(), Default::default());
        Self { title, content, area, lines, scroll, paragraphs, fitted_to }
    }

    pub fn inner(&self) -> Rect {
        self.area.inner(Margin::new(1, 1))
    }

    pub fn go(&mut self, motion: Motion) {
        let height = extent(self.inner()).1;
        match &mut self.content {
            Content::Picker(picker, _) => picker.cursor.go(motion),
            Content::Prompt(prompt) => prompt.line.go(motion, false),
            _ => {
                self.scroll =
                    motion.apply(self.scroll, self.lines.len().saturating_sub(height), height)
            }
        }
    }

    pub fn settle(&mut self, geometry: &Geometry) {
        if let Content::Prompt(_) = self.content {
            return self.area = geometry.footer;
        }
        if self.fitted_to.replace(geometry.body) != Some(geometry.body) {
            self.fit(geometry.body);
        }
        let height = extent(self.inner()).1;
        self.scroll = self.scroll.min(self.lines.len().saturating_sub(height));
        if let Content::Picker(picker, _) = &mut self.content {
            picker.cursor.settle(picker.matches.len(), height.saturating_sub(PROMPT_ROWS));
        }
    }

    fn fit(&mut self, body: Rect) {
        let width = body.width.min(match self.content {
            Content::Question(_) | Content::Picker(_, Listing::Themes(_) | Listing::Targets) => 68,
            _ => (body.width / 5 * 3).max(76),
        });
        let room = usize::from(width).saturating_sub(2 + prose::MARGINS);
        self.lines = self.paragraphs.iter().flat_map(|paragraph| paragraph.wrap(room)).collect();
        let rows = match &self.content {
            Content::Picker(picker, Listing::Themes(_) | Listing::Targets) => {
                PROMPT_ROWS + picker.choices.len()
            }
            Content::Picker(it, Listing::Short) => PROMPT_ROWS + it.choices.len().min(PICKER_ROWS),
            Content::Picker(..) => PROMPT_ROWS + PICKER_ROWS,
            _ => self.lines.len().max(1),
        };
        let height = (rows + 2).min(body.height.into()) as u16;
        let (x, y) = (body.x + (body.width - width) / 2, body.y + (body.height - height) / 3);
        self.area = Rect { x, y, width, height };
    }
}

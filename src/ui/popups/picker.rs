//! A list that typing narrows.

use std::cmp::Reverse;
use std::sync::Arc;

use nucleo_matcher::pattern::{CaseMatching, Normalization, Pattern};
use nucleo_matcher::{Config, Matcher, Utf32Str};

use crate::engine::protocol::{FilePath, KeptVersion, NodeId, Operation, Tour};
use crate::ui::command::Binding;
use crate::ui::parts::cursor::Cursor;

/// The most matches that a picker lists.
const MATCHES: usize = 200;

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
    pub pick: Pick,
}

/// What a choice stands for.
#[derive(Clone)]
pub enum Pick {
    Node(NodeId),
    Column(NodeId, String),
    File(FilePath),
    Command(&'static Binding),
    Query(String),
    Theme(String),
    Target(String),
    Lakehouse(LakehousePick),
    Tour(Arc<Tour>),
    Job(String),
}

/// What an entry of a list of versions or of operations stands for.
#[derive(Clone)]
pub enum LakehousePick {
    Version(Box<KeptVersion>),
    View(Box<KeptVersion>),
    Diff(Box<KeptVersion>),
    Restore(Box<KeptVersion>),
    Operate(Operation),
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

    /// Takes other choices, and keeps what is typed.
    pub fn replace(&mut self, choices: Vec<Choice>) {
        let cursor = self.cursor;
        self.choices = choices;
        self.retype(|_| {});
        self.cursor = cursor;
    }

    pub fn chosen(&self) -> Option<&Pick> {
        self.matches.get(self.cursor.at).map(|found| &self.choices[found.choice].pick)
    }
}

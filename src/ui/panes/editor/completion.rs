//! The list of what could finish the word at the cursor.

use super::document::{Document, Place};
use crate::engine::protocol::Candidate;
use crate::sql::is_word;
use crate::ui::parts::cursor::Cursor;

pub const ROWS: usize = 8;

pub struct Completion {
    /// Of the request for `candidates`.
    pub ticket: u64,
    /// Where the word starts.
    pub start: Place,
    pub cursor: Cursor,
    /// The user has asked for the list or moved in it, so Enter means it too.
    pub is_engaged: bool,
    candidates: Vec<Candidate>,
    matches: Vec<usize>,
    /// What `matches` were found for.
    typed: Option<String>,
    /// How much of the word must be there for the list to show.
    least: usize,
}

/// Where the word before the cursor starts, and that word.
pub fn word(document: &Document) -> (Place, String) {
    let (line, (row, column)) = (document.before_cursor(), document.cursor());
    let word = &line[line.trim_end_matches(is_word).len()..];
    ((row, column - word.chars().count()), word.to_owned())
}

/// Whether what has just been typed is worth completing, and from how many letters on.
pub fn trigger(document: &Document) -> Option<usize> {
    let line = document.before_cursor();
    let (before, word) = line.split_at(line.trim_end_matches(is_word).len());
    let opens_a_name =
        before.strip_suffix(['\'', '"']).is_some_and(|it| it.trim_end().ends_with(['(', ',']));
    match word.chars().next() {
        Some(first) if first.is_numeric() => None,
        _ if opens_a_name || before.ends_with('.') => Some(0),
        first => first.map(|_| 2),
    }
}

impl Completion {
    pub fn new(ticket: u64, start: Place, least: usize) -> Self {
        let (cursor, is_engaged, candidates, matches, typed) = Default::default();
        Self { ticket, start, cursor, is_engaged, candidates, matches, typed, least }
    }

    pub fn receive(&mut self, candidates: Vec<Candidate>) {
        (self.candidates, self.typed) = (candidates, None);
    }

    /// Keeps the labels that start with `typed`, then those with a part that does.
    pub fn narrow(&mut self, typed: &str) {
        let typed = typed.to_lowercase();
        if self.typed.as_ref() != Some(&typed) {
            let rank = |(at, candidate): (usize, &Candidate)| {
                let label = candidate.label.to_lowercase();
                let mut parts = label.match_indices(&typed).map(|(start, _)| &label[..start]);
                let before = parts.find(|it| it.is_empty() || it.ends_with(['_', '.', ' ']))?;
                Some((candidate.text != typed, !before.is_empty(), at))
            };
            let mut ranked: Vec<_> = self.candidates.iter().enumerate().filter_map(rank).collect();
            ranked.sort_unstable();
            // A word that is complete needs no list in the way of the next key.
            let is_whole = ranked.first().is_some_and(|(differs, ..)| !differs);
            if !self.is_engaged && (is_whole || typed.chars().count() < self.least) {
                ranked.clear();
            }
            self.matches = ranked.into_iter().map(|(.., at)| at).collect();
            (self.typed, self.cursor) = (Some(typed), Cursor::default());
        }
        self.cursor.settle(self.matches.len(), ROWS);
    }

    pub fn get(&self, at: usize) -> Option<&Candidate> {
        self.candidates.get(*self.matches.get(at)?)
    }

    pub fn chosen(&self) -> Option<&Candidate> {
        self.get(self.cursor.at)
    }
}

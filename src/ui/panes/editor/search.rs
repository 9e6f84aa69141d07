//! Finds text in a document. Letter case counts only if the needle has a capital.

use std::ops::Range;

use super::document::{Document, Place};

/// The columns of each match in a line.
pub fn in_line(line: &str, needle: &str) -> Vec<Range<usize>> {
    let is_exact = needle.contains(char::is_uppercase);
    let fold = |it: char| if is_exact { it } else { it.to_lowercase().next().unwrap_or(it) };
    let line: String = line.chars().map(fold).collect();
    let (mut byte, mut column, length) = (0, 0, needle.chars().count());
    let found = line.match_indices(needle).filter(|_| length > 0).map(|(at, _)| {
        column += line[std::mem::replace(&mut byte, at)..at].chars().count();
        column..column + length
    });
    found.collect()
}

impl Document {
    pub fn matches(&self, needle: &str) -> Vec<Range<Place>> {
        let in_row = |(row, line): (usize, &String)| {
            in_line(line, needle).into_iter().map(move |it| (row, it.start)..(row, it.end))
        };
        self.lines().iter().enumerate().flat_map(in_row).collect()
    }

    /// Selects the first match at or after `from`, or the last before it, going round the ends.
    /// Gives its number and how many there are.
    pub fn find(&mut self, needle: &str, from: Place, forwards: bool) -> Option<(usize, usize)> {
        let matches = self.matches(needle);
        let next = matches.partition_point(|found| found.start < from) + matches.len();
        let at = next.checked_sub((!forwards).into())?.checked_rem(matches.len())?;
        self.jump(matches[at].start);
        self.select(matches[at].end, matches[at].start);
        Some((at + 1, matches.len()))
    }

    /// In one step that can be undone. Gives the number of replacements.
    pub fn replace_all(&mut self, needle: &str, replacement: &str) -> usize {
        let (matches, mut text, mut from) = (self.matches(needle), String::new(), (0, 0));
        for found in &matches {
            text.extend([&self.text_in(from..found.start), replacement]);
            from = found.end;
        }
        text += &self.text_in(from..self.line_end(self.lines().len() - 1));
        self.replace(&text);
        matches.len()
    }
}

//! Vim's motions and text objects, over a text as a row of characters.

use std::ops::Range;

use crate::sql::is_word;
use crate::ui::panes::editor::document::Place;

pub struct Text(pub Vec<char>);

/// How much an operator takes, of the way to where a motion leads.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Extent {
    Exclusive,
    Inclusive,
    Lines,
}

pub enum Parsed<T> {
    Whole(T),
    Unfinished,
    Invalid,
}

impl<T> Parsed<T> {
    pub fn map<U>(self, change: impl FnOnce(T) -> U) -> Parsed<U> {
        match self {
            Self::Whole(value) => Parsed::Whole(change(value)),
            Self::Unfinished => Parsed::Unfinished,
            Self::Invalid => Parsed::Invalid,
        }
    }
}

impl<T> From<Option<T>> for Parsed<T> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Invalid, Self::Whole)
    }
}

impl Text {
    fn row_start(&self, row: usize) -> usize {
        let breaks = (0..self.0.len()).filter(|&at| self.0[at] == '\n');
        breaks.take(row).last().map_or(0, |at| at + 1)
    }

    pub fn offset(&self, (row, column): Place) -> usize {
        self.row_start(row) + column
    }

    pub fn place(&self, at: usize) -> Place {
        let at = at.min(self.0.len());
        (self.0[..at].iter().filter(|it| **it == '\n').count(), at - self.line(at).start)
    }

    /// The line that `at` is on, without its line break.
    pub fn line(&self, at: usize) -> Range<usize> {
        let (before, rest) = self.0.split_at(at.min(self.0.len()));
        let start = before.iter().rposition(|it| *it == '\n').map_or(0, |at| at + 1);
        start..before.len() + rest.iter().position(|it| *it == '\n').unwrap_or(rest.len())
    }

    pub fn first_word(&self, at: usize) -> usize {
        let line = self.line(at);
        line.clone().find(|&at| !self.0[at].is_whitespace()).unwrap_or(line.end)
    }

    /// Blank, a word, or punctuation. To a `big` word the last two are the same.
    fn class(&self, at: usize, big: bool) -> u8 {
        match self.0.get(at) {
            Some(it) if !it.is_whitespace() => 1 + u8::from(!big && !is_word(*it)),
            _ => 0,
        }
    }

    fn starts_word(&self, at: usize, big: bool) -> bool {
        self.class(at, big) > 0 && (at == 0 || self.class(at - 1, big) != self.class(at, big))
    }

    fn ends_word(&self, at: usize, big: bool) -> bool {
        self.class(at, big) > 0 && self.class(at + 1, big) != self.class(at, big)
    }

    pub fn motion(&self, at: usize, keys: &str, count: Option<usize>) -> Parsed<(usize, Extent)> {
        use Extent::{Exclusive, Inclusive, Lines};
        let (line, end, (row, column)) = (self.line(at), self.0.len(), self.place(at));
        let (times, big) = (count.unwrap_or(1), keys.starts_with(char::is_uppercase));
        let ahead =
            |test: &dyn Fn(usize) -> bool| (at + 1..end).filter(|&it| test(it)).nth(times - 1);
        let behind =
            |test: &dyn Fn(usize) -> bool| (0..at).rev().filter(|&it| test(it)).nth(times - 1);
        let in_row = |row| {
            let line = self.line(self.row_start(row));
            Some((line.end.min(line.start + column), Lines))
                .filter(|_| line.start != self.line(at).start)
        };
        let numbered = |row: usize| Some((self.first_word(self.row_start(row - 1)), Lines));
        let is_gap = |at: usize| self.0[at] == '\n' && at > 0 && self.0[at - 1] == '\n';
        Parsed::from(match keys.chars().collect::<Vec<_>>()[..] {
            [] | ['g' | 'f' | 'F' | 't' | 'T'] => return Parsed::Unfinished,
            ['h'] => Some((at.saturating_sub(times).max(line.start), Exclusive)),
            ['l' | ' '] => Some(((at + times).min(line.end), Exclusive)),
            ['j'] => in_row(row + times),
            ['k'] => in_row(row.saturating_sub(times)),
            ['0'] => Some((line.start, Exclusive)),
            ['^'] => Some((self.first_word(at), Exclusive)),
            ['$'] => Some((line.end, Exclusive)),
            ['w' | 'W'] => Some((ahead(&|it| self.starts_word(it, big)).unwrap_or(end), Exclusive)),
            ['b' | 'B'] => Some((behind(&|it| self.starts_word(it, big)).unwrap_or(0), Exclusive)),
            ['e' | 'E'] => ahead(&|it| self.ends_word(it, big)).map(|to| (to, Inclusive)),
            ['}'] => Some((ahead(&is_gap).unwrap_or(end), Exclusive)),
            ['{'] => Some((behind(&is_gap).unwrap_or(0), Exclusive)),
            ['g', 'g'] => numbered(times),
            ['G'] => numbered(count.unwrap_or(usize::MAX)),
            [key @ ('f' | 't'), wanted] => ahead(&|it| it < line.end && self.0[it] == wanted)
                .map(|to| (to - usize::from(key == 't'), Inclusive)),
            [key @ ('F' | 'T'), wanted] => behind(&|it| it >= line.start && self.0[it] == wanted)
                .map(|to| (to + usize::from(key == 'T'), Exclusive)),
            ['%'] => (at..line.end).find_map(|from| {
                let pair = self.brackets(from, self.0[from])?;
                Some((if pair.start == from { pair.end - 1 } else { pair.start }, Inclusive))
            }),
            _ => None,
        })
    }

    /// The innermost pair around `at` of the kind that `bracket` is one of, brackets included.
    fn brackets(&self, at: usize, bracket: char) -> Option<Range<usize>> {
        let pairs = [['(', ')'], ['[', ']'], ['{', '}']];
        let [open, close] = pairs.into_iter().find(|pair| pair.contains(&bracket))?;
        let mut opened = Vec::new();
        self.0.iter().enumerate().find_map(|(here, character)| {
            opened.extend((*character == open).then_some(here));
            let start = (*character == close).then(|| opened.pop())??;
            (start..=here).contains(&at).then_some(start..here + 1)
        })
    }

    /// `keys` start with `i` or `a`.
    pub fn object(&self, at: usize, keys: &str) -> Parsed<Range<usize>> {
        let Some(kind) = keys.chars().nth(1) else { return Parsed::Unfinished };
        let (line, is_inner) = (self.line(at), keys.starts_with('i'));
        let outer = match kind {
            'w' | 'W' => {
                let differs =
                    |it: &usize| self.class(*it, kind == 'W') != self.class(at, kind == 'W');
                let start = (line.start..at).rfind(differs).map_or(line.start, |it| it + 1);
                let end = (at..line.end).find(differs).unwrap_or(line.end);
                let next = (end..line.end).find(|&it| self.class(it, true) > 0).unwrap_or(line.end);
                return Parsed::Whole(start..if is_inner { end } else { next });
            }
            '\'' | '"' | '`' => {
                let quotes: Vec<_> = line.filter(|&it| self.0[it] == kind).collect();
                quotes.chunks_exact(2).find(|pair| pair[1] >= at).map(|pair| pair[0]..pair[1] + 1)
            }
            'b' => self.brackets(at, '('),
            bracket => self.brackets(at, bracket),
        };
        outer.map(|it| it.start + usize::from(is_inner)..it.end - usize::from(is_inner)).into()
    }
}

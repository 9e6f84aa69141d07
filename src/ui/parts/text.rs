//! Measures, shortens and words text for a grid of terminal cells.

use std::borrow::Cow;
use std::ops::{ControlFlow, Range};
use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;
use ratatui::buffer::CellWidth;
use ratatui::style::Style;
use ratatui::text::Span;

pub use crate::formats::words::{countdown, counted, duration};

/// A visible stand-in for a character that would command the terminal or reorder the line.
fn stand_in(character: char) -> Option<char> {
    match character {
        '\n' => Some('↵'),
        '\t' => Some('→'),
        '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}' => Some('�'),
        _ => character.is_control().then_some('�'),
    }
}

/// One user-perceived character, safe to print.
pub struct Glyph<'a> {
    pub symbol: &'a str,
    pub width: usize,
    /// Where it is in the original text.
    pub bytes: Range<usize>,
}

/// Visits the glyphs of `text` until told to stop. All measuring and drawing goes through here.
pub fn glyphs(text: &str, mut visit: impl FnMut(Glyph) -> ControlFlow<()>) {
    let mut start = 0;
    for piece in text.split_inclusive(|character| stand_in(character).is_some()) {
        let unsafe_end = piece.chars().next_back().and_then(|c| Some((c.len_utf8(), stand_in(c)?)));
        let safe = Span::raw(&piece[..piece.len() - unsafe_end.map_or(0, |(length, _)| length)]);
        let mut encoded = [0; 4];
        let last = unsafe_end.map(|(length, shown)| (&*shown.encode_utf8(&mut encoded), length));
        let graphemes = safe.styled_graphemes(Style::new()).map(|g| (g.symbol, g.symbol.len()));
        for (symbol, length) in graphemes.chain(last) {
            let bytes = start..start + length;
            start = bytes.end;
            if visit(Glyph { symbol, width: symbol.cell_width().into(), bytes }).is_break() {
                return;
            }
        }
    }
}

/// The longest start of `text` that fits in `room` cells: its length in bytes, and its width.
fn prefix(text: &str, room: usize) -> (usize, usize) {
    if text.is_ascii() {
        return (text.len().min(room), text.len().min(room));
    }
    let (mut end, mut used) = (0, 0);
    glyphs(text, |glyph| {
        if used + glyph.width > room {
            return ControlFlow::Break(());
        }
        (end, used) = (glyph.bytes.end, used + glyph.width);
        ControlFlow::Continue(())
    });
    (end, used)
}

pub fn width(text: &str) -> usize {
    prefix(text, usize::MAX).1
}

/// `text`, cut with an ellipsis if it is wider than `room`.
pub fn fit(text: &str, room: usize) -> Cow<'_, str> {
    match room {
        _ if prefix(text, room).0 == text.len() => text.into(),
        0 => "".into(),
        _ => format!("{}…", &text[..prefix(text, room - 1).0]).into(),
    }
}

/// Breaks `text` at its own newlines, and between words where a line is wider than `room`.
pub fn wrap(text: &str, room: usize) -> Vec<&str> {
    let mut lines = Vec::new();
    for mut rest in text.lines() {
        loop {
            let end = prefix(rest, room).0.max(rest.chars().next().map_or(0, char::len_utf8));
            if end == rest.len() {
                lines.push(rest);
                break;
            }
            let space = if rest[end..].starts_with(' ') { None } else { rest[..end].rfind(' ') };
            let (line, tail) = rest.split_at(space.filter(|&at| at > 0).unwrap_or(end));
            lines.push(line);
            rest = tail.strip_prefix(' ').unwrap_or(tail);
        }
    }
    lines
}

/// Exactly `room` wide.
pub fn pad(text: &str, room: usize) -> String {
    let text = fit(text, room);
    format!("{text}{}", " ".repeat(room.saturating_sub(width(&text))))
}

pub fn first_line(text: &str) -> &str {
    text.lines().next().unwrap_or_default()
}

/// `1,234,567`.
pub fn count(number: u64) -> String {
    indicatif::HumanCount(number).to_string()
}

/// Like [`count`] in at most six cells: `12,345`, `123k`, `1.2M`.
pub fn short_count(number: u64) -> String {
    match number {
        0..100_000 => count(number),
        100_000..1_000_000 => format!("{}k", number / 1000),
        1_000_000..999_950_000 => format!("{:.1}M", number as f64 / 1e6),
        _ => format!("{:.1}B", number as f64 / 1e9),
    }
}

/// `1 row`, `123k rows`.
pub fn short_rows(number: u64) -> String {
    format!("{} row{}", short_count(number), if number == 1 { "" } else { "s" })
}

/// `2025-03-01 14:05:09`, where the user is.
pub fn local_time(at: Timestamp) -> String {
    at.to_zoned_datetime(TimeZone::system()).strftime("%Y-%m-%d %H:%M:%S").to_string()
}

pub fn ago(age: Duration) -> String {
    match age.as_secs() / 60 {
        0 => "just now".to_owned(),
        minutes @ 1..60 => format!("{minutes}m ago"),
        minutes @ 60..2880 => format!("{}h ago", minutes / 60),
        minutes => format!("{}d ago", minutes / 1440),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn widths_are_those_of_the_terminal() {
        assert_eq!(["abc", "数据", "👩‍🔬", "e\u{301}", "é\x1b\r\n"].map(width), [3, 4, 2, 1, 4]);
    }

    #[test]
    fn fitting_never_splits_a_glyph() {
        assert_eq!(
            [0, 1, 4, 5, 6].map(|room| fit("数据库", room)),
            ["", "…", "数…", "数据…", "数据库"]
        );
    }

    #[test]
    fn wrapping_prefers_spaces_and_always_advances() {
        assert_eq!(
            wrap("no such column\n\nabcdefghij", 7),
            ["no such", "column", "", "abcdefg", "hij"]
        );
        assert_eq!(wrap("数据", 0), ["数", "据"]);
    }

    #[test]
    fn times_read_well() {
        let ages = [59, 60, 7200, 200_000].map(|seconds| ago(Duration::from_secs(seconds)));
        assert_eq!(ages, ["just now", "1m ago", "2h ago", "2d ago"]);
        let waits = [1, 59_001, 3_600_000].map(|millis| countdown(Duration::from_millis(millis)));
        assert_eq!(waits, ["0:01", "1:00", "60:00"]);
    }

    #[test]
    fn numbers_read_well() {
        assert_eq!(
            [999, 5000, 123_456, 1_250_001].map(short_count),
            ["999", "5,000", "123k", "1.3M"]
        );
    }
}

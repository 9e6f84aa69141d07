//! Wrapped lines of explanation. State holds them, so it knows their height without drawing.

use super::text;
use crate::diagnostic::Diagnostic;
use crate::ui::settings::theme::Tone;

/// The columns left free around prose in a pane, both sides together.
pub const MARGINS: usize = 2;

/// A line whose `lead`, a glyph, a label or a key, stands before the text in a tone of its own.
pub struct Line {
    pub lead: (String, Tone),
    pub text: (String, Tone),
}

impl Line {
    pub fn new((lead, lead_tone): (&str, Tone), (text, tone): (&str, Tone)) -> Self {
        Self { lead: (lead.to_owned(), lead_tone), text: (text.to_owned(), tone) }
    }

    pub fn plain(text: &str, tone: Tone) -> Self {
        Self::new(("", tone), (text, tone))
    }

    pub fn wrap(&self, room: usize) -> Vec<Self> {
        paragraph((&self.lead.0, self.lead.1), (&self.text.0, self.text.1), room)
    }
}

/// Wraps `text` to `room`, hanging it from its lead.
pub fn paragraph(lead: (&str, Tone), (text, tone): (&str, Tone), room: usize) -> Vec<Line> {
    let indent = text::width(lead.0);
    let leads = std::iter::once(lead.0.to_owned()).chain(std::iter::repeat(" ".repeat(indent)));
    let lines = text::wrap(text, room.saturating_sub(indent));
    (lines.into_iter().chain(text.is_empty().then_some("")).zip(leads))
        .map(|(line, start)| Line { lead: (start, lead.1), text: (line.to_owned(), tone) })
        .collect()
}

pub fn plain(text: &str, tone: Tone, room: usize) -> Vec<Line> {
    paragraph(("", tone), (text, tone), room)
}

pub fn blank() -> Line {
    Line::plain("", Tone::Text)
}

pub fn severity(diagnostic: &Diagnostic) -> (&'static str, Tone) {
    if diagnostic.is_error() { ("✘ ", Tone::Error) } else { ("▲ ", Tone::Warning) }
}

/// Everything that a diagnostic says: message, place, hint and notes.
pub fn diagnostic(diagnostic: &Diagnostic, room: usize) -> Vec<Line> {
    let (glyph, tone) = severity(diagnostic);
    let mut lines = paragraph((glyph, tone), (&diagnostic.message, tone), room);
    let mut add = |label, text: &str, tone| {
        lines.extend(paragraph((label, Tone::Muted), (text, tone), room));
    };
    diagnostic.location.iter().for_each(|place| add("  at ", &place.to_string(), Tone::Accent));
    diagnostic.hint.iter().for_each(|hint| add("  hint: ", hint, Tone::Text));
    diagnostic.notes.iter().for_each(|note| add("  note: ", note, Tone::Text));
    lines
}

//! A walk through a model's steps, or from a row back to its sources. Each stop has rows.

use crate::engine::protocol::{FilePath, Stop};
use crate::ui::parts::prose::{self, Line};
use crate::ui::parts::text;
use crate::ui::settings::theme::Tone;

pub struct Trail {
    pub stops: Vec<Stop>,
    pub at: usize,
    /// For steps, the buffer and the revision of its text.
    pub text: Option<(FilePath, u64)>,
}

impl Trail {
    pub fn stop(&self) -> &Stop {
        &self.stops[self.at]
    }

    /// The stops in a row, from the one before this; then what there is to say of this one.
    pub fn banner(&self, room: usize) -> Vec<Line> {
        let before = match &self.stops[..self.at] {
            [] => String::new(),
            [only] => format!("{} · ", only.title),
            [.., last] => format!("… · {} · ", last.title),
        };
        let after: String =
            self.stops[self.at + 1..].iter().map(|stop| format!(" · {}", stop.title)).collect();
        let way = format!("[{}]{after}", self.stop().title);
        let way = Line::new(
            (&before, Tone::Muted),
            (&text::fit(&way, room.saturating_sub(text::width(&before))), Tone::Accent),
        );
        let facts = self.stop().facts.join(" · ");
        let facts = (!facts.is_empty()).then(|| prose::plain(&facts, Tone::Text, room));
        let doubts = self.stop().doubts.iter().flat_map(|doubt| {
            let (glyph, tone) = prose::severity(doubt);
            let line = doubt
                .location
                .as_ref()
                .and_then(|at| at.line)
                .map(|line| format!(", on line {line}"));
            prose::paragraph(
                (glyph, tone),
                (&format!("{}{}", doubt.message, line.unwrap_or_default()), tone),
                room,
            )
        });
        [way].into_iter().chain(facts.into_iter().flatten()).chain(doubts).collect()
    }
}

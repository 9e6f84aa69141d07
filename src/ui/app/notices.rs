//! The ways to tell the user something: a question, the footer and the log.

use super::{App, Effect};
use crate::engine::protocol::Level;
use crate::ui::parts::prose::{self, Line};
use crate::ui::popups::{Content, Decision, Layer};
use crate::ui::settings::theme::Tone;

impl App {
    pub(super) fn ask(&mut self, title: &str, text: String, if_yes: Decision) {
        self.ask_showing(title, &text, Vec::new(), if_yes);
    }

    pub(super) fn ask_showing(
        &mut self,
        title: &str,
        text: &str,
        evidence: Vec<Line>,
        if_yes: Decision,
    ) {
        let question = [prose::blank(), Line::plain(text, Tone::Text), prose::blank()];
        let lines = question.into_iter().chain(evidence).collect();
        self.layers.push(Layer::new(title, Content::Question(if_yes), lines));
    }

    /// Says something in the footer.
    pub(super) fn tell(&mut self, text: impl Into<String>) {
        self.notice = Some((text.into(), Tone::Text));
    }

    /// Says something in the footer, and keeps it in the log.
    pub(super) fn report(&mut self, text: String) {
        self.tell(&text);
        self.log(Level::Info, text);
    }

    pub(super) fn copy(&mut self, text: String, what: &str) {
        self.editor.clipboard.clone_from(&text);
        self.effects.push(Effect::Copy(text));
        self.tell(format!("Copied {what}"));
    }

    /// Adds to the log. Anything but plain information also shows in the footer.
    pub fn log(&mut self, level: Level, text: String) {
        let (glyph, tone) = match level {
            Level::Info => ("·", Tone::Text),
            Level::Warning => ("▲", Tone::Warning),
            Level::Error => ("✘", Tone::Error),
        };
        if level != Level::Info {
            self.notice = Some((format!("{glyph} {text}"), tone));
        }
        self.results.log.add((glyph, tone), text, tone);
    }
}

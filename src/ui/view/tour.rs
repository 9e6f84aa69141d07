//! Draws a tour's caption.

use ratatui::buffer::Buffer;

use super::canvas::{Canvas, Spans, join, width};
use super::{Trim, bars, label_bottom, span};
use crate::engine::protocol::Status;
use crate::ui::app::App;
use crate::ui::command::{self, Command, Cue};
use crate::ui::parts::text;
use crate::ui::project::status_mark;
use crate::ui::tour::{CAPTION_MARGINS, Phase, Touring};

pub fn caption(app: &App, buffer: &mut Buffer) {
    let Some(touring) = &app.tour else { return };
    let (theme, canvas) = (app.themes.current(), &mut Canvas::new(buffer, app.geometry.caption));
    let (end, step) = (canvas.width().saturating_sub(2), touring.step());
    let place = format!("{}/{}", touring.captioned() + 1, touring.tour.steps.len());
    if touring.is_away {
        let state = span(format!(" Off the script at {place} "), theme.accent.reversed().bold());
        let cues = keys(app, &[(Cue::Rejoin, "rejoin"), (Cue::Reset, "reset"), (Cue::End, "end")]);
        canvas.spans(1..end, 0, &join([state, cues], "  ", theme.text));
        return;
    }

    canvas.clear(theme.popup);
    canvas.border(theme.accent);
    let mut title = span(format!(" {place} "), theme.accent.reversed().bold());
    if !step.title.is_empty() {
        title.push((format!(" {} ", step.title), theme.accent.bold()));
    }
    let after = canvas.spans(2..end, 0, &title);
    let name = span(format!(" {} ", touring.tour.title), theme.muted);
    if after + width(&name) < end {
        canvas.spans(end - width(&name)..end, 0, &name);
    }

    let (words, style) = match &touring.fault {
        Some(fault) => (format!("✘ {fault}"), theme.error),
        None => (step.caption.clone(), theme.strong),
    };
    let lines = text::wrap(&words, canvas.width().saturating_sub(CAPTION_MARGINS));
    for (y, line) in (1..canvas.height().saturating_sub(1)).zip(lines) {
        canvas.put(CAPTION_MARGINS / 2, y, line, style);
    }
    label_bottom(
        canvas,
        &Trim { left: progress(app, touring), right: cues(app, touring), caret: None },
    );
}

fn progress(app: &App, touring: &Touring) -> Spans {
    let theme = app.themes.current();
    let dots = (0..touring.tour.steps.len()).map(|step| match step {
        _ if step > touring.wanted => ("○", theme.muted),
        _ if step > touring.captioned() => (status_mark(Status::Queued, 0).0, theme.accent),
        _ if step < touring.captioned() || is_done(touring) => ("●", theme.accent),
        _ => (status_mark(Status::Running, app.tick).0, theme.accent),
    });
    dots.map(|(dot, style)| (dot.to_owned(), style)).collect()
}

fn is_done(touring: &Touring) -> bool {
    touring.phase == Phase::Resting && touring.at == touring.wanted
}

fn cues(app: &App, touring: &Touring) -> Spans {
    if !app.takes_cues() {
        return span("Esc gives the keys back to the tour", app.themes.current().muted);
    }
    let first = if touring.is_at_the_end() { (Cue::End, "end") } else { (Cue::Next, "next") };
    keys(app, &[first, (Cue::Back, "back"), (Cue::Leave, "off script"), (Cue::Reset, "reset")])
}

fn keys(app: &App, cues: &[(Cue, &str)]) -> Spans {
    let theme = app.themes.current();
    let hints = cues.iter().filter_map(|(cue, word)| {
        let binding = command::bindings().find(|it| it.command == Command::Tour(*cue))?;
        Some(bars::hint(theme, (app.settings.keymap.keys(binding).next()?, word)))
    });
    join(hints, "  ", theme.text)
}

//! Draws the panel of running loads, and the lines under a resource in the tree.

use ratatui::buffer::Buffer;

use super::canvas::{self, Canvas, Spans, join};
use super::{Trim, bars, label_bottom, span};
use crate::engine::protocol::{LoadProgress, ResourceState, Stage, Status};
use crate::ui::app::App;
use crate::ui::command::Command;
use crate::ui::panes::geometry::extent;
use crate::ui::panes::loads::{self, Ending, Loads, Note, Transfer};
use crate::ui::parts::text;
use crate::ui::project::status_mark;
use crate::ui::settings::theme::Theme;

const STAGES: [(Stage, &str); 3] =
    [(Stage::Extract, "Extract"), (Stage::Normalize, "Normalize"), (Stage::Load, "Load")];
const LONGEST_NAME: usize = 28;

pub fn panel(app: &App, buffer: &mut Buffer) {
    let (theme, (width, height)) = (app.themes.current(), extent(app.geometry.loads));
    let canvas = &mut Canvas::new(buffer, app.geometry.loads);
    let each = Loads::lines_for_each(width);
    let shown = app.loads.shown(height.saturating_sub(2) / each);
    if shown.is_empty() {
        return;
    }
    let name = |transfer: &Transfer| {
        app.project.find(&transfer.node).map_or("", |node| &app.project.node(node).name)
    };
    let end = width.saturating_sub(2);
    let widest = shown.iter().map(|it| text::width(name(it))).max().unwrap_or_default();
    let widest = widest.min(LONGEST_NAME).min(width / 3);
    for (transfer, y) in shown.iter().zip((1..).step_by(each)) {
        let x = canvas.put(2, y, &text::pad(name(transfer), widest), theme.strong) + 2;
        let x = canvas.spans(x..end, y, &stages(app, transfer)) + 3;
        let columns = if each == 1 { x..end } else { 2..end };
        canvas.spans(columns.clone(), y + each - 1, &facts(theme, transfer, columns.len()));
    }

    let is_running = shown.iter().any(|transfer| transfer.ending.is_none());
    canvas.border(theme.border);
    let title = if is_running { " Loading " } else { " Loads " };
    canvas.spans(1..end, 0, &span(title, theme.strong));
    let hidden = app.loads.len() - shown.len();
    let cancel = app.key_for(Command::Cancel).filter(|_| is_running);
    let trim = Trim {
        left: if hidden > 0 { span(format!("+{hidden} more"), theme.muted) } else { Vec::new() },
        right: cancel.map(|key| bars::hint(theme, (key, "cancel"))).unwrap_or_default(),
        caret: None,
    };
    label_bottom(canvas, &trim);
}

/// `✔ Extract → ◐ Normalize → ○ Load`
fn stages(app: &App, transfer: &Transfer) -> Spans {
    let theme = app.themes.current();
    let reached = STAGES.iter().position(|(stage, _)| *stage == transfer.progress.stage);
    let stage = |(at, (_, name)): (usize, &(Stage, &str))| {
        let (status, style) = match &transfer.ending {
            Some(Ending::Loaded(_)) => (Status::Ok, theme.muted),
            _ if Some(at) < reached => (Status::Ok, theme.muted),
            _ if Some(at) > reached => (Status::Unbuilt, theme.faint),
            Some(Ending::Failed) => (Status::Error, theme.error),
            Some(Ending::Cancelled) => (Status::Skipped, theme.muted),
            None => (Status::Running, theme.accent.bold()),
        };
        let (glyph, tone) = status_mark(status, app.tick);
        vec![(glyph.to_owned(), theme.tone(tone)), (format!(" {name}"), style)]
    };
    join(STAGES.iter().enumerate().map(stage), " → ", theme.faint)
}

/// What matters most comes first, and the rest follows as far as it fits.
fn facts(theme: &Theme, transfer: &Transfer, room: usize) -> Spans {
    let LoadProgress { pages, rows, rate_limit, waiting, .. } = &transfer.progress;
    let headline = match (&transfer.ending, waiting) {
        (Some(Ending::Loaded(summary)), _) => span(summary, theme.text),
        (Some(Ending::Failed), _) => return span("failed, and nothing was changed", theme.error),
        (Some(Ending::Cancelled), _) => {
            return span("cancelled, and nothing was changed", theme.warning);
        }
        (None, Some((why, left))) => vec![
            (format!("▲ resuming in {}", text::countdown(*left)), theme.warning.bold()),
            (format!(" ({why})"), theme.warning),
        ],
        (None, None) => span(text::counted(*rows, "row"), theme.text),
    };
    let speed = format!("{} rows/s", text::short_count(transfer.progress.rows_per_second()));
    let rest = [
        (*pages > 0).then(|| text::counted(*pages, "page")),
        Some(speed).filter(|_| waiting.is_none()),
        rate_limit.map(|left| format!("{} left", text::counted(left, "request"))),
    ];
    let mut parts = vec![headline];
    parts.extend(rest.into_iter().flatten().map(|fact| span(fact, theme.muted)));
    let line = |parts: &[Spans]| join(parts.to_vec(), " · ", theme.faint);
    // While rows flow, their count says least.
    if transfer.ending.is_none() && waiting.is_none() && canvas::width(&line(&parts)) > room {
        parts.remove(0);
    }
    while parts.len() > 1 && canvas::width(&line(&parts)) > room {
        parts.pop();
    }
    line(&parts)
}

/// Writes a note from the column `x` on, as fully worded as fits.
pub fn note(
    theme: &Theme,
    canvas: &mut Canvas,
    (mut x, y): (usize, usize),
    resource: &ResourceState,
    note: Note,
) {
    let mut end = canvas.width();
    let (wordings, style) = match (note, resource.age) {
        (Note::LastLoad, Some(age)) => {
            if let Some((verdict, tone)) = resource.freshness.map(loads::freshness_name) {
                let start = canvas.put_right(end.saturating_sub(1), y, verdict, theme.tone(tone));
                end = start.saturating_sub(1);
            }
            (vec![format!("loaded {}", text::ago(age)), text::ago(age)], theme.muted)
        }
        (Note::LastLoad, None) if resource.tables.is_empty() => {
            (vec!["not loaded yet".to_owned()], theme.faint)
        }
        (Note::LastLoad, None) => (vec!["loaded elsewhere".to_owned()], theme.faint),
        (Note::Cursor, _) => {
            (cursor_wordings(loads::furthest_cursor(resource).unwrap_or_default()), theme.muted)
        }
        (Note::Change(at), _) => {
            // Its sign stands in the column of the glyphs.
            x = x.saturating_sub(2);
            let change = loads::news(resource).nth(at).map(|change| change.kind.to_string());
            (Vec::from_iter(change), theme.warning)
        }
        (Note::MoreChanges(count), _) => (vec![format!("{count} more changes")], theme.warning),
    };
    let fitting = wordings.iter().find(|wording| x + text::width(wording) <= end);
    if let Some(wording) = fitting.or(wordings.last()) {
        canvas.spans(x..end, y, &span(wording, style));
    }
}

/// A time gives up its seconds and its zone, and then all but its date.
fn cursor_wordings(value: &str) -> Vec<String> {
    let date = value.get(..10).filter(|date| date.parse::<jiff::civil::Date>().is_ok());
    let minute = date.zip(value.get(11..16)).map(|(date, time)| format!("{date} {time}"));
    let values = [Some(value), minute.as_deref(), date];
    values.into_iter().flatten().map(|value| format!("cursor {value}")).collect()
}

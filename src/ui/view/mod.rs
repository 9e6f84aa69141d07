//! Draws the app. Nothing here changes state.

mod ascii;
mod bars;
mod canvas;
mod chart;
mod editor;
mod graph;
mod lens;
mod lists;
mod loads;
mod popups;
mod rows;
mod runs;
mod target;
mod tour;
mod tree;
mod welcome;

use ratatui::Frame;
use ratatui::buffer::Buffer;
use ratatui::layout::Position;
use ratatui::style::Style;

use self::canvas::{Canvas, Spans};
pub use self::welcome::draw as draw_welcome;
use super::app::App;
use super::panes::geometry::Pane;
use super::panes::results::View;
use super::panes::tabs;
use super::project::status_mark;
use crate::engine::protocol::{Kind, Status};

/// What a pane has to say besides its contents.
#[derive(Default)]
struct Trim {
    /// In the bottom border. `right` has first call on the room.
    left: Spans,
    right: Spans,
    caret: Option<Position>,
}

pub fn draw(app: &App, frame: &mut Frame) {
    let (area, buffer) = (frame.area(), frame.buffer_mut());
    buffer.set_style(area, app.themes.current().base);
    bars::header(app, &mut Canvas::new(buffer, app.geometry.header));
    bars::footer(app, &mut Canvas::new(buffer, app.geometry.footer));
    let mut caret = None;
    for pane in Pane::ALL.into_iter().filter(|&pane| !app.geometry.outer(pane).is_empty()) {
        caret = draw_pane(app, pane, buffer).or(caret);
    }
    loads::panel(app, buffer);
    if let Some(caret) = caret {
        editor::draw_completions(app, buffer, caret);
    }
    for popup in &app.layers {
        caret = popups::draw(app, popup, buffer);
    }
    tour::caption(app, buffer);
    if app.settings.ascii {
        ascii::restrict(buffer);
    }
    if let Some(caret) = caret {
        frame.set_cursor_position(caret);
    }
}

fn draw_pane(app: &App, pane: Pane, buffer: &mut Buffer) -> Option<Position> {
    let theme = app.themes.current();
    let focused = app.focus == pane && app.layers.is_empty();
    let inner = &mut Canvas::new(buffer, app.geometry.inner(pane));
    let trim = match (pane, app.results.view) {
        (Pane::Sources, _) => tree::draw(app, inner, focused),
        (Pane::Graph, _) => graph::draw(app, inner, focused),
        (Pane::Editor, _) => editor::draw(app, inner, focused && app.is_editing()),
        (Pane::Results, View::Rows) => rows::draw(app, inner, focused),
        (Pane::Results, View::Tests) => lists::tests(app, inner, focused),
        (Pane::Results, View::Problems) => lists::problems(app, inner, focused),
        (Pane::Results, View::Log) => lists::log(app, inner),
        (Pane::Results, View::Runs) => runs::draw(app, inner, focused),
        (Pane::Results, _) => lens::draw(app, inner, focused),
    };

    let outer = &mut Canvas::new(buffer, app.geometry.outer(pane));
    let (border, number) =
        if focused { (theme.accent, theme.accent) } else { (theme.border, theme.faint) };
    outer.border(border);
    let end = outer.width().saturating_sub(1);
    outer.spans(1..end, 0, &[(format!(" {}", pane as usize + 1), number)]);
    let all = app.tabs(pane);
    for (index, columns) in tabs::place(&all, outer.width()) {
        let tab = &all[index];
        let style = match (tab.active, focused) {
            (true, true) => theme.accent.bold(),
            (true, false) => theme.strong,
            (false, _) => theme.muted,
        };
        let mut spans = vec![(format!(" {} ", tab.title), style)];
        spans
            .extend(tab.badge.iter().map(|(badge, tone)| (format!("{badge} "), theme.tone(*tone))));
        outer.spans(columns.start..end, 0, &spans);
    }
    label_bottom(outer, &trim);
    trim.caret
}

fn label_bottom(canvas: &mut Canvas, trim: &Trim) {
    let Some(y) = canvas.height().checked_sub(1).filter(|&y| y > 0) else { return };
    let mut end = canvas.width().saturating_sub(2);
    for (spans, on_right) in [(&trim.right, true), (&trim.left, false)] {
        // Less than a few letters would be noise.
        if spans.is_empty() || end < 8 {
            continue;
        }
        let start = if on_right { end.saturating_sub(canvas::width(spans) + 2).max(1) } else { 1 };
        canvas.put(start, y, " ", Style::new());
        let after = canvas.spans(start + 1..end - 1, y, spans);
        canvas.put(after, y, " ", Style::new());
        end = start.saturating_sub(1);
    }
}

/// A node's glyph: its status, or its kind if it is never built.
fn mark(app: &App, node: usize) -> (&'static str, Style) {
    let theme = app.themes.current();
    let ephemeral = app.project.node(node).materialized == "ephemeral";
    match (app.project.node(node).kind, app.project.state(node).status) {
        (Kind::Source, Status::Unbuilt | Status::Ok) => ("◆", theme.accent),
        (Kind::Exposure | Kind::Analysis, Status::Unbuilt | Status::Ok) => ("◇", theme.muted),
        (_, Status::Unbuilt | Status::Ok) if ephemeral => ("◇", theme.muted),
        (_, status) => {
            let (glyph, tone) = status_mark(status, app.tick);
            (glyph, theme.tone(tone))
        }
    }
}

/// Marks the row of a list that its cursor is on.
fn mark_row(app: &App, canvas: &mut Canvas, y: usize, focused: bool) {
    let theme = app.themes.current();
    canvas.tint(canvas.columns(), y, theme.marked);
    if focused {
        canvas.put(0, y, "▌", theme.accent);
    }
}

fn span(text: impl Into<String>, style: Style) -> Spans {
    vec![(text.into(), style)]
}

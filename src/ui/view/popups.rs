//! Draws popups.

use std::ops::ControlFlow;

use ratatui::buffer::Buffer;
use ratatui::layout::Position;

use super::canvas::{Canvas, join, width};
use super::{Trim, bars, label_bottom, mark, mark_row, span};
use crate::ui::app::App;
use crate::ui::parts::text;
use crate::ui::popups::picker::{Pick, Picker};
use crate::ui::popups::{Content, Layer, Listing, PROMPT_ROWS, Prompt};

/// Returns where the caret goes.
pub fn draw(app: &App, layer: &Layer, buffer: &mut Buffer) -> Option<Position> {
    let theme = app.themes.current();
    if let Content::Prompt(prompt) = &layer.content {
        return draw_prompt(app, &mut Canvas::new(buffer, layer.area), &layer.title, prompt);
    }
    // What lies behind recedes, so that the popup is the one thing to read.
    if !matches!(layer.content, Content::Picker(_, Listing::Themes(_))) {
        buffer
            .set_style(app.geometry.body.intersection(buffer.area), theme.base.patch(theme.faint));
    }
    // A wide character that starts just outside would hide the border.
    for y in layer.area.top()..layer.area.bottom() {
        let outside = layer.area.x.checked_sub(1).and_then(|x| buffer.cell_mut((x, y)));
        outside.filter(|cell| text::width(cell.symbol()) > 1).map(|cell| cell.set_symbol(" "));
    }
    Canvas::new(buffer, layer.area).clear(theme.popup);

    let inner = &mut Canvas::new(buffer, layer.inner());
    inner.prose(0, &layer.lines[layer.scroll..], theme);
    let below = layer.lines.len().saturating_sub(layer.scroll + inner.height());
    let more = if below > 0 { span(format!("↓ {below} more"), theme.muted) } else { Vec::new() };
    let (trim, accent) = match &layer.content {
        Content::Picker(picker, _) => (draw_picker(app, inner, picker), theme.accent),
        Content::Question(_) => {
            let keys = app.hints().into_iter().map(|hint| bars::hint(theme, hint));
            (Trim { left: more, right: join(keys, "   ", theme.text), caret: None }, theme.warning)
        }
        _ => (Trim { right: more, ..Trim::default() }, theme.accent),
    };
    let outer = &mut Canvas::new(buffer, layer.area);
    outer.border(accent);
    outer.spans(
        1..outer.width().saturating_sub(1),
        0,
        &span(format!(" {} ", layer.title), accent.bold()),
    );
    label_bottom(outer, &trim);
    trim.caret
}

/// The line being typed has first call on the room, and its keys get what is left.
fn draw_prompt(app: &App, canvas: &mut Canvas, title: &str, prompt: &Prompt) -> Option<Position> {
    let (theme, typed) = (app.themes.current(), prompt.line.text());
    let start = canvas.put(1, 0, &format!("{title} ❯ "), theme.accent.bold());
    let keys = app.hints().into_iter().map(|hint| bars::hint(theme, hint));
    let status = Some(&prompt.status).filter(|it| !it.is_empty()).map(|it| span(it, theme.warning));
    let right = join(status.into_iter().chain(keys), "  ", theme.text);
    let right_start = canvas.width().saturating_sub(width(&right) + 1);
    if start + text::width(&typed) + 2 < right_start {
        canvas.spans(right_start..canvas.width(), 0, &right);
    }
    if typed.is_empty() {
        canvas.spans(start..right_start.saturating_sub(2), 0, &span(prompt.example, theme.faint));
    }
    let x = prompt.line.cursor_x();
    let scroll = (start + x + 2).saturating_sub(canvas.width());
    let line = &mut canvas.window((start, 0), (scroll, 0));
    line.put(0, 0, &typed, theme.strong);
    line.position(x, 0)
}

fn draw_picker(app: &App, canvas: &mut Canvas, picker: &Picker) -> Trim {
    let theme = app.themes.current();
    let x = canvas.put(1, 0, "❯ ", theme.accent);
    let x = canvas.put(x, 0, &picker.typed, theme.strong);
    let caret = canvas.position(x, 0);
    canvas.put(0, 1, &"─".repeat(canvas.width()), theme.border);

    let list = &mut canvas.window((0, PROMPT_ROWS), (0, 0));
    if picker.matches.is_empty() {
        list.placeholder("Nothing matches.", theme);
    }
    for (y, at) in picker.cursor.visible().enumerate() {
        let found = &picker.matches[at];
        let choice = &picker.choices[found.choice];
        // Columns and files line up with the nodes, which have a glyph.
        let mut x = if matches!(choice.pick, Pick::Column(..) | Pick::File(_)) { 3 } else { 1 };
        if let Pick::Node(id) = &choice.pick {
            let (glyph, style) =
                app.project.find(id).map_or((" ", theme.text), |node| mark(app, node));
            x = list.put(x, y, glyph, style) + 1;
        }
        let end = list.put_right(list.width().saturating_sub(1), y, &choice.detail, theme.muted);
        let mut index = 0;
        text::glyphs(&text::fit(&choice.label, end.saturating_sub(x + 1)), |glyph| {
            let style =
                if found.glyphs.contains(&index) { theme.accent.bold() } else { theme.text };
            (x, index) = (list.put(x, y, glyph.symbol, style), index + 1);
            ControlFlow::Continue(())
        });
        if at == picker.cursor.at {
            mark_row(app, list, y, true);
        }
    }
    Trim { caret, ..Trim::default() }
}

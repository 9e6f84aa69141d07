//! Draws the list of ways to begin.

use ratatui::Frame;

use super::canvas::{Canvas, join};
use super::{Trim, ascii, bars, label_bottom, span};
use crate::ui::parts::text;
use crate::ui::welcome::{Row, Welcome};

const WIDEST_LABEL: usize = 40;

pub fn draw(welcome: &Welcome, frame: &mut Frame) {
    let (theme, area, buffer) = (welcome.themes.current(), frame.area(), frame.buffer_mut());
    buffer.set_style(area, theme.base);

    let panel = &mut Canvas::new(buffer, welcome.panel);
    let (end, bottom) = (panel.width().saturating_sub(2), panel.height().saturating_sub(2));
    panel.border(theme.accent);
    panel.spans(1..end, 0, &span(" dabble ", theme.accent.bold()));
    panel.spans(3..end, 2, &span("Load, model and test data, live in the terminal.", theme.strong));
    panel.spans(3..end, 3, &span("There is no dbt project in this folder.", theme.muted));
    let advice = "To start a project from a file or a JSON API: dabble init FILE-OR-URL";
    panel.spans(3..end, bottom, &span(advice, theme.muted));
    let keys = [("↑↓", "move"), ("Enter", "open"), ("q", "quit")].map(|it| bars::hint(theme, it));
    let below = welcome.rows.len() - welcome.cursor.visible().end;
    let left = if below > 0 { span(format!("↓ {below} more"), theme.muted) } else { Vec::new() };
    label_bottom(panel, &Trim { left, right: join(keys, "   ", theme.text), caret: None });

    let list = &mut Canvas::new(buffer, welcome.list);
    let labels = welcome.offers.iter().map(|offer| text::width(&offer.label));
    let (room, end) = (labels.max().unwrap_or(0).min(WIDEST_LABEL), list.width().saturating_sub(1));
    for (y, at) in welcome.cursor.visible().enumerate() {
        match welcome.rows[at] {
            Row::Blank => {}
            Row::Heading(title) => _ = list.spans(2..end, y, &span(title, theme.accent.bold())),
            Row::Offer(offer) => {
                let offer = &welcome.offers[offer];
                let x = list.put(4, y, &text::pad(&offer.label, room), theme.strong);
                list.spans(x + 2..end, y, &span(&offer.detail, theme.muted));
            }
        }
        if at == welcome.cursor.at {
            list.tint(list.columns(), y, theme.marked);
            list.put(0, y, "▌", theme.accent);
        }
    }
    if welcome.settings.ascii {
        ascii::restrict(buffer);
    }
}

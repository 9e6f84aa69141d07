//! Draws the tabs that show findings.

use super::canvas::Canvas;
use super::{Trim, chart, mark_row, rows, span};
use crate::engine::protocol::Finding;
use crate::ui::app::App;
use crate::ui::command::Command;
use crate::ui::panes::results::View;
use crate::ui::parts::text;

pub fn draw(app: &App, canvas: &mut Canvas, focused: bool) -> Trim {
    let (theme, results) = (app.themes.current(), &app.results);
    let lens = &results.lens;
    canvas.prose(0, &results.explanation, theme);
    let below = &mut canvas.window((0, results.grid_top()), (0, 0));
    for (y, at) in lens.cursor.visible().enumerate() {
        let spans: Vec<_> = lens.entries[at]
            .spans
            .iter()
            .map(|(text, tone)| (text.clone(), theme.tone(*tone)))
            .collect();
        below.spans(1..below.width().saturating_sub(1), y, &spans);
        if focused && at == lens.cursor.at {
            mark_row(app, below, y, focused);
        }
    }
    let facts = match &lens.finding {
        Some(Finding::Diff(diff, rows)) => {
            lens.grid
                .iter()
                .for_each(|grid| rows::draw_grid(theme, below, grid, focused, lens.is_awaited));
            let total = diff.added + diff.removed + diff.changed;
            (total > rows.cells.len() as u64)
                .then(|| format!("the first {} of {}", rows.cells.len(), text::count(total)))
        }
        Some(Finding::Chart(drawn)) => {
            chart::draw(theme, below, drawn, app.settings.ascii);
            drawn.note.clone()
        }
        Some(Finding::Profile(columns)) => {
            columns.first().map(|(profile, _)| text::counted(profile.rows, "row"))
        }
        Some(Finding::Timeline(spans)) if spans.is_empty() => {
            below.placeholder("Nothing has run yet.", theme);
            None
        }
        Some(Finding::Timeline(spans)) => {
            let critical = spans
                .iter()
                .filter(|it| it.is_critical)
                .map(|it| it.time.end - it.time.start)
                .sum();
            let whole = spans.iter().map(|span| span.time.end).max().unwrap_or_default();
            Some(format!(
                "● critical path {} of {}",
                text::duration(critical),
                text::duration(whole)
            ))
        }
        Some(_) => None,
        None => {
            match app.key_for(Command::ShowLineage) {
                _ if lens.error.is_some() => {}
                Some(key) if results.view == View::Lineage && !lens.is_awaited => {
                    below.placeholder(&format!("Press {key} on a column."), theme)
                }
                _ => below.placeholder(
                    if app.subject.is_some() { "Working…" } else { "Nothing is selected." },
                    theme,
                ),
            }
            None
        }
    };
    let name = match (results.view, &results.query) {
        (View::Timeline | View::Lineage, _) => None,
        (View::Diff, _) | (_, None) => app.subject.map(|node| app.project.node(node).name.as_str()),
        (_, Some(_)) => Some(app.query_title()),
    };
    Trim {
        left: name.map(|name| span(name, theme.muted)).unwrap_or_default(),
        right: facts.map(|facts| span(facts, theme.muted)).unwrap_or_default(),
        caret: None,
    }
}

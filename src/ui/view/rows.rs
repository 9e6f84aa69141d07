//! Draws the Rows tab.

use ratatui::style::Style;

use super::canvas::{Canvas, Spans, join};
use super::{Trim, span};
use crate::engine::protocol::{Diff, Kind, Status};
use crate::ui::app::App;
use crate::ui::panes::results::grid::{self, Column, Grid, NULL, PADDING};
use crate::ui::parts::text;
use crate::ui::settings::theme::Theme;

pub fn draw(app: &App, canvas: &mut Canvas, focused: bool) -> Trim {
    let (theme, results) = (app.themes.current(), &app.results);
    let (sheet, node) = results.sheet();
    canvas.prose(0, &results.explanation, theme);
    let name = match node {
        Some(node) if app.project.is_test(node) => {
            format!("failing rows of {}", app.project.node(node).name)
        }
        Some(node) => app.project.node(node).name.clone(),
        None if results.query.is_some() => app.query_title().to_owned(),
        None => return Trim::default(),
    };
    let filters =
        sheet.window.arrangement.filters.iter().map(|it| span(it.to_string(), theme.warning));
    let left = join([span(name, theme.muted)].into_iter().chain(filters), " · ", theme.faint);
    let has_rows = node.is_none_or(|node| app.project.has_rows(node));
    let Some(grid) = sheet.grid.as_ref().filter(|_| has_rows) else {
        if results.explanation.is_empty() {
            canvas.placeholder(absence(app, node), theme);
        }
        return Trim { left, ..Trim::default() };
    };

    let outdated = sheet.outdated(&app.project, node);
    let below = &mut canvas.window((0, results.grid_top()), (0, 0));
    if results.explanation.is_empty() || below.height() > 1 {
        draw_grid(theme, below, grid, focused, outdated.is_some());
    }
    if grid.length() == 0 && outdated.is_none() {
        let message = if grid.rows.columns.is_empty() { "Done" } else { "No rows" };
        below.window((0, grid.header), (0, 0)).placeholder(message, theme);
    }
    Trim { left, right: facts(theme, grid, outdated), caret: None }
}

/// Why there are no rows yet.
fn absence(app: &App, node: Option<usize>) -> &'static str {
    match node.map(|node| (app.project.node(node).kind, app.project.state(node).status)) {
        Some((Kind::Exposure, _)) => "It reads from the project, and has no rows of its own.",
        Some((Kind::Errand, _)) => "It produces no table. What it prints is in the log.",
        Some((Kind::UnitTest, Status::Ok)) => "The model gives the expected rows.",
        Some((Kind::UnitTest, Status::Unbuilt)) => "It has not run yet.",
        Some((_, Status::Queued)) => "Queued…",
        Some((_, Status::Running)) | None => "Running…",
        Some(_) => "Loading…",
    }
}

pub fn draw_grid(theme: &Theme, canvas: &mut Canvas, grid: &Grid, focused: bool, outdated: bool) {
    let tone = |style| if outdated { theme.faint } else { style };
    let columns: Vec<_> = grid.columns().collect();
    let put = |canvas: &mut Canvas, column: &Column, y, value: &str, style: Style| {
        let value = text::fit(value, column.width);
        if grid.rows.columns[column.index].numeric {
            canvas.put_right(column.x + 1 + column.width, y, &value, tone(style));
        } else {
            canvas.put(column.x + 1, y, &value, tone(style));
        }
    };
    for column in &columns {
        let info = &grid.rows.columns[column.index];
        let current = focused && column.index == grid.column;
        let sort = grid.rows.window.arrangement.sort.as_ref().filter(|it| it.column == info.name);
        let arrow = sort.map_or("", |sort| if sort.descending { " ↓" } else { " ↑" });
        let style = if current { theme.accent.bold() } else { theme.strong };
        put(canvas, column, 0, &format!("{}{arrow}", info.name), style);
        if grid.header > 1 {
            put(canvas, column, 1, &info.data_type.to_lowercase(), theme.faint);
        }
    }
    for (y, at) in (grid.header..).zip(grid.cursor.visible()) {
        let current = focused && at == grid.cursor.at;
        if current {
            canvas.tint(canvas.columns(), y, theme.current_line);
        }
        canvas.put_right(grid.gutter() - 1, y, &(at + 1).to_string(), theme.faint);
        for column in &columns {
            match grid.row(at).map(|row| grid::value(row, column.index)) {
                Some(Some("")) => put(canvas, column, y, "\"\"", theme.faint),
                Some(Some(value)) => put(canvas, column, y, value, ink(theme, grid, at, value)),
                Some(None) => put(canvas, column, y, NULL, theme.faint.italic()),
                None => put(canvas, column, y, "⋯", theme.faint),
            }
            if current && column.index == grid.column {
                canvas.tint(
                    column.x..column.x + column.width + PADDING,
                    y,
                    if outdated { theme.marked } else { theme.cursor },
                );
            }
        }
    }
    if let Some(second) = columns.get(1).filter(|_| grid.hides_columns_behind_the_first()) {
        for y in 0..grid.header + grid.cursor.visible().len() {
            canvas.put(second.x - 1, y, "│", theme.border);
        }
    }
}

/// In the rows of a diff, the colour says what became of a row or a value.
fn ink(theme: &Theme, grid: &Grid, at: usize, value: &str) -> Style {
    let is_diff = grid.rows.columns.first().is_some_and(|column| column.name == Diff::SIGN);
    match grid.row(at).filter(|_| is_diff).and_then(|row| grid::value(row, 0)) {
        Some("+") => theme.success,
        Some("-") => theme.error,
        Some("~") if value == "~" || value.contains(Diff::ARROW) => theme.warning,
        _ => theme.text,
    }
}

fn facts(theme: &Theme, grid: &Grid, outdated: Option<&str>) -> Spans {
    if let Some(why) = outdated {
        return span(format!("out of date · {why}"), theme.warning);
    }
    let rows = &grid.rows;
    let count = match rows.total {
        Some(total) => text::counted(total, "row"),
        None => format!("{}+ rows", text::count(grid.length() as u64)),
    };
    let shown = grid.columns().count();
    let facts = [
        rows.preview.then(|| span("preview", theme.warning)),
        (shown < rows.columns.len()).then(|| {
            span(format!("column {}/{}", grid.column + 1, rows.columns.len()), theme.muted)
        }),
        Some(span(count, theme.muted)),
        Some(span(text::duration(rows.elapsed), theme.muted)),
    ];
    join(facts.into_iter().flatten(), " · ", theme.faint)
}

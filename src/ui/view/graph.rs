//! Draws the Graph pane.

use super::canvas::{self, Canvas, Spans, join};
use super::{Trim, mark, span};
use crate::engine::protocol::{Finding, Kind, Status};
use crate::ui::app::App;
use crate::ui::panes::graph::{self, GLYPH, Item, Placed, View};
use crate::ui::parts::text;
use crate::ui::project::status_name;

pub fn draw(app: &App, pane: &mut Canvas, focused: bool) -> Trim {
    let (theme, graph) = (app.themes.current(), &app.graph);
    if app.project.drawn.is_empty() {
        if app.project.loaded {
            pane.placeholder("No models yet. Press n, or save a .sql file in models/.", theme);
        }
        return Trim::default();
    }
    let canvas = &mut pane.window(graph.inset, graph.scroll);
    for y in canvas.rows() {
        for x in canvas.columns() {
            if let Some((symbol, lit)) = graph.wiring.at(x, y) {
                canvas.put(x, y, symbol, if lit { theme.accent } else { theme.faint });
            }
        }
    }
    let rows = canvas.rows();
    for placed in graph.items().filter(|placed| placed.y + 1 >= rows.start && placed.y < rows.end) {
        draw_item(app, canvas, &placed, focused);
    }

    let (columns, (width, height)) = (canvas.columns(), graph.size());
    let beyond = [
        (columns.start > 0, "←"),
        (rows.start > 0, "↑"),
        (rows.end < height, "↓"),
        (columns.end < width, "→"),
    ];
    let beyond: String = beyond.iter().filter(|(more, _)| *more).map(|(_, arrow)| *arrow).collect();
    let shown = graph.items().filter(|placed| matches!(placed.item, Item::Node(_))).count();
    let total = text::counted(app.project.drawn.len() as u64, "node");
    let size = match (graph.view, graph.members.len()) {
        (View::Neighbourhood, _) => format!("nearest {shown} of {total}"),
        (_, kept) if app.filter.is_some() => format!("{} of {total}", text::count(kept as u64)),
        (View::Folders, _) => format!("{total} in folders"),
        (View::Whole, _) => total,
    };
    Trim {
        left: app.subject.map(|node| summary(app, node)).unwrap_or_default(),
        right: span(format!("{beyond} {size}").trim_start(), theme.faint),
        caret: None,
    }
}

fn draw_item(app: &App, canvas: &mut Canvas, placed: &Placed, focused: bool) {
    let theme = app.themes.current();
    let &Placed { item, x, y, room, .. } = placed;
    let label = graph::label(&app.project, item);
    let Item::Node(node) = item else {
        let is_lit = placed.in_lineage && matches!(item, Item::Folder { .. });
        canvas.put(x, y, &label, if is_lit { theme.strong } else { theme.muted.italic() });
        return;
    };
    let (glyph, glyph_style) = mark(app, node);
    let columns = linked_columns(app, node);
    let is_lit = columns.as_ref().map_or(placed.in_lineage, |columns| !columns.is_empty());
    canvas.put(x, y, glyph, glyph_style);
    let end = canvas.put(x + GLYPH, y, &label, if is_lit { theme.strong } else { theme.muted });
    if placed.selected {
        canvas.tint(x - 1..end + 1, y, if focused { theme.selected } else { theme.marked });
    }
    let room = room.saturating_sub(GLYPH);
    let details = columns.map_or_else(
        || details(app, node, room, is_lit),
        |columns| span(columns.join(", "), theme.accent),
    );
    canvas.spans(x + GLYPH..x + GLYPH + room, y + 1, &details);
}

/// While a column's lineage is on show, the node's columns that are in it.
fn linked_columns(app: &App, node: usize) -> Option<Vec<&str>> {
    let Some(Finding::Lineage { start, upstream, downstream }) = &app.results.lens.finding else {
        return None;
    };
    let own = upstream
        .iter()
        .chain([start])
        .chain(downstream)
        .filter(|link| link.node == app.project.node(node).id);
    Some(own.map(|link| link.column.as_str()).collect())
}

/// What the last run changed, kind, rows, time and tests: as many of them, as fully worded, as fit.
fn details(app: &App, node: usize, room: usize, in_lineage: bool) -> Spans {
    let (theme, project) = (app.themes.current(), &app.project);
    let state = project.state(node);
    let style = if in_lineage { theme.muted } else { theme.faint };
    let kind = Some(project.kind_name(node).to_owned());
    let (rows, short_rows, time) = match state.status {
        Status::Ok | Status::Unbuilt => {
            let rows = project.row_count(node);
            let worded = rows.map(text::short_rows);
            (
                worded,
                rows.map(text::short_count),
                app.lag(node).or(state.elapsed.map(text::duration)),
            )
        }
        status => (None, None, Some(status_name(status).to_owned())),
    };
    let tests = project.test_tally(node).map(|(tally, tone)| span(tally, theme.tone(tone)));
    let delta = project.delta_mark(node).map(|(mark, tone)| span(mark, theme.tone(tone)));
    let word = |facts: &[&Option<String>]| {
        let facts = facts.iter().copied().flatten().map(|fact| span(fact, style));
        let facts = join(delta.clone().into_iter().chain(facts), " · ", theme.faint);
        join([facts].into_iter().chain(tests.clone()), " ", style)
    };
    let wordings: [&[_]; 4] =
        [&[&kind, &rows, &time], &[&rows, &time], &[&short_rows, &time], &[&time]];
    let mut worded = wordings.into_iter().map(word);
    worded
        .find(|spans| canvas::width(spans) <= room)
        .unwrap_or_else(|| if delta.is_some() { word(&[]) } else { word(&[&time]) })
}

/// The selection's name, kind and description.
fn summary(app: &App, node: usize) -> Spans {
    let (theme, overview) = (app.themes.current(), app.project.node(node));
    let kind = match (overview.kind, app.project.kind_name(node)) {
        (Kind::Model, materialized) => format!("{} model", materialized.replace('_', " ")),
        (_, kind) => kind.to_owned(),
    };
    let lag = app.lag(node).unwrap_or_default();
    let facts = [&kind, &lag, text::first_line(&overview.description)];
    join(
        facts.iter().filter(|fact| !fact.is_empty()).map(|fact| span(*fact, theme.muted)),
        " · ",
        theme.faint,
    )
}

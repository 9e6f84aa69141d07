//! Draws the Sources pane.

use super::canvas::Canvas;
use super::{Trim, loads, mark, mark_row, runs, span};
use crate::engine::protocol::Kind;
use crate::ui::app::App;
use crate::ui::panes::tree::{Item, JOBS};
use crate::ui::parts::text;
use crate::ui::settings::theme::Tone;

/// Narrower panes indent by one column instead of two.
const ROOMY: usize = 28;

pub fn draw(app: &App, canvas: &mut Canvas, focused: bool) -> Trim {
    let (theme, project, tree) = (app.themes.current(), &app.project, &app.tree);
    let indent = if canvas.width() >= ROOMY { 2 } else { 1 };
    for (y, at) in tree.cursor.visible().enumerate() {
        let row = &tree.rows[at];
        let (glyph, name, detail) = match row.item {
            Item::Folder(ref path) => {
                let glyph = if row.open == Some(true) { "▾" } else { "▸" };
                let name = (path.last().map_or("", String::as_str), theme.muted);
                (
                    (glyph, theme.faint),
                    name,
                    (*path == [JOBS]).then(|| runs::schedules_state(app)).flatten(),
                )
            }
            Item::Job(job) => {
                let job = &project.jobs[job];
                let (glyph, tone) = runs::job_mark(job);
                ((glyph, theme.tone(tone)), (&*job.name, theme.text), runs::next_time(app, job))
            }
            Item::Node(node) => {
                let name = match project.node(node) {
                    // The folder above already names the source.
                    it if it.kind == Kind::Source => {
                        it.name.split_once('.').map_or(&*it.name, |it| it.1)
                    }
                    it => &it.name,
                };
                let style = if app.subject == Some(node) { theme.strong } else { theme.text };
                let failures = project.test_tally(node).filter(|(_, tone)| *tone == Tone::Error);
                let rows =
                    project.row_count(node).map(|rows| (text::short_count(rows), Tone::Muted));
                (mark(app, node), (name, style), failures.or(rows))
            }
            Item::Column { node, column } => {
                let Some(column) = project.stored(node).and_then(|it| it.columns.get(column))
                else {
                    continue;
                };
                let data_type = text::fit(&column.data_type, canvas.width() / 3).to_lowercase();
                (("·", theme.faint), (&*column.name, theme.text), Some((data_type, Tone::Muted)))
            }
            Item::Note { node, note } => {
                // In line with the resource's name.
                let x = 3 + (row.depth - 1) * indent;
                let resource = project.resource(node);
                resource.inspect(|resource| loads::note(theme, canvas, (x, y), resource, note));
                continue;
            }
            Item::Table { node, table } => {
                let tables = project.resource(node).map_or(&[][..], |it| &it.tables);
                let (Some(root), Some(table)) = (tables.first(), tables.get(table)) else {
                    continue;
                };
                let name = table.name.strip_prefix(&root.name).and_then(|it| it.strip_prefix("__"));
                let rows = (text::short_count(table.rows), Tone::Muted);
                (("◆", theme.faint), (name.unwrap_or(&table.name), theme.text), Some(rows))
            }
        };
        let x = canvas.put(1 + row.depth * indent, y, glyph.0, glyph.1) + 1;
        let mut end = canvas.width().saturating_sub(1);
        // A row count gives way to a name; a column's type and a count of failures do not.
        let shows = |(detail, tone): &(String, Tone)| {
            let fits = x + text::width(name.0) + text::width(detail) < end;
            fits || row.open.is_none() || *tone == Tone::Error
        };
        if let Some((detail, tone)) = detail.filter(shows) {
            end = canvas.put_right(end, y, &detail, theme.tone(tone)).saturating_sub(1);
        } else {
            end += 1;
        }
        canvas.spans(x..end, y, &span(name.0, name.1));
        if at == tree.cursor.at {
            mark_row(app, canvas, y, focused);
        }
    }
    let hidden = tree.rows.len() - tree.cursor.visible().end;
    let right =
        (hidden > 0).then(|| span(format!("↓ {}", text::count(hidden as u64)), theme.faint));
    Trim { right: right.unwrap_or_default(), ..Trim::default() }
}

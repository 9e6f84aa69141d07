//! What the popups about a resource's past say.

use jiff::Timestamp;

use super::pages::{section, table};
use crate::engine::protocol::{LoadReport, ResourceState, SchemaChange};
use crate::ui::panes::loads;
use crate::ui::parts::prose::Line;
use crate::ui::parts::text;
use crate::ui::settings::theme::Tone;

/// What a resource holds now, and then each load.
pub fn of_loads(resource: &ResourceState, reports: &[LoadReport]) -> Vec<Line> {
    let (verdict, tone) = resource.freshness.map_or(("", Tone::Text), loads::freshness_name);
    let age = resource.age.map(|age| match verdict {
        "" => text::ago(age),
        verdict => format!("{} · {verdict}", text::ago(age)),
    });
    let sizes =
        resource.tables.iter().map(|it| (&*it.name, text::counted(it.rows, "row"), Tone::Text));
    let cursors = resource.cursors.iter().map(|(series, value)| {
        (if series.is_empty() { "cursor" } else { series.as_str() }, value.clone(), Tone::Text)
    });
    let mut lines = table(age.map(|age| ("last load", age, tone)).into_iter().chain(sizes));
    lines.extend(section("Cursors", table(cursors)));
    lines.extend(section("Loads", reports.iter().flat_map(load).collect()));
    lines
}

fn load(report: &LoadReport) -> Vec<Line> {
    let (time, said) =
        (format!("{}  ", text::local_time(report.finished_at())), report.to_string());
    let pages = (report.pages > 0).then(|| text::counted(report.pages, "page"));
    let facts = [Some(report.summary()), pages, Some(text::duration(report.elapsed))];
    let headline = facts.into_iter().flatten().collect::<Vec<_>>().join(" · ");
    let indent = " ".repeat(time.len());
    let details =
        said.lines().skip(1).map(|it| Line::new((&indent, Tone::Text), (it, Tone::Muted)));
    [Line::new((&time, Tone::Accent), (&headline, Tone::Text))].into_iter().chain(details).collect()
}

/// The changes of each load that made any.
pub fn of_schemas(changes: &[(Timestamp, SchemaChange)]) -> Vec<Line> {
    if changes.is_empty() {
        return vec![Line::plain("No load has changed its tables.", Tone::Muted)];
    }
    let of_one_load = |changes: &[(Timestamp, SchemaChange)]| {
        let rows = changes.iter().map(|(_, it)| (&*it.table, it.kind.to_string(), Tone::Text));
        section(&text::local_time(changes[0].0), table(rows))
    };
    changes.chunk_by(|a, b| a.0 == b.0).flat_map(of_one_load).skip(1).collect()
}

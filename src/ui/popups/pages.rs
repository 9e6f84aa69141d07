//! What popups say: a record, a node's details, and how two texts differ.

use serde::de::IgnoredAny;
use similar::{ChangeTag, TextDiff};

use crate::engine::protocol::Details;
use crate::ui::panes::results::grid::{self, Grid, NULL};
use crate::ui::parts::prose::{self, Line};
use crate::ui::parts::text;
use crate::ui::project::{Project, status_mark, status_name};
use crate::ui::settings::theme::Tone;

const WIDEST_LABEL: usize = 30;

/// Rows of a label and a text, with the texts lined up.
pub fn table<'a>(rows: impl IntoIterator<Item = (&'a str, String, Tone)>) -> Vec<Line> {
    let rows: Vec<_> = rows.into_iter().collect();
    let widest = rows.iter().map(|(label, ..)| text::width(label)).max().unwrap_or_default();
    let line = |(label, value, tone): (&str, String, Tone)| {
        let label = text::fit(label, WIDEST_LABEL);
        let gap = " ".repeat(widest.min(WIDEST_LABEL) + 2 - text::width(&label));
        Line::new((&format!("{label}{gap}"), Tone::Accent), (&value, tone))
    };
    rows.into_iter().map(line).collect()
}

pub fn section(title: &str, lines: Vec<Line>) -> Vec<Line> {
    let head = [prose::blank(), Line::plain(title, Tone::Strong)];
    if lines.is_empty() { lines } else { head.into_iter().chain(lines).collect() }
}

pub fn record(grid: &Grid) -> Vec<Line> {
    let Some(row) = grid.row(grid.cursor.at) else {
        return vec![Line::plain("Loading…", Tone::Muted)];
    };
    table(grid.rows.columns.iter().enumerate().map(|(at, column)| {
        let tone = if at == grid.column { Tone::Strong } else { Tone::Text };
        match grid::value(row, at) {
            Some(value) => {
                (&*column.name, indent_json(value).unwrap_or_else(|| value.into()), tone)
            }
            None => (&*column.name, NULL.to_owned(), Tone::Faint),
        }
    }))
}

/// Changes only the white space, since parsing and printing would round long numbers.
fn indent_json(json: &str) -> Option<String> {
    serde_json::from_str::<IgnoredAny>(json).ok().filter(|_| json.starts_with(['{', '[']))?;
    let (mut out, mut depth, mut in_string, mut escaped) = (String::new(), 0, false, false);
    let new_line = |depth| format!("\n{}", "  ".repeat(depth));
    for character in json.chars() {
        let was_in_string = in_string;
        in_string ^= character == '"' && !escaped;
        escaped = in_string && character == '\\' && !escaped;
        match character {
            _ if was_in_string => out.push(character),
            '{' | '[' | ',' => {
                depth += usize::from(character != ',');
                out += &format!("{character}{}", new_line(depth));
            }
            '}' | ']' => {
                depth -= 1;
                out.truncate(out.trim_end().len());
                let is_empty = out.ends_with(['{', '[']);
                out += &format!(
                    "{}{character}",
                    if is_empty { String::new() } else { new_line(depth) }
                );
            }
            ':' => out += ": ",
            _ => out.extend(Some(character).filter(|it| !it.is_whitespace())),
        }
    }
    Some(out)
}

pub fn details(project: &Project, node: usize, details: &Details) -> Vec<Line> {
    let (overview, state, links) = (project.node(node), project.state(node), project.links(node));
    let (glyph, tone) = status_mark(state.status, 0);
    let why = state.error.as_ref().map(ToString::to_string).or(state.reason.clone());
    let why = why.map(|why| format!(": {why}")).unwrap_or_default();
    let names = |nodes: &[usize]| {
        let names: Vec<_> = nodes.iter().map(|&it| &*project.node(it).name).collect();
        (!names.is_empty()).then(|| names.join(", "))
    };
    let facts = [
        ("kind", Some(project.kind_name(node).to_owned())),
        ("rows", project.row_count(node).map(text::count)),
        ("took", state.elapsed.map(text::duration)),
        ("stored as", details.relation.clone()),
        ("file", Some(overview.location.file.to_string())),
        ("parents", names(&links.parents)),
        ("children", names(&links.children)),
    ];
    let status = ("status", format!("{glyph} {}{why}", status_name(state.status)), tone);
    let facts = facts.into_iter().filter_map(|(label, fact)| Some((label, fact?, Tone::Text)));

    let stored = project.stored(node).map_or(&[][..], |stored| &stored.columns);
    let described = |name: &str| details.columns.iter().find(|it| it.0.eq_ignore_ascii_case(name));
    let columns = stored.iter().map(|column| {
        let about = described(&column.name).map_or("", |(_, about)| about.trim());
        (&*column.name, format!("{:<13} {about}", column.data_type.to_lowercase()), Tone::Text)
    });
    let only_in_yaml = (details.columns.iter())
        .filter(|(name, _)| !stored.iter().any(|column| column.name.eq_ignore_ascii_case(name)))
        .map(|(name, about)| {
            (&**name, format!("{:<13} {}", "not stored", about.trim()), Tone::Muted)
        });
    let config = details.config.iter().map(|(key, value)| (&**key, value.clone(), Tone::Text));
    let test = |&test: &usize| {
        let (glyph, tone) = status_mark(project.state(test).status, 0);
        Line::new((&format!("{glyph} "), tone), (&project.node(test).name, Tone::Text))
    };
    let description = Some(overview.description.trim()).filter(|it| !it.is_empty());
    (description.into_iter().flat_map(|it| [Line::plain(it, Tone::Text), prose::blank()]))
        .chain(table(std::iter::once(status).chain(facts)))
        .chain(section("Columns", table(columns.chain(only_in_yaml))))
        .chain(section("Config", table(config)))
        .chain(section("Tests", links.tests.iter().map(test).collect()))
        .collect()
}

pub fn difference(on_disk: &str, unsaved: &str) -> Vec<Line> {
    let diff = TextDiff::from_lines(on_disk, unsaved);
    let mut lines =
        vec![Line::plain("- on disk", Tone::Error), Line::plain("+ yours", Tone::Success)];
    for hunk in diff.grouped_ops(2) {
        lines.push(prose::blank());
        for change in hunk.iter().flat_map(|operation| diff.iter_changes(operation)) {
            let (sign, tone) = match change.tag() {
                ChangeTag::Delete => ('-', Tone::Error),
                ChangeTag::Insert => ('+', Tone::Success),
                ChangeTag::Equal => (' ', Tone::Muted),
            };
            let number = change.new_index().or(change.old_index()).unwrap_or_default() + 1;
            lines.push(Line::new((&format!("{sign}{number:>4}  "), tone), (change.value(), tone)));
        }
    }
    lines
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn json_is_indented_without_touching_its_values() {
        let indented = indent_json(r#"{"a\\":[1.10, {}],"b\",":123456789012345678901234}"#);
        let expected =
            "{\n  \"a\\\\\": [\n    1.10,\n    {}\n  ],\n  \"b\\\",\": 123456789012345678901234\n}";
        assert_eq!(indented.as_deref(), Some(expected));
        assert_eq!(indent_json("[not json]"), None);
    }
}

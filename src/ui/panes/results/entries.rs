//! Findings as lines of a list, some of which Enter acts on.

use std::time::Duration;

use crate::engine::protocol::{
    Filter, Finding, LinkedColumn, NodeId, Operator, Profile, Span, Suggestion,
};
use crate::ui::parts::text;
use crate::ui::project::Project;
use crate::ui::settings::theme::Tone;

const WIDEST_NAME: usize = 28;
const SHARE_BAR: usize = 10;

pub struct Entry {
    pub spans: Vec<(String, Tone)>,
    pub action: Option<Action>,
}

#[derive(Clone)]
pub enum Action {
    /// Lists a column's values and tests, or hides them.
    Expand(String),
    Filter(Filter),
    AddTest(Box<Profile>, Suggestion),
    Select(NodeId),
}

pub fn of(finding: &Finding, project: &Project, expanded: Option<&str>, room: usize) -> Vec<Entry> {
    let name = |id: &NodeId| {
        project.find(id).map_or_else(|| id.to_string(), |node| project.node(node).name.clone())
    };
    match finding {
        Finding::Profile(columns) => {
            let names = widest(columns.iter().map(|(profile, _)| profile.column.name.clone()));
            let figures = |figure: fn(&Profile) -> u64| {
                widest(columns.iter().map(|(profile, _)| text::short_count(figure(profile))))
            };
            let widths = [names, figures(|it| it.nulls), figures(|it| it.distinct)];
            let entries = |(profile, tests): &(Profile, Vec<Suggestion>)| {
                let is_open = expanded == Some(&profile.column.name);
                let inside = is_open.then(|| values_and_tests(profile, tests));
                [summary(profile, tests.len(), is_open, widths)]
                    .into_iter()
                    .chain(inside.into_iter().flatten())
            };
            columns.iter().flat_map(entries).collect()
        }
        Finding::Plan(top) => {
            let mut operators = Vec::new();
            flatten(top, "", "", &mut operators);
            plan(&operators)
        }
        Finding::Timeline(spans) => timeline(spans, name, room),
        Finding::Lineage { start, upstream, downstream } => {
            let entry = |link: &LinkedColumn, arrow: &str, tone| Entry {
                spans: vec![
                    (arrow.to_owned(), Tone::Muted),
                    (format!("{}.", name(&link.node)), Tone::Muted),
                    (link.column.clone(), tone),
                    (
                        if link.is_unknown {
                            "  unknown: not all of its origins could be worked out"
                        } else {
                            ""
                        }
                        .to_owned(),
                        Tone::Warning,
                    ),
                ],
                action: Some(Action::Select(link.node.clone())),
            };
            let from = upstream.iter().rev().map(|link| entry(link, "from  ", Tone::Text));
            from.chain([entry(start, "   ●  ", Tone::Accent)])
                .chain(downstream.iter().map(|link| entry(link, "  to  ", Tone::Text)))
                .collect()
        }
        Finding::Diff(..) | Finding::Chart(_) | Finding::Trail(_) => Vec::new(),
    }
}

fn widest(names: impl Iterator<Item = String>) -> usize {
    names.map(|name| text::width(&name)).max().unwrap_or(0).min(WIDEST_NAME)
}

/// A bar whose whole would fill `room`.
pub fn bar(share: f64, room: usize) -> String {
    let eighths = (share.clamp(0.0, 1.0) * room as f64 * 8.0).ceil() as usize;
    "█".repeat(eighths / 8) + ["", "▏", "▎", "▍", "▌", "▋", "▊", "▉"][eighths % 8]
}

fn summary(profile: &Profile, tests: usize, is_open: bool, widths: [usize; 3]) -> Entry {
    let [names, nulls, distinct] = widths;
    let tallest = profile.histogram.iter().copied().max().unwrap_or(0).max(1);
    let level =
        |rows: &u64| [" ", "▁", "▂", "▃", "▄", "▅", "▆"][(rows * 6).div_ceil(tallest) as usize];
    let histogram: String = profile.histogram.iter().map(level).collect();
    let range = profile
        .range
        .as_ref()
        .map(|(low, high)| format!("{} … {}", text::fit(low, 20), text::fit(high, 20)));
    let spans = vec![
        (if is_open { "▾ " } else { "▸ " }.to_owned(), Tone::Muted),
        (text::pad(&profile.column.name, names), Tone::Strong),
        (
            format!("  {:>nulls$} null", text::short_count(profile.nulls)),
            if profile.nulls > 0 { Tone::Warning } else { Tone::Faint },
        ),
        (format!("  {:>distinct$} distinct  ", text::short_count(profile.distinct)), Tone::Text),
        (if histogram.is_empty() { histogram } else { histogram + "  " }, Tone::Accent),
        (range.unwrap_or_default(), Tone::Muted),
        (
            if tests > 0 {
                format!("  +{}", text::counted(tests as u64, "test"))
            } else {
                String::new()
            },
            Tone::Success,
        ),
    ];
    Entry { spans, action: Some(Action::Expand(profile.column.name.clone())) }
}

fn values_and_tests(profile: &Profile, tests: &[Suggestion]) -> Vec<Entry> {
    let column = &profile.column.name;
    let tests = tests.iter().map(|test| Entry {
        spans: vec![
            ("    + add the test ".to_owned(), Tone::Success),
            (test.to_string(), Tone::Text),
        ],
        action: Some(Action::AddTest(Box::new(profile.clone()), test.clone())),
    });
    let nulls = (profile.nulls > 0).then_some((None, profile.nulls));
    let values = profile
        .top
        .iter()
        .map(|(value, rows)| (Some(value.clone()), *rows))
        .chain(nulls)
        .map(|(value, rows)| Entry {
            spans: vec![
                (format!("    {:>6} ", text::short_count(rows)), Tone::Muted),
                (
                    text::pad(&bar(rows as f64 / profile.rows as f64, SHARE_BAR), SHARE_BAR + 1),
                    Tone::Accent,
                ),
                value.clone().map_or(("NULL".to_owned(), Tone::Faint), |value| (value, Tone::Text)),
            ],
            action: Some(Action::Filter(Filter::Equals { column: column.clone(), value })),
        });
    tests.chain(values).collect()
}

/// Lists operators with the branches that lead to them. An only input stays at its reader's depth.
fn flatten<'a>(
    operator: &'a Operator,
    own: &str,
    below: &str,
    all: &mut Vec<(String, &'a Operator)>,
) {
    all.push((own.to_owned(), operator));
    for (at, input) in operator.inputs.iter().enumerate() {
        let (branch, trunk) = match operator.inputs.len() {
            1 => ("", ""),
            count if at + 1 == count => ("└ ", "  "),
            _ => ("├ ", "│ "),
        };
        flatten(input, &format!("{below}{branch}"), &format!("{below}{trunk}"), all);
    }
}

fn plan(operators: &[(String, &Operator)]) -> Vec<Entry> {
    let total: Duration = operators.iter().map(|(_, operator)| operator.elapsed).sum();
    let slowest = operators.iter().map(|(_, operator)| operator.elapsed).max();
    let entry = |(branches, operator): &(String, &Operator)| {
        let tone = if Some(operator.elapsed) == slowest { Tone::Warning } else { Tone::Accent };
        let spans = vec![
            (format!("{:>6} ", text::duration(operator.elapsed)), Tone::Text),
            (
                text::pad(
                    &bar(operator.elapsed.div_duration_f64(total), SHARE_BAR / 2),
                    SHARE_BAR / 2,
                ),
                tone,
            ),
            (format!(" {:>6} rows  ", text::short_count(operator.rows)), Tone::Muted),
            (branches.clone(), Tone::Faint),
            (operator.name.clone(), Tone::Strong),
            (format!("  {}", operator.detail), Tone::Muted),
        ];
        Entry { spans, action: None }
    };
    operators.iter().map(entry).collect()
}

fn timeline(spans: &[Span], name: impl Fn(&NodeId) -> String, room: usize) -> Vec<Entry> {
    let names = widest(spans.iter().map(|span| name(&span.node))).min(room / 3);
    let (end, room) = (
        spans.iter().map(|span| span.time.end).max().unwrap_or_default(),
        room.saturating_sub(names + 11),
    );
    let entry = |span: &Span| {
        let (elapsed, indent) =
            (span.time.end - span.time.start, span.time.start.div_duration_f64(end) * room as f64);
        let (mark, tone, bar_tone) = if span.is_critical {
            ("● ", Tone::Strong, Tone::Warning)
        } else {
            ("  ", Tone::Muted, Tone::Accent)
        };
        let spans = vec![
            (mark.to_owned(), Tone::Warning),
            (text::pad(&name(&span.node), names), tone),
            (format!(" {:>6} ", text::duration(elapsed)), Tone::Muted),
            (" ".repeat(indent as usize) + &bar(elapsed.div_duration_f64(end), room), bar_tone),
        ];
        Entry { spans, action: Some(Action::Select(span.node.clone())) }
    };
    spans.iter().map(entry).collect()
}

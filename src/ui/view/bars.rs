//! The header and the footer.

use super::canvas::{self, Canvas, Spans, join};
use super::{span, target};
use crate::engine::protocol::{Status, Summary};
use crate::ui::app::App;
use crate::ui::command::Command;
use crate::ui::parts::text;
use crate::ui::popups::Content;
use crate::ui::project::status_mark;
use crate::ui::settings::theme::Theme;

const GAP: &str = "  ";

pub fn header(app: &App, canvas: &mut Canvas) {
    let theme = app.themes.current();
    let overview = &app.project.overview;
    let problems = app
        .project
        .problem_tally()
        .map(|(count, tone)| span(text::counted(count as u64, "problem"), theme.tone(tone).bold()));
    let last_run = app.last_run.as_ref().filter(|_| app.run.is_none() && app.waiting.is_none());
    let right =
        join(problems.into_iter().chain(last_run.map(|it| tally(it, theme))), GAP, theme.text);
    let end = canvas.width().saturating_sub(1);
    let right_start = end.saturating_sub(canvas::width(&right));
    canvas.spans(right_start..end, 0, &right);

    let mut parts = vec![span("dabble", theme.accent.bold())];
    if app.project.loaded {
        parts.push(span(&overview.project, theme.strong));
        parts.push(target::badge(overview, theme, canvas.width()));
        parts.extend(overview.traffic.label().map(|label| span(label, theme.warning)));
    }
    parts.extend(app.server_progress.map(|progress| target::progress(progress, theme)));
    parts.push(activity(app));
    // The name of the program gives way before the news does.
    let room = right_start.saturating_sub(GAP.len());
    let crowded = canvas::width(&join(parts.clone(), GAP, theme.text)) >= room && !right.is_empty();
    canvas.spans(1..room, 0, &join(parts.into_iter().skip(crowded.into()), GAP, theme.text));
}

fn activity(app: &App) -> Spans {
    let theme = app.themes.current();
    let spinner = status_mark(Status::Running, app.tick).0;
    match &app.run {
        _ if app.waiting.is_some() => {
            span(" waiting for the database ", theme.warning.reversed().bold())
        }
        Some(run) => vec![
            (format!("{spinner} running {}/{}", run.done.min(run.steps), run.steps), theme.accent),
            (format!("{GAP}{}", run.cause), theme.muted),
        ],
        None if !app.jobs.steps.is_empty() => super::runs::activity(app),
        None if app.is_exporting => span(format!("{spinner} exporting"), theme.accent),
        None if app.is_querying() => span(format!("{spinner} querying"), theme.accent),
        None if app.project.loaded => span("● live", theme.success),
        None => span("reading the project…", theme.muted),
    }
}

fn tally(summary: &Summary, theme: &Theme) -> Spans {
    let counts = [
        ("", summary.built, " built", theme.text),
        ("✔ ", summary.passed, "", theme.success),
        ("▲ ", summary.warned, "", theme.warning),
        ("✘ ", summary.failed + summary.errors, "", theme.error),
        ("⊘ ", summary.skipped, "", theme.muted),
    ];
    let counts = (counts.into_iter().filter(|(_, count, ..)| *count > 0)).map(
        |(glyph, count, word, style)| {
            span(format!("{glyph}{}{word}", text::count(count as u64)), style)
        },
    );
    let cancelled = summary.cancelled.then(|| span("cancelled", theme.warning));
    let time = span(text::duration(summary.elapsed), theme.muted);
    join(cancelled.into_iter().chain(counts).chain([time]), GAP, theme.text)
}

pub fn hint(theme: &Theme, (key, word): (&str, &str)) -> Spans {
    vec![(key.to_owned(), theme.accent.bold()), (format!(" {word}"), theme.muted)]
}

/// Any notice, then as many keys as fit. Help keeps its place on the right.
pub fn footer(app: &App, canvas: &mut Canvas) {
    let theme = app.themes.current();
    let mut hints = app.hints();
    if app.layers.last().is_some_and(|layer| matches!(layer.content, Content::Prompt(_))) {
        return;
    }
    let mut end = canvas.width().saturating_sub(1);
    if let Some(help) = hints.pop_if(|(key, _)| Some(*key) == app.key_for(Command::Help)) {
        let help = hint(theme, help);
        let start = end.saturating_sub(canvas::width(&help));
        canvas.spans(start..end, 0, &help);
        end = start.saturating_sub(GAP.len());
    }
    let mut x = 1;
    if let Some(notice) = notice(app) {
        x = canvas.spans(x..end, 0, &notice) + GAP.len();
    }
    for spans in hints.into_iter().map(|it| hint(theme, it)) {
        if x + canvas::width(&spans) > end {
            break;
        }
        x = canvas.spans(x..end, 0, &spans) + GAP.len();
    }
}

fn notice(app: &App) -> Option<Spans> {
    let theme = app.themes.current();
    if let Some((text, tone)) = &app.notice {
        return Some(span(text, theme.tone(*tone)));
    }
    if let Some(holder) = &app.waiting {
        return Some(span(format!("▲ {holder}"), theme.warning));
    }
    let review = hint(theme, (app.key_for(Command::ReviewConsent)?, "review"));
    Some(join([span("▲ A save needs your consent:", theme.warning), review], " ", theme.text))
}

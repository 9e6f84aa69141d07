//! Draws the Tests, Problems and Log tabs.

use super::canvas::{Canvas, join};
use super::{Trim, mark, mark_row, span};
use crate::engine::protocol::{NodeState, Status};
use crate::ui::app::App;
use crate::ui::parts::{prose, text};
use crate::ui::project::{status_mark, status_name};

/// The columns for a test's time, with the gap before it.
const TIME: usize = 7;
/// Tests and their outcomes stay within reach of each other in a wide pane.
const WIDEST_LIST: usize = 100;

pub fn tests(app: &App, canvas: &mut Canvas, focused: bool) -> Trim {
    let (theme, project, results) = (app.themes.current(), &app.project, &app.results);
    let name = |node: usize| &project.node(node).name;
    if results.tests.is_empty() {
        let message = app.subject.map(|node| format!("{} has no tests.", name(node)));
        canvas.placeholder(&message.unwrap_or_default(), theme);
        return Trim::default();
    }
    let end = canvas.width().min(WIDEST_LIST).saturating_sub(1);
    let visible = results.tests.cursor.visible();
    let shown = results.tests.all(project).enumerate().take(visible.end).skip(visible.start);
    for (y, (at, test)) in shown.enumerate() {
        let state = project.state(test);
        let (glyph, style) = mark(app, test);
        canvas.put(1, y, glyph, style);
        canvas.put_right(
            end,
            y,
            &state.elapsed.map(text::duration).unwrap_or_default(),
            theme.faint,
        );
        let tone = theme.tone(status_mark(state.status, 0).1);
        let name_end = canvas.put_right(end.saturating_sub(TIME), y, &outcome(state), tone);
        let owner = project.subject(test).filter(|_| at >= results.tests.own.len());
        let owner = owner.map(|owner| span(format!("on {}", name(owner)), theme.muted));
        let label = join([span(name(test), theme.text)].into_iter().chain(owner), " ", theme.text);
        canvas.spans(3..name_end.saturating_sub(1), y, &label);
        if focused && at == results.tests.cursor.at {
            mark_row(app, canvas, y, focused);
        }
    }

    let (own, elsewhere) = (&results.tests.own, results.tests.elsewhere);
    let passed = own.iter().filter(|&&test| project.state(test).status == Status::Ok).count();
    let facts = [
        (!own.is_empty()).then(|| span(format!("{passed} of {} passed", own.len()), theme.muted)),
        (elsewhere > 0).then(|| span(format!("{elsewhere} failing elsewhere"), theme.error)),
    ];
    Trim {
        left: app.subject.map(|node| span(name(node), theme.muted)).unwrap_or_default(),
        right: join(facts.into_iter().flatten(), " · ", theme.faint),
        caret: None,
    }
}

fn outcome(state: &NodeState) -> String {
    match (state.status, state.rows) {
        (Status::Fail | Status::Warn, Some(rows)) => text::counted(rows, "failure"),
        (Status::Ok, _) => "passed".to_owned(),
        (Status::Unbuilt, _) => "not run".to_owned(),
        (Status::Error, _) => "error".to_owned(),
        (status, _) => status_name(status).to_owned(),
    }
}

/// A short list, above all that its current problem has to say.
pub fn problems(app: &App, canvas: &mut Canvas, focused: bool) -> Trim {
    let (theme, problems, cursor) =
        (app.themes.current(), &app.project.problems, app.results.problem_cursor);
    if problems.is_empty() {
        canvas.placeholder("No problems.", theme);
        return Trim::default();
    }
    for (y, at) in cursor.visible().enumerate() {
        let problem = &problems[at].diagnostic;
        let (glyph, tone) = prose::severity(problem);
        let mut spans = span(glyph, theme.tone(tone));
        spans.extend(problem.location.iter().map(|place| (format!("{place}  "), theme.muted)));
        spans.push((text::first_line(&problem.message).to_owned(), theme.text));
        canvas.spans(1..canvas.width(), y, &spans);
        if at == cursor.at {
            mark_row(app, canvas, y, focused);
        }
    }
    let y = cursor.visible().len();
    canvas.put(1, y, &"─".repeat(canvas.width().saturating_sub(2)), theme.border);
    canvas.prose(y + 1, &app.results.explanation, theme);
    Trim {
        right: span(format!("{} of {}", cursor.at + 1, problems.len()), theme.muted),
        ..Trim::default()
    }
}

pub fn log(app: &App, canvas: &mut Canvas) -> Trim {
    let (theme, log) = (app.themes.current(), &app.results.log);
    let lines = log.lines((canvas.width(), canvas.height()));
    if lines.is_empty() {
        canvas.placeholder("Nothing has run yet.", theme);
    }
    canvas.prose(0, &lines, theme);
    let right = (log.below > 0).then(|| span(format!("↓ {} newer", log.below), theme.muted));
    Trim { right: right.unwrap_or_default(), ..Trim::default() }
}

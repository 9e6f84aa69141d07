//! Draws the Runs tab, and what the tree and the header say of jobs.

use super::canvas::{Canvas, Spans, join};
use super::{Trim, mark_row, span};
use crate::engine::protocol::{JobState, RunStatus, Status};
use crate::ui::app::App;
use crate::ui::panes::results::run_mark;
use crate::ui::parts::text;
use crate::ui::project::status_mark;
use crate::ui::settings::theme::Tone;

pub fn draw(app: &App, canvas: &mut Canvas, focused: bool) -> Trim {
    let (theme, runs) = (app.themes.current(), &app.results.runs);
    for (y, at) in runs.cursor().visible().enumerate() {
        let spans = runs.entries[at].spans.iter().map(|(it, tone)| (it.clone(), theme.tone(*tone)));
        canvas.spans(1..canvas.width().saturating_sub(1), y, &spans.collect::<Vec<_>>());
        if focused && at == runs.cursor().at {
            mark_row(app, canvas, y, focused);
        }
    }
    let Some(opened) = &runs.opened else {
        if runs.list.as_ref().is_some_and(Vec::is_empty) {
            canvas.placeholder("Nothing has run yet.", theme);
        }
        let right = schedules_state(app).map(|(state, tone)| span(state, theme.tone(tone)));
        return Trim { right: right.unwrap_or_default(), ..Trim::default() };
    };
    let Some(run) = runs.current() else { return Trim::default() };
    if runs.entries.is_empty() && opened.shows_log {
        canvas.placeholder("It logged nothing.", theme);
    } else if runs.entries.is_empty() && run.ending.status != RunStatus::Running {
        canvas.placeholder("It ran no nodes.", theme);
    }
    let (head, status) = (&run.head, run.ending.status);
    let resumes = head.resumes.map(|id| format!(" · resumes {id}")).unwrap_or_default();
    let page = if opened.shows_log { "log of run" } else { "run" };
    let facts = [
        span(status.name(), theme.tone(run_mark(status).1)),
        span(text::duration(runs.elapsed(run)), theme.muted),
    ];
    Trim {
        left: span(format!("{page} {} · {}{resumes}", head.id, head.title), theme.muted),
        right: join(facts, " · ", theme.faint),
        caret: None,
    }
}

/// A job's glyph in the tree: how its last run went.
pub fn job_mark(job: &JobState) -> (&'static str, Tone) {
    job.last.map_or(status_mark(Status::Unbuilt, 0), |(_, status)| run_mark(status))
}

/// When it will next be run from here.
pub fn next_time(app: &App, job: &JobState) -> Option<(String, Tone)> {
    let left = match job.next_in.filter(|_| app.jobs.serves_schedules)?.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ 60..6000 => format!("{}m", seconds / 60),
        seconds @ 6000..172_800 => format!("{}h", (seconds + 1800) / 3600),
        seconds => format!("{}d", seconds / 86_400),
    };
    Some((format!("in {left}"), Tone::Accent))
}

pub fn schedules_state(app: &App) -> Option<(String, Tone)> {
    let (state, tone) = match app.jobs.serves_schedules {
        true => ("schedules on", Tone::Success),
        false => ("schedules off", Tone::Faint),
    };
    app.project.jobs.iter().any(|job| job.schedule.is_some()).then(|| (state.to_owned(), tone))
}

/// For the header, while a job is between runs of nodes.
pub fn activity(app: &App) -> Spans {
    let (theme, spinner) = (app.themes.current(), status_mark(Status::Running, app.tick).0);
    let steps = app.jobs.steps.iter().map(|(job, step)| format!("{job} · {step}"));
    span(format!("{spinner} {}", steps.collect::<Vec<_>>().join(", ")), theme.accent)
}

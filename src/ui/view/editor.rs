//! Draws the Editor pane: numbered, coloured lines, with each problem on the line at fault.

use ratatui::layout::{Position, Rect};

use super::canvas::{Canvas, join};
use super::{Trim, span};
use crate::diagnostic::{Diagnostic, Location, underline};
use crate::engine::protocol::Candidate;
use crate::ui::app::App;
use crate::ui::command::Ask;
use crate::ui::panes::editor::document::cells;
use crate::ui::panes::editor::highlight::colours_for;
use crate::ui::panes::editor::{Buffer, Origin, search};
use crate::ui::parts::{prose, text};
use crate::ui::popups::{Content, Layer};
use crate::ui::settings::theme::Theme;

const WIDEST_LABEL: usize = 36;
const WIDEST_DETAIL: usize = 28;

pub fn draw(app: &App, pane: &mut Canvas, focused: bool) -> Trim {
    draw_compiled(app, &mut pane.window((app.source_width(), 0), (0, 0)));
    let source = &mut pane.left(app.source_width());
    draw_steps(app, source);
    let canvas = &mut source.window((app.step_gutter(), 0), (0, 0));
    let theme = app.themes.current();
    let Some(buffer) = app.editor.active().filter(|it| it.origin != Origin::Loading) else {
        return Trim::default();
    };
    if let Origin::Unreadable(error) = &buffer.origin {
        let room = canvas.width().saturating_sub(prose::MARGINS);
        canvas.prose(0, &prose::diagnostic(error, room), theme);
        return Trim::default();
    }

    let document = &buffer.document;
    let (problems, (row, column), gutter) =
        (problems(app, buffer), document.cursor(), document.gutter());
    let is_finding = |layer: &Layer| match &layer.content {
        Content::Prompt(prompt) => matches!(prompt.ask, Ask::Search | Ask::Replace),
        _ => false,
    };
    let needle = if app.layers.iter().any(is_finding) { &app.editor.needle } else { "" };
    // A message that has no room beside its line, or whose line is out of view, goes in the border.
    let mut unsaid = problems.first().map(|&(_, problem)| problem);
    for (y, at) in (document.scroll.1..document.lines().len()).take(canvas.height()).enumerate() {
        let current = focused && at == row;
        if current {
            canvas.tint(canvas.columns(), y, theme.current_line);
        }
        let problem = problems.iter().find(|(row, _)| *row == at).map(|&(_, problem)| problem);
        let mut number = if current { theme.text } else { theme.faint };
        if let Some((glyph, tone)) = problem.map(prose::severity) {
            number = theme.tone(tone);
            canvas.put(0, y, glyph, number);
        }
        canvas.put_right(gutter - 2, y, &(at + 1).to_string(), number);
        let text = &mut canvas.window((gutter, 0), document.scroll);
        let end = draw_line(theme, text, buffer, at, problem, needle);
        if let Some(problem) = problem
            && annotate(theme, text, end, at, problem)
        {
            unsaid.take_if(|unsaid| *unsaid == problem);
        }
    }

    let left = match unsaid {
        _ if buffer.conflict => span("▲ changed on disk", theme.warning),
        Some(problem) => {
            let (glyph, tone) = prose::severity(problem);
            span(format!("{glyph}{}", text::first_line(&problem.message)), theme.tone(tone))
        }
        None if buffer.is_scratch() => Vec::new(),
        None => span(&*buffer.path, theme.faint),
    };
    let mode = app.editor.vim.as_ref().map(|vim| {
        span(format!("{} {}", vim.pending, vim.mode_name()).trim_start(), theme.accent.bold())
    });
    let place = span(format!("{}:{}", row + 1, column + 1), theme.muted);
    let right = focused.then(|| join(mode.into_iter().chain([place]), " ", theme.text));
    let caret = canvas.window((gutter, 0), document.scroll).position(document.cursor_x(), row);
    Trim { left, right: right.unwrap_or_default(), caret: caret.filter(|_| focused) }
}

/// Each step's rows and time beside its first line, and a mark beside each join in doubt.
fn draw_steps(app: &App, canvas: &mut Canvas) {
    let Some((trail, buffer)) = app.steps().zip(app.editor.active()) else { return };
    let (theme, gutter) =
        (app.themes.current(), &mut canvas.window((0, 0), (0, buffer.document.scroll.1)));
    let row = |location: &Option<Location>| {
        location
            .as_ref()
            .filter(|at| at.file == buffer.path)?
            .line?
            .checked_sub(1)
            .map(|row| row as usize)
    };
    for (at, stop) in trail.stops.iter().enumerate() {
        let measured = stop
            .rows
            .zip(stop.elapsed)
            .map(|(rows, time)| format!("{} {:>6}", text::short_count(rows), text::duration(time)));
        if let Some(row) = row(&stop.location) {
            gutter.put_right(
                app.step_gutter(),
                row,
                measured.as_deref().unwrap_or("⋯"),
                if at == trail.at { theme.accent.bold() } else { theme.muted },
            );
        }
        for (doubt, row) in
            stop.doubts.iter().filter_map(|doubt| Some((doubt, row(&doubt.location)?)))
        {
            let (glyph, tone) = prose::severity(doubt);
            gutter.put(0, row, glyph, theme.tone(tone));
        }
    }
}

/// The problems in a buffer with their rows, except on lines that have been edited since.
fn problems<'a>(app: &'a App, buffer: &'a Buffer) -> Vec<(usize, &'a Diagnostic)> {
    let place = |problem: &'a Diagnostic| {
        let location = problem.location.as_ref().filter(|location| location.file == buffer.path)?;
        Some((location.line?.checked_sub(1)? as usize, problem))
    };
    let saved = app.project.problems.iter().filter_map(|problem| place(&problem.diagnostic));
    let run = buffer.query_error.iter().filter_map(place);
    let verdict = buffer.verdict().filter(|_| buffer.dirty || buffer.is_scratch());
    // A word that is being completed is not wrong yet.
    let is_completing = app.editor.completion.as_ref().is_some_and(|it| it.chosen().is_some());
    let checked = verdict.flatten().filter(|_| !is_completing);
    let checked = checked.map(|it| place(it).unwrap_or((buffer.document.cursor().0, it)));
    let saved = saved.filter(|&(row, _)| verdict.is_none() && buffer.is_as_saved(row));
    run.chain(checked).chain(saved).collect()
}

/// The compiled SQL, with the counterpart of the cursor's line beside that line.
fn draw_compiled(app: &App, canvas: &mut Canvas) {
    let theme = app.themes.current();
    let Some((compiled, source)) = app.editor.compiled.as_ref().zip(app.editor.active()) else {
        return;
    };
    (0..canvas.height()).for_each(|y| _ = canvas.put(0, y, "│", theme.border));
    let (lines, document) = (compiled.buffer.document.lines(), &source.document);
    if lines == [""] {
        return canvas.placeholder("Nothing compiled", theme);
    }
    let row = document.cursor().0;
    let top = compiled
        .counterpart(document.lines(), row)
        .saturating_sub(row.saturating_sub(document.scroll.1));
    let top = top.saturating_add_signed(compiled.offset).min(lines.len() - 1);
    let text = &mut canvas.window((2, 0), (document.scroll.0, top));
    let is_outdated = source.verdict().is_some_and(|it| it.is_some_and(Diagnostic::is_error));
    for row in text.rows().take_while(|row| *row < lines.len()) {
        draw_line(theme, text, &compiled.buffer, row, None, "");
        if is_outdated {
            text.tint(text.columns(), row, theme.faint);
        }
    }
}

/// The list hangs from the word at the `caret`, or stands on it where there is no room below.
pub fn draw_completions(app: &App, screen: &mut ratatui::buffer::Buffer, caret: Position) {
    let theme = app.themes.current();
    let Some((open, buffer)) = app.editor.completion.as_ref().zip(app.editor.active()) else {
        return;
    };
    let shown: Vec<_> = open.cursor.visible().filter_map(|at| Some((at, open.get(at)?))).collect();
    let widest = |text: fn(&Candidate) -> &str, most: usize| {
        shown.iter().map(|(_, it)| text::width(text(it))).max().unwrap_or_default().min(most)
    };
    let labels = widest(|it| &it.label, WIDEST_LABEL);
    let width = (labels + widest(|it| &it.detail, WIDEST_DETAIL) + 4) as u16;
    let (typed, height) =
        (buffer.document.cursor().1.saturating_sub(open.start.1), shown.len() as u16);
    let x = caret.x.saturating_sub(typed as u16).saturating_sub(1);
    let fits_below = caret.y + height < app.geometry.body.bottom();
    let y = if fits_below { caret.y + 1 } else { caret.y.saturating_sub(height) };
    let area = Rect::new(x.min(screen.area.width.saturating_sub(width)), y, width, height);
    let canvas = &mut Canvas::new(screen, area);
    canvas.clear(theme.popup.patch(theme.marked).not_underlined());
    for (y, (at, candidate)) in shown.into_iter().enumerate() {
        canvas.spans(1..labels + 1, y, &span(&candidate.label, theme.text));
        canvas.spans(
            labels + 3..canvas.width().saturating_sub(1),
            y,
            &span(&candidate.detail, theme.muted),
        );
        if at == open.cursor.at {
            canvas.tint(canvas.columns(), y, theme.cursor);
        }
    }
}

/// Returns the column after the line, or after as much of it as is in view.
fn draw_line(
    theme: &Theme,
    canvas: &mut Canvas,
    buffer: &Buffer,
    row: usize,
    problem: Option<&Diagnostic>,
    needle: &str,
) -> usize {
    let lines = buffer.document.lines();
    let (line, colours) = (&lines[row], colours_for(&buffer.colours, lines, row));
    let selection = buffer.document.selection().unwrap_or_default();
    let at_fault = problem.and_then(|problem| {
        let bytes = underline(line, problem.location.as_ref()?.column);
        Some((bytes, theme.tone(prose::severity(problem).1).underlined()))
    });
    let matches = if needle.is_empty() { Vec::new() } else { search::in_line(line, needle) };
    let (visible, mut end) = (canvas.columns(), 0);
    for cell in cells(line, |cell| cell.x.start < visible.end) {
        let token = colours.and_then(|colours| colours.token_at(cell.bytes.start));
        let style = match &at_fault {
            Some((bytes, style)) if bytes.contains(&cell.bytes.start) => *style,
            _ => token.map_or(theme.text, |token| theme.token(token)),
        };
        if &line[cell.bytes.clone()] != "\t" {
            canvas.put(cell.x.start, row, &line[cell.bytes], style);
        }
        end = cell.x.end;
        if selection.contains(&(row, cell.column)) {
            canvas.tint(cell.x, row, if needle.is_empty() { theme.selected } else { theme.cursor });
        } else if matches.iter().any(|found| found.contains(&cell.column)) {
            canvas.tint(cell.x, row, theme.selected);
        }
    }
    if selection.contains(&(row, usize::MAX)) {
        canvas.tint(end..end + 1, row, theme.selected);
    }
    end
}

/// Puts a problem's message after its line if it fits there, and says whether it did.
fn annotate(
    theme: &Theme,
    canvas: &mut Canvas,
    end: usize,
    row: usize,
    problem: &Diagnostic,
) -> bool {
    let message = format!("  ◂ {}", text::first_line(&problem.message));
    let fits = end >= canvas.columns().start && end + text::width(&message) <= canvas.columns().end;
    if fits {
        canvas.put(end, row, &message, theme.tone(prose::severity(problem).1).italic());
    }
    fits
}

//! Draws the Editor pane: numbered, coloured lines, with each problem on the line at fault.

use super::canvas::Canvas;
use super::{Trim, span};
use crate::diagnostic::{Diagnostic, underline};
use crate::ui::app::App;
use crate::ui::editor::document::cells;
use crate::ui::editor::highlight::colours_for;
use crate::ui::editor::{Buffer, Origin};
use crate::ui::theme::Theme;
use crate::ui::{prose, text};

pub fn draw(app: &App, canvas: &mut Canvas, focused: bool) -> Trim {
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
        let end = draw_line(theme, text, buffer, at, problem);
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
    let right = focused.then(|| span(format!("{}:{}", row + 1, column + 1), theme.muted));
    let caret = canvas.window((gutter, 0), document.scroll).position(document.cursor_x(), row);
    Trim { left, right: right.unwrap_or_default(), caret: caret.filter(|_| focused) }
}

/// The problems in a buffer with their rows, except on lines that have been edited since.
fn problems<'a>(app: &'a App, buffer: &'a Buffer) -> Vec<(usize, &'a Diagnostic)> {
    let place = |problem: &'a Diagnostic| {
        let location = problem.location.as_ref().filter(|location| location.file == buffer.path)?;
        Some((location.line?.checked_sub(1)? as usize, problem))
    };
    let saved = app.project.problems.iter().filter_map(|problem| place(&problem.diagnostic));
    let run = buffer.query_error.iter().filter_map(place);
    run.chain(saved.filter(|&(row, _)| buffer.is_as_saved(row))).collect()
}

/// Returns the column after the line, or after as much of it as is in view.
fn draw_line(
    theme: &Theme,
    canvas: &mut Canvas,
    buffer: &Buffer,
    row: usize,
    problem: Option<&Diagnostic>,
) -> usize {
    let lines = buffer.document.lines();
    let (line, colours) = (&lines[row], colours_for(&buffer.colours, lines, row));
    let selection = buffer.document.selection().unwrap_or_default();
    let at_fault = problem.and_then(|problem| {
        let bytes = underline(line, problem.location.as_ref()?.column);
        Some((bytes, theme.tone(prose::severity(problem).1).underlined()))
    });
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

//! Draws a chart, with its legend on the first line.

use jiff::Timestamp;
use ratatui::symbols::Marker;
use ratatui::widgets::{self, Axis, Dataset, GraphType};

use super::canvas::{Canvas, join};
use super::span;
use crate::engine::protocol::{Chart, Form, Series};
use crate::ui::panes::results::bar;
use crate::ui::parts::text;
use crate::ui::settings::theme::Theme;

const DAY: f64 = 86_400.0;

pub fn draw(theme: &Theme, canvas: &mut Canvas, chart: &Chart, ascii: bool) {
    let colours = [theme.accent, theme.warning, theme.success, theme.error];
    let title = span(format!("{} by {}", chart.y, chart.x), theme.strong);
    let needs_key = |series: &Series| chart.form != Form::Bar && series.name != chart.y;
    let keys = chart.series.iter().zip(colours).filter(|(series, _)| needs_key(series));
    let keys = keys.map(|(series, colour)| {
        vec![("● ".to_owned(), colour), (series.name.clone(), theme.muted)]
    });
    canvas.spans(1..canvas.width(), 0, &join([title].into_iter().chain(keys), "   ", theme.text));
    let plot = &mut canvas.window((1, 1), (0, 0));
    if chart.series.is_empty() {
        return plot.placeholder("There is nothing to draw.", theme);
    }
    if chart.form == Form::Bar {
        return bars(theme, plot, chart);
    }
    let datasets = chart.series.iter().zip(colours).map(|(series, colour)| {
        let is_line = chart.form == Form::Line && series.points.len() > 1;
        let marker = if ascii || !is_line && series.points.len() < 200 {
            Marker::Dot
        } else {
            Marker::Quadrant
        };
        Dataset::default()
            .data(&series.points)
            .style(colour)
            .marker(marker)
            .graph_type(if is_line { GraphType::Line } else { GraphType::Scatter })
    });
    let axis = |value: fn(&(f64, f64)) -> f64, is_time: bool| {
        let values = chart.series.iter().flat_map(|series| &series.points).map(value);
        let (low, high) = values
            .fold((f64::MAX, f64::MIN), |(low, high), value| (low.min(value), high.max(value)));
        let margin = if low < high {
            0.0
        } else if is_time {
            DAY
        } else {
            1.0
        };
        let (low, high) = (low - margin, high + margin);
        let label = |at| if is_time { moment(at, high - low) } else { number(at) };
        Axis::default()
            .bounds([low, high])
            .labels([low, low.midpoint(high), high].map(label))
            .style(theme.muted)
    };
    let drawn = widgets::Chart::new(datasets.collect())
        .style(theme.base)
        .x_axis(axis(|it| it.0, chart.is_over_time))
        .y_axis(axis(|it| it.1, false));
    plot.left(plot.width().saturating_sub(1)).widget(drawn);
}

fn bars(theme: &Theme, canvas: &mut Canvas, chart: &Chart) {
    let fitting = canvas.height().saturating_sub(usize::from(chart.series.len() > canvas.height()));
    let shown: Vec<_> = chart
        .series
        .iter()
        .take(fitting)
        .filter_map(|series| Some((&series.name, series.points.first()?.1)))
        .collect();
    let names =
        shown.iter().map(|(name, _)| text::width(name)).max().unwrap_or(0).min(canvas.width() / 3);
    let values = shown.iter().map(|(_, value)| number(*value).len()).max().unwrap_or(0);
    let longest = shown.iter().map(|(_, value)| value.abs()).fold(0.0, f64::max);
    let start = names + values + 3;
    for (y, (name, value)) in shown.iter().enumerate() {
        canvas.put(0, y, &text::fit(name, names), theme.text);
        canvas.put_right(start - 1, y, &number(*value), theme.muted);
        let bar = bar(value.abs() / longest, canvas.width().saturating_sub(start + 1));
        canvas.put(start, y, &bar, if *value < 0.0 { theme.error } else { theme.accent });
    }
    if chart.series.len() > fitting {
        canvas.put(0, fitting, &format!("… {} more", chart.series.len() - fitting), theme.faint);
    }
}

fn number(value: f64) -> String {
    let sign = if value < 0.0 { "-" } else { "" };
    match value.abs() {
        size if size >= 1e15 || size > 0.0 && size < 0.01 => format!("{value:.2e}"),
        size if size >= 1000.0 || size.fract() == 0.0 => {
            format!("{sign}{}", text::count(size.round() as u64))
        }
        _ => format!("{value:.2}"),
    }
}

/// In UTC, and with the time of day only if the axis is short enough for that to matter.
fn moment(seconds: f64, range: f64) -> String {
    let format = if range < 2.0 * DAY { "%Y-%m-%d %H:%M" } else { "%Y-%m-%d" };
    Timestamp::from_second(seconds as i64)
        .map_or_else(|_| number(seconds), |at| at.strftime(format).to_string())
}

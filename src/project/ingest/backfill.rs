//! The stretch of time, or of numbers, that a backfill covers, and the steps that it takes.

use std::fmt;

use jiff::Span;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::TimeWindow;

const MAX_STEPS: usize = 100_000;

/// From the first bound up to but not including the last.
#[derive(Clone, Debug)]
pub struct Backfill {
    /// `--from`, `--to` and `--step`, as they were written.
    pub written: (String, String, Option<String>),
    /// Where each step starts, and then where the last one ends.
    pub bounds: Bounds,
}

#[derive(Clone, Debug)]
pub enum Bounds {
    /// In UTC.
    Times(Vec<jiff::civil::DateTime>),
    Numbers(Vec<i64>),
}

impl Backfill {
    /// Without a `step` there is only one.
    pub fn parse(from: &str, to: &str, step: Option<&str>) -> Result<Self> {
        let bad_step = |example| {
            let step = step.unwrap_or_default();
            Diagnostic::error(format!("`{step}` is not a step from {from} to {to}")).hint(example)
        };
        let bounds = match (from.parse::<i64>(), to.parse::<i64>()) {
            (Ok(from), Ok(to)) => {
                let size = |text: &str| {
                    let size = text.parse::<i64>().ok().filter(|size| *size > 0);
                    size.ok_or_else(|| bad_step("write a whole number above 0"))
                };
                let size = step.map(size).transpose()?;
                Bounds::Numbers(cut(from, to, |n| from.checked_add(size?.checked_mul(n)?))?)
            }
            (Err(_), Err(_)) => {
                let (from, to) = (TimeWindow::parse_time(from)?, TimeWindow::parse_time(to)?);
                let span = |text: &str| {
                    let span = text.parse().ok().filter(|span: &Span| span.is_positive());
                    span.ok_or_else(|| bad_step("write 6h, 1d, 1w or 1mo"))
                };
                let span = step.map(span).transpose()?;
                // Each is reckoned from the first, so that a short month moves no later one.
                Bounds::Times(cut(from, to, |n| from.checked_add(span?.checked_mul(n).ok()?).ok())?)
            }
            _ => {
                return Err(Diagnostic::error(format!("{from} and {to} are not of one kind"))
                    .hint("give two dates or times, or two whole numbers"));
            }
        };
        Ok(Self { written: (from.to_owned(), to.to_owned(), step.map(str::to_owned)), bounds })
    }

    /// The whole of it, if it is a stretch of time.
    pub fn window(&self) -> Option<TimeWindow> {
        let Bounds::Times(times) = &self.bounds else { return None };
        Some(TimeWindow { start: *times.first()?, end: *times.last()? })
    }
}

/// `after` gives where a number of steps lead.
fn cut<T: Copy + Ord>(from: T, to: T, after: impl Fn(i64) -> Option<T>) -> Result<Vec<T>> {
    if from >= to {
        return Err(Diagnostic::error("`--from` must come before `--to`")
            .hint("`--to` itself is left out, so one day ends at the next day's date"));
    }
    let inner = (1..).map_while(after).take_while(|bound| *bound < to).take(MAX_STEPS);
    let bounds: Vec<_> = std::iter::once(from).chain(inner).chain([to]).collect();
    if bounds.len() > MAX_STEPS + 1 {
        return Err(Diagnostic::error(format!("that would take more than {MAX_STEPS} steps"))
            .hint("widen `--step`"));
    }
    Ok(bounds)
}

/// `2024-01-01 to 2024-02-01 by 1d`
impl fmt::Display for Backfill {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (from, to, step) = &self.written;
        write!(f, "{from} to {to}")?;
        step.iter().try_for_each(|step| write!(f, " by {step}"))
    }
}

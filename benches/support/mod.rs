//! What the cases share: projects on disk, a terminal, and the figures that they report.

mod project;
mod terminal;
pub mod workloads;

use std::time::Duration;

pub use self::project::{METER, Project, Usage, meter};
pub use self::terminal::Terminal;

pub type Result<T> = std::result::Result<T, Box<dyn std::error::Error>>;

const RUNS: usize = 3;

/// What was measured, and the figure as it is printed.
#[derive(Default)]
pub struct Figures(pub Vec<(String, String)>);

impl Figures {
    pub fn note(&mut self, what: &str, figure: impl ToString) {
        self.0.push((what.to_owned(), figure.to_string()));
    }

    pub fn time(&mut self, what: &str, time: Duration) {
        self.note(what, shown(time));
    }

    pub fn usage(&mut self, what: &str, usage: Usage) {
        self.note(what, format!("{}, {} MB", shown(usage.time), usage.peak_bytes >> 20));
    }
}

fn shown(time: Duration) -> String {
    match time.as_millis() {
        ..10 => format!("{:.1} ms", time.as_secs_f64() * 1000.0),
        milliseconds @ 10..1000 => format!("{milliseconds} ms"),
        _ => format!("{:.2} s", time.as_secs_f64()),
    }
}

/// The median of a few runs, each of which is told its number.
pub fn median<T: Ord>(run: impl FnMut(usize) -> Result<T>) -> Result<T> {
    let mut runs = (0..RUNS).map(run).collect::<Result<Vec<_>>>()?;
    runs.sort();
    Ok(runs.swap_remove(RUNS / 2))
}

//! Getting about in the `github` demo's tour.

use crate::Case;
use crate::support::{Figures, Project, Result, Terminal, median};

pub const CASES: &[Case] = &[Case { name: "Tour", unit: "steps in", sizes: &[10], measure: tour }];

/// The caption's row of dots, once this step has been played.
fn played(step: usize) -> String {
    format!("╰ {}○", "●".repeat(step))
}

fn tour(steps: usize, figures: &mut Figures) -> Result<()> {
    let project = Project::new()?;
    std::fs::remove_file(project.folder().join("dbt_project.yml"))?;
    project.run("demo github .")?;
    let mut screen = Terminal::open(&project)?;
    screen.shown_since(screen.launched, "● live")?;
    figures.time("Start", screen.time("@", &played(1))?);
    for (what, key, step) in [("Step back", "\x7f", steps - 1), ("Reset", "^", 1)] {
        let time = median(|_| {
            screen.prepare("^")?;
            screen.time(&" ".repeat(steps - 1), &played(steps))?;
            screen.time(key, &played(step))
        })?;
        figures.time(what, time);
    }
    Ok(())
}

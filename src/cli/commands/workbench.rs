//! Opening the workbench, and writing the projects to open it on.

use std::io::{self, IsTerminal};
use std::path::{Path, PathBuf};

use super::{Client, Outcome};
use crate::cli::Exit;
use crate::cli::printer::{Printer, count};
use crate::demo;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::headless::Verb;
use crate::engine::live;
use crate::ui;

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// Gives the demo's folder.
pub fn write_demo(
    name: &str,
    dir: Option<&Path>,
    reset: bool,
    printer: &Printer,
) -> Result<PathBuf> {
    let dir = dir.map_or_else(|| format!("{name}-demo").into(), Path::to_owned);
    let kept = demo::write(name, &dir, reset)?;
    let edits =
        format!(", with your edits to {} (`--reset` discards them)", count(kept as u64, "file"));
    printer.info(&format!(
        "The {name} demo is in {}{}",
        dir.display(),
        if kept > 0 { &edits } else { "" }
    ));
    Ok(dir)
}

impl Client<'_> {
    pub fn workbench(&self, build_first: bool) -> Outcome {
        let engine = live::start(self.options("build")?.0, build_first)?;
        if !has_terminal() {
            return Err(Diagnostic::error("the workbench needs a terminal")
                .hint("use `dabble build`, or see `dabble --help`")
                .into());
        }
        let outcome = ui::run(
            engine.requests,
            engine.events,
            ui::Options { theme: self.global.theme.clone() },
        );
        // If the engine panicked, the workbench has already said that it stopped.
        let _ = engine.thread.join();
        Ok(outcome.map(|()| Exit::Success)?)
    }

    pub fn demo(&self) -> Outcome {
        if has_terminal() { self.workbench(true) } else { self.run(Verb::Build) }
    }

    pub fn init(&self, dir: Option<&Path>) -> Outcome {
        let dir = dir.or(self.global.project_dir.as_deref());
        let name = demo::init(dir.unwrap_or(Path::new(".")))?;
        let enter = dir.map(|dir| format!("cd {} && ", dir.display())).unwrap_or_default();
        self.printer.info(&format!("Started the project `{name}`. Open it with: {enter}dabble"));
        Ok(Exit::Success)
    }
}

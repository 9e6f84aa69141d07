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
use crate::project::select::Selection;
use crate::ui;

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

/// A path as a shell must be given it.
fn shell_word(path: &Path) -> String {
    let text = path.to_string_lossy();
    if text.chars().all(|c| c.is_alphanumeric() || "_-./".contains(c)) {
        text.into_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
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
        let (options, _) = self.options("build")?;
        let engine = live::start(options, build_first, demo::advance)?;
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

    pub fn advance(&self, days: u32) -> Outcome {
        let engine = self.open("parse")?;
        self.printer.info(&demo::advance(&engine.project.globals.options.project_dir, days)?);
        Ok(Exit::Success)
    }

    /// Loads the data, and then writes and builds a model of what landed.
    fn init_from(&self, data: &str) -> Outcome {
        let dir = self.global.project_dir.as_deref().unwrap_or(Path::new("."));
        let name = demo::init_from(dir, data)?;
        crate::cli::setup::load_dot_env(self.global)?;
        self.printer.info(&format!("wrote sources/{name}.yml"));
        let only = |pattern| Selection { select: vec![pattern], ..Selection::default() };
        let (options, settings) = self.options("build")?;

        let engine = self.open_with(options.clone(), &settings)?;
        let loaded = engine.run(Verb::Ingest, &only(format!("source:{name}")))?;
        let exit = self.conclude(&engine, &loaded);
        let (Exit::Success, [load]) = (&exit, &loaded[..]) else { return Ok(exit) };
        let [model, yaml] = engine.write_staging_model(&load.node)?;
        self.printer.info(&format!("wrote {model} and {yaml}"));

        let engine = self.open_with(options, &settings)?;
        let exit =
            self.conclude(&engine, &engine.run(Verb::Build, &only(format!("path:{model}")))?);
        self.printer.info("Open the project with: dabble");
        Ok(exit)
    }

    pub fn init(&self, dir: Option<&Path>) -> Outcome {
        if let Some(data) = dir.filter(|argument| demo::is_data(argument)) {
            return self.init_from(&data.to_string_lossy());
        }
        let dir = dir.or(self.global.project_dir.as_deref());
        let name = demo::init(dir.unwrap_or(Path::new(".")))?;
        let enter = dir.map(|dir| format!("cd {} && ", shell_word(dir))).unwrap_or_default();
        self.printer.info(&format!("Started the project `{name}`. Open it with: {enter}dabble"));
        Ok(Exit::Success)
    }
}

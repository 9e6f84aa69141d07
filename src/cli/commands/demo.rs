//! Writing a demo, and the verbs that steer its stand-in.

use std::path::{Path, PathBuf};

use super::{Client, Outcome};
use crate::cli::Exit;
use crate::cli::printer::Printer;
use crate::demo;
use crate::diagnostic::Result;
use crate::formats::words::counted;
use crate::project::Mishap;

/// Gives the demo's folder.
pub fn write(name: &str, dir: Option<&Path>, reset: bool, printer: &Printer) -> Result<PathBuf> {
    let dir = dir.map_or_else(|| format!("{name}-demo").into(), Path::to_owned);
    let kept = demo::write(name, &dir, reset)?;
    let edits =
        format!(", with your edits to {} (`--reset` discards them)", counted(kept as u64, "file"));
    printer.info(&format!(
        "The {name} demo is in {}{}",
        dir.display(),
        if kept > 0 { &edits } else { "" }
    ));
    Ok(dir)
}

impl Client<'_> {
    pub fn advance(&self, days: u32) -> Outcome {
        let engine = self.open("parse")?;
        self.printer.info(&demo::advance(&engine.project.globals.options.project_dir, days)?);
        Ok(Exit::Success)
    }

    pub fn mishap(&self, mishap: Mishap) -> Outcome {
        let engine = self.open("parse")?;
        self.printer.info(&demo::cause(&engine.project.globals.options.project_dir, mishap)?);
        Ok(Exit::Success)
    }
}

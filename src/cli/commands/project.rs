//! `parse`, `deps` and `clean`.

use super::{Client, Outcome};
use crate::cli::Exit;
use crate::engine::headless;
use crate::formats::words::{counted, duration};
use crate::packages;

impl Client<'_> {
    pub fn parse(&self) -> Outcome {
        let engine = self.open("parse")?;
        engine.write_manifest()?;
        self.printer.info(&format!(
            "{} parsed in {}",
            counted(engine.project.nodes.len() as u64, "node"),
            duration(engine.elapsed())
        ));
        Ok(Exit::Success)
    }

    pub fn install_packages(&self, settings: packages::Settings) -> Outcome {
        let pinned = packages::install(self.options("deps")?.0, settings)?;
        for package in &pinned {
            self.printer.info(
                format!("{} {}", package.name, package.version.as_deref().unwrap_or_default())
                    .trim_end(),
            );
        }
        self.printer.info(&format!(
            "{} {}",
            counted(pinned.len() as u64, "package"),
            if settings.lock_only { "locked" } else { "installed" }
        ));
        Ok(Exit::Success)
    }

    pub fn clean(&self, also_outside: bool) -> Outcome {
        for path in headless::clean(self.options("clean")?.0, also_outside)? {
            self.printer.info(&format!("deleted {}", path.display()));
        }
        Ok(Exit::Success)
    }
}

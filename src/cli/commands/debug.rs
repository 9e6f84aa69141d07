//! `debug`.

use super::output::print;
use super::{Client, Outcome};
use crate::cli::Exit;
use crate::formats::words::counted;
use crate::project::PROFILES_FILE;

impl Client<'_> {
    /// Where `profiles.yml` is, or else the first place that it is looked for.
    pub fn print_profiles_dir(&self) -> Outcome {
        let folders = self.options("debug")?.0.profiles_dirs;
        let found = folders.iter().find(|folder| folder.join(PROFILES_FILE).exists());
        found.or(folders.first()).map_or(Ok(Exit::Success), |it| print(&it.to_string_lossy()))
    }

    pub fn debug(&self, only_connection: bool) -> Outcome {
        let describe = |text: &str| if only_connection { Ok(Exit::Success) } else { print(text) };
        let checked = self.open("debug").and_then(|engine| {
            let (project, target) = (&engine.project, engine.project.globals.target());
            let profiles = target
                .file
                .as_ref()
                .map_or("no profiles.yml".into(), |file| file.to_string_lossy());
            let (database, schema) = target.warehouse.home();
            describe(&format!(
                "project     {} in {}",
                project.name(),
                project.globals.options.project_dir.display()
            ))?;
            describe(&format!(
                "nodes       {}, in {}",
                project.nodes.len(),
                counted(project.globals.packages.len() as u64, "package")
            ))?;
            describe(&format!("profile     {} ({profiles})", target.profile))?;
            describe(&format!(
                "target      {}: {database}.{schema}, {}",
                target.name,
                counted(target.threads as u64, "thread")
            ))?;
            describe(&format!("address     {}", target.warehouse.address()))?;
            print(&format!(
                "connection  ok: {} {}",
                target.warehouse.dialect().name,
                engine.check_connection()?
            ))
        });
        // Finding a fault is this command's result, not a failure to start.
        Ok(checked.unwrap_or_else(|stopped| {
            stopped.0.iter().for_each(|error| self.printer.diagnostic(error));
            Exit::NodeFailed
        }))
    }
}

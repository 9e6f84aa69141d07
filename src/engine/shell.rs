//! The user's own commands, which have the database to themselves.

use std::time::Duration;

use super::database::Database;
use super::history::RunId;
use crate::diagnostic::Result;
use crate::process;
use crate::project::Globals;
use crate::warehouse::{Cancel, DATABASE_VARIABLE};

pub struct ShellCommand<'a> {
    /// As `sh` reads it, in the project's folder.
    pub line: &'a str,
    /// What errors call it. The line itself may hold a secret.
    pub name: &'a str,
    pub run_id: Option<RunId>,
    pub timeout: Option<Duration>,
}

impl ShellCommand<'_> {
    /// Waits until no connection is open, the caller's included, and nothing may be building.
    pub(super) fn run(
        &self,
        globals: &Globals,
        database: &Database,
        cancel: &Cancel,
        say: &mut dyn FnMut(String),
    ) -> Result<()> {
        let loan = database.patiently(cancel, || database.warehouse.lend())?;
        let (folder, mut command) = (&globals.options.project_dir, process::shell(self.line));
        command
            .current_dir(folder)
            .env("DABBLE_PROJECT_DIR", folder)
            .env("DABBLE_RUN_ID", self.run_id.unwrap_or(0).to_string())
            .env("DABBLE_TARGET", &*globals.target().name)
            .env("DABBLE_SCHEMA", database.warehouse.home().1);
        match &loan.file {
            Some(file) => command.env(DATABASE_VARIABLE, file),
            None => command.env_remove(DATABASE_VARIABLE),
        };
        let status = process::run(command, self.timeout, cancel, say);
        database.catalog.forget();
        process::require_success(self.name, status?)
    }
}

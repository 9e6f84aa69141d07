//! From arguments and the environment to the options that the engine takes.

use std::env;
use std::path::{Path, PathBuf};

use crate::diagnostic::{Diagnostic, Location, Result};
use crate::engine::arguments::{Global, resolve};
use crate::engine::headless::Settings;
use crate::formats::text;
use crate::project::{Flags, Options, PROJECT_FILE};

const DOT_ENV: &str = ".env";

pub fn project_dir(global: &Global) -> Result<PathBuf> {
    let here = resolve(global.project_dir.as_deref().unwrap_or(Path::new(".")))?;
    let above = here
        .ancestors()
        .filter(|_| global.project_dir.is_none())
        .find(|folder| folder.join(PROJECT_FILE).exists());
    Ok(above.unwrap_or(&here).to_owned())
}

/// Sets the variables of the project's `.env` that are not set already. False if it has none.
pub fn load_dot_env(global: &Global) -> Result<bool> {
    let path = project_dir(global)?.join(DOT_ENV);
    if !path.is_file() {
        return Ok(false);
    }
    let text = text::read(&path, DOT_ENV)?;
    dotenvy::from_read(text.as_bytes()).map(|()| true).map_err(|error| {
        // The line itself may hold a secret, so only its number is given.
        let line = match &error {
            dotenvy::Error::LineParse(line, _) => {
                text.find(line.trim()).map(|at| text::line_of(&text, at))
            }
            _ => None,
        };
        let place = Location { line, ..Location::file(DOT_ENV) }.to_string();
        Diagnostic::error(format!("{place} cannot be read as NAME=value"))
            .hint("put quotes around a value that holds spaces")
    })
}

/// Also moves into the project's folder, against which relative paths in SQL and profiles resolve.
pub fn options(global: &Global, which: &str, own: Flags) -> Result<(Options, Settings)> {
    let project_dir = project_dir(global)?;
    let near = [project_dir.clone(), resolve(Path::new("."))?];
    let usual = Options {
        project_dir,
        profiles_dirs: near.into_iter().chain(env::home_dir().map(|it| it.join(".dbt"))).collect(),
        mishaps: Some(crate::demo::cause),
        stand_ins: Some(crate::demo::start_stand_in),
        ..Options::default()
    };
    let (options, settings) = global.apply(which, own, usual, Settings::default())?;
    // If there is no such folder, loading the project will say so.
    let _ = env::set_current_dir(&options.project_dir);
    Ok((options, settings))
}

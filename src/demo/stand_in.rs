//! The built-in servers behind `demo://`, and the clock that they go by.

use std::any::Any;
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::github::GitHub;
use super::server::Server;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;

/// In the project's folder. Without it, it is day 0.
pub const CLOCK_FILE: &str = ".dabble-demo-clock";
const VERSION: u32 = 1;
const LAST_DAY: u32 = 1000;

#[derive(Serialize, Deserialize)]
struct Clock {
    version: u32,
    day: u32,
}

fn today(project_dir: &Path) -> Result<u32> {
    let path = project_dir.join(CLOCK_FILE);
    if !fs::exists(&path).unwrap_or(true) {
        return Ok(0);
    }
    match serde_json::from_str(&text::read(&path, CLOCK_FILE)?) {
        Ok(Clock { version: VERSION, day: day @ ..=LAST_DAY }) => Ok(day),
        _ => Err(Diagnostic::error(format!("{CLOCK_FILE} cannot be read"))
            .hint("delete it to go back to day 0")),
    }
}

/// Moves the clock on, and says what happened in the meantime.
pub fn advance(project_dir: &Path, days: u32) -> Result<String> {
    let before = today(project_dir)?;
    let day = before.saturating_add(days).min(LAST_DAY);
    let clock = serde_json::json!(Clock { version: VERSION, day });
    text::replace(&project_dir.join(CLOCK_FILE), clock.to_string().as_bytes())?;
    Ok(format!("It is day {day} at the stand-in: {}", GitHub::on(day).news_since(before)))
}

pub fn start(name: &str, project_dir: &Path) -> Result<(String, Box<dyn Any + Send>)> {
    if name != "github" {
        return Err(Diagnostic::error(format!("there is no stand-in named `{name}`"))
            .hint("use demo://github"));
    }
    let mut github = GitHub::on(today(project_dir)?);
    let server = Server::start(move |url| github.answer(url))
        .map_err(|error| Diagnostic::error(format!("could not start the stand-in: {error}")))?;
    Ok((server.url(), Box::new(server)))
}

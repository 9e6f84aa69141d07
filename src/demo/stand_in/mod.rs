//! The built-in servers behind `demo://`, and the clock that they go by.

mod github;
mod tennis;

use std::any::Any;
use std::fs;
use std::path::{Path, PathBuf};

use reqwest::Url;
use serde::{Deserialize, Serialize};

use self::github::GitHub;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::Mishap;
use crate::server::{Answer, Server};

/// In the project's folder. Without it, it is day 0.
pub const CLOCK_FILE: &str = ".dabble-demo-clock";
const VERSION: u32 = 1;
const LAST_DAY: u32 = 1000;
const FAILED_LOADS: u32 = 2;

#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Clock {
    version: u32,
    day: u32,
    /// How many more loads of issues are to fail.
    outage: u32,
    /// The days on which an issue comes with no user.
    deleted_users: Vec<u32>,
}

impl Clock {
    fn read(project_dir: &Path) -> Result<Self> {
        let path = project_dir.join(CLOCK_FILE);
        if !fs::exists(&path).unwrap_or(true) {
            return Ok(Self { version: VERSION, ..Self::default() });
        }
        match serde_json::from_str(&text::read(&path, CLOCK_FILE)?) {
            Ok(clock @ Self { version: VERSION, day: ..=LAST_DAY, .. }) => Ok(clock),
            _ => Err(Diagnostic::error(format!("{CLOCK_FILE} cannot be read"))
                .hint("delete it to go back to day 0")),
        }
    }

    fn change<T>(project_dir: &Path, change: impl FnOnce(&mut Self) -> T) -> Result<T> {
        if fs::read_to_string(project_dir.join(super::MARKER)).is_ok_and(|demo| demo == "tennis") {
            return Err(Diagnostic::error(
                "the tennis demo's seasons are over, so it has no clock",
            ));
        }
        let mut clock = Self::read(project_dir)?;
        let outcome = change(&mut clock);
        let written = serde_json::json!(clock).to_string();
        text::replace(&project_dir.join(CLOCK_FILE), written.as_bytes()).map(|()| outcome)
    }

    fn advance(&mut self, days: u32) -> String {
        let before = self.day;
        self.day = before.saturating_add(days).min(LAST_DAY);
        let news = GitHub::on(self.day, &[]).news_since(before);
        format!("It is day {} at the stand-in: {news}", self.day)
    }
}

/// Moves the clock on, and says what happened in the meantime.
pub fn advance(project_dir: &Path, days: u32) -> Result<String> {
    Clock::change(project_dir, |clock| clock.advance(days))
}

pub fn cause(project_dir: &Path, mishap: Mishap) -> Result<String> {
    Clock::change(project_dir, |clock| match mishap {
        Mishap::Outage => {
            clock.outage = FAILED_LOADS;
            format!("The stand-in is down for the next {FAILED_LOADS} loads of issues")
        }
        Mishap::DeletedUser => {
            let news = clock.advance(1);
            clock.deleted_users.push(clock.day);
            format!("{news}; one has no author")
        }
    })
}

/// Each load starts a stand-in of its own.
pub fn start(name: &str, project_dir: &Path) -> Result<(String, Box<dyn Any + Send>)> {
    let server = match name {
        "github" => Server::start(serve_github(Clock::read(project_dir)?, project_dir.to_owned())),
        "tennis" => Server::start(tennis::answer),
        _ => {
            return Err(Diagnostic::error(format!("there is no stand-in named `{name}`"))
                .hint("use demo://github or demo://tennis"));
        }
    };
    let server = server
        .map_err(|error| Diagnostic::error(format!("could not start the stand-in: {error}")))?;
    Ok((server.url(), Box::new(server)))
}

fn serve_github(clock: Clock, project_dir: PathBuf) -> impl FnMut(&Url) -> Answer {
    let (mut github, mut is_counted) = (GitHub::on(clock.day, &clock.deleted_users), false);
    move |url: &Url| {
        if clock.outage == 0 || !url.path().ends_with("/issues") {
            return github.answer(url);
        }
        if !std::mem::replace(&mut is_counted, true) {
            // If this fails, the outage lasts longer.
            let _ = Clock::change(&project_dir, |it| it.outage = it.outage.saturating_sub(1));
        }
        GitHub::unavailable()
    }
}

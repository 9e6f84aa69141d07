//! Opening the workbench: on a project, a demo, a tour or a data file.

use std::convert::identity;
use std::env;
use std::io::{self, IsTerminal};
use std::os::unix::process::CommandExt;
use std::path::Path;
use std::process::Command;

use super::{Client, Outcome};
use crate::cli::{Exit, setup};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::arguments::resolve;
use crate::engine::headless::Verb;
use crate::engine::live;
use crate::engine::protocol::{Event, Request, TourNews, TourRequest};
use crate::project::{Flags, Options, PROJECT_FILE};
use crate::{demo, ui};

#[derive(PartialEq)]
enum Opening {
    AsItIs,
    Building,
    /// The tour of this name, or else the user's choice.
    Touring {
        name: Option<String>,
        then_builds: bool,
    },
}

fn has_terminal() -> bool {
    io::stdin().is_terminal() && io::stdout().is_terminal()
}

fn require_terminal() -> Result<()> {
    has_terminal().then_some(()).ok_or_else(|| {
        Diagnostic::error("the workbench needs a terminal")
            .hint("use `dabble build` or `dabble query`, or see `dabble --help`")
    })
}

impl Client<'_> {
    pub fn without_a_verb(&self, file: Option<&Path>) -> Outcome {
        let is_lost = self.global.project_dir.is_none()
            && !setup::project_dir(self.global)?.join(PROJECT_FILE).exists();
        match file {
            Some(file) => self.explore(file),
            None if is_lost && has_terminal() => self.welcome(),
            None => self.workbench(self.options("build")?.0, Opening::AsItIs),
        }
    }

    fn workbench(&self, options: Options, opening: Opening) -> Outcome {
        let engine = live::start(options, opening == Opening::Building, demo::advance)?;
        require_terminal()?;
        if let Opening::Touring { name, then_builds } = opening {
            if then_builds {
                let _ = engine.requests.send(Request::Tour(TourRequest::BuildAfterwards));
            }
            let _ = engine.requests.send(Request::Tour(TourRequest::List(name)));
        }
        let outcome = ui::run(engine.requests, engine.events.clone(), self.looks());
        // If the engine panicked, the workbench has already said that it stopped.
        let _ = engine.thread.join();
        for event in engine.events.try_iter() {
            if let Event::Tour(TourNews::Kept(folder)) = event {
                self.printer.info(&format!("Your own edits during the tour are kept in {folder}"));
            }
        }
        Ok(outcome.map(|()| Exit::Success)?)
    }

    fn looks(&self) -> ui::Options {
        ui::Options { theme: self.global.theme.clone() }
    }

    /// Runs the command line again, with what the user chooses added to it.
    fn welcome(&self) -> Outcome {
        let offers = demo::offers();
        let Some(offer) = ui::welcome::choose(&offers, &self.looks())? else {
            return Ok(Exit::Success);
        };
        if let Some(folder) = &offer.new_project {
            demo::init(folder)?;
        }
        let arguments = env::args_os().skip(1).chain(offer.arguments.clone());
        let error =
            env::current_exe().map_or_else(identity, |it| Command::new(it).args(arguments).exec());
        Err(Diagnostic::io("start", "dabble", error).into())
    }

    /// No profile, target or variable of the user's projects has a say in it.
    fn explore(&self, file: &Path) -> Outcome {
        let project_dir = demo::project_for(file)?;
        require_terminal()?;
        let options = Options {
            profiles_dirs: vec![project_dir.clone()],
            flags: Flags { which: "build".to_owned(), ..Flags::default() },
            export_dir: Some(resolve(Path::new("."))?),
            project_dir,
            ..Options::default()
        };
        env::set_current_dir(&options.project_dir)
            .map_err(|error| Diagnostic::io("enter", &options.project_dir, error))?;
        self.workbench(options, Opening::Building)
    }

    pub fn demo(&self) -> Outcome {
        if !has_terminal() {
            return self.run(Verb::Build);
        }
        self.workbench(self.options("build")?.0, Opening::Building)
    }

    pub fn tour(&self, name: Option<&str>, then_builds: bool) -> Outcome {
        let (options, settings) = self.options("parse")?;
        self.open_with(options.clone(), &settings)?.project.dabble_yml.tours_named(name)?;
        let flags = Flags { which: "build".to_owned(), ..options.flags.clone() };
        self.workbench(
            Options { flags, ..options },
            Opening::Touring { name: name.map(str::to_owned), then_builds },
        )
    }
}

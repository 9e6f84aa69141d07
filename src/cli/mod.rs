//! The command-line client: turns arguments into a request, and prints what comes of it.

mod args;
mod commands;
mod file_or_verb;
#[cfg(test)]
mod manual;
mod printer;
mod setup;
mod signals;

use std::env;
use std::io::{self, Write};

use clap::{CommandFactory, FromArgMatches};

use self::args::Cli;
use self::printer::Printer;
use crate::diagnostic::Diagnostic;
use crate::engine::headless::Verb;
use crate::{engine, warehouse};

/// dbt's exit codes.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Exit {
    Success = 0,
    NodeFailed = 1,
    /// Or it was cancelled.
    CouldNotStart = 2,
}

/// Why a command could not start.
struct Stopped(Vec<Diagnostic>);

impl From<Diagnostic> for Stopped {
    fn from(error: Diagnostic) -> Self {
        Self(vec![error])
    }
}

pub fn main() -> ! {
    // The other arguments and the profile are read meanwhile.
    let word = env::args_os().nth(1).unwrap_or_default();
    if Verb::ALL.iter().any(|verb| word == *verb.name()) {
        warehouse::start_duckdb_early();
    }
    engine::prepare_threads();
    // It comes back only from a panic.
    let _ = engine::spawn(engine::FIRST_THREAD, || end(run())).join();
    end(Exit::CouldNotStart)
}

fn end(exit: Exit) -> ! {
    let _ = io::stdout().flush();
    // An ordinary exit would tear down DuckDB's globals under the threads that still use them.
    signal_hook::low_level::exit(exit as i32)
}

fn parse() -> Cli {
    let matches = engine::arguments::with_engine_variables(Cli::command()).try_get_matches();
    let parsed = matches.and_then(|matches| Cli::from_arg_matches(&matches));
    file_or_verb::settle(parsed).unwrap_or_else(|error| {
        let _ = error.print();
        end(if error.use_stderr() { Exit::CouldNotStart } else { Exit::Success })
    })
}

fn run() -> Exit {
    let mut cli = parse();
    let environment = setup::load_dot_env(&cli.global);
    if matches!(environment, Ok(true)) {
        // The file may set any option that has a variable.
        cli = parse();
    }
    let printer = Printer::new(&cli.global);
    let outcome =
        environment.map_err(Stopped::from).and_then(|_| commands::dispatch(cli, &printer));
    outcome.unwrap_or_else(|Stopped(errors)| {
        errors.iter().for_each(|error| printer.diagnostic(error));
        Exit::CouldNotStart
    })
}

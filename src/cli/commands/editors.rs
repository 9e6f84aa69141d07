//! What shells and editors need in order to complete commands and files.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::Outcome;
use super::output::written;
use crate::cli::args::Cli;
use crate::project::schema::Document;

pub fn print_completions(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dabble", &mut script);
    written(io::stdout().write_all(&script))
}

pub fn print_schema(document: Document) -> Outcome {
    written(writeln!(io::stdout(), "{:#}", document.schema()))
}

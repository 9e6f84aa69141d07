//! What shells and editors need in order to complete commands and files.

use std::io::{self, Write};

use clap::CommandFactory;
use clap_complete::Shell;

use super::Outcome;
use crate::cli::Exit;
use crate::cli::args::Cli;
use crate::project::schema::Document;

pub fn print_completions(shell: Shell) -> Outcome {
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "dabble", &mut script);
    print(&script)
}

pub fn print_schema(document: Document) -> Outcome {
    print(format!("{:#}\n", document.schema()).as_bytes())
}

fn print(text: &[u8]) -> Outcome {
    // A reader that has gone wants no more.
    let _ = io::stdout().write_all(text);
    Ok(Exit::Success)
}

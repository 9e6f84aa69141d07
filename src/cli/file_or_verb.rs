//! Tells `dabble FILE` from a misspelt verb.

use clap::CommandFactory;
use clap::error::{Error, ErrorKind};

use super::args::Cli;

/// Also turns a folder into `--project-dir`.
pub fn settle(parsed: Result<Cli, Error>) -> Result<Cli, Error> {
    let mut cli = parsed.map_err(|error| unknown_verb().unwrap_or(error))?;
    let Some(file) = &cli.file else { return Ok(cli) };
    if cli.command.is_some() {
        let message = format!("'{}' cannot come before a command", file.display());
        return Err(Cli::command().error(ErrorKind::ArgumentConflict, message));
    }
    if file.is_dir() {
        cli.global.project_dir = cli.file.take();
    } else if !file.exists() && !file.to_string_lossy().contains(['.', '/']) {
        unknown_verb().map_or(Ok(()), Err)?;
    }
    Ok(cli)
}

/// What there is to say about the first word, if only verbs may stand there.
fn unknown_verb() -> Option<Error> {
    let names_a_file = std::env::args_os().nth(1).is_some_and(|it| std::fs::metadata(it).is_ok());
    let verbs_only = Cli::command().mut_arg("file", |file| file.long("file").hide(true));
    let error = verbs_only.try_get_matches().err()?;
    (error.kind() == ErrorKind::InvalidSubcommand && !names_a_file).then_some(error)
}

//! The words of a job's `run` step.

use std::sync::LazyLock;

use clap::error::ErrorKind;
use clap::{CommandFactory, FromArgMatches, Parser};
use parking_lot::Mutex;

use super::{Global, Task, mapping, with_engine_variables};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::headless::{Settings, Verb};
use crate::project::Options;

#[derive(Parser)]
#[command(no_binary_name = true, args_override_self = true)]
#[command(disable_help_flag = true, disable_help_subcommand = true, color = clap::ColorChoice::Never)]
pub struct StepLine {
    #[command(subcommand)]
    pub task: Task,
    #[command(flatten)]
    global: Global,
}

/// The options that every command takes have had their variables read already, by the command
/// that runs the job, and its flags go before those.
static PARSER: LazyLock<Mutex<clap::Command>> = LazyLock::new(|| {
    Mutex::new(with_engine_variables(StepLine::command().mut_args(|flag| flag.env(None))))
});

impl StepLine {
    pub fn parse(words: &[String]) -> Result<Self> {
        let mut parser = PARSER.lock();
        let parsed = parser.try_get_matches_from_mut(words);
        let line = parsed.and_then(|matches| Self::from_arg_matches(&matches));
        let line = line.map_err(|error| explain(&parser, words, &error))?;
        match line.global.project_dir {
            Some(_) => Err(Diagnostic::error("a step cannot have `--project-dir`")
                .hint("to run another project, write `command: dabble ...`")),
            None => Ok(line),
        }
    }

    /// Lays its flags over those that the job is run with.
    pub fn apply(&self, options: &Options, settings: &Settings) -> Result<(Options, Settings)> {
        let which = self.task.verb().map_or("run-operation".to_owned(), Verb::name);
        self.global.apply(&which, self.task.flags()?, options.clone(), settings.clone())
    }

    /// Finds what is wrong with the words wherever they are run.
    pub(super) fn check(words: &[String]) -> Result<()> {
        let line = Self::parse(words)?;
        if let Task::RunOperation { args, .. } = &line.task {
            mapping("--args", args.as_deref())?;
        }
        line.task.flags()?;
        mapping("--vars", line.global.vars.as_deref()).map(drop)
    }
}

fn explain(parser: &clap::Command, words: &[String], error: &clap::Error) -> Diagnostic {
    let verbs: Vec<_> = parser.get_subcommands().map(clap::Command::get_name).collect();
    let first = words.first().map_or("", String::as_str);
    let names_no_verb = matches!(
        error.kind(),
        ErrorKind::InvalidSubcommand
            | ErrorKind::MissingSubcommand
            | ErrorKind::DisplayHelpOnMissingArgumentOrSubcommand
    );
    if names_no_verb {
        let unknown = Diagnostic::error(format!("`{first}` is not something that a step can run"));
        return match first {
            "dabble" | "dbt" => unknown.hint(format!("leave out `{first}`")),
            "source" => unknown.hint("write `source freshness`"),
            _ => unknown
                .hint(format!("write one of {}; or else a `command`", verbs.join(", ")))
                .suggest(first, verbs),
        };
    }
    let text = error.to_string();
    let (cause, rest) = text.split_once("\n\n").unwrap_or((&text, ""));
    let cause: Vec<_> = cause.trim_start_matches("error: ").split_whitespace().collect();
    let tip = rest.lines().find_map(|line| line.trim().strip_prefix("tip: "));
    tip.into_iter().fold(Diagnostic::error(cause.join(" ")), Diagnostic::hint)
}

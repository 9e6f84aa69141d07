//! Work in the words of a command line, which a shell and a job's `run` step share.

mod global;
mod running;
mod step;
mod switches;

use std::env;
use std::path::PathBuf;

use clap::Subcommand;
use serde_json::{Map, Value as Json};

pub use self::global::{Global, LogFormat, resolve};
pub use self::running::{Backfilling, Running, Selecting};
pub use self::step::StepLine;
pub use self::switches::{LogLevel, Switches};
use super::headless::Verb;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml;
use crate::project::Flags;

// The verbs that a job's step may use.
#[derive(Subcommand)]
pub enum Task {
    /// Load sources, then build and test seeds, models and snapshots, parents first
    Build {
        #[command(flatten)]
        running: Running,
        /// Print the first rows of each seed
        #[arg(long)]
        show: bool,
    },
    /// Load the resources declared in sources/
    Ingest(Running),
    /// Build models
    Run(Running),
    /// Run data tests and unit tests
    Test(Running),
    /// Load seeds
    Seed {
        #[command(flatten)]
        running: Running,
        /// Print the first rows of each
        #[arg(long)]
        show: bool,
    },
    /// Take snapshots
    Snapshot(Running),
    /// Call a macro
    RunOperation {
        /// Its name, or `package.name`
        #[arg(value_name = "MACRO")]
        name: String,
        /// Its arguments, as YAML: '{days: 7}'
        #[arg(long, value_name = "YAML")]
        args: Option<String>,
    },
    /// Check sources
    #[command(subcommand)]
    Source(SourceCommand),
    /// Make views of what the run in `--state` built
    Clone(Running),
    /// Load and build a past range, for cursor loads and microbatch models, moving no cursor
    Backfill(Backfilling),
}

#[derive(Subcommand)]
pub enum SourceCommand {
    /// Check how long ago each source was loaded, and write target/sources.json
    Freshness {
        #[command(flatten)]
        running: Running,
        /// Write the results to this file instead
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
}

impl Task {
    /// `None` for a macro, which selects no nodes.
    pub fn verb(&self) -> Option<Verb> {
        Some(match self {
            Self::Build { .. } => Verb::Build,
            Self::Ingest(_) => Verb::Ingest,
            Self::Run(_) => Verb::Run,
            Self::Test(_) => Verb::Test,
            Self::Seed { .. } => Verb::Seed,
            Self::Snapshot(_) => Verb::Snapshot,
            Self::Clone(_) => Verb::Clone,
            Self::Backfill(_) => Verb::Backfill,
            Self::Source(SourceCommand::Freshness { .. }) => Verb::Freshness,
            Self::RunOperation { .. } => return None,
        })
    }

    /// What its own options say, the selection included.
    pub fn flags(&self) -> Result<Flags> {
        match self {
            Self::Build { running, .. }
            | Self::Ingest(running)
            | Self::Run(running)
            | Self::Test(running)
            | Self::Seed { running, .. }
            | Self::Snapshot(running)
            | Self::Clone(running)
            | Self::Source(SourceCommand::Freshness { running, .. }) => running.flags(),
            Self::Backfill(backfilling) => backfilling.flags(),
            Self::RunOperation { .. } => Ok(Flags::default()),
        }
    }
}

/// As in dbt, `DBT_ENGINE_X` goes before `DBT_X`, and an empty variable counts as unset.
pub fn with_engine_variables(command: clap::Command) -> clap::Command {
    let is_set = |name: &str| env::var_os(name).is_some_and(|value| !value.is_empty());
    let choose = |argument: clap::Arg| {
        let Some(name) = argument.get_env().and_then(|name| name.to_str()) else { return argument };
        let preferred = name.replacen("DBT_", "DBT_ENGINE_", 1);
        if is_set(&preferred) {
            argument.env(&*preferred.leak())
        } else if env::var_os(name).is_some_and(|value| value.is_empty()) {
            argument.env(None)
        } else {
            argument
        }
    };
    command.mut_args(choose).mut_subcommands(with_engine_variables)
}

/// Reads a flag whose value is a YAML mapping.
pub fn mapping(flag: &str, text: Option<&str>) -> Result<Map<String, Json>> {
    match text.map(|text| yaml::parse(&flag.into(), text)).transpose()?.map(|yaml| yaml.to_json()) {
        None | Some(Json::Null) => Ok(Map::new()),
        Some(Json::Object(mapping))
            if mapping.iter().all(|(key, value)| !(key.contains(':') && value.is_null())) =>
        {
            Ok(mapping)
        }
        Some(_) => Err(Diagnostic::error(format!("{flag} must be a YAML mapping"))
            .hint("write '{key: value}', with a space after the colon")),
    }
}

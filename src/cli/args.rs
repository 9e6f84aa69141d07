//! The command line: dbt's verbs and flags, and dabble's own.

use std::path::PathBuf;

use clap::{Parser, Subcommand, ValueEnum};

use super::commands::JobCommand;
use crate::diagnostic;
use crate::engine::arguments::{Global, LogFormat, Running, Selecting, Task};
use crate::engine::headless::Listing;
use crate::formats::output::Format;
use crate::project::schema::Document;
use crate::project::{Flags, Mishap};

/// Loads data, builds and tests a dbt project, and runs it on a schedule. With no command, opens the workbench.
#[derive(Parser)]
#[command(name = "dabble", version, max_term_width = 100, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    /// A CSV, Parquet, JSON, Excel or DuckDB file to explore without changing it, or a project's folder
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
    #[command(flatten)]
    Task(Task),
    /// Run again whatever the last command failed or skipped
    Retry {
        /// Rebuild those of them that are incremental from nothing
        #[arg(short, long)]
        full_refresh: bool,
    },
    /// Run and list the jobs of dabble.yml
    #[command(subcommand)]
    Job(JobCommand),
    /// Run each job when its schedule says, until stopped
    Schedule,
    /// List past runs, or show one with its attempts, nodes and log
    Runs {
        /// The run to show
        id: Option<u64>,
        /// List only this job's
        #[arg(long, value_name = "NAME", conflicts_with = "id")]
        job: Option<String>,
        /// How many to list
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// The format
        #[arg(long, value_enum, default_value_t)]
        output: Report,
    },
    /// Write each node's SQL to target/compiled
    Compile {
        #[command(flatten)]
        running: Running,
        /// Print this SQL, compiled
        #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
        inline: Option<String>,
        /// How to print the SQL
        #[arg(long, value_enum, ignore_case = true, default_value_t)]
        output: LogFormat,
    },
    /// Check the project, and write target/manifest.json
    Parse,
    /// List nodes
    #[command(visible_alias = "list")]
    Ls {
        #[command(flatten)]
        selecting: Selecting,
        /// What to print of each
        #[arg(long, value_enum, default_value_t)]
        output: Listing,
        /// The keys to print with `--output json`
        #[arg(long, num_args = 1.., value_delimiter = ' ', value_name = "KEY")]
        output_keys: Vec<String>,
    },
    /// Run SQL, which may hold Jinja, and print all its rows
    Query {
        /// The SQL, or `-` to read it from standard input
        #[arg(allow_hyphen_values = true)]
        sql: String,
        /// The format
        #[arg(long, value_enum, default_value_t)]
        output: Format,
    },
    /// Print the first rows that a node's SQL gives, building nothing
    Show {
        #[command(flatten)]
        running: Running,
        /// Show this SQL instead of a node
        #[arg(long, value_name = "SQL", allow_hyphen_values = true)]
        inline: Option<String>,
        /// How many rows; -1 for all
        #[arg(long, default_value_t = 5, allow_negative_numbers = true)]
        limit: i64,
        /// The format
        #[arg(long, value_enum, default_value_t)]
        output: Format,
    },
    /// Copy built tables to another target
    Push {
        #[command(flatten)]
        selecting: Selecting,
        /// The target to copy them to
        #[arg(long, value_name = "TARGET")]
        to: String,
        /// Overwrite the tables that it already has
        #[arg(long)]
        replace: bool,
    },
    /// Compare what a model's SQL gives now with what is stored, changing nothing
    Diff {
        /// The model's name
        model: String,
        /// The columns that tell its rows apart; by default its `unique_key` or a unique test's
        #[arg(long, value_name = "COLUMN", value_delimiter = ',')]
        key: Vec<String>,
        /// How many of the rows that differ to print as text
        #[arg(long, default_value_t = 20)]
        limit: usize,
        /// The format
        #[arg(long, value_enum, default_value_t)]
        output: Report,
    },
    /// List the columns that a column's values come from
    Lineage {
        /// The column
        #[arg(value_name = "MODEL.COLUMN")]
        column: String,
        /// List those that its values go to
        #[arg(long)]
        downstream: bool,
        /// The format
        #[arg(long, value_enum, default_value_t)]
        output: Format,
    },
    /// Write or serve the docs site
    #[command(subcommand)]
    Docs(DocsCommand),
    /// Install the packages that packages.yml lists
    Deps {
        /// Take the newest versions allowed, whatever package-lock.yml says
        #[arg(long)]
        upgrade: bool,
        /// Only write package-lock.yml
        #[arg(long)]
        lock: bool,
        #[arg(long, hide = true, alias = "source", value_parser = unsupported("add the package to packages.yml"))]
        add_package: Option<String>,
    },
    /// Check the project, its profile and the connection
    Debug {
        /// Print only the check of the connection
        #[arg(long)]
        connection: bool,
        /// Print only the folder of profiles.yml
        #[arg(long)]
        config_dir: bool,
    },
    /// Delete the project's `clean-targets`
    Clean {
        /// Delete those outside the project too
        #[arg(long)]
        no_clean_project_files_only: bool,
        #[arg(long, hide = true, conflicts_with = "no_clean_project_files_only")]
        clean_project_files_only: bool,
    },
    /// Start a new project, or add a data file or a JSON API to this folder's
    Init {
        /// The folder to create, by default the current one; or a file or URL to load and model
        #[arg(value_name = "DIR|FILE|URL")]
        dir: Option<PathBuf>,
        /// dabble asks no questions about a profile in any case
        #[arg(short, long, hide = true)]
        skip_profile_setup: bool,
    },
    /// Write a demo project, build it and open the workbench
    Demo {
        /// Which demo
        #[arg(default_value = crate::demo::DEFAULT, value_parser = crate::demo::names())]
        name: String,
        /// Where to put it; by default, `NAME-demo`
        dir: Option<PathBuf>,
        /// Put back the demo's own files, discarding edits to them, and its database
        #[arg(long)]
        reset: bool,
        /// Step through its story, a key at a time
        #[arg(long)]
        tour: bool,
    },
    /// Open the workbench on a tour from dabble.yml, in a copy of the project
    Tour {
        /// The tour, if there are several
        name: Option<String>,
    },
    /// Print the script that completes dabble's commands in a shell
    Completions {
        /// The shell
        shell: clap_complete::Shell,
    },
    /// Have something go wrong at a demo's stand-in API
    Mishap {
        /// What goes wrong
        mishap: Mishap,
    },
    /// Print the JSON Schema of one of dabble's own kinds of file, for editors and coding agents
    Schema {
        /// The kind of file
        document: Document,
    },
    /// Move on the clock of a demo's stand-in API, so that the next load finds changes
    Advance {
        /// How many days pass
        #[arg(default_value_t = 1)]
        days: u32,
    },
}

#[derive(Subcommand)]
pub enum DocsCommand {
    /// Write the docs site, target/index.html, with catalog.json and manifest.json
    Generate {
        #[command(flatten)]
        running: Box<Running>,
        /// Write only the site and the catalog
        #[arg(long)]
        no_compile: bool,
        #[arg(long, hide = true, conflicts_with = "no_compile")]
        compile: bool,
        /// Write a catalog with nothing in it
        #[arg(long)]
        empty_catalog: bool,
        #[arg(long = "static", hide = true)]
        static_page: bool,
    },
    /// Serve the docs site to this machine
    Serve {
        /// The port; 0 takes any that is free
        #[arg(long, default_value_t = 8080)]
        port: u16,
        #[arg(long, hide = true, value_parser = ["127.0.0.1", "localhost"])]
        host: Option<String>,
        #[arg(long, hide = true, alias = "browser")]
        no_browser: bool,
    },
}

/// Refuses every value of one of dbt's flags.
fn unsupported(instead: &'static str) -> impl Fn(&str) -> Result<String, String> + Clone {
    move |_| Err(format!("this flag is not supported: {instead}"))
}

impl Command {
    /// What its own options say of how to run, the selection included.
    pub fn flags(&self) -> diagnostic::Result<Flags> {
        match self {
            Self::Task(task) => task.flags(),
            Self::Compile { running, .. } | Self::Show { running, .. } => running.flags(),
            Self::Docs(DocsCommand::Generate { running, .. }) => running.flags(),
            _ => Ok(Flags::default()),
        }
    }
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Report {
    #[default]
    #[value(alias = "table")]
    Text,
    Json,
}

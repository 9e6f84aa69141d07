//! The command line: dbt's verbs and flags, and dabble's own.

use std::path::PathBuf;

use clap::builder::{FalseyValueParser, PossibleValuesParser};
use clap::{Args, Parser, Subcommand, ValueEnum};

use super::switches::Switches;
use crate::formats::output::Format;
use crate::project::Resource;
use crate::project::select::{Indirect, Selection};

/// Builds and tests a dbt project on embedded DuckDB. With no command, opens the workbench.
#[derive(Parser)]
#[command(name = "dabble", version, max_term_width = 100, args_override_self = true)]
pub struct Cli {
    #[command(subcommand)]
    pub command: Option<Command>,
    #[command(flatten)]
    pub global: Global,
}

#[derive(Subcommand)]
pub enum Command {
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
    /// Load and build a past range, for cursor loads and microbatch models, moving no cursor
    Backfill {
        #[command(flatten)]
        selecting: Selecting,
        /// Where the range starts: a date, a time in UTC, or a whole number
        #[arg(long, value_name = "START", allow_negative_numbers = true)]
        from: String,
        /// Where it ends, which is left out
        #[arg(long, value_name = "END", allow_negative_numbers = true)]
        to: String,
        /// How much one load takes: 6h, 1d, 1mo, or a number [default: all of it]
        #[arg(long, value_name = "SIZE")]
        step: Option<String>,
    },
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
    /// Run again whatever the last command failed or skipped
    Retry {
        /// Rebuild those of them that are incremental from nothing
        #[arg(short, long)]
        full_refresh: bool,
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
    /// Describe the warehouse
    #[command(subcommand)]
    Docs(DocsCommand),
    /// Make views of what the run in `--state` built
    Clone(Running),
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
        /// Which one
        #[arg(default_value = crate::demo::DEFAULT)]
        name: String,
        /// Where to put it; by default, `NAME-demo`
        dir: Option<PathBuf>,
        /// Put back the demo's own files, discarding edits to them, and its database
        #[arg(long)]
        reset: bool,
    },
    /// Move on the clock of a demo's stand-in API, so that the next load finds changes
    Advance {
        #[arg(default_value_t = 1)]
        days: u32,
    },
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

#[derive(Subcommand)]
pub enum DocsCommand {
    /// Write target/catalog.json and target/manifest.json
    Generate {
        #[command(flatten)]
        running: Box<Running>,
        /// Write only the catalog
        #[arg(long)]
        no_compile: bool,
        #[arg(long, hide = true, conflicts_with = "no_compile")]
        compile: bool,
        /// Write a catalog with nothing in it
        #[arg(long)]
        empty_catalog: bool,
        #[arg(long = "static", hide = true)]
        static_site: bool,
    },
    #[command(hide = true)]
    Serve {
        #[arg(allow_hyphen_values = true)]
        _options: Vec<String>,
    },
}

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// The project's folder [default: the nearest with a dbt_project.yml]
    #[arg(long, global = true, env = "DBT_PROJECT_DIR", value_name = "DIR")]
    pub project_dir: Option<PathBuf>,
    /// The folder of profiles.yml [default: the project's, then ~/.dbt]
    #[arg(long, global = true, env = "DBT_PROFILES_DIR", value_name = "DIR")]
    pub profiles_dir: Option<PathBuf>,
    /// The profile, instead of the project's own
    #[arg(long, global = true, env = "DBT_PROFILE")]
    pub profile: Option<String>,
    /// The target, instead of the profile's default
    #[arg(short, long, global = true, env = "DBT_TARGET")]
    pub target: Option<String>,
    /// Variables, as YAML: '{key: value}'
    #[arg(long, global = true, value_name = "YAML")]
    pub vars: Option<String>,
    /// How many nodes run at once [default: the profile's, or one for each core]
    #[arg(long, global = true, env = "DBT_THREADS", value_name = "COUNT")]
    pub threads: Option<usize>,
    /// The folder for artifacts
    #[arg(long, global = true, env = "DBT_TARGET_PATH", value_name = "DIR")]
    pub target_path: Option<String>,
    /// An earlier run's artifacts, for `state:`, `result:`, `--defer` and `clone`
    #[arg(long, global = true, env = "DBT_STATE", value_name = "DIR")]
    pub state: Option<PathBuf>,
    /// Read unselected nodes that this target lacks from where `--state` has them
    #[arg(long, global = true, env = "DBT_DEFER", value_parser = FalseyValueParser::new())]
    pub defer: bool,
    /// The artifacts to defer to, instead of `--state`
    #[arg(long, global = true, env = "DBT_DEFER_STATE", value_name = "DIR")]
    pub defer_state: Option<PathBuf>,
    /// Defer even for nodes that this target has
    #[arg(long, global = true, env = "DBT_FAVOR_STATE", value_parser = FalseyValueParser::new())]
    pub favor_state: bool,
    /// Start nothing more after the first failure
    #[arg(short = 'x', long, global = true, env = "DBT_FAIL_FAST", value_parser = FalseyValueParser::new())]
    pub fail_fast: bool,
    /// Treat warnings as errors
    #[arg(long, global = true, env = "DBT_WARN_ERROR", value_parser = FalseyValueParser::new())]
    pub warn_error: bool,
    /// Print only results and problems
    #[arg(short, long, global = true, env = "DBT_QUIET", value_parser = FalseyValueParser::new())]
    pub quiet: bool,
    /// How to print progress
    #[arg(
        long,
        global = true,
        env = "DBT_LOG_FORMAT",
        value_enum,
        ignore_case = true,
        default_value_t
    )]
    pub log_format: LogFormat,
    /// How long to wait for a database that another process holds [default: 30]
    #[arg(
        long,
        global = true,
        env = "DABBLE_LOCK_TIMEOUT",
        default_value_t = 30,
        hide_default_value = true,
        value_name = "SECONDS"
    )]
    pub lock_timeout: u64,
    /// The workbench's theme
    #[arg(long, global = true, env = "DABBLE_THEME")]
    pub theme: Option<String>,
    #[command(flatten)]
    pub switches: Switches,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, ValueEnum)]
pub enum LogFormat {
    #[default]
    #[value(aliases = ["default", "debug"])]
    Text,
    Json,
}

#[derive(Clone, Copy, Default, ValueEnum)]
pub enum Listing {
    #[default]
    Selector,
    Name,
    Path,
    Json,
}

#[derive(Args)]
pub struct Selecting {
    /// The nodes to take: `orders+`, `tag:daily`, `path:models/marts`
    #[arg(short, long, num_args = 1.., value_name = "NODES")]
    pub select: Vec<String>,
    /// The older name of `--select`, which to `ls` also means only models
    #[arg(short, long, alias = "model", hide = true, num_args = 1..)]
    pub models: Vec<String>,
    /// The nodes to leave out
    #[arg(long, num_args = 1.., value_name = "NODES")]
    exclude: Vec<String>,
    /// A selection from selectors.yml
    #[arg(long, value_name = "NAME")]
    pub selector: Option<String>,
    /// Which tests come along with the nodes that they test
    #[arg(
        long,
        env = "DBT_INDIRECT_SELECTION",
        value_enum,
        ignore_case = true,
        value_name = "MODE"
    )]
    indirect_selection: Option<Indirect>,
    /// Take only these kinds of node
    #[arg(long, alias = "resource-types", env = "DBT_RESOURCE_TYPES", num_args = 1.., value_delimiter = ' ', value_parser = resource_names(), ignore_case = true, value_name = "TYPE")]
    resource_type: Vec<String>,
    /// Leave out these kinds of node
    #[arg(long, alias = "exclude-resource-types", env = "DBT_EXCLUDE_RESOURCE_TYPES", num_args = 1.., value_delimiter = ' ', value_parser = resource_names(), ignore_case = true, value_name = "TYPE")]
    exclude_resource_type: Vec<String>,
}

fn resource_names() -> PossibleValuesParser {
    let kinds = Resource::value_variants().iter().map(|resource| resource.as_str());
    PossibleValuesParser::new(kinds.chain(["all", "default"]))
}

fn resources(names: &[String]) -> Vec<Resource> {
    let is_named = |resource: &Resource| {
        names.iter().any(|name| match name.to_lowercase().as_str() {
            "all" => true,
            "default" => *resource != Resource::Analysis,
            name => name == resource.as_str(),
        })
    };
    Resource::value_variants().iter().copied().filter(is_named).collect()
}

/// Refuses every value of one of dbt's flags.
fn unsupported(instead: &'static str) -> impl Fn(&str) -> Result<String, String> + Clone {
    move |_| Err(format!("this flag is not supported: {instead}"))
}

impl Selecting {
    pub fn selection(&self) -> Selection {
        Selection {
            select: [&self.select[..], &self.models].concat(),
            exclude: self.exclude.clone(),
            selector: self.selector.clone(),
            indirect: self.indirect_selection,
            resource_types: resources(&self.resource_type),
            excluded_resource_types: resources(&self.exclude_resource_type),
        }
    }
}

#[derive(Args)]
pub struct Running {
    #[command(flatten)]
    pub selecting: Selecting,
    /// Rebuild incremental models and loaded tables from nothing
    #[arg(short, long, env = "DBT_FULL_REFRESH", value_parser = FalseyValueParser::new())]
    pub full_refresh: bool,
    /// Keep each test's failing rows in a table
    #[arg(long, env = "DBT_STORE_FAILURES", value_parser = FalseyValueParser::new())]
    pub store_failures: bool,
    /// Read no rows from any ref or source
    #[arg(long, env = "DBT_EMPTY", value_parser = FalseyValueParser::new())]
    pub empty: bool,
    #[arg(long, hide = true)]
    pub no_empty: bool,
    /// Fail a template that queries the warehouse
    #[arg(long)]
    pub no_introspect: bool,
    #[arg(long, hide = true, conflicts_with = "no_introspect")]
    introspect: bool,
    /// Read only a window of event time: '3 days', or '{start: 2024-01-01, end: 2024-02-01}'
    #[arg(long, env = "DBT_SAMPLE", value_name = "WINDOW")]
    pub sample: Option<String>,
    /// Build microbatch models from this time, in UTC
    #[arg(long, env = "DBT_EVENT_TIME_START", requires = "event_time_end", value_name = "TIME")]
    pub event_time_start: Option<String>,
    /// And up to this time
    #[arg(long, env = "DBT_EVENT_TIME_END", requires = "event_time_start", value_name = "TIME")]
    pub event_time_end: Option<String>,
}

impl Command {
    pub fn running(&self) -> Option<&Running> {
        match self {
            Self::Build { running, .. }
            | Self::Ingest(running)
            | Self::Run(running)
            | Self::Test(running)
            | Self::Seed { running, .. }
            | Self::Snapshot(running)
            | Self::Clone(running)
            | Self::Compile { running, .. }
            | Self::Show { running, .. }
            | Self::Source(SourceCommand::Freshness { running, .. }) => Some(running),
            Self::Docs(DocsCommand::Generate { running, .. }) => Some(running),
            _ => None,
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

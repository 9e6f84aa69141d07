//! dbt's global switches for output, the `--no-` forms, and those with nothing to act on here.

use clap::builder::FalseyValueParser;
use clap::{ArgAction, Args, ValueEnum};

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Switches {
    /// Which warnings are errors, as YAML: '{error: all, warn: [NothingToDo]}'
    #[arg(long, global = true, env = "DBT_WARN_ERROR_OPTIONS", value_name = "YAML")]
    pub warn_error_options: Option<String>,
    /// The least grave messages to print
    #[arg(
        long,
        global = true,
        env = "DBT_LOG_LEVEL",
        value_enum,
        ignore_case = true,
        default_value_t,
        value_name = "LEVEL"
    )]
    log_level: LogLevel,
    /// Also print what templates `log` without `info`
    #[arg(short, long, global = true, env = "DBT_DEBUG", value_parser = FalseyValueParser::new())]
    debug: bool,
    /// Leave out what templates `print`
    #[arg(long, global = true)]
    no_print: bool,
    /// Write no manifest.json, run_results.json or sources.json
    #[arg(long, global = true)]
    no_write_json: bool,
    /// Print without colours
    #[arg(long, global = true)]
    no_use_colors: bool,

    // These are on unless their variable says otherwise.
    #[arg(long, global = true, hide = true, env = "DBT_PRINT")]
    #[arg(num_args = 0, default_missing_value = "true", value_parser = FalseyValueParser::new())]
    print: Option<bool>,
    #[arg(long, global = true, hide = true, env = "DBT_WRITE_JSON")]
    #[arg(num_args = 0, default_missing_value = "true", value_parser = FalseyValueParser::new())]
    write_json: Option<bool>,
    #[arg(long, global = true, hide = true, env = "DBT_USE_COLORS")]
    #[arg(num_args = 0, default_missing_value = "true", value_parser = FalseyValueParser::new())]
    use_colors: Option<bool>,

    // Each of these wins over its opposite, wherever that is set.
    #[arg(long, global = true, hide = true)]
    no_debug: bool,
    #[arg(long, global = true, hide = true)]
    pub no_defer: bool,
    #[arg(long, global = true, hide = true)]
    pub no_fail_fast: bool,
    #[arg(long, global = true, hide = true)]
    pub no_favor_state: bool,
    #[arg(long, global = true, hide = true)]
    pub no_quiet: bool,

    /// For machinery that dabble does not have
    #[arg(long = "no-partial-parse", global = true, hide = true, aliases = [
        "partial-parse", "version-check", "no-version-check", "no-send-anonymous-usage-stats",
        "send-anonymous-usage-stats", "populate-cache", "no-populate-cache", "cache-selected-only",
        "no-cache-selected-only", "log-cache-events", "no-log-cache-events", "static-parser", "no-static-parser",
        "use-experimental-parser", "no-use-experimental-parser", "use-colors-file", "no-use-colors-file",
        "show-all-deprecations", "no-show-all-deprecations", "use-fast-test-edges", "no-use-fast-test-edges",
    ])]
    _without_effect: bool,
    /// For a log file and wrapped lines, which dabble does not have either
    #[arg(long = "log-path", global = true, hide = true, action = ArgAction::Append, aliases = [
        "log-level-file", "log-format-file", "log-file-max-bytes", "printer-width",
    ])]
    _values_without_effect: Vec<String>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord, ValueEnum)]
pub enum LogLevel {
    Debug,
    #[default]
    Info,
    Warn,
    Error,
    None,
}

impl Switches {
    pub fn log_level(&self) -> LogLevel {
        if self.debug && !self.no_debug { LogLevel::Debug } else { self.log_level }
    }

    pub fn prints(&self) -> bool {
        !self.no_print && self.print != Some(false)
    }

    pub fn writes_json(&self) -> bool {
        !self.no_write_json && self.write_json != Some(false)
    }

    pub fn allows_colour(&self) -> bool {
        !self.no_use_colors && self.use_colors != Some(false)
    }
}

//! The options that every command takes.

use std::path::{Path, PathBuf, absolute};
use std::time::Duration;

use clap::builder::FalseyValueParser;
use clap::{Args, ValueEnum};

use super::{LogLevel, StepLine, Switches, mapping};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::headless::Settings;
use crate::project::ingest::Traffic;
use crate::project::{Flags, Options, PROFILES_FILE, WarningRules};

#[derive(Args)]
#[command(next_help_heading = "Options for every command")]
pub struct Global {
    /// The project's folder [default: the nearest with a dbt_project.yml]
    #[arg(long, global = true, env = "DBT_PROJECT_DIR", value_name = "DIR")]
    pub project_dir: Option<PathBuf>,
    /// The folder of profiles.yml [default: the project's, the current one, then ~/.dbt]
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
    #[arg(long, global = true, env = "DABBLE_LOCK_TIMEOUT", value_name = "SECONDS")]
    pub lock_timeout: Option<u64>,
    /// Keep the responses that loads get, without credentials, in .dabble-recordings/
    #[arg(long, global = true, conflicts_with = "replay")]
    pub record: bool,
    /// Load from the kept responses, and call no API
    #[arg(long, global = true)]
    pub replay: bool,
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

impl Global {
    /// Lays what was given over what holds otherwise: the defaults, or what a job was run with.
    /// `own` are the flags of the verb `which`.
    pub fn apply(
        &self,
        which: &str,
        own: Flags,
        mut options: Options,
        settings: Settings,
    ) -> Result<(Options, Settings)> {
        if let Some(folder) = &self.profiles_dir {
            if !folder.join(PROFILES_FILE).exists() {
                return Err(Diagnostic::error(format!("{} has no profiles.yml", folder.display()))
                    .hint("correct `--profiles-dir` or DBT_PROFILES_DIR"));
            }
            options.profiles_dirs = vec![resolve(folder)?];
        }
        let settings = self.settings(&options.project_dir, settings)?;
        options.vars.extend(mapping("--vars", self.vars.as_deref())?);
        let options = Options {
            profile: self.profile.clone().or(options.profile),
            target: self.target.clone().or(options.target),
            target_path: self.target_path.clone().or(options.target_path),
            threads: self.threads.or(options.threads),
            traffic: match (self.record, self.replay) {
                (_, true) => Traffic::Replay,
                (true, _) => Traffic::Record,
                _ => options.traffic,
            },
            flags: self.flags(which, own, options.flags)?,
            check_step: Some(StepLine::check),
            ..options
        };
        Ok((options, settings))
    }

    fn settings(&self, project_dir: &Path, usual: Settings) -> Result<Settings> {
        // As in dbt, these are relative to the project.
        let [state, defer_state] = [&self.state, &self.defer_state]
            .map(|folder| folder.as_ref().map(|folder| project_dir.join(folder)));
        let (state, switches) = (state.or(usual.state), &self.switches);
        let defers = (self.defer || usual.defer_state.is_some()) && !switches.no_defer;
        let defer_state = defer_state.or(usual.defer_state).or(state.clone()).filter(|_| defers);
        if defers && defer_state.is_none() {
            return Err(Diagnostic::error("`--defer` needs something to defer to")
                .hint("pass an earlier run's artifacts with `--state DIR`"));
        }
        Ok(Settings {
            state,
            defer_state,
            favor_state: (self.favor_state || usual.favor_state) && !switches.no_favor_state,
            lock_timeout: self.lock_timeout.map_or(usual.lock_timeout, Duration::from_secs),
        })
    }

    fn flags(&self, which: &str, own: Flags, usual: Flags) -> Result<Flags> {
        let switches = &self.switches;
        let rules =
            |text| WarningRules::parse(&mapping("--warn-error-options", Some(text))?.into());
        let rules = switches.warn_error_options.as_deref().map(rules).transpose()?;
        Ok(Flags {
            which: which.to_owned(),
            fail_fast: (self.fail_fast || usual.fail_fast) && !switches.no_fail_fast,
            no_fail_fast: switches.no_fail_fast || usual.no_fail_fast,
            warn_error: self.warn_error || usual.warn_error,
            warning_rules: rules.or(usual.warning_rules),
            debug: switches.log_level() == LogLevel::Debug || usual.debug,
            no_print: !switches.prints() || usual.no_print,
            no_write_json: !switches.writes_json() || usual.no_write_json,
            ..own
        })
    }
}

pub fn resolve(path: &Path) -> Result<PathBuf> {
    path.canonicalize()
        .or_else(|_| absolute(path))
        .map_err(|error| Diagnostic::io("find", path, error))
}

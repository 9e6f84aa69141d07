//! From arguments and the environment to the options that the engine takes.

use std::env;
use std::path::{Path, PathBuf, absolute};
use std::time::Duration;

use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};
use serde_json::{Map, Value as Json};

use super::args::{Global, Running};
use super::switches::LogLevel;
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::engine::headless::Settings;
use crate::formats::{text, yaml};
use crate::project::{Flags, Options, PROJECT_FILE, TimeWindow, WarningRules, config};

const DOT_ENV: &str = ".env";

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

pub fn resolve(path: &Path) -> Result<PathBuf> {
    path.canonicalize()
        .or_else(|_| absolute(path))
        .map_err(|error| Diagnostic::io("find", path, error))
}

fn project_dir(global: &Global) -> Result<PathBuf> {
    let here = resolve(global.project_dir.as_deref().unwrap_or(Path::new(".")))?;
    let above = here
        .ancestors()
        .filter(|_| global.project_dir.is_none())
        .find(|folder| folder.join(PROJECT_FILE).exists());
    Ok(above.unwrap_or(&here).to_owned())
}

/// Sets the variables of the project's `.env` that are not set already. False if it has none.
pub fn load_dot_env(global: &Global) -> Result<bool> {
    let path = project_dir(global)?.join(DOT_ENV);
    if !path.is_file() {
        return Ok(false);
    }
    let text = text::read(&path, DOT_ENV)?;
    dotenvy::from_read(text.as_bytes()).map(|()| true).map_err(|error| {
        // The line itself may hold a secret, so only its number is given.
        let line = match &error {
            dotenvy::Error::LineParse(line, _) => {
                text.find(line.trim()).map(|at| text::line_of(&text, at))
            }
            _ => None,
        };
        let place = Location { line, ..Location::file(DOT_ENV) }.to_string();
        Diagnostic::error(format!("{place} cannot be read as NAME=value"))
            .hint("put quotes around a value that holds spaces")
    })
}

/// Also moves into the project's folder, against which relative paths in SQL and profiles resolve.
pub fn options(
    global: &Global,
    which: &str,
    running: Option<&Running>,
) -> Result<(Options, Settings)> {
    let project_dir = project_dir(global)?;
    let profiles_dirs = match &global.profiles_dir {
        Some(folder) if !folder.join("profiles.yml").exists() => {
            return Err(Diagnostic::error(format!("{} has no profiles.yml", folder.display()))
                .hint("correct `--profiles-dir` or DBT_PROFILES_DIR"));
        }
        Some(folder) => vec![resolve(folder)?],
        None => [project_dir.clone(), resolve(Path::new("."))?]
            .into_iter()
            .chain(env::home_dir().map(|home| home.join(".dbt")))
            .collect(),
    };
    // As in dbt, these are relative to the project.
    let [state, defer_state] = [&global.state, &global.defer_state]
        .map(|folder| folder.as_ref().map(|folder| project_dir.join(folder)));
    let switches = &global.switches;
    let defers = global.defer && !switches.no_defer;
    let defer_state = defer_state.or(state.clone()).filter(|_| defers);
    if defers && defer_state.is_none() {
        return Err(Diagnostic::error("`--defer` needs something to defer to")
            .hint("pass an earlier run's artifacts with `--state DIR`"));
    }
    let settings = Settings {
        state,
        defer_state,
        favor_state: global.favor_state && !switches.no_favor_state,
        lock_timeout: Duration::from_secs(global.lock_timeout),
    };
    let rules = |text| WarningRules::parse(&mapping("--warn-error-options", Some(text))?.into());
    let flags = Flags {
        which: which.to_owned(),
        fail_fast: global.fail_fast && !switches.no_fail_fast,
        no_fail_fast: switches.no_fail_fast,
        warn_error: global.warn_error,
        warning_rules: switches.warn_error_options.as_deref().map(rules).transpose()?,
        debug: switches.log_level() == LogLevel::Debug,
        no_print: !switches.prints(),
        no_write_json: !switches.writes_json(),
        ..running.map(flags).transpose()?.unwrap_or_default()
    };
    // If there is no such folder, loading the project will say so.
    let _ = env::set_current_dir(&project_dir);
    let options = Options {
        project_dir,
        profiles_dirs,
        profile: global.profile.clone(),
        target: global.target.clone(),
        target_path: global.target_path.clone(),
        threads: global.threads,
        vars: mapping("--vars", global.vars.as_deref())?,
        flags,
        stand_ins: Some(crate::demo::start_stand_in),
    };
    Ok((options, settings))
}

fn flags(running: &Running) -> Result<Flags> {
    let bounds = running.event_time_start.as_deref().zip(running.event_time_end.as_deref());
    Ok(Flags {
        full_refresh: running.full_refresh,
        store_failures: running.store_failures,
        empty: running.empty && !running.no_empty,
        no_introspect: running.no_introspect,
        selection: running.selecting.selection(),
        sample: running.sample.as_deref().map(sample).transpose()?,
        event_time: bounds.map(|(start, end)| window(start, end)).transpose()?,
        ..Flags::default()
    })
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

fn window(start: &str, end: &str) -> Result<TimeWindow> {
    let window =
        TimeWindow { start: TimeWindow::parse_time(start)?, end: TimeWindow::parse_time(end)? };
    if window.start < window.end {
        Ok(window)
    } else {
        Err(Diagnostic::error(format!("{start} is not before {end}")))
    }
}

fn sample(text: &str) -> Result<TimeWindow> {
    if let Ok(span) = text.parse::<Span>() {
        let end = TimeZone::UTC.to_datetime(Timestamp::now());
        return Ok(TimeWindow { start: end.saturating_sub(span), end });
    }
    let bounds = mapping("--sample", Some(text))
        .ok()
        .and_then(|bounds| Some([bounds.get("start")?, bounds.get("end")?].map(config::text)));
    let [start, end] = bounds.ok_or_else(|| {
        Diagnostic::error(format!("`{text}` is not a window to sample"))
            .hint("write '3 days', or '{start: 2024-01-01, end: 2024-02-01}'")
    })?;
    window(&start, &end)
}

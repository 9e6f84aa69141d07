//! What the command line says about how to read and run a project.

use std::path::PathBuf;

use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use serde_json::{Map, Value as Json};

use super::{CauseMishap, Package, WarningRules};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::dabble_yml::CheckStep;
use crate::project::ingest::{Backfill, StandIns, Traffic};
use crate::project::select::Selection;
use crate::warehouse::Dialect;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// Absolute.
    pub project_dir: PathBuf,
    /// The folders to search for `profiles.yml`, in order.
    pub profiles_dirs: Vec<PathBuf>,
    pub profile: Option<String>,
    pub target: Option<String>,
    pub target_path: Option<String>,
    pub threads: Option<usize>,
    pub vars: Map<String, Json>,
    pub flags: Flags,
    /// Where the workbench exports rows to, if not to the project's folder.
    pub export_dir: Option<PathBuf>,
    pub traffic: Traffic,
    pub stand_ins: Option<StandIns>,
    pub mishaps: Option<CauseMishap>,
    pub check_step: Option<CheckStep>,
}

/// The switches of one invocation, which templates see as `flags`.
#[derive(Clone, Debug, Default)]
pub struct Flags {
    /// The verb: `build`, `run`, ...
    pub which: String,
    pub full_refresh: bool,
    pub store_failures: bool,
    pub fail_fast: bool,
    /// Keeps the project's own `flags` from setting `fail_fast`.
    pub no_fail_fast: bool,
    pub warn_error: bool,
    pub warning_rules: Option<WarningRules>,
    /// Shows what templates `log` without `info`.
    pub debug: bool,
    /// Hides what templates `print`.
    pub no_print: bool,
    /// Templates may not query the warehouse.
    pub no_introspect: bool,
    /// Writes no manifest and no results.
    pub no_write_json: bool,
    /// What was asked for, for templates to read.
    pub selection: Selection,
    /// Reads no rows from any `ref` or `source`.
    pub empty: bool,
    /// Reads only this window from whatever has an `event_time`.
    pub sample: Option<TimeWindow>,
    /// The window of microbatch models to build.
    pub event_time: Option<TimeWindow>,
    /// Loads and microbatch models take this range, in steps, instead of what is due.
    pub backfill: Option<Backfill>,
}

impl Flags {
    /// Takes what the command line left open from the `flags` of `dbt_project.yml`.
    pub(super) fn adopt(&mut self, root: &Package) -> Result<()> {
        let configured = root.setting("flags");
        self.fail_fast |= configured["fail_fast"] == true && !self.no_fail_fast;
        self.no_write_json |= configured["write_json"] == false;
        // What the command line says of warnings replaces all that the project says.
        if !self.warn_error && self.warning_rules.is_none() {
            self.warn_error = configured["warn_error"] == true;
            self.warning_rules = root.warning_rules()?;
        }
        Ok(())
    }
}

/// From `start` up to but not including `end`, in UTC.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TimeWindow {
    pub start: DateTime,
    pub end: DateTime,
}

impl TimeWindow {
    /// Reads a date, or a date and a time, as UTC unless it has an offset.
    pub fn parse_time(text: &str) -> Result<DateTime> {
        let instant = text.parse::<Timestamp>().map(|at| TimeZone::UTC.to_datetime(at));
        instant.or_else(|_| text.parse()).map_err(|_| {
            Diagnostic::error(format!("`{text}` is not a date or a time"))
                .hint("write 2024-01-31 or 2024-01-31 12:00:00")
        })
    }

    /// The SQL condition that `column` lies in the window.
    pub fn condition(&self, column: &str, dialect: &Dialect) -> String {
        let prefix = dialect.time_literal_prefix;
        let spell = |at: DateTime| format!("{prefix}'{} {}+00:00'", at.date(), at.time());
        format!("{column} >= {} and {column} < {}", spell(self.start), spell(self.end))
    }
}

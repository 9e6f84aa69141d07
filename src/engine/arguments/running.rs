//! The options that select nodes, and those that say how to build them.

use clap::builder::{FalseyValueParser, PossibleValuesParser};
use clap::{Args, ValueEnum};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

use super::mapping;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::ingest::Backfill;
use crate::project::select::{Indirect, Selection};
use crate::project::{Flags, Resource, TimeWindow, config};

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
    #[arg(long, alias = "resource-types", env = "DBT_RESOURCE_TYPES")]
    #[arg(num_args = 1.., value_delimiter = ' ')]
    #[arg(value_parser = resource_names(), ignore_case = true, value_name = "TYPE")]
    resource_type: Vec<String>,
    /// Leave out these kinds of node
    #[arg(long, alias = "exclude-resource-types", env = "DBT_EXCLUDE_RESOURCE_TYPES")]
    #[arg(num_args = 1.., value_delimiter = ' ')]
    #[arg(value_parser = resource_names(), ignore_case = true, value_name = "TYPE")]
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

impl Running {
    pub fn flags(&self) -> Result<Flags> {
        let bounds = self.event_time_start.as_deref().zip(self.event_time_end.as_deref());
        Ok(Flags {
            full_refresh: self.full_refresh,
            store_failures: self.store_failures,
            empty: self.empty && !self.no_empty,
            no_introspect: self.no_introspect,
            selection: self.selecting.selection(),
            sample: self.sample.as_deref().map(sample).transpose()?,
            event_time: bounds.map(|(start, end)| window(start, end)).transpose()?,
            ..Flags::default()
        })
    }
}

#[derive(Args)]
pub struct Backfilling {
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
}

impl Backfilling {
    pub(super) fn flags(&self) -> Result<Flags> {
        let backfill = Some(Backfill::parse(&self.from, &self.to, self.step.as_deref())?);
        Ok(Flags { backfill, selection: self.selecting.selection(), ..Flags::default() })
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

//! Microbatch models: one query and one transaction for each period of event time.

use jiff::civil::{DateTime, Time};
use jiff::tz::TimeZone;
use jiff::{Span, ToSpan};
use serde_json::json;

use super::{Outcome, Verdict, incremental, store};
use crate::compile::{NodeContext, Overrides};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Node, TimeWindow, config};
use crate::template::{Value, function};
use crate::warehouse::RelationKind;

const MOST_BATCHES: usize = 1_000_000;

/// Builds `only` these batches, or else those that are due.
/// Those `done` by an earlier run are reported with the successes.
pub fn build(
    cx: &NodeContext,
    only: Option<Vec<TimeWindow>>,
    done: &[TimeWindow],
) -> Result<Outcome> {
    let mut exists = incremental::continues(cx)?;
    let batches = match only {
        // The batches that did succeed must stay, even if the first attempt was a full refresh.
        Some(batches) => {
            exists = cx.session().kind_of(&cx.node().relation)?.is_some();
            batches
        }
        None => due(cx, exists).map_err(|error| error.at(&cx.node().locate("begin")))?,
    };
    let (mut succeeded, mut failed, mut rows, mut first_error) = (Vec::new(), Vec::new(), 0, None);
    for (position, window) in batches.iter().enumerate() {
        // Without the first batch there is no table for the others.
        let is_hopeless =
            cx.session().cancel.is_cancelled() || first_error.is_some() && succeeded.is_empty();
        match (!is_hopeless).then(|| build_one(cx, &batches, position, exists)) {
            Some(Ok(written)) => {
                (exists, rows) = (true, rows + written);
                succeeded.push(window);
            }
            Some(Err(error)) => {
                first_error.get_or_insert(error);
                failed.push(window);
            }
            None => failed.push(window),
        }
    }
    let spell = |windows: &[&TimeWindow]| -> Vec<_> {
        windows
            .iter()
            .map(|window| [window.start, window.end].map(|at| format!("{at}+00:00")))
            .collect()
    };
    let successful = spell(&done.iter().chain(succeeded.iter().copied()).collect::<Vec<_>>());
    Ok(Outcome {
        verdict: match (succeeded.is_empty(), failed.is_empty()) {
            (_, true) => Verdict::Success,
            (true, false) => Verdict::Error,
            (false, false) => Verdict::PartialSuccess,
        },
        rows: Some(rows),
        message: Some(format!("{} of {} batches", succeeded.len(), batches.len())),
        error: first_error.map(|error| error.note("`dabble retry` runs the failed batches again")),
        details: json!({"batch_results": {"successful": successful, "failed": spell(&failed)}}),
    })
}

/// Builds one of `batches`, and counts its rows. The first and the last run the model's hooks.
pub fn build_one(
    cx: &NodeContext,
    batches: &[TimeWindow],
    position: usize,
    exists: bool,
) -> Result<u64> {
    let (window, hooks) = (batches[position], (position == 0, position + 1 == batches.len()));
    let place =
        |error: Diagnostic| error.note(format!("in the batch that starts at {}", window.start));
    write(cx, window, exists, hooks).map(Option::unwrap_or_default).map_err(place)
}

fn write(
    cx: &NodeContext,
    window: TimeWindow,
    exists: bool,
    hooks: (bool, bool),
) -> Result<Option<u64>> {
    let mut overrides = Overrides { batch: Some(window), ..Overrides::default() };
    for (name, answer) in [("is_incremental", exists), ("should_full_refresh", !exists)] {
        overrides.names.insert(name.to_owned(), function(name, move |_| Ok(Value::from(answer))));
    }
    let cx = cx.beside(cx.node(), overrides);
    let mut sql = store::compile_query(&cx)?.to_string();
    // Later batches keep only their own rows. So does the first, or a rerun would repeat the rest.
    if let Some(time) = cx.node().config.text("event_time").filter(|_| !exists) {
        sql = format!(
            "select * from (\n{sql}\n) as batch where {}",
            window.condition(time, cx.session().dialect)
        );
    }
    store::with_some_hooks(&cx, RelationKind::Table, hooks, || incremental::write(&cx, &sql))
}

fn due(cx: &NodeContext, exists: bool) -> Result<Vec<TimeWindow>> {
    let (node, flags) = (cx.node(), &cx.invocation().flags);
    let period = Period::of(node);
    let asked = flags.event_time.or(flags.sample);
    let now = TimeZone::UTC.to_datetime(cx.project().globals.started_at);
    let end = period.ceiling(asked.map_or(now, |window| window.end));
    let start = match asked {
        Some(window) => window.start,
        None if exists => {
            period.after(end, -1 - node.setting("lookback").as_i64().unwrap_or(1).clamp(0, 100_000))
        }
        None => TimeWindow::parse_time(&config::text(node.config.get("begin")))?,
    };
    within(node, TimeWindow { start, end })
}

/// The whole batches that cover a window.
pub fn within(node: &Node, TimeWindow { start, end }: TimeWindow) -> Result<Vec<TimeWindow>> {
    let period = Period::of(node);
    let starts = std::iter::successors(Some(period.floor(start)), |at| {
        Some(period.after(*at, 1)).filter(|next| *next < end)
    });
    let starts = starts.take(MOST_BATCHES + 1);
    let batches: Vec<_> =
        starts.map(|start| TimeWindow { start, end: period.after(start, 1) }).collect();
    if batches.len() > MOST_BATCHES {
        return Err(Diagnostic::error("there would be over a million batches")
            .hint("move `begin` up, or widen `batch_size`"));
    }
    Ok(batches)
}

#[derive(Clone, Copy)]
enum Period {
    Hour,
    Day,
    Month,
    Year,
}

impl Period {
    fn of(node: &Node) -> Self {
        match node.config.text("batch_size").unwrap_or_default() {
            "hour" => Self::Hour,
            "month" => Self::Month,
            "year" => Self::Year,
            _ => Self::Day,
        }
    }

    fn floor(self, at: DateTime) -> DateTime {
        match self {
            Self::Hour => at.date().at(at.hour(), 0, 0, 0),
            Self::Day => at.start_of_day(),
            Self::Month => at.date().first_of_month().to_datetime(Time::midnight()),
            Self::Year => at.date().first_of_year().to_datetime(Time::midnight()),
        }
    }

    fn ceiling(self, at: DateTime) -> DateTime {
        if self.floor(at) == at { at } else { self.after(self.floor(at), 1) }
    }

    fn after(self, at: DateTime, count: i64) -> DateTime {
        let span: Span = match self {
            Self::Hour => count.hours(),
            Self::Day => count.days(),
            Self::Month => count.months(),
            Self::Year => count.clamp(-9999, 9999).years(),
        };
        at.saturating_add(span)
    }
}

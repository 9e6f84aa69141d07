//! Runs as the lines of the Runs tab.

use std::time::Duration;

use jiff::Timestamp;
use jiff::tz::TimeZone;

use super::entries::{Action, Entry, bar};
use crate::engine::protocol::{
    Attempt, Level, NodeRun, NodeStatus, PastRun, RunStatus, RunSummary, Status, Trends,
};
use crate::ui::parts::text;
use crate::ui::project::status_mark;
use crate::ui::settings::theme::Tone;

const WIDEST_NAME: usize = 36;
/// From this many columns on there is room for the lesser facts.
const ROOMY: usize = 76;
const LEVELS: [&str; 6] = ["▁", "▂", "▃", "▄", "▅", "▆"];

type Spans = Vec<(String, Tone)>;

fn line(spans: Spans) -> Entry {
    Entry { spans, action: None }
}

pub fn run_mark(status: RunStatus) -> (&'static str, Tone) {
    match status {
        RunStatus::Running => ("▶", Tone::Accent),
        RunStatus::Succeeded => status_mark(Status::Ok, 0),
        RunStatus::Cancelled => status_mark(Status::Skipped, 0),
        RunStatus::Failed | RunStatus::Crashed => status_mark(Status::Error, 0),
    }
}

fn node_mark(status: NodeStatus) -> (&'static str, Tone) {
    match status {
        NodeStatus::Running => run_mark(RunStatus::Running),
        NodeStatus::Succeeded | NodeStatus::Unchanged => status_mark(Status::Ok, 0),
        NodeStatus::Warned => status_mark(Status::Warn, 0),
        NodeStatus::Failed => status_mark(Status::Error, 0),
        NodeStatus::Skipped => status_mark(Status::Skipped, 0),
    }
}

/// Eight columns: the time of day, or for an earlier day its date.
fn when(moment: Timestamp, now: Timestamp, zone: &TimeZone) -> String {
    let local = moment.to_zoned_datetime(zone.clone());
    let is_today = local.date() == zone.to_datetime(now).date();
    format!("{:<8}", local.strftime(if is_today { "%H:%M:%S" } else { "%b %d" }).to_string())
}

pub fn list(runs: &[RunSummary], now: Timestamp, room: usize) -> Vec<Entry> {
    let (zone, ids) =
        (TimeZone::system(), runs.first().map_or(0, |it| it.head.id.to_string().len()));
    let titles = runs.iter().map(|run| text::width(&run.head.title)).max().unwrap_or(0);
    let titles = titles.min(WIDEST_NAME).min(room.saturating_sub(ids + 30));
    let entry = |run: &RunSummary| {
        let (head, (glyph, tone)) = (&run.head, run_mark(run.ending.status));
        let took = text::duration(run.ending.elapsed(head.started_at, now));
        let name = if head.job.is_some() { Tone::Strong } else { Tone::Text };
        let mut spans = vec![
            (format!("{glyph} "), tone),
            (format!("{:>ids$} ", head.id), Tone::Faint),
            (text::pad(&head.title, titles), name),
            (
                format!(" {:<8} {}", head.trigger.name(), when(head.started_at, now, &zone)),
                Tone::Muted,
            ),
            (format!(" {took:>6}  "), Tone::Text),
        ];
        spans.extend((room >= ids + titles + 40).then(|| gist(run, now)));
        line(spans)
    };
    runs.iter().map(entry).collect()
}

/// What there is to say of a run besides its status.
fn gist(run: &RunSummary, now: Timestamp) -> (String, Tone) {
    let tally = &run.tally;
    let retries =
        if tally.retries == 1 { "1 retry".into() } else { format!("{} retries", tally.retries) };
    let facts = [
        (tally.succeeded > 0).then(|| text::counted(tally.succeeded, "node")),
        (tally.rows > 0).then(|| text::counted(tally.rows, "row")),
        (tally.retries > 0).then_some(retries),
    ];
    match (run.ending.status, &run.ending.error, run.retry_at) {
        (_, _, Some(moment)) => (retry_in(moment, now), Tone::Warning),
        (RunStatus::Crashed, ..) => ("crashed".to_owned(), Tone::Error),
        (RunStatus::Cancelled, ..) => ("cancelled".to_owned(), Tone::Muted),
        (_, Some(error), _) => (text::first_line(error).to_owned(), Tone::Error),
        _ => (facts.into_iter().flatten().collect::<Vec<_>>().join(" · "), Tone::Muted),
    }
}

fn between(start: Timestamp, end: Timestamp) -> Duration {
    end.duration_since(start).try_into().unwrap_or_default()
}

fn retry_in(moment: Timestamp, now: Timestamp) -> String {
    format!("trying again in {}", text::countdown(between(now, moment)))
}

/// The last `width` times, each as tall as its share of the longest.
fn sparkline(seconds: &[f64], width: usize) -> String {
    let shown = &seconds[seconds.len().saturating_sub(width)..];
    let longest = shown.iter().copied().fold(f64::MIN_POSITIVE, f64::max);
    let level = |time: &f64| LEVELS[(time / longest * (LEVELS.len() - 1) as f64).round() as usize];
    shown.iter().filter(|_| shown.len() > 1).map(level).collect()
}

/// The columns of a timeline, and the time that its bars share.
struct Chart<'a> {
    names: usize,
    trend: usize,
    shows_rows: bool,
    bars: usize,
    start: Timestamp,
    length: Duration,
    trends: &'a Trends,
    now: Timestamp,
}

pub fn timeline(run: &PastRun, trends: &Trends, now: Timestamp, room: usize) -> Vec<Entry> {
    let RunSummary { head, ending, retry_at, .. } = &run.summary;
    let nodes = run.attempts.iter().flat_map(|attempt| &attempt.nodes);
    let names = nodes.filter(|node| !is_quiet(node)).map(|node| text::width(&node.name) + 2);
    let steps = run.attempts.iter().map(|attempt| text::width(&step_name(attempt)));
    let names = names.chain(steps).fold(12, usize::max).min(WIDEST_NAME).min(room * 2 / 5);
    let (shows_rows, trend) = if room >= ROOMY { (true, 16) } else { (false, 6) };
    let bars = room.saturating_sub(names + trend + if shows_rows { 24 } else { 12 });
    let length = ending.elapsed(head.started_at, now).max(Duration::from_micros(1));
    let chart =
        Chart { names, trend, shows_rows, bars, start: head.started_at, length, trends, now };

    let mut entries: Vec<_> = run.attempts.iter().flat_map(|it| chart.attempt(it)).collect();
    let last_error = run.attempts.last().and_then(|attempt| attempt.ending.error.as_deref());
    let is_news = |error: &&String| last_error.is_none_or(|last| !error.ends_with(last));
    entries.extend(ending.error.iter().filter(is_news).map(|error| remark("", error)));
    entries
        .extend(retry_at.map(|at| line(vec![(format!("◌ {}", retry_in(at, now)), Tone::Warning)])));
    entries
}

fn step_name(attempt: &Attempt) -> String {
    let step = attempt.step.clone().unwrap_or_default();
    if attempt.number > 1 { format!("{step}, try {}", attempt.number) } else { step }
}

/// Passing tests would drown the rest.
fn is_quiet(node: &NodeRun) -> bool {
    node.is_test() && node.status == NodeStatus::Succeeded
}

fn remark(indent: &str, error: &str) -> Entry {
    line(vec![(format!("{indent}  {}", text::first_line(error)), Tone::Error)])
}

impl Chart<'_> {
    fn attempt(&self, attempt: &Attempt) -> Vec<Entry> {
        let (ending, indent) = (&attempt.ending, if attempt.step.is_some() { "  " } else { "" });
        let mut entries = Vec::new();
        if attempt.step.is_some() {
            let time = (attempt.started_at, ending.elapsed(attempt.started_at, self.now));
            let name = (step_name(attempt), Tone::Strong);
            entries.push(line(self.row("", run_mark(ending.status), name, time, None)));
        }
        let (passed, others): (Vec<_>, Vec<_>) = attempt.nodes.iter().partition(|it| is_quiet(it));
        let mut is_explained = false;
        for node in others {
            let is_running = node.status == NodeStatus::Running;
            let took = if is_running { between(node.started_at, self.now) } else { node.elapsed() };
            let (mark, name) = (node_mark(node.status), (node.name.clone(), Tone::Text));
            let spans = self.row(indent, mark, name, (node.started_at, took), Some(node));
            entries.push(Entry { spans, action: Some(Action::Select(node.id.clone())) });
            let cause = node.message.as_ref().filter(|_| node.status == NodeStatus::Failed);
            is_explained |= cause.is_some() && ending.status == RunStatus::Failed;
            entries.extend(cause.map(|cause| remark(indent, cause)));
        }
        if let Some(start) = passed.iter().map(|test| test.started_at).min() {
            let end = passed.iter().map(|it| between(start, it.started_at) + it.elapsed()).max();
            let name = (text::counted(passed.len() as u64, "test"), Tone::Muted);
            let (mark, time) = (node_mark(NodeStatus::Succeeded), (start, end.unwrap_or_default()));
            entries.push(line(self.row(indent, mark, name, time, None)));
        }
        entries.extend(ending.error.iter().filter(|_| !is_explained).map(|it| remark("", it)));
        entries
    }

    fn row(
        &self,
        indent: &str,
        (glyph, tone): (&str, Tone),
        (name, name_tone): (String, Tone),
        (start, took): (Timestamp, Duration),
        node: Option<&NodeRun>,
    ) -> Spans {
        let rows = node.and_then(|node| node.rows).filter(|rows| *rows > 0);
        let rows = rows.map(|rows| {
            format!("{} row{}", text::short_count(rows), if rows == 1 { " " } else { "s" })
        });
        let past = node.and_then(|node| self.trends.get(&node.id));
        let trend = past.map(|past| sparkline(past, self.trend)).unwrap_or_default();
        let offset = between(self.start, start).div_duration_f64(self.length) * self.bars as f64;
        let gap = " ".repeat((offset as usize).min(self.bars.saturating_sub(1)));
        let drawn = bar(took.div_duration_f64(self.length), self.bars);
        vec![
            (format!("{indent}{glyph} "), tone),
            (text::pad(&name, self.names.saturating_sub(indent.len())), name_tone),
            (format!(" {:>6} ", text::duration(took)), Tone::Muted),
            (
                if self.shows_rows {
                    format!("{:>11} ", rows.unwrap_or_default())
                } else {
                    String::new()
                },
                Tone::Muted,
            ),
            (format!("{trend:>0$} │", self.trend), Tone::Faint),
            (
                (gap + &drawn).chars().take(self.bars).collect(),
                if node.is_some() && tone == Tone::Success { Tone::Accent } else { tone },
            ),
        ]
    }
}

pub fn log(run: &PastRun, room: usize) -> Vec<Entry> {
    let began = run.attempts.iter().filter(|attempt| attempt.step.is_some());
    let began = began.map(|it| (it.started_at, format!("▶ {}", step_name(it)), Tone::Accent));
    let said = run.log.iter().map(|line| {
        let tone = match line.level {
            Level::Info => Tone::Text,
            Level::Warning => Tone::Warning,
            Level::Error => Tone::Error,
        };
        (line.at, line.text.replace('\t', "    "), tone)
    });
    let (mut all, zone): (Vec<_>, _) = (began.chain(said).collect(), TimeZone::system());
    all.sort_by_key(|(at, ..)| *at);
    let mut entries = Vec::new();
    for (at, said, tone) in all {
        let mut time = when(at, at, &zone);
        for piece in text::wrap(&said, room.saturating_sub(9)) {
            let lead = format!("{:<9}", std::mem::take(&mut time));
            entries.push(line(vec![(lead, Tone::Faint), (piece.to_owned(), tone)]));
        }
    }
    entries
}

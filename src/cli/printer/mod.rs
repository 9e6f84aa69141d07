//! A run as text: live progress on a terminal, plain lines in a pipe, or one JSON object a line.

mod jobs;
mod loads;

use std::io::{self, IsTerminal, Write};
use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use crossterm::style::{Color, Stylize};
use indicatif::{ProgressBar, ProgressStyle};
use jiff::Timestamp;
use parking_lot::Mutex;
use serde_json::{Value as Json, json};

pub use self::jobs::{local, run_mark};
use crate::compile::Message;
use crate::diagnostic::Diagnostic;
use crate::engine::arguments::{Global, LogFormat, LogLevel};
use crate::engine::protocol::{SCRATCH, Summary};
use crate::engine::{NodeResult, Progress, Report};
use crate::formats::output::{harmless, printable};
use crate::formats::text;
use crate::formats::words::{counted, duration};
use crate::project::{Node, PROFILES_FILE, Resource, manifest};
use crate::transform::Verdict;

/// Longer names push their line's figures out of the column.
const NAME_WIDTH: usize = 64;

pub struct Printer {
    is_json: bool,
    is_quiet: bool,
    log_level: LogLevel,
    use_colour: bool,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    bar: Option<ProgressBar>,
    running: Vec<String>,
    /// The loads that are waiting, and have said so.
    waiting: Vec<Arc<str>>,
    name_width: usize,
    /// Standard output is for the command's data, and all else goes to standard error.
    keeps_stdout_clean: bool,
    /// The text of SQL that is in no file, for quoting in errors.
    inline_sql: Option<String>,
}

impl Printer {
    pub fn new(global: &Global) -> Arc<Self> {
        let is_refused = !global.switches.allows_colour()
            || std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        let (is_json, use_colour) = (
            global.log_format == LogFormat::Json,
            !is_refused && io::stdout().is_terminal() && io::stderr().is_terminal(),
        );
        let log_level = global.switches.log_level();
        let is_quiet = global.quiet && !global.switches.no_quiet || log_level > LogLevel::Info;
        Arc::new(Self { is_json, is_quiet, log_level, use_colour, state: Mutex::default() })
    }

    pub fn keep_stdout_clean(&self, inline_sql: Option<&str>) {
        let mut state = self.state.lock();
        (state.keeps_stdout_clean, state.inline_sql) = (true, inline_sql.map(str::to_owned));
    }

    pub fn reporter(self: &Arc<Self>) -> Report {
        let printer = Arc::clone(self);
        Arc::new(move |progress| printer.show(progress))
    }

    fn show(&self, progress: Progress<'_>) {
        match progress {
            Progress::Planned(steps) => self.begin(&steps),
            Progress::Started(node) => self.update_bar(|running| running.push(name(node)), 0),
            Progress::Finished(result) => {
                self.update_bar(|running| running.retain(|other| *other != name(&result.node)), 1);
                self.result(result);
            }
            Progress::Message(Message::Info(text)) => {
                self.emit(Level::Data, "JinjaLogInfo", &lines(&text), Json::Null)
            }
            Progress::Message(Message::Warning(warning)) => self.diagnostic(&warning),
            Progress::Waiting(Some(holder)) => {
                self.emit(Level::Warn, "Waiting", &format!("waiting: {holder}"), Json::Null)
            }
            Progress::Waiting(None) => {}
        }
    }

    fn begin(&self, steps: &[&Arc<Node>]) {
        let mut state = self.state.lock();
        state.name_width =
            steps.iter().map(|node| name(node).chars().count()).max().unwrap_or(0).min(NAME_WIDTH);
        if !self.is_json && !self.is_quiet && io::stdout().is_terminal() {
            let style = ProgressStyle::with_template(
                "{spinner:.cyan} {bar:24.cyan/8} {pos}/{len} {elapsed} {wide_msg:.dim}",
            );
            let style =
                style.unwrap_or_else(|_| ProgressStyle::default_bar()).progress_chars("━━─");
            let bar = state.bar.insert(ProgressBar::new(steps.len() as u64).with_style(style));
            bar.enable_steady_tick(Duration::from_millis(80));
        }
    }

    fn update_bar(&self, change: impl FnOnce(&mut Vec<String>), finished: u64) {
        let State { bar: Some(bar), running, .. } = &mut *self.state.lock() else { return };
        change(running);
        bar.set_message(running.join(", "));
        bar.inc(finished);
    }

    fn clear_bar(&self) {
        self.state.lock().bar.take().inspect(ProgressBar::finish_and_clear);
    }

    fn result(&self, result: &NodeResult) {
        let (node, outcome) = (&result.node, &result.outcome);
        let (glyph, colour, level) = match outcome.verdict {
            Verdict::Success | Verdict::Pass => ("✔", Color::Green, Level::Info),
            Verdict::NoOp | Verdict::Skipped => ("-", Color::DarkGrey, Level::Info),
            Verdict::Warn => ("!", Color::Yellow, Level::Result),
            Verdict::Fail | Verdict::Error | Verdict::PartialSuccess => {
                ("✘", Color::Red, Level::Result)
            }
        };
        let kind = match node.resource {
            // These would not fit the column.
            _ if node.is_dynamic_table() => "dynamic".to_owned(),
            _ if node.materialized() == "materialized_view" => "mat. view".to_owned(),
            Resource::Model => node.materialized().to_owned(),
            Resource::Asset => node.script_kind().to_owned(),
            Resource::Operation => "hook".to_owned(),
            Resource::Source if node.load().is_some() => "load".to_owned(),
            other => other.to_string(),
        };
        let rows = outcome
            .rows
            .filter(|_| outcome.verdict != Verdict::Pass)
            .map(|rows| counted(rows, "row"))
            .unwrap_or_default();
        let remark = match (
            outcome.verdict,
            outcome.message.as_deref().and_then(|message| message.lines().next()),
        ) {
            (Verdict::Skipped, Some(reason)) => format!("skipped: {reason}"),
            (Verdict::Success | Verdict::Pass, None) => rows,
            (verdict, None) => verdict.as_str().to_owned(),
            (_, Some(_)) if node.resource.is_test() => {
                format!("{}: {rows}", outcome.verdict.as_str())
            }
            (_, Some(message)) => message.to_owned(),
        };
        let (width, elapsed) = (self.state.lock().name_width, duration(result.elapsed));
        let details = self.paint(&format!("{kind:<11} {elapsed:>6}"), Color::DarkGrey);
        let line = format!(
            "{} {:<width$}  {details}  {}",
            self.paint(glyph, colour),
            name(node),
            printable(&remark)
        );
        let data = || {
            let info = json!({
                "unique_id": node.id,
                "node_name": node.name,
                "resource_type": node.resource.as_str(),
                "node_status": outcome.verdict.as_str(),
            });
            json!({"node_info": info, "run_result": result.to_json()})
        };
        self.emit(
            level,
            "NodeFinished",
            line.trim_end(),
            self.is_json.then(data).unwrap_or_default(),
        );
        self.load_details(result);
    }

    /// Ends a run: each problem in full, then the tally.
    pub fn conclude(&self, results: &[NodeResult], summary: &Summary) {
        self.clear_bar();
        for problem in results.iter().filter_map(NodeResult::problem) {
            self.diagnostic(&problem);
        }
        let tally = [
            (summary.built, "built", Color::Reset),
            (summary.passed, "passed", Color::Green),
            (summary.warned, "warned", Color::Yellow),
            (summary.failed, "failed", Color::Red),
            (summary.errors, if summary.errors == 1 { "error" } else { "errors" }, Color::Red),
            (summary.skipped, "skipped", Color::DarkGrey),
        ];
        let parts = tally
            .iter()
            .filter(|(count, ..)| *count > 0)
            .map(|(count, what, colour)| self.paint(&format!("{count} {what}"), *colour));
        let parts: Vec<_> = parts.collect();
        if !parts.is_empty() {
            let ending = if summary.cancelled { "cancelled after" } else { "in" };
            self.info(&format!("{} {ending} {}", parts.join(", "), duration(summary.elapsed)));
        }
    }

    pub fn diagnostic(&self, problem: &Diagnostic) {
        let (level, name) =
            if problem.is_error() { (Level::Error, "Error") } else { (Level::Warn, "Warning") };
        if self.is_json {
            return self.emit(level, name, &problem.to_string(), json!(problem));
        }
        let source = problem.location.as_ref().and_then(|location| match &*location.file {
            SCRATCH => self.state.lock().inline_sql.clone(),
            // A profile's lines may hold credentials, as may a source's; and data may be huge.
            file if file.ends_with(PROFILES_FILE) || !loads::may_quote(file) => None,
            file => text::read(Path::new(file), file).ok(),
        });
        self.emit(
            level,
            name,
            &format!("{}\n", problem.render(source.as_deref(), self.use_colour)),
            Json::Null,
        );
    }

    pub fn info(&self, text: &str) {
        self.emit(Level::Info, "Note", text, Json::Null);
    }

    fn paint(&self, text: &str, colour: Color) -> String {
        if self.use_colour && !self.is_json {
            text.with(colour).to_string()
        } else {
            text.to_owned()
        }
    }

    fn emit(&self, level: Level, name: &str, text: &str, data: Json) {
        let is_hidden = match level {
            Level::Info => self.is_quiet,
            Level::Warn => self.log_level > LogLevel::Warn,
            Level::Data | Level::Result | Level::Error => self.log_level == LogLevel::None,
        };
        if is_hidden {
            return;
        }
        let line = match self.is_json {
            true => {
                let (level, now) = (level.as_str(), manifest::timestamp(Timestamp::now()));
                let info = json!({"name": name, "level": level, "msg": text, "ts": now});
                json!({"info": info, "data": data}).to_string()
            }
            false => text.to_owned(),
        };
        let (line, state) = (harmless(&line, self.use_colour), self.state.lock());
        let to_stderr = state.keeps_stdout_clean
            || !self.is_json && matches!(level, Level::Warn | Level::Error);
        // A reader that has gone away is no reason to stop a build.
        let write = || {
            drop(if to_stderr {
                writeln!(io::stderr(), "{line}")
            } else {
                writeln!(io::stdout(), "{line}")
            })
        };
        match &state.bar {
            Some(bar) => bar.suspend(write),
            None => write(),
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Level {
    Info,
    /// What the user's own macros print.
    Data,
    /// A step that did not succeed.
    Result,
    Warn,
    Error,
}

impl Level {
    fn as_str(self) -> &'static str {
        match self {
            Self::Info | Self::Data => "info",
            Self::Warn => "warn",
            Self::Result | Self::Error => "error",
        }
    }
}

fn name(node: &Node) -> String {
    printable(&node.label()).into_owned()
}

/// Text that is safe to print, with its line breaks and tabs kept.
pub fn lines(text: &str) -> String {
    let line = |line: &str| line.split('\t').map(printable).collect::<Vec<_>>().join("\t");
    text.lines().map(line).collect::<Vec<_>>().join("\n")
}

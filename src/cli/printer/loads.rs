//! Loads as text: their progress while they run, and what they did.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use crossterm::style::Color;
use indicatif::HumanCount;
use serde_json::Value as Json;

use super::{Level, Printer, name};
use crate::compile::{LoadEvent, LoadProgress, LoadWatcher, Stage};
use crate::engine::NodeResult;
use crate::formats::output::printable;
use crate::formats::words::{countdown, counted};
use crate::project::{Node, dabble_yml, ingest};

/// The largest file from which an error quotes its line.
const QUOTED_BYTES: u64 = 1 << 20;

pub fn may_quote(file: &str) -> bool {
    let is_source = Path::new(file).starts_with(ingest::FOLDER) && file.ends_with("ml");
    !is_source
        && file != dabble_yml::FILE
        && fs::metadata(file).is_ok_and(|found| found.len() <= QUOTED_BYTES)
}

impl Printer {
    pub fn load_watcher(self: &Arc<Self>) -> LoadWatcher {
        let printer = Arc::clone(self);
        Arc::new(move |node, event| {
            if let LoadEvent::Progress(progress) = event {
                printer.load_progress(node, progress);
            }
        })
    }

    fn load_progress(&self, node: &Node, progress: &LoadProgress) {
        let mut state = self.state.lock();
        if let Some(bar) = &state.bar {
            return bar.set_message(format!("{}  {}", name(node), describe(progress)));
        }
        // A log gets one line for each wait, not one for each second.
        let has_said = state.waiting.contains(&node.id);
        state.waiting.retain(|other| *other != node.id);
        state.waiting.extend(progress.waiting.is_some().then(|| node.id.clone()));
        drop(state);
        if progress.waiting.is_some() && !has_said {
            let line = format!("{}: {}", name(node), describe(progress));
            self.emit(Level::Warn, "Waiting", &line, Json::Null);
        }
    }

    /// The lines of a load's report below its first.
    pub(super) fn load_details(&self, result: &NodeResult) {
        let report = result.outcome.message.iter().filter(|_| result.node.load().is_some());
        for line in report.flat_map(|report| report.lines().skip(1)) {
            self.info(&self.paint(&format!("    {}", printable(line)), Color::DarkGrey));
        }
    }
}

fn describe(progress: &LoadProgress) -> String {
    if let Some((reason, left)) = &progress.waiting {
        return format!("{}; trying again in {}", printable(reason), countdown(*left));
    }
    let stages = match progress.stage {
        Stage::Extract => "[Extract] -> Normalize -> Load",
        Stage::Normalize => "Extract -> [Normalize] -> Load",
        Stage::Load => "Extract -> Normalize -> [Load]",
    };
    let pages = (progress.pages > 0).then(|| counted(progress.pages, "page") + ", ");
    let (pages, speed) = (pages.unwrap_or_default(), HumanCount(progress.rows_per_second()));
    let limit = progress.rate_limit.map(|left| format!(", {} left", counted(left, "request")));
    format!("{stages}  {pages}{speed} rows/s{}", limit.unwrap_or_default())
}

//! The Runs tab: the list of runs, and one run's timeline or log.

use std::sync::Arc;

use jiff::Timestamp;

use super::entries::{Action, Entry};
use super::run_lines;
use crate::engine::protocol::{NodeId, PastRun, RunId, RunStatus, RunSummary, Trends, Watched};
use crate::ui::parts::cursor::Cursor;

#[derive(Default)]
pub struct Runs {
    /// `None` until the engine has answered.
    pub list: Option<Vec<RunSummary>>,
    /// The run that covers the list.
    pub opened: Option<Opened>,
    pub entries: Vec<Entry>,
    /// What the engine was last asked to watch.
    pub watched: Watched,
    list_cursor: Cursor,
    now: Timestamp,
    /// The width that `entries` were made for, unless they are out of date.
    fitted_to: Option<usize>,
}

pub struct Opened {
    pub id: RunId,
    pub shows_log: bool,
    pub run: Option<(Arc<PastRun>, Arc<Trends>)>,
    cursor: Cursor,
}

impl Runs {
    pub fn cursor(&self) -> &Cursor {
        self.opened.as_ref().map_or(&self.list_cursor, |opened| &opened.cursor)
    }

    pub fn cursor_mut(&mut self) -> &mut Cursor {
        self.opened.as_mut().map_or(&mut self.list_cursor, |opened| &mut opened.cursor)
    }

    /// The run that is open, or under the cursor.
    pub fn current(&self) -> Option<&RunSummary> {
        match &self.opened {
            Some(opened) => opened.run.as_ref().map(|(run, _)| &run.summary),
            None => self.list.as_ref()?.get(self.list_cursor.at),
        }
    }

    pub fn pointed_node(&self) -> Option<&NodeId> {
        match &self.entries.get(self.cursor().at)?.action {
            Some(Action::Select(id)) => Some(id),
            _ => None,
        }
    }

    pub fn wanted(&self) -> Watched {
        self.opened.as_ref().map_or(Watched::List, |opened| Watched::Run(opened.id))
    }

    pub fn open(&mut self, id: RunId, shows_log: bool) {
        let run = self.opened.take().filter(|it| it.id == id).and_then(|it| it.run);
        self.opened = Some(Opened { id, shows_log, run, cursor: Cursor::default() });
        self.forget_entries();
    }

    pub fn close(&mut self) {
        self.opened = None;
        self.forget_entries();
    }

    fn forget_entries(&mut self) {
        (self.entries, self.fitted_to) = (Vec::new(), None);
    }

    /// The cursor keeps to its run, unless it is at the top, where new ones come.
    pub fn take_list(&mut self, runs: Vec<RunSummary>, now: Timestamp) {
        let at = self.list_cursor.at;
        let before = self.list.as_ref().and_then(|list| list.get(at)).filter(|_| at > 0);
        let found = before.and_then(|it| runs.iter().position(|run| run.head.id == it.head.id));
        self.list_cursor.at = found.unwrap_or(at);
        (self.list, self.now, self.fitted_to) = (Some(runs), now, None);
    }

    /// The cursor follows a run that is under way, unless the user has moved it from the end.
    pub fn take_run(&mut self, run: Arc<PastRun>, trends: Arc<Trends>, now: Timestamp) {
        let Some(opened) = self.opened.as_mut().filter(|it| it.id == run.summary.head.id) else {
            return;
        };
        let earlier = opened.run.as_ref().map_or(&run, |(earlier, _)| earlier);
        if earlier.summary.ending.status == RunStatus::Running
            && opened.cursor.at + 1 >= self.entries.len()
        {
            opened.cursor.at = usize::MAX;
        }
        (opened.run, self.now, self.fitted_to) = (Some((run, trends)), now, None);
    }

    pub fn settle(&mut self, (width, height): (usize, usize)) {
        if self.fitted_to.replace(width) != Some(width) {
            let room = width.saturating_sub(2);
            self.entries = match &self.opened {
                None => run_lines::list(self.list.as_deref().unwrap_or_default(), self.now, room),
                Some(Opened { run: None, .. }) => Vec::new(),
                Some(Opened { run: Some((run, _)), shows_log: true, .. }) => {
                    run_lines::log(run, room)
                }
                Some(Opened { run: Some((run, trends)), .. }) => {
                    run_lines::timeline(run, trends, self.now, room)
                }
            };
        }
        let length = self.entries.len();
        self.cursor_mut().settle(length, height);
    }

    /// How long the current run took, or has taken.
    pub fn elapsed(&self, run: &RunSummary) -> std::time::Duration {
        run.ending.elapsed(run.head.started_at, self.now)
    }
}

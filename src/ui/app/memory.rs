//! Keeps unsaved text and the layout for the next start, and takes them up again.

use std::time::{Duration, Instant};

use super::App;
use crate::diagnostic::Location;
use crate::engine::protocol::{Draft, Layout, Level, Request};
use crate::ui::panes::editor::Compiled;
use crate::ui::parts::text;
use crate::ui::settings::theme::Chooser;

/// The longest that a change waits to be sent for keeping, however long typing goes on.
const DELAY: Duration = Duration::from_millis(400);

#[derive(Default)]
pub struct Memory {
    pub due: Option<Instant>,
    pub is_failing: bool,
    /// What the engine keeps. Until it has said, anything sent would replace drafts unseen.
    kept: Option<(Layout, Vec<Draft>)>,
}

impl Memory {
    /// Something may have changed.
    pub fn touch(&mut self, now: Instant) {
        self.due.get_or_insert(now + DELAY);
    }
}

impl App {
    pub(super) fn remember(&mut self) {
        let Some(kept) = &self.memory.kept else { return };
        let pinned = self.editor.tabbed().into_iter().filter(|it| it.pinned && !it.is_scratch());
        let selected = self.subject_id();
        let layout = Layout {
            selected: selected.or_else(|| kept.0.selected.clone()),
            tabs: pinned.map(|buffer| buffer.path.clone()).collect(),
            active_tab: self.editor.active().map(|buffer| buffer.path.clone()),
            splits: self.splits,
            shows_compiled: self.editor.compiled.is_some(),
            theme: match self.themes.chosen_by {
                Chooser::User => Some(self.themes.current().name.clone()),
                _ => kept.0.theme.clone(),
            },
        };
        let now = (layout, self.editor.drafts());
        if now != *kept {
            let (layout, drafts) = self.memory.kept.insert(now).clone();
            self.send(Request::Remember { layout, drafts });
        }
    }

    pub(super) fn restore(&mut self, layout: Layout, drafts: Vec<Draft>) {
        let files = drafts.iter().filter(|draft| draft.base.is_some()).count();
        drafts.iter().for_each(|draft| self.editor.restore(draft.clone()));
        for draft in drafts.iter().filter(|draft| draft.base.is_some()) {
            self.send(Request::Open { path: draft.path.clone() });
        }
        for path in &layout.tabs {
            self.open(&Location::file(path.clone()));
            self.editor.active_mut().into_iter().for_each(|buffer| buffer.pinned = true);
        }
        if files > 0 {
            let files = text::counted(files as u64, "file");
            self.log(Level::Warning, format!("restored unsaved changes to {files}"));
        }
        if let Some(theme) = &layout.theme {
            // A theme that has gone since is no reason to complain.
            let _ = self.themes.choose(theme, Chooser::Memory);
        }
        self.splits = layout.splits;
        self.editor.compiled = layout.shows_compiled.then(|| Compiled::new(""));
        self.memory.kept = Some((layout, drafts));
    }

    /// Goes back to where the user was, once the project is here.
    pub(super) fn resume_work(&mut self) {
        let Some((layout, _)) = &self.memory.kept else { return };
        let tab = layout.active_tab.clone();
        self.move_selection(layout.selected.as_ref().and_then(|id| self.project.find(id)));
        if let Some(tab) = tab.filter(|tab| self.editor.buffer(tab).is_some()) {
            self.editor.activate(Some(tab));
        }
    }
}

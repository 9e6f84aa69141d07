//! Asks the engine about the text being typed: its faults, its completions, its definitions.

use std::time::{Duration, Instant};

use super::App;
use crate::diagnostic::Location;
use crate::engine::protocol::{Answer, Checked, FilePath, Question, Request};
use crate::ui::command::When;
use crate::ui::panes::editor::Compiled;
use crate::ui::panes::editor::completion::{self, Completion};
use crate::ui::panes::geometry::Pane;

/// Text is checked once typing has paused for this long.
const PAUSE: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Assistance {
    pub check_due: Option<Instant>,
    last_ticket: u64,
    /// The buffer and the revision that a check is due or under way for, and its ticket once sent.
    checking: Option<(FilePath, u64, Option<u64>)>,
    defining: Option<u64>,
    /// Where each jump to a definition came from.
    jumps: Vec<Location>,
}

impl Assistance {
    pub fn can_go_back(&self) -> bool {
        !self.jumps.is_empty()
    }
}

impl App {
    /// Asks about the active buffer, given the cursor's byte. Gives the ticket.
    fn inquire(&mut self, question: impl FnOnce(usize) -> Question) -> Option<u64> {
        let buffer =
            self.editor.active().filter(|it| it.is_editable() && it.language().is_some())?;
        self.assistance.last_ticket += 1;
        let (ticket, document) = (self.assistance.last_ticket, &buffer.document);
        let (path, question) = (buffer.path.clone(), question(document.cursor_byte()));
        self.send(Request::Assist { ticket, path, text: document.text(), question });
        Some(ticket)
    }

    /// Checks again text that has not changed, since what it means may have.
    pub(super) fn recheck(&mut self) {
        self.assistance.checking = None;
    }

    pub(super) fn settle_assistance(&mut self) {
        let is_editing = self.holds(When::In(Pane::Editor));
        let word = self.editor.active().filter(|_| is_editing && self.editor.completion.is_some());
        match (word.map(|it| completion::word(&it.document)), &mut self.editor.completion) {
            (Some((start, typed)), Some(open)) if start == open.start => open.narrow(&typed),
            _ => self.editor.completion = None,
        }

        // What is on disk has been checked by building it.
        let wanted = self.editor.active().filter(|buffer| {
            buffer.is_editable() && (buffer.dirty || buffer.is_scratch() || self.shows_compiled())
        });
        let wanted = wanted.map(|buffer| (buffer.path.clone(), buffer.document.revision));
        let Assistance { checking, check_due, .. } = &mut self.assistance;
        let known = checking.as_ref().map(|(path, revision, _)| (path.clone(), *revision));
        if wanted != known {
            let is_typed = known.zip(wanted.as_ref()).is_some_and(|(old, new)| old.0 == new.0);
            let is_typed = is_typed || self.last_typed == Some(self.now);
            *check_due =
                wanted.as_ref().map(|_| self.now + if is_typed { PAUSE } else { Duration::ZERO });
            *checking = wanted.map(|(path, revision)| (path, revision, None));
        }
        if check_due.take_if(|due| *due <= self.now).is_some() {
            let ticket = self.inquire(|_| Question::Check);
            self.assistance.checking.iter_mut().for_each(|checking| checking.2 = ticket);
        }
    }

    pub(super) fn on_assisted(&mut self, ticket: u64, answer: Answer) {
        match answer {
            Answer::Checked(Checked { compiled, problem }) => {
                let checking = self.assistance.checking.clone().filter(|it| it.2 == Some(ticket));
                let Some((path, revision, _)) = checking else { return };
                if let Some(buffer) = self.editor.buffer(&path) {
                    buffer.checked = Some((revision, problem));
                }
                if let Some((sql, shown)) = compiled.zip(self.editor.compiled.as_mut()) {
                    let colours = std::mem::take(&mut shown.buffer.colours);
                    *shown = Compiled { offset: shown.offset, ..Compiled::new(&sql) };
                    shown.buffer.colours = colours;
                }
            }
            Answer::Candidates(candidates) => {
                if let Some(open) = self.editor.completion.as_mut().filter(|it| it.ticket == ticket)
                {
                    open.receive(candidates);
                }
            }
            Answer::Definition(_) if self.assistance.defining != Some(ticket) => {}
            Answer::Definition(None) => self.tell("No definition found"),
            Answer::Definition(Some(definition)) => {
                let Some(buffer) = self.editor.active() else { return };
                let [line, column] =
                    <[_; 2]>::from(buffer.document.cursor()).map(|it| it as u32 + 1);
                self.assistance.jumps.push(Location::point(buffer.path.clone(), line, column));
                self.move_selection(definition.node.and_then(|id| self.project.find(&id)));
                self.open(&definition.location);
            }
        }
    }

    /// Starts completing the word at the cursor from `least` letters on, or at once if asked to.
    pub(super) fn complete(&mut self, least: Option<usize>) {
        let Some(buffer) = self.editor.active() else { return };
        let (start, _) = completion::word(&buffer.document);
        if least.is_some() && self.editor.completion.as_ref().is_some_and(|it| it.start == start) {
            return;
        }
        self.editor.completion = self.inquire(Question::Complete).map(|ticket| {
            let mut completion = Completion::new(ticket, start, least.unwrap_or_default());
            completion.is_engaged = least.is_none();
            completion
        });
    }

    pub(super) fn accept_completion(&mut self) {
        let Some(open) = self.editor.completion.take() else { return };
        if let Some((chosen, buffer)) = open.chosen().zip(self.editor.active_mut()) {
            buffer.change(|document| document.splice(open.start..document.cursor(), &chosen.text));
        }
    }

    pub(super) fn ask_for_definition(&mut self) {
        self.assistance.defining = self.inquire(Question::Define);
    }

    pub(super) fn go_back(&mut self) {
        // A scratch query that has been closed is nowhere to go.
        while let Some(location) = self.assistance.jumps.pop() {
            if location.file.contains('.') || self.editor.buffer(&location.file).is_some() {
                return self.visit(&location);
            }
        }
    }
}

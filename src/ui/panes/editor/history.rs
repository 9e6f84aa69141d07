//! Undo and redo. tui-textarea's own history takes two steps to undo one replacement, with the
//! text missing in between.

use std::collections::VecDeque;

use super::document::{Place, after};

const STEPS: usize = 1000;

#[derive(Clone)]
pub struct Change {
    pub start: Place,
    pub removed: String,
    pub inserted: String,
    /// Where the cursor was before.
    pub cursor: Place,
}

#[derive(Default)]
pub struct History {
    done: VecDeque<Change>,
    undone: Vec<Change>,
    /// The last change may take in the next.
    is_open: bool,
}

impl History {
    /// A word typed letter by letter is one step, and so is a run of deletions.
    pub fn record(&mut self, change: Change) {
        self.undone.clear();
        let Change { start, removed, inserted, .. } = &change;
        let is_keystroke = removed.chars().chain(inserted.chars()).count() == 1;
        match self.done.back_mut().filter(|_| self.is_open && is_keystroke) {
            Some(last)
                if removed.is_empty()
                    && *start == after(last.start, &last.inserted)
                    && !last.inserted.ends_with(char::is_whitespace) =>
            {
                last.inserted += inserted;
            }
            Some(last) if last.inserted.is_empty() && after(*start, removed) == last.start => {
                last.start = *start;
                last.removed.insert_str(0, removed);
                last.inserted += inserted;
            }
            _ => {
                self.is_open = inserted.chars().count() <= 1;
                self.done.push_back(change);
            }
        }
        self.done.drain(..self.done.len().saturating_sub(STEPS));
    }

    pub fn seal(&mut self) {
        self.is_open = false;
    }

    pub fn undo(&mut self) -> Option<Change> {
        self.seal();
        self.done.pop_back().inspect(|change| self.undone.push(change.clone()))
    }

    pub fn redo(&mut self) -> Option<Change> {
        self.seal();
        self.undone.pop().inspect(|change| self.done.push_back(change.clone()))
    }
}

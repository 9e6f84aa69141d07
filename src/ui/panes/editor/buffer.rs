//! A document and its standing with the file on disk. Unsaved text is never overwritten here.

use std::collections::VecDeque;
use std::sync::Arc;

use super::document::{Document, Place, split};
use super::highlight::{ColouredLine, Job, Language};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::engine::protocol::{Draft, FilePath};

pub struct Buffer {
    /// For a scratch buffer, its title.
    pub path: FilePath,
    pub document: Document,
    pub origin: Origin,
    pub colours: Vec<Arc<ColouredLine>>,
    /// It holds text that would be lost on quitting.
    pub dirty: bool,
    /// The file changed on disk under unsaved text.
    pub conflict: bool,
    /// What went wrong when this text was run as a query.
    pub query_error: Option<Diagnostic>,
    /// It has been edited, or opened by name, and keeps its tab until it is closed.
    pub pinned: bool,
    /// The revision that was last checked, and what was wrong with it.
    pub checked: Option<(u64, Option<Diagnostic>)>,
    /// The file's text as last heard of, or what a scratch buffer began with.
    baseline: Vec<String>,
    /// The texts of saves that the engine has yet to confirm, oldest first.
    saving: VecDeque<Vec<String>>,
    /// Where to put the cursor once the text is here.
    pending_jump: Option<Place>,
    /// Or else, the end of the line to put it on.
    pending_line: Option<String>,
    colours_wanted: bool,
}

#[derive(Debug, PartialEq)]
pub enum Origin {
    Scratch,
    Loading,
    File,
    Unreadable(Diagnostic),
}

impl Buffer {
    pub fn new(path: FilePath, origin: Origin, text: &str) -> Self {
        Self {
            path,
            document: Document::new(text),
            origin,
            colours: Vec::new(),
            dirty: false,
            conflict: false,
            query_error: None,
            pinned: false,
            checked: None,
            baseline: split(text),
            saving: VecDeque::new(),
            pending_jump: None,
            pending_line: None,
            colours_wanted: true,
        }
    }

    pub fn restore(Draft { path, text, base }: Draft) -> Self {
        let origin = if base.is_some() { Origin::File } else { Origin::Scratch };
        let mut buffer = Self::new(path, origin, &base.unwrap_or_default());
        buffer.change(|document| document.replace(&text));
        buffer
    }

    /// What must be kept of it, if anything.
    pub fn draft(&self) -> Option<Draft> {
        let text = (self.dirty || self.is_scratch()).then(|| self.document.text())?;
        let base = (!self.is_scratch()).then(|| self.saved_text());
        Some(Draft { path: self.path.clone(), text, base })
    }

    pub fn saved_text(&self) -> String {
        self.baseline.join("\n")
    }

    pub fn comment_mark(&self) -> &'static str {
        if self.language() == Some(Language::Sql) { "--" } else { "#" }
    }

    /// What the check of this very text found, if it has been checked.
    pub fn verdict(&self) -> Option<Option<&Diagnostic>> {
        let (revision, problem) = self.checked.as_ref()?;
        (*revision == self.document.revision).then_some(problem.as_ref())
    }

    pub fn name(&self) -> &str {
        self.path.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_scratch(&self) -> bool {
        self.origin == Origin::Scratch
    }

    pub fn is_editable(&self) -> bool {
        matches!(self.origin, Origin::Scratch | Origin::File)
    }

    pub fn language(&self) -> Option<Language> {
        match self.path.rsplit('.').next() {
            Some("sql") => Some(Language::Sql),
            Some("yml" | "yaml") => Some(Language::Yaml),
            _ => self.is_scratch().then_some(Language::Sql),
        }
    }

    /// Whether a row still reads as it does on disk, so that a diagnostic's line number holds.
    pub fn is_as_saved(&self, row: usize) -> bool {
        self.baseline.get(row) == self.document.lines().get(row)
    }

    pub fn jump(&mut self, location: &Location) {
        let Some(line) = location.line else { return };
        let from_zero = |number: u32| number.saturating_sub(1) as usize;
        let place = (from_zero(line), location.column.map_or(0, from_zero));
        if self.is_editable() {
            self.document.jump(place);
        } else {
            self.pending_jump = Some(place);
        }
    }

    pub fn jump_to_line_with(&mut self, ending: String) {
        match self.document.lines().iter().position(|line| line.trim_end().ends_with(&ending)) {
            Some(row) => self.document.jump(self.document.line_end(row)),
            None => self.pending_line = Some(ending).filter(|_| !self.is_editable()),
        }
    }

    pub fn change(&mut self, change: impl FnOnce(&mut Document)) {
        let revision = self.document.revision;
        if self.is_editable() {
            change(&mut self.document);
        }
        if self.document.revision != revision {
            (self.query_error, self.colours_wanted, self.pinned) = (None, true, true);
            self.compare();
        }
    }

    fn compare(&mut self) {
        self.dirty = self.document.lines() != self.baseline;
        self.conflict &= self.dirty;
    }

    /// Hears what is on disk now.
    pub fn receive(&mut self, text: Result<String>) {
        let lines = match text {
            Ok(text) => split(&text),
            Err(_) if self.dirty => return self.conflict = true,
            Err(error) => return self.origin = Origin::Unreadable(error),
        };
        let is_first = std::mem::replace(&mut self.origin, Origin::File) != Origin::File;
        // Neither the echo of a save nor a file that was merely touched is news.
        if lines != self.baseline && !self.saving.contains(&lines) {
            if self.dirty {
                self.conflict = true;
            } else {
                // Undoing a reload is useful, but not undoing the first load.
                match is_first {
                    true => self.document = Document::new(&lines.join("\n")),
                    false => self.document.replace(&lines.join("\n")),
                }
                (self.query_error, self.checked, self.colours_wanted) = (None, None, true);
            }
        }
        self.baseline = lines;
        self.compare();
        self.pending_jump.take().into_iter().for_each(|place| self.document.jump(place));
        self.pending_line.take().into_iter().for_each(|ending| self.jump_to_line_with(ending));
    }

    /// The text to save. The buffer stays dirty until the engine confirms.
    pub fn begin_save(&mut self) -> String {
        self.saving.push_back(self.document.lines().to_vec());
        self.document.text()
    }

    pub fn finish_save(&mut self, succeeded: bool) {
        if let Some(lines) = self.saving.pop_front().filter(|_| succeeded) {
            (self.baseline, self.conflict) = (lines, false);
            self.compare();
        }
    }

    /// Asks for colours again when next shown: a job is dropped if a newer one overtakes it.
    pub fn want_colours(&mut self) {
        self.colours_wanted = true;
    }

    pub fn highlight_job(&mut self) -> Option<Job> {
        let language = self.language().filter(|_| self.colours_wanted && self.is_editable())?;
        self.colours_wanted = false;
        Some(Job { path: self.path.clone(), language, lines: self.document.lines().to_vec() })
    }
}

//! The Editor pane: buffers, and which of them show as tabs.

mod buffer;
pub mod completion;
pub mod document;
pub mod highlight;
mod history;
pub mod search;
pub mod vim;

pub use self::buffer::{Buffer, Origin};
use self::completion::Completion;
use self::document::Edit;
use self::vim::{Vim, Workpiece};
use super::tabs::Tab;
use crate::engine::protocol::{Draft, FilePath};
use crate::ui::command::Command;
use crate::ui::parts::cursor::Motion;
use crate::ui::settings::theme::Tone;

/// How many buffers are kept without a tab, with their cursor and history, for a quick return.
const REMEMBERED: usize = 24;

#[derive(Default)]
pub struct Editor {
    /// Oldest first.
    buffers: Vec<Buffer>,
    active: Option<FilePath>,
    /// The file that was opened last. It keeps its tab even when it is saved and not active.
    followed: Option<FilePath>,
    pub clipboard: String,
    /// Present if the user has asked for vim's keys.
    pub vim: Option<Vim>,
    pub completion: Option<Completion>,
    /// What was last searched for.
    pub needle: String,
    /// What shows beside the source, if anything does.
    pub compiled: Option<Compiled>,
    /// The files whose buffers have gone since the engine was last told.
    pub closed: Vec<FilePath>,
}

/// The compiled SQL of the active buffer.
pub struct Compiled {
    pub buffer: Buffer,
    /// The rows that the user has scrolled away from the cursor's counterpart.
    pub offset: isize,
}

impl Compiled {
    pub const PATH: &str = "<compiled>.sql";

    pub fn new(sql: &str) -> Self {
        Self { buffer: Buffer::new(Self::PATH.into(), Origin::File, sql), offset: 0 }
    }

    pub fn scroll(&mut self, rows: isize) {
        let length = self.buffer.document.lines().len() as isize;
        self.offset = (self.offset + rows).clamp(-length, length);
    }

    /// The row for a row of `source`: the nearest that reads the same, or else one as far down.
    pub fn counterpart(&self, source: &[String], row: usize) -> usize {
        let lines = self.buffer.document.lines();
        let guess = row * lines.len() / source.len();
        let same = (0..lines.len()).filter(|&at| !lines[at].is_empty() && lines[at] == source[row]);
        same.min_by_key(|at| at.abs_diff(guess)).unwrap_or(guess)
    }
}

impl Editor {
    pub fn active(&self) -> Option<&Buffer> {
        self.buffers.iter().find(|buffer| Some(&buffer.path) == self.active.as_ref())
    }

    pub fn active_mut(&mut self) -> Option<&mut Buffer> {
        self.buffer(&self.active.clone()?)
    }

    pub fn buffer(&mut self, path: &str) -> Option<&mut Buffer> {
        self.buffers.iter_mut().find(|buffer| &*buffer.path == path)
    }

    pub fn unsaved_files(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(|buffer| buffer.dirty && !buffer.is_scratch())
    }

    pub fn drafts(&self) -> Vec<Draft> {
        self.buffers.iter().filter_map(Buffer::draft).collect()
    }

    /// A second draft of one file comes back as a scratch query.
    pub fn restore(&mut self, draft: Draft) {
        match self.buffer(&draft.path) {
            Some(_) => self.open_scratch(&draft.text),
            None => self.buffers.push(Buffer::restore(draft)),
        }
    }

    pub fn activate(&mut self, path: Option<FilePath>) {
        if self.active != path {
            (self.active, self.completion) = (path, None);
            self.compiled.iter_mut().for_each(|compiled| *compiled = Compiled::new(""));
            self.vim.iter_mut().for_each(|vim| vim.mode = Default::default());
            self.active_mut().into_iter().for_each(|buffer| buffer.checked = None);
            self.active_mut().into_iter().for_each(Buffer::want_colours);
        }
    }

    /// Shows a buffer, and says whether its text must be asked for.
    pub fn open(&mut self, path: &FilePath) -> bool {
        if self.buffer(path).is_none() {
            let mut hidden = (0..self.buffers.len()).filter(|&at| !self.has_tab(&self.buffers[at]));
            if let Some(oldest) = hidden.next().filter(|_| hidden.count() >= REMEMBERED) {
                self.closed.push(self.buffers.remove(oldest).path);
            }
            self.buffers.push(Buffer::new(path.clone(), Origin::Loading, ""));
        }
        self.activate(Some(path.clone()));
        if !self.active().is_some_and(Buffer::is_scratch) {
            self.followed = Some(path.clone());
        }
        !self.active().is_some_and(Buffer::is_editable)
    }

    pub fn open_scratch(&mut self, text: &str) {
        let mut titles = (1..).map(|number| FilePath::from(format!("scratch {number}")));
        let Some(title) = titles.find(|title| self.buffer(title).is_none()) else { return };
        let mut buffer = Buffer::new(title.clone(), Origin::Scratch, text);
        buffer.document.go(Motion::Bottom, false);
        self.buffers.push(buffer);
        self.activate(Some(title));
    }

    /// Drops a buffer with whatever it holds.
    pub fn close(&mut self, path: &str) {
        self.buffers.retain(|buffer| &*buffer.path != path);
        self.closed.push(path.into());
        if self.active().is_none() {
            self.activate(self.tabbed().last().map(|buffer| buffer.path.clone()));
        }
    }

    fn has_tab(&self, buffer: &Buffer) -> bool {
        let current =
            [&self.active, &self.followed].iter().any(|it| it.as_ref() == Some(&buffer.path));
        current || buffer.pinned || buffer.dirty || buffer.is_scratch()
    }

    /// Files, then scratch queries.
    pub fn tabbed(&self) -> Vec<&Buffer> {
        let mut buffers: Vec<_> = self.buffers.iter().filter(|it| self.has_tab(it)).collect();
        buffers.sort_by_key(|buffer| buffer.is_scratch());
        buffers
    }

    pub fn tabs(&self) -> Vec<Tab> {
        let tab = |buffer: &Buffer| Tab {
            title: buffer.name().to_owned(),
            badge: (buffer.dirty && !buffer.is_scratch()).then(|| ("●".to_owned(), Tone::Warning)),
            active: Some(&buffer.path) == self.active.as_ref(),
        };
        match self.tabbed() {
            buffers if buffers.is_empty() => Tab::only("Editor"),
            buffers => buffers.into_iter().map(tab).collect(),
        }
    }

    pub fn choose_tab(&mut self, index: usize) {
        if let Some(buffer) = self.tabbed().get(index) {
            self.activate(Some(buffer.path.clone()));
        }
    }

    /// Lends out the active document, and all else that keys work on.
    fn with_workpiece<T>(
        &mut self,
        work: impl FnOnce(&mut Workpiece, Option<&mut Vim>) -> T,
    ) -> Option<T> {
        let buffer = self.buffers.iter_mut().find(|it| Some(&it.path) == self.active.as_ref())?;
        let (comment, register, mut outcome) = (buffer.comment_mark(), &mut self.clipboard, None);
        buffer.change(|document| {
            outcome = Some(work(&mut Workpiece { document, register, comment }, self.vim.as_mut()));
        });
        outcome
    }

    pub fn edit(&mut self, edit: Edit) {
        self.with_workpiece(|it, _| it.document.edit(edit, it.register, it.comment));
    }

    pub fn press_in_vim(&mut self, key: char) -> Option<Command> {
        self.with_workpiece(|piece, vim| vim?.press(key, piece))?
    }

    pub fn escape_in_vim(&mut self) {
        self.with_workpiece(|piece, vim| vim.map(|vim| vim.escape(piece.document)));
    }
}

pub fn is_yaml(path: &str) -> bool {
    path.ends_with(".yml") || path.ends_with(".yaml")
}

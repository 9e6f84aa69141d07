//! The Editor pane: buffers, and which of them show as tabs.

mod buffer;
pub mod document;
pub mod highlight;

pub use self::buffer::{Buffer, Origin};
use self::document::Edit;
use super::cursor::Motion;
use super::tabs::Tab;
use super::theme::Tone;
use crate::engine::protocol::FilePath;

/// How many buffers are kept without a tab, with their cursor and history, for a quick return.
const REMEMBERED: usize = 24;

#[derive(Default)]
pub struct Editor {
    /// Oldest first.
    buffers: Vec<Buffer>,
    active: Option<FilePath>,
    /// The file that was opened last. It keeps its tab even when it is saved and not active.
    followed: Option<FilePath>,
    clipboard: String,
    /// The files whose buffers have gone since the engine was last told.
    pub closed: Vec<FilePath>,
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

    pub fn unsaved(&self) -> impl Iterator<Item = &Buffer> {
        self.buffers.iter().filter(|buffer| buffer.dirty)
    }

    fn activate(&mut self, path: Option<FilePath>) {
        if self.active != path {
            self.active = path;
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
        current || buffer.dirty || buffer.is_scratch()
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

    pub fn edit(&mut self, edit: Edit) {
        let mut clipboard = std::mem::take(&mut self.clipboard);
        if let Some(buffer) = self.active_mut() {
            buffer.change(|document| document.edit(edit, &mut clipboard));
        }
        self.clipboard = clipboard;
    }
}

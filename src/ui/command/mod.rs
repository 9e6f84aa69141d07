//! Every action has a name and a place in one registry, which feeds keys, footer, help, palette
//! and manual.

pub mod key;
mod registry;

pub use self::registry::GROUPS;
use super::cursor::Motion;
use super::editor::document::Edit;
use super::geometry::Pane;
use super::prose::{self, Line};
use super::results::View;
use super::theme::Tone;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Command {
    Move(Motion),
    Edit(Edit),
    Focus(Pane),
    NextPane,
    PreviousPane,
    Show(View),
    NextTab,
    PreviousTab,
    Zoom,
    Back,
    Toggle,
    ShowFailingRows,
    ShowValue,
    GoToError,
    Build(Reach),
    Test(Reach),
    FullRefresh,
    Cancel,
    ReviewConsent,
    Save,
    RunQuery,
    NewScratch,
    CloseTab,
    Find,
    Palette,
    Help,
    SwitchTheme,
    Suspend,
    Quit,
    Accept,
    Dismiss,
}

/// How far from the selection a run goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Node,
    Parents,
    Children,
    Everything,
}

/// A situation in which a command applies. Only the first five can hold under a popup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    Asked,
    Picking,
    Reading,
    /// In the editor or a picker.
    Typing,
    /// In any pane.
    Working,
    /// In any pane but the editor.
    Browsing,
    In(Pane),
    /// Browsing, with the selection in sight as a node.
    OnNode,
    OnTest,
    OnValue,
    OnError,
    /// A node is selected.
    Selected,
    /// Zoomed, or looking at a test's or a query's rows, outside the editor.
    Detoured,
    Busy,
    ConsentNeeded,
    TestsFailing,
    Problems,
    /// The editor shows a file.
    File,
    /// It does, and has the focus or unsaved text.
    WorthSaving,
    /// The editor shows SQL.
    Sql,
    /// It does, and has the focus.
    EditingSql,
    EditingScratch,
    SeveralTabs,
    TextSelected,
}

pub struct Group {
    pub title: &'static str,
    /// Its commands are worth listing in the palette.
    pub in_palette: bool,
    pub bindings: &'static [Binding],
}

pub struct Binding {
    pub command: Command,
    /// Separated by spaces. Where bindings share a key, the first that applies gets it.
    keys: &'static str,
    pub when: When,
    pub name: &'static str,
    pub hint: Option<Hint>,
}

/// A binding's word in the footer.
pub struct Hint {
    /// Lower ranks come first, and are the last to give way in a narrow terminal.
    pub rank: u8,
    pub word: &'static str,
    pub when: When,
}

impl Binding {
    pub fn keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys.split_whitespace()
    }
}

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|group| group.bindings)
}

/// The whole registry, as a page to read.
pub fn help(room: usize) -> Vec<Line> {
    let mut lines = Vec::new();
    for group in GROUPS {
        if !lines.is_empty() {
            lines.push(prose::blank());
        }
        lines.extend(prose::plain(group.title, Tone::Strong, room));
        for binding in group.bindings {
            let keys = format!("  {:<20}", binding.keys().collect::<Vec<_>>().join("  "));
            lines.extend(prose::paragraph((&keys, Tone::Accent), (binding.name, Tone::Text), room));
        }
    }
    lines
}

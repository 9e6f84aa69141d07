//! Every action has a name and a place in one registry, which feeds keys, footer, help, palette
//! and manual.

mod jobs;
pub mod key;
mod keymap;
mod registry;

pub use self::jobs::{Chore, JobsWhen};
pub use self::keymap::Keymap;
pub use self::registry::GROUPS;
use super::cursor::Motion;
use super::editor::document::Edit;
use super::geometry::Pane;
use super::results::View;
use crate::engine::protocol::History;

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
    ShowRecord,
    ShowDetails,
    ShowLineage,
    Trace,
    Step(isize),
    /// Whatever Enter means in a lens.
    Act,
    NextChartForm,
    Sort,
    FilterByValue,
    Freeze,
    Copy(Part),
    SwitchGraph,
    Resize {
        columns: i16,
        rows: i16,
    },
    ResetLayout,
    Ask(Ask),
    GoToError,
    Build(Reach),
    Test(Reach),
    FullRefresh,
    ShowHistory(History),
    WriteStagingModel,
    QueryTable,
    AdvanceDemo,
    KeepUp(Upkeep),
    Tour(Cue),
    Jobs(Chore),
    Cancel,
    ReviewConsent,
    Save,
    RunQuery,
    RunStatement,
    History,
    Compare,
    ToggleCompiled,
    ScrollCompiled(isize),
    EditProperties,
    EditElsewhere,
    Complete,
    AcceptCompletion,
    DismissCompletion,
    GoToDefinition,
    GoBack,
    FindAgain {
        forwards: bool,
    },
    ReplaceAll,
    NormalMode,
    ClearLine,
    NewScratch,
    CloseTab,
    Find,
    Palette,
    Help,
    SwitchTheme,
    PickTheme,
    PickTarget,
    Suspend,
    Quit,
    Accept,
    Dismiss,
}

/// What a line of text is asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Ask {
    Search,
    Replace,
    Line,
    Row,
    Contains,
    Where,
    Export,
    Selector,
    NewFile,
    SaveAs,
    Rename,
    /// Which rows to optimize.
    Optimize,
    /// One of vim's `:` commands.
    Ex,
}

/// What the presenter of a tour asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cue {
    Begin,
    Next,
    Back,
    Leave,
    Rejoin,
    Reset,
    End,
}

/// Something to do with a table's versions, or a built-in operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Upkeep {
    Versions,
    History,
    Refresh,
    Drop,
    Undrop,
    UsePool,
}

/// How much of a result.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Part {
    Value,
    Row,
    All,
}

/// How far from the selection a run goes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Reach {
    Node,
    Parents,
    Children,
    Everything,
}

/// A situation in which a command applies. Those before `Working`, and `OnRecord`, can hold under a popup.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum When {
    Always,
    Asked,
    Picking,
    Reading,
    Prompting,
    PromptingFor(Ask),
    ReadingRecord,
    /// In the editor, a picker or a prompt.
    Typing,
    /// A tour is being given, and its keys are not needed for typing.
    Touring,
    OnScript,
    OffScript,
    /// In any pane, with no tour under way.
    BeforeATour,
    /// In any pane.
    Working,
    /// In any pane but the editor.
    Browsing,
    In(Pane),
    /// Browsing, with the selection in sight as a node.
    OnNode,
    OnTest,
    /// In the results, with a table in sight.
    OnRows,
    OnValue,
    /// The same, or reading that row as a record.
    OnRecord,
    OnError,
    /// In the results, on this tab.
    InTab(View),
    OnTrail,
    /// The selection has a diff to see.
    Differs,
    /// A node is selected.
    Selected,
    /// A resource or one of its tables is.
    OnResource,
    /// In the sources, on a table that is no node.
    OnChildTable,
    /// A source reads from a stand-in.
    InDemo,
    /// That has a clock, and no recording answers in its place.
    InDemoWithClock,
    /// A tour has turned to the editor, only to show its text.
    EditorOnDisplay,
    OfJobs(JobsWhen),
    /// Zoomed, or looking at a test's or a query's rows, outside the editor.
    Detoured,
    Busy,
    Completing,
    /// The user has asked for the completions, or moved among them.
    ChoosingCompletion,
    Jumped,
    Unsaved,
    Conflict,
    ShowingCompiled,
    VimNormal,
    /// Esc leads to vim's normal mode.
    VimBusy,
    Scratch,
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
    /// Its name in the settings.
    pub id: &'static str,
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
    pub fn default_keys(&self) -> impl Iterator<Item = &'static str> + use<> {
        self.keys.split_whitespace()
    }
}

pub fn bindings() -> impl Iterator<Item = &'static Binding> {
    GROUPS.iter().flat_map(|group| group.bindings)
}

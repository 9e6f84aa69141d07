//! Every action has a name and a place in one registry, which feeds keys, footer, help, palette
//! and manual.

pub mod key;
mod keymap;
mod registry;
mod when;

pub use self::keymap::Keymap;
pub use self::registry::GROUPS;
pub use self::when::{JobsWhen, When};
use super::panes::editor::document::Edit;
use super::panes::geometry::Pane;
use super::panes::results::View;
use super::parts::cursor::Motion;
use crate::engine::protocol::{History, Mishap};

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

/// Something to do with a job or a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Chore {
    /// The job under the tree's cursor, or else one from a list.
    Launch,
    Edit,
    /// A job's last run, or the run under the cursor.
    Open,
    Close,
    ToggleLog,
    SelectNode,
    Retry,
    Cancel,
    ToggleSchedules,
    Cause(Mishap),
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

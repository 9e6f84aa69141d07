//! The situations in which commands apply.

use super::Ask;
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;

/// Those before `Working`, and `OnRecord`, can hold under a popup.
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

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobsWhen {
    /// The project has a job.
    Defined,
    /// It has one with a schedule.
    Scheduled,
    /// It has a job, and the Runs tab the focus.
    InTab,
    /// In the sources, on a job.
    OnJob,
    /// In the Runs tab, with a run open or under the cursor.
    OnRun,
    OnListedRun,
    InRun,
    OnNodeOfRun,
    OnFailedRun,
    OnRunningJob,
}

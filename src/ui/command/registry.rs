//! The commands, their keys and their names.

use super::Command::{self, *};
use super::When::{self, *};
use super::{Ask as For, Binding, Chore, Cue, Group, Hint, JobsWhen as If, Part, Reach, Upkeep};
use crate::engine::protocol::{History as Past, Mishap};
use crate::ui::panes::editor::document::Edit as Text;
use crate::ui::panes::geometry::Pane::{Editor, Graph, Results, Sources};
use crate::ui::panes::results::View;
use crate::ui::parts::cursor::Motion;

const fn bind(
    id: &'static str,
    keys: &'static str,
    command: Command,
    when: When,
    name: &'static str,
) -> Binding {
    Binding { id, command, keys, when, name, hint: None }
}

impl Binding {
    /// Offers the command in the footer whenever it applies.
    const fn hint(self, rank: u8, word: &'static str) -> Self {
        let when = self.when;
        self.hint_if(when, rank, word)
    }

    const fn hint_if(self, when: When, rank: u8, word: &'static str) -> Self {
        Self { hint: Some(Hint { rank, word, when }), ..self }
    }
}

#[rustfmt::skip]
pub static GROUPS: &[Group] = &[
    Group { title: "Build and test", in_palette: true, bindings: &[
        bind("build", "b", Build(Reach::Node), Selected, "Build the selected node").hint_if(OnNode, 20, "build"),
        bind("build-parents", "u", Build(Reach::Parents), Selected, "Build it with its parents (upstream)").hint_if(OnNode, 70, "+parents"),
        bind("build-children", "d", Build(Reach::Children), Selected, "Build it with its children (downstream)").hint_if(OnNode, 71, "+children"),
        bind("build-all", "B", Build(Reach::Everything), Working, "Build everything that the graph's filter keeps").hint_if(OnNode, 42, "build all"),
        bind("test", "t", Test(Reach::Node), Selected, "Test the selected node").hint_if(OnNode, 21, "test"),
        bind("test-all", "T", Test(Reach::Everything), Working, "Test everything that the graph's filter keeps"),
        bind("full-refresh", "F", FullRefresh, Selected, "Full refresh of the selected node (asks first)"),
        bind("cancel", "x Ctrl+C", Cancel, Busy, "Cancel the run, the load, the query or the export").hint(0, "cancel"),
        bind("target", "%", PickTarget, Working, "Switch to another target of the profile"),
        bind("consent", "a F4", ReviewConsent, ConsentNeeded, "Review what saves need your consent for"),
    ]},
    Group { title: "Jobs and runs", in_palette: true, bindings: &[
        bind("runs", "J", Show(View::Runs), Working, "Show the runs: of saves, keys, commands and jobs").hint_if(OfJobs(If::OnJob), 7, "runs"),
        bind("run-job", "", Jobs(Chore::Launch), OfJobs(If::Defined), "Run a job now"),
        bind("schedules", "", Jobs(Chore::ToggleSchedules), OfJobs(If::Scheduled), "Turn schedules on or off"),
        bind("outage", "", Jobs(Chore::Cause(Mishap::Outage)), InDemoWithClock, "Demo: make the API fail, to watch a job retry"),
        bind("deleted-user", "", Jobs(Chore::Cause(Mishap::DeletedUser)), InDemoWithClock, "Demo: let a day pass that brings a bad record"),
    ]},
    Group { title: "On a job, and in the Runs tab", in_palette: false, bindings: &[
        bind("job-run", "b", Jobs(Chore::Launch), OfJobs(If::OnJob), "Job: run it now").hint(4, "run"),
        bind("job-open", "Enter Space", Jobs(Chore::Open), OfJobs(If::OnJob), "Job: show its last run").hint(5, "last run"),
        bind("job-edit", "e", Jobs(Chore::Edit), OfJobs(If::OnJob), "Job: edit it").hint(6, "edit"),
        bind("run-open", "Enter", Jobs(Chore::Open), OfJobs(If::OnListedRun), "Runs: show the run's timeline").hint(5, "open"),
        bind("run-node", "Enter", Jobs(Chore::SelectNode), OfJobs(If::OnNodeOfRun), "Runs: select the node").hint(8, "select"),
        bind("run-close", "Esc", Jobs(Chore::Close), OfJobs(If::InRun), "Runs: back to the list").hint(6, "all runs"),
        bind("run-log", "L", Jobs(Chore::ToggleLog), OfJobs(If::OnRun), "Runs: switch between the run's log and its timeline").hint(7, "log"),
        bind("run-retry", "R", Jobs(Chore::Retry), OfJobs(If::OnFailedRun), "Runs: carry on from where the run failed").hint(1, "retry"),
        bind("run-cancel", "x Ctrl+C", Jobs(Chore::Cancel), OfJobs(If::OnRunningJob), "Runs: cancel the job").hint(0, "cancel"),
        bind("run-new", "n", Jobs(Chore::Launch), OfJobs(If::InTab), "Runs: run a job now").hint(9, "run a job"),
        bind("run-schedules", "A", Jobs(Chore::ToggleSchedules), OfJobs(If::InTab), "Runs: turn schedules on or off").hint(10, "schedules"),
    ]},
    Group { title: "Ingestion", in_palette: true, bindings: &[
        bind("loads", "O", ShowHistory(Past::Loads), OnResource, "Show the resource's tables, cursors and past loads").hint(23, "loads"),
        bind("schema-history", "K", ShowHistory(Past::Schemas), OnResource, "Show the history of the resource's schema").hint(24, "schema"),
        bind("staging-model", "N", WriteStagingModel, OnResource, "Write a staging model and its YAML for the table").hint(22, "stage"),
        bind("query-table", "Enter", QueryTable, OnChildTable, "Sources: query a child table").hint(5, "query"),
        bind("advance", "Z", AdvanceDemo, InDemoWithClock, "Move the demo's clock on a day, and load what is new").hint(27, "next day"),
    ]},
    Group { title: "Tour", in_palette: true, bindings: &[
        bind("tour", "@", Tour(Cue::Begin), BeforeATour, "Start the project's tour").hint_if(InDemo, 26, "tour"),
        bind("tour-next", "Space PgDn", Tour(Cue::Next), OnScript, "Tour: next step"),
        bind("tour-back", "Backspace PgUp", Tour(Cue::Back), OnScript, "Tour: step back, undoing files and data"),
        bind("tour-leave", "@", Tour(Cue::Leave), OnScript, "Tour: leave the script"),
        bind("tour-rejoin", "@", Tour(Cue::Rejoin), OffScript, "Tour: rejoin the script where you left it"),
        bind("tour-edit", "e", Focus(Editor), EditorOnDisplay, "Tour: edit the text on show").hint(1, "edit"),
        bind("tour-reset", "^", Tour(Cue::Reset), Touring, "Tour: reset to its first step"),
        bind("tour-end", "Q", Tour(Cue::End), Touring, "Tour: end it, and go back to the project"),
    ]},
    Group { title: "Lakehouse", in_palette: true, bindings: &[
        bind("versions", "", KeepUp(Upkeep::Versions), Selected, "Versions of the table: view, diff or restore one"),
        bind("tables-history", "", KeepUp(Upkeep::History), Working, "List what is kept of all tables (show_tables_history)"),
        bind("refresh-dynamic-table", "", KeepUp(Upkeep::Refresh), Selected, "Refresh the dynamic table (refresh_dynamic_table)"),
        bind("optimize-table", "", Ask(For::Optimize), Selected, "Optimize the table (optimize_table)"),
        bind("drop-object", "", KeepUp(Upkeep::Drop), Selected, "Drop the table or view, keeping a copy (drop_object)"),
        bind("undrop", "", KeepUp(Upkeep::Undrop), Working, "Undrop a table or view (undrop)"),
        bind("use-vcluster", "", KeepUp(Upkeep::UsePool), Working, "Choose the default compute pool (use_vcluster)"),
    ]},
    Group { title: "Rows", in_palette: true, bindings: &[
        bind("record", "Enter", ShowRecord, OnValue, "Show the row as a record").hint(16, "record"),
        bind("sort", "o", Sort, OnRows, "Sort by the column: up, down, or not at all").hint(17, "sort"),
        bind("search-rows", "/", Ask(For::Contains), OnRows, "Keep the rows that hold some text").hint(18, "search"),
        bind("where", "w", Ask(For::Where), OnRows, "Filter the rows by a SQL condition").hint(19, "where"),
        bind("filter-by-value", "=", FilterByValue, OnValue, "Keep the rows that have this value").hint(45, "same value"),
        bind("go-to-row", "#", Ask(For::Row), OnRows, "Go to a row by its number"),
        bind("freeze", "p", Freeze, OnRows, "Freeze the first column, or let it scroll"),
        bind("copy-value", "y", Copy(Part::Value), OnRecord, "Copy the value").hint(20, "copy"),
        bind("copy-row", "Y", Copy(Part::Row), OnRecord, "Copy the row"),
        bind("copy-rows", "A", Copy(Part::All), OnRows, "Copy all the rows"),
        bind("export", "X", Ask(For::Export), OnRows, "Export all the rows to a file").hint(21, "export"),
    ]},
    Group { title: "Debug", in_palette: true, bindings: &[
        bind("diff", "~", Show(View::Diff), Working, "Diff: what the last save did to the rows").hint_if(Differs, 14, "diff"),
        bind("next-step", ". F10 Alt+↓", Step(1), Working, "Next CTE of the editor's SQL, or next stop of a trace").hint_if(OnTrail, 3, "next"),
        bind("previous-step", ", Shift+F10 Alt+↑", Step(-1), Working, "Previous CTE or stop").hint_if(OnTrail, 4, "previous"),
        bind("trace", "U", Trace, OnValue, "Trace the value upstream, to its source records").hint(15, "trace"),
        bind("lineage", "I", ShowLineage, Working, "Lineage of the column under the cursor").hint_if(OnRows, 47, "lineage"),
        bind("profile", "S", Show(View::Profile), Working, "Profile the columns, and suggest tests").hint_if(OnRows, 48, "profile"),
        bind("chart", "V", Show(View::Chart), Working, "Chart the rows").hint_if(OnRows, 49, "chart"),
        bind("plan", "W", Show(View::Plan), Working, "Why is it slow: the plan, with times and rows"),
        bind("timeline", "M", Show(View::Timeline), Working, "Timeline of the last run, with its critical path"),
    ]},
    Group { title: "In the debugging tabs", in_palette: false, bindings: &[
        bind("diff-rows", "Enter", Act, InTab(View::Diff), "Diff: browse the rows that differ; with none, compare now").hint(5, "browse or compare"),
        bind("profile-entry", "Enter Space", Act, InTab(View::Profile), "Profile: open a column, filter by a value, or add a test").hint(5, "choose"),
        bind("chart-form", "Enter v", NextChartForm, InTab(View::Chart), "Chart: bars, lines or points; the arrows choose the columns").hint(5, "form (arrows: columns)"),
        bind("lineage-node", "Enter", Act, InTab(View::Lineage), "Lineage: select the node").hint(5, "select"),
        bind("timeline-node", "Enter", Act, InTab(View::Timeline), "Timeline: select the node").hint(5, "select"),
    ]},
    Group { title: "Graph", in_palette: true, bindings: &[
        bind("details", "i", ShowDetails, Selected, "Show the node's details").hint_if(OnNode, 43, "details"),
        bind("filter-graph", "w", Ask(For::Selector), Working, "Filter the graph by a dbt selector").hint_if(In(Graph), 44, "filter"),
        bind("graph-view", "v", SwitchGraph, Working, "Switch the graph: whole, neighbourhood or folders").hint_if(In(Graph), 55, "view"),
    ]},
    Group { title: "Get around", in_palette: true, bindings: &[
        bind("find", "/ Ctrl+O", Find, Working, "Find a node, a column or a file").hint_if(Browsing, 30, "find"),
        bind("sources", "1", Focus(Sources), Working, "Go to the sources"),
        bind("graph", "2", Focus(Graph), Working, "Go to the graph"),
        bind("editor", "e 3", Focus(Editor), Working, "Go to the editor").hint_if(OnNode, 22, "edit"),
        bind("results", "4", Focus(Results), Working, "Go to the results"),
        bind("next-pane", "Tab", NextPane, Browsing, "Next pane").hint(31, "pane"),
        bind("previous-pane", "Shift+Tab", PreviousPane, Browsing, "Previous pane"),
        bind("next-tab", "] F7 Ctrl+PgDn", NextTab, Working, "Next tab: of the editor when in it, else of the results").hint_if(SeveralTabs, 25, "next tab"),
        bind("previous-tab", "[ F6 Ctrl+PgUp", PreviousTab, Working, "Previous tab"),
        bind("rows", "r", Show(View::Rows), Working, "Show the rows"),
        bind("tests", "f", Show(View::Tests), Working, "Show the tests, from the first failure").hint_if(TestsFailing, 12, "failures"),
        bind("problems", "!", Show(View::Problems), Working, "Show the problems").hint_if(Problems, 13, "problems"),
        bind("log", "L", Show(View::Log), Working, "Show the log"),
        bind("zoom", "z F2", Zoom, Working, "Zoom the pane, or zoom out").hint(50, "zoom"),
        bind("taller", "+ Alt+=", Resize { columns: 0, rows: 1 }, Working, "Make the pane taller"),
        bind("shorter", "- Alt+-", Resize { columns: 0, rows: -1 }, Working, "Make the pane shorter"),
        bind("wider", ">", Resize { columns: 2, rows: 0 }, Working, "Make the sources wider"),
        bind("narrower", "<", Resize { columns: -2, rows: 0 }, Working, "Make the sources narrower"),
        bind("reset-layout", "0", ResetLayout, Working, "Give the panes their usual sizes"),
    ]},
    Group { title: "Completion and vim", in_palette: false, bindings: &[
        bind("complete", "Ctrl+Space", Complete, In(Editor), "Complete the word"),
        bind("accept-completion", "Tab", AcceptCompletion, Completing, "Take the completion").hint(0, "complete"),
        bind("choose-completion", "Enter", AcceptCompletion, ChoosingCompletion, "Take it, after moving in the list"),
        bind("normal-mode", "Esc", NormalMode, VimBusy, "Vim: go to normal mode").hint(10, "normal"),
        bind("dismiss-completion", "Esc", DismissCompletion, Completing, "Close the completions").hint(0, "close"),
        bind("vim-redo", "Ctrl+R", Edit(Text::Redo), VimNormal, "Vim: redo"),
    ]},
    Group { title: "In the panes", in_palette: false, bindings: &[
        bind("toggle", "Enter Space", Toggle, In(Sources), "Sources: open or close a folder or a node's columns").hint(5, "open"),
        bind("failing-rows", "Enter", ShowFailingRows, OnTest, "Tests: show the rows that fail the test").hint(5, "failing rows"),
        bind("go-to-error", "Enter", GoToError, OnError, "On an error: go to its line").hint(5, "go to the line"),
        bind("edit-node", "Enter", Focus(Editor), In(Graph), "Graph: edit the node's file"),
        bind("leave", "Esc", Back, In(Editor), "Editor: leave it").hint(10, "leave"),
        bind("back", "Esc", Back, Browsing, "Back out of a filter, a test's or a query's rows, a zoom or a pane").hint_if(Detoured, 6, "back"),
    ]},
    Group { title: "Files and queries", in_palette: true, bindings: &[
        bind("save", "Ctrl+S", Save, File, "Save the file, and rebuild what it affects").hint_if(WorthSaving, 1, "save"),
        bind("save-as", "Ctrl+S", Ask(For::SaveAs), Scratch, "Save the scratch query as a model or a file").hint_if(EditingScratch, 14, "save as"),
        bind("run", "Ctrl+R F5", RunQuery, Sql, "Run the selected text, or else the tab, as a query").hint_if(EditingSql, 2, "run"),
        bind("run-statement", "Ctrl+E F9", RunStatement, Sql, "Run the statement at the cursor").hint_if(EditingScratch, 3, "statement"),
        bind("scratch", "s Ctrl+N", NewScratch, Working, "New scratch query").hint(40, "query"),
        bind("history", "H", History, Working, "Search the history of queries"),
        bind("new", "n", Ask(For::NewFile), Working, "New model or file").hint_if(OnNode, 41, "new"),
        bind("rename", "R", Ask(For::Rename), Selected, "Rename the model, and every ref to it"),
        bind("properties", "m", EditProperties, Selected, "Edit the node's YAML: its tests and descriptions").hint_if(OnNode, 46, "yaml"),
        bind("compiled", "C F8", ToggleCompiled, Working, "Show or hide the compiled SQL").hint_if(EditingSql, 37, "compiled"),
        bind("compiled-down", "Ctrl+↓", ScrollCompiled(3), ShowingCompiled, "Scroll the compiled SQL down"),
        bind("compiled-up", "Ctrl+↑", ScrollCompiled(-3), ShowingCompiled, "Scroll the compiled SQL up"),
        bind("compare", "D Ctrl+D", Compare, Unsaved, "Compare the unsaved text with the file").hint_if(Conflict, 0, "compare"),
        bind("external-editor", "E Ctrl+U", EditElsewhere, Working, "Edit the tab in $EDITOR"),
        bind("close", "Ctrl+W", CloseTab, Working, "Close the editor's tab, or discard its changes").hint_if(EditingScratch, 26, "close"),
    ]},
    Group { title: "Edit text", in_palette: true, bindings: &[
        bind("search", "Ctrl+F", Ask(For::Search), In(Editor), "Find and replace text").hint(28, "find"),
        bind("next-match", "F3", FindAgain { forwards: true }, In(Editor), "Next match"),
        bind("previous-match", "Shift+F3", FindAgain { forwards: false }, In(Editor), "Previous match"),
        bind("go-to-line", "Ctrl+G", Ask(For::Line), In(Editor), "Go to a line by its number"),
        bind("definition", "F12 Ctrl+B", GoToDefinition, In(Editor), "Go to the definition").hint(38, "definition"),
        bind("go-back", "Ctrl+T", GoBack, Jumped, "Go back from a definition").hint(9, "go back"),
        bind("comment", "Ctrl+/ Ctrl+K", Edit(Text::Comment), In(Editor), "Comment the lines out, or in").hint(52, "comment"),
        bind("undo", "Ctrl+Z", Edit(Text::Undo), In(Editor), "Undo").hint(35, "undo"),
        bind("redo", "Ctrl+Y", Edit(Text::Redo), In(Editor), "Redo"),
        bind("select-all", "Ctrl+A", Edit(Text::SelectAll), In(Editor), "Select all"),
        bind("cut", "Ctrl+X", Edit(Text::Cut), TextSelected, "Cut").hint(12, "cut"),
        bind("copy", "Ctrl+C", Edit(Text::Copy), TextSelected, "Copy").hint(11, "copy"),
        bind("paste", "Ctrl+V", Edit(Text::Paste), In(Editor), "Paste what was cut or copied here"),
        bind("newline", "Enter", Edit(Text::Newline), In(Editor), "New line, indented to suit"),
        bind("indent", "Tab", Edit(Text::Indent), In(Editor), "Indent"),
        bind("outdent", "Shift+Tab", Edit(Text::Outdent), In(Editor), "Outdent"),
        bind("delete-back", "Backspace Ctrl+H", Edit(Text::DeleteBack), Typing, "Delete backwards"),
        bind("delete", "Delete", Edit(Text::DeleteForward), Typing, "Delete forwards"),
        bind("delete-word", "Alt+Backspace", Edit(Text::DeleteWord), Typing, "Delete the word before the cursor"),
    ]},
    Group { title: "Move (with Shift, select text)", in_palette: false, bindings: &[
        bind("up", "↑ k", Move(Motion::Up), Always, "Up").hint_if(PromptingFor(For::Search), 2, "previous"),
        bind("down", "↓ j", Move(Motion::Down), Always, "Down").hint_if(Reading, 1, "scroll"),
        bind("left", "← h", Move(Motion::Left), Always, "Left; in the graph, to a parent"),
        bind("right", "→ l", Move(Motion::Right), Always, "Right; in the graph, to a child").hint_if(ReadingRecord, 2, "next row"),
        bind("word-left", "Ctrl+← Alt+← Alt+B", Move(Motion::WordLeft), Always, "A word left"),
        bind("word-right", "Ctrl+→ Alt+→ Alt+F", Move(Motion::WordRight), Always, "A word right"),
        bind("page-up", "PgUp", Move(Motion::PageUp), Always, "A page up"),
        bind("page-down", "PgDn", Move(Motion::PageDown), Always, "A page down"),
        bind("home", "Home", Move(Motion::Home), Always, "To the start of the line, or the first column"),
        bind("end", "End", Move(Motion::End), Always, "To the end of the line, or the last column"),
        bind("top", "g Ctrl+Home", Move(Motion::Top), Always, "To the top"),
        bind("bottom", "G Ctrl+End", Move(Motion::Bottom), Always, "To the bottom"),
    ]},
    Group { title: "Workbench", in_palette: true, bindings: &[
        bind("commands", ": Ctrl+P", Palette, Working, "Find a command").hint(33, "commands"),
        bind("help", "? F1", Help, Working, "Help").hint(u8::MAX, "help"),
        bind("next-theme", "c", SwitchTheme, Working, "Next colour theme"),
        bind("theme", "P", PickTheme, Working, "Pick a colour theme"),
        bind("suspend", "Ctrl+Z", Suspend, Browsing, "Suspend (outside the editor)"),
        bind("quit", "q Ctrl+Q", Quit, Working, "Quit").hint_if(Browsing, 32, "quit"),
    ]},
    Group { title: "In a popup or a prompt", in_palette: false, bindings: &[
        bind("choose", "Enter", Accept, Picking, "List: choose").hint(0, "choose"),
        bind("close-list", "Esc Ctrl+C", Dismiss, Picking, "List: close").hint(1, "close"),
        bind("yes", "y", Accept, Asked, "Question: yes").hint(0, "yes"),
        bind("no", "n Esc Ctrl+C", Dismiss, Asked, "Question: no").hint(1, "no"),
        bind("close-text", "Esc Enter q ?", Dismiss, Reading, "Text: close").hint(0, "close"),
        bind("find-next", "Enter", Accept, PromptingFor(For::Search), "Find: next match").hint(0, "next"),
        bind("replace", "Tab", Ask(For::Replace), PromptingFor(For::Search), "Find: go on to replace").hint(1, "replace"),
        bind("replace-one", "Enter", Accept, PromptingFor(For::Replace), "Replace: this match (↓ skips it)").hint(0, "this one"),
        bind("replace-all", "Ctrl+A", ReplaceAll, PromptingFor(For::Replace), "Replace: every match").hint(1, "all"),
        bind("confirm", "Enter", Accept, Prompting, "Prompt: confirm").hint(0, "ok"),
        bind("clear-line", "Ctrl+U", ClearLine, Prompting, "Prompt: clear"),
        bind("close-prompt", "Esc Ctrl+C", Dismiss, Prompting, "Prompt: close").hint(3, "close"),
    ]},
];

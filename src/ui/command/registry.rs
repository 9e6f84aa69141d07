//! The commands, their keys and their names.

use super::Command::{self, *};
use super::When::{self, *};
use super::{Binding, Group, Hint, Reach};
use crate::ui::cursor::Motion;
use crate::ui::editor::document::Edit as Text;
use crate::ui::geometry::Pane::{Editor, Graph, Results, Sources};
use crate::ui::results::View;

const fn bind(keys: &'static str, command: Command, when: When, name: &'static str) -> Binding {
    Binding { command, keys, when, name, hint: None }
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
        bind("b", Build(Reach::Node), Selected, "Build the selected node").hint_if(OnNode, 20, "build"),
        bind("u", Build(Reach::Parents), Selected, "Build it with its parents (upstream)").hint_if(OnNode, 70, "+parents"),
        bind("d", Build(Reach::Children), Selected, "Build it with its children (downstream)").hint_if(OnNode, 71, "+children"),
        bind("B", Build(Reach::Everything), Working, "Build everything").hint_if(OnNode, 42, "build all"),
        bind("t", Test(Reach::Node), Selected, "Test the selected node").hint_if(OnNode, 21, "test"),
        bind("T", Test(Reach::Everything), Working, "Test everything"),
        bind("F", FullRefresh, Selected, "Full refresh of the selected node (asks first)"),
        bind("x Ctrl+C", Cancel, Busy, "Cancel the run or the query").hint(0, "cancel"),
        bind("a F4", ReviewConsent, ConsentNeeded, "Review what saves need your consent for"),
    ]},
    Group { title: "Get around", in_palette: true, bindings: &[
        bind("/ Ctrl+O", Find, Working, "Find a node").hint_if(Browsing, 30, "find"),
        bind("1", Focus(Sources), Working, "Go to the sources"),
        bind("2", Focus(Graph), Working, "Go to the graph"),
        bind("e 3", Focus(Editor), Working, "Go to the editor").hint_if(OnNode, 22, "edit"),
        bind("4", Focus(Results), Working, "Go to the results"),
        bind("Tab", NextPane, Browsing, "Next pane").hint(31, "pane"),
        bind("Shift+Tab", PreviousPane, Browsing, "Previous pane"),
        bind("] F7 Ctrl+PgDn", NextTab, Working, "Next tab: of the editor when in it, else of the results").hint_if(SeveralTabs, 15, "next tab"),
        bind("[ F6 Ctrl+PgUp", PreviousTab, Working, "Previous tab"),
        bind("r", Show(View::Rows), Working, "Show the rows"),
        bind("f", Show(View::Tests), Working, "Show the tests, from the first failure").hint_if(TestsFailing, 12, "failures"),
        bind("!", Show(View::Problems), Working, "Show the problems").hint_if(Problems, 13, "problems"),
        bind("L", Show(View::Log), Working, "Show the log"),
        bind("z F2", Zoom, Working, "Zoom the pane, or zoom out").hint(50, "zoom"),
    ]},
    Group { title: "In the panes", in_palette: false, bindings: &[
        bind("Enter Space", Toggle, In(Sources), "Sources: open or close a folder or a node's columns").hint(5, "open"),
        bind("Enter", ShowFailingRows, OnTest, "Tests: show the rows that fail the test").hint(5, "failing rows"),
        bind("Enter", GoToError, OnError, "On an error: go to its line").hint(5, "go to the line"),
        bind("Enter", Focus(Editor), In(Graph), "Graph: edit the node's file"),
        bind("Enter", ShowValue, OnValue, "Rows: show the whole value").hint(16, "value"),
        bind("Esc", Back, In(Editor), "Editor: leave it").hint(10, "leave"),
        bind("Esc", Back, Browsing, "Back out of a test's or a query's rows, a zoom or a pane").hint_if(Detoured, 6, "back"),
    ]},
    Group { title: "Files and queries", in_palette: true, bindings: &[
        bind("Ctrl+S", Save, File, "Save the file, and rebuild what it affects").hint_if(WorthSaving, 1, "save"),
        bind("Ctrl+R F5", RunQuery, Sql, "Run the selected text, or else the tab, as a query").hint_if(EditingSql, 2, "run"),
        bind("s Ctrl+N", NewScratch, Working, "New scratch query").hint(40, "query"),
        bind("Ctrl+W", CloseTab, Working, "Close the editor's tab, or discard its changes").hint_if(EditingScratch, 16, "close"),
    ]},
    Group { title: "Edit text", in_palette: false, bindings: &[
        bind("Ctrl+Z", Edit(Text::Undo), In(Editor), "Undo").hint(35, "undo"),
        bind("Ctrl+Y", Edit(Text::Redo), In(Editor), "Redo"),
        bind("Ctrl+A", Edit(Text::SelectAll), In(Editor), "Select all"),
        bind("Ctrl+X", Edit(Text::Cut), TextSelected, "Cut").hint(12, "cut"),
        bind("Ctrl+C", Edit(Text::Copy), TextSelected, "Copy").hint(11, "copy"),
        bind("Ctrl+V", Edit(Text::Paste), In(Editor), "Paste what was cut or copied here"),
        bind("Enter", Edit(Text::Newline), In(Editor), "New line, indented like this one"),
        bind("Tab", Edit(Text::Indent), In(Editor), "Indent"),
        bind("Shift+Tab", Edit(Text::Outdent), In(Editor), "Outdent"),
        bind("Backspace Ctrl+H", Edit(Text::DeleteBack), Typing, "Delete backwards"),
        bind("Delete", Edit(Text::DeleteForward), In(Editor), "Delete forwards"),
        bind("Alt+Backspace", Edit(Text::DeleteWord), Typing, "Delete the word before the cursor"),
    ]},
    Group { title: "Move (with Shift, select text)", in_palette: false, bindings: &[
        bind("↑ k", Move(Motion::Up), Always, "Up"),
        bind("↓ j", Move(Motion::Down), Always, "Down").hint_if(Reading, 1, "scroll"),
        bind("← h", Move(Motion::Left), Always, "Left; in the graph, to a parent"),
        bind("→ l", Move(Motion::Right), Always, "Right; in the graph, to a child"),
        bind("Ctrl+← Alt+←", Move(Motion::WordLeft), Always, "A word left"),
        bind("Ctrl+→ Alt+→", Move(Motion::WordRight), Always, "A word right"),
        bind("PgUp", Move(Motion::PageUp), Always, "A page up"),
        bind("PgDn", Move(Motion::PageDown), Always, "A page down"),
        bind("Home", Move(Motion::Home), Always, "To the start of the line, or the first column"),
        bind("End", Move(Motion::End), Always, "To the end of the line, or the last column"),
        bind("g Ctrl+Home", Move(Motion::Top), Always, "To the top"),
        bind("G Ctrl+End", Move(Motion::Bottom), Always, "To the bottom"),
    ]},
    Group { title: "Workbench", in_palette: true, bindings: &[
        bind(": Ctrl+P", Palette, Working, "Find a command").hint(33, "commands"),
        bind("? F1", Help, Working, "Help").hint(u8::MAX, "help"),
        bind("c", SwitchTheme, Working, "Switch the colour theme"),
        bind("Ctrl+Z", Suspend, Browsing, "Suspend (outside the editor)"),
        bind("q Ctrl+Q", Quit, Working, "Quit").hint_if(Browsing, 32, "quit"),
    ]},
    Group { title: "In a popup", in_palette: false, bindings: &[
        bind("Enter", Accept, Picking, "List: choose").hint(0, "choose"),
        bind("Esc Ctrl+C", Dismiss, Picking, "List: close").hint(1, "close"),
        bind("y", Accept, Asked, "Question: yes").hint(0, "yes"),
        bind("n Esc Ctrl+C", Dismiss, Asked, "Question: no").hint(1, "no"),
        bind("Esc Enter q ?", Dismiss, Reading, "Text: close").hint(0, "close"),
    ]},
];

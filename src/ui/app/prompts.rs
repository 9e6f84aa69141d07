//! Asks for one line of text, and acts on the answer.

use super::App;
use crate::engine::protocol::{Destination, Filter, Level, Request};
use crate::ui::command::{Ask, Command};
use crate::ui::panes::editor::document::{Document, Place};
use crate::ui::parts::cursor::Motion;
use crate::ui::parts::text;
use crate::ui::popups::{Content, Layer, Prompt};

impl App {
    pub(super) fn prompt(&mut self, ask: Ask) {
        let document = self.editor.active().map(|buffer| &buffer.document);
        let selected = document.and_then(Document::selected_text).filter(|it| !it.contains('\n'));
        let origin = document.map(|it| it.selection().map_or(it.cursor(), |it| it.start));
        let name = self.subject_name();
        let selector = self.filter.as_ref().map(|(selector, _)| selector.clone());
        let rows = if self.results.query.is_some() { None } else { name.as_deref() };
        let (title, example, start) = match ask {
            Ask::Search => ("Find", "", selected),
            Ask::Replace => ("Replace with", "", None),
            Ask::Line => ("Line", "", None),
            Ask::Row => ("Row", "", None),
            Ask::Contains => ("Rows with", "any text", None),
            Ask::Where => ("Where", "amount > 100 and status is not null", None),
            Ask::Export => (
                "Export (csv json parquet md xlsx)",
                "",
                Some(format!("{}.csv", rows.unwrap_or("query"))),
            ),
            Ask::Selector => {
                ("Select", "+orders tag:daily path:models/marts --exclude …", selector)
            }
            Ask::NewFile => ("New model or file", "", Some(self.models_folder())),
            Ask::SaveAs => {
                ("Save as", "a model's name, or queries/name", Some(self.models_folder()))
            }
            Ask::Rename => ("Rename to", "", name),
            Ask::Optimize => {
                ("Optimize where", "a condition, or nothing for the whole table", None)
            }
            Ask::Ex => (":", "w, q, wq or a line number", None),
        };
        let mut line = Document::new(&start.unwrap_or_default());
        line.go(Motion::End, false);
        let status = self.open_prompt().map(|prompt| prompt.status.clone()).unwrap_or_default();
        let prompt = Prompt { ask, line, example, status, origin: origin.unwrap_or_default() };
        self.layers.pop_if(|layer| matches!(layer.content, Content::Prompt(_)));
        self.layers.push(Layer::new(title, Content::Prompt(Box::new(prompt)), Vec::new()));
        self.edit_prompt(|_| {});
    }

    fn open_prompt(&mut self) -> Option<&mut Prompt> {
        match &mut self.layers.last_mut()?.content {
            Content::Prompt(prompt) => Some(prompt),
            _ => None,
        }
    }

    /// False if no prompt is open.
    pub(super) fn edit_prompt(&mut self, change: impl FnOnce(&mut Document)) -> bool {
        let Some(prompt) = self.open_prompt() else { return false };
        change(&mut prompt.line);
        let (needle, origin) = (prompt.line.text(), prompt.origin);
        if prompt.ask == Ask::Search {
            self.editor.needle = needle;
            self.find(origin, true);
        }
        true
    }

    pub(super) fn answer(&mut self, ask: Ask, answer: &str) {
        let number = answer.replace([',', '_'], "").parse::<usize>().map(|it| it.saturating_sub(1));
        match (ask, number) {
            (Ask::Selector, _) if answer.is_empty() => {
                self.filter = None;
                self.redraw_graph();
            }
            (Ask::Search | Ask::Replace, _) => {}
            (Ask::Optimize, _) => self.optimize(answer),
            _ if answer.is_empty() => {}
            (Ask::Line | Ask::Ex, Ok(row)) => {
                self.editor.active_mut().into_iter().for_each(|it| it.document.jump((row, 0)));
            }
            (Ask::Row, Ok(row)) => {
                self.results.grid_mut().into_iter().for_each(|it| it.cursor.at = row);
            }
            (Ask::Line | Ask::Row, _) => {
                self.log(Level::Warning, format!("`{answer}` is not a number"))
            }
            (Ask::Contains, _) => {
                self.arrange(|it| it.filters.push(Filter::Contains(answer.into())))
            }
            (Ask::Where, _) => self.arrange(|it| it.filters.push(Filter::Where(answer.into()))),
            (Ask::Export, _) => {
                self.export(Destination::File { path: answer.into(), replace: false })
            }
            (Ask::Selector, _) => self.send(Request::Select(answer.into())),
            (Ask::NewFile, _) => self.create(answer, None),
            (Ask::SaveAs, _) => {
                let Some(buffer) = self.editor.active() else { return };
                // A model is one query inside a statement of dabble's own.
                let text = format!("{}\n", buffer.document.text().trim_end().trim_end_matches(';'));
                self.promoted = Some(buffer.path.clone());
                self.create(answer, Some(text));
            }
            (Ask::Rename, _) => self.rename(answer),
            (Ask::Ex, _) => self.run_ex(answer),
        }
    }

    fn run_ex(&mut self, line: &str) {
        let is_scratch = self.editor.active().is_some_and(|buffer| buffer.is_scratch());
        let save = if is_scratch { Command::Ask(Ask::SaveAs) } else { Command::Save };
        let commands = match line {
            "w" => &[save][..],
            "wq" | "x" => &[save, Command::Back],
            "q" => &[Command::Back],
            "q!" | "bd" => &[Command::CloseTab],
            "qa" => &[Command::Quit],
            _ => return self.log(Level::Warning, format!("`:{line}` is not a command here")),
        };
        commands.iter().for_each(|command| self.perform(*command));
    }

    fn find(&mut self, from: Place, forwards: bool) {
        let needle = self.editor.needle.clone();
        let Some(document) = self.editor.active_mut().map(|it| &mut it.document) else { return };
        let status = match document.find(&needle, from, forwards) {
            Some((number, count)) => format!("{number} of {count}"),
            None => {
                document.select(from, from);
                if needle.is_empty() { "" } else { "no match" }.to_owned()
            }
        };
        match self.open_prompt() {
            Some(prompt) => prompt.status = status,
            None => self.tell(status),
        }
    }

    pub(super) fn find_again(&mut self, forwards: bool) {
        let Some(document) = self.editor.active().map(|buffer| &buffer.document) else { return };
        let (row, column) = document.selection().map_or(document.cursor(), |it| it.start);
        self.find((row, column + usize::from(forwards)), forwards);
    }

    /// Does what Enter does while finding or replacing, and says whether the prompt stays.
    pub(super) fn accept_in_search(&mut self) -> bool {
        let is_vim = self.editor.vim.is_some();
        match self.open_prompt().map(|prompt| (prompt.ask, prompt.line.text())) {
            Some((Ask::Search, _)) if !is_vim => self.find_again(true),
            Some((Ask::Replace, replacement)) => {
                let Some(buffer) = self.editor.active_mut() else { return false };
                if let Some(found) = buffer.document.selection() {
                    buffer.change(|document| document.splice(found, &replacement));
                }
                let from = buffer.document.cursor();
                self.find(from, true);
            }
            _ => return false,
        }
        true
    }

    pub(super) fn replace_all(&mut self) {
        let Some(replacement) = self.open_prompt().map(|prompt| prompt.line.text()) else { return };
        let (needle, mut count) = (self.editor.needle.clone(), 0);
        if let Some(buffer) = self.editor.active_mut() {
            buffer.change(|document| count = document.replace_all(&needle, &replacement));
        }
        self.layers.pop();
        self.tell(format!("Made {}", text::counted(count as u64, "replacement")));
    }
}

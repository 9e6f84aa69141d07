//! Opens, saves, makes and closes what is in the editor.

use std::fmt::Write;

use super::{App, Effect};
use crate::diagnostic::{Location, Result};
use crate::engine::protocol::{FilePath, Kind, Level, Request};
use crate::sql::is_word;
use crate::ui::panes::editor::{Buffer, is_yaml};
use crate::ui::panes::geometry::Pane;
use crate::ui::popups::{Content, Decision, Layer, pages};

impl App {
    pub(super) fn open(&mut self, location: &Location) {
        if self.editor.open(&location.file) {
            self.send(Request::Open { path: location.file.clone() });
        }
        self.editor.active_mut().into_iter().for_each(|buffer| buffer.jump(location));
    }

    /// Opens a file to work in, which keeps its tab.
    pub(super) fn visit(&mut self, location: &Location) {
        let is_own = |&node: &usize| self.project.node(node).location.file == location.file;
        let node = self.project.drawn.iter().copied().find(is_own);
        self.move_selection(node.filter(|_| !is_yaml(&location.file)));
        self.open(location);
        self.editor.active_mut().into_iter().for_each(|buffer| buffer.pinned = true);
        self.set_focus(Pane::Editor);
    }

    pub(super) fn on_file(&mut self, path: &str, text: Result<String>) {
        let Some(buffer) = self.editor.buffer(path) else { return };
        let known = buffer.conflict;
        buffer.receive(text);
        if buffer.conflict && !known {
            self.log(Level::Warning, format!("{path} changed on disk; your unsaved text is kept"));
        }
    }

    pub(super) fn save(&mut self) {
        let Some(buffer) = self.editor.active() else { return };
        let path = buffer.path.clone();
        if buffer.conflict {
            let text = format!(
                "{path} changed on disk while you were editing it. Replace it with your text?"
            );
            let difference = pages::difference(&buffer.saved_text(), &buffer.document.text());
            self.ask_showing(
                "Overwrite the newer file?",
                &text,
                difference,
                Decision::Overwrite(path),
            );
        } else {
            self.write_file(path);
        }
    }

    pub(super) fn write_file(&mut self, path: FilePath) {
        if let Some(buffer) = self.editor.buffer(&path) {
            let text = buffer.begin_save();
            self.send(Request::Save { path, text });
        }
    }

    pub(super) fn on_file_saved(&mut self, path: &str, outcome: Result<()>) {
        if let Some(buffer) = self.editor.buffer(path) {
            buffer.finish_save(outcome.is_ok());
        }
        if let Err(error) = outcome {
            self.log(Level::Error, error.to_string());
        }
    }

    pub(super) fn close_tab(&mut self) {
        let Some(buffer) = self.editor.active() else { return };
        let path = buffer.path.clone();
        if buffer.dirty && !buffer.document.text().trim().is_empty() {
            let text = format!("The unsaved text in {path} will be lost.");
            self.ask("Discard it?", text, Decision::Discard(path));
        } else {
            self.discard(&path);
        }
    }

    pub(super) fn discard(&mut self, path: &str) {
        self.editor.close(path);
        if self.query.as_ref().is_some_and(|query| !query.running && &*query.path == path) {
            self.results.query = None;
        }
        if self.editor.active().is_none() {
            self.open_selected();
        }
    }

    pub(super) fn quit(&mut self) {
        let unsaved: Vec<_> = self.editor.unsaved_files().map(|buffer| buffer.name()).collect();
        let text = if self.memory.is_failing && !self.editor.drafts().is_empty() {
            "Drafts cannot be written, so all unsaved text will be lost.".to_owned()
        } else if let Some(job) = self.jobs.steps.keys().next() {
            return self.ask("Quit?", format!("The job {job} will be cancelled."), Decision::Quit);
        } else if let Some(touring) = self.tour.as_ref().filter(|_| unsaved.is_empty()) {
            let (step, steps) = (touring.at + 1, touring.tour.steps.len());
            return self.ask(
                "Quit?",
                format!("The tour is at step {step} of {steps}."),
                Decision::Quit,
            );
        } else if unsaved.is_empty() {
            return self.effects.push(Effect::Quit);
        } else {
            format!("Your changes to {} will be here next time, as a draft.", unsaved.join(", "))
        };
        self.ask("Quit without saving?", text, Decision::Quit);
    }

    pub(super) fn compare(&mut self) {
        let Some(buffer) = self.editor.active() else { return };
        let lines = pages::difference(&buffer.saved_text(), &buffer.document.text());
        self.layers.push(Layer::new(&*buffer.path, Content::Page, lines));
    }

    /// A query on the selection.
    pub(super) fn starter_query(&self) -> String {
        let relation = self.subject.map(|node| self.project.node(node)).and_then(|node| {
            match (node.kind, node.name.split_once('.')) {
                (Kind::Source, Some((source, table))) => {
                    Some(format!("source('{source}', '{table}')"))
                }
                (Kind::Model | Kind::Seed | Kind::Snapshot | Kind::Asset, _) => {
                    Some(format!("ref('{}')", node.name))
                }
                _ => None,
            }
        });
        relation
            .map(|relation| format!("select *\nfrom {{{{ {relation} }}}}\n"))
            .unwrap_or_default()
    }

    pub(super) fn new_scratch(&mut self, sql: &str) {
        self.editor.open_scratch(sql);
        self.set_focus(Pane::Editor);
    }

    /// The folder for a new model: the selection's, if that is a model too.
    pub(super) fn models_folder(&self) -> String {
        let root = &self.project.overview.models_folder;
        let file = self.subject.map(|node| &self.project.node(node).location.file);
        let folder = file.filter(|file| file.starts_with(root)).and_then(|it| it.rsplit_once('/'));
        format!("{}/", folder.map_or(&**root, |(folder, _)| folder))
    }

    /// Makes the file that `name` stands for. Without `text`, a model gets a query to start from.
    pub(super) fn create(&mut self, name: &str, text: Option<String>) {
        let root = &self.project.overview.models_folder;
        let file = name.rsplit('/').next().unwrap_or_default();
        let folder = if name.contains('/') { String::new() } else { format!("{root}/") };
        let path = format!("{folder}{name}{}", if file.contains('.') { "" } else { ".sql" });
        let is_model = path.starts_with(root) && path.ends_with(".sql");
        let starter = || Some(self.starter_query()).filter(|it| !it.is_empty());
        let text =
            text.or_else(|| is_model.then(|| starter().unwrap_or("select 1 as id\n".into())));
        if !file.is_empty() {
            self.send(Request::Create { path: path.into(), text: text.unwrap_or_default() });
        }
    }

    pub(super) fn on_created(&mut self, outcome: Result<FilePath>) {
        let promoted = self.promoted.take();
        match outcome {
            Ok(path) => {
                promoted.into_iter().for_each(|scratch| self.discard(&scratch));
                // YAML that `edit_properties` wrote wants tests under its first column.
                self.visit(&if is_yaml(&path) {
                    Location::point(path, 4, u32::MAX)
                } else {
                    Location::file(path)
                });
            }
            Err(error) => self.log(Level::Error, error.to_string()),
        }
    }

    /// Opens the YAML that describes the selection, writing it first if there is none.
    pub(super) fn edit_properties(&mut self) {
        let Some(subject) = self.subject else { return };
        let node = self.project.node(subject);
        let section = match (&node.properties, node.kind) {
            (None, Kind::Model) => "models",
            (None, Kind::Seed) => "seeds",
            (None, Kind::Snapshot) => "snapshots",
            (None, _) => return self.visit(&node.location.clone()),
            (Some(file), _) => {
                let (file, entry) = (file.clone(), format!("name: {}", node.name));
                self.visit(&Location::file(file));
                return self
                    .editor
                    .active_mut()
                    .into_iter()
                    .for_each(|it| it.jump_to_line_with(entry.clone()));
            }
        };
        let mut text = format!("{section}:\n  - name: {}\n    columns:\n", node.name);
        for column in self.project.stored(subject).into_iter().flat_map(|stored| &stored.columns) {
            let is_bare = column.name.chars().all(is_word);
            let name = if is_bare {
                column.name.clone()
            } else {
                serde_json::json!(column.name).to_string()
            };
            let _ = writeln!(text, "      - name: {name}");
        }
        let stem =
            node.location.file.rsplit_once('.').map_or(&*node.location.file, |(stem, _)| stem);
        self.send(Request::Create { path: format!("{stem}.yml").into(), text });
    }

    pub(super) fn rename(&mut self, name: &str) {
        let Some(node) = self.subject.map(|node| self.project.node(node)) else { return };
        let is_affected =
            |it: &&Buffer| it.path == node.location.file || it.document.text().contains(&node.name);
        let unsaved = self.editor.unsaved_files().find(is_affected).map(|it| it.path.clone());
        match unsaved {
            Some(path) => self.log(Level::Warning, format!("save or discard {path} first")),
            None if name == node.name => {}
            None => self.send(Request::Rename { node: node.id.clone(), name: name.to_owned() }),
        }
    }

    pub(super) fn on_renamed(&mut self, outcome: Result<(FilePath, FilePath)>) {
        match outcome {
            Ok((old, new)) => {
                if self.editor.buffer(&old).is_some_and(|buffer| !buffer.dirty) {
                    self.editor.close(&old);
                }
                self.report(format!(
                    "{old} is now {new}. What was stored under the old name stays."
                ));
            }
            Err(error) => self.log(Level::Error, error.to_string()),
        }
    }

    pub(super) fn edit_elsewhere(&mut self) {
        let Some(buffer) = self.editor.active() else { return };
        let text = buffer.draft().map(|draft| draft.text);
        self.effects.push(Effect::EditElsewhere { path: buffer.path.clone(), text });
    }

    pub(super) fn on_edited(&mut self, text: Result<Option<String>>) {
        match (text, self.editor.active_mut()) {
            (Ok(Some(text)), Some(buffer)) => buffer.change(|document| document.replace(&text)),
            (Err(error), _) => self.log(Level::Error, error.to_string()),
            _ => {}
        }
    }
}

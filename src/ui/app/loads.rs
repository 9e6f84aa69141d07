//! Follows loads, and carries out the commands about resources.

use super::App;
use crate::diagnostic::{Location, Result};
use crate::engine::protocol::{
    History, Level, LoadNews, LoadedTable, NodeId, Request, ResourceState, SchemaChange,
};
use crate::ui::command::{Command, Reach};
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::loads;
use crate::ui::panes::tree::Item;
use crate::ui::parts::prose::Line;
use crate::ui::popups::{Content, Layer, load_history};
use crate::ui::settings::theme::Tone;

impl App {
    pub(super) fn on_load_news(&mut self, news: LoadNews) {
        match news {
            LoadNews::Resources(resources) => {
                if resources != self.project.resources {
                    self.project.resources = resources;
                    self.tree.rebuild(&self.project);
                }
            }
            LoadNews::Progress(node, progress) => self.loads.advance(node, progress),
            LoadNews::SchemaChanged(change) => self.announce(&change),
            LoadNews::Loads(id, reports) => {
                let Some(resource) = self.project.resources.get(&id) else { return };
                let lines = reports.map(|reports| load_history::of_loads(resource, &reports));
                self.show_history("Loads", &id, lines);
            }
            LoadNews::Schemas(id, changes) => self.show_history(
                "Schema history",
                &id,
                changes.map(|it| load_history::of_schemas(&it)),
            ),
            LoadNews::Staged(Ok([model, yaml])) => {
                self.visit(&Location::file(&*model));
                let name = yaml.rsplit('/').next().unwrap_or_default();
                self.report(format!("Wrote {model} and {name}"));
            }
            LoadNews::Advanced(Ok(news)) => self.report(news),
            LoadNews::Staged(Err(error)) | LoadNews::Advanced(Err(error)) => {
                self.log(Level::Error, error.to_string())
            }
        }
    }

    pub(super) fn forget_loads(&mut self) {
        if !std::mem::take(&mut self.loads).announced.is_empty() {
            self.notice = None;
        }
    }

    fn announce(&mut self, change: &SchemaChange) {
        let text = format!("{}: {}", change.table, change.kind);
        self.results.log.add(("◆", Tone::Accent), text.clone(), Tone::Text);
        if loads::alters_a_table(change) {
            self.loads.announced.push(text);
            let all = self.loads.announced.join(" · ");
            self.notice = Some((format!("▲ Schema change in {all}"), Tone::Warning));
        }
    }

    fn show_history(&mut self, title: &str, id: &str, lines: Result<Vec<Line>>) {
        let Some(node) = self.project.find(id) else { return };
        let title = format!("{title} of {}", self.project.node(node).name);
        match lines {
            Ok(lines) => self.layers.push(Layer::new(title, Content::Page, lines)),
            Err(error) => self.log(Level::Error, error.to_string()),
        }
    }

    /// The resource that is selected, or that loads the selected table.
    pub(super) fn selected_resource(&self) -> Option<(&NodeId, &ResourceState)> {
        let (project, subject) = (&self.project, self.subject?);
        let id = &project.node(subject).id;
        let entry = |node: &usize| project.resources.get_key_value(&project.node(*node).id);
        let mut parents = project.links(subject).parents.iter().filter_map(entry);
        entry(&subject).or_else(|| {
            parents.find(|(_, parent)| parent.tables.iter().any(|it| it.node.as_ref() == Some(id)))
        })
    }

    /// The child table under the tree's cursor, if it is no node of its own.
    pub(super) fn pointed_table(&self) -> Option<&LoadedTable> {
        let row = self.tree.current().filter(|_| self.focus == Pane::Sources)?;
        let Item::Table { node, table } = row.item else { return None };
        self.project.resource(node)?.tables.get(table)
    }

    /// The selected resource and table, or else a word on why there is none.
    fn loaded_table(&mut self) -> Option<(NodeId, String)> {
        let (id, resource) = self.selected_resource()?;
        let selected = Some(&self.project.node(self.subject?).id);
        let own = resource.tables.iter().find(|table| table.node.as_ref() == selected);
        let found = self.pointed_table().or(own).map(|table| (id.clone(), table.name.clone()));
        if found.is_none() {
            let key = self.key_for(Command::Build(Reach::Node));
            let how = key.map(|key| format!(": {key} loads it")).unwrap_or_default();
            self.tell(format!("It has not been loaded yet{how}"));
        }
        found
    }

    pub(super) fn list_history(&mut self, history: History) {
        if let Some((resource, _)) = self.loaded_table() {
            self.send(Request::ListHistory { resource, history });
        }
    }

    pub(super) fn write_staging_model(&mut self) {
        if let Some((resource, table)) = self.loaded_table() {
            self.send(Request::WriteStagingModel { resource, table });
        }
    }

    pub(super) fn query_table(&mut self) {
        let Some(query) = self.pointed_table().map(|table| table.query.clone()) else { return };
        self.new_scratch(&query);
        self.run_query(false);
    }
}

//! The lists to pick from, and help.

use jiff::Timestamp;

use super::App;
use crate::diagnostic::Location;
use crate::engine::protocol::{FilePath, PastQuery, Request, TargetRequest};
use crate::ui::command::{self, Binding, Command, GROUPS, When};
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;
use crate::ui::parts::prose::Line;
use crate::ui::parts::text;
use crate::ui::popups::picker::{Choice, Pick, Picker};
use crate::ui::popups::{Content, Layer, Listing, pages};
use crate::ui::settings::theme::{Chooser, Tone};

impl App {
    pub(super) fn pick(&mut self, title: &str, listing: Listing, choices: Vec<Choice>) {
        self.layers.push(Layer::new(
            title,
            Content::Picker(Picker::new(choices), listing),
            Vec::new(),
        ));
    }

    pub(super) fn find_anything(&mut self) {
        self.pick("Find a node, a column or a file", Listing::Everything, self.everything());
        self.send(Request::ListFiles);
    }

    pub(super) fn on_files(&mut self, files: Vec<FilePath>) {
        if files == self.files {
            return;
        }
        self.files = files;
        let choices = self.everything();
        if let Some(Content::Picker(picker, Listing::Everything)) =
            self.layers.last_mut().map(|it| &mut it.content)
        {
            picker.replace(choices);
        }
    }

    fn everything(&self) -> Vec<Choice> {
        let project = &self.project;
        let node = |node| Choice {
            label: project.node(node).name.clone(),
            detail: project.kind_name(node).to_owned(),
            pick: Pick::Node(project.node(node).id.clone()),
        };
        let tests = (0..project.overview.nodes.len()).filter(|&node| project.is_test(node));
        let columns = project.drawn.iter().flat_map(|&at| {
            let (node, stored) = (project.node(at), project.stored(at));
            stored.into_iter().flat_map(|stored| &stored.columns).map(|column| Choice {
                label: format!("{}.{}", node.name, column.name),
                detail: column.data_type.to_lowercase(),
                pick: Pick::Column(node.id.clone(), column.name.clone()),
            })
        });
        let files = self.files.iter().map(|path| Choice {
            label: path.to_string(),
            detail: "file".to_owned(),
            pick: Pick::File(path.clone()),
        });
        (project.drawn.iter().copied().map(node))
            .chain(columns)
            .chain(files)
            .chain(tests.map(node))
            .collect()
    }

    /// Every command, those that apply right now first.
    pub(super) fn list_commands(&mut self) {
        let listed = GROUPS.iter().filter(|group| group.in_palette).flat_map(|it| it.bindings);
        let mut listed: Vec<_> = listed.filter(|it| it.command != Command::Palette).collect();
        listed.sort_by_key(|binding| !self.holds(binding.when));
        let choice = |binding: &'static Binding| {
            let key = self.key_of(binding).or_else(|| self.settings.keymap.keys(binding).next());
            let (label, detail) = (binding.name.to_owned(), key.unwrap_or_default().to_owned());
            Choice { label, detail, pick: Pick::Command(binding) }
        };
        self.pick("Commands", Listing::Commands, listed.into_iter().map(choice).collect());
    }

    pub(super) fn list_queries(&mut self, queries: Vec<PastQuery>) {
        let choice = |PastQuery { sql, ran_at, succeeded }| {
            let time = text::local_time(Timestamp::from_second(ran_at).unwrap_or_default());
            let mark = if succeeded { "" } else { "✘ " };
            Choice {
                label: sql.split_whitespace().collect::<Vec<_>>().join(" "),
                detail: format!("{mark}{time}"),
                pick: Pick::Query(sql),
            }
        };
        self.pick("History", Listing::Queries, queries.into_iter().map(choice).collect());
    }

    pub(super) fn list_themes(&mut self) {
        let (all, current) = (&self.themes.all, self.themes.current);
        let names = all[current..].iter().chain(&all[..current]).map(|theme| theme.name.clone());
        let choice = |label: String| Choice {
            pick: Pick::Theme(label.clone()),
            label,
            detail: String::new(),
        };
        self.pick("Themes", Listing::Themes(current), names.map(choice).collect());
    }

    /// Shows the theme under a picker's cursor.
    pub(super) fn try_on_theme(&mut self) {
        if let Some(Content::Picker(picker, _)) = self.layers.last().map(|layer| &layer.content)
            && let Some(Pick::Theme(name)) = picker.chosen()
            && let Some(at) = self.themes.all.iter().position(|theme| theme.name == *name)
        {
            self.themes.current = at;
        }
    }

    pub(super) fn choose(&mut self, pick: &Pick) {
        match pick {
            Pick::Node(id) => self.project.find(id).into_iter().for_each(|it| self.select(it)),
            Pick::Column(id, column) => {
                self.choose(&Pick::Node(id.clone()));
                self.perform(Command::Show(View::Rows));
                self.wanted_column = Some(column.clone());
                self.go_to_wanted_column();
            }
            Pick::File(path) => self.visit(&Location::file(path.clone())),
            Pick::Command(binding) => {
                match binding.when {
                    When::In(pane) => self.set_focus(pane),
                    When::OnRows | When::OnValue | When::OnRecord => {
                        self.perform(Command::Show(View::Rows))
                    }
                    When::Browsing if self.focus == Pane::Editor => self.perform(Command::Back),
                    _ => {}
                }
                match self.holds(binding.when) {
                    true => self.perform(binding.command),
                    false => self.tell("That does not apply right now"),
                }
            }
            Pick::Tour(tour) => self.begin_tour(tour),
            Pick::Job(name) => self.launch(name),
            Pick::Lakehouse(pick) => self.choose_in_lakehouse(pick.clone()),
            Pick::Query(sql) => self.new_scratch(sql),
            Pick::Target(name) => self.send(Request::Targets(TargetRequest::Switch(name.clone()))),
            Pick::Theme(name) => _ = self.themes.choose(name, Chooser::User),
        }
    }

    /// What is particular to where the user is, then all the rest.
    pub(super) fn show_help(&mut self) {
        let line = |keys: String, binding: &Binding| {
            Line::new((&format!("  {keys:<20}"), Tone::Accent), (binding.name, Tone::Text))
        };
        let is_particular = |it: &&Binding| {
            let when = match it.hint.as_ref().map_or(it.when, |hint| hint.when) {
                When::Selected => When::OnNode,
                when => when,
            };
            !matches!(when, When::Always | When::Working | When::Browsing) && self.holds(when)
        };
        let here = command::bindings().filter(is_particular);
        let here = here.filter_map(|binding| Some(line(self.key_of(binding)?.to_owned(), binding)));
        let all_keys = |it| line(self.settings.keymap.keys(it).collect::<Vec<_>>().join("  "), it);
        let groups = (GROUPS.iter())
            .flat_map(|it| pages::section(it.title, it.bindings.iter().map(all_keys).collect()));
        let title = format!("Here, in the {}", format!("{:?}", self.focus).to_lowercase());
        let lines =
            pages::section(&title, here.collect()).into_iter().chain(groups).skip(1).collect();
        self.layers.push(Layer::new("Help", Content::Page, lines));
    }
}

//! All of the workbench's state, and the one function that changes it.

mod actions;
mod assist;
mod context;
mod events;
mod files;
mod jobs;
mod keyboard;
mod lakehouse;
mod lenses;
mod lists;
mod loads;
mod memory;
mod message;
mod mouse;
mod notices;
mod prompts;
mod rows;
mod selection;
mod settling;
mod targets;
mod tour;
mod trails;

use std::time::{Duration, Instant};

use ratatui::layout::Size;

use self::assist::Assistance;
use self::jobs::Jobs;
use self::lenses::Probes;
use self::memory::Memory;
pub use self::message::{Effect, Message};
use self::rows::Query;
use self::trails::Sought;
use super::panes::editor::vim::Vim;
use super::panes::editor::{Compiled, Editor, highlight};
use super::panes::geometry::{Geometry, Pane, Splits};
use super::panes::graph::Graph;
use super::panes::loads::Loads;
use super::panes::results::Results;
use super::panes::tabs::Tab;
use super::panes::tree::Tree;
use super::popups::Layer;
use super::project::Project;
use super::settings::Settings;
use super::settings::theme::{Chooser, Themes, Tone};
use super::tour::Touring;
use crate::engine::protocol::{FilePath, Level, NodeId, Request, StatementProgress, Summary};

/// Rows that take longer than this to come are worth a spinner and a key to cancel them.
const SLOW: Duration = Duration::from_millis(250);

pub struct App {
    pub project: Project,
    pub tree: Tree,
    pub graph: Graph,
    pub editor: Editor,
    pub results: Results,
    pub loads: Loads,
    pub jobs: Jobs,
    pub layers: Vec<Layer>,
    pub tour: Option<Touring>,
    pub themes: Themes,
    pub settings: Settings,
    pub geometry: Geometry,
    /// The graph's selector, and the nodes that it keeps.
    pub filter: Option<(String, Vec<NodeId>)>,
    pub is_exporting: bool,
    pub focus: Pane,
    pub zoomed: bool,
    /// The selected node, or the one that the selected test is about.
    pub subject: Option<usize>,
    pub run: Option<Run>,
    pub last_run: Option<Summary>,
    /// Who holds the database.
    pub waiting: Option<String>,
    /// Of a slow statement on a server.
    pub server_progress: Option<StatementProgress>,
    /// Why saves have left nodes stale, until the user consents.
    pub consent: Option<String>,
    /// A message in the footer, until the next key.
    pub notice: Option<(String, Tone)>,
    pub tick: usize,
    size: Size,
    splits: Splits,
    /// The split whose border the mouse holds, and where it last was.
    dragged: Option<(usize, u16)>,
    assistance: Assistance,
    probes: Probes,
    sought: Option<Sought>,
    memory: Memory,
    files: Vec<FilePath>,
    /// The scratch query that is being saved as a file.
    promoted: Option<FilePath>,
    /// The column to go to, once the selection's rows are here.
    wanted_column: Option<String>,
    /// Where leaving the editor leads.
    came_from: Pane,
    /// A node that was saved before the project that has it arrived.
    awaited: Option<NodeId>,
    query: Option<Query>,
    now: Instant,
    last_typed: Option<Instant>,
    effects: Vec<Effect>,
}

pub struct Run {
    pub cause: String,
    pub steps: usize,
    pub done: usize,
}

impl App {
    pub fn new(themes: Themes, settings: Settings, size: Size) -> Self {
        let mut app = Self {
            project: Project::default(),
            tree: Tree::default(),
            graph: Graph::default(),
            editor: Editor::default(),
            results: Results::default(),
            loads: Loads::default(),
            jobs: Jobs::default(),
            layers: Vec::new(),
            tour: None,
            themes,
            settings,
            filter: None,
            is_exporting: false,
            splits: Splits::default(),
            dragged: None,
            assistance: Assistance::default(),
            probes: Probes::default(),
            sought: None,
            memory: Memory::default(),
            files: Vec::new(),
            promoted: None,
            wanted_column: None,
            geometry: Geometry::default(),
            focus: Pane::Graph,
            zoomed: false,
            subject: None,
            run: None,
            last_run: None,
            waiting: None,
            server_progress: None,
            consent: None,
            notice: None,
            tick: 0,
            size,
            came_from: Pane::Graph,
            awaited: None,
            query: None,
            now: Instant::now(),
            last_typed: None,
            effects: Vec::new(),
        };
        app.editor.vim = app.settings.vim.then(Vim::default);
        let theme = app.settings.theme.as_ref();
        let unknown = theme.and_then(|name| app.themes.choose(name, Chooser::Settings).err());
        for problem in std::mem::take(&mut app.themes.problems).into_iter().chain(unknown) {
            app.log(Level::Warning, problem.to_string());
        }
        app.settle();
        app
    }

    pub fn update(&mut self, message: Message, now: Instant) -> Vec<Effect> {
        self.now = now;
        if !matches!(message, Message::Tick | Message::Alarm) {
            self.memory.touch(now);
        }
        let is_by_hand = matches!(message, Message::Key(_) | Message::Mouse(_));
        self.screen_for_tour(message).into_iter().for_each(|message| self.handle(message));
        self.settle();
        self.settle_tour(is_by_hand);
        std::mem::take(&mut self.effects)
    }

    fn handle(&mut self, message: Message) {
        match message {
            Message::Key(key) => self.on_key(key),
            Message::Mouse(mouse) => self.on_mouse(mouse),
            Message::Paste(text) => self.paste(&text),
            Message::Resize(size) => self.size = size,
            Message::Engine(event) => self.on_event(event),
            Message::Highlighted(highlight::Highlighted { path, lines }) => {
                let buffer = match &*path {
                    Compiled::PATH => self.editor.compiled.as_mut().map(|it| &mut it.buffer),
                    path => self.editor.buffer(path),
                };
                if let Some(buffer) = buffer {
                    buffer.colours = lines;
                }
            }
            Message::Panicked(report) => {
                self.log(Level::Error, format!("internal error: {report}"))
            }
            Message::Tick => self.tick = self.tick.wrapping_add(1),
            Message::Alarm => {}
            Message::Background { is_light } => self.themes.suit_background(is_light),
            Message::Edited(text) => self.on_edited(text),
            Message::Leaving => self.remember(),
        }
    }

    /// When there is next something to do unprompted.
    pub fn alarm(&self) -> Option<Instant> {
        let slow = self.results.sheet().0.awaited_since.map(|since| since + SLOW);
        let times = [self.memory.due, self.assistance.check_due, slow.filter(|at| *at > self.now)];
        times.into_iter().chain([self.loads.clear_at]).flatten().min()
    }

    pub fn is_querying(&self) -> bool {
        self.query.as_ref().is_some_and(|query| query.running)
            || self.results.lens.is_awaited
            || self.sought.is_some()
            || self.results.sheet().0.awaited_since.is_some_and(|since| self.now >= since + SLOW)
    }

    /// Whether a spinner is turning. Otherwise the screen changes only on a message.
    pub fn is_animated(&self) -> bool {
        let is_running = self.run.is_some() || !self.jobs.steps.is_empty();
        (is_running || self.is_querying() || self.is_exporting) && self.waiting.is_none()
    }

    pub fn tabs(&self, pane: Pane) -> Vec<Tab> {
        match pane {
            Pane::Sources => Tab::only("Sources"),
            Pane::Graph => {
                let badge =
                    self.filter.as_ref().map(|(selector, _)| (selector.clone(), Tone::Warning));
                vec![Tab { title: "Graph".to_owned(), badge, active: true }]
            }
            Pane::Editor => self.editor.tabs(),
            Pane::Results => self.results.tabs(&self.project, self.subject),
        }
    }

    fn send(&mut self, request: Request) {
        self.effects.push(Effect::Send(request));
    }
}

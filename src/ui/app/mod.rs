//! All of the workbench's state, and the one function that changes it.

mod actions;
mod assist;
mod context;
mod events;
mod files;
mod jobs;
mod keyboard;
pub mod lakehouse;
mod lenses;
mod lists;
mod loads;
mod memory;
mod message;
mod mouse;
mod prompts;
mod rows;
mod selection;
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
use super::editor::vim::Vim;
use super::editor::{Compiled, Editor, highlight};
use super::geometry::{Geometry, Pane, Splits, extent};
use super::graph::Graph;
use super::layer::{Content, Decision, Layer};
use super::loads::Loads;
use super::project::Project;
use super::prose::{self, Line};
use super::results::{Results, Trail, View};
use super::settings::Settings;
use super::tabs::Tab;
use super::theme::{Chooser, Themes, Tone};
use super::tour::Touring;
use super::tree::Tree;
use crate::engine::protocol::{FilePath, Level, NodeId, Request, StatementProgress, Summary};

/// Rows that take longer than this to come are worth a spinner and a key to cancel them.
const SLOW: Duration = Duration::from_millis(250);

const STEP_GUTTER: usize = 15;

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
            Message::Background { is_light } => {
                let _ =
                    self.themes.choose(if is_light { "light" } else { "dark" }, Chooser::Terminal);
            }
            Message::Edited(text) => self.on_edited(text),
            Message::Leaving => self.remember(),
        }
    }

    /// Brings sizes and scrolling up to date, so that drawing has nothing left to decide.
    fn settle(&mut self) {
        self.loads.settle(self.now);
        self.lay_out();
        let [tree, graph, editor, results] =
            Pane::ALL.map(|pane| extent(self.geometry.inner(pane)));
        self.tree.cursor.settle(self.tree.rows.len(), tree.1);
        self.graph.settle(&self.project, graph);
        self.settle_lens();
        self.settle_runs();
        self.results.settle(&self.project, self.subject, results);
        self.layers.iter_mut().for_each(|layer| layer.settle(&self.geometry));
        let source = (self.source_width().saturating_sub(self.step_gutter()), editor.1);
        if let Some(compiled) = &mut self.editor.compiled {
            self.effects.extend(compiled.buffer.highlight_job().map(Effect::Highlight));
        }
        if let Some(buffer) = self.editor.active_mut() {
            buffer.document.settle(source);
            self.effects.extend(buffer.highlight_job().map(Effect::Highlight));
        }
        for path in std::mem::take(&mut self.editor.closed) {
            if self.editor.buffer(&path).is_none() {
                self.send(Request::Close { path });
            }
        }
        if self.results.sheet_mut().follow_cursor() {
            self.request_sheet();
        }
        self.settle_assistance();
        if self.memory.due.take_if(|due| *due <= self.now).is_some() {
            self.remember();
        }
    }

    fn lay_out(&mut self) {
        let rows = self.graph.wanted_rows();
        let caption = self.tour.as_ref().map_or(0, |touring| touring.height(self.size));
        let size = Size { height: self.size.height - caption, ..self.size };
        self.geometry = Geometry::new(size, self.focus, self.zoomed, rows, self.splits);
        self.geometry.insert_caption(caption);
        // A run's timeline shows its loads too, and needs the room.
        let is_in_run = self.results.view == View::Runs && self.results.runs.opened.is_some();
        self.geometry.make_room_for_loads(if is_in_run { 0 } else { self.loads.len() });
    }

    /// The columns of the editor that the compiled SQL leaves to the source.
    pub fn source_width(&self) -> usize {
        let width = extent(self.geometry.inner(Pane::Editor)).0;
        if self.shows_compiled() { width / 2 } else { width }
    }

    /// The steps of the editor's text, while the user is going through them.
    pub fn steps(&self) -> Option<&Trail> {
        self.results.trail.as_ref().filter(|it| it.text.is_some() && it.text == self.stepped_text())
    }

    /// The columns of the editor that the steps' rows and times take.
    pub fn step_gutter(&self) -> usize {
        self.steps().map_or(0, |_| STEP_GUTTER)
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

    fn ask(&mut self, title: &str, text: String, if_yes: Decision) {
        self.ask_showing(title, &text, Vec::new(), if_yes);
    }

    fn ask_showing(&mut self, title: &str, text: &str, evidence: Vec<Line>, if_yes: Decision) {
        let question = [prose::blank(), Line::plain(text, Tone::Text), prose::blank()];
        let lines = question.into_iter().chain(evidence).collect();
        self.layers.push(Layer::new(title, Content::Question(if_yes), lines));
    }

    /// Says something in the footer.
    fn tell(&mut self, text: impl Into<String>) {
        self.notice = Some((text.into(), Tone::Text));
    }

    /// Says something in the footer, and keeps it in the log.
    fn report(&mut self, text: String) {
        self.tell(&text);
        self.log(Level::Info, text);
    }

    fn copy(&mut self, text: String, what: &str) {
        self.editor.clipboard.clone_from(&text);
        self.effects.push(Effect::Copy(text));
        self.tell(format!("Copied {what}"));
    }

    /// Adds to the log. Anything but plain information also shows in the footer.
    pub fn log(&mut self, level: Level, text: String) {
        let (glyph, tone) = match level {
            Level::Info => ("·", Tone::Text),
            Level::Warning => ("▲", Tone::Warning),
            Level::Error => ("✘", Tone::Error),
        };
        if level != Level::Info {
            self.notice = Some((format!("{glyph} {text}"), tone));
        }
        self.results.log.add((glyph, tone), text, tone);
    }
}

//! All of the workbench's state, and the one function that changes it.

mod actions;
mod context;
mod events;
mod files;
mod keyboard;
mod mouse;
mod selection;

use std::time::Instant;

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Size;

use self::files::Query;
use super::editor::{Editor, highlight};
use super::geometry::{Geometry, Pane, extent};
use super::graph::Graph;
use super::layer::{Content, Decision, Layer};
use super::project::Project;
use super::results::Results;
use super::tabs::Tab;
use super::theme::{Themes, Tone};
use super::tree::Tree;
use crate::engine::protocol::{Event, Level, NodeId, Request, Summary};

#[derive(Debug)]
pub enum Message {
    Key(KeyEvent),
    Mouse(MouseEvent),
    Paste(String),
    Resize(Size),
    Engine(Event),
    Highlighted(highlight::Highlighted),
    /// Another thread panicked, with this report.
    Panicked(String),
    /// Time for spinners to turn.
    Tick,
}

impl Message {
    /// Whether the user is waiting to see what comes of it.
    pub fn is_urgent(&self) -> bool {
        match self {
            Self::Engine(event) => {
                matches!(event, Event::Rows { .. } | Event::QueryFinished(_) | Event::File { .. })
            }
            Self::Panicked(_) | Self::Tick => false,
            _ => true,
        }
    }
}

#[derive(Debug)]
pub enum Effect {
    Send(Request),
    Highlight(highlight::Job),
    Suspend,
    Quit,
}

pub struct App {
    pub project: Project,
    pub tree: Tree,
    pub graph: Graph,
    pub editor: Editor,
    pub results: Results,
    pub layers: Vec<Layer>,
    pub themes: Themes,
    pub geometry: Geometry,
    pub focus: Pane,
    pub zoomed: bool,
    /// The selected node, or the one that the selected test is about.
    pub subject: Option<usize>,
    pub run: Option<Run>,
    pub last_run: Option<Summary>,
    /// Who holds the database.
    pub waiting: Option<String>,
    /// Why saves have left nodes stale, until the user consents.
    pub consent: Option<String>,
    /// A message in the footer, until the next key.
    pub notice: Option<(String, Tone)>,
    pub tick: usize,
    size: Size,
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
    pub fn new(themes: Themes, size: Size) -> Self {
        let mut app = Self {
            project: Project::default(),
            tree: Tree::default(),
            graph: Graph::default(),
            editor: Editor::default(),
            results: Results::default(),
            layers: Vec::new(),
            themes,
            geometry: Geometry::default(),
            focus: Pane::Graph,
            zoomed: false,
            subject: None,
            run: None,
            last_run: None,
            waiting: None,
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
        app.settle();
        app
    }

    pub fn update(&mut self, message: Message, now: Instant) -> Vec<Effect> {
        self.now = now;
        match message {
            Message::Key(key) => self.on_key(key),
            Message::Mouse(mouse) => self.on_mouse(mouse),
            Message::Paste(text) => self.write(&text),
            Message::Resize(size) => self.size = size,
            Message::Engine(event) => self.on_event(event),
            Message::Highlighted(highlight::Highlighted { path, lines }) => {
                if let Some(buffer) = self.editor.buffer(&path) {
                    buffer.colours = lines;
                }
            }
            Message::Panicked(report) => {
                self.log(Level::Error, format!("internal error: {report}"))
            }
            Message::Tick => self.tick = self.tick.wrapping_add(1),
        }
        self.settle();
        std::mem::take(&mut self.effects)
    }

    /// Brings sizes and scrolling up to date, so that drawing has nothing left to decide.
    fn settle(&mut self) {
        self.geometry = Geometry::new(self.size, self.focus, self.zoomed, self.graph.wanted_rows());
        let [tree, graph, editor, results] =
            Pane::ALL.map(|pane| extent(self.geometry.inner(pane)));
        self.tree.cursor.settle(self.tree.rows.len(), tree.1);
        self.graph.settle(&self.project, graph);
        self.results.settle(&self.project, self.subject, results);
        self.layers.iter_mut().for_each(|layer| layer.settle(self.geometry.body));
        if let Some(buffer) = self.editor.active_mut() {
            buffer.document.settle(editor);
            self.effects.extend(buffer.highlight_job().map(Effect::Highlight));
        }
        for path in std::mem::take(&mut self.editor.closed) {
            if self.editor.buffer(&path).is_none() {
                self.send(Request::Close { path });
            }
        }
        if self.results.wants_more() {
            self.request_rows();
        }
    }

    pub fn is_querying(&self) -> bool {
        self.query.as_ref().is_some_and(|query| query.running)
    }

    /// Whether a spinner is turning. Otherwise the screen changes only on a message.
    pub fn is_animated(&self) -> bool {
        (self.run.is_some() || self.is_querying()) && self.waiting.is_none()
    }

    pub fn tabs(&self, pane: Pane) -> Vec<Tab> {
        match pane {
            Pane::Sources => Tab::only("Sources"),
            Pane::Graph => Tab::only("Graph"),
            Pane::Editor => self.editor.tabs(),
            Pane::Results => self.results.tabs(&self.project, self.subject),
        }
    }

    fn send(&mut self, request: Request) {
        self.effects.push(Effect::Send(request));
    }

    fn ask(&mut self, title: &str, text: String, if_yes: Decision) {
        self.layers.push(Layer::new(title, Content::Question { text, if_yes }));
    }

    /// Adds to the log. Anything but plain information also shows in the footer.
    fn log(&mut self, level: Level, text: String) {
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

//! Drives the whole workbench with keys and events, and reads its screen.

mod behaviour;
mod editing;
mod findings;
pub mod fixtures;
mod loads;
mod manual;
mod panicking;
mod random;
mod runs;
mod screens;

use std::time::{Duration, Instant};

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers, MouseButton, MouseEvent, MouseEventKind};
use ratatui::Terminal;
use ratatui::backend::TestBackend;
use ratatui::buffer::Buffer;
use ratatui::layout::Size;

use super::app::{App, Effect, Message};
use super::command::key;
use super::parts::text;
use super::settings::Settings;
use super::settings::theme::Themes;
use super::view;
use crate::engine::protocol::{Event, NodeState, Overview, Request};

const SMALL: Size = Size::new(80, 24);
const LARGE: Size = Size::new(160, 48);

struct Session {
    app: App,
    size: Size,
    now: Instant,
    /// What has been sent since it was last taken.
    requests: Vec<Request>,
    quit: bool,
}

impl Session {
    fn new(overview: Overview, size: Size) -> Self {
        Self::with_settings(overview, size, "")
    }

    fn with_settings(overview: Overview, size: Size, settings: &str) -> Self {
        let themes = Themes::load(None, None, |_| None).unwrap();
        let app = App::new(themes, Settings::parse("config.toml", settings).unwrap(), size);
        let mut session =
            Self { app, size, now: Instant::now(), requests: Vec::new(), quit: false };
        for event in fixtures::opening(overview) {
            session.hear(event);
        }
        session.requests.clear();
        session
    }

    fn shop() -> Self {
        Self::new(fixtures::shop(), SMALL)
    }

    /// The shop, with a scratch query open and the cursor at its start.
    fn editing(settings: &str, text: &str) -> Self {
        let mut session = Self::with_settings(fixtures::shop(), SMALL, settings);
        session.press("Ctrl+N Ctrl+A").update(Message::Paste(text.into())).press("Ctrl+Home");
        session
    }

    fn update(&mut self, message: Message) -> &mut Self {
        if let Message::Resize(size) = message {
            self.size = size;
        }
        for effect in self.app.update(message, self.now) {
            match effect {
                Effect::Send(request) => {
                    let answer = fixtures::answer(&request);
                    self.requests.push(request);
                    answer.into_iter().for_each(|event| _ = self.hear(event));
                }
                Effect::Quit => self.quit = true,
                _ => {}
            }
        }
        self
    }

    fn hear(&mut self, event: Event) -> &mut Self {
        self.update(Message::Engine(event))
    }

    fn set(&mut self, node: &str, state: NodeState) -> &mut Self {
        self.hear(Event::States(vec![(node.into(), state)]))
    }

    /// Presses keys, given by their names and separated by spaces.
    fn press(&mut self, names: &str) -> &mut Self {
        names
            .split_whitespace()
            .fold(self, |session, name| session.update(Message::Key(key_named(name))))
    }

    fn write(&mut self, text: &str) -> &mut Self {
        text.chars()
            .fold(self, |session, it| session.update(Message::Key(KeyCode::Char(it).into())))
    }

    /// Clicks on the first place where the screen shows `label`.
    fn click(&mut self, label: &str) -> &mut Self {
        let screen = self.screen();
        let found =
            screen.lines().zip(0..).find_map(|(line, row)| Some((&line[..line.find(label)?], row)));
        let (before, row) = found.unwrap();
        let (kind, column) = (MouseEventKind::Down(MouseButton::Left), text::width(before) as u16);
        self.update(Message::Mouse(MouseEvent { kind, column, row, modifiers: KeyModifiers::NONE }))
    }

    fn pause(&mut self) -> &mut Self {
        self.now += Duration::from_secs(60);
        self
    }

    fn sent(&mut self) -> Vec<Request> {
        self.requests.retain(|request| !matches!(request, Request::Assist { .. }));
        std::mem::take(&mut self.requests)
    }

    fn selected(&self) -> &str {
        &self.app.project.node(self.app.results.node.unwrap()).name
    }

    fn text(&self) -> String {
        self.app.editor.active().unwrap().document.text()
    }

    fn cells(&self) -> Buffer {
        let mut terminal =
            Terminal::new(TestBackend::new(self.size.width, self.size.height)).unwrap();
        terminal.draw(|frame| view::draw(&self.app, frame)).unwrap().buffer.clone()
    }

    fn screen(&self) -> String {
        let buffer = self.cells();
        let rows = buffer.content.chunks(self.size.width.max(1).into()).map(|cells| {
            let (mut line, mut x) = (String::new(), 0);
            while let Some(cell) = cells.get(x) {
                line.push_str(cell.symbol());
                x += text::width(cell.symbol()).max(1);
            }
            line.trim_end().to_owned()
        });
        rows.collect::<Vec<_>>().join("\n")
    }

    #[track_caller]
    fn shows(&mut self, wanted: &str) -> &mut Self {
        let screen = self.screen();
        assert!(screen.contains(wanted), "`{wanted}` is not on the screen:\n{screen}");
        self
    }

    #[track_caller]
    fn hides(&mut self, unwanted: &str) -> &mut Self {
        let screen = self.screen();
        assert!(!screen.contains(unwanted), "`{unwanted}` is on the screen:\n{screen}");
        self
    }
}

fn key_named(name: &str) -> KeyEvent {
    key::parse(name).unwrap_or_else(|| panic!("no key is named {name}"))
}

//! The screen for a folder that holds no project: a list of ways to begin.

use std::io;

use crossbeam_channel::unbounded;
use crossterm::event::{MouseButton, MouseEventKind};
use ratatui::layout::{Position, Rect, Size};

use super::app::Message;
use super::command::{Command, key};
use super::parts::cursor::{Cursor, Motion};
use super::settings::theme::{Chooser, Themes};
use super::settings::{self, Settings};
use super::terminal::input::{self, Input};
use super::terminal::{Screen, terminal_error};
use super::{Options, view};
use crate::demo::Offer;
use crate::diagnostic::Result;

const WIDEST: u16 = 80;
/// The rows of the panel above the list and below it.
const TRIM: (u16, u16) = (4, 3);

pub struct Welcome<'a> {
    pub themes: Themes,
    pub settings: Settings,
    pub offers: &'a [Offer],
    pub rows: Vec<Row>,
    /// Always on an offer.
    pub cursor: Cursor,
    pub panel: Rect,
    pub list: Rect,
}

#[derive(Clone, Copy)]
pub enum Row {
    Blank,
    Heading(&'static str),
    Offer(usize),
}

/// Gives the offer that the user takes. Signals and keys stay taken, so the process must then end
/// or be replaced.
pub fn choose<'a>(offers: &'a [Offer], options: &Options) -> Result<Option<&'a Offer>> {
    let (mut themes, settings) = settings::load(options.theme.as_deref())?;
    // The workbench says what is wrong with the settings.
    let settings = settings.unwrap_or_default();
    let _ = settings.theme.as_ref().map(|name| themes.choose(name, Chooser::Settings));

    let mut rows = Vec::new();
    for (at, offer) in offers.iter().enumerate() {
        if at == 0 || offers[at - 1].section != offer.section {
            rows.extend([Row::Blank, Row::Heading(offer.section)]);
        }
        rows.push(Row::Offer(at));
    }
    let (cursor, panel, list) = Default::default();
    let welcome = Welcome { themes, settings, offers, rows, cursor, panel, list };
    Ok(welcome.run().map_err(terminal_error)?.map(|at| &offers[at]))
}

impl Welcome<'_> {
    fn run(mut self) -> io::Result<Option<usize>> {
        let (sender, inputs) = unbounded();
        input::watch_process(&sender)?;
        let mut screen = Screen::open(self.settings.mouse)?;
        input::watch_terminal(&sender, self.themes.chosen_by == Chooser::Nobody);
        self.go(Motion::Top);
        loop {
            self.settle(screen.size()?);
            screen.draw(|frame| view::draw_welcome(&self, frame))?;
            match inputs.recv().unwrap_or(Input::Terminate) {
                Input::Message(Message::Key(key)) => match &*key::name(key) {
                    "Enter" => return Ok(self.offer_at(self.cursor.at)),
                    "q" | "Esc" | "Ctrl+C" | "Ctrl+Q" => return Ok(None),
                    name => self.press(name),
                },
                Input::Message(Message::Mouse(mouse)) => match mouse.kind {
                    MouseEventKind::ScrollUp => self.go(Motion::Up),
                    MouseEventKind::ScrollDown => self.go(Motion::Down),
                    MouseEventKind::Down(MouseButton::Left)
                        if self.list.contains(Position::new(mouse.column, mouse.row)) =>
                    {
                        let at = self.cursor.visible().start + usize::from(mouse.row - self.list.y);
                        // A click may be only to focus the window, so it takes a second to choose.
                        match self.offer_at(at) {
                            offer @ Some(_) if at == self.cursor.at => return Ok(offer),
                            Some(_) => self.cursor.at = at,
                            None => {}
                        }
                    }
                    _ => {}
                },
                Input::Message(Message::Background { is_light }) => {
                    self.themes.suit_background(is_light)
                }
                Input::Terminate => return Ok(None),
                Input::Suspend => screen.suspend()?,
                Input::Resume => screen.resume()?,
                Input::Message(_) | Input::Waiting(_) | Input::Panicked(_) => {}
            }
        }
    }

    fn offer_at(&self, row: usize) -> Option<usize> {
        if let Row::Offer(at) = self.rows.get(row)? { Some(*at) } else { None }
    }

    fn press(&mut self, name: &str) {
        let motion = self.settings.keymap.bound_to(name).find_map(|binding| {
            if let Command::Move(motion) = binding.command { Some(motion) } else { None }
        });
        motion.into_iter().for_each(|motion| self.go(motion));
    }

    fn go(&mut self, motion: Motion) {
        let (now, last) = (self.offer_at(self.cursor.at), self.offers.len().saturating_sub(1));
        let wanted = motion.apply(now.unwrap_or_default(), last, self.list.height.into());
        let row = (0..self.rows.len()).find(|row| self.offer_at(*row) == Some(wanted));
        self.cursor.at = row.unwrap_or_default();
    }

    fn settle(&mut self, size: Size) {
        let rows = u16::try_from(self.rows.len()).unwrap_or(u16::MAX);
        let (width, height) =
            (size.width.min(WIDEST), rows.saturating_add(TRIM.0 + TRIM.1).min(size.height));
        self.panel = Rect::new((size.width - width) / 2, (size.height - height) / 3, width, height);
        let (x, y) = (self.panel.x + 1, self.panel.y + TRIM.0);
        self.list =
            Rect::new(x, y, width.saturating_sub(2), height.saturating_sub(TRIM.0 + TRIM.1));
        self.cursor.settle(self.rows.len(), self.list.height.into());
    }
}

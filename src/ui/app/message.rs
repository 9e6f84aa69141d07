//! What comes into [`App::update`](super::App::update), and what goes out of it.

use crossterm::event::{KeyEvent, MouseEvent};
use ratatui::layout::Size;

use crate::diagnostic::Result;
use crate::engine::protocol::{Event, FilePath, Request};
use crate::ui::panes::editor::highlight;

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
    /// [`App::alarm`](super::App::alarm) has come.
    Alarm,
    /// The terminal has said whether its background is light.
    Background {
        is_light: bool,
    },
    /// The user's own editor has ended. The text is what it made of an [`Effect::EditElsewhere`]'s.
    Edited(Result<Option<String>>),
    /// The workbench is about to end or to stand still.
    Leaving,
}

impl Message {
    /// Whether the user is waiting to see what comes of it.
    pub fn is_urgent(&self) -> bool {
        match self {
            Self::Engine(event) => {
                matches!(event, Event::Rows { .. } | Event::File { .. } | Event::Assisted { .. })
            }
            Self::Panicked(_) | Self::Tick | Self::Alarm => false,
            _ => true,
        }
    }
}

#[derive(Debug)]
pub enum Effect {
    Send(Request),
    Highlight(highlight::Job),
    Copy(String),
    /// Opens `$EDITOR` on the file, or on `text` if that is not in the file.
    EditElsewhere {
        path: FilePath,
        text: Option<String>,
    },
    Suspend,
    Quit,
}

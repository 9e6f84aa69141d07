//! Takes the terminal, draws on it, and gives it back as it was.

pub mod external_editor;
pub mod input;
pub mod pacing;

use std::io::{self, BufWriter, Stdout};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};

use crossterm::clipboard::CopyToClipboard;
use crossterm::cursor::Show;
use crossterm::event::{
    DisableBracketedPaste, DisableMouseCapture, EnableBracketedPaste, EnableMouseCapture,
};
use crossterm::terminal::{
    BeginSynchronizedUpdate, EndSynchronizedUpdate, EnterAlternateScreen, LeaveAlternateScreen,
    disable_raw_mode, enable_raw_mode,
};
use crossterm::{execute, queue};
use ratatui::backend::CrosstermBackend;
use ratatui::layout::Size;
use ratatui::{Frame, Terminal};
use signal_hook::consts::SIGTSTP;
use signal_hook::low_level::emulate_default_handler;

use crate::diagnostic::Diagnostic;

/// Room for a whole frame, so that it reaches the terminal in one write.
const FRAME_BYTES: usize = 1 << 17;

/// Global because the panic hook restores the terminal too, and only one of the two may.
static TAKEN: AtomicBool = AtomicBool::new(false);

pub struct Screen {
    takes_mouse: bool,
    /// Never dropped: ratatui's destructor prints, and so panics, when the terminal has closed.
    terminal: ManuallyDrop<Terminal<CrosstermBackend<BufWriter<Stdout>>>>,
}

impl Screen {
    pub fn open(takes_mouse: bool) -> io::Result<Self> {
        // NO_COLOR is honoured by the choice of theme, which the user may overrule.
        crossterm::style::force_color_output(true);
        let backend = CrosstermBackend::new(BufWriter::with_capacity(FRAME_BYTES, io::stdout()));
        let mut screen = Self { takes_mouse, terminal: ManuallyDrop::new(Terminal::new(backend)?) };
        screen.resume()?;
        Ok(screen)
    }

    pub fn size(&self) -> io::Result<Size> {
        self.terminal.size()
    }

    pub fn draw(&mut self, view: impl FnOnce(&mut Frame)) -> io::Result<()> {
        queue!(self.terminal.backend_mut(), BeginSynchronizedUpdate)?;
        self.terminal.draw(view)?;
        execute!(self.terminal.backend_mut(), EndSynchronizedUpdate)
    }

    /// Through the terminal, so that it reaches the user's own machine over SSH.
    pub fn copy(&mut self, text: &str) -> io::Result<()> {
        execute!(self.terminal.backend_mut(), CopyToClipboard::to_clipboard_from(text))
    }

    /// Stops the process, and returns once the shell has continued it.
    pub fn suspend(&mut self) -> io::Result<()> {
        restore();
        emulate_default_handler(SIGTSTP)?;
        self.resume()
    }

    /// Takes the terminal, whatever a shell has done to it. The next frame is drawn in full.
    pub fn resume(&mut self) -> io::Result<()> {
        restore();
        TAKEN.store(true, Ordering::SeqCst);
        enable_raw_mode()?;
        execute!(io::stdout(), EnterAlternateScreen, EnableBracketedPaste)?;
        if self.takes_mouse {
            execute!(io::stdout(), EnableMouseCapture)?;
        }
        // Unlike `clear`, this does not wait for the terminal to say where its cursor is.
        let size = self.size()?;
        self.terminal.resize(size.into())
    }
}

impl Drop for Screen {
    fn drop(&mut self) {
        restore();
    }
}

/// Errors are ignored: the terminal may be gone, and there is nothing better to try.
pub fn restore() {
    if TAKEN.swap(false, Ordering::SeqCst) {
        // First, so that whatever is typed at the sight of the old screen is read as lines.
        let _ = disable_raw_mode();
        let _ = execute!(
            io::stdout(),
            EndSynchronizedUpdate,
            DisableMouseCapture,
            DisableBracketedPaste,
            LeaveAlternateScreen,
            Show
        );
    }
}

pub fn terminal_error(error: io::Error) -> Diagnostic {
    Diagnostic::error(format!("could not use the terminal: {error}"))
}

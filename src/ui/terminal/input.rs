//! Brings keys, signals and other threads' panics to the loop, over one channel.

use std::io::{self, IsTerminal};
use std::time::Duration;
use std::{panic, thread};

use crossbeam_channel::{Sender, bounded};
use crossterm::event::{self, Event, KeyEventKind, MouseEventKind};
use ratatui::layout::Size;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;
use terminal_colorsaurus::{QueryOptions, ThemeMode, theme_mode};

use crate::ui::app::Message;

const HANG_UP_CHECK: Duration = Duration::from_secs(2);

pub enum Input {
    Message(Message),
    /// The thread that reads keys goes on once this is dropped.
    Waiting(Sender<()>),
    Terminate,
    Suspend,
    Resume,
    /// Another thread panicked, with this report.
    Panicked(String),
}

/// Takes over signals and panics. Both get their usual behaviour back once nobody listens.
pub fn watch_process(inputs: &Sender<Input>) -> io::Result<()> {
    let mut signals = Signals::new([SIGTERM, SIGHUP, SIGINT, SIGQUIT, SIGTSTP, SIGCONT])?;
    let sender = inputs.clone();
    thread::spawn(move || {
        for signal in &mut signals {
            let input = match signal {
                SIGTSTP => Input::Suspend,
                SIGCONT => Input::Resume,
                _ => Input::Terminate,
            };
            // A hang-up may come just after a failed write has ended the loop, and must not
            // end the process before its drafts are on disk.
            if sender.send(input).is_err() && signal != SIGHUP {
                let _ = emulate_default_handler(signal);
            }
        }
    });

    let (sender, ui_thread, print) = (inputs.clone(), thread::current().id(), panic::take_hook());
    panic::set_hook(Box::new(move |report| {
        // The workbench may outlive another thread, so that one's report stays off the screen.
        if thread::current().id() == ui_thread {
            super::restore();
            print(report);
        } else if sender.send(Input::Panicked(report.to_string())).is_err() {
            print(report);
        }
    }));
    Ok(())
}

/// Reads keys, after asking for the terminal's background if that is `wanted`.
pub fn watch_terminal(inputs: &Sender<Input>, wanted: bool) {
    let sender = inputs.clone();
    thread::spawn(move || {
        // Keys typed ahead would be taken for the answer.
        if wanted
            && !event::poll(Duration::ZERO).unwrap_or(true)
            && let Ok(mode) = theme_mode(QueryOptions::default())
        {
            let is_light = mode == ThemeMode::Light;
            let _ = sender.send(Input::Message(Message::Background { is_light }));
        }
        while forward_burst(&sender).is_some() {}
        let _ = sender.send(Input::Terminate);
    });

    // crossterm retries forever on a closed terminal, and SIGHUP does not reach every process.
    let sender = inputs.clone();
    thread::spawn(move || {
        while io::stdout().is_terminal() {
            thread::sleep(HANG_UP_CHECK);
        }
        let _ = sender.send(Input::Terminate);
    });
}

/// Sends the events that have come, then waits until they have been dealt with. One of them may
/// hand the terminal to an editor, whose keys must not be read here.
fn forward_burst(inputs: &Sender<Input>) -> Option<()> {
    loop {
        if let Some(message) = message(event::read().ok()?) {
            inputs.send(Input::Message(message)).ok()?;
        }
        if !event::poll(Duration::ZERO).ok()? {
            let (reader, released) = bounded(0);
            inputs.send(Input::Waiting(reader)).ok()?;
            return released.recv().err().map(drop);
        }
    }
}

fn message(event: Event) -> Option<Message> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => Some(Message::Key(key)),
        Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => Some(Message::Mouse(mouse)),
        Event::Paste(text) => Some(Message::Paste(text)),
        Event::Resize(width, height) => Some(Message::Resize(Size::new(width, height))),
        _ => None,
    }
}

//! Brings keys, signals and other threads' panics to the loop, over one channel.

use std::io::{self, IsTerminal};
use std::time::Duration;
use std::{panic, thread};

use crossbeam_channel::Sender;
use crossterm::event::{self, Event, KeyEventKind, MouseEventKind};
use ratatui::layout::Size;
use signal_hook::consts::{SIGCONT, SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGTSTP};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::app::Message;
use super::terminal;

const HANG_UP_CHECK: Duration = Duration::from_secs(2);

pub enum Input {
    Message(Message),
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
            if sender.send(input).is_err() {
                let _ = emulate_default_handler(signal);
            }
        }
    });

    let (sender, ui_thread, print) = (inputs.clone(), thread::current().id(), panic::take_hook());
    panic::set_hook(Box::new(move |report| {
        // The workbench may outlive another thread, so that one's report stays off the screen.
        if thread::current().id() == ui_thread {
            terminal::restore();
            print(report);
        } else if sender.send(Input::Panicked(report.to_string())).is_err() {
            print(report);
        }
    }));
    Ok(())
}

pub fn watch_terminal(inputs: &Sender<Input>) {
    let sender = inputs.clone();
    thread::spawn(move || {
        while let Ok(event) = event::read() {
            if message(event).is_some_and(|message| sender.send(Input::Message(message)).is_err()) {
                return;
            }
        }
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

fn message(event: Event) -> Option<Message> {
    match event {
        Event::Key(key) if key.kind != KeyEventKind::Release => Some(Message::Key(key)),
        Event::Mouse(mouse) if mouse.kind != MouseEventKind::Moved => Some(Message::Mouse(mouse)),
        Event::Paste(text) => Some(Message::Paste(text)),
        Event::Resize(width, height) => Some(Message::Resize(Size::new(width, height))),
        _ => None,
    }
}

//! The loop: waits for a message, hands it to the app, carries out the effects, and draws.

use std::io::{self, IsTerminal};
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, at, never, select_biased, unbounded};

use super::app::{App, Effect, Message};
use super::panes::editor::highlight;
use super::settings::theme::Chooser;
use super::settings::{self, Settings};
use super::terminal::input::{self, Input};
use super::terminal::pacing::Pacer;
use super::terminal::{self, Screen, external_editor, terminal_error};
use super::{Options, view};
use crate::diagnostic::Diagnostic;
use crate::engine::protocol::{Event, Level, Request};

/// The longest that a due frame waits for messages that are already queued.
const DRAIN: Duration = Duration::from_millis(2);
const SPINNER_STEP: Duration = Duration::from_millis(120);

/// Runs the workbench until the user quits, or a signal or the loss of the terminal ends it.
pub fn run(
    requests: Sender<Request>,
    events: Receiver<Event>,
    options: Options,
) -> Result<(), Diagnostic> {
    let (themes, settings) = settings::load(options.theme.as_deref())?;
    let (settings, problem) = match settings {
        Ok(settings) => (settings, None),
        Err(problem) => (Settings::default(), Some(problem)),
    };
    if !io::stdout().is_terminal() {
        return Err(Diagnostic::error("the workbench needs a terminal")
            .hint("use `dabble build` or `dabble query` in a script or a pipe"));
    }
    let (sender, inputs) = unbounded();
    // Handlers come first, so that no signal finds the terminal raw and unguarded.
    input::watch_process(&sender).map_err(terminal_error)?;
    let screen = Screen::open(settings.mouse).map_err(terminal_error)?;
    let mut app = App::new(themes, settings, screen.size().map_err(terminal_error)?);
    problem.into_iter().for_each(|problem| app.log(Level::Warning, problem.to_string()));
    let keyboard = Some(sender.clone());
    let highlighter = highlight::spawn(move |colours| {
        let _ = sender.send(Input::Message(Message::Highlighted(colours)));
    });
    let mut workbench =
        Workbench { app, screen, requests, highlighter, keyboard, last_panic: None };
    let outcome = workbench.run(&inputs, &events);
    match outcome.and(workbench.update(Message::Leaving).map(drop)) {
        // With the terminal gone there is nobody left to tell.
        Err(_) if !io::stdout().is_terminal() => Ok(()),
        outcome => outcome,
    }
}

struct Workbench {
    app: App,
    screen: Screen,
    requests: Sender<Request>,
    highlighter: Sender<highlight::Job>,
    /// Where keys go, until they are being read.
    keyboard: Option<Sender<Input>>,
    last_panic: Option<String>,
}

impl Workbench {
    fn run(
        &mut self,
        inputs: &Receiver<Input>,
        events: &Receiver<Event>,
    ) -> Result<(), Diagnostic> {
        let mut pacer = Pacer::new(Instant::now());
        let mut next_tick = None;
        loop {
            let idle = inputs.is_empty() && events.is_empty();
            let patience = if idle { Duration::ZERO } else { DRAIN };
            if pacer.next_frame().is_some_and(|due| Instant::now() >= due + patience) {
                self.screen.draw(|frame| view::draw(&self.app, frame)).map_err(terminal_error)?;
                pacer.note_frame(Instant::now());
                // Not before the first frame, which asking the terminal would hold up.
                if let Some(inputs) = self.keyboard.take() {
                    input::watch_terminal(&inputs, self.app.themes.chosen_by == Chooser::Nobody);
                }
            }
            next_tick = (self.app.is_animated())
                .then(|| next_tick.unwrap_or_else(|| Instant::now() + SPINNER_STEP));

            let input = select_biased! {
                recv(inputs) -> input => input.unwrap_or(Input::Terminate),
                recv(next_tick.map_or_else(never, at)) -> _ => {
                    next_tick = None;
                    Input::Message(Message::Tick)
                }
                recv(self.app.alarm().map_or_else(never, at)) -> _ => Input::Message(Message::Alarm),
                recv(events) -> event => {
                    Input::Message(Message::Engine(event.map_err(|_| self.engine_stopped())?))
                }
                recv(pacer.next_frame().map_or_else(never, at)) -> _ => continue,
            };
            let message = match input {
                Input::Message(message) => message,
                Input::Terminate => return Ok(()),
                Input::Waiting(reader) => {
                    drop(reader);
                    continue;
                }
                Input::Panicked(report) => {
                    Message::Panicked(self.last_panic.insert(report).clone())
                }
                Input::Suspend => self.take_terminal_back(Screen::suspend)?,
                Input::Resume => self.take_terminal_back(Screen::resume)?,
            };
            pacer.hear(message.is_urgent(), Instant::now());
            if self.update(message)?.is_break() {
                return Ok(());
            }
        }
    }

    fn update(&mut self, message: Message) -> Result<ControlFlow<()>, Diagnostic> {
        let mut flow = ControlFlow::Continue(());
        for effect in self.app.update(message, Instant::now()) {
            // A stopped engine shows on `events`, and text is readable without colours.
            match effect {
                Effect::Send(request) => drop(self.requests.send(request)),
                Effect::Highlight(job) => drop(self.highlighter.send(job)),
                Effect::Copy(text) => self.screen.copy(&text).map_err(terminal_error)?,
                Effect::EditElsewhere { path, text } => {
                    let _ = self.update(Message::Leaving)?;
                    terminal::restore();
                    let edited = external_editor::edit(&path, text);
                    let resized = self.take_terminal_back(Screen::resume)?;
                    let _ = (self.update(resized)?, self.update(Message::Edited(edited))?);
                }
                Effect::Suspend => {
                    let _ = self.update(Message::Leaving)?;
                    self.screen.suspend().map_err(terminal_error)?;
                }
                // What follows it may be the last drafts, on their way to be kept.
                Effect::Quit => flow = ControlFlow::Break(()),
            }
        }
        Ok(flow)
    }

    /// The terminal may have changed its size while another program had it.
    fn take_terminal_back(
        &mut self,
        how: fn(&mut Screen) -> io::Result<()>,
    ) -> Result<Message, Diagnostic> {
        how(&mut self.screen)
            .and_then(|()| self.screen.size())
            .map(Message::Resize)
            .map_err(terminal_error)
    }

    fn engine_stopped(&self) -> Diagnostic {
        let error = Diagnostic::error("the engine stopped unexpectedly");
        self.last_panic.iter().fold(error, Diagnostic::note)
    }
}

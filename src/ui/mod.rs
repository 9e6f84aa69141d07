//! The full-screen workbench: a thin client that sends requests to the engine and shows its events.
//!
//! Everything that happens is a `Message`. `App::update` alone changes state, and answers with
//! `Effect`s, which `event_loop` carries out. `view` only reads.

// The two screens, and the terminal that they share.
mod event_loop;
mod terminal;
pub mod welcome;

// What changes the state, and what draws it.
mod app;
mod command;
mod view;

// The state.
mod panes;
mod popups;
mod project;
mod settings;
mod tour;

// What all of those are made of.
mod parts;

#[cfg(test)]
mod tests;

pub use self::event_loop::run;

#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The name of a theme; `None` chooses one to suit the terminal.
    pub theme: Option<String>,
}

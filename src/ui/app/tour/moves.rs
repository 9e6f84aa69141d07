//! Makes a tour's moves, by the same paths as the presenter's own keys.

use std::ops::Range;

use crate::diagnostic::{Diagnostic, Location, Result};
use crate::engine::protocol::{Move, Request, Scope, Tour};
use crate::ui::app::App;
use crate::ui::command::{self, Ask, Binding, Command, When};
use crate::ui::panes::editor::Origin;
use crate::ui::panes::editor::document::{Place, after};
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::View;
use crate::ui::popups::picker::Pick;

const EVERYTHING: &str = "*";

/// Finds a command that cannot work before the audience does.
pub fn check(tour: &Tour, is_replaying: bool) -> Result<()> {
    let check_command = |name: &str| {
        if binding(name)?.when == When::InDemoWithClock && is_replaying {
            let message = format!("`{name}` changes the stand-in API, which a replay never calls");
            let hint = "give this tour without `--replay`: the stand-in needs no network";
            return Err(Diagnostic::error(message).hint(hint));
        }
        Ok(())
    };
    tour.steps.iter().flat_map(|step| &step.moves).try_for_each(|(it, location)| match it {
        Move::Press(name) => check_command(name).map_err(|error| error.at(location)),
        _ => Ok(()),
    })
}

fn binding(name: &str) -> Result<&'static Binding> {
    let usable = || {
        command::bindings().filter(|binding| {
            use Command::*;
            !matches!(binding.command, Tour(_) | Quit | Suspend | EditElsewhere)
        })
    };
    usable().find(|binding| binding.id == name).ok_or_else(|| {
        Diagnostic::error(format!("`{name}` is not a command that a tour can press"))
            .hint("use a name from the manual's table of keys")
            .suggest(name, usable().map(|binding| binding.id))
    })
}

impl App {
    pub(super) fn make_move(&mut self, it: &Move) -> Result<()> {
        let scope = |selector: &str| match selector {
            EVERYTHING => Scope::Everything,
            _ => Scope::Selector(selector.to_owned()),
        };
        match it {
            Move::Select(name) => self.select_by_name(name)?,
            Move::Build(selector) => {
                self.send(Request::Build { scope: scope(selector), full_refresh: false })
            }
            Move::Test(selector) => {
                self.send(Request::Test { scope: scope(selector) });
                self.results.view = View::Tests;
            }
            Move::Filter(selector) => {
                self.answer(Ask::Selector, if selector == EVERYTHING { "" } else { selector })
            }
            Move::Open(file) => {
                self.visit(&Location::file(file.clone()));
                self.editor.active_mut().into_iter().for_each(|buffer| buffer.pinned = false);
            }
            Move::Highlight(text) => self.highlight(self.find_once(text)?),
            Move::Replace { old, new } => {
                let found = self.find_once(old)?;
                let changed = found.start..after(found.start, new);
                if let Some(buffer) = self.editor.active_mut() {
                    buffer.change(|document| document.splice(found, new));
                }
                self.highlight(changed);
                self.save();
            }
            Move::Create { file, text } => {
                self.send(Request::Create { path: file.clone(), text: text.clone() })
            }
            Move::Query(sql) => {
                self.new_scratch(sql);
                self.editor.active_mut().into_iter().for_each(|it| it.document.jump((0, 0)));
                self.run_query(false);
            }
            Move::Press(name) => {
                let binding = binding(name)?;
                if !self.holds(binding.when) {
                    return Err(Diagnostic::error(format!("`{name}` does not apply here")));
                }
                self.perform(binding.command);
            }
            Move::Type(text) => self.paste(text),
        }
        // Nobody is in the middle of typing, so the selection follows a save.
        self.last_typed = None;
        Ok(())
    }

    fn select_by_name(&mut self, name: &str) -> Result<()> {
        let nodes = &self.project.overview.nodes;
        let id = |name: &str| Some(nodes.iter().find(|node| node.name == name)?.id.clone());
        let column = || {
            let (node, column) = name.rsplit_once('.')?;
            Some(Pick::Column(id(node)?, column.to_owned()))
        };
        let pick = id(name).map(Pick::Node).or_else(column).ok_or_else(|| {
            Diagnostic::error(format!("there is no node named `{name}`"))
                .suggest(name, nodes.iter().map(|node| node.name.as_str()))
        })?;
        self.set_focus(Pane::Graph);
        self.results.view = View::Rows;
        self.choose(&pick);
        Ok(())
    }

    /// Where the open file holds a text that it must hold once.
    fn find_once(&self, wanted: &str) -> Result<Range<Place>> {
        let buffer = self.editor.active().ok_or_else(|| Diagnostic::error("no file is open"))?;
        if let Origin::Unreadable(error) = &buffer.origin {
            return Err(Diagnostic::error(&error.message));
        }
        let text = buffer.document.text();
        let start = match text.match_indices(wanted).map(|(at, _)| at).collect::<Vec<_>>()[..] {
            [only] => after((0, 0), &text[..only]),
            ref all => {
                let (path, count, line) = (&buffer.path, all.len(), wanted.lines().next());
                let line = line.unwrap_or_default();
                return Err(Diagnostic::error(format!("{path} holds `{line}` {count} times"))
                    .hint("give text that it holds once"));
            }
        };
        Ok(start..after(start, wanted))
    }

    fn highlight(&mut self, Range { start, end }: Range<Place>) {
        if let Some(buffer) = self.editor.active_mut() {
            buffer.document.jump((start.0.midpoint(end.0), 0));
            buffer.document.select(end, start);
        }
    }
}

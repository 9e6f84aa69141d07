//! Takes the presenter from step to step of a tour.

mod marks;
mod moves;

use std::mem;
use std::sync::Arc;

use super::{App, Effect, Message};
use crate::diagnostic::Diagnostic;
use crate::engine::protocol::{
    Event, Level, LoadNews, Place, Request, Tour, TourNews, TourRequest,
};
use crate::ui::command::{Binding, Command, Cue, When, key};
use crate::ui::parts::prose;
use crate::ui::popups::picker::{Choice, Pick};
use crate::ui::popups::{Content, Layer, Listing};
use crate::ui::settings::theme::Themes;
use crate::ui::tour::{Mark, Phase, RowsOnShow, Touring};

impl App {
    /// Gives the message back, unless it is the tour's alone.
    pub(super) fn screen_for_tour(&mut self, message: Message) -> Option<Message> {
        let Some(touring) = &self.tour else { return Some(message) };
        let is_moving = touring.is_moving();
        match &message {
            Message::Key(key) => {
                let name = key::name(*key);
                let is_cue =
                    |it: &&Binding| matches!(it.command, Command::Tour(_)) && self.holds(it.when);
                let cue = self.settings.keymap.bound_to(&name).find(is_cue);
                if let Some(binding) = cue {
                    self.perform(binding.command);
                    return None;
                }
                // Nothing can be asked meanwhile, and a plain letter may be a slip.
                if is_moving && name.len() > 1 && self.command_for(&name) == Some(Command::Quit) {
                    self.effects.push(Effect::Quit);
                }
            }
            Message::Mouse(_) | Message::Paste(_) | Message::Edited(_) => {}
            Message::Engine(Event::Tour(_)) => return Some(message),
            Message::Engine(event) if !is_moving => {
                self.note_for_tour(event);
                return Some(message);
            }
            Message::Engine(_) | Message::Leaving if is_moving => return None,
            _ => return Some(message),
        }
        self.tour.iter_mut().for_each(|touring| touring.is_touched |= !is_moving);
        (!is_moving).then_some(message)
    }

    /// In the editor the tour's keys work only until the presenter starts to use it.
    pub fn takes_cues(&self) -> bool {
        self.tour.as_ref().is_some_and(|touring| {
            !touring.is_touched || !(self.holds(When::Typing) || self.holds(When::Asked))
        })
    }

    fn note_for_tour(&mut self, event: &Event) {
        let Some(touring) = &mut self.tour else { return };
        match (event, &touring.phase) {
            (Event::RunStarted { .. }, Phase::Playing(_)) => {
                touring.marks[touring.at].has_run = true
            }
            (Event::Loads(LoadNews::Progress(node, _)), Phase::Playing(_))
                if self.project.is_replaying() =>
            {
                let cursors = self.project.resources.get(node).map(|it| it.cursors.clone());
                touring.replayed.entry(node.clone()).or_insert(cursors.unwrap_or_default());
            }
            (Event::RunStarted { .. }, _) => touring.is_changed |= touring.is_touched,
            _ => {}
        }
    }

    pub(super) fn cue(&mut self, cue: Cue) {
        let Some(touring) = &mut self.tour else {
            return self.send(Request::Tour(TourRequest::List(None)));
        };
        let last = touring.tour.steps.len() - 1;
        self.notice = None;
        match cue {
            Cue::Next => {
                (touring.reached, touring.wanted) =
                    (touring.captioned(), (touring.wanted + 1).min(last))
            }
            Cue::Back => touring.wanted = touring.wanted.saturating_sub(1),
            Cue::Begin | Cue::Reset => {
                (touring.wanted, touring.is_away) = (0, false);
                self.move_tour(Place::Before(0));
            }
            Cue::Leave => touring.is_away = true,
            Cue::Rejoin => {
                touring.is_away = false;
                let (step, mark) = (touring.way_back(), touring.marks.get(touring.at + 1).cloned());
                match mark {
                    Some(mark) if !self.has_strayed() => self.return_to(&mark),
                    _ => self.move_tour(Place::Before(step)),
                }
            }
            Cue::End => self.move_tour(Place::Home),
        }
    }

    pub(super) fn on_tour_news(&mut self, news: TourNews) {
        match news {
            TourNews::Offered(Ok(tours)) => match &tours[..] {
                [only] => self.begin_tour(only),
                _ => {
                    let choice = |tour: Arc<Tour>| Choice {
                        label: tour.title.clone(),
                        detail: tour.name.clone(),
                        pick: Pick::Tour(tour),
                    };
                    self.pick("Tours", Listing::Short, tours.into_iter().map(choice).collect());
                }
            },
            TourNews::Offered(Err(error)) => self.explain("No tour", &error),
            TourNews::Moved(outcome) => {
                let notice = self.notice.take();
                self.start_afresh(outcome.is_ok());
                self.notice = notice;
                outcome.unwrap_or_else(|error| self.explain("The tour has stopped", &error));
            }
            TourNews::Refused(error) => {
                self.tour.take_if(|it| matches!(it.phase, Phase::Moving(Place::Start(_))));
                for touring in self.tour.iter_mut() {
                    (touring.phase, touring.wanted) = (Phase::Resting, touring.at);
                    touring.is_changed = true;
                }
                self.explain("Not possible", &error);
            }
            TourNews::Settled(ticket) => {
                self.tour.iter_mut().for_each(|it| it.settling.1 = it.settling.0 == ticket)
            }
            TourNews::Kept(folder) => {
                self.log(Level::Warning, format!("your own edits are kept in {folder}"))
            }
        }
    }

    pub(super) fn begin_tour(&mut self, tour: &Arc<Tour>) {
        match moves::check(tour, self.project.is_replaying()) {
            Ok(()) => {
                self.remember();
                self.send(Request::Tour(TourRequest::Go(Place::Start(Arc::clone(tour)))));
                self.tour = Some(Touring::new(Arc::clone(tour)));
            }
            Err(error) => self.explain("No tour", &error),
        }
    }

    fn explain(&mut self, title: &str, error: &Diagnostic) {
        let lines = prose::diagnostic(error, usize::MAX);
        self.layers.push(Layer::new(title, Content::Page, lines));
    }

    fn move_tour(&mut self, place: Place) {
        if self.tour.as_ref().is_some_and(|touring| !touring.is_moving()) {
            self.remember();
            self.send(Request::Tour(TourRequest::Go(place.clone())));
            self.tour.iter_mut().for_each(|touring| touring.phase = Phase::Moving(place.clone()));
        }
    }

    /// Forgets all that the engine said before it moved.
    fn start_afresh(&mut self, has_arrived: bool) {
        let (all, problems) = (mem::take(&mut self.themes.all), Vec::new());
        let Themes { current, chosen_by, .. } = self.themes;
        let themes = Themes { all, current, chosen_by, problems };
        let old = mem::replace(self, Self::new(themes, Default::default(), self.size));
        self.editor.vim = old.editor.vim.map(|_| Default::default());
        self.settings = old.settings;
        let Some(mut touring) = old.tour.filter(|_| has_arrived) else { return };
        touring.at = match mem::replace(&mut touring.phase, Phase::Arriving) {
            Phase::Moving(Place::Home) => return,
            Phase::Moving(Place::Before(step)) => step,
            _ => 0,
        };
        touring.marks.truncate(touring.at + 1);
        (touring.is_changed, touring.is_touched, touring.fault) = (false, false, None);
        self.tour = Some(touring);
        self.ask_to_settle();
    }

    fn ask_to_settle(&mut self) {
        let Some(touring) = &mut self.tour else { return };
        let ticket = touring.settling.0 + 1;
        touring.settling = (ticket, false);
        self.send(Request::Tour(TourRequest::Settle(ticket)));
    }

    fn has_strayed(&self) -> bool {
        let has_unsaved = self.editor.unsaved_files().next().is_some();
        // Only playing a step again brings back its query, its filter or its place in the rows.
        let is_lost =
            |it: &Mark| it.rows != RowsOnShow::default() && it.rows != self.rows_on_show();
        self.tour.as_ref().is_some_and(|it| {
            let has_lost_rows = it.marks.get(it.at + 1).is_some_and(is_lost);
            it.is_changed || it.is_touched && (has_unsaved || has_lost_rows)
        })
    }

    /// Takes the tour on, if all that its last move set off has ended.
    pub(super) fn settle_tour(&mut self, is_by_hand: bool) {
        let Some(touring) = self.tour.as_mut().filter(|it| !it.is_moving()) else { return };
        let requests = || {
            let requests = self.effects.iter();
            requests
                .filter_map(|it| if let Effect::Send(request) = it { Some(request) } else { None })
        };
        touring.is_changed |= is_by_hand && requests().any(changes_something);
        let (at, wanted, phase) = (touring.at, touring.wanted, touring.phase.clone());
        let is_busy =
            requests().any(|it| !matches!(it, Request::Remember { .. } | Request::Tour(_)));
        let (way_back, is_marked) = (touring.way_back(), touring.marks.len() > at + 1);
        let is_settled = touring.settling.1 && self.run.is_none();
        match phase {
            _ if wanted < at => return self.move_tour(Place::Before(way_back)),
            Phase::Resting if wanted == at => return,
            Phase::Resting if !is_marked || self.has_strayed() => {
                return self.move_tour(Place::Before(way_back));
            }
            Phase::Resting => self.begin_step(at + 1),
            _ if is_busy => {}
            _ if !is_settled => return,
            Phase::Playing(next) => self.play(next),
            Phase::Arriving | Phase::Moving(_) => self.begin_step(at),
        }
        self.settle();
        self.ask_to_settle();
    }

    fn begin_step(&mut self, step: usize) {
        let Some(touring) = &mut self.tour else { return };
        let has_arrived = mem::replace(&mut touring.phase, Phase::Playing(0)) == Phase::Arriving;
        let (mark, is_touched) = (touring.marks[step].clone(), touring.is_touched);
        (touring.at, touring.reached, touring.fault) = (step, touring.reached.max(step), None);
        touring.replayed.clear();
        if has_arrived {
            self.project.set_states(mark.tests.clone());
        }
        if has_arrived || is_touched {
            self.return_to(&mark);
        }
        self.layers.clear();
        self.zoomed = false;
        self.loads.dismiss();
        self.send(Request::Tour(TourRequest::KeepEdits));
    }

    fn play(&mut self, next: usize) {
        let Some(touring) = &mut self.tour else { return };
        let (tour, at) = (Arc::clone(&touring.tour), touring.at);
        let planned = tour.steps[at].moves.get(next).filter(|_| !touring.is_changed);
        touring.phase = if planned.is_some() { Phase::Playing(next + 1) } else { Phase::Resting };
        // The script's own moves may type.
        touring.guards_editor = false;
        let outcome =
            planned.map(|(it, location)| self.make_move(it).map_err(|it| it.at(location)));
        self.guard_editor();
        if let Some(outcome) = outcome {
            let Err(error) = outcome else { return };
            for touring in self.tour.iter_mut() {
                touring.fault = Some(error.clone());
                (touring.phase, touring.wanted) = (Phase::Resting, at);
            }
        }
        self.warn_of_spent_recordings();
        // What the presenter changed meanwhile is no part of the script, and gets no checkpoint.
        if !self.has_strayed() {
            let mark = self.mark();
            self.tour.iter_mut().for_each(|touring| touring.marks.push(mark.clone()));
            self.send(Request::Tour(TourRequest::Checkpoint(at + 1)));
        }
    }

    /// A load that finds nothing new is no error, but its caption is unlikely to hold.
    fn warn_of_spent_recordings(&mut self) {
        let replayed = self.tour.as_mut().map(|it| mem::take(&mut it.replayed));
        for (id, before) in replayed.into_iter().flatten().filter(|(_, it)| !it.is_empty()) {
            let Some(node) = self.project.find(&id) else { continue };
            if self.project.resource(node).is_some_and(|now| now.cursors == before) {
                let name = &self.project.node(node).name;
                let text = format!("the recording of {name} has nothing new: record each load");
                self.log(Level::Warning, text);
            }
        }
    }

    fn guard_editor(&mut self) {
        self.tour.iter_mut().for_each(|touring| touring.guards_editor = true);
    }

    /// Lets the presenter type, though not over the text that the script has highlighted.
    pub(super) fn hand_over_editor(&mut self) {
        if self.tour.as_mut().is_some_and(|touring| mem::take(&mut touring.guards_editor))
            && let Some(document) = self.editor.active_mut().map(|it| &mut it.document)
        {
            document.select(document.cursor(), document.cursor());
        }
    }
}

/// Whether files or data may be different afterwards. What is not known to only read counts.
fn changes_something(request: &Request) -> bool {
    !matches!(
        request,
        Request::Show { .. }
            | Request::Query { may_write: false, .. }
            | Request::Browse { .. }
            | Request::Probe { .. }
            | Request::StopProbing
            | Request::Export { .. }
            | Request::Assist { .. }
            | Request::Describe(_)
            | Request::Select(_)
            | Request::ListFiles
            | Request::ListQueries
            | Request::ListHistory { .. }
            | Request::Remember { .. }
            | Request::Open { .. }
            | Request::Close { .. }
            | Request::Tour(_)
    )
}

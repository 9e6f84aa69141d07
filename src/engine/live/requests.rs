//! Answers each request, on another thread if it has to wait for the warehouse.

use std::path::Path;

use super::build::Goal;
use super::memory::Note;
use super::tour::Director;
use super::{Live, Shared, consent, files, overview, probes, reads};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{
    Answer, Arrangement, Destination, Event, Exported, FilePath, Level, NodeId, Question, Request,
    Subject,
};
use crate::formats::text;
use crate::inspect::{Draft, profile};
use crate::warehouse::Cancel;

/// The work that a newer request of the same kind makes pointless.
#[derive(Default)]
pub struct Errands {
    check: Cancel,
    lookup: Cancel,
    export: Cancel,
    lens: Cancel,
    trail: Cancel,
}

impl Errands {
    pub fn cancel(&self) {
        [&self.check, &self.lookup, &self.export, &self.lens, &self.trail]
            .into_iter()
            .for_each(Cancel::cancel);
    }
}

fn supersede(errand: &mut Cancel) -> Cancel {
    std::mem::take(errand).cancel();
    errand.clone()
}

impl Live {
    pub(super) fn answer(&mut self, request: Request, director: &mut Director) {
        let Shared { project, board, .. } = self.shared.clone();
        match request {
            Request::Build { scope, full_refresh } => {
                self.begin(Goal::Build { scope, full_refresh })
            }
            Request::Test { scope } => self.begin(Goal::Test { scope }),
            Request::Show { subject, window } => {
                let showing = board.show(subject, Some(window));
                self.shared.spawn("show", move |shared| reads::show(shared, &showing));
            }
            Request::Query { id, path, sql, may_write } => {
                let (showing, notes) = (board.show(Subject::Query(id), None), self.notes.clone());
                self.shared.spawn("query", move |shared| {
                    let draft = Draft { project: &project, path: &path, text: &sql };
                    if let Some(succeeded) = reads::query(shared, &showing, id, &draft, may_write) {
                        let _ = notes.send(Note::Ran { sql, succeeded });
                    }
                });
            }
            Request::Browse { id, sql } => {
                let showing = board.show(Subject::Query(id), None);
                self.shared.spawn("query", move |shared| reads::browse(shared, &showing, sql));
            }
            Request::Probe { ticket, probe } => {
                let Errands { lens, trail, .. } = &mut self.errands;
                let cancel = supersede(if probe.is_for_a_trail() { trail } else { lens });
                self.shared
                    .spawn("probe", move |shared| probes::answer(shared, ticket, probe, &cancel));
            }
            Request::StopProbing => self.errands.lens.cancel(),
            Request::AddTest { node, column, test } => {
                let Some(node) = project.index_of(&node).map(|index| &project.nodes[index]) else {
                    return;
                };
                let edited = profile::add_test(&project, node, &column, &test);
                match edited.and_then(|(path, text)| {
                    text::save(&self.project_dir().join(&*path), &text).map(|()| path)
                }) {
                    Ok(path) => self.files_changed(&[path]),
                    Err(error) => board.log(Level::Error, error),
                }
            }
            Request::Export { subject, arrangement, to } => {
                let cancel = supersede(&mut self.errands.export);
                self.shared.spawn("export", move |shared| {
                    let outcome = export(shared, subject, arrangement, to, &cancel);
                    board.send(Event::Exported(outcome.or_else(|it| cancel.check().and(Err(it)))));
                });
            }
            Request::Assist { ticket, path, text, question } => {
                self.assist(ticket, path, text, question);
            }
            Request::Describe(id) => {
                if let Some(index) = project.index_of(&id) {
                    board.send(Event::Details(overview::details(&project.nodes[index])));
                }
            }
            Request::Select(selector) => {
                let id = |index: usize| project.nodes[index].id.clone();
                let nodes = project.select_typed(&selector);
                let nodes = nodes.map(|nodes| nodes.into_iter().map(id).collect());
                board.send(Event::Selected { selector, nodes });
            }
            Request::ListFiles => {
                self.shared.spawn("list", move |_| board.send(Event::Files(files::list(&project))));
            }
            Request::ListQueries => _ = self.notes.send(Note::ListQueries),
            Request::Remember { layout, drafts } => {
                let _ = self.notes.send(Note::Remember(layout, drafts));
            }
            Request::Open { path } => {
                self.open_files.insert(path.clone());
                self.watcher.include(&self.project_dir().join(&*path), &self.loader, &board);
                self.send_file(&path);
            }
            Request::Close { path } => _ = self.open_files.remove(&path),
            Request::Save { path, text } => {
                let outcome = text::save(&self.project_dir().join(&*path), &text);
                board.send(Event::FileSaved { path: path.clone(), outcome: outcome.clone() });
                outcome.into_iter().for_each(|()| self.reload(std::slice::from_ref(&path), true));
            }
            Request::Create { path, text } => {
                let outcome = files::create(&project, &path, &text).map(|()| path);
                board.send(Event::Created(outcome.clone()));
                outcome.into_iter().for_each(|path| self.reload(&[path], true));
            }
            Request::Rename { node, name } => self.rename(&node, &name),
            Request::ListHistory { resource, history } => self.list_history(resource, history),
            Request::WriteStagingModel { resource, table } => {
                self.write_staging_model(resource, table)
            }
            Request::AdvanceDemo => self.advance_demo(),
            Request::Tour(request) => director.answer(self, request),
            Request::Runs(request) => self.answer_about_runs(request),
            Request::Targets(request) => self.answer_about_targets(request),
            Request::Lakehouse(request) => self.answer_lakehouse(request),
            Request::Consent => {
                self.has_consent = true;
                if let Err(error) = consent::give(&project) {
                    board.log(Level::Warning, &error);
                }
                let (cause, changed) = ("allowed on save".into(), board.withdraw_consent(|_| true));
                self.begin(Goal::Save { cause, changed, saved: None });
            }
            Request::Cancel => self.stop_everything(),
        }
    }

    fn assist(&mut self, ticket: u64, path: FilePath, text: String, question: Question) {
        let Errands { check, lookup, .. } = &mut self.errands;
        let cancel = supersede(if question == Question::Check { check } else { lookup });
        self.shared.spawn("assist", move |shared| {
            let draft = Draft { project: &shared.project, path: &path, text: &text };
            // Typing is no reason to make a database.
            let reader =
                || shared.database.warehouse.exists().then(|| shared.reader(&cancel).ok())?;
            let answer = match question {
                Question::Check => Answer::Checked(draft.check(reader)),
                Question::Complete(at) => Answer::Candidates(draft.complete(at, reader)),
                Question::Define(at) => Answer::Definition(draft.define(at)),
            };
            if !cancel.is_cancelled() {
                shared.board.send(Event::Assisted { ticket, answer });
            }
        });
    }

    fn rename(&mut self, id: &NodeId, name: &str) {
        let Shared { project, board, .. } = self.shared.clone();
        let Some(node) = project.index_of(id).map(|index| &project.nodes[index]) else { return };
        match files::rename(&project, node, name) {
            Ok((destination, mut paths)) => {
                board.send(Event::Renamed(Ok((node.file.path.clone(), destination.clone()))));
                self.open_files.remove(&node.file.path);
                paths.extend([node.file.path.clone(), destination]);
                self.files_changed(&paths);
            }
            Err(error) => board.send(Event::Renamed(Err(error))),
        }
    }
}

fn export(
    shared: &Shared,
    subject: Subject,
    arrangement: Arrangement,
    to: Destination,
    cancel: &Cancel,
) -> Result<Exported> {
    let showing = shared.board.showing(&subject);
    let opened = showing.as_ref().and_then(|showing| showing.opened.get());
    let source = &opened.ok_or_else(|| Diagnostic::error("there are no current rows"))?.source;
    let session = shared.database.open(cancel, true)?;
    let Destination::File { path, replace } = to else {
        let (text, rows) = source.tab_separated(&session, &arrangement)?;
        return Ok(Exported::Text { text, rows });
    };
    let options = &shared.project.globals.options;
    let file = match Path::new(&path).strip_prefix("~").ok().zip(std::env::home_dir()) {
        Some((rest, home)) => home.join(rest),
        None => options.export_dir.as_ref().unwrap_or(&options.project_dir).join(&path),
    };
    if file.exists() && !replace {
        let to = Destination::File { path: path.clone(), replace: true };
        let retry = Box::new(Request::Export { subject, arrangement, to });
        return Ok(Exported::Refused { path, retry });
    }
    Ok(Exported::File { rows: source.export(&session, &arrangement, &file)?, path })
}

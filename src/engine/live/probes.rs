//! The tasks that answer a [`Probe`].

use std::sync::Arc;

use super::{Shared, reads};
use crate::compile::{Invocation, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{
    Arrangement, Chart, Diff, Event, Finding, LinkedColumn, PAGE, Probe, Profile, Row, Rows,
    Status, Stop, Subject,
};
use crate::inspect::lineage::{Lineage, Link};
use crate::inspect::steps::{Measured, Steps};
use crate::inspect::trace::{Lead, Tracer};
use crate::inspect::{Draft, Reader, Source, diff, plan, profile};
use crate::project::NodeIndex;
use crate::warehouse::{Cancel, Column};

pub fn answer(shared: &Shared, ticket: u64, probe: Probe, cancel: &Cancel) {
    let send = |finding, is_final| shared.board.send(Event::Probed { ticket, finding, is_final });
    let finding = if !shared.database.warehouse.exists() {
        Err(Diagnostic::warning("nothing is built yet"))
    } else {
        let tell = &|so_far| send(Ok(so_far), false);
        shared.reader(cancel).and_then(|reader| Prober { shared, reader, tell }.find(probe))
    };
    send(
        finding.map_err(|error| {
            if cancel.is_cancelled() { Diagnostic::warning("cancelled") } else { error }
        }),
        true,
    );
}

struct Prober<'a> {
    shared: &'a Shared,
    reader: Reader,
    /// Passes on what has been found so far.
    tell: &'a dyn Fn(Finding),
}

impl Prober<'_> {
    fn find(&self, probe: Probe) -> Result<Finding> {
        match probe {
            Probe::Diff(id) => {
                let compared = self.shared.aftermath.lock().diffs.get(&id).cloned();
                let untouched = || {
                    Diagnostic::warning("the last run did not rebuild it")
                        .hint("Enter compares what is stored with what its SQL gives, saved or not")
                };
                self.listed(compared.ok_or_else(untouched)??.diff)
            }
            Probe::Compare { node, draft } => {
                self.listed(self.compare(self.shared.index_of(&node)?, draft)?)
            }
            Probe::Version { node, number } => self.listed(super::lakehouse::compare(
                &self.reader,
                self.shared.index_of(&node)?,
                number,
            )?),
            Probe::Profile(subject, arrangement) => self.profile(&subject, &arrangement),
            Probe::Chart(subject, arrangement, wish) => {
                let chart = |session: &_, query: &str, columns: &_| {
                    Chart::of(session, query, columns, wish)
                };
                self.on_show(&subject, &arrangement, chart).map(Finding::Chart)
            }
            Probe::Plan(subject) => self.plan(&subject),
            Probe::Timeline => Ok(Finding::Timeline(self.shared.aftermath.lock().timeline.clone())),
            Probe::Lineage { node, column } => self.lineage(self.shared.index_of(&node)?, &column),
            Probe::Steps { path, text } => {
                self.steps(&Draft { project: &self.shared.project, path: &path, text: &text })
            }
            Probe::Trace { subject, node, row, column } => {
                self.trace(&subject, self.shared.index_of(&node)?, &row, &column)
            }
        }
    }

    /// Does `work` with a session that can read the rows on show, their query and their columns.
    fn on_show<T>(
        &self,
        subject: &Subject,
        arrangement: &Arrangement,
        work: impl FnOnce(&Session, &str, &[Column]) -> Result<T>,
    ) -> Result<T> {
        let showing = self.shared.board.showing(subject);
        let opened = showing.as_ref().and_then(|showing| showing.opened.get());
        let source =
            &opened.ok_or_else(|| Diagnostic::warning("there are no current rows"))?.source;
        source.on(&self.reader.session, |session| {
            work(session, &source.filtered(session, arrangement), &source.columns)
        })
    }

    fn listed(&self, diff: Diff) -> Result<Finding> {
        let (mut rows, total) = (Rows::default(), diff.added + diff.removed + diff.changed);
        if total > 0 {
            let source = Source::new(&self.reader.session, diff.query.clone())?;
            rows.cells = source.page(&self.reader.session, &Arrangement::default(), 0, PAGE)?;
            let sign = Column { name: Diff::SIGN.to_owned(), data_type: String::new() };
            rows.columns = [sign]
                .iter()
                .chain(&diff.shared_columns)
                .cloned()
                .map(reads::column_info)
                .collect();
        }
        Ok(Finding::Diff(Box::new(diff), Arc::new(rows)))
    }

    fn compare(&self, index: NodeIndex, draft: Option<String>) -> Result<Diff> {
        let (project, previous) = (&self.shared.project, &self.shared.previous);
        let (node, key) = (&project.nodes[index], diff::key_of(project, index));
        let stored = diff::stored(&self.reader, index)?;
        let edited = previous
            .index_of(&node.id)
            .filter(|old| previous.fingerprint(*old) != project.fingerprint(index));
        let (old, new) =
            match (draft, edited.filter(|_| self.shared.board.status(&node.id) == Status::Ok)) {
                (Some(text), _) => {
                    let draft = Draft { project, path: &node.file.path, text: &text };
                    (stored, self.reader.rows_of(&draft.node(draft.path, draft.text)?)?)
                }
                (None, Some(old)) => {
                    let reader = Reader::new(
                        Invocation::new(Arc::clone(previous)),
                        Arc::clone(&self.reader.session),
                    );
                    (reader.rows_of(&previous.nodes[old])?, stored)
                }
                (None, None) => (stored, self.reader.rows_of(node)?),
            };
        Diff::of(&self.reader.session, old.sql(), new.sql(), &key)
    }

    fn profile(&self, subject: &Subject, arrangement: &Arrangement) -> Result<Finding> {
        let whole_node = match subject {
            Subject::Node(id) if arrangement.filters.is_empty() => self.shared.project.index_of(id),
            _ => None,
        };
        let testable = whole_node.filter(|it| !self.shared.project.nodes[*it].resource.is_test());
        self.on_show(subject, arrangement, |session, query, columns| {
            let mut found = Vec::new();
            for column in columns {
                let profile = Profile::of(session, query, column)?;
                let tests = testable.map(|node| profile::suggest(&self.reader, node, &profile));
                let tests = tests.transpose()?.unwrap_or_default();
                found.push((profile, tests));
                (self.tell)(Finding::Profile(found.clone()));
            }
            Ok(Finding::Profile(found))
        })
    }

    fn plan(&self, subject: &Subject) -> Result<Finding> {
        let node = match subject {
            Subject::Node(id) => Some(&self.shared.project.nodes[self.shared.index_of(id)?])
                .filter(|node| node.code.is_some()),
            Subject::Query(_) => None,
        };
        let plan = match node {
            Some(node) => plan::explain(&self.reader.session, self.reader.rows_of(node)?.sql()),
            None => self.on_show(subject, &Arrangement::default(), |session, query, _| {
                plan::explain(session, query)
            }),
        };
        plan.map(Finding::Plan)
    }

    fn lineage(&self, node: NodeIndex, column: &str) -> Result<Finding> {
        let linked = |Link { at, is_unknown }| LinkedColumn {
            node: self.shared.project.nodes[at.node].id.clone(),
            column: at.column,
            is_unknown,
        };
        let mut lineage = Lineage::new(&self.reader);
        let start = lineage.column(node, column)?;
        let mut upstream = lineage.upstream(&start)?;
        let is_unknown = upstream.extract_if(.., |link| link.at == start).count() > 0;
        let downstream = lineage.downstream(&start)?.into_iter().map(linked).collect();
        Ok(Finding::Lineage {
            start: linked(Link { at: start, is_unknown }),
            upstream: upstream.into_iter().map(linked).collect(),
            downstream,
        })
    }

    fn steps(&self, draft: &Draft) -> Result<Finding> {
        let steps =
            Steps::of(&self.reader.context(&draft.node(draft.path, draft.text)?).compile()?);
        let stops = steps.steps.iter().map(|step| Stop {
            title: step.name.clone().unwrap_or_else(|| "result".to_owned()),
            query: step.query.clone(),
            location: step.location.clone(),
            facts: step.unchecked_joins(&self.reader.session).into_iter().collect(),
            ..Stop::default()
        });
        let mut stops: Vec<_> = stops.collect();
        for (at, step) in steps.steps.iter().enumerate() {
            (self.tell)(Finding::Trail(stops.clone()));
            let stop = &mut stops[at];
            match steps.measure(&self.reader.session, step) {
                Ok(Measured { rows, elapsed, joins }) => {
                    (stop.rows, stop.elapsed) = (Some(rows), Some(elapsed));
                    stop.doubts = joins.iter().map(|join| join.warning()).collect();
                }
                Err(error) => {
                    stop.doubts = self.reader.session.cancel.check().map(|()| vec![error])?
                }
            }
        }
        Ok(Finding::Trail(stops))
    }

    fn trace(
        &self,
        subject: &Subject,
        node: NodeIndex,
        row: &Row,
        column: &str,
    ) -> Result<Finding> {
        let columns =
            self.on_show(subject, &Arrangement::default(), |_, _, all| Ok(all.to_vec()))?;
        let mut tracer = Tracer::new(&self.reader)?;
        // A generic test shows rows of the node that it is about.
        let node = tracer.offenders(node).ok().flatten().map_or(node, |(subject, _)| subject);
        let stop = |lead: Lead| {
            let node = &self.shared.project.nodes[lead.node];
            let feeding = match lead.columns.join(", ").as_str() {
                "" => "these rows took part, but did not supply the value".to_owned(),
                columns => format!("the value comes from {columns}"),
            };
            Stop {
                title: node.label(),
                query: lead.query,
                node: Some(node.id.clone()),
                rows: Some(lead.rows),
                column: lead.columns.first().cloned(),
                facts: [feeding].into_iter().chain(lead.arrival).collect(),
                doubts: lead.caveats.into_iter().map(Diagnostic::warning).collect(),
                ..Stop::default()
            }
        };
        Ok(Finding::Trail(
            tracer.trace(node, &columns, row, column)?.into_iter().map(stop).collect(),
        ))
    }
}

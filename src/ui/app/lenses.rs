//! Keeps the tab in view supplied with its finding, and acts on its entries.

use super::App;
use crate::diagnostic::Result;
use crate::engine::protocol::{Delta, Finding, Form, Level, NodeId, Probe, Request};
use crate::ui::command::Command;
use crate::ui::panes::editor::is_yaml;
use crate::ui::panes::geometry::Pane;
use crate::ui::panes::results::{Action, Lens, View};
use crate::ui::panes::tree::Item;

#[derive(Default)]
pub struct Probes {
    last_ticket: u64,
    /// What the lens was last asked, at which `version`, and the ticket for its answer.
    lens: Option<(Probe, u64, u64)>,
    /// Grows whenever an answer may have changed.
    pub version: u64,
    /// Stands in for the last rebuild's diff, until the next.
    comparison: Option<Probe>,
    /// The column whose lineage is shown.
    column: Option<(NodeId, String)>,
}

impl App {
    /// Gives the ticket that the findings will have.
    pub(super) fn probe(&mut self, probe: Probe) -> u64 {
        self.probes.last_ticket += 1;
        self.send(Request::Probe { ticket: self.probes.last_ticket, probe });
        self.probes.last_ticket
    }

    fn wanted_probe(&self) -> Option<Probe> {
        let arrangement = || self.results.sheet().0.window.arrangement.clone();
        Some(match self.results.view {
            View::Diff => {
                let id = self.subject_id()?;
                let is_its = |probe: &Probe| match probe {
                    Probe::Compare { node, .. } | Probe::Version { node, .. } => *node == id,
                    _ => false,
                };
                self.probes.comparison.clone().filter(is_its).unwrap_or(Probe::Diff(id))
            }
            View::Profile => Probe::Profile(self.sheet_subject()?, arrangement()),
            View::Chart => {
                Probe::Chart(self.sheet_subject()?, arrangement(), self.results.lens.wish)
            }
            View::Plan => Probe::Plan(self.sheet_subject()?),
            View::Timeline => Probe::Timeline,
            View::Lineage => {
                self.probes.column.clone().map(|(node, column)| Probe::Lineage { node, column })?
            }
            View::Rows | View::Tests | View::Problems | View::Log | View::Runs => return None,
        })
    }

    pub(super) fn settle_lens(&mut self) {
        let (wanted, asked) = (self.wanted_probe(), self.probes.lens.as_ref());
        let is_other = match (&wanted, asked.map(|(probe, ..)| probe)) {
            (Some(Probe::Chart(subject, ..)), Some(Probe::Chart(same, ..))) => subject != same,
            (wanted, asked) => wanted.as_ref() != asked,
        };
        if is_other {
            if self.results.lens.is_awaited {
                self.send(Request::StopProbing);
            }
            (self.results.lens, self.probes.lens) = (Lens::default(), None);
        }
        let Some(probe) = self.wanted_probe() else { return };
        // An answer about rows that are being replaced would be of no use.
        let sheet = self.results.sheet().0;
        let is_loading =
            sheet.awaited_since.is_some() || self.query.as_ref().is_some_and(|it| it.running);
        let is_early = match &probe {
            Probe::Profile(..) | Probe::Chart(..) => {
                is_loading || sheet.superseded && self.run.is_some()
            }
            Probe::Diff(id) => self.project.awaits_delta(id),
            _ => self.run.is_some() || is_loading,
        };
        let is_asked =
            self.probes.lens.as_ref().is_some_and(|(asked, version, _)| {
                *asked == probe && *version == self.probes.version
            });
        if !is_early && !is_asked {
            self.results.lens.is_awaited = true;
            self.probes.lens = Some((probe.clone(), self.probes.version, self.probe(probe)));
        }
    }

    pub(super) fn on_probed(&mut self, ticket: u64, finding: Result<Finding>, is_final: bool) {
        if self.probes.lens.as_ref().is_some_and(|(.., awaited)| *awaited == ticket) {
            self.results.lens.receive(finding, is_final);
        } else {
            self.on_trail(ticket, finding, is_final);
        }
    }

    pub(super) fn on_delta(&mut self, delta: Option<(NodeId, Option<Delta>)>) {
        match delta {
            Some((node, delta)) => {
                self.probes.version += u64::from(
                    self.results.view == View::Diff && self.subject_id().as_ref() == Some(&node),
                );
                self.project.deltas.insert(node, delta);
            }
            None => (self.project.deltas, self.probes.comparison) = Default::default(),
        }
    }

    /// Shows the lineage of the column under the cursor, in the tree or in the rows.
    pub(super) fn show_lineage(&mut self) {
        let in_tree = self.tree.current().filter(|_| self.focus == Pane::Sources);
        let column = match in_tree.map(|row| &row.item) {
            Some(&Item::Column { node, column: at }) => {
                self.project.stored(node).and_then(|it| it.columns.get(at))
            }
            _ => self.results.grid().and_then(|grid| grid.rows.columns.get(grid.column)),
        };
        self.probes.column = self.subject_id().zip(column.map(|column| column.name.clone()));
        self.perform(Command::Show(View::Lineage));
    }

    pub(super) fn next_chart_form(&mut self) {
        let lens = &mut self.results.lens;
        let drawn =
            if let Some(Finding::Chart(chart)) = &lens.finding { Some(chart.form) } else { None };
        lens.wish.form = Some(match lens.wish.form.or(drawn) {
            Some(Form::Bar) => Form::Line,
            Some(Form::Line) => Form::Scatter,
            Some(Form::Scatter) | None => Form::Bar,
        });
        lens.wish.x = 0;
    }

    /// Enter, in a lens.
    pub(super) fn act(&mut self) {
        let lens = &mut self.results.lens;
        match (lens.action().cloned(), &lens.finding) {
            (Some(Action::Expand(column)), _) => {
                let was = lens.expanded.take();
                // The entries above close up, and the cursor stays with its column.
                lens.cursor.at = lens.entries[..lens.cursor.at]
                    .iter()
                    .filter(|it| matches!(it.action, Some(Action::Expand(_))))
                    .count();
                lens.expanded = Some(column).filter(|column| Some(column) != was.as_ref());
            }
            (Some(Action::Filter(filter)), _) => {
                self.arrange(|arrangement| arrangement.filters.push(filter));
                self.results.view = View::Rows;
            }
            (Some(Action::AddTest(column, test)), _) => {
                let Some(node) = self.subject.map(|node| self.project.node(node).clone()) else {
                    return;
                };
                let file = node.properties.unwrap_or(node.location.file);
                if is_yaml(&file) && self.editor.buffer(&file).is_some_and(|it| it.dirty) {
                    return self.log(Level::Warning, format!("save or discard {file} first"));
                }
                self.tell(format!("Adding {} to {}", test.name(), column.column.name));
                self.send(Request::AddTest { node: node.id, column, test });
            }
            (Some(Action::Select(id)), _) => self.move_selection(self.project.find(&id)),
            (None, Some(Finding::Diff(diff, _))) if lens.grid.is_some() => {
                let sql = diff.query.clone();
                self.browse("rows that differ".to_owned(), sql);
            }
            (None, _) if self.results.view == View::Diff => self.compare_rows(),
            (None, _) => {}
        }
    }

    fn compare_rows(&mut self) {
        let Some(node) = self.subject.map(|node| self.project.node(node).clone()) else { return };
        let draft = self
            .editor
            .buffer(&node.location.file)
            .filter(|it| it.dirty)
            .map(|it| it.document.text());
        self.show_comparison(Probe::Compare { node: node.id, draft });
    }

    pub(super) fn show_comparison(&mut self, probe: Probe) {
        self.probes.comparison = Some(probe);
        self.probes.version += 1;
    }
}

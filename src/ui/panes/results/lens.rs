//! A tab that shows the answer to a probe: a diff, a profile, a chart, a plan, a timeline or lineage.

use super::entries::{self, Action, Entry};
use super::grid::Grid;
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::protocol::{Diff, Finding, Rows, Wish};
use crate::ui::parts::cursor::{Cursor, Motion};
use crate::ui::parts::prose::{self, Line};
use crate::ui::project::Project;
use crate::ui::settings::theme::Tone;

#[derive(Default)]
pub struct Lens {
    /// It stays in sight while a newer one is on its way.
    pub finding: Option<Finding>,
    pub error: Option<Diagnostic>,
    pub is_awaited: bool,
    /// For a diff.
    pub grid: Option<Grid>,
    /// For the findings that are lists.
    pub entries: Vec<Entry>,
    pub cursor: Cursor,
    /// The profiled column whose values are listed.
    pub expanded: Option<String>,
    pub wish: Wish,
    /// The width and the open column that `entries` were made for, unless they are out of date.
    fitted_to: Option<(usize, Option<String>)>,
}

impl Lens {
    pub fn receive(&mut self, finding: Result<Finding>, is_final: bool) {
        // A list that starts short again would lose the user's place.
        if !is_final
            && let Some(Finding::Profile(old)) = &self.finding
            && let Ok(Finding::Profile(new)) = &finding
            && new.len() < old.len()
        {
            return;
        }
        self.grid = match &finding {
            Ok(Finding::Diff(diff, rows)) if !rows.cells.is_empty() => {
                Some(Grid::new(changes_first(diff, rows).into(), self.grid.as_ref()))
            }
            _ => None,
        };
        if let (None, Ok(Finding::Lineage { upstream, .. })) = (&self.finding, &finding) {
            self.cursor.at = upstream.len();
        }
        (self.error, self.is_awaited) = (finding.as_ref().err().cloned(), !is_final);
        (self.finding, self.fitted_to) = (finding.ok(), None);
    }

    pub fn action(&self) -> Option<&Action> {
        self.entries.get(self.cursor.at)?.action.as_ref()
    }

    pub fn go(&mut self, motion: Motion) {
        match (&self.finding, &mut self.grid, motion) {
            (Some(Finding::Chart(_)) | None, _, Motion::Left) => self.wish.x -= 1,
            (Some(Finding::Chart(_)) | None, _, Motion::Right) => self.wish.x += 1,
            (Some(Finding::Chart(_)) | None, _, Motion::Up) => self.wish.y -= 1,
            (Some(Finding::Chart(_)) | None, _, Motion::Down) => self.wish.y += 1,
            (_, Some(grid), _) => grid.go(motion),
            _ => self.cursor.go(motion),
        }
    }

    /// What to read first.
    pub fn banner(&self, room: usize) -> Vec<Line> {
        match (&self.error, &self.finding) {
            (Some(error), _) => prose::diagnostic(error, room),
            (_, Some(Finding::Diff(diff, _))) => {
                let text = diff.to_string();
                let (counts, columns) = text.split_once('\n').unwrap_or((&text, ""));
                let columns = (!columns.is_empty()).then(|| {
                    prose::paragraph(
                        ("columns  ", Tone::Muted),
                        (&columns.replace('\n', "   "), Tone::Warning),
                        room,
                    )
                });
                prose::plain(counts, Tone::Strong, room)
                    .into_iter()
                    .chain(columns.into_iter().flatten())
                    .collect()
            }
            _ => Vec::new(),
        }
    }

    pub fn settle(&mut self, project: &Project, width: usize, height: usize) {
        let wanted = Some((width, self.expanded.clone()));
        if self.fitted_to != wanted {
            let (expanded, room) = (self.expanded.as_deref(), width.saturating_sub(prose::MARGINS));
            let entries = self.finding.as_ref().map(|it| entries::of(it, project, expanded, room));
            (self.entries, self.fitted_to) = (entries.unwrap_or_default(), wanted);
        }
        self.cursor.settle(self.entries.len(), height);
        self.grid.iter_mut().for_each(|grid| grid.settle(width, height, true));
    }
}

/// Puts the columns that changed next to the key, where they are seen without scrolling.
fn changes_first(diff: &Diff, rows: &Rows) -> Rows {
    let has_changed = |at: usize| {
        rows.cells.iter().any(|row| row[at].as_ref().is_some_and(|it| it.contains(Diff::ARROW)))
    };
    let mut order: Vec<_> = (0..rows.columns.len()).collect();
    order[1..]
        .sort_by_cached_key(|&at| (!diff.key.contains(&rows.columns[at].name), !has_changed(at)));
    Rows {
        columns: order.iter().map(|&at| rows.columns[at].clone()).collect(),
        cells: rows
            .cells
            .iter()
            .map(|row| order.iter().map(|&at| row[at].clone()).collect())
            .collect(),
        ..rows.clone()
    }
}

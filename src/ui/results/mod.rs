//! The Results pane: rows, tests, problems and the log.

pub mod grid;
mod log;
mod sheet;

use self::log::Log;
pub use self::sheet::Sheet;
use super::cursor::{Cursor, Motion};
use super::project::{Problem, Project};
use super::prose::{self, Line};
use super::tabs::Tab;
use super::theme::Tone;
use crate::diagnostic::Diagnostic;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Rows,
    Tests,
    Problems,
    Log,
}

impl View {
    pub const ALL: [Self; 4] = [Self::Rows, Self::Tests, Self::Problems, Self::Log];
}

#[derive(Default)]
pub struct Results {
    pub view: View,
    /// The selected node, whose rows `stored` holds.
    pub node: Option<usize>,
    pub stored: Sheet,
    /// The rows of a query, which cover the node's while there are any.
    pub query: Option<Sheet>,
    /// The first column scrolls with the others.
    pub thawed: bool,
    /// The lines above the rows, or under the list of problems.
    pub explanation: Vec<Line>,
    /// The selection's tests, then those that fail elsewhere.
    pub tests: Vec<usize>,
    /// How many of `tests` are the selection's.
    pub own_tests: usize,
    pub test_cursor: Cursor,
    pub problem_cursor: Cursor,
    pub log: Log,
    size: (usize, usize),
}

impl Results {
    /// Forgets the rows of the previous selection.
    pub fn clear(&mut self) {
        (self.stored, self.query) = (Sheet::default(), None);
    }

    /// The sheet on the Rows tab, and its node unless it is a query's.
    pub fn sheet(&self) -> (&Sheet, Option<usize>) {
        self.query.as_ref().map_or((&self.stored, self.node), |query| (query, None))
    }

    pub fn sheet_mut(&mut self) -> &mut Sheet {
        self.query.as_mut().unwrap_or(&mut self.stored)
    }

    pub fn grid(&self) -> Option<&grid::Grid> {
        self.sheet().0.grid.as_ref().filter(|grid| !grid.rows.columns.is_empty())
    }

    pub fn grid_mut(&mut self) -> Option<&mut grid::Grid> {
        self.sheet_mut().grid.as_mut()
    }

    pub fn test(&self) -> Option<usize> {
        self.tests.get(self.test_cursor.at).copied()
    }

    pub fn problem<'a>(&self, project: &'a Project) -> Option<&'a Problem> {
        project.problems.get(self.problem_cursor.at)
    }

    /// The diagnostic that the current tab spells out.
    pub fn error<'a>(&'a self, project: &'a Project) -> Option<&'a Diagnostic> {
        let (sheet, node) = self.sheet();
        match self.view {
            View::Rows => sheet.error(project, node),
            View::Problems => self.problem(project).map(|problem| &problem.diagnostic),
            View::Tests | View::Log => None,
        }
    }

    pub fn tabs(&self, project: &Project, subject: Option<usize>) -> Vec<Tab> {
        let own = subject.and_then(|node| project.test_tally(node));
        let tests = match self.tests.len() - self.own_tests {
            0 => own,
            elsewhere => (own.filter(|(_, tone)| matches!(tone, Tone::Error | Tone::Warning)))
                .or_else(|| Some((format!("{elsewhere} elsewhere"), Tone::Error))),
        };
        let problems = project.problem_tally().map(|(count, tone)| (count.to_string(), tone));
        let tab = |view| {
            let (title, badge) = match view {
                View::Rows => ("Rows", None),
                View::Tests => ("Tests", tests.clone()),
                View::Problems => ("Problems", problems.clone()),
                View::Log => ("Log", None),
            };
            Tab { title: title.to_owned(), badge, active: view == self.view }
        };
        View::ALL.map(tab).into()
    }

    pub fn go(&mut self, motion: Motion) {
        match self.view {
            View::Rows => self.grid_mut().into_iter().for_each(|grid| grid.go(motion)),
            View::Tests => self.test_cursor.go(motion),
            View::Problems => self.problem_cursor.go(motion),
            View::Log => self.log.go(motion, self.size),
        }
    }

    pub fn click(&mut self, x: usize, y: usize) {
        match self.view {
            View::Rows => {
                if let Some((y, grid)) = y.checked_sub(self.grid_top()).zip(self.grid_mut()) {
                    grid.click(x, y);
                }
            }
            View::Tests => _ = self.test_cursor.click(y),
            View::Problems => _ = self.problem_cursor.click(y),
            View::Log => {}
        }
    }

    /// The line at which the rows start, under any explanation and a gap.
    pub fn grid_top(&self) -> usize {
        self.explanation.len() + usize::from(!self.explanation.is_empty() && self.size.1 > 8)
    }

    pub fn settle(&mut self, project: &Project, subject: Option<usize>, size: (usize, usize)) {
        let (width, height) = size;
        self.size = size;

        let own = subject.map_or(&[][..], |node| &project.links(node).tests);
        self.tests.clear();
        self.tests.extend(own.iter().chain(project.failing.iter().filter(|at| !own.contains(at))));
        self.own_tests = own.len();
        self.test_cursor.settle(self.tests.len(), height);

        let problems = project.problems.len();
        self.problem_cursor.settle(problems, problems.min(height.div_ceil(3)));

        let (sheet, node) = self.sheet();
        self.explanation = match (self.view, self.problem(project)) {
            (View::Rows, _) => sheet.banner(project, node, width),
            (View::Problems, Some(problem)) => {
                prose::diagnostic(&problem.diagnostic, width.saturating_sub(prose::MARGINS))
            }
            _ => Vec::new(),
        };
        let (height, may_freeze) = (height.saturating_sub(self.grid_top()), !self.thawed);
        self.grid_mut().into_iter().for_each(|grid| grid.settle(width, height, may_freeze));
    }
}

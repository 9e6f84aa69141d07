//! The Results pane: rows, tests, problems, the log, and what probes find.

mod entries;
pub mod grid;
mod lens;
mod log;
mod run_lines;
mod runs;
mod sheet;
mod test_list;
mod trail;

pub use self::entries::{Action, bar};
pub use self::lens::Lens;
use self::log::Log;
pub use self::run_lines::run_mark;
use self::runs::Runs;
pub use self::sheet::Sheet;
use self::test_list::TestList;
pub use self::trail::Trail;
use super::tabs::Tab;
use crate::diagnostic::Diagnostic;
use crate::engine::protocol::Status;
use crate::ui::parts::cursor::{Cursor, Motion};
use crate::ui::parts::prose::{self, Line};
use crate::ui::project::{Problem, Project};
use crate::ui::settings::theme::Tone;

/// A pane of no more lines than this has none to spare.
const SHORT: usize = 8;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Rows,
    Tests,
    Problems,
    Log,
    Diff,
    Profile,
    Chart,
    Lineage,
    Plan,
    Timeline,
    Runs,
}

impl View {
    pub const ALL: [Self; 11] = [
        Self::Rows,
        Self::Tests,
        Self::Problems,
        Self::Log,
        Self::Diff,
        Self::Profile,
        Self::Chart,
        Self::Lineage,
        Self::Plan,
        Self::Timeline,
        Self::Runs,
    ];

    pub fn is_lens(self) -> bool {
        !matches!(self, Self::Rows | Self::Tests | Self::Problems | Self::Log | Self::Runs)
    }
}

#[derive(Default)]
pub struct Results {
    pub view: View,
    /// The selected node, whose rows `stored` holds.
    pub node: Option<usize>,
    pub stored: Sheet,
    /// The rows of a query, which cover the node's while there are any.
    pub query: Option<Sheet>,
    /// Where the query's rows are from, if they are a step's or a trace's.
    pub trail: Option<Trail>,
    pub lens: Lens,
    /// The first column scrolls with the others.
    pub thawed: bool,
    /// The lines above the rows, or under the list of problems.
    pub explanation: Vec<Line>,
    pub tests: TestList,
    pub problem_cursor: Cursor,
    pub log: Log,
    pub runs: Runs,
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

    pub fn problem<'a>(&self, project: &'a Project) -> Option<&'a Problem> {
        project.problems.get(self.problem_cursor.at)
    }

    /// The diagnostic that the current tab spells out.
    pub fn error<'a>(&'a self, project: &'a Project) -> Option<&'a Diagnostic> {
        let (sheet, node) = self.sheet();
        match self.view {
            View::Rows => sheet.error(project, node),
            View::Problems => self.problem(project).map(|problem| &problem.diagnostic),
            _ => None,
        }
    }

    pub fn tabs(&self, project: &Project, subject: Option<usize>) -> Vec<Tab> {
        let own = subject.and_then(|node| project.test_tally(node));
        let tests = match self.tests.elsewhere {
            0 => own,
            elsewhere => (own.filter(|(_, tone)| matches!(tone, Tone::Error | Tone::Warning)))
                .or_else(|| Some((format!("✘{elsewhere} elsewhere"), Tone::Error))),
        };
        let problems = project.problem_tally().map(|(count, tone)| (count.to_string(), tone));
        let tab = |view| {
            let (title, badge) = match view {
                View::Rows => ("Rows", None),
                View::Tests => ("Tests", tests.clone()),
                View::Problems => ("Problems", problems.clone()),
                View::Log => ("Log", None),
                View::Runs => ("Runs", None),
                View::Diff => ("Diff", subject.and_then(|node| project.delta_mark(node))),
                View::Profile => ("Profile", None),
                View::Chart => ("Chart", None),
                View::Lineage => ("Lineage", None),
                View::Plan => ("Plan", None),
                View::Timeline => ("Timeline", None),
            };
            Tab { title: title.to_owned(), badge, active: view == self.view }
        };
        View::ALL.map(tab).into()
    }

    pub fn go(&mut self, motion: Motion) {
        match self.view {
            View::Rows => self.grid_mut().into_iter().for_each(|grid| grid.go(motion)),
            View::Tests => self.tests.cursor.go(motion),
            View::Problems => self.problem_cursor.go(motion),
            View::Log => self.log.go(motion, self.size),
            View::Runs => self.runs.cursor_mut().go(motion),
            _ => self.lens.go(motion),
        }
    }

    pub fn click(&mut self, x: usize, y: usize) {
        match self.view {
            View::Rows => {
                if let Some((y, grid)) = y.checked_sub(self.grid_top()).zip(self.grid_mut()) {
                    grid.click(x, y);
                }
            }
            View::Tests => _ = self.tests.cursor.click(y),
            View::Problems => _ = self.problem_cursor.click(y),
            View::Log => {}
            View::Runs => _ = self.runs.cursor_mut().click(y),
            _ => match (y.checked_sub(self.grid_top()), &mut self.lens.grid) {
                (Some(y), Some(grid)) => grid.click(x, y),
                (y, _) => y.into_iter().for_each(|y| _ = self.lens.cursor.click(y)),
            },
        }
    }

    /// The line at which the rows start, under any explanation and a gap.
    pub fn grid_top(&self) -> usize {
        self.explanation.len() + usize::from(!self.explanation.is_empty() && self.size.1 > SHORT)
    }

    pub fn settle(&mut self, project: &Project, subject: Option<usize>, size: (usize, usize)) {
        let (width, height) = size;
        self.size = size;

        self.tests.settle(project, subject, height);
        self.runs.settle(size);

        let problems = project.problems.len();
        self.problem_cursor.settle(problems, problems.min(height.div_ceil(3)));

        self.trail.take_if(|_| self.query.is_none());
        let ((sheet, node), room) = (self.sheet(), width.saturating_sub(prose::MARGINS));
        let is_loaded = sheet.error(project, node).is_none()
            && node.is_some_and(|it| {
                project.resource(it).is_some() && project.state(it).status == Status::Ok
            });
        self.explanation = match (self.view, self.problem(project)) {
            // A load's report is also in its history, and would leave no room for its rows.
            (View::Rows, _) if height <= SHORT && self.trail.is_none() && is_loaded => Vec::new(),
            (View::Rows, _) => {
                let trail = self.trail.iter().flat_map(|trail| trail.banner(room));
                trail.chain(sheet.banner(project, node, width)).collect()
            }
            (view, _) if view.is_lens() => self.lens.banner(room),
            (View::Problems, Some(problem)) => prose::diagnostic(&problem.diagnostic, room),
            _ => Vec::new(),
        };
        let (height, may_freeze) = (height.saturating_sub(self.grid_top()), !self.thawed);
        self.lens.settle(project, width, height);
        self.grid_mut().into_iter().for_each(|grid| grid.settle(width, height, may_freeze));
    }
}

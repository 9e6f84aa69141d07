//! The Tests tab: the selection's tests, then those that fail elsewhere.

use crate::ui::parts::cursor::Cursor;
use crate::ui::project::Project;

/// Those elsewhere are only counted, since thousands may fail, each with an event of its own.
#[derive(Default)]
pub struct TestList {
    pub own: Vec<usize>,
    pub elsewhere: usize,
    pub cursor: Cursor,
}

impl TestList {
    pub fn all<'a>(&'a self, project: &'a Project) -> impl Iterator<Item = usize> {
        let others = project.failing.iter().filter(|test| self.own.binary_search(test).is_err());
        self.own.iter().chain(others).copied()
    }

    pub fn is_empty(&self) -> bool {
        self.own.is_empty() && self.elsewhere == 0
    }

    pub fn current(&self, project: &Project) -> Option<usize> {
        self.all(project).nth(self.cursor.at)
    }

    pub fn go_to_first_failure(&mut self, project: &Project) {
        let failure = self.all(project).position(|test| project.failing.contains(&test));
        self.cursor.at = failure.unwrap_or(self.cursor.at);
    }

    pub fn settle(&mut self, project: &Project, subject: Option<usize>, height: usize) {
        subject.map_or(&[][..], |node| &project.links(node).tests).clone_into(&mut self.own);
        let failing_here = self.own.iter().filter(|test| project.failing.contains(test)).count();
        self.elsewhere = project.failing.len() - failing_here;
        self.cursor.settle(self.own.len() + self.elsewhere, height);
    }
}

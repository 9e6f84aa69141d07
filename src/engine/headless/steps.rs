//! What a job's steps and history need of a command.

use std::collections::HashMap;
use std::ops::ControlFlow;

use super::retry::resumed_work;
use super::{Engine, Verb};
use crate::compile::{NodeContext, Overrides};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::NodeResult;
use crate::engine::history::{self, Head, Journal, NodeRun, NodeStatus, Trigger};
use crate::engine::protocol::{NodeId, SCRATCH};
use crate::inspect;
use crate::project::select::Selection;
use crate::warehouse::Table;

impl Engine {
    /// Runs what `earlier` attempts at the same selection have left to do.
    pub fn resume(
        &self,
        verb: Verb,
        selection: &Selection,
        earlier: &HashMap<NodeId, NodeRun>,
        journal: &Journal,
    ) -> Result<Vec<NodeResult>> {
        let mut steps = self.select(selection)?;
        // Nobody reads the warnings of a job that stays green. With `--state`, none may have changed.
        if steps.is_empty() && self.state.is_none() && !selection.select.is_empty() {
            let selected = selection.select.join(" ");
            return Err(Diagnostic::error(format!("`{selected}` selects nothing")));
        }
        self.narrow(verb, &mut steps);
        let last = |index: &usize| earlier.get(&self.project.nodes[*index].id);
        let digests = history::digests(&self.project, steps.iter().copied());
        let stands = |run: &NodeRun| run.status.is_done() && !run.is_outdated(&digests);
        let is_left = |index: &usize| !last(index).is_some_and(stands);
        // Hooks run only around nodes, and may depend on their results.
        let is_failed_hook =
            |it: &NodeRun| it.id.starts_with("operation.") && it.status == NodeStatus::Failed;
        if steps.iter().any(is_left) || !earlier.values().any(is_failed_hook) {
            steps.retain(is_left);
        }
        let batches = steps.iter().filter_map(|index| Some((*index, &last(index)?.batches)));
        let work = resumed_work(self, verb, batches)?;
        journal.expect_code(digests);
        self.run_steps(verb, steps, work)
    }

    /// Hands over the rows of SQL that may hold Jinja, and may only read.
    pub fn read(&self, sql: &str, receive: &mut dyn FnMut(Table) -> ControlFlow<()>) -> Result<()> {
        let node = self.project.globals.inline_node(SCRATCH, sql)?;
        let session = self.database.open(&self.cancel, true)?;
        let cx =
            NodeContext::new(&self.invocation([].into()), &session, &node, Overrides::default());
        let sql = &inspect::exactly(&session, &cx.compile()?.sql);
        session.stream(sql, receive).map_err(|error| cx.explain(sql, error))
    }

    /// How history names this command, unless it only looks at the project. Of its flags only the
    /// selection is kept, as variables may be secrets.
    pub fn head(&self) -> Option<Head> {
        let flags = &self.project.globals.options.flags;
        let runs_nodes = |verb: &Verb| *verb != Verb::Compile && verb.name() == flags.which;
        if !Verb::ALL.iter().any(runs_nodes) && flags.which != "run-operation" {
            return None;
        }
        let selection = &flags.selection;
        let words = [&flags.which].into_iter().chain(&selection.select).chain(&selection.selector);
        let title = words.map(String::as_str).collect::<Vec<_>>().join(" ");
        Some(Head {
            verb: Some(flags.which.clone()),
            ..Head::new(&self.project, Trigger::Cli, title)
        })
    }
}

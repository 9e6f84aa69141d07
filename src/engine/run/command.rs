//! Where a run meets the assets that are commands.

use super::{NodeResult, Run, Stopwatch};
use crate::compile::Message;
use crate::diagnostic::Result;
use crate::engine::Progress;
use crate::engine::shell::ShellCommand;
use crate::project::dabble_yml::{Asset, Script};
use crate::project::{NodeIndex, Secrets};
use crate::transform::{self, Outcome, Verdict};

impl Run {
    pub(super) fn has_commands(&self) -> bool {
        let nodes = &self.invocation.project.nodes;
        self.invocation.selected.iter().any(|index| nodes[*index].is_command())
    }

    /// No other step may be under way.
    pub(super) fn command(&self, index: NodeIndex) -> NodeResult {
        let (project, watch) = (&self.invocation.project, Stopwatch::start());
        let node = &project.nodes[index];
        (self.report)(Progress::Started(node));
        let outcome = match (project.fault(index), node.asset()) {
            (Some(fault), _) => Err(fault.clone()),
            (None, Some(detail)) => self.launch(&detail.asset),
            (None, None) => Ok(Outcome::of(Verdict::NoOp)),
        };
        self.finish(index, &watch, None, outcome.unwrap_or_else(Outcome::from))
    }

    fn launch(&self, asset: &Asset) -> Result<Outcome> {
        let (invocation, name) = (&self.invocation, &asset.name);
        // It might publish tables that a trial run has left empty or cut short.
        let is_trial = invocation.flags.empty || invocation.flags.sample.is_some();
        let (Script::Command { line, timeout }, false) = (&asset.script, is_trial) else {
            let message = Some("not run with --empty or --sample".to_owned());
            return Ok(Outcome { message, ..Outcome::of(Verdict::NoOp) });
        };
        let globals = &invocation.project.globals;
        let command =
            ShellCommand { line, name, run_id: self.invocation.run_id, timeout: *timeout };
        let (secrets, mut last_words) = (Secrets::of(&invocation.project), None);
        let mut say = |line: String| {
            let line = secrets.hide(&line);
            (invocation.say)(Message::Info(format!("{name}: {line}")));
            last_words = Some(line).filter(|line| !line.is_empty()).or(last_words.take());
        };
        command.run(globals, &self.database, &self.cancel, &mut say).map_err(|error| {
            let note = last_words.map(|line| format!("its last line was: {line}"));
            note.into_iter().fold(error.at(&asset.script_location), |error, note| error.note(note))
        })?;
        if !asset.produces.is_empty() {
            transform::require_products(asset, &*self.database.session(&self.cancel)?)?;
        }
        Ok(Outcome::default())
    }
}

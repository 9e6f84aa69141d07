//! `push`.

use super::{Client, Outcome};
use crate::cli::{Exit, Stopped};
use crate::engine::headless::{Engine, Pushed};
use crate::formats::words::{counted, duration};
use crate::project::Options;
use crate::project::select::Selection;

impl Client<'_> {
    pub fn push(&self, selection: &Selection, to: &str, may_replace: bool) -> Outcome {
        let (options, settings) = self.options("push")?;
        let there = Options { target: Some(to.to_owned()), ..options.clone() };
        let source = self.open_with(options, &settings)?;
        let destination = source.under(there, &settings).map_err(Stopped)?;
        match source.plan_push(&destination, selection, may_replace)?.run() {
            Ok(pushed) => Ok(self.report_push(&source, &pushed, to)),
            Err(error) => {
                self.printer.diagnostic(&error);
                Ok(Exit::NodeFailed)
            }
        }
    }

    fn report_push(&self, engine: &Engine, pushed: &[Pushed], to: &str) -> Exit {
        for Pushed { name, relation, rows } in pushed {
            self.printer.info(&format!(
                "{name} → {}  {}",
                relation.parts.join("."),
                counted(*rows, "row")
            ));
        }
        let tables = counted(pushed.len() as u64, "table");
        self.printer.info(&format!("{tables} pushed to {to} in {}", duration(engine.elapsed())));
        Exit::Success
    }
}

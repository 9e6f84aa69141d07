//! `run-operation` of an operation that is built in.

use serde_json::{Map, Value as Json};

use super::{Engine, Verb};
use crate::compile::{Message, NodeContext};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::lakehouse::operations::{self, Asked};
use crate::engine::run::Work;

impl Engine {
    /// `None` unless `name` is built in, and no macro of the project's takes its place.
    pub(super) fn operate(
        &self,
        cx: &NodeContext,
        name: &str,
        arguments: &Map<String, Json>,
    ) -> Option<Result<()>> {
        let is_own = self.project.globals.is_overridden(name);
        let operation = operations::parse(name, arguments).filter(|_| !is_own)?;
        let build = |index| {
            let results = self.run_steps(Verb::Run, [index].into(), Work::Build)?;
            match results.iter().find(|result| result.has_failed()) {
                Some(failed) => Err(Diagnostic::error(format!("`{}` failed", failed.node.label()))),
                None => Ok(()),
            }
        };
        Some(operation.and_then(|asked| {
            match asked {
                Asked::Refresh(model) => build(operations::dynamic_table(&self.project, &model)?),
                Asked::Operation(operation) => operations::perform(cx, &operation)
                    .map(|told| (cx.invocation().say)(Message::Info(told))),
            }
        }))
    }
}

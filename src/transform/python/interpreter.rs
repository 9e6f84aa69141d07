//! The user's Python: which one it is, and what it makes of a model.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

use serde::Deserialize;
use serde_json::{Value as Json, json};

use crate::compile::{Message, NodeContext};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::process;
use crate::project::{Node, Secrets};
use crate::warehouse::Parcel;

const RUNNER: &str = include_str!("runner.py");
const SETTING: &str = "DABBLE_PYTHON";

#[derive(Deserialize)]
struct Failure {
    kind: String,
    message: String,
    /// The innermost line of the model's own file.
    line: Option<u32>,
    traceback: Option<String>,
    missing_module: Option<String>,
}

/// The one that the setting names, or the active virtual environment's, or the project's, or the
/// PATH's.
pub fn find(project_dir: &Path) -> Result<PathBuf> {
    let variable = |name| env::var(name).ok().filter(|value| !value.is_empty());
    if let Some(chosen) = variable(SETTING) {
        return process::find_program(&chosen, project_dir).ok_or_else(|| {
            Diagnostic::error(format!("{SETTING} is `{chosen}`, which is no program"))
        });
    }
    let active = variable("VIRTUAL_ENV").map(|folder| format!("{folder}/bin/python"));
    let mut candidates = active.as_deref().into_iter().chain([".venv/bin/python", "python3"]);
    candidates.find_map(|name| process::find_program(name, project_dir)).ok_or_else(|| {
        Diagnostic::error("Python models need Python, and there is no `python3` on the PATH")
            .hint(format!("activate a virtual environment, or set {SETTING}"))
    })
}

/// Carries out `order`, with `folder` for its files.
pub fn run(cx: &NodeContext, python: &Path, folder: &Path, mut order: Json) -> Result<Parcel> {
    let [runner, order_file, answer_file] =
        ["runner.py", "order.json", "answer.json"].map(|name| folder.join(name));
    order["answer"] = json!(answer_file.to_string_lossy());
    order["rows"] = json!(folder.join("rows.parquet").to_string_lossy());
    order["spill"] = json!(folder.join("spill").to_string_lossy());
    (fs::write(&runner, RUNNER).and_then(|()| fs::write(&order_file, order.to_string())))
        .map_err(|error| Diagnostic::io("write to", folder, error))?;

    let (node, mut command) = (cx.node(), Command::new(python));
    command.arg(runner).arg(order_file).current_dir(&cx.project().globals.options.project_dir);
    let secrets = Secrets::of(cx.project());
    let mut say = |line: String| {
        (cx.invocation().say)(Message::Info(format!("{}: {}", node.label(), secrets.hide(&line))))
    };
    let status = process::run(command, None, &cx.session().cancel, &mut say)?;
    let name = python.to_string_lossy();
    process::require_success(&name, status)?;
    let answer = fs::read(&answer_file).ok();
    let answer: Option<Result<Parcel, Failure>> =
        answer.and_then(|answer| serde_json::from_slice(&answer).ok());
    let answer =
        answer.ok_or_else(|| Diagnostic::error(format!("`{name}` ended without a result")))?;
    answer.map_err(|failure| {
        let message = secrets.hide(&failure.message);
        let traceback = failure.traceback.as_deref().map(|text| secrets.hide(text));
        Failure { message, traceback, ..failure }.explain(node, &name)
    })
}

impl Failure {
    fn explain(self, node: &Node, python: &str) -> Diagnostic {
        let (message, advice) = self.message.split_once('\n').unwrap_or((&self.message, ""));
        let location = self.line.map(|line| Location::line(node.file.path.clone(), line));
        let error =
            Diagnostic::error(message).at(&location.unwrap_or_else(|| node.locate("def model")));
        let details = self.traceback.as_deref().unwrap_or(advice).trim_end();
        let error = if details.is_empty() { error } else { error.note(details) };
        match self.missing_module {
            Some(module) => error
                .hint(format!("install `{module}` for {python}, or choose another with {SETTING}")),
            None if self.kind == "CatalogException" && message.contains("Table with name") => error
                .hint(
                    "`session` holds only the tables named by dbt.ref(), dbt.source() and dbt.this",
                ),
            None => error,
        }
    }
}

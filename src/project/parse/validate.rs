//! Checks a node's finished config, so that a slip is reported before anything runs.

use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Materialization, Node, Resource, config};

/// Derives the settings that follow from others, and notes the first one that is wrong.
pub fn settle(node: &mut Node) {
    if node.resource == Resource::Test {
        match (node.config.text("store_failures_as"), node.config.flag("store_failures")) {
            (Some(kind), _) => node.config.set("store_failures", kind != "ephemeral"),
            (None, Some(stores)) => {
                node.config.set("store_failures_as", if stores { "table" } else { "ephemeral" })
            }
            (None, None) => {}
        }
    }
    let ignored = ["partitioned_by", "sorted_by", "table_properties"]
        .iter()
        .filter(|key| node.config.has(key));
    let warnings: Vec<_> = ignored
        .map(|key| {
            Diagnostic::warning(format!("`{key}` is not supported, and has no effect"))
                .at(&node.locate(key))
        })
        .collect();
    node.problems.extend(warnings);
    if node.materialization() == Materialization::Incremental {
        node.problems.extend(unknown_schema_change(node));
    }
    if !node.problems.iter().any(Diagnostic::is_error) {
        node.problems.extend(check(node).err());
    }
}

/// As in dbt, the model is built all the same, but only while its columns stay as they are.
fn unknown_schema_change(node: &Node) -> Option<Diagnostic> {
    let written = node.config.text("on_schema_change")?;
    (!config::SCHEMA_CHANGES.contains(&written)).then(|| {
        Diagnostic::warning(format!("`on_schema_change` cannot be `{written}`, and counts as fail"))
            .at(&node.locate("on_schema_change"))
            .hint(format!("use one of {}", config::SCHEMA_CHANGES.join(", ")))
    })
}

fn check(node: &Node) -> Result<()> {
    for key in ["enabled", "full_refresh", "store_failures"] {
        if node.config.has(key) && node.config.flag(key).is_none() {
            return Err(fault(
                node,
                key,
                format!("`{key}` must be true or false, not {}", node.config.get(key)),
            ));
        }
    }
    crate::project::lakehouse::check(node)?;
    match node.resource {
        Resource::Model => model(node),
        Resource::Snapshot => snapshot(node),
        Resource::Test => one_of(node, "severity", &["error", "warn"]),
        Resource::Seed if !node.references.is_empty() => {
            let message = format!(
                "the seed `{}` cannot depend on other nodes, but a hook refers to one",
                node.name
            );
            Err(fault(node, "hook", message))
        }
        _ => Ok(()),
    }
}

fn model(node: &Node) -> Result<()> {
    one_of(node, "access", &["private", "protected", "public"])?;
    let is_query =
        matches!(node.materialization(), Materialization::View | Materialization::Ephemeral);
    if node.is_python() && (is_query || node.is_microbatch()) {
        let what = if is_query { node.materialized() } else { "microbatch" };
        return Err(fault(node, what, format!("a Python model cannot be built as `{what}`"))
            .hint("make it a table, or incremental with another strategy"));
    }
    let contracted = node.config.enforces_contract();
    if contracted && node.properties.columns.is_empty() {
        return Err(fault(
            node,
            "contract",
            "an enforced contract needs `columns`, each with a `data_type`".to_owned(),
        ));
    }
    if node.materialization() == Materialization::Incremental {
        if contracted
            && !matches!(node.config.text("on_schema_change"), Some("append_new_columns" | "fail"))
        {
            let message =
                "with an enforced contract, `on_schema_change` must be append_new_columns or fail";
            return Err(fault(node, "contract", message.to_owned()));
        }
        if node.is_microbatch() {
            required(node, "a microbatch model", &["event_time", "begin", "batch_size"])?;
            one_of(node, "batch_size", &["hour", "day", "month", "year"])?;
        }
    }
    Ok(())
}

fn snapshot(node: &Node) -> Result<()> {
    required(node, "a snapshot", &["strategy", "unique_key"])?;
    one_of(node, "hard_deletes", &["ignore", "invalidate", "new_record"])?;
    match node.config.text("strategy") {
        Some("timestamp") => required(node, "the timestamp strategy", &["updated_at"]),
        Some("check") => required(node, "the check strategy", &["check_cols"]),
        _ => Ok(()),
    }
}

fn required(node: &Node, what: &str, keys: &[&str]) -> Result<()> {
    match keys.iter().find(|key| node.config.strings(key).is_empty()) {
        Some(key) => Err(Diagnostic::error(format!("{what} needs `{key}`"))
            .at(&node.location())
            .hint(format!("add `{key}` to the config of `{}`", node.name))),
        None => Ok(()),
    }
}

fn one_of(node: &Node, key: &str, allowed: &[&str]) -> Result<()> {
    match node.config.get(key) {
        Json::Null => Ok(()),
        Json::String(value) if allowed.iter().any(|known| value.eq_ignore_ascii_case(known)) => {
            Ok(())
        }
        other => Err(fault(node, key, format!("`{key}` cannot be {other}"))
            .hint(format!("use one of {}", allowed.join(", ")))),
    }
}

fn fault(node: &Node, word: &str, message: String) -> Diagnostic {
    Diagnostic::error(message).at(&node.locate(word))
}

//! What the warehouse knows of a resource. Everything here only reads.

use std::time::Duration;

use jiff::Timestamp;

use super::Report;
use super::load::bookkeeping;
use super::schema::Schema;
use super::site::Site;
use super::state::State;
use crate::compile::{NodeContext, SchemaChange, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::ingest::SEPARATOR;
use crate::project::{Node, NodeIndex, config};
use crate::warehouse::{Relation, quote_literal};

#[derive(Clone, Debug, Default)]
pub struct Status {
    /// The root table and then its children, each with its number of rows.
    pub tables: Vec<(String, u64)>,
    /// Each series, such as `repo=org/one` or the empty name of the only one, and its cursor.
    pub cursors: Vec<(String, String)>,
    pub last_load: Option<Report>,
}

impl Status {
    /// How long ago the last load ended.
    pub fn age(&self) -> Option<Duration> {
        let finished = self.last_load.as_ref()?.finished_at();
        Some(Timestamp::now().duration_since(finished).try_into().unwrap_or_default())
    }
}

/// Empty for a node that is no resource, or has never been loaded.
pub fn status(session: &Session, node: &Node) -> Result<Status> {
    let Some(site) = Site::of(session, node) else { return Ok(Status::default()) };
    let count = |name: String| {
        let table = site.table(&name);
        let rows = site.query(&format!("select count(*) from {table}"))?.count().unwrap_or(0);
        Ok((table.identifier().to_owned(), rows))
    };
    let state = State::read(site)?;
    let (names, cursors) = (Schema::read(site, &state.spelling)?.tables, state.cursors.into_iter());
    Ok(Status {
        tables: names.into_keys().map(count).collect::<Result<_>>()?,
        cursors: cursors.map(|(series, cursor)| (series, config::text(&cursor.value))).collect(),
        last_load: last_live_load(session, node)?,
    })
}

/// A resource's stored tables, the root first.
pub fn tables(session: &Session, node: &Node) -> Result<Vec<Relation>> {
    let Some(site) = Site::of(session, node) else { return Ok(Vec::new()) };
    let schema = Schema::read(site, &State::read(site)?.spelling)?;
    Ok(schema.tables.keys().map(|name| site.table(name)).collect())
}

/// A resource's cursors and all else that speaks for its present rows, to be kept with them.
pub fn saved_state(session: &Session, node: &Node) -> Result<Option<String>> {
    let state = Site::of(session, node).map(State::read).transpose()?;
    Ok(state.map(|state| serde_json::json!(state).to_string()))
}

/// Puts back what [`saved_state`] gave. Load ids go on rising.
pub fn restore_state(session: &Session, node: &Node, saved: Option<&str>) -> Result<()> {
    let Some((site, saved)) = Site::of(session, node).zip(saved) else { return Ok(()) };
    let mut state: State = serde_json::from_str(saved).map_err(Diagnostic::error)?;
    state.last_load = State::read(site)?.last_load + 1;
    state.write(site)
}

/// Whether a resource's table holds rows that were not put there by replacing it from local files.
pub fn holds_history(session: &Session, node: &Node) -> Result<bool> {
    let Some(site) = Site::of(session, node) else { return Ok(false) };
    Ok(session.kind_of(site.root)?.is_some()
        && !State::read(site).is_ok_and(|state| state.mirrors_files))
}

/// A resource's finished loads, the newest first.
pub fn history(session: &Session, node: &Node, limit: u32) -> Result<Vec<Report>> {
    reports(session, node, &format!("order by began desc limit {limit}"))
}

/// The last load that was not part of a backfill.
pub fn last_live_load(session: &Session, node: &Node) -> Result<Option<Report>> {
    let newest = r#"and report not like '%"is_backfill":true%' order by began desc limit 1"#;
    Ok(reports(session, node, newest)?.pop())
}

/// Every change to a resource's tables, the newest load's first.
pub fn schema_history(session: &Session, node: &Node) -> Result<Vec<(Timestamp, SchemaChange)>> {
    let changes = |report: Report| {
        let at = report.finished_at();
        report.changes.into_iter().map(move |change| (at, change))
    };
    let with_changes = r#"and report not like '%"changes":[]%' order by began desc"#;
    Ok(reports(session, node, with_changes)?.into_iter().flat_map(changes).collect())
}

fn reports(session: &Session, node: &Node, ending: &str) -> Result<Vec<Report>> {
    let Some(site) = Site::of(session, node) else { return Ok(Vec::new()) };
    let (table, key) = (bookkeeping::reports(site), quote_literal(&node.relation.key()));
    if session.kind_of(&table)?.is_none() {
        return Ok(Vec::new());
    }
    let found =
        session.query(&format!("select report from {table} where relation = {key} {ending}"))?;
    Ok(found.rows.iter().filter_map(|row| serde_json::from_str(&row[0].to_string()).ok()).collect())
}

/// If a node failed on a column that a load above it has seen only as null, says how to make it.
pub fn explain_missing(cx: &NodeContext, index: NodeIndex, error: Diagnostic) -> Diagnostic {
    let project = cx.project();
    // Trino quotes a name as text.
    let words: Vec<_> =
        error.message.split(['"', '\'']).skip(1).step_by(2).map(str::to_lowercase).collect();
    let explain = |ancestor: NodeIndex| {
        let node = &project.nodes[ancestor];
        let load = node.load()?;
        let state = State::read(Site::of(cx.session(), node)?).ok()?;
        let (table, column) = state.only_null.iter().find_map(|(table, name)| {
            let nested = format!("{name}{SEPARATOR}");
            Some((table, words.iter().find(|word| *word == name || word.starts_with(&nested))?))
        })?;
        let mut setting = format!("columns: {{{column}: {{data_type: text}}}}");
        if let Some(path) = table.strip_prefix(&format!("{}{SEPARATOR}", load.table)) {
            setting = format!("nested_hints: {{{path}: {{{setting}}}}}");
        }
        Some(format!(
            "`{column}` has only been null in {}, so it was never created: add `{setting}` at {}",
            node.label(),
            load.location
        ))
    };
    let hint = project.graph.ancestors([index], usize::MAX).into_iter().find_map(explain);
    hint.into_iter().fold(error, Diagnostic::hint)
}

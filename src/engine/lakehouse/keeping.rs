//! When versions are kept: around each build of a table with `time_travel`, and before anything
//! that cannot be rebuilt is lost.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::warn;
use crate::compile::lakehouse::versions::{Cause, History};
use crate::compile::{Invocation, Message, NodeContext, Session};
use crate::diagnostic::Result;
use crate::engine::ledger;
use crate::project::ingest::Disposition;
use crate::project::{Materialization, Node, NodeIndex, Project};
use crate::transform::lakehouse::keep::{self, Occasion};
use crate::warehouse::Relation;
use crate::{ingest, sql};

/// The node whose own table this is.
pub(super) fn owner<'a>(project: &'a Project, table: &Relation) -> Option<&'a Arc<Node>> {
    let key = table.key();
    (project.nodes.iter())
        .find(|it| (it.is_stored() || it.load().is_some()) && it.relation.key() == key)
}

/// A relation, and if a load fills it, its child tables.
pub(super) fn family(
    session: &Session,
    root: &Relation,
    node: Option<&Arc<Node>>,
) -> Result<Vec<Relation>> {
    let tables = node.map(|node| ingest::tables(session, node)).transpose()?;
    Ok(tables.filter(|tables| !tables.is_empty()).unwrap_or_else(|| vec![root.clone()]))
}

/// Keeps a relation and its child tables as they are. False if there is none.
pub(super) fn keep_family(
    project: &Project,
    session: &Session,
    root: &Relation,
    node: Option<&Arc<Node>>,
    cause: Cause,
    since: Option<i64>,
) -> Result<bool> {
    if session.kind_of(root)?.is_none() {
        return Ok(false);
    }
    let mut occasion = Occasion::new(cause, node.and_then(|node| node.time_travel()));
    occasion.stays_one_table = !project.globals.is_overridden("create_table_as")
        && node.is_some_and(|node| {
            !node.config.enforces_contract()
                && (node.load().is_some()
                    || project.globals.materialization(node.materialized(), false).is_none())
        });
    occasion.since = since.unwrap_or(occasion.now);
    occasion.load_state =
        node.map(|node| ingest::saved_state(session, node)).transpose()?.flatten();
    for table in family(session, root, node)? {
        if let Some(listed) = session.find(&table)? {
            keep::keep(session, &listed, &occasion)?;
        }
        occasion.load_state = None;
    }
    Ok(true)
}

/// Keeps what is about to be lost, unless its node says to keep nothing. Says whether it did.
fn rescue(project: &Project, session: &Session, root: &Relation, cause: Cause) -> Result<bool> {
    let node = owner(project, root);
    if node.and_then(|node| node.time_travel()).is_some_and(|time| time.is_zero()) {
        return Ok(false);
    }
    let written_at = match node {
        Some(node) if node.load().is_some() => {
            let last = ingest::history(session, node, 1)?.pop();
            last.map(|report| report.finished_at().as_microsecond())
        }
        _ => ledger::read(&project.globals, session)?.get(&root.key()).map(|it| it.built_at),
    };
    keep_family(project, session, root, node, cause, written_at.filter(|at| *at > 0))
        .map_err(|error| error.note(format!("while keeping a copy of {root}, which is unchanged")))
}

/// Does `work`, and makes versions of the tables of `nodes` as they were before and are after.
pub fn with_versions<T>(
    cx: &NodeContext,
    nodes: &[&Arc<Node>],
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let keep_all = |cause| {
        nodes.iter().filter(|node| node.keeps_versions()).try_for_each(|node| {
            keep_family(cx.project(), cx.session(), &node.relation, Some(node), cause, None)
                .map(drop)
        })
    };
    keep_all(Cause::Found)?;
    let value = work()?;
    // The work is done, and the next build will find its rows.
    if let Err(error) = keep_all(Cause::Build) {
        warn(cx, error.note("while keeping a version of what was written"));
    }
    Ok(value)
}

/// Keeps the tables that hold history and that this run will make from nothing.
pub fn before_full_refresh(invocation: &Invocation, session: &Session) -> Result<()> {
    let Invocation { project, flags, selected, .. } = invocation;
    if !flags.full_refresh {
        return Ok(());
    }
    // One that is refreshed in full by every run holds no history.
    let loses_history = |index: &&NodeIndex| {
        let node = &project.nodes[**index];
        match node.load() {
            _ if node.keeps_versions() => false,
            Some(load) => {
                load.full_refresh.is_none()
                    && load.disposition != Disposition::Replace
                    && ingest::refreshes(load, flags)
            }
            None => {
                node.config.flag("full_refresh").is_none()
                    && (node.materialization() == Materialization::Incremental
                        || project.is_consumer(node))
            }
        }
    };
    let mut schemas = BTreeMap::new();
    for node in selected.iter().filter(loses_history).map(|index| &project.nodes[*index]) {
        if rescue(project, session, &node.relation, Cause::BeforeFullRefresh)? {
            schemas.insert(node.relation.sibling("").key(), &node.relation);
        }
    }
    schemas.into_values().try_for_each(|table| keep::sweep(session, table))
}

/// Keeps the tables that were built up over time, and whose models now start from nothing.
pub fn before_replacements(invocation: &Invocation, session: &Session) -> Result<()> {
    let Invocation { project, selected, .. } = invocation;
    // A role that may not read the record can still build, and is told when the run is recorded.
    let records = ledger::read_history(&project.globals, session);
    for node in selected.iter().map(|index| &project.nodes[*index]) {
        let Some(record) = records.get(&node.relation.key()) else { continue };
        if project.loses_history(node, &record.materialized)
            && rescue(project, session, &node.relation, Cause::BeforeReplacement)?
        {
            (invocation.say)(Message::Info(format!(
                "kept a copy of {}, which was built as {}; `restore_table` brings it back",
                node.relation, record.materialized
            )));
            keep::sweep(session, &node.relation)?;
        }
    }
    Ok(())
}

/// A relation that has been kept because it is about to be dropped.
pub(super) struct Rescued {
    root: Relation,
    /// Its history and its child tables', as they were before that.
    earlier: Vec<History>,
}

impl Rescued {
    pub fn before_drop(
        project: &Project,
        session: &Session,
        root: &Relation,
    ) -> Result<Option<Self>> {
        let tables = family(session, root, owner(project, root))?;
        let earlier = tables.iter().map(|it| History::of(session, it)).collect::<Result<_>>()?;
        let is_kept = rescue(project, session, root, Cause::BeforeDrop)?;
        Ok(is_kept.then(|| Self { root: root.clone(), earlier }))
    }

    /// After a failure: if the tables all stand as they were kept, lets go of the copies, and says
    /// so. In any doubt they stay.
    pub fn undo_if_spared(self, session: &Session) -> bool {
        let stands = |it: &History| keep::stands_as_kept(session, &it.relation).unwrap_or(false);
        self.earlier.iter().all(stands)
            && self.earlier.into_iter().all(|it| it.revert(session).is_ok())
    }
}

/// Does `work`, having kept the tables and views that its `drop` statements name, or whose schemas
/// they do.
pub(super) fn around_drops<T>(
    cx: &NodeContext,
    statements: &str,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (project, session) = (cx.project(), cx.session());
    let mut doomed = Vec::new();
    for name in sql::dropped(statements, &["table", "view"]) {
        doomed.push(project.find_table(&name.written)?.0);
    }
    for name in sql::dropped(statements, &["schema"]) {
        let (home, _) = project.globals.target().warehouse.home();
        let schema = match &name.parts[..] {
            [schema] => Relation::new(home, schema, ""),
            [database, schema] => Relation::new(database, schema, ""),
            _ => continue,
        };
        // Dropping dabble's own is how to be rid of what it keeps.
        if !schema.schema().starts_with("_dabble") {
            let listed = session.with(|connection| connection.relations(Some(&schema)))?;
            doomed.extend(listed.into_iter().map(|listed| listed.relation));
        }
    }
    let (mut schemas, mut all) = (BTreeMap::new(), Vec::new());
    for relation in &doomed {
        if let Some(rescued) = Rescued::before_drop(project, session, relation)? {
            schemas.insert(relation.sibling("").key(), relation);
            all.push(rescued);
        }
    }
    schemas.into_values().try_for_each(|table| keep::sweep(session, table))?;
    let outcome = work();
    for rescued in all {
        let told = format!("kept a copy of {}, which `undrop` brings back", rescued.root);
        if outcome.is_ok() || !rescued.undo_if_spared(session) {
            (cx.invocation().say)(Message::Info(told));
        }
    }
    outcome
}

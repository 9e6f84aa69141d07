//! The built-in operations, with dbt-clickzetta's names and arguments.

use serde_json::{Map, Value as Json};

use super::keeping::{Rescued, family, keep_family, owner};
use super::{pools, refresh_materialized_views};
use crate::compile::lakehouse::versions::{Cause, History, Version, local_time};
use crate::compile::{NodeContext, lakehouse};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::ledger::{self, Record};
use crate::engine::protocol::Operation;
use crate::formats::output::aligned;
use crate::ingest;
use crate::project::{NodeIndex, Project, config};
use crate::transform::lakehouse::keep;
use crate::warehouse::{Cell, Column, Relation, RelationKind, Table};

/// Each operation's name, the arguments that it needs, and those that it may have.
const SIGNATURES: [(&str, &[&str], &[&str]); 7] = [
    ("refresh_dynamic_table", &["model_name"], &[]),
    ("optimize_table", &["relation"], &["where"]),
    ("undrop", &["relation"], &[]),
    ("drop_object", &["relation"], &["type"]),
    ("restore_table", &["relation", "version"], &[]),
    ("show_tables_history", &[], &["schema"]),
    ("use_vcluster", &["vcluster"], &[]),
];

pub fn names() -> impl Iterator<Item = &'static str> {
    SIGNATURES.into_iter().map(|(name, ..)| name)
}

pub enum Asked {
    /// A run of the dynamic table of this name.
    Refresh(String),
    Operation(Operation),
}

/// `None` unless `name` is a built-in operation.
pub fn parse(name: &str, arguments: &Map<String, Json>) -> Option<Result<Asked>> {
    let (_, needed, optional) = SIGNATURES.into_iter().find(|(known, ..)| *known == name)?;
    let known = || needed.iter().chain(optional).copied();
    let given = |key: &str| arguments.get(key).filter(|it| !it.is_null()).map(config::text);
    let usage = known().map(|key| format!("{key}: ...")).collect::<Vec<_>>().join(", ");
    let misused = |message| Diagnostic::error(message).hint(format!("pass --args '{{{usage}}}'"));
    if let Some(key) = arguments.keys().find(|key| known().all(|known| known != *key)) {
        return Some(Err(misused(format!("`{name}` has no argument `{key}`"))));
    }
    if let Some(key) = needed.iter().find(|key| given(key).is_none()) {
        return Some(Err(misused(format!("`{name}` needs `{key}`"))));
    }
    let first = needed.first().and_then(|key| given(key)).unwrap_or_default();
    Some(Ok(Asked::Operation(match name {
        "refresh_dynamic_table" => return Some(Ok(Asked::Refresh(first))),
        "optimize_table" => Operation::Optimize { relation: first, condition: given("where") },
        "undrop" => Operation::Undrop { relation: first },
        "drop_object" => Operation::Drop { relation: first, kind: given("type") },
        "restore_table" => match given("version").and_then(|number| number.parse().ok()) {
            Some(version) => Operation::Restore { relation: first, version },
            None => return Some(Err(misused("`version` must be a whole number".to_owned()))),
        },
        "show_tables_history" => Operation::ShowHistory { schema: given("schema") },
        _ => Operation::UsePool { name: first },
    })))
}

/// Says what was done.
pub fn perform(cx: &NodeContext, operation: &Operation) -> Result<String> {
    let (project, session) = (cx.project(), cx.session());
    let table = |text: &str| project.find_table(text).map(|(table, _)| table);
    Ok(match operation {
        Operation::Optimize { relation, condition } => {
            lakehouse::optimize(session, &table(relation)?, condition.as_deref())?
        }
        Operation::Drop { relation, kind } => drop_object(cx, &table(relation)?, kind.as_deref())?,
        Operation::Undrop { relation } => undrop(cx, &table(relation)?)?,
        Operation::Restore { relation, version } => restore(cx, &table(relation)?, *version)?,
        Operation::ShowHistory { schema } => history(cx, schema.as_deref())?,
        Operation::UsePool { name } => use_pool(cx, name)?,
    })
}

pub fn dynamic_table(project: &Project, name: &str) -> Result<NodeIndex> {
    let found = project.indices(|node| node.is_stored() && node.label() == name).next();
    match found.map(|index| (index, &project.nodes[index])) {
        Some((index, node)) if node.is_dynamic_table() => Ok(index),
        Some((_, node)) => Err(Diagnostic::error(format!(
            "`{name}` is not a dynamic table: it is materialized as {}",
            node.materialized()
        ))),
        None => {
            let known = project.nodes.iter().filter(|node| node.is_dynamic_table());
            Err(Diagnostic::error(format!("there is no model named `{name}`"))
                .suggest(name, known.map(|node| &*node.name)))
        }
    }
}

fn drop_object(cx: &NodeContext, root: &Relation, wanted: Option<&str>) -> Result<String> {
    let (project, session) = (cx.project(), cx.session());
    let Some(kind) = session.kind_of(root)? else {
        return Ok(format!("there is no {root} to drop"));
    };
    if let Some(wanted) = wanted.map(|it| it.trim().to_lowercase().replace(' ', "_"))
        && wanted != kind.as_str()
    {
        // A dynamic table is a table to the engine, and so may a materialized view be.
        let record = ledger::read(&project.globals, session)?.remove(&root.key());
        if kind != RelationKind::Table || record.is_none_or(|it| it.materialized != wanted) {
            return Err(Diagnostic::error(format!(
                "{root} is a {kind}, and not of type `{wanted}`"
            ))
            .hint("nothing was dropped: check its name and its `type`"));
        }
    }
    let tables = family(session, root, owner(project, root))?;
    let rescued = Rescued::before_drop(project, session, root)?;
    let is_kept = rescued.is_some();
    let dropped = session.atomically(|| {
        tables.iter().rev().try_for_each(|table| {
            let Some(listed) = session.find(table)? else { return Ok(()) };
            Ok(session.execute(&format!("drop {} {}", listed.kind, listed.relation))?)
        })
    });
    if let Err(error) = dropped {
        if let Some(rescued) = rescued {
            rescued.undo_if_spared(session);
        }
        return Err(error);
    }
    tables.iter().for_each(|table| session.catalog.remove(table));
    keep::sweep(session, root)?;
    let kept = if is_kept { "`undrop` brings it back" } else { "its `time_travel` keeps nothing" };
    Ok(format!("dropped {root}; {kept}"))
}

fn undrop(cx: &NodeContext, root: &Relation) -> Result<String> {
    let history = History::of(cx.session(), root)?;
    let latest = history.versions().next_back().map(|version| version.number);
    if cx.session().kind_of(root)?.is_some() {
        let hint = latest.map(|_| "`restore_table` puts one of its kept versions in its place");
        let error = Diagnostic::error(format!("{root} exists, so there is nothing to undrop"));
        return Err(hint.into_iter().fold(error, Diagnostic::hint));
    }
    let latest = latest.ok_or_else(|| {
        Diagnostic::error(format!("nothing is kept of {root}"))
            .hint("`show_tables_history` lists what is")
    })?;
    let mut told = restore(cx, root, latest)?;
    // The rows are back, whichever of these fail: a default's sequence may have gone, say.
    for statement in &history.numbered(latest)?.fittings {
        if let Err(error) = cx.session().execute(statement) {
            told += &format!("\nit is without `{statement}`: {}", error.message);
        }
    }
    Ok(told)
}

/// A loaded table comes back with its child tables and its cursors.
fn restore(cx: &NodeContext, root: &Relation, number: u32) -> Result<String> {
    let (project, session) = (cx.project(), cx.session());
    let node = owner(project, root);
    let history = History::of(session, root)?;
    let version = history.numbered(number)?;
    let mut children = Vec::new();
    if let Some(load) = node.and_then(|node| node.load()) {
        children = History::all(session, root)?;
        children.retain(|History { relation, .. }| {
            load.names_child(relation.identifier()) && owner(project, relation).is_none()
        });
    }
    let is_tracked = node.is_some_and(|node| node.keeps_versions());
    let cause = if is_tracked { Cause::Found } else { Cause::BeforeRestore };
    let present = family(session, root, node)?;
    let replaced = keep_family(project, session, root, node, cause, None)?;

    let mut restored = Vec::new();
    session.atomically(|| {
        restored.push((root, keep::put_back(session, &history, version)?));
        for child in &children {
            if let Some(then) = child.versions().rfind(|it| it.since <= version.since) {
                restored.push((&child.relation, keep::put_back(session, child, then)?));
            }
        }
        for later in
            present.iter().filter(|it| restored.iter().all(|(had, _)| had.key() != it.key()))
        {
            session.execute(&format!("delete from {later}"))?;
        }
        node.map_or(Ok(()), |it| ingest::restore_state(session, it, version.load_state.as_deref()))
    })?;
    restored.into_iter().for_each(|(table, kind)| session.catalog.record(table, kind));

    if is_tracked {
        keep_family(project, session, root, node, Cause::Restore, None)?;
    }
    // With no fingerprint it counts as stale, since its code may give other rows.
    if let Some(record) = ledger::read(&project.globals, session)?.remove(&root.key()) {
        let built_at = jiff::Timestamp::now().as_microsecond();
        let record = Record { fingerprint: String::new(), built_at, ..record };
        ledger::write(&project.globals, session, &[(root.clone(), record)])?;
    }
    keep::sweep(session, root)?;
    refresh_materialized_views(cx);
    let kept = if replaced { "; what it replaced is kept" } else { "" };
    Ok(format!("restored version {number} of {root}{kept}"))
}

fn history(cx: &NodeContext, schema: Option<&str>) -> Result<String> {
    let (project, session) = (cx.project(), cx.session());
    let histories = match schema {
        Some(schema) => {
            let (home, _) = project.globals.target().warehouse.home();
            let (database, schema) = schema.split_once('.').unwrap_or((home, schema));
            History::all(session, &Relation::new(database, schema, ""))?
        }
        None => History::of_project(project, session)?,
    };
    let column = |name: &str| Column { name: name.to_owned(), data_type: String::new() };
    let columns = ["table", "version", "since", "rows", "why", "kept until"].map(column).to_vec();
    let mut listing = Table { columns, rows: Vec::new() };
    for history in histories {
        let name = history.relation.parts[1..].join(".");
        listing.rows.extend(history.versions().map(|version| history_row(&name, version)));
        if history.has_expired_versions() {
            history.save(session, |_| false)?;
        }
    }
    Ok(match listing.rows.is_empty() {
        true => format!("no versions are kept in {}", schema.unwrap_or("this project's schemas")),
        false => aligned(&listing).trim_end().to_owned(),
    })
}

fn history_row(name: &str, version: &Version) -> Vec<Cell> {
    let cells = [
        name.to_owned(),
        version.number.to_string(),
        local_time(version.since),
        version.rows().map_or("a view".to_owned(), |rows| rows.to_string()),
        version.cause.as_str().to_owned(),
        version.expires.map_or("it changes".to_owned(), |at| local_time(at)[..16].to_owned()),
    ];
    cells.map(Cell::Text).to_vec()
}

fn use_pool(cx: &NodeContext, name: &str) -> Result<String> {
    let (project, pools) = (cx.project(), &cx.project().globals.target().pools);
    if name.eq_ignore_ascii_case("default") && pools.find(name).is_err() {
        pools::choose(project, None)?;
        return Ok("nodes that name no vcluster run as the profile says".to_owned());
    }
    let (name, pool) = pools.find(name)?;
    lakehouse::enter_pool(cx.invocation(), cx.session(), name, pool)?;
    pools::choose(project, Some(name))?;
    Ok(format!("nodes that name no vcluster now run on `{name}`, until you use `default`"))
}

//! The steps that all materializations share: hooks, one transaction, and replacing a relation.

use std::sync::Arc;

use super::staged::Staged;
use super::{Outcome, Verdict};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::RelationValue;
use crate::project::{Materialization, Node};
use crate::sql::{self, Effect};
use crate::template::{Value, from_json};
use crate::warehouse::{Column, Relation, RelationKind, SqlError};

pub fn value(relation: &Relation, kind: RelationKind) -> Value {
    RelationValue::new(relation.clone(), Some(kind)).into()
}

/// The node's SQL, which is about to be wrapped in a statement of ours.
pub fn compile_query(cx: &NodeContext) -> Result<Arc<str>> {
    let compiled = cx.compile()?;
    let at_node = |error: Diagnostic| error.at(&cx.node().location());
    if sql::effect(&compiled.sql) == Effect::Nothing {
        return Err(at_node(
            Diagnostic::error(format!("`{}` has no SQL", cx.node().name)).hint("write a `select`"),
        ));
    }
    // A second statement would run outside our own.
    if let Some(position) = sql::first_semicolon(&compiled.sql) {
        let message = "a model is one `select`, with no semicolon".to_owned();
        let hint = Some("remove the `;`, and move any other statement into a hook".to_owned());
        return Err(cx.explain(&compiled.sql, SqlError { message, hint, position: Some(position) }));
    }
    Ok(Arc::clone(&compiled.sql))
}

/// Runs `write` in one transaction with the node's hooks and comments.
pub fn with_hooks<T>(
    cx: &NodeContext,
    kind: RelationKind,
    write: impl FnOnce() -> Result<T>,
) -> Result<T> {
    with_some_hooks(cx, kind, (true, true), write)
}

pub fn with_some_hooks<T>(
    cx: &NodeContext,
    kind: RelationKind,
    (pre, post): (bool, bool),
    write: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let (node, session) = (cx.node(), cx.session());
    let hooks = |wanted: bool, key, in_transaction| {
        if wanted { cx.run_hooks(key, in_transaction) } else { Ok(()) }
    };
    hooks(pre, "pre-hook", false)?;
    // They come after the hooks, which would fail to make what is there already.
    let mut additions = String::new();
    let has_late_hooks = post && node.config.hooks("post-hook").any(|hook| !hook.transaction);
    let written = session.atomically(|| {
        hooks(pre, "pre-hook", true)?;
        additions = session.additions(&node.relation)?;
        let written = write()?;
        let this = value(&node.relation, kind);
        if node.config.has("grants") {
            cx.macro_sql("apply_grants", &[this.clone(), from_json(node.config.get("grants"))])?;
        }
        if node.config.has("persist_docs") {
            session.trusting(|| {
                cx.macro_sql("persist_docs", &[this, cx.context.callable("model")?])
            })?;
        }
        hooks(post, "post-hook", true)?;
        if !has_late_hooks {
            session.add_again(&node.relation, &std::mem::take(&mut additions))?;
        }
        Ok(written)
    })?;
    session.catalog.record(&node.relation, kind);
    let late = hooks(post, "post-hook", false);
    late.and(session.add_again(&node.relation, &additions)).map(|()| written)
}

/// Builds a plain view or table. Gives a table's row count.
pub fn build_plain(cx: &NodeContext, kind: RelationKind) -> Result<Option<u64>> {
    const EXTRAS: [&str; 6] =
        ["pre-hook", "post-hook", "sql_header", "persist_docs", "grants", "indexes"];
    let (node, sql) = (cx.node(), compile_query(cx)?);
    // Most models are one statement, which is atomic by itself and needs no look at the catalog.
    let is_alone = cx.session().is_pristine() && !EXTRAS.iter().any(|key| node.config.has(key));
    if is_alone && is_one_step(cx, kind) && !cx.session().dialect.binds_views {
        match create(cx, &node.relation, kind, &sql) {
            Err(_)
                if cx
                    .session()
                    .kind_of(&node.relation)?
                    .is_some_and(|existing| existing != kind) => {}
            created => {
                return created.inspect(|_| cx.session().catalog.record(&node.relation, kind));
            }
        }
    }
    with_hooks(cx, kind, || replace(cx, kind, &sql))
}

fn creating_macro(kind: RelationKind) -> &'static str {
    match kind {
        RelationKind::Table => "create_table_as",
        RelationKind::View | RelationKind::MaterializedView => "create_view_as",
    }
}

/// Whether [`create`] is a single `create or replace`.
fn is_one_step(cx: &NodeContext, kind: RelationKind) -> bool {
    (kind != RelationKind::Table || cx.session().dialect.replaces_tables)
        && !cx.project().globals.is_overridden(creating_macro(kind))
        && !cx.node().config.enforces_contract()
}

fn creating_sql(
    cx: &NodeContext,
    name: &Relation,
    kind: RelationKind,
    query: &str,
) -> Result<String> {
    let temporary = (kind == RelationKind::Table).then_some(Value::from(false));
    let args: Vec<_> = temporary.into_iter().chain([value(name, kind), query.into()]).collect();
    cx.macro_sql(creating_macro(kind), &args)
}

/// Gives a table's row count.
fn create(
    cx: &NodeContext,
    name: &Relation,
    kind: RelationKind,
    query: &str,
) -> Result<Option<u64>> {
    let make = |query: &str| {
        let sql = creating_sql(cx, name, kind, query)?;
        match kind {
            RelationKind::Table => cx.fill(&sql, name),
            _ => cx.execute(&sql).map(|()| None),
        }
    };
    let rows = super::lakehouse::laid_out(cx, name, query, make)?;
    if kind == RelationKind::Table && cx.node().config.has("indexes") {
        cx.session().trusting(|| cx.macro_sql("create_indexes", &[value(name, kind)]))?;
    }
    Ok(rows)
}

/// Makes the node's relation hold `query`, whatever stood there before. Gives a table's row count.
pub fn replace(cx: &NodeContext, kind: RelationKind, query: &str) -> Result<Option<u64>> {
    let (session, relation) = (cx.session(), &cx.node().relation);
    let (dialect, existing, in_one_step) =
        (session.dialect, session.kind_of(relation)?, is_one_step(cx, kind));
    let is_table = kind == RelationKind::Table;
    if in_one_step && existing.is_none_or(|existing| existing == kind) {
        // A view that others are bound to can be replaced only if it keeps its columns.
        if !dialect.binds_views {
            clear_the_way(cx, Some(kind))?;
            return create(cx, relation, kind, query);
        } else if session.replace_view(relation, &creating_sql(cx, relation, kind, query)?)? {
            return Ok(None);
        }
    }
    // Readers wait from the moment that the old table is dropped, so a new one is filled first.
    let has_readers = dialect.binds_views && is_table && existing.is_some();
    // The names of a contract's constraints are taken for as long as the old table stands.
    if !dialect.has_transactions || has_readers && !cx.node().config.enforces_contract() {
        let staged = Staged::beside(cx, kind);
        let rows = create(cx, &staged.relation, kind, query)?;
        if is_table {
            return staged.swap_in().map(|()| rows);
        }
        // Not every metastore can rename a view over a table's folder. This one was only a trial.
        staged.discard()?;
    }
    let reads_itself = is_table && query.contains(&relation.to_string());
    let staged = (has_readers || reads_itself).then(|| Staged::new(cx, query)).transpose()?;
    let query =
        staged.as_ref().map_or(query.to_owned(), |it| format!("select * from {}", it.relation));
    let rows = in_its_place(cx, || create(cx, relation, kind, &query))?;
    staged.map(Staged::discard).transpose().map(|_| rows)
}

/// Drops what stands under the node's name, has `create` make something else, and keeps the views
/// that read it.
pub fn in_its_place<T>(cx: &NodeContext, create: impl FnOnce() -> Result<T>) -> Result<T> {
    if !cx.session().dialect.binds_views {
        return clear_the_way(cx, None).and_then(|()| create());
    }
    cx.session().recreate(&cx.node().relation, &|view| cx.invocation().builds(view), create)
}

/// Where views are not bound, drops what stands under the node's name, unless a `create or replace`
/// of this kind will do.
pub fn clear_the_way(cx: &NodeContext, replacing: Option<RelationKind>) -> Result<()> {
    let relation = &cx.node().relation;
    let Some(existing) = cx.session().kind_of(relation)? else { return Ok(()) };
    if existing == RelationKind::Table && is_foreign_key_target(cx) {
        release_foreign_keys(cx, relation)?;
    }
    if replacing != Some(existing) {
        cx.execute(&format!("drop {existing} if exists {relation}"))?;
    }
    Ok(())
}

fn is_foreign_key_target(cx: &NodeContext) -> bool {
    cx.node()
        .constraints()
        .any(|constraint| matches!(constraint.kind.as_str(), "primary_key" | "unique"))
}

/// A table cannot be replaced while foreign keys point at it. The tables that hold them keep their
/// rows but lose their constraints, until this same run rebuilds them.
pub fn release_foreign_keys(cx: &NodeContext, relation: &Relation) -> Result<()> {
    let (project, invocation) = (cx.project(), cx.invocation());
    for holder in cx.session().with(|connection| connection.referencing(relation))? {
        let is_rebuilt = |node: &Node| {
            let from_scratch =
                node.config.flag("full_refresh").unwrap_or(invocation.flags.full_refresh);
            // The user's materialization is replacing this table unasked, so it does that to all.
            let own = cx.node().materialized();
            let is_alike = matches!(node.materialization(), Materialization::Custom(it) if it == own)
                && cx.node().config.flag("full_refresh") != Some(true);
            node.relation.key() == holder.key()
                && (node.materialization() == Materialization::Table || is_alike || from_scratch)
        };
        if !invocation.selected.iter().any(|index| is_rebuilt(&project.nodes[*index])) {
            return Err(Diagnostic::error(format!(
                "{relation} cannot be replaced while a foreign key of {holder} points at it"
            ))
            .hint("select that model too, with `--full-refresh` if it is incremental"));
        }
        let staged = Staged::verbatim(cx, "__dbt_referencing", &format!("select * from {holder}"))?;
        cx.execute(&format!(
            "drop table {holder}; create table {holder} as select * from {}",
            staged.relation
        ))?;
        staged.discard()?;
    }
    Ok(())
}

pub fn columns_of(cx: &NodeContext, relation: &Relation) -> Result<Vec<Column>> {
    describe(cx, &format!("select * from {relation}"))
}

pub fn describe(cx: &NodeContext, query: &str) -> Result<Vec<Column>> {
    cx.session()
        .with(|connection| connection.describe(query))
        .map_err(|error| cx.explain(query, error))
}

/// `dabble clone`: a view of where an earlier invocation built the node.
pub fn clone_from(cx: &NodeContext, original: Option<Relation>) -> Result<Outcome> {
    let relation = &cx.node().relation;
    let left_alone =
        |why: &str| Ok(Outcome { message: Some(why.to_owned()), ..Outcome::of(Verdict::Success) });
    match original {
        None => left_alone("not in the state to clone from"),
        Some(original) if original.key() == relation.key() => left_alone("is its own original"),
        Some(_)
            if cx.session().kind_of(relation)?.is_some() && !cx.invocation().flags.full_refresh =>
        {
            left_alone("already exists")
        }
        Some(original) => {
            let create = format!("create view {relation} as select * from {original}");
            // Without a transaction, a missing original must be found out before anything is
            // dropped.
            columns_of(cx, &original)?;
            cx.session().atomically(|| in_its_place(cx, || cx.execute(&create)))?;
            cx.session().catalog.record(relation, RelationKind::View);
            Ok(Outcome::default())
        }
    }
}

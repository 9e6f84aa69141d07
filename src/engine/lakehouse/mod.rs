//! Where runs and commands meet versions, pools and the built-in operations.

pub mod keeping;
pub mod operations;
pub mod pools;
pub mod schedule;

use std::collections::BTreeSet;

use super::database::Database;
use crate::compile::{Message, NodeContext, Overrides};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::{Materialization, NodeIndex, Project};
use crate::sql::{self, Effect};
use crate::transform;
use crate::warehouse::Cancel;

/// Does `work`, which runs and commits SQL that the user typed. What that drops is kept first, what
/// it changes gets a version, and materialized views follow.
pub fn around_statements<T>(
    cx: &NodeContext,
    statements: &str,
    work: impl FnOnce() -> Result<T>,
) -> Result<T> {
    if sql::effect(statements) <= Effect::Reads || cx.session().admit(statements).is_err() {
        return work();
    }
    let lower = statements.to_lowercase();
    let mut named: Vec<_> = cx.project().nodes.iter().filter(|it| it.keeps_versions()).collect();
    named.retain(|node| lower.contains(&node.relation.identifier().to_lowercase()));
    let value = keeping::with_versions(cx, &named, || {
        // Last of all, since it ends the present version of what it keeps.
        keeping::around_drops(cx, statements, work)
    })?;
    refresh_materialized_views(cx);
    Ok(value)
}

/// Adds to a run the stored materialized views that it would otherwise leave behind.
pub fn add_materialized_views(
    project: &Project,
    database: &Database,
    cancel: &Cancel,
    steps: &mut BTreeSet<NodeIndex>,
) -> Result<()> {
    let views = project.materialized_views_after(steps);
    if !views.is_empty() {
        let session = database.session(cancel)?;
        for view in views {
            steps.extend(session.kind_of(&project.nodes[view].relation)?.map(|_| view));
        }
    }
    Ok(())
}

/// Refreshes those that the engine does not, after a write to who knows what.
pub fn refresh_materialized_views(cx: &NodeContext) {
    let (project, session) = (cx.project(), cx.session());
    if session.dialect.lakehouse().has_materialized_views() {
        return;
    }
    for index in project.graph.order() {
        let node = &project.nodes[*index];
        if node.materialization() == Materialization::MaterializedView
            && project.fault(*index).is_none()
            && session.kind_of(&node.relation).is_ok_and(|kind| kind.is_some())
            && let Err(error) = transform::build(&cx.beside(node, Overrides::default()))
        {
            warn(
                cx,
                error.note(format!("so the materialized view `{}` is out of date", node.name)),
            );
        }
    }
}

fn warn(cx: &NodeContext, problem: Diagnostic) {
    if !cx.session().cancel.is_cancelled() {
        let warning = problem.into_warning();
        (cx.invocation().say)(Message::Warning(warning));
    }
}

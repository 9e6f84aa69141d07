//! Materialized views: the engine's own, or else a dynamic table with no schedule.

use crate::compile::NodeContext;
use crate::compile::lakehouse::Note;
use crate::diagnostic::Result;
use crate::project::md5;
use crate::transform::{Outcome, store};
use crate::warehouse::Listed;
use crate::warehouse::RelationKind::MaterializedView;

pub fn build(cx: &NodeContext) -> Result<Outcome> {
    let (node, session) = (cx.node(), cx.session());
    if !session.dialect.lakehouse().has_materialized_views() {
        return super::refresh(cx);
    }
    let (view, query) = (&node.relation, store::compile_query(cx)?);
    session.commit()?;
    let mut note = Note::<String>::read(session, "view", view)?;
    note.prepare(session)?;
    store::with_hooks(cx, MaterializedView, || {
        // A `*` was spelt out when the view was made, so the same SQL may now mean other columns.
        let columns = store::describe(cx, &query)?;
        let definition = md5(&format!("{query}{columns:?}{:?}", node.config.get("indexes")));
        let is_there = session.kind_of(view)? == Some(MaterializedView);
        let is_current = is_there && note.value == definition && !cx.is_full_refresh()?;
        if !is_current {
            let staged = session.dialect.suffixed(view, "__dbt_tmp");
            cx.execute(&format!("drop materialized view if exists {staged}"))?;
            cx.execute(&session.dialect.lakehouse().create_materialized_view(&staged, &query))?;
            let staged = Listed { relation: staged, kind: MaterializedView };
            session.swap_in(&staged, view, &|other| cx.invocation().builds(other))?;
            let this = [store::value(view, MaterializedView)];
            session.trusting(|| cx.macro_sql("create_indexes", &this))?;
            note.value = definition;
            note.write(session)?;
        } else {
            cx.execute(&format!("refresh materialized view {view}"))?;
        }
        let message = if is_current { "refreshed" } else { "created" };
        Ok(Outcome { message: Some(message.to_owned()), ..Outcome::default() })
    })
}

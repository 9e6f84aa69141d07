//! The stored tables behind a query, found by looking through the views that it reads.

use crate::compile::NodeContext;
use crate::sql::{self, Chain, Name};
use crate::warehouse::{Column, Relation, RelationKind};

/// Views deeper than this are measured by their rows, which also ends any cycle.
const DEEPEST_VIEW: usize = 32;

#[derive(Default)]
pub struct Inputs {
    /// Each one's name as it was written, and its columns.
    pub tables: Vec<(String, Vec<Column>)>,
    /// The name and the query of each view that was looked through.
    pub views: Vec<(String, String)>,
}

impl Inputs {
    /// Fails with the reason why the query's result may change while its inputs do not.
    pub fn of(cx: &NodeContext, query: &str) -> Result<Self, String> {
        let mut inputs = Self::default();
        inputs.gather(cx, sql::inputs(query)?, 0).map(|()| inputs)
    }

    fn gather(&mut self, cx: &NodeContext, names: Vec<Name>, depth: usize) -> Result<(), String> {
        for name in names {
            let known = self.tables.iter().map(|it| &it.0).chain(self.views.iter().map(|it| &it.0));
            if known.into_iter().any(|known| *known == name.written) {
                continue;
            }
            match view(cx, &name).filter(|_| depth < DEEPEST_VIEW) {
                Some((query, reads)) => {
                    self.views.push((name.written, query));
                    self.gather(cx, reads, depth + 1)?;
                }
                None => {
                    let columns = cx
                        .session()
                        .columns_of(&name.written)
                        .map_err(|_| format!("{} could not be looked at", name.written))?;
                    self.tables.push((name.written, columns));
                }
            }
        }
        Ok(())
    }

    /// The query with its views written out, as selects piled on the one table that it reads.
    pub fn chain(&self, query: &str) -> Result<Chain, String> {
        let mut chain = Chain::of(query)?;
        for _ in &self.views {
            let view = self.views.iter().find(|(name, _)| *name == chain.base.written);
            let Some((name, query)) = view else { break };
            chain = Chain::of(&chain.over(query)).map_err(|why| format!("{why} (in {name})"))?;
        }
        Ok(chain)
    }
}

/// A view's query and what that reads, if those names mean the same outside the view.
fn view(cx: &NodeContext, name: &Name) -> Option<(String, Vec<Name>)> {
    let (session, (home, _)) = (cx.session(), cx.project().globals.target().warehouse.home());
    let relation = match &name.parts[..] {
        [schema, table] => Relation::new(home, schema, table),
        [database, schema, table] if database == home => Relation::new(database, schema, table),
        _ => return None,
    };
    let listed = session.find(&relation).ok()?.filter(|it| it.kind == RelationKind::View)?;
    let lakehouse = session.dialect.lakehouse();
    let query = session.with(|it| lakehouse.view_query(it, &listed.relation)).ok()??;
    let reads = sql::inputs(&query).ok()?;
    reads.iter().all(|name| name.parts.len() > 1).then_some((query, reads))
}

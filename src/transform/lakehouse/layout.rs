//! Lays a new table out as its model asks.

use std::borrow::Cow;

use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::transform::store;
use crate::warehouse::lakehouse::Layout;
use crate::warehouse::{Relation, quote_identifier};

/// Has `create` make `table` from the query, with its rows in order, and then partitions it.
pub fn laid_out<T>(
    cx: &NodeContext,
    table: &Relation,
    query: &str,
    create: impl FnOnce(&str) -> Result<T>,
) -> Result<T> {
    let Some(layout) = cx.node().layout() else { return create(query) };
    let (layout, lakehouse) = (spelt_as_in(cx, layout, query)?, cx.session().dialect.lakehouse());
    let order: Vec<_> = lakehouse.sort_key(&layout).iter().map(|it| quote_identifier(it)).collect();
    let sorted: Cow<_> = match order.join(", ").as_str() {
        "" => query.into(),
        order => format!("select * from (\n{query}\n) as unsorted order by {order}").into(),
    };
    let created = create(&sorted)?;
    cx.session().with(|connection| lakehouse.partition(connection, table, &layout))?;
    Ok(created)
}

/// Gives each column the letter case that the query does.
fn spelt_as_in(cx: &NodeContext, mut layout: Layout, query: &str) -> Result<Layout> {
    // Its query may need what its header sets up.
    if cx.node().config.has("sql_header") {
        return Ok(layout);
    }
    let columns = store::describe(cx, query)?;
    let keys = layout.partition_by.iter_mut().map(|key| ("partition_by", &mut key.column));
    for (setting, name) in keys.chain(layout.clustered_by.iter_mut().map(|it| ("clustered_by", it)))
    {
        let found = columns.iter().find(|column| column.is_named(name.trim_matches(['"', '`'])));
        *name = found.map(|column| column.name.clone()).ok_or_else(|| {
            Diagnostic::error(format!(
                "`{setting}` names `{name}`, which is no column of the model"
            ))
            .at(&cx.node().locate(setting))
            .suggest(name, columns.iter().map(|column| column.name.as_str()))
        })?;
    }
    Ok(layout)
}

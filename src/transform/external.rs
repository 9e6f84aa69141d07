//! External models: the rows go to files, and a view reads them back.

use std::path::Path;

use super::Outcome;
use super::staged::Staged;
use super::store;
use crate::compile::NodeContext;
use crate::compile::external::files_of;
use crate::diagnostic::{Diagnostic, Result};
use crate::warehouse::{RelationKind, quote_identifier};

pub fn build(cx: &NodeContext) -> Result<Outcome> {
    if !cx.session().dialect.reading.is_duckdb() {
        return Err(Diagnostic::error("an `external` model needs a DuckDB target")
            .hint("use `materialized='external' if target.type == 'duckdb' else 'table'`"));
    }
    let sql = store::compile_query(cx)?;
    let files = files_of(cx.node(), &cx.context)?;
    if let Some(folder) =
        Path::new(&files.location).parent().filter(|_| !files.location.contains("://"))
    {
        std::fs::create_dir_all(folder).map_err(|error| Diagnostic::io("create", folder, error))?;
    }
    store::with_hooks(cx, RelationKind::View, || {
        // A file cannot be rolled back, so it is touched only once the query has succeeded.
        let staged = Staged::new(cx, &sql)?;
        cx.execute(&files.write_sql(&staged.relation.to_string()))?;
        let query = if staged.rows == Some(0) && !files.keeps_columns() {
            let columns = store::columns_of(cx, &staged.relation)?.into_iter();
            let nulls = columns.map(|column| {
                format!("cast(null as {}) as {}", column.data_type, quote_identifier(&column.name))
            });
            format!("select {} where false", nulls.collect::<Vec<_>>().join(", "))
        } else {
            files.read_sql()
        };
        store::clear_the_way(cx, Some(RelationKind::View))?;
        cx.execute(&format!("create or replace view {} as {query}", cx.node().relation))?;
        let rows = staged.rows;
        staged.discard().map(|()| Outcome::built(rows))
    })
}

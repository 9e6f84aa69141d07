//! SQL assets: a script's statements in one transaction.

use std::sync::Arc;

use super::Outcome;
use crate::compile::{NodeContext, Overrides, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::dabble_yml::Asset;
use crate::sql;
use crate::warehouse::SqlError;

pub fn run(cx: &NodeContext) -> Result<Outcome> {
    let Some(detail) = cx.node().asset() else { return Ok(Outcome::default()) };
    let overrides = Overrides { code: detail.sql.clone(), ..Overrides::default() };
    let (cx, session) = (cx.beside(cx.node(), overrides), cx.session());
    session.atomically(|| {
        let script = Arc::clone(&cx.compile()?.sql);
        for span in sql::statement_spans(&script) {
            execute(session, &script[span.clone()]).map_err(|error| {
                let position = Some(span.start + error.position.unwrap_or(0));
                cx.explain(&script, SqlError { position, ..error })
            })?;
        }
        require_products(&detail.asset, session)
    })?;
    Ok(Outcome::default())
}

fn execute(session: &Session, statement: &str) -> Result<(), SqlError> {
    if ["rollback", "abort"].iter().any(|word| sql::starts_with(statement, word)) {
        return Err(SqlError::new("a script is one transaction, which it cannot roll back"));
    }
    // A script that is also run by hand may bring its own `begin` and `commit`.
    if sql::leaves_transaction_open(statement).is_some() {
        return Ok(());
    }
    session.run_to_end(statement)
}

/// Fails unless the tables that an asset `produces` are there.
pub fn require_products(asset: &Asset, session: &Session) -> Result<()> {
    for table in &asset.produces {
        if session.kind_of(table)?.is_none() {
            return Err(Diagnostic::error(format!("`{}` did not produce {table}", asset.name))
                .at(&asset.location)
                .hint("correct the script, or `produces`"));
        }
    }
    Ok(())
}

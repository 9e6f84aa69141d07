//! Where a query spends its time.

use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
pub use crate::warehouse::Operator;

/// Runs a query, keeping none of its rows.
pub fn explain(session: &Session, query: &str) -> Result<Operator> {
    session.admit(query)?;
    let plan = session.read_only(|connection| session.dialect.reading.plan(connection, query))?;
    plan.ok_or_else(|| Diagnostic::error("the warehouse gave no plan for this query"))
}

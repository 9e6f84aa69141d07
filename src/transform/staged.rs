//! Rows held aside while a node is being built.

use super::store::value;
use crate::compile::NodeContext;
use crate::diagnostic::Result;
use crate::warehouse::{Listed, Relation, RelationKind, random_tag};

pub struct Staged<'a> {
    cx: &'a NodeContext,
    pub relation: Relation,
    kind: RelationKind,
    pub rows: Option<u64>,
    is_gone: bool,
}

impl<'a> Staged<'a> {
    /// Stages the node's own query, under its contract and its header.
    pub fn new(cx: &'a NodeContext, query: &str) -> Result<Self> {
        let staged = Self::temporary(cx, "__dbt_tmp");
        let args = [true.into(), value(&staged.relation, RelationKind::Table), query.into()];
        staged.filled_by(&cx.macro_sql("create_table_as", &args)?)
    }

    pub fn verbatim(cx: &'a NodeContext, suffix: &str, query: &str) -> Result<Self> {
        let staged = Self::temporary(cx, suffix);
        let temporary = if cx.session().dialect.has_temporary_tables { "temporary" } else { "" };
        let statement = format!("create {temporary} table {} as {query}", staged.relation);
        staged.filled_by(&statement)
    }

    /// A name beside the node's that no other run is using, for the caller to create.
    pub fn beside(cx: &'a NodeContext, kind: RelationKind) -> Self {
        let unique = format!("__dbt_tmp_{}", random_tag(8));
        let relation = cx.session().dialect.suffixed(&cx.node().relation, &unique);
        Self { cx, relation, kind, rows: None, is_gone: false }
    }

    fn temporary(cx: &'a NodeContext, suffix: &str) -> Self {
        let (dialect, kind) = (cx.session().dialect, RelationKind::Table);
        if !dialect.has_temporary_tables {
            return Self::beside(cx, kind);
        }
        let bare = Relation::new("", "", cx.node().relation.identifier());
        Self { cx, relation: dialect.suffixed(&bare, suffix), kind, rows: None, is_gone: false }
    }

    fn filled_by(mut self, statement: &str) -> Result<Self> {
        self.rows = self.cx.fill(statement, &self.relation)?;
        let statistics =
            self.cx.macro_sql("gather_statistics_sql", &[value(&self.relation, self.kind)])?;
        if !statistics.is_empty() {
            self.cx.execute(&statistics)?;
        }
        Ok(self)
    }

    /// Makes what was created under a name from [`Staged::beside`] the node's relation.
    pub fn swap_in(mut self) -> Result<()> {
        let (cx, staged) = (self.cx, Listed { relation: self.relation.clone(), kind: self.kind });
        cx.session().swap_in(&staged, &cx.node().relation, &|view| cx.invocation().builds(view))?;
        self.is_gone = true;
        Ok(())
    }

    pub fn discard(mut self) -> Result<()> {
        self.cx.execute(&format!("drop {} {}", self.kind, self.relation))?;
        self.is_gone = true;
        Ok(())
    }
}

/// After a failure, a transaction takes it away by being rolled back.
impl Drop for Staged<'_> {
    fn drop(&mut self) {
        let session = self.cx.session();
        if !self.is_gone && !session.dialect.has_transactions {
            session.tidy(&format!("drop {} if exists {}", self.kind, self.relation));
        }
    }
}

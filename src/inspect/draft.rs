//! Text that has not been saved: what it compiles to, and what is wrong with it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Source;
use super::lineage::Lineage;
use crate::compile::{Compiled, Invocation, NodeContext, Overrides, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml;
use crate::project::{Node, NodeIndex, Project};
use crate::warehouse::embedded;
use crate::{sql, template};

/// A project and a connection, on which to compile and read.
pub struct Reader {
    invocation: Arc<Invocation>,
    pub session: Arc<Session>,
}

impl Reader {
    /// With it an incremental model gives all its rows, and a test whole failing rows.
    pub fn new(mut invocation: Invocation, session: Arc<Session>) -> Self {
        invocation.flags.store_failures = true;
        invocation.flags.full_refresh = true;
        Self { invocation: Arc::new(invocation), session }
    }

    pub fn project(&self) -> &Project {
        &self.invocation.project
    }

    pub fn context(&self, node: &Arc<Node>) -> NodeContext {
        NodeContext::new(&self.invocation, &self.session, node, Overrides::default())
    }

    /// A node that `node` reads, and that is not in the warehouse yet.
    pub fn missing_parent(&self, node: &Node) -> Result<Option<&Node>> {
        let project = self.project();
        let parents = node.references.iter().flat_map(|it| project.resolve(it, node.package()));
        for parent in parents.map(|index| &project.nodes[index]) {
            if parent.is_stored() && self.session.kind_of(&parent.relation)?.is_none() {
                return Ok(Some(parent));
            }
        }
        Ok(None)
    }

    /// The rows of a node's last statement, once those before it have proved sound. `None` if it
    /// is no query, and so can only be run.
    pub fn query(&self, compiled: &Arc<Compiled>) -> Result<Option<Source>> {
        let spans = sql::statement_spans(&compiled.sql);
        let nests = |it: &str| sql::is_subquery(it) && self.session.dialect.reading.nests(it);
        if !spans.iter().all(|span| nests(&compiled.sql[span.clone()])) {
            return Ok(None);
        }
        let mut sources = spans.into_iter().map(|it| Source::compiled(&self.session, compiled, it));
        sources.try_fold(None, |_, source| source.map(Some))
    }

    /// What a node's SQL gives now.
    pub fn rows_of(&self, node: &Arc<Node>) -> Result<Source> {
        let rows = self.query(&self.context(node).compile()?)?;
        rows.ok_or_else(|| Diagnostic::error(format!("the SQL of {} is not a query", node.label())))
    }

    /// Has the warehouse parse statements that may write, without binding or running them. Only
    /// DuckDB can.
    pub fn parse(&self, compiled: &Compiled) -> Result<()> {
        if !self.session.dialect.reading.is_duckdb() {
            return Ok(());
        }
        let error = self.session.with(|it| embedded::syntax_error(it, &compiled.sql))?;
        error.map_or(Ok(()), |error| Err(compiled.explain(&compiled.sql, error)))
    }
}

/// What an editor holds.
pub struct Draft<'a> {
    pub project: &'a Project,
    /// Its file, or any name for text that has none.
    pub path: &'a str,
    pub text: &'a str,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Checked {
    pub compiled: Option<Arc<str>>,
    pub problem: Option<Diagnostic>,
}

impl Draft<'_> {
    pub(super) fn is_yaml(&self) -> bool {
        self.path.ends_with(".yml") || self.path.ends_with(".yaml")
    }

    /// A node for `sql`, in which `this` means what it does in the draft's file. Locations in its
    /// diagnostics name `file`.
    pub fn node(&self, file: &str, sql: &str) -> Result<Arc<Node>> {
        let mut node = self.project.globals.inline_node(file, sql)?;
        if let Some(saved) = self.saved() {
            Arc::make_mut(&mut node).relation = self.project.nodes[saved].relation.clone();
        }
        Ok(node)
    }

    fn saved(&self) -> Option<NodeIndex> {
        self.project
            .indices(|node| node.resource.is_referable() && *node.file.path == *self.path)
            .next()
    }

    /// Fails with a warning if saving would take away a column that something uses.
    fn check_users(&self, reader: &Reader, node: &Arc<Node>) -> Result<()> {
        let broken =
            self.saved().and_then(|saved| Lineage::new(reader).broken_by(saved, node).ok());
        let loss = |(column, users): (String, BTreeSet<NodeIndex>)| {
            let users: Vec<_> =
                users.iter().map(|user| self.project.nodes[*user].label()).collect();
            format!("`{column}` is gone, but used by {}", users.join(", "))
        };
        let losses: Vec<_> = broken.into_iter().flatten().map(loss).collect();
        if losses.is_empty() { Ok(()) } else { Err(Diagnostic::warning(losses.join("; "))) }
    }

    /// Finds the first fault. SQL is bound to the warehouse, if there is one, but never run.
    pub fn check(&self, reader: impl FnOnce() -> Option<Reader>) -> Checked {
        let mut compiled = None;
        let problem = self.find_fault(reader, &mut compiled).err();
        Checked { compiled, problem }
    }

    fn find_fault(
        &self,
        reader: impl FnOnce() -> Option<Reader>,
        sql: &mut Option<Arc<str>>,
    ) -> Result<()> {
        if self.is_yaml() {
            return yaml::parse(&self.path.into(), self.text).map(drop);
        }
        // Macros and snapshots mean nothing until they are called or built.
        if !self.path.ends_with(".py")
            && !template::blocks(&self.path.into(), self.text)?.is_empty()
        {
            return Ok(());
        }
        let node = self.node(self.path, self.text)?;
        for reference in &node.references {
            let found = self.project.resolve(reference, node.package());
            found.map_err(|error| error.at(&node.locate(reference.name())))?;
        }
        let Some(reader) = (!node.is_python()).then(reader).flatten() else { return Ok(()) };
        let compiled = match reader.context(&node).compile() {
            Err(_) if reader.session.refused_a_write() => return Ok(()),
            compiled => compiled?,
        };
        *sql = Some(Arc::clone(&compiled.sql));
        if let Some(parent) = reader.missing_parent(&node)? {
            reader.parse(&compiled)?;
            let message = format!("{} is not built yet, so columns go unchecked", parent.label());
            return Err(Diagnostic::warning(message).at(&node.locate(&parent.name)));
        }
        match reader.query(&compiled)? {
            Some(_) => self.check_users(&reader, &node),
            None => reader.parse(&compiled),
        }
    }
}

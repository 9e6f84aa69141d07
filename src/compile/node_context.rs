//! One node within a run: rendering it, calling macros for it, and running its SQL.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use super::compiled::Fragment;
use super::invocation::Ephemeral;
use super::phase::Running;
use super::{Compiled, Invocation, Session, adapter, compiled, cte_name, lakehouse};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::{Context, Phase, RelationValue};
use crate::project::{Materialization, Node, NodeIndex, Project, TimeWindow};
use crate::template::{self, Args, Mode, Template, Value};
use crate::warehouse::{Relation, SqlError, Table};

/// How one rendering of a node departs from the usual.
#[derive(Clone, Default)]
pub struct Overrides {
    /// These win over macros and everything else.
    pub names: HashMap<String, Value>,
    /// Values for `var` and `env_var`, by function and name.
    pub variables: HashMap<(&'static str, String), Value>,
    /// Rendered in place of the node's own.
    pub code: Option<Arc<Template>>,
    pub batch: Option<TimeWindow>,
    /// For a unit test: all that `ref` and `source` may give.
    pub inputs: Option<HashMap<NodeIndex, RelationValue>>,
}

/// One node, ready to be compiled and to run SQL.
pub struct NodeContext {
    running: Arc<Running>,
    pub context: Arc<Context>,
}

impl NodeContext {
    pub fn new(
        invocation: &Arc<Invocation>,
        session: &Arc<Session>,
        node: &Arc<Node>,
        overrides: Overrides,
    ) -> Self {
        Self::over(Arc::new(Running::new(invocation, session, node, overrides)))
    }

    fn over(running: Arc<Running>) -> Self {
        let globals = &running.invocation.project.globals;
        Self { context: Context::new(globals, running.node.package(), running.clone()), running }
    }

    /// Another node, or this one again, in the same run and on the same connection.
    pub fn beside(&self, node: &Arc<Node>, overrides: Overrides) -> Self {
        Self::new(&self.running.invocation, self.session(), node, overrides)
    }

    /// Gives templates a function that hands this node back to Rust.
    pub fn define(
        &self,
        name: String,
        body: impl Fn(&Self, &Args) -> Result<Value> + Send + Sync + 'static,
    ) {
        // Weak, since the node's own context holds the function.
        let running = Arc::downgrade(&self.running);
        let function = template::function("materialization", move |args| {
            body(
                &Self::over(
                    running.upgrade().ok_or_else(|| Diagnostic::error("its node has finished"))?,
                ),
                &args,
            )
        });
        self.running.assign(name, function);
    }

    pub fn node(&self) -> &Arc<Node> {
        &self.running.node
    }

    pub fn invocation(&self) -> &Invocation {
        &self.running.invocation
    }

    pub fn project(&self) -> &Project {
        &self.invocation().project
    }

    pub fn session(&self) -> &Arc<Session> {
        &self.running.session
    }

    /// What `ref()` or `source()` gives for a node.
    pub fn relation_of(&self, node: NodeIndex) -> Result<RelationValue> {
        self.running.relation_of(node)
    }

    /// Has each stream give the rows of a table from now on, whatever else is pending.
    pub fn read_streams_from(&self, tables: HashMap<NodeIndex, Relation>) {
        *self.running.streams.lock() = tables;
    }

    pub fn compile(&self) -> Result<Arc<Compiled>> {
        self.compile_with(Vec::new())
    }

    /// Compiles the node behind the given common table expressions, and its ephemeral parents'.
    pub fn compile_with(&self, mut ctes: Vec<(String, String)>) -> Result<Arc<Compiled>> {
        let body = self.render()?;
        let mut fragments: Vec<_> =
            ctes.drain(..).map(|(name, sql)| (name, Fragment::generated(sql))).collect();
        let mut inlined = BTreeSet::new();
        for parent in self.running.ephemeral_parents() {
            self.inline(parent, &mut inlined, &mut fragments)
                .inspect_err(|_| self.running.blame_parent())?;
        }
        let compiled = Arc::new(Compiled::assemble(self.node().location(), &fragments, &body));
        self.running.set_compiled(&compiled);
        Ok(compiled)
    }

    /// The node's SQL, once it has been compiled.
    pub fn compiled(&self) -> Option<Arc<Compiled>> {
        self.running.compiled()
    }

    pub fn compiled_at(&self) -> Option<jiff::Timestamp> {
        self.running.compiled_at()
    }

    /// Whether compiling failed in an ephemeral parent, rather than in the node itself.
    pub fn parent_failed(&self) -> bool {
        self.running.parent_failed()
    }

    fn render(&self) -> Result<Fragment> {
        let node = self.node();
        let code = self.running.overrides.code.as_ref();
        if node.is_python() && code.is_none() {
            return Err(Diagnostic::error(format!(
                "`{}` is Python, which runs only when it is built",
                node.name
            ))
            .at(&node.location())
            .hint("build it to see its rows"));
        }
        match (node.generic_test(), code.or(node.code.as_ref())) {
            _ if node.materialization() == Materialization::Clone => {
                lakehouse::versions::clone_sql(self).map(Fragment::generated)
            }
            (Some(test), _) => {
                let subject =
                    self.relation_of(self.project().resolve(&test.subject, node.package())?)?;
                self.context
                    .render_generic_test(node, test, subject.into())
                    .map(Fragment::generated)
            }
            (None, Some(code)) => {
                let (sql, map) = code.render_mapped(&self.context.scope(), Mode::Run)?;
                let is_aliased = self.session().dialect.needs_subquery_alias;
                let sql = if is_aliased { compiled::without_spare_aliases(sql) } else { sql };
                Ok(Fragment { sql: sql.into(), map: Arc::new(map) })
            }
            (None, None) => Ok(Fragment::generated(String::new())),
        }
    }

    /// Adds an ephemeral model after those that it uses.
    fn inline(
        &self,
        index: NodeIndex,
        inlined: &mut BTreeSet<NodeIndex>,
        ctes: &mut Vec<(String, Fragment)>,
    ) -> Result<()> {
        if !inlined.insert(index) {
            return Ok(());
        }
        let (node, cache) = (&self.project().nodes[index], &self.invocation().ephemerals);
        if node.is_stream() {
            ctes.push((cte_name(node), Fragment::generated(self.running.changes(index)?)));
            return Ok(());
        }
        let known =
            cache.lock().get(&index).cloned().filter(|_| self.running.overrides.batch.is_none());
        let ephemeral = match known {
            Some(known) => known,
            None => {
                let batch = self.running.overrides.batch;
                let own = self.beside(node, Overrides { batch, ..Overrides::default() });
                let made = Arc::new(Ephemeral {
                    fragment: own.render()?,
                    uses: own.running.ephemeral_parents(),
                });
                if batch.is_none() {
                    cache.lock().insert(index, Arc::clone(&made));
                }
                made
            }
        };
        ephemeral.uses.iter().try_for_each(|used| self.inline(*used, inlined, ctes))?;
        ctes.push((cte_name(node), ephemeral.fragment.clone()));
        Ok(())
    }

    /// Calls a macro for its SQL. A fault in it is placed at the node, unless the user wrote it.
    pub fn macro_sql(&self, name: &str, args: &[Value]) -> Result<String> {
        self.call(&self.context.callable(name)?, args, &[]).map(|sql| template::to_text(&sql))
    }

    pub fn call(
        &self,
        callable: &Value,
        positional: &[Value],
        named: &[(&str, Value)],
    ) -> Result<Value> {
        template::call(callable, positional, named).map_err(|mut error| {
            error.location.take_if(|location| location.file.starts_with("<built-in>"));
            error.notes.retain(|note| !note.contains("<built-in>"));
            error.at(&self.node().location())
        })
    }

    pub fn call_adapter(&self, method: &str, args: &[Value]) -> Result<()> {
        adapter::call(&self.running, &self.context, method, &Args::new(method, args)).map(drop)
    }

    /// Runs a statement that dabble made, which may hold the node's SQL.
    pub fn execute(&self, statement: &str) -> Result<()> {
        self.session().execute(statement).map_err(|error| self.explain(statement, error))
    }

    /// The same, for its rows.
    pub fn query(&self, statement: &str) -> Result<Table> {
        self.session().query(statement).map_err(|error| self.explain(statement, error))
    }

    /// The same, for a statement that makes `table`. Gives its number of rows.
    pub fn fill(&self, statement: &str, table: &Relation) -> Result<Option<u64>> {
        let rows = self.session().with(|connection| connection.fill(statement, table));
        rows.map_err(|error| self.explain(statement, error))
    }

    /// Runs SQL that the user wrote, within the session's limits.
    pub fn run(&self, sql: &str, limit: usize) -> Result<Table> {
        self.session().run(sql, limit).map_err(|error| self.running.explain(sql, error))
    }

    /// The first rows that the node's SQL gives, storing nothing.
    pub fn preview(&self, limit: usize) -> Result<Table> {
        let compiled = self.compile()?;
        let header = self.node().config.text("sql_header").map(|header| format!("{header}\n"));
        self.run(&(header.unwrap_or_default() + &compiled.sql), limit)
    }

    /// Places an error from `statement` in the user's files.
    pub fn explain(&self, statement: &str, error: SqlError) -> Diagnostic {
        self.running.explain(statement, error)
    }

    /// Runs the `pre-hook` or `post-hook` statements that belong inside, or outside, the
    /// transaction.
    pub fn run_hooks(&self, key: &str, in_transaction: bool) -> Result<()> {
        self.running.run_hooks(&self.context, self.node().config.hooks(key), in_transaction)
    }

    /// What a `{% call statement(name) %}` left.
    pub fn stored_result(&self, name: &str) -> Option<Value> {
        self.running.stored_result(name)
    }

    pub fn is_full_refresh(&self) -> Result<bool> {
        Ok(self.context.call("should_full_refresh", &[])?.is_true())
    }
}

//! The run phase: `ref` gives real relations, and `adapter` reaches the warehouse.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use jiff::Timestamp;
use jiff::tz::TimeZone;
use parking_lot::{Mutex, RwLock};

use super::config_value::ConfigValue;
use super::lakehouse::stream;
use super::{Compiled, Invocation, Message, Overrides, Session, contract, external};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::{self, Context, Phase, RelationValue};
use crate::project::{Hook, Node, NodeIndex, Reference, Resource, config, manifest};
use crate::template::{self, Args, Value, dict, from_json, list};
use crate::warehouse::{Relation, SqlError, quote_identifier, shorten};

pub struct Running {
    pub invocation: Arc<Invocation>,
    pub session: Arc<Session>,
    pub node: Arc<Node>,
    pub overrides: Overrides,
    /// The table of each stream's changes, while the node is consuming them.
    pub streams: Mutex<HashMap<NodeIndex, Relation>>,
    /// The overriding names, which templates may add to.
    names: RwLock<HashMap<String, Value>>,
    model: OnceLock<Value>,
    progress: Mutex<Progress>,
}

#[derive(Default)]
struct Progress {
    ephemeral_parents: Vec<NodeIndex>,
    parent_failed: bool,
    compiled: Option<Arc<Compiled>>,
    first_compiled_at: Option<Timestamp>,
    results: HashMap<String, Value>,
}

/// Starts the name under which an ephemeral model is inlined.
pub const CTE_PREFIX: &str = "__dbt__cte__";

pub fn cte_name(node: &Node) -> String {
    // The shortest limit of any engine.
    const LONGEST: usize = 63;
    let name = match node.is_stream() {
        true => format!("__stream__{}", node.label().replace('.', "__")),
        false => format!("{CTE_PREFIX}{}", node.relation.identifier()),
    };
    let name = shorten(&name, LONGEST).into_owned();
    if name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        name
    } else {
        quote_identifier(&name)
    }
}

impl Running {
    pub fn new(
        invocation: &Arc<Invocation>,
        session: &Arc<Session>,
        node: &Arc<Node>,
        mut overrides: Overrides,
    ) -> Self {
        let names = RwLock::new(std::mem::take(&mut overrides.names));
        let (invocation, session, node) =
            (Arc::clone(invocation), Arc::clone(session), Arc::clone(node));
        Self {
            invocation,
            session,
            node,
            overrides,
            streams: Mutex::default(),
            names,
            model: OnceLock::new(),
            progress: Mutex::default(),
        }
    }

    pub fn ephemeral_parents(&self) -> Vec<NodeIndex> {
        self.progress.lock().ephemeral_parents.clone()
    }

    pub fn blame_parent(&self) {
        self.progress.lock().parent_failed = true;
    }

    pub fn parent_failed(&self) -> bool {
        self.progress.lock().parent_failed
    }

    pub fn set_compiled(&self, compiled: &Arc<Compiled>) {
        let mut progress = self.progress.lock();
        progress.compiled = Some(Arc::clone(compiled));
        progress.first_compiled_at.get_or_insert_with(Timestamp::now);
    }

    pub fn compiled_at(&self) -> Option<Timestamp> {
        self.progress.lock().first_compiled_at
    }

    pub fn compiled(&self) -> Option<Arc<Compiled>> {
        self.progress.lock().compiled.clone()
    }

    pub fn stored_result(&self, name: &str) -> Option<Value> {
        self.progress.lock().results.get(name).cloned()
    }

    pub fn explain(&self, statement: &str, error: SqlError) -> Diagnostic {
        match self.compiled() {
            Some(compiled) => compiled.explain(statement, error),
            None => Diagnostic::from(error).at(&self.node.location()),
        }
    }

    /// See [`Session::keeping_views`].
    pub fn keeping_views<T>(
        &self,
        relation: &Relation,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        self.session.begin_for_user()?;
        self.session.keeping_views(relation, &|view| self.invocation.builds(view), work)
    }

    fn follow(&self, function: &str, args: &Args) -> Result<Value> {
        let (project, reference) =
            (&self.invocation.project, Reference::from_call(function, args)?);
        let target = project.resolve(&reference, self.node.package())?;
        if let Some(inputs) = &self.overrides.inputs {
            return inputs.get(&target).cloned().map(Value::from).ok_or_else(|| {
                Diagnostic::error(format!("the unit test gives no rows for {reference}"))
                    .hint(format!("add `- input: {reference}` under its `given`"))
            });
        }
        let own =
            project.index_of(&self.node.id).filter(|_| self.node.resource != Resource::Operation);
        let is_declared =
            |own| own == target || project.graph.parents(own).any(|parent| parent == target);
        if function == "ref" && !own.is_none_or(is_declared) {
            return Err(Diagnostic::error(format!(
                "{reference} was not reached while parsing, so it may not be built first"
            ))
            .hint(format!("add this line at the top: -- depends_on: {{{{ {reference} }}}}")));
        }
        if project.nodes[target].is_stream() {
            return Ok(self.stream_in_template(target).into());
        }
        self.relation_of(target).map(Value::from)
    }

    /// A stream that is not being consumed is inlined, as an ephemeral model is.
    fn stream_in_template(&self, stream: NodeIndex) -> RelationValue {
        if let Some(table) = self.streams.lock().get(&stream) {
            return RelationValue::new(table.clone(), None);
        }
        self.progress.lock().ephemeral_parents.push(stream);
        RelationValue::cte(&cte_name(&self.invocation.project.nodes[stream]))
    }

    /// The query for what a stream gives this node.
    pub fn changes(&self, stream: NodeIndex) -> Result<String> {
        match self.streams.lock().get(&stream) {
            Some(table) => Ok(format!("select * from {table}")),
            None => stream::pending(&self.invocation.project, &self.session, stream, &self.node),
        }
    }

    pub fn relation_of(&self, index: NodeIndex) -> Result<RelationValue> {
        let Invocation { project, flags, selected, deferral, .. } = &*self.invocation;
        let node = &project.nodes[index];
        let mut value = RelationValue::new(node.relation.clone(), None);
        if node.is_ephemeral() {
            self.progress.lock().ephemeral_parents.push(index);
            value = RelationValue::cte(&cte_name(node));
        } else if let Some(deferral) =
            deferral.as_ref().filter(|_| node.is_stored() && !selected.contains(&index))
            && let Some(earlier) = deferral.state.relation(node)
            && (deferral.always || self.session.kind_of(&node.relation)?.is_none())
        {
            value.relation = earlier;
        }
        value.external = node.field("external_sql").as_str().map(str::to_owned);
        if node.is_stream() {
            value.external = Some(format!("({}) as changes", self.changes(index)?));
        }

        let limits_input = self.node.resource.is_referable();
        let windows =
            self.overrides.batch.iter().chain(flags.sample.iter().filter(|_| limits_input));
        let in_window = windows.filter_map(|window| {
            Some(window.condition(node.config.text("event_time")?, self.session.dialect))
        });
        let conditions: Vec<_> = in_window.chain(flags.empty.then(|| "false".to_owned())).collect();
        value.filter = (!conditions.is_empty()).then(|| conditions.join(" and "));
        value.is_aliased = self.session.dialect.needs_subquery_alias;
        Ok(value)
    }

    pub fn run_hooks(
        &self,
        context: &Arc<Context>,
        hooks: impl Iterator<Item = Hook>,
        in_transaction: bool,
    ) -> Result<()> {
        for hook in hooks.filter(|hook| hook.transaction == in_transaction) {
            if in_transaction { self.session.begin_for_user() } else { self.session.commit() }?;
            let sql = context.render_setting(&self.node, "hook", &hook.sql)?;
            // A rebuilt table has kept the policies that this hook made last time.
            let repeatable = crate::sql::dropping_policies(&sql) + &sql;
            self.session.run_to_end(&repeatable).map_err(|error| {
                Diagnostic::from(error)
                    .at(&self.node.locate("hook"))
                    .note(format!("in the hook `{}`", sql.trim()))
            })?;
        }
        Ok(())
    }

    fn model(&self) -> Value {
        let describe = || {
            let project = &self.invocation.project;
            let linked =
                project.index_of(&self.node.id).map(|index| manifest::node(project, index));
            from_json(&linked.unwrap_or_else(|| manifest::draft(&project.globals, &self.node)))
        };
        let model = self.model.get_or_init(describe);
        let batch = self.overrides.batch.map(|window| {
            let at = |time| template::datetime(time, Some(TimeZone::UTC));
            let is_hourly = self.node.config.text("batch_size") == Some("hour");
            let id =
                window.start.strftime(if is_hourly { "%Y%m%dT%H" } else { "%Y%m%d" }).to_string();
            dict([
                ("id", id.into()),
                ("event_time_start", at(window.start)),
                ("event_time_end", at(window.end)),
            ])
        });
        let sql = self.compiled().map(|compiled| Value::from(compiled.sql.clone()));
        let added = [("batch", batch), ("compiled_sql", sql.clone()), ("compiled_code", sql)];
        let fields =
            model.as_object().and_then(|fields| fields.try_iter_pairs()).into_iter().flatten();
        dict(fields.chain(added.into_iter().filter_map(|(key, value)| Some((key.into(), value?)))))
    }

    fn store_result(&self, args: &Args) -> Result<Value> {
        let table =
            args.get(2, "agate_table").unwrap_or_else(|| template::table(Vec::new(), Vec::new()));
        let data = list(table.try_iter().into_iter().flatten());
        let result =
            dict([("response", args.required(1, "response")?), ("data", data), ("table", table)]);
        self.progress.lock().results.insert(args.text(0, "name")?, result);
        Ok(Value::from(""))
    }
}

impl Phase for Running {
    fn lookup(self: Arc<Self>, context: &Arc<Context>, name: &str) -> Option<Value> {
        type Body = fn(&Running, &Arc<Context>, &Args) -> Result<Value>;
        let function = |name: &'static str, body: Body| {
            let running = Arc::clone(&self);
            context.function(name, move |context, args| body(&running, context, args))
        };
        let (node, invocation) = (&self.node, &self.invocation);
        let hooks = |key| list(config::items(node.config.get(key)).iter().map(from_json));
        Some(match name {
            "ref" => function("ref", |running, _, args| running.follow("ref", args)),
            "source" => function("source", |running, _, args| running.follow("source", args)),
            "metric" => function("metric", |_, _, args| {
                args.required(args.positional.len().saturating_sub(1), "name")
            }),
            "config" => Value::from_object(ConfigValue { node: Arc::clone(node) }),
            "execute" => true.into(),
            "this" => RelationValue::new(node.relation.clone(), None).into(),
            "database" => node.relation.database().into(),
            "schema" => node.relation.schema().into(),
            "model" => self.model(),
            "sql" | "compiled_code" => self.compiled()?.sql.clone().into(),
            "flags" => context::flags(&context.globals, &invocation.flags),
            "graph" => invocation
                .graph
                .get_or_init(|| from_json(&manifest::graph(&invocation.project)))
                .clone(),
            "selected_resources" => list(
                invocation
                    .selected
                    .iter()
                    .map(|index| invocation.project.nodes[*index].id.clone().into()),
            ),
            "pre_hooks" => hooks("pre-hook"),
            "post_hooks" => hooks("post-hook"),
            "run_hooks" => function("run_hooks", |running, context, args| {
                let hooks = template::to_json(&args.required(0, "hooks")?);
                let hooks = config::items(&hooks).iter().map(Hook::new);
                running
                    .run_hooks(context, hooks, args.flag(1, "inside_transaction", true))
                    .map(|()| Value::from(""))
            }),
            "store_result" => {
                function("store_result", |running, _, args| running.store_result(args))
            }
            "load_result" => function("load_result", |running, _, args| {
                Ok(running.stored_result(&args.text(0, "name")?).into())
            }),
            "get_assert_columns_equivalent" => {
                function("get_assert_columns_equivalent", |running, _, args| {
                    contract::check(running, &args.text(0, "sql")?).map(|()| Value::from(""))
                })
            }
            "get_table_columns_and_constraints" => {
                function("get_table_columns_and_constraints", |running, context, _| {
                    contract::table_definition(running, context).map(Value::from)
                })
            }
            "register_upstream_external_models" => {
                function("register_upstream_external_models", |running, context, _| {
                    external::register_upstream(running, context).map(|()| Value::from(""))
                })
            }
            _ => return None,
        })
    }

    fn overriding(&self, name: &str) -> Option<Value> {
        self.names.read().get(name).cloned()
    }

    fn assign(&self, name: String, value: Value) {
        self.names.write().insert(name, value);
    }

    fn variable(&self, function: &'static str, name: &str) -> Option<Value> {
        self.overrides.variables.get(&(function, name.to_owned())).cloned()
    }

    fn adapter(
        self: Arc<Self>,
        context: &Arc<Context>,
        method: &str,
        args: &Args,
    ) -> Option<Result<Value>> {
        super::adapter::call(&self, context, method, args).transpose()
    }

    fn log(&self, text: String) {
        (self.invocation.say)(Message::Info(text));
    }

    fn warn(&self, warning: Diagnostic) -> Result<()> {
        if let Some(warning) = self.invocation.flags.judge(warning)? {
            (self.invocation.say)(Message::Warning(warning.at(&self.node.location())));
        }
        Ok(())
    }

    fn cancelled(&self) -> bool {
        self.session.cancel.is_cancelled()
    }
}

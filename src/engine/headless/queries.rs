//! The commands that run one query or one macro, rather than a graph.

use std::ops::ControlFlow;
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use super::{Engine, artifacts};
use crate::compile::{NodeContext, Overrides};
use crate::diagnostic::{Diagnostic, Result};
use crate::engine::lakehouse;
use crate::engine::protocol::SCRATCH;
use crate::project::select::{Indirect, Selection};
use crate::project::{Node, Resource};
use crate::sql::{Effect, effect};
use crate::warehouse::Table;
use crate::{inspect, template};

pub struct Shown {
    pub node: Arc<Node>,
    pub table: Table,
}

impl Engine {
    fn context(&self, node: &Arc<Node>) -> Result<NodeContext> {
        let session = self.database.session(&self.cancel)?;
        Ok(NodeContext::new(&self.invocation([].into()), &session, node, Overrides::default()))
    }

    fn inline(&self, sql: &str) -> Result<NodeContext> {
        self.context(&self.project.globals.inline_node(SCRATCH, sql)?)
    }

    pub fn compile_inline(&self, sql: &str) -> Result<Arc<str>> {
        Ok(Arc::clone(&self.inline(sql)?.compile()?.sql))
    }

    /// Runs SQL, which may hold Jinja, and hands over its rows as they come.
    pub fn query(
        &self,
        sql: &str,
        receive: &mut dyn FnMut(Table) -> ControlFlow<()>,
    ) -> Result<()> {
        let cx = self.inline(sql)?;
        let sql = &inspect::exactly(cx.session(), &cx.compile()?.sql);
        let outcome = lakehouse::around_statements(&cx, sql, || {
            cx.session()
                .stream(sql, receive)
                .and_then(|()| cx.session().commit())
                .map_err(|error| cx.explain(sql, error))
        });
        drop(cx);
        // Until then, what was written is only in the log beside the file, which a copy would miss.
        if effect(sql) > Effect::Reads {
            self.close();
        }
        outcome
    }

    pub fn show_inline(&self, sql: &str, limit: usize) -> Result<Table> {
        self.inline(sql)?.preview(limit)
    }

    /// The first rows that each selected node's SQL gives now. Nothing is built.
    pub fn show(&self, selection: &Selection, limit: usize) -> Result<Vec<Shown>> {
        let selected =
            self.select(&Selection { indirect: Some(Indirect::Empty), ..selection.clone() })?;
        let nodes = selected.iter().map(|index| (*index, &self.project.nodes[*index]));
        let show = |(index, node): (_, &Arc<Node>)| {
            let cx = self.context(node)?;
            let table = match node.code {
                Some(_) => cx.preview(limit)?,
                None => cx.run(&format!("select * from {}", cx.relation_of(index)?), limit)?,
            };
            Ok(Shown { node: Arc::clone(node), table })
        };
        nodes
            .filter(|(_, node)| {
                node.code.is_some() || matches!(node.resource, Resource::Seed | Resource::Source)
            })
            .map(show)
            .collect()
    }

    fn call_macro(
        &self,
        cx: &NodeContext,
        name: &str,
        arguments: &Map<String, Json>,
    ) -> Result<()> {
        if let Some(outcome) = self.operate(cx, name, arguments) {
            return outcome;
        }
        let named: Vec<_> = arguments
            .iter()
            .map(|(key, value)| (key.as_str(), template::from_json(value)))
            .collect();
        let in_any_package =
            || Some(cx.context.bind(self.project.globals.macros.named(name).first()?));
        let callable = cx.context.callable(name).or_else(|error| in_any_package().ok_or(error));
        let callable =
            callable.map_err(|error| error.suggest(name, lakehouse::operations::names()))?;
        template::call(&callable, &[], &named)?;
        cx.session().commit()?;
        lakehouse::refresh_materialized_views(cx);
        Ok(())
    }

    /// `run-operation`. The outer error is a failure to start, and the inner one the macro's own.
    pub fn run_operation(&self, name: &str, arguments: &Map<String, Json>) -> Result<Result<()>> {
        let outcome = self.call_macro(&self.inline("")?, name, arguments);
        self.close();

        let id = if name.contains('.') {
            format!("macro.{name}")
        } else {
            format!("macro.{}.{name}", self.project.name())
        };
        let result = json!({
            "unique_id": id,
            "status": if outcome.is_ok() { "success" } else { "error" },
            "message": outcome.as_ref().err().map(Diagnostic::to_string),
            "failures": u8::from(outcome.is_err()),
            "adapter_response": {},
            "execution_time": self.elapsed().as_secs_f64(),
            "timing": [],
            "thread_id": "main",
        });
        let mut repeat = self.arguments();
        (repeat["macro"], repeat["args"]) = (name.into(), arguments.clone().into());
        artifacts::write_results(self, json!([result]), repeat)?;
        self.write_manifest().map(|()| outcome)
    }

    /// Connects, and gives the warehouse's version.
    pub fn check_connection(&self) -> Result<String> {
        let session = self.database.session(&self.cancel)?;
        let version = session.query("select version()")?;
        let (_, schema) = self.database.warehouse.home();
        if let Some(obstacle) =
            session.with(|connection| connection.obstacle_to_building(schema))?
        {
            self.raise(Diagnostic::warning(obstacle).note("nothing can be built there"))?;
        }
        Ok(version.rows.iter().flatten().map(ToString::to_string).collect())
    }
}

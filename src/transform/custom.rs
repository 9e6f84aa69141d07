//! Materializations that the user wrote, which may call on the built-in ones.

use parking_lot::Mutex;

use super::{built_in, store, test};
use crate::compile::NodeContext;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::RelationValue;
use crate::project::{Materialization, Resource};
use crate::template::{Value, dict, list};

const BUILT_IN: [&str; 7] =
    ["view", "table", "incremental", "external", "snapshot", "seed", "test"];

/// Tables with indexes or keys take turns: DuckDB cannot list indexes while another transaction is
/// renaming such a table.
static INDEXED: Mutex<()> = Mutex::new(());

/// Runs the node's own materialization, if it has one, and gives the result of its `main`
/// statement.
pub fn run(cx: &NodeContext) -> Result<Option<Value>> {
    let (name, globals) = (cx.node().materialized(), &cx.project().globals);
    let Some(definition) =
        globals.materialization(name, BUILT_IN.contains(&name) || name == "ephemeral")
    else {
        return Ok(None);
    };
    for name in BUILT_IN {
        for flavour in ["default", globals.target().warehouse.dialect().name] {
            cx.define(format!("dbt.materialization_{name}_{flavour}"), move |cx, _| {
                hand_back(cx, name)
            });
        }
    }
    cx.define("dbt.release_foreign_keys".to_owned(), |cx, args| {
        let target = RelationValue::from_value(&args.required(0, "relation")?)?;
        store::release_foreign_keys(cx, &target.relation).map(|()| Value::from(""))
    });
    cx.compile()?;
    let config = &cx.node().config;
    let _turn = (config.has("indexes") || config.enforces_contract()).then(|| INDEXED.lock());
    cx.session().atomically(|| cx.call(&cx.context.bind(definition), &[], &[]))?;
    Ok(Some(cx.stored_result("main").unwrap_or_default()))
}

fn hand_back(cx: &NodeContext, name: &str) -> Result<Value> {
    if cx.node().resource == Resource::Test {
        let sql = crate::template::to_text(&cx.context.callable("sql")?);
        cx.macro_sql("run_main_statement", &[test::verdict_sql(cx, &sql)?.into()])?;
        return Ok(dict([("relations", list([]))]));
    }
    let outcome = built_in(cx, Materialization::parse(name))?;
    outcome.error.map_or(Ok::<_, Diagnostic>(()), Err)?;
    Ok(dict([("relations", list([cx.context.callable("this")?]))]))
}

pub fn rows_affected(main: &Value) -> Option<u64> {
    main.get_attr("response")
        .ok()?
        .get_attr("rows_affected")
        .ok()?
        .as_usize()
        .map(|rows| rows as u64)
}

//! What a hook can ask for as well as a command: to optimize a table, and to enter a pool.

use crate::compile::phase::Running;
use crate::compile::{Invocation, Message, Session};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::project::lakehouse::Pool;
use crate::template::{Args, Value};
use crate::warehouse::{Relation, RelationKind};

/// Says what was done. It commits first, since no engine compacts within a transaction.
pub fn optimize(session: &Session, table: &Relation, condition: Option<&str>) -> Result<String> {
    session.admit(&format!("optimize {table}"))?;
    session.commit()?;
    let listed = session.list(table)?.pop();
    let Some(listed) = listed.filter(|listed| listed.kind != RelationKind::View) else {
        return Err(Diagnostic::error(format!("there is no table {table} to optimize")));
    };
    let (table, lakehouse) = (&listed.relation, session.dialect.lakehouse());
    if let Some(condition) = condition {
        let query = format!("select * from {table} where (\n{condition}\n)");
        if !crate::sql::is_subquery(&query) {
            return Err(Diagnostic::error("`where` must be one condition"));
        }
        session.with(|connection| connection.describe(&query))?;
    }
    let done = session.with(|connection| lakehouse.optimize(connection, table, condition))?;
    Ok(format!("optimized {table}: {done}"))
}

/// Gives a session the settings of a pool.
pub fn enter_pool(
    invocation: &Invocation,
    session: &Session,
    name: &str,
    pool: &Pool,
) -> Result<()> {
    for (key, value) in &pool.settings {
        session.spoil();
        let is_set = session
            .with(|it| session.dialect.lakehouse().set(it, key, &config::text(value)))
            .map_err(|error| Diagnostic::from(error).note(format!("in the vcluster `{name}`")))?;
        if !is_set && invocation.is_first_to_tell(format!("{name}.{key}")) {
            (invocation.say)(Message::Warning(Diagnostic::warning(format!(
                "`{key}` of the vcluster `{name}` has no effect: {} has one for all connections",
                session.dialect.name
            ))));
        }
    }
    Ok(())
}

/// `adapter.optimize_table` and `adapter.use_vcluster`.
pub fn answer(running: &Running, method: &str, args: &Args) -> Result<Value> {
    let (invocation, session) = (&running.invocation, &running.session);
    if method == "use_vcluster" {
        let (name, pool) =
            invocation.project.globals.target().pools.find(&args.text(0, "vcluster")?)?;
        enter_pool(invocation, session, name, pool)?;
    } else {
        let (table, _) = invocation.project.find_table(&args.text(0, "relation")?)?;
        let told = optimize(session, &table, args.optional_text(1, "where").as_deref())?;
        (invocation.say)(Message::Info(told));
    }
    Ok(Value::from(""))
}

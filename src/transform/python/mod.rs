//! Python models. The user's Python gets copies of what the model reads and hands back its rows,
//! which are then stored as a query's would be. It never sees the target, so its `duckdb` may be of
//! any version and the target of any kind, and a failure changes nothing.

mod interpreter;

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::Outcome;
use crate::compile::{NodeContext, Overrides};
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::temporary_folder;
use crate::project::Reference;
use crate::template::{Template, Value};
use crate::warehouse::{Parcel, Relation};

/// Runs the model, and has `materialize` store its rows.
pub fn build(
    cx: &NodeContext,
    materialize: fn(&NodeContext) -> Result<Outcome>,
) -> Result<Outcome> {
    let (node, session) = (cx.node(), cx.session());
    let python = interpreter::find(&cx.project().globals.options.project_dir)?;
    let folder = temporary_folder()?;
    let rows = interpreter::run(cx, &python, folder.path(), order(cx, folder.path())?)?;

    let dialect = cx.project().globals.target().warehouse.dialect();
    let staging = dialect.suffixed(&node.relation, "__dbt_python");
    let query = session.with(|connection| rows.unpack(connection, &staging));
    let outcome = query.map_err(Diagnostic::from).and_then(|query| {
        // As a value, so that no column's name is taken for Jinja.
        let names = [("rows".to_owned(), Value::from(query))].into();
        materialize(&cx.beside(node, Overrides { names, ..in_place_of_code(cx, "{{ rows }}") }))
    });
    let dropped = session.execute(&format!("drop table if exists {staging}"));
    outcome.and_then(|outcome| Ok(dropped.map(|_| outcome)?))
}

fn in_place_of_code(cx: &NodeContext, sql: &str) -> Overrides {
    let template = Template::new(cx.node().file.path.clone(), 1, sql);
    Overrides { code: Some(Arc::new(template)), ..Overrides::default() }
}

/// Packs the model's inputs into `folder`, and says what `runner.py` is to do with them.
fn order(cx: &NodeContext, folder: &Path) -> Result<Json> {
    let (node, project) = (cx.node(), cx.project());
    let mut inputs: Vec<Json> = Vec::new();
    let mut fetch = |table: &Relation, expression: &str| -> Result<()> {
        if inputs.iter().any(|input| input["table"] == json!(table.parts)) {
            return Ok(());
        }
        let select = in_place_of_code(cx, &format!("select * from {{{{ {expression} }}}}"));
        let query = cx.beside(node, select).compile()?;
        let file = folder.join(format!("input-{}.parquet", inputs.len()));
        let parcel = cx.session().with(|connection| Parcel::pack(connection, &query.sql, &file))?;
        inputs.push(json!({"table": table.parts, "query": parcel.query()}));
        Ok(())
    };

    let mut references = Vec::new();
    for reference in &node.references {
        let parent = &project.nodes[project.resolve(reference, node.package())?];
        let (call, version) = match reference {
            Reference::Ref { package, name, version }
                if parent.is_ephemeral() || parent.has_table() =>
            {
                let names = package.iter().chain([name]).map(String::as_str);
                (["ref"].into_iter().chain(names).collect(), version.as_ref())
            }
            Reference::Source { source, table } => (vec!["source", source, table], None),
            _ => continue,
        };
        fetch(&parent.relation, &reference.to_string()).map_err(|error| Diagnostic {
            location: Some(node.locate(reference.name())),
            ..error
        })?;
        references.push(json!({"call": call, "version": version, "table": parent.relation.parts}));
    }
    let is_incremental = cx.context.call("is_incremental", &[])?.is_true();
    if node.file.text.contains(".this") && cx.session().kind_of(&node.relation)?.is_some() {
        fetch(&node.relation, "this")?;
    }
    Ok(json!({
        "path": node.file.path,
        "code": node.file.text,
        "this": node.relation.parts,
        "is_incremental": is_incremental,
        "config": node.config.with_defaults(node.resource),
        "references": references,
        "inputs": inputs,
        "inexact_types": Parcel::INEXACT_TYPES,
    }))
}

//! The methods of `adapter` that reach the warehouse.

use std::fmt;
use std::sync::Arc;

use indexmap::IndexMap;

use super::contract;
use super::phase::Running;
use super::table_value::table_value;
use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::{
    ColumnChanges, ColumnValue, Context, RelationValue, lacking, text_room,
};
use crate::project::{ColumnSpec, config};
use crate::template::{self, Args, Enumerator, Object, Value, list};
use crate::warehouse::{Column, Listed, Relation, RelationKind, Table, quote_literal};

/// `None` if there is no such method.
pub fn call(
    running: &Running,
    context: &Arc<Context>,
    method: &str,
    args: &Args,
) -> Result<Option<Value>> {
    // dbt answers these from its cache.
    if running.invocation.flags.no_introspect
        && !["get_relation", "list_relations"].contains(&method)
    {
        return Err(Diagnostic::error(format!("`adapter.{method}()` needs the warehouse"))
            .hint("leave out `--no-introspect`"));
    }
    let (session, dialect) = (&running.session, running.session.dialect);
    let relation = |index, name| RelationValue::from_value(&args.required(index, name)?);
    let change = |sql: String| run(running, &sql, 0).map(|_| Value::from(""));
    // A macro may name a relation by as little as its identifier.
    let (home_database, home_schema) = running.invocation.project.globals.target().warehouse.home();
    let qualified = |database: Option<String>, schema: Option<String>, identifier: &str| {
        let part = |given: Option<String>, home: &str| {
            given.filter(|part| !part.is_empty()).unwrap_or_else(|| home.to_owned())
        };
        let named =
            Relation::new(&part(database, home_database), &part(schema, home_schema), identifier);
        Relation { quoted: context.globals.root().quoting(), ..named }
    };
    let stored_kind = |value: &RelationValue| {
        let [database, schema, identifier] = value.relation.parts.clone();
        session.kind_of(&qualified(Some(database), Some(schema), &identifier))
    };
    let kind_word = |value: &RelationValue| -> Result<String> {
        let stored = stored_kind(value)?.unwrap_or(RelationKind::Table);
        Ok(value.kind.as_ref().map_or(stored.to_string(), |kind| kind.replace('_', " ")))
    };
    let change_by = |name: &str, value: RelationValue| {
        change(template::to_text(&context.call(name, &[value.into()])?))
    };
    let columns = |value: &RelationValue| {
        // A failure would end DuckDB's transaction. The catalog lacks what that has yet to commit.
        let is_listable = value.external.is_none()
            && value
                .relation
                .parts
                .iter()
                .zip(value.included)
                .all(|(part, is)| is && !part.is_empty())
            && !["information_schema", "pg_catalog"]
                .iter()
                .any(|it| value.relation.schema().eq_ignore_ascii_case(it));
        if is_listable && stored_kind(value)?.is_none() && session.list(&value.relation)?.is_empty()
        {
            return Ok(Vec::new());
        }
        match session.columns_of(value.name()) {
            Err(_) if value.external.is_none() && stored_kind(value)?.is_none() => Ok(Vec::new()),
            described => Ok::<_, Diagnostic>(described?),
        }
    };
    let in_schema = |schema: Relation| -> Result<Value> {
        let all = session.list(&schema)?;
        Ok(list(all.into_iter().map(listed_value)))
    };
    Ok(Some(match method {
        "execute" | "add_query" => {
            if args.flag(1, "auto_begin", method == "add_query") {
                session.begin_for_user()?;
            }
            let limit =
                args.get(3, "limit").and_then(|limit| limit.as_usize()).unwrap_or(usize::MAX);
            let fetch = method == "execute" && args.flag(2, "fetch", false);
            let table =
                run(running, &args.text(0, "sql")?, if fetch { limit } else { usize::MAX })?;
            let response = Value::from_object(Response { rows_affected: table.written() });
            template::tuple([response, table_value(if fetch { table } else { Table::default() })])
        }
        "commit" | "commit_if_has_connection" => session.commit().map(|()| Value::from(""))?,
        "get_relation" => {
            let identifier = args.optional_text(2, "identifier").unwrap_or_default();
            let wanted = qualified(
                args.optional_text(0, "database"),
                args.optional_text(1, "schema"),
                &identifier,
            );
            session.find(&wanted)?.map(listed_value).into()
        }
        "get_columns_in_relation" => {
            ColumnValue::list(dialect, columns(&relation(0, "relation")?)?)
        }
        "get_missing_columns" => {
            let present = columns(&relation(1, "to_relation")?)?;
            ColumnValue::list(dialect, lacking(&columns(&relation(0, "from_relation")?)?, &present))
        }
        "process_schema_changes" => {
            let (mode, target) =
                (args.text(0, "on_schema_change")?, relation(2, "target_relation")?);
            if mode == "ignore" {
                return Ok(Some(list([])));
            }
            let source = columns(&relation(1, "source_relation")?)?;
            let changes = ColumnChanges::between(source, columns(&target)?);
            match changes.is_empty() {
                true => {}
                false if mode == "fail" || !config::SCHEMA_CHANGES.contains(&mode.as_str()) => {
                    return Err(changes.refusal(&running.node));
                }
                false => {
                    let only_adds = mode == "append_new_columns";
                    let altered = target.relation.clone();
                    let arguments = [mode.into(), target.into(), changes.to_value(dialect)];
                    let sync = || context.call("sync_column_schemas", &arguments);
                    if only_adds { sync() } else { running.keeping_views(&altered, sync) }?;
                }
            }
            ColumnValue::list(dialect, changes.new)
        }
        "get_empty_schema_sql" => {
            let described = template::to_json(&args.required(0, "columns")?);
            let described = serde_json::from_value::<IndexMap<String, ColumnSpec>>(described);
            contract::empty_select(described.map_err(Diagnostic::error)?.values())?.into()
        }
        "optimize_table" | "use_vcluster" => super::lakehouse::answer(running, method, args)?,
        "ensure_transaction" => session.begin_for_user().map(|()| Value::from(""))?,
        "get_column_schema_from_query" => {
            let query = args.text(0, "sql")?;
            session.admit(&query)?;
            ColumnValue::list(dialect, session.with(|connection| connection.describe(&query))?)
        }
        "list_relations" => in_schema(qualified(
            args.optional_text(0, "database"),
            args.optional_text(1, "schema"),
            "",
        ))?,
        "list_relations_without_caching" => {
            let [database, schema, _] = relation(0, "schema_relation")?.relation.parts;
            in_schema(qualified(Some(database), Some(schema), ""))?
        }
        "list_schemas" | "check_schema_exists" => {
            let database =
                args.optional_text(0, "database").unwrap_or_else(|| home_database.to_owned());
            let found = context.call("list_schemas", &[database.into()])?;
            let rows = found.try_iter().into_iter().flatten();
            let mut names =
                rows.filter_map(|row| Some(template::to_text(&row.get_item_by_index(0).ok()?)));
            match args.optional_text(1, "schema") {
                Some(wanted) => names.any(|name| name.eq_ignore_ascii_case(&wanted)).into(),
                None => list(names.map(Value::from)),
            }
        }
        "create_schema" => {
            let within = relation(0, "relation")?.relation;
            session.admit(&format!("create schema {}", within.sibling("")))?;
            session
                .with(|connection| connection.create_schema(&within))
                .map(|()| Value::from(""))?
        }
        "drop_schema" => {
            let mut schema = relation(0, "relation")?.relation.sibling("");
            if schema.database().eq_ignore_ascii_case(home_database) && dialect.binds_views {
                // PostgreSQL takes no database ahead of a schema.
                schema.parts[0].clear();
            }
            change(format!("drop schema if exists {schema} cascade"))?
        }
        "truncate_relation" => change_by("get_truncate_sql", relation(0, "relation")?)?,
        "drop_relation" => {
            let dropped = relation(0, "relation")?;
            change_by(
                "get_drop_sql",
                RelationValue { kind: Some(kind_word(&dropped)?), ..dropped },
            )?
        }
        "rename_relation" => {
            let (from, to) = (relation(0, "from_relation")?, relation(1, "to_relation")?);
            session.begin_for_user()?;
            change(dialect.renaming(kind_word(&from)?, from.name(), &to.relation))?
        }
        "location_exists" => {
            session.columns_of(quote_literal(&args.text(0, "location")?)).is_ok().into()
        }
        "expand_target_column_types" if dialect.splits_type_sizes => {
            let (source, target) = (relation(0, "from_relation")?, relation(1, "to_relation")?);
            let mut wider = ColumnChanges::between(columns(&source)?, columns(&target)?);
            let was_text = |new: &Column| {
                wider.old.iter().any(|old| old.is_named(&new.name) && text_room(old).is_some())
            };
            wider.retyped.retain(|new| text_room(new).is_some() && was_text(new));
            for Column { name, data_type } in wider.retyped {
                let arguments = [target.clone().into(), name.into(), data_type.into()];
                running.keeping_views(&target.relation, || {
                    context.call("alter_column_type", &arguments)
                })?;
            }
            Value::from("")
        }
        // DuckDB's text has no width to expand, and the catalog looks after itself.
        "expand_target_column_types"
        | "cache_added"
        | "cache_dropped"
        | "cache_renamed"
        | "verify_database" => Value::from(""),
        _ => return Ok(None),
    }))
}

/// What `adapter.execute` says of a statement.
#[derive(Debug)]
struct Response {
    rows_affected: Option<u64>,
}

impl Object for Response {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "_message" | "code" => Some("OK".into()),
            "rows_affected" => Some(self.rows_affected.into()),
            _ => None,
        }
    }

    fn enumerate(self: &Arc<Self>) -> Enumerator {
        Enumerator::Str(&["_message", "code", "rows_affected"])
    }

    fn render(self: &Arc<Self>, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("OK")
    }
}

fn run(running: &Running, sql: &str, limit: usize) -> Result<Table> {
    running.session.run(sql, limit).map_err(|error| match running.compiled() {
        Some(compiled) if sql.contains(&*compiled.sql) => compiled.explain(sql, error),
        _ => {
            let shown: String =
                sql.split_whitespace().collect::<Vec<_>>().join(" ").chars().take(200).collect();
            Diagnostic::from(error).note(format!("in the statement `{shown}`"))
        }
    })
}

fn listed_value(listed: Listed) -> Value {
    RelationValue::new(listed.relation, Some(listed.kind)).into()
}

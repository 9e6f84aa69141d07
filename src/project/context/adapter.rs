//! `adapter`: the methods that need no warehouse. The phase answers the rest.

use std::sync::Arc;

use super::base::unknown_method;
use super::{ColumnChanges, ColumnValue, Context, column, relation, runtime_config, strategies};
use crate::diagnostic::Result;
use crate::project::config;
use crate::template::{
    Args, Error, Object, State, Value, dict, from_json, list, raise, to_text, type_name,
};
use crate::warehouse::{Relation, quote_identifier};

#[derive(Debug)]
pub struct Adapter(pub Arc<Context>);

impl Adapter {
    fn method(&self, method: &str, args: &Args) -> Result<Value> {
        let (context, globals) = (&self.0, &self.0.globals);
        let dialect = globals.target().warehouse.dialect();
        let quote_if =
            |quoted: bool, name: String| if quoted { quote_identifier(&name) } else { name };
        Ok(match method {
            "dispatch" => {
                let namespace = args.optional_text(1, "macro_namespace");
                context.dispatch(&args.text(0, "macro_name")?, namespace.as_deref())?
            }
            "type" => dialect.name.into(),
            // Packages quote names that they have escaped themselves.
            "quote" => {
                format!("\"{}\"", args.optional_text(0, "identifier").unwrap_or_default()).into()
            }
            "quote_as_configured" => {
                let key = args.text(1, "quote_key")?;
                let part = Relation::PART_NAMES.iter().position(|part| *part == key);
                quote_if(
                    part.is_some_and(|part| globals.root().quoting()[part]),
                    args.text(0, "identifier")?,
                )
                .into()
            }
            "quote_seed_column" => quote_if(
                args.get(1, "quote_config").is_none_or(|quoted| quoted.is_true()),
                args.text(0, "column")?,
            )
            .into(),
            "fit_name" => dialect.fit(&args.text(0, "name")?).as_ref().into(),
            "escape_sql_string" => args.text(0, "value")?.replace('\'', "''").into(),
            "external_root" => globals.target().external_root().into(),
            "is_motherduck" => (dialect.name == "duckdb" && !dialect.has_temporary_tables).into(),
            "is_ducklake"
            | "disable_transactions"
            | "use_ducklake_table_workarounds"
            | "uses_remote_temp_schema" => false.into(),
            "catalog_supports_transactions" => dialect.has_transactions.into(),
            "catalog_supports_foreign_keys" => dialect.has_key_constraints.into(),
            "catalog_supports_rename" => true.into(),
            "get_binding_char" => "?".into(),
            "batch_id_for_model" => {
                let id = args
                    .required(0, "model")?
                    .get_attr("batch")
                    .and_then(|batch| batch.get_attr("id"));
                id.ok().filter(Value::is_true).unwrap_or_else(|| "".into())
            }
            "valid_incremental_strategies" => list(strategies::INCREMENTAL.map(Value::from)),
            "valid_schema_changes" => list(config::SCHEMA_CHANGES.map(Value::from)),
            "get_incremental_strategy_macro" => {
                context.incremental_strategy(&args.text(1, "strategy")?)?
            }
            "compare_columns" => {
                let columns = |index, name| ColumnValue::read_list(&args.required(index, name)?);
                ColumnChanges::between(columns(0, "source")?, columns(1, "target")?)
                    .to_value(dialect)
            }
            "convert_type" => {
                let index = args.required(1, "col_idx")?;
                let rows = args.required(0, "agate_table")?.try_iter().into_iter().flatten();
                sql_type(rows.filter_map(|row| row.get_item(&index).ok())).into()
            }
            "warn_once" => context.call("log", &[args.required(0, "msg")?, true.into()])?,
            _ => (Arc::clone(&context.phase).adapter(context, method, args))
                .unwrap_or_else(|| Err(unknown_method("adapter", method)))?,
        })
    }
}

/// The type for a column of a template's table, as dbt-duckdb names it.
fn sql_type(values: impl Iterator<Item = Value>) -> &'static str {
    let of_value = |value: Value| match type_name(&value) {
        "int" => "integer",
        "float" | "Decimal" if to_text(&value).parse::<f64>().is_ok_and(|it| it.fract() == 0.0) => {
            "integer"
        }
        "float" | "Decimal" => "float8",
        "bool" => "boolean",
        "date" => "date",
        "datetime" => "timestamp without time zone",
        "time" | "timedelta" => "time",
        _ => "text",
    };
    let mut types = values.filter(|value| !value.is_none()).map(of_value);
    types.find(|name| *name != "integer").unwrap_or("integer")
}

impl Object for Adapter {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        match key.as_str()? {
            "Relation" => Some(relation::class()),
            "Column" => Some(column::class()),
            "config" => Some(runtime_config::value(&self.0.globals)),
            "behavior" => Some(from_json(self.0.globals.root().setting("flags")))
                .filter(Value::is_true)
                .or(Some(dict::<&str>([]))),
            _ => None,
        }
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        self.method(method, &Args::new(method, args)).map_err(raise)
    }
}

//! `adapter`: the methods that need no warehouse. The phase answers the rest.

use std::sync::Arc;

use super::base::unknown_method;
use super::{Context, column, relation, runtime_config};
use crate::diagnostic::Result;
use crate::template::{Args, Error, Object, State, Value, dict, from_json, raise};
use crate::warehouse::{Relation, quote_identifier};

#[derive(Debug)]
pub struct Adapter(pub Arc<Context>);

impl Adapter {
    fn method(&self, method: &str, args: &Args) -> Result<Value> {
        let (context, globals) = (&self.0, &self.0.globals);
        let quote_if =
            |quoted: bool, name: String| if quoted { quote_identifier(&name) } else { name };
        Ok(match method {
            "dispatch" => {
                let namespace = args.optional_text(1, "macro_namespace");
                context.dispatch(&args.text(0, "macro_name")?, namespace.as_deref())?
            }
            "type" => globals.target().warehouse.dialect().name.into(),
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
            "quote_seed_column" => {
                quote_if(args.flag(1, "quote_config", true), args.text(0, "column")?).into()
            }
            "escape_sql_string" => args.text(0, "value")?.replace('\'', "''").into(),
            "external_root" => globals.target().external_root().into(),
            "is_motherduck" | "is_ducklake" | "disable_transactions" => false.into(),
            "warn_once" => context.call("log", &[args.required(0, "msg")?, true.into()])?,
            _ => (Arc::clone(&context.phase).adapter(context, method, args))
                .unwrap_or_else(|| Err(unknown_method("adapter", method)))?,
        })
    }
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

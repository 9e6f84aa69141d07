//! `config` as a running template sees it.

use std::sync::Arc;

use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::context;
use crate::project::{Node, config};
use crate::template::{Args, Error, Object, State, Value, from_json, raise};

/// `config`, which by now is settled: calling it does nothing.
pub struct ConfigValue {
    pub node: Arc<Node>,
}

impl std::fmt::Debug for ConfigValue {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.node.config.fmt(f)
    }
}

impl ConfigValue {
    fn method(&self, method: &str, args: &Args) -> Result<Value> {
        let persists = |part: &str| {
            config::flag(&self.node.setting("persist_docs")[part]).unwrap_or(false).into()
        };
        match method {
            "set" => return Ok(Value::from("")),
            "persist_relation_docs" => return Ok(persists("relation")),
            "persist_column_docs" => return Ok(persists("columns")),
            _ => {}
        }
        let key = args.text(0, "name")?;
        let found: &Json = if method.starts_with("meta_") {
            &self.node.setting("meta")[&key]
        } else {
            self.node.setting(&key)
        };
        match (method.trim_start_matches("meta_"), found) {
            ("get", Json::Null) => Ok(args.get(1, "default").into()),
            ("require", Json::Null) => {
                Err(Diagnostic::error(format!("`{}` needs the config `{key}`", self.node.name)))
            }
            ("get" | "require", found) => Ok(from_json(found)),
            _ => Err(context::unknown_method("config", method)),
        }
    }
}

impl Object for ConfigValue {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        Some(self.node.setting(key.as_str()?)).filter(|found| !found.is_null()).map(from_json)
    }

    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, _: &[Value]) -> Result<Value, Error> {
        Ok(Value::from(""))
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

//! dbt's own settings object, which packages reach as `builtins.ref.config` or `adapter.config`.

use std::fmt;
use std::sync::Arc;

use serde_json::{Value as Json, json};

use super::Globals;
use crate::template::{Error, Object, ObjectRepr, State, Value, dict, from_json, function};

/// `invocation_args_dict`. The command line itself is left out, as it may hold secrets.
pub fn arguments(globals: &Globals) -> Value {
    let options = &globals.options;
    from_json(&json!({
        "which": options.flags.which,
        "invocation_command": format!("dabble {}", options.flags.which),
        "full_refresh": options.flags.full_refresh,
        "empty": options.flags.empty,
        "project_dir": options.project_dir,
        "target": options.target,
        "vars": options.vars,
        "select": options.flags.selection.select,
        "exclude": options.flags.selection.exclude,
        "selector": options.flags.selection.selector,
    }))
}

pub fn value(globals: &Globals) -> Value {
    let (root, target) = (globals.root(), globals.target());
    let to_dict = |fields: Json| ("to_dict", function("to_dict", move |_| Ok(from_json(&fields))));
    let vars =
        Some(root.setting("vars")).filter(|vars| vars.is_object()).cloned().unwrap_or(json!({}));
    let dependencies = globals.packages.iter().map(|package| {
        (
            &*package.name,
            from_json(
                &json!({"project_name": package.name, "version": package.setting("version")}),
            ),
        )
    });
    dict([
        ("project_name", Value::from(&*root.name)),
        ("version", from_json(root.setting("version"))),
        ("project_root", globals.options.project_dir.to_string_lossy().into()),
        ("target_path", globals.target_dir().to_string_lossy().into()),
        ("target_name", target.name.as_str().into()),
        ("profile_name", target.profile.as_str().into()),
        ("threads", target.threads.into()),
        ("dependencies", dict(dependencies)),
        ("cli_vars", from_json(&globals.options.vars.clone().into())),
        ("args", arguments(globals)),
        ("vars", dict([to_dict(vars.clone())])),
        to_dict(json!({"project_name": root.name, "vars": vars, "cli_vars": globals.options.vars})),
    ])
}

/// Gives a function the attribute `config`.
pub fn attach(callable: Value, globals: &Arc<Globals>) -> Value {
    Value::from_object(WithConfig { callable, globals: Arc::clone(globals) })
}

struct WithConfig {
    callable: Value,
    globals: Arc<Globals>,
}

impl fmt::Debug for WithConfig {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.callable.fmt(f)
    }
}

impl Object for WithConfig {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        (key.as_str()? == "config").then(|| value(&self.globals))
    }

    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        self.callable.call(state, args)
    }
}

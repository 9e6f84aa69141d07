//! The names that mean the same in every phase.

use std::fmt;
use std::sync::Arc;

use jiff::tz::TimeZone;

use super::adapter::Adapter;
use super::{Context, Globals, column, naming, relation, runtime_config};
use crate::diagnostic::{Diagnostic, Result, WarningName};
use crate::project::{Flags, manifest};
use crate::template::{
    self, Args, Error, Mode, Object, Scope, State, Value, dict, function, raise,
};

/// The release of dbt whose behaviour dabble follows.
pub const DBT_VERSION: &str = "1.11.0";

pub fn lookup(context: &Arc<Context>, name: &str) -> Option<Value> {
    let globals = &context.globals;
    Some(match name {
        "var" => Value::from_object(Var(Arc::clone(context))),
        "env_var" => context.function("env_var", env_var),
        "doc" => context.function("doc", doc),
        "log" => context.function("log", |context, args| {
            say(context, args, args.flag(1, "info", false) || context.globals.options.flags.debug)
        }),
        "print" => context.function("print", |context, args| {
            say(context, args, !context.globals.options.flags.no_print)
        }),
        "render" => context.function("render", |context, args| {
            let text = args.optional_text(0, "string").unwrap_or_default();
            let rendered = context.render(&"<rendered text>".into(), 1, &text);
            rendered.map(Value::from).map_err(|error| Diagnostic { location: None, ..error })
        }),
        "target" => template::from_json(&globals.target.as_ref()?.to_json()),
        "project_name" => Value::from(&*globals.packages.first()?.name),
        "flags" => flags(globals, &globals.options.flags),
        "invocation_args_dict" => runtime_config::arguments(globals),
        "dbt_version" => DBT_VERSION.into(),
        "invocation_id" => Value::from(&*globals.invocation_id),
        "run_started_at" => {
            template::datetime(TimeZone::UTC.to_datetime(globals.started_at), Some(TimeZone::UTC))
        }
        "thread_id" => std::thread::current().name().unwrap_or("main").into(),
        "dbt_metadata_envs" => template::from_json(&manifest::custom_environment()),
        "exceptions" => Value::from_object(Exceptions(Arc::clone(context))),
        "adapter" => Value::from_object(Adapter(Arc::clone(context))),
        "api" => dict([("Relation", relation::class()), ("Column", column::class())]),
        "context" => Value::from_object(Names { context: Arc::clone(context), with_macros: true }),
        "builtins" => {
            Value::from_object(Names { context: Arc::clone(context), with_macros: false })
        }
        "strategy_dispatch" => context.function("strategy_dispatch", |context, args| {
            context.snapshot_strategy(&args.text(0, "name")?)
        }),
        "try_or_compiler_error" => function("try_or_compiler_error", |args| {
            let (message, callable) = (args.text(0, "message")?, args.required(1, "func")?);
            let named: Vec<_> =
                args.named.iter().map(|(key, value)| (key.as_str(), value.clone())).collect();
            template::call(&callable, args.positional.get(2..).unwrap_or_default(), &named)
                .map_err(|cause| Diagnostic::error(message).note(cause.message))
        }),
        "write" | "debug" => function("write", |_| Ok(Value::from(""))),
        other => return naming::lookup(context, other),
    })
}

pub fn flags(globals: &Globals, flags: &Flags) -> Value {
    let indirect = format!("{:?}", flags.selection.indirect_in(globals)).to_lowercase();
    dict([
        ("WHICH", Value::from(&flags.which)),
        ("FULL_REFRESH", flags.full_refresh.into()),
        ("STORE_FAILURES", flags.store_failures.into()),
        ("FAIL_FAST", flags.fail_fast.into()),
        ("WARN_ERROR", flags.warn_error.into()),
        ("EMPTY", flags.empty.into()),
        ("DEBUG", flags.debug.into()),
        ("INDIRECT_SELECTION", indirect.into()),
    ])
}

impl Context {
    /// A template function that needs this context.
    pub fn function(
        self: &Arc<Self>,
        name: &'static str,
        body: impl Fn(&Arc<Self>, &Args) -> Result<Value> + Send + Sync + 'static,
    ) -> Value {
        let context = Arc::clone(self);
        function(name, move |args| body(&context, &args))
    }
}

impl fmt::Debug for Context {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.package)
    }
}

fn say(context: &Context, args: &Args, aloud: bool) -> Result<Value> {
    if aloud {
        context.phase.log(args.given(0, "msg").as_ref().map(template::to_text).unwrap_or_default());
    }
    Ok(Value::from(""))
}

fn env_var(context: &Arc<Context>, args: &Args) -> Result<Value> {
    let name = args.text(0, "var")?;
    if name.starts_with(crate::secrets::PREFIX) && !context.phase.may_read_secrets() {
        return Err(Diagnostic::error(format!(
            "the secret `{name}` may be read only in profiles.yml and packages.yml"
        )));
    }
    let value = context
        .phase
        .variable("env_var", &name)
        .or_else(|| std::env::var(&name).ok().map(Value::from));
    value.or_else(|| args.given(1, "default")).ok_or_else(|| {
        Diagnostic::error(format!("the environment variable `{name}` is not set"))
            .hint(format!("set it, add it to .env, or give a default: env_var('{name}', '...')"))
    })
}

fn doc(context: &Arc<Context>, args: &Args) -> Result<Value> {
    let (package, name) = match args.optional_text(1, "name") {
        Some(name) => (args.text(0, "package")?, name),
        None => (context.package.to_string(), args.text(0, "name")?),
    };
    let macros = &context.globals.macros;
    macros.doc(&name, &[&package]).map(Value::from).ok_or_else(|| {
        Diagnostic::error(format!("there is no docs block named `{name}`"))
            .suggest(&name, macros.doc_names())
    })
}

#[derive(Debug)]
struct Var(Arc<Context>);

impl Var {
    fn get(&self, args: &Args) -> Result<Value> {
        let (context, name) = (&self.0, args.text(0, "var_name")?);
        if let Some(value) = context.phase.variable("var", &name) {
            return Ok(value);
        }
        match (context.globals.var(&name, &context.package), args.given(1, "default")) {
            (Some(serde_json::Value::String(text)), _) => {
                let rendered = context.render(&format!("<var {name}>").into(), 1, text);
                rendered.map(Value::from).map_err(|error| Diagnostic { location: None, ..error })
            }
            (Some(value), _) => Ok(template::from_json(value)),
            (None, Some(default)) => Ok(default),
            // A model that is never built may need a variable that nobody sets.
            (None, None) if context.phase.mode() == Mode::Parse => Ok(Value::from(())),
            (None, None) => Err(Diagnostic::error(format!("the variable `{name}` is not set"))
                .hint(format!(
                    "add it under `vars:` in dbt_project.yml, or pass --vars '{{{name}: ...}}'"
                ))),
        }
    }
}

impl Object for Var {
    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        self.get(&Args::new("var", args)).map_err(raise)
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        match (method, args.first().and_then(Value::as_str)) {
            ("has_var", Some(name)) => {
                Ok(self.0.globals.var(name, &self.0.package).is_some().into())
            }
            _ => Err(raise(unknown_method("var", method))),
        }
    }
}

pub fn unknown_method(owner: &str, method: &str) -> Diagnostic {
    Diagnostic::error(format!("`{owner}.{method}()` is unknown or not supported"))
}

#[derive(Debug)]
struct Exceptions(Arc<Context>);

impl Object for Exceptions {
    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        let args = Args::new(method, args);
        let message = args.optional_text(0, "msg").unwrap_or_default();
        let message = message.trim();
        match method {
            "warn" => {
                let warning = Diagnostic::warning(message).named(WarningName::JinjaLogWarning);
                self.0.phase.warn(warning).map(|()| Value::from(""))
            }
            "relation_wrong_type" => {
                let relation = args.get(0, "relation").unwrap_or_default();
                let found = template::to_text(&relation.get_attr("type").unwrap_or_default());
                let wanted = args.optional_text(1, "expected_type").unwrap_or_default();
                Err(Diagnostic::error(format!("{relation} is a {found}, but must be a {wanted}"))
                    .hint("drop it, or pass `--full-refresh`"))
            }
            _ if method.starts_with("raise_") && !message.is_empty() => {
                Err(Diagnostic::error(message))
            }
            _ => Err(Diagnostic::error(format!("{}: {message}", method.replace('_', " ")))),
        }
        .map_err(raise)
    }
}

/// `context`, and `builtins`, through which an overriding macro reaches the original.
#[derive(Debug)]
struct Names {
    context: Arc<Context>,
    with_macros: bool,
}

impl Object for Names {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        if self.with_macros {
            return Arc::clone(&self.context).lookup(name);
        }
        let found = self.context.provided(name)?;
        Some(if name == "ref" {
            runtime_config::attach(found, &self.context.globals)
        } else {
            found
        })
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        match (method, args) {
            ("update", [names]) => {
                let pairs = names
                    .as_object()
                    .and_then(|names| names.try_iter_pairs())
                    .into_iter()
                    .flatten();
                pairs.for_each(|(name, value)| {
                    self.context.phase.assign(template::to_text(&name), value)
                });
                Ok(Value::from(()))
            }
            ("get", [name, rest @ ..]) => {
                Ok(self.get_value(name).or(rest.first().cloned()).unwrap_or(Value::from(())))
            }
            _ => self
                .get_value(&method.into())
                .ok_or_else(|| raise(unknown_method("context", method)))?
                .call(state, args),
        }
    }
}

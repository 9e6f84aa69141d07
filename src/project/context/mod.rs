//! The names that a template sees: macros, then what its phase provides, then dbt's constants.

mod adapter;
mod base;
mod column;
mod column_changes;
mod dispatch;
pub mod naming;
mod relation;
mod runtime_config;
mod strategies;

use std::sync::Arc;

use jiff::Timestamp;
use serde_json::Value as Json;

pub use self::base::{DBT_VERSION, flags, unknown_method};
pub use self::column::ColumnValue;
pub use self::column_changes::{ColumnChanges, lacking, text_room};
pub use self::relation::{ALIAS_MARK, RelationValue};
use super::config;
use super::macros::Macros;
use super::node::{GenericTest, Node};
use super::options::Options;
use super::package::{PROJECT_FILE, Package};
use super::profile::Target;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml::{Shape, Yaml};
use crate::template::{self, Args, Mode, Scope, Template, Value};

/// What every template of a project shares.
#[derive(Clone)]
pub struct Globals {
    pub options: Arc<Options>,
    /// None only while the profile itself is being read.
    pub(super) target: Option<Arc<Target>>,
    /// The root project comes first. Empty only while that is being read.
    pub packages: Vec<Arc<Package>>,
    pub macros: Arc<Macros>,
    pub started_at: Timestamp,
    pub invocation_id: Arc<str>,
}

impl Globals {
    /// Knows only the command line, which is all that `profiles.yml` may use.
    fn bare(options: Arc<Options>) -> Self {
        let (macros, invocation_id) = (Arc::default(), uuid::Uuid::new_v4().to_string().into());
        Self {
            options,
            target: None,
            packages: Vec::new(),
            macros,
            started_at: Timestamp::now(),
            invocation_id,
        }
    }

    pub fn root(&self) -> &Package {
        &self.packages[0]
    }

    pub fn target(&self) -> &Arc<Target> {
        self.target.as_ref().expect("the profile is read before anything that needs it")
    }

    pub fn package(&self, name: &str) -> Option<&Arc<Package>> {
        self.packages.iter().find(|package| *package.name == *name)
    }

    /// The folder for artifacts.
    pub fn target_dir(&self) -> std::path::PathBuf {
        let configured = self.root().setting("target-path").as_str();
        self.options
            .project_dir
            .join(self.options.target_path.as_deref().or(configured).unwrap_or("target"))
    }

    /// A variable as `package` sees it: the command line's, the root project's, then its own.
    pub fn var(&self, name: &str, package: &str) -> Option<&Json> {
        let owners = self.packages.first().into_iter().chain(self.package(package));
        self.options
            .vars
            .get(name)
            .or_else(|| owners.into_iter().find_map(|owner| owner.var(name, package)))
    }
}

/// What a template can do in one part of its life: being read as YAML, parsed, or run.
pub trait Phase: Send + Sync + 'static {
    /// Its own names, such as `ref` and `this`. A macro of the same name wins.
    fn lookup(self: Arc<Self>, _context: &Arc<Context>, _name: &str) -> Option<Value> {
        None
    }

    /// Names that win even over macros.
    fn overriding(&self, _name: &str) -> Option<Value> {
        None
    }

    /// Makes `name` one of those, for `context.update`.
    fn assign(&self, _name: String, _value: Value) {}

    /// Stands in for `var(name)` or `env_var(name)`.
    fn variable(&self, _function: &'static str, _name: &str) -> Option<Value> {
        None
    }

    /// Answers a call to `adapter` that needs the warehouse; `None` if there is no such method.
    fn adapter(
        self: Arc<Self>,
        _context: &Arc<Context>,
        _method: &str,
        _args: &Args,
    ) -> Option<Result<Value>> {
        None
    }

    fn mode(&self) -> Mode {
        Mode::Run
    }

    /// Hears of each macro that a node's own text calls.
    fn used_macro(&self, _id: &Arc<str>) {}

    fn log(&self, _text: String) {}

    fn warn(&self, _warning: Diagnostic) -> Result<()> {
        Ok(())
    }

    fn may_read_secrets(&self) -> bool {
        false
    }

    fn cancelled(&self) -> bool {
        false
    }
}

/// The phase of `profiles.yml` and `packages.yml`, the only files that may read secrets.
pub(super) struct Credentials;

impl Phase for Credentials {
    fn may_read_secrets(&self) -> bool {
        true
    }
}

/// The phase of all other YAML.
pub struct Settings;

impl Phase for Settings {}

pub struct Context {
    pub globals: Arc<Globals>,
    /// The package of the node being rendered, whichever macro is running.
    pub package: Arc<str>,
    phase: Arc<dyn Phase>,
    /// Set for a node's own text: the context of the macros that it calls.
    for_macros: Option<Arc<Context>>,
}

impl Context {
    pub fn new(globals: &Arc<Globals>, package: &Arc<str>, phase: Arc<dyn Phase>) -> Arc<Self> {
        Arc::new(Self {
            globals: Arc::clone(globals),
            package: Arc::clone(package),
            phase,
            for_macros: None,
        })
    }

    /// For the files that are read before the project is, and that alone may read secrets.
    pub fn for_credentials(options: Arc<Options>) -> Result<Arc<Self>> {
        let folder = &options.project_dir;
        if !folder.join(PROJECT_FILE).exists() {
            let message =
                format!("{} is not a project: it has no {PROJECT_FILE}", folder.display());
            return Err(Diagnostic::error(message)
                .hint("pass `--project-dir`, start one with `dabble init`, or try `dabble demo`"));
        }
        Ok(Self::new(&Arc::new(Globals::bare(options)), &"".into(), Arc::new(Credentials)))
    }

    pub fn without_secrets(&self) -> Arc<Self> {
        Self::new(&self.globals, &self.package, Arc::new(Settings))
    }

    /// A context that tells the phase which macros are called in it.
    pub(super) fn outermost(self: &Arc<Self>) -> Arc<Self> {
        let (globals, package, phase) =
            (self.globals.clone(), self.package.clone(), self.phase.clone());
        Arc::new(Self { globals, package, phase, for_macros: Some(Arc::clone(self)) })
    }

    pub fn scope(self: &Arc<Self>) -> Arc<dyn Scope> {
        Arc::<Self>::clone(self)
    }

    /// What `name` means when no macro has it.
    fn provided(self: &Arc<Self>, name: &str) -> Option<Value> {
        let context = self.for_macros.as_ref().unwrap_or(self);
        Arc::clone(&self.phase).lookup(context, name).or_else(|| base::lookup(context, name))
    }

    /// Calls a macro as a template would, so that the user's overrides apply.
    pub fn call(self: &Arc<Self>, name: &str, positional: &[Value]) -> Result<Value> {
        template::call(&self.callable(name)?, positional, &[])
    }

    /// Calls a macro for the SQL that it gives.
    pub fn sql(self: &Arc<Self>, name: &str, positional: &[Value]) -> Result<String> {
        self.call(name, positional).map(|sql| template::to_text(&sql))
    }

    /// Finds `name` or `package.name`.
    pub fn callable(self: &Arc<Self>, name: &str) -> Result<Value> {
        let found = match name.split_once('.') {
            Some((package, name)) => self.in_package(package, name),
            None => Arc::clone(self).lookup(name),
        };
        found.ok_or_else(|| {
            let bare = name.rsplit('.').next().unwrap_or(name);
            let names = self
                .globals
                .macros
                .all()
                .map(|known| known.block.name.trim_start_matches("default__"));
            Diagnostic::error(format!("there is no macro named `{name}`"))
                .hint("if it comes from a package, run `dabble deps`")
                .suggest(bare, names)
        })
    }

    /// Renders text that belongs to the given line of a file.
    pub fn render(self: &Arc<Self>, file: &Arc<str>, line: u32, text: &str) -> Result<String> {
        if !template::has_jinja(text) {
            return Ok(text.to_owned());
        }
        Template::new(file.clone(), line, text).render(&self.scope(), self.phase.mode())
    }

    /// Renders one of a node's settings, whose place in the files is not kept.
    pub fn render_setting(self: &Arc<Self>, node: &Node, what: &str, text: &str) -> Result<String> {
        self.render(&node.file.path, node.line, text).map_err(|error| {
            Diagnostic { location: Some(node.locate(what)), ..error }
                .note(format!("in the {what} `{}`", text.trim()))
        })
    }

    /// Renders the text in a YAML value, but for what lies under the `unrendered` keys.
    pub fn render_yaml(
        self: &Arc<Self>,
        file: &Arc<str>,
        yaml: &Yaml,
        unrendered: &[&str],
    ) -> Result<Json> {
        match &yaml.value {
            Shape::Scalar(Json::String(text)) if template::has_jinja(text) => {
                let template = Template::new(file.clone(), yaml.line, text.as_str());
                let value = template.render_native(&self.scope(), self.phase.mode());
                // The template's columns are not the file's.
                let at_line = |error| Diagnostic { location: Some(yaml.location(file)), ..error };
                value.map(|value| template::to_json(&value)).map_err(at_line)
            }
            Shape::Scalar(scalar) => Ok(scalar.clone()),
            Shape::List(items) => {
                items.iter().map(|item| self.render_yaml(file, item, unrendered)).collect()
            }
            Shape::Map(entries) => (entries.iter())
                .map(|(key, value)| match unrendered.contains(&key.trim_start_matches('+')) {
                    true => Ok((key.clone(), value.to_json())),
                    false => Ok((key.clone(), self.render_yaml(file, value, unrendered)?)),
                })
                .collect(),
        }
    }

    pub fn render_yaml_text(self: &Arc<Self>, file: &Arc<str>, yaml: &Yaml) -> Result<String> {
        self.render_yaml(file, yaml, &[]).map(|value| config::text(&value))
    }

    /// The value of a call such as `ref('orders')`, written in `node`'s definition.
    pub fn evaluate(self: &Arc<Self>, node: &Node, expression: &str) -> Result<Value> {
        let expression = expression.trim().trim_start_matches("{{").trim_end_matches("}}");
        Template::evaluate(
            node.file.path.clone(),
            node.line,
            expression,
            &self.scope(),
            self.phase.mode(),
        )
    }

    /// Calls a generic test's macro on its subject, with its arguments rendered.
    pub fn render_generic_test(
        self: &Arc<Self>,
        node: &Node,
        test: &GenericTest,
        subject: Value,
    ) -> Result<String> {
        let callable = self.callable(&test.macro_name()).map_err(|error| Diagnostic {
            message: format!("there is no generic test named `{}`", test.name),
            hint: error.hint.map(|hint| hint.replace("`test_", "`")),
            ..error
        })?;
        // dbt lists the test's own macro first.
        self.note_macro(&callable);
        let mut named = vec![("model", self.call("get_where_subquery", &[subject])?)];
        for (key, value) in &test.arguments {
            let value = if key == "column_name" {
                template::from_json(value)
            } else {
                self.argument(node, value)?
            };
            named.push((key, value));
        }
        // The macro's own line stays in the notes; the fault is most likely in the arguments.
        let at_test = |error| Diagnostic { location: Some(node.location()), ..error };
        template::call(&callable, &[], &named).map(|sql| template::to_text(&sql)).map_err(at_test)
    }

    fn argument(self: &Arc<Self>, node: &Node, value: &Json) -> Result<Value> {
        let is_call = |text: &str| {
            let function = text.trim().strip_suffix(')').and_then(|call| call.split_once('('));
            function.is_some_and(|(name, _)| {
                ["ref", "source", "var", "env_var", "doc"].contains(&name.trim())
            })
        };
        Ok(match value {
            Json::String(text) if is_call(text) => self.evaluate(node, text)?,
            Json::String(text) if template::has_jinja(text) => {
                Template::new(node.file.path.clone(), node.line, text.as_str())
                    .render_native(&self.scope(), self.phase.mode())?
            }
            Json::Array(items) => template::list(
                items.iter().map(|item| self.argument(node, item)).collect::<Result<Vec<_>>>()?,
            ),
            Json::Object(fields) => {
                let fields = fields
                    .iter()
                    .map(|(key, value)| Ok((key.as_str(), self.argument(node, value)?)));
                template::dict(fields.collect::<Result<Vec<_>>>()?)
            }
            plain => template::from_json(plain),
        })
    }
}

impl GenericTest {
    pub fn macro_name(&self) -> String {
        let namespace =
            self.namespace.as_ref().map(|package| format!("{package}.")).unwrap_or_default();
        format!("{namespace}test_{}", self.name)
    }
}

impl Scope for Context {
    fn lookup(self: Arc<Self>, name: &str) -> Option<Value> {
        self.phase
            .overriding(name)
            .or_else(|| self.macro_or_namespace(name))
            .or_else(|| self.provided(name))
    }

    fn cancelled(&self) -> bool {
        self.phase.cancelled()
    }
}

//! The names that a template sees: macros, then what its phase provides, then dbt's constants.

mod adapter;
mod base;
mod column;
mod column_changes;
mod dispatch;
pub mod naming;
mod phase;
mod relation;
mod render;
mod runtime_config;
mod strategies;

use std::sync::Arc;

pub use self::base::{DBT_VERSION, flags, unknown_method};
pub use self::column::ColumnValue;
pub use self::column_changes::{ColumnChanges, lacking, text_room};
pub(super) use self::phase::Credentials;
pub use self::phase::{Phase, Settings};
pub use self::relation::{ALIAS_MARK, RelationValue};
use super::{Globals, Options, require_project};
use crate::diagnostic::{Diagnostic, Result};
use crate::template::{self, Scope, Value};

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
        require_project(&options.project_dir)?;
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

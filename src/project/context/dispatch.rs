//! Which macro a name means: the order of packages, and `adapter.dispatch`.

use std::fmt;
use std::sync::Arc;

use super::{Context, Globals, Phase};
use crate::diagnostic::{Diagnostic, Result};
use crate::project::config::{items, strings};
use crate::project::macros::{BUILT_IN, Definition};
use crate::template::{Error, Object, ObjectRepr, State, Value, raise};

impl Globals {
    /// The prefixes of a dispatched macro's implementations, the preferred one first.
    fn prefixes(&self) -> [&str; 2] {
        [
            self.target.as_ref().map_or("default", |target| target.warehouse.dialect().name),
            "default",
        ]
    }

    /// Whether any project or package defines `name`, or an implementation of it.
    pub fn is_overridden(&self, name: &str) -> bool {
        let is_defined =
            |name: &str| self.macros.named(name).iter().any(|found| found.file.is_some());
        is_defined(name)
            || self.prefixes().iter().any(|prefix| is_defined(&format!("{prefix}__{name}")))
    }

    /// The `{% materialization %}` block for `name`. Only the root project may replace a built-in one.
    pub fn materialization(&self, name: &str, is_built_in: bool) -> Option<&Definition> {
        let candidates = self
            .prefixes()
            .map(|prefix| self.macros.named(&format!("materialization_{name}_{prefix}")));
        let is_root = |found: &&Definition| found.package == self.root().name;
        let mut all = candidates.into_iter().flatten();
        all.clone().find(is_root).or_else(|| all.next().filter(|_| !is_built_in))
    }

    fn search_order(&self, namespace: &str) -> Vec<String> {
        let mut rules =
            self.packages.iter().take(1).flat_map(|root| items(root.setting("dispatch")));
        match rules.find(|rule| rule["macro_namespace"] == namespace) {
            Some(rule) => strings(&rule["search_order"]),
            None => self
                .packages
                .iter()
                .take(1)
                .map(|root| root.name.to_string())
                .chain([namespace.to_owned()])
                .collect(),
        }
    }

    fn is_namespace(&self, name: &str) -> bool {
        name == BUILT_IN || self.package(name).is_some()
    }
}

impl Context {
    pub fn bind(self: &Arc<Self>, definition: &Definition) -> Value {
        self.noting(
            || definition.id.clone(),
            definition.compiled.bind(self.for_macros.as_ref().unwrap_or(self).scope()),
        )
    }

    /// Makes a macro that a node's own text calls tell the phase of it.
    fn noting(&self, id: impl FnOnce() -> Arc<str>, callable: Value) -> Value {
        match self.for_macros {
            Some(_) => {
                Value::from_object(Noted { id: id(), callable, phase: Arc::clone(&self.phase) })
            }
            None => callable,
        }
    }

    /// Tells the phase of a macro without calling it.
    pub(in crate::project) fn note_macro(&self, callable: &Value) {
        callable.downcast_object_ref::<Noted>().inspect(|noted| self.phase.used_macro(&noted.id));
    }

    pub(super) fn macro_or_namespace(self: &Arc<Self>, name: &str) -> Option<Value> {
        let named = self.globals.macros.named(name);
        let root = self.globals.packages.first().map(|root| &root.name);
        let defined_in = |package: &Arc<str>| named.iter().find(|found| found.package == *package);
        if let Some(found) = defined_in(&self.package).or_else(|| defined_in(root?)) {
            return Some(self.bind(found));
        }
        if self.globals.is_namespace(name) {
            return Some(Value::from_object(Namespace {
                context: Arc::clone(self),
                package: name.to_owned(),
            }));
        }
        self.built_in_macro(name)
    }

    /// A built-in macro needs no wrapper of its own: having an implementation makes it dispatch.
    fn built_in_macro(self: &Arc<Self>, name: &str) -> Option<Value> {
        let macros = &self.globals.macros;
        if let Some(found) = macros.get(BUILT_IN, name) {
            return Some(self.bind(found));
        }
        let context = self.for_macros.as_ref().unwrap_or(self);
        let implementation =
            macros.is_dispatched(name).then(|| context.dispatch(name, Some(BUILT_IN)))?.ok()?;
        Some(self.noting(|| format!("macro.{BUILT_IN}.{name}").into(), implementation))
    }

    pub(super) fn in_package(self: &Arc<Self>, package: &str, name: &str) -> Option<Value> {
        let overridden = self.phase.overriding(&format!("{package}.{name}"));
        overridden.or_else(|| match package {
            BUILT_IN => self
                .phase
                .overriding(name)
                .or_else(|| self.built_in_macro(name))
                .or_else(|| self.provided(name)),
            _ => self.globals.macros.get(package, name).map(|found| self.bind(found)),
        })
    }

    pub(super) fn dispatch(self: &Arc<Self>, name: &str, namespace: Option<&str>) -> Result<Value> {
        let implementations = self.globals.prefixes().map(|prefix| format!("{prefix}__{name}"));
        let order =
            namespace.map(|namespace| self.globals.search_order(namespace)).unwrap_or_default();
        let in_order = order.iter().find_map(|package| {
            implementations
                .iter()
                .find_map(|implementation| self.in_package(package, implementation))
        });
        let visible = || {
            let searched = namespace.is_some_and(|namespace| self.globals.is_namespace(namespace));
            implementations
                .iter()
                .filter(|_| !searched)
                .find_map(|name| self.macro_or_namespace(name))
        };
        in_order.or_else(visible).ok_or_else(|| {
            let within =
                if order.is_empty() { String::new() } else { format!(" in {}", order.join(", ")) };
            Diagnostic::error(format!(
                "dispatch found no macro named {}{within}",
                implementations.join(" or ")
            ))
        })
    }
}

struct Noted {
    id: Arc<str>,
    callable: Value,
    phase: Arc<dyn Phase>,
}

impl fmt::Debug for Noted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.callable.fmt(f)
    }
}

impl Object for Noted {
    fn repr(self: &Arc<Self>) -> ObjectRepr {
        ObjectRepr::Plain
    }

    fn call(self: &Arc<Self>, state: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        self.phase.used_macro(&self.id);
        self.callable.call(state, args)
    }
}

/// A package's macros, as in `dbt_utils.star`.
struct Namespace {
    context: Arc<Context>,
    package: String,
}

impl fmt::Debug for Namespace {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "<package {}>", self.package)
    }
}

impl Object for Namespace {
    fn get_value(self: &Arc<Self>, key: &Value) -> Option<Value> {
        self.context.in_package(&self.package, key.as_str()?)
    }

    fn call_method(
        self: &Arc<Self>,
        state: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        if method == "get"
            && let Some(name) = args.first()
        {
            return Ok(self.get_value(name).or(args.get(1).cloned()).unwrap_or(Value::from(())));
        }
        self.context
            .callable(&format!("{}.{method}", self.package))
            .map_err(raise)?
            .call(state, args)
    }
}

//! The parse phase: `ref`, `source` and `config` take notes, and nothing reaches the warehouse.

use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::context::{Context, Phase, RelationValue};
use crate::project::{Globals, Node, Reference, manifest};
use crate::template::{self, Args, Error, Mode, Object, State, Value, dict, function, list, raise};
use crate::warehouse::Relation;

#[derive(Default)]
pub struct Recorder {
    node: Option<Arc<Node>>,
    notes: Mutex<Notes>,
}

#[derive(Default)]
struct Notes {
    references: Vec<Reference>,
    settings: Vec<(String, Json)>,
    macros: Vec<Arc<str>>,
    warnings: Vec<Diagnostic>,
}

impl Recorder {
    /// Adds to `node` whatever `render` calls for.
    pub fn record(
        globals: &Arc<Globals>,
        node: Node,
        render: fn(&Arc<Context>, &Node) -> Result<()>,
    ) -> Node {
        let node = Arc::new(node);
        let recorder = Arc::new(Self { node: Some(Arc::clone(&node)), ..Self::default() });
        let outcome =
            render(&Context::new(globals, node.package(), recorder.clone()).outermost(), &node);
        let notes = std::mem::take(&mut *recorder.notes.lock());
        drop(recorder);

        let mut node = Arc::unwrap_or_clone(node);
        for (key, value) in notes.settings {
            node.config.merge(&key, value);
        }
        node.references.extend(notes.references);
        for id in notes.macros {
            if !node.macros.contains(&id) {
                node.macros.push(id);
            }
        }
        let location = node.location();
        node.problems.extend(
            notes.warnings.into_iter().chain(outcome.err()).map(|problem| problem.at(&location)),
        );
        node
    }

    fn relation(&self) -> Relation {
        self.node.as_ref().map_or_else(|| Relation::new("", "", ""), |node| node.relation.clone())
    }

    fn note_reference(self: Arc<Self>, name: &'static str) -> Value {
        function(name, move |args| {
            let reference = match name {
                "metric" => {
                    Reference::Metric(args.text(args.positional.len().saturating_sub(1), "name")?)
                }
                _ => Reference::from_call(name, &args)?,
            };
            self.notes.lock().references.push(reference);
            Ok(RelationValue::new(self.relation(), None).into())
        })
    }
}

impl Phase for Recorder {
    fn lookup(self: Arc<Self>, context: &Arc<Context>, name: &str) -> Option<Value> {
        Some(match name {
            "ref" => self.note_reference("ref"),
            "source" => self.note_reference("source"),
            "metric" => self.note_reference("metric"),
            "config" => Value::from_dyn_object(self),
            "execute" => false.into(),
            "this" => RelationValue::new(self.relation(), None).into(),
            "database" => self.relation().database().into(),
            "schema" => self.relation().schema().into(),
            "model" => template::from_json(&manifest::draft(&context.globals, self.node.as_ref()?)),
            "graph" => dict::<&str>([]),
            "selected_resources" | "results" | "schemas" | "database_schemas" => list([]),
            "load_result" => function("load_result", |_| Ok(Value::from(()))),
            "store_result" | "store_raw_result" => {
                function("store_result", |_| Ok(Value::from("")))
            }
            _ => return None,
        })
    }

    fn adapter(self: Arc<Self>, _: &Arc<Context>, method: &str, _: &Args) -> Option<Result<Value>> {
        Some(Ok(match method {
            "execute" | "add_query" => {
                template::tuple([Value::from(()), template::table(Vec::new(), Vec::new())])
            }
            "check_schema_exists" => false.into(),
            _ if method.starts_with("list_") || method.contains("column") => list([]),
            _ => Value::from(()),
        }))
    }

    fn mode(&self) -> Mode {
        Mode::Parse
    }

    fn used_macro(&self, id: &Arc<str>) {
        self.notes.lock().macros.push(Arc::clone(id));
    }

    fn warn(&self, warning: Diagnostic) -> Result<()> {
        self.notes.lock().warnings.push(warning);
        Ok(())
    }
}

impl fmt::Debug for Recorder {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("config")
    }
}

/// The recorder is also what templates know as `config`.
impl Object for Recorder {
    fn call(self: &Arc<Self>, _: &mut State<'_, '_>, args: &[Value]) -> Result<Value, Error> {
        let args = Args::new("config", args);
        let settings: serde_json::Map<_, _> = match args.positional.first().map(template::to_json) {
            None => args
                .named
                .iter()
                .map(|(key, value)| (key.clone(), template::to_json(value)))
                .collect(),
            Some(Json::Object(settings)) if args.named.is_empty() => settings,
            Some(_) => {
                let error =
                    Diagnostic::error("config() takes named settings, or one dictionary of them");
                return Err(raise(error.hint("write config(materialized='table')")));
            }
        };
        for (underscored, dashed) in [("pre_hook", "pre-hook"), ("post_hook", "post-hook")] {
            if settings.contains_key(underscored) && settings.contains_key(dashed) {
                return Err(raise(Diagnostic::error(format!(
                    "config() has both `{underscored}` and `{dashed}`"
                ))));
            }
        }
        self.notes.lock().settings.extend(settings);
        Ok(Value::from(""))
    }

    fn call_method(
        self: &Arc<Self>,
        _: &mut State<'_, '_>,
        method: &str,
        args: &[Value],
    ) -> Result<Value, Error> {
        if let ("set", [key, value]) = (method, args) {
            self.notes.lock().settings.push((template::to_text(key), template::to_json(value)));
        }
        // As in dbt, nothing can be read back while the config is still being gathered.
        Ok(Value::from(""))
    }
}

//! Renders the Jinja that stands in YAML: settings, expressions and the arguments of tests.

use std::sync::Arc;

use serde_json::Value as Json;

use super::Context;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml::{Shape, Yaml};
use crate::project::{GenericTest, Node, config};
use crate::template::{self, Template, Value};

impl Context {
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

//! Templates: the text of a model, a hook or a YAML value.

use std::sync::{Arc, OnceLock};

use super::compile::Program;
use super::runtime::{Output, Record, run_template};
use super::source::{Origin, Source, SourceMap};
use super::{Mode, Scope, Value};
use crate::diagnostic::{Diagnostic, Location, Result};

/// Whether `text` has any Jinja delimiter. Like dbt, rendering leaves other text untouched.
pub fn has_jinja(text: &str) -> bool {
    let bytes = text.as_bytes();
    let opens = |(at, _)| matches!(bytes.get(at + 1), Some(b'{' | b'%' | b'#'));
    let closes = |(at, _)| matches!(bytes[..at], [.., b'}' | b'%' | b'#']);
    text.match_indices('{').any(opens) || text.match_indices('}').any(closes)
}

/// A text to render, compiled on first use.
#[derive(Debug)]
pub struct Template {
    source: Source,
    program: OnceLock<Result<Arc<Program>>>,
}

impl Template {
    pub fn new(file: Arc<str>, first_line: u32, text: impl Into<Arc<str>>) -> Self {
        Self { source: Source::new(file, first_line, text.into()), program: OnceLock::new() }
    }

    pub fn text(&self) -> &str {
        &self.source.written
    }

    pub fn render(&self, scope: &Arc<dyn Scope>, mode: Mode) -> Result<String> {
        if !has_jinja(self.text()) {
            return Ok(self.text().to_owned());
        }
        Ok(run_template(self.program()?, scope, mode, Record::Text)?.text)
    }

    /// Also says where each byte of the output came from.
    pub fn render_mapped(&self, scope: &Arc<dyn Scope>, mode: Mode) -> Result<(String, SourceMap)> {
        if !has_jinja(self.text()) {
            let map = SourceMap::new(Arc::new(self.source.clone()), vec![(0, Origin::Literal(0))]);
            return Ok((self.text().to_owned(), map));
        }
        let program = self.program()?;
        let Output { text, origins, .. } = run_template(program, scope, mode, Record::Origins)?;
        Ok((text, SourceMap::new(program.source().clone(), origins)))
    }

    /// How dbt renders a YAML value. A lone `{{ expression }}` keeps its type unless it is a
    /// constant, or is converted by `as_bool`, `as_number`, `as_native` or `as_text`. Anything
    /// else is text.
    pub fn render_native(&self, scope: &Arc<dyn Scope>, mode: Mode) -> Result<Value> {
        if !has_jinja(self.text()) && !self.text().contains('\r') {
            return Ok(self.text().strip_suffix('\n').unwrap_or(self.text()).into());
        }
        let output = run_template(self.program()?, scope, mode, Record::Native)?;
        output.into_native().map_err(|problem| problem.at(&self.source.locate(0)))
    }

    /// The value of one bare expression, such as `ref('a')`.
    pub fn evaluate(
        file: Arc<str>,
        line: u32,
        expression: &str,
        scope: &Arc<dyn Scope>,
        mode: Mode,
    ) -> Result<Value> {
        let template = Self::new(file.clone(), line, format!("{{{{ {expression} }}}}"));
        let output = template.program().and_then(|it| run_template(it, scope, mode, Record::Value));
        let output = output.map_err(|mut problem| {
            // The column would count the added braces.
            if let Some(location) = problem.location.as_mut().filter(|it| it.file == file) {
                location.column = None;
            }
            problem
        })?;
        output.into_value().ok_or_else(|| {
            Diagnostic::error(format!("`{expression}` is not a single expression"))
                .at(&Location::line(file, line))
        })
    }

    fn program(&self) -> Result<&Arc<Program>> {
        let program = self.program.get_or_init(|| Program::compile(&self.source, None));
        program.as_ref().map_err(Clone::clone)
    }
}

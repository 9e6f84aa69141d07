//! What reading any key of `dabble.yml` takes: Jinja, lists of named entries, and lengths of time.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::Duration;

use parking_lot::Mutex;

use crate::diagnostic::{Diagnostic, Result};
use crate::formats::yaml::{Shape, Yaml};
use crate::project::context::{Context, Phase};
use crate::project::section::Section;
use crate::project::{Globals, SourceFile};
use crate::template::Value;

const LONGEST_NAME: usize = 100;
const LONGEST_DURATION: Duration = Duration::from_hours(366 * 24);

pub struct Reader {
    pub context: Arc<Context>,
    pub file: Arc<SourceFile>,
    variables: Arc<Variables>,
}

/// The phase of this file, which notes what it reads from the environment.
#[derive(Default)]
struct Variables(Mutex<Vec<String>>);

impl Phase for Variables {
    fn variable(&self, function: &'static str, name: &str) -> Option<Value> {
        self.0.lock().extend(std::env::var(name).ok().filter(|_| function == "env_var"));
        None
    }

    fn may_read_secrets(&self) -> bool {
        true
    }
}

impl Reader {
    pub fn new(globals: &Arc<Globals>, file: &Arc<SourceFile>) -> Self {
        let variables = Arc::new(Variables::default());
        let context = Context::new(globals, &file.package, variables.clone());
        Self { context, file: Arc::clone(file), variables }
    }

    pub fn variables(&self) -> Vec<String> {
        self.variables.0.lock().clone()
    }

    /// Renders the Jinja in each value, but for what lies under the `unrendered` keys.
    pub fn render(&self, yaml: &Yaml, unrendered: &[&str]) -> Result<Yaml> {
        let entry = |(key, value): &(String, Yaml)| match unrendered.contains(&key.as_str()) {
            true => Ok((key.clone(), value.clone())),
            false => Ok((key.clone(), self.render(value, unrendered)?)),
        };
        let value = match &yaml.value {
            Shape::Scalar(_) => {
                Shape::Scalar(self.context.render_yaml(&self.file.path, yaml, &[])?)
            }
            Shape::List(items) => Shape::List(
                items.iter().map(|item| self.render(item, unrendered)).collect::<Result<_>>()?,
            ),
            Shape::Map(entries) => Shape::Map(entries.iter().map(entry).collect::<Result<_>>()?),
        };
        Ok(Yaml { line: yaml.line, value })
    }

    /// Reads a list of entries, each a `kind` with a `name` of its own. `read` gets the name and
    /// the rendered entry. One bad entry does not hide the others.
    pub fn entries<T>(
        &self,
        list: Section<'_>,
        kind: &str,
        unrendered: &[&str],
        problems: &mut Vec<Diagnostic>,
        mut read: impl FnMut(String, Section<'_>) -> Result<T>,
    ) -> Result<Vec<T>> {
        if !matches!(list.yaml.value, Shape::List(_)) {
            return Err(list.must_be("a list").hint("start each entry with `- name: `"));
        }
        let mut lines = HashMap::new();
        let mut read_entry = |written: Section<'_>| {
            let yaml = &self.render(written.yaml, unrendered)?;
            let entry = Section { file: written.file, key: kind, yaml };
            if !entry.is_mapping() {
                return Err(entry.error(format!("each of `{}` must be a mapping", list.key)));
            }
            let name = name(entry.require("name")?)?;
            // Names become those of files, which some systems compare without case.
            match lines.insert(name.to_lowercase(), yaml.line) {
                Some(line) => Err(entry
                    .error(format!("another {kind} is named `{name}`"))
                    .hint(format!("rename this one, or the one on line {line}"))),
                None => read(name, entry),
            }
        };
        let entries = list.items().into_iter().map(&mut read_entry);
        Ok(entries.filter_map(|entry| entry.map_err(|error| problems.push(error)).ok()).collect())
    }
}

fn name(section: Section<'_>) -> Result<String> {
    let name = section.text()?;
    let is_plain = name.chars().all(|c| c.is_alphanumeric() || c == '_' || c == '-');
    if is_plain && (1..=LONGEST_NAME).contains(&name.len()) && !name.starts_with('-') {
        return Ok(name);
    }
    Err(section.must_be(&format!("up to {LONGEST_NAME} letters, digits, `_` and `-`")))
}

/// Reads `500ms`, `10s`, `20m`, `1h 30m` or `1d`.
pub fn duration(section: Section<'_>) -> Result<Duration> {
    crate::project::duration::parse(&section.text()?)
        .filter(|duration| *duration <= LONGEST_DURATION)
        .ok_or_else(|| section.must_be("a length of time up to a year, such as 10s, 20m, 2h or 1d"))
}

pub fn timeout(section: Section<'_>) -> Result<Duration> {
    match duration(section)? {
        Duration::ZERO => Err(section.must_be("longer than 0s")),
        limit => Ok(limit),
    }
}

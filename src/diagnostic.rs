//! One description of a problem, for the terminal, the editor and JSON alike.

use std::fmt;
use std::path::Path;
use std::sync::Arc;

use annotate_snippets::{AnnotationKind, Group, Level, Origin, Renderer, Snippet};
use serde::Serialize;

use crate::secrets::{in_address, without_secrets};

pub type Result<T, E = Diagnostic> = std::result::Result<T, E>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Warning,
    Error,
}

/// dbt's name for a kind of warning, by which `warn_error_options` picks it out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, clap::ValueEnum)]
#[value(rename_all = "verbatim")]
pub enum WarningName {
    DeprecatedReference,
    JinjaLogWarning,
    LogFreshnessResult,
    LogTestResult,
    NoNodeForYamlKey,
    NoNodesForSelectionCriteria,
    NoNodesSelected,
    NodeNotFoundOrDisabled,
    NothingToDo,
    UnusedResourceConfigPath,
}

/// A place in a file that the user wrote. Lines and columns count from 1, columns in characters.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize)]
pub struct Location {
    /// Relative to the project's folder, unless the file lies outside it.
    pub file: Arc<str>,
    pub line: Option<u32>,
    pub column: Option<u32>,
}

impl Location {
    pub fn file(file: impl Into<Arc<str>>) -> Self {
        Self { file: file.into(), line: None, column: None }
    }

    pub fn line(file: impl Into<Arc<str>>, line: u32) -> Self {
        Self { line: Some(line), ..Self::file(file) }
    }

    pub fn point(file: impl Into<Arc<str>>, line: u32, column: u32) -> Self {
        Self { column: Some(column), ..Self::line(file, line) }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.file)?;
        [self.line, self.column].iter().flatten().try_for_each(|number| write!(f, ":{number}"))
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub location: Option<Location>,
    /// What to do about it.
    pub hint: Option<String>,
    /// Further facts, such as the macros that were running.
    pub notes: Vec<String>,
    #[serde(skip)]
    pub name: Option<WarningName>,
}

impl Diagnostic {
    pub fn error(message: impl fmt::Display) -> Self {
        let message = without_secrets(message.to_string());
        let (location, hint, notes, name) = Default::default();
        Self { severity: Severity::Error, message, location, hint, notes, name }
    }

    pub fn warning(message: impl fmt::Display) -> Self {
        Self { severity: Severity::Warning, ..Self::error(message) }
    }

    /// Makes it one of the warnings that dbt gives too.
    #[must_use]
    pub fn named(self, name: WarningName) -> Self {
        Self { severity: Severity::Warning, name: Some(name), ..self }
    }

    /// A failure to `verb` (read, write, ...) a file.
    pub fn io(verb: &str, path: impl AsRef<Path>, error: impl fmt::Display) -> Self {
        Self::error(format!("could not {verb} {}: {error}", path.as_ref().display()))
    }

    /// Places the problem, unless it already has a more exact place.
    #[must_use]
    pub fn at(mut self, location: &Location) -> Self {
        self.location.get_or_insert_with(|| location.clone());
        self
    }

    #[must_use]
    pub fn hint(mut self, hint: impl Into<String>) -> Self {
        self.hint = Some(without_secrets(hint.into()));
        self
    }

    #[must_use]
    pub fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(without_secrets(note.into()));
        self
    }

    /// Hints at the candidate nearest to a misspelt name, if one is near enough.
    #[must_use]
    pub fn suggest<'a>(self, wrong: &str, candidates: impl IntoIterator<Item = &'a str>) -> Self {
        let wrong = wrong.to_lowercase();
        let nearest = candidates
            .into_iter()
            .map(|name| (strsim::damerau_levenshtein(&wrong, &name.to_lowercase()), name))
            .filter(|(distance, _)| *distance <= wrong.len().div_ceil(3))
            .min();
        match nearest {
            Some((_, name)) => self.hint(format!("did you mean `{name}`?")),
            None => self,
        }
    }

    pub fn into_warning(self) -> Self {
        Self { severity: Severity::Warning, ..self }
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The long form, which quotes the line at fault from `source`, the text of the file.
    pub fn render(&self, source: Option<&str>, colour: bool) -> String {
        let level = if self.is_error() { Level::ERROR } else { Level::WARNING };
        let mut group = Group::with_title(level.primary_title(&self.message));
        if let Some(location) = &self.location {
            let quoted = location.line.zip(source).and_then(|(number, source)| {
                Some((number, source.lines().nth((number as usize).checked_sub(1)?)?))
            });
            // Settings may hold an address that is a secret, in whole or in part.
            let is_private = |line: &str| {
                location.file.ends_with("ml")
                    && (line.contains("://") || !in_address(line).is_empty())
            };
            group = match quoted.filter(|(_, line)| !is_private(line)) {
                Some((number, line)) => group.element(
                    Snippet::source(line)
                        .path(&*location.file)
                        .line_start(number as usize)
                        .annotation(AnnotationKind::Primary.span(underline(line, location.column))),
                ),
                None => group.element(Origin::path(location.to_string())),
            };
        }
        let notes = self.notes.iter().map(|note| Level::NOTE.primary_title(note));
        let hint = self.hint.iter().map(|hint| Level::HELP.primary_title(hint));
        let groups: Vec<_> =
            std::iter::once(group).chain(notes.chain(hint).map(Group::with_title)).collect();
        if colour { Renderer::styled() } else { Renderer::plain() }.render(&groups)
    }
}

/// The bytes of `line` to point at: the word at `column`, or else the whole line.
pub fn underline(line: &str, column: Option<u32>) -> std::ops::Range<usize> {
    let at = column.and_then(|column| line.char_indices().nth(column.saturating_sub(1) as usize));
    let Some((start, first)) = at else {
        return line.len() - line.trim_start().len()..line.len();
    };
    let rest = &line[start..];
    let word = rest.find(|c: char| !c.is_alphanumeric() && c != '_').unwrap_or(rest.len());
    start..start + word.max(first.len_utf8())
}

/// The short form: `file:line: message (hint)`.
impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if let Some(location) = &self.location {
            write!(f, "{location}: ")?;
        }
        f.write_str(&self.message)?;
        self.hint.iter().try_for_each(|hint| write!(f, " ({hint})"))
    }
}

impl std::error::Error for Diagnostic {}

/// The cause at the bottom of a network error, which unlike those above it holds no address.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes.last().map(ToString::to_string).unwrap_or_default()
}

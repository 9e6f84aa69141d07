//! Which warnings count as errors, and which go unsaid: `warn_error` and `warn_error_options`.

use clap::ValueEnum;
use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result, Severity, WarningName};
use crate::project::config;

/// Each key, with its older spelling.
const KEYS: [[&str; 2]; 3] = [["error", "include"], ["warn", "exclude"], ["silence", "silence"]];

/// A name within this many edits of one of ours is a typo, not another of dbt's many events.
const TYPO_DISTANCE: usize = 2;

#[derive(Clone, Debug, Default)]
pub struct WarningRules {
    all_are_errors: bool,
    errors: Vec<WarningName>,
    warnings: Vec<WarningName>,
    silenced: Vec<WarningName>,
}

impl WarningRules {
    pub fn parse(written: &Json) -> Result<Self> {
        let malformed = |what: String| {
            Diagnostic::error(format!("`warn_error_options` {what}"))
                .hint("write {error: all, warn: [NAME], silence: [NAME]}, or {error: [NAME]}")
        };
        let fields = written.as_object().ok_or_else(|| malformed("must be a mapping".into()))?;
        if let Some(key) = fields.keys().find(|key| !KEYS.as_flattened().contains(&key.as_str())) {
            return Err(malformed(format!("has no key `{key}`")));
        }
        let [errors, warnings, silenced] = KEYS.map(|spellings| {
            spellings.iter().flat_map(|key| config::strings(&written[key])).collect::<Vec<_>>()
        });
        Ok(Self {
            all_are_errors: errors.iter().any(|name| name == "all" || name == "*"),
            errors: known(&errors)?,
            warnings: known(&warnings)?,
            silenced: known(&silenced)?,
        })
    }

    fn escalates(&self, name: Option<WarningName>) -> bool {
        let is_in = |names: &[WarningName]| name.is_some_and(|name| names.contains(&name));
        (self.all_are_errors || is_in(&self.errors))
            && !is_in(&self.warnings)
            && !is_in(&self.silenced)
    }
}

/// Those of `names` that dabble ever gives.
fn known(names: &[String]) -> Result<Vec<WarningName>> {
    let mut found = Vec::new();
    for name in names {
        for ours in WarningName::value_variants() {
            let spelt = format!("{ours:?}");
            if spelt == *name {
                found.push(*ours);
            } else if strsim::damerau_levenshtein(&spelt.to_lowercase(), &name.to_lowercase())
                <= TYPO_DISTANCE
            {
                return Err(Diagnostic::error(format!("there is no warning named `{name}`"))
                    .hint(format!("did you mean `{spelt}`?")));
            }
        }
    }
    Ok(found)
}

impl super::Flags {
    /// Whether a warning of this name counts as an error.
    pub fn escalates(&self, name: Option<WarningName>) -> bool {
        self.warn_error || self.warning_rules.as_ref().is_some_and(|rules| rules.escalates(name))
    }

    /// Fails if `problem` is or counts as an error. Otherwise gives it back, unless it is silenced.
    pub fn judge(&self, problem: Diagnostic) -> Result<Option<Diagnostic>> {
        if problem.is_error() || self.escalates(problem.name) {
            return Err(Diagnostic { severity: Severity::Error, ..problem });
        }
        let rules = self.warning_rules.as_ref().zip(problem.name);
        Ok((!rules.is_some_and(|(rules, name)| rules.silenced.contains(&name))).then_some(problem))
    }
}

//! One node's way of naming another.

use std::fmt;

use serde_json::Value as Json;

use crate::diagnostic::{Diagnostic, Result};
use crate::project::config;
use crate::template::{self, Args};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reference {
    Ref {
        package: Option<String>,
        name: String,
        version: Option<String>,
    },
    Source {
        source: String,
        table: String,
    },
    Metric(String),
    /// The semantic model that has this measure.
    Measure(String),
}

impl Reference {
    pub fn model(name: &str, version: Option<&Json>) -> Self {
        Self::Ref { package: None, name: name.to_owned(), version: version.map(config::text) }
    }

    /// Reads the arguments of a call to `ref` or `source`.
    pub fn from_call(function: &str, args: &Args) -> Result<Self> {
        let version =
            args.named.get("version").or(args.named.get("v")).filter(|value| !value.is_none());
        let version = version.map(template::to_text);
        let names: Option<Vec<_>> =
            args.positional.iter().map(|name| name.as_str().map(str::to_owned)).collect();
        match (function, names.as_deref()) {
            ("ref", Some([name])) => Ok(Self::Ref { package: None, name: name.clone(), version }),
            ("ref", Some([package, name])) => {
                Ok(Self::Ref { package: Some(package.clone()), name: name.clone(), version })
            }
            ("source", Some([source, table])) => {
                Ok(Self::Source { source: source.clone(), table: table.clone() })
            }
            ("source", _) => Err(Diagnostic::error("source() takes two names")
                .hint("quote them, as in source('raw', 'orders')")),
            _ => Err(Diagnostic::error("ref() takes a name, or a package and a name")
                .hint("quote the name, as in ref('orders')")),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Ref { name, .. } | Self::Metric(name) | Self::Measure(name) => name,
            Self::Source { table, .. } => table,
        }
    }
}

/// As the user would write it.
impl fmt::Display for Reference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Ref { package, name, version } => {
                let package =
                    package.as_ref().map(|package| format!("'{package}', ")).unwrap_or_default();
                let version =
                    version.as_ref().map(|v| format!(", version='{v}'")).unwrap_or_default();
                write!(f, "ref({package}'{name}'{version})")
            }
            Self::Source { source, table } => write!(f, "source('{source}', '{table}')"),
            Self::Metric(name) => write!(f, "metric('{name}')"),
            Self::Measure(name) => write!(f, "measure '{name}'"),
        }
    }
}

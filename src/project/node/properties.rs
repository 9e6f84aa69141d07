//! What YAML says of a node besides its config and its tests.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value as Json};

use crate::project::SourceFile;
use crate::warehouse::quote_identifier;

#[derive(Clone, Default)]
pub struct Properties {
    pub file: Option<Arc<SourceFile>>,
    pub description: String,
    pub columns: Vec<ColumnSpec>,
    pub constraints: Vec<Constraint>,
    pub version: Option<Json>,
    pub latest_version: Option<Json>,
    pub deprecation_date: Option<String>,
    pub time_spine: Json,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct ColumnSpec {
    pub name: String,
    pub description: String,
    pub meta: Map<String, Json>,
    pub data_type: Option<String>,
    pub constraints: Vec<Constraint>,
    pub quote: Option<bool>,
    pub config: Map<String, Json>,
    pub tags: Vec<String>,
}

impl ColumnSpec {
    /// The name as SQL spells it.
    pub fn sql_name(&self) -> String {
        if self.quote == Some(true) { quote_identifier(&self.name) } else { self.name.clone() }
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Constraint {
    #[serde(rename = "type")]
    pub kind: String,
    pub name: Option<String>,
    pub expression: Option<String>,
    #[serde(default = "yes")]
    pub warn_unenforced: bool,
    #[serde(default = "yes")]
    pub warn_unsupported: bool,
    /// A `ref()` or `source()` call.
    pub to: Option<String>,
    #[serde(default)]
    pub to_columns: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub columns: Vec<String>,
}

fn yes() -> bool {
    true
}

//! JSON, where it must match dbt's to the byte.

use serde_json::{Value as Json, json};

/// With a space after each comma and colon.
pub fn as_python_writes(value: &Json) -> String {
    match value {
        Json::Array(items) => {
            format!("[{}]", items.iter().map(as_python_writes).collect::<Vec<_>>().join(", "))
        }
        Json::Object(fields) => {
            let fields = fields
                .iter()
                .map(|(key, value)| format!("{}: {}", json!(key), as_python_writes(value)));
            format!("{{{}}}", fields.collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.to_string(),
    }
}

//! Jinja's filters, and the few that dbt adds.

mod collections;
mod html;
mod numbers;
mod text;

use super::{Filter, find};
use crate::diagnostic::Result;
use crate::template::values::{self, JsonStyle, dump_json, item};

pub fn filter(name: &str) -> Result<Filter> {
    let tables = [GENERAL, collections::FILTERS, text::FILTERS, numbers::FILTERS, html::FILTERS];
    find("filter", &tables, name)
}

const GENERAL: &[(&str, Filter)] = &[
    ("default d", |it, args| {
        let missing = it.is_undefined() || args.flag(1, "boolean", false) && !it.is_true();
        let default = || args.passed(0, "default_value").cloned().unwrap_or_else(|| "".into());
        Ok(if missing { default() } else { it.clone() })
    }),
    ("attr", |it, args| Ok(item(it, &args.required(0, "name")?))),
    ("tojson", |it, args| {
        let indent = args.optional_count(0, "indent")?;
        Ok(dump_json(it, JsonStyle { sort_keys: true, indent, escape: "<>&'" })?.into())
    }),
    ("is_list", |it, _| Ok(values::is_list(it).into())),
    // These have an effect only when they are applied directly, in a YAML value.
    ("as_text as_bool as_number as_native", |it, _| Ok(it.clone())),
];

//! Where a node is stored: dbt's `generate_*_name` macros.

use std::sync::Arc;

use super::{Context, Globals};
use crate::diagnostic::Result;
use crate::project::{Node, Resource, config, manifest};
use crate::template::{self, Args, Value};
use crate::warehouse::{Parts, Relation};

const MACROS: Parts<&str> =
    ["generate_database_name", "generate_schema_name", "generate_alias_name"];
const KEYS: Parts<&str> = ["database", "schema", "alias"];

/// The built-in rule for one part of the name.
fn default_part(
    globals: &Globals,
    part: usize,
    custom: Option<&str>,
    name: &str,
    version: Option<String>,
) -> String {
    let (database, schema) = globals.target().warehouse.home();
    match (KEYS[part], custom.map(str::trim).filter(|custom| !custom.is_empty()), version) {
        ("schema", Some(custom), _) => format!("{schema}_{custom}"),
        (_, Some(custom), _) => custom.to_owned(),
        ("database", None, _) => database.to_owned(),
        ("schema", None, _) => schema.to_owned(),
        (_, None, Some(version)) => format!("{name}_v{}", version.replace('.', "_")),
        (_, None, None) => name.to_owned(),
    }
}

/// The built-in rules, as the macros that dispatch finds.
pub(super) fn lookup(context: &Arc<Context>, name: &str) -> Option<Value> {
    let part = MACROS.iter().position(|known| Some(*known) == name.strip_prefix("default__"))?;
    Some(context.function(MACROS[part], move |context, args: &Args| {
        let custom = args.optional_text(0, &format!("custom_{}_name", KEYS[part]));
        let field = |key| {
            args.get(1, "node")?
                .get_attr(key)
                .ok()
                .filter(Value::is_true)
                .as_ref()
                .map(template::to_text)
        };
        let name = field("name").unwrap_or_default();
        Ok(default_part(&context.globals, part, custom.as_deref(), &name, field("version")).into())
    }))
}

/// The relation that the built-in rules give a node.
pub fn default_relation(globals: &Globals, node: &Node) -> Relation {
    let part = |part: usize| {
        let version = node.properties.version.as_ref().map(config::text);
        default_part(globals, part, node.setting(KEYS[part]).as_str(), &node.name, version)
    };
    let quoting = node.config.get("quoting");
    let quoted = globals.root().quoting();
    let quoted = std::array::from_fn(|part| {
        quoting[Relation::PART_NAMES[part]].as_bool().unwrap_or(quoted[part])
    });
    fitted(globals, Relation { parts: std::array::from_fn(part), quoted })
}

fn fitted(globals: &Globals, relation: Relation) -> Relation {
    let dialect = globals.target().warehouse.dialect();
    let fit = |part: String| {
        if part.len() > dialect.longest_name { dialect.fit(&part).into() } else { part }
    };
    Relation { parts: relation.parts.map(fit), ..relation }
}

/// The relation that the project's own macros give a node.
pub fn relation(context: &Arc<Context>, node: &Node) -> Result<Relation> {
    let mut relation = default_relation(&context.globals, node);
    let mut described = None;
    for (part, name) in
        MACROS.iter().enumerate().filter(|(_, name)| context.globals.is_overridden(name))
    {
        let described = described
            .get_or_insert_with(|| template::from_json(&manifest::draft(&context.globals, node)));
        let custom = template::from_json(node.setting(KEYS[part]));
        let generated = context.call(name, &[custom, described.clone()])?;
        if !generated.is_none() {
            relation.parts[part] = template::to_text(&generated).trim().to_owned();
        }
    }
    for (part, key) in ["target_database", "target_schema"].iter().enumerate() {
        if let Some(fixed) = node.config.text(key).filter(|_| node.resource == Resource::Snapshot) {
            relation.parts[part] = fixed.to_owned();
        }
    }
    Ok(fitted(&context.globals, relation))
}

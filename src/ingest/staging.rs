//! Writes the first model over a loaded table.

use serde_json::json;

use super::schema::{ID, LIST_INDEX, LOAD_ID, PARENT_ID, ROOT_ID, Schema};
use super::site::Site;
use super::state::State;
use crate::compile::Session;
use crate::diagnostic::{Diagnostic, Result};
use crate::formats::text;
use crate::project::ingest::{Disposition, SEPARATOR};
use crate::project::{Node, Project, config};
use crate::warehouse::quote_identifier;

/// Writes `stg_TABLE.sql` and its YAML for one of a resource's tables, and gives their paths from
/// the project's folder. No file is overwritten.
pub fn write_staging_model(
    project: &Project,
    session: &Session,
    node: &Node,
    table: &str,
) -> Result<[String; 2]> {
    let relation = node.relation.sibling(table);
    let unloaded = || {
        Diagnostic::error(format!("{relation} has not been loaded"))
            .hint("run `dabble ingest` first")
    };
    let site @ Site { load, .. } = Site::of(session, node).ok_or_else(unloaded)?;
    let schema = Schema::read(site, &State::read(site)?.spelling)?;
    let found = schema.tables.iter().find(|(name, _)| site.table(name) == relation);
    let (table, stored) = found.ok_or_else(unloaded)?;
    let is_root = *table == load.table;

    let name = format!("stg_{}", table.replace(SEPARATOR, "_"));
    let folders = config::strings(project.globals.root().setting("model-paths"));
    let folder = folders.first().map_or("models", String::as_str);
    let paths = ["sql", "yml"].map(|extension| format!("{folder}/staging/{name}.{extension}"));
    let project_dir = &project.globals.options.project_dir;
    let is_taken =
        project.nodes.iter().any(|other| other.resource.is_referable() && *other.name == name);
    if is_taken || paths.iter().any(|path| project_dir.join(path).exists()) {
        return Err(Diagnostic::error(format!("there is already a model named `{name}`")));
    }

    // The ids that join a table to its parent and its children come last.
    // A row's own id differs on each load, and is of use only to its children.
    let prefix = format!("{table}{SEPARATOR}");
    let has_children = schema.tables.keys().any(|it| it.starts_with(&prefix));
    let unused = &[LOAD_ID, ROOT_ID, ID][..if has_children { 2 } else { 3 }];
    let links = stored.columns.keys().map(String::as_str).filter(|column| {
        !unused.contains(column) && stored.own_columns().all(|own| own != *column)
    });
    let fitted: Vec<_> =
        stored.own_columns().chain(links).map(|it| session.dialect.fit(it)).collect();
    let columns: Vec<_> = fitted.iter().map(|it| &**it).collect();
    let spell = |column: &&str| {
        let is_bare = column.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
            && session
                .with(|it| it.describe(&format!("select {column} from {relation}")))
                .is_ok_and(|found| found.iter().all(|it| it.name == *column));
        if is_bare { (*column).to_owned() } else { quote_identifier(column) }
    };
    let spelt: Vec<_> = columns.iter().map(spell).collect();
    let [source, resource] = [&*load.source.name, if is_root { &*load.name } else { table }]
        .map(|name: &str| name.replace('\\', "\\\\").replace('\'', "\\'"));
    let sql = format!(
        "select\n    {}\nfrom {{{{ source('{source}', '{resource}') }}}}\n",
        spelt.join(",\n    ")
    );

    let is_unique =
        load.primary_key.len() == 1 && !load.appends() && load.disposition != Disposition::Scd2;
    let tells_rows_apart = |column: &str| {
        let repeats = format!("select count(*) - count(distinct {column}) from {relation}");
        session.query(&repeats).is_ok_and(|found| found.count() == Some(0))
    };
    let has_own_id = is_root
        && load.primary_key.is_empty()
        && load.disposition == Disposition::Replace
        && tells_rows_apart("id");
    let mut yaml = format!("models:\n  - name: {}\n    columns:\n", json!(name));
    for (column, spelt) in columns.iter().zip(&spelt) {
        yaml += &format!("      - name: {}\n", json!(column));
        if column != spelt {
            yaml += "        quote: true\n";
        }
        let is_key = is_root && load.primary_key.iter().any(|key| key == column);
        if is_key && is_unique
            || has_own_id && *column == "id"
            || *column == ID && load.disposition != Disposition::Scd2
        {
            yaml += "        data_tests: [unique, not_null]\n";
        } else if is_key || [PARENT_ID, LIST_INDEX].contains(column) {
            yaml += "        data_tests: [not_null]\n";
        }
    }
    for (path, contents) in paths.iter().zip([sql, yaml]) {
        text::replace(&project_dir.join(path), contents.as_bytes())?;
    }
    Ok(paths)
}

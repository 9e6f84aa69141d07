//! The `assets` key: scripts and commands that are nodes of the graph.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;

use serde_json::Value as Json;

use super::DabbleYml;
use super::reader::{Reader, timeout};
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::process::check_command;
use crate::project::Globals;
use crate::project::schema::dabble_yml as keys;
use crate::project::section::Section;
use crate::warehouse::Relation;

const SETTINGS: &[&str] = &["enabled", "tags", "meta"];

pub struct Asset {
    pub name: String,
    pub description: String,
    pub location: Location,
    /// Names of nodes, a source's as `source.table` or just `table`.
    pub deps: Vec<(String, Location)>,
    /// `ref()` gives the first.
    pub produces: Vec<Relation>,
    pub script: Script,
    pub script_location: Location,
    pub(in crate::project) settings: Json,
}

pub enum Script {
    /// A path from the project's folder.
    Sql(Arc<str>),
    Command {
        line: String,
        timeout: Option<Duration>,
    },
}

impl Asset {
    pub fn command_line(&self) -> Option<&str> {
        if let Script::Command { line, .. } = &self.script { Some(line) } else { None }
    }

    pub(super) fn missing_program(&self, project_dir: &Path) -> Option<Diagnostic> {
        Some(check_command(self.command_line()?, project_dir).err()?.at(&self.script_location))
    }
}

pub fn read(reader: &Reader, list: Section<'_>, parsed: &mut DabbleYml) -> Result<()> {
    let read = |name, entry: Section<'_>| asset(&reader.context.globals, name, entry).map(Arc::new);
    parsed.assets = reader.entries(list, "asset", &[], &mut parsed.problems, read)?;
    Ok(())
}

fn asset(globals: &Globals, name: String, entry: Section<'_>) -> Result<Asset> {
    entry.keep_to(&keys::ASSET)?;
    let (script, written) = match (entry.get("sql"), entry.get("command"), entry.get("timeout")) {
        (Some(_), None, Some(timeout)) => return Err(timeout.error("only a command can time out")),
        (Some(sql), None, None) => (Script::Sql(sql_path(sql)?), sql),
        (None, Some(command), limit) => {
            let timeout = limit.map(timeout).transpose()?;
            (Script::Command { line: command.text()?, timeout }, command)
        }
        _ => return Err(entry.error("an asset needs exactly one of `sql` and `command`")),
    };
    let items = |key| entry.get(key).into_iter().flat_map(Section::items);
    let mut settings = entry.mapping()?;
    settings.retain(|key, _| SETTINGS.contains(&key.as_str()));
    entry.read("enabled", Section::flag)?;
    entry.read("tags", Section::texts)?;
    entry.read("meta", Section::mapping)?;
    Ok(Asset {
        name,
        description: entry.text_or("description", "")?,
        location: entry.location(),
        deps: items("deps").map(|dep| Ok((dep.text()?, dep.location()))).collect::<Result<_>>()?,
        produces: items("produces").map(|table| relation(globals, table)).collect::<Result<_>>()?,
        script,
        script_location: written.location(),
        settings: settings.into(),
    })
}

fn sql_path(section: Section<'_>) -> Result<Arc<str>> {
    let path = section.text()?;
    if !path.to_lowercase().ends_with(".sql") {
        return Err(section.must_be("the path of a .sql file").hint("such as scripts/tidy.sql"));
    }
    Ok(path.trim_start_matches("./").into())
}

fn relation(globals: &Globals, section: Section<'_>) -> Result<Relation> {
    let (written, (database, schema)) = (section.text()?, globals.target().warehouse.home());
    let parts: Vec<_> = written.split('.').map(|part| part.trim().trim_matches('"')).collect();
    match parts[..] {
        _ if parts.contains(&"") => None,
        [table] => Some(Relation::new(database, schema, table)),
        [schema, table] => Some(Relation::new(database, schema, table)),
        [database, schema, table] => Some(Relation::new(database, schema, table)),
        _ => None,
    }
    .ok_or_else(|| section.must_be("a table's name, such as raw.players"))
}

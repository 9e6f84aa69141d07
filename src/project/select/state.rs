//! The artifacts of an earlier invocation, dbt's or dabble's, and how the project differs from them.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::Nodes;
use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::text;
use crate::project::{Detail, Node, NodeIndex, Project, TimeWindow, config, manifest};
use crate::warehouse::Relation;

const ASPECTS: [&str; 6] =
    ["body", "configs", "relation", "persisted_descriptions", "macros", "contract"];

pub struct State {
    folder: PathBuf,
    manifest: Json,
}

impl State {
    pub fn read(folder: &Path) -> Result<Self> {
        Ok(Self { folder: folder.to_owned(), manifest: Self::artifact(folder, manifest::FILE)? })
    }

    pub fn artifact(folder: &Path, name: &str) -> Result<Json> {
        let path = folder.join(name);
        let shown = path.to_string_lossy();
        serde_json::from_str(&text::read(&path, &shown)?).map_err(|error| {
            Diagnostic::error(format!("invalid JSON: {error}"))
                .at(&Location::line(&*shown, error.line() as u32))
        })
    }

    /// The node as it was.
    fn node(&self, node: &Node) -> Option<&Json> {
        self.manifest[manifest::section(node.resource)].get(&*node.id)
    }

    /// Where the node was stored.
    pub fn relation(&self, node: &Node) -> Option<Relation> {
        let old = self.node(node).filter(|old| old["relation_name"].is_string())?;
        let parts = ["database", "schema", "alias"]
            .map(|key| old[key].as_str().unwrap_or_default().to_owned());
        Some(Relation { parts, quoted: node.relation.quoted })
    }

    pub(super) fn compare(&self, project: &Project, wanted: &str) -> Result<Nodes> {
        let aspects = match wanted.strip_prefix("modified.") {
            Some(aspect) if ASPECTS.contains(&aspect) => vec![aspect],
            None if ["new", "old", "modified", "unmodified"].contains(&wanted) => ASPECTS.to_vec(),
            _ => {
                return Err(Diagnostic::error(format!("`state:{wanted}` is not a state")).hint(
                    format!(
                        "use new, old, modified, unmodified, or modified.{{{}}}",
                        ASPECTS.join(",")
                    ),
                ));
            }
        };
        let is_wanted = |index: &NodeIndex| {
            let old = self.node(&project.nodes[*index]);
            let is_modified = || {
                let new = manifest::node(project, *index);
                old.is_none_or(|old| {
                    aspects.iter().any(|aspect| self.differs(project, *index, aspect, old, &new))
                })
            };
            match wanted {
                "new" => old.is_none(),
                "old" => old.is_some(),
                "unmodified" => !is_modified(),
                _ => is_modified(),
            }
        };
        Ok((0..project.nodes.len()).filter(is_wanted).collect())
    }

    fn differs(
        &self,
        project: &Project,
        index: NodeIndex,
        aspect: &str,
        old: &Json,
        new: &Json,
    ) -> bool {
        const NAMING: [&str; 3] = ["database", "schema", "alias"];
        let node = &project.nodes[index];
        let columns = |fields: &Json, keys: &[&str]| -> Vec<Vec<Json>> {
            let columns =
                fields["columns"].as_object().into_iter().flat_map(|columns| columns.values());
            columns.map(|column| keys.iter().map(|key| column[key].clone()).collect()).collect()
        };
        match aspect {
            "body" => match &node.detail {
                // A generic test's arguments are in its id.
                Detail::GenericTest(_) => false,
                Detail::UnitTest(_) => {
                    fixtures(old) != fixtures(new) || !covers(&old["overrides"], &new["overrides"])
                }
                Detail::Fields(_) | Detail::Load(_) => (node.fields().into_iter().flatten())
                    .any(|(key, value)| old.get(key).is_some_and(|old| !covers(old, value))),
                Detail::None if node.code.is_some() => {
                    config::text(&old["raw_code"]).trim() != new["raw_code"]
                }
                Detail::None | Detail::Asset(_) => {
                    old["checksum"]["name"] == "sha256" && old["checksum"] != new["checksum"]
                }
            },
            "configs" => {
                let keys = [old, new]
                    .into_iter()
                    .filter_map(|fields| fields["config"].as_object())
                    .flat_map(|config| config.keys());
                let is_compared = |key: &&String| {
                    !NAMING.contains(&key.as_str()) && !["tags", "group"].contains(&key.as_str())
                };
                keys.filter(is_compared).any(|key| {
                    let (old, new) = (&old["config"][key], &new["config"][key]);
                    !(is_unset(old) && is_unset(new)
                        || key == "begin" && time(old).is_some_and(|old| Some(old) == time(new))
                        || covers(old, new) && (covers(new, old) || key == "freshness"))
                })
            }
            "relation" => {
                node.resource.is_referable()
                    && NAMING.iter().any(|key| old["config"][key] != new["config"][key])
            }
            "persisted_descriptions" => {
                let persisted = node.config.get("persist_docs");
                persisted["relation"] == true && old["description"] != new["description"]
                    || persisted["columns"] == true
                        && columns(old, &["name", "description"])
                            != columns(new, &["name", "description"])
            }
            "macros" => project
                .reachable_macros(node)
                .iter()
                .any(|used| self.manifest["macros"][&*used.id]["macro_sql"] != *used.block.text),
            _ => {
                let keys = ["name", "data_type"];
                let (before, now) = (constraints(old), constraints(new));
                let is_kept = |((was_on, was), (is_on, is)): (&Placed<'_>, &Placed<'_>)| {
                    was_on == is_on && self.is_same_constraint(project, node, was, is)
                };
                node.config.enforces_contract()
                    && (columns(old, &keys) != columns(new, &keys)
                        || before.len() != now.len()
                        || !before.iter().zip(&now).all(is_kept))
            }
        }
    }

    /// Once dbt has compiled a model, a foreign key's `to` holds the relation instead of the call.
    fn is_same_constraint(&self, project: &Project, node: &Node, old: &Json, new: &Json) -> bool {
        let call = new["to"].as_str().unwrap_or_default();
        let named = node.references.iter().filter(|reference| {
            call.split(['\'', '"']).any(|argument| argument == reference.name())
        });
        let mut targets = named.filter_map(|reference| {
            self.node(&project.nodes[project.resolve(reference, node.package()).ok()?])
        });
        let keys = ["type", "name", "expression", "columns", "to_columns"];
        keys.iter().all(|key| covers(&old[key], &new[key]))
            && (old["to"] == new["to"]
                || targets.any(|target| target["relation_name"] == old["to"]))
    }

    pub(super) fn with_result(&self, project: &Project, status: &str) -> Result<Nodes> {
        let results = Self::artifact(&self.folder, manifest::RUN_RESULTS_FILE)?;
        let matching =
            config::items(&results["results"]).iter().filter(|result| result["status"] == status);
        Ok(matching.filter_map(|result| project.index_of(result["unique_id"].as_str()?)).collect())
    }

    /// The sources that had newer rows at the last `source freshness` than in this state.
    pub(super) fn fresher(&self, project: &Project) -> Result<Nodes> {
        let before = Self::artifact(&self.folder, manifest::FRESHNESS_FILE)?;
        let now = Self::artifact(&project.globals.target_dir(), manifest::FRESHNESS_FILE)?;
        let loaded_at =
            |result: &Json| result["max_loaded_at"].as_str()?.parse::<jiff::Timestamp>().ok();
        let is_fresher = |new: &&Json| {
            let old = config::items(&before["results"])
                .iter()
                .find(|old| old["unique_id"] == new["unique_id"]);
            loaded_at(new) > old.and_then(loaded_at)
        };
        let fresher = config::items(&now["results"]).iter().filter(is_fresher);
        Ok(fresher.filter_map(|result| project.index_of(result["unique_id"].as_str()?)).collect())
    }
}

/// A constraint, and the name of its column if it has one.
type Placed<'a> = (Option<&'a str>, &'a Json);

fn constraints(fields: &Json) -> Vec<Placed<'_>> {
    let columns = fields["columns"].as_object().into_iter().flatten();
    let owners = columns.map(|(name, column)| (Some(name.as_str()), column));
    (owners.chain([(None, fields)]))
        .flat_map(|(name, owner)| {
            config::items(&owner["constraints"]).iter().map(move |it| (name, it))
        })
        .collect()
}

/// A unit test's inputs, each with its rows, and then the rows that it expects.
fn fixtures(test: &Json) -> Vec<(&Json, Vec<String>)> {
    let spell = |row: &Json, is_csv: bool| match row.as_object() {
        Some(cells) => {
            // dbt keeps an empty or absent CSV cell now as text and now as null.
            let cells =
                cells.iter().filter(|(_, cell)| !(is_csv && (cell.is_null() || *cell == "")));
            format!("{:?}", cells.collect::<BTreeMap<_, _>>())
        }
        None => config::text(row).trim().to_owned(),
    };
    let all = config::items(&test["given"]).iter().chain([&test["expect"]]);
    all.map(|fixture| {
        let rows = config::items(&fixture["rows"]).iter();
        let mut rows: Vec<_> = rows.map(|row| spell(row, fixture["format"] == "csv")).collect();
        // dbt moves a row without nulls to the front.
        rows.sort();
        (&fixture["input"], rows)
    })
    .collect()
}

fn time(value: &Json) -> Option<jiff::civil::DateTime> {
    TimeWindow::parse_time(value.as_str()?).ok()
}

fn is_unset(value: &Json) -> bool {
    value.is_null()
        || *value == false
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|fields| fields.values().all(is_unset))
}

/// Whether `full` says all that `written` says. dbt fills in defaults where we keep what was written.
fn covers(full: &Json, written: &Json) -> bool {
    match (full, written) {
        (Json::Object(_), Json::Object(fields)) => {
            fields.iter().all(|(key, value)| covers(&full[key], value))
        }
        (Json::Array(all), Json::Array(items)) => {
            all.len() == items.len() && all.iter().zip(items).all(|(a, b)| covers(a, b))
        }
        _ => full == written || is_unset(full) && is_unset(written),
    }
}

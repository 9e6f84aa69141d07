//! A node's configuration, and dbt's rules for merging its layers.

use std::sync::LazyLock;

use serde_json::{Map, Value as Json, json};

use super::node::Resource;

/// The values of `on_schema_change`.
pub const SCHEMA_CHANGES: [&str; 4] = ["ignore", "fail", "append_new_columns", "sync_all_columns"];

/// Only the keys that were set. [`Config::with_defaults`] adds the rest.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Config(Map<String, Json>);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Materialization<'a> {
    View,
    Table,
    Seed,
    Ephemeral,
    Incremental,
    Snapshot,
    External,
    DynamicTable,
    MaterializedView,
    Clone,
    /// Defined by a `{% materialization %}` block.
    Custom(&'a str),
}

impl<'a> Materialization<'a> {
    pub const BUILT_IN: [&'static str; 8] = [
        "view",
        "table",
        "ephemeral",
        "incremental",
        "external",
        "dynamic_table",
        "materialized_view",
        "clone",
    ];

    pub fn parse(name: &'a str) -> Self {
        match name {
            "view" => Self::View,
            "table" => Self::Table,
            "seed" => Self::Seed,
            "ephemeral" => Self::Ephemeral,
            "incremental" => Self::Incremental,
            "snapshot" => Self::Snapshot,
            "external" => Self::External,
            "dynamic_table" => Self::DynamicTable,
            "materialized_view" => Self::MaterializedView,
            "clone" => Self::Clone,
            other => Self::Custom(other),
        }
    }

    /// Whether what it stores follows from the project's files and its inputs alone.
    pub fn is_rebuildable(self) -> bool {
        !matches!(self, Self::Incremental | Self::Snapshot | Self::Clone | Self::Custom(_))
    }
}

pub struct Hook {
    pub sql: String,
    /// Whether it runs inside the node's transaction.
    pub transaction: bool,
}

impl Hook {
    /// A hook is SQL, a mapping, or the mapping as JSON text, as `before_begin()` makes it.
    pub fn new(written: &Json) -> Self {
        let decoded = written.as_str().and_then(|text| serde_json::from_str::<Json>(text).ok());
        let written = decoded.as_ref().filter(|decoded| decoded.is_object()).unwrap_or(written);
        Self {
            sql: written.as_str().or(written["sql"].as_str()).unwrap_or_default().to_owned(),
            transaction: written["transaction"].as_bool().unwrap_or(true),
        }
    }
}

impl Config {
    /// Lays one setting over the earlier ones. Most replace; lists and some mappings accumulate.
    pub fn merge(&mut self, key: &str, value: Json) {
        let key = match key {
            "pre_hook" => "pre-hook",
            "post_hook" => "post-hook",
            other => other,
        };
        let slot = self.0.entry(key).or_insert(Json::Null);
        match (key, value) {
            ("pre-hook" | "post-hook", hooks) => {
                let hooks = items(&hooks).iter().map(Hook::new);
                let hooks = hooks.map(
                    |hook| json!({"sql": hook.sql, "transaction": hook.transaction, "index": null}),
                );
                *slot = items(slot).iter().cloned().chain(hooks).collect();
            }
            ("tags" | "packages", added) => {
                let new = items(&added).iter().filter(|item| !items(slot).contains(item));
                *slot = items(slot).iter().chain(new).cloned().collect();
            }
            (
                "meta" | "docs" | "quoting" | "column_types" | "contract" | "grants",
                Json::Object(added),
            ) if slot.is_object() => {
                for (name, value) in added {
                    slot[name] = value;
                }
            }
            (_, value) => *slot = value,
        }
    }

    pub fn merge_all(&mut self, settings: &Json) {
        for (key, value) in settings.as_object().into_iter().flatten() {
            self.merge(key.strip_prefix('+').unwrap_or(key), value.clone());
        }
    }

    pub fn set(&mut self, key: &str, value: impl Into<Json>) {
        self.0.insert(key.to_owned(), value.into());
    }

    /// Null if unset.
    pub fn get(&self, key: &str) -> &Json {
        self.0.get(key).unwrap_or(&Json::Null)
    }

    pub fn has(&self, key: &str) -> bool {
        !self.get(key).is_null()
    }

    pub fn text(&self, key: &str) -> Option<&str> {
        self.get(key).as_str().filter(|text| !text.is_empty())
    }

    pub fn flag(&self, key: &str) -> Option<bool> {
        flag(self.get(key))
    }

    /// A key that takes one name or a list of them.
    pub fn strings(&self, key: &str) -> Vec<String> {
        strings(self.get(key))
    }

    pub fn hooks(&self, key: &str) -> impl Iterator<Item = Hook> {
        items(self.get(key)).iter().map(Hook::new)
    }

    pub fn is_enabled(&self) -> bool {
        self.flag("enabled").unwrap_or(true)
    }

    pub fn enforces_contract(&self) -> bool {
        flag(&self.get("contract")["enforced"]).unwrap_or(false)
    }

    pub fn entries(&self) -> &Map<String, Json> {
        &self.0
    }

    pub fn with_defaults(&self, resource: Resource) -> Map<String, Json> {
        let mut all = defaults(resource).clone();
        for (key, value) in &self.0 {
            match (all.get_mut(key), value) {
                (Some(Json::Object(default)), Json::Object(set)) => default.extend(set.clone()),
                _ => drop(all.insert(key.clone(), value.clone())),
            }
        }
        all
    }
}

/// A boolean, or the text that Jinja without `as_bool` makes of one.
pub fn flag(value: &Json) -> Option<bool> {
    value.as_bool().or_else(|| value.as_str()?.to_ascii_lowercase().parse().ok())
}

/// A list's items, a lone value as one item, and null as none.
pub fn items(value: &Json) -> &[Json] {
    match value {
        Json::Array(items) => items,
        Json::Null => &[],
        lone => std::slice::from_ref(lone),
    }
}

pub fn strings(value: &Json) -> Vec<String> {
    items(value).iter().map(text).filter(|item| !item.is_empty()).collect()
}

/// Text as it is, and any other value as JSON spells it.
pub fn text(value: &Json) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}

pub fn defaults(resource: Resource) -> &'static Map<String, Json> {
    static ALL: LazyLock<[Map<String, Json>; 5]> = LazyLock::new(|| {
        let other = json!({"enabled": true, "tags": [], "meta": {}});
        let node = json!({"static_analysis": null, "alias": null, "schema": null, "database": null, "group": null});
        let test = json!({
            "schema": "dbt_test__audit", "materialized": "test", "severity": "ERROR", "store_failures": null,
            "store_failures_as": null, "where": null, "limit": null, "fail_calc": "count(*)",
            "warn_if": "!= 0", "error_if": "!= 0",
        });
        let model = json!({
            "materialized": "view", "incremental_strategy": null, "batch_size": null, "lookback": 1,
            "begin": null, "persist_docs": {}, "post-hook": [], "pre-hook": [], "quoting": {},
            "column_types": {}, "full_refresh": null, "unique_key": null, "on_schema_change": "ignore",
            "on_configuration_change": "apply", "grants": {}, "packages": [],
            "docs": {"show": true, "node_color": null}, "contract": {"enforced": false, "alias_types": true},
            "event_time": null, "concurrent_batches": null,
        });
        let access = json!({"access": "protected", "freshness": null});
        let seed = json!({"materialized": "seed", "delimiter": ",", "quote_columns": null});
        let snapshot = json!({
            "materialized": "snapshot", "strategy": null, "target_schema": null, "target_database": null,
            "updated_at": null, "check_cols": null, "dbt_valid_to_current": null,
            "snapshot_meta_column_names": {
                "dbt_valid_to": null, "dbt_valid_from": null, "dbt_scd_id": null, "dbt_updated_at": null,
                "dbt_is_deleted": null,
            },
        });
        let join = |layers: &[&Json]| {
            layers.iter().filter_map(|layer| layer.as_object()).flat_map(Map::clone).collect()
        };
        [
            join(&[&other, &node, &model, &access]),
            join(&[&other, &node, &model, &seed]),
            join(&[&other, &node, &model, &snapshot]),
            join(&[&other, &node, &test]),
            join(&[&other]),
        ]
    });
    let [model, seed, snapshot, test, other] = &*ALL;
    match resource {
        Resource::Model | Resource::Analysis | Resource::Operation => model,
        Resource::Seed => seed,
        Resource::Snapshot => snapshot,
        Resource::Test => test,
        _ => other,
    }
}

//! Finds the target in `profiles.yml`.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::{Map, Value as Json, json};

use crate::diagnostic::{Diagnostic, Location, Result};
use crate::formats::text;
use crate::formats::yaml::{self, Yaml};
use crate::project::Options;
use crate::project::context::Context;
use crate::project::lakehouse::Pools;
use crate::secrets::{self, without_secrets};
use crate::warehouse::{self, Warehouse};

pub const PROFILES_FILE: &str = "profiles.yml";

#[derive(Clone)]
pub struct Target {
    pub name: String,
    pub profile: String,
    /// The `profiles.yml` that it came from, if any.
    pub file: Option<PathBuf>,
    pub threads: usize,
    pub pools: Pools,
    pub warehouse: Arc<dyn Warehouse>,
    /// Its keys as written, secrets included.
    pub output: Map<String, Json>,
}

impl Target {
    /// `profile` is the name that `dbt_project.yml` asks for.
    pub(in crate::project) fn load(
        options: &Options,
        project: &str,
        profile: &str,
        context: &Arc<Context>,
    ) -> Result<Self> {
        let profile = options.profile.as_deref().unwrap_or(profile);
        let mut candidates = options.profiles_dirs.iter().map(|folder| folder.join(PROFILES_FILE));
        let Some(path) = candidates.find(|path| path.exists()) else {
            if let Some(target) = options.target.as_deref().filter(|target| *target != "dev") {
                return Err(Diagnostic::error(format!(
                    "no {PROFILES_FILE} defines the target `{target}`"
                ))
                .hint("write one in the project's folder, or pass `--profiles-dir`"));
            }
            let output = json!({"type": "duckdb", "path": format!("{project}.duckdb")});
            return Self::new(options, profile, "dev".to_owned(), None, output);
        };
        let shown = path.strip_prefix(&options.project_dir).unwrap_or(&path);
        let file: Arc<str> = shown.to_string_lossy().into();
        let profiles = yaml::parse(&file, &text::read(&path, &file)?)?;
        let chosen = entry(&profiles, "profile", profile, &Location::file(file.clone()))?;
        let name = match (&options.target, chosen.get("target")) {
            (Some(name), _) => name.clone(),
            (None, Some(name)) => context.render_yaml_text(&file, name)?,
            (None, None) => "default".to_owned(),
        };
        let outputs = chosen.get("outputs").ok_or_else(|| {
            Diagnostic::error(format!("the profile `{profile}` has no `outputs`"))
                .at(&chosen.location(&file))
        })?;
        let output = entry(outputs, "target", &name, &outputs.location(&file))?;
        let rendered = context.render_yaml(&file, output, &[])?;
        Self::new(options, profile, name, Some(path), rendered)
            .map_err(|error| error.at(&output.location(&file)))
    }

    fn new(
        options: &Options,
        profile: &str,
        name: String,
        file: Option<PathBuf>,
        output: Json,
    ) -> Result<Self> {
        secrets::learn_from_profile(&output);
        let Json::Object(output) = output else {
            return Err(Diagnostic::error(format!("the target `{name}` must be a mapping")));
        };
        if super::stage::is_stage(&options.project_dir) {
            super::stage::check_output(&name, &output)?;
        }
        let configured = output.get("threads").and_then(|threads| {
            threads.as_u64().map(|count| count as usize).or_else(|| threads.as_str()?.parse().ok())
        });
        let cores = || std::thread::available_parallelism().map_or(1, usize::from);
        let threads = options.threads.or(configured).unwrap_or_else(cores).max(1);
        let warehouse = warehouse::configure(&output)?;
        let pools = Pools::of(&output)?;
        Ok(Self { name, profile: profile.to_owned(), file, threads, pools, warehouse, output })
    }

    /// What templates see as `target`: not `secrets`, nor the value of any secret variable.
    pub(in crate::project) fn to_json(&self) -> Json {
        let (database, schema) = self.warehouse.home();
        let mut shown = json!({
            "name": self.name,
            "target_name": self.name,
            "profile_name": self.profile,
            "type": self.warehouse.dialect().name,
            "database": database,
            "schema": schema,
            "threads": self.threads,
            "path": self.warehouse.address(),
            "external_root": self.external_root(),
            "settings": {},
        });
        for key in self.warehouse.shown_keys() {
            let given = self.output.get(*key).map(masked);
            let given = given.or(["dbname", "catalog"].contains(key).then(|| database.into()));
            shown[*key] = given.unwrap_or_else(|| shown[*key].take());
        }
        shown
    }

    pub fn external_root(&self) -> &str {
        self.output.get("external_root").and_then(Json::as_str).unwrap_or(".")
    }
}

fn masked(value: &Json) -> Json {
    match value {
        Json::String(text) => without_secrets(text.clone()).into(),
        Json::Array(items) => items.iter().map(masked).collect(),
        Json::Object(fields) => fields.iter().map(|(key, value)| (key, masked(value))).collect(),
        other => other.clone(),
    }
}

fn entry<'a>(mapping: &'a Yaml, what: &str, name: &str, location: &Location) -> Result<&'a Yaml> {
    mapping.get(name).ok_or_else(|| {
        let known: Vec<_> = mapping.entries().iter().map(|(name, _)| name.as_str()).collect();
        Diagnostic::error(format!("there is no {what} named `{name}`"))
            .at(location)
            .hint(format!("add it, or choose with `--{what}` from: {}", known.join(", ")))
    })
}

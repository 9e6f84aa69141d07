//! A project whose target is a place of its own on one of the engines.

use std::ops::Deref;
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::{Value as Json, json};

use crate::support::Project;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Engine {
    DuckDb,
    Postgres,
    Trino,
}

pub struct Target {
    project: Project,
    /// On Trino tests share a catalog, so every schema that one makes must start with this.
    pub schema: String,
    /// The target's entry in `profiles.yml`.
    pub output: Json,
}

fn server(variable: &str) -> reqwest::Url {
    std::env::var(variable).expect("run this through .ci/with-servers").parse().unwrap()
}

/// Runs statements as the server's owner, and gives their rows.
#[track_caller]
fn psql(database: &str, sql: &str) -> String {
    let url = server("DABBLE_TEST_POSTGRES").join(database).unwrap();
    let output = Command::new("psql").args(["-qXAt", url.as_str(), "-c", sql]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
    String::from_utf8(output.stdout).unwrap().lines().collect::<Vec<_>>().join(" | ")
}

impl Engine {
    /// A project named `p`. See [`Project::write_all`].
    pub fn project(self, files: &str) -> Target {
        self.adopt(Project::new(files), "p")
    }

    /// Replaces a project's `profiles.yml`. On PostgreSQL the target is a new database.
    pub fn adopt(self, project: Project, profile: &str) -> Target {
        let schema = format!("t{:012x}", uuid::Uuid::new_v4().as_u64_pair().0 >> 16);
        let mut output = match self {
            Self::DuckDb => json!({"type": "duckdb", "path": "p.duckdb"}),
            Self::Postgres => {
                psql("postgres", &format!("create database {schema}"));
                let url = server("DABBLE_TEST_POSTGRES");
                json!({
                    "type": "postgres", "host": url.host_str(), "port": url.port(),
                    "user": url.username(), "password": url.password(), "dbname": schema,
                })
            }
            Self::Trino => {
                let url = server("DABBLE_TEST_TRINO");
                json!({
                    "type": "trino", "host": url.host_str(), "port": url.port(),
                    "user": "dabble", "database": "lake",
                })
            }
        };
        (output["schema"], output["threads"]) = (json!(schema), json!(4));
        let target = Target { project, schema, output };
        target.write_profile(profile, &json!({}));
        target
    }
}

impl Target {
    /// Writes `profiles.yml` with some keys changed.
    pub fn write_profile(&self, profile: &str, changes: &Json) {
        let mut output = self.output.clone();
        output.as_object_mut().unwrap().extend(changes.as_object().unwrap().clone());
        let profiles = json!({profile: {"target": "dev", "outputs": {"dev": output}}});
        self.write("profiles.yml", profiles.to_string());
    }

    /// As [`Project::rows`], where `$.` stands for the target's schema.
    #[track_caller]
    pub fn rows(&self, sql: &str) -> String {
        self.project.rows(&sql.replace("$.", &format!("{}.", self.schema)))
    }

    /// The names of the tables and views in the target's schema.
    #[track_caller]
    pub fn relations(&self) -> String {
        // A partition is part of its table.
        let whole = match self.output["type"] == "postgres" {
            true => "table_name not in (select relname from pg_class where relispartition)",
            false => "true",
        };
        self.rows(&format!(
            "select table_name from information_schema.tables
            where table_schema = '{}' and {whole} order by 1",
            self.schema
        ))
    }

    /// As [`Target::rows`], but by PostgreSQL's own client.
    #[track_caller]
    pub fn psql(&self, sql: &str) -> String {
        psql(&self.schema, &sql.replace("$.", &format!("{}.", self.schema)))
    }

    /// Adds the table `input`, which holds the rows last given to [`Target::build`].
    pub fn with_input(self) -> Self {
        let config = "{{ config(materialized='table', event_time='day') }}";
        self.write("models/input.sql", format!("{config} {{{{ var('rows') }}}}"));
        self
    }

    /// Builds with these rows in `input`, expects the exit code, and gives the errors.
    #[track_caller]
    pub fn build(&self, columns: &str, rows: &str, more: &[&str], code: i32) -> String {
        let vars = format!("rows: \"select * from (values {rows}) t({columns})\"");
        self.write("dbt_project.yml", format!("name: p\nvars: {{{vars}}}"));
        self.run_args(&[&["build"], more].concat()).expect(code).stderr
    }

    /// Adds a model that has `config`, and reads all of `input`.
    pub fn model(&self, name: &str, config: &str) {
        let sql = format!("{{{{ config({config}) }}}} select * from {{{{ ref('input') }}}}");
        self.write(&format!("models/{name}.sql"), sql);
    }
}

impl Deref for Target {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

#[track_caller]
pub fn wait_until(holds: impl Fn() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < Duration::from_secs(120), "it never happened");
        std::thread::sleep(Duration::from_millis(20));
    }
}

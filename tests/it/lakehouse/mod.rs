//! Dynamic tables, streams, clones, time travel, physical config and pools, on each engine.

/// Makes a test for each of the engines named, of a function that takes a [`Lake`]'s engine.
macro_rules! on {
    ($name:ident: $($engine:ident)*) => {
        mod $name {
            $(on!(@one $name $engine);)*
        }
    };
    (@one $name:ident duckdb) => {
        #[test]
        fn duckdb() {
            super::$name(crate::targets::Engine::DuckDb);
        }
    };
    (@one $name:ident postgres) => {
        #[test]
        #[ignore = "needs a PostgreSQL server"]
        fn postgres() {
            super::$name(crate::targets::Engine::Postgres);
        }
    };
    (@one $name:ident trino) => {
        #[test]
        #[ignore = "needs a Trino server"]
        fn trino() {
            super::$name(crate::targets::Engine::Trino);
        }
    };
}

mod demo;
mod dynamic_tables;
mod mistakes;
mod physical;
mod pools;
mod streams;
mod versions;

use std::ops::Deref;

use serde_json::{Value as Json, json};

use crate::support::{Output, Project};
use crate::targets::{Engine, Target};

/// A stream and its consumer.
/// Variables make the post-hook fail, or say that it has been reached and then never end.
const AUDIT: &str = "
    === models/sources.yml
    sources:
      - name: raw
        tables:
          - name: changes
            meta: {stream: {table: SCHEMA.orders, key: id}}
    === macros/after.sql
    {% macro after() %}
      {% if execute and var('fail', false) %}select no_such_column{% endif %}
      {% if execute and var('stall', false) %}
        {% do log('written', info=true) %}
        {% for i in range(99999) %}{% for j in range(99999) %}{% do run_query('select 1') %}{% endfor %}{% endfor %}
      {% endif %}
    {% endmacro %}
    === models/audit.sql
    {{ config(materialized='incremental', post_hook='{{ after() }}') }}
    select * from {{ source('raw', 'changes') }}";

/// A project with a schema of its own, which `SCHEMA` stands for in files and in SQL.
struct Lake {
    target: Target,
    /// A project that shares nothing with it but the warehouse.
    stranger: Project,
}

impl Deref for Lake {
    type Target = Target;

    fn deref(&self) -> &Target {
        &self.target
    }
}

impl Lake {
    fn new(engine: Engine, files: &str) -> Self {
        Self::with_profile(engine, &json!({}), files)
    }

    fn with_profile(engine: Engine, keys: &Json, files: &str) -> Self {
        let (target, stranger) = (engine.project(""), Project::new(""));
        target.write_all(&files.replace("SCHEMA", &target.schema));
        let file = target.dir().join("p.duckdb");
        stranger.write(
            "profiles.yml",
            target.read("profiles.yml").replace("p.duckdb", &file.to_string_lossy()),
        );
        target.write_profile("p", keys);
        let lake = Self { target, stranger };
        lake.elsewhere("create schema SCHEMA");
        lake
    }

    /// Runs SQL as another program would.
    #[track_caller]
    fn elsewhere(&self, sql: &str) -> String {
        self.stranger.rows(&sql.replace("SCHEMA", &self.schema))
    }

    /// What a node said of its last build.
    #[track_caller]
    fn said(&self, name: &str) -> String {
        let results = self.artifact("run_results.json");
        let is_it = |it: &&Json| it["unique_id"] == format!("model.p.{name}");
        let result = results["results"].as_array().unwrap().iter().find(is_it);
        result
            .map_or("did not run", |it| it["message"].as_str().unwrap())
            .split(" · lag")
            .next()
            .unwrap()
            .to_owned()
    }

    fn operate(&self, name: &str, arguments: &str) -> Output {
        self.run_args(&[
            "run-operation",
            name,
            "--args",
            &arguments.replace("SCHEMA", &self.schema),
        ])
    }
}

impl Output {
    #[track_caller]
    fn says(self, text: &str) -> Self {
        let all = format!("{}{}", self.stdout, self.stderr);
        assert!(all.contains(text), "{text:?} is not in:\n{all}");
        self
    }
}

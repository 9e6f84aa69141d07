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
            super::$name(crate::lakehouse::Engine::DuckDb);
        }
    };
    (@one $name:ident postgres) => {
        #[test]
        #[ignore = "needs PostgreSQL"]
        fn postgres() {
            super::$name(crate::lakehouse::Engine::Postgres);
        }
    };
    (@one $name:ident trino) => {
        #[test]
        #[ignore = "needs Trino"]
        fn trino() {
            super::$name(crate::lakehouse::Engine::Trino);
        }
    };
}

mod dynamic_tables;
mod streams;
mod versions;

use std::ops::Deref;

use crate::support::{Output, Project};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Engine {
    DuckDb,
    Postgres,
    Trino,
}

/// A project with a schema of its own, which `SCHEMA` stands for in files and in SQL.
struct Lake {
    project: Project,
    /// A project that shares nothing with it but the warehouse.
    stranger: Project,
    schema: String,
}

impl Deref for Lake {
    type Target = Project;

    fn deref(&self) -> &Project {
        &self.project
    }
}

impl Lake {
    fn new(engine: Engine, files: &str) -> Self {
        Self::with_profile(engine, "", files)
    }

    /// `keys` are added to the target, in YAML's flow style.
    fn with_profile(engine: Engine, keys: &str, files: &str) -> Self {
        let schema = format!("s{}", &uuid::Uuid::new_v4().simple().to_string()[..10]);
        let (project, stranger) =
            (Project::new(&files.replace("SCHEMA", &schema)), Project::new(""));
        let url = |name| reqwest::Url::parse(&std::env::var(name).expect(name)).unwrap();
        let target = match engine {
            Engine::DuckDb => format!("type: duckdb, path: {}/p.duckdb", project.dir().display()),
            Engine::Postgres => {
                let url = url("DABBLE_TEST_POSTGRES");
                format!(
                    "type: postgres, host: 127.0.0.1, port: {}, user: {}, password: {}, dbname: {}",
                    url.port().unwrap(),
                    url.username(),
                    url.password().unwrap(),
                    &url.path()[1..]
                )
            }
            Engine::Trino => format!(
                "type: trino, host: 127.0.0.1, port: {}, user: dabble, database: lake",
                url("DABBLE_TEST_TRINO").port().unwrap()
            ),
        };
        let profile =
            format!("p: {{target: dev, outputs: {{dev: {{{target}, schema: {schema}, {keys}}}}}}}");
        [&project, &stranger].iter().for_each(|it| it.write("profiles.yml", &profile));
        let lake = Self { project, stranger, schema };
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
        let is_it = |it: &&serde_json::Value| it["unique_id"] == format!("model.p.{name}");
        let result = results["results"].as_array().unwrap().iter().find(is_it);
        result.map_or("did not run", |it| it["message"].as_str().unwrap()).to_owned()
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

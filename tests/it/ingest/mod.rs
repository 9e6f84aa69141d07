//! `dabble ingest`, on files, on servers that the tests start, and in the graph.

mod api;
mod backfills;
mod bad_api;
mod cursors;
mod demo;
mod files;
mod graph;
mod postgres;
mod recordings;
pub mod server;
mod tables;

use crate::support::{Output, Project};

/// A project that loads `t.jsonl` into `raw.t`, with these further settings.
fn resource(settings: &str) -> Project {
    source("files: {}", &format!("path: t.jsonl, {settings}"))
}

/// A project that loads `/t` of a server, and waits little between attempts.
fn api(server: &server::Server, client: &str, settings: &str) -> Project {
    let url = &server.url;
    source(&format!("client: {{base_url: '{url}', retry_delay: 0.001, {client}}}"), settings)
}

/// The paths of the files below a folder that hold this text.
fn files_with(folder: &std::path::Path, text: &str) -> Vec<String> {
    let files = walkdir::WalkDir::new(folder).into_iter().flatten();
    let holds = |path: &std::path::Path| {
        std::fs::read(path).is_ok_and(|it| memchr::memmem::find(&it, text.as_bytes()).is_some())
    };
    files.filter(|it| holds(it.path())).map(|it| it.path().display().to_string()).collect()
}

fn source(origin: &str, settings: &str) -> Project {
    let project = Project::new("");
    let text = format!("name: s\nschema: raw\n{origin}\nresources:\n  - {{name: t, {settings}}}\n");
    project.write("sources/s.yml", text);
    project
}

impl Project {
    /// Loads records that are written with `'` for `"`, and ` | ` between them.
    fn load(&self, records: &str) -> Output {
        self.write("t.jsonl", records.replace('\'', "\"").replace(" | ", "\n"));
        self.run("ingest")
    }

    #[track_caller]
    fn loaded(&self, records: &str) -> String {
        self.load(records).expect(0).stdout
    }

    /// The data columns of a table in `raw`, each with its type.
    fn columns(&self, table: &str) -> String {
        self.rows(&format!(
            "select column_name || ' ' || replace(column_type, ',', ';') from (describe raw.{table})
            where column_name not like '_dlt%'"
        ))
    }
}

#[track_caller]
fn assert_has(text: &str, parts: &[&str]) {
    parts.iter().for_each(|part| assert!(text.contains(part), "no {part:?} in:\n{text}"));
}

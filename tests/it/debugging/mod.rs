//! What changed, where it broke and why: through the CLI where there is a verb, and else the library.

mod demos;
mod diff;
mod lineage;
mod profile;
mod steps;
mod trace;

use std::fs;
use std::path::Path;
use std::sync::Arc;

use dabble::engine::headless::{Engine, Settings};
use dabble::inspect::Reader;
use dabble::project::{NodeIndex, Options};
use dabble::warehouse::Cancel;
use proptest::strategy::Strategy;
use proptest::test_runner::{Config, RngSeed, TestCaseResult, TestRunner};
use tempfile::TempDir;

use crate::support::Project;

/// Builds the project, whatever its tests say, and opens it in this process.
fn built(project: &Project) -> Engine {
    project.ok("build --exclude-resource-type test");
    opened(&project.dir(), "p.duckdb")
}

/// This process does not run in the project's folder, so it needs a profile with a whole path.
fn opened(folder: &Path, database: &str) -> Engine {
    let profiles = TempDir::new().unwrap();
    let output = format!("{{type: duckdb, path: '{}'}}", folder.join(database).display());
    fs::write(
        profiles.path().join("profiles.yml"),
        format!("p: {{target: dev, outputs: {{dev: {output}}}}}"),
    )
    .unwrap();
    let options = Options {
        project_dir: folder.into(),
        profiles_dirs: vec![profiles.path().into()],
        profile: Some("p".into()),
        ..Options::default()
    };
    Engine::open(options, &Settings::default(), Cancel::default(), Arc::new(|_| {})).unwrap()
}

fn node(reader: &Reader, name: &str) -> NodeIndex {
    reader.project().indices(|node| node.label() == name).next().unwrap()
}

/// As [`Project::rows`] gives them.
fn rows(reader: &Reader, sql: &str) -> String {
    let table = reader.session.run(sql, usize::MAX).unwrap();
    let text = |row: Vec<_>| row.iter().map(ToString::to_string).collect::<Vec<_>>().join(",");
    table.rows.into_iter().map(text).collect::<Vec<_>>().join(" | ")
}

fn runner(cases: u32) -> TestRunner {
    TestRunner::new(Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..Config::default()
    })
}

fn check<S: Strategy>(cases: u32, strategy: S, test: impl Fn(S::Value) -> TestCaseResult) {
    runner(cases).run(&strategy, test).unwrap();
}

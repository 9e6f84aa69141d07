//! PostgreSQL as the target, beside dlt and dbt-postgres on the same server.
//!
//! The first run installs those two with pip, in `~/.cache/dabble-postgres-peers`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::time::{Duration, Instant};

use serde_json::json;

use super::loads::tickets;
use crate::Case;
use crate::support::workloads::{Workload, orders};
use crate::support::{Figures, Project, Result};

pub const CASES: &[Case] = &[
    Case { name: "PostgreSQL loads", unit: "records", sizes: &[10_000, 100_000], measure: loads },
    Case { name: "PostgreSQL builds", unit: "models", sizes: &[20, 200], measure: builds },
    Case { name: "PostgreSQL seeds", unit: "rows", sizes: &[5000, 50_000], measure: seeds },
];

const PEERS: [&str; 3] = ["dbt-core~=1.11.0", "dbt-postgres~=1.11.0", "dlt[postgres]"];

/// CSV makes dlt use `copy`, which is its fastest way in.
const PIPELINE: &str = r#"
import sys, dlt
from dlt.common import json

@dlt.resource(write_disposition="merge", primary_key="id")
def rows():
    with open("data/rows.jsonl", "rb") as lines:
        while page := lines.readlines(1 << 20):
            yield [json.loadb(line) for line in page]

destination = dlt.destinations.postgres(sys.argv[1])
dlt.pipeline("bench", "state", destination=destination, dataset_name="peer").run(rows, loader_file_format="csv")
"#;

fn output(command: &mut Command) -> Result<String> {
    let output = command.output()?;
    let text = String::from_utf8([output.stdout, output.stderr].concat())?;
    if output.status.success() { Ok(text) } else { Err(text.into()) }
}

/// The folder of the peers' programs.
fn peers() -> Result<PathBuf> {
    let folder = std::env::home_dir().ok_or("no home")?.join(".cache/dabble-postgres-peers");
    if !folder.join("bin/dlt").exists() {
        output(Command::new("python3").args(["-m", "venv"]).arg(&folder))?;
        output(Command::new(folder.join("bin/pip")).arg("install").args(PEERS))?;
    }
    Ok(folder.join("bin"))
}

/// A new server, with a project that has a schema for dabble and one for the peer.
struct Bench {
    project: Project,
    url: reqwest::Url,
    home: PathBuf,
}

fn servers(action: &str, home: &Path) -> Result<String> {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(".ci/with-servers");
    output(Command::new(script).args(["--postgres", action]).arg(home))
}

impl Bench {
    fn new(project: Project) -> Result<Self> {
        let home = std::env::temp_dir().join(format!("dabble-bench-{}", std::process::id()));
        servers("--start", &home)?;
        let variable = fs::read_to_string(home.join("env"))?;
        let url: reqwest::Url = variable.split_once('=').ok_or("no URL")?.1.trim().parse()?;
        let target = |schema| {
            json!({
                "type": "postgres", "host": url.host_str(), "port": url.port(), "user": url.username(),
                "password": url.password(), "dbname": "postgres", "schema": schema, "threads": 4,
            })
        };
        let outputs = json!({"own": target("own"), "peer": target("peer")});
        let profiles = json!({"bench": {"target": "own", "outputs": outputs}});
        let bench = Self { project, url, home };
        bench.project.write("profiles.yml", profiles.to_string())?;
        bench.project.write("dbt_project.yml", "name: bench\nprofile: bench\n")?;
        Ok(bench)
    }

    fn psql(&self, sql: &str) -> Result<String> {
        output(Command::new("psql").args(["-qXAt", self.url.as_str(), "-c", sql]))
    }

    /// Times a dabble command and then the peer's, and fails unless `query` gives the same in the
    /// schemas of both. In it, `$` stands for the schema.
    fn race(
        &self,
        figures: &mut Figures,
        what: &str,
        own: &str,
        peer: &[&str],
        query: &str,
    ) -> Result<()> {
        let mut command = Command::new(peers()?.join(peer[0]));
        command.args(&peer[1..]).current_dir(self.project.folder()).env("DO_NOT_TRACK", "1");
        command.env("RUNTIME__DLTHUB_TELEMETRY", "false");
        let own = self.project.run(own)?.time;
        let start = Instant::now();
        output(&mut command)?;
        let theirs: Duration = start.elapsed();
        let [ours, expected] = ["own", "peer"].map(|schema| self.psql(&query.replace('$', schema)));
        let (ours, expected) = (ours?, expected?);
        if ours != expected {
            return Err(format!("{query}: {ours} against {expected}").into());
        }
        let name = if peer[0] == "dbt" { "dbt-postgres" } else { "dlt" };
        figures.time(&format!("{what}: dabble"), own);
        figures.time(&format!("{what}: {name}"), theirs);
        figures.note(&format!("{what}: ratio"), format!("{:.1}x", theirs.div_duration_f64(own)));
        Ok(())
    }
}

impl Drop for Bench {
    fn drop(&mut self) {
        let _ = servers("--stop", &self.home);
    }
}

/// dbt gets artifacts of its own, so that its second run can reuse its parsing.
const fn dbt(verb: &str) -> [&str; 6] {
    ["dbt", verb, "--target", "peer", "--target-path", "peer"]
}

fn loads(size: usize, figures: &mut Figures) -> Result<()> {
    let bench = Bench::new(Project::new()?)?;
    let resource = "{name: rows, path: rows.jsonl, write_disposition: merge, primary_key: id}";
    let source = format!("schema: own\nfiles: {{base_path: data}}\nresources: [{resource}]");
    bench.project.write("sources/raw.yml", source)?;
    bench.project.write("load.py", PIPELINE)?;
    bench.project.export(&tickets(size), "data/rows.jsonl")?;
    let counts =
        "select count(*), sum(author__id), (select count(*) from $.rows__labels) from $.rows";
    for what in ["Merge into nothing", "Merge them all again"] {
        bench.race(figures, what, "ingest", &["python", "load.py", bench.url.as_str()], counts)?;
    }
    Ok(())
}

fn builds(size: usize, figures: &mut Figures) -> Result<()> {
    let bench = Bench::new(Workload::layers(size)?.project)?;
    bench.psql(
        "create schema raw; create table raw.orders as
        select id, id * 7 % 500 * 1.0::float8 as net from generate_series(1, 1000) id",
    )?;
    for what in ["`build`", "`build` again"] {
        bench.race(
            figures,
            what,
            "build",
            &dbt("build"),
            "select count(*), sum(net) from $.model_4_0",
        )?;
    }
    Ok(())
}

fn seeds(size: usize, figures: &mut Figures) -> Result<()> {
    let bench = Bench::new(Project::new()?)?;
    bench.project.export(&orders(size), "seeds/orders.csv")?;
    let totals = "select count(*), sum(customer), max(placed), max(net) from $.orders";
    bench.race(figures, "`seed`", "seed", &dbt("seed"), totals)
}

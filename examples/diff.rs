//! Times `dabble diff` on two versions of a large model against that model's own build.
//!
//!     cargo build --release && cargo run --example diff -- target/release/dabble

use std::error::Error;
use std::path::Path;
use std::process::Command;
use std::time::{Duration, Instant};
use std::{env, fs};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

const ROWS: usize = 5_000_000;
const RUNS: usize = 3;

/// Each with the condition under which the edit changes a row.
const EDITS: [(&str, &str); 3] =
    [("no row", "false"), ("one row in 100", "id % 100 = 0"), ("every row", "true")];

fn model(edited: &str) -> String {
    format!(
        "{{{{ config(materialized='table', unique_key='id') }}}}
        select id, customer, day, upper(status) as status, amount * if({edited}, 2, 1) as amount
        from {{{{ ref('events') }}}}"
    )
}

/// The median time of a command, and what it printed.
fn time(binary: &Path, folder: &Path, line: &str) -> Result<(Duration, String)> {
    let mut runs = Vec::new();
    for _ in 0..RUNS {
        let start = Instant::now();
        let output = Command::new(binary).args(line.split(' ')).current_dir(folder).output()?;
        if !output.status.success() {
            return Err(String::from_utf8([output.stdout, output.stderr].concat())?.into());
        }
        runs.push((start.elapsed(), String::from_utf8(output.stdout)?));
    }
    runs.sort();
    Ok(runs.swap_remove(RUNS / 2))
}

fn main() -> Result<()> {
    let binary = fs::canonicalize(env::args().nth(1).ok_or("name the binary to time")?)?;
    let folder = tempfile::tempdir()?;
    let (folder, models) = (folder.path(), folder.path().join("models"));
    fs::create_dir(&models)?;
    fs::write(folder.join("dbt_project.yml"), "name: bench\n")?;
    let events = format!(
        "{{{{ config(materialized='table') }}}}
        select range as id, 'customer ' || hash(range) % 100000 as customer,
            date '2020-01-01' + (range % 1500)::int as day, ['new', 'paid', 'sent'][range % 3 + 1] as status,
            (1 + hash(range, 1) % 50000)::decimal(9, 2) as amount
        from range({ROWS})"
    );
    fs::write(models.join("events.sql"), events)?;
    fs::write(models.join("orders.sql"), model("false"))?;
    time(&binary, folder, "run")?;
    let (build, _) = time(&binary, folder, "run --select orders")?;
    println!("build: {build:.2?}");
    for (name, edited) in EDITS {
        fs::write(models.join("orders.sql"), model(edited))?;
        let (diff, counts) = time(&binary, folder, "diff orders --output json")?;
        let counts = counts.split(",\"key\"").next().unwrap_or_default();
        println!(
            "diff, {name} changed: {diff:.2?}, {:.2} of the build, {counts}}}",
            diff.div_duration_f64(build)
        );
    }
    Ok(())
}

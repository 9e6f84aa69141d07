//! Dynamic tables and streams, when a thousand rows join many.

use std::time::Duration;

use crate::Case;
use crate::support::workloads::orders;
use crate::support::{Figures, Project, Result, median};

pub const CASES: &[Case] = &[
    Case {
        name: "Dynamic table",
        unit: "rows",
        sizes: &[500_000, 5_000_000],
        measure: dynamic_table,
    },
    Case { name: "Stream", unit: "rows", sizes: &[500_000, 5_000_000], measure: stream },
];

const GAINED: usize = 1000;

const STAGED: &str =
    "select id, customer, placed::timestamp::date as day, lower(trim(status)) as status,
    net::decimal(9, 2) as net from main.orders";

/// What to group by: a tenth as many groups as rows, some thousands, and three.
const GROUPINGS: [(&str, &str); 3] =
    [("customer", "customer"), ("day and status", "day, status"), ("status", "status")];

fn with_orders(size: usize) -> Result<Project> {
    let project = Project::new()?;
    project.database()?.execute_batch(&format!("create table orders as {}", orders(size)))?;
    Ok(project)
}

/// As another program would.
fn gain(project: &Project, size: usize) -> Result<()> {
    let insert = format!(
        "insert into orders select * replace (id + {size} as id) from orders where id % {} = 0",
        size / GAINED
    );
    Ok(project.database()?.execute_batch(&insert)?)
}

/// The time of a model's own step, without that of starting the process and opening the file.
fn step_time(project: &Project, model: &str, says: &str) -> Result<Duration> {
    median(|_| {
        let copy = project.copy()?;
        copy.run(&format!("run --select {model}"))?;
        let results: serde_json::Value = copy.read("target/run_results.json")?.parse()?;
        let result = &results["results"][0];
        if !result["message"].as_str().is_some_and(|message| message.starts_with(says)) {
            return Err(format!("{model} said {}", result["message"]).into());
        }
        Ok(Duration::from_secs_f64(result["execution_time"].as_f64().unwrap_or_default()))
    })
}

fn dynamic_table(size: usize, figures: &mut Figures) -> Result<()> {
    let project = with_orders(size)?;
    project.write("models/staged.sql", STAGED)?;
    for (at, (_, keys)) in GROUPINGS.iter().enumerate() {
        for kind in ["dynamic_table", "table"] {
            let sql = format!(
                "{{{{ config(materialized='{kind}') }}}}
                select {keys}, count(*) as orders, sum(net) as revenue,
                    min(net) as smallest, max(net) as largest
                from {{{{ ref('staged') }}}} group by {keys}"
            );
            project.write(format!("models/{kind}_{at}.sql"), sql)?;
        }
    }
    project.run("run")?;
    gain(&project, size)?;
    for (at, (name, _)) in GROUPINGS.iter().enumerate() {
        let plain = step_time(&project, &format!("table_{at}"), "OK")?;
        let whole = format!("dynamic_table_{at} --full-refresh");
        let remade = step_time(&project, &whole, "recomputed")?;
        let refreshed = step_time(&project, &format!("dynamic_table_{at}"), "incremental")?;
        figures.time(&format!("By {name}: built as a plain table"), plain);
        figures.time(&format!("By {name}: recomputed"), remade);
        figures.time(&format!("By {name}: refreshed from 1,000 new rows"), refreshed);
        let [ratio, to_plain] = [remade, plain].map(|time| time.div_duration_f64(refreshed));
        let ratios = format!("{ratio:.1}x; {to_plain:.1}x");
        figures.note(&format!("By {name}: faster than recomputed; than plain"), ratios);
    }
    project.run("run")?;
    (0..GROUPINGS.len()).try_for_each(|at| {
        let (a, b) = (format!("from table_{at}"), format!("from dynamic_table_{at}"));
        project.expect(
            &format!("select count(*) from (({a} except all {b}) union all ({b} except all {a}))"),
            0,
        )
    })
}

fn stream(size: usize, figures: &mut Figures) -> Result<()> {
    let project = with_orders(size)?;
    project.write(
        "models/sources.yml",
        "sources: [{name: raw, tables: [{name: changes, meta: {stream: {table: orders, key: id}}}]}]",
    )?;
    project.write(
        "models/audit.sql",
        "{{ config(materialized='incremental') }} select * from {{ source('raw', 'changes') }}",
    )?;
    figures.usage("First read", project.measure("run")?);
    gain(&project, size)?;
    figures.usage("1,000 changes", project.measure("run")?);
    project.expect("select count(*) from audit", size + GAINED)
}

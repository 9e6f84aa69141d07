//! dbt's verbs and dabble's own, through the command line.

use crate::Case;
use crate::support::workloads::{Workload, orders};
use crate::support::{Figures, Project, Result};

pub const CASES: &[Case] = &[
    Case { name: "Shop", unit: "orders", sizes: &[5000, 500_000, 5_000_000], measure: shop },
    Case { name: "Graph", unit: "models", sizes: &[200, 2000], measure: graph },
    Case { name: "Project", unit: "models", sizes: &[1000, 10_000], measure: project },
    Case { name: "Seeds", unit: "rows", sizes: &[50_000, 500_000], measure: seeds },
    Case { name: "History", unit: "rows", sizes: &[300_000, 3_000_000], measure: history },
    Case { name: "Unit tests", unit: "tests", sizes: &[30, 300], measure: unit_tests },
];

fn shop(size: usize, figures: &mut Figures) -> Result<()> {
    let Workload { project, bare } = Workload::shop(size)?;
    figures.time("Bare DuckDB", project.floor(&bare)?);
    figures.usage("`build`", project.measure("build")?);
    project.expect("select count(*) from spending", size / 10)?;
    figures.usage("`run` of the largest model", project.measure("run --select orders")?);
    let sql = project.read("models/orders.sql")?;
    project
        .write("models/orders.sql", sql.replace(", net", ", net + (id % 100 = 0)::int as net"))?;
    figures.usage("`diff` of it, one row in 100 changed", project.measure("diff orders")?);
    project.write("models/orders.yml", "")?;
    figures.usage("The same with no key", project.measure("diff orders")?);
    Ok(())
}

fn graph(size: usize, figures: &mut Figures) -> Result<()> {
    let Workload { project, bare } = Workload::layers(size)?;
    figures.time("Bare DuckDB", project.floor(&bare)?);
    figures.usage("`build`", project.measure("build")?);
    project.expect("select count(*) from model_4_0", 1000)?;
    figures.usage("`build` again", project.measure("build")?);
    figures.usage("`docs generate`", project.measure("docs generate")?);
    figures.usage("`lineage`", project.measure("lineage model_0_1.net --downstream")?);
    Ok(())
}

fn project(size: usize, figures: &mut Figures) -> Result<()> {
    let project = Workload::layers(size)?.project;
    for line in ["parse", "ls --select +model_4_1", "compile", "build --select model_0_1"] {
        figures.usage(&format!("`{line}`"), project.measure(line)?);
    }
    project.expect("select count(*) from model_0_1", 1000)
}

fn seeds(size: usize, figures: &mut Figures) -> Result<()> {
    let project = Project::new()?;
    project.export(&orders(size), "seeds/orders.csv")?;
    figures.usage("`seed`", project.measure("seed")?);
    project.expect("select count(*) from orders", size)
}

/// What keeps history, when a thousand of its rows change and a thousand are new.
fn history(size: usize, figures: &mut Figures) -> Result<()> {
    let project = Project::new()?;
    let changes = |sql: &str| -> Result<()> { Ok(project.database()?.execute_batch(sql)?) };
    changes(&format!("create table raw as select *, 0 as version from ({})", orders(size)))?;
    project.write(
        "models/merged.sql",
        "{{ config(materialized='incremental', unique_key='id') }} select * from raw
        {% if is_incremental() %} where version > (select max(version) from {{ this }}) {% endif %}",
    )?;
    project.write(
        "snapshots/versions.sql",
        "{% snapshot versions %}{{ config(unique_key='id', strategy='check', check_cols=['net']) }}
        select * from raw {% endsnapshot %}",
    )?;
    figures.usage("Incremental model, first build", project.measure("run")?);
    figures.usage("Snapshot, first build", project.measure("snapshot")?);
    changes(&format!(
        "update raw set net = net + 1, version = 1 where id % {} = 0;
        insert into raw select * replace (id + {size} as id) from raw where version = 1",
        size / 1000
    ))?;
    figures.usage("Incremental model, 2,000 changes", project.measure("run")?);
    figures.usage("Snapshot, 2,000 changes", project.measure("snapshot")?);
    project.expect("select count(*) from merged", size + 1000)?;
    project.expect("select count(*) from versions", size + 2000)
}

fn unit_tests(size: usize, figures: &mut Figures) -> Result<()> {
    let project = Workload::layers(size * 5)?.project;
    project.run("run")?;
    let test = |n| {
        format!(
            "  - name: adds_{n}
    model: model_0_{n}
    given: [{{input: \"source('raw', 'orders')\", rows: [{{id: 1, net: 2}}, {{id: 2, net: 0}}]}}]
    expect: {{rows: [{{id: 1, net: {}}}, {{id: 2, net: {n}}}]}}\n",
            n + 2
        )
    };
    let tests: String = (0..size).map(test).collect();
    project.write("models/unit.yml", format!("unit_tests:\n{tests}"))?;
    figures.usage("`test`", project.measure("test --select test_type:unit")?);
    Ok(())
}

//! The workbench, as it is felt through a terminal.

use std::thread::sleep;
use std::time::{Duration, Instant};

use crate::Case;
use crate::support::workloads::Workload;
use crate::support::{Figures, Project, Result, Terminal, median};

pub const CASES: &[Case] = &[
    Case {
        name: "Workbench on the shop",
        unit: "orders",
        sizes: &[5000, 500_000, 5_000_000],
        measure: rows,
    },
    Case { name: "Workbench on a graph", unit: "models", sizes: &[1000, 10_000], measure: graph },
    Case { name: "Workbench's editor", unit: "lines", sizes: &[200, 2000], measure: editor },
    Case { name: "Workbench's grid", unit: "rows", sizes: &[100_000_000], measure: grid },
];

/// Long enough for the workbench to let go of the database.
const PAUSE: Duration = Duration::from_secs(4);
const BETWEEN_KEYS: Duration = Duration::from_millis(60);
const IDLE: Duration = Duration::from_secs(10);

/// Saves a model from outside with a new first column, and gives when, and that column's value.
fn save(project: &Project, path: &str, number: usize) -> Result<(Instant, String)> {
    let sql = project.read(path)?;
    let (head, columns) = sql.split_once("select ").ok_or("the model selects nothing")?;
    let columns = columns.split_once(" as mark, ").map_or(columns, |(_, rest)| rest);
    let start = Instant::now();
    // Computed, so that the editor does not show it first.
    project.write(path, format!("{head}select 'mark' || {number} || '!' as mark, {columns}"))?;
    Ok((start, format!("mark{number}!")))
}

fn saves(project: &Project, screen: &mut Terminal, path: &str, out: &mut Figures) -> Result<()> {
    for (what, pause, first) in [("", Duration::ZERO, 0), (" after a pause", PAUSE, 10)] {
        let time = median(|run| {
            screen.prepare("")?;
            sleep(pause);
            let (start, mark) = save(project, path, first + run)?;
            screen.shown_since(start, &mark)
        })?;
        out.time(&format!("Save to rows{what}"), time);
    }
    Ok(())
}

/// Times each of a series of keys, which is given with what it does and what shows it done.
fn keys(screen: &mut Terminal, series: &[[&str; 3]], figures: &mut Figures) -> Result<()> {
    for [what, keys, shown] in series {
        screen.prepare("")?;
        figures.time(what, screen.time(keys, shown)?);
    }
    Ok(())
}

fn rows(size: usize, figures: &mut Figures) -> Result<()> {
    let Workload { project, bare } = Workload::shop(size)?;
    project.run("build")?;
    let database = project.database()?;
    let floor = median(|_| {
        let start = Instant::now();
        database.execute_batch(&bare[1..].concat())?;
        Ok(start.elapsed())
    })?;
    drop(database);

    let screen = &mut Terminal::open(&project)?;
    figures.time("First frame", screen.shown_since(screen.launched, "takings")?);
    saves(&project, screen, "models/orders.sql", figures)?;
    let downstream = median(|run| {
        screen.prepare("")?;
        screen.shown_since(save(&project, "models/takings.sql", 20 + run)?.0, "1 built")?;
        screen.prepare("")?;
        screen.shown_since(save(&project, "models/orders.sql", 30 + run)?.0, "3 built  ✔ 6")
    })?;
    figures.time("Save to the last test downstream", downstream);
    figures.time("The same in bare DuckDB", floor);
    let series = [
        ["Profile, to its first column", "S", " distinct"],
        ["Plan", "W", "table scan"],
        ["Chart", "V", "customer by mark"],
        ["Rows", "r4", "varchar"],
        ["Lineage", "lI", "raw.orders.id"],
        ["Sort", "r4oo", &format!(" {} ", size - 2)],
        ["Export to CSV", "X\x15out.csv\r", "Wrote "],
        ["Export to Parquet", "X\x15out.parquet\r", "rows to out.parquet"],
    ];
    keys(screen, &series, figures)
}

fn graph(size: usize, figures: &mut Figures) -> Result<()> {
    let project = Workload::layers(size)?.project;
    project.run("run")?;
    let screen = &mut Terminal::open(&project)?;
    figures.time("First frame", screen.shown_since(screen.launched, "model_0_")?);
    saves(&project, screen, "models/layer_0/model_0_1.sql", figures)?;
    let series = [
        ["Help", "?", "Build the selected node"],
        ["Find a model", "q/model_3_177\r", "model_3_177.sql"],
        ["Its lineage", "4lI", "●  model_3_177.net"],
        ["Filter the graph", "2w+model_2_155\r", "✔ model_2_155"],
        ["Complete a name", "s\rjoin model_4_12", "model_4_120"],
    ];
    keys(screen, &series, figures)
}

fn editor(lines: usize, figures: &mut Figures) -> Result<()> {
    const TYPED: &str = "lower(label) as lowered, id + 1 as successor, ";
    let project = Project::new()?;
    let columns: String = (3..lines).map(|n| format!("    id * {n} as column_{n},\n")).collect();
    project.write("models/base.sql", "select 1 as id, 'a' as label")?;
    project
        .write("models/long.sql", format!("select\n{columns} label\nfrom {{{{ ref('base') }}}}"))?;
    project.run("build")?;
    let (screen, line) = (&mut Terminal::open(&project)?, lines / 2);
    screen.shown_since(screen.launched, "1 row ·")?;
    screen.prepare("/long\r")?;
    screen.prepare(&format!("e\x07{line}\r"))?;
    let mut times = Vec::new();
    for end in 1..=TYPED.len() {
        sleep(BETWEEN_KEYS);
        times.push(screen.time(&TYPED[end - 1..end], &format!(" {line}:{} ", end + 1))?);
    }
    times.sort();
    figures.time("A key, median", times[times.len() / 2]);
    figures.time("A key, worst", times[times.len() - 1]);
    Ok(())
}

fn grid(size: usize, figures: &mut Figures) -> Result<()> {
    const FIRST: usize = 7_000_000_000;
    let project = Project::new()?;
    project.write("models/base.sql", "select 1 as id")?;
    let huge = format!("select range + {FIRST} as n from range({size})");
    project.write("models/huge.sql", format!("{{{{ config(materialized='table') }}}} {huge}"))?;
    project.run("build")?;
    let screen = &mut Terminal::open(&project)?;
    screen.shown_since(screen.launched, "1 row ·")?;
    let series = [
        ["First page", "/huge\r", &(FIRST + 1).to_string()],
        ["Last page", "4G", &(FIRST + size - 1).to_string()],
    ];
    keys(screen, &series, figures)?;
    sleep(PAUSE);
    let before = screen.cpu_time()?;
    sleep(IDLE);
    figures.time("CPU in 10 s of idling", screen.cpu_time()?.saturating_sub(before));
    Ok(())
}

//! What jobs and history add to the work that they run.

use std::sync::Arc;
use std::time::{Duration, Instant};

use dabble::engine::history::{Ending, Head, History, Journal, Trigger};
use dabble::engine::{NodeResult, Progress, jobs};
use dabble::project::Options;

use crate::Case;
use crate::support::{Figures, Project, Result, median};

pub const CASES: &[Case] = &[
    Case { name: "Jobs", unit: "steps", sizes: &[5, 50], measure: steps },
    Case { name: "Run history", unit: "runs", sizes: &[1000], measure: history },
];

/// A project of one-row tables, `m0` and so on.
fn tables(count: usize) -> Result<Project> {
    let (project, sql) = (Project::new()?, "{{ config(materialized='table') }} select 1 as id");
    (0..count).try_for_each(|n| project.write(format!("models/m{n}.sql"), sql))?;
    Ok(project)
}

/// The whole process is timed. A step's own time is what history shows for it, which includes
/// reading the project, opening the database and writing artifacts, as a command's would. The
/// second figure leaves out only the nodes, so for empty queries and commands it is the whole.
fn steps(size: usize, figures: &mut Figures) -> Result<()> {
    let kinds = [
        ("`run` steps of one table each", "run: run --select m#"),
        ("Empty `query` steps", "query: select true as ok"),
        ("Empty `command` steps", "command: 'true'"),
    ];
    for (what, action) in kinds {
        let project = tables(5)?;
        let step = |n: usize| {
            format!("    - {{name: s{n}, {}}}\n", action.replace('#', &(n % 5).to_string()))
        };
        let steps: String = (0..size).map(step).collect();
        project.write("dabble.yml", format!("jobs:\n  - name: j\n    steps:\n{steps}"))?;
        project.run("job run j")?;
        let (between_steps, beyond_nodes) = median(|run| {
            let whole = project.run("job run j")?.time;
            let attempts = History::of(project.folder()).read(run as u64 + 2)?.attempts;
            if attempts.len() != size {
                return Err(format!("{} steps ran", attempts.len()).into());
            }
            let steps = attempts.iter().map(|it| it.ending.elapsed(it.started_at, it.started_at));
            let nodes = attempts.iter().flat_map(|it| &it.nodes).map(|it| it.elapsed());
            Ok((whole.saturating_sub(steps.sum()), whole.saturating_sub(nodes.sum())))
        })?;
        figures.time(&format!("{what}: beyond the steps' own time"), between_steps);
        figures.time(&format!("{what}: beyond the nodes' own time"), beyond_nodes);
    }
    Ok(())
}

/// The journal's work for a save of five nodes, sweeps included.
fn history(size: usize, figures: &mut Figures) -> Result<()> {
    let folder = tables(5)?;
    let options = Options { project_dir: folder.folder().to_owned(), ..Options::default() };
    let project = jobs::load(&options).map_err(|errors| errors[0].clone())?;
    let result = |(index, node)| NodeResult {
        index,
        node: Arc::clone(node),
        outcome: Default::default(),
        started_at: jiff::Timestamp::now(),
        compiled_at: None,
        elapsed: Duration::from_millis(1),
        thread: String::new(),
        compiled: None,
        was_refused: false,
        was_cancelled: false,
    };
    let results: Vec<_> = project.nodes.iter().enumerate().map(result).collect();
    let start = Instant::now();
    for _ in 0..size {
        let journal = Arc::new(Journal::default());
        journal.start(&project, Head::new(&project, Trigger::Save, "saved m0.sql"))?;
        let report = journal.listen(Arc::new(|_| {}));
        for result in &results {
            report(Progress::Started(&result.node));
            report(Progress::Finished(result));
        }
        journal.finish(&Ending::of(&results));
    }
    let mean = start.elapsed() / size as u32;
    figures.note("Keeping one save of five nodes", format!("{} µs", mean.as_micros()));
    figures.usage("`runs`", folder.run("runs")?);
    match History::of(folder.folder()).read(size as u64)?.summary.tally.succeeded {
        5 => Ok(()),
        other => Err(format!("{other} nodes were kept").into()),
    }
}

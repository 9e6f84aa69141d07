//! The jobs that refresh dynamic tables, which nobody has to write: one for each interval.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;
use std::time::Duration;

use crate::project::dabble_yml::{Action, Job, Patience, Step, Timetable};
use crate::project::{Node, NodeIndex, Project, duration};

pub fn refresh_jobs(project: &Project) -> Vec<Arc<Job>> {
    let mut by_interval = BTreeMap::<_, BTreeSet<_>>::new();
    for (index, node) in project.nodes.iter().enumerate() {
        if let Some(interval) = node.refresh_interval() {
            by_interval.entry(interval).or_default().insert(index);
        }
    }
    let job = |(interval, tables)| job(project, interval, &tables).map(Arc::new);
    by_interval.into_iter().filter_map(job).collect()
}

/// The dynamic tables above them go first, unless those have asked for a slower pace.
fn job(project: &Project, interval: Duration, tables: &BTreeSet<NodeIndex>) -> Option<Job> {
    let keeps_pace = |node: &&Arc<Node>| {
        node.is_dynamic_table() && node.refresh_interval().is_none_or(|own| own <= interval)
    };
    let reached = tables | &project.graph.ancestors(tables.iter().copied(), usize::MAX);
    let nodes = reached.into_iter().map(|index| &project.nodes[index]).filter(keeps_pace);
    let select = |node: &Arc<Node>| {
        format!("--select=fqn:{},config.materialized:dynamic_table", node.fqn.join("."))
    };
    let action = Action::Run(["run".to_owned()].into_iter().chain(nodes.map(select)).collect());
    let location = project.nodes[*tables.first()?].locate("refresh_interval");
    let patience = Patience { retries: 0, retry_delay: Duration::ZERO, timeout: None };
    let every = duration::spell(interval).replace(' ', "");
    Some(Job {
        name: format!("refresh-every-{every}"),
        schedule: Some(Timetable::Every(interval)),
        steps: vec![Step {
            name: "refresh".to_owned(),
            location: location.clone(),
            action,
            patience,
        }],
        starts_at_once: true,
        webhook: None,
        location,
        patience,
    })
}

//! The project, as much of it as a client draws.

use crate::diagnostic::Diagnostic;
use crate::engine::protocol::{Details, Kind, NodeOverview, Overview};
use crate::project::{Node, NodeIndex, Project, Resource, config};

pub fn of(project: &Project, setup_error: Option<&Diagnostic>) -> Overview {
    // Sorting by depth keeps parents first, and otherwise the order of the files.
    let mut depth = vec![0; project.nodes.len()];
    for index in project.graph.order() {
        depth[*index] =
            project.graph.parents(*index).map(|parent| depth[parent] + 1).max().unwrap_or(0);
    }
    let mut shown: Vec<_> =
        (0..depth.len()).filter_map(|index| Some((index, kind(&project.nodes[index])?))).collect();
    shown.sort_by_key(|(index, _)| depth[*index]);
    let mut position = vec![None; depth.len()];
    shown.iter().enumerate().for_each(|(at, (index, _))| position[*index] = Some(at));
    let seeded = project.seeded_sources();

    let describe = |(index, kind): (usize, Kind)| {
        let node = &project.nodes[index];
        let seeds = seeded.iter().filter(|(_, source)| *source == index).map(|(seed, _)| *seed);
        let seeds = seeds.filter(|seed| position[*seed] < position[index]);
        NodeOverview {
            id: node.id.clone(),
            name: node.label(),
            kind,
            materialized: match node.resource {
                Resource::Asset => node.script_kind().to_owned(),
                Resource::Source if node.is_stream() => "stream".to_owned(),
                other if other.is_referable() => node.materialized().to_owned(),
                _ => String::new(),
            },
            location: node.location(),
            properties: node.properties.file.as_ref().map(|file| file.path.clone()),
            folder: folder(project, node),
            description: node.properties.description.clone(),
            parents: parents_of(project, index)
                .into_iter()
                .chain(seeds)
                .filter_map(|parent| position[parent])
                .collect(),
        }
    };
    let target = project.globals.target();
    Overview {
        project: project.name().to_owned(),
        target: target.name.clone(),
        engine: target.warehouse.dialect().name.to_owned(),
        server: target.warehouse.is_remote().then(|| target.warehouse.address()),
        traffic: project.globals.options.traffic,
        models_folder: (config::strings(project.globals.root().setting("model-paths")).into_iter())
            .next()
            .unwrap_or_else(|| "models".to_owned()),
        nodes: shown.iter().copied().map(describe).collect(),
        problems: setup_error.into_iter().chain(&project.problems).cloned().collect(),
    }
}

pub fn details(node: &Node) -> Details {
    let setting = |(key, value): (&String, _)| (key.clone(), config::text(value));
    let has_relation = node.has_table();
    Details {
        node: node.id.clone(),
        relation: has_relation.then(|| node.relation.parts.join(".")),
        config: node.config.entries().iter().map(setting).collect(),
        columns: (node.properties.columns.iter())
            .map(|column| (column.name.clone(), column.description.clone()))
            .collect(),
    }
}

fn kind(node: &Node) -> Option<Kind> {
    Some(match node.resource {
        Resource::Source => Kind::Source,
        Resource::Seed => Kind::Seed,
        Resource::Model => Kind::Model,
        Resource::Snapshot => Kind::Snapshot,
        Resource::Asset if node.produces_a_table() => Kind::Asset,
        Resource::Asset => Kind::Errand,
        Resource::Analysis => Kind::Analysis,
        Resource::Test => Kind::Test,
        Resource::UnitTest => Kind::UnitTest,
        Resource::Exposure | Resource::Metric | Resource::SemanticModel | Resource::SavedQuery => {
            Kind::Exposure
        }
        Resource::Operation => return None,
    })
}

fn folder(project: &Project, node: &Node) -> Vec<String> {
    let section = match node.resource {
        Resource::Test | Resource::UnitTest => return Vec::new(),
        Resource::Source => {
            return vec!["sources".to_owned(), config::text(node.field("source_name"))];
        }
        Resource::Analysis => "analyses".to_owned(),
        Resource::SavedQuery => "saved queries".to_owned(),
        other => format!("{other}s"),
    };
    let package = Some(&**node.package()).filter(|package| *package != project.name());
    let folders =
        node.file.folders().filter(|_| node.code.is_some() || node.resource == Resource::Seed);
    std::iter::once(section).chain(package.into_iter().chain(folders).map(str::to_owned)).collect()
}

fn parents_of(project: &Project, index: NodeIndex) -> Vec<NodeIndex> {
    let subject = project.subject_of(&project.nodes[index]);
    let mut parents: Vec<_> = project.graph.parents(index).collect();
    parents.sort_by_key(|parent| Some(*parent) != subject);
    parents
}

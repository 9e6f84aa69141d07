//! What is different between the project before a save and after it.

use std::collections::BTreeSet;
use std::sync::Arc;

use super::Shared;
use super::build::Goal;
use super::data_files::SavedData;
use crate::engine::protocol::{Event, FilePath, NodeId, NodeState, Status, Subject};
use crate::project::{Node, NodeIndex, Project, Resource};

/// Whether only code has changed, so that the graph, the faults and all that a client has been told
/// of the project still hold. Most saves are like this, and in a big project it saves them time.
pub fn keeps_its_shape(project: &Project, previous: &Project) -> bool {
    let yaml = |node: &Node| node.properties.file.as_ref().map(Arc::as_ptr);
    let is_alike = |(new, old): (&Arc<Node>, &Arc<Node>)| {
        Arc::ptr_eq(new, old)
            || new.resource == Resource::Model
                && (&new.id, &new.file.path, new.line) == (&old.id, &old.file.path, old.line)
                && new.references == old.references
                && new.config.entries() == old.config.entries()
                && yaml(new) == yaml(old)
    };
    Arc::ptr_eq(&project.globals, &previous.globals)
        && project.problems == previous.problems
        && project.nodes.len() == previous.nodes.len()
        && project.nodes.iter().zip(&previous.nodes).all(is_alike)
}

/// Turns red the nodes that cannot be built as they stand, and clears those that now can.
pub fn announce_faults(shared: &Shared, previous: Option<&Project>) {
    let project = &shared.project;
    let mut states = Vec::new();
    for (index, node) in project.nodes.iter().enumerate() {
        // A seed's file may be overwritten at any moment, so its contents are taken note of now.
        if node.resource == Resource::Seed {
            project.fingerprint(index);
        }
        let before = previous.and_then(|previous| previous.fault(previous.index_of(&node.id)?));
        match project.fault(index) {
            fault if fault == before => {}
            Some(fault) => states.push((
                node.id.clone(),
                NodeState {
                    status: Status::Error,
                    error: Some(fault.clone()),
                    ..NodeState::default()
                },
            )),
            None => states.push((
                node.id.clone(),
                NodeState { status: Status::Stale, ..NodeState::default() },
            )),
        }
    }
    shared.board.set(states);
}

/// What to build after `paths` changed, if anything. Also moves the client to the saved node.
pub fn goal(
    shared: &Shared,
    previous: &Project,
    paths: &[FilePath],
    data: SavedData,
    same_shape: bool,
) -> Option<Goal> {
    let (project, board) = (&shared.project, &shared.board);
    let written: BTreeSet<_> = paths.iter().collect();
    let in_saved_file: Vec<_> = project.indices(|node| written.contains(&node.file.path)).collect();
    let is_behind = |index: &NodeIndex| {
        let node = &project.nodes[*index];
        node.is_stored()
            && matches!(
                board.status(&node.id),
                Status::Unbuilt | Status::Stale | Status::Error | Status::Skipped
            )
    };
    let may_differ = |index: &NodeIndex| {
        !same_shape || !Arc::ptr_eq(&project.nodes[*index], &previous.nodes[*index])
    };
    let candidates = (0..project.nodes.len()).filter(may_differ);
    let mut changed: BTreeSet<_> =
        candidates.filter(|it| differs(project, *it, previous)).collect();
    changed.extend(in_saved_file.iter().copied().filter(is_behind));

    // A checkout writes many files, and is about none of them in particular.
    let only = |nodes: Vec<&NodeIndex>| {
        let nodes = nodes.into_iter().map(|index| &project.nodes[*index]);
        let mut in_own_file = nodes.filter(|node| !node.file.path.ends_with("ml"));
        in_own_file.next().filter(|_| in_own_file.next().is_none()).map(|node| node.id.clone())
    };
    // A rename or a new folder is about the one node that is new.
    let is_new = |index: &&NodeIndex| previous.index_of(&project.nodes[**index].id).is_none();
    let saved = only(in_saved_file.iter().collect())
        .or_else(|| only(changed.iter().filter(is_new).collect()));
    if let Some(saved) = &saved {
        let showing = board.show(Subject::Node(saved.clone()), None);
        board.send(Event::Saved(saved.clone()));
        if project.index_of(saved).is_some_and(|index| !changed.contains(&index)) {
            shared.spawn("show", move |shared| super::reads::show(shared, &showing));
        }
    }
    let files: BTreeSet<_> = in_saved_file
        .iter()
        .map(|index| &project.nodes[*index].file.path)
        .chain(&data.files)
        .collect();
    let cause = match (files.first().copied().or(paths.last()), files.len()) {
        (Some(path), 0 | 1) => format!("saved {}", path.rsplit('/').next().unwrap_or(path)),
        (_, count) => format!("{count} files changed"),
    };
    let changed: BTreeSet<NodeId> =
        changed.iter().map(|index| project.nodes[*index].id.clone()).chain(data.readers).collect();
    (!changed.is_empty()).then_some(Goal::Save { cause, changed, saved })
}

fn differs(project: &Project, index: NodeIndex, previous: &Project) -> bool {
    let node = &project.nodes[index];
    let Some(before) = previous.index_of(&node.id) else { return true };
    let inputs = |project: &'_ Project, index| -> Vec<_> {
        project.graph.parents(index).map(|parent| project.nodes[parent].id.clone()).collect()
    };
    let is_reparsed = !Arc::ptr_eq(node, &previous.nodes[before]);
    project.fault(index).is_some() != previous.fault(before).is_some()
        || is_reparsed && project.fingerprint(index) != previous.fingerprint(before)
        || inputs(project, index) != inputs(previous, before)
}

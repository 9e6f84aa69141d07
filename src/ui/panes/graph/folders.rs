//! The scene in which each folder is one item, but for the selection's own.

use std::collections::{BTreeMap, BTreeSet};

use super::scene::{Item, Scene};
use crate::ui::project::Project;

/// With more folders than this, those inside others are folded into them.
const FOLDERS: usize = 30;
/// The selection's folder shows all its nodes if it has no more than this.
const OPEN_FOLDER: usize = 8;

/// The graph's members by folder, in the order of the folders' names.
#[derive(Default)]
pub struct Folders {
    /// How much of a node's path counts.
    depth: usize,
    nodes: Vec<Vec<usize>>,
}

impl Folders {
    /// `members` are in the project's order, with parents first.
    pub fn new(project: &Project, members: &[usize]) -> Self {
        let folder = |node: usize, depth: usize| {
            let folder = &project.node(node).folder;
            &folder[..depth.min(folder.len())]
        };
        let count =
            |depth| members.iter().map(|&it| folder(it, depth)).collect::<BTreeSet<_>>().len();
        let deepest = members.iter().map(|&it| project.node(it).folder.len()).max().unwrap_or(1);
        let depth = (1..=deepest).rev().find(|&depth| count(depth) <= FOLDERS).unwrap_or(1);
        let mut folders: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        members.iter().for_each(|&node| folders.entry(folder(node, depth)).or_default().push(node));
        Self { depth, nodes: folders.into_values().collect() }
    }
}

impl Scene {
    pub fn folded(project: &Project, folders: &Folders, selected: usize) -> Self {
        let (depth, mut closed) = (folders.depth, folders.nodes.clone());
        let own = closed.iter_mut().find(|nodes| nodes.binary_search(&selected).is_ok());
        let opened = own.and_then(|nodes| {
            nodes.retain(|&node| node != selected);
            (nodes.len() < OPEN_FOLDER).then(|| std::mem::take(nodes))
        });
        let alone = opened.into_iter().flatten().chain([selected]).map(|node| vec![node]);
        let mut groups: Vec<_> = alone.chain(closed).filter(|nodes| !nodes.is_empty()).collect();
        // Folders may read each other both ways, so only edges that run with this order are drawn.
        groups.sort_by_cached_key(|nodes| nodes.iter().sum::<usize>() / nodes.len());

        let mut group_of = vec![None; project.overview.nodes.len()];
        for (at, nodes) in groups.iter().enumerate() {
            nodes.iter().for_each(|&node| group_of[node] = Some(at));
        }
        let mut edges = BTreeSet::new();
        for (to, nodes) in groups.iter().enumerate() {
            let parents = nodes.iter().flat_map(|&node| &project.links(node).parents);
            let earlier = parents.filter_map(|&it| group_of[it]).filter(|&from| from < to);
            edges.extend(earlier.map(|from| (from, to)));
        }
        let links = project.links(selected);
        let is_linked =
            |node: &usize| links.parents.contains(node) || links.children.contains(node);
        let item = |nodes: &Vec<usize>| match nodes[..] {
            [node] => Item::Node(node),
            _ => {
                let next = nodes.iter().copied().find(is_linked).unwrap_or(nodes[0]);
                Item::Folder { count: nodes.len(), depth, next }
            }
        };
        let edges = edges.into_iter().collect();
        Self { items: groups.iter().map(item).collect(), edges, pinned: Vec::new() }
    }
}

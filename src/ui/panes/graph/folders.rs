//! The scene in which each folder is one item, but for the selection's own.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use super::scene::{Item, Scene};
use crate::ui::project::Project;

/// With more folders than this, those inside others are folded into them.
const FOLDERS: usize = 30;
/// The selection's folder shows all its nodes if it has no more than this.
const OPEN_FOLDER: usize = 8;

impl Scene {
    /// `members` are in the project's order, with parents first.
    pub fn folded(project: &Project, members: &[usize], selected: usize) -> Self {
        let folder = |node: usize, depth: usize| {
            let folder = &project.node(node).folder;
            &folder[..depth.min(folder.len())]
        };
        let count =
            |depth| members.iter().map(|&it| folder(it, depth)).collect::<BTreeSet<_>>().len();
        let deepest = members.iter().map(|&it| project.node(it).folder.len()).max().unwrap_or(1);
        let depth = (1..=deepest).rev().find(|&depth| count(depth) <= FOLDERS).unwrap_or(1);

        let mut folders: BTreeMap<_, Vec<usize>> = BTreeMap::new();
        for &node in members.iter().filter(|&&node| node != selected) {
            folders.entry(folder(node, depth)).or_default().push(node);
        }
        let own = folder(selected, depth);
        let is_small = folders.get(own).is_some_and(|nodes| nodes.len() < OPEN_FOLDER);
        let opened = is_small.then(|| folders.remove(own)).flatten().into_iter().flatten();
        let mut groups: Vec<_> = opened.chain([selected]).map(|node| vec![node]).collect();
        groups.extend(folders.into_values());
        // Folders may read each other both ways, so only edges that run with this order are drawn.
        groups.sort_by_key(|nodes| nodes.iter().sum::<usize>() / nodes.len());

        let places = groups.iter().enumerate();
        let group_of: HashMap<_, _> =
            places.flat_map(|(at, nodes)| nodes.iter().map(move |&node| (node, at))).collect();
        let edges = group_of.iter().flat_map(|(&node, &to)| {
            let parents = project.links(node).parents.iter().filter_map(|it| group_of.get(it));
            parents.filter(move |&&from| from < to).map(move |&from| (from, to))
        });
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
        let edges = edges.collect::<BTreeSet<_>>().into_iter().collect();
        Self { items: groups.iter().map(item).collect(), edges, pinned: Vec::new() }
    }
}

//! Chooses what the graph shows: everything, or the neighbourhood of one node.

use crate::ui::project::Project;

/// The most nodes that are drawn all at once.
pub const WHOLE_LIMIT: usize = 60;
/// The most nodes in one generation of a neighbourhood.
const GENERATION: usize = 5;
const GENERATIONS: usize = 3;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Item {
    Node(usize),
    /// Stands for `count` hidden neighbours of the node `of`. Moving onto it leads to `next`.
    More {
        count: usize,
        of: usize,
        next: usize,
    },
    /// Stands for `count` nodes whose folders agree to this `depth`, of which `next` is one.
    Folder {
        count: usize,
        depth: usize,
        next: usize,
    },
}

impl Item {
    /// The node that moving onto the item selects.
    pub fn node(self) -> usize {
        match self {
            Self::Node(node) | Self::More { next: node, .. } | Self::Folder { next: node, .. } => {
                node
            }
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Side {
    Parents,
    Children,
}

impl Side {
    pub fn of(self, project: &Project, node: usize) -> &[usize] {
        match self {
            Self::Parents => &project.links(node).parents,
            Self::Children => &project.links(node).children,
        }
    }

    /// Puts a node and its neighbour on this side in the order parent, child, and back again.
    pub fn order<T>(self, node: T, neighbour: T) -> (T, T) {
        match self {
            Self::Parents => (neighbour, node),
            Self::Children => (node, neighbour),
        }
    }
}

/// An acyclic graph that is small enough to read.
#[derive(Default)]
pub struct Scene {
    pub items: Vec<Item>,
    /// From parent to child, as indices into `items`.
    pub edges: Vec<(usize, usize)>,
    /// Items that keep this order from top to bottom, so that up and down walk through them.
    pub pinned: Vec<usize>,
}

impl Scene {
    pub fn whole(project: &Project, members: &[usize]) -> Self {
        let items = members.iter().map(|&node| Item::Node(node)).collect();
        let mut scene = Self { items, ..Self::default() };
        scene.connect(project);
        scene
    }

    /// The near lineage of `centre`, and its siblings by way of its neighbour `via`.
    pub fn around(project: &Project, centre: usize, via: Option<usize>) -> Self {
        let mut scene = Self { items: vec![Item::Node(centre)], ..Self::default() };
        let lineages = [Side::Parents, Side::Children]
            .map(|side| (side, scene.grow(project, centre, via, side)));
        scene.connect(project);
        for (side, lineage) in lineages {
            for node in lineage {
                scene.add_stub(project, node, side);
            }
        }
        if let Some(via) = via {
            scene.add_siblings(project, centre, via);
        }
        scene
    }

    pub fn find(&self, node: usize) -> Option<usize> {
        self.items.iter().position(|&item| item == Item::Node(node))
    }

    /// Adds the generations on one side of `centre` while they are small; returns them with it.
    fn grow(
        &mut self,
        project: &Project,
        centre: usize,
        via: Option<usize>,
        side: Side,
    ) -> Vec<usize> {
        let (mut lineage, mut newest) = (vec![centre], 0);
        for depth in 0..GENERATIONS {
            let mut next: Vec<_> = (lineage[newest..].iter())
                .flat_map(|&node| side.of(project, node).iter().copied())
                .filter(|&node| self.find(node).is_none())
                .collect();
            next.sort_by_key(|&node| (Some(node) != via, node));
            next.dedup();
            if depth > 0 && next.len() > GENERATION {
                break;
            }
            next.truncate(GENERATION);
            self.items.extend(next.iter().map(|&node| Item::Node(node)));
            newest = lineage.len();
            lineage.extend(next);
        }
        lineage
    }

    /// Adds the edges among the nodes so far, except those that close a cycle.
    fn connect(&mut self, project: &Project) {
        for (to, item) in self.items.iter().enumerate() {
            let child = item.node();
            for &parent in project.links(child).parents.iter().filter(|&&parent| parent < child) {
                self.edges.extend(self.find(parent).map(|from| (from, to)));
            }
        }
    }

    fn attach(&mut self, node: usize, side: Side, item: Item) -> usize {
        let added = self.items.len();
        self.edges.extend(self.find(node).map(|at| side.order(at, added)));
        self.items.push(item);
        added
    }

    fn add_stub(&mut self, project: &Project, of: usize, side: Side) {
        let mut hidden = side.of(project, of).iter().filter(|&&node| self.find(node).is_none());
        if let Some(&next) = hidden.next() {
            let count = 1 + hidden.count();
            self.attach(of, side, Item::More { count, of, next });
        }
    }

    /// Adds the page of `via`'s neighbours that `centre` is on, between stubs for the other pages.
    fn add_siblings(&mut self, project: &Project, centre: usize, via: usize) {
        let is_parent = project.links(centre).parents.contains(&via);
        let side = if is_parent { Side::Children } else { Side::Parents };
        let siblings: Vec<_> = (side.of(project, via).iter().copied())
            .filter(|&node| node == centre || self.find(node).is_none())
            .collect();
        let Some(at) = siblings.iter().position(|&node| node == centre) else { return };
        let (before, rest) = siblings.split_at(at - at % GENERATION);
        let (page, after) = rest.split_at(rest.len().min(GENERATION));
        let stub =
            |count, next: Option<&usize>| next.map(|&next| Item::More { count, of: via, next });
        let items = (stub(before.len(), before.last()).into_iter())
            .chain(page.iter().map(|&node| Item::Node(node)))
            .chain(stub(after.len(), after.first()));
        for item in items {
            let at = if item == Item::Node(centre) { 0 } else { self.attach(via, side, item) };
            self.pinned.push(at);
        }
    }

    /// Which items lie on one side of `item`, at any distance, counting itself.
    pub fn reach(&self, item: usize, side: Side) -> Vec<bool> {
        let mut reached = vec![false; self.items.len()];
        let mut pending = vec![item];
        while let Some(item) = pending.pop() {
            if !std::mem::replace(&mut reached[item], true) {
                pending.extend(self.neighbours(item, side));
            }
        }
        reached
    }

    pub fn neighbours(&self, item: usize, side: Side) -> impl Iterator<Item = usize> {
        (self.edges.iter().map(move |&(from, to)| side.order(from, to)))
            .filter_map(move |(near, far)| (near == item).then_some(far))
    }
}

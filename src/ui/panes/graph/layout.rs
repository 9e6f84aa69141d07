//! Gives each item of a scene a layer and a slot in it, with few crossings and many straight edges.
//!
//! This is Sugiyama's method, except that the long edges of one parent share a single trunk.

use super::scene::{Scene, Side};

/// Sweeps get stuck in local optima, so they are tried from several starting orders.
const ATTEMPTS: usize = 8;
const SWEEPS: usize = 4;

/// A scene's items come first among the vertices; the rest carry trunks through layers.
#[derive(Default)]
pub struct Layout {
    pub vertices: Vec<Vertex>,
    /// The vertices of each layer, from the top.
    pub layers: Vec<Vec<usize>>,
    /// For each edge of the scene, its vertices from parent to child.
    pub paths: Vec<Vec<usize>>,
    pub slots: usize,
}

#[derive(Default)]
pub struct Vertex {
    pub layer: usize,
    pub slot: usize,
    /// Its neighbours in the next layer.
    pub children: Vec<usize>,
    parents: Vec<usize>,
}

impl Vertex {
    fn neighbours(&self, side: Side) -> &[usize] {
        match side {
            Side::Parents => &self.parents,
            Side::Children => &self.children,
        }
    }
}

impl Layout {
    pub fn new(scene: &Scene) -> Self {
        let vertex = |layer| Vertex { layer, ..Vertex::default() };
        let vertices = assign_layers(scene).into_iter().map(vertex).collect();
        let mut layout = Self { vertices, ..Self::default() };
        layout.add_paths(scene);

        layout.untangle(&scene.pinned);
        layout.straighten();
        layout
    }

    fn add_paths(&mut self, scene: &Scene) {
        let mut trunks: Vec<_> = (0..scene.items.len()).map(|item| vec![item]).collect();
        for &(from, to) in &scene.edges {
            let (trunk, start) = (&mut trunks[from], self.vertices[from].layer);
            let span = self.vertices[to].layer - start;
            while trunk.len() < span {
                self.vertices.push(Vertex { layer: start + trunk.len(), ..Vertex::default() });
                trunk.push(self.vertices.len() - 1);
            }
            let path = [&trunk[..span], &[to]].concat();
            for (&parent, &child) in path.iter().zip(&path[1..]) {
                if !self.vertices[parent].children.contains(&child) {
                    self.vertices[parent].children.push(child);
                    self.vertices[child].parents.push(parent);
                }
            }
            self.paths.push(path);
        }
    }

    /// Orders the layers depth first from `start`, which keeps unconnected parts apart.
    fn fill_layers(&mut self, start: usize) {
        let count = self.vertices.len();
        let depth = self.vertices.iter().map(|vertex| vertex.layer + 1).max().unwrap_or_default();
        self.layers = vec![Vec::new(); depth];
        let mut seen = vec![false; count];
        let mut pending: Vec<_> = (start..count).chain(0..start).rev().collect();
        while let Some(at) = pending.pop() {
            if !std::mem::replace(&mut seen[at], true) {
                let vertex = &mut self.vertices[at];
                vertex.slot = self.layers[vertex.layer].len();
                self.layers[vertex.layer].push(at);
                pending.extend(vertex.children.iter().chain(&vertex.parents).rev());
            }
        }
        self.slots = self.layers.iter().map(Vec::len).max().unwrap_or_default();
    }

    /// The layers in the order of one sweep, with the side whose neighbours have just been placed.
    fn sweep(&self, number: usize) -> Vec<(usize, Side)> {
        let layers = 0..self.layers.len();
        match number % 2 {
            0 => layers.rev().map(|layer| (layer, Side::Children)).collect(),
            _ => layers.map(|layer| (layer, Side::Parents)).collect(),
        }
    }

    fn untangle(&mut self, pinned: &[usize]) {
        let mut best = (usize::MAX, Vec::new());
        for attempt in 0..ATTEMPTS {
            self.fill_layers(attempt * self.vertices.len() / ATTEMPTS);
            for number in attempt..attempt + SWEEPS {
                for (layer, side) in self.sweep(number) {
                    self.reorder(layer, side, pinned);
                }
                match self.crossings() {
                    0 => return,
                    crossings if crossings < best.0 => best = (crossings, self.layers.clone()),
                    _ => {}
                }
            }
        }
        best.1.into_iter().enumerate().for_each(|(layer, order)| self.set_order(layer, order));
    }

    /// Sorts a layer by where its neighbours on one side are.
    fn reorder(&mut self, layer: usize, side: Side, pinned: &[usize]) {
        let mut order = self.layers[layer].clone();
        order.sort_by(|&a, &b| self.centre(a, side).total_cmp(&self.centre(b, side)));
        self.swap_neighbours(&mut order);
        let mut in_order = pinned.iter().filter(|&&at| self.vertices[at].layer == layer);
        for place in order.iter_mut().filter(|at| pinned.contains(at)) {
            *place = in_order.next().copied().unwrap_or(*place);
        }
        self.set_order(layer, order);
    }

    fn set_order(&mut self, layer: usize, order: Vec<usize>) {
        order.iter().enumerate().for_each(|(slot, &at)| self.vertices[at].slot = slot);
        self.layers[layer] = order;
    }

    fn neighbour_slots(&self, at: usize, side: Side) -> impl ExactSizeIterator<Item = usize> {
        self.vertices[at].neighbours(side).iter().map(|&other| self.vertices[other].slot)
    }

    fn centre(&self, at: usize, side: Side) -> f64 {
        match self.neighbour_slots(at, side) {
            slots if slots.len() == 0 => self.vertices[at].slot as f64,
            slots => {
                let count = slots.len();
                slots.sum::<usize>() as f64 / count as f64
            }
        }
    }

    fn swap_neighbours(&self, order: &mut [usize]) {
        let cost = |upper, lower| {
            self.crossed(upper, lower, Side::Parents) + self.crossed(upper, lower, Side::Children)
        };
        for at in (1..order.len()).chain((1..order.len()).rev()) {
            if cost(order[at], order[at - 1]) < cost(order[at - 1], order[at]) {
                order.swap(at - 1, at);
            }
        }
    }

    /// How often the edges on one side of two vertices cross, if `upper` is above `lower`.
    fn crossed(&self, upper: usize, lower: usize, side: Side) -> usize {
        (self.neighbour_slots(upper, side))
            .map(|slot| self.neighbour_slots(lower, side).filter(|&other| other < slot).count())
            .sum()
    }

    pub fn crossings(&self) -> usize {
        let pairs = self.layers.iter().flat_map(|order| {
            (0..order.len()).flat_map(move |at| order[..at].iter().map(move |&up| (up, order[at])))
        });
        pairs.map(|(upper, lower)| self.crossed(upper, lower, Side::Children)).sum()
    }

    /// Spreads each layer over the slots, so that vertices face their median neighbours.
    fn straighten(&mut self) {
        for (layer, side) in (0..SWEEPS).flat_map(|number| self.sweep(number)).collect::<Vec<_>>() {
            // A vertex's wish is the number of free slots above it, which can only grow downwards.
            // Adjacent vertices whose wishes conflict are pooled, and settle on their median.
            let mut pools: Vec<Vec<usize>> = Vec::new();
            for (rank, &at) in self.layers[layer].iter().enumerate() {
                let slot = median(&self.neighbour_slots(at, side).collect::<Vec<_>>());
                let mut pool = vec![slot.unwrap_or(self.vertices[at].slot).saturating_sub(rank)];
                while let Some(above) = pools.pop_if(|above| median(above) > median(&pool)) {
                    pool.extend(above);
                }
                pools.push(pool);
            }
            let free = self.slots - self.layers[layer].len();
            let gaps = pools.iter().flat_map(|pool| std::iter::repeat_n(median(pool), pool.len()));
            for (rank, (&at, gap)) in self.layers[layer].iter().zip(gaps).enumerate() {
                self.vertices[at].slot = rank + gap.unwrap_or_default().min(free);
            }
        }
    }
}

fn median(numbers: &[usize]) -> Option<usize> {
    let mut sorted = numbers.to_vec();
    sorted.sort_unstable();
    sorted.get(sorted.len().saturating_sub(1) / 2).copied()
}

/// Puts each item right after its last parent, or, if it has none, right before its first child.
fn assign_layers(scene: &Scene) -> Vec<usize> {
    let mut layers = vec![0; scene.items.len()];
    let mut settled = false;
    while !std::mem::replace(&mut settled, true) {
        for &(from, to) in &scene.edges {
            if layers[to] <= layers[from] {
                (layers[to], settled) = (layers[from] + 1, false);
            }
        }
    }
    for item in 0..layers.len() {
        if layers[item] == 0 {
            let children = scene.neighbours(item, Side::Children);
            layers[item] = children.map(|child| layers[child] - 1).min().unwrap_or_default();
        }
    }
    layers
}

//! The Graph pane: a scene is chosen, laid out, routed and wired, each only when its input changes.

mod folders;
mod layout;
mod route;
mod scene;
#[cfg(test)]
mod tests;
mod wiring;

use self::folders::Folders;
use self::layout::Layout;
use self::route::{Label, Point, Routes};
pub use self::scene::Item;
use self::scene::{Scene, Side, WHOLE_LIMIT};
use self::wiring::Wiring;
use crate::engine::protocol::NodeId;
use crate::ui::parts::cursor::{Motion, scroll_to};
use crate::ui::parts::text;
use crate::ui::project::Project;

const LONGEST_NAME: usize = 36;
/// A node's glyph and the space after it.
pub const GLYPH: usize = 2;
/// The least room for a node and the details under it, in a narrow pane and in a wide one.
const NARROW_NODE: usize = 18;
const WIDE_NODE: usize = 31;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum View {
    #[default]
    Whole,
    Neighbourhood,
    Folders,
}

#[derive(Default)]
pub struct Graph {
    pub wiring: Wiring,
    /// The first column and row in view.
    pub scroll: (usize, usize),
    /// The columns and rows that centre a drawing which is smaller than the pane.
    pub inset: (usize, usize),
    pub view: View,
    /// The nodes that may be drawn: all, or those that a filter keeps.
    pub members: Vec<usize>,
    /// The view that the user asked for, if they did.
    preferred: Option<View>,
    is_filtered: bool,
    /// Only in the view of folders.
    folders: Folders,
    scene: Scene,
    layout: Layout,
    routes: Routes,
    /// The size of the pane that `routes` and `wiring` were made for.
    routed_for: Option<(usize, usize)>,
    selected: Option<usize>,
    /// The node that the selection came from, which is where going back should lead.
    via: Option<usize>,
    upstream: Vec<bool>,
    downstream: Vec<bool>,
}

/// An item as it is drawn.
pub struct Placed {
    pub item: Item,
    pub x: usize,
    pub y: usize,
    /// The width of its layer.
    pub room: usize,
    pub selected: bool,
    pub in_lineage: bool,
}

pub fn label(project: &Project, item: Item) -> String {
    match item {
        Item::Node(node) => text::fit(&project.node(node).name, LONGEST_NAME).into_owned(),
        Item::More { count, .. } => format!("+{} more", text::count(count as u64)),
        Item::Folder { count, depth, next } => {
            let folder = project.node(next).folder.iter().take(depth).next_back();
            let name = text::fit(folder.map_or("", String::as_str), LONGEST_NAME);
            format!("▸ {name}/ {}", text::count(count as u64))
        }
    }
}

impl Graph {
    /// Starts afresh, with the nodes of `filter` if there is one. A selection must follow.
    pub fn load(&mut self, project: &Project, filter: Option<&[NodeId]>) {
        let mut members = match filter {
            Some(ids) => ids.iter().filter_map(|id| project.find(id)).collect(),
            None => project.drawn.clone(),
        };
        members.retain(|&node| !project.is_test(node));
        members.sort_unstable();
        let (scroll, preferred, is_filtered) = (self.scroll, self.preferred, filter.is_some());
        *self = Self { members, scroll, preferred, is_filtered, ..Self::default() };
        let views = self.views();
        self.view = preferred.filter(|view| views.contains(view)).unwrap_or(views[0]);
        match self.view {
            View::Whole => self.set_scene(Scene::whole(project, &self.members)),
            View::Neighbourhood => {}
            View::Folders => self.folders = Folders::new(project, &self.members),
        }
    }

    /// Those that suit the number of nodes, the best first. A neighbourhood knows no filter.
    fn views(&self) -> Vec<View> {
        let whole = (self.members.len() <= WHOLE_LIMIT).then_some(View::Whole);
        let near = (!self.is_filtered).then_some(View::Neighbourhood);
        whole.into_iter().chain(near).chain([View::Folders]).collect()
    }

    /// Takes effect at the next [`Self::load`].
    pub fn prefer_next_view(&mut self) {
        self.preferred = self.views().into_iter().skip_while(|view| *view != self.view).nth(1);
    }

    fn set_scene(&mut self, scene: Scene) {
        self.layout = Layout::new(&scene);
        (self.scene, self.routed_for) = (scene, None);
    }

    pub fn select(&mut self, project: &Project, node: usize) {
        let previous = self.selected.map(|item| self.scene.items[item].node());
        if previous == Some(node) {
            return;
        }
        let stub_owner = self.scene.items.iter().find_map(|item| match *item {
            Item::More { of, next, .. } if next == node => Some(of),
            _ => None,
        });
        let links = project.links(node);
        let mut neighbours = links.parents.iter().chain(&links.children).copied();
        self.via = ([previous, self.via, stub_owner].into_iter().flatten())
            .find(|other| links.parents.contains(other) || links.children.contains(other))
            .or_else(|| neighbours.next());
        match self.view {
            View::Whole => {}
            View::Neighbourhood => self.set_scene(Scene::around(project, node, self.via)),
            View::Folders => self.set_scene(Scene::folded(project, &self.folders, node)),
        }
        self.selected = self.scene.find(node);
        [self.upstream, self.downstream] = [Side::Parents, Side::Children]
            .map(|side| self.selected.map(|item| self.scene.reach(item, side)).unwrap_or_default());
        self.wire();
    }

    fn wire(&mut self) {
        if self.routed_for.is_some() {
            self.wiring = Wiring::new(&self.routes, |edge| {
                let (from, to) = self.scene.edges[edge];
                self.upstream.get(to) == Some(&true) || self.downstream.get(from) == Some(&true)
            });
        }
    }

    /// The height at which nothing is cramped. A neighbourhood changes, so it takes all it can get.
    pub fn wanted_rows(&self) -> usize {
        if self.view == View::Whole { self.layout.slots * 3 + 1 } else { usize::MAX }
    }

    /// Fits the drawing to the pane, and scrolls to the selection.
    pub fn settle(&mut self, project: &Project, (width, height): (usize, usize)) {
        if self.routed_for.replace((width, height)) != Some((width, height)) {
            self.route(project, width, height);
            self.wire();
        }
        let (full_width, full_height) = self.size();
        self.inset = (width.saturating_sub(full_width) / 2, height.saturating_sub(full_height) / 2);
        let Some(Placed { x, y, room, .. }) = self.selected.map(|item| self.placed(item)) else {
            return;
        };
        self.scroll = (
            scroll_to(self.scroll.0, x - 1..x + room + 1, full_width, width, width / 3),
            scroll_to(self.scroll.1, y..y + 2, full_height, height, height / 3),
        );
    }

    /// Takes the most generous spacing that fits, or else the tightest.
    fn route(&mut self, project: &Project, width: usize, height: usize) {
        let pitch = if self.layout.slots * 3 <= height + 1 { 3 } else { 2 };
        for (node_width, slack) in
            [(WIDE_NODE, 6), (WIDE_NODE, 0), (NARROW_NODE, 2), (NARROW_NODE, 0)]
        {
            let measure = |&item: &Item| match (item, text::width(&label(project, item))) {
                (Item::Node(_), name) => {
                    Label { name: GLYPH + name, whole: node_width.max(GLYPH + name) }
                }
                (_, name) => Label { name, whole: name },
            };
            let labels: Vec<_> = self.scene.items.iter().map(measure).collect();
            self.routes = Routes::new(&self.layout, &labels, pitch, slack);
            if self.routes.width <= width {
                break;
            }
        }
    }

    pub fn size(&self) -> (usize, usize) {
        (self.routes.width, self.routes.height)
    }

    fn placed(&self, at: usize) -> Placed {
        let Point { x, y } = self.routes.places[at];
        Placed {
            item: self.scene.items[at],
            x,
            y,
            room: self.routes.layer_widths[self.layout.vertices[at].layer],
            selected: self.selected == Some(at),
            in_lineage: [&self.upstream, &self.downstream]
                .iter()
                .any(|it| it.get(at) == Some(&true)),
        }
    }

    pub fn items(&self) -> impl Iterator<Item = Placed> {
        (0..self.scene.items.len()).map(|at| self.placed(at))
    }

    /// The node at a cell of the pane.
    pub fn node_at(&self, x: usize, y: usize) -> Option<usize> {
        let x = (x + self.scroll.0).checked_sub(self.inset.0)?;
        let y = (y + self.scroll.1).checked_sub(self.inset.1)?;
        let hit =
            |it: &Placed| (it.x..it.x + it.room).contains(&x) && (it.y..it.y + 2).contains(&y);
        self.items().find(hit).map(|placed| placed.item.node())
    }

    /// The node that a motion leads to: along an edge sideways, within the layer up and down.
    pub fn step(&self, motion: Motion) -> Option<usize> {
        let Some(from) = self.selected else { return self.members.first().copied() };
        let item = match motion {
            Motion::Left | Motion::WordLeft => self.along_edge(from, Side::Parents)?,
            Motion::Right | Motion::WordRight => self.along_edge(from, Side::Children)?,
            _ => {
                let layer = &self.layout.layers[self.layout.vertices[from].layer];
                // Siblings are walked in order, past whatever else shares their layer.
                let column = if self.scene.pinned.len() > 1 { &self.scene.pinned } else { layer };
                let items: Vec<_> =
                    column.iter().filter(|&&at| at < self.scene.items.len()).collect();
                let at = items.iter().position(|&&at| at == from)?;
                *items[motion.apply(at, items.len() - 1, items.len())]
            }
        };
        Some(self.scene.items[item].node())
    }

    fn along_edge(&self, from: usize, side: Side) -> Option<usize> {
        let here = &self.layout.vertices[from];
        self.scene.neighbours(from, side).min_by_key(|&at| {
            let (item, there) = (self.scene.items[at], &self.layout.vertices[at]);
            let distance = (here.layer.abs_diff(there.layer), here.slot.abs_diff(there.slot));
            (!matches!(item, Item::Node(_)), Some(item.node()) != self.via, distance)
        })
    }
}

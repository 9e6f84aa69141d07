//! The Sources pane: folders, the nodes in them, and their columns.

use std::collections::{HashMap, HashSet};

use super::loads::{self, Note};
use crate::engine::protocol::{Kind, NodeId};
use crate::ui::parts::cursor::{Cursor, Motion};
use crate::ui::project::Project;

/// The folder that lists jobs, after all nodes.
pub const JOBS: &str = "jobs";

#[derive(Default)]
pub struct Tree {
    pub rows: Vec<Row>,
    pub cursor: Cursor,
    /// The drawn nodes, in the order of their folders.
    order: Vec<usize>,
    /// Of each node that is in sight.
    row_of: HashMap<usize, usize>,
    closed_folders: HashSet<Vec<String>>,
    open_nodes: HashSet<NodeId>,
}

pub struct Row {
    pub depth: usize,
    pub item: Item,
    /// Whether its contents show; `None` if it has none.
    pub open: Option<bool>,
}

#[derive(Clone, PartialEq)]
pub enum Item {
    Folder(Vec<String>),
    Node(usize),
    Column {
        node: usize,
        column: usize,
    },
    /// About the resource above it. The cursor passes over it.
    Note {
        node: usize,
        note: Note,
    },
    /// A resource's child table that is no node.
    Table {
        node: usize,
        table: usize,
    },
    Job(usize),
}

impl Tree {
    pub fn load(&mut self, project: &Project) {
        self.order.clone_from(&project.drawn);
        self.order.sort_by_key(|&node| {
            let node = project.node(node);
            // In the order in which data flows.
            let stage = [Kind::Source, Kind::Seed, Kind::Model, Kind::Snapshot]
                .iter()
                .position(|&kind| kind == node.kind);
            (stage.unwrap_or(usize::MAX), &node.folder, &node.name)
        });
        self.rebuild(project);
    }

    /// Catches up with new columns of these nodes.
    pub fn refresh(&mut self, project: &Project, changed: &[NodeId]) {
        if changed.iter().any(|id| self.open_nodes.contains(id)) {
            self.rebuild(project);
        }
    }

    pub fn rebuild(&mut self, project: &Project) {
        let current = self.current().map(|row| row.item.clone());
        self.rows.clear();
        self.row_of.clear();
        let mut previous: &[String] = &[];
        'nodes: for &node in &self.order {
            let folder = &project.node(node).folder[..];
            let shared = folder.iter().zip(previous).take_while(|(a, b)| a == b).count();
            previous = folder;
            for depth in 0..folder.len() {
                let path = &folder[..=depth];
                let open = !self.closed_folders.contains(path);
                if depth >= shared {
                    self.rows.push(Row {
                        depth,
                        item: Item::Folder(path.into()),
                        open: Some(open),
                    });
                }
                if !open {
                    continue 'nodes;
                }
            }
            let (depth, open) = (folder.len(), self.open_nodes.contains(&project.node(node).id));
            self.row_of.insert(node, self.rows.len());
            self.rows.push(Row { depth, item: Item::Node(node), open: Some(open) });
            let resource = project.resource(node);
            let leaf = |item| Row { depth: depth + 1, item, open: None };
            let notes = resource.into_iter().flat_map(loads::notes);
            self.rows.extend(notes.map(|note| leaf(Item::Note { node, note })));
            let columns = project.stored(node).filter(|_| open).map_or(0, |it| it.columns.len());
            self.rows.extend((0..columns).map(|column| leaf(Item::Column { node, column })));
            let tables = resource.into_iter().flat_map(|it| it.tables.iter().enumerate());
            let unnamed = tables.filter(|(_, table)| table.node.is_none());
            self.rows.extend(unnamed.map(|(table, _)| leaf(Item::Table { node, table })));
        }
        self.list_jobs(project);
        let row = self.rows.iter().position(|row| Some(&row.item) == current.as_ref());
        self.cursor.at = row.unwrap_or(self.cursor.at);
    }

    fn list_jobs(&mut self, project: &Project) {
        let path = vec![JOBS.to_owned()];
        let open = !self.closed_folders.contains(&path);
        let folder = Row { depth: 0, item: Item::Folder(path), open: Some(open) };
        self.rows.extend((!project.jobs.is_empty()).then_some(folder));
        let row = |job| Row { depth: 1, item: Item::Job(job), open: None };
        self.rows.extend((0..project.jobs.len()).filter(|_| open).map(row));
    }

    pub fn current(&self) -> Option<&Row> {
        self.rows.get(self.cursor.at)
    }

    /// The node under the cursor, or the one that the row belongs to.
    pub fn node(&self) -> Option<usize> {
        match self.current()?.item {
            Item::Node(node)
            | Item::Column { node, .. }
            | Item::Note { node, .. }
            | Item::Table { node, .. } => Some(node),
            Item::Folder(_) | Item::Job(_) => None,
        }
    }

    /// Puts the cursor on `node`, opening the folders around it.
    pub fn reveal(&mut self, project: &Project, node: usize) {
        if self.node() == Some(node) {
            return;
        }
        let closed = self.closed_folders.len();
        self.closed_folders.retain(|path| !project.node(node).folder.starts_with(path));
        if self.closed_folders.len() != closed {
            self.rebuild(project);
        }
        self.cursor.at = self.row_of.get(&node).copied().unwrap_or(self.cursor.at);
    }

    pub fn toggle(&mut self, project: &Project) {
        match self.current().map(|row| row.item.clone()) {
            Some(Item::Folder(path)) => flip(&mut self.closed_folders, path),
            Some(Item::Node(node)) => flip(&mut self.open_nodes, project.node(node).id.clone()),
            _ => return,
        }
        self.rebuild(project);
    }

    pub fn go(&mut self, project: &Project, motion: Motion) {
        let Some(&Row { depth, open, .. }) = self.current() else { return };
        match (motion, open) {
            (Motion::Right, Some(false)) | (Motion::Left, Some(true)) => self.toggle(project),
            (Motion::Right, Some(true)) => self.cursor.go(Motion::Down),
            (Motion::Left, _) => {
                let outer = self.rows[..self.cursor.at].iter().rposition(|row| row.depth < depth);
                self.cursor.at = outer.unwrap_or(self.cursor.at);
            }
            _ => self.cursor.go(motion),
        }
        let (at, is_stop) = (self.cursor.at, |row: &Row| !matches!(row.item, Item::Note { .. }));
        let below = self.rows.iter().skip(at).position(is_stop).map(|steps| at + steps);
        let above = || self.rows.iter().take(at + 1).rposition(is_stop);
        let goes_down = matches!(motion, Motion::Down | Motion::Right);
        self.cursor.at = below.filter(|_| goes_down).or_else(above).unwrap_or(at);
    }
}

fn flip<T: Eq + std::hash::Hash>(set: &mut HashSet<T>, item: T) {
    if !set.remove(&item) {
        set.insert(item);
    }
}

//! Turns a layout into cells: where each label stands, and the corners of each edge.
//!
//! Between two layers lies a channel. In it, the parents that have the same children share one
//! vertical bus, and buses are ordered so that no line ever runs along another one's row unless
//! both lead to the same child.

use std::collections::BTreeMap;

use super::layout::Layout;

/// Columns from one bus to the next.
const TRACK: usize = 2;
/// Columns between a channel's last bus and the next label: a line, an arrowhead and a space.
const APPROACH: usize = 3;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Point {
    pub x: usize,
    pub y: usize,
}

#[derive(Default)]
pub struct Routes {
    /// Where the label of each vertex starts.
    pub places: Vec<Point>,
    pub layer_widths: Vec<usize>,
    /// For each edge of the scene, its corners from parent to arrowhead.
    pub wires: Vec<Vec<Point>>,
    /// Where a bus with several children turns towards one of them, on a row that does not feed it.
    pub branches: Vec<Point>,
    pub width: usize,
    pub height: usize,
}

/// The room that an item takes: its name, and its name or details, whichever is wider.
#[derive(Clone, Copy)]
pub struct Label {
    pub name: usize,
    pub whole: usize,
}

impl Routes {
    /// Slots are `pitch` rows apart, at least two, and every channel is `slack` columns wider.
    pub fn new(layout: &Layout, labels: &[Label], pitch: usize, slack: usize) -> Self {
        let row = |vertex: usize| layout.vertices[vertex].slot * pitch;
        let mut routes = Self {
            places: vec![Point::default(); layout.vertices.len()],
            height: (layout.slots * pitch + 2).saturating_sub(pitch),
            ..Self::default()
        };
        let mut bends = vec![Vec::new(); layout.vertices.len()];
        // The selection's highlight reaches one column beyond its label.
        let mut x = 1;
        for layer in &layout.layers {
            let widths = layer.iter().filter_map(|&vertex| Some(labels.get(vertex)?.whole));
            let width = widths.max().unwrap_or_default();
            routes.layer_widths.push(width);
            routes.width = x + width + 1;

            let mut families: BTreeMap<Vec<usize>, Vec<usize>> = BTreeMap::new();
            for &vertex in layer {
                routes.places[vertex] = Point { x, y: row(vertex) };
                let mut outs: Vec<_> =
                    layout.vertices[vertex].children.iter().map(|&v| row(v)).collect();
                outs.sort_unstable();
                families.entry(outs).or_default().push(vertex);
            }
            let families: Vec<_> =
                families.into_iter().filter(|(outs, _)| !outs.is_empty()).collect();
            let buses = families.iter().enumerate().map(|(family, (outs, parents))| Bus {
                family,
                ins: parents.iter().map(|&parent| row(parent)).collect(),
                outs: outs.clone(),
            });

            let first_track = x + width + 2 + slack / 2;
            let mut last_track = first_track - 1;
            for (bus, track) in assign_tracks(buses.collect()) {
                let x = first_track + track * TRACK;
                last_track = last_track.max(x);
                let branches =
                    bus.outs.iter().filter(|y| bus.outs.len() > 1 && !bus.ins.contains(y));
                routes.branches.extend(branches.map(|&y| Point { x, y }));
                // The first half of a split bus leads to its spare row; any other to the child.
                let spare = bus.outs.first().copied().filter(|row| row % pitch != 0);
                families[bus.family].1.iter().for_each(|&parent| bends[parent].push((x, spare)));
            }
            x = last_track + 1 + APPROACH + slack.div_ceil(2);
        }

        for path in &layout.paths {
            let start = routes.places[path[0]];
            let mut at = Point { x: start.x + labels[path[0]].name + 1, ..start };
            let mut wire = vec![at];
            for (&parent, &child) in path.iter().zip(&path[1..]) {
                for &(x, spare) in &bends[parent] {
                    let y = spare.unwrap_or(row(child));
                    if y != at.y {
                        wire.extend([Point { x, ..at }, Point { x, y }]);
                    }
                    at.y = y;
                }
                at.x = routes.places[child].x - 2;
            }
            wire.push(at);
            routes.wires.push(wire);
        }
        routes
    }
}

/// A vertical line that is entered from the left on some rows, and left to the right on others.
struct Bus {
    family: usize,
    ins: Vec<usize>,
    outs: Vec<usize>,
}

impl Bus {
    fn span(&self) -> (usize, usize) {
        let rows = self.ins.iter().chain(&self.outs);
        rows.fold((usize::MAX, 0), |(top, bottom), &row| (top.min(row), bottom.max(row)))
    }

    fn passes(&self, rows: &[usize]) -> usize {
        let (top, bottom) = self.span();
        rows.iter().filter(|row| (top..=bottom).contains(row)).count()
    }

    /// Whether `other` leaves on a row that this bus's input must have vacated by then.
    fn must_precede(&self, other: &Self) -> bool {
        self.family != other.family && self.ins.iter().any(|row| other.outs.contains(row))
    }

    fn crossings_if_before(&self, other: &Self) -> isize {
        (other.passes(&self.outs) + self.passes(&other.ins)) as isize
    }
}

/// Orders buses from left to right, and lets those that do not meet share a track.
fn assign_tracks(mut pending: Vec<Bus>) -> Vec<(Bus, usize)> {
    pending.retain(|bus| bus.ins.len() > 1 || bus.ins != bus.outs);
    let mut placed: Vec<(Bus, usize)> = Vec::new();
    while let Some(bus) = take_leftmost(&mut pending) {
        let (top, bottom) = bus.span();
        let met =
            placed.iter().filter(|(other, _)| other.span().0 <= bottom && top <= other.span().1);
        let track = met.map(|(_, track)| track + 1).max().unwrap_or_default();
        placed.push((bus, track));
    }
    placed
}

fn take_leftmost(pending: &mut Vec<Bus>) -> Option<Bus> {
    let regret = |bus: &Bus| -> isize {
        pending
            .iter()
            .map(|other| bus.crossings_if_before(other) - other.crossings_if_before(bus))
            .sum()
    };
    let free = (0..pending.len())
        .filter(|&at| !pending.iter().any(|other| other.must_precede(&pending[at])))
        .min_by_key(|&at| regret(&pending[at]));
    if let Some(at) = free {
        return Some(pending.remove(at));
    }
    // The buses wait for each other in a circle. One steps aside, to the spare row under its input.
    let at = pending.iter().position(|bus| pending.iter().any(|other| bus.must_precede(other)))?;
    let spare = vec![pending[at].ins[0] + 1];
    let ins = std::mem::replace(&mut pending[at].ins, spare.clone());
    Some(Bus { family: pending[at].family, ins, outs: spare })
}

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::*;
use crate::engine::protocol::Overview;
use crate::ui::tests::fixtures;

fn lay_out(overview: Overview, selected: usize) -> (Project, Graph) {
    let (mut project, mut graph) = (Project::default(), Graph::default());
    project.load(Arc::new(overview));
    graph.load(&project, None);
    graph.select(&project, selected);
    graph.settle(&project, (0, 0));
    (project, graph)
}

fn draw(nodes: &str) -> String {
    let (project, graph) = lay_out(fixtures::project(nodes), 0);
    let (width, height) = graph.size();
    let wire = |x, y| graph.wiring.at(x, y).map_or(" ", |(symbol, _)| symbol).to_owned();
    let mut cells: Vec<Vec<_>> =
        (0..height).map(|y| (0..width).map(|x| wire(x, y)).collect()).collect();
    for Placed { item, x, y, .. } in graph.items() {
        let name = format!("o {}", label(&project, item));
        name.chars().zip(&mut cells[y][x..]).for_each(|(letter, cell)| *cell = letter.into());
    }
    cells.iter().map(|row| format!("{}\n", row.concat().trim_end())).collect()
}

#[test]
fn a_diamond_with_a_long_edge() {
    insta::assert_snapshot!(draw("a\nb: a\nc: a\nd: a b c"));
}

#[test]
fn parents_with_the_same_children_share_a_bus() {
    insta::assert_snapshot!(draw("a\nb\nc: a b\nd: a b"));
}

#[test]
fn crossings_that_can_be_avoided_are() {
    let (_, graph) = lay_out(fixtures::project("a\nb\nc\nx: c\ny: a c\nz: a b\nend: x y z"), 0);
    assert_eq!(graph.layout.crossings(), 0);
}

#[test]
fn a_cycle_is_drawn_without_its_closing_edge() {
    assert_eq!(lay_out(fixtures::project("a: c\nb: a\nc: b"), 0).1.scene.edges, [(0, 1), (1, 2)]);
}

#[test]
fn a_neighbourhood_is_small_and_accounts_for_every_child() {
    let (project, graph) = lay_out(fixtures::layers(200), 0);
    assert!(graph.scene.items.len() < WHOLE_LIMIT);
    let children =
        graph.scene.neighbours(0, Side::Children).map(|at| match graph.scene.items[at] {
            Item::Node(_) => 1,
            Item::More { count, .. } | Item::Folder { count, .. } => count,
        });
    assert_eq!(children.sum::<usize>(), project.links(0).children.len());
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 100,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Wires may merge and fork, but following them must never suggest an edge that is not there.
    #[test]
    fn wires_connect_exactly_the_edges(edges in prop::collection::vec((0..12usize, 0..12usize), 0..24)) {
        let line = |child| {
            let parents = edges.iter().filter(|&&(from, to)| to == child && from < to);
            format!("n{child}: {}\n", parents.map(|(from, _)| format!("n{from} ")).collect::<String>())
        };
        let (_, graph) = lay_out(fixtures::project(&(0..12).map(line).collect::<String>()), 0);

        // For each step to the right: the parents whose wires take it, and the children they reach.
        let mut steps: HashMap<_, (BTreeSet<_>, BTreeSet<_>)> = HashMap::new();
        for (wire, &(from, to)) in graph.routes.wires.iter().zip(&graph.scene.edges) {
            let child = graph.routes.places[to];
            prop_assert_eq!(wire.last(), Some(&Point { x: child.x - 2, ..child }));
            for (a, b) in wire.iter().zip(&wire[1..]) {
                prop_assert!(a.x == b.x || a.y == b.y && a.x < b.x);
                for x in a.x..b.x {
                    let (parents, children) = steps.entry((x, a.y)).or_default();
                    parents.insert(from);
                    children.insert(to);
                }
            }
        }
        for (parents, children) in steps.values() {
            for edge in parents.iter().flat_map(|&from| children.iter().map(move |&to| (from, to))) {
                prop_assert!(graph.scene.edges.contains(&edge), "{edge:?} is suggested");
            }
        }
        for Placed { x, y, room, .. } in graph.items() {
            prop_assert!((x..x + room).all(|x| graph.wiring.at(x, y + 1).is_none()));
        }
    }
}

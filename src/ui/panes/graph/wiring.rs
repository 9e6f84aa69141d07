//! Draws wires into a grid of box-drawing characters, joining them where they meet.

use super::route::{Point, Routes};

const UP: u8 = 1;
const DOWN: u8 = 2;
const LEFT: u8 = 4;
const RIGHT: u8 = 8;
const VERTICAL: u8 = UP | DOWN;

/// The character for each set of sides.
const LINES: [&str; 16] =
    [" ", "│", "│", "│", "─", "╯", "╮", "┤", "─", "╰", "╭", "├", "─", "┴", "┬", "┼"];

#[derive(Default)]
pub struct Wiring {
    cells: Vec<Cell>,
    width: usize,
}

#[derive(Clone, Copy, Default)]
struct Cell {
    sides: u8,
    /// The sides that the selection's lineage uses.
    lit: u8,
    /// A wire turns here, so the lines in this cell join rather than cross.
    corner: bool,
    arrow: Option<&'static str>,
}

impl Wiring {
    pub fn new(routes: &Routes, is_lit: impl Fn(usize) -> bool) -> Self {
        let cells = vec![Cell::default(); routes.width * routes.height];
        let mut wiring = Self { cells, width: routes.width };
        for (edge, wire) in routes.wires.iter().enumerate() {
            let lit = is_lit(edge);
            for (&from, &to) in wire.iter().zip(&wire[1..]) {
                wiring.line(from, to, lit);
                wiring.cell(to).corner = true;
            }
            wire.last().into_iter().for_each(|&end| wiring.cell(end).arrow = Some("▶"));
        }
        routes.branches.iter().for_each(|&branch| wiring.signpost(branch));
        wiring
    }

    fn cell(&mut self, at: Point) -> &mut Cell {
        &mut self.cells[at.y * self.width + at.x]
    }

    fn line(&mut self, from: Point, to: Point, lit: bool) {
        let mut join = |at, side| {
            let cell = self.cell(at);
            cell.sides |= side;
            cell.lit |= if lit { side } else { 0 };
        };
        for x in from.x..to.x {
            join(Point { x, ..from }, RIGHT);
            join(Point { x: x + 1, ..from }, LEFT);
        }
        for y in from.y.min(to.y)..from.y.max(to.y) {
            join(Point { y, ..from }, DOWN);
            join(Point { y: y + 1, ..from }, UP);
        }
    }

    /// A line that runs into another parent's branch must not seem to reach its other children.
    fn signpost(&mut self, branch: Point) {
        let cell = self.cell(branch);
        let (y, arrow) = match cell.sides & VERTICAL {
            _ if cell.sides & LEFT == 0 => return,
            UP => (branch.y - 1, "▾"),
            DOWN => (branch.y + 1, "▴"),
            _ => return cell.sides &= !LEFT,
        };
        let cell = self.cell(Point { y, ..branch });
        if cell.sides == VERTICAL {
            cell.arrow = Some(arrow);
        }
    }

    /// The character at a point, if a wire is there, and whether that is in the lineage.
    pub fn at(&self, x: usize, y: usize) -> Option<(&'static str, bool)> {
        let cell =
            self.cells.get(y * self.width + x).filter(|cell| x < self.width && cell.sides != 0)?;
        let crossing = !cell.corner && cell.sides == VERTICAL | LEFT | RIGHT;
        // At a crossing one line passes over the other, so that `┼` always means a junction.
        let sides = match cell.lit {
            _ if !crossing => cell.sides,
            lit if lit == LEFT | RIGHT => lit,
            _ => VERTICAL,
        };
        Some((cell.arrow.unwrap_or(LINES[usize::from(sides)]), cell.lit != 0))
    }
}

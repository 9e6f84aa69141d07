//! Where each pane is on the screen.

use ratatui::layout::{Margin, Position, Rect, Size};

use super::loads::Loads;

/// Below this there is room for the focused pane only.
const SMALLEST_SPLIT: Size = Size::new(60, 18);
/// From this width on, the graph can spare the columns for a full-height tree.
const WIDE: u16 = 120;
/// From this height on, the graph can grow beyond two rows of nodes.
const TALL: u16 = 30;
/// The rows of a pane with a border and two lines.
const LEAST: u16 = 4;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pane {
    Sources,
    Graph,
    Editor,
    Results,
}

impl Pane {
    pub const ALL: [Self; 4] = [Self::Sources, Self::Graph, Self::Editor, Self::Results];

    pub fn next(self) -> Self {
        Self::ALL[(self as usize + 1) % Self::ALL.len()]
    }

    pub fn previous(self) -> Self {
        Self::ALL[(self as usize + Self::ALL.len() - 1) % Self::ALL.len()]
    }
}

/// The columns that the tree, and the rows that the graph and the editor, have beyond the usual.
pub type Splits = [i16; 3];

#[derive(Default)]
pub struct Geometry {
    /// Those that were asked for, as far as there is room for them.
    pub splits: Splits,
    pub header: Rect,
    pub footer: Rect,
    /// What lies between the two.
    pub body: Rect,
    /// Empty unless loads are on show.
    pub loads: Rect,
    /// Empty unless a tour is being given.
    pub caption: Rect,
    /// Empty for a pane that is hidden.
    panes: [Rect; 4],
}

impl Geometry {
    /// The graph gets the `graph_rows` that it asks for, up to its share.
    pub fn new(size: Size, focus: Pane, zoomed: bool, graph_rows: usize, splits: Splits) -> Self {
        let (header, rest) = split_top(size.into(), 1);
        let (body, footer) = split_top(rest, rest.height.saturating_sub(1));
        let mut panes = [Rect::ZERO; 4];
        if zoomed || size.width < SMALLEST_SPLIT.width || size.height < SMALLEST_SPLIT.height {
            panes[focus as usize] = body;
            return Self { splits, header, footer, body, panes, ..Self::default() };
        }

        let short = size.height < TALL;
        let share = if short { 6 } else { body.height / 5 * 2 };
        let graph_height = graph_rows.saturating_add(2).clamp(6, share.into()) as u16;
        let tree_width = (size.width / 5).clamp(24, 40);
        let mut granted = splits;
        let mut adjust = |split: usize, usual: u16, least: u16, most: u16| {
            let size = usual.saturating_add_signed(splits[split]).min(most).max(least);
            granted[split] = size as i16 - usual as i16;
            size
        };
        let tree_width = adjust(0, tree_width, 2 * LEAST, size.width / 2);
        let graph_height = adjust(1, graph_height, LEAST, body.height - 2 * LEAST);
        let (sources, graph, rest);
        if size.width >= WIDE {
            let right;
            (sources, right) = split_left(body, tree_width);
            (graph, rest) = split_top(right, graph_height);
        } else {
            let below;
            (graph, below) = split_top(body, graph_height);
            (sources, rest) = split_left(below, tree_width);
        }
        // Where both are cramped, the editor borrows two rows while it is in use.
        let borrowed = if short && focus == Pane::Editor { 2 } else { 0 };
        let (editor, results) = split_top(
            rest,
            adjust(2, (rest.height - 1) / 2 + borrowed, LEAST, rest.height - LEAST),
        );
        Self {
            splits: granted,
            header,
            footer,
            body,
            panes: [sources, graph, editor, results],
            ..Self::default()
        }
    }

    /// Moves the footer down by rows that were kept back from the size.
    pub fn insert_caption(&mut self, height: u16) {
        self.caption = Rect { height, ..self.footer };
        self.footer.y += height;
    }

    /// Gives loads the bottom of the results, or of the only pane, so that nothing else moves.
    pub fn make_room_for_loads(&mut self, count: usize) {
        let Some(pane) = self.panes.iter_mut().rfind(|pane| !pane.is_empty()) else { return };
        let (width, height) = extent(*pane);
        let each = Loads::lines_for_each(width);
        // Half of the pane, but one load for as long as the pane keeps a line of its own.
        let room = (height / 2).max(each + 2).min(height.saturating_sub(3));
        let shown = count.min(room.saturating_sub(2) / each);
        if shown > 0 {
            (*pane, self.loads) = split_top(*pane, (height - shown * each - 2) as u16);
        }
    }

    /// A pane with its border.
    pub fn outer(&self, pane: Pane) -> Rect {
        self.panes[pane as usize]
    }

    pub fn inner(&self, pane: Pane) -> Rect {
        self.outer(pane).inner(Margin::new(1, 1))
    }

    pub fn pane_at(&self, position: Position) -> Option<Pane> {
        Pane::ALL.into_iter().find(|&pane| self.outer(pane).contains(position))
    }
}

/// Width and height, in the unit of lists and text.
pub fn extent(area: Rect) -> (usize, usize) {
    (area.width.into(), area.height.into())
}

fn split_top(area: Rect, height: u16) -> (Rect, Rect) {
    let height = height.min(area.height);
    (Rect { height, ..area }, Rect { y: area.y + height, height: area.height - height, ..area })
}

fn split_left(area: Rect, width: u16) -> (Rect, Rect) {
    let width = width.min(area.width);
    (Rect { width, ..area }, Rect { x: area.x + width, width: area.width - width, ..area })
}

// Places nodes in columns from left to right, with few crossings, in time near to linear.

const BOX = { width: 188, height: 46, gapX: 52, gapY: 14 };
// Past this many, edges that span columns go straight rather than between the boxes.
const MOST_WAYPOINTS = 4000;
const SWEEPS = 6;

/** Gives `boxes` by node, `edges` as lists of places, and the `width` and `height` of the whole. */
function layOut(nodes) {
  const place = (node, height) => ({ node, height, before: [], after: [], column: 0, x: 0, y: 0 });
  const boxes = new Map(nodes.map((node) => [node, place(node, BOX.height)]));
  const links = nodes.flatMap((node) =>
    node.parents.filter((parent) => boxes.has(parent)).map((parent) => [boxes.get(parent), boxes.get(node)]));
  const columns = assignColumns([...boxes.values()], links);

  const spanned = links.reduce((sum, [from, to]) => sum + Math.max(0, to.column - from.column - 1), 0);
  const edges = links.map(([from, to]) => {
    const path = [from];
    for (let column = from.column + 1; column < to.column && spanned <= MOST_WAYPOINTS; column++) {
      path.push(place(null, 0));
      columns[column].push(path.at(-1));
    }
    path.push(to);
    for (let step = 1; step < path.length; step++) {
      path[step].before.push(path[step - 1]);
      path[step - 1].after.push(path[step]);
    }
    return path;
  });

  columns.forEach((column) => settle(column, () => 0));
  for (let sweep = 0; sweep <= SWEEPS; sweep++) {
    const [side, order] = sweep % 2 ? ['after', [...columns].reverse()] : ['before', columns];
    const pull = (it) => (it[side].length ? it[side].reduce((sum, other) => sum + other.y, 0) / it[side].length : it.y);
    order.forEach((column) => settle(column, pull));
  }

  let [top, bottom] = [0, 0];
  for (const it of columns.flat()) [top, bottom] = [Math.min(top, it.y), Math.max(bottom, it.y)];
  columns.forEach((column, index) => column.forEach((it) => {
    [it.x, it.y] = [index * (BOX.width + BOX.gapX), it.y - top + BOX.height / 2];
  }));
  return { boxes, edges, width: columns.length * (BOX.width + BOX.gapX) - BOX.gapX, height: bottom - top + BOX.height };
}

/** Each box goes to the right of its parents. A column that would be too tall spills into more. */
function assignColumns(boxes, links) {
  const state = new Map(boxes.map((box) => [box, { rank: 0, waiting: 0, children: [] }]));
  for (const [from, to] of links) {
    state.get(from).children.push(state.get(to));
    state.get(to).waiting++;
  }
  const ready = [...state.values()].filter((it) => !it.waiting);
  const roots = ready.filter((it) => it.children.length);
  for (const parent of ready) {
    for (const child of parent.children) {
      child.rank = Math.max(child.rank, parent.rank + 1);
      if (!--child.waiting) ready.push(child);
    }
  }
  for (const root of roots) root.rank = root.children.reduce((least, it) => Math.min(least, it.rank), Infinity) - 1;

  const ranks = [];
  for (const box of boxes) (ranks[state.get(box).rank] ??= []).push(box);
  const [columns, tallest] = [[], Math.max(30, Math.ceil(Math.sqrt(boxes.length) * 2))];
  ranks.forEach((rank) => {
    const size = Math.ceil(rank.length / Math.ceil(rank.length / tallest));
    for (let start = 0; start < rank.length; start += size) columns.push(rank.slice(start, start + size));
  });
  columns.forEach((column, index) => column.forEach((box) => { box.column = index; }));
  return columns;
}

/** Moves each place as near to where it is pulled as the others leave room for. */
function settle(column, pull) {
  column.forEach((it) => { it.wanted = pull(it); });
  column.sort((a, b) => a.wanted - b.wanted);
  // Places that would overlap join into a block, which sits at the mean of their wishes.
  const blocks = [];
  let offset = 0;
  column.forEach((it, index) => {
    offset += index ? (column[index - 1].height + it.height) / 2 + BOX.gapY : 0;
    it.offset = offset;
    const block = { start: index, sum: it.wanted - offset, count: 1 };
    while (blocks.length && blocks.at(-1).sum / blocks.at(-1).count > block.sum / block.count) {
      const above = blocks.pop();
      Object.assign(block, { start: above.start, sum: above.sum + block.sum, count: above.count + block.count });
    }
    blocks.push(block);
  });
  for (const { start, sum, count } of blocks) {
    column.slice(start, start + count).forEach((it) => { it.y = sum / count + it.offset; });
  }
}

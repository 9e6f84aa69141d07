// The lineage graph on a canvas. Only what is in view is drawn, and less of it from afar.

const ZOOM = { least: 0.01, most: 3, legible: 0.3, comfortable: 0.62 };

class Graph {
  constructor(canvas, { onPick, onZoom }) {
    Object.assign(this, { canvas, onZoom, layout: layOut([]), x: 0, y: 0, scale: 1 });
    new ResizeObserver(() => this.draw()).observe(canvas);
    matchMedia('(prefers-color-scheme: dark)').addEventListener('change', () => this.draw());
    canvas.addEventListener('wheel', (event) => {
      event.preventDefault();
      const pixels = event.deltaY * (event.deltaMode ? 30 : 1);
      this.zoom(Math.exp(-pixels * (event.ctrlKey ? 0.01 : 0.002)), event.offsetX, event.offsetY);
    }, { passive: false });

    let dragged = 0;
    canvas.addEventListener('pointerdown', (event) => {
      dragged = 0;
      canvas.setPointerCapture(event.pointerId);
    });
    canvas.addEventListener('pointermove', (event) => {
      const hovered = event.buttons ? this.hovered : this.nodeAt(event);
      if (event.buttons) {
        dragged += Math.abs(event.movementX) + Math.abs(event.movementY);
        [this.x, this.y] = [this.x + event.movementX, this.y + event.movementY];
      } else if (hovered === this.hovered) {
        return;
      }
      [this.hovered, canvas.title, canvas.style.cursor] = [hovered, hovered?.name ?? '', hovered ? 'pointer' : ''];
      this.drawSoon();
    });
    canvas.addEventListener('click', (event) => {
      const node = dragged < 5 && this.nodeAt(event);
      if (node) onPick(node);
    });
  }

  /** Draws `nodes`. If `lit` is given, the others are faint. */
  show(nodes, selected, lit) {
    const isNew = nodes.length !== this.layout.boxes.size || nodes.some((node) => !this.layout.boxes.has(node));
    Object.assign(this, { selected, lit });
    this.canvas.setAttribute('aria-label', `Lineage graph of ${nodes.length} nodes`);
    if (isNew) this.layout = layOut(nodes);
    if (isNew || !selected) this.fit();
    const box = this.layout.boxes.get(selected);
    if (box && (this.scale < ZOOM.comfortable || !this.isInView(box.x + BOX.width / 2, box.y, 0, 0))) {
      this.centre(box.x + BOX.width / 2, box.y, Math.max(this.scale, 0.8));
    }
    this.draw();
  }

  fit() {
    const { width, height } = this.layout;
    const scale = Math.min((this.canvas.clientWidth - 48) / width, (this.canvas.clientHeight - 120) / height, 1.1);
    this.centre(width / 2, height / 2, Math.max(scale, ZOOM.least));
  }

  /** Puts a point in the middle, or as near as it can be without leaving one side empty. */
  centre(x, y, scale) {
    const along = (at, whole, room) => (whole * scale < room
      ? (room - whole * scale) / 2
      : Math.min(60, Math.max(room - 60 - whole * scale, room / 2 - at * scale)));
    this.x = along(x, this.layout.width, this.canvas.clientWidth);
    this.y = along(y, this.layout.height, this.canvas.clientHeight);
    this.scale = scale;
    this.onZoom(scale);
    this.drawSoon();
  }

  zoom(factor, x = this.canvas.clientWidth / 2, y = this.canvas.clientHeight / 2) {
    const scale = Math.min(ZOOM.most, Math.max(ZOOM.least, this.scale * factor));
    this.x = x - (x - this.x) * scale / this.scale;
    this.y = y - (y - this.y) * scale / this.scale;
    this.scale = scale;
    this.onZoom(scale);
    this.drawSoon();
  }

  nodeAt({ offsetX, offsetY }) {
    const [x, y] = [(offsetX - this.x) / this.scale, (offsetY - this.y) / this.scale];
    const holds = (box) => x >= box.x && x <= box.x + BOX.width && Math.abs(y - box.y) <= BOX.height / 2;
    return [...this.layout.boxes.values()].find(holds)?.node;
  }

  isInView(x, y, width, height) {
    const [left, top] = [x * this.scale + this.x, y * this.scale + this.y];
    return left < this.canvas.clientWidth && left + width * this.scale > 0
      && top < this.canvas.clientHeight && top + height * this.scale > 0;
  }

  drawSoon() {
    cancelAnimationFrame(this.frame);
    this.frame = requestAnimationFrame(() => this.draw());
  }

  draw() {
    const { canvas, scale } = this;
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, canvas.clientHeight * devicePixelRatio];
    const [pen, style, known] = [canvas.getContext('2d'), getComputedStyle(canvas), {}];
    const theme = (name) => (known[name] ??= style.getPropertyValue(`--${name}`));
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.transform(scale, 0, 0, scale, this.x, this.y);

    const isLit = (node) => !this.lit || this.lit.has(node);
    const isPointedAt = (node) => node === this.selected || node === this.hovered;
    const strength = (path) => {
      const ends = [path[0].node, path.at(-1).node];
      return ends.some(isPointedAt) ? 2 : Number(ends.every(isLit));
    };
    const haze = scale < ZOOM.legible ? 0.4 : 1;
    [[0.2 * haze, 'edge', 1], [haze, 'edge', 1], [1, 'accent', 2]].forEach(([alpha, colour, pixels], wanted) => {
      // Lines of one pixel are many times quicker to draw.
      const lineWidth = pixels / scale / (pixels === 1 ? devicePixelRatio : 1);
      Object.assign(pen, { globalAlpha: alpha, strokeStyle: theme(colour), lineWidth });
      for (const path of this.layout.edges) if (strength(path) === wanted) this.drawEdge(pen, path);
    });
    for (const { node, x, y } of this.layout.boxes.values()) {
      pen.globalAlpha = isLit(node) ? 1 : 0.25;
      if (this.isInView(x, y - BOX.height / 2, BOX.width, BOX.height)) this.drawBox(pen, theme, node, x, y, isPointedAt(node));
    }
  }

  drawEdge(pen, path) {
    const [from, to, heights] = [path[0], path.at(-1), path.map((it) => it.y)];
    const top = Math.min(...heights);
    if (!this.isInView(from.x, top, to.x - from.x, Math.max(...heights) - top)) return;
    let [x, y] = [from.x + BOX.width, from.y];
    pen.beginPath();
    pen.moveTo(x, y);
    for (const next of path.slice(1)) {
      pen.bezierCurveTo((x + next.x) / 2, y, (x + next.x) / 2, next.y, next.x, next.y);
      [x, y] = [next.x + (next.node ? 0 : BOX.width), next.y];
      pen.lineTo(x, y);
    }
    if (this.scale >= ZOOM.legible) {
      pen.moveTo(x - 6, y - 4);
      pen.lineTo(x - 1, y);
      pen.lineTo(x - 6, y + 4);
    }
    pen.stroke();
  }

  drawBox(pen, theme, node, x, y, isPointedAt) {
    const top = y - BOX.height / 2;
    pen.fillStyle = theme(node.tone);
    if (this.scale < ZOOM.legible) return pen.fillRect(x, top, BOX.width, BOX.height);
    pen.beginPath();
    pen.roundRect(x, top, BOX.width, BOX.height, 8);
    Object.assign(pen, { fillStyle: theme('surface'), strokeStyle: theme(isPointedAt ? 'accent' : 'line'), lineWidth: isPointedAt ? 2 : 1 });
    pen.fill();
    pen.stroke();
    pen.beginPath();
    pen.roundRect(x + 8, top + 9, 4, BOX.height - 18, 2);
    pen.fillStyle = theme(node.tone);
    pen.fill();
    Object.assign(pen, { font: `600 13px ${theme('sans')}`, fillStyle: theme('text') });
    pen.fillText(node.label ??= shortened(pen, node.name, BOX.width - 28), x + 20, top + 20);
    Object.assign(pen, { font: `11px ${theme('sans')}`, fillStyle: theme('muted') });
    pen.fillText(node.rows == null ? node.kind : `${node.kind} · ${counted(node.rows, 'row')}`, x + 20, top + 36, BOX.width - 28);
  }
}

/** Cuts out the middle, since names that start alike differ at the end. */
function shortened(pen, name, width) {
  let text = name;
  for (let kept = 20; pen.measureText(text).width > width; kept--) text = `${name.slice(0, kept)}…${name.slice(-kept)}`;
  return text;
}

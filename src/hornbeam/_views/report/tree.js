
// A tree that runs from left to right, and can be folded.
// Its nodes come in preorder, already in words: see trees.py.

const SVG = "http://www.w3.org/2000/svg";
const ROW_GAP = 8;
const BEND = 48;
const STEM = 8;
const THICKEST = 18;
const READABLE_ZOOM = 0.92;
const LEAST_READABLE_ZOOM = 0.8;
const LEAST_WHOLE_ZOOM = 0.7;
const MOST_LEAVES_AT_ONCE = 10;
const MOST_PAINTED = 500;

/** An element. Strings among its content stay text. */
function element(name, className, ...content) {
  const made = document.createElement(name);
  if (className) made.className = className;
  made.append(...content);
  return made;
}

function shape(name, attributes) {
  const made = document.createElementNS(SVG, name);
  for (const [key, value] of Object.entries(attributes)) made.setAttribute(key, value);
  return made;
}

/** As `amount` in spelling.py. */
function amount(count) {
  if (count < 1) return count.toLocaleString("en", { maximumSignificantDigits: 2 });
  return count.toLocaleString("en", { maximumFractionDigits: count < 100 ? 1 : 0 });
}

/** The nodes from below the root down to this one. */
function pathTo(node) {
  const path = [];
  for (; node.parent; node = node.parent) path.push(node);
  return path.reverse();
}

function barOf(tree, node) {
  const [width, height] = tree.bar;
  const viewBox = `0 0 ${width} ${height}`;
  const bar = shape("svg", { viewBox, width, height, preserveAspectRatio: "none" });
  bar.style.minWidth = `${width}px`;
  bar.ariaHidden = true;
  for (const [x, y, width, height, fill, rx] of node.bar) {
    bar.append(shape("rect", { x, y, width, height, fill, rx }));
  }
  return bar;
}

/** The box on the canvas around some nodes, with their labels and buttons. */
function boxOf(nodes) {
  const [first] = nodes;
  const box = { left: first.x, right: first.x, top: first.y, bottom: first.y };
  for (const { x, y, labelX, size } of nodes) {
    box.left = Math.min(box.left, labelX ?? x);
    box.right = Math.max(box.right, x + size.width + size.button);
    box.top = Math.min(box.top, y - size.tallest / 2);
    box.bottom = Math.max(box.bottom, y + size.tallest / 2);
  }
  return box;
}

class TreeView extends Frame {
  constructor(viewport, onSelect) {
    super(viewport);
    this.onSelect = onSelect;
    new ResizeObserver(() => this.keepPlaceOnResize()).observe(viewport);
  }

  load(tree) {
    for (const node of tree.nodes.toReversed()) {
      node.below = (node.children ?? []).map((place) => tree.nodes[place]);
      node.below.forEach((child) => (child.parent = node));
      node.leaves = node.below.reduce((sum, child) => sum + child.leaves, 0) || node.cut || 1;
      node.card = null;
    }
    const [root] = tree.nodes;
    Object.assign(this, { tree, selected: root, matches: new Set(), marked: [] });
    this.edges = shape("svg", { class: "edges", width: 1, height: 1 });
    this.canvas.replaceChildren(this.edges);
    this.openOnly(tree.open);
    this.select(root);
    this.viewport.style.height = `${root.leaves * (this.rowHeight + ROW_GAP) + 4 * MARGIN}px`;
    this.fit(this.openSmallTree() ? LEAST_WHOLE_ZOOM : READABLE_ZOOM);
  }

  /** A policy of a few leaves is shown whole, if the frame has room. Tells if what is open fits. */
  openSmallTree() {
    const { nodes, open } = this.tree;
    if (nodes[0].leaves > MOST_LEAVES_AT_ONCE) return false;
    this.openOnly(nodes.map((node) => node.id));
    const fits = () => this.zoomFor(boxOf(this.visible)) >= LEAST_WHOLE_ZOOM;
    if (!fits()) this.openOnly(open);
    return fits();
  }

  openOnly(ids) {
    const wanted = new Set(ids);
    this.tree.nodes.forEach((node) => (node.open = node.below.length > 0 && wanted.has(node.id)));
    this.draw();
  }

  select(node) {
    this.selected = node;
    this.mark();
    this.onSelect(node);
  }

  /** Unfold the way to a node and bring it to the middle. */
  reveal(node) {
    const closed = [...pathTo(node).map((step) => step.parent), node].filter(isFolded);
    closed.forEach((each) => (each.open = true));
    if (closed.length) this.draw();
    this.select(node);
    const zoom = Math.max(this.zoom, READABLE_ZOOM);
    const left = Math.min(MARGIN, this.width * 0.6 - (node.x + node.size.width) * zoom);
    this.move(left, this.height / 2 - node.y * zoom, zoom);
    this.show(boxOf([node]));
  }

  toggle(node) {
    this.focused = node;
    this.refold([node], node);
    // The new button takes the focus without pushing the children out of view.
    const { left, top } = this;
    node.button.focus({ preventScroll: true });
    this.move(left, top);
  }

  unfoldLevel() {
    const folded = this.visible.filter(isFolded);
    if (!folded.length) return;
    this.refold(folded, this.nearestToMiddle(folded));
    if (this.zoomFor(boxOf(this.visible)) >= LEAST_READABLE_ZOOM) this.fit();
  }

  /** Fold or unfold nodes. `anchor` stays where it is, unless its children need the room. */
  refold(nodes, anchor) {
    const { x, y } = anchor;
    nodes.forEach((node) => (node.open = !node.open));
    this.draw();
    this.move(this.left + (x - anchor.x) * this.zoom, this.top + (y - anchor.y) * this.zoom);
    if (!anchor.open) return;
    const family = boxOf([anchor, ...anchor.below]);
    const zoom = Math.max(this.zoomFor(family), LEAST_READABLE_ZOOM);
    if (zoom < Math.min(this.zoom, 1)) this.zoomBy(zoom / this.zoom, ...this.onScreen(anchor));
    this.show(family);
  }

  onScreen(node) {
    return [this.left + (node.x + node.size.width / 2) * this.zoom, this.top + node.y * this.zoom];
  }

  nearestToMiddle(nodes, width = this.width, height = this.height) {
    const distance = (node) => {
      const [x, y] = this.onScreen(node);
      return Math.hypot(x - width / 2, y - height / 2);
    };
    return nodes.reduce((best, node) => (distance(node) < distance(best) ? node : best));
  }

  fit(least = LEAST_ZOOM) {
    const { width, height } = this;
    const box = boxOf(this.visible);
    const zoom = Math.max(least, this.zoomFor(box));
    const middle = box.bottom * zoom <= height ? box.bottom / 2 : this.visible[0].y;
    this.move(Math.max(MARGIN, (width - box.right * zoom) / 2), height / 2 - middle * zoom, zoom);
    Object.assign(this, { isFitted: true, fittedZoom: least });
  }

  keepPlaceOnResize() {
    const { width, height } = this;
    if (!width || this.isPrinting) return;
    // In a hidden tab of a notebook, nothing could be measured.
    if (!this.visible[0].size.width) this.load(this.tree);
    const [oldWidth, oldHeight] = this.lastSize ?? [width, height];
    this.lastSize = [width, height];
    if (width === oldWidth && height === oldHeight) return;
    if (this.isFitted) return this.fit(this.fittedZoom);
    const [x, y] = this.onScreen(this.selected);
    const wasInView = x > 0 && x < oldWidth && y > 0 && y < oldHeight;
    const kept = wasInView ? this.selected : this.nearestToMiddle(this.visible, oldWidth, oldHeight);
    this.move(this.left + (width - oldWidth) / 2, this.top + (height - oldHeight) / 2);
    this.show(boxOf([kept]));
  }

  /** Only what was folded or unfolded is made and measured anew: a tree may have 10,000 cards. */
  draw() {
    const made = [];
    let last = this.edges;
    this.visible = [];
    for (const node of this.tree.nodes) {
      node.shown = !node.parent || (node.parent.shown && node.parent.open);
      if (node.card && (!node.shown || node.wasOpen !== node.open)) {
        [node.label, node.card, node.button, node.edge].forEach((part) => part?.remove());
        node.card = null;
      }
      if (!node.shown) continue;
      if (!node.card) {
        last.after(...this.makeParts(node));
        made.push(node);
      }
      last = node.button ?? node.card;
      this.visible.push(node);
    }
    made.forEach(measure);
    this.arrange();
    this.visible.forEach(place);
    this.mark();
    this.hideWhatIsOutside();
  }

  move(left, top, zoom) {
    super.move(left, top, zoom);
    this.hideWhatIsOutside();
  }

  /** A browser takes most of a second to paint thousands of cards, even outside the frame. */
  hideWhatIsOutside() {
    const { visible, zoom } = this;
    const isLarge = visible.length > MOST_PAINTED;
    const [left, top] = [-this.left / zoom, -this.top / zoom - this.rowHeight];
    const [right, bottom] = [left + this.width / zoom, top + this.height / zoom + 2 * this.rowHeight];
    // The Tab key skips what is hidden, so the nodes beside the focus stay.
    const focus = visible.indexOf(this.focused);
    visible.forEach((node, at) => {
      const from = node.parent ?? node;
      const isAcross = from.x < right && node.x + node.size.width + BEND > left;
      const isInside = isAcross && Math.min(from.y, node.y) < bottom && Math.max(from.y, node.y) > top;
      const isKept = at === 0 || at === visible.length - 1 || Math.abs(at - focus) <= 1;
      const isHidden = isLarge && !isInside && !isKept;
      if (isHidden === node.isHidden) return;
      node.isHidden = isHidden;
      for (const part of [node.label, node.card, node.button, node.edge]) {
        if (part) part.style.display = isHidden ? "none" : "";
      }
    });
  }

  /** Show the selected node, the way to it, and what the search found. */
  mark() {
    for (const [part, name] of this.marked) part.classList.remove(name);
    const shown = (nodes) => [...nodes].filter((node) => node.card);
    this.marked = [
      ...shown([this.selected]).map((node) => [node.card, "selected"]),
      ...shown(this.matches).map((node) => [node.card, "match"]),
      ...shown(pathTo(this.selected)).flatMap((node) => [
        [node.label, "on-path"],
        [node.edge, "on-path"],
      ]),
    ];
    for (const [part, name] of this.marked) part.classList.add(name);
  }

  makeParts(node) {
    Object.assign(node, { wasOpen: node.open, card: this.cardOf(node), placed: "", isHidden: false });
    node.card.onclick = () => this.select(node);
    if (node.parent) {
      node.label = element("div", "answer", node.answer);
      const thickness = Math.max(1.5, (THICKEST * node.rows) / this.tree.nodes[0].rows);
      node.edge = shape("path", { stroke: node.colour, "stroke-width": thickness });
      this.edges.append(node.edge);
    }
    if (node.below.length) {
      node.button = element("button", "toggle", node.open ? "−" : `+${amount(node.leaves)}`);
      node.button.title = node.open ? "Fold" : `Unfold ${amount(node.leaves)} leaves`;
      node.button.ariaLabel = node.button.title;
      node.button.ariaExpanded = node.open;
      node.button.onclick = () => this.toggle(node);
    }
    for (const part of [node.card, node.button].filter(Boolean)) {
      part.onfocus = () => {
        this.focused = node;
        if (part.matches(":focus-visible")) this.show(boxOf([node]));
      };
    }
    return [node.label, node.card, node.button].filter(Boolean);
  }

  cardOf(node) {
    const cut = node.cut ? ` · +${amount(node.cut)} leaves` : "";
    const id = element("i", "", `#${node.id}`);
    const lines = [element("b", "", node.open ? (node.short ?? node.name) : node.outcome)];
    if (this.tree.hasRates) {
      const lift = node.lift == null ? "" : ` · lift ${node.lift.toFixed(2)}`;
      lines.push(element("span", "", node.open ? node.outcome + lift : node.basis + lift));
      lines.push(element("span", "", node.open ? node.basis : node.decision + cut, id));
    } else {
      lines.push(element("span", "", node.open ? `${amount(node.rows)} rows` : node.basis + cut, id));
    }
    const style = node.open ? "node" : node.leaves > 1 ? "node end folded" : "node end";
    const card = element("button", style, ...lines, barOf(this.tree, node));
    card.dataset.id = node.id;
    if (node.open && node.short) card.title = node.name;
    card.style.setProperty("--colour", node.colour);
    if (!node.open || this.tree.hasRates) card.style.background = node.fill;
    return card;
  }

  /** Each end has a row to itself, and a split lies midway between its first and last child. */
  arrange() {
    this.rowHeight = this.visible.reduce((most, node) => Math.max(most, node.size.tallest), 0);
    let top = 0;
    for (const node of this.visible) {
      const { parent } = node;
      node.labelX = parent && parent.x + parent.size.width + BEND;
      node.x = parent ? node.labelX + parent.labelRoom + STEM : 0;
      if (node.open) {
        node.labelRoom = node.below.reduce((most, { size }) => Math.max(most, size.labelWidth), 0);
      } else {
        node.y = top + this.rowHeight / 2;
        top += this.rowHeight + ROW_GAP;
      }
    }
    for (const node of this.visible.toReversed()) {
      if (node.open) node.y = (node.below[0].y + node.below.at(-1).y) / 2;
    }
  }
}

function isFolded(node) {
  return node.below.length > 0 && !node.open;
}

function measure(node) {
  const { offsetWidth: width, offsetHeight: height } = node.card;
  const { offsetWidth: labelWidth = 0, offsetHeight: labelHeight = 0 } = node.label ?? {};
  const button = node.button?.offsetWidth ?? 0;
  node.size = { width, height, labelWidth, labelHeight, button, tallest: Math.max(height, labelHeight) };
}

function place(node) {
  const { parent, x, y, labelX, size } = node;
  const start = parent && parent.x + parent.size.width;
  const key = `${x} ${y} ${start} ${parent?.y}`;
  if (key === node.placed) return;
  node.placed = key;
  const put = (part, left, height) => {
    if (part) Object.assign(part.style, { left: `${left}px`, top: `${y - height / 2}px` });
  };
  put(node.card, x, size.height);
  put(node.label, labelX, size.labelHeight);
  put(node.button, x + size.width - 6, 20);
  if (!parent) return;
  const middle = (start + labelX) / 2;
  node.edge.setAttribute("d", `M${start},${parent.y} C${middle},${parent.y} ${middle},${y} ${labelX},${y} H${x}`);
}


// Joins the tree of tree.js to the page's search box, details and table of rules.

const RULES_AT_FIRST = 15;
const RULES_AT_A_TIME = 200;

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const view = new TreeView(byId("viewport"), showDetails);

/** The steps to a node whose tests make its rule. Each includes those above it on its column. */
function testsOf(node) {
  return [...new Map(pathTo(node).map((step) => [step.parent.column, step])).values()];
}

function ruleOf(node) {
  const words = (step) => (view.isPrinting && step.onPaper) || step.test;
  const parts = testsOf(node).flatMap((step) => [" and ", element("span", "test", words(step))]);
  return parts.length ? parts.slice(1) : ["All rows"];
}

function showDetails(node) {
  const lift = node.parent && node.lift != null ? ` · lift ${node.lift.toFixed(2)}` : "";
  const hint = ". Choose a node for its rule. Drag to move. To zoom, pinch, or click and scroll.";
  const decision = node.decision ? ` · ${node.decision}` : "";
  const figures = ` (${node.basis}) · ${node.share} of rows${lift}${decision}`;
  const lists = testsOf(node).filter((step) => step.isCut).map((step) => {
    const title = `${amount(step.categories.length)} categories of ${step.parent.name} come this way`;
    return element("details", "", element("summary", "", title), step.categories.join(" · "));
  });
  byId("details").replaceChildren(
    element("div", "", element("b", "", `Node ${node.id}: ${node.outcome}`), figures),
    element("div", "rule", ...ruleOf(node), node.parent ? "" : hint),
    ...lists,
  );
}

/** The id in a query such as #12. Any other query gives not-a-number. */
function idIn(query) {
  return Number(/^#(\d+)$/.exec(query)?.[1]);
}

/** The node with this id, then those with these words on them or on their edge, largest first. */
function matchesOf(query) {
  const [{ nodes }, id] = [view.tree, idIn(query)];
  const isMatch = (node) => {
    const onCard = node.children ? [node.name] : [node.outcome, node.decision];
    node.words ??= folded([...onCard, node.answer].concat(node.categories).join("\n"));
    return node.words.includes(query);
  };
  const byWords = query ? nodes.filter(isMatch).sort((a, b) => b.rows - a.rows) : [];
  return [...new Set([...nodes.filter((node) => node.id === id), ...byWords])];
}

function folded(text) {
  return text.normalize().toLowerCase();
}

function whyNoMatch(query) {
  const { nodes, size } = view.tree;
  const id = idIn(query);
  if (Number.isNaN(id)) {
    return nodes.length < size ? "No match in the part of the tree that this file holds" : "No match";
  }
  if (id >= size) return `This tree has only the nodes #0 to #${size - 1}`;
  return `#${id} is below #${nodes.findLast((node) => node.id < id).id}, in a part that this file leaves out`;
}

/** Go to the first match, or to the one after the selected node. */
function search(next) {
  const query = folded(byId("search").value.trim());
  const matches = matchesOf(query);
  const place = next ? (matches.indexOf(view.selected) + 1) % matches.length : 0;
  view.matches = new Set(matches);
  if (matches.length) {
    view.reveal(matches[place]);
    const more = matches.length > 1 ? ". Enter goes to the next." : "";
    byId("found").textContent = `${place + 1} of ${amount(matches.length)}${more}`;
  } else {
    view.mark();
    byId("found").textContent = query && whyNoMatch(query);
  }
}

function predictionOf(node) {
  const swatch = element("span", "swatch");
  swatch.style.background = node.colour;
  const cut = node.cut ? ` (+${amount(node.cut)} leaves)` : "";
  if (!node.decision) return [swatch, node.outcome, cut];
  return [swatch, `${node.outcome} (${node.basis})`, element("small", "", node.decision, cut)];
}

/** The keyboard's way to a row of rules: its click reaches the row. */
function buttonTo(node) {
  const button = element("button", "", `#${node.id}`);
  button.ariaLabel = `Show node ${node.id} in the tree`;
  return [button];
}

class RuleTable {
  static columns = [
    { title: "Node", key: (node) => node.id, cell: buttonTo, rises: true },
    { title: "If", key: (node) => pathTo(node).length, cell: ruleOf, style: "rule", rises: true },
    {
      title: data.trees[0].hasRates ? "Rate" : data.classifies ? "Then, with confidence" : "Then",
      style: "then",
      key: (node) => node.score ?? 0,
      cell: predictionOf,
    },
    { title: "Rows", key: (node) => node.rows, cell: (node) => [amount(node.rows)], style: "number" },
    { title: "Share", key: (node) => node.rows, cell: (node) => [node.share], style: "number" },
    {
      title: "Lift",
      key: (node) => node.lift ?? 0,
      cell: (node) => [node.lift?.toFixed(2) ?? ""],
      style: "number",
    },
  ];

  constructor(section) {
    this.body = section.querySelector("tbody");
    this.heads = new Map();
    for (const column of RuleTable.columns) {
      const button = element("button", "", column.title);
      button.onclick = () => this.sort(column, column === this.column ? !this.rises : !!column.rises);
      this.heads.set(column, element("th", column.style, button));
    }
    section.querySelector("thead tr").append(...this.heads.values());
    byId("more").onclick = () => {
      const first = this.length;
      this.show(first + RULES_AT_A_TIME);
      this.body.rows[first].querySelector("button").focus({ preventScroll: true });
    };
  }

  load(tree) {
    this.ends = tree.nodes.filter((node) => !node.children);
    this.length = RULES_AT_FIRST;
    const titled = (title) => RuleTable.columns.find((column) => column.title === title);
    this.sort(titled("Rate") ?? titled("Rows"), false);
  }

  sort(column, rises) {
    Object.assign(this, { column, rises });
    this.heads.forEach((head) => head.removeAttribute("aria-sort"));
    this.heads.get(column).setAttribute("aria-sort", rises ? "ascending" : "descending");
    const keys = new Map(this.ends.map((node) => [node, column.key(node) * (rises ? 1 : -1)]));
    this.ends.sort((a, b) => keys.get(a) - keys.get(b) || b.rows - a.rows);
    this.show(this.length);
  }

  show(length) {
    this.length = length;
    this.body.replaceChildren(...this.ends.slice(0, length).map((node) => this.rowOf(node)));
    byId("more").hidden = length >= this.ends.length;
    byId("more").textContent = `Show more (${amount(this.ends.length - length)} left)`;
  }

  rowOf(node) {
    const cells = RuleTable.columns.map(({ title, style, cell }) => {
      const made = element("td", style, ...cell(node));
      made.dataset.title = title.toLowerCase();
      return made;
    });
    const row = element("tr", "", ...cells);
    row.onclick = (click) => {
      if (!getSelection().isCollapsed && !click.target.matches("button")) return;
      view.reveal(node);
      node.card.focus({ preventScroll: true });
      byId("tree").scrollIntoView();
    };
    return row;
  }
}

const rules = new RuleTable(byId("rules"));

function parseSvg(text) {
  return new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
}

function showTree() {
  const tree = data.trees[byId("choice").selectedIndex];
  byId("legend").replaceChildren(...tree.legend.map(parseSvg));
  byId("key").replaceChildren(...tree.notes.map((note) => element("p", "", note)));
  byId("search").value = byId("found").textContent = "";
  byId("which").textContent = data.total > 1 ? `This is ${byId("choice").value}.` : "";
  view.load(tree);
  rules.load(tree);
}

data.trees.forEach((_, index) => byId("choice").add(new Option(`estimators_[${index}]`)));
if (data.total > 1) {
  const which = data.total > data.trees.length ? `the first ${data.trees.length} of ` : "";
  byId("choice").hidden = false;
  byId("tree").querySelector("h2").textContent = `One of ${which}the ${amount(data.total)} trees`;
  byId("rules").querySelector("h2").textContent = "Rules of that tree";
}
// The page keeps the choice itself. A browser would restore the box and not the tree.
byId("choice").selectedIndex = history.state?.tree < data.trees.length ? history.state.tree : 0;
byId("choice").onchange = () => {
  history.replaceState({ tree: byId("choice").selectedIndex }, "");
  showTree();
};
byId("skip").onclick = () => byId("rules").querySelector("button").focus();
byId("reset").onclick = showTree;
byId("search").oninput = () => search(false);
byId("search").onkeydown = (press) => {
  if (press.key === "Enter" && !press.isComposing) search(true);
};
byId("unfold").onclick = () => view.unfoldLevel();
byId("zoom-in").onclick = () => view.zoomBy(1.25);
byId("zoom-out").onclick = () => view.zoomBy(0.8);
byId("fit").onclick = () => view.fit();
showTree();
